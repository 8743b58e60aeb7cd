"""Keeping a restore from giving back the access that was taken away after the backup was made."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from findry.access.rules import SIGNED_IN, reader_principal
from findry.errors import SettingsError
from findry.identity import audit
from findry.identity.accounts import Account
from findry.identity.claims import LOCAL
from findry.identity.tokens import Token
from findry.settings import Settings, SourceEntry, convert
from findry.sources.kinds import has_rules
from findry.store import carrying, identities, identity_tables
from findry.store.backup import holds_workspace
from findry.store.entries import INVESTIGATIONS, read_entries, write_entry
from findry.store.holds import Hold, hold, read_holds, sources_with_rules
from findry.store.layout import AUDIT_LOG, Layout
from findry.store.restrictions import Restrictions, read_restrictions, read_spare
from findry.store.sightings import read_sightings, write_sightings
from findry.store.sources import stored_sources
from findry.store.suppressions import KIND as SUPPRESSIONS
from findry.store.suppressions import read_suppressions
from findry.store.types import Catalog, Connection, DatabaseError

_GRANTING = ("sign_in", "directory", "server", "administration", "federation", "people")
"""The tables of findry.toml that let someone in, or show them something."""
_HIDING = ("suppress", "people hide", "opt out")
"""The actions of the audit log that hide something."""
_AUDIENCE = ("readers", "public")
Table = dict[str, Any]


@dataclass
class State:
    """A workspace, as far as it can be read."""

    layout: Layout
    settings: Settings | None
    catalog: Catalog | None


@dataclass
class Withheld:
    """What the owner must know after a restore."""

    settings: Settings
    has_learned: bool = False
    """Whether the replaced catalog could tell what it had taken away."""
    held: list[str] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    """Sources that the replaced workspace no longer had."""
    removed: list[str] = field(default_factory=list)
    """The private ones among those, which nobody could review."""
    disabled: list[str] = field(default_factory=list)
    """Accounts that may have been removed or narrowed since, where the replaced catalog cannot tell."""
    tokens: list[str] = field(default_factory=list)
    """Those that wait for the owner's confirmation."""
    forgotten: list[str] = field(default_factory=list)
    """What the audit log says was hidden since, if no copy of it is left. Every source then waits for the owner."""


def withhold(saved: State, replaced: State | None) -> Withheld:
    """Change the saved catalog so that it grants no more than the replaced workspace did, and return its settings."""
    assert saved.catalog and saved.settings
    later_log = _log_since(replaced.layout, saved.layout) if replaced else None
    is_later, result = later_log is not None, Withheld(saved.settings)
    if replaced and replaced.catalog:
        # A catalog that turns out to be damaged tells nothing.
        with suppress(DatabaseError), replaced.catalog.connect() as old:
            if is_later or holds_workspace(replaced.catalog, logs=False):
                with saved.catalog.begin() as new:
                    disabled = _carry_accounts(old, new, is_later=is_later)
                    _carry_tokens(old, new, is_later=is_later)
                    _carry_entries(old, new)
                result.has_learned, result.disabled = True, disabled
                _hold_changed(old, saved.catalog)
    if replaced:
        _carry_settings(result, replaced.settings or Settings(), lacks_on_purpose=is_later or result.has_learned)
    with saved.catalog.begin() as new:
        if not result.has_learned:
            _carry_tokens(None, new, is_later=False)
            if replaced:
                if spare := read_spare(replaced.layout):
                    _carry_restrictions(spare, new)
                else:
                    _stage_if_forgotten(result, later_log or [])
                result.disabled = _repeat_removals(later_log or [], new)
        pushed = {name for name, table in result.settings.sources.items() if table.get("kind") == "push"}
        hold(new, sources_with_rules(new, has_rules) - pushed, Hold.RESTORED)
        result.held = sorted(read_holds(new).keys() & result.settings.sources.keys())
        carrying.make_due(new, result.held)
        result.tokens = [each.name for each in _tokens(new).values() if each.is_unconfirmed]
    return result


def _hold_changed(old: Connection, saved: Catalog) -> None:
    """Hold the sources that have changed since the backup. If the documents are too damaged to tell, hold them all."""
    with saved.begin() as new:
        try:
            changed = carrying.carry_pushes(old, new) | carrying.changed_sources(old, new) | read_holds(old).keys()
        except DatabaseError:
            changed = set(stored_sources(new))
        hold(new, changed, Hold.RESTORED)


def _log_since(later: Layout, earlier: Layout) -> list[tuple[str, bytes]] | None:
    """Return what one workspace logged after the other, or None unless it is a later state of the other.

    Only then was what it lacks taken away.
    """
    with suppress(DatabaseError, OSError):
        for last in deque(earlier.journal(AUDIT_LOG).lines(), 1):
            if last in (lines := iter(later.journal(AUDIT_LOG).lines())):
                return list(lines)
    return None


def _repeat_removals(log: list[tuple[str, bytes]], new: Connection) -> list[str]:
    """Shut out whoever lost access by the audit log, which outlives a catalog, and return their names."""
    accounts = {row["name"] for row in carrying.read_rows(new, identity_tables.accounts)}
    names = set()
    for event in audit.decoded(log):
        name = event.detail.partition(": ")[0].strip().lower()
        if event.action in ("remove user", "change user", "set password") and name in accounts:
            names.add(LOCAL + name)
        elif event.action == "disable user":
            names.add(name)
        elif event.action == "enable user":
            names.discard(name)
        elif event.action == "revoke investigation":
            write_entry(new, INVESTIGATIONS, event.detail, None)
    if names:
        identities.set_disabled(new, names, True)
    return sorted(names)


def _stage_if_forgotten(result: Withheld, log: list[tuple[str, bytes]]) -> None:
    """Leave every source to the owner if something was hidden that only the audit log still tells of."""
    events = (each for each in audit.decoded(log) if each.action in _HIDING)
    result.forgotten = list(dict.fromkeys(f"{each.action} {each.detail}" for each in events))
    if result.forgotten:
        sources = {name: table | {"staged": True} for name, table in result.settings.sources.items()}
        result.settings = replace(result.settings, sources=sources)


def _carry_accounts(old: Connection, new: Connection, *, is_later: bool) -> list[str]:
    """Leave each account with what both grant it, and with the later password. Return those that it disabled."""
    saved, now = (
        {row["name"]: msgspec.json.decode(row["account"], type=Account) for row in rows}
        for rows in (carrying.read_rows(each, identity_tables.accounts) for each in (new, old))
    )
    unknown = {} if is_later else {name: each for name, each in saved.items() if name not in now}
    kept = unknown | {name: _granted_by_both(each, now[name]) for name, each in saved.items() if name in now}
    rows = [{"name": name, "account": msgspec.json.encode(each).decode()} for name, each in kept.items()]
    carrying.replace_rows(new, identity_tables.accounts, rows)
    disabled = {row["name"] for each in (old, new) for row in carrying.read_rows(each, identity_tables.disabled)}
    disabled |= {LOCAL + name for name in unknown}
    carrying.replace_rows(new, identity_tables.disabled, [{"name": name} for name in disabled])
    return sorted(LOCAL + name for name in unknown)


def _granted_by_both(saved: Account, now: Account) -> Account:
    return replace(
        now,
        groups=tuple(each for each in now.groups if each in saved.groups),
        addresses=tuple(each for each in now.addresses if each in saved.addresses),
        is_administrator=now.is_administrator and saved.is_administrator,
        link=now.link if now.link == saved.link else None,
    )


def _tokens(connection: Connection) -> dict[str, Token]:
    rows = carrying.read_rows(connection, identity_tables.tokens)
    return {row["digest"]: msgspec.json.decode(row["token"], type=Token) for row in rows}


def _carry_tokens(old: Connection | None, new: Connection, *, is_later: bool) -> None:
    now = _tokens(old) if old else {}
    kept = {
        digest: now.get(digest) or replace(each, is_unconfirmed=True)
        for digest, each in _tokens(new).items()
        if digest in now or not is_later
    }
    rows = [{"name": it.name, "digest": key, "token": msgspec.json.encode(it).decode()} for key, it in kept.items()]
    carrying.replace_rows(new, identity_tables.tokens, rows)


def _carry_restrictions(now: Restrictions, new: Connection) -> None:
    for kind, entries in now.people.items():
        for key, value in entries.items():
            write_entry(new, kind, key, value)
    saved = read_suppressions(new)
    for key, each in now.suppressions.items():
        known = saved.get(key, replace(each, purge=""))
        purge = "pending" if each.purge and (not known.purge or each.aliases != known.aliases) else known.purge
        write_entry(new, SUPPRESSIONS, key, replace(each, purge=purge, aliases=each.aliases | known.aliases))


def _carry_entries(old: Connection, new: Connection) -> None:
    _carry_restrictions(read_restrictions(old), new)
    write_sightings(new, read_sightings(old))
    granted = read_entries(old, INVESTIGATIONS)
    for name, terms in read_entries(new, INVESTIGATIONS).items():
        if granted.get(name) != terms:
            write_entry(new, INVESTIGATIONS, name, None)


def _carry_settings(result: Withheld, now: Settings, *, lacks_on_purpose: bool) -> None:
    """With `lacks_on_purpose`, what the replaced settings lack counts as taken away. Empty ones are damaged."""
    is_whole = lacks_on_purpose and now != Settings()
    tables = {name: getattr(now, name) for name in _GRANTING if is_whole or getattr(now, name)}
    sources = dict(result.settings.sources)
    for name, saved in result.settings.sources.items():
        if table := _narrower(saved, now.sources.get(name, {})):
            sources[name] = table
        elif lacks_on_purpose or name in now.sources:
            sources[name] = saved | {"staged": True}
            is_orphan = is_whole and saved.get("private_to") and name not in now.sources
            (result.removed if is_orphan else result.staged).append(name)
    result.settings = replace(result.settings, sources=sources, **tables)


def _narrower(saved: Table, now: Table) -> Table | None:
    """Give the later table of a source, with the saved readers if those are plainly fewer.

    None if it is another source's, or is wrong.
    """
    try:
        before, after = (convert(each, SourceEntry, "a source") for each in (saved, now))
    except SettingsError:
        return None
    if (before.kind, saved.get("target")) != (after.kind, now.get("target")):
        return None
    is_widened = after.public and after.readers is None
    if before.readers is not None and after.readers is not None:
        earlier, later = (set(map(reader_principal, each.readers or ())) for each in (before, after))
        is_widened = SIGNED_IN in later or earlier <= later
    if is_widened:
        now = {key: value for key, value in now.items() if key not in _AUDIENCE}
        now |= {key: saved[key] for key in _AUDIENCE if key in saved}
    return now | ({"staged": True} if before.staged else {})
