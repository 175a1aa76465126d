"""Writes every row with its intent, as CSV for spreadsheets or as JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from app.formats.delimited import csv_lines

COLUMNS = (
    *("text", "intent", "status", "confidence", "nearest_intent"),
    *("label", "count", "timestamp", "external_id", "cluster_id"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Pages = Iterable[list[dict[str, Any]]]


def write_csv(pages: Pages) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    yield "\ufeff" + csv_lines([COLUMNS])
    for page in pages:
        yield csv_lines([_as_text(row[column]) for column in COLUMNS] for row in page)


def write_jsonl(pages: Pages) -> Iterator[str]:
    for page in pages:
        yield "".join(json.dumps({name: row[name] for name in COLUMNS}, ensure_ascii=False) + "\n" for row in page)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
