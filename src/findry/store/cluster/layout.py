"""A node's folder is only a cache. Locks, and whatever another node needs, are in the catalog."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import ClassVar

import msgspec
import sqlalchemy as sa
import zstandard

from findry.errors import Busy
from findry.store.cluster.records import SharedJournal, SharedRecords
from findry.store.cluster_tables import shared_files
from findry.store.database import lock_number
from findry.store.layout import Layout
from findry.store.records import RecordFiles
from findry.store.sources import stored_sources
from findry.store.suppressions import read_suppressions

_PIECE_BYTES = 8 << 20
_WHOLE = ".shared"
"""Marks a folder that is complete, and that the catalog has or had."""
_LOCK_WAIT = "300ms"


@dataclass(frozen=True)
class SharedLayout(Layout):
    database: sa.Engine
    workspace_id: str
    _journals: dict[str, SharedJournal] = field(default_factory=dict, compare=False)
    is_shared: ClassVar[bool] = True

    @property
    def identity(self) -> bytes:
        return self.workspace_id.encode()

    @contextmanager
    def lock(self, name: str, refusal: str) -> Iterator[None]:
        with self.database.connect() as connection, holding(connection, name, refusal):
            yield

    def records(self, kind: str) -> SharedRecords:
        return SharedRecords(self.database, kind)

    def journal(self, name: str) -> SharedJournal:
        return self._journals.setdefault(name, SharedJournal(self.database, name))

    def share(self, folder: Path) -> None:
        with self.database.begin() as connection:
            connection.execute(shared_files.delete().where(*_of(folder)))
            for path in folder.iterdir():
                for piece, content in enumerate(_pieces(path)):
                    place = {"kind": folder.parent.name, "folder": folder.name, "name": path.name, "piece": piece}
                    connection.execute(shared_files.insert(), place | {"content": zstandard.compress(content, 1)})
        (folder / _WHOLE).touch()

    def local_copy(self, folder: Path) -> Path:
        if (folder / _WHOLE).exists():
            return folder
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="fetching-", dir=self.data) as scratch:
            (draft := Path(scratch, folder.name)).mkdir()
            if not self._fetch(folder, draft):
                return folder
            (draft / _WHOLE).touch()
            # Another process may have been quicker.
            with suppress(OSError):
                draft.rename(folder)
        self._drop_unshared(folder.parent)
        # Another node has published, so no sync is using this one's caches.
        if folder.parent == self.analyses:
            self.follow_erasures()
        return folder

    def _drop_unshared(self, parent: Path) -> None:
        """Delete this node's copies of the folders that the catalog no longer has."""
        # First, since a folder gets its mark only after the catalog has it.
        marks = list(parent.glob(f"*/{_WHOLE}"))
        with self.database.connect() as connection:
            query = sa.select(shared_files.c.folder).where(shared_files.c.kind == parent.name).distinct()
            shared = set(connection.scalars(query))
        for mark in (each for each in marks if each.parent.name not in shared):
            with suppress(FileNotFoundError):
                mark.unlink()
                shutil.rmtree(mark.parent)

    def forget_other_catalogs(self) -> None:
        """Delete what this node has filed by id for another catalog. A restored catalog gives out ids again."""
        marks = RecordFiles(self.data / "cached-for")
        if marks.ensure("catalog", self.identity) != self.identity:
            for folder in (self.sources, self.analyses):
                shutil.rmtree(folder, ignore_errors=True)
            self.suppressed.unlink(missing_ok=True)
            marks.write("catalog", self.identity)

    def follow_erasures(self) -> None:
        """Delete from this node's folder what any node has removed or purged."""
        marks, folders = RecordFiles(self.data / "cached-for"), list(self.sources.glob("*"))
        with self.database.connect() as connection:
            wanted = {self.of_source(each.id) for each in stored_sources(connection).values()}
            purges = sorted((key, each.time) for key, each in read_suppressions(connection).items() if each.purge)
        was_purged = (marks.read("purges") or b"[]") != (seen := msgspec.json.encode(purges))
        for folder in folders:
            if folder not in wanted or was_purged:
                shutil.rmtree(folder, ignore_errors=True)
        # The catalog from before a move to the cluster.
        with suppress(FileNotFoundError):
            if was_purged and any(moment >= int(self.catalog.stat().st_mtime) for _, moment in purges):
                for path in self.data.glob(f"{self.catalog.name}*"):
                    path.unlink()
        marks.write("purges", seen)

    def _fetch(self, folder: Path, draft: Path) -> bool:
        """Download a shared folder. One statement gets all of it or, if it has just been replaced, nothing."""
        query = sa.select(shared_files).where(*_of(folder)).order_by("name", shared_files.c.piece)
        with self.database.connect() as connection:
            rows = connection.execute(query.execution_options(yield_per=4))
            for name, pieces in groupby(rows, lambda row: row.name):
                with open(draft / Path(name).name, "wb") as file:
                    file.writelines(zstandard.decompress(row.content) for row in pieces)
        # A file that is newer than its seal would be read through at every opening.
        for path in draft.iterdir():
            os.utime(path, ns=(moment := draft.stat().st_mtime_ns, moment))
        return any(draft.iterdir())

    def keep_only(self, parent: Path, *names: str) -> None:
        with self.database.begin() as connection:
            others = shared_files.c.kind == parent.name, shared_files.c.folder.not_in(names)
            connection.execute(shared_files.delete().where(*others))
        super().keep_only(parent, *names)


def _of(folder: Path) -> tuple[sa.ColumnElement[bool], ...]:
    return shared_files.c.kind == folder.parent.name, shared_files.c.folder == folder.name


def _pieces(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield file.read(_PIECE_BYTES)
        while piece := file.read(_PIECE_BYTES):
            yield piece


@contextmanager
def holding(connection: sa.Connection, name: str, refusal: str) -> Iterator[None]:
    """Hold an advisory lock, which ends with its connection. That of a vanished machine ends in half a minute."""
    for setting in ("tcp_keepalives_idle = 15", "tcp_keepalives_interval = 5", "tcp_keepalives_count = 3"):
        connection.exec_driver_sql(f"SET {setting}")
    # Long enough to outwait a node that only looks whether the lock is free.
    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
    try:
        connection.execute(sa.select(sa.func.pg_advisory_lock(lock_number(name))))
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", "") == "55P03":
            raise Busy(refusal) from None
        raise
    connection.commit()
    try:
        yield
    finally:
        with suppress(sa.exc.DBAPIError):
            connection.rollback()
            connection.execute(sa.select(sa.func.pg_advisory_unlock(lock_number(name))))
            connection.commit()
