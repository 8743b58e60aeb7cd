"""Values that wait on disk, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

import msgspec

from findry.limits import MEGABYTE
from findry.store.database import batches

T = TypeVar("T")


class Spool(Generic[T]):
    """Its file has no name, so nobody else can read or change it, and a crash leaves nothing behind."""

    def __init__(self, kind: type[T], folder: Path | None) -> None:
        self._file = SpooledTemporaryFile(MEGABYTE, dir=str(folder) if folder else None)  # noqa: SIM115
        self._decoder = msgspec.msgpack.Decoder(list[kind])  # type: ignore[valid-type]
        self._sizes: list[int] = []

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def extend(self, values: Iterable[T]) -> None:
        for batch in batches(values):
            self._sizes.append(self._file.write(msgspec.msgpack.encode(batch)))

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for size in self._sizes:
            yield from self._decoder.decode(self._file.read(size))

    def close(self) -> None:
        self._file.close()
