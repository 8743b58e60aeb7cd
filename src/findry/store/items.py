"""One source's items and containers, and its queue: the items that wait to be opened."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection, Row

from findry.store.database import batches, delete_rows, insert_rows, keyed_id, storable, take_ids, update_rows
from findry.store.schema import Fate, anchors, containers, items, sources

Values = dict[str, Any]
"""Columns by name. For an update, `row_id` says which row."""

_COMPARED = sa.select(*items.c["id", "container_id", "url", "version", "rule_id", "formats", "fate", "reason"])
_BY_ID = _COMPARED.add_columns(items.c.queued).where(items.c.id.in_(sa.bindparam("ids", expanding=True)))
_IN_CONTAINER = _COMPARED.where(items.c.container_id == sa.bindparam("container"))
_IS_LINKED = sa.exists().where(anchors.c.address == items.c.address).label("is_linked")


class SourceItems:
    def __init__(self, connection: Connection, source_id: int) -> None:
        self._connection, self._source_id = connection, source_id
        self._mine = items.c.source_id == source_id

    def id_of(self, key: str) -> int:
        """Return the id of the item or container with this key."""
        return keyed_id(self._source_id, key)

    def insert(self, rows: Sequence[Values]) -> None:
        insert_rows(self._connection, items, rows)

    def update(self, rows: Sequence[Values]) -> None:
        update_rows(self._connection, items, rows)

    def delete(self, ids: Iterable[int]) -> None:
        delete_rows(self._connection, items, ids)

    def by_id(self, ids: Iterable[int]) -> dict[int, Row[Any]]:
        return {row.id: row for batch in batches(ids) for row in self._connection.execute(_BY_ID, {"ids": batch})}

    def in_container(self, container_id: int) -> dict[int, Row[Any]]:
        return {row.id: row for row in self._connection.execute(_IN_CONTAINER, {"container": container_id})}

    def to_try_again(self, container_id: int, are_current: Callable[[str], bool]) -> list[int]:
        """Return a container's items that could not be opened, or that were read with formats that are not current.

        It reads no others, since a container may hold millions.
        """
        inside, outdated = items.c.container_id == container_id, []
        following = sa.select(sa.func.min(items.c.formats)).where(inside)
        formats = self._connection.scalar(following)
        while formats is not None:
            outdated += [] if are_current(formats) else [formats]
            formats = self._connection.scalar(following.where(items.c.formats > formats))
        unread = inside, items.c.formats.in_(outdated), items.c.fate.in_([Fate.INDEXED, Fate.FAILED])
        # Adding zero makes the planner choose the index on fate.
        unopened = self._mine, items.c.fate == Fate.FAILED, items.c.container_id + 0 == container_id
        chosen = sa.select(items.c.id).where(*unread), sa.select(items.c.id).where(*unopened, items.c.version.is_(None))
        return sorted(self._connection.scalars(sa.union(*chosen)))

    def rules_in(self, container_ids: Iterable[int]) -> dict[int, int]:
        """Return the rule id of each item in these containers."""
        query = sa.select(items.c.id, items.c.rule_id)
        chosen = (query.where(items.c.container_id.in_(batch)) for batch in batches(container_ids))
        return {row.id: row.rule_id for each in chosen for row in self._connection.execute(each)}

    def nearest_first(self) -> Iterator[Sequence[Row[Any]]]:
        """Yield all items in batches, by their depth in a crawl, and with whether anything links to them."""
        ordered = _COMPARED.add_columns(*items.c["key", "depth", "queued"], _IS_LINKED).order_by("depth", "url")
        for batch in batches(self._connection.scalars(ordered.with_only_columns(items.c.id).where(self._mine)).all()):
            yield self._connection.execute(ordered.where(items.c.id.in_(batch))).all()

    def has_others(self, item_id: int) -> bool:
        """Tell whether the source has any other item that is not excluded."""
        return self._first(items.c.id, items.c.id != item_id, items.c.fate != Fate.EXCLUDED) is not None

    def is_empty(self) -> bool:
        return self._first(items.c.id) is None

    def has_indexed(self) -> bool:
        return self._first(items.c.id, items.c.fate == Fate.INDEXED) is not None

    def sample(self, most: int) -> Sequence[Row[Any]]:
        """Return indexed items at random, one for each rule before a second for any."""
        chosen = self._mine, items.c.fate == Fate.INDEXED, items.c.queued.is_(None)
        place = sa.func.row_number().over(partition_by=items.c.rule_id, order_by=sa.func.random()).label("place")
        ranked = sa.select(*items.c["key", "url", "version", "rule_id"], place).where(*chosen).subquery()
        query = sa.select(ranked).order_by(ranked.c.place, sa.func.random()).limit(most)
        return self._connection.execute(query).all()

    def first_reason(self) -> str | None:
        """Return what became of the item nearest to the start of a crawl, redirects apart."""
        reasons = sa.select(items.c.reason).where(self._mine, items.c.fate != Fate.MOVED)
        reason: str | None = self._connection.scalar(reasons.order_by(items.c.depth).limit(1))
        return reason

    def waiting_steps(self) -> dict[int, list[Literal["ocr", "speech"]]]:
        """Return the slow steps, such as OCR, that each item waits for."""
        waits = self._mine, items.c.fate.in_([Fate.INDEXED, Fate.FAILED]), items.c.waits_for > ""
        rows = self._connection.execute(sa.select(items.c.id, items.c.waits_for).where(*waits))
        return {item_id: steps.split() for item_id, steps in rows}

    def awaiting_ocr(self) -> dict[int, int]:
        """Return the address of each item that lacks nothing but OCR, by its id."""
        waits = self._mine, items.c.fate == Fate.INDEXED, items.c.waits_for == "ocr"
        return {
            row.id: row.address for row in self._connection.execute(sa.select(*items.c["id", "address"]).where(*waits))
        }

    def queued_after(self, place: int, most: int) -> Sequence[Row[Any]]:
        """Return the next items in the queue. One leaves it only when its result is stored."""
        queued = sa.select(items).where(self._mine, items.c.queued > place)
        return self._connection.execute(queued.order_by(items.c.queued).limit(most)).all()

    def queue_length(self) -> int:
        return self._connection.execute(sa.select(sa.func.count()).where(self._mine, items.c.queued > 0)).scalar_one()

    def requeue(self, ids: Sequence[int]) -> None:
        """Queue items to be fetched in full, whether or not they have changed."""
        if ids:
            places = zip(ids, take_ids(self._connection, len(ids)), strict=True)
            self.update([{"row_id": each, "queued": place, "validator": None} for each, place in places])

    def containers(self) -> dict[int, Row[Any]]:
        rows = self._connection.execute(sa.select(containers).where(containers.c.source_id == self._source_id))
        return {row.id: row for row in rows}

    def insert_containers(self, rows: Sequence[Values]) -> None:
        insert_rows(self._connection, containers, [{"source_id": self._source_id, **row} for row in rows])

    def update_containers(self, rows: Sequence[Values]) -> None:
        update_rows(self._connection, containers, rows)

    def delete_containers(self, ids: Iterable[int]) -> None:
        delete_rows(self._connection, containers, ids)

    def _first(self, column: sa.Column[Any], *conditions: sa.ColumnElement[bool]) -> Any:
        return self._connection.scalar(sa.select(column).where(self._mine, *conditions).limit(1))


def read_redirects(connection: Connection) -> Sequence[Row[int, str]]:
    """Return the address of each item that is another name for a URL, and that URL."""
    moved = items.c.source_id.in_(sa.select(sources.c.id)), items.c.fate == Fate.MOVED
    return connection.execute(sa.select(*items.c["address", "reason"]).where(*moved)).all()


def read_item(connection: Connection, item_id: int) -> Row[Any] | None:
    return connection.execute(sa.select(items).where(items.c.id == item_id)).first()


def keys_ending_in(connection: Connection, name: str) -> Sequence[str]:
    """Return the keys that are this file name or partial path, or end in it, in any case."""
    is_named = items.c.key.iendswith(f"/{storable(name)}", autoescape=True)
    is_named |= sa.func.lower(items.c.key) == sa.func.lower(storable(name))
    return connection.scalars(sa.select(items.c.key).where(is_named).distinct().order_by(items.c.key)).all()


def find_items(connection: Connection, addresses: Sequence[int], ids: Sequence[int]) -> Sequence[Row[Any]]:
    """Return the items that have one of these addresses, or one of these ids."""
    return connection.execute(sa.select(items).where(items.c.address.in_(addresses) | items.c.id.in_(ids))).all()
