"""An extraction process. It reads batches of jobs from a socket, and dies if one takes too long."""

import gc
import os
import resource
import select
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection

import msgspec

from findry import limits
from findry.extract.dispatch import load_extractor
from findry.extract.formats import format_by_extension
from findry.sources.content import LocalFile, discard_orphans
from findry.store.packing import Packed, unpack
from findry.sync.fan_out import FanOut
from findry.sync.jobs import Ending, Job, Output, Prepared, StoredBatch
from findry.sync.preparing import Found, Reader, pack_all, prepare_all, prepare_packed
from findry.sync.spawning import CORES_OFFSET, keep_freed_memory
from findry.text.periods import find_period

_FLUSH_CHARACTERS = limits.MEGABYTE
_FLUSH_DOCUMENTS = 256
_FLUSH_SECONDS = 1.0
_SMALL_BYTES = limits.MEGABYTE
_IDLE_CPU_SECONDS = 0.005
_LAST_RESORT = 60


class _TimeLimit:
    """Ends the process when a parser works, or waits, too long. Time in which the process is paused does not count.

    With no handler, a timer's signal ends the process even in the middle of a parser's C code.
    """

    def __init__(self) -> None:
        self._seconds = self._waited = 0
        self._worked = 0.0

    def start(self, seconds: int, threads: int = 1) -> None:
        """Start counting afresh. With 0 seconds, stop."""
        self._seconds, self._waited = seconds, 0
        signal.setitimer(signal.ITIMER_PROF, seconds * threads)
        # For C code that waits without letting `tick` run.
        signal.alarm(seconds * _LAST_RESORT)

    def tick(self) -> None:
        """Count a second if the process did no work in it. A pause of any length is one such second."""
        before, self._worked = self._worked, time.process_time()
        self._waited += self._worked - before < _IDLE_CPU_SECONDS
        if 0 < self._seconds < self._waited:
            signal.raise_signal(signal.SIGALRM)


class _Server:
    """Extracts many documents, then prepares and sends them together.

    One step for many documents keeps its code and tables in the processor's caches, and each message costs the
    parent a switch of threads.
    """

    def __init__(self, connection: Connection, marker: int, seconds: int, limit: _TimeLimit) -> None:
        """Keep the id of the item in hand in the file `marker`, where the parent finds it after a crash."""
        self._connection, self._marker, self._seconds = connection, marker, seconds
        self._reader, self._limit = Reader(self._cores), limit
        self._start_afresh()

    def serve(self) -> None:
        decoder = msgspec.msgpack.Decoder(list[Job] | StoredBatch)
        self._warm_up()
        while True:
            if isinstance(jobs := decoder.decode(self._connection.recv_bytes()), StoredBatch):
                self._connection.send_bytes(msgspec.msgpack.encode(jobs.derived()))
                continue
            # An empty batch says that another reading starts, which must be told of every link again.
            if not jobs:
                self._reader = Reader(self._cores)
            for job in self._loaded(jobs):
                self._read(job)
            self._flush()

    def _warm_up(self) -> None:
        """Until the first job comes, load what most jobs need."""
        with suppress(Exception):  # A job that needs it reports the failure.
            if not self._connection.poll() and (pages := format_by_extension(".html")):
                load_extractor(pages.extractor)
            if not self._connection.poll():
                find_period("2000")

    def _cores(self) -> int:
        return int.from_bytes(os.pread(self._marker, 1, CORES_OFFSET)) or 1

    def _loaded(self, jobs: list[Job]) -> list[Job]:
        """Load the jobs' small files, asking the disk for all at once. `Reader` reports any failure."""
        with ExitStack() as files:
            small = []
            for job in (each for each in jobs if isinstance(each.content.body, LocalFile)):
                self._turn_to(job)
                with suppress(OSError):
                    file = files.enter_context(job.content.open())
                    if os.fstat(file.fileno()).st_size <= _SMALL_BYTES:
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)
                        small.append((job, file))
            for job, file in small:
                self._turn_to(job)
                with suppress(OSError):
                    job.content = msgspec.structs.replace(job.content, body=file.read())
        return jobs

    def _read(self, job: Job) -> None:
        self._turn_to(job)
        known, partly_sent = set(memoryview(job.known).cast("q")), False
        fan_out = FanOut(partial(self._encoded, job, known), self._connection)
        for result in self._reader.read(job):
            output = self._outputs.get(job.item_id) or self._outputs.setdefault(job.item_id, Output(job.item_id))
            if isinstance(result, Ending):
                output.ending = result
                continue
            self._found.append((job, result, known))
            self._characters += len(result.text)
            if self._is_due():
                if partly_sent and not job.recognitions and (cores := self._cores()) > 1:
                    packs = pack_all(self._found)
                    self._limit.start(0)
                    fan_out.add(packs, cores)
                    self._start_afresh()
                else:
                    self._finish(fan_out, job)
                self._turn_to(job)
                partly_sent = True
            self._allow_time(job)
        # If the next item crashed the process, this one would be read again, and its first part stored twice.
        if partly_sent:
            self._finish(fan_out, job)

    def _finish(self, fan_out: FanOut[list[Packed]], job: Job) -> None:
        """Send all that was read so far, in order."""
        self._limit.start(0)
        fan_out.finish()
        self._allow_time(job)
        self._flush()

    def _encoded(self, job: Job, known: set[int], packs: list[Packed]) -> bytes:
        """Prepare some of a job's documents, and return the message for the parent."""
        self._allow_time(job)
        output = Output(job.item_id)
        for result in prepare_packed([(job, unpack(*each), known) for each in packs], packs):
            output.add(result)
        self._limit.start(0)
        return msgspec.msgpack.encode([output])

    def _is_due(self) -> bool:
        full = self._characters > _FLUSH_CHARACTERS or len(self._found) >= _FLUSH_DOCUMENTS
        return full or time.monotonic() > self._due

    def _flush(self) -> None:
        for (job, _, _), result in zip(self._found, self._prepared(), strict=True):
            self._outputs[job.item_id].add(result)
        # Waiting for the parent is not the job's time.
        self._limit.start(0)
        if self._outputs:
            self._connection.send_bytes(msgspec.msgpack.encode(list(self._outputs.values())))
        self._start_afresh()

    def _prepared(self) -> list[Prepared | int]:
        with suppress(Exception):
            return prepare_all(self._found)
        # Once more, one by one, so that the crash is laid at the right item's door.
        prepared = []
        for each in self._found:
            self._turn_to(each[0])
            prepared += prepare_all([each])
        return prepared

    def _start_afresh(self) -> None:
        self._outputs: dict[int, Output] = {}
        self._found: list[Found] = []
        self._characters = 0
        self._due = time.monotonic() + _FLUSH_SECONDS

    def _turn_to(self, job: Job) -> None:
        os.pwrite(self._marker, job.item_id.to_bytes(CORES_OFFSET), 0)
        self._allow_time(job)

    def _allow_time(self, job: Job) -> None:
        if job.recognitions:
            self._limit.start(limits.RECOGNITION_SECONDS, threads=os.cpu_count() or 1)
        else:
            self._limit.start(self._seconds)


def _watch(socket: int, parent: int, limit: _TimeLimit) -> None:
    """Keep the time limit, and end the process with its parent."""
    hang_up = select.poll()
    hang_up.register(socket, select.POLLHUP)
    while not hang_up.poll(1000):
        limit.tick()
    # A parent kills its workers before it hangs up, so one that hangs up first is dead, and has tidied nothing.
    discard_orphans(parent)
    os.killpg(0, signal.SIGKILL)


def serve(socket: int, marker: int, seconds: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if hard == resource.RLIM_INFINITY or hard > limits.WORKER_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (limits.WORKER_BYTES, hard))
    # Documents hold many small objects and no cycles, so frequent collections would only cost time.
    gc.set_threshold(200_000)
    keep_freed_memory()
    limit = _TimeLimit()
    watcher = threading.Thread(target=_watch, args=(socket, os.getppid(), limit), daemon=True)
    watcher.start()
    server = _Server(Connection(socket), marker, seconds, limit)
    try:
        server.serve()
    except (EOFError, ConnectionError):
        watcher.join()


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
