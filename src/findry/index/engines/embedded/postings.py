"""One field of one segment: its dictionary, and the entries and positions at which each token stands."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from findry.index.arrays import Ints, Mask

Frequencies = NDArray[np.uint8]
token_hash = xxh3_64_intdigest
_MOST_FREQUENT = 255
"""BM25 has long since saturated."""


def inverted(
    numbers: Mapping[bytes, int], text: Iterable[bytes], lengths: Ints, *, has_positions: bool
) -> Iterator[NDArray[Any]]:
    """Yield the arrays that `Postings` reads. The text is all entries' `numbers`, packed in 32 bits, in any pieces."""
    tokens = sorted(numbers)
    hashes = np.fromiter(map(token_hash, tokens), np.uint64, len(tokens))
    yield from (np.sort(hashes), hashes.argsort().astype(np.uint32))
    buckets = (hashes >> (shift := _shift(len(tokens)))).astype(np.int64)
    yield _offsets(np.bincount(buckets, minlength=1 << 64 - shift))
    yield np.frombuffer(b" ".join([*tokens, b""]), np.uint8)
    yield _offsets(np.fromiter(map(len, tokens), np.int64, len(tokens)) + 1)

    # One sort of pairs of token and position, each packed in a number, inverts the whole field.
    ranks = np.arange(len(tokens) + 1, dtype=np.uint64) << 32
    by_number = np.empty(len(tokens), np.uint64)
    by_number[list(map(numbers.__getitem__, tokens))] = ranks[:-1]
    del tokens, numbers
    pairs, end = np.empty(lengths.sum(), np.uint64), 0
    for piece in text:
        start, end = end, end + len(piece) // 4
        pairs[start:end] = by_number.take(np.frombuffer(piece, np.uint32)) | np.arange(start, end, dtype=np.uint64)
    pairs.sort()
    position_offsets, positions = pairs.searchsorted(ranks).astype(np.uint32), pairs.astype(np.uint32)
    del pairs
    owners = np.arange(len(lengths), dtype=np.uint16).repeat(lengths)[positions]
    is_first = np.ones(len(owners) + 1, bool)
    np.not_equal(owners[1:], owners[:-1], out=is_first[1:-1])
    is_first[position_offsets] = True
    starts = is_first.nonzero()[0].astype(np.uint32)
    yield from (starts.searchsorted(position_offsets).astype(np.uint32), entries := owners[is_first[:-1]])
    yield _offsets(lengths if has_positions else np.bincount(entries, minlength=len(lengths)))
    if has_positions:
        yield np.diff(starts).clip(max=_MOST_FREQUENT).astype(np.uint8)
        yield from (position_offsets, positions)


def _shift(tokens: int) -> int:
    """Return how many of a hash's bits to drop for its bucket. With a few to a bucket, a lookup reads little memory."""
    return 63 - (tokens // 8).bit_length()


def _offsets(lengths: Ints) -> NDArray[np.uint32]:
    return np.append(0, lengths.cumsum()).astype(np.uint32)


class Postings:
    """Tokens are numbered in alphabetical order. Positions run on from one entry to the next."""

    def __init__(self, arrays: Iterator[memoryview], *, has_positions: bool) -> None:
        # Single values are read several times faster from a memoryview than from an array.
        self._hashes, self._numbers = next(arrays).cast("Q"), next(arrays).cast("I")
        self.size = len(self._hashes)
        self._buckets, self._shift = next(arrays).cast("I"), _shift(self.size)
        self._text, self._text_offsets = next(arrays), next(arrays).cast("I")
        self._offsets, self._entries = next(arrays).cast("I"), np.frombuffer(next(arrays), np.uint16)
        self.starts = np.frombuffer(next(arrays), np.uint32)
        """Each entry's first position, and the end of the last entry."""
        self._has_positions = has_positions
        if has_positions:
            self._frequencies = np.frombuffer(next(arrays), np.uint8)
            self._position_offsets, self._positions = next(arrays).cast("I"), np.frombuffer(next(arrays), np.uint32)

    def number(self, hashed: int) -> int | None:
        """Find a token by its `token_hash`."""
        bucket = hashed >> self._shift
        place = bisect_left(self._hashes, hashed, self._buckets[bucket], end := self._buckets[bucket + 1])
        return self._numbers[place] if place < end and self._hashes[place] == hashed else None

    def count(self, number: int) -> int:
        return self._offsets[number + 1] - self._offsets[number]

    def starting_with(self, start: bytes) -> range:
        def token(number: int) -> bytes:
            return bytes(self._text[self._text_offsets[number] : self._text_offsets[number + 1] - 1])

        every = range(self.size)
        # No character of UTF-8 has the highest byte.
        return range(bisect_left(every, start, key=token), bisect_left(every, start + b"\xff", key=token))

    def tokens(self, numbers: range) -> list[bytes]:
        return bytes(self._text[self._text_offsets[numbers.start] : self._text_offsets[numbers.stop]]).split()

    def entries(self, first: int, end: int) -> NDArray[np.uint16]:
        """Return the entries that hold each of a range of tokens, one list after another."""
        return self._entries[self._offsets[first] : self._offsets[end]]

    def frequencies(self, number: int) -> Frequencies:
        start, end = self._offsets[number], self._offsets[number + 1]
        return self._frequencies[start:end] if self._has_positions else np.ones(end - start, np.uint8)

    def holders(self, numbers: range, is_counted: Mask) -> Ints:
        """Count, for each of the tokens, the entries that hold it."""
        offsets = np.asarray(self._offsets[numbers.start : numbers.stop + 1], np.int64)
        counted = is_counted[self.entries(numbers.start, numbers.stop)].nonzero()[0]
        holders: Ints = np.diff(counted.searchsorted(offsets - offsets[0]))
        return holders

    def phrase(self, numbers: Sequence[int]) -> Ints:
        """Return the entry of each place where these tokens follow one another, in order."""
        offsets = self._position_offsets
        lists = [(self._positions[offsets[each] : offsets[each + 1]], at) for at, each in enumerate(numbers)]
        (rarest, shift), *others = sorted(lists, key=lambda each: len(each[0]))
        # A start before the first position wraps around to one that no token has.
        starts = rarest - np.uint32(shift)
        for positions, shift in others:
            wanted = starts + np.uint32(shift)
            starts = starts[positions.take(positions.searchsorted(wanted), mode="clip") == wanted]
        after = self.starts.searchsorted(starts, "right")
        owners: Ints = after[starts + len(numbers) <= self.starts[after]] - 1
        return owners

    def texts(self) -> list[list[bytes]]:
        """Return each entry's tokens again, for merging."""
        tokens = np.array(self.tokens(range(self.size)), object)
        if self._has_positions:
            in_order = np.empty(len(self._positions), object)
            in_order[self._positions] = tokens.repeat(np.diff(self._position_offsets))
        else:
            in_order = tokens.repeat(np.diff(self._offsets))[self._entries.argsort(kind="stable")]
        return [in_order[start:end].tolist() for start, end in pairwise(self.starts.tolist())]
