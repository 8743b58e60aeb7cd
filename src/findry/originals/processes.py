"""Parsers run in a process of their own, as they do in a sync, so that no file can stall the server.

Importing them takes far longer than reading most files. So one process imports them, reads nothing itself, and forks
a fresh copy for each caller.
"""

import gc
import os
import resource
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import NoReturn, TypeVar

import msgspec

from findry import limits
from findry.sync.spawning import spawn

T = TypeVar("T")
BEYOND_LIMITS = "It could not be read within the limits of time and memory."
_FORKING_SECONDS = 300
"""Then the process that forks ends, which frees its memory and lets the next one find newly installed formats."""
_fork_servers: dict[str, socket.socket] = {}
_forking = Lock()


class Subprocess:
    """Runs a module that calls `serve`, from the first order until it is closed."""

    def __init__(self, module: str, stdin: int | None = None) -> None:
        self._module, self._files = module, [] if stdin is None else [stdin]
        self._connection: Connection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def ask(self, order: object, answer: type[T]) -> T | None:
        """Return the answer, or None if the process died over the order."""
        if self._connection is None:
            near, far = socket.socketpair()
            with near, far:
                _fork(self._module, [far.fileno(), *self._files])
                self._connection = Connection(near.detach())
        with suppress(EOFError, ConnectionError):
            self._connection.send_bytes(msgspec.msgpack.encode(order))
            return msgspec.msgpack.decode(self._connection.recv_bytes(), type=answer)
        self.close()
        return None


def _fork(module: str, files: Sequence[int]) -> None:
    with _forking:
        if server := _fork_servers.get(module):
            with suppress(OSError):
                socket.send_fds(server, [b"."], files)
                return
            server.close()
        _fork_servers[module], far = socket.socketpair()
        with far:
            socket.send_fds(_fork_servers[module], [b"."], files)
            Thread(target=spawn(module, [far.fileno()]).wait, daemon=True).start()


def serve(kind: type[T], carry_out: Callable[[T], object], needed: Sequence[str]) -> None:
    """Fork a process for each `Subprocess`, which answers orders of this kind. `needed` are modules to import first."""
    for module in needed:
        import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=int(sys.argv[1])) as callers:
        # Later callers then get an error and start another server. Those who are waiting are still served.
        signal.signal(signal.SIGALRM, lambda *_: callers.shutdown(socket.SHUT_RD))
        signal.alarm(_FORKING_SECONDS)
        while files := socket.recv_fds(callers, 1, 2)[1]:
            if not os.fork():
                callers.close()
                _answer(kind, carry_out, *files)
            for each in files:
                os.close(each)


def _answer(kind: type[T], carry_out: Callable[[T], object], caller: int, stdin: int = 0) -> NoReturn:
    """Carry out orders within the limits of an extraction, until the caller hangs up."""
    try:
        for each in (signal.SIGCHLD, signal.SIGALRM):
            signal.signal(each, signal.SIG_DFL)
        os.dup2(stdin, 0)
        Thread(target=_exit_on_hangup, args=[caller], daemon=True).start()
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (limits.WORKER_BYTES, limits.WORKER_BYTES))
        with suppress(EOFError, ConnectionError), Connection(caller) as connection:
            while True:
                order = msgspec.msgpack.decode(connection.recv_bytes(), type=kind)
                signal.alarm(limits.EXTRACTION_SECONDS)
                connection.send_bytes(msgspec.msgpack.encode(carry_out(order)))
                signal.alarm(0)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _exit_on_hangup(caller: int) -> None:
    watch = select.poll()
    watch.register(caller, select.POLLRDHUP)
    watch.poll()
    os._exit(0)
