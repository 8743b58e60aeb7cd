"""Entering and lifting suppressions."""

import re
import time
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote

import numpy as np
from msgspec.structs import replace

from findry.access.viewers import Viewer
from findry.core import Core
from findry.errors import UsageError
from findry.identity import audit
from findry.index.addresses import url_address
from findry.index.arrays import fingerprint
from findry.model import INDEX_PAGE
from findry.search.view import View
from findry.search.visibility.suppressed import covered_ids
from findry.search.visibility.visible import Visible
from findry.settings import Settings
from findry.store.entries import write_entry
from findry.store.restrictions import keep_spare
from findry.store.sightings import Sighter, delete_sightings, sight_stored, twins, write_sightings
from findry.store.sources import read_again
from findry.store.suppressions import KIND, Suppression, SuppressionMatcher, add_aliases, read_suppressions

MOST_SUPPRESSIONS, _LONGEST, _MOST_STARS = 1000, 2000, 8
_COPIES_NAMED = 20
_RESULT_LINK = re.compile(r"https?://[^?#]+/(?:document|thread|original)\?([^#]+)(?:#.*)?")
_WEB_PAGE = re.compile(r"https?://[^?*]+", re.IGNORECASE)
_MESSAGE_ID = re.compile(r"<[^\s<>]+>")


@dataclass
class Copy:
    source: str
    id: str


@dataclass
class Suppressed:
    documents: int
    """How many the viewer could read before, and now cannot."""
    copies: list[Copy]
    """The first of those with the same text that they still find. One may be the published form of a draft."""


@audit.audited("suppress", "target", "source", "purge")
def suppress(workspace: Core, viewer: Viewer, target: str, source: str = "", *, purge: bool = False) -> Suppressed:
    """Hide what an id, URL, path or pattern names, from the next search on."""
    settings = workspace.settings
    target, source = as_stored(settings, target, source)
    if not target.strip("*/") or not target.isprintable() or len(target) > _LONGEST or target.count("*") > _MOST_STARS:
        raise UsageError("Give an id, a URL, a path, or a pattern such as */drafts/*.")
    if source and (source not in settings.sources or settings.source(source).private_to):
        raise UsageError(f"No source is called {source}.")
    before = workspace.view(viewer).visible
    added = Suppression(target, source, "pending" if purge else "", _author(viewer), int(time.time()))
    key = f"{fingerprint(repr((target, source, added.by))):x}"
    sighter = Sighter(key, added)
    ids = covered_ids(before, sighter.cover).tolist()
    with workspace.catalog.connect() as connection:
        sightings = sight_stored(connection, sighter, ids)
        # Nobody can name a private source, so a suppression in one source reaches private copies of it.
        private = {name for name in settings.sources if settings.source(name).private_to}
        aliases = [
            (key, name, twin)
            for name, twin in twins(connection, ids)
            if (name in private or not source) and not sighter.cover.holds(name, twin)
        ]
    with workspace.catalog.begin() as connection:
        known = read_suppressions(connection)
        if len(known.keys() - {key}) >= MOST_SUPPRESSIONS:
            raise UsageError(
                f"There may be {MOST_SUPPRESSIONS:,} suppressions. Lift some, or cover several with one pattern."
            )
        earlier = known.get(key, added)
        write_entry(connection, KIND, key, replace(added, purge=added.purge or earlier.purge, aliases=earlier.aliases))
        write_sightings(connection, sightings)
        add_aliases(connection, aliases)
    keep_spare(workspace)
    return _outcome(before, workspace.view(viewer))


def pages_below(view: View, target: str, source: str = "") -> int:
    """Count the other documents that a web page's URL would hide from the viewer, as a home page's hides its site."""
    visible, (target, source) = view.visible, as_stored(view.visible.settings, target, source)
    if len(target) > _LONGEST or not target.isprintable() or not _WEB_PAGE.fullmatch(target):
        return 0
    if not len(visible.at_addresses(np.array([url_address(target)]))[0]):
        return 0
    covers = (SuppressionMatcher([Suppression(each, source)]) for each in (target, page_alone(target)))
    all_below, alone = (visible.rows_of(covered_ids(visible, each)) for each in covers)
    return len(np.setdiff1d(all_below, alone))


def page_alone(url: str) -> str:
    """Give the target that covers a web page, and nothing below it."""
    return re.sub(f"(?:{INDEX_PAGE}|/*)(?:#.*)?$", "", url, count=1) + "/index.html"


def as_stored(settings: Settings, target: str, source: str) -> tuple[str, str]:
    """People copy a Message-ID with its brackets, a path as Windows writes it, or the link of a result."""
    target = target.strip().strip('"')
    if link := _RESULT_LINK.fullmatch(target):
        asked = dict(parse_qsl(link[1]))
        if "id" in asked and asked.get("source") in settings.sources:
            return asked["id"], asked["source"]
    if target.startswith("\\\\"):
        return "file:" + quote(target.replace("\\", "/"), safe="/*", errors="replace"), source
    return (target[1:-1] if _MESSAGE_ID.fullmatch(target) else target), source


def _outcome(before: Visible, view: View) -> Suppressed:
    after = view.visible
    is_hidden = ~np.isin(before.ids(before.rows), after.ids(after.rows))
    texts = before.column("exact", before.rows[is_hidden])
    copies = after.rows[np.isin(after.column("exact", after.rows), texts[texts != 0])]
    named = view.stored.keys(copies[:_COPIES_NAMED]).items()
    return Suppressed(int(is_hidden.sum()), [Copy(view.stored.source_of(row), key) for row, key in named])


def suppressions_of(workspace: Core, viewer: Viewer) -> dict[str, Suppression]:
    """List the suppressions, newest first. Each names what it hides, so only its author and the owner see it."""
    with workspace.catalog.connect() as connection:
        known = sorted(read_suppressions(connection).items(), key=lambda each: -each[1].time)
    return {key: each for key, each in known if viewer.is_owner or viewer.owns(each.by)}


def lift(workspace: Core, viewer: Viewer, key: str) -> None:
    """End a suppression. What was purged comes back with the next sync."""
    if (lifted := suppressions_of(workspace, viewer).get(key)) is None:
        raise UsageError("There is no such suppression.")
    with audit.recording(workspace, "lift suppression", lifted.target), workspace.catalog.begin() as connection:
        write_entry(connection, KIND, key, None)
        delete_sightings(connection, key)
        if lifted.purge:
            # Every item is read again: a mailbox that lost a message has not changed.
            reached = {lifted.source, *(source for source, _ in lifted.aliases)}
            read_again(connection, reached if lifted.source else None)
    keep_spare(workspace)


def _author(viewer: Viewer) -> str:
    return "" if viewer.is_owner else viewer.key
