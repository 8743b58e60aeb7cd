"""Parsers run in a process of their own, as they do in a sync, so that no file can stall the server."""

import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

import msgspec

from findry import limits
from findry.sync.spawning import spawn

T = TypeVar("T")
BEYOND_LIMITS = "It could not be read within the limits of time and memory."


class Subprocess:
    """Runs a module that calls `serve`, from the first order until it is closed."""

    def __init__(self, module: str, files: tuple[int, ...] = ()) -> None:
        """The process inherits the descriptors in `files`."""
        self._module, self._files = module, files
        self._open = ExitStack()
        self._connection: Connection | None = None

    def close(self) -> None:
        self._open.close()
        self._connection = None

    def ask(self, order: object, answer: type[T]) -> T | None:
        """Return the answer, or None if the process died over the order."""
        if self._connection is None:
            near, far = socket.socketpair()
            with far:
                process = self._open.enter_context(spawn(self._module, [far.fileno(), *self._files]))
            self._open.callback(process.kill)
            self._connection = self._open.enter_context(Connection(near.detach()))
        with suppress(EOFError, ConnectionError):
            self._connection.send_bytes(msgspec.msgpack.encode(order))
            return msgspec.msgpack.decode(self._connection.recv_bytes(), type=answer)
        self.close()
        return None


def serve(kind: type[T], carry_out: Callable[[T], object]) -> None:
    """Answer orders of this kind, within the limits of an extraction."""
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (limits.WORKER_BYTES, limits.WORKER_BYTES))
    with suppress(EOFError), Connection(int(sys.argv[1])) as connection:
        while True:
            order = msgspec.msgpack.decode(connection.recv_bytes(), type=kind)
            signal.alarm(limits.EXTRACTION_SECONDS)
            connection.send_bytes(msgspec.msgpack.encode(carry_out(order)))
            signal.alarm(0)
