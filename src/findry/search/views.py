"""Opening the newest snapshot of a workspace, and each viewer's view of it."""

from collections.abc import Callable
from functools import cache, lru_cache
from threading import Lock

from findry.access.viewers import Viewer
from findry.index.engines.protocol import Engine
from findry.search.view import View
from findry.search.visibility.snapshot import Snapshot
from findry.search.visibility.visible import Visible
from findry.settings import Settings
from findry.store.database import read_generation, read_state
from findry.store.holds import KIND as HOLDS
from findry.store.holds import Hold, holding
from findry.store.integrity import damage
from findry.store.room import require_room
from findry.store.sources import stored_sources
from findry.store.store import Store

_REMEMBERED_VIEWERS = 512


class Views:
    """Gives out views. It keeps the newest snapshot open, and remembers what recent viewers may read in it."""

    def __init__(self, store: Store, engine: Engine) -> None:
        self._store, self._engine = store, engine
        self._opening = Lock()
        self._current: tuple[Snapshot, Settings, Callable[[Viewer], Visible]] | None = None

    def of(self, viewer: Viewer) -> View:
        """Return what the viewer may read now. Raises `Outdated` if the index is of an older format."""
        return View(self._visibility()(viewer))

    def forget(self) -> None:
        """Let go of the open snapshot."""
        self._current = None

    def source_faults(self, settings: Settings) -> dict[str, str]:
        """Return what is wrong with the settings of each source that is closed for that reason."""
        from findry.sources.faults import source_faults

        with self._store.catalog.connect() as connection:
            return source_faults(settings, stored_sources(connection))

    def _visibility(self) -> Callable[[Viewer], Visible]:
        settings = self._store.settings
        with self._store.catalog.connect() as connection:
            generation = read_generation(connection)
        if not self._store.layout.is_shared:
            require_room(self._store.layout)
        with self._opening:
            snapshot, known_settings, visibility = self._current or (None, None, None)
            if snapshot is None or snapshot.generation < generation or snapshot.is_partial:
                snapshot, known_settings = self._open_snapshot(snapshot), None
            if known_settings is not settings:
                visibility = self._visibility_under(snapshot, settings)
                self._current = snapshot, settings, visibility
            return visibility  # type: ignore[return-value]

    def _visibility_under(self, snapshot: Snapshot, settings: Settings) -> Callable[[Viewer], Visible]:
        @cache
        def in_force(is_owner: bool) -> Settings:
            # The owner finds a closed source anyway, so their searches need not load each kind of source to check it.
            checked = settings if is_owner else settings.closing(self.source_faults(settings))
            return holding(checked, snapshot.entries(HOLDS, Hold))

        return lru_cache(_REMEMBERED_VIEWERS)(lambda viewer: Visible(snapshot, in_force(viewer.is_owner), viewer))

    def _open_snapshot(self, previous: Snapshot | None) -> Snapshot:
        while True:
            with self._store.catalog.connect() as connection:
                state = read_state(connection)
                try:
                    snapshot: Snapshot | Exception = Snapshot(
                        connection, state, self._engine, self._store.layout, previous
                    )
                except (OSError, ValueError, EOFError) as error:
                    snapshot = error
                # If a sync published in the meantime, the parts may not belong together.
                if read_state(connection).analysis_name != state.analysis_name:
                    continue
            if isinstance(snapshot, Exception):
                raise damage(snapshot)
            return snapshot
