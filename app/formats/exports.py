"""Writes a job's assignments as CSV for spreadsheets, or as JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Pages = Iterable[Sequence[Mapping[Any, Any]]]

_COLUMNS = ("text", "intent", "status", "confidence", "nearest_intent", "label", "count", "external_id", "cluster_id")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(pages: Pages) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    yield "\ufeff" + ",".join(_COLUMNS) + "\r\n"
    for page in pages:
        buffer = io.StringIO()
        csv.writer(buffer).writerows([_as_text(value) for value in _record(row).values()] for row in page)
        yield buffer.getvalue()


def write_jsonl(pages: Pages) -> Iterator[str]:
    for page in pages:
        yield "".join(json.dumps(_record(row), ensure_ascii=False) + "\n" for row in page)


def _record(row: Mapping[Any, Any]) -> dict[str, Any]:
    status = "known" if row["known_intent"] else "junk" if row["is_junk"] else "new" if row["name"] else "noise"
    derived = {"intent": row["name"], "status": status, "nearest_intent": row["nearest_name"]}
    return {column: derived[column] if column in derived else row[column] for column in _COLUMNS}


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
