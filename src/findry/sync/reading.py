"""The second half of a sync: open what is queued, extract it, and store the result."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec

from findry.access.rules import NOBODY
from findry.errors import Cause, Denied, Problem, SourceError, cause_of
from findry.extract.formats import HAD_READERS
from findry.model import Document
from findry.sources.content import Content, LocalFile
from findry.sources.protocol import Excluded, Failure, Gone, Item, Moved, Source, Unchanged
from findry.store.database import storable
from findry.store.documents import current_documents, retire_documents
from findry.store.schema import Fate, Standing
from findry.store.types import Row
from findry.sync.frontier import Frontier
from findry.sync.jobs import Ending, Job, Output, Prepared
from findry.sync.loop import TURN_SECONDS, Inbox, Loop, Task
from findry.sync.purged import Purged
from findry.sync.writer import SourceWriter

_MOST_IN_TRANSACTION = 2000
_Verdict = tuple[int, Unchanged | Gone | Moved | Excluded | Failure]
_Event = list[Output] | _Verdict


@dataclass(slots=True)
class _Flight:
    """An item between the queue and the catalog."""

    row: Row[Any]
    stored: dict[int, Row[Any]] = field(default_factory=dict)
    """Its documents, by digest, that have not come up again so far."""
    parts: dict[int, int] = field(default_factory=dict)
    content: Content | None = None
    has_documents: bool = False
    had_readers: bool = False
    """Whether a record in it has named readers of its own, now or ever."""
    problems: Counter[str] = field(default_factory=Counter)


class Extraction(Protocol):
    """Extracts jobs' documents: this machine's `Pool`, or that of a whole cluster."""

    @property
    def capacity(self) -> int:
        """Return how many items must be under way to keep it busy."""

    def submit(self, job: Job) -> None: ...

    def close(self) -> None: ...


OpenPool = Callable[[Callable[[list[Output] | BaseException], None]], Extraction]


class Reading:
    def __init__(
        self,
        source: Source[Any],
        writer: SourceWriter,
        frontier: Frontier,
        loop: Loop,
        open_pool: OpenPool,
        *,
        recognitions: str = "",
        allow_empty: bool = False,
    ) -> None:
        """Prepare to read the source's queue. What is under way when it is closed stays in the queue."""
        self._source, self._writer, self._report = source, writer, writer.report
        self._recognitions, self._allow_empty = recognitions, allow_empty
        self._frontier = frontier
        self._purged = Purged(writer)
        self._inbox: Inbox[_Event] = loop.inbox(16 + 2 * source.concurrency)
        self._pool = open_pool(self._inbox.put)
        self._fetchers = ThreadPoolExecutor(source.concurrency or 1)
        self._flights: dict[int, _Flight] = {}
        self._place = 0
        self._stride = 1
        """Files that wait on their own disk take no room here, so more may share a transaction."""
        self._new: list[tuple[int, int, Prepared]] = []
        self._ended: list[dict[str, Any]] = []

    def close(self) -> None:
        self._inbox.close()
        self._fetchers.shutdown(wait=False, cancel_futures=True)
        self._pool.close()

    def run(self) -> Task:
        """Work through the queue, with one short transaction in each turn."""
        while True:
            rows: Sequence[Row[Any]] = ()
            if len(self._flights) <= (capacity := self._stride * self._pool.capacity) * 3 // 4:
                rows = self._writer.items.queued_after(self._place, capacity - len(self._flights))
                self._place = rows[-1].queued if rows else self._place
                self._launch(rows)
            if not self._flights and not self._ended and not self._frontier.retry_excluded():
                return
            is_idle = self._inbox.is_empty and bool(self._flights)
            if self._flights and not is_idle:
                self._gather()
            self._writer.add(self._new)
            self._writer.items.update(self._ended)
            self._new, self._ended = [], []
            self._frontier.flush()
            yield bool(rows) or not is_idle

    def is_overtaken(self) -> bool:
        """Tell whether a listing since the last turn has changed an item in hand."""
        now = self._writer.items.by_id(self._flights).values()
        in_hand = (flight.row for flight in self._flights.values())
        return {(row.id, row.queued, row.rule_id) for row in in_hand} != {(r.id, r.queued, r.rule_id) for r in now}

    def _launch(self, rows: Sequence[Row[Any]]) -> None:
        self._flights.update((row.id, _Flight(row, had_readers=HAD_READERS in row.formats.split())) for row in rows)
        for document in current_documents(self._writer.connection, [row.id for row in rows]):
            flight = self._flights[document.item_id]
            flight.stored[document.digest or -document.id] = document
            flight.parts[document.part] = document.digest or -document.id
        for row in rows:
            flight = self._flights[row.id]
            if self._source.concurrency and row.content is None:
                self._fetchers.submit(self._fetch_in_thread, flight)
            elif verdict := self._fetch(flight):
                self._settle(*verdict)

    def _fetch_in_thread(self, flight: _Flight) -> None:
        try:
            if verdict := self._fetch(flight):
                self._inbox.put(verdict)
        except BaseException as error:
            self._inbox.put(error)

    def _fetch(self, flight: _Flight) -> _Verdict | None:
        """Open an item and hand its content to the pool, or return the verdict on it."""
        row = flight.row
        if excluded := self._purged.item(row.key, row.url):
            return row.id, excluded
        item = Item(row.key, row.url, row.version, self._writer.rules[row.rule_id], row.depth)
        try:
            kept = msgspec.msgpack.decode(row.content, type=Content) if row.content else None
            opened = kept or self._source.open(item, None if self._writer.is_outdated(row) else row.validator)
        except SourceError as error:
            return row.id, Failure(row.key, error.problem, NOBODY if isinstance(error, Denied) else None)
        if not isinstance(opened, Content):
            return row.id, opened
        flight.content = opened
        self._stride = 3 if isinstance(opened.body, LocalFile) and not opened.body.temporary else 1
        self._pool.submit(self._job(flight, opened))
        return None

    def _job(self, flight: _Flight, content: Content) -> Job:
        row, known = flight.row, array("q", flight.stored).tobytes()
        options = self._source.crawls, self._recognitions, flight.had_readers
        return Job(row.source_id, row.id, row.rule_id, row.key, row.url, content, known, *options)

    def _gather(self) -> None:
        for event in self._inbox.gather(self._stride * TURN_SECONDS):
            if isinstance(event, list):
                for output in event:
                    self._store(output)
            else:
                self._settle(*event)
            if not self._flights or len(self._new) >= _MOST_IN_TRANSACTION:
                return

    def _store(self, output: Output) -> None:
        flight = self._flights[output.item_id]
        flight.has_documents |= bool(output.documents or output.unchanged)
        for digest in output.unchanged:
            if old := flight.stored.pop(digest, None):
                flight.had_readers |= old.rule_id != flight.row.rule_id
        superseded: dict[Standing, list[int]] = {Standing.REPLACED: [], Standing.WITHDRAWN: []}
        kept = list(self._purged.kept(output))
        for document, rule_id in zip(kept, self._writer.rule_ids_of(flight.row.rule_id, kept), strict=True):
            self._new.append((output.item_id, rule_id, document))
            flight.had_readers |= rule_id != flight.row.rule_id
            if old := flight.stored.pop(flight.parts.get(document.part, 0), None):
                superseded[Standing.REPLACED if old.rule_id == rule_id else Standing.WITHDRAWN].append(old.id)
                self._report.changed += 1
            else:
                self._report.added += 1
            if document.problem:
                flight.problems[document.problem] += 1
        for standing, ids in superseded.items():
            retire_documents(self._writer.connection, ids, standing)
        if output.ending:
            self._finish(flight, output.ending)

    def _finish(self, flight: _Flight, ending: Ending) -> None:
        row = flight.row
        self._frontier.offer(ending.links, row.depth + 1)
        self._writer.decorations.add(ending.pictures)
        if ending.vanished:
            return self._settle(row.id, Gone(ending.problem))
        if ending.noindex:
            return self._settle(row.id, Excluded(row.key, "it asks not to be indexed (noindex)"))
        if ending.moved_to:
            return self._settle(row.id, self._redirect(row, ending.moved_to))
        is_lasting = ending.cause != Cause.INTERRUPTED
        if ending.problem and not flight.has_documents and (is_lasting or not flight.parts):
            self._store_by_name(flight, ending.problem)
        is_emptied = ending.whole and flight.stored and not flight.has_documents
        if is_emptied and not self._allow_empty and not self._writer.items.has_others(row.id):
            # An export or a mailbox is empty for a while when it is being written again, or when that has failed.
            self._report.fail_as_empty(self._source.settings.target, len(flight.stored))
            return self._settle(row.id, Failure(row.key, "it is suddenly empty"))
        if ending.whole:
            retire_documents(self._writer.connection, [old.id for old in flight.stored.values()], Standing.WITHDRAWN)
            self._report.deleted += len(flight.stored)
        if ending.will_pass:
            return self._settle(row.id, Failure(row.key, ending.problem))
        assert flight.content
        fate = Fate.FAILED if ending.problem else Fate.INDEXED
        found = {
            "formats": self._writer.stamps.of(
                ending.formats, lacks_package=ending.lacks_package, had_readers=flight.had_readers
            ),
            "waits_for": ending.waits_for,
            "validator": flight.content.validator,
        }
        return self._end(row, fate, ending.problem, **found, content=row.content if ending.waits_for else None)

    def _redirect(self, row: Row[Any], url: str) -> Moved | Excluded:
        if self._source.crawls and self._source.follow(url, row.depth) is None:
            message = f"it redirects to {url.partition('?')[0]}, outside the scope"
            return Excluded(row.key, Problem(Cause.REDIRECT, message))
        return Moved(url)

    def _store_by_name(self, flight: _Flight, problem: str) -> None:
        """Store the name in place of the item's own document, whose text is no longer known to be right."""
        from findry.sync.preparing import prepare

        assert flight.content
        name = flight.content.name
        document = Document(name=name, type=name.rpartition(".")[2].lower() if "." in name else "file", problem=problem)
        output = Output(flight.row.id)
        output.add(prepare(self._job(flight, flight.content), document, set(flight.stored)))
        self._store(output)

    def _settle(self, item_id: int, verdict: Unchanged | Gone | Moved | Excluded | Failure) -> None:
        flight = self._flights[item_id]
        row = flight.row
        if isinstance(verdict, Unchanged):
            self._end(row, row.fate, Problem(Cause(row.cause), row.reason))
        elif isinstance(verdict, Failure):
            if verdict.rule is not None and flight.parts:
                self._writer.restrict({item_id: verdict.rule})
            # Without its version and validator, the next sync reads it again.
            self._end(row, Fate.FAILED, verdict.reason, version=None, validator=None, waits_for="")
        else:
            if flight.parts:
                self._writer.withdraw_items([item_id])
            if isinstance(verdict, Moved):
                self._frontier.offer([verdict.url], row.depth)
                self._writer.publisher.redirects_changed |= row.reason != verdict.url
                fate, reason = Fate.MOVED, verdict.url
            else:
                fate, reason = Fate.GONE if isinstance(verdict, Gone) else Fate.EXCLUDED, verdict.reason
                self._report.excluded += fate == Fate.EXCLUDED
            version = row.version if fate == Fate.MOVED else None
            self._end(row, fate, reason, version=version, validator=None, waits_for="")

    def _end(self, row: Row[Any], fate: str, reason: str, **values: object) -> None:
        problems = self._flights.pop(row.id).problems
        del problems[reason]  # The item's failure is counted as such.
        self._report.incomplete.update(problems)
        self._report.done += 1
        if fate == Fate.FAILED:
            self._report.failures[str(reason)] += 1
        kept = {
            "version": row.version,
            "validator": row.validator,
            "formats": row.formats,
            "waits_for": row.waits_for,
        }
        ended = {
            "row_id": row.id,
            "queued": None,
            "content": None,
            "fate": fate,
            "reason": storable(reason),
            "cause": cause_of(reason),
        }
        self._ended.append(ended | kept | values)
