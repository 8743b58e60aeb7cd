"""Whether the index and the analysis are whole, and in the format that this release reads."""

import errno
import hashlib
import os
from pathlib import Path

import msgspec
from xxhash import xxh3_64

from findry.errors import FindryError
from findry.limits import MEGABYTE

FORMAT = 3
"""Raise it with any change to tokens, columns or arrays. The next search or sync rebuilds them from the catalog."""

_SEAL = "seal.json"
QUICK_BYTES = 4 * MEGABYTE
"""A file up to this size is checked at every opening, in about a millisecond."""


class NeedsRebuilding(FindryError):
    def __init__(self, state: str) -> None:
        super().__init__(f"The index {state}. Nothing is lost: findry sync or findry rebuild makes it again.")
        self.state = state


class Outdated(NeedsRebuilding):
    def __init__(self) -> None:
        super().__init__("was made by an earlier release")


def damage(error: Exception) -> NeedsRebuilding:
    """Return what a failure to open the index says of it. If it is the machine that is short of something, raise it."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise error
    return NeedsRebuilding(f"is damaged ({error})")


class _Format(msgspec.Struct):
    format: int


class _Seal(_Format):
    files: dict[str, tuple[int, str]]
    """Each one's size and checksum."""


def seal(analysis: Path, *, is_patch: bool = False) -> None:
    """The last step in writing a folder of the analysis. Its format stands for that of the index too."""
    files = {path.name: (path.stat().st_size, checksum_of(path)) for path in analysis.iterdir()}
    (analysis / _SEAL).write_bytes(msgspec.json.encode(_Seal(FORMAT, files)))
    # A power cut could zero a large file unnoticed, and any damage to a large collection costs a long rebuild.
    if is_patch or any(size > QUICK_BYTES for size, _ in files.values()):
        for name in (*files, _SEAL):
            with open(analysis / name, "rb") as file:
                os.fsync(file.fileno())


def check_seal(analysis: Path, *, thoroughly: bool = False) -> None:
    """Raise OSError or ValueError for damage. Only a thorough check reads large files that were not touched since."""
    written = (analysis / _SEAL).read_bytes()
    if (found := msgspec.json.decode(written, type=_Format).format) > FORMAT:
        raise FindryError("The index was made by a newer release of Findry. Upgrade Findry, or run: findry rebuild")
    if found < FORMAT:
        raise Outdated
    sealed = (analysis / _SEAL).stat().st_mtime_ns
    for name, (size, checksum) in msgspec.json.decode(written, type=_Seal).files.items():
        status = (analysis / name).stat()
        is_read = thoroughly or size <= QUICK_BYTES or status.st_mtime_ns > sealed
        if status.st_size != size or (is_read and checksum_of(analysis / name) != checksum):
            raise ValueError(f"{name} is not as it was written")


def checksum_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxh3_64).hexdigest()
