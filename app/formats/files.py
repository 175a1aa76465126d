"""Turns an uploaded file into rows."""

import io
import json
from functools import partial
from pathlib import PurePath
from typing import Any

import chardet

from app.errors import InvalidInput
from app.formats.columns import ColumnChoice, with_roles
from app.formats.delimited import read_table
from app.formats.rows import BadRow, NumberedRows, Upload

FORMATS = ("csv", "tsv", "jsonl", "json", "text")
_SUFFIX_FORMATS = {"csv": "csv", "tsv": "csv", "jsonl": "jsonl", "ndjson": "jsonl", "json": "json", "txt": "text"}


def read_file(upload: Upload, name: str, data: bytes, file_format: str | None, choice: ColumnChoice) -> None:
    try:
        file_format = file_format or _SUFFIX_FORMATS.get(PurePath(name).suffix[1:].lower())
        if file_format is None:
            raise InvalidInput(
                f"The file's name does not end in .{', .'.join(_SUFFIX_FORMATS)}. "
                f"Save it as one of these, or set format to one of {', '.join(FORMATS)}."
            )
        content = _decode(data)
        if file_format == "json":
            rows = _records(list(enumerate(_json_rows(content), 1)), choice)
        elif file_format == "jsonl":
            rows = _records([(number, _json_line(line)) for number, line in _lines(content)], choice)
        elif file_format == "text" and not _is_table(content, choice):
            rows = _lines(content)
        else:
            rows = read_table(content, choice, partial(upload.warn, name))
        upload.add_rows(name, rows)
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None


def parse_json(content: str | bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"The JSON is malformed at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except RecursionError:
        raise InvalidInput("The JSON is nested too deeply. Send a flat list of utterances.") from None
    except ValueError:
        raise InvalidInput("The JSON is not UTF-8, or holds a number with thousands of digits.") from None


def _decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InvalidInput("This is not a text file. Save it as UTF-8 CSV, JSON Lines or plain text.")
    return data.decode(encoding, errors="replace")


def _lines(content: str) -> NumberedRows:
    return ((number, line) for number, line in enumerate(io.StringIO(content, newline=None), 1) if line.strip())


def _is_table(content: str, choice: ColumnChoice) -> bool:
    """Excel gives its tab-separated files the ending .txt."""
    cells = content.lstrip().partition("\n")[0].split("\t")
    return bool(choice.text or choice.label) or (len(cells) > 1 and choice.finds_text(cells))


def _json_line(line: str) -> Any:
    try:
        return parse_json(line)
    except InvalidInput:
        return BadRow("the line is not valid JSON")


def _json_rows(content: str) -> list[Any]:
    document = parse_json(content)
    rows = document.get("utterances") if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise InvalidInput('A JSON file must hold a list of utterances, or {"utterances": [...]}.')
    return rows


def _records(rows: list[tuple[int, Any]], choice: ColumnChoice) -> NumberedRows:
    names = list(dict.fromkeys(name for _, row in rows if isinstance(row, dict) for name in row))
    roles = choice.assign_roles(names) if names else {}
    return ((number, with_roles(row, roles) if isinstance(row, dict) else row) for number, row in rows)
