"""Who may read each item of a SharePoint library.

Delta queries leave some changes of permission out, and a change on a folder names nothing below it. So the
permissions are read in full after any change: those of the library, and of each item that does not inherit.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from enum import IntFlag
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from msgspec import field

from findry.access.rules import OPEN, Rule
from findry.errors import SourceError
from findry.sources.hosted.rest import segment
from findry.sources.microsoft.sharepoint import Record, Roster, Web

_ITEMS_IN_A_PAGE = 2000
_LIBRARY_FIELDS = (
    "BaseTemplate,Hidden,NoCrawl,DraftVersionVisibility,EnableModeration,ReadSecurity,RootFolder/ServerRelativeUrl"
)
_PRESERVATION_HOLD = 1310
_ITEM_FIELDS = "Id,UniqueId,FileRef,HasUniqueRoleAssignments,OData__UIVersionString,OData__ModerationStatus"
_ASSIGNMENTS = {"$select": "PrincipalId,RoleDefinitionBindings/BasePermissions", "$expand": "RoleDefinitionBindings"}
_EVERY_READER, _APPROVERS = 0, 2
_READ_ALL_ITEMS = 1


class _Right(IntFlag):
    """Bits of SP.PermissionKind. Limited Access, which sharing leaves on all that lies above, has none of them."""

    VIEW = 0x1
    EDIT = 0x4
    APPROVE = 0x10
    OVERRIDE_LIST_BEHAVIOURS = 0x100
    """Also called Cancel Checkout. Unlike Manage Lists, it is no part of the Edit level that a site's members have."""


class _Mask(Record, kw_only=True):
    low: int


class _Level(Record, kw_only=True):
    base_permissions: _Mask


class _Assignment(Record, kw_only=True):
    principal_id: int
    role_definition_bindings: list[_Level]


class _Folder(Record, kw_only=True):
    server_relative_url: str


class Library(Record, kw_only=True):
    root_folder: _Folder
    draft_version_visibility: int
    enable_moderation: bool
    read_security: int
    base_template: int
    hidden: bool
    no_crawl: bool

    @property
    def reason_to_skip(self) -> str:
        name = self.root_folder.server_relative_url.rpartition("/")[2]
        if self.base_template == _PRESERVATION_HOLD or name.lower() == "preservationholdlibrary":
            return "it is the Preservation Hold Library, which keeps what people have deleted"
        if self.no_crawl:
            return "the library's owner keeps it out of search results"
        return "it is a hidden library" if self.hidden else ""


class _Row(Record, kw_only=True):
    id: int
    unique_id: str
    file_ref: str
    has_unique_role_assignments: bool = True
    """If the reply does not say, the item's own permissions are asked for."""
    version: str | None = field(default=None, name="OData__UIVersionString")
    moderation: int | None = field(default=None, name="OData__ModerationStatus")


class ListItem(NamedTuple):
    unique_id: str
    path: str
    url: str
    rule: Rule | SourceError
    """Or why it is not known."""
    is_draft: bool


def assignments(web: Web, scope: str, subject: str = "") -> list[_Assignment]:
    """Read role assignments. `scope` is the path of a list or item, with a final slash, or empty for the site."""
    return web.all(f"{scope}roleassignments", _Assignment, _ASSIGNMENTS, subject=subject)


def may_view(web: Web, unique_id: str, login: str) -> bool:
    """Ask for an account's effective permissions on a file or page."""
    claim = "'i:0#.f|membership|" + login.replace("'", "''") + "'"
    path = f"GetFileById('{segment(unique_id)}')/ListItemAllFields/GetUserEffectivePermissions(@user)"
    return bool(web.get(web.url(path, {"@user": claim}), _Mask).low & _Right.VIEW)


def read_library(web: Web, list_id: str) -> Library:
    return web.one(web.url(_path(list_id), {"$select": _LIBRARY_FIELDS, "$expand": "RootFolder"}), Library)


def _path(list_id: str) -> str:
    return f"lists(guid'{segment(list_id)}')"


def entries(web: Web, list_id: str, library: Library, roster: Roster, threads: Executor) -> Iterator[ListItem]:
    """List every file, folder and page in the library."""
    path = _path(list_id)
    inherited = assignments(web, f"{path}/")
    listed = web.all(f"{path}/items", _Row, {"$select": _ITEM_FIELDS, "$top": _ITEMS_IN_A_PAGE})
    rows = {row.file_ref: row for row in listed}
    unique = {row.id: row.file_ref for row in rows.values() if row.has_unique_role_assignments}

    def own(number: int) -> list[_Assignment] | SourceError:
        try:
            return assignments(web, f"{path}/items({number})/", unique[number])
        except SourceError as error:
            return error

    scopes = {0: inherited, **dict(zip(unique, threads.map(own, unique), strict=True))}
    top = library.root_folder.server_relative_url.lower()

    @cache
    def rule_of(scope: int | None, rights: _Right) -> Rule | SourceError:
        if scope is None:
            return SourceError("a folder above it was moved while the library was being listed")
        granted = scopes[scope]
        return granted if isinstance(granted, SourceError) else _rule(granted, rights, roster)

    for place, row in rows.items():
        is_draft = not (row.version or "").endswith(".0") or (library.enable_moderation and row.moderation != 0)
        rule = rule_of(_scope(place, rows.get, top), _needed(library, is_draft))
        yield ListItem(row.unique_id.lower(), row.file_ref, web.origin + quote(row.file_ref), rule, is_draft)


def _scope(place: str, row_at: Callable[[str], _Row | None], top: str) -> int | None:
    """The item whose permissions apply here; 0 for the library; None if a folder on the way is unknown."""
    while place.lower() != top:
        if (row := row_at(place)) is None:
            return None
        if row.has_unique_role_assignments:
            return row.id
        place = place.rpartition("/")[0]
    return 0


def _needed(library: Library, is_draft: bool) -> _Right:
    """Return the rights that a reader needs. An app gets the latest version, which may be a draft."""
    rights = _Right.VIEW
    if is_draft and library.draft_version_visibility != _EVERY_READER:
        rights |= _Right.APPROVE if library.draft_version_visibility == _APPROVERS else _Right.EDIT
    if library.read_security != _READ_ALL_ITEMS:
        rights |= _Right.OVERRIDE_LIST_BEHAVIOURS
    return rights


def _rule(granted: list[_Assignment], rights: _Right, roster: Roster) -> Rule:
    """Return who has all these rights. A reader may have each through another group."""
    rule = OPEN
    for right in rights:
        holders = [
            each.principal_id
            for each in granted
            if any(level.base_permissions.low & right for level in each.role_definition_bindings)
        ]
        rule &= Rule.allowing([roster.administrators, *roster.named(holders)])
    return rule
