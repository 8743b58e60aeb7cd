"""Who may read an issue: those who may browse its project, and are in its security level if it has one."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from findry.access.rules import NOBODY, Rule
from findry.sources.jira.accounts import LICENSED, Accounts, account, application, group
from findry.sources.jira.replies import Actor, Holder, Named, Project, Role, Visibility
from findry.sources.labels import label
from findry.sources.protocol import Members
from findry.sources.remarks import Remarks

Levels = Mapping[str, list[Holder]]
"""The members of each security level, by its id."""
_CUSTOM_FIELDS = ("userCustomField", "groupCustomField")
_CUSTOMERS = "sd.customer.portal.only"
_UNKNOWN_LEVELS = "Security levels that admit nobody until `security_levels` names their members"


def holder_of(entry: str) -> Holder:
    """Read a member in the setting `security_levels`, such as `group:hr`, `role:Developers` or `reporter`."""
    kind, _, name = entry.partition(":")
    return Holder(type=kind.strip(), parameter=name.strip())


def named_in(value: Any) -> list[str]:
    """Return the principals in the value of a field that holds users or groups."""
    match value:
        case [*several]:
            return [principal for each in several for principal in named_in(each)]
        case {"accountId": str(user_id)} | {"key": str(user_id), "displayName": _}:
            return [account(user_id)]
        case {"name": str(name)} if "displayName" not in value:
            return [group(name)]
    return []


class ProjectAccess:
    """One project's permissions. What is alike for all its issues is a group, so a change to it reads none again."""

    def __init__(
        self,
        project: Project,
        browsers: list[Holder],
        roles: list[Role],
        levels: Levels,
        accounts: Accounts,
        remarks: Remarks,
    ) -> None:
        self.project, self._browsers, self._roles, self._levels = project, browsers, roles, levels
        self._accounts, self._remarks = accounts, remarks
        self._everyone = f"jira:project:{project.id}"
        holders = (*browsers, *(each for members in levels.values() for each in members))
        self.fields = sorted(set(filter(None, map(_field_of, holders))))
        """The fields of an issue that name some of its readers."""

    def groups(self) -> Iterator[Members]:
        yield Members(self._everyone, tuple(self._principals(self._browsers, {})))
        for role in self._roles:
            yield Members(self._role(role.id), tuple(filter(None, map(self._actor, role.actors))))
            yield label(self._role(role.id), f"{role.name} in {self.project.key}")

    def principals(self) -> Iterator[str]:
        """Yield those whom the project's scheme, its roles and the security levels name."""
        for holders in (self._browsers, *self._levels.values()):
            yield from self._principals(holders, {})
        yield from filter(None, (self._actor(each) for role in self._roles for each in role.actors))

    def to_browse(self, named: Mapping[str, list[str]]) -> Rule:
        """`named` has the principals in each of an issue's `fields`."""
        return Rule.allowing([self._everyone, *self._principals(filter(_field_of, self._browsers), named)])

    def of_level(self, level: Named, named: Mapping[str, list[str]]) -> Rule:
        if level.id not in self._levels:
            self._remarks.add(_UNKNOWN_LEVELS, f"{level.id} ({level.name})")
        return Rule.allowing(self._principals(self._levels.get(level.id, ()), named))

    def of_roles(self, role_ids: Iterable[str]) -> Rule:
        return Rule.allowing(map(self._role, role_ids))

    def of_comment(self, visibility: Visibility) -> Rule:
        if visibility.type == "role":
            return Rule.allowing(self._roles_called(visibility.value))
        return Rule.allowing([group(visibility.value)]) if visibility.type == "group" else NOBODY

    def _role(self, role_id: int | str) -> str:
        return f"jira:role:{self.project.id}:{role_id}"

    def _roles_called(self, name: str) -> list[str]:
        return [self._role(each.id) for each in self._roles if each.name == name]

    def _actor(self, actor: Actor) -> str | None:
        if actor.type == "atlassian-group-role-actor":
            return group(actor.actor_group.name if actor.actor_group else actor.name)
        if actor.type == "atlassian-user-role-actor":
            return account(actor.actor_user.id) if actor.actor_user else self._accounts.by_login.get(actor.name.lower())
        return None

    def _principals(self, holders: Iterable[Holder], named: Mapping[str, list[str]]) -> Iterator[str]:
        for holder in holders:
            match holder.type, holder.parameter or "":
                case _ if name := _field_of(holder):
                    yield from named.get(name, ())
                case ("anyone", _) | ("applicationRole", ""):
                    yield LICENSED
                case "applicationRole", key:
                    yield application(key)
                case "group", name if name:
                    yield group(name)
                case "user", user_id if user_id:
                    yield account(user_id)
                case "login", login:
                    yield from filter(None, [self._accounts.by_login.get(login.lower())])
                case "role", name:
                    yield from self._roles_called(name)
                case "projectRole", role_id:
                    yield self._role(role_id)
                case "projectLead", _:
                    yield from [account(self.project.lead.id)] if self.project.lead else ()
                case kind, _ if kind != _CUSTOMERS:
                    case = f"{kind} in {self.project.key}"
                    self._remarks.add("Permissions that cannot be interpreted, and so admit nobody", case)


def _field_of(holder: Holder) -> str:
    if holder.type in _CUSTOM_FIELDS:
        return holder.parameter or ""
    return holder.type if holder.type in ("reporter", "assignee") else ""
