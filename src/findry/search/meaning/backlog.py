"""What is left to embed, in the order that helps searches most, and how long it will take."""

import math
import os
import time
from functools import cached_property

import msgspec
import numpy as np
from msgspec import Struct

from findry.index.arrays import Ints
from findry.index.columns import GENRES
from findry.search.meaning.inputs import Input
from findry.search.meaning.published import KEY, KIND, Published
from findry.search.meaning.settings import meaning_settings
from findry.search.meaning.vectors import open_vectors
from findry.search.visibility.visible import Visible
from findry.store.layout import Layout
from findry.store.vectors import OUTLINE, StoredVectors
from findry.text.words import ENGLISH

FORGOTTEN = "meaning forgotten"
"""The kind of the catalog's entry that `findry embed --forget` leaves, so that `serve` does not start again."""

_OUTLINE_WORDS = 110
_WORDS_A_SECOND = 3000
"""What one core does with the default model, until a run has measured it."""
_NEEDS_MULTILINGUAL = 0.15
_LONG_DOCUMENT_WORDS = 2000
_REST_SECONDS = 3600
_ONLY_OUTLINED = [GENRES.index(each) for each in ("data", "lock", "generated", "vendored")]


class LastRun(Struct):
    """What the last run, or the one under way, has noted. Writing it does not make searches reload."""

    model: int = 0
    name: str = ""
    words_a_second: float = 0
    finished: str = ""
    """The `state_of` the workspace when nothing was left to do."""
    problem: str = ""
    failed_at: float = 0

    @staticmethod
    def read(layout: Layout) -> "LastRun":
        try:
            return msgspec.json.decode(layout.records("embedding").read("last-run") or b"{}", type=LastRun)
        except msgspec.DecodeError:
            return LastRun()

    def write(self, layout: Layout) -> None:
        layout.records("embedding").write("last-run", msgspec.json.encode(self))


class Backlog:
    """Documents are named by their places in `ids`. Only their number is told to anyone, and only to the owner."""

    def __init__(self, visible: Visible, model: int) -> None:
        self._collection = collection = visible.snapshot.collection
        self.ids: Ints = collection.ids[collection.is_live]
        self._stored = StoredVectors(visible.snapshot.catalog, model)
        self._genres = collection.columns["genre"][collection.is_live]
        self._is_prose = self._genres == GENRES.index("prose")
        self.words: Ints = collection.columns["words"][collection.is_live].astype(np.int64)

    @cached_property
    def unseen(self) -> Ints:
        """Those without any vector. Each first gets its outline, or all its passages if it has only a few."""
        return np.flatnonzero(~np.isin(self.ids, self._stored.embedded_ids()))

    @cached_property
    def unfinished(self) -> Ints:
        """Those that lack a vector which they should have."""
        outlined = np.isin(self.ids, self._stored.outlined_ids()) & ~np.isin(self._genres, _ONLY_OUTLINED)
        return np.union1d(self.unseen, np.flatnonzero(outlined))

    def steps(self) -> list[tuple[Ints, bool]]:
        """Return the rows of each step, and whether it embeds them whole. Pages go before mail, and code goes last."""
        ranks = np.where(self._is_prose, self._collection.messages[self._collection.is_live] >= 0, 2)
        whole = self.unfinished[~np.isin(self._genres[self.unfinished], _ONLY_OUTLINED)]
        # Shuffled, so that what is embedded at any time is a fair sample of all sources.
        unseen, whole = (np.random.default_rng(0).permutation(each) for each in (self.unseen, whole))
        # A book must not hold up a thousand pages.
        whole = whole[np.argsort(self.words[whole] // _LONG_DOCUMENT_WORDS, kind="stable")]
        order = [(0, False), (1, False), (0, True), (1, True), (2, False), (2, True)]
        return [((rows := whole if deep else unseen)[ranks[rows] == rank], deep) for rank, deep in order]

    def wants_more(self, row: int, inputs: list[Input]) -> bool:
        """Tell whether a document that has been given these inputs is still unfinished."""
        return [each.start for each in inputs] == [OUTLINE] and self._genres[row] not in _ONLY_OUTLINED

    def words_left(self) -> Ints:
        """Return the words of each row that have yet to go through the model."""
        left = np.zeros(len(self.ids), np.int64)
        left[self.unfinished] = self.words[self.unfinished]
        return np.where(np.isin(self._genres, _ONLY_OUTLINED), np.minimum(left, _OUTLINE_WORDS), left)

    def needs_multilingual(self) -> bool:
        """Tell whether a good part of the prose is not in English. A very long document counts as a long one."""
        words = np.minimum(self.words, _LONG_DOCUMENT_WORDS) * self._is_prose
        is_foreign = ~np.isin(self._collection.columns["language"][self._collection.is_live], [ENGLISH.encode(), b""])
        return bool(words[is_foreign].sum() > _NEEDS_MULTILINGUAL * words.sum())


class MeaningStatus(Struct, kw_only=True):
    enabled: bool = True
    model: str = ""
    """Empty until embedding has begun."""
    documents: int = 0
    embedded: int = 0
    """Those that have all their vectors."""
    seconds_left: int = 0
    problem: str = ""

    @property
    def summary(self) -> str:
        if not self.enabled:
            return "Search by meaning is off."
        time_left = rough_time(self.seconds_left)
        if not self.model:
            told = f"`findry embed` adds search by meaning in {time_left}, and `findry serve` does so by itself."
        elif self.embedded < self.documents:
            told = f"Search by meaning covers {self.embedded:,} of {self.documents:,} documents. "
            told += f"The rest takes {time_left} of `findry embed` or `findry serve`."
        else:
            told = f"Search by meaning covers every document, with {self.model}."
        return f"{told} The last try failed: {self.problem}" if self.problem else told


def meaning_status(visible: Visible) -> MeaningStatus:
    """Describe the whole workspace, so this is for its owner."""
    if not is_wanted(visible):
        return MeaningStatus(enabled=False)
    last, documents = LastRun.read(visible.layout), visible.snapshot.collection.size
    published = visible.entries(KIND, Published).get(KEY)
    model = last.model or (published.model if published else 0)
    name = last.name or ("an earlier model" if model else "")
    status = MeaningStatus(model=name, documents=documents, embedded=documents, problem=last.problem)
    if last.finished != state_of(visible):
        backlog = Backlog(visible, model)
        threads = meaning_settings(visible.settings).threads or len(os.sched_getaffinity(0))
        status.embedded -= len(backlog.unfinished)
        status.seconds_left = math.ceil(backlog.words_left().sum() / (last.words_a_second or _WORDS_A_SECOND * threads))
    return status


def is_wanted(visible: Visible) -> bool:
    return meaning_settings(visible.settings).enabled and not visible.entries(FORGOTTEN, bool)


def is_due(visible: Visible) -> bool:
    """Tell quickly whether a server should embed now. After a failure, such as with no network, it waits an hour."""
    if not is_wanted(visible) or not (visible.snapshot.collection.size or visible.entries(KIND, Published)):
        return False
    last = LastRun.read(visible.layout)
    if 0 <= time.time() - last.failed_at < _REST_SECONDS:
        return False
    # Opening them finds damaged files, and spares the first search the wait for the model.
    return last.finished != state_of(visible) or open_vectors(visible.snapshot) is None


def state_of(visible: Visible) -> str:
    """Return a text that changes whenever there may be something new to embed."""
    return f"{visible.snapshot.analysis_name} {visible.settings.meaning}"


def rough_time(seconds: float) -> str:
    if seconds < 55:
        return "under a minute"
    count, unit = (round(seconds / 60), "minute") if seconds < 2 * 3600 else (round(seconds / 3600), "hour")
    return f"about {count:,} {unit}{'s' * (count > 1)}"
