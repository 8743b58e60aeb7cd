"""Small things that people entered, as JSON under a kind and a key."""

from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection, Row

from findry.store.database import advance_generation
from findry.store.schema import entries

INVESTIGATIONS = "investigation"
"""A kind that both forensics and a restore read."""
BEST_BETS = "best-bet"
"""Each names a document by `source` and `id`."""
GROUPS, HIDDEN, OPTED_OUT = "person-group", "person-hidden", "person-opted-out"
"""The kinds that `experts.corrections` writes."""


def read_entries(connection: Connection, kind: str) -> dict[str, str]:
    rows = connection.execute(sa.select(entries.c.key, entries.c.value).where(entries.c.kind == kind))
    return {row.key: row.value for row in rows}


def write_entry(connection: Connection, kind: str, key: str, value: object | None) -> None:
    """Store an entry, or delete it if the value is None. Searches see the change at once."""
    connection.execute(entries.delete().where(entries.c.kind == kind, entries.c.key == key))
    if value is not None:
        connection.execute(entries.insert().values(kind=kind, key=key, value=msgspec.json.encode(value).decode()))
    advance_generation(connection)


def delete_best_bets(connection: Connection, source: str) -> None:
    for key, value in read_entries(connection, BEST_BETS).items():
        if msgspec.json.decode(value)["source"] == source:
            write_entry(connection, BEST_BETS, key, None)


def all_entries(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(sa.select(entries)).all()
