"""Fetched bytes, in a form that can be handed to an extraction process."""

import errno
import io
import os
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from findry import limits
from findry.errors import SourceError
from findry.model import Contributor

_IN_MEMORY_BYTES = 4 * limits.MEGABYTE
_DOWNLOAD = "findry-download-"


def file_identity(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_mode}-{status.st_uid}-{status.st_gid}"


class TooLarge(SourceError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"it is larger than {limit // limits.MEGABYTE:,} MB")


class LocalFile(Struct, frozen=True):
    path: bytes
    identity: str | None = None
    """The file that was listed. Another one put in its place must not be read under the listed one's rule."""
    temporary: bool = False
    """Whoever reads it removes it."""

    def open(self) -> BinaryIO:
        stream = open(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb")  # noqa: SIM115
        status = os.fstat(stream.fileno())
        if not stat.S_ISREG(status.st_mode) or self.identity not in (None, file_identity(status)):
            stream.close()
            raise OSError(errno.ESTALE, "it was replaced, or its permissions changed, since it was listed")
        return stream


class Content(Struct, frozen=True, kw_only=True):
    body: bytes | LocalFile
    name: str = ""
    """A file name, whose extension hints at the format."""
    media_type: str = ""
    """As in a Content-Type header, with any charset."""
    validator: str | None = None
    """Handed to the next `open` of this item, for a conditional request."""
    url: str = ""
    """Where results open, if not at the item's own URL."""
    title: str = ""
    """The repository's title for it, which wins over the content's own."""
    type: str = ""
    """What its readers know it as, such as `issue`, if the format of `body` only carries it."""
    date: int | None = None
    """Used if the content states no date."""
    people: tuple[Contributor, ...] = ()
    """Those whom the repository names, beside those whom the content does."""
    fields: dict[str, list[str]] = {}
    """Named values that the repository keeps beside the content, such as a status or labels."""
    is_view_only: bool = False
    """The repository lets its readers see it, but not download it."""
    refusal: str = ""
    """Why there is no body."""

    @staticmethod
    def withheld(name: str, reason: object) -> "Content":
        """Describe an item that an otherwise working repository will not give. Unlike an outage, that will last.

        So its old text goes, it is found by its name alone, and each sync asks for it again.
        """
        return Content(body=b"", name=name, refusal=str(reason))

    def open(self) -> BinaryIO:
        if self.refusal:
            raise PermissionError(errno.EACCES, self.refusal)
        return io.BytesIO(self.body) if isinstance(self.body, bytes) else self.body.open()

    def discard(self) -> None:
        if isinstance(self.body, LocalFile) and self.body.temporary:
            os.unlink(self.body.path)


def spool(chunks: Iterable[bytes]) -> bytes | LocalFile:
    """Gather a download: in memory while it is small, else in a private temporary file."""
    chunks, head = iter(chunks), bytearray()
    for chunk in chunks:
        head += chunk
        if len(head) > _IN_MEMORY_BYTES:
            try:
                return _spool_to_file(chain([bytes(head)], chunks))
            except OSError as error:
                raise SourceError(f"its download was interrupted: {error.strerror or error}") from None
    return bytes(head)


def discard_orphans(dying: int | None = None) -> None:
    """Remove the downloads of processes that were killed. `dying` is the id of one that may still be listed."""
    for path in Path(tempfile.gettempdir()).glob(f"{_DOWNLOAD}*"):
        owner = path.name.split("-")[2]
        if owner == str(dying) or not Path("/proc", owner).exists():
            with suppress(OSError):
                path.unlink()


def _spool_to_file(chunks: Iterable[bytes]) -> LocalFile:
    descriptor, path = tempfile.mkstemp(prefix=f"{_DOWNLOAD}{os.getpid()}-")
    try:
        with open(descriptor, "wb") as file:
            for chunk in chunks:
                file.write(chunk)
                if file.tell() > limits.DOWNLOAD_BYTES:
                    raise TooLarge(limits.DOWNLOAD_BYTES)
    except BaseException:
        os.unlink(path)
        raise
    return LocalFile(os.fsencode(path), temporary=True)
