"""A real PostgreSQL server on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from tests.support.folders import SCRATCH
from tests.support.programs import free_port, require


class PostgreSQL:
    def __init__(self, port):
        self.port = port
        self._numbers = count(1)

    def connect(self):
        psycopg = pytest.importorskip("psycopg")
        return psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", autocommit=True)

    def new_database(self):
        """The SQLAlchemy URL of an empty database."""
        name = f"test{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://postgres@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_postgresql(programs="/usr/lib/postgresql/*/bin"):
    psycopg = pytest.importorskip("psycopg")
    initdb = Path(require("initdb", programs))
    folder = tempfile.mkdtemp(prefix="findry-postgresql-", dir=SCRATCH)
    # The server refuses to run as root.
    account = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
    if account:
        shutil.chown(folder, "nobody")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **account}
    subprocess.run([initdb, "-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N"], check=True, **quiet)
    server = PostgreSQL(free_port())
    options = ["-D", folder, "-p", str(server.port), "-h", "127.0.0.1", "-k", folder, "-F"]
    process = subprocess.Popen([initdb.with_name("postgres"), *options], **quiet)
    try:
        while process.poll() is None:
            try:
                server.connect().close()
                break
            except psycopg.OperationalError:
                time.sleep(0.05)
        yield server
    finally:
        process.send_signal(signal.SIGQUIT)
        process.wait()
        shutil.rmtree(folder)
