"""The tenant's accounts and groups, as principals that count in this source alone."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial

from msgspec import Struct, field

from findry.errors import SourceError
from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.hosted.rest import segment
from findry.sources.labels import label
from findry.sources.microsoft.graph import Entity, Graph
from findry.sources.protocol import Members

STAFF = "m365:everyone-except-guests"
EVERY_ACCOUNT = "m365:everyone"
_GROUP, _OWNERS = "m365:group:", "m365:owners:"
_LARGEST_PAGE = 999


class _Licence(Struct, gc=False):
    pass


class User(Entity, kw_only=True):
    user_principal_name: str | None = None
    mail: str | None = None
    user_type: str | None = None
    account_enabled: bool | None = None
    assigned_licenses: list[_Licence] | None = None

    @property
    def is_guest(self) -> bool:
        """Whether it is a guest's. An old account has no type, but an invited one is known by its login."""
        if self.user_type is None:
            return "#ext#" in (self.user_principal_name or "").lower()
        return self.user_type != "Member"

    @property
    def addresses(self) -> list[str]:
        return list(dict.fromkeys(each.lower() for each in (self.mail, self.user_principal_name) if each))


class _Member(Entity, kw_only=True):
    type: str = field(default="", name="@odata.type")


def account(object_id: str) -> str:
    return f"m365:user:{object_id.lower()}"


def group(object_id: str, *, owners: bool = False) -> str:
    return (_OWNERS if owners else _GROUP) + object_id.lower()


def is_group(principal: str) -> bool:
    return principal.startswith((_GROUP, _OWNERS))


class Entra:
    def __init__(self, graph: Graph, answers: PermissionCache) -> None:
        self._graph, self._answers = graph, answers

    @cached_property
    def users(self) -> dict[str, User]:
        fields = "id,userPrincipalName,mail,userType,accountEnabled,assignedLicenses"
        return {each.id: each for each in self._graph.each("users", User, {"$select": fields, "$top": _LARGEST_PAGE})}

    @cached_property
    def ids_by_login(self) -> dict[str, str]:
        return {user.user_principal_name.lower(): user.id for user in self.users.values() if user.user_principal_name}

    @property
    def licences(self) -> int:
        return sum(bool(user.assigned_licenses) for user in self.users.values())

    def accounts(self, *, guests_in_everyone: bool) -> Iterator[Members]:
        """Who each account is, when signed in to Findry. A blocked account is nobody."""
        users = self.users.values()
        enabled = [user for user in users if user.account_enabled]
        # Entra keeps logins unique, but not addresses. One that two accounts claim proves neither.
        claims = Counter(address for user in enabled for address in user.addresses)
        for user in users:
            own = [each for each in user.addresses if claims[each] == 1 or self.ids_by_login.get(each) == user.id]
            names = (f"entra:{user.id.lower()}", *(f"user:{each}" for each in own))
            yield Members(account(user.id), names if user.account_enabled else ())
        yield Members(STAFF, tuple(account(user.id) for user in enabled if not user.is_guest))
        # Since March 2018, guests get the Everyone claim only if the tenant's administrator turns that on.
        guests = (account(user.id) for user in enabled if user.is_guest and guests_in_everyone)
        yield Members(EVERY_ACCOUNT, (STAFF, *guests))
        yield from (label(STAFF, "Everyone except external users"), label(EVERY_ACCOUNT, "Everyone"))

    def members(self, principal: str) -> Members:
        """Return a group's members, with those of every group inside it."""
        relation = "owners" if principal.startswith(_OWNERS) else "transitiveMembers"
        group_id = principal.rpartition(":")[2]
        fetch = partial(self._users_in, group_id, relation)
        users = self._answers.members(principal, fetch, list[str], subject=f"the Entra group {group_id}")
        return Members(principal, tuple(map(account, users)))

    def users_of(self, name: str) -> list[User]:
        """The members of the group with this ID or address."""
        if "@" in name:
            quoted = name.replace("'", "''")
            found = list(self._graph.each("groups", Entity, {"$filter": f"mail eq '{quoted}'", "$select": "id"}))
            if not found:
                raise SourceError(f"No group has the address {name}. Give its object ID as `mail_group`.")
            name = found[0].id
        return [self.users[each] for each in self._users_in(name, "transitiveMembers") if each in self.users]

    def _users_in(self, group_id: str, relation: str) -> list[str]:
        # A cast to users would be answered from an index that lags behind removals.
        path = f"groups/{segment(group_id)}/{relation}"
        found = self._graph.each(path, _Member, {"$select": "id", "$top": _LARGEST_PAGE})
        return list(dict.fromkeys(each.id for each in found if each.type == "#microsoft.graph.user"))
