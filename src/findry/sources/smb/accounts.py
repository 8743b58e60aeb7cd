"""Who, among Findry's users, holds each SID on one server.

A domain's SIDs mean the same everywhere, and the directory knows who holds them. The server's own mean
something only there: its groups are asked of it, and its users are whoever the settings say.
"""

import re
from contextlib import suppress

from findry.access.rules import reader_principal
from findry.access.windows import WORLD, Holders, sid_principal
from findry.sources.protocol import Members, names_in
from findry.sources.smb import services
from findry.sources.smb.link import Refused
from findry.sources.smb.services import LocalAccounts, Name
from findry.sources.smb.settings import ShareSettings
from findry.sources.smb.tree import Tree

_ANYONE_CONNECTED = {WORLD, "S-1-5-2", "S-1-5-11", "S-1-5-15"}
# Placeholders such as CREATOR OWNER, services, apps, and ways of signing in other than over the network.
_NO_PERSON = re.compile(r"S-1-(?:(?:0|2|3|15|16)-.*|5-(?:1|3|4|6|7|9|13|14|17|18|19|20|80-.*))")
_UNIX_GROUP = "S-1-22-2-"


class Accounts:
    def __init__(self, ipc: Tree, host: str, settings: ShareSettings) -> None:
        self.ipc, self._host, self._same_names = ipc, host, settings.same_names
        self._mapped = {
            key.lower(): tuple(map(reader_principal, names_in(who))) for key, who in settings.accounts.items()
        }
        self.domains = services.domains(ipc)
        self._own = "" if self.domains.own == self.domains.joined else self.domains.own
        self._local = LocalAccounts({}, set(), {})
        with suppress(Refused):
            self._local = services.local_accounts(ipc, self._own)
        self._names: dict[str, Name | None] = {
            sid: Name(self.domains.own_name, name, is_user=True) for sid, name in self._local.users.items()
        }
        self._unnamed: set[str] = set()
        self._holders: dict[str, Holders] = {}
        self._published: dict[str, str] = {}
        self.unknown: set[str] = set()
        """The accounts in ACLs of which not every holder is known."""

    def publish(self) -> list[Members]:
        """Make rules name the server's groups from now on, so that a change of members changes no rule."""
        self._look_up(list(self._local.groups))
        for sid in (WORLD, *self._local.groups):
            self._published[sid] = f"{self._host}: {'Everyone' if sid == WORLD else self._label(sid)}"
        return [Members(group, self._expanded(sid).principals) for sid, group in self._published.items()]

    def holders(self, sid: str) -> Holders:
        sid = WORLD if sid in _ANYONE_CONNECTED else sid
        found = self._expanded(sid)
        if not found.complete:
            self.unknown.add(self._label(sid))
        return found._replace(principals=(self._published[sid],)) if sid in self._published else found

    def is_user(self, sid: str) -> bool:
        """Tell whether a SID is a user's. If the server will not say, it is taken for one, which refuses more."""
        if sid in self._local.groups or sid.startswith(_UNIX_GROUP) or sid in _ANYONE_CONNECTED:
            return False
        return (name := self._name(sid)) is None or name.is_user

    def _expanded(self, sid: str) -> Holders:
        if sid not in self._holders:
            inside = {sid: None}
            waiting, leaves = [sid], []
            for each in waiting:
                members = None if self._chosen(each) is not None else self._local.groups.get(each)
                if members is None:
                    leaves.append(self._leaf(each))
                waiting += [member for member in members or () if member not in inside]
                inside.update(dict.fromkeys(members or ()))
            principals = sorted({principal for leaf in leaves for principal in leaf.principals})
            self._holders[sid] = Holders(tuple(principals), all(leaf.complete for leaf in leaves))
        return self._holders[sid]

    def _leaf(self, sid: str) -> Holders:
        if sid in _ANYONE_CONNECTED:
            return self._everyone()
        if (chosen := self._chosen(sid)) is not None:
            return Holders(chosen)
        if _NO_PERSON.fullmatch(sid):
            return Holders()
        if not self._is_local(sid):
            return Holders((sid_principal(sid),)) if sid.startswith("S-1-5-21-") else Holders(complete=False)
        if (name := self._name(sid)) is None:
            return Holders(complete=sid not in self._unnamed and sid.startswith(f"{self._own}-"))
        if self._same_names and (name.is_user or sid.startswith(_UNIX_GROUP)):
            # Windows takes a name in any case, and Unix does not.
            spellings = {name.name} if sid.startswith("S-1-22-") else {name.name, name.name.lower()}
            kind = "user" if name.is_user else "group"
            return Holders(tuple(reader_principal(f"{kind}:{each}") for each in sorted(spellings)))
        # A local user who cannot sign in, or who is not the domain account by which Findry knows a person.
        is_apart = sid in self._local.disabled or (sid in self._local.users and bool(self.domains.joined))
        return Holders(complete=is_apart)

    def _everyone(self) -> Holders:
        """Those who have an account that the server takes."""
        found = {sid_principal(WORLD)} if self.domains.joined else set()
        for sid in self._local.users.keys() - self._local.disabled:
            found.update(self._leaf(sid).principals)
        if not self._local.users:
            found.update(principal for principals in self._mapped.values() for principal in principals)
        return Holders(tuple(sorted(found)))

    def _is_local(self, sid: str) -> bool:
        return sid.startswith((f"{services.BUILTIN}-", "S-1-22-", f"{self._own}-"))

    def _chosen(self, sid: str) -> tuple[str, ...] | None:
        """Return whom the settings name for a SID. A bare name is a user's, never a Unix group's."""
        keys = [sid]
        if self._mapped and self._is_local(sid) and (name := self._name(sid)):
            keys += [self._label(sid), name.name] if name.is_user else [self._label(sid)]
        return next((self._mapped[key.lower()] for key in keys if key.lower() in self._mapped), None)

    def _label(self, sid: str) -> str:
        return f"{name.domain}\\{name.name}" if (name := self._names.get(sid)) else sid

    def _name(self, sid: str) -> Name | None:
        if sid not in self._names:
            self._look_up([sid])
        return self._names[sid]

    def _look_up(self, sids: list[str]) -> None:
        try:
            self._names.update(zip(sids, services.look_up(self.ipc, sids), strict=True))
        except Refused:
            self._names.update(dict.fromkeys(sids))
            self._unnamed.update(sids)
