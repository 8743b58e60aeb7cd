"""What office formats share in their structure: kinds of paragraph, numbered lists and the headers of tables."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from findry.extract.draft import Draft
from findry.model import BlockKind


class Style(NamedTuple):
    """The block that a paragraph becomes."""

    kind: BlockKind = "paragraph"
    level: int = 0
    marker: str = ""


PLAIN = Style()
Paragraph = tuple[str, Style]

_HEADING = re.compile(r"\s*heading ?([1-9])")
_NAMED = {
    "title": Style("heading", 1),
    **dict.fromkeys(("quote", "quotations", "intense quote", "block text", "block quote"), Style("quote", 1)),
    **dict.fromkeys(("html preformatted", "preformatted text", "source code", "code", "code block"), Style("code")),
}
_COLUMN_NAME_CHARACTERS = 60
_VALUE = re.compile(r"(?!(?:19|20)\d\d$)[\W\d]*\d[\W\d]*|.*:")
"""A number that is no year, or a form's label."""


def named_style(name: str) -> Style | None:
    """Return what a built-in style stands for. Files hold these names in English, whatever the program shows."""
    name = name.lower()
    return Style("heading", min(6, int(match[1]))) if (match := _HEADING.match(name)) else _NAMED.get(name)


def add_paragraph(draft: Draft, text: str, style: Style = PLAIN) -> None:
    if style.kind == "heading":
        draft.add_heading(text, style.level)
    else:
        draft.add(text, *style)


def add_table(draft: Draft, rows: Sequence[Sequence[str]], header_rows: int | None = None) -> None:
    """Append a table. If the file does not say how many rows are its header, the first is judged by its cells."""
    if header_rows is None:
        header_rows = len(rows) > 1 and names_columns(rows[0])
    draft.start_table()
    for number, cells in enumerate(rows):
        draft.add_row(cells, header=number < header_rows)


def names_columns(cells: Sequence[str]) -> bool:
    """Whether a first row reads as a header, which few authors mark. Its corner may be blank."""
    names = [cell.strip() for cell in cells]
    short = all(len(name) <= _COLUMN_NAME_CHARACTERS and not _VALUE.fullmatch(name) for name in names)
    return len(names) > 1 and all(names[1:]) and short


class Counters:
    """The numbers that the items of one list have reached, at each of its levels."""

    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}

    def advance(self, level: int, start: int = 1) -> int:
        """Count an item, and start the deeper levels again."""
        self.numbers = {each: number for each, number in self.numbers.items() if each <= level}
        self.numbers[level] = self.numbers.get(level, start - 1) + 1
        return self.numbers[level]
