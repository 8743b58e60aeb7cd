"""One published state of a workspace, shared by every search until the next one is published."""

import sys
from collections.abc import Callable, Sized
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from findry.index.collection import Collection
from findry.index.engines.protocol import Engine
from findry.index.lru import LruCache
from findry.index.patches import PatchedArrays, analysis_folders
from findry.index.term_vectors import TermVector
from findry.limits import MEGABYTE
from findry.model import Document
from findry.search.visibility.rule_table import RuleTable
from findry.store.documents import has_unpublished, withdrawn_documents
from findry.store.entries import all_entries
from findry.store.layout import Layout
from findry.store.rules import load_memberships
from findry.store.sources import stored_sources
from findry.store.types import Connection, Row
from findry.text.words import ENGLISH, LATIN_STEMMERS

T = TypeVar("T")
_RECENT_DOCUMENT_BYTES = 48 * MEGABYTE
_RECENT_VECTOR_BYTES = 64 * MEGABYTE


class Snapshot:
    """The whole index, hidden documents included. Only a `Visible` says what a viewer may be shown."""

    def __init__(
        self, connection: Connection, state: Row[Any], engine: Engine, layout: Layout, previous: "Snapshot | None"
    ) -> None:
        """Rules and documents never change, so what `previous` has worked out about them still holds."""
        self.generation: int = state.generation
        self.layout = layout
        self.catalog = connection.engine
        # This checks the format, which the index shares.
        self.analysis_name: str = state.analysis_name or ""
        self.analysis_folders = analysis_folders(layout, self.analysis_name) if self.analysis_name else []
        # Early, so that whatever they hold is known to the catalog as it is read below.
        self.documents = engine.reader(state.index_name, "documents")
        self.anchors = engine.reader(state.index_name, "anchors")
        self.rules: RuleTable = RuleTable.current(connection, previous.rules if previous else None)
        self.memberships = load_memberships(connection)
        self.source_names = {row.id: name for name, row in stored_sources(connection).items()}
        withdrawn = withdrawn_documents(connection)
        self.withdrawn = tuple(row.id for row in withdrawn)
        self.withdrawn_rules = {row.rule_id for row in withdrawn}
        # Until a sync publishes, the index may hold entries of a removed source, or under a rule not known here.
        self.is_changing = has_unpublished(connection)
        self._entries = all_entries(connection)
        folders = self.analysis_folders
        self.collection = PatchedArrays(folders).read(Collection) if folders else Collection.empty()
        shares_base = previous and previous.analysis_folders[:1] == folders[:1]
        self._inherited: dict[object, Any] = previous._inherited if previous and shares_base else {}
        self.cached_documents: LruCache[Document] = self.inherit(
            Document, lambda: LruCache(_RECENT_DOCUMENT_BYTES, _rough_size)
        )
        """By row. The same few long pages answer many queries, and unpacking one costs more than ranking it."""
        self.cached_term_vectors: LruCache[TermVector] = self.inherit(
            TermVector, lambda: LruCache(_RECENT_VECTOR_BYTES, _vector_size)
        )
        self._remembered: dict[object, Any] = {}

    @property
    def is_partial(self) -> bool:
        """Whether an answer has lacked a part of the index.

        What it remembers may then be wrong too, so the workspace opens it anew.
        """
        return self.documents.is_partial or self.anchors.is_partial

    @cached_property
    def languages(self) -> tuple[str, ...]:
        found = {code.decode() for code in self.collection.languages}
        return ENGLISH, *sorted(found.intersection(LATIN_STEMMERS) - {ENGLISH})

    def entries(self, kind: str, type_: type[T]) -> dict[str, T]:
        """Return what people have entered, by key: see `store.entries`."""
        mine = (row for row in self._entries if row.kind == kind)
        return self.remember(kind, lambda: {row.key: msgspec.json.decode(row.value, type=type_) for row in mine})

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Compute a value once for this snapshot. It must be the same for every viewer."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]  # type: ignore[no-any-return]

    def inherit(self, key: object, make: Callable[[], T]) -> T:
        """Return a cache that all snapshots share until the next full analysis. So long, a row keeps its document."""
        if key not in self._inherited:
            self._inherited[key] = make()
        return self._inherited[key]  # type: ignore[no-any-return]

    def column(self, name: str) -> NDArray[Any]:
        """Return one of `COLUMNS` as an array of its own, which is far quicker to read through. Do not change it."""
        column, copies = self.collection.columns[name], self.inherit(Snapshot.column, dict[str, NDArray[Any]])
        if len(known := copies.get(name, column[:0])) < len(column):
            known = copies[name] = np.concatenate([known, column[len(known) :]])
        return known[: len(column)]


def _vector_size(vector: TermVector) -> int:
    return 1000 + sum(map(len, vector.values()))


def _rough_size(document: Document) -> int:
    lists: list[Sized] = [document.sections, document.labels, document.cites, document.people]
    texts = (document.text, document.mail.quoted if document.mail else "")
    values = sum(map(len, [*lists, *document.fields.values()]))
    return 2000 + sum(map(sys.getsizeof, texts)) + 200 * values + 120 * len(document.blocks)
