"""Findry's own accounts, and the disabling of anyone."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from findry.access.rules import reader_principal
from findry.access.viewers import new_id
from findry.errors import Busy, UsageError
from findry.identity import audit, passwords
from findry.identity.claims import LOCAL, DirectoryDown, Identity, Refused
from findry.identity.sessions import Sessions
from findry.store import identities
from findry.store.database import storable
from findry.store.store import Store

if TYPE_CHECKING:
    from findry.identity.directory import Directory

INVITATION_DAYS = 7
_NAME = re.compile(r"\w[\w.@+'-]{0,99}")
_RESERVED = ("owner", "anonymous", "everyone", "signed-in")


class Account(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    password: str
    """Hashed."""
    groups: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    is_administrator: bool = False
    link: Identity | None = None
    """The person whom the owner says that this account belongs to."""
    id: str = ""
    """Tells it from every earlier and later account of the same name."""

    @property
    def identity(self) -> Identity:
        return Identity("local", self.name, entry_id=self.id)

    @property
    def is_invited(self) -> bool:
        """Whether its holder has yet to choose a password."""
        return self.password == passwords.NO_PASSWORD

    @property
    def principals(self) -> list[str]:
        return [*_principals("user", (LOCAL + self.name, *self.addresses)), *_principals("group", self.groups)]

    @property
    def grants(self) -> str:
        listed = [*(f"group:{each}" for each in self.groups), *self.addresses]
        listed += ["administrator"] * self.is_administrator
        return ", ".join(listed + ([f"linked to {self.link.login}"] if self.link else []))


@lru_cache(maxsize=1024)
def _principals(kind: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(reader_principal(f"{kind}:{each}") for each in names)


class Accounts:
    def __init__(self, workspace: Store, directory: "Directory", remove_source: Callable[[str], None]) -> None:
        self._directory, self._remove_source = directory, remove_source
        self._workspace, self._catalog = workspace, workspace.catalog

    def find(self, name: str) -> Account | None:
        with self._catalog.connect() as connection:
            found = identities.read_account(connection, name.lower().removeprefix(LOCAL))
        return msgspec.json.decode(found, type=Account) if found else None

    def find_by_login(self, login: str) -> Account | None:
        """Return the account with this name, or else the only one with this address."""
        if (account := self.find(login)) or "@" not in login:
            return account
        holders = [each for each in self.all() if login.lower() in each.addresses]
        return holders[0] if len(holders) == 1 else None

    def check_name(self, name: str) -> None:
        if not _NAME.fullmatch(name) or name.lower() in _RESERVED:
            raise UsageError(
                f"An account cannot be called {name}. Use letters, digits and . @ + - _, and no role's name."
            )

    def all(self) -> list[Account]:
        with self._catalog.connect() as connection:
            return [msgspec.json.decode(each, type=Account) for each in identities.read_accounts(connection)]

    def add(
        self,
        name: str,
        password: str | None,
        *,
        groups: Sequence[str] = (),
        addresses: Sequence[str] = (),
        administrator: bool = False,
        link: str | None = None,
    ) -> Account:
        """Add an account. Without a password, nobody can sign in to it until an invitation is accepted."""
        self.check_name(name)
        if self.find(name):
            raise UsageError(f"There is already an account called {name}.")
        account = Account(name, passwords.NO_PASSWORD if password is None else passwords.hashed(password), id=new_id())
        return self._save("add user", self._granted(account, groups, addresses, administrator, link))

    def change(
        self,
        name: str,
        *,
        groups: Sequence[str] | None = None,
        addresses: Sequence[str] | None = None,
        administrator: bool | None = None,
        link: str | None = None,
    ) -> Account:
        """Change an account. An argument that is None changes nothing, and an empty `link` ends the link."""
        return self._save("change user", self._granted(self._existing(name), groups, addresses, administrator, link))

    def set_password(self, name: str, password: str) -> None:
        """Set an account's password, and end its sessions and assistants."""
        account = self._save("set password", replace(self._existing(name), password=passwords.hashed(password)))
        for each in (Sessions(self._workspace.layout), self._invitations):
            each.sweep(account.identity.__eq__)
        self._directory.assistants.revoke_where(account.identity.__eq__)

    def invite(self, name: str) -> str:
        """Return the secret of a link with which the account's holder chooses a password. Earlier links end."""
        account = self._existing(name)
        with audit.recording(self._workspace, "invite user", account.name):
            self._invitations.sweep(account.identity.__eq__)
            return self._invitations.start(account.identity, INVITATION_DAYS * 86_400)

    def invited_by(self, secret: str) -> Account | None:
        """Return the account that an open invitation is for."""
        invitation = self._invitations.find(secret)
        account = self.find(invitation.identity.login) if invitation else None
        return account if account and invitation and account.identity == invitation.identity else None

    def accept(self, secret: str, password: str) -> Account:
        """Set the password of an invited account. Of several who come with one link, only one gets it."""
        passwords.check_length(password)
        if not (account := self.invited_by(secret)) or not self._invitations.end(secret):
            raise UsageError("This invitation has been used already, or is too old. Ask for a new one.")
        self.set_password(account.name, password)
        return account

    @property
    def _invitations(self) -> Sessions:
        return Sessions(self._workspace.layout, "invitations")

    def remove(self, name: str) -> None:
        """Delete an account with its sessions, tokens, assistants and private sources."""
        account = self._existing(name)
        with audit.recording(self._workspace, "remove user", account.name):
            private = self._disown_sources(account)
            with self._catalog.begin() as connection:
                identities.write_account(connection, account.name.lower(), None)
            self._shut_out({LOCAL + account.name.lower()})
        for source in private:
            # If a sync is running, the next one finishes the removal.
            with suppress(Busy):
                self._remove_source(source)

    def _disown_sources(self, account: Account) -> list[str]:
        """Give the account's private sources to nobody, and mark them for removal. Return their names."""
        viewer = self._directory.unlinked_viewer(account)
        settings = self._workspace.settings
        # A linked account's bare name is that of a person who still exists.
        names = {LOCAL + account.name, *([] if account.link else [viewer.name])}
        tables = {
            name: table | {"removing": True, "private_to": f"{account.name}#{new_id()}"}
            for name, table in settings.sources.items()
            if (key := settings.source(name).private_to) in names or (key != viewer.name and viewer.owns(key))
        }
        self._workspace.settings_file.write("sources", tables)
        return list(tables)

    def disable(self, name: str) -> bool:
        """Shut anyone out, by login or address. Their sessions, tokens and assistants are gone for good.

        False if the name is nobody's now. It is shut out all the same: a provider's users are unknown until they come.
        """
        names = self._names_of(name)
        with audit.recording(self._workspace, "disable user", name), self._catalog.begin() as connection:
            identities.set_disabled(connection, names, True)
        linked = [each for each in self.all() if names & {*each.addresses, *(each.link.names if each.link else ())}]
        had_access = self._shut_out(names | {LOCAL + each.name.lower() for each in linked})
        with suppress(DirectoryDown, Refused):
            return bool(had_access or linked or self.find(name) or self._directory.person(name))
        return True

    def enable(self, name: str) -> None:
        names = self._names_of(name)
        if not self.is_disabled(names):
            raise UsageError(f"{name} is not disabled.")
        with audit.recording(self._workspace, "enable user", name), self._catalog.begin() as connection:
            identities.set_disabled(connection, names, False)

    def is_disabled(self, names: Collection[str]) -> bool:
        with self._catalog.connect() as connection:
            return identities.any_disabled(connection, names)

    def disabled_names(self) -> list[str]:
        with self._catalog.connect() as connection:
            return identities.read_disabled(connection)

    def _names_of(self, name: str) -> set[str]:
        names = {storable(name.strip().lower())}
        # Shutting someone out cannot wait for the directory, or for it to say which of two people has the name.
        with suppress(DirectoryDown, Refused):
            if person := self._directory.person(name):
                names |= {each.lower() for each in (person.login, *person.addresses)}
        return names

    def _shut_out(self, names: set[str]) -> bool:
        """End their sessions, tokens and assistants. Tell whether they had any."""
        self._invitations.sweep(lambda identity: bool(names & identity.names))
        sessions = Sessions(self._workspace.layout).sweep(lambda identity: bool(names & identity.names))
        tokens = self._directory.tokens
        for token in (theirs := [each for each in tokens.all() if names & each.identity.names]):
            tokens.revoke(token.name)
        assistants = self._directory.assistants.revoke_where(lambda identity: bool(names & identity.names))
        return bool(sessions or theirs or assistants)

    def _granted(
        self,
        account: Account,
        groups: Sequence[str] | None,
        addresses: Sequence[str] | None,
        administrator: bool | None,
        link: str | None,
    ) -> Account:
        if groups is not None:
            account = replace(account, groups=tuple(each.removeprefix("group:") for each in groups))
        if addresses is not None:
            if wrong := [each for each in addresses if "@" not in each]:
                raise UsageError(f"{wrong[0]} is not an e-mail address.")
            account = replace(account, addresses=tuple(each.lower() for each in addresses))
        if administrator is not None:
            account = replace(account, is_administrator=administrator)
        if link is not None:
            account = replace(account, link=self._directory.outside_identity(link) if link else None)
        return account

    def _existing(self, name: str) -> Account:
        if account := self.find(name):
            return account
        raise UsageError(f"No local account is called {name}. See them with: findry user list")

    def _save(self, action: str, account: Account) -> Account:
        key, detail = account.name.lower(), f"{account.name}: {account.grants}".removesuffix(": ")
        with audit.recording(self._workspace, action, detail), self._catalog.begin() as connection:
            identities.write_account(connection, key, msgspec.json.encode(account).decode())
        return account
