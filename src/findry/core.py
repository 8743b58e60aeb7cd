"""An open workspace with its two flows: it syncs sources, and it opens views."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from findry.access.viewers import OWNER, Viewer
from findry.errors import Busy, FindryError, UsageError
from findry.identity import audit
from findry.index.engines.embedded.engine import EmbeddedEngine
from findry.index.engines.protocol import Engine
from findry.index.patches import analysis_folders
from findry.search.meaning.published import KIND as VECTORS
from findry.search.view import View
from findry.search.views import Views
from findry.settings import Settings, SettingsFile
from findry.store.database import bulk_connection, open_catalog, read_state
from findry.store.entries import read_entries
from findry.store.holds import held_on_failure
from findry.store.integrity import NeedsRebuilding, Outdated, damage
from findry.store.layout import USUAL_NAME, Layout
from findry.store.restrictions import keep_spare
from findry.store.sources import stored_sources
from findry.store.store import Store

if TYPE_CHECKING:
    from findry.identity.directory import Directory
    from findry.sync.recognition_turn import RecognitionTurn
    from findry.sync.report import Progress, SyncReport
    from findry.sync.run import Sync

FilePath = str | os.PathLike[str]


class Core(Store):
    """A store with its search engine. Applications take this, and `Workspace` adds a method for each of them."""

    def __init__(self, path: FilePath | None = None, *, create: bool = True) -> None:
        """Open a workspace: by default, the folder that FINDRY_WORKSPACE names, or ./.findry."""
        layout = Layout.at(path)
        if not create and not layout.exists():
            if layout.catalog.exists():
                raise UsageError(f"{layout.root} has lost its findry.toml. Put it back, or restore a backup.")
            if (inner := Layout(layout.root / USUAL_NAME)).exists():
                raise UsageError(f"The workspace is not {layout.root} but a folder in it. Use: -w {inner.root}")
            raise UsageError(f"There is no workspace at {layout.root}. Start with `findry serve` or `findry index`.")
        layout.create()
        settings_file = SettingsFile(layout.root)
        self.engine: Engine
        if (settings := settings_file.current()).engine:
            from findry.sync.cluster.joining import join

            layout, settings_file, catalog, self.engine = join(layout, settings)
        else:
            catalog, self.engine = open_catalog(settings.catalog, layout.catalog), EmbeddedEngine(layout.indexes)
        super().__init__(layout, settings_file, catalog)
        self._views = Views(self, self.engine)
        self._audited: Settings | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._views.forget()
        self.catalog.dispose()

    def index(
        self,
        *targets: FilePath,
        name: str | None = None,
        readers: Sequence[str] | None = None,
        public: bool = False,
        options: Mapping[str, Any] | None = None,
        progress: "Progress | None" = None,
    ) -> "list[SyncReport]":
        """Add each URL, folder or file as a source, and sync it. For a known target, only sync again.

        `options` are further keys of the source's table in findry.toml, such as `exclude`.
        """
        from findry.sync.registering import source_table

        if name and len(targets) > 1:
            raise UsageError("A name can be given to only one target at a time.")
        if isinstance(readers, str):
            readers = readers.split(",")
        with self._recognising(progress) as turn, self.exclusively():
            if self.settings.removals():
                with self.syncing(progress) as sync:
                    sync.finish_removals()
            planned, names = Settings(sources=dict(self.settings.sources)), []
            for target in targets:
                chosen, table = source_table(planned, os.fspath(target), name, readers, public, options or {})
                planned.sources[chosen] = table
                names.append(chosen)
            self._write_sources(Settings(sources={each: planned.sources[each] for each in names}))
            with self._held_on_failure(names), self.syncing(progress) as sync:
                return sync.run(list(dict.fromkeys(names)), turn)

    def configure(self, sources: Mapping[str, dict[str, Any]]) -> None:
        """Add or replace sources' tables, as an edit of findry.toml would. Readers change at once."""
        from findry.sources.kinds import settings_of

        planned = Settings(sources=dict(sources))
        for name in sources:
            settings_of(planned, name)
        self._write_sources(planned)

    def _write_sources(self, planned: Settings) -> None:
        """Store these sources' tables, and log each change of readers."""
        from findry.sources.kinds import audience

        self._log_hand_edits()
        present = self.settings
        with ExitStack() as changes:
            for name in planned.sources:
                before, after = (audience(each, name) if name in each.sources else "" for each in (present, planned))
                if before != after:
                    detail = f"{name}: {after}" + (before and f" (was: {before})")
                    changes.enter_context(self.recording("readers", detail))
            self.settings_file.write("sources", planned.sources)

    def _log_hand_edits(self) -> None:
        """Log who reads a source after an edit of findry.toml, before the first search or sync that it applies to."""
        if (settings := self.settings) is not self._audited:
            # A restriction must apply even if the log cannot be written. The next call tries again.
            with suppress(OSError, FindryError):
                self.settings_file.report_hand_edits(partial(audit.record, self, "findry.toml", "readers"))
                self._audited = settings

    def recording(self, action: str, detail: str) -> audit.LoggedAction:
        """Log the change that a `with` block makes, and its outcome, in the audit log."""
        return audit.recording(self, action, detail)

    def sync(
        self,
        name: str | None = None,
        *,
        allow_empty: bool = False,
        permissions_only: bool = False,
        progress: "Progress | None" = None,
    ) -> "list[SyncReport]":
        """Bring one source, or all, up to date. A source that fails as a whole has a `problem` in its report.

        With `permissions_only`, restrictions and deletions apply, and new content waits for a full sync.
        """
        from findry.sync.report import SyncReport

        if name is not None and name not in self.settings.sources:
            raise self.unknown_source(name)
        with (
            self._recognising(progress) as turn,
            self.exclusively(),
            self._held_on_failure([name] if name else self.settings.sources),
            self.syncing(progress, thoroughly=not (name or permissions_only)) as sync,
        ):
            faults = {} if name else self.source_faults()
            names = [name] if name else [each for each in self.settings.sources if each not in faults]
            reports = sync.run(names, turn, allow_empty=allow_empty, permissions_only=permissions_only)
        return reports + [SyncReport(each, "done", problem=fault) for each, fault in faults.items()]

    @contextmanager
    def _recognising(self, progress: "Progress | None") -> "Iterator[RecognitionTurn]":
        """Surround a sync, and finish its OCR and speech to text if they have given way to other changes."""
        from findry.sync.recognition_turn import RecognitionTurn

        with closing(RecognitionTurn(self)) as turn:
            yield turn
            while turn.has_given_way:
                with turn.after_others(), self._held_on_failure(self.settings.sources), self.syncing(progress) as sync:
                    sync.resume(turn)

    @audit.audited("remove source", "name")
    def remove(self, name: str) -> None:
        """Forget a source and everything that was indexed from it."""
        self.start_removal(name)
        with self.exclusively(), self.syncing() as sync:
            sync.remove(name)

    def start_removal(self, name: str) -> None:
        """Hide a source and stop its sync at once, without waiting. The next `remove` or `sync` forgets it."""
        if (table := self.settings.sources.get(name)) is not None:
            if name not in self.settings.removals():
                self.settings_file.write("sources", {name: table | {"removing": True}})
            return
        with self.catalog.connect() as connection:
            if name not in stored_sources(connection):
                raise self.unknown_source(name)

    def rebuild(self, *, progress: "Progress | None" = None) -> "SyncReport":
        """Make the index again from the catalog, with no source. Searches use the old one until it is done."""
        with self.exclusively(), self.syncing(progress, afresh=True) as sync:
            return sync.rebuild()

    def has_vectors(self) -> bool:
        with self.catalog.connect() as connection:
            return bool(read_entries(connection, VECTORS))

    @cached_property
    def directory(self) -> "Directory":
        from findry.identity.directory import Directory

        return Directory(self, lambda principal: self.view(OWNER).visible.mentions(principal), self.remove)

    def viewer(self, name: str) -> Viewer:
        """Look up a user of the organisation's directory or of this machine, with all their groups."""
        return self.directory.viewer(name)

    def view(self, viewer: Viewer | str) -> View:
        """Return what this viewer may read now. Take a new view for each request: it does not follow changes."""
        if isinstance(viewer, str):
            viewer = self.viewer(viewer)
        self._log_hand_edits()
        try:
            return self._views.of(viewer)
        except Outdated:
            # Whoever holds the lock is a sync, which rebuilds it first.
            with suppress(Busy), self.exclusively(), self.syncing():
                pass
            return self._views.of(viewer)

    def source_faults(self) -> dict[str, str]:
        """Return what is wrong with the settings of each source that is closed for that reason."""
        return self._views.source_faults(self.settings)

    def _held_on_failure(self, names: Iterable[str]) -> AbstractContextManager[None]:
        from findry.sources.kinds import has_rules

        return held_on_failure(self.catalog, self.layout, names, has_rules)

    @contextmanager
    def syncing(
        self, progress: "Progress | None" = None, *, afresh: bool = False, thoroughly: bool = False
    ) -> "Iterator[Sync]":
        """Open a sync. The caller holds the lock of `exclusively`.

        An index that cannot be used is rebuilt first, or the sync would add its changes to a ruin.
        """
        from findry.sync.pool import local_pools
        from findry.sync.publisher import Publisher
        from findry.sync.run import Sync

        if self.layout.is_shared:
            from findry.sync.cluster.leading import leading

        self._log_hand_edits()
        notes = []
        if not afresh and (state := self._index_trouble(thoroughly)):
            with self.syncing(progress, afresh=True) as sync:
                sync.rebuild()
            notes.append(f"The index {state}, so it was rebuilt from the catalog.")

        with (
            bulk_connection(self.catalog) as connection,
            leading(self.engine, connection) if self.layout.is_shared else local_pools() as open_pool,
            Publisher(connection, self.engine, self.layout, afresh=afresh) as publisher,
        ):
            if not afresh:
                publisher.recover()
            sync = Sync(connection, publisher, self.layout, self.settings_file, progress or (lambda _: None), open_pool)
            sync.notes += notes
            yield sync
        # A sync follows suppressions to new names. It also gives a new node, or an upgraded workspace, its copy.
        keep_spare(self)

    def _index_trouble(self, thoroughly: bool) -> str:
        with self.catalog.connect() as connection:
            state = read_state(connection)
        if state.index_name is None:
            return ""
        try:
            analysis_folders(self.layout, state.analysis_name, thoroughly=thoroughly)
            self.engine.reader(state.index_name, "documents")
            self.engine.reader(state.index_name, "anchors")
            if thoroughly and isinstance(self.engine, EmbeddedEngine):
                self.engine.check(state.index_name)
        except NeedsRebuilding as error:
            return error.state
        except (OSError, ValueError) as error:
            return damage(error).state
        return ""
