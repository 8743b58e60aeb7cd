"""Requests to Confluence. All that differs between Cloud and Data Center is here."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import Any, TypeVar
from urllib.parse import parse_qs, quote, urlsplit

from findry.errors import Cause, Denied, Problem, SourceError
from findry.sources.confluence.replies import (
    Assignment,
    Child,
    Grant,
    Grantee,
    Group,
    PermissionCheck,
    Piece,
    Profile,
    Restriction,
    Results,
    RoleMode,
    Space,
    Subjects,
    User,
)
from findry.sources.confluence.settings import ConfluenceSettings
from findry.sources.content import LocalFile
from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.hosted.rest import Api, Declined, Unintelligible, segment
from findry.sources.http import Client
from findry.sources.remarks import Remarks

T = TypeVar("T")
_PAGE_SIZE = 200
_ACCESS_TYPES = ("user", "admin", "site-admin")
_NO_ROLES = (404, 501)
_ROLES_ALONE = (
    "Spaces where only roles count, since the token may not read the role mode (read:configuration:confluence)"
)


class Wiki:
    def __init__(
        self, settings: ConfluenceSettings, client: Client, answers: PermissionCache, remarks: Remarks
    ) -> None:
        self._answers, self._remarks = answers, remarks
        self.is_cloud, base = settings.is_cloud, settings.api_url or settings.base
        self._api = Api("Confluence", base, client, lambda _: settings.authorisation("Confluence"))

    def sign_in(self) -> User:
        """Return the token's account. A lapsed token can count as none, and then shows only what is public."""
        user = self._api.get(self._api.url("rest/api/user/current"), User)
        if user.type == "anonymous" or not user.id:
            message = "Confluence does not accept the token, and takes Findry for an anonymous visitor"
            raise Denied(Problem(Cause.CREDENTIALS, message))
        return user

    def spaces(self) -> Iterator[Space]:
        """List the spaces that are not archived."""
        if self.is_cloud:
            return self._each("api/v2/spaces", Space, {"status": "current"})
        return self._each("rest/api/space", Space, {"status": "current", "expand": "homepage"})

    def access(self, space: Space) -> tuple[list[Grant], list[Assignment]]:
        """Return the permissions and the roles that count in a space.

        Once a site of Cloud has gone over to roles, what is left of its permissions no longer counts. If it does
        not tell how far it has got, they count only where there are no roles.
        """
        if not self.is_cloud:
            return self._data_center_grants(space), []
        mode, path = self._role_mode, f"api/v2/spaces/{segment(str(space.id))}"
        assignments: list[Assignment] = []
        if mode != "PRE_ROLES":
            try:
                assignments = list(self._each(f"{path}/role-assignments", Assignment, {}))
            except Declined as error:
                if mode or error.status not in _NO_ROLES:
                    raise
        if mode == "ROLES" or (not mode and any(each.role_id for each in assignments)):
            if not mode:
                self._remarks.add(_ROLES_ALONE, space.key)
            return [], assignments
        return list(self._each(f"{path}/permissions", Grant, {})), assignments

    def _data_center_grants(self, space: Space) -> list[Grant]:
        url = self._api.url(f"rest/api/space/{segment(space.key)}/permissions")
        try:
            named, anonymous = (self._api.get(each, list[Grant]) for each in (url, f"{url}/anonymous"))
        except Declined as error:
            # Not an outage, during which the readers would stay as they are: see CONFSERVER-99908.
            if error.status == 500:
                raise Unintelligible(f"{error}, as it does if the account lacks Admin on the space") from None
            raise
        for grant in anonymous:
            grant.subject = grant.subject or Grantee(type="anonymous")
        return named + anonymous

    @cached_property
    def _role_mode(self) -> str:
        """PRE_ROLES, ROLES_TRANSITION or ROLES; or empty if the site does not tell this token."""
        try:
            return self._api.get(self._api.url("api/v2/space-role-mode"), RoleMode).mode
        except Declined as error:
            if error.status in (401, 403, *_NO_ROLES):
                return ""
            raise

    def groups(self) -> Iterator[Group]:
        return self._each("rest/api/group", Group, {})

    def group_id(self, group: Group) -> str:
        """Return a group's id. Data Center knows a group by its name, in any case."""
        return (group.id or "") if self.is_cloud else (group.name or "").lower()

    def members(self, group: Group) -> list[User]:
        query = {}
        if self.is_cloud:
            path = f"rest/api/group/{segment(group.id or '')}/membersByGroupId"
        elif "/" in (name := group.name or ""):
            # No spelling of a slash gets through in a path. Only later versions have this form.
            path, query = "rest/api/group/member", {"groupName": name}
        else:
            path = f"rest/api/group/{segment(name)}/member"
        return self._answers.members(
            f"group {self.group_id(group)}",
            lambda: list(self._each(path, User, query)),
            list[User],
            subject=f"the group {group.name}",
        )

    def address(self, user: User) -> str | None:
        """Return an address in Data Center, whose REST API leaves it out, from the profile served to phones."""
        return self._about(
            user, self._api.url(f"rest/mobile/1.0/profile/{segment(user.username or '')}"), Profile
        ).email

    def licensed(self, members: Mapping[str, list[User]], threads: Executor) -> list[User]:
        """Return those who may use Confluence at all, guests aside. `members` has the users of each group."""
        if not self.is_cloud:
            users = {user.id: user for user in self._each("rest/api/user/list", User, {"expand": "status"})}
            # Before 10.1 that list misses accounts (CONFSERVER-95999). A licence comes through a group.
            missed = {user.id: user for each in members.values() for user in each if user.id not in users}
            found = (*users.values(), *threads.map(self._with_status, missed.values()))
            return [user for user in found if (user.status or "").lower() == "current"]
        groups = (
            group for kind in _ACCESS_TYPES for group in self._each("rest/api/group", Group, {"accessType": kind})
        )
        return [user for group in groups for user in members.get(self.group_id(group), ())]

    def _with_status(self, user: User) -> User:
        try:
            return self._about(user, self._api.url("rest/api/user", {"key": user.id, "expand": "status"}), User)
        except SourceError as error:
            self._remarks.add("Accounts that cannot be read, and so find nothing", f"{user.username} ({error})")
            return User()

    def _about(self, user: User, url: str, shape: type[T]) -> T:
        fetch = partial(self._api.get, url, shape)
        return self._answers.ask(f"{user.id} {url}", fetch, shape, subject=f"the account {user.username}")

    def search(self, cql: str, expand: str) -> Iterator[Piece]:
        return self._each("rest/api/content/search", Piece, {"cql": cql, "expand": expand})

    def parents(self, space: Space) -> dict[str, str | None] | None:
        """Return each page's parent. Data Center gives None, since only a page can be a parent there."""
        if not self.is_cloud:
            return None
        return {
            each.id: each.parent_id for each in self._each(f"api/v2/spaces/{segment(str(space.id))}/pages", Child, {})
        }

    def ancestors(self, page_id: str) -> list[str]:
        """Return the ids of a page's ancestors in Cloud, with folders and whiteboards."""
        # This list has no second page, so a shorter one would lose ancestors.
        url = self._api.url(f"api/v2/pages/{segment(page_id)}/ancestors", {"limit": _PAGE_SIZE})
        found = [each.id for page in self._api.pages(url, Results[Child], self._next) for each in page.results]
        if len(found) >= _PAGE_SIZE:
            raise Unintelligible(f"it lies {_PAGE_SIZE} or more levels deep")
        return found

    def restriction(self, content_id: str) -> tuple[list[User], list[Group]]:
        """Return those to whom this page or folder itself restricts viewing."""
        fetch, shape = partial(self._restriction, content_id), tuple[list[User], list[Group]]
        return self._answers.ask(f"restriction {content_id}", fetch, shape, subject=f"the restriction on {content_id}")

    def _restriction(self, content_id: str) -> tuple[list[User], list[Group]]:
        users: list[User] = []
        groups: list[Group] = []
        path = f"rest/api/content/{segment(content_id)}/restriction/byOperation/read"
        first = self._api.url(path, {"expand": "restrictions.user,restrictions.group", "limit": _PAGE_SIZE})

        def following(url: str, page: Restriction) -> str | None:
            subjects = page.restrictions or Subjects()
            return next(filter(None, (_after(url, each) for each in (subjects.user, subjects.group) if each)), None)

        for page in self._api.pages(first, Restriction, following):
            subjects = page.restrictions or Subjects()
            if subjects.user is None or subjects.group is None:
                raise Unintelligible("Confluence left the users or the groups out of a restriction")
            users += subjects.user.results
            groups += subjects.group.results
        return users, groups

    def may_view(self, content_id: str, account_id: str) -> bool:
        """Ask Cloud itself, which weighs the site's, the space's and the page's permissions."""
        url = self._api.url(f"rest/api/content/{segment(content_id)}/permission/check")
        question = {"subject": {"type": "user", "identifier": account_id}, "operation": "read"}
        return self._api.post(url, question, PermissionCheck).has_permission

    def download(self, page_id: str, attachment_id: str, name: str) -> bytes | LocalFile:
        if self.is_cloud:
            path = f"rest/api/content/{segment(page_id)}/child/attachment/{segment(attachment_id)}/download"
        else:
            path = f"download/attachments/{segment(page_id)}/{quote(name, safe='')}?api=v2"
        return self._api.download(self._api.url(path))

    def _each(self, path: str, shape: type[T], query: Mapping[str, str]) -> Iterator[T]:
        wanted: Any = shape
        first = self._api.url(path, {**query, "limit": _PAGE_SIZE})
        for page in self._api.pages(first, Results[wanted], self._next, size="limit"):
            yield from page.results

    def _next(self, url: str, page: Results[Any]) -> str | None:
        if link := page.links and page.links.next:
            # Version 1 leaves the context path out of its links, and version 2 puts it in.
            following = f"{url.partition('?')[0]}?{urlsplit(link).query}"
            query, end = parse_qs(urlsplit(link).query), (page.start or 0) + len(page.results)
            # A server that sends fewer than were asked for may still link to a start beyond them all.
            is_by_offset = "start" in query and "cursor" not in query and page.start is not None
            return _starting(following, end) if is_by_offset and page.results else following
        # Lists of people need not have links. A search always has, and Cloud's ignores `start`.
        return None if "/content/search?" in url else _after(url, page)


def quoted(text: str) -> str:
    """Quote a value for CQL."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _after(url: str, page: Results[Any]) -> str | None:
    if not page.is_full or page.start is None:
        return None
    return _starting(url, page.start + len(page.results))


def _starting(url: str, start: int) -> str:
    changed, count = re.subn(r"(?<=[?&])start=\d+", f"start={start}", url)
    return changed if count else f"{url}&start={start}"
