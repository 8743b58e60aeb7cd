"""The log of searches and clicks. Writing to it never waits for a sync."""

import hmac
import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from findry.administration.settings import administration_settings
from findry.errors import FindryError, SettingsError
from findry.search.results import Results
from findry.store.database import storable
from findry.store.layout import QUERY_LOG, Layout
from findry.store.store import Store

if TYPE_CHECKING:
    from findry.access.viewers import Viewer

_log = logging.getLogger("findry")
_DAY_BYTES = 256 * 2**20
_LONGEST_QUERY = 300
SHOWN = 10
"""How many results of a search are kept."""


class Search(msgspec.Struct, tag=True, omit_defaults=True):
    id: str
    time: int
    query: str
    asker: str
    """Tells askers of one query apart. It differs from query to query, so it does not link one person's searches."""
    total: int
    shown: list[tuple[str, str]]
    """The source and id of each result."""
    has_clicks: bool = False
    """Whether its results could report a click."""
    name: str = ""


class Click(msgspec.Struct, tag=True):
    search: str
    position: int


_decoder = msgspec.json.Decoder(Search | Click)


def log_search(
    workspace: Store,
    viewer: "Viewer",
    query: str,
    results: Results,
    *,
    address: str = "",
    has_clicks: bool = False,
) -> str:
    """Log a first page of results. Gives the id under which its clicks are reported, or nothing if it is not logged.

    `address` tells visitors who are not signed in apart, and is not kept.
    """
    settings, query = workspace.settings, normalised(query)
    try:
        options = administration_settings(settings)
    except SettingsError:
        # The owner may have meant to turn the log off. The mistake is reported as an incident.
        return ""
    is_private = any(settings.sources.get(hit.source, {}).get("private_to") for hit in results.hits)
    if not options.log_days or not query or len(query) > _LONGEST_QUERY or is_private:
        return ""
    try:
        search = Search(
            id=secrets.token_urlsafe(12),
            time=int(time.time()),
            query=query,
            asker=asker_of(workspace, f" {address}" if viewer.is_anonymous else viewer.key, query),
            total=results.total,
            shown=[(hit.source, storable(hit.id)) for hit in results.hits[:SHOWN]],
            has_clicks=has_clicks,
            name=viewer.name if options.log_names else "",
        )
        _append(workspace, search)
    except (OSError, FindryError) as error:
        _log.error("A search was not logged: %s", error)
        return ""
    return search.id


def log_click(workspace: Store, search: str, position: int) -> None:
    """Log a click on a result. It counts only if the search was logged, and only once."""
    with suppress(OSError, FindryError):
        if administration_settings(workspace.settings).log_days:
            _append(workspace, Click(search, position))


def normalised(query: str) -> str:
    """Operators are the only words whose case matters."""
    return " ".join(word if word in ("OR", "AND", "NOT") else word.lower() for word in storable(query).split())


def asker_of(workspace: Store, name: str, query: str) -> str:
    return hmac.digest(_key(workspace.layout), storable(f"{name}\n{query}").encode(), "sha256")[:3].hex()


def events(workspace: Store, days: int) -> Iterator[Search | Click]:
    """Yield the searches and clicks of the last so many days, oldest first."""
    forget_old(workspace)
    for _, line in workspace.layout.journal(QUERY_LOG).lines(after=_day(days)):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield _decoder.decode(line)


def forget_old(workspace: Store) -> None:
    workspace.layout.journal(QUERY_LOG).forget(_day(administration_settings(workspace.settings).log_days))


def _day(ago: int) -> str:
    return (datetime.now(UTC).date() - timedelta(ago)).isoformat()


@lru_cache(16)
def _key(layout: Layout) -> bytes:
    return layout.records("queries").ensure("key", secrets.token_bytes(32))


def _append(workspace: Store, event: Search | Click) -> None:
    workspace.layout.journal(QUERY_LOG).append(_day(0), msgspec.json.encode(event), _DAY_BYTES)
