"""The files of a SharePoint library or a OneDrive."""

from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from findry.errors import SourceError
from findry.extract.dates import parse_date
from findry.model import Contributor, Role
from findry.sources.content import Content
from findry.sources.memo import keep
from findry.sources.microsoft.graph import Entity, Graph

DRAFT = " draft"
"""Ends the version of a file or page whose rule is that of a draft."""
_FIELDS = "id,eTag,file,deleted,sharepointIds"


class _Facet(Struct, gc=False):
    pass


class _SharePointIds(Struct, rename="camel", gc=False):
    list_id: str | None = None
    list_item_unique_id: str | None = None
    site_url: str | None = None


class _Change(Entity, kw_only=True):
    e_tag: str | None = None
    file: _Facet | None = None
    deleted: _Facet | None = None
    sharepoint_ids: _SharePointIds | None = None


class File(NamedTuple):
    unique_id: str
    """SharePoint's own id for it, or empty if Graph did not tell."""
    version: str | None


class Mirror(Struct):
    """A drive's files as of a delta link. With it, a new rule reaches files that no delta mentions."""

    link: str | None = None
    list_id: str = ""
    files: dict[str, File] = {}
    stamp: str = ""
    """That of its site collection's answers, when it was last brought up to date."""

    def update(self, graph: Graph, drive: str, path: Path, stamp: str) -> None:
        """Apply the drive's changes, unless the stamp says that there are none. Only a whole delta counts."""
        if self.link and stamp == self.stamp:
            return
        delta = graph.delta(graph.url(f"{drive}/root/delta", {"$select": _FIELDS}), self.link, _Change, {})
        self.link, self.stamp = delta.link, stamp
        if delta.is_whole:
            self.files = {}
        for change in delta.entries.values():
            ids = change.sharepoint_ids or _SharePointIds()
            if change.deleted:
                self.files.pop(change.id, None)
            elif change.file:
                self.list_id = ids.list_id or self.list_id
                known = self.files.get(change.id, File("", None))
                # The cTag would tell content from metadata, but delta queries leave it out.
                self.files[change.id] = File((ids.list_item_unique_id or known.unique_id).lower(), change.e_tag)
        keep(path, self, older_will_do=True)  # It is still true as of its own link.


def locate(graph: Graph, key: str) -> tuple[str, str]:
    """Return the URL of a file's site, and SharePoint's own id for the file."""
    ids = graph.get(graph.url(key, {"$select": "id,sharepointIds"}), _Change).sharepoint_ids
    if not ids or not ids.site_url or not ids.list_item_unique_id:
        raise SourceError("Graph does not tell where in SharePoint a file lies")
    return ids.site_url, ids.list_item_unique_id


class _Identity(Struct, rename="camel"):
    display_name: str | None = None
    email: str | None = None


class _IdentitySet(Struct):
    user: _Identity | None = None


class Publication(Struct, rename="camel"):
    level: str | None = None
    version_id: str | None = None

    def confirm(self, listed_version: str | None) -> None:
        """Raise if it has become a draft, which must not be read under the rule of the published version."""
        is_draft = self.level == "draft" or not (self.version_id or ".0").endswith(".0")
        if is_draft and not (listed_version or "").endswith(DRAFT):
            raise SourceError("it has become a draft since it was listed")


class Described(Entity, kw_only=True):
    """Graph's baseItem: what files and pages have in common."""

    name: str | None = None
    last_modified_date_time: str | None = None
    created_by: _IdentitySet | None = None
    last_modified_by: _IdentitySet | None = None

    @property
    def date(self) -> int | None:
        return parse_date(self.last_modified_date_time or "")

    @property
    def people(self) -> tuple[Contributor, ...]:
        roles: dict[Role, _IdentitySet | None] = {"author": self.created_by, "editor": self.last_modified_by}
        users = {role: each.user for role, each in roles.items() if each and each.user}
        # "System Account" and "SharePoint App" have no address.
        return tuple(
            Contributor(user.display_name or "", user.email, role) for role, user in users.items() if user.email
        )


class _File(Described, kw_only=True):
    publication: Publication | None = None


def open_file(graph: Graph, key: str, version: str | None) -> Content:
    fields = "id,name,lastModifiedDateTime,createdBy,lastModifiedBy,publication"
    about = graph.get(graph.url(key, {"$select": fields}), _File)
    (about.publication or Publication()).confirm(version)
    body = graph.download(graph.url(f"{key}/content"))
    return Content(body=body, name=about.name or "", date=about.date, people=about.people)
