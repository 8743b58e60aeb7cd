"""Rules are stored once for each source, and never change. Everything else refers to one by its id."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from findry.access.rules import NOBODY, AccessList, Rule
from findry.store.database import advance_generation, batches, insert_plain_rows, insert_rows, take_ids
from findry.store.schema import memberships, rules

NO_RULE = "null"
"""How the lack of a rule is stored."""
_FEW_LOOKUPS, _ALL = 16, sa.true()
_COUNT = sa.select(sa.func.count()).select_from(rules)
_LATER = sa.select(*rules.c["id", "source_id", "lists"]).where(rules.c.id > sa.bindparam("known")).order_by("id")
decode_lists = msgspec.json.Decoder(tuple[AccessList, ...] | None).decode


class StoredRule(NamedTuple):
    source_id: int
    rule: Rule | None


def decode_rule(encoded: str) -> Rule | None:
    lists = decode_lists(encoded)
    return None if lists is None else Rule(lists)


def _encoded(rule: Rule | None) -> str:
    return msgspec.json.encode(rule and rule.lists).decode()


def load_rules(
    connection: Connection, source_id: int, condition: sa.ColumnElement[bool] = _ALL
) -> dict[int, Rule | None]:
    stored = connection.execute(sa.select(*rules.c["id", "lists"]).where(rules.c.source_id == source_id, condition))
    return {rule_id: decode_rule(lists) for rule_id, lists in stored}


def rules_after(connection: Connection, known: int) -> tuple[list[int], list[int], list[str]]:
    """Return the ids, source ids and encoded lists of the rules that are newer than the one with this id."""
    columns: tuple[list[Any], list[Any], list[Any]] = [], [], []
    # Few rows at a time never come before the garbage collector, which would double the time.
    for rows in connection.execute(_LATER, {"known": known}).partitions(128):
        for column, values in zip(columns, zip(*rows, strict=True), strict=True):
            column.extend(values)
    return columns


def count_rules(connection: Connection) -> int:
    return connection.execute(_COUNT).scalar_one()


def load_memberships(connection: Connection) -> dict[int, dict[str, list[str]]]:
    """Read, for each source, the groups that each principal is directly in."""
    found: dict[int, dict[str, list[str]]] = {}
    for source_id, group, member in connection.execute(sa.select(memberships)):
        found.setdefault(source_id, {}).setdefault(member, []).append(group)
    return found


def store_memberships(connection: Connection, source_id: int, groups: dict[str, set[str]], *, only: bool) -> None:
    """Store a source's groups. With `only`, its other groups are deleted."""
    mine = memberships.c.source_id == source_id
    stored = {(row.group_name, row.member) for row in connection.execute(sa.select(memberships).where(mine))}
    wanted = {(group, member) for group, members in groups.items() for member in members}
    wanted |= {each for each in stored if not only and each[0] not in groups}
    if wanted != stored:
        connection.execute(memberships.delete().where(mine))
        rows = [{"source_id": source_id, "group_name": group, "member": member} for group, member in wanted]
        insert_rows(connection, memberships, rows)
        advance_generation(connection)


class SourceRules:
    """Gives each of one source's rules an id. It reads them all only when a sync has asked for more than a few."""

    def __init__(self, connection: Connection, source_id: int) -> None:
        self._connection = connection
        self._source_id = source_id
        self._by_id: dict[int, Rule | None] = {}
        self._ids: dict[Rule | None, int] = {}
        self._lookups = 0

    def __getitem__(self, rule_id: int) -> Rule | None:
        if rule_id not in self._by_id:
            self._read(rules.c.id == rule_id)
        return self._by_id[rule_id]

    def _read(self, condition: sa.ColumnElement[bool]) -> None:
        """Read at least the rules that meet a condition."""
        self._lookups += 1
        if self._lookups <= _FEW_LOOKUPS:
            found = load_rules(self._connection, self._source_id, condition if self._lookups < _FEW_LOOKUPS else _ALL)
            self._by_id |= found
            self._ids |= {rule: rule_id for rule_id, rule in found.items()}

    def id_of(self, rule: Rule | None) -> int:
        return self._ids.get(rule) or self.ids_of([rule])[0]

    def ids_of(self, wanted: Sequence[Rule | None]) -> list[int]:
        """Return each rule's id. Those that are new are stored together."""
        if self._lookups < _FEW_LOOKUPS and (unknown := {rule for rule in wanted if rule not in self._ids}):
            for batch in batches(map(_encoded, unknown)):
                self._read(rules.c.lists.in_(batch))
        if new := dict.fromkeys([rule for rule in wanted if rule not in self._ids]):
            rows = []
            for rule_id, rule in zip(take_ids(self._connection, len(new)), new, strict=True):
                self._ids[rule], self._by_id[rule_id] = rule_id, rule
                rows.append({"id": rule_id, "source_id": self._source_id, "lists": _encoded(rule)})
            insert_plain_rows(self._connection, rules, rows)
        return [self._ids[rule] for rule in wanted]

    def narrowed(self, rule_id: int, by: Rule | None) -> int:
        """The id of a rule that admits nobody whom either refuses."""
        rule = self[rule_id]
        if rule == by:
            return rule_id
        # No rule means the owner alone, unless the source has readers; nobody is safe in both cases.
        return self.id_of(NOBODY if rule is None or by is None else rule & by)
