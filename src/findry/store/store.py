"""What a workspace keeps: its folder, its settings and its catalog."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import Engine

from findry.errors import Busy, FindryError, UsageError
from findry.settings import Settings, SettingsFile
from findry.store.layout import RECOGNISING, WAITING, WRITER, Layout

_ASKING_SECONDS, _LOOK_SECONDS = 5, 0.02


class Store:
    """A workspace's folder, settings file and catalog. It can neither search nor sync: `Core` adds that."""

    def __init__(self, layout: Layout, settings_file: SettingsFile, catalog: Engine) -> None:
        self.layout, self.settings_file, self.catalog = layout, settings_file, catalog

    @property
    def settings(self) -> Settings:
        settings = self.settings_file.current()
        if bool(settings.engine) != self.layout.is_shared:
            raise FindryError(f"{self.layout.root} has joined or left a cluster since it was opened. Start again.")
        return settings

    @contextmanager
    def exclusively(self, *, asking: bool = True) -> Iterator[None]:
        """Take the lock of the one process that may change the index. Raises `Busy` if another keeps it.

        A sync that has only OCR and speech to text left is asked to give way, and has a few seconds to do so.
        """
        layout, deadline = self.layout, time.monotonic() + _ASKING_SECONDS * asking
        refusal = f"Another sync is changing {layout.root}. Try again when it is done."
        with ExitStack() as held:
            with ExitStack() as waiting:
                while True:
                    try:
                        held.enter_context(layout.lock(WRITER, refusal))
                        break
                    except Busy:
                        if time.monotonic() >= deadline or not layout.is_held(RECOGNISING):
                            raise
                    with suppress(Busy):
                        waiting.enter_context(layout.lock(WAITING, ""))
                    time.sleep(_LOOK_SECONDS)
            yield

    def unknown_source(self, name: str) -> UsageError:
        return UsageError(f"No source is called {name}. The sources are: {', '.join(self.settings.sources) or 'none'}.")
