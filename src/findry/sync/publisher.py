"""Carries the catalog's pending changes into the index and the analysis.

Nothing here is the only copy of anything: after a crash, the next publisher does the same work again.
"""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from uuid import uuid4

import numpy as np

from findry.index.addresses import url_address
from findry.index.amending import amend, is_slight
from findry.index.anchors import AnchorChanges, Origin, entries_of
from findry.index.arrays import NO_INTS, Ints
from findry.index.collection import Collection, PackedRow, Rows, analyse
from findry.index.derived import Derived, link_host
from findry.index.engines.protocol import Engine, IndexEntry, IndexKind, Writer
from findry.index.patches import PatchedArrays, analysis_folders, write_base
from findry.index.spool import Spool
from findry.store.anchors import replace_anchors
from findry.store.database import advance_generation, batches, make_durable, read_state
from findry.store.documents import PENDING, RETIRED, document_ids, document_rows, mark_published
from findry.store.integrity import seal
from findry.store.items import read_redirects
from findry.store.layout import Layout
from findry.store.packing import unpack, unpack_links
from findry.store.types import Connection, Row
from findry.sync.deriving import derive_stored

_MOST_PENDING = 100_000
_SECONDS_BETWEEN = 30
_ANCHORS_AT_ONCE = 500


class Publisher:
    """The one writer of a workspace's index. The caller holds the workspace's lock."""

    def __init__(self, connection: Connection, engine: Engine, layout: Layout, *, afresh: bool = False) -> None:
        self._connection, self._engine, self._layout = connection, engine, layout
        state = read_state(connection)
        self._afresh = afresh or state.index_name is None
        self._index: str = uuid4().hex if self._afresh else state.index_name
        self._analysis: str = state.analysis_name
        self._writers: dict[IndexKind, Writer] = {}
        self._cleanup = ExitStack()
        self._failure: Exception | None = None
        self._due = time.monotonic() + _SECONDS_BETWEEN
        self._added: Spool[PackedRow] = Spool(PackedRow, layout.data)
        self._reset()

    def recover(self) -> None:
        """Take up what an interrupted sync stored but did not publish."""
        if left_over := document_ids(self._connection, PENDING):
            self._sweep()
            # The crash may have come after the engine's commit.
            self._writer("documents").delete(left_over)
            self._recovering = True
            self.add_stored(document_rows(self._connection, left_over))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: object, __: object) -> None:
        self._added.close()
        self._anchors.close()
        self._cleanup.close()
        # A cluster's node may have failed by losing its lock, and another may be publishing now.
        if (error or self._failure) and not self._layout.is_shared:
            self._sweep()

    def _sweep(self) -> None:
        """Delete what a failed publishing wrote, or each new try on a full disk would take more of it."""
        with suppress(Exception), self._connection.engine.connect() as connection:
            state = read_state(connection)
            self._engine.keep_only(state.index_name or "")
            kept = analysis_folders(self._layout, state.analysis_name) if state.analysis_name else []
            self._layout.keep_only(self._layout.analyses, *(each.name for each in kept))

    @contextmanager
    def _unless_failed(self) -> Iterator[None]:
        """After a failure, the engine may lack documents that a further publishing would mark as published."""
        if self._failure:
            raise self._failure
        try:
            yield
        except Exception as error:
            self._failure = error
            raise

    def _reset(self) -> None:
        self._set_aside: Rows | None = None
        """What a publisher that starts afresh was given before `_added`."""
        self._anchors = AnchorChanges(self._layout.data)
        self._recovering = self.redirects_changed = False

    def _writer(self, kind: IndexKind) -> Writer:
        if kind not in self._writers:
            self._writers[kind] = self._cleanup.enter_context(closing(self._engine.writer(self._index, kind)))
        return self._writers[kind]

    def add(self, document_id: int, rule_id: int, derived: Derived, links: bytes) -> None:
        """Add a document to the next publishing. They must come in order of id."""
        entry = IndexEntry(document_id, document_id, rule_id, derived.date, derived.fields, derived.term_vector)
        with self._unless_failed():
            self._writer("documents").add(entry)
        self._added.append((document_id, rule_id, derived.columns, derived.targets, derived.clues, derived.people))
        if links:
            self._anchors.count(Origin(rule_id, derived.language, derived.host), *unpack_links(links), 1)

    def add_stored(self, rows: Iterable[Row[Any]], workers: int = 0) -> None:
        with closing(derive_stored(rows, workers)) as found:
            for row, derived in found:
                self.add(row.id, row.rule_id, derived, row.links)
                if self._afresh and len(self._added) >= _MOST_PENDING:
                    self._pack_added()

    def _pack_added(self) -> None:
        """Turn the added rows into arrays, since a rebuild can publish nothing until it has them all."""
        earlier = self._set_aside or Rows.unpack([])
        self._layout.analyses.mkdir(exist_ok=True)
        # Their columns stay mapped after the file has lost its name.
        with TemporaryDirectory(dir=self._layout.analyses) as folder:
            self._set_aside = earlier.changed(NO_INTS, self._take_added(set()), Path(folder))

    def _take_added(self, unwanted: set[int]) -> Rows:
        with closing(self._added) as added:
            self._added = Spool(PackedRow, self._layout.data)
            return Rows.unpack([each for each in added if each[0] not in unwanted])

    @property
    def is_due(self) -> bool:
        """Whether to publish now: a long sync shows its results as it goes, and holds only so much in memory."""
        return len(self._added) >= _MOST_PENDING or time.monotonic() >= self._due

    def publish(self, *, compact: bool = False) -> None:
        """Commit the connection's transaction, and then the index.

        With `compact`, what the analysis holds of retired documents goes now, and not with its next full run.
        """
        self._connection.commit()
        started = time.monotonic()
        retired = document_ids(self._connection, RETIRED)
        if self._added or retired or self._afresh or self.redirects_changed or compact:
            with self._unless_failed(), closing(Spool[dict[str, Any]](dict, self._layout.data)) as anchor_rows:
                self._publish(retired, anchor_rows, compact)
        self._due = time.monotonic() + max(_SECONDS_BETWEEN, 10 * (time.monotonic() - started))

    def _publish(self, retired: list[int], anchor_rows: Spool[dict[str, Any]], compact: bool) -> None:
        make_durable(self._connection)
        self._writer("documents").delete(retired)
        # The engine commits without the interpreter lock, so the analysis runs meanwhile.
        with ThreadPoolExecutor(2) as threads:
            commits = [threads.submit(self._writer("documents").commit)]
            changed_anchors = self._write_anchors(retired, anchor_rows)
            if changed_anchors or anchor_rows or self._afresh:
                commits.append(threads.submit(self._writer("anchors").commit))
            analysis = uuid4().hex
            earlier = self._write_analysis(folder := self._layout.analyses / analysis, retired, compact)
            seal(folder, is_patch=bool(earlier))
            self._layout.share(folder)
            for commit in commits:
                commit.result()
        replace_anchors(self._connection, None if self._afresh else changed_anchors, anchor_rows)
        mark_published(self._connection)
        advance_generation(self._connection, index_name=self._index, analysis_name=analysis)
        self._connection.commit()
        make_durable(self._connection)
        self._analysis, self._afresh = analysis, False
        self._reset()
        self._engine.keep_only(self._index)
        self._layout.keep_only(self._layout.analyses, *earlier, analysis)

    def _write_anchors(self, retired: list[int], rows: Spool[dict[str, Any]]) -> list[int]:
        """Write anchors to the engine, add their new rows to `rows`, and return the ids of the old ones."""
        for row in document_rows(self._connection, retired):
            if row.links:
                document = unpack(row.body, row.links)
                origin = Origin(row.rule_id, document.language, link_host(document))
                self._anchors.count(origin, document.links, document.menu_links, -1)
        changed = []
        anchors = self._anchors.applied(None if self._afresh else self._connection, all_touched=self._recovering)
        for batch in batches(anchors, _ANCHORS_AT_ONCE):
            # After a crash, the engine may hold entries that the catalog lacks.
            if old := [each.id for each in batch if each.is_stored or (self._recovering and not self._afresh)]:
                changed += old
                self._writer("anchors").delete(old)
            left = [each for each in batch if each.tallies]
            for entry in entries_of(left):
                self._writer("anchors").add(entry)
            rows.extend([each.row() for each in left])
        return changed

    def _write_analysis(self, folder: Path, retired: list[int], compact: bool) -> list[str]:
        """Write a patch or a new base, and return the names of the folders that it builds on."""
        folder.mkdir(parents=True)
        arrays = None if self._afresh else PatchedArrays(analysis_folders(self._layout, self._analysis))
        added, retired_ids = self._take_added(set(retired)), np.array(retired, np.int64)
        old: Rows
        if arrays:
            old = arrays.read(Collection)
            gone = old.rows_of(retired_ids)
            gone = gone[gone >= 0]
            if not compact and is_slight(arrays, gone, added):
                amend(arrays, gone, added, *self._redirects())
                return arrays.write_patch(folder)
            gone = np.union1d(old.retired, gone)
        else:
            old = self._set_aside or Rows.unpack([])
            gone = np.flatnonzero(np.isin(old.ids, retired_ids))
        write_base(folder, analyse(old.changed(gone, added, folder), *self._redirects()))
        return []

    def _redirects(self) -> tuple[Ints, Ints]:
        rows = read_redirects(self._connection)
        pairs = np.array([(row.address, url_address(row.reason)) for row in rows], np.int64).reshape(-1, 2)
        return pairs[:, 0], pairs[:, 1]
