"""Whole operations on a workspace: sync, rebuild and the removal of a source."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from findry.errors import FindryError, SettingsError, SourceError, UsageError
from findry.extract.recognition import missing_for
from findry.index.arrays import fingerprint
from findry.settings import SettingsFile
from findry.sources.content import discard_orphans
from findry.sources.kinds import open_source, settings_of
from findry.sources.protocol import Source
from findry.store.database import batches
from findry.store.documents import count_published, document_ids, document_rows
from findry.store.entries import delete_best_bets
from findry.store.holds import release
from findry.store.items import SourceItems
from findry.store.layout import Layout
from findry.store.rules import SourceRules
from findry.store.sightings import sight_earlier_suppressions
from findry.store.sources import bind_source, delete_source, stored_sources, update_source
from findry.store.types import Connection, Row
from findry.sync.allowing import confirm_target
from findry.sync.frontier import Frontier
from findry.sync.holding import hold_if_refused, release_if_admitted, release_if_current
from findry.sync.listing import Listing
from findry.sync.loop import Loop, Task
from findry.sync.pool import Pool
from findry.sync.publisher import Publisher
from findry.sync.reading import OpenPool, Reading
from findry.sync.recognition_cache import erase_unclaimed, release_claims
from findry.sync.recognition_turn import RecognitionTurn
from findry.sync.refreshing import RefreshSchedule
from findry.sync.report import Progress, SyncReport
from findry.sync.spawning import worker_count
from findry.sync.writer import SourceWriter

_PROGRESS_SECONDS, _IDLE_PROGRESS_SECONDS = 0.25, 2
_REFRESH_READING_SECONDS = 30
"""How long a refresh reads what is new in its source."""
_WORTH_WORKERS = 1000
"""Fewer documents are rebuilt in the time that workers take to start."""
_Work = Callable[[Source[Any], SourceWriter], Task]


class Sync:
    """Syncs sources one after another. Beside each runs a refresh of any source whose permissions are due."""

    def __init__(
        self,
        connection: Connection,
        publisher: Publisher,
        layout: Layout,
        settings_file: SettingsFile,
        progress: Progress,
        open_pool: OpenPool,
    ) -> None:
        self._connection, self._publisher, self._layout = connection, publisher, layout
        self._settings_file, self._settings = settings_file, settings_file.current()
        self._progress, self._open_pool = progress, open_pool
        self._loop, self._schedule = Loop(), RefreshSchedule(self._settings, connection)
        self._reads, self._refresh_is_reading = True, False
        self.notes: list[str] = []
        """On the workspace as a whole. They go into the first report."""

    def run(
        self, names: list[str], turn: RecognitionTurn, *, allow_empty: bool = False, permissions_only: bool = False
    ) -> list[SyncReport]:
        discard_orphans()
        sight_earlier_suppressions(self._connection)
        self.finish_removals()
        self._reads = not permissions_only
        turn.reports = [SyncReport(name) for name in names]
        with closing(self._loop):
            for report in turn.reports:
                self._complete(report, partial(self._update, allow_empty=allow_empty))
            # OCR and speech to text are slow, so they wait until every source is searchable by its words.
            self._finish(turn, turn.reports if self._reads else [])
        return turn.reports

    def resume(self, turn: RecognitionTurn) -> None:
        """Go on with OCR and speech to text, also for the sources of those who came between."""
        own = {report.source: report for report in turn.reports}
        stored = stored_sources(self._connection)
        names = [name for name in self._settings.sources if name in stored and not stored[name].problem]
        with closing(self._loop):
            self._finish(turn, [own.get(name) or SyncReport(name) for name in names])

    def _finish(self, turn: RecognitionTurn, reports: list[SyncReport]) -> None:
        """Run the slow steps for these reports' sources, and then end the refreshes."""
        for report in reports:
            if not turn.has_given_way and (stored := stored_sources(self._connection).get(report.source)):
                items = SourceItems(self._connection, stored.id)
                if not report.problem and (waiting := _recognisable(items)):
                    if turn.claim():
                        self._complete(report, partial(self._recognise, waiting=waiting, turn=turn), lists=False)
                    else:
                        report.notes.append("Another sync is reading scans and recordings, and will read these too.")
                erase_unclaimed(self._recognitions(stored.id), items)
        if not turn.has_given_way:
            turn.close()
            for report in (each for each in turn.reports if each.recognised):
                report.notes.append(f"Scans and recordings read: {report.recognised:,}.")
        while self._loop.tasks:
            self._turn()
        self._publisher.publish()
        for report in turn.reports[:1]:
            report.notes[:0] = [each for each in dict.fromkeys(self.notes) if each not in report.notes]

    def _complete(self, report: SyncReport, work: _Work, *, lists: bool = True) -> None:
        """Turn the loop until this work is done, and publish what it stored, even if the source then failed."""
        name, stage, started = report.source, "", time.monotonic()
        shown = started
        self._loop.start(name, self._task(report, work))
        while name in self._loop.tasks:
            for due in self._schedule.due() - self._loop.tasks.keys():
                self._loop.start(due, self._refresh(due, read=self._reads))
            if name in self._turn():
                wait = _PROGRESS_SECONDS if report.stage == stage else 0
            else:
                wait = _IDLE_PROGRESS_SECONDS
            if time.monotonic() >= shown + wait:
                stage, shown = report.stage, time.monotonic()
                self._progress(report)
        report.stage = "publishing"
        self._progress(report)
        self._publisher.publish()
        if stored := stored_sources(self._connection).get(name):
            # Only now, so that a sync which is killed while it publishes is still due.
            if self._reads and (lists or report.problem):
                outcome = {"problem": report.problem, "cause": report.cause, "synced_at": int(time.time())}
                update_source(self._connection, stored.id, **outcome)
                self._connection.commit()
            report.documents = count_published(self._connection, stored.id)
        report.seconds += time.monotonic() - started
        report.stage = "done"
        self._progress(report)

    def _turn(self) -> set[str]:
        active = self._loop.turn()
        if self._publisher.is_due:
            self._publisher.publish()
        return active

    def _task(self, report: SyncReport, work: _Work) -> Task:
        """Open a source and work on it, until the work ends, the source fails, or its removal is asked for."""
        name, connection = report.source, self._connection
        try:
            if not self._is_removed(name):
                entry = self._settings.source(name)
                stored = bind_source(connection, name, entry.kind, settings_of(self._settings, name).target)
                connection.commit()
                if entry.added_by:
                    confirm_target(self._settings, name)
                with (
                    open_source(self._settings, name, self._layout.of_source(stored.id), connection.engine) as source,
                    closing(work(source, SourceWriter(connection, self._publisher, stored.id, report))) as steps,
                ):
                    for has_worked in steps:
                        # The write lock is never held while the loop waits.
                        connection.commit()
                        yield has_worked
                        if self._is_removed(name):
                            break
        except (SourceError, UsageError) as error:
            report.fail(error.problem)
        hold_if_refused(connection, report)
        connection.commit()
        if self._is_removed(name):
            report.notes.append("It was not synced, since its removal was asked for.")

    def _update(self, source: Source[Any], writer: SourceWriter, *, allow_empty: bool) -> Task:
        if source.crawls and not self._reads:
            return
        report, items = writer.report, writer.items
        digest = fingerprint(msgspec.json.encode(source.settings).decode())
        has_new_settings = stored_sources(self._connection)[report.source].options_digest not in (None, digest)
        is_resuming = items.queue_length() > 0 and not has_new_settings
        yield from Listing(source, writer, has_new_settings=has_new_settings, allow_empty=allow_empty).run(self._loop)
        release_if_admitted(writer)
        self._schedule.done(report.source)
        if not report.problem and self._reads:
            frontier = Frontier(source, writer)
            if source.crawls:
                frontier.revisit(is_resuming=is_resuming, has_new_settings=has_new_settings)
            update_source(self._connection, writer.source_id, options_digest=digest)
            if writer.has_restricted:
                self._publisher.publish()
            report.stage, report.queued = "reading", items.queue_length()
            yield from self._read(source, writer, frontier, allow_empty=allow_empty)
            writer.decorations.exempt(items)
            if source.crawls and not items.has_indexed():
                reason = items.first_reason() or "no page was found"
                report.fail(f"{source.settings.target} could not be crawled: {reason}")
        release_if_current(writer)
        report.notes += source.notes()
        if self._settings.source(name := report.source).staged:
            report.notes.append(
                f"Staged: its readers find nothing yet. Review it with `findry exposure {name}`, "
                f"then `findry go-live {name}`."
            )

    def _recognise(self, source: Source[Any], writer: SourceWriter, waiting: list[int], turn: RecognitionTurn) -> Task:
        report = writer.report
        if source.crawls:
            # Listing is where a crawl signs in and learns its scope.
            yield from Listing(source, writer).run(self._loop)
        writer.items.requeue(waiting)
        report.stage, report.queued, report.done = "recognising", writer.items.queue_length(), 0
        folder = self._recognitions(writer.source_id)
        release_claims(folder, set(waiting))
        folder.mkdir(parents=True, exist_ok=True)
        changed = report.changed
        with closing(self._read(source, writer, Frontier(source, writer), recognitions=str(folder))) as steps:
            for has_worked in steps:
                yield has_worked
                if report.done < report.queued and turn.gives_way(has_progressed=report.done > 0):
                    break
        report.recognised += min(report.done, len(waiting))
        report.changed = changed

    def _recognitions(self, source_id: int) -> Path:
        return self._layout.of_source(source_id) / "recognised"

    def _read(self, source: Source[Any], writer: SourceWriter, frontier: Frontier, **options: Any) -> Task:
        """Read until the queue is empty. It pauses for the source's own refresh, which may restrict an item in hand."""
        name = writer.report.source
        while True:
            with closing(Reading(source, writer, frontier, self._loop, self._open_pool, **options)) as reading:
                for has_worked in reading.run():
                    yield has_worked
                    if name in self._schedule.due():
                        yield from self._refresh(name, read=False)
                        writer.rules = SourceRules(self._connection, writer.source_id)
                        if reading.is_overtaken():
                            break
                else:
                    return

    def _refresh(self, name: str, *, read: bool) -> Task:
        """Apply a source's restrictions and deletions. With `read`, also read some of what is new."""
        report = SyncReport(name)
        if name in stored_sources(self._connection):
            try:
                yield from self._task(report, partial(self._relist, read=read))
            except FindryError as error:
                report.fail(error.problem)
                self._connection.commit()
        self._schedule.done(name)
        if report.problem:
            self.notes.append(f"{name} could not be refreshed meanwhile: {report.problem}")

    def _relist(self, source: Source[Any], writer: SourceWriter, *, read: bool) -> Task:
        if source.crawls:
            return
        yield from Listing(source, writer, is_refresh=True).run(self._loop)
        release_if_admitted(writer)
        if not read or writer.report.problem or not writer.items.queue_length():
            return
        # One at a time, since each starts workers; and on this machine, since a cluster's serve one reading.
        while self._refresh_is_reading:
            yield False
        self._refresh_is_reading, deadline = True, time.monotonic() + _REFRESH_READING_SECONDS
        try:
            with closing(Reading(source, writer, Frontier(source, writer), self._loop, Pool)) as reading:
                yield from takewhile(lambda _: time.monotonic() < deadline, reading.run())
        finally:
            self._refresh_is_reading = False

    def publish(self) -> None:
        self._publisher.publish()

    def rebuild(self) -> SyncReport:
        """Index every stored document again. The publisher must be one that starts afresh."""
        ids = document_ids(self._connection)
        report = SyncReport("index", "rebuilding", queued=len(ids))

        def rows() -> Iterator[Row[Any]]:
            for batch in batches(ids, 200):
                yield from document_rows(self._connection, batch)
                report.done += len(batch)
                self._progress(report)

        self._publisher.add_stored(rows(), worker_count() if len(ids) >= _WORTH_WORKERS else 0)
        self._publisher.publish()
        report.documents = len(document_ids(self._connection))
        return report

    def _is_removed(self, name: str) -> bool:
        """Look at the settings as they are now, since a removal may be asked for at any moment."""
        with suppress(SettingsError):
            settings = self._settings_file.current()
            return name not in settings.sources or name in settings.removals()
        return False

    def finish_removals(self) -> None:
        for name in self._settings.removals():
            self.remove(name)

    def remove(self, name: str) -> None:
        """Forget a source. Its table in findry.toml goes last, so that an interrupted removal is taken up again."""
        if stored := stored_sources(self._connection).get(name):
            self._connection.commit()
            folder, catalog = self._layout.of_source(stored.id), self._connection.engine
            # Wrong settings or a missing extra must not keep a source from being removed.
            with suppress(FindryError, KeyError), open_source(self._settings, name, folder, catalog) as source:
                source.forget()
            release(self._connection, name)
            delete_best_bets(self._connection, name)
            delete_source(self._connection, stored.id)
            self._publisher.publish(compact=True)
            shutil.rmtree(folder, ignore_errors=True)
        self._settings_file.write("sources", {name: None})


def _recognisable(items: SourceItems) -> list[int]:
    """Return the items that wait for a slow step which can run here."""
    waiting = items.waiting_steps()
    ready = {step for step in set().union(*waiting.values()) if not missing_for(step)}
    return [item_id for item_id, steps in waiting.items() if ready.intersection(steps)]
