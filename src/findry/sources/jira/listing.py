"""The listing of one project. Issues are read when they change, and their rules are made anew at every sync."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from findry.access.rules import NOBODY, Rule
from findry.errors import SourceError
from findry.sources.exclusion import excluded_by
from findry.sources.hosted.rest import is_refusal, segment
from findry.sources.jira.permissions import ProjectAccess, named_in
from findry.sources.jira.replies import Issue, Named, Visibility
from findry.sources.jira.settings import JiraSettings
from findry.sources.jira.tracker import Tracker
from findry.sources.memo import keep, recall
from findry.sources.protocol import Complete, Excluded, Failure, Item, Listed

TRUSTED_SECONDS = 6 * 3600
"""How long an issue's date is believed. An administrator can change its security level without changing that."""
_LAG_MINUTES = 15
"""Jira's search learns of a change late."""
_FIELDS = ("updated", "security", "comment", "attachment", "parent", "issuelinks")
_LINKS = " links "


class _Outline(Struct, array_like=True):
    """What decides an issue's items and their rules."""

    key: str
    updated: str
    named: dict[str, list[str]]
    level: Named | None
    roles: list[str] | None
    """Those to which a team-managed project restricts it."""
    restricted: dict[str, tuple[str, Visibility]]
    """Its restricted comments by id, each with its date."""
    attachments: dict[str, tuple[str, list[Visibility]]]
    """By id: the name, and the restrictions of the comments that show it."""
    related: list[str]
    """The ids of its parent and of the linked issues."""


class _Mirror(Struct):
    fields: str = ""
    whole_at: float = 0.0
    read_at: float = 0.0
    issues: dict[str, _Outline] = {}


def links_in(version: str | None) -> list[str]:
    """Return the ids of the linked issues that every reader of an issue may see, as its version records them."""
    return (version or "").partition(_LINKS)[2].split()


class ProjectListing:
    def __init__(self, access: ProjectAccess, settings: JiraSettings, tracker: Tracker) -> None:
        self._access, self._settings, self._tracker = access, settings, tracker
        restriction = ["issuerestriction"] if tracker.is_cloud else []
        self._fields = ",".join([*_FIELDS, *restriction, *access.fields])

    def run(self, key: str, memo: Path) -> Iterator[Listed]:
        mirror = recall(memo, _Mirror) or _Mirror()
        ending: Listed = Complete()
        try:
            self._update(mirror)
        except SourceError as error:
            ending = Failure(key, error.problem)
            if is_refusal(error):  # Once the account is shut out, it would never learn of another restriction.
                mirror, ending = _Mirror(), Failure(key, error.problem, NOBODY)
        keep(memo, mirror)
        for issue_id in mirror.issues:
            yield from self._entries(issue_id, mirror.issues)
        yield ending

    def _update(self, mirror: _Mirror) -> None:
        """Bring the mirror up to date. If that breaks off, it still holds what was learnt."""
        now, project = time.time(), f"project = {int(self._access.project.id)}"
        if mirror.fields == self._fields and 0 <= now - mirror.whole_at < TRUSTED_SECONDS:
            # A relative time, since Jira reads a date in the zone of the account's profile.
            minutes = math.ceil((now - mirror.read_at) / 60) + _LAG_MINUTES
            self._read(f"{project} and updated >= -{minutes}m", mirror)
            present = {each.id for each in self._tracker.search(project, "id")}
            is_whole = not present <= mirror.issues.keys()
        else:
            is_whole = True
        if is_whole:
            present = self._read(project, mirror)
            mirror.fields, mirror.whole_at = self._fields, now
        mirror.read_at, mirror.issues = now, {each: it for each, it in mirror.issues.items() if each in present}

    def _read(self, jql: str, mirror: _Mirror) -> set[str]:
        seen = set()
        for issue in self._tracker.search(jql, self._fields):
            mirror.issues[issue.id] = self._outline(issue)
            seen.add(issue.id)
        return seen

    def _outline(self, issue: Issue) -> _Outline:
        fields = self._tracker.fields_of(issue)
        hidden = [(each, each.visibility) for each in fields.comment.comments if each.visibility]
        limits = fields.issuerestriction.issuerestrictions if fields.issuerestriction else {}
        roles = [str(each.get("restrictionValue") or each.get("id")) for each in limits.get("projectrole", ())]
        return _Outline(
            issue.key,
            fields.updated,
            {name: named_in(issue.fields.get(name)) for name in self._access.fields},
            fields.security,
            roles if any(limits.values()) else None,
            {each.id: (each.updated, visibility) for each, visibility in hidden},
            {
                file.id: (file.filename, [visibility for each, visibility in hidden if file.filename in each.body])
                for file in fields.attachment
            },
            sorted({other.id for _, other in fields.related}),
        )

    def _rule(self, outline: _Outline) -> Rule:
        rule = self._access.to_browse(outline.named)
        if outline.level is not None:
            rule &= self._access.of_level(outline.level, outline.named)
        if outline.roles is not None:
            rule &= self._access.of_roles(outline.roles)
        return rule

    def _entries(self, issue_id: str, issues: dict[str, _Outline]) -> Iterator[Listed]:
        access, base, outline = self._access, self._settings.base, issues[issue_id]
        rule = self._rule(outline)
        # Jira hides a link from whoever may not see its other end.
        linked = [each for each in outline.related if each in issues and _implies(rule, self._rule(issues[each]))]
        key, url, path = f"issue/{issue_id}", f"{base}/browse/{outline.key}", f"{access.project.key}/{outline.key}"
        # The issue's text holds its open comments, so it changes when one of them is restricted.
        version = " ".join([outline.updated, *outline.restricted]) + _LINKS + " ".join(linked)
        parts: list[tuple[Item, str, list[Visibility]]] = [(Item(key, url, version), path, [])]
        for each, (updated, visibility) in outline.restricted.items():
            parts.append((Item(f"{key}/comment/{each}", f"{url}?focusedCommentId={each}", updated), path, [visibility]))
        for each, (name, limits) in outline.attachments.items():
            item = Item(f"{key}/attachment/{each}", f"{base}/secure/attachment/{each}/{segment(name)}", name)
            parts.append((item, f"{path}/{name}", limits))
        for item, place, limits in parts:
            if reason := excluded_by(self._settings.exclude, place, ignore_case=True):
                yield Excluded(item.key, reason, item.url)
            else:
                lists = (entries for each in limits for entries in access.of_comment(each).lists)
                yield Item(item.key, item.url, item.version, Rule.of(*rule.lists, *lists))


def _implies(rule: Rule, other: Rule) -> bool:
    """Tell whether `other` admits all whom `rule` admits, whoever is in their groups. Neither may deny anyone."""
    return all(any(set(own) <= set(entries) for own in rule.lists) for entries in other.lists)
