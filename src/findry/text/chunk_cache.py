"""Looking up the chunks of a long text without making a Python object of each, which is most of a dict's cost."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

_KEY_BYTES, _SLOT_BITS = 16, 17
_KEY = np.dtype(f"V{_KEY_BYTES}")
_MASKS = (np.tri(_KEY_BYTES + 1, _KEY_BYTES, -1, np.uint8) * 0xFF).view(np.uint64)
"""For each length, the bytes of a key that a chunk fills."""
_SPACES = np.frombuffer(b" " * 8, np.uint64)[0]
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)

Numbers = NDArray[np.int64]


class ChunkCache:
    """A direct-mapped cache in front of a mapping. A chunk is its own key, so a long one is never found here."""

    def __init__(self) -> None:
        self._keys = np.zeros((1 << _SLOT_BITS, 2), np.uint64)
        self._numbers = np.zeros(1 << _SLOT_BITS, np.int64)

    def look_up(self, texts: Sequence[bytes], mapping: Mapping[bytes, int]) -> tuple[Numbers, Numbers]:
        """Return the numbers of the chunks between the texts' spaces, and the bounds of each text among them."""
        text = b" ".join([b"", *texts, b" " * _KEY_BYTES])
        is_space = np.frombuffer(text, np.uint8) == ord(" ")
        starts, ends = np.flatnonzero(is_space[1:] != is_space[:-1]).reshape(-1, 2).T.copy() + 1

        def from_mapping(places: Numbers) -> list[int]:
            spans = zip(starts[places].tolist(), ends[places].tolist(), strict=True)
            return [mapping[text[start:end]] for start, end in spans]

        keys = np.ndarray(len(text) - _KEY_BYTES, _KEY, text, 0, (1,))[starts].view(np.uint64).reshape(-1, 2)
        keys ^= _SPACES  # No byte of a chunk is then zero, as those after its end are, and those of an empty slot.
        keys &= _MASKS.take(ends - starts, axis=0, mode="clip")
        slots = ((keys[:, 0] * _MIXERS[0] + keys[:, 1] * _MIXERS[1]) >> 64 - _SLOT_BITS).view(np.int64)
        is_long, numbers = ends - starts > _KEY_BYTES, self._numbers.take(slots)

        missed = np.flatnonzero(self._differ(slots, keys) & ~is_long)
        taken, firsts = np.unique(slots[missed], return_index=True)
        self._numbers[taken], self._keys[taken] = from_mapping(missed[firsts]), keys[missed[firsts]]
        numbers[missed] = self._numbers.take(slots[missed])
        # Of two new chunks that share a slot, only the first has got it.
        left = np.concatenate([missed[self._differ(slots[missed], keys[missed])], np.flatnonzero(is_long)])
        numbers[left] = from_mapping(left)
        return numbers, starts.searchsorted(running_totals(np.fromiter(map(len, texts), np.int64, len(texts)) + 1))

    def _differ(self, slots: Numbers, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        differences = self._keys.take(slots, axis=0) ^ keys
        return (differences[:, 0] | differences[:, 1]) != 0  # type: ignore[no-any-return]


def running_totals(values: Numbers) -> Numbers:
    """Return the sum of the values before each, and last that of all."""
    totals = np.zeros(len(values) + 1, np.int64)
    values.cumsum(out=totals[1:])
    return totals
