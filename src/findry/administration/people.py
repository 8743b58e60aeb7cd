"""Letting people in: invitations, groups, and the names from which readers are chosen."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from findry.access.rules import reader_principal
from findry.access.viewers import system_viewer
from findry.core import Core
from findry.errors import FindryError, UsageError
from findry.identity.accounts import Account

MOST_INVITED, _MOST_OFFERED = 200, 2000
# A mail program copies `Ann Lee <ann@example.org>` or `Lee, Ann <ann@example.org>`, where no word is a login.
_DISPLAY_NAME = re.compile(r'(?<![^,;\n])(?: *"[^"\n]*" *|[^<>@",;\n]+(?:,[^<>@",;\n]+)?)(?=<[^<>\n]*@)')


@dataclass
class Invited:
    name: str
    address: str
    secret: str


def invite(core: Core, lines: str, groups: Sequence[str], *, administrator: bool) -> list[Invited]:
    """Make an account for each line, which holds an address, a name, or a name and an address.

    A mistake in one line makes none. Someone who has yet to accept an invitation gets a new one.
    """
    accounts, wanted = core.directory.accounts, dict[str, list[str]]()
    for words in filter(None, map(str.split, re.split(r"[,;\n]", _DISPLAY_NAME.sub("", lines)))):
        addresses = [each.strip("<>") for each in words if "@" in each]
        if len(words) - len(addresses) > 1:
            raise UsageError(f"“{' '.join(words)}” is not an address, nor a name of one word.")
        name = words[0].strip("<>")
        if (known := accounts.find_by_login(name)) is None:
            accounts.check_name(name)
        elif not known.is_invited:
            raise UsageError(f"{name} has an account already.")
        wanted[known.name if known else name] = addresses
    if not 0 < len(wanted) <= MOST_INVITED:
        raise UsageError(f"Give the addresses or names of 1 to {MOST_INVITED} people.")
    for name, addresses in wanted.items():
        if not accounts.find(name):
            accounts.add(name, None, groups=groups, addresses=addresses, administrator=administrator)
    return [Invited(name, next(iter(addresses), ""), accounts.invite(name)) for name, addresses in wanted.items()]


def groups_of(accounts: Sequence[Account]) -> dict[str, list[str]]:
    """Return each group with the names of its members."""
    members = defaultdict(list)
    for account in accounts:
        for group in account.groups:
            members[group].append(account.name)
    return dict(sorted(members.items()))


def set_members(core: Core, group: str, names: Collection[str]) -> None:
    """Make these accounts the group's only members. A group without members is gone."""
    if not (group := group.strip().removeprefix("group:")) or "," in group or not group.isprintable():
        raise UsageError("Give the group a name, without a comma.")
    accounts = core.directory.accounts
    for account in accounts.all():
        if (is_member := account.name in names) != (group in account.groups):
            others = [each for each in account.groups if each != group]
            accounts.change(account.name, groups=others + [group] * is_member)


def groups_called(core: Core, names: Iterable[str]) -> dict[str, str]:
    """For each bare name that a group has, return that group as a reader is written."""
    bare = [each for each in names if reader_principal(each) == f"user:{each}" and "@" not in each]
    if not bare:
        return {}
    groups = list(groups_of(core.directory.accounts.all()))
    with suppress(FindryError):
        groups += core.directory.groups()
    known = {each.lower(): each for each in groups}
    return {each: f"group:{known[each.lower()]}" for each in bare if each.lower() in known}


def typed_readers(core: Core, names: Sequence[str]) -> list[str]:
    """Take a name that only a group has for that group. One that a person has too is refused, and not guessed."""
    groups = groups_called(core, names)
    for name, group in groups.items():
        if core.directory.accounts.find(name) or core.directory.person(name) or system_viewer(name):
            raise UsageError(f"Both a person and a group are called {name}. Write user:{name} or {group}.")
    return [groups.get(each, each) for each in names]


def known_readers(core: Core) -> list[str]:
    """Return the groups and people that can be named as readers, as readers are written. The groups come first."""
    directory = core.directory
    accounts = directory.accounts.all()
    names = {f"group:{each}" for each in groups_of(accounts)}
    names.update(directory.unlinked_viewer(each).name for each in accounts)
    names.update(directory.sign_in.allow)
    # The form must work without a directory, and while it is down.
    with suppress(FindryError):
        names.update(each.login for each in directory.staff())
        names.update(f"group:{each}" for each in directory.groups())
    readers = (each for each in names if each != "everyone" and not each.startswith("@"))
    return sorted(readers, key=lambda each: (not each.startswith("group:"), each.lower()))[:_MOST_OFFERED]
