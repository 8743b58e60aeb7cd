"""Arrays on disk that change by small patches.

A base is a folder with a file for each array, which has spare room at its end. A patch is a folder with one file of
edits. Neither changes once it is written. A reader maps the base copy-on-write and makes the edits in its own memory,
so it has plain arrays, and pays only for the pages that the patches touch.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import NO_INTS, Ints, Ragged
from findry.store.integrity import check_seal
from findry.store.layout import Layout

T = TypeVar("T")
_PATCH = "patch.msgpack"
_ROOM = 32
"""An array has room for one more value in so many. One that outgrows its room is copied into memory."""
_FULL_BYTES = 256_000
"""A smaller patch is written again with the next change, so that there are few patches and each is cheap to write."""


class _Edit(msgspec.Struct, array_like=True):
    """Keep the first so many values of an array, set those at some places, and append a tail."""

    kept: int
    places: bytes = b""
    values: bytes = b""
    tail: bytes = b""


class _Patch(msgspec.Struct):
    earlier: list[str]
    """The folders that it builds on, from the base on. A base has a patch too, which cuts off the spare room."""
    edits: dict[str, _Edit]


def analysis_folders(layout: Layout, name: str, *, thoroughly: bool = False) -> list[Path]:
    """Return an analysis's folders, from the base on. Raises OSError or ValueError for damage."""

    def checked(name: str) -> Path:
        check_seal(folder := layout.local_copy(layout.analyses / name), thoroughly=thoroughly)
        return folder

    last = checked(name)
    return [*map(checked, _read_patch(last).earlier), last]


def write_array(folder: Path, name: str, pieces: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Write one array of a base from its pieces, and return it mapped."""
    dtype, length = pieces[0].dtype, sum(map(len, pieces))
    room = length // _ROOM
    with open(folder / f"{name}.npy", "wb") as file:
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": (length + room,)}
        np.lib.format.write_array_header_1_0(file, header)
        for piece in pieces:
            file.write(np.ascontiguousarray(piece).view(np.uint8).data)
        file.flush()
        os.truncate(file.fileno(), file.tell() + room * dtype.itemsize)
    return _mapped(folder, name)[:length]


def write_base(folder: Path, value: Any) -> None:
    """Write every array in nested dataclasses, but for those that `write_array` has written."""
    edits = {}
    for name, array in _arrays_in(value):
        if not (folder / f"{name}.npy").exists():
            write_array(folder, name, [array])
        edits[name] = _Edit(len(array))
    (folder / _PATCH).write_bytes(msgspec.msgpack.encode(_Patch([], edits)))


class PatchedArrays:
    """The arrays of a base with its patches. Further edits are private to it, until they are saved as a patch.

    An array's name is its path through the dataclasses, such as `targets.values`.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        base, *patches = folders
        self.base_lengths = {name: edit.kept for name, edit in _read_patch(base).edits.items()}
        self._buffers = {name: _mapped(base, name) for name in self.base_lengths}
        self._lengths = dict(self.base_lengths)
        sizes = [(folder / _PATCH).stat().st_size for folder in patches]
        self.base_bytes, self.patch_bytes = sum(each.nbytes for each in self._buffers.values()), sum(sizes)
        self._begin_patch([base.name])
        for folder, size in zip(patches, sizes, strict=True):
            for name, edit in _read_patch(folder).edits.items():
                values, tail = (np.frombuffer(each, self._buffers[name].dtype) for each in (edit.values, edit.tail))
                self.put(name, np.frombuffer(edit.places, np.int64), values)
                self._write_tail(name, edit.kept, tail)
            if size >= _FULL_BYTES or folder != patches[-1]:
                self._begin_patch([*self._earlier, folder.name])

    def _begin_patch(self, earlier: list[str]) -> None:
        self._earlier, self._kept = earlier, dict(self._lengths)
        self._places: defaultdict[str, Ints] = defaultdict(lambda: NO_INTS)

    def __getitem__(self, name: str) -> NDArray[Any]:
        array = self._buffers[name][: self._lengths[name]]
        array.flags.writeable = False
        return array

    def read(self, kind: type[T], prefix: str = "") -> T:
        """Return the arrays as nested dataclasses. Later edits may show through."""
        parts = ((prefix + field.name, field.type) for field in fields(kind))  # type: ignore[arg-type]
        return kind(*(self.read(each, f"{name}.") if is_dataclass(each) else self[name] for name, each in parts))  # type: ignore[arg-type]

    def append(self, name: str, tail: NDArray[Any] | Ragged) -> None:
        if isinstance(tail, Ragged):
            self.append(f"{name}.offsets", tail.offsets[1:] + self._lengths[f"{name}.values"])
            self.append(f"{name}.values", tail.values)
        else:
            self._write_tail(name, self._lengths[name], tail)

    def put(self, name: str, places: Ints, values: NDArray[Any]) -> None:
        self._buffers[name][places] = values
        self._places[name] = np.append(self._places[name], places)

    def replace(self, name: str, array: NDArray[Any]) -> None:
        """Replace a whole array. The patch holds only what differs."""
        kept = min(len(array), self._lengths[name])
        places = np.flatnonzero(self[name][:kept] != array[:kept])
        self.put(name, places, array[places])
        self._write_tail(name, kept, array[kept:])

    def _write_tail(self, name: str, kept: int, tail: NDArray[Any]) -> None:
        buffer, end = self._buffers[name], kept + len(tail)
        if end > len(buffer):
            self._buffers[name] = np.empty(end + end // 4, buffer.dtype)
            self._buffers[name][:kept] = buffer[:kept]
        self._buffers[name][kept:end] = tail
        self._lengths[name], self._kept[name] = end, min(kept, self._kept[name])

    def write_patch(self, folder: Path) -> list[str]:
        """Save the edits, and return the names of the folders that the patch builds on."""
        edits = {}
        for name, kept in self._kept.items():
            array, places = self[name], np.unique(self._places[name])
            places = places[places < kept]
            edits[name] = _Edit(kept, places.tobytes(), array[places].tobytes(), array[kept:].tobytes())
        (folder / _PATCH).write_bytes(msgspec.msgpack.encode(_Patch(self._earlier, edits)))
        return self._earlier


def _read_patch(folder: Path) -> _Patch:
    return msgspec.msgpack.decode((folder / _PATCH).read_bytes(), type=_Patch)


def _mapped(folder: Path, name: str) -> NDArray[Any]:
    """Map a file copy-on-write. It stays readable after a sync has deleted it."""
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))


def _arrays_in(value: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for field in fields(value):
        if is_dataclass(part := getattr(value, field.name)):
            yield from _arrays_in(part, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, part
