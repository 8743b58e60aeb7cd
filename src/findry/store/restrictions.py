"""Who and what people have decided to hide, with a spare copy from which a restore learns it if the catalog is lost."""

from contextlib import suppress

import msgspec
from sqlalchemy import Connection

from findry.store.entries import GROUPS, HIDDEN, OPTED_OUT, read_entries
from findry.store.layout import Layout
from findry.store.records import RecordFiles
from findry.store.store import Store
from findry.store.suppressions import Suppression, read_suppressions

_KEY = "spare"


class Restrictions(msgspec.Struct):
    suppressions: dict[str, Suppression]
    people: dict[str, dict[str, msgspec.Raw]]
    """The entries that hide people, by kind and key."""


def read_restrictions(connection: Connection) -> Restrictions:
    hidden, opted_out, groups = (read_entries(connection, kind) for kind in (HIDDEN, OPTED_OUT, GROUPS))
    handles = set(hidden).union(*map(msgspec.json.decode, opted_out.values()))
    # Whoever was merged with a hidden person is hidden by that.
    hiding = {group for handle, group in groups.items() if handle in handles}
    merged = {handle: group for handle, group in groups.items() if group in hiding}
    people = {
        kind: {key: msgspec.Raw(value) for key, value in entries.items()}
        for kind, entries in ((HIDDEN, hidden), (OPTED_OUT, opted_out), (GROUPS, merged))
    }
    return Restrictions(read_suppressions(connection), people)


def keep_spare(workspace: Store) -> None:
    """Bring the spare copy up to date. If that fails it is deleted, so that an old one cannot pass for the newest."""
    files = _files(workspace.layout)
    try:
        # Another process may write an older state meanwhile, so whoever writes looks again.
        while files.read(_KEY) != (current := _encoded(workspace)):
            files.write(_KEY, current)
    except OSError:
        with suppress(OSError):
            files.remove(_KEY)


def read_spare(layout: Layout) -> Restrictions | None:
    """Return the spare copy, or None if it is missing or damaged."""
    try:
        return msgspec.json.decode(_files(layout).read(_KEY) or b"", type=Restrictions)
    except (OSError, ValueError):
        return None


def _encoded(workspace: Store) -> bytes:
    with workspace.catalog.connect() as connection:
        return msgspec.json.encode(read_restrictions(connection), order="deterministic")


def _files(layout: Layout) -> RecordFiles:
    # Files even in a cluster, whose records would be lost with its catalog.
    return RecordFiles(layout.data / "restrictions")
