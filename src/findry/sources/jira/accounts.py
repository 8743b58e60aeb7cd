"""Jira's accounts and groups, and who each account is when signed in to Findry."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import cached_property

from findry.model import Contributor, Role
from findry.sources.hosted.accounts import Account, Addresses, link_accounts
from findry.sources.hosted.atlassian import SEE_ACCOUNTS_FILE
from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.jira.replies import Named, User
from findry.sources.jira.settings import JiraSettings
from findry.sources.jira.tracker import Tracker
from findry.sources.labels import label
from findry.sources.protocol import Members
from findry.sources.remarks import Remarks

LICENSED = "jira:licensed-users"
_GROUP = "jira:group:"
_UNLISTED = "Jira does not list all groups, so one that only a comment or a custom field names may admit nobody"


def account(user_id: str) -> str:
    return f"jira:user:{user_id}"


def group(name: str) -> str:
    """Data Center knows a group only by its name, in any case, and Cloud gives the name wherever it gives the id."""
    return _GROUP + name.lower()


def application(key: str) -> str:
    return f"jira:application:{key}"


class Accounts:
    def __init__(self, settings: JiraSettings, tracker: Tracker, answers: PermissionCache, remarks: Remarks) -> None:
        self._settings, self._tracker, self._answers, self._remarks = settings, tracker, answers, remarks
        self.users: dict[str, User] = {}
        """Those with a licence, by principal. Any other account, such as a service desk's customer, is nobody."""
        self.by_login: dict[str, str] = {}
        self._by_group: dict[str, list[User]] = {}
        self._lacks_groups = False

    def read(self, threads: Executor) -> Iterator[Members]:
        applications = self._tracker.applications()
        groups = {group(name): Named(name=name) for each in applications for name in each.groups}
        listed = self._tracker.groups()
        groups |= {group(each.name): each for each in listed.groups}
        self._lacks_groups = listed.total > len(listed.groups)
        if self._lacks_groups:
            self._remarks.add(_UNLISTED, f"it lists only {len(listed.groups):,} of its {listed.total:,} groups")
        yield from self._read_groups(groups, threads)
        yield from (Members(application(each.key), tuple(map(group, each.groups))) for each in applications)
        yield Members(LICENSED, tuple(application(each.key) for each in applications))
        yield label(LICENSED, "licensed users")
        licensed = (user for each in applications for name in each.groups for user in self._by_group[group(name)])
        self.users = {account(each.id): each for each in licensed if each.id and each.active and _is_person(each)}
        self.by_login = {user.name.lower(): principal for principal, user in self.users.items() if user.name}
        accounts = [
            Account(principal, user.display_name, self._address(user), user.name if self._settings.same_logins else "")
            for principal, user in self.users.items()
        ]
        yield from link_accounts(accounts, self._remarks, SEE_ACCOUNTS_FILE)

    def read_unlisted(self, principals: Iterable[str], threads: Executor) -> Iterator[Members]:
        """Read the groups among these principals that Jira's list of groups left out."""
        if self._lacks_groups:
            unlisted = sorted(each for each in set(principals) - self._by_group.keys() if each.startswith(_GROUP))
            yield from self._read_groups({each: Named(name=each.removeprefix(_GROUP)) for each in unlisted}, threads)

    def contributors(self, user: User | None, role: Role) -> list[Contributor]:
        is_named = user is not None and user.display_name and _is_person(user)
        return [Contributor(user.display_name, self._address(user), role)] if user and is_named else []

    def name_of(self, mention: str) -> str:
        """Return the name behind a mention, which is `accountid:ID` in Cloud and a user name in Data Center."""
        principal = self.by_login.get(mention.lower()) or account(mention.removeprefix("accountid:"))
        return user.display_name if (user := self.users.get(principal)) else "" if ":" in mention else mention

    def _read_groups(self, groups: dict[str, Named], threads: Executor) -> Iterator[Members]:
        for principal, users in zip(groups, threads.map(self._members, groups.values()), strict=True):
            self._by_group[principal] = users
            yield Members(principal, tuple(account(user.id) for user in users))
            yield label(principal, groups[principal].name)

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self._settings.accounts_file)

    def _address(self, user: User) -> str:
        return self._addresses.of(user.id, user.name, user.email_address)

    def _members(self, listed: Named) -> list[User]:
        key, subject = listed.group_id or group(listed.name), f"the group {listed.name}"
        return self._answers.members(key, lambda: self._tracker.members(listed), list[User], subject=subject)


def _is_person(user: User) -> bool:
    return user.account_type != "app"
