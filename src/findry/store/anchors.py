"""Stored anchor text: a row for each link target and linking rule."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Row

from findry.store.database import batches, delete_rows, insert_plain_rows
from findry.store.schema import anchors

_AT = sa.select(anchors).where(anchors.c.address.in_(sa.bindparam("addresses", expanding=True)))


def anchors_at(connection: Connection, addresses: Sequence[int]) -> Sequence[Row[Any]]:
    return connection.execute(_AT, {"addresses": addresses}).all()


def anchor_texts(connection: Connection, ids: Sequence[int]) -> dict[int, bytes]:
    rows = connection.execute(sa.select(anchors.c.id, anchors.c.texts).where(anchors.c.id.in_(ids)))
    return {row.id: row.texts for row in rows}


def outside_targets(connection: Connection) -> Iterable[Sequence[Any]]:
    """Return the address and URL of each link target outside the linking page's site."""
    return connection.execute(sa.select(anchors.c.address, anchors.c.url).where(anchors.c.outside))


def replace_anchors(connection: Connection, old_ids: Iterable[int] | None, rows: Iterable[dict[str, Any]]) -> None:
    """Store anchor texts in place of these, or of all if `old_ids` is None."""
    if old_ids is None:
        connection.execute(anchors.delete())
    else:
        delete_rows(connection, anchors, old_ids)
    for batch in batches(rows):
        insert_plain_rows(connection, anchors, batch)
