"""Whom a Drive file's permissions admit. Drive itself works out what is inherited, and lists it with each file."""

import time
from collections.abc import Iterable

from findry.access.rules import Rule
from findry.extract.dates import parse_date
from findry.sources.google.api import Page, Reply, pages
from findry.sources.google.directory import STAFF, Directory, domain
from findry.sources.hosted.rest import Api, segment

FIELDS = (
    "type,role,emailAddress,domain,allowFileDiscovery,deleted,expirationTime,view,"
    "inheritedPermissionsDisabled,permissionDetails(inherited)"
)
READERS = ("owner", "organizer", "fileOrganizer", "writer", "commenter", "reader")
"""From the most rights to the fewest."""
COMMENTERS = READERS[:-1]


class _Detail(Reply, kw_only=True):
    inherited: bool = False


class Permission(Reply, kw_only=True):
    type: str = ""
    role: str = ""
    email_address: str = ""
    domain: str = ""
    allow_file_discovery: bool = False
    deleted: bool = False
    expiration_time: str = ""
    view: str = ""
    inherited_permissions_disabled: bool = False
    permission_details: list[_Detail] = []

    @property
    def expires(self) -> float:
        return (parse_date(self.expiration_time) or 0) if self.expiration_time else float("inf")

    def principal(self, directory: Directory) -> str | None:
        """Return whom it lets open and find the file. A link, or a view of a folder's name alone, admits nobody."""
        is_cut_off = self.inherited_permissions_disabled and all(each.inherited for each in self.permission_details)
        if self.deleted or self.view or self.expires <= time.time() or (is_cut_off and self.role not in READERS[:2]):
            return None
        if self.type in ("user", "group"):
            return directory.principal_of(self.email_address)
        return {"domain": domain(self.domain), "anyone": STAFF}.get(self.type) if self.allow_file_discovery else None


class _Permissions(Page, kw_only=True):
    permissions: list[Permission] = []


def read_permissions(api: Api, file_id: str, *, as_admin: bool = False) -> list[Permission]:
    query = {"supportsAllDrives": "true", "pageSize": "100", "fields": f"nextPageToken,permissions({FIELDS})"}
    query |= {"useDomainAdminAccess": "true"} if as_admin else {}
    found = pages(api, f"files/{segment(file_id)}/permissions", _Permissions, query)
    return [each for page in found for each in page.permissions]


def rule_of(permissions: Iterable[Permission], directory: Directory, roles: tuple[str, ...] = READERS) -> Rule:
    return Rule.allowing(filter(None, (each.principal(directory) for each in permissions if each.role in roles)))
