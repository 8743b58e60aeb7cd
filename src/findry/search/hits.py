"""Dressing ranked documents as results."""

from itertools import pairwise
from urllib.parse import quote

import numpy as np

from findry.index.arrays import Ints
from findry.model import Document, Section
from findry.search.highlighting import Highlighter
from findry.search.ranking.matching import Sense
from findry.search.ranking.terms import Terms
from findry.search.ranking.texts import Place, Texts
from findry.search.results import Hit, moment
from findry.search.snippets import opening_place, snippet_at
from findry.search.visibility.folding import thread_lengths
from findry.search.visibility.stored import InLink, Stored, shown_title
from findry.search.visibility.visible import Visible
from findry.text.passages import LENGTH

_MOST_COPIES = 20
_COMPARED, _END_CHARACTERS = 10, 4000
_TIMED = (b"audio", b"video", b"vtt", b"srt", b"subtitle")
_IN_FRAGMENTS = "=,/:?&@!$'()*+;"


class HitMaker:
    def __init__(self, visible: Visible, stored: Stored, highlighter: Highlighter, sense: Sense | None = None) -> None:
        self._sense = sense
        self._visible, self._stored, self._highlighter = visible, stored, highlighter
        self._collection = visible.collection

    def hits(self, results: list[tuple[int, Ints]], places: list[Place | None] | None = None) -> list[Hit | None]:
        """Each result is a row and the rows that are folded under it. None stands for one that has just gone.

        `places` has the best passage of each row, if ranking has found them already.
        """
        if places is None:
            places = self.best_places(np.array([row for row, _ in results], int))
        messages = self._collection.messages
        related = [
            [messages.item(row)] if messages[row] >= 0 else others[:_MOST_COPIES].tolist() for row, others in results
        ]
        documents = self._stored.read(np.array(sorted({row for row, _ in results}.union(*related)), int))
        texts = {row: _ends(documents[row].text) for row, _ in results[:_COMPARED] if row in documents}
        hits = [
            self._hit(
                row,
                documents,
                [each for each in others if each in documents and each != row],
                place,
                [text for each, text in texts.items() if each != row],
            )
            if row in documents
            else None
            for (row, _), others, place in zip(results, related, places, strict=True)
        ]
        if mail := [(row, hit) for (row, _), hit in zip(results, hits, strict=True) if hit and messages[row] >= 0]:
            lengths = thread_lengths(self._visible, np.array([row for row, _ in mail]))
            for (_, hit), length in zip(mail, lengths.tolist(), strict=True):
                hit.messages = length
        return hits

    def best_places(self, rows: Ints, groups: Ints | None = None) -> list[Place | None]:
        """Find each row's best passage. One that several `groups` of them share is boilerplate."""
        terms = Terms(self._highlighter.query, self._highlighter.weights, self._visible.snapshot.languages)
        return Texts(self._stored.term_vectors(rows), terms).best_places(range(len(rows)), groups)

    def _hit(
        self, row: int, documents: dict[int, Document], related: list[int], place: Place | None, others: list[str]
    ) -> Hit:
        document, columns = documents[row], self._collection.columns
        place = opening_place(document, self._highlighter) or place or self._nearest_place(row)
        snippet, marks, section, start = snippet_at(document, place, self._highlighter, others)
        if columns["type"].item(row) in _TIMED and not document.embedded:
            section = self._linked_clip(columns["address"].item(row), snippet, marks) or section
        title = shown_title(document)
        hit = Hit(
            source=self._stored.source_of(row),
            id=document.id,
            url=self._stored.shown_url(self._message_url(document, start) or opening_at(document, section)),
            title=title,
            snippet=snippet,
            marks=marks,
            title_marks=self._highlighter.marks(title, document.language),
            type=document.type,
            date=moment(document.date),
            authors=[each.name or each.address for each in document.people if each.role in ("author", "sender")],
            place=place_in(document, section),
            offset=max(start, 0),
        )
        references = [self._stored.reference(each, documents[each]) for each in related]
        if self._collection.messages[row] < 0:
            hit.copies = [
                reference
                for reference, each in zip(references, related, strict=True)
                if not _are_one_file(document, documents[each])
            ]
            return hit
        hit.message = references[0] if references else None
        return hit

    def _message_url(self, document: Document, start: int) -> str:
        """Return the link to the message of a chat that has the most of the query, in the passage at `start`."""
        if not document.turns:
            return ""
        most, url = -1, ""
        bounds = pairwise([*(each.start for each in document.turns), len(document.text)])
        for turn, (first, last) in zip(document.turns, bounds, strict=True):
            if text := document.text[max(first, start) : min(last, start + LENGTH)]:
                words = {text[slice(*each)].lower() for each in self._highlighter.marks(text, document.language)}
                if len(words) > most:
                    most, url = len(words), turn.url
        return url

    def _nearest_place(self, row: int) -> Place | None:
        start = self._sense.vectors.best_passage(self._sense.vector, row) if self._sense else 0
        return Place(start, start + LENGTH, start) if start else None

    def _linked_clip(self, address: int, snippet: str, marks: list[tuple[int, int]]) -> Section | None:
        """The second that a link opens, if its anchor text has more of the query than the best passage."""
        best, clip = len({snippet[start:end].lower() for start, end in marks}), None
        for link in self._stored.links_to([address]):
            fragment = link.url.partition("#")[2]
            if fragment and (found := len(self._highlighter.marks(self._best_text([link])))) > best:
                best, clip = (
                    found,
                    Section(0, fragment=fragment, place=f"clip at {fragment.removeprefix('t=')}"),
                )
        return clip

    def bare(self, address: int) -> Hit | None:
        links = [link for link in self._stored.links_to([address]) if link.outside]
        if not links:
            return None
        title, url = self._best_text(links), links[0].url
        marks = self._highlighter.marks(title)
        return Hit(source=links[0].source, id=url, url=url, title=title, snippet="", title_marks=marks, fetched=False)

    def _best_text(self, links: list[InLink]) -> str:
        texts = ((tally, text) for link in links for text, tally in link.tallies.items())
        return max(texts, key=lambda each: (len(self._highlighter.marks(each[1])), each))[1]


def _ends(text: str) -> str:
    """Return the start and the end of a text, which is where boilerplate stands."""
    return text if len(text) <= 2 * _END_CHARACTERS else text[:_END_CHARACTERS] + text[-_END_CHARACTERS:]


def _are_one_file(one: Document, other: Document) -> bool:
    """Tell two segments of a very long file, which fold together but are no copies."""
    return bool(one.segment or other.segment) and one.url == other.url


def opening_at(document: Document, section: Section | None) -> str:
    at_top = section is not None and section.start == 0 and not section.place
    if section is None or not section.fragment or at_top or document.embedded:
        return document.url
    return f"{document.url.partition('#')[0]}#{quote(section.fragment, safe=_IN_FRAGMENTS)}"


def place_in(document: Document, section: Section | None) -> str:
    if document.turns:
        return document.sections[0].place
    inside = document.name if document.embedded else ""
    heading = section.heading if section and section.start and section.heading != document.title else ""
    return ", ".join(filter(None, [inside, (section.place if section else "") or heading]))
