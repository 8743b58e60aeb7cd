"""Running jobs when they are due: one at a time, each in a process of its own that gives way to searches."""

import gc
import logging
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread

from findry.access.viewers import ANONYMOUS
from findry.errors import Busy, FindryError
from findry.search.meaning.settings import AUTO_EMBED
from findry.store.integrity import NeedsRebuilding
from findry.web.jobs import Job, Planner, syncs
from findry.workspace import Workspace

_log = logging.getLogger("findry")
_LOOK_SECONDS, _STOP_SECONDS = 1, 5
_FIRST_RETRY_SECONDS = 60
_NICENESS = 10
_SKEW_SECONDS = 60
_REBUILD = Job(("rebuild",), "Rebuilding the index", minutes=1)


class Scheduler:
    def __init__(self, workspace: Workspace, planners: Sequence[Planner]) -> None:
        self._workspace, self._planners = workspace, planners
        self._stopping = Event()
        self._runs: dict[tuple[str, ...], tuple[float, int]] = {}
        """For each command, when it last ended, and how many times in a row it has failed."""
        self._last_done: dict[tuple[str, ...], tuple[float, float]] = {}
        """For each command, the date that the catalog gives for its work, and that moment by `_now`."""
        self._asked_for: dict[Job, None] = {}
        self._current: Job | None = None
        self.was_misused = False
        self._generation = 0

    def run_soon(self, job: Job) -> None:
        """Run a job once, whatever its schedule."""
        self._asked_for[job] = None

    def is_asked_for(self, job: Job) -> bool:
        return job in self._asked_for

    def is_running(self, job: Job) -> bool:
        return (current := self._current) is not None and current.command == job.command

    @property
    def activity(self) -> str:
        """Say what is running. Any administrator may see it, so it names no private source."""
        if (current := self._current) is None:
            return ""
        is_private = self._workspace.settings.sources.get(current.command[-1], {}).get("private_to")
        return "" if is_private or current.command[0] == "remove" else current.activity

    @contextmanager
    def running(self, first: Job | None = None, on_wrong_usage: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Run jobs while the block lasts.

        `first` is what the user asked for on the command line, so a mistake in it ends the server.
        """
        self._current = first
        thread = Thread(target=self._work, args=(first, on_wrong_usage), name="scheduler")
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _work(self, first: Job | None, on_wrong_usage: Callable[[], None]) -> None:
        reported = ""
        while not self._stopping.is_set():
            try:
                repair = self._load_index()
                job = first or repair or self._most_overdue()
                if job and not (job.waits_for_sync and self._is_locked()):
                    status = self._run(job)
                    if status == 2 and job is first:
                        self.was_misused = True
                        on_wrong_usage()
                        return
                    # Another process may have taken the lock while this one was starting.
                    if status != 1 or not self._is_locked():
                        first = None
                    continue
            except Exception as error:
                if str(error) != reported:
                    reported = str(error)
                    _log.error("Background jobs are held up: %s", error, exc_info=not isinstance(error, FindryError))
            self._stopping.wait(_LOOK_SECONDS)

    def _load_index(self) -> Job | None:
        """Load the index, so that the first search after a sync need not. Return a job that repairs it, if due."""
        try:
            generation = self._workspace.view(ANONYMOUS).visible.generation
        except NeedsRebuilding:
            if syncs in self._planners and self._due(_REBUILD) <= _now():
                return _REBUILD
            raise
        if generation != self._generation:
            self._generation = generation
            # An old snapshot's caches refer to its readers, so only the collector frees the files that they map.
            gc.collect()
        return None

    def _most_overdue(self) -> Job | None:
        planned = (job for plan in self._planners for job in plan(self._workspace))
        job = min([*self._asked_for, *planned], key=self._due, default=None)
        return job if job and self._due(job) <= _now() else None

    def _due(self, job: Job) -> float:
        ended, failures = self._runs.get(job.command, (-math.inf, 0))
        wait, last_done = job.minutes * 60, self._when_done(job)
        if failures and ended > last_done:
            wait = min(wait, _FIRST_RETRY_SECONDS * 2 ** (failures - 1))
        return max(ended, last_done) + wait

    def _when_done(self, job: Job) -> float:
        """Convert the catalog's date to the steady clock, once. A date in the future proves nothing."""
        if not job.last_done:
            return -math.inf
        date, moment = self._last_done.get(job.command, (0, 0))
        if date != job.last_done:
            age = time.time() - job.last_done
            moment = _now() - max(age, 0) if age > -_SKEW_SECONDS else -math.inf
            self._last_done[job.command] = job.last_done, moment
        return moment

    def _is_locked(self) -> bool:
        try:
            with self._workspace.exclusively():
                return False
        except Busy:
            return True

    def _run(self, job: Job) -> int:
        # -P: a file in the current folder must not pose as a module.
        command = [sys.executable, "-P", "-m", "findry", "-w", str(self._workspace.layout.root), *job.command]
        self._current = job
        self._asked_for.pop(job, None)
        try:
            with subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                process_group=0,
                env=os.environ | {AUTO_EMBED: "0"},
            ) as process:
                os.setpriority(os.PRIO_PGRP, process.pid, max(_NICENESS, os.nice(0)))
                while process.poll() is None:
                    if self._stopping.wait(0.1):
                        # A sync that is under way has temporary files to remove. One that is only starting has not.
                        _stop(process, signal.SIGINT if self._is_locked() else signal.SIGTERM)
        finally:
            self._current = None
        failures = self._runs.get(job.command, (0, 0))[1] + 1 if process.returncode else 0
        self._runs[job.command] = _now(), failures
        return process.returncode


def _now() -> float:
    """Return a time that setting the clock does not move, and that goes on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _stop(process: "subprocess.Popen[bytes]", asking: signal.Signals) -> None:
    """Ask a job to stop, and then kill it. The next sync carries on from wherever one was stopped."""
    process.send_signal(asking)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
