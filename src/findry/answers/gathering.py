"""Gathering the sentences that may hold an answer: those of the best passages of the best documents."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from findry.answers.contents import tables_of_contents
from findry.answers.questions import plainly
from findry.answers.sentences import count_words, sentence_spans
from findry.index.arrays import Floats, Ints
from findry.model import Block, BlockKind, Document
from findry.search.ranking.matching import Matching, Sense
from findry.search.ranking.rankers import DEFAULT
from findry.search.ranking.terms import Terms, best_of, keyword_rarities
from findry.search.ranking.texts import Texts
from findry.search.view import View
from findry.text.blocks import block_range, blocks_of
from findry.text.passages import Passage, passages_of
from findry.text.syntax import Query

_BEST_DOCUMENTS, _BY_PASSAGE, _DEPTH = 10, 5, 50
_WEEK = 7 * 86400
_OPENING = 1500
"""The characters at a document's start that are always read."""
_FOLLOWING = 700
"""Those that are read after a passage with the question's words, which may only announce the answer."""


@dataclass(frozen=True)
class Reading:
    """A document that is read for an answer."""

    row: int
    source: str
    document: Document
    rank: int
    """Its place among the search results, from 0."""
    lag: float
    """How far its score is behind the first result's, as a share of that."""

    @property
    def time(self) -> int:
        """The time that it is about, or else that of its writing."""
        return self.document.period.start if self.document.period else self.document.date or 0

    def is_later_than(self, other: "Reading") -> bool:
        """Files that were copied together differ a little in their times, which says nothing."""
        return bool(other.time) and self.time - other.time > _WEEK

    @cached_property
    def passages(self) -> list[Passage]:
        return passages_of(self.document)

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks_of(self.document)


class Sentence(NamedTuple):
    """A sentence, a step, a row, a heading or a line of code."""

    owner: int
    """Its document's place among the readings."""
    start: int
    end: int
    words: int
    kind: BlockKind
    block: int
    passage: int
    """Its passage's place among all that were gathered."""
    parent: int
    """The sentence that is its heading, or a row's column names. -1 for none."""
    follows: bool
    """Whether it comes right after the sentence before it in the list."""


class Evidence:
    """The sentences that were gathered for one query, in the order of their documents."""

    def __init__(self, view: View, query: Query, terms: Terms, sense: Sense | None, readings: list[Reading]) -> None:
        self.view, self.query, self.terms, self.sense, self.readings = view, query, terms, sense, readings
        self.rows = np.array([each.row for each in readings], np.int64)
        self.texts = Texts(view.stored.term_vectors(self.rows), terms)
        self.sentences: list[Sentence] = []
        self.passages: list[tuple[int, int]] = []
        """For each that was gathered, its document's place among the readings and its own number there."""
        by_words: list[float] = []
        by_meaning: list[float] = []
        for owner, (words, meaning) in enumerate(self._passage_scores()):
            # A document that is read alone gets the room that the others would have had.
            most = max(3, 8 - readings[owner].rank, 40 // len(readings))
            if not terms.keywords:
                # For a summary, the passages are taken at even steps.
                words[:: max(1, len(words) // most)] = 1
            chosen = _chosen(readings[owner].passages, words, meaning, most)
            self._add_sentences(owner, chosen)
            self.passages += [(owner, number) for number in chosen]
            by_words += words[chosen].tolist()
            by_meaning += meaning[chosen].tolist()
        self.by_words, self.by_meaning = np.array(by_words), np.array(by_meaning)
        """The scores of the passages that were gathered."""

    def text(self, sentence: Sentence) -> str:
        return self.readings[sentence.owner].document.text[sentence.start : sentence.end]

    def header_of(self, number: int) -> int:
        """Return the sentence that names the columns of this row, or -1."""
        parent = self.sentences[number].parent
        return parent if parent >= 0 and self.sentences[parent].kind == "header" else -1

    def column(self, name: str) -> Ints:
        return np.array([getattr(each, name) for each in self.sentences], np.int64)

    def _passage_scores(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield, for each document, how well each of its passages fits by words and by meaning."""
        scored, stored_starts = self.texts.passages, self.texts.starts.tokens
        near = self.sense.passages(self.rows) if self.sense and len(self.rows) else None
        for owner, reading in enumerate(self.readings):
            starts = np.array([each.start for each in reading.passages], np.int64)
            own = scored.owners == owner
            numbers = starts.searchsorted(stored_starts[scored.numbers[own]], "right") - 1
            meaning = np.zeros(len(starts))
            if near is not None and (own_vectors := near.owners == owner).any():
                # A heading has no vector, and takes that of the text under it.
                is_heading = np.array([each.kind in ("heading", "header") for each in reading.passages], bool)
                places = near.starts[own_vectors].searchsorted(starts, "right") - 1 + is_heading
                meaning = near.similarities[own_vectors].take(places, mode="clip")
            yield best_of(numbers, scored.scores[own], len(starts)), meaning

    def _add_sentences(self, owner: int, chosen: list[int]) -> None:
        reading, sentences = self.readings[owner], self.sentences
        text, blocks = reading.document.text, reading.blocks
        contents, follows = tables_of_contents(text), False
        firsts: dict[int, int] = {}
        for place, number in enumerate(chosen):
            passage = reading.passages[number]
            follows = follows and number - 1 in firsts
            firsts[number], parent = len(sentences), firsts.get(passage.parent, -1)
            for block in block_range(blocks, passage.start, passage.end):
                kind, end = blocks[block].kind, blocks[block + 1].start if block + 1 < len(blocks) else len(text)
                for first, last in sentence_spans(
                    text, max(blocks[block].start, passage.start), min(end, passage.end), kind
                ):
                    if kind != "row" and any(first in each for each in contents):
                        follows = False
                        continue
                    words, where = count_words(text[first:last]), len(self.passages) + place
                    sentences.append(Sentence(owner, first, last, words, kind, block, where, parent, follows))
                    follows = True
            if firsts[number] == len(sentences):
                del firsts[number]


def gather(view: View, question: str, *, without: Collection[str] = (), by_meaning: bool = True) -> Evidence:
    """Search for the question, and read the best results but for those of the sources in `without`."""
    ranking = view.rank(view.understood(plainly(question)), _DEPTH, DEFAULT if by_meaning else "words")
    candidates, leaders, scores = ranking.candidates, ranking.order.leaders, ranking.order.scores
    places = [
        place
        for place, leader in enumerate(leaders[:_DEPTH].tolist())
        if leader < len(candidates.rows) and view.stored.source_of(int(candidates.rows[leader])) not in without
    ]
    ranks = list(range(min(len(places), _BEST_DOCUMENTS)))
    if len(places) > _BEST_DOCUMENTS:
        # A glossary or a page of questions ranks low as a whole, though one of its passages fits well.
        passages = candidates.texts.passages
        best = best_of(passages.owners, passages.scores, candidates.size)[leaders[places[_BEST_DOCUMENTS:]]]
        ranks += sorted((np.argsort(-best.round(6), kind="stable")[:_BY_PASSAGE] + _BEST_DOCUMENTS).tolist())
    rows = candidates.rows[leaders[[places[rank] for rank in ranks]]] if ranks else np.empty(0, np.int64)
    documents = view.stored.read(rows)
    top = float(scores[places[0]]) if places else 0
    readings = [
        Reading(row, view.stored.source_of(row), documents[row], rank, (top - scores[places[rank]]) / (abs(top) or 1))
        for rank, row in zip(ranks, rows.tolist(), strict=True)
        if row in documents
    ]
    return Evidence(view, candidates.query, candidates.terms, candidates.matching.sense, readings)


def gather_within(view: View, question: str, rows: Ints, *, without: Collection[str] = ()) -> Evidence:
    """Read only these documents, none of which is preferred."""
    query = view.understood(plainly(question))
    terms = Terms(query, keyword_rarities(query, view.visible.statistics), view.visible.languages)
    readings = [Reading(row, view.stored.source_of(row), each, 0, 0) for row, each in view.stored.read(rows).items()]
    readings = [each for each in readings if each.source not in without]
    return Evidence(view, query, terms, Matching(view.visible, query).sense, readings)


def _chosen(passages: list[Passage], by_words: Floats, by_meaning: Floats, most: int) -> list[int]:
    """Return the numbers of the opening passages and of the best, with what follows them and the headings above."""
    best = {each for scores in (by_words, by_meaning) for each in np.argsort(-scores, kind="stable")[:most].tolist()}
    chosen: set[int] = set()
    for first in best:
        chosen.update(_stretch(passages, first, passages[first].end + _FOLLOWING))
    chosen.update(_stretch(passages, 0, _OPENING))
    for number in list(chosen):
        while (number := passages[number].parent) >= 0:
            chosen.add(number)
    return sorted(chosen)


def _stretch(passages: list[Passage], number: int, end: int) -> Iterator[int]:
    while number < len(passages) and passages[number].start < end:
        yield number
        number += 1
