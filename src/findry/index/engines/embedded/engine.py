"""Indexes as folders, with one inside for each kind of index."""

import shutil
from pathlib import Path
from weakref import WeakValueDictionary

from findry.index.engines.embedded.reader import EmbeddedReader
from findry.index.engines.embedded.segment import MANIFEST, Segment, SegmentInfo, read_manifest
from findry.index.engines.embedded.writer import EmbeddedWriter
from findry.index.engines.protocol import TEXT_FIELDS, IndexKind
from findry.store.integrity import QUICK_BYTES


class EmbeddedEngine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mapped: WeakValueDictionary[str, Segment] = WeakValueDictionary()
        """The next commit has most segments of this one, and their pages need not be mapped again."""

    def reader(self, index: str | None, kind: IndexKind) -> EmbeddedReader:
        if index is None:
            return EmbeddedReader([], [])
        folder = self._folder / index / kind

        def mapped(info: SegmentInfo) -> Segment:
            if (segment := self._mapped.get(info.name)) is None:
                if sum(info.sizes) <= QUICK_BYTES:
                    info.check(folder)
                segment = self._mapped[info.name] = Segment(folder, kind, info)
            return segment

        manifest = read_manifest(folder)
        return EmbeddedReader(list(map(mapped, manifest)), [each.deleted for each in manifest])

    def writer(self, index: str, kind: IndexKind) -> EmbeddedWriter:
        return EmbeddedWriter(self._folder / index / kind, kind)

    def keep_only(self, index: str) -> None:
        for path in self._folder.glob("*"):
            if path.name != index:
                shutil.rmtree(path)
        for manifest in (self._folder / index).glob(f"*/{MANIFEST}"):
            kept = {MANIFEST, *(each.name for each in read_manifest(manifest.parent))}
            for path in manifest.parent.iterdir():
                if path.name not in kept:
                    path.unlink()

    def check(self, index: str) -> None:
        """Read every file, and raise OSError or ValueError for damage. Nothing may be writing to the index."""
        for folder in (self._folder / index / kind for kind in TEXT_FIELDS):
            for each in read_manifest(folder):
                each.check(folder)
