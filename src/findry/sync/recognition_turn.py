"""One sync at a time runs OCR and speech to text, and it gives way to whoever else would change the index."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from findry.errors import Busy
from findry.store.layout import RECOGNISING, WAITING
from findry.store.store import Store
from findry.sync.report import SyncReport

_LOOK_SECONDS = 0.1
_CLAIMS, _CLAIM_SECONDS = 5, 0.02


class RecognitionTurn:
    """Outlasts the writer's lock, but is claimed and ended only under it, so that no scans are left to nobody."""

    def __init__(self, store: Store) -> None:
        self._store, self._claim = store, ExitStack()
        self._is_claimed = self._must_progress = False
        self._looked = 0.0
        self.has_given_way = False
        self.reports: list[SyncReport] = []
        """Those of the sync that it belongs to."""

    def claim(self) -> bool:
        # Another process may be only looking whether the lock is free.
        for _ in range(_CLAIMS * (not self._is_claimed)):
            with suppress(Busy):
                self._claim.enter_context(self._store.layout.lock(RECOGNISING, ""))
                self._is_claimed = True
                break
            time.sleep(_CLAIM_SECONDS)
        return self._is_claimed

    def gives_way(self, *, has_progressed: bool) -> bool:
        """Decide whether to stop now. That loses the items in hand, so it never happens twice without progress."""
        if (has_progressed or not self._must_progress) and time.monotonic() >= self._looked + _LOOK_SECONDS:
            self._looked = time.monotonic()
            if self._store.layout.is_held(WAITING):
                self.has_given_way, self._must_progress = True, not has_progressed
        return self.has_given_way

    @contextmanager
    def after_others(self) -> Iterator[None]:
        """Take the writer's lock again, once nobody has it or waits for it."""
        with ExitStack() as held:
            while self.has_given_way:
                time.sleep(_LOOK_SECONDS)
                if not self._store.layout.is_held(WAITING):
                    with suppress(Busy):
                        held.enter_context(self._store.exclusively(asking=False))
                        self.has_given_way = False
            yield

    def close(self) -> None:
        self._claim.close()
