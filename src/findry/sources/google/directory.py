"""The organisation's accounts and groups, as principals that count in one source alone."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import cached_property

from findry.errors import SourceError
from findry.sources.google.api import GROUPS, USERS, Google, Page, Reply, pages
from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.hosted.rest import segment
from findry.sources.labels import label
from findry.sources.protocol import Members
from findry.sources.remarks import Remarks

STAFF = "google:staff"
_ORGANISATION = {"customer": "my_customer"}
_USER_FIELDS = "id,primaryEmail,aliases,suspended,archived,isGuestUser,isMailboxSetup"


class User(Reply, kw_only=True):
    id: str
    primary_email: str
    aliases: list[str] = []
    suspended: bool = False
    archived: bool = False
    is_guest_user: bool = False
    is_mailbox_setup: bool = False

    @property
    def address(self) -> str:
        return self.primary_email.lower()

    @property
    def is_active(self) -> bool:
        return not self.suspended and not self.archived


class _Users(Page, kw_only=True):
    users: list[User] = []


class _Group(Reply, kw_only=True):
    id: str
    email: str
    aliases: list[str] = []


class _Groups(Page, kw_only=True):
    groups: list[_Group] = []


class _Member(Reply, kw_only=True):
    id: str = ""
    type: str = ""

    @property
    def principal(self) -> str | None:
        return {"USER": account(self.id), "GROUP": _group(self.id), "CUSTOMER": STAFF}.get(self.type)


class _Members(Page, kw_only=True):
    members: list[_Member] = []


def account(user_id: str) -> str:
    """Name an account by its id, so that the next holder of its address inherits nothing."""
    return f"google:user:{user_id}"


def domain(name: str) -> str:
    return f"google:domain:{name.lower()}"


def _group(group_id: str) -> str:
    return f"google:group:{group_id}"


class Directory:
    def __init__(self, google: Google, admin: str, answers: PermissionCache, remarks: Remarks) -> None:
        self._of_users, self._of_groups = google.api(USERS, admin), google.api(GROUPS, admin)
        self._answers, self._remarks = answers, remarks
        self._members: dict[str, tuple[str, ...]] = {}

    @cached_property
    def users(self) -> dict[str, User]:
        """Every account, by its principal."""
        query = {**_ORGANISATION, "maxResults": "500", "fields": f"nextPageToken,users({_USER_FIELDS})"}
        return {account(each.id): each for page in pages(self._of_users, "users", _Users, query) for each in page.users}

    @cached_property
    def groups(self) -> dict[str, _Group]:
        query = {**_ORGANISATION, "maxResults": "200", "fields": "nextPageToken,groups(id,email,aliases)"}
        found = pages(self._of_groups, "groups", _Groups, query)
        return {_group(each.id): each for page in found for each in page.groups}

    def principal_of(self, address: str) -> str | None:
        """Return the account or group that has an address. One outside the organisation has none."""
        return self._by_address.get(address.lower())

    def accounts(self) -> Iterator[Members]:
        """Say who each account is when signed in to Findry, and which domain it is in."""
        for principal, user in self.users.items():
            yield Members(principal, (f"user:{user.address}",) if user.is_active else ())
            if not user.is_guest_user:
                yield Members(domain(user.address.rpartition("@")[2]), (principal,))
        yield Members(STAFF, self._staff)
        yield label(STAFF, "everyone in the organisation")

    def memberships(self, threads: Executor) -> Iterator[Members]:
        for principal, members in zip(self.groups, threads.map(self._known_members, self.groups), strict=True):
            yield from (Members(principal, members), label(principal, self.groups[principal].email))

    def active_users_in(self, principal: str) -> list[User]:
        """Return the people whom an account or group stands for, through any groups inside it."""
        inside, seen = [principal], {principal}
        for each in inside:
            members = self._staff if each == STAFF else self._members_of(each) if each in self.groups else ()
            inside += (fresh := [member for member in members if member not in seen])
            seen.update(fresh)
        return [user for each in inside if (user := self.users.get(each)) and user.is_active]

    @cached_property
    def _staff(self) -> tuple[str, ...]:
        return tuple(principal for principal, user in self.users.items() if not user.is_guest_user)

    @cached_property
    def _by_address(self) -> dict[str, str]:
        named = [(each, [user.primary_email, *user.aliases]) for each, user in self.users.items()]
        named += [(each, [group.email, *group.aliases]) for each, group in self.groups.items()]
        return {address.lower(): principal for principal, addresses in named for address in addresses}

    def _known_members(self, principal: str) -> tuple[str, ...]:
        try:
            return self._members_of(principal)
        except SourceError as error:
            case = f"{self.groups[principal].email} ({error})"
            self._remarks.add("Groups that cannot be listed, and so admit nobody", case)
            return ()

    def _members_of(self, principal: str) -> tuple[str, ...]:
        group = self.groups[principal]

        def fetch() -> tuple[str, ...]:
            found = pages(self._of_groups, f"groups/{segment(group.id)}/members", _Members, {"maxResults": 200})
            return tuple(filter(None, (each.principal for page in found for each in page.members)))

        if principal not in self._members:
            subject = f"the group {group.email}"
            self._members[principal] = self._answers.ask(principal, fetch, tuple[str, ...], subject=subject)
        return self._members[principal]
