"""What a search gives back. As JSON, these are the answers of the command line and the HTTP API."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from findry.model import BlockKind, Contributor, InlineLink

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Reference(Struct, kw_only=True):
    source: str
    id: str
    url: str
    """Empty if it is a path on the server or a connection string, unless the viewer is the owner."""
    title: str


class Hit(Reference, kw_only=True, omit_defaults=True):
    """Its `url` opens at the best passage, where the format allows."""

    snippet: str
    marks: list[tuple[int, int]] = []
    """Where the query's words stand in the snippet, in characters."""
    title_marks: list[tuple[int, int]] = []
    type: str = ""
    date: datetime | None = None
    authors: list[str] = []
    place: str = ""
    """Where the passage is: the section, page, slide, row, second, attachment or member of an archive."""
    offset: int = 0
    """Where the passage starts in the document's text."""
    fetched: bool = True
    """False for a page that is known only from links to it."""
    copies: list[Reference] = []
    """Other copies and revisions that match too."""
    messages: int = 0
    """For mail, how many readable messages its thread has."""
    message: Reference | None = None
    """For an attachment, the message that it came with."""
    lacks: list[str] = []
    """If asked for: the query's words that it does not have."""
    score: float | None = None
    explanation: dict[str, float] | None = None
    """What each kind of evidence adds to the score. Scores depend on hidden documents, so only the owner gets them."""


class Pinned(Hit, kw_only=True, omit_defaults=True):
    note: str = ""


class FacetValue(Struct, kw_only=True):
    label: str
    count: int
    query: str
    """The query with this value's filter added."""


class Facet(Struct, kw_only=True):
    name: str
    """`source`, `type`, `person`, `date`, or the name of a source's own field."""
    values: list[FacetValue]
    rest: int = 0
    """The results that none of these values finds."""
    has_more: bool = False


class Name(Struct, kw_only=True):
    id: str
    name: str


class Suggestions(Struct, kw_only=True):
    words: list[str] = []
    """The whole query, with its last word completed."""
    titles: list[Reference] = []
    people: list[Name] = []


class Spelling(Struct):
    did_you_mean: str | None


class Results(Struct, kw_only=True):
    total: int
    hits: list[Hit]
    total_is_exact: bool = True
    """False when there are too many matches to fold; `total` then counts each copy and message."""
    query_class: str = ""
    best_bets: list[Pinned] = []
    """What an administrator pinned for these words. Only the first page has them."""
    corrected: str = ""
    """The query that was run, if it is a correction of the one that was typed."""
    also: list[str] = []
    """Synonyms, acronyms and other forms of the words that were searched for too."""
    facets: list[Facet] = []
    """If asked for."""
    notes: list[str] = []
    """Why results may be missing, for a person to read."""
    partial: bool = False
    """True when a part of a cluster's index did not answer, so that results may be missing."""


class Paragraph(Struct):
    """A block of a message, with its text."""

    text: str
    kind: BlockKind
    level: int
    marker: str
    links: tuple[InlineLink, ...]


class Attachment(Reference, kw_only=True):
    type: str


class Message(Reference, kw_only=True):
    date: datetime | None
    people: list[Contributor]
    text: str
    quoted: str
    body: list[Paragraph]
    """The sender's text, with the quotes in their places."""
    ending: list[Paragraph]
    """The signature, and a closing quote that only repeats the thread."""
    attachments: list[Attachment]


class Thread(Struct, kw_only=True):
    title: str
    people: list[str]
    synopsis: list[tuple[int, str]]
    """Sentences, each with the position of its message."""
    messages: list[Message]


def moment(seconds: int | None) -> datetime | None:
    try:
        return None if seconds is None else _EPOCH + timedelta(0, seconds)
    except OverflowError:
        return None
