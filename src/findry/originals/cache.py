"""The originals and pictures that a server has made lately. None has a name on disk, and each use is checked anew."""

import os
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from threading import BoundedSemaphore, Lock, Timer
from typing import BinaryIO, Generic, TypeVar

import numpy as np

from findry import limits
from findry.errors import Busy
from findry.originals import rendering
from findry.originals.fetching import Edition, Original, Receipt, Unavailable
from findry.originals.processes import BEYOND_LIMITS, Subprocess
from findry.originals.rendering import Picture
from findry.search.view import View

T = TypeVar("T")
ORIGINAL_BYTES = limits.DOWNLOAD_BYTES
MOST_ORIGINALS = 32
IDLE_SECONDS = 300
PICTURE_BYTES = 128 * limits.MEGABYTE
_MOST_PICTURES = 20_000
_PAGES_AT_ONCE = 3
AT_ONCE, WAIT_SECONDS = 4, 5
_DRAWN_AT_ONCE, _MOST_WAITING = 2, 16
_BUSY = "Many originals are being fetched just now. Try again soon."

Fetch = Callable[[], Original | None]
_Key = tuple[Edition, int]
"""With a page's number, or 0."""


@dataclass
class _Kept(Generic[T]):
    value: T
    size: int
    receipt: Receipt | None
    used: float = field(default_factory=time.monotonic)


class _Bounded(Generic[T]):
    """A cache with a limit on entries and bytes. The least recently used leave first, and the newest always stays."""

    def __init__(self, most: int, most_bytes: int, discard: Callable[[T], object] = id) -> None:
        self._most, self._room, self._discard = most, most_bytes, discard
        self.entries: OrderedDict[_Key, _Kept[T]] = OrderedDict()

    def get(self, key: _Key) -> _Kept[T] | None:
        if kept := self.entries.get(key):
            self.entries.move_to_end(key)
            kept.used = time.monotonic()
        return kept

    def put(self, key: _Key, kept: _Kept[T]) -> None:
        self.drop(key)
        self._room -= kept.size
        while self.entries and (self._room < 0 or len(self.entries) >= self._most):
            self.drop(next(iter(self.entries)))
        self.entries[key] = kept

    def drop(self, key: _Key) -> None:
        if kept := self.entries.pop(key, None):
            self._room += kept.size
            self._discard(kept.value)

    def drop_where(self, is_stale: Callable[[_Key, _Kept[T]], bool]) -> None:
        for key in [key for key, kept in self.entries.items() if is_stale(key, kept)]:
            self.drop(key)


class OriginalCache:
    """Keeps originals and pictures for any thread. It raises `Unavailable`, and `Busy` when too many are at work."""

    def __init__(self) -> None:
        self._originals = _Bounded[Original](MOST_ORIGINALS, ORIGINAL_BYTES, lambda each: each.stream.close())
        self._pictures = _Bounded[Picture](_MOST_PICTURES, PICTURE_BYTES)
        self._lock = Lock()
        self._makers: weakref.WeakValueDictionary[tuple[Edition, str], Lock] = weakref.WeakValueDictionary()
        self._fetching, self._drawing = BoundedSemaphore(AT_ONCE), BoundedSemaphore(_DRAWN_AT_ONCE)
        self._waiting = BoundedSemaphore(_MOST_WAITING)
        self._generation = -1
        self._timer: Timer | None = None
        weakref.finalize(self, self._originals.drop_where, lambda *_: True)

    def _follow(self, view: View) -> None:
        """Forget all that came from documents which are no longer in the index."""
        if view.visible.generation == self._generation:
            return
        with self._lock:
            self._generation = view.visible.generation
            ids = np.array([key[0].document for key in (*self._originals.entries, *self._pictures.entries)], np.int64)
            gone = set(ids[~view.visible.is_indexed(ids)].tolist())
            for each in (self._originals, self._pictures):
                each.drop_where(lambda key, _: key[0].document in gone)

    def original(self, view: View, edition: Edition, fetch: Fetch) -> Original | None:
        """Return a copy for the caller to close. `fetch` is called only if none is kept that still holds."""
        self._follow(view)
        with self._maker(edition, "original"):
            with self._lock:
                kept = self._originals.get((edition, 0))
                copy = kept and replace(kept.value, stream=_reopened(kept.value.stream))
            if copy and _holds(copy.receipt, view):
                return copy
            if copy:
                copy.stream.close()
            with _turn(self._fetching, WAIT_SECONDS):
                found = fetch()
            if found:
                own, size = replace(found, stream=_reopened(found.stream)), os.fstat(found.stream.fileno()).st_size
                with self._lock:
                    self._originals.put((edition, 0), _Kept(own, size, found.receipt))
                    self._watch()
            return found

    def picture(self, view: View, edition: Edition, page: int, fetch: Fetch) -> Picture | None:
        """Return a page from 1, or the thumbnail for 0. What is fetched for a thumbnail is not kept."""
        self._follow(view)
        if edition.type not in rendering.TYPES:
            return Picture()
        if found := self._kept_picture(view, (edition, page)):
            return found
        with _turn(self._waiting, 0), self._maker(edition, "picture"):
            if found := self._kept_picture(view, (edition, page)):
                return found
            with self._drawing:
                return self._draw(view, edition, page, fetch)

    def _kept_picture(self, view: View, key: _Key) -> Picture | None:
        with self._lock:
            kept = self._pictures.get(key)
        return kept.value if kept and _holds(kept.receipt, view) else None

    def _draw(self, view: View, edition: Edition, page: int, fetch: Fetch) -> Picture | None:
        if (original := self.original(view, edition, fetch) if page else fetch()) is None:
            return None
        # Readers go on to the next page.
        following = range(page + 1, page + _PAGES_AT_ONCE) if page else ()
        pages = [page, *(each for each in following if (edition, each) not in self._pictures.entries)]
        with original.stream, closing(Subprocess(rendering.__name__, original.stream.fileno())) as process:
            pictures = process.ask(rendering.Order(edition.type, pages), list[Picture])
        # A failure is kept too, so that a page that costs a minute does so only once.
        with self._lock:
            for number, each in zip(pages, pictures or [Picture()], strict=False):
                size = len(each.jpeg) + len(each.boxes) + 4 * len(each.text)
                self._pictures.put((edition, number), _Kept(each, size, original.receipt))
        if pictures is None:
            raise Unavailable(BEYOND_LIMITS)
        return pictures[0]

    def _maker(self, edition: Edition, what: str) -> Lock:
        """Return the lock that lets one thread make a thing while the others that want it wait."""
        with self._lock:
            return self._makers.setdefault((edition, what), Lock())

    def _watch(self) -> None:
        if self._timer is None and self._originals.entries:
            self._timer = Timer(IDLE_SECONDS / 5, self._close_idle)
            self._timer.daemon = True
            self._timer.start()

    def _close_idle(self) -> None:
        with self._lock:
            self._originals.drop_where(lambda _, kept: time.monotonic() - kept.used > IDLE_SECONDS)
            self._timer = None
            self._watch()


def _holds(receipt: Receipt | None, view: View) -> bool:
    return receipt is None or receipt.holds_for(view.viewer)


def _reopened(stream: BinaryIO) -> BinaryIO:
    """Open the same file again, with a position of its own."""
    return open(f"/proc/self/fd/{stream.fileno()}", "rb")


@contextmanager
def _turn(turns: BoundedSemaphore, seconds: float) -> Iterator[None]:
    if not turns.acquire(timeout=seconds):
        raise Busy(_BUSY)
    try:
        yield
    finally:
        turns.release()
