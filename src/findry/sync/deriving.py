"""Derives what the index needs from documents that are already stored, in this process or in workers."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Any

import msgspec

from findry.index.derived import Derived
from findry.store.types import Row
from findry.sync.jobs import StoredBatch
from findry.sync.spawning import Worker, take_worker

_BATCH_BYTES = 200_000
_Rows = list[Row[Any]]
_results = msgspec.msgpack.Decoder(list[Derived])


def derive_stored(rows: Iterable[Row[Any]], workers: int) -> Generator[tuple[Row[Any], Derived], None, None]:
    """Yield each row, in order, with what is derived from it. What a worker fails at is done in this process."""
    idle: SimpleQueue[Worker] = SimpleQueue()
    under_way: deque[tuple[_Rows, Future[bytes] | None]] = deque()

    def ask(batch: _Rows) -> bytes:
        worker = idle.get()
        try:
            worker.connection.send_bytes(msgspec.msgpack.encode(_stored(batch)))
            return worker.connection.recv_bytes()
        except (EOFError, OSError):
            return b""
        finally:
            idle.put(worker)

    def oldest() -> Iterator[tuple[Row[Any], Derived]]:
        batch, asked = under_way.popleft()
        answer = asked and asked.result()
        return zip(batch, _results.decode(answer) if answer else _stored(batch).derived(), strict=True)

    # The workers are killed first, which ends the threads that wait for them.
    with ExitStack() as reaping, ThreadPoolExecutor(workers or 1) as threads, ExitStack() as killing:
        for _ in range(workers):
            idle.put(worker := take_worker())
            reaping.callback(worker.reap)
            killing.callback(worker.kill)
        for batch in _batches(rows):
            under_way.append((batch, threads.submit(ask, batch) if workers else None))
            if len(under_way) > 4 * workers:
                yield from oldest()
        while under_way:
            yield from oldest()


def _stored(batch: _Rows) -> StoredBatch:
    return StoredBatch([(row.body, row.links, row.source_id, row.item_id) for row in batch])


def _batches(rows: Iterable[Row[Any]]) -> Iterator[_Rows]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row.body)) > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
