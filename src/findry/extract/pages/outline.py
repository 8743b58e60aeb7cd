"""A page's blocks, and the sections that its headings divide it into.

Walking every node in Python would be slow. So marks are put where structure starts and ends, the parser's own
renderer writes the text, and the marks are then read back in order.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from itertools import count

from turbohtml import Element, Text

from findry.extract.draft import Draft
from findry.extract.numerals import numeral
from findry.extract.pages.links import Anchor
from findry.extract.pages.styles import mark_styles, take_styles
from findry.extract.pages.tables import Grid, holds_data, is_header_row
from findry.model import BlockKind, Figure, InlineLink, InlineStyle

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LISTS = ("ul", "ol", "menu", "dir")
_CODE = ("pre", "xmp", "listing")
_STRUCTURE = (*_HEADINGS, *_LISTS, *_CODE, "li", "blockquote", "table", "tr", "td", "th")
_UNCLOSED = frozenset(["li", "td", "th", "tr"])
"""These end where the next begins."""
_HEADING_CHARACTERS = 200
_DEEPEST = 16
# The renderer would run these into their neighbours.
_PLAIN_BLOCKS = (
    *("caption", "center", "hgroup", "marquee", "text"),
    *("form", "fieldset", "legend", "button", "textarea", "dialog"),
)
_INLINE_AROUND_BLOCKS = ":is(a, font):has(> :is(div, p, h1, h2, h3, h4))"

# The parser lets no NUL through from the page.
_OPEN, _CLOSE, _LINK = "\0<", "\0>", "\0a"
_BOUND = re.compile("\0([<>])")
_EARLY_LINK = re.compile(r"\0a((?:\s|\0[<>])++)")
_RENDERED = (Text, Element)
_SPACES = re.compile("  +")
_LINE_BREAK = re.compile(r"\n\s+")
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bhighlight-(?:source-)?|\bbrush: ?)(?!default|none)([\w+#-]{1,30})")

_Event = tuple[str, Element | None, str]
"""The tag and the element that opens, or None where one closes, and the text up to the next event."""


def read_outline(
    body: Element, draft: Draft, anchors: list[Anchor], keeps_styles: bool, figures: dict[Element, str]
) -> None:
    """Add the page's blocks to the draft. This rewrites the tree, so it comes last."""
    elements = [(each.tag, each) for each in body.iter_elements(_STRUCTURE + _PLAIN_BLOCKS + ("img",) * bool(figures))]
    if figures:
        elements = [(tag, each) for tag, each in elements if tag != "img" or each in figures]
    fragments = {each: _fragment(each) for tag, each in elements if tag in _HEADINGS}
    grids = {each for tag, each in elements if tag == "table" and holds_data(each)}
    if keeps_styles:
        mark_styles(body)
    for anchor, _, _ in anchors:
        anchor.insert(0, Text(_LINK))
    opened = _mark_structure(elements)
    for wrapper in body.select(_INLINE_AROUND_BLOCKS):
        wrapper.extend([Element("br"), Element("br")])
    text = body.to_text().replace("\u00ad", "").replace("\u00a0", " ")
    events = _events(_EARLY_LINK.sub("\\1\0a", text), opened)
    _Writer(draft, events, anchors, fragments, grids, figures, keeps_styles).write()


def _mark_structure(elements: list[tuple[str, Element]]) -> list[tuple[str, Element]]:
    """Mark where the elements start and end, and return those that were marked."""
    marked, plain = [], []
    for each in elements:
        tag, element = each
        if tag in _UNCLOSED:
            element.insert(0, Text(_OPEN))
        elif tag in _PLAIN_BLOCKS:
            plain.append(element)
            continue
        else:
            element.insert(0, Text(_OPEN))
            element.append(Text(_CLOSE))
            element.tag = "pre" if tag in _CODE else "div"
            for line in list(element.iter_elements(("br", "div", "p"))) if tag in _CODE else ():
                line.insert_after(Text("\n"))
        marked.append(each)
    for element in plain:
        element.tag = "div"
    return marked


def _events(text: str, opened: list[tuple[str, Element]]) -> Generator[_Event]:
    pieces, elements = iter(_BOUND.split(text)), iter(opened)
    yield "", None, next(pieces)
    for bound, following in zip(pieces, pieces, strict=True):
        tag, element = next(elements) if bound == "<" else ("", None)
        yield tag, element, following


class _Writer:
    def __init__(
        self,
        draft: Draft,
        events: Generator[_Event],
        links: list[Anchor],
        fragments: dict[Element, str],
        grids: set[Element],
        figures: dict[Element, str],
        has_styles: bool,
    ) -> None:
        self._draft, self._links, self._fragments, self._grids = draft, iter(links), fragments, grids
        self._events, self._figures, self._has_styles = events, figures, has_styles
        self._open: list[str] = []
        self._numbers: list[Iterator[str] | None] = []
        """For each open list, the markers of its items; None for bullets."""
        self._marker: str | None = None
        """That of an item whose text is still to come."""
        self._quotes = 0

    def write(self) -> None:
        for tag, element, following in self._events:
            if element is None:
                self._close()
            elif tag == "li":
                self._marker = next(numbers) if self._numbers and (numbers := self._numbers[-1]) else ""
            elif tag in _HEADINGS:
                following = self._heading(element, int(tag[1]), following)
            elif tag in _CODE:
                following = self._code(element, following)
            elif tag == "table" and element in self._grids:
                self._prose(following)
                following = self._table()
            elif tag not in ("tr", "td", "th"):
                self._enter(tag, element)
            if following and not following.isspace():
                self._prose(following)

    def _enter(self, tag: str, element: Element) -> None:
        self._open.append(tag)
        if tag in _LISTS:
            self._numbers.append(_numbering(element) if tag == "ol" else None)
        elif tag == "img":
            caption = " ".join((element.attr("alt") or "").split())
            self._draft.document.figures.append(Figure(self._draft.length, self._figures[element], caption))
        self._quotes += tag == "blockquote"

    def _close(self) -> None:
        tag = self._open.pop() if self._open else ""
        if tag in _LISTS:
            self._numbers.pop()
            self._marker = None
        self._quotes -= tag == "blockquote"

    def _prose(self, text: str) -> None:
        if "  " in text:
            text = _SPACES.sub(" ", text)
        depth, append = min(len(self._numbers), _DEEPEST), self._draft.append
        kind: BlockKind = "quote" if self._quotes else "paragraph"
        level = min(self._quotes, _DEEPEST) or depth
        for paragraph in filter(None, map(str.strip, text.split("\n\n"))):
            if "\n" in paragraph:
                paragraph = _LINE_BREAK.sub("\n", paragraph.replace(" \n", "\n"))
            links: Sequence[InlineLink] = ()
            styles: tuple[InlineStyle, ...] = ()
            if "\0" in paragraph:
                if self._has_styles:
                    paragraph, styles = take_styles(paragraph, _LINK)
                paragraph, links = self._linked(paragraph)
                if not (paragraph := paragraph.rstrip()):
                    continue
            if self._marker is None:
                append(paragraph, kind, level, "", links, styles)
            else:
                append(paragraph, "item", depth or 1, self._marker, links, styles)
                self._marker = None

    def _heading(self, element: Element, level: int, text: str) -> str:
        pieces, following = self._rest_of_element(text)
        heading, links = self._linked(" ".join(" ".join(pieces).split()))
        if heading := heading.rstrip():
            self._draft.start_section(heading[:_HEADING_CHARACTERS], self._fragments[element])
            self._draft.add(heading, "heading", level, links=[each for each in links if each.url[0] != "#"])
            self._marker = None
        return following

    def _code(self, element: Element, text: str) -> str:
        pieces, following = self._rest_of_element(text)
        code, links = self._linked("".join(pieces))
        self._draft.add(code, "code", min(len(self._numbers), _DEEPEST), _language(element), links)
        return following

    def _rest_of_element(self, text: str) -> tuple[list[str], str]:
        """Return the text up to the end of the element that has just opened, and the text after it."""
        pieces, depth = [text], 1
        for tag, element, following in self._events:
            depth += -1 if element is None else tag not in _UNCLOSED
            if not depth:
                return pieces, following
            pieces.append(following)
        return pieces, ""

    def _table(self) -> str:
        """Write the rows of the table that has just opened, and return the text after it."""
        grid, is_header, depth, following = Grid(), False, 1, ""
        self._draft.start_table()
        for tag, element, following in self._events:
            if tag in ("td", "th"):
                assert element is not None
                grid.add_cell(element, following)
                continue
            depth += -1 if element is None else tag not in ("li", "tr")
            if tag == "tr" or not depth:
                line = "\t".join([" ".join(cell.split()) for cell in grid.end_row(_LINK)])
                line, styles = take_styles(line, _LINK) if self._has_styles else (line, ())
                line, links = self._linked(line)
                if line.strip():
                    self._draft.append(line, "header" if is_header else "row", 0, "", links, styles)
                if self._draft.full:  # Repeated cells can make far more text than the page holds.
                    self._events.close()
                if element is None:
                    break
                is_header = is_header_row(element)
            grid.extend_cell(following)
        self._marker = None
        return following

    def _linked(self, text: str) -> tuple[str, list[InlineLink]]:
        """Take the marks of links out of a block's text."""
        pieces = text.split(_LINK)
        links, start = [], len(pieces[0])
        for piece in pieces[1:]:
            _, url, length = next(self._links)
            end = start + len(piece)
            if piece:
                links.append(InlineLink(start, start + length if start + length < end else end, url))
            start = end
        return "".join(pieces), links


def _numbering(element: Element) -> Iterator[str]:
    start, style = element.attr("start") or "", element.attr("type") or ""
    for number in count(int(start) if start.isdecimal() and len(start) < 9 else 1):
        yield f"{numeral(number, style)}."


def _language(code: Element) -> str:
    """Return the language that a highlighter's class names, on the block, inside it or around it."""
    outer = code.parent
    for each in (code.find("code"), code, outer, outer and outer.parent):
        if isinstance(each, Element) and (match := _LANGUAGE.search(each.attr("class") or "")):
            return match[1].lower()
    return ""


def _fragment(heading: Element) -> str:
    """The nearest id with no text between it and the heading."""
    if name := heading.attr("id"):
        return name
    for inner in heading.select("a[id], a[name], span[id]"):
        if name := _name(inner):
            return name
    node = heading
    while node.tag != "body":
        opened = node.parent
        assert isinstance(opened, Element)
        earlier = ""
        for before in node.previous_siblings:
            if isinstance(before, _RENDERED) and any(before.stripped_strings):
                return earlier
            if not earlier and isinstance(before, Element):
                earlier = _name(before) or next(filter(None, map(_name, before.iter_elements("a"))), "")
        # Anchors at the top of a section tend to be aliases or generated; its own id lasts.
        if name := (opened.tag == "section" and opened.attr("id")) or earlier or _name(opened):
            return name
        node = opened
    return ""


def _name(element: Element) -> str:
    return element.attr("id") or (element.tag == "a" and element.attr("name")) or ""
