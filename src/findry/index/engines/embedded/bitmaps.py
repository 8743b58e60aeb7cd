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
    octets = bits.view(np.uint8)
    if 2 * np.count_nonzero(octets) > len(octets):
        return unpacked(bits).nonzero()[0]
    used = (octets != 0).nonzero()[0]
    places = np.unpackbits(octets.take(used), bitorder="little").view(bool).nonzero()[0]
    entries: Ints = used.take(places >> 3) << 3 | places & 7
    return entries


def population(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum(dtype=np.uint32))
