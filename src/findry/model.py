"""The plain values that flow from extraction to the catalog and on to results."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

INDEX_PAGE = r"/index\.html?"
"""Matches the name under which a web server also gives a folder's own page."""

Link = tuple[str, str]
"""An absolute URL and its anchor text. The URL keeps a fragment only if that is a media time (`#t=90`)."""

Role = Literal["author", "editor", "reviewer", "sender", "to", "cc", "mention"]


class Section(Struct, array_like=True, frozen=True, gc=False):
    """A stretch of a document's text, from `start` to the start of the next section."""

    start: int
    heading: str = ""
    fragment: str = ""
    """What opens the original here, after `#`, not yet percent-encoded: `intro`, `page=3`, `t=90`."""
    place: str = ""
    """Where this is, for a person: `page 3`, `slide 2`, `Costs, row 14`, `1:30`."""


BlockKind = Literal["paragraph", "heading", "item", "header", "row", "code", "quote"]
"""`item` is a list item, `header` a table's row of column names, and `row` any other row."""


class InlineLink(Struct, array_like=True, frozen=True, gc=False):
    """The words of a block that lead somewhere. The offsets count from the start of the block."""

    start: int
    end: int
    url: str
    """An absolute http, https, file or mailto URL with its fragment, or only `#fragment` within the document."""


StyleKind = Literal["strong", "em", "code"]


class InlineStyle(Struct, array_like=True, frozen=True, gc=False):
    """The words of a block that are bold, italic or code. The offsets count from the start of the block."""

    start: int
    end: int
    kind: StyleKind


class Block(Struct, array_like=True, frozen=True, gc=False, omit_defaults=True):
    """A stretch of a document's text, from `start` to the line break before the next block.

    A row is one line, with a tab between its cells, blank ones included. Other blocks may hold line breaks.
    """

    start: int
    kind: BlockKind = "paragraph"
    level: int = 0
    """From 1: a heading's rank, or how deep an item or quotation is nested. Other blocks have that of their list."""
    marker: str = ""
    """An item's number as it is shown (`3.`, `b)`; empty for a bullet), or the language of code."""
    links: tuple[InlineLink, ...] = ()
    starts_table: bool = False
    """Set on the first row of each table, so that two in succession stay apart."""
    styles: tuple[InlineStyle, ...] = ()
    """In order, and none inside another."""


class Figure(Struct, array_like=True, frozen=True, gc=False):
    """A picture that a page shows between two blocks. `start` is that of the second."""

    start: int
    url: str
    caption: str


Genre = Literal["prose", "code", "configuration", "data", "lock", "generated", "vendored", "commit", "chat", "picture"]
"""`prose` is whatever people write for people, sheets, mail and records included. `data` is JSON, XML and logs."""


class Period(Struct, array_like=True, frozen=True, gc=False):
    """A day, month, quarter or year, in seconds since 1970 (UTC). `end` is the start of the next."""

    start: int
    end: int
    fiscal: bool = False
    """It was named as a fiscal year or a part of one. The times are those of the calendar year of that number."""


class Contributor(Struct, array_like=True, frozen=True, gc=False):
    """Someone whom a document's metadata names, or a `mailto:` link mentions.

    At least one of name and address is set.
    """

    name: str = ""
    address: str = ""
    role: Role = "author"


TurnKind = Literal["question", "answer", "remark", "chatter"]
"""An `answer` follows someone else's question. `chatter` is a greeting, thanks or the like."""


class Turn(Struct, array_like=True, frozen=True, gc=False):
    """One message in a chat, from `start` to the start of the next. Its first block is the speaker's name."""

    start: int
    speaker: Contributor
    time: int
    url: str
    kind: TurnKind


class Mail(Struct, omit_defaults=True):
    """What places a message in a conversation."""

    message_id: str = ""
    references: list[str] = []
    """Ancestors' ids, oldest first; the last is the parent."""
    quoted: str = ""
    """Quotes and the signature: found by search, but worth less than the document's own `text`."""
    quote_places: list[tuple[int, int]] = []
    """For each quote: the position in `text` before which it stood, and where it ends in `quoted`."""
    bcc: list[Contributor] = []
    """Those who got a blind copy. Only the sender and investigators may learn of them."""
    routing: list[Contributor] = []
    """Others whom Delivered-To, Reply-To, Sender and the like name. Only investigators may learn of them."""

    @property
    def public(self) -> "Mail":
        """What every reader of the message may see."""
        return replace(self, bcc=[], routing=[]) if self.bcc or self.routing else self


class Document(Struct, kw_only=True, omit_defaults=True):
    """One searchable copy of something. An item yields one, or many for an archive, mailbox or table."""

    part: str = ""
    """Its place in the item: unique there, stable when other parts change, and empty for the item itself."""
    parent: str | None = None
    """The `part` of the document that this one is an attachment or member of."""
    group: str = ""
    """For a part of a database record: the record's id. The parts that a viewer may read make one result."""
    segment: int = 0
    """From 2, for a later stretch of a very long file. Its `parent` is the first, with which it makes one result."""
    id: str = ""
    """Its own key, such as a Message-ID or a record's. Sync fills in the item's key and the part if empty."""
    url: str = ""
    """Where it opens. Sync fills in the item's URL if empty."""
    embedded: bool = False
    """Set by sync: `url` is not its own, but that of the archive, mailbox or file of records that holds it."""
    name: str = ""
    """Its file name, or its path inside an archive."""
    type: str = ""
    """A short lower-case name of the format, for `type:`, such as html, pdf, docx, mail or record."""
    title: str = ""
    text: str = ""
    """Blocks are separated by line breaks. Headings are part of it; menus and footers are not."""
    sections: list[Section] = []
    blocks: list[Block] = []
    """The structure of `text`, where the extractor knows it. Read it through `findry.text.blocks`."""
    figures: list[Figure] = []
    labels: list[str] = []
    """What it defines or names below the level of headings: terms, captions, row headers, element ids."""
    spellings: list[str] = []
    """Other ways to write values in its text, by which it is found too, such as a cell's date in ISO 8601."""
    description: str = ""
    subject: str = ""
    """Keywords and subject metadata."""
    language: str = ""
    """An ISO 639-1 code. An extractor gives the declared one; sync checks it against the text."""
    date: int | None = None
    """When it was written or last changed, in seconds since 1970 (UTC)."""
    changed: int | None = None
    """The time that its source gives, if its name, folder or opening lines gave a better `date`."""
    period: Period | None = None
    """The time that it is about, such as the year of a report or the day of a meeting."""
    genre: Genre = "prose"
    people: list[Contributor] = []
    fields: dict[str, list[str]] = {}
    """Further named values, searchable as words and as `name:value`."""
    links: list[Link] = []
    """Distinct links in the content."""
    menu_links: list[Link] = []
    """Distinct links in menus, footers and frames, and the target of a meta refresh."""
    pictures: dict[str, bool] = {}
    """For each picture's URL, whether the page shows it as content. Sync spares the others OCR. Not stored."""
    cites: list[str] = []
    """The ids of documents in the same source that it refers to."""
    canonical: str = ""
    """The URL that it declares to be its proper one, if that is not its own."""
    moved_to: str = ""
    """For a page that only sends the browser on: where to. Sync takes it as a redirect."""
    noindex: bool = False
    """It asks crawlers to leave it out. Its links are still followed."""
    readers: list[str] | None = None
    """Readers that it names itself. They narrow the item's rule."""
    mail: Mail | None = None
    turns: list[Turn] = []
    """For a conversation in a chat: its messages, in order."""
    waits_for: Literal["", "ocr", "speech"] = ""
    """The slow step that would find more text in it."""
    problem: str = ""
    """Why some or all of its text is missing. A `Problem` also gives the cause, which sync acts on."""

    @property
    def is_of_item(self) -> bool:
        """Whether it holds the item's own text, or a segment of that, rather than something inside the item."""
        return not (self.parent if self.segment else self.part)
