"""Why a document is missing or hidden, for someone who may be told only of what they may read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import parse_qsl, quote

from findry.access.viewers import OWNER, Viewer
from findry.administration.inspection import SUPPRESSED, Verdict, why
from findry.administration.item_access import ItemAccess, as_if_live
from findry.administration.overview import previewing, sources_of
from findry.administration.suppressing import suppressions_of
from findry.core import Core
from findry.identity.claims import Identity, Refused
from findry.search.view import View
from findry.store.database import keyed_id
from findry.store.items import keys_ending_in, read_item
from findry.store.sources import stored_sources
from findry.store.suppressions import SuppressionMatcher
from findry.store.types import Connection
from findry.sync.allowing import rule_of_path

_MOST_OF_ONE_NAME = 20


@dataclass
class Finding:
    source: str
    id: str
    fate: str
    reason: str
    readable: bool | None = None
    access: str = ""
    """What decides whether the named user may read it."""
    is_staged: bool = False
    """`readable` then tells what will hold once the source is live."""


def look_up(workspace: Core, view: View, target: str, user: str = "") -> list[Finding]:
    """Find a document however it was named. A hidden one gives nothing, just as a missing one does."""
    for own in suppressions_of(workspace, view.viewer).values():
        if SuppressionMatcher([own]).holds(None, target):
            return [Finding(own.source, target, SUPPRESSED, f"it is covered by {own.target}")]
    owner, shared = workspace.view(OWNER), sources_of(view.visible.settings, None)
    with workspace.catalog.connect() as connection:

        def known_as(name: str, source: str) -> Iterator[tuple[str, Finding]]:
            for each in why(owner, connection, name, None):
                is_wanted = each.source in shared and source in ("", each.source)
                if is_wanted and (each.fate != SUPPRESSED or view.viewer.is_owner):
                    told = _finding_for(previewing(workspace, view, each.source), connection, each)
                    yield from [(name, told)] if told else []

        found = next(filter(None, (list(known_as(*each)) for each in _possible_names(target))), [])
        if not found and (file_name := target.replace("\\", "/").strip("/")):
            named = (each for key in keys_ending_in(connection, file_name) for each in known_as(key, ""))
            found = list(islice(named, _MOST_OF_ONE_NAME))
        findings = {(each.source, each.id): (name, each) for name, each in found}
        for name, finding in findings.values() if user else ():
            _judge(workspace, view, connection, name, finding, user)
    return [each for _, each in findings.values()]


def _possible_names(target: str) -> Iterator[tuple[str, str]]:
    """Yield what a pasted text may name, with its source if it tells one. The likeliest comes first."""
    yield target, ""
    link = dict(parse_qsl(target.partition("#")[0].partition("?")[2]))
    if "source" in link and "id" in link:
        yield link["id"], link["source"]
    source, *path = (each.strip() for each in target.split("›"))
    if path:
        yield "/".join(path), source
    # Results print a URL without its scheme, its fragment and its escapes.
    address = target.partition("#")[0]
    for each in dict.fromkeys([address, quote(address, safe="/:?&=%+,;@~!$'()*", errors="replace")]):
        yield from ((url, "") for url in ([each] if "://" in each else [f"https://{each}", f"http://{each}"]))


def _judge(core: Core, view: View, connection: Connection, target: str, finding: Finding, user: str) -> None:
    """Say whether the user may read it, or would once its source is live."""
    # Whether a name is known would tell whom hidden documents have as readers.
    identity = core.directory.identity(user, must_be_known=view.viewer.is_owner)
    try:
        named = core.directory.admit(identity).viewer
    except Refused as refusal:
        finding.readable, finding.access = False, str(refusal).rstrip(".")
        return
    owner, in_force = core.view(OWNER), core.view(named).visible

    def verdict_for(viewer: Viewer) -> Verdict | None:
        verdicts = why(owner, connection, target, as_if_live(in_force, finding.source, viewer))
        return next((each for each in verdicts if (each.source, each.id) == (finding.source, finding.id)), None)

    if verdict := verdict_for(named):
        finding.readable, finding.access = verdict.readable, verdict.access
        finding.is_staged = view.visible.settings.source(finding.source).staged
    # Any name at all would pass where everyone does. One that the document's own rule admits is somebody's.
    is_unknown = finding.readable and not _can_sign_in(core, identity)
    if is_unknown and (anyone := verdict_for(Viewer.signed_in(""))) and anyone.readable:
        finding.readable, finding.access = False, f"nobody of this name has an account, though {finding.access}"


def _can_sign_in(core: Core, identity: Identity) -> bool:
    """Tell whether someone may have this name. A provider's or proxy's users are unknown until they sign in."""
    directory = core.directory
    has_token = any(each.identity == identity for each in directory.tokens.all())
    return identity.issuer != "readers" or directory.sign_in.has_single_sign_on or has_token


def _finding_for(view: View, connection: Connection, verdict: Verdict) -> Finding | None:
    finding = Finding(verdict.source, verdict.id, verdict.fate, verdict.reason)
    if view.viewer.is_owner:
        return finding
    source = stored_sources(connection)[verdict.source]
    item = read_item(connection, keyed_id(source.id, verdict.id))
    if item and (access := ItemAccess(view, connection, source)).shows(item):
        finding.reason = access.reason(item) or verdict.reason
        return finding
    if verdict.documents:
        return finding if not item and view.stored.row_of(verdict.source, verdict.id) is not None else None
    if source.kind != "folder":
        return None
    # No rule is stored for a file that was left out, so the file system is asked.
    entry = view.visible.settings.source(source.name)
    rule = rule_of_path(Path(os.path.normpath(os.path.join(source.target, verdict.id))))
    return finding if rule and view.viewer.may_read(entry.rule_over(rule)) else None
