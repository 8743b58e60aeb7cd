"""Reading and writing stored documents."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Row

from findry.model import Document
from findry.store.database import advance_generation, batches, insert_plain_rows, look_up, update_rows
from findry.store.packing import unpack
from findry.store.schema import HAS_PROBLEM, Standing, documents, items, rules

_CHOSEN = documents.c.id.in_(sa.bindparam("ids", expanding=True))
# Adding zero keeps the planner from choosing the index on standing, which nearly every row matches.
_CURRENT = sa.select(*documents.c["id", "item_id", "rule_id", "part", "digest"]).where(
    documents.c.standing + 0 == Standing.CURRENT, documents.c.item_id.in_(sa.bindparam("items", expanding=True))
)
_NAMES = sa.select(*documents.c["id", "source_id", "key"], *items.c["key", "url", "address"]).join_from(
    documents, items, documents.c.item_id == items.c.id, isouter=True
)
RETIRED = documents.c.standing > Standing.CURRENT
PENDING = sa.and_(documents.c.standing.in_(list(Standing)), documents.c.pending == sa.true())


def read_documents(connection: Connection, ids: Sequence[int], links: bool = False) -> dict[int, Document]:
    """Read documents by id. Those that a sync has purged in the meantime are left out."""
    rows = look_up(connection, documents, "id", ids, "id", "body", *["links"] * links)
    return {document_id: unpack(*packed) for document_id, *packed in rows}


def document_ids(connection: Connection, *conditions: sa.ColumnElement[bool]) -> list[int]:
    return sorted(connection.scalars(sa.select(documents.c.id).where(*conditions)))


def document_rows(connection: Connection, ids: Sequence[int]) -> Iterator[Row[Any]]:
    """Whole rows, a few at a time, so that memory stays bounded."""
    for batch in batches(ids, 200):
        yield from connection.execute(sa.select(documents).where(_CHOSEN).order_by("id"), {"ids": batch}).all()


def incomplete_counts(connection: Connection, source_id: int) -> Counter[str]:
    """Count a source's documents that lack some or all of their text, by reason, beside their items' failures."""
    troubled = documents.c.source_id == source_id, HAS_PROBLEM
    counted = documents.c.standing + 0 == Standing.CURRENT, documents.c.problem != items.c.reason
    query = sa.select(documents.c.problem).join(items, items.c.id == documents.c.item_id)
    return Counter(connection.scalars(query.where(*troubled, *counted)))


def read_keys(connection: Connection, ids: Sequence[int]) -> dict[int, str]:
    query = sa.select(documents.c.id, documents.c.key).where(_CHOSEN)
    return {row.id: row.key for batch in batches(ids) for row in connection.execute(query, {"ids": batch})}


def read_item_names(connection: Connection, ids: Sequence[int]) -> dict[int, tuple[str, str]]:
    """Read the key and URL of each document's item."""
    query = sa.select(documents.c.id, *items.c["key", "url"]).join(items, items.c.id == documents.c.item_id)
    rows = (row for batch in batches(ids) for row in connection.execute(query.where(_CHOSEN), {"ids": batch}))
    return {row.id: (row.key, row.url) for row in rows}


def current_documents(connection: Connection, item_ids: Iterable[int]) -> list[Row[Any]]:
    """Return the items' current documents, without their content."""
    return [row for batch in batches(item_ids) for row in connection.execute(_CURRENT, {"items": batch})]


def count_published(connection: Connection, source_id: int) -> int:
    shown = documents.c.standing == Standing.CURRENT, documents.c.pending == sa.false()
    return connection.execute(sa.select(sa.func.count()).where(*shown, documents.c.source_id == source_id)).scalar_one()


def insert_documents(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    insert_plain_rows(connection, documents, rows)


def retire_documents(connection: Connection, ids: Sequence[int], standing: Standing) -> None:
    update_rows(connection, documents, [{"row_id": each, "standing": standing} for each in ids])
    if ids and standing == Standing.WITHDRAWN:
        advance_generation(connection)


def withdraw_replaced(connection: Connection, item_ids: Collection[int]) -> None:
    """Hide these items' earlier versions that are still on show, which must not outlive a deletion or restriction."""
    if affected := set(item_ids):
        shown = sa.select(documents.c.id, documents.c.item_id).where(documents.c.standing == Standing.REPLACED)
        earlier = [row.id for row in connection.execute(shown) if row.item_id in affected]
        retire_documents(connection, earlier, Standing.WITHDRAWN)


def mark_published(connection: Connection) -> None:
    """Delete the retired documents, and clear the pending marks."""
    connection.execute(documents.delete().where(RETIRED))
    connection.execute(documents.update().where(PENDING).values(pending=False))


def names_between(connection: Connection, first: int, last: int) -> Iterable[Sequence[Any]]:
    """Return the id, source id and key of each document in this range, then its item's key, URL and address."""
    return connection.execute(_NAMES.where(documents.c.id.between(first, last)))


def withdrawn_documents(connection: Connection) -> Sequence[Row[Any]]:
    """Return the id and rule id of each document that is hidden until a sync deletes it."""
    hidden = documents.c.standing == Standing.WITHDRAWN, documents.c.rule_id.in_(sa.select(rules.c.id))
    return connection.execute(sa.select(*documents.c["id", "rule_id"]).where(*hidden)).all()


def has_unpublished(connection: Connection) -> bool:
    """Tell whether any document was added or retired since the index was published."""
    unsettled = sa.or_(RETIRED, sa.and_(documents.c.standing == 0, documents.c.pending == sa.true()))
    return connection.scalar(sa.select(documents.c.id).where(unsettled).limit(1)) is not None
