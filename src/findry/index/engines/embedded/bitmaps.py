"""Sets of entries, as one bit for each."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import Ints, Mask

Bits = NDArray[np.uint64]
"""There are as many as `blank` has values. Nobody changes them, since they are cached."""


def blank(size: int) -> Mask:
    """Return a false value for each entry, and more up to a whole word."""
    return np.zeros(size // 64 * 64 + 64, bool)


def packed(mask: Mask) -> Bits:
    return np.packbits(mask, bitorder="little").view(np.uint64)


def unpacked(bits: Bits) -> Mask:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)


def bits_of(size: int, lists: Iterable[Ints]) -> Bits:
    mask = blank(size)
    for entries in lists:
        mask[entries] = True
    return packed(mask)


def members(bits: Bits) -> Ints:
    words = (bits != 0).nonzero()[0]
    if 4 * len(words) > len(bits):
        return unpacked(bits).nonzero()[0]
    places = unpacked(bits[words]).nonzero()[0]
    entries: Ints = words[places >> 6] << 6 | places & 63
    return entries


def population(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum(dtype=np.uint32))
