"""`status` and `why`: the state of sources and the fate of single items."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_from_bytes

from msgspec import Struct

from findry.access.viewers import OWNER, Viewer
from findry.administration.access_reasons import deciding_reason
from findry.core import Core
from findry.errors import Cause, Problem, SettingsError
from findry.extract.recognition import missing_for
from findry.index.addresses import url_address
from findry.search.meaning.backlog import MeaningStatus, meaning_status
from findry.search.results import moment
from findry.search.view import View
from findry.search.visibility.visible import Visible
from findry.settings import Settings, SourceEntry
from findry.sources.kinds import audience, settings_of
from findry.store.database import keyed_id
from findry.store.documents import incomplete_counts
from findry.store.failures import container_problem, count_fates, documents_of_item, failed_items, unlisted_containers
from findry.store.holds import KIND as HOLDS
from findry.store.holds import Hold
from findry.store.items import SourceItems, find_items, read_item
from findry.store.layout import RECOGNISING
from findry.store.schema import Fate
from findry.store.sources import stored_sources
from findry.store.suppressions import SuppressionMatcher, read_suppressions
from findry.store.types import Connection, Row

SUPPRESSED = "suppressed"
_NO_ENTRY = SourceEntry("", readers=[])
_MOST_REASONS = 10
_MOST_DOCUMENTS = 20


class SourceStatus(Struct, kw_only=True):
    name: str
    documents: int
    kind: str = ""
    target: str = ""
    readers: str = ""
    synced: datetime | None = None
    problem: str = ""
    """Why its last sync failed as a whole."""
    failed: int = 0
    failures: dict[str, int] = {}
    """The commonest reasons."""
    incomplete: int = 0
    """Documents that were cut or gave no text, in items that did not fail for that reason."""
    incomplete_reasons: dict[str, int] = {}
    excluded: int = 0
    queued: int = 0
    waiting: dict[str, int] = {}
    """Items that wait for OCR or speech to text."""


class Status(Struct, kw_only=True):
    documents: int
    failed: int
    sources: list[SourceStatus]
    advice: list[str] = []
    meaning: MeaningStatus | None = None
    """For the owner."""


class Verdict(Struct, kw_only=True):
    source: str
    id: str
    url: str
    fate: str
    reason: str = ""
    documents: int = 0
    problems: list[str] = []
    """Of single documents in it, such as encrypted members of an archive."""
    readable: bool | None = None
    access: str = ""
    """The entry that decides, if a viewer was named."""


def status_of(workspace: Core, viewer: Viewer | str = OWNER) -> Status:
    """Describe the sources, as far as the viewer may know them. Only the owner is told of wrong settings."""
    view = workspace.view(viewer)
    with workspace.catalog.connect() as connection:
        found = status(view, connection, is_recognising=partial(workspace.layout.is_held, RECOGNISING))
    faults = workspace.source_faults() if view.viewer.is_owner else {}
    if view.viewer.is_owner:
        found.sources += _unsynced(workspace.settings, {each.name for each in found.sources}, faults)
    for source in found.sources:
        source.problem = faults.get(source.name, source.problem)
    try:
        found.meaning = meaning_status(view.visible) if view.viewer.is_owner else None
    except SettingsError as error:
        found.advice.append(str(error))
    return found


def status(view: View, connection: Connection, is_recognising: Callable[[], bool]) -> Status:
    """Describe the sources. Anyone but the owner learns only how much they may read."""
    visible = view.visible
    counts = Counter(visible.source_names)
    if not view.viewer.is_owner:
        readable = [SourceStatus(name=name, documents=count) for name, count in sorted(counts.items())]
        return Status(documents=counts.total(), failed=0, sources=readable)
    sources = [_source_status(view, connection, row, counts[row.name]) for row in _shared_sources(view, connection)]
    waiting = sum((Counter(each.waiting) for each in sources), Counter[str]())
    advice = [
        f"{count:,} {'file waits' if count == 1 else 'files wait'} for {'OCR' if step == 'ocr' else 'speech to text'}. "
        + (missing_for(step) or ("A sync is reading them." if is_recognising() else "Run: findry sync"))  # type: ignore[arg-type]
        for step, count in waiting.items()
    ]
    return Status(documents=counts.total(), failed=sum(each.failed for each in sources), sources=sources, advice=advice)


def _unsynced(settings: Settings, known: set[str], faults: dict[str, str]) -> Iterator[SourceStatus]:
    """Describe the shared sources that no sync has begun with."""
    for name, table in settings.sources.items():
        if name not in known and not table.get("private_to") and not table.get("removing"):
            source = SourceStatus(name=name, documents=0, kind=str(table.get("kind", "")))
            if name not in faults:
                source.target, source.readers = settings_of(settings, name).target, audience(settings, name)
            yield source


def _shared_sources(view: View, connection: Connection) -> list[Row[Any]]:
    private = {source_id for source_id, entry in view.visible.sources.items() if entry.private_to}
    return [row for row in stored_sources(connection).values() if row.id not in private]


def _source_status(view: View, connection: Connection, source: Row[Any], count: int) -> SourceStatus:
    fates, waiting = count_fates(connection, source.id)
    failures = Counter(row.reason for row in failed_items(connection, source.id))
    failures.update(row.problem for row in unlisted_containers(connection, source.id))
    incomplete = incomplete_counts(connection, source.id)
    entry = view.visible.sources.get(source.id)
    hold = view.visible.entries(HOLDS, Hold).get(source.name)
    readers = "the owner alone, as it is missing from findry.toml"
    if entry:
        readers = (
            hold.message if hold else audience(view.visible.settings, source.name) + ", once it is live" * entry.staged
        )
    return SourceStatus(
        name=source.name,
        documents=count,
        kind=source.kind,
        target=source.target,
        readers=readers,
        synced=moment(source.synced_at),
        problem=source.problem,
        failed=failures.total(),
        failures=dict(failures.most_common(_MOST_REASONS)),
        incomplete=incomplete.total(),
        incomplete_reasons=dict(incomplete.most_common(_MOST_REASONS)),
        excluded=fates[Fate.EXCLUDED],
        queued=SourceItems(connection, source.id).queue_length(),
        waiting=dict(waiting),
    )


def why(owner: View, connection: Connection, target: str, viewer: Visible | None) -> list[Verdict]:
    """Tell the owner what became of a URL, path or id in each source that knows it."""
    sources = {row.id: row for row in _shared_sources(owner, connection)}
    if target.startswith("\\\\"):
        target = "file:" + quote(target.replace("\\", "/"))
    path = Path(os.path.realpath(os.path.dirname(os.path.expanduser(target))), os.path.basename(target))
    urls = [target] if "://" in target else [target, _file_url(path)]
    found = find_items(connection, list(map(url_address, urls)), [keyed_id(each, target) for each in sources])
    verdicts = [
        _of_item(connection, sources[row.source_id].name, row, viewer) for row in found if row.source_id in sources
    ]
    verdicts = verdicts or [
        each for source in sources.values() if (each := _of_document(owner, source.name, target, viewer))
    ]
    verdicts = verdicts or [
        each for source in sources.values() if (each := _of_absence(connection, source, path, target))
    ]
    for suppression in read_suppressions(connection).values():
        cover, reason = SuppressionMatcher([suppression]), f"it is covered by {suppression.target}"
        if not verdicts and cover.holds(None, target):
            verdicts = [Verdict(source=suppression.source or "every source", id=target, url=target, fate="")]
        verdicts = [
            Verdict(source=each.source, id=each.id, url=each.url, fate=SUPPRESSED, reason=reason)
            if not each.fate or cover.holds(each.source, each.id, each.url)
            else each
            for each in verdicts
        ]
    return verdicts


def _file_url(path: Path) -> str:
    return "file://" + quote_from_bytes(bytes(path))


def _of_item(connection: Connection, source: str, item: Row[Any], viewer: Visible | None) -> Verdict:
    rows = documents_of_item(connection, item.id)
    reason = f"it is a duplicate of {item.reason}, to which it leads" if item.fate == Fate.MOVED else item.reason
    if item.waits_for and not reason:
        reason = " ".join(f"it waits for {step}. {missing_for(step)}".strip() for step in item.waits_for.split())
    if item.fate == Fate.INDEXED and not reason:
        reason = next((row.problem for row in rows if row.key == item.key), "") if rows else Problem(Cause.NO_TEXT)
    troubled = [f"{row.key}: {row.problem}" for row in rows if row.problem not in ("", reason)]
    verdict = Verdict(
        source=source,
        id=item.key,
        url=item.url,
        fate=item.fate,
        reason=str(reason),
        documents=len(rows),
        problems=troubled[:_MOST_DOCUMENTS],
    )
    return _with_access(verdict, rows[0].rule_id, viewer) if rows else verdict


def _of_document(owner: View, source: str, document_id: str, viewer: Visible | None) -> Verdict | None:
    row = owner.stored.row_of(source, document_id)
    if row is None or (document := owner.document(source, document_id)) is None:
        return None
    verdict = Verdict(
        source=source,
        id=document.id,
        url=document.url,
        fate=Fate.INDEXED,
        reason=document.problem,
        documents=1,
    )
    return _with_access(verdict, int(owner.visible.row(row)["rule"]), viewer)


def _of_absence(connection: Connection, source: Row[Any], path: Path, target: str) -> Verdict | None:
    """Explain a path that has no item, such as one below a folder that was left out or could not be listed."""
    if source.kind != "folder" or "://" in target or not path.is_relative_to(source.target):
        return None
    verdict = Verdict(source=source.name, id=str(path.relative_to(source.target)), url=_file_url(path), fate="unknown")
    for above in [path, *path.parents]:
        if not above.is_relative_to(source.target):
            break
        relative = above.relative_to(source.target)
        folder_id = keyed_id(source.id, quote_from_bytes(bytes(relative)) if relative.parts else "")
        item = read_item(connection, keyed_id(source.id, str(relative)))
        if item and item.fate == Fate.EXCLUDED and item.reason:
            verdict.fate, verdict.reason = Fate.EXCLUDED, f"{above} is left out: {item.reason}"
        elif reason := container_problem(connection, folder_id):
            verdict.fate, verdict.reason = Fate.FAILED, reason
    verdict.reason = verdict.reason or ("it is a folder" if path.is_dir() else "it was not there at the last sync")
    return verdict


def _with_access(verdict: Verdict, rule_id: int, viewer: Visible | None) -> Verdict:
    if viewer is None or not viewer.knows_rule(rule_id):
        return verdict
    # A source that is gone from the settings has no readers.
    entry = viewer.settings.source(verdict.source) if verdict.source in viewer.settings.sources else _NO_ENTRY
    rule = entry.rule_over(viewer.own_rule(rule_id))
    principals = viewer.principals_under(rule_id)
    verdict.readable = viewer.passes(rule_id)
    verdict.access = deciding_reason(rule, principals, entry, verdict.url)
    return verdict
