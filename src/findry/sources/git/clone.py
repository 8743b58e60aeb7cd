"""A bare clone in the source's cache.

Even a local repository is read through one: fetching is the only thing that Git does with a repository without
obeying its configuration and hooks.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from findry.errors import Cause, Problem, SourceError
from findry.sources.connections import basic_authorisation
from findry.sources.content import LocalFile, spool
from findry.sources.git.settings import RepositorySettings
from findry.sources.secrets import reveal

FETCH_SECONDS = 3600

ASKING_SECONDS = 120
_CHUNK_BYTES = 64 * 1024
_TIP = "refs/heads/indexed"
_INHERITED = ("GIT_SSH", "GIT_SSL_", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "LC_ALL": "C",
}
_CONFIGURATION = {
    "core.hooksPath": os.devnull,
    "gc.autoDetach": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}
_REFUSALS = (
    "Authentication failed",
    "could not read Username",
    "returned error: 401",
    "returned error: 403",
    "Permission denied (",  # SSH, with the ways of signing in that it tried.
    "Repository not found",  # GitHub, to an account that may not see a private repository.
)


class Clone:
    def __init__(self, folder: Path, settings: RepositorySettings) -> None:
        self._folder, self._settings = folder, settings
        self._commands: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False
        self._blobs: subprocess.Popen[bytes] | None = None

    def update(self) -> tuple[str, str, str]:
        """Fetch the branch. Return its name, its newest commit, and the one that was fetched before, if any."""
        remote = self._remote_configuration()
        branch, tip = self._ask(remote)
        if not self._folder.exists():
            self._create("sha256" if len(tip) == 64 else "sha1")
        if (before := self._tip()) != tip:
            options = "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow"
            self._run("fetch", *options, "--", self._settings.target, f"+refs/heads/{branch}:{_TIP}", remote=remote)
        return branch, self._tip(), before

    def descends_from(self, tip: str, ancestor: str) -> bool:
        return not self._run("rev-list", "--max-count=1", ancestor, f"^{tip}")

    def entries(self, *arguments: str) -> Generator[bytes]:
        """The NUL-separated output of a command, as it comes."""
        with self._running(arguments) as output:
            rest = b""
            while chunk := output.read(_CHUNK_BYTES):
                *whole, rest = (rest + chunk).split(b"\0")
                yield from whole

    def blob(self, name: str) -> bytes | LocalFile:
        if self._blobs is None:
            self._blobs = self._start(("cat-file", "--batch"), {}, subprocess.PIPE, subprocess.DEVNULL)
        assert self._blobs.stdin and self._blobs.stdout
        try:
            os.write(self._blobs.stdin.fileno(), f"{name}\n".encode())
            return spool(_object(self._blobs.stdout))
        except (SourceError, BrokenPipeError) as error:
            self.close()
            raise error if isinstance(error, SourceError) else SourceError(str(error)) from None

    def close(self) -> None:
        if self._blobs:
            with self._blobs:
                _kill(self._blobs)
            self._blobs = None

    def stop(self) -> None:
        """End the commands that a listing runs in another thread, such as a long fetch."""
        self._is_stopped = True
        for process in self._commands.copy():
            _kill(process)

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _ask(self, remote: dict[str, str]) -> tuple[str, str]:
        target, branch = self._settings.target, self._settings.branch
        wanted = f"refs/heads/{branch}" if branch else "HEAD"
        answer = self._run("ls-remote", "--symref", "--", target, wanted, remote=remote, seconds=ASKING_SECONDS)
        values = [line.partition("\t")[0] for line in answer.splitlines() if line.endswith(f"\t{wanted}")]
        if not branch and len(values) == 2:
            branch = values[0].removeprefix("ref: refs/heads/")
        if not values or not branch:
            lacking = f"no branch {branch}" if branch else "no commits on a default branch. Set branch to choose one"
            raise SourceError(f"{target} has {lacking}.")
        return branch, values[-1]

    def _create(self, object_format: str) -> None:
        draft = self._folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        self._run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", str(draft))
        draft.rename(self._folder)

    def _tip(self) -> str:
        return self._run("for-each-ref", "--format=%(objectname)", _TIP)

    def _remote_configuration(self) -> dict[str, str]:
        settings, values = self._settings, {}
        if settings.ca_file:
            values["http.sslCAInfo"] = settings.ca_file
        if settings.token:
            header = f"Authorization: {basic_authorisation(settings.user, reveal(settings.token))}"
            # Git would send the header on to wherever a redirect leads.
            values |= {"http.extraHeader": header, "http.followRedirects": "false", "credential.helper": ""}
        return values

    def _run(self, *arguments: str, remote: dict[str, str] | None = None, seconds: float | None = None) -> str:
        with self._running(arguments, remote, seconds or FETCH_SECONDS) as output:
            return output.read().decode(errors="replace").strip()

    @contextmanager
    def _running(
        self, arguments: tuple[str, ...], remote: dict[str, str] | None = None, seconds: float | None = None
    ) -> Iterator[IO[bytes]]:
        with (
            tempfile.TemporaryFile() as errors,
            self._start(arguments, remote or {}, subprocess.DEVNULL, errors) as process,
        ):
            assert process.stdout
            timer = threading.Timer(seconds or threading.TIMEOUT_MAX, _kill, [process])
            deadline = time.monotonic() + timer.interval
            timer.daemon = True
            timer.start()
            self._commands.add(process)
            if self._is_stopped:
                _kill(process)
            try:
                yield process.stdout
                process.wait()
            finally:
                is_late = time.monotonic() >= deadline
                timer.cancel()
                self._commands.discard(process)
                _kill(process)
            if process.returncode and is_late:
                raise SourceError(f"{self._settings.target}: git did not finish in time ({seconds:,g} seconds).")
            if process.returncode:
                errors.seek(0)
                raise self._failure(errors.read(2000).decode(errors="replace"))

    def _start(
        self, arguments: tuple[str, ...], remote: dict[str, str], stdin: int, stderr: int | IO[bytes]
    ) -> subprocess.Popen[bytes]:
        environment = {
            name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_INHERITED)
        }
        # Other users can see a command's arguments, but not its environment.
        for number, (key, value) in enumerate((_CONFIGURATION | remote).items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
            environment["GIT_CONFIG_COUNT"] = str(number + 1)
        try:
            return subprocess.Popen(
                ["git", *arguments],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=environment | _ENVIRONMENT | {"GIT_DIR": str(self._folder)},
                start_new_session=True,
            )
        except FileNotFoundError:
            raise SourceError("Reading a Git repository needs the program git, which is not installed.") from None

    def _failure(self, said: str) -> SourceError:
        target = self._settings.target
        if any(refusal in said for refusal in _REFUSALS):
            message = f"{target} refused the credentials. Check user, and set token to env:NAME."
            return SourceError(Problem(Cause.CREDENTIALS, message))
        cause = " ".join(said.partition("fatal: Could not read from remote")[0].replace("fatal: ", "").split())
        return SourceError(f"{target} cannot be read: {cause or 'git failed'}")


def _object(output: IO[bytes]) -> Iterator[bytes]:
    header = output.readline().split()
    left = int(header[2]) if len(header) == 3 else -1
    while left > 0 and (chunk := output.read(min(left, _CHUNK_BYTES))):
        left -= len(chunk)
        yield chunk
    if left:
        raise SourceError("it is missing from the clone")
    output.readline()


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End a command with its helpers. They are asked, not forced, so that they remove their lock files."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
