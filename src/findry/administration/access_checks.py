"""Comparing, for a sample, whom Findry admits with whom the repository itself does."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from findry.access.rules import EVERYONE, NOBODY, SIGNED_IN, Rule, with_groups
from findry.errors import SourceError
from findry.sources.protocol import Check, Item, Source
from findry.sources.remarks import some_of
from findry.store.items import SourceItems
from findry.store.rules import load_memberships, load_rules
from findry.store.types import Connection

_SUBJECT = "who may read"
_ITEMS, _CANDIDATES = 10, 100
_PEOPLE_ON_EACH_SIDE = 3


class _Person(NamedTuple):
    name: str
    account: str
    principals: frozenset[str]


class _Answer(NamedTuple):
    case: str
    in_findry: bool
    in_repository: bool


def compare_access(source: Source[Any], connection: Connection, source_id: int) -> Iterator[Check]:
    """Ask about items with different rules, and for each about people whom Findry admits and people whom it does not.

    The source's `readers` are left aside, since the repository knows nothing of them.
    """
    if type(source).may_read is Source.may_read:
        return
    people, rules = _people(load_memberships(connection).get(source_id, {})), load_rules(connection, source_id)
    rows = SourceItems(connection, source_id).sample(_CANDIDATES)
    items = (Item(row.key, row.url, row.version, rules.get(row.rule_id)) for row in rows)
    problems: set[str] = set()
    asked = list(islice(filter(None, (_ask(source, item, people, problems) for item in items)), _ITEMS))
    answers = [answer for each in asked for answer in each]
    leaks = {each.case for each in answers if each.in_findry and not each.in_repository}
    misses = {each.case for each in answers if each.in_repository and not each.in_findry}
    if leaks:
        advice = "Sync, and check again. If it stays so, set `staged = true` for this source, and report it."
        yield Check(_SUBJECT, "failed", f"Findry admits people whom the service refuses: {some_of(leaks)}. {advice}")
    if misses:
        reason = "That is right if only a link or an administrator's rights let them in."
        yield Check(_SUBJECT, "warning", f"Findry refuses people whom the service admits: {some_of(misses)}. {reason}")
    if problems:
        yield Check(_SUBJECT, "warning", f"The service would not answer every question: {some_of(problems)}.")
    if answers and not leaks and not misses:
        yield Check(_SUBJECT, "ok", f"the service agrees in all {len(answers)} cases; items: {len(asked)}")


def _people(groups_of: dict[str, list[str]]) -> list[_Person]:
    names = {account: name for name in sorted(groups_of) if name.startswith("user:") for account in groups_of[name]}
    return [
        _Person(name.removeprefix("user:"), account, with_groups(frozenset({EVERYONE, SIGNED_IN, name}), groups_of))
        for account, name in names.items()
    ]


def _ask(source: Source[Any], item: Item, people: list[_Person], problems: set[str]) -> list[_Answer]:
    rule: Rule = item.rule or NOBODY
    sides: dict[bool, list[_Person]] = {True: [], False: []}
    for person in random.sample(people, len(people)):
        sides[rule.allows(person.principals)].append(person)
    answers = []
    try:
        for is_admitted, side in sides.items():
            for person in side[:_PEOPLE_ON_EACH_SIDE]:
                if (answer := source.may_read(item, person.account)) is not None:
                    answers.append(_Answer(f"{person.name} to {item.url}", is_admitted, answer))
    except SourceError as error:
        problems.add(str(error))
    return answers
