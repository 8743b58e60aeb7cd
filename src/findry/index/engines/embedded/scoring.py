"""BM25 over whole lists of postings, and the best of many scores."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property

from findry.index.arrays import NO_INTS, Ints, Mask
from findry.index.engines.embedded.bitmaps import Bits, bits_of, members, unpacked
from findry.index.engines.embedded.entries import Entries
from findry.index.engines.protocol import EVERYTHING, K1, AllOf, AnyOf, B, Clause, Constant, Phrase, Prefix, Term

Scores = NDArray[np.float32]


class Scorer:
    """Scores those of the `wanted` entries that match. `mean_length` gives that of a field."""

    def __init__(self, entries: Entries, wanted: Bits, mean_length: Callable[[str], float]) -> None:
        self._entries, self._wanted, self._mean_length = entries, wanted, mean_length

    def best(self, clause: Clause, depth: int) -> tuple[Ints, Scores]:
        """Return the best entries and their scores, in order."""
        totals, listed, room = np.zeros(size := self._entries.size, np.float32), [NO_INTS], 2 * size
        for entries, scores in self._parts(clause):
            np.add.at(totals, entries, scores)
            listed.append(entries)
            if (room := room - len(entries)) < 0:
                # However many words a query has, its lists take no more memory than a few would.
                listed, room = [members(bits_of(size, listed))], 2 * size
        # An entry may be in each of the lists.
        entries = np.concatenate(listed)
        entries = np.unique(entries[_among_highest(totals.take(entries), depth * len(listed))])
        scores = totals[entries]
        order = highest(self._entries, entries, scores, depth)
        return entries[order], scores[order]

    def _parts(self, clause: Clause) -> Iterator[tuple[Ints, Scores]]:
        """Yield lists of entries with what each adds to their scores. Every match is in one at least."""
        match clause:
            case AnyOf(clauses):
                for each, repeats in Counter(clauses).items():
                    for entries, scores in self._parts(each):
                        yield entries, scores * repeats if repeats > 1 else scores
            case AllOf(scored, required, excluded):
                # A single clause yields only its own matches anyway.
                limits = AllOf(scored if len(scored) > 1 else (), required, excluded)
                if (wanted := self._wanted & self._entries.matching(limits)).any():
                    within = Scorer(self._entries, wanted, self._mean_length)
                    yield from within._parts(AnyOf(scored) if scored else Constant(EVERYTHING, 0))
            case Term(field, _, weight) | Phrase(field, _, weight):
                entries, frequencies = self._entries.postings(clause)
                if len(kept := self._is_wanted.take(entries).nonzero()[0]) < len(entries):
                    entries, frequencies = entries.take(kept), frequencies.take(kept)
                if len(entries):
                    counts, lengths = frequencies.astype(np.float32), self._entries.column(field).take(entries)
                    norms = lengths * (K1 * B / self._mean_length(field)) + K1 * (1 - B)
                    yield entries, counts / (counts + norms) * (weight * (K1 + 1))
            case _:
                entries = members(self._wanted & self._entries.matching(clause))
                score = clause.score if type(clause) is Constant else type(clause) is Prefix
                yield entries, np.full(len(entries), score, np.float32)

    @cached_property
    def _is_wanted(self) -> Mask:
        return unpacked(self._wanted)


def highest(every: Entries, entries: Ints, values: NDArray[Any], depth: int) -> Ints:
    """Return the positions of the highest values, in order. Ties go to the entry with the lowest subject."""
    kept = _among_highest(values, depth)
    order: Ints = kept[np.lexsort([~every.column("subjects")[entries[kept]], values[kept]])[::-1][:depth]]
    return order


def _among_highest(values: NDArray[Any], depth: int) -> Ints:
    """Return the positions of so many of the highest values, and of any that tie with the last."""
    if not 0 < depth < len(values):
        return np.arange(len(values))
    return np.flatnonzero(values >= np.partition(values, -depth)[-depth])
