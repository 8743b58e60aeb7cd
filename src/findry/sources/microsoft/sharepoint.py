"""SharePoint's own REST API, and the people and groups of a site collection.

Graph lists neither the members of site groups nor the permissions of pages, and does not say which rights a
permission level holds. So contents come from Graph, and who may read them from here.
"""

import re
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.hosted.rest import Api
from findry.sources.http import Client, origin_of
from findry.sources.labels import label
from findry.sources.microsoft import entra
from findry.sources.microsoft.tokens import Tokens
from findry.sources.protocol import Members
from findry.sources.remarks import Remarks

_PERSON = re.compile(r"i:0#\.f\|membership\|(?!urn(?::|%3a))(.+)")
_GROUP = re.compile(r"c:0(?:t\.c\|tenant|o\.c\|federateddirectoryclaimprovider)\|([0-9a-f-]{36})(_o)?")
_NO_PERSON = re.compile(r"sharepoint\\system|nt service\\.*|i:0i\.t\|.*|.*\|urn(?::|%3a)spo(?::|%3a)anon.*")


class Record(Struct, kw_only=True, rename="pascal", gc=False):
    pass


R = TypeVar("R", bound=Record)


class _Page(Struct, Generic[R]):
    value: list[R]
    next_link: str | None = field(default=None, name="odata.nextLink")


class Web(Api):
    """One site or subsite. Its answers are kept, and are used again for as long as its `stamp` stays the same."""

    def __init__(self, url: str, client: Client, tokens: Tokens, answers: PermissionCache, stamp: str = "") -> None:
        self.address, self.origin, self.stamp = url.rstrip("/"), origin_of(url), stamp
        self._answers, accept = answers, "application/json;odata=minimalmetadata"
        super().__init__("SharePoint", f"{self.address}/_api/web", client, partial(tokens.header, self.origin), accept)
        self.collection_url = f"{self.address}/_api/site"

    def one(self, url: str, shape: type[R], *, subject: str = "") -> R:
        """Read a record. With a `subject`, the last answer stands in during an outage."""
        return self._answers.ask(url, partial(self.get, url, shape), shape, stamp=self.stamp, subject=subject)

    def all(self, path: str, shape: type[R], query: Mapping[str, str | int], *, subject: str = "") -> list[R]:
        """Read every page of a list. With a `subject`, the last answer stands in during an outage."""
        url = self.url(path, query)
        wanted: Any = shape

        def fetch() -> list[R]:
            pages = self.pages(url, _Page[wanted], lambda _, page: page.next_link)
            return [record for page in pages for record in page.value]

        return self._answers.ask(url, fetch, list[wanted], stamp=self.stamp, subject=subject)


class _Identifier(Record, kw_only=True):
    name_id: str | None = None


class _SiteUser(Record, kw_only=True):
    id: int
    login_name: str = ""
    title: str | None = None
    is_site_admin: bool = False
    aad_object_id: _Identifier | None = None


class _Reference(Record, kw_only=True):
    id: int


class _SiteGroup(Record, kw_only=True):
    id: int
    title: str | None = None
    users: list[_Reference] = []


class Roster:
    """Whom the numbers in a site collection's permissions stand for.

    A sharing link is a site group too: its members are those whom it names or who have opened it. So a link
    for anyone, or for the whole organisation, admits nobody who was never given it.
    """

    def __init__(self, collection: str, directory: entra.Entra, remarks: Remarks) -> None:
        self._collection, self._directory, self._remarks = collection, directory, remarks
        self.administrators = f"sharepoint:{collection}:administrators"
        self._principals: dict[int, str | None] = {}
        self._unknown: dict[int, str] = {}

    def read(self, web: Web, path: str) -> list[Members]:
        """Learns the numbers, and gives the site groups."""
        subject, fields = f"the groups of {web.address}", "Id,Title,LoginName,IsSiteAdmin,AadObjectId"
        groups = web.all(
            "sitegroups", _SiteGroup, {"$select": "Id,Title,Users/Id", "$expand": "Users"}, subject=subject
        )
        users = web.all("siteusers", _SiteUser, {"$select": fields}, subject=subject)
        self._principals = {user.id: self._interpret(user) for user in users}
        self._principals |= {each.id: f"sharepoint:{self._collection}:group:{each.id}" for each in groups}
        found = [Members(self.administrators, self.named([user.id for user in users if user.is_site_admin]))]
        found.append(label(self.administrators, f"administrators of {path}"))
        for each in groups:
            [principal], title = self.named([each.id]), each.title or f"group {each.id}"
            found.append(Members(principal, self.named([user.id for user in each.users])))
            found.append(
                label(principal, f"{'sharing links' if title.startswith('SharingLinks.') else title} in {path}")
            )
        for user in users:
            if entra.is_group(principal := self._principals[user.id] or ""):
                found.append(label(principal, user.title or principal))
        return found

    def entra_groups(self) -> set[str]:
        """Return the Entra groups that were ever given a permission, which SharePoint lists as users."""
        return {each for each in self._principals.values() if each and entra.is_group(each)}

    def named(self, numbers: list[int]) -> tuple[str, ...]:
        for number in numbers:
            if number in self._unknown or number not in self._principals:
                name = self._unknown.get(number) or f"number {number} in the site {self._collection}"
                self._remarks.add("SharePoint names readers whom Findry cannot identify, and so does not admit", name)
        return tuple(principal for number in numbers if (principal := self._principals.get(number)))

    def _interpret(self, user: _SiteUser) -> str | None:
        login = user.login_name.lower()
        if person := _PERSON.fullmatch(login):
            # A site remembers people who have left. Whoever is next given the login must inherit nothing.
            object_id = user.aad_object_id and user.aad_object_id.name_id
            object_id = object_id or self._directory.ids_by_login.get(person[1])
            return sys.intern(entra.account(object_id)) if object_id else None
        if group := _GROUP.fullmatch(login):
            return entra.group(group[1], owners=bool(group[2]))
        if login.startswith("c:0-.f|rolemanager|spo-grid-all-users/"):
            return entra.STAFF
        if login == "c:0(.s|true":
            return entra.EVERY_ACCOUNT
        if not _NO_PERSON.fullmatch(login):
            self._unknown[user.id] = user.login_name
        return None
