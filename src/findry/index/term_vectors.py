"""Term vectors: each entry's tokens as numbers, in order. Evidence is measured on them, and not by the engine."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property
from xxhash import xxh32_intdigest

from findry.index.arrays import Ints, Mask
from findry.text.words import GAP

TermVector = Mapping[str, bytes | memoryview]
"""Packed 32-bit numbers by field. A field of several values has a gap before each and after the last."""

GAP_ID = xxh32_intdigest(GAP.encode())
GAPS = frozenset([GAP_ID])
_MOST_PASSES, _SHORT_FIELD = 12, 50_000
unpack_vector = msgspec.msgpack.Decoder(dict[str, memoryview]).decode
"""Its fields are views of the packed bytes, so that a long text is not copied."""


def token_id(token: str) -> int:
    """Return the number that the analyzer's `token_ids` packs for this token."""
    return xxh32_intdigest(token.encode())


def pack_vector(fields: TermVector) -> bytes:
    return msgspec.msgpack.encode({name: ids for name, ids in fields.items() if ids})


class Field:
    """A field of several entries, laid end to end. A span is a value or a passage: what lies between two gaps.

    With several names, each field's entries follow those of the one before, so that one pass reads them all.
    """

    def __init__(self, vectors: Sequence[TermVector], *names: str) -> None:
        packed = [each.get(name, b"") for name in names for each in vectors]
        self.tokens: NDArray[np.uint32] = np.frombuffer(b"".join(packed), np.uint32)
        self.lengths: Ints = np.fromiter(map(len, packed), np.int64, len(packed)) // 4
        self.ends = self.lengths.cumsum()
        self._positions: dict[frozenset[int], Ints] = {}

    def positions(self, ids: frozenset[int]) -> Ints:
        """Return where any of these tokens stands, in order."""
        if (found := self._positions.get(ids)) is None:
            found = self._positions[ids] = _is_among(self.tokens, ids).nonzero()[0]
        return found

    def expect(self, words: Collection[frozenset[int]]) -> None:
        """Find many words in one pass, where that is quicker than a pass for each."""
        if len(self.tokens) <= _SHORT_FIELD or len(words) < 2:
            return
        if len(wanted := frozenset().union(*words)) > _MOST_PASSES:
            table = np.zeros(1 << 16, bool)
            table[np.array(list(wanted)) & 0xFFFF] = True
            likely = table.take(self.tokens.astype(np.uint16)).nonzero()[0]
        else:
            likely = _is_among(self.tokens, wanted).nonzero()[0]
        tokens = self.tokens[likely]
        self._positions |= {ids: likely[_is_among(tokens, ids)] for ids in words}

    def runs(self, words: Sequence[frozenset[int]], pivot: int = 0) -> Ints:
        """Return where the words start to stand one after another. `pivot` is the one to look for, best the rarest."""
        if len(starts := self.positions(words[pivot])) == 0 or len(words) == 1:
            return starts
        starts = starts - pivot
        for offset, ids in enumerate(words):
            if offset != pivot and not len(starts := starts[self.holds(starts + offset, ids)]):
                return starts
        return starts[(starts >= 0) & (starts + len(words) <= len(self.tokens))]

    def holds(self, positions: Ints, ids: frozenset[int]) -> Mask:
        """Tell whether one of these tokens stands at each position. One outside the field counts as its nearest."""
        return _is_among(self.tokens.take(positions, mode="clip"), ids)

    def owners(self, positions: Ints) -> Ints:
        """Return the number of the entry that each position lies in."""
        return self.ends.searchsorted(positions, "right")

    @cached_property
    def gaps(self) -> Ints:
        """Span `n` starts after `gaps[n]` and ends before `gaps[n + 1]`. The end of the field counts as one."""
        return np.concatenate([self.positions(GAPS), [len(self.tokens)]])


def _is_among(tokens: NDArray[np.uint32], ids: Iterable[int]) -> Mask:
    # A word has a stem or two, and comparing is far quicker than a lookup.
    first, *others = ids
    found: Mask = tokens == first
    for each in others:
        found |= tokens == each
    return found
