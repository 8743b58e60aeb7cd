"""A query's words as token ids, and where they occur in term vectors."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property

from findry.index.arrays import Floats, Ints, Mask
from findry.index.clauses import ALTERNATIVE_WEIGHT, Statistics, idf, tokens_of
from findry.index.term_vectors import Field, token_id
from findry.text.syntax import Alternative, Query
from findry.text.words import GAP, form, humps

_MOST_KEYWORDS = 64
_LONGEST_PHRASE = 24
_STOP_WORD_RARITY = 0.2
_PARTS_WEIGHT, _OPTIONAL_WORTH = 0.5, 0.25


def keyword_rarities(query: Query, statistics: Statistics) -> dict[str, float]:
    """Return the rarity of each keyword, in the order typed. Of a long passage, only the rarest are kept."""
    holders = dict(zip(query.keywords, statistics.balanced_holders(query.keywords), strict=True))
    for each in query.alternatives:
        if len(each.typed) == 1 and each.typed[0] in holders:
            holders[each.typed[0]] = max(holders[each.typed[0]], each.holders)
    if len(holders) > _MOST_KEYWORDS:
        rarest = set(sorted(filter(holders.get, holders), key=holders.__getitem__)[:_MOST_KEYWORDS])
        holders = {word: count for word, count in holders.items() if word in rarest}
    return {
        word: idf(count, statistics.size) * (_OPTIONAL_WORTH if query.is_optional(word) else 1)
        for word, count in holders.items()
    }


class Spelling(NamedTuple):
    """A run of words that counts for some of the terms."""

    words: tuple[frozenset[int], ...]
    terms: tuple[int, ...]
    weight: float


class Terms:
    """The distinct words that a query seeks: its keywords in the order typed, and then its stop words."""

    def __init__(self, query: Query, rarities: Mapping[str, float], languages: tuple[str, ...]) -> None:
        """`rarities` has the keywords."""
        self._languages = languages
        self.keywords = keywords = list({self.ids(word): word for word in rarities}.values())
        self.typed = list(map(self.ids, query.words)) if len(query.words) <= _LONGEST_PHRASE else []
        """The whole query, if it is short enough to be a name or a phrase."""
        self.numbers = {ids: at for at, ids in enumerate(dict.fromkeys([*map(self.ids, keywords), *self.typed]))}
        self.rarities = np.full(len(self.numbers), _STOP_WORD_RARITY)
        self.rarities[: len(keywords)] = list(map(rarities.__getitem__, keywords))
        self.sequence = [self.numbers[ids] for ids in map(self.ids, query.keywords) if ids in self.numbers]
        """The number of each keyword as it was typed, with repeats."""
        self.spellings = [Spelling((ids,), (number,), 1) for ids, number in self.numbers.items()]
        for typed, words, weight in (
            *(run for each in query.alternatives for run in _runs(each)),
            *(([word], humps(word), _PARTS_WEIGHT) for word in keywords if len(humps(word)) > 1),
        ):
            if words and (meant := [self.numbers[ids] for ids in map(self.ids, typed) if ids in self.numbers]):
                self.spellings.append(Spelling(tuple(map(self.ids, words)), tuple(meant), weight))

    def ids(self, word: str) -> frozenset[int]:
        return _ids(word, self._languages)

    @cached_property
    def forms(self) -> list[frozenset[int]]:
        """Each keyword just as typed."""
        return [frozenset([token_id(form(word))]) for word in self.keywords]

    @cached_property
    def weights(self) -> Floats:
        """Each keyword's share of the query, by its rarity and how often it was typed."""
        count = len(self.keywords)
        repeats = np.bincount(np.array(self.sequence, int), minlength=count)[:count]
        weights: Floats = self.rarities[:count] * np.maximum(repeats, 1)
        return weights / (weights.sum() or 1)


def _runs(other: Alternative) -> list[tuple[tuple[str, ...], list[str], float]]:
    runs = [other.words] if other.is_phrase else [[word] for word in other.words]
    return [(other.typed, run, ALTERNATIVE_WEIGHT * other.share / len(runs)) for run in runs]


@lru_cache(maxsize=4096)
def _ids(word: str, languages: tuple[str, ...]) -> frozenset[int]:
    # A word of marks alone has the gap for its token, and must not be found wherever a passage ends.
    return frozenset(token_id(each.replace(GAP, "")) for each in tokens_of(word, languages))


class Occurrences:
    """Where the first `count` terms stand in a field. Each array has one value for each occurrence."""

    def __init__(self, field: Field, terms: Terms, count: int) -> None:
        self.field, self._count = field, count
        field.expect([each.words[0] for each in terms.spellings if min(each.terms) < count])
        found = [
            (positions, term, each.weight, len(each.words) / len(each.terms))
            for each in terms.spellings
            if min(each.terms) < count and len(positions := field.runs(each.words))
            for term in each.terms
            if term < count
        ]
        runs, numbers, weights, self._widths = zip(*found or [(np.empty(0, np.int64), 0, 1, 1)], strict=True)
        self._sizes = np.array(list(map(len, runs)))
        self.positions: Ints = np.concatenate(runs)
        self.terms: Ints = np.array(numbers).repeat(self._sizes)
        self.owners = field.owners(self.positions)
        self._weights = np.array(weights, float).repeat(self._sizes)
        self.counts = self._table(self.owners, len(field.lengths))
        """How often each entry has each term."""

    @cached_property
    def spans(self) -> "Spans":
        """The values or passages that have a term."""
        gaps = self.field.gaps
        own = gaps.searchsorted(self.positions) - 1
        has_term = np.zeros(len(gaps), bool)
        has_term[own] = True
        numbers, renumbered = has_term.nonzero()[0], np.empty(len(gaps), np.int64)
        renumbered[numbers] = np.arange(len(numbers))
        starts, places = gaps[numbers] + 1, renumbered[own]
        return Spans(
            numbers,
            self.field.owners(starts),
            gaps[numbers + 1] - starts,
            self._table(places, len(numbers)),
            np.bincount(places, np.array(self._widths, float).repeat(self._sizes), len(numbers)).astype(float),
        )

    def _table(self, rows: Ints, size: int) -> Floats:
        cells = np.bincount(rows * self._count + self.terms, self._weights, size * self._count)
        return cells.reshape(size, self._count).astype(float, copy=False)


class Spans(NamedTuple):
    numbers: Ints
    owners: Ints
    lengths: Ints
    counts: Floats
    """How often each span has each term."""
    covered: Floats
    """How many of its tokens are the query's."""


def saturated(counts: Floats, relative_lengths: Floats | float, b: float = 0.75, k1: float = 1.2) -> Floats:
    """Return BM25's term weights, from 0 to 1. There is a row for each text and a column for each term."""
    norms: Floats = np.asarray(k1 * (1 - b) + k1 * b * relative_lengths).reshape(-1, 1)
    return counts / (counts + norms)


def firsts_of_runs(values: NDArray[np.integer]) -> Mask:
    """Mark each value that differs from the one before it."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def best_of(owners: Ints, values: Floats, size: int) -> Floats:
    """Return the highest value of each owner, or 0."""
    best = np.zeros(size)
    np.maximum.at(best, owners, values)
    return best
