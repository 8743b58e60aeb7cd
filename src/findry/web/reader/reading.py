"""What the reader's page shows of one document."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import groupby
from posixpath import basename
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from markupsafe import Markup

from findry.index.addresses import host_of
from findry.model import Block, Document, Turn
from findry.originals.fetching import has_original
from findry.originals.rendering import TYPES as DRAWN_TYPES
from findry.search.messages import as_written, position_as_written
from findry.search.preview import Preview, best_position, page_of
from findry.search.related import indexed_copies, related_to
from findry.search.results import Paragraph, Thread, moment
from findry.search.snippets import opening_place
from findry.search.view import View
from findry.search.visibility.stored import shown_title
from findry.web.reader.kinds import family_of
from findry.web.reader.sheet import Picture, Sheet, Span
from findry.web.templating import is_web_url

MESSAGE_CHARACTERS = 20_000
"""How much of one message a thread shows."""
_MOST_PICTURES = 200
_ONLINE = ("html", "issue", "comment")
"""At a web address, these are no files that anyone would download."""
Address = Callable[..., str]
"""Makes the URL at which a document is read, from `source`, `id` and any further parameters."""


class Page(NamedTuple):
    number: int
    matches: int
    is_best: bool


class Reading:
    def __init__(
        self,
        view: View,
        address: Address,
        source: str,
        document: Document,
        query: str,
        *,
        part: int | Literal["last"] | None = None,
        at: str = "",
        offset: int | None = None,
        span: Span | None = None,
        as_text: bool = False,
    ) -> None:
        """It opens at the first that is given of a part, a span of the text, a link's fragment and a passage's offset.

        With none of them, it opens at the best passage for the query. A PDF shows its pages, unless `as_text`.
        """
        self._view, self._address = view, address
        self.source, self.document = source, as_written(document)
        self.title, self.family, self.date = shown_title(document), family_of(document.type), moment(document.date)
        self.url = view.stored.shown_url(document.url)
        self.related = related_to(view, source, document)
        highlighter = view.highlighter(view.understood(query))
        self._marks = partial(highlighter.marks, language=document.language)
        self._preview = preview = Preview(self.document)
        self._cited, self._best = (0, 0), -1
        if span and span[0] < min(span[1], len(document.text)):
            first, last = (
                position_as_written(document, each) for each in (span[0], min(span[1], len(document.text)) - 1)
            )
            self._cited, self._best = (first, last + 1), first
        elif at:
            self._best = preview.position_of(at)
        elif offset is not None and offset < len(document.text):
            self._best = best_position(self.document, highlighter, position_as_written(document, offset))
        elif query:
            opening = opening_place(document, highlighter)
            self._best = best_position(self.document, highlighter, opening.start if opening else None)
        self.section = preview.section_at(self._best)
        self.has_original = has_original(document.type) and (
            document.embedded or document.type not in _ONLINE or not is_web_url(document.url)
        )
        self.shows_pages = document.type == "pdf" and not as_text
        self.parts = 1 if self.shows_pages else preview.parts
        self.part = self.parts if part == "last" else min(part or preview.part_at(self._best), self.parts)

    def address(self, **parameters: object) -> str:
        return self._address(**{"source": self.source, "id": self.document.id, **parameters})

    def body(self, picture_url: Address) -> Markup:
        """Return the part as HTML. `picture_url` makes the URL at which an indexed picture is served."""
        preview = self._preview
        shown = preview.blocks_in(self.part)
        # The page has the title already.
        if len(shown) > 1 and (shown[0][0].start, shown[0][0].kind, shown[0][1]) == (0, "heading", self.title):
            shown = shown[1:]
        blocks = [block for block, _ in shown]
        places = {block.start: section.place for block in blocks if (section := preview.section_at(block.start))}
        pictures = self._pictures(picture_url)
        return self._sheet(blocks).write(shown, places, preview.first_line(self.part), pictures=pictures)

    def _pictures(self, picture_url: Address) -> Iterator[Picture]:
        """Yield the part's pictures. One that is hidden from the viewer is only named, just as a missing one is."""
        view = self._view
        figures = [each for each in self.document.figures if self._preview.part_at(each.start - 1) == self.part]
        copies = indexed_copies(view, {each.url for each in figures[:_MOST_PICTURES]})
        for figure in figures[:_MOST_PICTURES]:
            caption, target, image = figure.caption or unquote(basename(urlsplit(figure.url).path)), "", ""
            if figure.url in copies and (row := view.stored.row_of(*copies[figure.url])) is not None:
                source, key = copies[figure.url]
                target = self._address(source=source, id=key, q="")
                if view.visible.row(row)["type"].decode(errors="replace") in DRAWN_TYPES:
                    image = picture_url(source=source, id=key, page=1)
            elif is_web_url(figure.url):
                caption, target = f"{caption} (on {host_of(figure.url)})", figure.url
            yield Picture(figure.start, caption, target, image)

    def turns(self) -> Iterator[tuple[Turn, datetime | None, Markup]]:
        """Yield each message of a chat that this part shows, with its time and its text."""
        if not (turns := self.document.turns):
            return
        shown, starts = self._preview.blocks_in(self.part), [each.start for each in turns]
        # The speaker's name is shown apart from the text, so a match in it opens at the line below.
        if self._best >= 0:
            opened = turns[bisect_right(starts, self._best) - 1]
            self._best = max(self._best, opened.start + len(f"{opened.speaker.name}:\n"))
        sheet = self._sheet([block for block, _ in shown])
        for turn, own in groupby(shown, lambda each: turns[bisect_right(starts, each[0].start) - 1]):
            yield turn, moment(turn.time), sheet.write(each for each in own if each[0].start != turn.start)

    def _sheet(self, blocks: list[Block]) -> Sheet:
        within = {link.url for block in blocks for link in block.links if link.url.startswith("#")}
        targets = link_targets(self._view, self._address, blocks) | {each: self._inside(each[1:]) for each in within}
        return Sheet(self._marks, targets, self._best, self._cited)

    def marked_title(self) -> list[tuple[int, int]]:
        return self._marks(self.title)

    def _inside(self, fragment: str) -> str:
        if (position := self._preview.position_of(fragment)) < 0:
            return ""
        return self._to(position) if self._preview.is_heading(position) else self.address(at=fragment) + "#match"

    def _to(self, heading: int) -> str:
        part = self._preview.part_at(heading)
        return f"{'' if part == self.part else self.address(part=part)}#at-{heading}"

    def outline(self) -> list[tuple[int, str, str]]:
        """Return the depth, text and URL of each heading."""
        headings = self._preview.outline()
        if not self.shows_pages:
            return [(each.depth, each.text, self._to(each.start)) for each in headings]
        pages = ((each, page_of(self._preview.section_at(each.start))) for each in headings)
        return [(each.depth, each.text, f"#page-{page}") for each, page in pages if page]

    def pages(self) -> list[Page]:
        """Return a PDF's pages, up to the last that has text."""
        texts, best = self._preview.pages(), page_of(self.section)
        numbers = range(min(texts, default=1) if self.document.segment else 1, max(texts, default=1) + 1)
        return [Page(number, len(self._marks(texts.get(number, ""))), number == best) for number in numbers]

    @property
    def label(self) -> str:
        segments = self.related.segments
        labels = [("Segment", self._segment + 1, len(segments)), ("Part", self.part, self.parts)]
        return ", ".join(f"{name} {number} of {count}" for name, number, count in labels if count > 1).capitalize()

    @property
    def _segment(self) -> int:
        segments = self.related.segments
        return segments.index(self.document.id) if self.document.id in segments else 0

    @property
    def previous(self) -> str:
        if self.part > 1:
            return self.address(part=self.part - 1)
        return self.address(id=self.related.segments[self._segment - 1], part="last") if self._segment else ""

    @property
    def next(self) -> str:
        if self.part < self.parts:
            return self.address(part=self.part + 1)
        return next((self.address(id=each, part=1) for each in self.related.segments[self._segment + 1 :]), "")

    def matches_beside(self) -> tuple[str, str]:
        """Return the URLs of the nearest earlier and later parts that have a match."""
        earlier, later = (
            self._preview.first_with_marks(parts, self._marks)
            for parts in (range(self.part - 1, 0, -1), range(self.part + 1, self.parts + 1))
        )
        return self.address(part=earlier) if earlier else "", self.address(part=later) if later else ""


def message_writer(view: View, address: Address, thread: Thread, query: str) -> Callable[[list[Paragraph]], Markup]:
    """Return a function that writes the paragraphs of a thread's messages as HTML."""
    paragraphs = (each for message in thread.messages for each in (*message.body, *message.ending))
    targets = link_targets(view, address, (Block(0, links=each.links) for each in paragraphs))
    sheet = Sheet(view.highlighter(view.understood(query)).marks, targets)

    def write(paragraphs: list[Paragraph]) -> Markup:
        shown, room = [], MESSAGE_CHARACTERS
        for each in paragraphs:
            if room > 0:
                shown.append((Block(0, each.kind, each.level, each.marker, each.links), each.text[:room]))
            room -= len(each.text)
        return sheet.write(shown, anchors=False)

    return write


def link_targets(view: View, address: Address, blocks: Iterable[Block]) -> dict[str, str]:
    """Return where links lead: to Findry's copy if the viewer may read one, or else to the web or a mail address."""
    urls = {link.url for block in blocks for link in block.links if not link.url.startswith("#")}
    targets = {url: url for url in urls if is_web_url(url) or url.startswith("mailto:")}
    for url, (source, key) in indexed_copies(view, urls).items():
        fragment = unquote(url.partition("#")[2])
        targets[url] = address(source=source, id=key, q="", at=fragment) + ("#match" if fragment else "")
    return targets
