"""Small tables as tools write them and spreadsheets save them, with the line number of each row for errors."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from findry.errors import UsageError

FilePath = str | os.PathLike[str]

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATOR_LINE = re.compile(r'\A"?sep=(.)"?$', re.IGNORECASE | re.MULTILINE)
_FORMULA = re.compile(r"\A(?=\s*(?:[=+@]|-(?!\d+\Z)))")
_GUARD = re.compile(r"\A'(?=\s*[-=+@])(?![^']{1,3}')")
_SAMPLE_LINES = 200
_HEADER_ROWS = 10


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def refusal(path: FilePath, line: int, problem: str) -> UsageError:
    return UsageError(f"{os.fspath(path)}, line {line}: {problem}")


def read_text(path: FilePath) -> str:
    from findry.extract.decoding import decode, without_controls

    try:
        data = Path(path).read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read {os.fspath(path)}: {getattr(error, 'strerror', None) or error}.") from None
    refuse_workbook(data, path)
    return without_controls(decode(data)).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def refuse_workbook(head: bytes, path: FilePath) -> None:
    if head.startswith(_WORKBOOK_MARKS):
        raise UsageError(f"{os.fspath(path)} is a workbook or an archive. Save the sheet as CSV, and name that file.")


def csv_lines(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield rows as CSV for a spreadsheet, which needs the byte order mark to read UTF-8.

    A leading apostrophe keeps a formula from running.
    """
    for number, row in enumerate(rows):
        line = io.StringIO()
        csv.writer(line).writerow(_FORMULA.sub("'", cell) for cell in row)
        yield ("" if number else "\ufeff") + line.getvalue()


def split_rows(text: str, path: FilePath, columns: int, *, has_header: bool = False) -> tuple[list[Row], str]:
    """Split text into the rows that hold something, and return them with their separator.

    That is the one which gives most lines at least `columns` cells.
    A table that `has_header` is no TREC file, so its rows may start with digits and words, as in `15/9-F-11 A`.
    """
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = _separator(text, columns, has_header)
    if separator == " ":
        rows: Iterator[Row] = (Row(number, line.split()) for number, line in enumerate(text.split("\n"), 1))
    elif separator == "\t" and not _is_quoted_by_a_spreadsheet(text):
        rows = (Row(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1))
    else:
        rows = _quoted_rows(text, path, separator)
    kept = []
    for line, cells in rows:
        cells = [_GUARD.sub("", cell.strip()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not separator.join(cells).startswith(("# ", "```")):
            kept.append(Row(line, cells))
    kept = _without_title(kept)
    margin = min((next(at for at, cell in enumerate(row.cells) if cell) for row in kept), default=0)
    return [Row(row.line, row.cells[margin:]) for row in kept] if margin else kept, separator


def under_header(
    rows: list[Row], names: Mapping[str, Collection[str]], required: Collection[str]
) -> tuple[list[Row], dict[str, int]]:
    """Return the rows below the header, and the column of each role in `names`.

    Without a header, that is all rows and no columns.
    """
    for at, row in enumerate(rows[:_HEADER_ROWS]):
        headings = [plain_heading(cell) for cell in row.cells]
        columns: dict[str, int] = {}
        for role, known in names.items():
            found = (headings.index(each) for each in known if each in headings)
            if (column := next((each for each in found if each not in columns.values()), None)) is not None:
                columns[role] = column
        if all(role in columns for role in required):
            return [each for each in rows[at + 1 :] if each.cells != row.cells], columns
    return rows, {}


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.replace("#", "number")).lower()


def _without_title(rows: list[Row]) -> list[Row]:
    """Drop a sheet's title: lines of one cell with a gap below them. Without the gap, they may be broken rows."""
    first = next((at for at, row in enumerate(rows[:_HEADER_ROWS]) if sum(map(bool, row.cells)) > 1), 0)
    is_title = first and rows[first].line > rows[first - 1].line + 1 and not rows[0].cells[-1].isdecimal()
    return rows[first:] if is_title else rows


def _separator(text: str, columns: int, has_header: bool) -> str:
    lines = [line.strip() for line in text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]

    def fits(line: str, separator: str) -> bool:
        line = re.sub(r'"[^"]*"', "x", line) if separator != "\t" else line
        if separator == " ":
            return len(line.split()) >= columns
        cells = line.strip(separator).split(separator)
        # In `7 leave, parental` the comma is part of the query.
        is_trec = not has_header and separator != "\t" and re.match(r"\S*\d\S* +\S|\S+ +Q?0 ", cells[0])
        return len(cells) >= columns and not is_trec

    counts = {each: sum(fits(line, each) for line in lines) for each in "\t;,|"}
    best = max(counts, key=counts.__getitem__)
    return "\t" if 2 * counts["\t"] > len(lines) else best if 2 * counts[best] >= len(lines) else " "


def _is_quoted_by_a_spreadsheet(text: str) -> bool:
    """Tell whether the quotes in tab-separated text are a spreadsheet's.

    Between tabs, quotes may be a query's own. A spreadsheet's are well formed, and either needed or everywhere.
    """
    quoted = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*)"(?![^\t\n])')
    cells, rest = quoted.findall(text), quoted.sub("", text)
    if not cells or '"' in rest:
        return False
    return all(re.search(r'[",;\t\n]', cell) for cell in cells) or not re.search(r"[^\W\d]", rest)


def _quoted_rows(text: str, path: FilePath, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise refusal(
            path, line, f"a quoted cell is malformed ({error}). Inside quotes, write a quote twice."
        ) from None
