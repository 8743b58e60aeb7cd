"""Which entries of one commit match a clause, and with what scores."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import accumulate
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import Ints, Mask, spans
from findry.index.columns import NO_DATE
from findry.index.engines.embedded.bitmaps import Bits, bits_of, blank, packed, unpacked
from findry.index.engines.embedded.postings import Postings, token_hash
from findry.index.engines.embedded.segment import Segment
from findry.index.engines.protocol import (
    K1,
    AllOf,
    AnyOf,
    B,
    Clause,
    Constant,
    DateRange,
    Phrase,
    Prefix,
    Rules,
    Term,
    encoded,
)
from findry.index.lru import LruCache
from findry.limits import MEGABYTE

Scores = NDArray[np.float32]
CACHED_BYTES = 32 * MEGABYTE
_LEAST_BYTES = 16_000
"""What a cached set counts for at least. Otherwise a small index would keep every phrase that was ever asked for."""
_REMEMBERED_TOKENS = 2000


class _Place(NamedTuple):
    """Where one segment has a token."""

    base: int
    postings: Postings
    number: int


class Entries:
    """The entries of several segments, numbered through. Deleted ones are among them."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        *self.bases, self.size = accumulate((len(each.keys) for each in segments), initial=0)
        self.segments = list(zip(self.bases, segments, strict=True))
        self.places = lru_cache(_REMEMBERED_TOKENS)(partial(_places, self.segments))
        self._cache: LruCache[NDArray[Any]] = LruCache(CACHED_BYTES, lambda each: max(each.nbytes, _LEAST_BYTES))
        self._columns: dict[str, NDArray[Any]] = {}

    def column(self, name: str) -> NDArray[Any]:
        """Return each entry's `subjects`, `rules` or `dates`, or the length of the field of this name."""
        if name not in self._columns:
            parts = [
                np.diff(each.fields[name].starts).astype(np.float32) if name in each.fields else getattr(each, name)
                for _, each in self.segments
            ]
            self._columns[name] = np.concatenate(parts or [np.empty(0, np.int64)])
        return self._columns[name]

    def of_subjects(self, subjects: Sequence[int]) -> Bits:
        wanted, none = np.array(subjects, np.int64), [np.empty(0, np.int64)]
        starts, ends = (
            np.concatenate([each.subjects.searchsorted(wanted, side) + base for base, each in self.segments] or none)
            for side in ("left", "right")
        )
        return bits_of(self.size, [spans(starts[starts < ends], ends[starts < ends])[0]])

    def matching(self, clause: Clause) -> Bits:
        """Bits past the last entry may be set."""
        match clause:
            case AllOf(scored, required, excluded):
                parts = [*map(self.matching, scored + required), *(~self.matching(each) for each in excluded)]
                return reduce(and_, parts) if parts else ~self.matching(AnyOf(()))
            case Constant(inner):
                return self.matching(inner)
        return self._cache.recall(_unweighted(clause), partial(self._computed, clause))

    def _computed(self, clause: Clause) -> Bits:
        match clause:
            case AnyOf(clauses):
                # Words that are not cached are marked together, which spares each a bitmap of its own.
                new = [each for each in clauses if type(each) is Term and self._cache.get(_unweighted(each)) is None]
                others = map(self.matching, set(clauses).difference(new))
                return reduce(or_, others, bits_of(self.size, map(self._holding, new)))
            case Term():
                return bits_of(self.size, [self._holding(clause)])
            case Phrase():
                return bits_of(self.size, [self._occurrences(clause)])
            case Prefix(field, start):
                return bits_of(self.size, self._starting(field, encoded(start)))
        mask = blank(self.size)
        if type(clause) is DateRange:
            dates = self.column("dates")
            is_late = dates > NO_DATE if clause.start is None else dates >= clause.start
            mask[: self.size] = is_late if clause.end is None else is_late & (dates < clause.end)
        elif type(clause) is Rules:
            mask[: self.size] = np.isin(self.column("rules"), np.array(clause.ids, np.int64), kind="table")
        return packed(mask)

    def _holding(self, term: Term) -> Ints:
        places = self.places(term.field, term.token)
        lists = [each.postings.entries(each.number, each.number + 1) for each in places]
        entries, start = np.empty(sum(map(len, lists)), np.int64), 0
        for place, local in zip(places, lists, strict=True):
            np.add(local, place.base, entries[start : (start := start + len(local))], dtype=np.int64)
        return entries

    def _starting(self, field: str, start: bytes) -> Iterator[Ints]:
        for base, segment in self.segments:
            numbers = segment.fields[field].starting_with(start)
            yield np.add(segment.fields[field].entries(numbers.start, numbers.stop), base, dtype=np.int64)

    def _occurrences(self, phrase: Phrase) -> Ints:
        """Return the entry of each occurrence, in order."""

        def find() -> Ints:
            first, *others = ({each.base: each for each in self.places(phrase.field, it)} for it in phrase.tokens)
            found = [
                base + postings.phrase([number, *(each[base].number for each in others)])
                for base, postings, number in first.values()
                if all(base in each for each in others)
            ]
            return np.concatenate([np.empty(0, np.int64), *found])

        return self._cache.recall(("occurrences", _unweighted(phrase)), find)

    def add_scores(self, scores: Scores, clause: Clause, is_wanted: Mask, mean: Callable[[str], float]) -> None:
        """Add the clause's score to each wanted entry that it matches. `mean` gives a field's mean length."""
        match clause:
            case AnyOf(clauses):
                for each in clauses:
                    self.add_scores(scores, each, is_wanted, mean)
            case AllOf(scored):
                is_wanted = is_wanted & unpacked(self.matching(clause))
                self.add_scores(scores, AnyOf(scored), is_wanted, mean)
            case Constant(_, score):
                scores[(is_wanted & unpacked(self.matching(clause))).nonzero()] += score
            case Prefix():
                self.add_scores(scores, Constant(clause, 1), is_wanted, mean)
            case Term(field, _, weight) | Phrase(field, _, weight):
                entries, frequencies = self._frequencies(clause)
                if len(kept := is_wanted.take(entries).nonzero()[0]) < len(entries):
                    entries, frequencies = entries.take(kept), frequencies.take(kept)
                if len(entries):
                    counts = frequencies.astype(np.float32)
                    norms = self.column(field).take(entries) * (K1 * B / mean(field)) + K1 * (1 - B)
                    np.add.at(scores, entries, counts / (counts + norms) * (weight * (K1 + 1)))

    def _frequencies(self, clause: Term | Phrase) -> tuple[Ints, NDArray[Any]]:
        if isinstance(clause, Phrase):
            return np.unique(self._occurrences(clause), return_counts=True)
        lists = [each.postings.frequencies(each.number) for each in self.places(clause.field, clause.token)]
        return self._holding(clause), np.concatenate(lists or [np.empty(0, np.uint8)])


def _places(segments: list[tuple[int, Segment]], field: str, token: str) -> list[_Place]:
    hashed = token_hash(encoded(token))
    return [
        _Place(base, postings, number)
        for base, segment in segments
        if (number := (postings := segment.fields[field]).number(hashed)) is not None
    ]


def _unweighted(clause: Clause) -> Hashable:
    match clause:
        case Term(field, tokens) | Phrase(field, tokens):
            return field, tokens
    return clause
