"""A document's text, sections, links and people, gathered block by block."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from msgspec.structs import replace

from findry import limits
from findry.extract.pages.addresses import add_written_links
from findry.extract.pages.urls import destination, resolve
from findry.extract.titles import is_placeholder
from findry.model import Block, BlockKind, Contributor, Document, InlineLink, InlineStyle, Link, Role, Section
from findry.text.blocks import ROWS, blocks_of

# What programs write where nobody has filled in a name or a title.
_NOBODY = re.compile(
    r"[\W\d_]*|unknown( author)?|\(?anonymous\)?|author|admin(istrator)?|owner|root|guest"
    r"|openpyxl|python-\w+|apache poi|((microsoft )?office |windows )?user\d*",
    re.IGNORECASE,
)
_BLANK_START = re.compile(r"\A\s*\n")
_YEAR_9999 = 253_370_764_800
_HYPERLINK_FIELD = re.compile(r'\s*HYPERLINK\s+(?:"([^"]+)"|([^\s\\"]+))')


class Draft:
    """Builds a document for an extractor. Relative links resolve against `url`."""

    def __init__(self, url: str = "", *, finds_links: bool = True) -> None:
        """Without `finds_links`, addresses in the text are not links, as in data that is full of them."""
        self._finds_links = finds_links
        self.document = Document()
        self._url = url
        self._blocks: list[str] = []
        self.length = 0
        self._links: dict[Link, None] = {}
        self._anchors: list[Link] = []
        self._styled: list[tuple[str, Sequence[InlineStyle]]] = []
        self._in_table = False
        self._spellings: dict[str, None] = {}
        self._names: set[str] = set()
        self._fragment = self._place = ""

    @property
    def full(self) -> bool:
        """More text would be cut, so reading can stop."""
        return self.length > limits.TEXT_CHARACTERS + 1

    def move_to(self, place: str, fragment: str = "") -> None:
        """Put what follows on this page, slide or sheet."""
        self._place, self._fragment = place, fragment
        self.start_section()

    def start_section(self, heading: str = "", fragment: str = "") -> None:
        sections = self.document.sections
        if sections and sections[-1].start == self.length and not sections[-1].heading:
            sections.pop()
        sections.append(Section(self.length, heading, fragment or self._fragment, self._place))

    def add(
        self,
        text: str,
        kind: BlockKind = "paragraph",
        level: int = 0,
        marker: str = "",
        links: Sequence[InlineLink] = (),
    ) -> None:
        """Append a block, unless it is blank. Code keeps the indentation of its first line."""
        kept = _BLANK_START.sub("", text.rstrip()) if kind == "code" else text.strip()
        if kept:
            if links and len(kept) != len(text):
                links = _moved(links, text.index(kept), len(kept))
            self.append(kept, kind, level, marker, links)

    def add_heading(self, heading: str, level: int = 1, fragment: str = "") -> None:
        """Append a heading, which starts a section."""
        if heading := " ".join(heading.split()):
            self.start_section(heading, fragment)
            self.append(heading, "heading", level)

    def start_table(self) -> None:
        """Keep the next row apart from a table that ends just before it."""
        self._in_table = False

    def add_row(self, cells: Iterable[str], *, header: bool = False, links: Sequence[InlineLink] = ()) -> None:
        """Append a table's row, unless all its cells are blank."""
        line = "\t".join([" ".join(cell.split()) for cell in cells])
        if line.strip():
            self.append(line, "header" if header else "row", links=links)

    def append(
        self,
        text: str,
        kind: BlockKind,
        level: int = 0,
        marker: str = "",
        links: Sequence[InlineLink] = (),
        styles: tuple[InlineStyle, ...] = (),
    ) -> None:
        """Append a block exactly as it is given. It must not be blank."""
        if self._anchors:
            links = links or list(_located(self._anchors, text))
            self._anchors = []
        if self._styled:
            styles = () if kind in ("heading", "code") else tuple(_located_styles(self._styled, text))
            self._styled = []
        is_row = kind in ROWS
        self.document.blocks.append(
            Block(self.length, kind, level, marker, tuple(links), is_row > self._in_table, styles)
        )
        self._in_table = is_row
        self._blocks.append(text)
        self.length += len(text) + 1

    def include(self, part: Document) -> None:
        """Append the text of a chapter or a sheet, with its sections and blocks."""
        if not part.text:
            return
        if not part.sections or part.sections[0].start:
            self.start_section()
        elif self.document.sections and self.document.sections[-1].start == self.length:
            self.document.sections.pop()
        self.document.sections += [
            Section(self.length + each.start, each.heading, self._fragment, each.place or self._place)
            for each in part.sections
        ]
        self.document.blocks += [replace(each, start=self.length + each.start) for each in blocks_of(part)]
        self._in_table = False
        self._blocks.append(part.text)
        self.length += len(part.text) + 1

    def add_link(self, target: str, anchor: str = "") -> None:
        """Record a link. It is also set on the next block that is added, if that holds the anchor text."""
        anchor = " ".join(anchor.split())
        if target and not target.startswith("#") and (url := resolve(self._url, target)):
            self._links[url, anchor] = None
        if target and anchor and (url := destination(self._url, target)):
            self._anchors.append((url, anchor))

    def add_styles(self, paragraph: str, styles: Sequence[InlineStyle]) -> None:
        """Set a paragraph's bold and italic words on the next block that is added, if that holds the paragraph."""
        self._styled.append((paragraph, styles))

    def add_field_link(self, instruction: str, anchor: str) -> None:
        """Word keeps many links as fields: HYPERLINK "target"."""
        if match := _HYPERLINK_FIELD.match(instruction):
            self.add_link(match[1] or match[2], anchor)

    def add_person(self, name: str, role: Role) -> None:
        if (name := name.strip()) not in self._names and not _NOBODY.fullmatch(name):
            self._names.add(name)
            self.document.people.append(Contributor(name=name, role=role))

    def offer_title(self, title: str) -> None:
        """The first that says anything is kept."""
        title = " ".join(title.split())
        if not self.document.title and not is_placeholder(title):
            self.document.title = title

    def describe(
        self,
        *,
        title: str = "",
        authors: str = "",
        editor: str = "",
        description: str = "",
        subjects: tuple[str, ...] = (),
        date: int | None = None,
        language: str = "",
    ) -> None:
        """Take what the file's properties say."""
        self.offer_title(title)
        for author in authors.split(";"):
            self.add_person(author, "author")
        self.add_person(editor, "editor")
        self.document.description = "" if is_placeholder(description.strip()) else description.strip()
        self.document.subject = ", ".join(filterfalse(is_placeholder, map(str.strip, subjects)))
        # Programs write 1601, 1899 or 1970 for "never".
        self.document.date = date if date and 0 < date < _YEAR_9999 else None
        self.document.language = language.partition("-")[0].strip().lower()

    def join(self) -> Document:
        """Set the document's text, and leave its links to the caller."""
        document = self.document
        document.text = "\n".join(self._blocks)
        document.sections = [each for each in document.sections if each.start < self.length]
        return document

    def add_spelling(self, spelling: str) -> None:
        """Let the document be found by another way to write a value in it."""
        self._spellings[spelling] = None

    def finish_segment(self) -> Document:
        """Return what was added so far as one segment of a very long file, and go on with the next."""
        segment = self.finish()
        self.document, self._blocks, self.length = Document(), [], 0
        self._links, self._spellings, self._in_table = {}, {}, False
        return segment

    def finish(self) -> Document:
        """Set the document's text and links, including the addresses that are written out in it."""
        document = self.join()
        document.spellings = list(self._spellings)
        document.links = list(self._links)
        if self._finds_links:
            add_written_links(document, self._url)
        return document


def _moved(links: Sequence[InlineLink], start: int, length: int) -> list[InlineLink]:
    """Return the links of a text as those of its stretch at `start`."""
    moved = (InlineLink(max(0, each.start - start), min(length, each.end - start), each.url) for each in links)
    return [each for each in moved if each.start < each.end]


def _located_styles(paragraphs: list[tuple[str, Sequence[InlineStyle]]], text: str) -> Iterator[InlineStyle]:
    end = 0
    for paragraph, styles in paragraphs:
        if (kept := paragraph.strip()) and (start := text.find(kept, end)) >= 0:
            shift, end = start - paragraph.index(kept), start + len(kept)
            moved = (InlineStyle(max(start, it.start + shift), min(end, it.end + shift), it.kind) for it in styles)
            yield from (each for each in moved if each.start < each.end)


def _located(anchors: list[Link], text: str) -> Iterator[InlineLink]:
    end = 0
    for url, anchor in anchors:
        if (start := text.find(anchor, end)) >= 0:
            end = start + len(anchor)
            yield InlineLink(start, end, url)
