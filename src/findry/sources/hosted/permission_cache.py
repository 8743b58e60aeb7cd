"""A repository's last answers about who may read, which stand in for a bounded time when it is throttled or down."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from findry.errors import SourceError
from findry.sources.hosted.rest import is_refusal
from findry.sources.memo import keep, recall
from findry.sources.remarks import Remarks

T = TypeVar("T")
KEPT_SECONDS = 24 * 3600
"""How long an answer outlasts an outage. After that, what depends on it admits nobody."""
_STANDING_IN = "Readers that cannot be listed just now, and stay as they were for at most a day"


class _Answer(Struct, Generic[T], array_like=True):
    given_at: float
    stamp: str
    value: T


class PermissionCache:
    """One file for each question. Threads may ask different questions at once."""

    def __init__(self, folder: Callable[[], Path], remarks: Remarks) -> None:
        """`folder` is called later, since a source is given its cache only after it is made."""
        self._folder, self._remarks = folder, remarks

    def ask(self, key: str, fetch: Callable[[], T], shape: Any, *, stamp: str = "", subject: str = "") -> T:
        """Return what `fetch` gives, and keep it. A refusal is raised, and ends the kept answer.

        With a `stamp`, which must change whenever the answer may have, one kept under that stamp saves the request.
        With a `subject`, its name in the sync's summary, the kept answer stands in during an outage.
        """
        path = self._folder() / xxh3_128_hexdigest(key.encode())
        if stamp and (kept := self._recent(path, shape)) and kept.stamp == stamp:
            return kept.value  # type: ignore[no-any-return]
        try:
            value = fetch()
        except SourceError as error:
            if is_refusal(error):
                path.unlink(missing_ok=True)
            elif subject and (kept := self._recent(path, shape)):
                self._remarks.add(_STANDING_IN, f"{subject} ({error})")
                return kept.value  # type: ignore[no-any-return]
            raise
        keep(path, _Answer(time.time(), stamp, value))
        return value

    def members(self, key: str, fetch: Callable[[], list[T]], shape: Any, *, subject: str) -> list[T]:
        """Ask for a list of members. One that cannot be had is empty, and the sync's summary says so."""
        try:
            return self.ask(key, fetch, shape, subject=subject)
        except SourceError as error:
            self._remarks.add("Members that cannot be listed, and so are not admitted", f"{subject} ({error})")
            return []

    def discard_old(self) -> None:
        oldest = time.time() - KEPT_SECONDS
        for path in self._folder().glob("*"):
            with suppress(OSError):
                if path.stat().st_mtime < oldest:
                    path.unlink()

    def _recent(self, path: Path, shape: Any) -> _Answer[Any] | None:
        kept = recall(path, _Answer[shape])
        return kept if kept and 0 <= time.time() - kept.given_at < KEPT_SECONDS else None
