"""Counts, filters and permissions as operations on bitmaps, in front of the embedded engine.

The engine would walk all matches for each count, and gather a viewer's documents anew for each question.
"""

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from operator import and_, or_

import numpy as np

from findry.index.arrays import Ints, Mask
from findry.index.columns import NO_DATE, Columns
from findry.index.engines.bitmaps import BitmapCache, Bits, bits_of, holds, ids_in, population
from findry.index.engines.post_filter import post_filtered
from findry.index.engines.protocol import (
    EVERYTHING,
    AllOf,
    AnyOf,
    Clause,
    Constant,
    DateRange,
    Phrase,
    Prefix,
    Ranked,
    Rules,
    Scope,
    Term,
    all_of,
)
from findry.index.engines.tantivy.reader import TantivyReader
from findry.index.lru import LruCache

_UNLIMITED = Scope(None)
RARE = 1000
MOST_LISTED = 20_000
"""Ids that are handed to the engine one by one."""
_MOST_TOKENS = 64
_MOST_PASSING, _MOST_SCOPES = 256, 512


class _Unsuited(Exception):
    """A prefix may match most documents, and is seldom asked twice, so it is left to the engine."""


class FilterCache:
    """Answers as its reader does, from cached bitmaps of the documents that `ids` and `columns` describe."""

    is_partial = False

    def __init__(self, reader: TantivyReader, ids: Ints, columns: Columns, is_live: Mask, memory: BitmapCache) -> None:
        self._is_live = is_live
        self._reader, self._ids, self._columns, self._memory = reader, ids, columns, memory
        self.size, self.expect = reader.size, reader.expect
        self.frequency, self.frequencies = reader.frequency, reader.frequencies
        self._end = int(ids[-1]) + 1 if len(ids) else 0
        self._passing: LruCache[Bits] = LruCache(_MOST_PASSING)
        """Sets that are asked for again within a search, but are quick to make or seldom wanted by another."""
        self._scopes: LruCache[Bits] = LruCache(_MOST_SCOPES)

    def top(self, clauses: Sequence[Clause], depth: int, scope: Scope) -> list[Ranked]:
        if scope.among is None:
            return [self._top(clause, depth, scope) for clause in clauses]
        return self._reader.top(clauses, depth, self._listed(scope))

    def _top(self, clause: Clause, depth: int, scope: Scope) -> Ranked:
        scored, filters = _taken_apart(clause)
        if scored != EVERYTHING and (allowed := self._found(AllOf(required=filters), scope)) is not None:

            def fetch(asked: int) -> tuple[Ranked, Mask]:
                [found] = self._reader.top([scored], asked, _UNLIMITED)
                return found, holds(allowed, found.subjects)

            if found := post_filtered(fetch, depth, population(self._readable(scope)) / max(len(self._ids), 1)):
                return found
            matches = allowed if filters and population(allowed) <= RARE else self._found(clause, scope)
            if matches is not None and population(matches) <= MOST_LISTED:
                return self._reader.top([scored], depth, Scope(None, among=ids_in(matches).tolist()))[0]
        return self._reader.top([clause], depth, scope)[0]

    def term_vectors(self, clause: Clause, depth: int, scope: Scope) -> list[tuple[int, bytes]]:
        return self._reader.term_vectors(clause, depth, self._listed(scope))

    def newest(self, clause: Clause, depth: int, scope: Scope) -> Ints:
        if (matches := self._found(clause, scope)) is None:
            return self._reader.newest(clause, depth, scope)
        ages = ~self._dates[ids := ids_in(matches)]
        if len(ids) > depth:
            young = ages <= np.partition(ages, depth)[depth]
            ids, ages = ids[young], ages[young]
        return ids[np.argsort(ages, kind="stable")[:depth]]

    def count(self, clause: Clause, scope: Scope) -> int:
        matches = self._found(clause, scope)
        return self._reader.count(clause, scope) if matches is None else population(matches)

    def counts(self, clauses: Sequence[Clause], scope: Scope) -> list[int]:
        return [self.count(each, scope) for each in clauses]

    def scan(self, clause: Clause, scope: Scope) -> Ints:
        matches = self._found(clause, scope)
        return self._reader.scan(clause, scope) if matches is None else ids_in(matches)

    def terms(self, field: str, start: str, clause: Clause, scope: Scope, limit: int) -> list[tuple[str, int]]:
        is_short = field == "tags" and len(tokens := self._reader.tokens(field, start, _MOST_TOKENS)) < _MOST_TOKENS
        if not is_short or (matches := self._found(clause, scope)) is None:
            return self._reader.terms(field, start, clause, self._listed(scope), limit)
        counts = {token: population(matches & self._matches(Term(field, token))) for token in tokens}
        return sorted((each for each in counts.items() if each[1]), key=lambda each: (-each[1], each[0]))[:limit]

    def _found(self, clause: Clause, scope: Scope) -> Bits | None:
        try:
            return self._matches(clause) & self._readable(scope)
        except _Unsuited:
            return None

    def _listed(self, scope: Scope) -> Scope:
        """A scope that lists its documents needs no rules besides."""
        if scope.among is None or (scope.rules is None and not scope.without):
            return scope
        return Scope(None, among=ids_in(self._readable(scope)).tolist())

    def _readable(self, scope: Scope) -> Bits:
        def admitted() -> Bits:
            passes = scope.rules is None or np.isin(self._rules, np.array(scope.rules, np.int64))
            ids = self._ids[self._is_live & passes]
            return bits_of(ids, self._end) & ~bits_of(np.array(scope.without, np.int64), self._end)

        bits = self._scopes.recall((scope.rules, scope.without), admitted)
        if scope.among is None:
            return bits
        # Each value of each facet is counted among the same documents.
        among = tuple(scope.among)
        return bits & self._passing.recall(among, lambda: bits_of(np.array(among, np.int64), self._end))

    def _matches(self, clause: Clause) -> Bits:
        """Deleted documents may be among them."""
        match clause:
            case AllOf(scored, required, excluded):
                parts = [*map(self._matches, scored + required), *(~self._matches(each) for each in excluded)]
                return reduce(and_, parts) if parts else self._readable(_UNLIMITED)
            case Constant(inner):
                return self._matches(inner)
            case AnyOf(clauses):
                return self._passing.recall(clause, partial(self._union, clauses))
            case Rules(rules):
                return self._readable(Scope(rules))
            case Prefix():
                raise _Unsuited
            case Term(field, token):
                return self._recalled(Term(field, token))
            case Phrase(field, tokens, slop):
                return self._recalled(Phrase(field, tokens, slop))
        return self._recalled(clause)

    def _union(self, clauses: Sequence[Clause]) -> Bits:
        """Rare words are read all at once. Common ones are remembered each by itself, as other queries have them."""
        rare = {each: None for each in clauses if type(each) in (Term, Phrase) and self._reader.most(each) < RARE}
        parts, in_body = [], None
        for each in (each for each in clauses if each not in rare):
            if type(each) is Term and each.field != "body" and in_body:
                # A word's other fields follow its body, and add few documents to it.
                parts.append(self._recalled(AllOf((Term(each.field, each.token),), excluded=(in_body,))))
                continue
            in_body = Term("body", each.token) if type(each) is Term and each.field == "body" else None
            parts.append(self._matches(each))
        return reduce(or_, parts if parts and not rare else [*parts, self._recalled(AnyOf(tuple(rare)))])

    def _recalled(self, clause: Clause) -> Bits:
        if type(clause) is AnyOf or self._reader.most(clause) < RARE:
            return self._passing.recall((clause,), lambda: bits_of(self._members(clause, 0), self._end))
        return self._memory.recall(clause, self._end, partial(self._members, clause))

    def _members(self, clause: Clause, start: int) -> Ints:
        if type(clause) is not DateRange:
            return self._reader.scan_from(clause, start)
        dates = self._dates[start:]
        within = dates > NO_DATE if clause.start is None else dates >= clause.start
        return start + np.flatnonzero(within if clause.end is None else within & (dates < clause.end))

    @cached_property
    def _rules(self) -> Ints:
        return self._columns["rule"].copy()

    @cached_property
    def _dates(self) -> Ints:
        """By id."""
        dates = np.full(self._end, NO_DATE)
        dates[self._ids] = self._columns["date"]
        return dates


def _taken_apart(clause: Clause) -> tuple[Clause, tuple[Clause, ...]]:
    """What gives the score, and what a match must meet besides."""
    if type(clause) is not AllOf:
        return clause, ()
    parts = list(map(_taken_apart, clause.scored))
    filters = AllOf(required=clause.required, excluded=clause.excluded), *(each for _, own in parts for each in own)
    return all_of(scored for scored, _ in parts if scored != EVERYTHING), filters
