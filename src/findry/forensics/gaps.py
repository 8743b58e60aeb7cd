"""What a search could not look into. "Nothing matched" means little without this list."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from findry.forensics.results import Gap
from findry.forensics.scopes import Scope, dates_of
from findry.index.arrays import Ints
from findry.search.results import moment
from findry.search.visibility.stored import Stored
from findry.store.failures import count_queued, failures_without_document, incomplete_ids, unlisted_containers
from findry.store.sources import stored_sources
from findry.store.suppressions import KIND as SUPPRESSIONS
from findry.store.suppressions import Suppression, SuppressionMatcher
from findry.store.types import Catalog

_WAITS = {"ocr": "it waits for OCR", "speech": "it waits for speech to text"}


def document_gaps(catalog: Catalog, scope: Scope, rows: Ints) -> Iterator[Gap]:
    """Yield the rows whose text is partly or wholly missing. They may be off the term, so no title is told."""
    with catalog.connect() as connection:
        troubled, waiting = incomplete_ids(connection)
    rows = rows[np.isin(scope.whole.ids(rows), troubled) | np.isin(scope.whole.column("item", rows), waiting)]
    stored, dates = Stored(scope.whole), dict(zip(rows.tolist(), dates_of(scope.whole, rows), strict=True))
    for row, document in stored.each(rows):
        if reason := document.problem or _WAITS.get(document.waits_for):
            yield Gap(source=stored.source_of(row), id=document.id, date=moment(int(dates[row])), reason=reason)


def source_gaps(catalog: Catalog, scope: Scope, *, with_causes: bool) -> Iterator[Gap]:
    """Yield the files, folders and sources that were not read.

    Nothing is known of their dates or people. Causes name servers and paths, which are for the owner alone.
    """
    whole, rule_ids = scope.whole, set(scope.rule_ids)
    suppressed = SuppressionMatcher(whole.entries(SUPPRESSIONS, Suppression).values())
    with catalog.connect() as connection:
        unread, unlisted = failures_without_document(connection), unlisted_containers(connection)
        queued, sources = count_queued(connection).items(), stored_sources(connection).values()

    def gap(source: str, key: str, what: str, cause: str) -> Gap:
        return Gap(source=source, id=key, reason=f"{what}: {cause}" if with_causes else what)

    def may_name(rule_id: int, *names: str) -> bool:
        return rule_id in rule_ids and not suppressed.holds(whole.source_name(rule_id), *names)

    for row in unread:
        if may_name(row.rule_id, row.key, row.url):
            yield gap(whole.source_name(row.rule_id), row.key, "it could not be read in full", row.reason)
    for row in unlisted:
        if may_name(row.rule_id, row.key):
            yield gap(whole.source_name(row.rule_id), row.key, "this folder could not be listed", row.problem)
    waiting: Counter[str] = Counter()
    for rule_id, count in queued:
        if rule_id in rule_ids:
            waiting[whole.source_name(rule_id)] += count
    for name, count in waiting.items():
        yield Gap(source=name, id="", reason=f"the next sync has yet to read {count:,} of its items")
    for row in sources:
        if row.problem and not rule_ids.isdisjoint(whole.rules_of_source(row.name)):
            yield gap(row.name, "", "its last sync failed", row.problem)
