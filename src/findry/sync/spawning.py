"""Starting further processes, and ending those that extract."""

import gc
import os
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from findry import limits

CORES_OFFSET = 8
"""A worker shares a marker file with its parent: the id of its item in eight bytes, and then the cores it may use."""
_MOST_WORKERS = 8
_ready: list["Worker"] = []
Serve = Callable[[int, int, int], None]
"""A worker's main function. It takes its socket, its marker file and its time limit in seconds."""


def worker_count() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


def keep_freed_memory() -> None:
    """Spare each batch's arrays their page faults. glibc keeps freed blocks up to the largest that it has seen."""
    bytes(16 * limits.MEGABYTE)


def start_ahead(serve: Serve) -> None:
    """Fork the workers, so that they share what this process has loaded. Unused ones end with it.

    This is safe only before the program has started a thread or opened a workspace.
    """
    keep_freed_memory()
    _ready.extend(Worker(serve) for _ in range(worker_count() - len(_ready)))


def take_worker() -> "Worker":
    try:
        return _ready.pop()
    except IndexError:
        return Worker()


class _Fork:
    """A worker that is a copy of this process, with the little of `Popen` that is needed."""

    def __init__(self, serve: Serve, socket: int, marker: int) -> None:
        self.returncode: int | None = None
        gc.freeze()  # Collecting would touch, and so copy, every page that they share.
        self.pid = os.fork() or self._run(serve, socket, marker)

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.returncode

    @staticmethod
    def _run(serve: Serve, socket: int, marker: int) -> NoReturn:
        try:
            os.setsid()
            nothing = os.open(os.devnull, os.O_RDWR)
            os.dup2(nothing, 0)
            os.dup2(nothing, 1)
            low, high = sorted([socket, marker])
            for start, end in (3, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX")):
                os.closerange(start, end)
            serve(socket, marker, limits.EXTRACTION_SECONDS)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)


def spawn(module: str, files: Sequence[int], *arguments: object) -> "subprocess.Popen[bytes]":
    """Run a module in a new interpreter, out of reach of Ctrl+C. It inherits `files`, which are its first arguments."""
    # Not `multiprocessing`: forking is unsafe beside threads, and spawning runs the user's script again.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, (*files, *arguments))],
        pass_fds=files,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )


def _spawn(socket: int, marker: int) -> "subprocess.Popen[bytes]":
    return spawn("findry.sync.worker", [socket, marker], limits.EXTRACTION_SECONDS)


class Worker:
    def __init__(self, serve: Serve | None = None) -> None:
        """Start a new interpreter, or a fork that runs `serve`."""
        ours, theirs = socket.socketpair()
        # In memory, so that a full temporary folder cannot keep a worker from starting.
        self._marker = open(os.memfd_create("findry-marker"), "rb")  # noqa: SIM115
        handed = theirs.fileno(), self._marker.fileno()
        with theirs:
            self._process = _Fork(serve, *handed) if serve else _spawn(*handed)
        self.connection = Connection(ours.detach())

    def allow(self, cores: int) -> None:
        """Say how many cores its item may use from now on."""
        os.pwrite(self._marker.fileno(), bytes([cores]), CORES_OFFSET)

    def kill(self) -> None:
        """Kill it, with any program that it started, such as Tesseract."""
        if self._process.returncode is None:
            # A new fork may not have its own group yet.
            for kill in (os.kill, os.killpg):
                with suppress(ProcessLookupError):
                    kill(self._process.pid, signal.SIGKILL)

    def reap(self) -> tuple[int, int]:
        """End it, and return the item that it last worked on, or 0, and its exit status."""
        self.kill()
        status = self._process.wait()
        with self._marker, self.connection:
            return int.from_bytes(os.pread(self._marker.fileno(), CORES_OFFSET, 0)), status
