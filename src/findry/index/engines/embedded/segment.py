"""A segment: up to 65,536 entries in one file, which never changes. A manifest lists the segments of a commit."""

import gzip
import mmap
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, count, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from xxhash import xxh3_64

from findry.index.columns import NO_DATE
from findry.index.engines.embedded.postings import Postings, inverted
from findry.index.engines.protocol import SET_FIELDS, TEXT_FIELDS, IndexEntry, IndexKind
from findry.text.chunk_cache import ChunkCache

MOST_ENTRIES = 1 << 16
"""So that a posting takes two bytes."""
MOST_TOKENS = 16_000_000
"""This bounds the memory that writing a segment takes, to about 300 MB."""
MANIFEST = "manifest"
_STEPS = 64
"""Tokens are numbered a quarter of a megabyte at a time, which stays in the processor's cache."""


class SegmentInfo(Struct, frozen=True):
    name: str
    sizes: tuple[int, ...]
    """Of its arrays, in bytes. Each starts at a multiple of eight."""
    checksum: str
    fullness: float
    deleted: bytes = b""
    """The entries that have been deleted since, packed in 16 bits."""

    @property
    def deleted_share(self) -> float:
        return (len(self.deleted) / 2) / (self.sizes[0] / 8)


def read_manifest(folder: Path) -> list[SegmentInfo]:
    # Its frame has a checksum, so that damage cannot bring deleted entries back.
    try:
        return msgspec.msgpack.decode(gzip.decompress((folder / MANIFEST).read_bytes()), type=list[SegmentInfo])
    except (EOFError, zlib.error) as error:
        raise ValueError(f"{MANIFEST} is not as it was written") from error


def write_manifest(folder: Path, segments: list[SegmentInfo]) -> None:
    """Replace the manifest at once, and so that it outlasts a power cut."""
    with open(draft := folder / f"{MANIFEST}.new", "wb") as file:
        file.write(gzip.compress(msgspec.msgpack.encode(segments), 1))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / MANIFEST)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class SegmentBuilder:
    """Gathers entries in memory, with each token as a number."""

    def __init__(self, kind: IndexKind) -> None:
        self._numbers: dict[str, defaultdict[bytes, int]] = {
            field: defaultdict(count().__next__) for field in (*TEXT_FIELDS[kind], *SET_FIELDS)
        }
        self._caches: defaultdict[str, ChunkCache] = defaultdict(ChunkCache)
        self._entries: dict[int, tuple[int, int, int, int, bytes | memoryview, dict[str, bytes]]] = {}
        self._unnumbered: list[dict[str, bytes]] = []
        self._tokens = self._unnumbered_bytes = 0

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def fullness(self) -> float:
        return max(len(self._entries) / MOST_ENTRIES, self._tokens / MOST_TOKENS)

    def add(self, entry: IndexEntry) -> None:
        texts, date = dict(entry.fields), NO_DATE if entry.date is None else entry.date
        self._entries[entry.key] = entry.subject, entry.key, entry.rule, date, entry.term_vector, texts
        self._unnumbered.append(texts)
        self._unnumbered_bytes += sum(map(len, texts.values()))
        if self._unnumbered_bytes > MOST_TOKENS // _STEPS:
            self._number()

    def _number(self) -> None:
        """Replace the tokens of the latest entries by their numbers, a whole field in one call."""
        for field, known in self._numbers.items():
            if holders := [each for each in self._unnumbered if field in each]:
                numbers, bounds = self._caches[field].look_up([each[field] for each in holders], known)
                packed = numbers.astype(np.uint32).tobytes()
                for texts, (start, end) in zip(holders, pairwise((4 * bounds).tolist()), strict=True):
                    texts[field] = packed[start:end]
                self._tokens += len(numbers)
        self._unnumbered, self._unnumbered_bytes = [], 0

    def discard(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._entries.pop(key, None)

    def write(self, folder: Path) -> SegmentInfo:
        self._number()
        name, sizes, checksum = uuid4().hex, [], xxh3_64()
        with open(folder / name, "wb") as file:
            for array in self._arrays():
                for data in (array.data, bytes(-array.nbytes % 8)):
                    file.write(data)
                    checksum.update(data)
                sizes.append(array.nbytes)
            file.flush()
            os.fsync(file.fileno())
        return SegmentInfo(name, tuple(sizes), checksum.hexdigest(), self.fullness)

    def _arrays(self) -> Iterator[NDArray[Any]]:
        *columns, vectors, texts = zip(*sorted(self._entries.values(), key=itemgetter(0)), strict=True)
        yield from (np.array(each, np.int64) for each in (*columns, [0, *accumulate(map(len, vectors))]))
        yield np.frombuffer(b"".join(vectors), np.uint8)
        for field, numbers in self._numbers.items():
            yield from inverted(
                numbers, [each.get(field, b"") for each in texts], has_positions=field not in SET_FIELDS
            )


class Segment:
    """A segment's file, mapped. Its entries are in order of subject."""

    def __init__(self, folder: Path, kind: IndexKind, info: SegmentInfo) -> None:
        with open(folder / info.name, "rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
        *starts, end = accumulate((size + -size % 8 for size in info.sizes), initial=0)
        if end != len(data):
            raise ValueError(f"{info.name} is not as it was written")
        arrays = (data[start : start + size] for start, size in zip(starts, info.sizes, strict=True))
        self.subjects, self.keys, self.rules, self.dates = (np.frombuffer(next(arrays), np.int64) for _ in range(4))
        self._vector_offsets, self._vectors = next(arrays).cast("q"), next(arrays)
        self.fields: Mapping[str, Postings] = {
            field: Postings(arrays, has_positions=field not in SET_FIELDS)
            for field in (*TEXT_FIELDS[kind], *SET_FIELDS)
        }

    def term_vector(self, entry: int) -> memoryview:
        return self._vectors[self._vector_offsets[entry] : self._vector_offsets[entry + 1]]

    def copy_to(self, builder: SegmentBuilder, deleted: bytes) -> None:
        """Add all entries but the deleted ones."""
        texts = {field: postings.texts() for field, postings in self.fields.items()}
        columns = np.column_stack([self.keys, self.subjects, self.rules, self.dates]).tolist()
        for at in np.delete(np.arange(len(columns)), np.frombuffer(deleted, np.uint16)).tolist():
            key, subject, rule, date = columns[at]
            fields = {field: b" ".join(each[at]) for field, each in texts.items() if each[at]}
            builder.add(IndexEntry(key, subject, rule, date, fields, self.term_vector(at)))
