"""Word 2007 and later."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from findry.extract.blob import Blob
from findry.extract.dispatch import extract_member
from findry.extract.office import xml
from findry.extract.office.flow import FORCED_BREAK, RENDERED_BREAK, Flow
from findry.extract.office.ooxml import OfficeFile, alternative_text
from findry.extract.office.structure import PLAIN, Paragraph, Style
from findry.extract.office.word_controls import Controls
from findry.extract.office.word_styles import Definition, Lists, outline_style, read_styles
from findry.model import Document, InlineStyle, StyleKind

_ASIDES = ("footnotes", "endnotes", "comments", "header", "footer")
_SIGNS = {"tab": " ", "ptab": " ", "cr": "\n", "br": "\n", "noBreakHyphen": "-"}
_MARKS = ("pStyle", "outlineLvl", "numId", "ilvl", "pageBreakBefore", "sectPr", "lastRenderedPageBreak")
_FIELDS = ("hyperlink", "fldSimple", "fldChar", "instrText")
_DRAWINGS = ("textpath", "docPr", "shape")
_STRESSES: dict[str, StyleKind] = {"b": "strong", "i": "em", "Strong": "strong", "Emphasis": "em"}
"""By a run's property, or by the name of its style."""
_INLINE = [f"{{*}}{name}" for name in ("t", "b", "i", "rStyle", *_SIGNS, *_MARKS, *_FIELDS, *_DRAWINGS, "ddList")]
_UNSEEN = frozenset(["Fallback", "moveFrom", "del", "rt", "pPrChange"])
"""Copies for older programs, tracked deletions, phonetic guides and former formatting."""
_OFF = ("0", "false", "off")
_MOST_COLUMNS = 63
_NO_STYLE = Definition()


def extract(blob: Blob) -> Iterator[Document]:
    file = OfficeFile(blob)
    draft, relations = file.draft, file.relations(file.main)
    flow = Flow(draft)
    _add_body(_Story(file, file.main), flow)
    flow.close()
    for path in relations.of_kind("aFChunk"):  # HTML or RTF, which Word converts when it opens the file.
        for chunk in extract_member(blob, file.read(path), path, part=path, parent=""):
            draft.include(chunk)
    draft.add("\n".join(file.figures(relations)))
    for kind in _ASIDES:
        draft.move_to(kind)
        seen: set[str] = set()
        for path in filter(file.__contains__, relations.of_kind(kind)):
            for each in _Story(file, path):
                if isinstance(each, _Paragraph) and (text := "\n".join([each.text, *each.captions])) not in seen:
                    seen.add(text)
                    draft.add(text)
    yield from file.documents()


def _add_body(story: "_Story", flow: Flow) -> None:
    draft = story.file.draft
    boxes: list[Paragraph] = []
    cell: list[Paragraph] = []
    cells: list[list[Paragraph]] = []
    for each in story:
        if isinstance(each, _Paragraph):
            if each.boxed:  # It would come before the paragraph that holds it, or in the middle of it.
                boxes.append((each.text, each.style))
                continue
            if each.starts_page:
                flow.start_page()
            paragraphs = [(each.text, each.style), *boxes, *((text, PLAIN) for text in each.captions)]
            boxes.clear()
            if each.styles:
                draft.add_styles(each.text, each.styles)
            if each.in_table:
                cell += paragraphs
                continue
            for paragraph in paragraphs:
                flow.add(*paragraph)
            if each.ends_section:
                flow.end_section()
        elif (name := xml.local(each.tag)) == "tc":
            cells += [cell, *([] for _ in range(_columns(each, "gridSpan") - 1))]
            cell = []
        elif name == "tr":
            header = xml.first(each, "tblHeader")
            is_header = header is not None and xml.attribute(header, "val") not in _OFF
            flow.add_row([*([] for _ in range(_columns(each, "gridBefore"))), *cells], is_header)
            cells = []
        else:
            flow.start_table()
        if draft.full:
            break


def _styles(pieces: list[str], kinds: dict[int, StyleKind]) -> list[InlineStyle]:
    """Return the stretches that the pieces with these numbers make up. Word breaks a run wherever it was edited."""
    bounds, styles = [0, *accumulate(map(len, pieces))], list[InlineStyle]()
    for number, kind in kinds.items():
        start = styles.pop().start if kinds.get(number - 1) == kind else bounds[number]
        styles.append(InlineStyle(start, bounds[number + 1], kind))
    return styles


def _columns(element: xml.Element, name: str) -> int:
    return min(_MOST_COLUMNS, xml.integer(xml.attribute(xml.first(element, name), "val")))


class _Paragraph:
    text = ""
    style = PLAIN
    styles: Sequence[InlineStyle] = ()
    captions: tuple[str, ...] = ()
    """The words of its drawings."""
    boxed = in_table = starts_page = ends_section = False


class _Story:
    """The paragraphs of the body, or of the notes, comments or a header."""

    def __init__(self, file: OfficeFile, path: str) -> None:
        self.file, self._path = file, path
        self._relations = file.relations(path)
        styles = self._part("styles")
        self._styles = read_styles(styles) if styles else {}
        self._controls = Controls(file)
        self._fields: list[_Field] = []
        self._row_of_break: xml.Element | None = None

    @cached_property
    def _lists(self) -> Lists:
        return Lists(self._part("numbering"))

    def _part(self, kind: str) -> bytes:
        return self.file.read(path).getvalue() if (path := self._relations.one(kind)) in self.file else b""

    def __iter__(self) -> Iterator[_Paragraph | xml.Element]:
        """Yield each paragraph, and each cell, row and table at its end. Inner tables are only their paragraphs."""
        names = ("p", "tc", "tr", "tbl", "sdt", "comment", *_UNSEEN)
        for element in xml.stream_elements(self.file.open(self._path), *names):
            name = xml.local(element.tag)
            if name in _UNSEEN:
                element.clear()
                continue
            enclosing = [xml.local(each.tag) for each in element.iterancestors()]
            if name == "comment":
                self.file.draft.add_person(xml.attribute(element, "author"), "reviewer")
            elif not _UNSEEN.isdisjoint(enclosing):
                pass
            elif name in ("p", "sdt"):
                if self._fill_control(element, name, enclosing):
                    continue
                paragraph = self._read(element)
                paragraph.boxed, paragraph.in_table = "p" in enclosing, "tc" in enclosing
                if name == "p" or paragraph.text:  # Programs also put runs into a control with no paragraph.
                    yield paragraph
            elif "p" not in enclosing and "tc" not in enclosing:
                yield element
            if "tr" in enclosing:  # The properties of its row and cell are still needed.
                element.clear()
            else:
                xml.discard(element)

    def _fill_control(self, element: xml.Element, name: str, enclosing: list[str]) -> bool:
        """Return whether the element is a control inside a paragraph, and so is read with that."""
        if name == "p":
            if "sdt" in enclosing[:3]:
                control = next(element.iterancestors("{*}sdt"))
                self._controls.fill(control, element)
                if element.find("t") is not None:  # Its other paragraphs do not repeat the value.
                    control[0].clear()
            return False
        if next(element.iter("{*}p", "{*}tc", "{*}tr"), None) is None:
            self._controls.fill(element, element)
        return "p" in enclosing

    def _read(self, element: xml.Element) -> _Paragraph:
        paragraph = _Paragraph()
        pieces: list[str] = []
        marks: dict[str, str] = {}
        stressed: dict[xml.Element | None, StyleKind] = {}
        kinds: dict[int, StyleKind] = {}
        for each in element.iter(*_INLINE):
            name = xml.local(each.tag)
            if name == "t":
                pieces.append(each.text or "")
                if self._fields:
                    self._fields[-1].result.append(pieces[-1])
                if stressed and (kind := stressed.get(each.getparent())):
                    kinds[len(pieces) - 1] = kind
            elif name in ("b", "i", "rStyle"):
                value = xml.attribute(each, "val")
                if value not in _OFF and (kind := _STRESSES.get(value if name == "rStyle" else name)):
                    stressed.setdefault(next(each.iterancestors("{*}r", "{*}rPrChange", "{*}pPr"), None), kind)
            elif name in _SIGNS:
                forced = name == "br" and xml.attribute(each, "type") == "page"
                pieces.append(FORCED_BREAK if forced else _SIGNS[name])
            elif name == "lastRenderedPageBreak":
                pieces.append(self._rendered_break(element))
            elif name in _MARKS:
                marks[name] = xml.attribute(each, "val")
            elif name in _DRAWINGS:
                paragraph.captions += (each.get("string") or alternative_text(each),)
            elif name == "ddList":  # An older form's list, which holds only the number of the choice.
                choices = [xml.attribute(choice, "val") for choice in each.iter("{*}listEntry")]
                pieces += choices[xml.integer(xml.attribute(xml.first(each, "result"), "val")) :][:1]
            else:
                self._read_link(each, name)
        paragraph.text = "".join(pieces)
        if kinds:
            paragraph.styles = _styles(pieces, kinds)
        if marks:
            paragraph.starts_page = marks.get("pageBreakBefore", "0") not in _OFF
            paragraph.ends_section = "sectPr" in marks
            paragraph.style = self._style(paragraph.text, marks)
        return paragraph

    def _style(self, text: str, marks: dict[str, str]) -> Style:
        defined = self._styles.get(marks.get("pStyle", ""), _NO_STYLE)
        if defined.is_title:
            self.file.draft.offer_title(text)
        style = outline_style(marks["outlineLvl"]) if "outlineLvl" in marks else defined.style
        list_id = marks.get("numId", defined.list_id)
        if list_id in ("", "0"):
            return PLAIN if style.kind == "paragraph" else style
        depth = min(8, xml.integer(marks.get("ilvl", ""), defined.depth))
        marker = self._lists.next_marker(list_id, depth)
        return Style("item", max(depth, style.level) + 1, marker) if style.kind == "paragraph" else style

    def _rendered_break(self, paragraph: xml.Element) -> str:
        """A table row that runs over a page has the mark in each of its cells."""
        row = next(paragraph.iterancestors("{*}tr"), None)
        repeated = row is not None and row is self._row_of_break
        self._row_of_break = row
        return "" if repeated else RENDERED_BREAK

    def _read_link(self, element: xml.Element, name: str) -> None:
        draft = self.file.draft
        if name == "hyperlink":
            draft.add_link(self._relations.target(element), "".join(xml.texts(element, "t")))
        elif name == "fldSimple":
            draft.add_field_link(xml.attribute(element, "instr"), "".join(xml.texts(element, "t")))
        elif (step := xml.attribute(element, "fldCharType")) == "begin":
            self._fields.append(_Field())
        elif not self._fields:
            return
        elif name == "instrText":
            self._fields[-1].instruction += element.text or ""
        elif step == "end":
            field = self._fields.pop()
            draft.add_field_link(field.instruction, "".join(field.result))


class _Field:
    def __init__(self) -> None:
        self.instruction = ""
        self.result: list[str] = []
