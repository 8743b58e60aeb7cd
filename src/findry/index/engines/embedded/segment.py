"""A segment: up to 65,536 entries in one file, which never changes. A manifest lists the segments of a commit."""

import ctypes
import gzip
import mmap
import os
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate, count
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

import msgspec
import numpy as np
from msgspec import Struct
from xxhash import xxh3_64

from findry.index.arrays import Ints
from findry.index.columns import NO_DATE
from findry.index.engines.embedded.postings import Postings, inverted
from findry.index.engines.protocol import SET_FIELDS, TEXT_FIELDS, IndexEntry, IndexKind
from findry.limits import MEGABYTE
from findry.store.integrity import checksum_of
from findry.text.chunk_cache import ChunkCache, running_totals

MOST_ENTRIES = 1 << 16
"""So that a posting takes two bytes."""
MOST_TOKENS = 16_000_000
MOST_TERMS = 1_000_000
"""Tokens take about 15 bytes each while their field is inverted, and distinct ones 130 until the segment is written."""
MANIFEST = "manifest"
_STEPS = 64
"""Tokens are numbered a quarter of a megabyte at a time, which stays in the processor's cache."""
_GATHERED_AT_ONCE = 1024
_VECTORS = "term vectors"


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

    def check(self, folder: Path) -> None:
        """Read the whole file, and raise OSError or ValueError for damage."""
        if checksum_of(folder / self.name) != self.checksum:
            raise ValueError(f"{self.name} is not as it was written")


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
    """Gathers entries. Their term vectors, and their tokens as numbers, wait in a file that has no name."""

    def __init__(self, folder: Path, kind: IndexKind) -> None:
        self._folder = folder
        self._numbers: dict[str, defaultdict[bytes, int]] = {
            field: defaultdict(count().__next__) for field in (*TEXT_FIELDS[kind], *SET_FIELDS)
        }
        self._caches: defaultdict[str, ChunkCache] = defaultdict(ChunkCache)
        self._places: dict[int, int] = {}
        """For each key that was not discarded, how many entries came before it."""
        self._columns = array("q")
        self._spool = TemporaryFile(buffering=MEGABYTE, dir=folder)  # noqa: SIM115
        self._spooled = self._spool.write(b" ")  # An empty file cannot be mapped.
        self._bounds: defaultdict[str, list[Ints]] = defaultdict(list)
        """For each field and each batch of entries, where their parts begin and end in the spool."""
        self._unnumbered: list[IndexEntry] = []
        self._tokens = self._terms = self._unnumbered_bytes = 0

    def __len__(self) -> int:
        return len(self._places)

    @property
    def fullness(self) -> float:
        return max(len(self._places) / MOST_ENTRIES, self._tokens / MOST_TOKENS, self._terms / MOST_TERMS)

    def add(self, entry: IndexEntry) -> None:
        self._places[entry.key] = len(self._columns) // 4
        self._columns.extend((entry.subject, entry.key, entry.rule, NO_DATE if entry.date is None else entry.date))
        self._unnumbered.append(entry)
        self._unnumbered_bytes += sum(map(len, entry.fields.values()))
        if self._unnumbered_bytes > MOST_TOKENS // _STEPS:
            self._number()

    def _number(self) -> None:
        """Move the latest entries to the spool, numbering the tokens of a whole field in one call."""
        entries, self._unnumbered, self._unnumbered_bytes = self._unnumbered, [], 0
        vectors = [each.term_vector for each in entries]
        self._set_aside(_VECTORS, b"".join(vectors), running_totals(np.fromiter(map(len, vectors), np.int64)))
        for field, known in self._numbers.items():
            if any(texts := [each.fields.get(field, b"") for each in entries]):
                numbers, bounds = self._caches[field].look_up(texts, known)
                self._set_aside(field, numbers.astype(np.uint32).tobytes(), 4 * bounds)
                self._tokens += len(numbers)
            else:
                self._set_aside(field, b"", np.zeros(len(entries) + 1, np.int64))
        self._terms = sum(map(len, self._numbers.values()))

    def _set_aside(self, field: str, data: bytes, bounds: Ints) -> None:
        self._bounds[field].append(bounds + self._spooled)
        self._spooled += self._spool.write(data)

    def discard(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._places.pop(key, None)

    def write(self) -> SegmentInfo:
        """Write the segment, which uses the builder up."""
        name, sizes, checksum = uuid4().hex, [], xxh3_64()
        with self._spool, open(self._folder / name, "wb") as file:
            self._number()
            self._caches.clear()
            self._spool.flush()
            for pieces in self._arrays(mmap.mmap(self._spool.fileno(), 0, prot=mmap.PROT_READ)):
                sizes.append(0)
                for piece in pieces:
                    sizes[-1] += file.write(piece)
                    checksum.update(piece)
                file.write(padding := bytes(-sizes[-1] % 8))
                checksum.update(padding)
            file.flush()
            os.fsync(file.fileno())
        return SegmentInfo(name, tuple(sizes), checksum.hexdigest(), self.fullness)

    def close(self) -> None:
        # On a full disk, closing fails to write what is no longer wanted.
        with suppress(OSError):
            self._spool.close()

    def _arrays(self, spool: mmap.mmap) -> Iterator[Iterable[bytes | memoryview]]:
        """Yield each array of the file as its pieces."""
        columns, order = np.array(self._columns).reshape(-1, 4), np.fromiter(self._places.values(), np.int64)
        order = order[columns[order, 0].argsort(kind="stable")]
        yield from ([column[order].data] for column in columns.T)
        sizes, pieces = _gathered(spool, self._bounds.pop(_VECTORS), order)
        yield from ([running_totals(sizes).data], pieces)
        for field in list(self._numbers):
            sizes, pieces = _gathered(spool, self._bounds.pop(field), order)
            arrays = inverted(self._numbers.pop(field), pieces, sizes // 4, has_positions=field not in SET_FIELDS)
            yield from ([each.data] for each in arrays)
            if sizes.sum() > MEGABYTE:
                _release_freed_memory()


def _release_freed_memory() -> None:
    """Give freed blocks back to the system. glibc would keep them for this thread, which is mostly idle."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _gathered(spool: mmap.mmap, bounds: list[Ints], order: Ints) -> tuple[Ints, Iterator[bytes]]:
    """Return the sizes of the entries' parts in this order, and the parts themselves, joined a few at a time."""
    starts, ends = (np.concatenate([each[side] for each in bounds])[order] for side in (slice(-1), slice(1, None)))

    def pieces() -> Iterator[bytes]:
        spans = np.column_stack([starts, ends])[starts < ends]
        for at in range(0, len(spans), _GATHERED_AT_ONCE):
            yield b"".join([spool[start:end] for start, end in spans[at : at + _GATHERED_AT_ONCE].tolist()])
            spool.madvise(mmap.MADV_DONTNEED)

    return ends - starts, pieces()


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
