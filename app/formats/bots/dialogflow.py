"""Dialogflow: the agent zips of ES and CX, and CX's CSV of intents."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from app.formats.archives import Archive
from app.formats.bots.examples import BotFormat, IntentExamples, Row, labelled
from app.formats.delimited import Record, csv_lines
from app.formats.documents import at, list_at
from app.formats.rows import BadRow, NumberedRows

_HEADER = ["Intent Display Name", "Language", "Phrase"]
_USER_SAYS = re.compile(r"(.*)_usersays_[\w-]+")
_ANNOTATION = re.compile(r"\(([^()]*)\)\[@[^\[\]]*\]")


def is_agent_file(path: PurePosixPath) -> bool:
    return path.suffix == ".json" and bool(_USER_SAYS.fullmatch(path.stem) or path.parent.name == "trainingPhrases")


def read_agent_file(archive: Archive, path: PurePosixPath) -> NumberedRows:
    """Only phrases and names are read: agent.json holds the webhook's credentials."""
    if es_file := _USER_SAYS.fullmatch(path.stem):
        intent = archive.json(path.with_name(f"{es_file[1]}.json"))
        name, is_negative = at(intent, "name") or es_file[1], at(intent, "fallbackIntent")
        phrases = [list_at(phrase, "data") for phrase in list_at({"all": archive.json(path)}, "all")]
    else:
        folder = path.parent.parent
        intent = archive.json(folder / f"{folder.name}.json")
        name, is_negative = at(intent, "displayName") or folder.name, at(intent, "isFallback")
        phrases = [list_at(phrase, "parts") for phrase in list_at(archive.json(path), "trainingPhrases")]
    for number, parts in enumerate(phrases, 1):
        yield number, _negative() if is_negative else labelled(_joined(parts), name)


def is_csv_header(cells: Record) -> bool:
    return isinstance(cells, list) and [cell.strip().lower() for cell in cells[:3]] == [c.lower() for c in _HEADER]


def read_csv(records: NumberedRows) -> NumberedRows:
    """The name stands only in an intent's first row. Google leaves the comma in an annotation unquoted."""
    name = None
    for number, cells in records:
        if isinstance(cells, BadRow):
            yield number, cells
        elif not is_csv_header(cells):
            name = cells[0].strip() or name
            annotated = ", ".join(filter(None, cells[2:]))
            yield number, labelled(_ANNOTATION.sub(r"\1", annotated), name, annotated)


def write(intents: list[IntentExamples], language: str) -> Iterator[str]:
    yield csv_lines([_HEADER])
    for intent in intents:
        first, *others = intent.examples
        yield csv_lines([[intent.name, language, first], *(["", "", example] for example in others)])


FORMAT = BotFormat(write, "csv", "text/csv", re.compile(r"\w[\w./ -]{0,99}"))


def _joined(parts: list[Any]) -> str:
    return "".join(text for part in parts if isinstance(text := at(part, "text"), str))


def _negative() -> Row:
    return BadRow("it is a negative example of a fallback intent")
