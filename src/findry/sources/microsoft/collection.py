"""A site collection as a whole: its policies, and whether anything in it has changed since it was last read."""

import time
import uuid
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from findry.access.rules import OPEN, Rule
from findry.errors import SourceError
from findry.sources.memo import keep, recall
from findry.sources.microsoft import entra
from findry.sources.microsoft.sharepoint import Record, Web

TRUSTED_SECONDS = 6 * 3600
"""How long an empty change log is believed. Microsoft does not promise that it records every setting."""
_EVERY_CHANGE = (
    *("Site", "Web", "List", "Item", "File", "Folder", "User", "Group", "SecurityPolicy"),
    *("Add", "Update", "SystemUpdate", "DeleteObject", "Rename", "Move", "Restore"),
    *("RoleAssignmentAdd", "RoleAssignmentDelete", "GroupMembershipAdd", "GroupMembershipDelete"),
    *("RoleDefinitionAdd", "RoleDefinitionDelete", "RoleDefinitionUpdate"),
)


class _Token(Record, kw_only=True):
    string_value: str = ""


class Policy(Record, kw_only=True):
    """The settings that narrow what the permissions say. A tenant that lacks a feature may leave its field out."""

    current_change_token: _Token | None = None
    is_undiscoverable: bool | None = field(default=None, name="IsRestrictContentOrgWideSearchPolicyEnforcedOnSite")
    is_restricted: bool | None = field(default=None, name="IsRestrictedAccessControlPolicyEnforcedOnSite")
    admitted: Any = field(default=None, name="RestrictedAccessControlGroupsEnforcedOnSite")
    admits_guests: bool | None = field(default=None, name="ShareByEmailEnabled")

    @property
    def groups(self) -> list[str]:
        """The Entra groups to which restricted access control confines the site."""
        named = self.admitted if self.is_restricted and isinstance(self.admitted, list) else []
        return [entra.group(each) for each in named if isinstance(each, str)]

    @property
    def rule(self) -> Rule:
        rule = Rule.allowing(self.groups) if self.is_restricted else OPEN
        return rule & Rule.allowing([entra.STAFF]) if self.admits_guests is False else rule


class _Mark(Struct):
    """A place in the change log, taken before any answer that has this stamp."""

    token: str
    stamp: str
    taken_at: float


class _Changes(Struct):
    value: list[Any]


def read_policy(web: Web, memo: Path) -> Policy:
    """Read the policy, and give `web` the stamp under which kept answers are still true."""
    mark = recall(memo, _Mark)
    if mark and 0 <= time.time() - mark.taken_at < TRUSTED_SECONDS and _is_unchanged(web, mark.token):
        web.stamp = mark.stamp
    else:
        web.stamp, mark = uuid.uuid4().hex, None
    url = f"{web.collection_url}?$select=*,CurrentChangeToken"
    policy = web.one(url, Policy, subject=f"the settings of {web.address}")
    if mark is None and policy.current_change_token:
        keep(memo, _Mark(policy.current_change_token.string_value, web.stamp, time.time()))
    return policy


def _is_unchanged(web: Web, token: str) -> bool:
    """Ask the log itself: the current token also moves with other sites in the same database."""
    query = {**dict.fromkeys(_EVERY_CHANGE, True), "ChangeTokenStart": {"StringValue": token}, "FetchLimit": "1"}
    try:
        return not web.post(f"{web.collection_url}/getchanges", {"query": query}, _Changes).value
    except SourceError:
        return False
