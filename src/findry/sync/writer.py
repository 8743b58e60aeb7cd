"""The changes that a sync makes to one source in the catalog. Each shares a transaction with its pending mark."""

from collections.abc import Sequence
from typing import Any

import msgspec

from findry.access.rules import OPEN, Rule, readers_rule
from findry.errors import cause_of
from findry.extract.formats import Stamps
from findry.index.addresses import url_address
from findry.sources.protocol import Excluded, Failure, Item
from findry.store.database import batches, storable, take_ids
from findry.store.documents import (
    current_documents,
    document_rows,
    insert_documents,
    retire_documents,
    withdraw_replaced,
)
from findry.store.items import SourceItems, Values
from findry.store.rules import SourceRules
from findry.store.schema import Fate, Standing
from findry.store.types import Connection, Row
from findry.sync.decorations import Decorations
from findry.sync.jobs import Prepared
from findry.sync.publisher import Publisher
from findry.sync.report import SyncReport

Queued = tuple[Item, Row[Any] | None, int]
"""An item, its stored row if it has one, and the id of its container."""
_RELISTED = ("url", "address", "container_id", "rule_id", "version", "depth", "content", "queued")


class SourceWriter:
    def __init__(self, connection: Connection, publisher: Publisher, source_id: int, report: SyncReport) -> None:
        self.connection, self.publisher, self.source_id, self.report = connection, publisher, source_id, report
        self.items, self.rules = SourceItems(connection, source_id), SourceRules(connection, source_id)
        self.stamps = Stamps()
        self.decorations = Decorations()
        self.has_restricted = False

    def is_outdated(self, item: Row[Any]) -> bool:
        """Tell whether today's extractors could get more out of an item than those that read it."""
        return item.fate in (Fate.INDEXED, Fate.FAILED) and not self.stamps.are_current(item.formats)

    def item_row(self, key: str, url: str, container_id: int, rule: Rule | None, **values: object) -> Values:
        return {
            "id": self.items.id_of(key),
            "source_id": self.source_id,
            "container_id": container_id,
            "key": storable(key),
            "url": storable(url),
            "address": url_address(url),
            "rule_id": self.rules.id_of(rule),
            "depth": 0,
            **dict.fromkeys(["version", "content", "queued", "validator"]),
            **dict.fromkeys(["formats", "waits_for", "reason", "cause"], ""),
            "fate": Fate.WAITING,
            **values,
        }

    def enqueue(self, queue: list[Queued]) -> None:
        """Queue items to be opened. A new rule restricts an item's documents at once."""
        if not queue:
            return
        new, changed, restrictions = [], [], {}
        for place, (item, row, container_id) in zip(take_ids(self.connection, len(queue)), queue, strict=True):
            content = msgspec.msgpack.encode(item.content) if item.content else None
            values = self.item_row(item.key, item.url, container_id, item.rule)
            values.update(version=item.version, depth=item.depth, content=content, queued=place)
            if row is None:
                new.append(values)
                continue
            if row.rule_id != values["rule_id"]:
                restrictions[row.id] = item.rule
            changed.append({"row_id": row.id, **{name: values[name] for name in _RELISTED}})
        self.items.insert(new)
        self.items.update(changed)
        self.items.update([{"row_id": each, "validator": None} for each in restrictions])
        self.restrict(restrictions)
        self.report.queued += len(queue)

    def skip(self, entry: Excluded | Failure, row: Row[Any] | None, container_id: int) -> None:
        """Record an item that will not be opened."""
        reason = storable(entry.reason)
        if isinstance(entry, Excluded):
            fate, url = Fate.EXCLUDED, entry.url
            self.report.excluded += 1
        else:
            fate, url = Fate.FAILED, ""
            self.report.failures[reason] += 1
            if entry.rule:
                self.restrict({self.items.id_of(entry.key): entry.rule})
        values: Values = {"fate": fate, "reason": reason, "cause": cause_of(entry.reason), "waits_for": ""}
        values |= dict.fromkeys(["version", "validator", "queued"])
        if row is None:
            self.items.insert([self.item_row(entry.key, url, container_id, None, **values)])
        elif (row.fate, row.reason, row.version, row.container_id) != (fate, reason, None, container_id):
            self.items.update([{"row_id": row.id, "container_id": container_id, **values}])
            if fate == Fate.EXCLUDED:
                self.withdraw_items([row.id])

    def rule_ids_of(self, item_rule_id: int, documents: Sequence[Prepared]) -> list[int]:
        """Return the rules of an item's documents, which may name readers of their own."""
        around = self.rules[item_rule_id] or OPEN
        own = [around & readers_rule(each.readers) for each in documents if each.readers is not None]
        ids = iter(self.rules.ids_of(own))
        return [item_rule_id if each.readers is None else next(ids) for each in documents]

    def add(self, new: Sequence[tuple[int, int, Prepared]]) -> None:
        """Store documents, each given with its item's id and its own rule's."""
        if not new:
            return
        rows = []
        for document_id, (item_id, rule_id, each) in zip(take_ids(self.connection, len(new)), new, strict=True):
            self.publisher.add(document_id, rule_id, each.derived, each.links)
            rows.append(
                {
                    "id": document_id,
                    "source_id": self.source_id,
                    "item_id": item_id,
                    "rule_id": rule_id,
                    "part": each.part,
                    "key": storable(each.key),
                    "digest": each.digest,
                    "pending": True,
                    "standing": Standing.CURRENT,
                    "problem": storable(each.problem),
                    "body": each.body,
                    "links": each.links,
                }
            )
        insert_documents(self.connection, rows)

    def withdraw_items(self, item_ids: Sequence[int]) -> None:
        """Hide these items' documents at once."""
        gone = [row.id for row in current_documents(self.connection, item_ids)]
        retire_documents(self.connection, gone, Standing.WITHDRAWN)
        withdraw_replaced(self.connection, item_ids)
        self.report.deleted += len(gone)

    def delete_items(self, item_ids: Sequence[int]) -> None:
        self.withdraw_items(item_ids)
        self.items.delete(item_ids)

    def restrict(self, restrictions: dict[int, Rule | None]) -> None:
        """Narrow the rules of these items' documents at once. Nothing is widened until it is read again."""
        narrowed = {
            row.id: rule_id
            for row in current_documents(self.connection, restrictions)
            if (rule_id := self.rules.narrowed(row.rule_id, restrictions[row.item_id])) != row.rule_id
        }
        withdraw_replaced(self.connection, restrictions)
        for old_ids in batches(sorted(narrowed), 200):
            new_ids = take_ids(self.connection, len(old_ids))
            copies = [
                {**row._mapping, "id": new_id, "rule_id": narrowed[row.id], "digest": 0, "pending": True}
                for new_id, row in zip(new_ids, document_rows(self.connection, old_ids), strict=True)
            ]
            insert_documents(self.connection, copies)
            retire_documents(self.connection, old_ids, Standing.WITHDRAWN)
            self.publisher.add_stored(document_rows(self.connection, new_ids))
            self.has_restricted = True
