"""Reads CSV and TSV as people save them: any usual separator, empty rows, a title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

from app.formats.columns import ColumnChoice, with_roles
from app.formats.rows import BadRow, NumberedRows

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 30
_MAX_TITLE_ROWS = 3
_EXCEL_HINT = re.compile(r"sep=.\r?\n", re.IGNORECASE)

Record = list[str] | BadRow


def read_table(content: str, choice: ColumnChoice, warn: Callable[[str], None]) -> NumberedRows:
    """Rows are numbered as a spreadsheet shows them, the header included."""
    if hint := _EXCEL_HINT.match(content):
        content = content[hint.end() :]
    lines = list(io.StringIO(content, newline=""))
    openings = {separator: _opening(lines, separator) for separator in _SEPARATORS}
    if not any(openings.values()):
        return
    header = _find_header(openings, choice)
    if header is None:
        # No usual name anywhere: the separator is the one that splits the most rows.
        separator = max(openings, key=lambda s: sum(len(cells) > 1 for _, cells in openings[s]))
        first_row = max(openings[separator], key=lambda row: _filled(row[1]), default=(0, []))
        if _filled(first_row[1]) <= 1 and not choice.text and not choice.label:
            warn("There is no header with a usual name, so every row was taken as a message.")
            records = enumerate(_records(lines, separator), 1)
            yield from ((n, _single_cell(cells, separator)) for n, cells in records if _has_content(cells))
            return
        header = (separator, *first_row)
    elif any(number < header[1] for number, _ in openings[header[0]]):
        warn(f"The header is in row {header[1]}; the rows above it were taken as a title.")
    yield from _body(lines, *header, choice)


def _find_header(
    openings: dict[str, list[tuple[int, list[str]]]], choice: ColumnChoice
) -> tuple[str, int, list[str]] | None:
    """The widest row that names a text column: a title such as "Messages" has only one cell."""
    candidates = [
        (separator, number, cells)
        for separator, rows in openings.items()
        for index, (number, cells) in enumerate(rows)
        if choice.finds_text(cells) and _only_titles_above(cells, [above for _, above in rows[:index]])
    ]
    return max(candidates, key=lambda c: (_filled(c[2]), -c[1], len(c[2])), default=None)


def _only_titles_above(cells: list[str], above: list[list[str]]) -> bool:
    """Tells a header from a message that happens to read "question"."""
    if _filled(cells) == 1:
        return len(above) <= _MAX_TITLE_ROWS and all(_filled(row) == 1 for row in above)
    return sum(_filled(row) >= _filled(cells) for row in above) <= _MAX_TITLE_ROWS


def _body(
    lines: list[str], separator: str, header_number: int, header: list[str], choice: ColumnChoice
) -> NumberedRows:
    names = _column_names(header)
    roles = choice.assign_roles(names)
    for number, cells in islice(enumerate(_records(lines, separator), 1), header_number, None):
        if not _has_content(cells) or cells == header:
            continue
        if isinstance(cells, BadRow) or len(names) == 1:
            yield number, _single_cell(cells, separator)
        elif _filled(cells[len(names) :]):
            reason = (
                f"the row has {len(cells)} cells and the header {len(names)}; quote a text that holds {separator!r}"
            )
            yield number, BadRow(reason)
        else:
            yield number, with_roles(dict(zip(names, cells, strict=False)), roles)


def _column_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column {number}"
        # A space keeps a repeated name apart from the first, while it still matches the same role.
        while name in names:
            name += " "
        names[name] = None
    return list(names)


def _opening(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    records = enumerate(_records(lines, separator), 1)
    rows = ((number, cells) for number, cells in records if isinstance(cells, list) and _filled(cells))
    return list(islice(rows, _HEADER_SEARCH_ROWS))


def _records(lines: list[str], separator: str) -> Iterator[Record]:
    """A stray quote costs its own line at most; the csv module would let it swallow the lines below."""
    start = 0
    while start < len(lines):
        remaining = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        read = 0
        try:
            for cells in reader:
                read = reader.line_num
                yield cells
            return
        except csv.Error:
            yield _hand_typed(lines[start + read], separator)
            start += read + 1


def _hand_typed(line: str, separator: str) -> Record:
    if line.count('"') % 2:
        return BadRow("a quotation mark is never closed")
    # Drop the spaces after a closing quote; any other quote is part of the text.
    tidy = re.sub(rf'" +(?={re.escape(separator)}|\s*$)', '"', line)
    try:
        return next(csv.reader([tidy], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.rstrip("\r\n").split(separator)


def _single_cell(cells: Record, separator: str) -> str | BadRow:
    """In a table of one column, an unquoted separator is part of the text."""
    return cells if isinstance(cells, BadRow) else f"{separator} ".join(filter(None, cells))


def _has_content(cells: Record) -> bool:
    return isinstance(cells, BadRow) or any(map(str.strip, cells))


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())
