"""Reads one commit of one index."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from heapq import nsmallest
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from findry.index.arrays import Ints
from findry.index.engines.embedded.bitmaps import Bits, blank, members, packed, population, unpacked
from findry.index.engines.embedded.entries import Entries
from findry.index.engines.embedded.scoring import Scorer, Scores, highest
from findry.index.engines.embedded.segment import Segment
from findry.index.engines.protocol import EVERYTHING, Clause, Ranked, Rules, Scope, encoded
from findry.index.lru import LruCache

T = TypeVar("T")
_REMEMBERED_SCOPES = 256


class _Admitted(NamedTuple):
    bits: Bits
    mean_length: Callable[[str], float]
    """Of a field among these entries, so that no score depends on hidden ones."""


class EmbeddedReader:
    is_partial = False

    def __init__(self, segments: Sequence[Segment], deleted: Sequence[bytes]) -> None:
        self._entries = entries = Entries(segments)
        is_live = blank(entries.size)
        is_live[: entries.size] = True
        for (base, _), each in zip(entries.segments, deleted, strict=True):
            is_live[base:][np.frombuffer(each, np.uint16)] = False
        self._live = packed(is_live)
        self.size = population(self._live)
        self._scopes: LruCache[_Admitted] = LruCache(_REMEMBERED_SCOPES)

    def batched(self) -> AbstractContextManager[None]:
        return nullcontext()

    def start(self, read: Callable[[], T]) -> Callable[[], T]:
        return read

    def may_have(self, field: str, token: str) -> bool:
        return bool(self._entries.places(field, token).found)

    def top(self, clauses: Sequence[Clause], depth: int, scope: Scope) -> list[Ranked]:
        found = (self._top(clause, depth, scope) for clause in clauses)
        return [Ranked(self._subjects(entries), scores.astype(np.float64)) for entries, scores in found]

    def _top(self, clause: Clause, depth: int, scope: Scope) -> tuple[Ints, Scores]:
        return Scorer(self._entries, self._found(EVERYTHING, scope), self._admitted(scope).mean_length).best(
            clause, depth
        )

    def term_vectors(self, clause: Clause, depth: int, scope: Scope) -> list[tuple[int, bytes | memoryview]]:
        if len(entries := members(self._found(clause, scope))) > depth:
            entries, _ = self._top(clause, depth, scope)
        return list(
            zip(self._subjects(entries).tolist(), map(self._entries.term_vector, entries.tolist()), strict=True)
        )

    def newest(self, clause: Clause, depth: int, scope: Scope) -> Ints:
        entries = members(self._found(clause, scope))
        return self._subjects(
            entries[highest(self._entries, entries, self._entries.column("dates").take(entries), depth)]
        )

    def count(self, clause: Clause, scope: Scope) -> int:
        return population(self._found(clause, scope))

    def counts(self, clauses: Sequence[Clause], scope: Scope, within: Clause = EVERYTHING) -> list[int]:
        bits = self._found(within, scope)
        return [population(self._entries.matching(each) & bits) for each in clauses]

    def scan(self, clause: Clause, scope: Scope) -> Ints:
        return self._subjects(members(self._found(clause, scope)))

    def scans(self, clauses: Sequence[Clause], scope: Scope) -> list[Ints]:
        entries = members(self._found(EVERYTHING, scope))
        subjects, words, bits = self._subjects(entries), entries >> 6, 1 << (entries & 63).astype(np.uint64)
        return [subjects[self._entries.matching(each).take(words) & bits != 0] for each in clauses]

    def terms(self, field: str, start: str, clause: Clause, scope: Scope, limit: int) -> list[tuple[str, int]]:
        is_counted, totals = unpacked(self._found(clause, scope)), Counter[bytes]()
        for base, segment in self._entries.segments:
            postings = segment.fields[field]
            numbers = postings.starting_with(encoded(start))
            holders = postings.holders(numbers, is_counted[base:]).tolist()
            totals.update(dict(compress(zip(postings.tokens(numbers), holders, strict=True), holders)))
        commonest = nsmallest(limit, ((-holders, token) for token, holders in totals.items()))
        return [(token.decode(errors="replace"), -holders) for holders, token in commonest]

    def _subjects(self, entries: Ints) -> Ints:
        return self._entries.column("subjects").take(entries)

    def _found(self, clause: Clause, scope: Scope) -> Bits:
        bits = self._admitted(scope).bits
        if scope.among is not None:
            bits = bits & self._entries.of_subjects(scope.among)
        return bits if clause == EVERYTHING else bits & self._entries.matching(clause)

    def _admitted(self, scope: Scope) -> _Admitted:
        def admit() -> _Admitted:
            bits = self._live if scope.rules is None else self._live & self._entries.matching(Rules(scope.rules))
            if scope.without:
                bits = bits & ~self._entries.of_subjects(scope.without)
            return _Admitted(bits, cache(partial(_mean_length, self._entries, bits)))

        return self._scopes.recall((scope.rules, scope.without), admit)


def _mean_length(entries: Entries, bits: Bits, field: str) -> float:
    return float(entries.column(field).take(members(bits)).mean(dtype=np.float64))
