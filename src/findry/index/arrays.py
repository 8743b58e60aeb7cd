"""Array building blocks. NumPy only: importing SciPy would cost a small sync more than its work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
NO_INTS: Ints = np.empty(0, np.int64)


def fingerprint(text: str) -> int:
    """Return a hash that fits a signed 64-bit column."""
    return xxh3_64_intdigest(text.encode(errors="surrogatepass")) >> 1


def spans(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return every position in each of the ranges, and the number of the range that it lies in."""
    lengths = ends - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - (np.cumsum(lengths) - lengths))[owners], owners


def pieces(array: NDArray[Any], starts: Ints, ends: Ints) -> list[NDArray[Any]]:
    """Return what is left of an array without these ranges, which are in order. Nothing is copied."""
    return [array[start:end] for start, end in zip([0, *ends.tolist()], [*starts.tolist(), None], strict=True)]


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths: row i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    values: NDArray[Any]

    @staticmethod
    def of_lengths(lengths: Sequence[int] | Ints, values: NDArray[Any]) -> "Ragged":
        return Ragged(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), values)

    @staticmethod
    def unpack(rows: Sequence[bytes], kind: type[np.integer] = np.int64) -> "Ragged":
        """Make one from rows of packed integers."""
        values = np.frombuffer(b"".join(rows), kind)
        return Ragged.of_lengths(np.fromiter(map(len, rows), np.int64, len(rows)) // values.itemsize, values)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __add__(self, other: "Ragged") -> "Ragged":
        lengths = np.concatenate([self.lengths, other.lengths])
        return Ragged.of_lengths(lengths, np.concatenate([self.values, other.values]))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def without(self, rows: Ints) -> "Ragged":
        """Return a copy that lacks these rows, which must be in order."""
        values = np.concatenate(pieces(self.values, self.offsets[rows], self.offsets[rows + 1]))
        return Ragged.of_lengths(np.delete(self.lengths, rows), values)

    def take(self, rows: Ints) -> "Ragged":
        starts, ends = self.offsets[rows], self.offsets[rows + 1]
        return Ragged.of_lengths(ends - starts, self.values[spans(starts, ends)[0]])


def components(size: int, left: Ints, right: Ints) -> Ints:
    """Find, for each of `size` nodes, the lowest node that the undirected edges connect it to."""
    labels = np.arange(size)
    while (apart := labels[left] != labels[right]).any():
        left, right = left[apart], right[apart]
        ends = labels[left], labels[right]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while not np.array_equal(jumped := labels[labels], labels):
            labels = jumped
    return labels


@dataclass(frozen=True)
class Lookup:
    """A sorted multimap from 64-bit keys to rows."""

    keys: Ints
    rows: Ints

    @staticmethod
    def of(keys: Ints, rows: Ints) -> "Lookup":
        order = np.argsort(keys, kind="stable")
        return Lookup(keys[order], rows[order])

    def find(self, keys: Ints) -> tuple[Ints, Ints]:
        """Return every row under one of the keys, and the position in `keys` that asked for it."""
        found, asked = spans(self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right"))
        return self.rows[found], asked

    def first(self, keys: Ints) -> Ints:
        """Return one row for each key, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.rows[places], -1)


@dataclass(frozen=True)
class Keys:
    """A list of 64-bit keys that is quick both to search and to add to. A key may repeat."""

    ordered: Ints
    recent: Ints = field(default_factory=lambda: NO_INTS)
    """Those that follow the ordered ones, in the order of their coming."""

    def __len__(self) -> int:
        return len(self.ordered) + len(self.recent)

    @property
    def values(self) -> Ints:
        return np.append(self.ordered, self.recent)

    @cached_property
    def _recent(self) -> Lookup:
        return Lookup.of(self.recent, np.arange(len(self.ordered), len(self)))

    def find(self, keys: Ints) -> tuple[Ints, Ints]:
        """Return every place of one of the keys, and the position in `keys` that asked for it."""
        places, asked = spans(self.ordered.searchsorted(keys), self.ordered.searchsorted(keys, "right"))
        if not len(self.recent):
            return places, asked
        later, asked_later = self._recent.find(keys)
        return np.append(places, later), np.append(asked, asked_later)
