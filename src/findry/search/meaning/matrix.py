"""Every passage's vector in memory-mapped files, in order of document id, and finding the nearest of them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import Ints, Mask, spans
from findry.search.meaning.encoder import Vector, unit

Codes = NDArray[np.int8]

EXACT_PASSAGES = 30_000
"""Up to this many are all compared with the query. Of more, sign bits choose which are."""

_LEAST_SHORTLIST = 10_000
_BLOCK = 512
_SIGN_BLOCK = 32_768


def quantised(vectors: Vector) -> Codes:
    """Round vectors to eight bits. Only the direction counts, so each is stretched to use them all."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.rint(vectors * (127 / largest)).astype(np.int8)  # type: ignore[no-any-return]


def _words(bits: Mask) -> NDArray[np.uint64]:
    return np.packbits(np.pad(bits, [(0, 0), (0, -bits.shape[1] % 64)]), axis=1).view(np.uint64)


@dataclass(frozen=True)
class Matrix:
    """A document's place in `ids` is its slot. One with no text has a slot, but no passages."""

    ids: Ints
    offsets: Ints
    """The passages of slot i are those from `offsets[i]` up to `offsets[i + 1]`."""
    starts: NDArray[np.int32]
    codes: Codes
    scales: Vector
    """What gives each passage's codes a length of 1."""
    signs: NDArray[np.uint64]
    """On which side of the mean each passage lies: a row for every 64 dimensions, a column for each passage."""

    @staticmethod
    def write(
        folder: Path, ids: Ints, offsets: Ints, starts: NDArray[Any], dimensions: int, blocks: Iterable[Codes]
    ) -> None:
        """Write a matrix into a new folder. `blocks` are the passages' codes in order, a few at a time."""
        folder.mkdir(parents=True)
        count = len(starts)
        # Not written through a mapping, where a full disk would kill the process.
        with open(folder / "codes.npy", "wb") as file:
            header = {"descr": "|i1", "fortran_order": False, "shape": (count, dimensions)}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(block.tobytes() for block in blocks)
        codes = np.asarray(np.load(folder / "codes.npy", mmap_mode="r"))
        # Some models put all vectors in a narrow cone, where signs around zero would tell few of them apart.
        sample = unit(codes[:: max(1, count // 10_000)])
        centre = sample.sum(axis=0) / max(1, len(sample))
        scales, signs = np.empty(count, np.float32), np.empty((-(-dimensions // 64), count), np.uint64)
        for first in range(0, count, _BLOCK):
            part = slice(first, first + _BLOCK)
            vectors = codes[part].astype(np.float32)
            scales[part] = 1 / np.maximum(np.linalg.norm(vectors, axis=1), 1)
            signs[:, part] = _words(vectors * scales[part, None] > centre).T
        rest = {"ids": ids, "offsets": offsets, "starts": starts, "scales": scales, "signs": signs}
        for name, array in rest.items():
            np.save(folder / f"{name}.npy", array)

    @staticmethod
    def load(folder: Path) -> "Matrix | None":
        """Map a matrix, or return None if it is missing or cut short."""
        try:
            arrays = [np.asarray(np.load(folder / f"{field.name}.npy", mmap_mode="r")) for field in fields(Matrix)]
        except (OSError, ValueError, EOFError):
            return None
        return Matrix(*arrays)

    def holds(self, ids: Ints, passage_counts: Ints) -> Mask:
        """Tell which documents have all their vectors here. One that had only its outline may have more now."""
        is_held: Mask = np.isin(ids, self.ids)
        is_held[is_held] = np.diff(self.offsets)[self.ids.searchsorted(ids[is_held])] == passage_counts[is_held]
        return is_held

    def passages(self, slots: Ints) -> tuple[Ints, Ints]:
        """Return the passages of some slots, each with the position that asked for it."""
        return spans(self.offsets[slots], self.offsets[slots + 1])

    def vectors(self, passages: Ints) -> Vector:
        return self.codes[passages] * self.scales[passages, None]

    def similarities(self, vector: Vector, passages: Ints) -> Vector:
        result = np.empty(len(passages), np.float32)
        # Blocks that stay in the processor's cache.
        for first in range(0, len(passages), _BLOCK):
            part = slice(first, first + _BLOCK)
            result[part] = self.codes.take(passages[part], axis=0).astype(np.float32) @ vector
        return result * self.scales[passages]

    def nearest(self, vector: Vector, allowed: Mask, depth: int) -> tuple[Ints, Vector]:
        """Return the slots with the most similar of the allowed passages, the best first."""
        if (count := np.count_nonzero(allowed)) <= EXACT_PASSAGES:
            passages = np.flatnonzero(allowed)
        else:
            passages = self._shortlist(vector, allowed, max(_LEAST_SHORTLIST, int(count) // 64, 64 * depth))
        slots = self.offsets.searchsorted(passages, "right") - 1
        firsts = np.flatnonzero(np.diff(slots, prepend=-1))
        best = np.maximum.reduceat(self.similarities(vector, passages), firsts)
        chosen = np.sort(np.argpartition(-best, depth)[:depth]) if len(best) > depth else np.arange(len(best))
        chosen = chosen[np.argsort(-best[chosen], kind="stable")]
        return slots[firsts[chosen]], best[chosen]

    def _shortlist(self, vector: Vector, allowed: Mask, size: int) -> Ints:
        """Return the allowed passages whose signs differ least from the query's. Hidden ones take no place."""
        # A dimension in which the query is near zero says little, yet would count as much as any other.
        query, telling = _words(np.array([vector > 0, np.abs(vector) >= np.median(np.abs(vector))]))
        distances = np.zeros(len(allowed), np.uint16)
        for first in range(0, len(allowed), _SIGN_BLOCK):
            part = slice(first, first + _SIGN_BLOCK)
            for row, word, mask in zip(self.signs, query, telling, strict=True):
                distances[part] += np.bitwise_count((row[part] ^ word) & mask)
        counts = np.bincount(distances[allowed]).cumsum()
        return np.flatnonzero((distances <= counts.searchsorted(size)) & allowed)
