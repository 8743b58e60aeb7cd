"""A document as a sequence of blocks, whether or not its extractor gave any."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter

from findry.model import Block, Document

ROWS = frozenset(["header", "row"])
"""The kinds of block that tables are made of."""

_START = attrgetter("start")
_LINE = re.compile(r"^[^\S\n]*+\S.*", re.MULTILINE)


def blocks_of(document: Document) -> list[Block]:
    """Return the blocks in order. They are derived from the text and sections if the document has none."""
    blocks, size = document.blocks, len(document.text)
    if not blocks:
        return list(_derived(document))
    return blocks if blocks[-1].start < size else blocks[: bisect_left(blocks, size, key=_START)]


def blocks_from(document: Document, position: int) -> Iterator[Block]:
    """Yield the block that holds this position of the text, and those after it. Nothing far before it is read."""
    if document.blocks:
        blocks = blocks_of(document)
        return map(blocks.__getitem__, range(block_at(blocks, position), len(blocks)))
    derived = _derived(document, position)
    holder: list[Block] = []
    for block in derived:
        if block.start > position:
            return chain(holder, [block], derived)
        holder = [block]
    return iter(holder)


def read_blocks(document: Document, start: int = 0, end: int | None = None) -> Iterator[tuple[Block, str]]:
    """Yield each block that overlaps `text[start:end]`, with the whole of its text."""
    blocks = blocks_of(document)
    for index in block_range(blocks, start, len(document.text) if end is None else end):
        yield blocks[index], text_of(document, blocks, index)


def block_at(blocks: Sequence[Block], position: int) -> int:
    """Return the index of the block that holds this position of the text."""
    return max(0, bisect_right(blocks, position, key=_START) - 1)


def block_range(blocks: Sequence[Block], start: int, end: int) -> range:
    """Return the indexes of the blocks that overlap `text[start:end]`."""
    return range(block_at(blocks, start), bisect_left(blocks, end, key=_START) if start < end else 0)


def text_of(document: Document, blocks: Sequence[Block], index: int) -> str:
    """Return a block's text. Split that of a row at tabs for its cells."""
    end = blocks[index + 1].start if index + 1 < len(blocks) else None
    return document.text[blocks[index].start : end].rstrip("\n")


def header_of(blocks: Sequence[Block], index: int) -> int | None:
    """Return the index of the header row that names the columns of this row, if its table has one."""
    while index >= 0 and (block := blocks[index]).kind in ROWS:
        if block.kind == "header":
            return index
        if block.starts_table:
            break
        index -= 1
    return None


def _derived(document: Document, position: int = 0) -> Iterator[Block]:
    """Take each line as a paragraph, or each run of lines if the text has blank lines between them.

    The first is the one that holds the position, or one shortly before that.
    """
    text = document.text
    if document.type == "code" and text:
        yield Block(0, "code", marker=next(iter(document.fields.get("language", ())), ""))
        return
    headings = {section.start: section.heading for section in document.sections}
    wrapped = "\n\n" in text
    end, continues = 0, False
    while position > 0 and not text[position : position + 1].strip():
        position -= 1
    for line in _LINE.finditer(text, text.rfind("\n\n" if wrapped else "\n", 0, position) + 1):
        start = line.start()
        is_heading = line[0].strip() == headings.get(start)
        if is_heading:
            yield Block(start, "heading", 1)
        elif not continues or start > end + 1 or start in headings:
            yield Block(start)
        end, continues = line.end(), wrapped and not is_heading
