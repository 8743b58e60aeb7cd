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
from itertools import count
from threading import Event, Thread

from findry.access.viewers import ANONYMOUS
from findry.errors import FindryError
from findry.search.meaning.settings import AUTO_EMBED
from findry.store.integrity import NeedsRebuilding
from findry.store.layout import RECOGNISING, WRITER
from findry.web.jobs import Job, Planner, syncs
from findry.workspace import Workspace

_log = logging.getLogger("findry")
_LOOK_SECONDS, _STOP_SECONDS = 1, 5
_POLLS_IN_A_LOOK = 10
_FIRST_RETRY_SECONDS = 60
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
        self._recognising: dict[subprocess.Popen[bytes], Job] = {}
        """Syncs that have only OCR and speech to text left. They give way to later jobs by themselves."""
        self.was_misused = False
        self._generation = 0

    def run_soon(self, job: Job) -> None:
        """Run a job once, whatever its schedule."""
        self._asked_for[job] = None

    def is_asked_for(self, job: Job) -> bool:
        return job in self._asked_for

    def is_running(self, job: Job) -> bool:
        return any(each and each.command == job.command for each in (self._current, *self._recognising.values()))

    @property
    def activity(self) -> str:
        """Say what is running. Any administrator may see it, so it names no private source."""
        if (current := self._current) is None:
            return "Reading scans and recordings" if self._recognising else ""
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
            for process in self._recognising:
                _stop(process, signal.SIGINT)

    def _work(self, first: Job | None, on_wrong_usage: Callable[[], None]) -> None:
        reported = ""
        while not self._stopping.is_set():
            try:
                self._recognising = {each: job for each, job in self._recognising.items() if each.poll() is None}
                repair = self._load_index()
                job = first or repair or self._most_overdue()
                if job and not (job.waits_for_sync and self._workspace.layout.is_being_written()):
                    status = self._run(job)
                    if status == 2 and job is first:
                        self.was_misused = True
                        on_wrong_usage()
                        return
                    # Another process may have taken the lock while this one was starting.
                    if status != 1 or not self._workspace.layout.is_being_written():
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

    def _run(self, job: Job) -> int:
        # -P: a file in the current folder must not pose as a module.
        command = [sys.executable, "-P", "-m", "findry", "-w", str(self._workspace.layout.root), *job.command]
        self._current = job
        self._asked_for.pop(job, None)
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                process_group=0,
                env=os.environ | {AUTO_EMBED: "0"},
            )
            try:
                os.setpriority(os.PRIO_PGRP, process.pid, max(job.niceness, os.nice(0)))
                status = self._wait_for(process, job)
            except Exception:
                process.wait()
                raise
        finally:
            self._current = None
        failures = self._runs.get(job.command, (0, 0))[1] + 1 if status else 0
        self._runs[job.command] = _now(), failures
        return status

    def _wait_for(self, process: "subprocess.Popen[bytes]", job: Job) -> int:
        """Return a job's exit status, or 0 as soon as it turns to OCR and speech to text."""
        layout, was_free = self._workspace.layout, False
        for polls in count():
            if process.poll() is not None:
                break
            if job.may_recognise and polls % _POLLS_IN_A_LOOK == 0:
                if (is_held := layout.is_held(RECOGNISING)) and was_free:
                    self._recognising[process] = job
                    return 0
                was_free = not is_held
            if self._stopping.wait(_LOOK_SECONDS / _POLLS_IN_A_LOOK):
                # A sync that is under way has temporary files to remove. One that is only starting has not.
                _stop(process, signal.SIGINT if layout.is_held(WRITER) else signal.SIGTERM)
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
