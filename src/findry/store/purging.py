"""Erasing purged text from the catalog."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from findry.errors import Busy
from findry.store.database import advance_generation, batches, update_rows
from findry.store.push_tables import pushed
from findry.store.pushes import DELETED
from findry.store.schema import Fate, Standing, documents, items
from findry.store.sources import stored_sources
from findry.store.suppressions import PURGED, SuppressionMatcher


def withdraw_covered(connection: Connection, ids: Sequence[int], cover: SuppressionMatcher) -> set[int]:
    """Withdraw these documents, and erase the covered items and pushes. Return the ids of the sources touched."""
    owners = (sa.select(documents.c.source_id).where(documents.c.id.in_(batch)).distinct() for batch in batches(ids))
    touched = {source_id for query in owners for source_id in connection.scalars(query)}
    for source in stored_sources(connection).values():
        _erase_pushes(connection, source, cover)
        if _exclude_items(connection, source, cover):
            touched.add(source.id)
    update_rows(connection, documents, [{"row_id": each, "standing": Standing.WITHDRAWN} for each in ids])
    advance_generation(connection)
    return touched


def _exclude_items(connection: Connection, source: sa.Row[Any], cover: SuppressionMatcher) -> bool:
    named = connection.execute(sa.select(*items.c["id", "key", "url"]).where(items.c.source_id == source.id))
    covered = [row for row in named if cover.holds(source.name, row.key, row.url)]
    cleared = dict.fromkeys(["version", "validator", "content", "queued"])
    values = {"fate": Fate.EXCLUDED, "reason": PURGED, "cause": "", "waits_for": "", **cleared}
    update_rows(connection, items, [{"row_id": row.id, **values} for row in covered])
    return bool(covered)


def _erase_pushes(connection: Connection, source: sa.Row[Any], cover: SuppressionMatcher) -> None:
    """Erase the covered pushes, also those that no sync has taken up yet."""
    mine = pushed.c.target == source.target
    named = connection.execute(sa.select(*pushed.c["key", "url"]).where(mine))
    erased = dict.fromkeys(DELETED, sa.null())
    for keys in batches([row.key for row in named if cover.holds(source.name, row.key, row.url)]):
        connection.execute(pushed.update().where(mine, pushed.c.key.in_(keys)).values(erased))


def compact(catalog: Engine, tables: str = "documents, items, anchors, pushed, passage_vectors") -> None:
    """Erase the deleted rows that a database keeps in its free pages and its log. SQLite does so for all tables."""
    with catalog.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if connection.dialect.name != "sqlite":
            connection.exec_driver_sql(f"VACUUM FULL {tables}")
            return
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise Busy("The catalog is in use, so its log still holds purged text. Run: findry purge")
