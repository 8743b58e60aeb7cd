"""Forks extraction workers from a process that has already imported them, which spares each sync a Python's start.

They are real workers, each in a new process. Commands that the tests run still start theirs as a user's program does.
"""

import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from multiprocessing.connection import Connection
from unittest.mock import patch

from findry import limits
from findry.sync import spawning

_READ_AT_START = re.compile("PYTHON|LD_|LC_|LANG|TZ|TMPDIR")
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
_COMMON_FORMATS = (".txt", ".html", ".md", ".jsonl", ".eml")


def _start_up_variables():
    return {name: value for name, value in os.environ.items() if _READ_AT_START.match(name)}


class _ForkServer:
    def __init__(self, spawn):
        self._spawn, self._variables = spawn, _start_up_variables()
        self._lock, self._process = threading.Lock(), None

    def spawn(self, *descriptors):
        """A test that adds a format through PYTHONPATH, for example, gets a new Python."""
        if _start_up_variables() != self._variables:
            return self._spawn(*descriptors)
        request = os.environ | _ONE_THREAD, os.getcwd(), limits.EXTRACTION_SECONDS
        return _Forked(self, self.ask(request, descriptors))

    def ask(self, request, descriptors=()):
        with self._lock:
            if not self._process:
                self._start()
            socket.send_fds(self._socket, [b"."], descriptors)
            self._connection.send(request)
            return self._connection.recv()

    def _start(self):
        self._socket, theirs = socket.socketpair()
        self._connection = Connection(os.dup(self._socket.fileno()))
        with theirs:
            command = [sys.executable, "-P", __file__]
            environment = os.environ | _ONE_THREAD
            self._process = subprocess.Popen(command, stdin=theirs, env=environment, start_new_session=True)

    def close(self):
        if self._process:
            self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
            self._connection.close()
            self._process.wait()


class _Forked:
    def __init__(self, server, pid):
        self._server, self.pid, self.returncode = server, pid, None

    def wait(self):
        if self.returncode is None:
            self.returncode = self._server.ask(self.pid)
        return self.returncode


@contextmanager
def forked_workers():
    server = _ForkServer(spawning._spawn)
    with patch.object(spawning, "_spawn", server.spawn):
        yield
    server.close()


def _serve():
    """A request comes with the descriptors for a new worker, or else names a killed one whose status is wanted."""
    from findry.extract.dispatch import load_extractor
    from findry.extract.formats import format_by_extension
    from findry.sync.worker import serve
    from findry.text.periods import find_period

    for extension in _COMMON_FORMATS:
        load_extractor(format_by_extension(extension).extractor)
    find_period("2000")
    tests, connection = socket.socket(fileno=0), Connection(0)
    while (received := socket.recv_fds(tests, 1, 2))[0]:
        request, descriptors = connection.recv(), received[1]
        if descriptors:
            environment, folder, limits.EXTRACTION_SECONDS = request
            os.environ.clear()
            os.environ.update(environment)
            os.chdir(folder)
            connection.send(spawning._Fork(serve, *descriptors).pid)
            for each in descriptors:
                os.close(each)
        else:
            connection.send(os.waitstatus_to_exitcode(os.waitpid(request, 0)[1]))
    os._exit(0)


if __name__ == "__main__":
    _serve()
