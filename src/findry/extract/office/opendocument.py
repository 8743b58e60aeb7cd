"""OpenDocument, zipped or flat, and the OpenOffice 1 formats that it grew from."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from findry.errors import Cause, Problem, Unreadable
from findry.extract.blob import Blob
from findry.extract.dates import parse_date
from findry.extract.draft import Draft
from findry.extract.numerals import numeral
from findry.extract.office import xml
from findry.extract.office.flow import RENDERED_BREAK, Flow
from findry.extract.office.package import Package
from findry.extract.office.pictures import add_pictures
from findry.extract.office.structure import PLAIN, Paragraph, Style, add_paragraph, named_style, names_columns
from findry.model import Document

_SIGNS = {"s": " ", "tab": " ", "tab-stop": " ", "line-break": "\n", "soft-page-break": RENDERED_BREAK}
_ASIDES = {"note", "footnote", "endnote", "annotation", "frame", "text-box", "custom-shape", "g"}
"""What stands inside a paragraph, but is not part of its sentence."""
_UNSEEN = {"tracked-changes", "binary-data", "page-number", "page-count", "sheet-name", "ruby-text", "script"}
_MOST_REPEATS = 100


def extract_text(blob: Blob) -> Iterator[Document]:
    file = OpenDocument(blob)
    draft, content = file.draft, xml.parse(file.content)
    file.read_parts_of(content)
    flow = Flow(draft)
    _Blocks(file, content, flow).add(_body(content))
    flow.close()
    yield file.finish()


def extract_slides(blob: Blob) -> Iterator[Document]:
    return _extract_pages(blob, "slide")


def extract_drawing(blob: Blob) -> Iterator[Document]:
    return _extract_pages(blob, "page")


def _extract_pages(blob: Blob, unit: str) -> Iterator[Document]:
    file = OpenDocument(blob)
    draft, content = file.draft, xml.parse(file.content)
    file.read_parts_of(content)
    body = _body(content)
    blocks = _Blocks(file, content)
    for number, page in enumerate(body.iter("{*}page"), 1):
        draft.move_to(f"{unit} {number}")
        for shape in page:
            if xml.attribute(shape, "class") == "title":
                draft.add_heading(title := file.text(shape))
                if number == 1:
                    draft.offer_title(title)
                shape.clear()
        blocks.add(page)
    file.margins += [each.text or "" for each in body.iter("{*}header-decl", "{*}footer-decl")]
    yield file.finish()


class OpenDocument:
    def __init__(self, blob: Blob) -> None:
        self.draft = Draft(blob.url)
        self.margins: list[str] = []
        self.styles: list[xml.Element] = []
        zipped = blob.stream.read(2) == b"PK"
        blob.stream.seek(0)
        self._package = package = Package(blob) if zipped else None
        self.content: IO[bytes] = blob.stream
        if package:
            if xml.first(package.parse("META-INF/manifest.xml"), "encryption-data") is not None:
                raise Unreadable(Problem(Cause.ENCRYPTED))
            self.content = package.open("content.xml")
            self.read_parts_of(package.parse("meta.xml"))
            self.read_parts_of(package.parse("styles.xml"))

    def read_parts_of(self, root: xml.Element) -> None:
        for part in root:
            self.read_part(part)

    def read_part(self, part: xml.Element) -> None:
        """One of those that a flat file has before its body, and a zipped one in files of their own."""
        name = xml.local(part.tag)
        if name == "meta":
            author, editor = xml.text(part, "initial-creator"), xml.text(part, "creator")
            self.draft.describe(
                title=xml.text(part, "title"),
                authors=author or editor,
                editor=editor,
                description=xml.text(part, "description"),
                subjects=(xml.text(part, "subject"), *xml.texts(part, "keyword")),
                date=parse_date(xml.text(part, "date") or xml.text(part, "creation-date")),
                language=xml.text(part, "language"),
            )
        elif name == "styles":
            self.styles.append(part)
        elif name == "master-styles":
            for master in part.iterchildren("{*}master-page"):
                self.margins += [self.text(each) for each in master if _shows_on_every_page(each)]

    def text(self, element: xml.Element) -> str:
        if len(element) == 1 and xml.local((only := element[0]).tag) == "p" and not len(only):  # Most cells.
            return only.text or ""
        comments_last = sorted(_paragraphs(element), key=lambda each: xml.local(each.tag) == "annotation")
        lines = [line for paragraph in comments_last for line in self.lines(paragraph)]
        return "\n".join(filter(None, lines)).replace(RENDERED_BREAK, "")

    def lines(self, paragraph: xml.Element) -> list[str]:
        """The paragraph's own text, then that of its notes, comments and boxes."""
        if xml.local(paragraph.tag) == "annotation":
            self.draft.add_person(xml.text(paragraph, "creator") or xml.attribute(paragraph, "author"), "reviewer")
            return [self.text(paragraph)]
        asides: list[str] = []
        return [self._inline(paragraph, asides), *asides]

    def finish(self) -> Document:
        draft = self.draft
        for path in self._package.entries if self._package else ():
            if self._package and path.endswith("/content.xml"):  # A chart, or a document inside this one.
                draft.move_to("")
                draft.add("\n".join(dict.fromkeys(self.text(self._package.parse(path)).split("\n"))))
        draft.move_to("header or footer")
        draft.add("\n".join(dict.fromkeys(each for each in self.margins if each.strip())))
        if package := self._package:
            add_pictures(
                package.blob, draft, package.pictures(each for each in package.entries if each.startswith("pictures/"))
            )
        return draft.finish()

    def _inline(self, element: xml.Element, asides: list[str]) -> str:
        # A line break in the XML itself is white space.
        pieces = [(element.text or "").replace("\n", " ")]
        for child in element:
            name = xml.local(child.tag)
            if name in _SIGNS:
                pieces.append(_SIGNS[name])
            elif name == "annotation":
                asides += self.lines(child)
            elif name in _ASIDES or name in ("p", "h"):
                asides += _alternative_text(child)
                asides.append(self.text(child) if name in _ASIDES else self._inline(child, asides))
            elif name not in _UNSEEN:
                pieces.append(self._inline(child, asides))
                if name == "a":
                    self._add_link(xml.attribute(child, "href"), pieces[-1])
            pieces.append((child.tail or "").replace("\n", " "))
        return "".join(pieces)

    def _add_link(self, target: str, anchor: str) -> None:
        # A zipped document counts as a folder, so the way to its neighbour starts with "../".
        self.draft.add_link(target.removeprefix("../") if self._package else target, anchor)


class _Blocks:
    """Adds paragraphs, lists and tables to the draft, through a flow if they fall on pages."""

    def __init__(self, file: OpenDocument, content: xml.Element, flow: Flow | None = None) -> None:
        self._file, self._flow = file, flow
        self._add = flow.add if flow else partial(add_paragraph, file.draft)
        self._starts_page = _page_starting_styles(content, file.styles) if flow else set()
        groups = (*file.styles, *content.iterchildren("{*}automatic-styles"))
        defined = [each for group in groups for each in group.iterchildren("{*}style")]
        self._parents = {xml.attribute(each, "name"): xml.attribute(each, "parent-style-name") for each in defined}
        self._lists = {xml.attribute(each, "name"): each for group in groups for each in group.iter("{*}list-style")}
        self._styles: dict[str, Style] = {}
        self._numbers: dict[tuple[str, int], int] = {}

    def add(self, parent: xml.Element) -> None:
        for paragraph in self._paragraphs(parent, tables=True):
            self._add(*paragraph)
            if self._file.draft.full:
                break

    def _paragraphs(self, parent: xml.Element, tables: bool, within: tuple[str, int] = ("", 0)) -> Iterator[Paragraph]:
        """Yield the paragraphs, and add the tables between them. `within` is the style and depth of a list."""
        for child in parent:
            name = xml.local(child.tag)
            if name in ("p", "h", "annotation"):
                text, *asides = self._file.lines(child)
                yield text, self._style(child, name, text)
                yield from ((each, PLAIN) for each in asides)
            elif name == "soft-page-break":
                yield RENDERED_BREAK if self._flow else "", PLAIN
            elif name == "list":
                yield from self._items(child, xml.attribute(child, "style-name") or within[0], within[1] + 1)
            elif name == "table" and tables:
                self._add_table(child)
            elif name not in _UNSEEN:
                yield from self._paragraphs(child, tables, within)
                yield from ((each, PLAIN) for each in _alternative_text(child))

    def _style(self, paragraph: xml.Element, tag: str, text: str) -> Style:
        name = xml.attribute(paragraph, "style-name")
        if self._flow and name in self._starts_page:
            self._flow.start_page()
        if "Title" in (name, self._parents.get(name)):
            self._file.draft.offer_title(text)
        if tag == "h":
            return Style("heading", min(6, xml.integer(xml.attribute(paragraph, "outline-level")) or 1))
        if name not in self._styles:
            names = (each.replace("_20_", " ") for each in (name, self._parents.get(name, "")))
            self._styles[name] = next(filter(None, map(named_style, names)), PLAIN)
        return self._styles[name]

    def _items(self, items: xml.Element, list_style: str, depth: int) -> Iterator[Paragraph]:
        levels = self._lists.get(list_style, ())
        level = next((each for each in levels if xml.attribute(each, "level") == str(depth)), None)
        form, key = xml.attribute(level, "num-format"), (list_style, depth)
        if xml.attribute(items, "continue-numbering") != "true" and not xml.attribute(items, "continue-list"):
            self._numbers[key] = xml.integer(xml.attribute(level, "start-value"), 1) - 1
        for item in items:
            is_first = xml.local(item.tag) == "list-item"
            for text, style in self._paragraphs(item, False, key):
                if style is not PLAIN or not text.strip():
                    yield text, style
                elif is_first:
                    number = xml.integer(xml.attribute(item, "start-value"), self._numbers.get(key, 0) + 1)
                    self._numbers[key], is_first = number, False
                    marker = xml.attribute(level, "num-prefix") + numeral(number, form)
                    yield text, Style("item", depth, marker + xml.attribute(level, "num-suffix") if form else "")
                else:
                    yield text, Style(level=depth)

    def _add_table(self, table: xml.Element) -> None:
        (self._flow or self._file.draft).start_table()
        rows = (
            each
            for each in table.iter("{*}table-row", "{*}soft-page-break")
            if next(each.iterancestors("{*}table-cell", "{*}table")) is table
        )
        for number, row in enumerate(rows):
            if xml.local(row.tag) == "soft-page-break":
                self._add(RENDERED_BREAK)
                continue
            cells: list[list[Paragraph]] = []
            for cell in row:
                repeats = xml.integer(xml.attribute(cell, "number-columns-repeated"), 1)
                cells += [list(self._paragraphs(cell, False))] * min(repeats, _MOST_REPEATS)
            is_header = next(row.iterancestors("{*}table-header-rows"), None) is not None
            if self._flow:
                self._flow.add_row(cells, is_header)
            else:
                texts = [" ".join(text for text, _ in cell) for cell in cells]
                self._file.draft.add_row(texts, header=is_header or (not number and names_columns(texts)))


def _alternative_text(shape: xml.Element) -> list[str]:
    return [each.text for each in shape.iterchildren("{*}title", "{*}desc") if each.text]


def _body(content: xml.Element) -> xml.Element:
    body = content.find("{*}body")
    if body is None:
        raise Unreadable(Problem(Cause.DAMAGED, "it is damaged: it has no body"))
    return body


def _paragraphs(element: xml.Element) -> Iterator[xml.Element]:
    """The outermost ones, with the comments and page breaks that stand between them."""
    for child in element:
        name = xml.local(child.tag)
        if name in ("p", "h", "annotation", "soft-page-break"):
            yield child
        elif name not in _UNSEEN:
            yield from _paragraphs(child)


def _shows_on_every_page(element: xml.Element) -> bool:
    """A master page's other placeholders only say "Click to edit"."""
    return (
        xml.attribute(element, "display") != "false"
        and xml.attribute(element, "class") in ("", "header", "footer")
        and xml.local(element.tag) != "notes"
    )


def _page_starting_styles(content: xml.Element, named: list[xml.Element]) -> set[str]:
    found: set[str] = set()
    for styles in (*named, *content.iterchildren("{*}automatic-styles")):
        for style in styles.iterchildren("{*}style"):
            breaks = {xml.attribute(properties, "break-before") for properties in style}
            inherited = "auto" not in breaks and xml.attribute(style, "parent-style-name") in found
            if "page" in breaks or inherited or xml.attribute(style, "master-page-name"):
                found.add(xml.attribute(style, "name"))
    return found
