"""Values that wait on disk, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

import msgspec

from findry.limits import MEGABYTE

T = TypeVar("T")
_BATCH = 2000


class Spool(Generic[T]):
    """Its file has no name, so nobody else can read or change it, and a crash leaves nothing behind."""

    def __init__(self, kind: object, folder: Path | None) -> None:
        """`kind` is the type of the values, as msgspec takes it."""
        self._file = SpooledTemporaryFile(MEGABYTE, dir=str(folder) if folder else None)  # noqa: SIM115
        self._decoder = msgspec.msgpack.Decoder(list[kind])  # type: ignore[valid-type]
        self._sizes: list[int] = []
        self._latest: list[T] = []

    def __len__(self) -> int:
        return _BATCH * len(self._sizes) + len(self._latest)

    def append(self, value: T) -> None:
        self._latest.append(value)
        if len(self._latest) == _BATCH:
            self._sizes.append(self._file.write(msgspec.msgpack.encode(self._latest)))
            self._latest = []

    def extend(self, values: Iterable[T]) -> None:
        for value in values:
            self.append(value)

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for size in self._sizes:
            yield from self._decoder.decode(self._file.read(size))
        yield from self._latest

    def close(self) -> None:
        # On a full disk, closing fails to write what is no longer wanted.
        with suppress(OSError):
            self._file.close()
