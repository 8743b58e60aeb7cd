"""7z archives. The library is under the LGPL, so it is an extra."""

import io
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from findry.errors import Cause, Problem, Unreadable, missing_extra
from findry.extract.archives.expansion import count_bytes
from findry.extract.archives.members import IN_MEMORY_BYTES, Members, is_litter, spool
from findry.extract.blob import Blob
from findry.model import Document


def extract(blob: Blob) -> Iterator[Document]:
    try:
        import py7zr
    except ImportError as error:
        raise Unreadable(missing_extra("7z", "reading 7z")) from error

    try:
        archive = py7zr.SevenZipFile(blob.stream)
    except py7zr.PasswordRequired as error:  # Even the names are encrypted.
        raise Unreadable(Problem(Cause.ENCRYPTED)) from error
    members = Members(blob)
    with archive, tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as store:
        entries = [each for each in archive.list() if not (each.is_directory or each.is_symlink)]
        dates = {each.filename: int(each.creationtime.timestamp()) for each in entries if each.creationtime}
        names = [each.filename for each in entries]
        if archive.needs_password():
            yield Document(problem=Problem(Cause.ENCRYPTED))
            yield from (members.unreadable(name, dates.get(name), Problem(Cause.ENCRYPTED)) for name in names)
            return
        yield Document()
        count_bytes(blob, sum(each.uncompressed for each in entries))
        # Members share one compressed stream, so they are unpacked in one pass, end to end.
        collector: Any = _Collector(store)
        archive.extract(targets=set(names), factory=collector)
        for member in collector.members:
            if not is_litter(member.name):
                with spool(io.BufferedReader(member)) as stream:
                    yield from members.read(member.name, stream, dates.get(member.name))


class _Collector:
    def __init__(self, store: IO[bytes]) -> None:
        self.members: list[_Member] = []
        self._store = store

    def create(self, filename: str) -> "_Member":
        self.members.append(_Member(filename, self._store))
        return self.members[-1]


class _Member(io.RawIOBase):
    """A stretch of the store: first written by the library, then read once."""

    def __init__(self, name: str, store: IO[bytes]) -> None:
        self.name = name
        self._store = store
        self._start = self._end = store.tell()

    def write(self, data: Any) -> int:
        self._end += len(data)
        return self._store.write(data)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._store.seek(self._start)
        data = self._store.read(min(len(buffer), self._end - self._start))
        self._start += len(data)
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """The library rewinds and closes each member that it has written."""
        return 0

    def close(self) -> None:
        pass
