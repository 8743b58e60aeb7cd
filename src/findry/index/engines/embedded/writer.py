"""Writes one index: new segments, deletions from old ones, and merges of small ones."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from math import log
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from findry.index.arrays import Ints
from findry.index.engines.embedded.segment import (
    MANIFEST,
    Segment,
    SegmentBuilder,
    SegmentInfo,
    read_manifest,
    write_manifest,
)
from findry.index.engines.protocol import IndexEntry, IndexKind
from findry.store.integrity import damage

_MERGED_AT_ONCE = 4
"""So many segments of about one size make one of the next size."""
_MOST_DELETED = 0.3


class EmbeddedWriter:
    def __init__(self, folder: Path, kind: IndexKind) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._kind = folder, kind
        self._segments = read_manifest(folder) if (folder / MANIFEST).exists() else []
        self._builder = SegmentBuilder(folder, kind)
        self._doomed: list[int] = []
        """Keys to delete from the segments, at the latest before the next one joins them."""
        # Sorting needs no interpreter lock, so a full segment is written while the next one fills.
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[SegmentInfo] | None = None

    def add(self, entry: IndexEntry) -> None:
        self._builder.add(entry)
        if self._builder.fullness >= 1:
            self._flush()

    def delete(self, keys: Iterable[int]) -> None:
        self._doomed += (doomed := list(keys))
        self._builder.discard(doomed)

    def _flush(self) -> None:
        self._settle()
        if self._builder:
            self._writing = self._thread.submit(self._builder.write)
        else:
            self._builder.close()
        self._builder = SegmentBuilder(self._folder, self._kind)

    def _settle(self) -> None:
        """Wait for the segment that is being written, and apply the deletions."""
        if self._writing:
            self._segments.append(self._writing.result())
        if self._doomed:
            doomed = np.array(self._doomed, np.int64)
            self._segments = [self._without(each, doomed) for each in self._segments]
        self._writing, self._doomed = None, []

    def _without(self, info: SegmentInfo, keys: Ints) -> SegmentInfo:
        is_deleted = np.isin(Segment(self._folder, self._kind, info).keys, keys)
        is_deleted[np.frombuffer(info.deleted, np.uint16)] = True
        return replace(info, deleted=is_deleted.nonzero()[0].astype(np.uint16).tobytes())

    def commit(self) -> None:
        self._flush()
        self._settle()
        while merged := _due_for_merging(self._segments):
            for info in merged:
                self._segments.remove(info)
                if info.deleted_share < 1:
                    self._checked(info).copy_to(self._builder, info.deleted)
            self._flush()
            self._settle()
        write_manifest(self._folder, self._segments)

    def _checked(self, info: SegmentInfo) -> Segment:
        """A merge would give damage a fresh checksum, and so hide it for good."""
        try:
            info.check(self._folder)
        except ValueError as error:
            raise damage(error) from None
        return Segment(self._folder, self._kind, info)

    def close(self) -> None:
        self._thread.shutdown()
        self._builder.close()


def _due_for_merging(segments: list[SegmentInfo]) -> list[SegmentInfo]:
    """Choose segments that fit into one. Each entry is copied only a few times, however small the commits are."""
    by_size = defaultdict(list)
    for each in segments:
        if each.deleted_share > _MOST_DELETED:
            return [each]
        by_size[int(-log(each.fullness, _MERGED_AT_ONCE))].append(each)
    crowded = (alike for size, alike in by_size.items() if size > 0 and len(alike) >= _MERGED_AT_ONCE)
    return next(crowded, [])[:_MERGED_AT_ONCE]
