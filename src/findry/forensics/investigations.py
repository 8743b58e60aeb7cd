"""The investigator's role. The owner grants it for one matter, with its limits."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from findry.access.rules import reader_principal
from findry.access.viewers import Viewer, key_name
from findry.core import Core
from findry.errors import UsageError
from findry.forensics.dates import span
from findry.forensics.matching import exact_query
from findry.identity import audit
from findry.identity.claims import LOCAL
from findry.store.entries import INVESTIGATIONS, read_entries, write_entry

_NAME = re.compile(r"\w[\w .-]{0,79}")
_MOST_DAYS = 366


class Terms(Struct, frozen=True, kw_only=True):
    """What the investigator is told of an investigation."""

    name: str
    investigator: str
    custodians: tuple[str, ...]
    after: str
    before: str
    term: str
    expires: datetime

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.investigator} may search what {', '.join(self.custodians)} held, sent or received "
            f"from {self.after} to before {self.before} that matches {self.term}, until {self.expires:%Y-%m-%d}"
        )


class Investigation(Struct, frozen=True):
    terms: Terms
    principal: str
    """The investigator's."""
    custodians: tuple[frozenset[str], ...]
    """The principals of each, as they were at the grant: people under investigation often leave."""
    holder: str = ""
    """The investigator's `Viewer.key`, so that the next person with their login has no part in it."""

    def is_granted_to(self, viewer: Viewer) -> bool:
        return self.principal in viewer.principals and viewer.owns(self.holder or viewer.name)


def grant(
    workspace: Core,
    name: str,
    investigator: str,
    *,
    custodians: Sequence[str],
    after: str,
    before: str,
    term: str,
    days: float = 30,
) -> Terms:
    """Store a new investigation, and return its terms. Custodians are given by login or address."""
    if not _NAME.fullmatch(name):
        raise UsageError("An investigation's name is made of letters, digits, spaces and . - _.")
    if name in _stored(workspace):
        raise UsageError(f"There is already an investigation called {name}. Revoke it first, or choose another name.")
    bounds, custodians = span(after, before), [each.strip() for each in custodians if each.strip()]
    if not custodians or bounds.start is None or bounds.end is None or not exact_query(term).words:
        raise UsageError("An investigation needs a custodian, both dates, and a term with a word in it.")
    if not 0 < days <= _MOST_DAYS:
        raise UsageError(f"An investigation can last up to {_MOST_DAYS} days.")
    identity = workspace.directory.identity(investigator)
    terms = Terms(
        name=name,
        investigator=identity.login,
        custodians=tuple(custodians),
        after=after.strip(),
        before=before.strip(),
        term=term,
        expires=datetime.now(UTC).replace(microsecond=0) + timedelta(days=days),
    )
    principal = reader_principal(f"user:{LOCAL * (identity.issuer == 'local')}{identity.login}")
    held = tuple(_principals(workspace, each) for each in custodians)
    key = workspace.viewer(investigator).key
    # Someone with no lasting id may sign in under another of their names.
    investigation = Investigation(terms, principal, held, "" if key == key_name(key) else key)
    with audit.recording(workspace, "grant investigation", str(terms)), workspace.catalog.begin() as connection:
        write_entry(connection, INVESTIGATIONS, name, investigation)
    return terms


def _principals(workspace: Core, custodian: str) -> frozenset[str]:
    if "@" not in custodian:
        return workspace.viewer(custodian).principals
    directory = workspace.directory
    holders = [LOCAL + each.name for each in directory.accounts.all() if custodian.lower() in each.addresses]
    holders += [custodian] if directory.person(custodian) else []
    return Viewer.signed_in(custodian).principals.union(*(workspace.viewer(each).principals for each in holders))


def revoke(workspace: Core, name: str) -> None:
    if name not in _stored(workspace):
        raise UsageError(f"No investigation is called {name}. See them with: findry investigation list")
    with audit.recording(workspace, "revoke investigation", name), workspace.catalog.begin() as connection:
        write_entry(connection, INVESTIGATIONS, name, None)


def open_to(workspace: Core, viewer: Viewer) -> dict[str, Investigation]:
    """Return the viewer's investigations that have not expired. The owner has them all."""
    now = datetime.now(UTC)
    return {
        name: each
        for name, each in _stored(workspace).items()
        if viewer.is_owner or (each.is_granted_to(viewer) and each.terms.expires > now)
    }


def _stored(workspace: Core) -> dict[str, Investigation]:
    with workspace.catalog.connect() as connection:
        found = read_entries(connection, INVESTIGATIONS)
    return {name: msgspec.json.decode(found[name], type=Investigation) for name in sorted(found)}
