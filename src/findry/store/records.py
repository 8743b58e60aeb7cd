"""Small things that are written without waiting for a sync. Here they are files; a cluster has them in its catalog."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import msgspec

T = TypeVar("T")

FOR_EVER = "9999"
"""A period that lies after all others."""


class Records(Protocol):
    """Values under keys that could name a file."""

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, content: bytes) -> None: ...

    def ensure(self, key: str, content: bytes) -> bytes:
        """Write it unless the key has a value. Every caller gets the one that came first."""

    def remove(self, key: str) -> bool:
        """Delete a record. Of several callers with the same key, only one gets True."""

    def items(self) -> Iterator[tuple[str, bytes]]: ...


class TypedRecords(Generic[T]):
    """Records that hold JSON of one type. A damaged one counts as missing."""

    def __init__(self, records: Records, kind: type[T]) -> None:
        self._records, self._kind = records, kind
        self.remove = records.remove

    def read(self, key: str) -> T | None:
        return self._decoded(self._records.read(key))

    def write(self, key: str, value: T) -> None:
        self._records.write(key, msgspec.json.encode(value))

    def items(self) -> Iterator[tuple[str, T]]:
        return ((key, value) for key, content in self._records.items() if (value := self._decoded(content)))

    def remove_where(self, is_unwanted: Callable[[T], bool]) -> list[T]:
        """Delete the records that pass a test, and return them."""
        return [value for key, value in self.items() if is_unwanted(value) and self.remove(key)]

    def _decoded(self, content: bytes | None) -> T | None:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(content, type=self._kind) if content else None
        return None


class Journal(Protocol):
    """Lines in the order in which they were written. A period is a month or a day, as in 2026-07-31."""

    def append(self, period: str, line: bytes, most_bytes: float = math.inf) -> None:
        """The line is dropped if this machine has written `most_bytes` in the period."""

    def lines(self, after: str = "") -> Iterator[tuple[str, bytes]]:
        """Yield each line with its period. One may have been cut short by a full disk."""

    def forget(self, until: str) -> None:
        """Delete the lines of this period and of all before it."""


@dataclass(frozen=True)
class RecordFiles:
    folder: Path

    def read(self, key: str) -> bytes | None:
        try:
            return (self.folder / key).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, key: str, content: bytes) -> None:
        with self._drafted(content) as draft:
            draft.replace(self.folder / key)

    def ensure(self, key: str, content: bytes) -> bytes:
        while (found := self.read(key)) is None:
            with self._drafted(content) as draft, suppress(FileExistsError):
                os.link(draft, self.folder / key)
        return found

    @contextmanager
    def _drafted(self, content: bytes) -> Iterator[Path]:
        """Write a file that is no record yet, so that a full disk leaves the old value whole."""
        self.folder.mkdir(0o700, exist_ok=True)
        draft = self.folder / f".{os.urandom(8).hex()}"
        try:
            draft.write_bytes(content)
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, key: str) -> bool:
        try:
            (self.folder / key).unlink()
        except FileNotFoundError:
            return False
        return True

    def items(self) -> Iterator[tuple[str, bytes]]:
        return ((path.name, content) for path in self.folder.glob("[!.]*") if (content := self.read(path.name)))


@dataclass(frozen=True)
class JournalFiles:
    folder: Path
    prefix: str

    def append(self, period: str, line: bytes, most_bytes: float = math.inf) -> None:
        # Every search comes here, and `pathlib` and `open` would take longer than the writing.
        path, flags = f"{self.folder}/{self.prefix}{period}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT
        try:
            log = os.open(path, flags, 0o600)
        except FileNotFoundError:
            Path(path).parent.mkdir(0o700, exist_ok=True)
            log = os.open(path, flags, 0o600)
        try:
            # The line break comes first, so that a line cut short by a full disk does not spoil the next.
            unwritten = b"\n" + line if os.lseek(log, 0, os.SEEK_END) < most_bytes else b""
            while unwritten:
                unwritten = unwritten[os.write(log, unwritten) :]
        finally:
            os.close(log)

    def lines(self, after: str = "") -> Iterator[tuple[str, bytes]]:
        for period, path in self._files():
            if period > after:
                with suppress(FileNotFoundError), path.open("rb") as log:
                    yield from ((period, line) for line in map(bytes.strip, log) if line)

    def forget(self, until: str) -> None:
        for period, path in self._files():
            if period <= until:
                path.unlink(missing_ok=True)

    def _files(self) -> list[tuple[str, Path]]:
        paths = self.folder.glob(f"{self.prefix}*.jsonl")
        return sorted((path.stem.removeprefix(self.prefix), path) for path in paths)
