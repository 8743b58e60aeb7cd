"""A person's home page: what is new in their sources, their saved searches, and pinned links."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import msgspec
import numpy as np
from msgspec import Struct

from findry.access.viewers import Viewer
from findry.errors import UsageError
from findry.search.results import Hit
from findry.search.view import View
from findry.store.store import Store
from findry.text.syntax import parse

MOST_SAVED, MOST_LINKS, WATCHED = 12, 24, 20
_SOURCES, _OF_EACH = 4, 3
_LONGEST_QUERY, _LONGEST_TITLE, _LONGEST_URL = 300, 100, 2000
_EVERYONE = "everyone"


class Link(Struct, frozen=True):
    title: str
    url: str


class Home(Struct):
    searches: dict[str, list[str]] = {}
    """Each saved query, with marks of its newest results when it was last opened."""
    links: list[Link] = []


@dataclass
class SavedSearch:
    query: str
    new: list[Hit]


def home_of(store: Store, viewer: Viewer | None) -> Home:
    """Return a person's own entries, or with None those that everyone who signs in sees."""
    return msgspec.json.decode(store.layout.records("home").read(_key(viewer)) or b"{}", type=Home)


def _write(store: Store, viewer: Viewer | None, home: Home) -> None:
    store.layout.records("home").write(_key(viewer), msgspec.json.encode(home))


def _key(viewer: Viewer | None) -> str:
    if viewer is None:
        return _EVERYONE
    return "owner" if viewer.is_owner else sha256(viewer.key.encode(errors="replace")).hexdigest()


def save_search(store: Store, view: View, query: str) -> None:
    """Save a query, or note that its results have been seen."""
    home, query = home_of(store, view.viewer), " ".join(query.split())
    if len(query) > _LONGEST_QUERY or not parse(query).conditions:
        raise UsageError(f"A saved search needs a word or a filter, and may have {_LONGEST_QUERY} characters.")
    if query not in home.searches and len(home.searches) >= MOST_SAVED:
        raise UsageError(f"You may save {MOST_SAVED} searches. Remove one on the home page first.")
    home.searches[query] = [_mark(each) for each in _newest(view, query)]
    _write(store, view.viewer, home)


def forget_search(store: Store, viewer: Viewer, query: str) -> None:
    home = home_of(store, viewer)
    home.searches.pop(query, None)
    _write(store, viewer, home)


def saved_searches(store: Store, view: View) -> list[SavedSearch]:
    saved = []
    for query, seen in home_of(store, view.viewer).searches.items():
        hits = _newest(view, query)
        marks = list(map(_mark, hits))
        # An old result that moves up into the watched ones, because another has gone, is not new.
        last_seen = max((place for place, mark in enumerate(marks) if mark in seen), default=len(hits))
        end = last_seen if len(seen) >= WATCHED else len(hits)
        saved.append(
            SavedSearch(query, [hit for hit, mark in zip(hits[:end], marks, strict=False) if mark not in seen])
        )
    return saved


def _newest(view: View, query: str) -> list[Hit]:
    """Return a query's newest results. It is not corrected, since a word may match nothing yet."""
    return view.search(query, sort="date", limit=WATCHED, correct=False).hits


def _mark(hit: Hit) -> str:
    """Return a fingerprint of a result. It holds the date, so a thread with a further reply is new again."""
    return sha256(f"{hit.source} {hit.id} {hit.date}".encode(errors="replace")).hexdigest()[:12]


def pin(store: Store, viewer: Viewer | None, title: str, url: str) -> None:
    home, title, url = home_of(store, viewer), " ".join(title.split()), url.strip()
    if not re.fullmatch(r"(https?://[^\s/\\]+|/(?![/\\]))\S*", url, re.IGNORECASE) or not url.isprintable():
        raise UsageError("A link starts with https:// or http://, and has no spaces.")
    if not 0 < len(title) <= _LONGEST_TITLE or len(url) > _LONGEST_URL:
        raise UsageError(f"A link needs a name of up to {_LONGEST_TITLE} characters, and may have {_LONGEST_URL:,}.")
    home.links = [*(each for each in home.links if each.url != url), Link(title, url)]
    if len(home.links) > MOST_LINKS:
        raise UsageError(f"There may be {MOST_LINKS} pinned links. Remove one first.")
    _write(store, viewer, home)


def unpin(store: Store, viewer: Viewer | None, url: str) -> None:
    home = home_of(store, viewer)
    home.links = [each for each in home.links if each.url != url]
    _write(store, viewer, home)


def whats_new(view: View, preferred: list[str]) -> dict[str, tuple[str, list[Hit]]]:
    """Return a query and the newest documents for a few sources: the preferred, then those that changed last."""
    # Meetings and wrong clocks give dates in the future.
    until, visible = datetime.now(UTC) + timedelta(days=1), view.visible
    dates, rules = (visible.column(name, visible.rows) for name in ("date", "rule"))
    is_past = dates < until.timestamp()
    latest = {
        name: dates[is_past & np.isin(rules, visible.rules_of_source(name))].max(initial=0)
        for name in visible.source_names
    }
    order = sorted(filter(latest.get, latest), key=lambda name: (name not in preferred, -latest[name], name))
    queries = {
        name: f"source:{json.dumps(name, ensure_ascii=False)} before:{until:%Y-%m-%d}" for name in order[:_SOURCES]
    }
    found = {name: (query, view.search(query, sort="date", limit=_OF_EACH).hits) for name, query in queries.items()}
    return {name: each for name, each in found.items() if each[1]}
