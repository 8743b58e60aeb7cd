"""Whose view of the collection a search takes."""

import grp
import os
import pwd
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256

from findry.access.posix import group_principal, user_principal
from findry.access.rules import EVERYONE, SIGNED_IN, Rule, reader_principal

_KEY_ID = re.compile(r"#([0-9a-f]{16})\Z")


@dataclass(frozen=True, slots=True)
class Viewer:
    name: str
    principals: frozenset[str]
    is_owner: bool = False
    """The workspace's owner can read its files anyway, and so sees everything."""
    ids: tuple[str, ...] = ("",)
    """The person's lasting ids, which the next holder of their name does not get. The empty one is the bare name."""
    is_remote: bool = False
    """They ask through the server or an assistant, and not through a program that can read the workspace itself."""

    @property
    def keys(self) -> list[str]:
        """List each `NAME#ID` under which something of theirs may be stored."""
        return [f"{self.name}#{each}" if each else self.name for each in self.ids]

    @property
    def key(self) -> str:
        """The key under which something of theirs is stored, in place of their name."""
        return self.keys[0]

    def owns(self, key: str) -> bool:
        """Tell whether a stored key is theirs. One with an id stays theirs when their name changes."""
        return found[1] in self.ids if (found := _KEY_ID.search(key)) else key in self.keys

    @property
    def is_anonymous(self) -> bool:
        return not self.is_owner and self.principals <= {EVERYONE}

    @property
    def remote(self) -> "Viewer":
        return self if self.is_owner else replace(self, is_remote=True)

    def known_by(self, *ids: str) -> "Viewer":
        # Under the bare name lies what belongs to the owner, or to all visitors.
        if self.name.lower() in (OWNER.name, ANONYMOUS.name):
            ids = tuple(each or lasting_id("name", self.name) for each in ids)
        return replace(self, principals=self.principals | {f"id:{each}" for each in ids if each}, ids=ids)

    def may_read(self, rule: Rule) -> bool:
        return self.is_owner or rule.allows(self.principals)

    @staticmethod
    def signed_in(name: str, *principals: str) -> "Viewer":
        principals = (EVERYONE, SIGNED_IN, reader_principal(f"user:{name}"), *principals)
        return Viewer(name, frozenset(principals)).known_by("")


OWNER = Viewer("owner", frozenset(), is_owner=True)
ANONYMOUS = Viewer("anonymous", frozenset({EVERYONE}))


def new_id() -> str:
    return os.urandom(8).hex()


def lasting_id(issuer: str, own_id: str) -> str:
    """Shorten the id that an issuer has for someone to one of `Viewer.ids`."""
    return sha256(f"{issuer} {own_id}".encode(errors="replace")).hexdigest()[:16]


def key_principal(key: str) -> str:
    """Return the principal of the person whom a `Viewer.key` stands for."""
    return f"id:{found[1]}" if (found := _KEY_ID.search(key)) else reader_principal(f"user:{key}")


def key_name(key: str) -> str:
    """Return the name in a `Viewer.key`, for people to read."""
    return _KEY_ID.sub("", key)


def system_viewer(name: str) -> Viewer | None:
    """An account of this machine, with its primary and other groups."""
    try:
        account = pwd.getpwnam(name)
    except (KeyError, ValueError):
        return None
    principals = [user_principal(account.pw_uid)]
    for gid in os.getgrouplist(name, account.pw_gid):
        principals.append(group_principal(gid))
        with suppress(KeyError):
            principals.append(f"group:{grp.getgrgid(gid).gr_name}")
    return Viewer.signed_in(name, *principals)


def is_system_group(name: str) -> bool:
    try:
        return bool(grp.getgrnam(name))
    except (KeyError, ValueError):
        return False


def describe_principal(principal: str) -> str:
    kind, _, number = principal.rpartition(":")
    with suppress(KeyError):
        if kind == "posix:uid":
            return f"user {pwd.getpwuid(int(number)).pw_name} (uid {number})"
        if kind == "posix:gid":
            return f"group {grp.getgrgid(int(number)).gr_name} (gid {number})"
    return "any signed-in user" if principal == SIGNED_IN else principal
