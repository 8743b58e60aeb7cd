"""The entries of one commit: their columns, their postings, and which of them match a clause."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import accumulate, chain
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import NO_INTS, Ints, spans
from findry.index.columns import NO_DATE
from findry.index.engines.embedded.bitmaps import Bits, bits_of, blank, packed
from findry.index.engines.embedded.postings import Postings, token_hash
from findry.index.engines.embedded.segment import Segment
from findry.index.engines.protocol import (
    EVERYTHING,
    NOTHING,
    AllOf,
    AnyOf,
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

CACHED_BYTES = 32 * MEGABYTE
_LEAST_BYTES = 16_000
"""What a cached set counts for at least. Otherwise a small index would keep every phrase that was ever asked for."""
_COMMON = 64
"""A token in one of so many entries takes longer to mark than its bitmap does to read."""
_REMEMBERED_TOKENS = 4000


class _Places(NamedTuple):
    """Where the segments have a token. For each that does: its first entry, its field, and the token's number."""

    found: list[tuple[int, Postings, int]]
    holders: int


class Entries:
    """The entries of several segments, numbered through. Deleted ones are among them."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        *self._bases, self.size = accumulate((len(each.keys) for each in segments), initial=0)
        self.segments = list(zip(self._bases, segments, strict=True))
        self.places = lru_cache(_REMEMBERED_TOKENS)(partial(_places, self.segments))
        self._common: LruCache[NDArray[Any]] = LruCache(CACHED_BYTES, _cached_size)
        self._recent: LruCache[NDArray[Any]] = LruCache(CACHED_BYTES, _cached_size)
        """Kept apart, so that what only one search needs does not drive out the common words."""
        self._columns: dict[str, NDArray[Any]] = {}

    def column(self, name: str) -> NDArray[Any]:
        """Return each entry's `subjects`, `rules` or `dates`, or the length of the field of this name."""
        if name not in self._columns:
            parts = [
                np.diff(each.fields[name].starts).astype(np.float32) if name in each.fields else getattr(each, name)
                for _, each in self.segments
            ]
            self._columns[name] = np.concatenate(parts or [NO_INTS])
        return self._columns[name]

    def term_vector(self, entry: int) -> memoryview:
        base, segment = self.segments[bisect_right(self._bases, entry) - 1]
        return segment.term_vector(entry - base)

    def of_subjects(self, subjects: Sequence[int]) -> Bits:
        def find() -> Bits:
            listed, starts, ends = sorted(subjects), [NO_INTS], [NO_INTS]
            wanted = np.array(listed, np.int64)
            for base, segment in self.segments:
                own = segment.subjects
                if len(near := wanted[bisect_left(listed, own.item(0)) : bisect_right(listed, own.item(-1))]):
                    is_held = own.take(firsts := own.searchsorted(near)) == near
                    starts.append(firsts[is_held] + base)
                    ends.append(own.searchsorted(near[is_held], "right") + base)
            return bits_of(self.size, [spans(np.concatenate(starts), np.concatenate(ends))[0]])

        return self._recent.recall(tuple(subjects), find)

    def matching(self, clause: Clause) -> Bits:
        """Bits past the last entry may be set."""
        if type(clause) is Constant:
            return self.matching(clause.clause)
        if type(clause) is AllOf and len(only := clause.scored + clause.required) == 1 and not clause.excluded:
            return self.matching(only[0])
        cache = self._common if self._is_common(clause) else self._recent
        return cache.recall(_unweighted(clause), partial(self._computed, clause))

    def _is_common(self, clause: Clause) -> bool:
        return type(clause) is Term and self.places(clause.field, clause.token).holders * _COMMON > self.size

    def _computed(self, clause: Clause) -> Bits:
        match clause:
            case AllOf(scored, required, excluded):
                parts = chain(map(self.matching, scored + required), (~self.matching(each) for each in excluded))
                return reduce(and_, parts) if clause != EVERYTHING else ~self.matching(NOTHING)
            case AnyOf(clauses):
                # Rare words are marked together, which spares each a bitmap of its own.
                rare = {each for each in clauses if type(each) is Term and not self._is_common(each)}
                marked = [bits_of(self.size, map(self._holding, rare))] if rare or not clauses else []
                return reduce(or_, chain(marked, map(self.matching, set(clauses) - rare)))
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

    def postings(self, clause: Term | Phrase) -> tuple[Ints, NDArray[Any]]:
        """Return the entries that match, and how often each does."""
        if isinstance(clause, Phrase):
            return np.unique(self._occurrences(clause), return_counts=True)
        lists = [postings.frequencies(number) for _, postings, number in self.places(clause.field, clause.token).found]
        return self._holding(clause), np.concatenate(lists) if lists else NO_INTS

    def _holding(self, term: Term) -> Ints:
        if not (found := self.places(term.field, term.token).found):
            return NO_INTS
        lists = [postings.entries(number, number + 1) for _, postings, number in found]
        entries = np.concatenate(lists, dtype=np.int64)
        entries += np.array([each[0] for each in found]).repeat(list(map(len, lists)))
        return entries

    def _starting(self, field: str, start: bytes) -> Iterator[Ints]:
        for base, segment in self.segments:
            numbers = segment.fields[field].starting_with(start)
            yield np.add(segment.fields[field].entries(numbers.start, numbers.stop), base, dtype=np.int64)

    def _occurrences(self, phrase: Phrase) -> Ints:
        """Return the entry of each occurrence, in order."""

        def find() -> Ints:
            first, *rest = (self.places(phrase.field, token).found for token in phrase.tokens)
            others = [{base: number for base, _, number in each} for each in rest]
            found = [
                base + postings.phrase([number, *(each[base] for each in others)])
                for base, postings, number in first
                if all(base in each for each in others)
            ]
            return np.concatenate([NO_INTS, *found])

        return self._recent.recall(("occurrences", _unweighted(phrase)), find)


def _places(segments: list[tuple[int, Segment]], field: str, token: str) -> _Places:
    hashed = token_hash(encoded(token))
    found = [
        (base, postings, number)
        for base, segment in segments
        if (postings := segment.fields[field]).size and (number := postings.number(hashed)) is not None
    ]
    return _Places(found, sum([postings.count(number) for _, postings, number in found]))


def _cached_size(array: NDArray[Any]) -> int:
    return max(array.nbytes, _LEAST_BYTES)


def _unweighted(clause: Clause) -> Hashable:
    match clause:
        case Term(field, tokens) | Phrase(field, tokens):
            return field, tokens
    return clause
