"""Gathers the searches that independent reads make into few requests.

Each read runs as a greenlet until it needs an answer. When none can go on, all that they wait for is sent at once. So
the number of requests is the length of the longest chain of reads that depend on each other.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from threading import local
from typing import TypeVar

from greenlet import getcurrent, greenlet

from findry.index.engines.opensearch.queries import Json

T = TypeVar("T")
Send = Callable[[Sequence[bytes]], list[Json]]


class _Batch:
    def __init__(self, send: Send) -> None:
        self._send, self._caller = send, getcurrent()
        self._answers: dict[bytes, Json] = {}
        self._unsent: dict[bytes, None] = {}
        self._waiting: dict[greenlet, Callable[[], bool]] = {}

    def ask(self, searches: Sequence[bytes]) -> list[Json]:
        self._unsent.update((each, None) for each in searches if each not in self._answers)
        self._wait(lambda: all(each in self._answers for each in searches))
        return [self._answers[each] for each in searches]

    def start(self, read: Callable[[], T]) -> Callable[[], T]:
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(read())
            except Exception as error:
                future.set_exception(error)

        def outcome() -> T:
            self._wait(future.done)
            return future.result()

        greenlet(run).switch()
        return outcome

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if (task := getcurrent()) is not self._caller:
                self._waiting[task] = is_ready
                (task.parent or self._caller).switch()
            elif ready := [each for each, can_go_on in self._waiting.items() if can_go_on()]:
                for each in ready:
                    self._taken_over(each).switch()
            else:
                self._answers.update(zip(self._unsent, self._send(list(self._unsent)), strict=True))
                self._unsent = {}

    def _taken_over(self, task: greenlet) -> greenlet:
        """Whoever started a task may be waiting too by now, so it must come back to the caller."""
        del self._waiting[task]
        task.parent = self._caller
        return task

    def abandon(self) -> None:
        """End the reads whose outcome nobody wanted. The garbage collector cannot free one that waits."""
        while self._waiting:
            self._taken_over(next(iter(self._waiting))).throw()


class Batching(local):
    """Each thread's open batch. Outside one, a search is sent at once, and a read waits until it is wanted."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._batch: _Batch | None = None

    @contextmanager
    def batched(self) -> Iterator[None]:
        if self._batch:
            yield
            return
        self._batch = batch = _Batch(self._send)
        try:
            yield
        finally:
            self._batch = None
            batch.abandon()

    def start(self, read: Callable[[], T]) -> Callable[[], T]:
        return self._batch.start(read) if self._batch else read

    def ask(self, searches: Sequence[bytes]) -> list[Json]:
        return (self._batch.ask if self._batch else self._send)(searches) if searches else []
