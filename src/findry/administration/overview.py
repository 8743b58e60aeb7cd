"""The state of sources, as far as one person may know it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

from findry.access.rules import EVERYONE, SIGNED_IN
from findry.access.viewers import ANONYMOUS, Viewer
from findry.administration.item_access import ItemAccess, as_if_live
from findry.core import Core
from findry.errors import Cause
from findry.search.results import moment
from findry.search.view import View
from findry.search.visibility.stored import shown_title
from findry.settings import Settings
from findry.sources.kinds import audience
from findry.store.documents import read_item_names
from findry.store.sources import stored_sources
from findry.sync.allowing import rule_of_path

PAGE, _COUNTED_FAILURES = 50, 1000
_FOLDER_END = re.compile(r"(?<![:/])/")
_ANYONE_SIGNED_IN = Viewer("anyone", frozenset({EVERYONE, SIGNED_IN}))


@dataclass
class SourceState:
    """A source as its page shows it. Its counts are of what the caller may read, or could if it were live."""

    name: str
    kind: str
    readers: str
    staged: bool
    may_change: bool
    target: str = ""
    documents: int = 0
    waiting: int = 0
    failed: int = 0
    """Items that could not be read, counted up to 1,000."""
    is_counted_whole: bool = False
    """Whether the caller may read all of it."""
    synced: datetime | None = None
    problem: str = ""
    advice: str = ""
    """Why a private source gives its person nothing."""
    activity: str = ""
    """`queued`, `syncing` or `removing`, as far as this server knows."""


@dataclass
class Failed:
    id: str
    reason: str


@dataclass
class Exposed:
    id: str
    title: str


@dataclass
class Exposure:
    """What a source lets the widest audiences read once it is live."""

    public: int
    signed_in: int
    """Documents that every signed-in user could read, the public ones included."""
    folders: dict[str, int] = field(default_factory=dict)
    """Every folder, mailbox and archive with such documents, in order. Each counts all that lies below it."""
    documents: list[Exposed] = field(default_factory=list)


def sources_of(settings: Settings, private_to: Viewer | None) -> list[str]:
    """List the shared sources, or one person's private ones."""
    entries = ((name, settings.source(name)) for name in settings.sources)
    return [
        name for name, entry in entries if (entry.is_private_to(private_to) if private_to else not entry.private_to)
    ]


def may_change(view: View, name: str) -> bool:
    """Tell whether the viewer may make a source live or remove it.

    What the owner staged may hold what an administrator is not meant to read yet.
    """
    return view.viewer.is_owner or bool(view.visible.settings.source(name).added_by)


def previewing(workspace: Core, view: View, name: str) -> View:
    is_staged = view.visible.settings.source(name).staged
    if is_staged and may_change(view, name):
        return View(as_if_live(view.visible, name, view.viewer))
    return view


def source_state(workspace: Core, view: View, name: str) -> SourceState:
    view, settings = previewing(workspace, view, name), view.visible.settings
    entry = settings.source(name)
    readers = "only you" if entry.private_to else audience(settings, name)
    state = SourceState(name, entry.kind, readers, entry.staged, may_change(view, name))
    state.documents = view.visible.source_names.get(name, 0)
    is_theirs = view.viewer.is_owner or view.viewer.owns(entry.added_by)
    with workspace.catalog.connect() as connection:
        if stored := stored_sources(connection).get(name):
            access = ItemAccess(view, connection, stored)
            state.waiting, state.synced = access.waiting(), moment(stored.synced_at)
            state.failed = sum(1 for _ in islice(access.failures(), _COUNTED_FAILURES))
            state.is_counted_whole = access.is_whole
            # Before anything is listed, a problem can name only the target, which they typed themselves.
            is_told = access.is_whole or (is_theirs and access.is_empty())
            state.problem = stored.problem if is_told else _in_general(stored.problem, stored.cause)
    if entry.private_to and state.synced and not (state.documents or state.problem):
        state.advice = _why_empty(view.viewer, entry.kind, settings.sources[name].get("target", ""))
    if is_theirs or state.documents:
        state.target = settings.sources[name].get("target", "")
    return state


def _why_empty(viewer: Viewer, kind: str, target: str) -> str:
    if kind == "folder" and not ((rule := rule_of_path(Path(target))) and viewer.may_read(rule)):
        return "The folder's permissions do not let you read it. Ask whoever looks after it for access."
    return "It holds nothing that its permissions let you read."


def _in_general(problem: str, cause: str) -> str:
    summaries = {Cause.CREDENTIALS: "Its credentials were refused.", Cause.NO_SECRET: "Its credentials are missing."}
    summary = summaries.get(Cause(cause or ""), "Its last sync failed.")
    return problem and f"{summary} The workspace's owner sees why with: findry status"


def failures(workspace: Core, view: View, name: str, offset: int, limit: int) -> list[Failed]:
    view = previewing(workspace, view, name)
    with workspace.catalog.connect() as connection:
        if not (stored := stored_sources(connection).get(name)):
            return []
        return [
            Failed(*each) for each in islice(ItemAccess(view, connection, stored).failures(), offset, offset + limit)
        ]


def exposure(workspace: Core, view: View, name: str, offset: int = 0) -> Exposure:
    view = previewing(workspace, view, name)
    visible = view.visible
    rows = visible.rows[np.isin(visible.column("rule", visible.rows), visible.rules_of_source(name))]
    public, wide = (as_if_live(visible, name, each).only(rows) for each in (ANONYMOUS, _ANYONE_SIGNED_IN))
    keys = view.stored.keys(wide)
    with workspace.catalog.connect() as connection:
        folders = _folders(Counter(read_item_names(connection, visible.ids(wide).tolist()).values()))
    shown = view.stored.read(np.array(sorted(keys, key=keys.__getitem__)[offset : offset + PAGE], np.int64))
    documents = [Exposed(each.id, shown_title(each)) for each in shown.values()]
    return Exposure(len(public), len(wide), dict(sorted(folders.items())), documents)


def _folders(counts: Counter[tuple[str, str]]) -> Counter[str]:
    """Add up the documents of items, given by key and URL, in each folder above them."""
    folders: Counter[str] = Counter()
    for (key, url), count in counts.items():
        # A key that is only a number says nothing of where its item lies.
        path = url if "/" not in key and url.startswith(("http:", "https:")) else key
        above = [path[: end.end()] for end in _FOLDER_END.finditer(path.partition("?")[0])]
        folders.update(dict.fromkeys([*above, key] if count > 1 else above, count))
    return folders
