"""Bringing a workspace's vectors up to date, beside its syncs and searches."""

import math
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from findry.access.viewers import OWNER
from findry.errors import Busy, FindryError, UsageError
from findry.index.arrays import Ints
from findry.search.meaning.backlog import FORGOTTEN, Backlog, LastRun, state_of
from findry.search.meaning.choosing import CHOICE, Choice, choose
from findry.search.meaning.encoder import Encoder
from findry.search.meaning.inputs import Input, inputs_of
from findry.search.meaning.matrix import quantised
from findry.search.meaning.published import KIND, enter, entry, matrices_folder, models_folder, published_in
from findry.search.meaning.publishing import publish
from findry.search.meaning.settings import meaning_settings
from findry.search.meaning.store import VectorStore
from findry.search.visibility.visible import Visible
from findry.store.database import keyed_id
from findry.store.documents import read_documents
from findry.store.pgvector import keep_only
from findry.store.store import Store
from findry.store.types import OperationalError

if TYPE_CHECKING:
    from findry.search.view import View

_DOCUMENTS_READ = 16
_PASSAGES_STORED = 128
_SECONDS_BETWEEN = 15
_MOST_ROUNDS = 3
_OWN_WORDS = 0.85
"""The share of an input's words that are its passage's own, and not those of headings or an outline."""
_GIVE_WAY, _GIVE_WAY_SECONDS = "give-way", 120

Viewing = Callable[..., "View"]


@dataclass
class EmbeddingReport:
    model: str
    documents: int = 0
    """All that are published."""
    waiting: int = 0
    """Those that lacked vectors."""
    done: int = 0
    """Of the waiting ones."""
    passages: int = 0
    """Those that went through the model: their text was new."""
    seconds: float = 0
    words_left: int = 0
    words_done: int = 0


def embed(
    workspace: Store,
    view: Viewing,
    *,
    model: str | None = None,
    progress: Callable[[EmbeddingReport], None] | None = None,
    stop: Event | None = None,
    fetch: bool = True,
    notify: Callable[[str], None] | None = None,
) -> EmbeddingReport:
    """Embed the published documents that lack vectors. Setting `stop` ends it early, and loses nothing.

    `notify` is told before a model is downloaded. Without `fetch`, none is.
    """
    if not meaning_settings(workspace.settings).enabled:
        raise UsageError(f"Search by meaning is off. Take `enabled = false` out of {workspace.settings_file.path}.")
    started = time.monotonic()
    with _alone(workspace), _noting_failure(workspace):
        visible = view(OWNER).visible
        is_multilingual = Backlog(visible, 0).needs_multilingual()
        choice, encoder = choose(workspace, model, is_multilingual, fetch, notify or (lambda _: None))
        if entry(workspace.catalog, FORGOTTEN, bool):
            enter(workspace.catalog, FORGOTTEN, None)
        run = _Run(workspace, choice, encoder, progress or (lambda _: None), stop or Event())
        # A sync that publishes meanwhile finds the lock taken, and leaves its documents to this process.
        for _ in range(_MOST_ROUNDS):
            state = state_of(visible)
            if not run.complete(visible, may_note_end=fetch):
                break
            if state_of(visible := view(OWNER).visible) == state:
                break
    run.report.seconds = time.monotonic() - started
    return run.report


def prune(workspace: Store, view: Viewing) -> None:
    """Delete the vectors of text that is gone, and embed nothing. A run that is under way gives way."""
    with _alone(workspace, insist=True):
        published = published_in(workspace.catalog)
        store = VectorStore(workspace.catalog, published.model if published else 0)
        embedded = np.unique(store.embedded_ids())
        ids = embedded[view(OWNER).visible.is_indexed(embedded)]
        if published:
            # The model is asked last, since its files may be damaged.
            model = models_folder(workspace.layout) / str(published.model)
            dimensions = store.dimensions(embedded) or Encoder(workspace.layout.local_copy(model)).dimensions
            publish(workspace, published.model, ids, dimensions, compact=True)
        store.keep_only(ids)


def forget(workspace: Store) -> None:
    """Delete the vectors and the model. Search goes by words alone until `embed` is called again."""
    if workspace.settings.meaning.get("model"):
        raise UsageError(f"First take `model` out of [meaning] in {workspace.settings_file.path}.")
    with _alone(workspace, insist=True):
        for kind, value in (FORGOTTEN, True), (CHOICE, None), (KIND, None):
            enter(workspace.catalog, kind, value)
        LastRun().write(workspace.layout)
        VectorStore(workspace.catalog, 0).keep_only(np.empty(0, np.int64))
        for folder in matrices_folder(workspace.layout), models_folder(workspace.layout):
            workspace.layout.keep_only(folder, "")
            shutil.rmtree(folder, ignore_errors=True)
        if workspace.layout.is_shared:
            keep_only(workspace.catalog, [])


class _Run:
    def __init__(
        self,
        workspace: Store,
        choice: Choice,
        encoder: Encoder,
        progress: Callable[[EmbeddingReport], None],
        stop: Event,
    ) -> None:
        self._workspace, self._model, self._encoder = workspace, choice.model, encoder
        self._progress, self._stop = progress, stop
        self._store = VectorStore(workspace.catalog, choice.model)
        self.report = EmbeddingReport(choice.settings.model)
        last = LastRun.read(workspace.layout)
        self._noted = LastRun(choice.model, self.report.model, last.words_a_second * (last.model == choice.model))
        self._started, self._new_words = time.monotonic(), 0

    def complete(self, visible: Visible, *, may_note_end: bool) -> bool:
        """Embed what this snapshot lacks. Return False if it was stopped before the end."""
        backlog, report = Backlog(visible, self._model), self.report
        left, unfinished = backlog.words_left(), set(backlog.unfinished.tolist())
        report.documents, report.waiting = len(backlog.ids), report.done + len(unfinished)
        report.words_left = int(left.sum())
        published = published_in(self._workspace.catalog)
        # Another model's vectors go on serving until these can replace them all.
        shows_early = published is None or published.model == self._model
        due = time.monotonic() + _SECONDS_BETWEEN if shows_early else math.inf
        self._tell()
        for rows, is_whole in backlog.steps():
            for group in self._groups(backlog.ids, [row for row in rows.tolist() if row in unfinished], is_whole):
                if not self._embed({int(backlog.ids[row]): own for row, own in group.items()}):
                    if shows_early:
                        self._publish(backlog.ids)
                    return False
                done = [row for row, own in group.items() if not backlog.wants_more(row, own)]
                unfinished.difference_update(done)
                report.done += len(done)
                report.words_done += int(left[done].sum())
                report.words_left -= int(left[done].sum())
                self._tell()
                if (now := time.monotonic()) >= due:
                    self._publish(backlog.ids)
                    due = time.monotonic() + max(_SECONDS_BETWEEN, 20 * (time.monotonic() - now))
        embedded, folder = self._publish(backlog.ids)
        pruned = matrices_folder(self._workspace.layout) / folder / "pruned"
        if self._workspace.layout.is_being_written():
            # A sync may have deleted a moved folder, and not yet have read the same text in its new place.
            pruned.unlink(missing_ok=True)
        # Pruning reads every vector's key, which a run with nothing to do must not.
        elif len(backlog.unfinished) or not pruned.exists():
            self._store.keep_only(embedded)
            pruned.touch()
        self._workspace.layout.keep_only(models_folder(self._workspace.layout), str(self._model))
        self._noted.finished = state_of(visible) if may_note_end else ""
        self._noted.write(self._workspace.layout)
        return True

    def _groups(self, ids: Ints, rows: list[int], is_whole: bool) -> Iterator[dict[int, list[Input]]]:
        group: dict[int, list[Input]] = {}
        for first in range(0, len(rows), _DOCUMENTS_READ):
            some = rows[first : first + _DOCUMENTS_READ]
            with self._workspace.catalog.connect() as connection:
                found = read_documents(connection, ids[some].tolist())
            for row in (each for each in some if ids[each] in found):
                group[row] = inputs_of(found[int(ids[row])], whole=is_whole)
                if max(len(group), sum(map(len, group.values()))) >= _PASSAGES_STORED:
                    yield group
                    group = {}
        if group:
            yield group

    def _embed(self, group: dict[int, list[Input]]) -> bool:
        """Store the documents' vectors. Return False if it was stopped, which a long document does not delay."""
        keys = {each.text: keyed_id(self._model, each.text) for own in group.values() for each in own}
        known = self._store.vectors(list(keys.values()))
        new = [text for text, key in keys.items() if key not in known]
        for first in range(0, len(new) or 1, 2 * _PASSAGES_STORED):
            if self._stop.is_set() or self._workspace.layout.records("embedding").read(_GIVE_WAY):
                return False
            if texts := new[first : first + 2 * _PASSAGES_STORED]:
                codes = quantised(self._encoder.passages(texts))
                self._store.add({}, dict(zip(map(keys.__getitem__, texts), codes, strict=True)))
                self.report.passages += len(texts)
                self._new_words += sum(text.count(" ") for text in texts)
        self._store.add({each: [(keys[text], start) for start, text in own] for each, own in group.items()}, {})
        return True

    def _tell(self) -> None:
        if (seconds := time.monotonic() - self._started) > _SECONDS_BETWEEN / 3 and self._new_words:
            self._noted.words_a_second = self._new_words * _OWN_WORDS / seconds
        self._noted.finished = ""
        self._noted.write(self._workspace.layout)
        self._progress(self.report)

    def _publish(self, ids: Ints) -> tuple[Ints, str]:
        embedded = np.intersect1d(ids, self._store.embedded_ids(), assume_unique=True)
        return embedded, publish(self._workspace, self._model, embedded, self._encoder.dimensions).matrix


@contextmanager
def _alone(workspace: Store, *, insist: bool = False) -> Iterator[None]:
    """Hold the lock that lets one process embed. With `insist`, ask its holder to stop, and wait for that."""
    records, until = workspace.layout.records("embedding"), time.monotonic() + insist * _GIVE_WAY_SECONDS
    refusal = f"Another process is embedding {workspace.layout.root}. `findry status` shows how far it is."
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(workspace.layout.lock("embedding", refusal))
                break
            except Busy:
                if time.monotonic() >= until:
                    raise
                records.write(_GIVE_WAY, b"please")
                time.sleep(0.1)
        records.remove(_GIVE_WAY)
        try:
            yield
        except OperationalError as error:
            raise FindryError(f"The catalog failed: {error.orig}. The vectors so far are kept. Try again.") from None


@contextmanager
def _noting_failure(workspace: Store) -> Iterator[None]:
    try:
        yield
    except FindryError as error:
        last = LastRun.read(workspace.layout)
        last.problem, last.failed_at = str(error), time.time()
        with suppress(OSError):
            last.write(workspace.layout)
        raise
