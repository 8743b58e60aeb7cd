"""Where things lie in a workspace's folder."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from findry.errors import Busy, UsageError
from findry.settings import FILE_NAME
from findry.store.records import FOR_EVER, Journal, JournalFiles, RecordFiles, Records

USUAL_NAME = ".findry"
MARKER = ".findry-data"
"""Lies in the data folder, which is never indexed, whichever workspace does the indexing."""
AUDIT_LOG, QUERY_LOG, THUMBS = JOURNALS = "audit-", "queries/", "thumbs-"
"""What the paths of their files start with."""
WRITER, WAITING, RECOGNISING = "writer", "waiting", "recognising"
"""The locks of whoever changes the index, of one who waits to, and of the sync that runs OCR and speech to text."""


@dataclass(frozen=True)
class Layout:
    root: Path
    is_shared: ClassVar[bool] = False
    """In a cluster it is: see `store.cluster.layout`."""

    @staticmethod
    def at(path: str | os.PathLike[str] | None) -> "Layout":
        return Layout(Path(path or os.environ.get("FINDRY_WORKSPACE") or USUAL_NAME).expanduser().absolute())

    @cached_property
    def data(self) -> Path:
        return self.root / "findry-data"

    @property
    def secrets(self) -> Path:
        """Those that were typed into a form. They lie beside the data, so that a restore leaves them in place."""
        return self.root / "secrets"

    @property
    def catalog(self) -> Path:
        """The SQLite catalog, which is used unless the settings name a database."""
        return self.data / "catalog.sqlite"

    @property
    def catalog_mark(self) -> Path:
        """Shows that the SQLite catalog was made, so that its loss cannot pass for a new workspace."""
        return self.data / "catalog-made"

    @property
    def reserve(self) -> Path:
        """Room that is given up when the disk is full."""
        return self.data / "reserve"

    @property
    def indexes(self) -> Path:
        return self.data / "index"

    @property
    def analyses(self) -> Path:
        return self.data / "analysis"

    @property
    def suppressed(self) -> Path:
        """The ids of the documents that are known to be suppressed. It is made again when it is missing."""
        return self.data / "suppressed.msgpack"

    @property
    def sources(self) -> Path:
        return self.data / "sources"

    def of_source(self, source_id: int) -> Path:
        """Return the folder of what is kept for one source, and deleted with it."""
        return self.sources / str(source_id)

    @contextmanager
    def lock(self, name: str, refusal: str) -> Iterator[None]:
        """Hold a named lock. Raises `Busy` if another holds it. It ends with the process."""
        with open(self.data / f"{name}.lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Busy(refusal) from None
            yield

    def is_held(self, name: str) -> bool:
        """Tell whether anyone holds a named lock, by taking it for a moment."""
        try:
            with self.lock(name, ""):
                return False
        except Busy:
            return True

    def is_being_written(self) -> bool:
        """Tell whether a process is changing the index. One that has only OCR left does not count, as it gives way."""
        return self.is_held(WRITER) and not self.is_held(RECOGNISING)

    @property
    def identity(self) -> bytes:
        """The same for every process of one workspace."""
        return bytes(self.root)

    def records(self, kind: str) -> Records:
        return RecordFiles(self.data / kind)

    def journal(self, name: str) -> Journal:
        """Open one of `JOURNALS`."""
        return JournalFiles(self.data, name)

    def share(self, folder: Path) -> None:
        """Make a finished folder available to every process of the workspace. On one machine, it already is."""

    def local_copy(self, folder: Path) -> Path:
        """Return a shared folder for reading. A cluster's node downloads it first."""
        return folder

    def keep_only(self, parent: Path, *names: str) -> None:
        """Delete the other shared folders there."""
        for folder in parent.glob("*"):
            if folder.name not in names:
                shutil.rmtree(folder)

    def exists(self) -> bool:
        return (self.root / FILE_NAME).exists()

    def create(self) -> None:
        if (self.data / MARKER).exists() and self.exists():
            return
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            # A folder that holds other things too keeps its mode. The data folder is private all the same.
            if set(os.listdir(self.root)) <= {FILE_NAME}:
                self.root.chmod(0o700)
            self.data.mkdir(0o700, exist_ok=True)
            (self.data / MARKER).touch()
            # One that is there may be another user's, or mounted for reading only.
            if not self.exists():
                (self.root / FILE_NAME).touch(0o600)
        except OSError as error:
            raise UsageError(f"Cannot make a workspace at {self.root}: {error.strerror}.") from None


def copy_logs(origin: Layout, target: Layout) -> None:
    """Copy the logs, in place of those that the target has, and what people keep on their home pages."""
    for name in JOURNALS:
        (copy := target.journal(name)).forget(FOR_EVER)
        for period, line in origin.journal(name).lines():
            copy.append(period, line)
    # Without the key by which the log tells askers apart, each of them would count twice.
    if key := origin.records("queries").read("key"):
        target.records("queries").write("key", key)
    for kind in ("home", "setup"):
        for name, content in origin.records(kind).items():
            target.records(kind).write(name, content)
