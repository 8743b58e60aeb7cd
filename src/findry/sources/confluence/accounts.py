"""Confluence's accounts and groups, and who each account is when signed in to Findry."""

from collections.abc import Iterator
from concurrent.futures import Executor

from findry.errors import SourceError
from findry.model import Contributor, Role
from findry.sources.confluence.replies import User
from findry.sources.confluence.settings import ConfluenceSettings
from findry.sources.confluence.wiki import Wiki
from findry.sources.hosted.accounts import Account, Addresses, link_accounts
from findry.sources.hosted.atlassian import SEE_ACCOUNTS_FILE
from findry.sources.labels import label
from findry.sources.protocol import Members
from findry.sources.remarks import Remarks

LICENSED = "confluence:licensed-users"


def account(user_id: str) -> str:
    return f"confluence:user:{user_id}"


def group(group_id: str) -> str:
    return f"confluence:group:{group_id}"


class Accounts:
    def __init__(self, settings: ConfluenceSettings, wiki: Wiki, remarks: Remarks) -> None:
        self._settings, self._wiki, self._remarks = settings, wiki, remarks
        self.users: dict[str, User] = {}
        """Those who can sign in to Confluence. Any other account is nobody, whatever it was granted."""
        self._addresses = Addresses()

    def read(self, threads: Executor) -> Iterator[Members]:
        self._addresses = Addresses(self._settings.accounts_file)
        groups = {self._wiki.group_id(each): each for each in self._wiki.groups()}
        members = dict(zip(groups, threads.map(self._wiki.members, groups.values()), strict=True))
        yield from (Members(group(each), tuple(account(user.id) for user in members[each])) for each in members)
        yield from (label(group(each), listed.name or each) for each, listed in groups.items())
        guests = {
            user.id: user
            for users in members.values()
            for user in users
            if user.is_guest or user.is_external_collaborator
        }
        licensed = {user.id: user for user in self._wiki.licensed(members, threads) if user.id not in guests}
        yield Members(LICENSED, tuple(map(account, licensed)))
        yield label(LICENSED, "licensed users")
        yield from (label(account(each), "a guest") for each in guests)
        self.users = {each: user for each, user in (licensed | guests).items() if each and _is_active_person(user)}
        if not self._wiki.is_cloud:
            unknown = [user for user in self.users.values() if not self._address(user)]
            for user, address in zip(unknown, threads.map(self._ask_address, unknown), strict=True):
                user.email = address
        yield from link_accounts(list(map(self._account, self.users.values())), self._remarks, SEE_ACCOUNTS_FILE)

    def contributor(self, user: User | None, role: Role) -> Contributor | None:
        if user is None or user.type in ("anonymous", "unknown") or user.account_type == "app":
            return None
        address = self._address(self.users.get(user.id, user))
        return Contributor(user.display_name or "", address, role) if user.display_name or address else None

    def name_of(self, user_id: str) -> str:
        return self.users.get(user_id, User()).display_name or ""

    def _account(self, user: User) -> Account:
        login = user.username if self._settings.same_logins else ""
        return Account(account(user.id), user.display_name or user.id, self._address(user), login or "")

    def _address(self, user: User) -> str:
        return self._addresses.of(user.id, user.username, user.email)

    def _ask_address(self, user: User) -> str | None:
        try:
            return self._wiki.address(user)
        except SourceError as error:
            self._remarks.add("Profiles that cannot be read", f"{user.username} ({error})")
            return None


def _is_active_person(user: User) -> bool:
    """Tell a working account from an app, and from a deactivated one, which stays in its groups."""
    return user.account_type != "app" and user.account_status in (None, "active")
