"""What an administrator may be told of items that are not plain results: failed, excluded and waiting ones."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from findry.access.rules import OPEN, Rule
from findry.access.viewers import Viewer
from findry.errors import Cause, Problem
from findry.index.columns import GENRES
from findry.search.view import View
from findry.search.visibility.visible import Visible
from findry.sources.kinds import has_rules
from findry.store.failures import count_queued, documents_of_item, failed_items, troubled_documents, unlisted_containers
from findry.store.items import SourceItems
from findry.store.rules import load_rules
from findry.store.schema import Fate
from findry.store.suppressions import SuppressionMatcher, read_suppressions
from findry.store.types import Connection, Row


def as_if_live(visible: Visible, name: str, viewer: Viewer) -> Visible:
    """Return what a viewer would read if this source were not staged."""
    sources = visible.settings.sources
    settings = replace(visible.settings, sources={**sources, name: {**sources[name], "staged": False}})
    return visible.for_viewer(viewer, settings)


class ItemAccess:
    """Which of one source's items a viewer may be told of.

    It reads the rules afresh, since a running sync makes some that no snapshot has yet.
    """

    def __init__(self, view: View, connection: Connection, source: Row[Any]) -> None:
        self._view, self._connection, self._source = view, connection, source

        def admits(rule: Rule | None) -> bool:
            return view.viewer.is_owner or view.visible.admits(source.id, source.name, rule)

        own = load_rules(connection, source.id)
        self._readable = {key for key, rule in own.items() if admits(rule)}
        self._passed = {key for key in self._readable if own[key] is not None}
        # Where a repository has rules, an item without one is an item whose rule was never learned.
        is_ruled = has_rules(source.kind) or any(rule not in (None, OPEN) for rule in own.values())
        self.is_whole = view.viewer.is_owner or (not is_ruled and admits(OPEN if OPEN in own.values() else None))
        """Whether the same readers read all of it, and the viewer is one."""
        if self.is_whole:
            self._passed = set(own)
        self._suppressed = SuppressionMatcher(read_suppressions(connection).values())

    def shows(self, item: Row[Any]) -> bool:
        if self._suppressed.holds(self._source.name, item.key, item.url):
            return False
        if self.is_whole:
            return True
        if of_documents := {row.rule_id for row in documents_of_item(self._connection, item.id)}:
            return of_documents <= self._readable
        # An item that was left out keeps the rule that it once had.
        return item.rule_id in self._passed and item.fate not in (Fate.EXCLUDED, Fate.GONE)

    def reason(self, item: Row[Any]) -> str:
        """Say what became of an item, without naming a redirect's target that may be hidden."""
        is_moved = item.fate == Fate.MOVED
        if (is_moved or item.cause == Cause.REDIRECT) and (not self.is_whole or self._suppressed):
            return "it leads to another page"
        return f"it is a duplicate of {item.reason}" if is_moved else str(item.reason)

    def is_empty(self) -> bool:
        return SourceItems(self._connection, self._source.id).is_empty()

    def waiting(self) -> int:
        counts = count_queued(self._connection, self._source.id).items()
        return sum(count for rule_id, count in counts if rule_id in self._passed)

    def failures(self) -> Iterator[tuple[str, str]]:
        """Yield each folder, item and document that could not be read, and why."""
        connection, source = self._connection, self._source
        for row in unlisted_containers(connection, source.id):
            if row.rule_id in self._passed and not self._suppressed.holds(source.name, row.key):
                yield row.key, row.problem
        for row in failed_items(connection, source.id):
            if self.shows(row):
                yield row.key, self.reason(row)
        found, visible = troubled_documents(connection, source.id), self._view.visible
        rows = visible.rows_of(np.array([row.id for row in found], np.int64))
        genres = dict(zip(visible.ids(rows).tolist(), visible.column("genre", rows).tolist(), strict=True))
        # Nothing is missing from a photograph or an icon that has no text.
        harmless = GENRES.index("picture"), Problem(Cause.NO_TEXT)
        found = [row for row in found if row.id in genres and (genres[row.id], row.problem) != harmless]
        # The one report that was cut must not be lost among a thousand fonts.
        counts = Counter(row.problem for row in found)
        yield from ((row.key, row.problem) for row in sorted(found, key=lambda row: (counts[row.problem], row.problem)))
