"""Lets searches that arrive together use every core.

Sessions, limits, logs and jobs stay in the one server. It only hands the work on a view to further processes, which map
the same index files and take the viewer's view afresh for each piece of work.
"""

import gc
import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

from findry.access.viewers import ANONYMOUS, OWNER
from findry.errors import FindryError
from findry.search.view import View
from findry.sync.spawning import spawn, worker_count
from findry.workspace import Workspace

T = TypeVar("T")
_LONGEST_WAIT_SECONDS = 1
_LOOK_SECONDS = 2
_MOST_WAITING = 1


class _Searcher:
    def __init__(self, root: Path) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = spawn(__name__, [theirs.fileno()], root)
        self.connection = Connection(ours.detach())

    def end(self) -> None:
        self.process.kill()
        self.process.wait()


class SearchPool:
    """A search that comes alone runs in the server. The processes start only once searches have had to wait."""

    def __init__(self, root: Path, size: int | None = None) -> None:
        """By default it grows to one process for each core, or to none if there is only one core."""
        cores = worker_count()
        self._root, self._unstarted = root, cores * (cores > 1) if size is None else size
        self._lock = Lock()
        self._all: list[_Searcher] = []
        self._idle: list[_Searcher] = []
        self._waiting: deque[SimpleQueue[_Searcher | None]] = deque()
        """Each is given a process, or None to search in the server, when its turn comes."""
        self._running = self._ready = self._ended = 0

    @property
    def process_ids(self) -> list[int]:
        return [each.process.pid for each in self._all]

    def run(self, view: View, work: Callable[[View], T]) -> T:
        """Do the work, which must be picklable, on the view or on one that is taken later for the same viewer."""
        searcher = self._take_turn()
        try:
            if searcher:
                try:
                    searcher.connection.send((view.viewer, work))
                    answer: tuple[T] | None = searcher.connection.recv()
                except (OSError, EOFError):
                    self._drop(searcher)
                    searcher = answer = None
                if answer:
                    return answer[0]
            # Work that failed over there is repeated here, so that its error is raised where it is handled.
            return work(view)
        finally:
            with self._lock:
                self._running, self._ended = self._running - 1, self._ended + 1
                self._idle += [searcher] if searcher else []
                self._give_turns()

    def _take_turn(self) -> _Searcher | None:
        """Wait in line for a free process, since threads that search at once only fight over the interpreter."""
        turn: SimpleQueue[_Searcher | None] = SimpleQueue()
        with self._lock:
            # A page asks for a few things at once, which is not yet a queue.
            if len(self._waiting) >= _MOST_WAITING and self._unstarted:
                self._unstarted -= 1
                self._all.append(started := _Searcher(self._root))
                Thread(target=self._admit, args=[started], daemon=True).start()
            if not self._running and not self._waiting:
                self._running += 1
                return None
            self._waiting.append(turn)
            self._give_turns()
        while True:
            ended = self._ended
            with suppress(Empty):
                return turn.get(timeout=_LONGEST_WAIT_SECONDS)
            with self._lock:
                # A few slow searches must not hold up all others. A line that moves is only long.
                if self._ended == ended and turn in self._waiting:
                    self._waiting.remove(turn)
                    self._running += 1
                    return None

    def _give_turns(self) -> None:
        while self._waiting and (self._idle or self._running < max(self._ready, 2)):
            self._running += 1
            self._waiting.popleft().put(self._idle.pop() if self._idle else None)

    def _admit(self, searcher: _Searcher) -> None:
        """One that cannot even start is not tried again."""
        with suppress(OSError, EOFError):
            searcher.connection.recv()
            with self._lock:
                self._ready += 1
                self._idle.append(searcher)
                self._give_turns()

    def _drop(self, searcher: _Searcher) -> None:
        searcher.end()
        with self._lock:
            self._all.remove(searcher)
            self._ready, self._unstarted = self._ready - 1, self._unstarted + 1

    def close(self) -> None:
        with self._lock:
            self._unstarted = 0
            for each in self._all:
                each.end()


def _serve(workspace: Workspace, connection: Connection) -> None:
    workspace.view(OWNER).search("warming up", facets=True)
    gc.freeze()
    connection.send("ready")
    generation = 0
    while True:
        if not connection.poll(_LOOK_SECONDS):
            # An idle process must not hold on to an old index, or to text that has been purged since.
            with suppress(FindryError):
                if generation != (generation := workspace.view(ANONYMOUS).visible.generation):
                    gc.collect()
            continue
        viewer, work = connection.recv()
        try:
            answer = (work(workspace.view(viewer)),)
        except Exception:
            answer = None
        connection.send(answer)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError), Workspace(sys.argv[2], create=False) as opened:
        _serve(opened, Connection(int(sys.argv[1])))
