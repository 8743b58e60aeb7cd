"""Blocks as HTML. Every character of a document is escaped here, and every tag is Findry's own."""

import re
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from html import escape
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from markupsafe import Markup

from findry.model import Block
from findry.text.blocks import ROWS
from findry.web.reader.code import coloured
from findry.web.templating import marked

Span = tuple[int, int]
Shown = tuple[Block, str]
"""A block and its text."""
_Element = tuple[int, int, str, str]
"""The start and end of some text, and the tags that stand around it."""
_Layers = Sequence[Sequence[_Element]]
"""Elements in order. Those of a later layer go inside those of an earlier one."""

_ROW_PLACE = re.compile(r"(?:^|, )(?:row|line|record) (\d+)$")
_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?\d[\d,. \u00a0]*(?:%|\)| ?[$€£])?")
_LINE = re.compile(".+")
_LONG_CELL, _LONG_BLOCK = 40, 1000
_DEEPEST = 12
_COLOURING_SECONDS = 0.5


class Picture(NamedTuple):
    start: int
    """It stands before the block that starts here."""
    caption: str
    target: str
    """Where a click leads, if anywhere."""
    image: str
    """The URL at which Findry serves it. Without one it is only named, so that no other site is asked unbidden."""


class Sheet:
    """Writes blocks with their links and the query's marks."""

    def __init__(
        self, marks: Callable[[str], list[Span]], targets: Mapping[str, str], best: int = -1, cited: Span = (0, 0)
    ) -> None:
        """`targets` says where each link leads; one that it lacks is plain text.

        The position `best` gets the id `match`, and the stretch `cited` is tinted.
        """
        self._marks, self._targets, self._best, self._cited = marks, targets, best, cited
        self._deadline = time.thread_time() + _COLOURING_SECONDS
        self._places: Mapping[int, str] = {}
        self._pictures = deque[Picture]()
        self._first_line, self._anchors = 1, True

    def write(
        self,
        shown: Iterable[Shown],
        places: Mapping[int, str] | None = None,
        first_line: int = 1,
        anchors: bool = True,
        pictures: Iterable[Picture] = (),
    ) -> Markup:
        """`places` has the page, slide or row of blocks, by their start. `first_line` numbers code that is cut."""
        self._pictures = deque(pictures)
        self._places, self._first_line, self._anchors = places or {}, first_line, anchors
        pieces: list[str] = []
        for place, run in groupby(shown, lambda each: _ROW_PLACE.sub("", self._places.get(each[0].start, ""))):
            blocks = list(run)
            label = f'<p class="place">{escape(place)}</p>' if place and place != blocks[0][1] else ""
            pieces += ['<div class="leaf">', label, *self._nested(blocks), "</div>"]
        return Markup("".join([*pieces, *map(_figure, self._pictures)]))

    def _nested(self, shown: list[Shown]) -> Iterator[str]:
        """Put each block inside the lists or quotations that its level asks for."""
        opened: list[str] = []
        for group in _groups(shown):
            block, text = group[0]
            while self._pictures and self._pictures[0].start <= block.start:
                yield _figure(self._pictures.popleft())
            depth = 0 if block.kind == "heading" else min(block.level, _DEEPEST)
            if block.kind == "item":
                depth = max(depth, 1)
                wanted = [each for each in opened if each != "blockquote"][: depth - 1]
                wanted.append("ol" if block.marker else "ul")
            elif block.kind == "quote":
                wanted = ["blockquote"] * max(depth, 1)
            else:
                wanted = [each for each in opened if each != "blockquote"][:depth]
            while opened != wanted[: len(opened)]:
                yield _closing(opened.pop())
            if block.kind == "item":
                yield "</li>" if opened == wanted else f"<{wanted[-1]}>"
                yield f'<li data-marker="{escape(block.marker)}">' if block.marker else "<li>"
            else:
                yield "<blockquote>" * (len(wanted) - len(opened))
            opened = wanted
            yield from self._table(group) if block.kind in ROWS else self._block(block, text)
        yield from map(_closing, reversed(opened))

    def _block(self, block: Block, text: str) -> Iterator[str]:
        if block.kind == "code":
            yield from self._code(block, text)
            return
        marks, layers = self._marks_by_line(text), self._layers(block)
        match = self._match(block.start, len(text))
        if match and len(text) > _LONG_BLOCK:
            at = self._best - block.start
            start, end = text.rfind("\n", max(at - _LONG_BLOCK, 0), at) + 1 or at, f"{text}\n".index("\n", at)
            before, line, after = (
                self._inline(block, text, marks, layers, *each) for each in pairwise((0, start, end, len(text)))
            )
            words, match = f"{before}<span{match}>{line}</span>{after}", ""
        else:
            words = self._inline(block, text, marks, layers, 0, len(text))
        if block.kind == "heading":
            tag = f"h{min(max(block.level, 1) + 1, 6)}"
            anchor = f' id="at-{block.start}"' if self._anchors else ""
            yield f'<{tag}{anchor} dir="auto"><span{match}>{words}</span></{tag}>'
        else:
            yield f'<p{match} dir="auto">{words}</p>'

    def _code(self, block: Block, text: str) -> Iterator[str]:
        tokens = [
            (start, end, f'<span class="{style}">', "</span>")
            for start, end, style in coloured(text, block.marker, self._deadline)
        ]
        lines, marks, start = text.split("\n"), self._marks_by_line(text), 0
        yield f'<pre class="{"code numbered" if len(lines) > 1 else "code"}" tabindex="0"><code>'
        for number, line in enumerate(lines, self._first_line):
            words = self._inline(block, text, marks, [tokens], start, start + len(line))
            yield f'<span data-line="{number}"{self._match(block.start + start, len(line))}>{words}\n</span>'
            start += len(line) + 1
        yield "</code></pre>"
        self._first_line = 1

    def _table(self, rows: list[Shown]) -> Iterator[str]:
        width = max(text.count("\t") for _, text in rows) + 1
        numbers = [_ROW_PLACE.search(self._places.get(block.start, "")) for block, _ in rows]
        styles = _column_styles([text.split("\t") for block, text in rows if block.kind == "row"], width)
        heads = next((index for index, (block, _) in enumerate(rows) if block.kind != "header"), len(rows))
        is_numbered = any(numbers)
        yield '<div class="grid" tabindex="0" role="group" aria-label="Table"><table>'
        for index, ((block, text), number) in enumerate(zip(rows, numbers, strict=True)):
            if index in (0, heads):
                yield "<thead>" if index < heads else "</thead><tbody>" if heads else "<tbody>"
            yield f"<tr{self._match(block.start, len(text))}>"
            if is_numbered:
                yield f'<td class="row-number">{number[1] if number else ""}</td>'
            tag = "th" if block.kind == "header" else "td"
            marks, layers, cells, start = self._marks(text), self._layers(block), text.split("\t"), 0
            for cell, style in zip(cells, styles, strict=False):
                yield f"<{tag}{style}>{self._inline(block, text, marks, layers, start, start + len(cell))}</{tag}>"
                start += len(cell) + 1
            # One cell fills a short row, so that a ragged table costs no more than its text.
            yield f'<td colspan="{width - len(cells)}"></td></tr>' if len(cells) < width else "</tr>"
        yield f"</{'thead' if heads == len(rows) else 'tbody'}></table></div>"

    def _inline(self, block: Block, text: str, marks: list[Span], layers: _Layers, start: int, end: int) -> str:
        first, last = (min(max(each - block.start, start), end) for each in self._cited)
        if first == last:
            return _inline(text, marks, layers, start, end)
        before, cited, after = (_inline(text, marks, layers, *each) for each in pairwise((start, first, last, end)))
        return f'{before}<span class="cited">{cited}</span>{after}'

    def _marks_by_line(self, text: str) -> list[Span]:
        """The highlighter gives up after a few hundred places in one text."""
        if len(text) <= _LONG_BLOCK:
            return self._marks(text)
        lines = _LINE.finditer(text)
        return [(line.start() + first, line.start() + last) for line in lines for first, last in self._marks(line[0])]

    def _layers(self, block: Block) -> _Layers:
        links = [
            (link.start, link.end, f'<a href="{escape(target)}" rel="noreferrer">', "</a>")
            for link in sorted(block.links, key=lambda each: each.start)
            if (target := self._targets.get(link.url))
        ]
        styles = sorted((each.start, each.end, f"<{each.kind}>", f"</{each.kind}>") for each in block.styles)
        return [each for each in (links, styles) if each]

    def _match(self, start: int, length: int) -> str:
        return ' id="match"' if start <= self._best <= start + length else ""


def _figure(picture: Picture) -> str:
    if picture.image:
        content = f'<img class="picture" src="{escape(picture.image)}" alt="{escape(picture.caption)}" loading="lazy">'
    else:
        content = escape(f"Picture: {picture.caption}" if picture.caption else "Picture")
    if picture.target:
        content = f'<a href="{escape(picture.target)}" rel="noreferrer">{content}</a>'
    return f"<figure>{content}</figure>" if picture.image else f'<figure class="note unshown">{content}</figure>'


def _groups(shown: list[Shown]) -> list[list[Shown]]:
    """Return the rows of each table together, and every other block alone."""
    groups: list[list[Shown]] = []
    for block, text in shown:
        if groups and block.kind in ROWS and not block.starts_table and groups[-1][-1][0].kind in ROWS:
            groups[-1].append((block, text))
        else:
            groups.append([(block, text)])
    return groups


def _column_styles(rows: list[list[str]], width: int) -> list[str]:
    """Return each column's attribute: figures line up on the right, and sentences get room to wrap."""
    columns: list[list[str]] = [[] for _ in range(width)]
    for row in rows:
        for column, cell in zip(columns, row, strict=False):
            if cell:
                column.append(cell)
    return [
        ' class="wordy"'
        if any(len(cell) > _LONG_CELL for cell in column)
        else ' class="figure"' * (bool(column) and all(map(_NUMBER.fullmatch, column)))
        for column in columns
    ]


def _closing(tag: str) -> str:
    return f"</{tag}>" if tag == "blockquote" else f"</li></{tag}>"


def _inline(text: str, marks: list[Span], layers: _Layers, start: int, end: int) -> str:
    """Write `text[start:end]` with the marks and elements that touch it. Both are in order."""
    if not layers:
        near = marks[bisect_right(marks, start, key=itemgetter(1)) : bisect_left(marks, end, key=itemgetter(0))]
        inside = [(max(left, start) - start, min(right, end) - start) for left, right in near]
        return str(marked(text[start:end], inside)) if inside and start < end else escape(text[start:end])

    elements, pieces = layers[0], []
    words = partial(_inline, text, marks, layers[1:])
    touching = slice(bisect_right(elements, start, key=itemgetter(1)), bisect_left(elements, end, key=itemgetter(0)))
    for first, last, opening, closing in elements[touching]:
        if (first := max(first, start)) < (last := min(last, end)):
            pieces += [words(start, first), opening, words(first, last), closing]
            start = last
    return "".join([*pieces, words(start, end)])
