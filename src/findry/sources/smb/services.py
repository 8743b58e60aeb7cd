"""What a server tells of its shares ([MS-SRVS]), its domain ([MS-LSAD], [MS-LSAT]) and its accounts ([MS-SAMR])."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from findry.sources.smb import rpc
from findry.sources.smb.link import Refused
from findry.sources.smb.rpc import POINTER, Answer, Pipe, numbers
from findry.sources.smb.tree import Tree

BUILTIN = "S-1-5-32"
_MAXIMUM_ALLOWED = 0x0200_0000
_MORE_ENTRIES, _SOME_NOT_MAPPED, _NONE_MAPPED = 0x105, 0x107, 0xC0000073
_DISABLED = 0x1
_ALL_USERS = 513


class Domains(NamedTuple):
    own: str
    """The SID of the server's own accounts. On a domain controller it is the domain's."""
    own_name: str
    joined: str
    """The SID of its domain, if it is in one."""
    dns_name: str


class Name(NamedTuple):
    domain: str
    name: str
    is_user: bool


class LocalAccounts(NamedTuple):
    users: dict[str, str]
    """Names by SID."""
    disabled: set[str]
    groups: dict[str, list[str] | None]
    """The SIDs of members, or None if they are not told."""


def share_descriptor(ipc: Tree, share: str) -> bytes:
    """Read a share's security descriptor. It is empty for a share that admits everyone."""
    with rpc.connected(ipc, "srvsvc") as pipe:
        answer = pipe.call(16, numbers(0), rpc.text(share), numbers(502))
    _, _, name, _, remark, _, _, _, path, password, _, descriptor = answer.numbers(12)
    for pointer in (name, remark, path, password):
        answer.text(pointer)
    return answer.take(answer.number()) if descriptor else b""


def _policy(pipe: Pipe) -> bytes:
    return pipe.call(44, numbers(0, 24, 0, 0, 0, 0, 0, _MAXIMUM_ALLOWED)).take(20)


def domains(ipc: Tree) -> Domains:
    with rpc.connected(ipc, "lsarpc") as pipe:
        policy, found, dns_name = _policy(pipe), [], ""
        for level in (5, 3):
            answer = pipe.call(7, policy, numbers(level))
            *_, name, sid = answer.numbers(5)
            found.append((answer.text(name), answer.sid(sid)))
        with suppress(Refused):
            answer = pipe.call(46, policy, numbers(12))
            fields = answer.numbers(13)
            answer.text(fields[3])
            dns_name = answer.text(fields[5])
    (own_name, own), (_, joined) = found
    return Domains(own, own_name, joined, dns_name.lower())


def look_up(ipc: Tree, sids: list[str]) -> Iterator[Name | None]:
    """Look up the names of SIDs. None for a SID that the server does not know, such as that of a deleted account."""
    with rpc.connected(ipc, "lsarpc") as pipe:
        policy = _policy(pipe)
        for sid in sids:
            asked = numbers(1, POINTER, 1, POINTER + 4), rpc.sid(sid), numbers(0, 0, 1, 0)
            answer = pipe.call(15, policy, *asked, harmless=(_SOME_NOT_MAPPED, _NONE_MAPPED))
            yield None if answer.status else _name(answer)


def _name(answer: Answer) -> Name:
    _, _, listed, _ = answer.numbers(4)
    rows = [answer.numbers(3) for _ in range(answer.number())] if listed else []
    domain_names = [(answer.text(name), answer.sid(sid))[0] for _, name, sid in rows]
    [(kind, _, name, domain)] = answer.rows(4)
    return Name(domain_names[domain] if domain < len(rows) else "", answer.text(name), kind & 0xFFFF == 1)


def local_accounts(ipc: Tree, own: str) -> LocalAccounts:
    """The built-in groups, and the users and groups of the domain `own`, if one is given."""
    found = LocalAccounts({}, set(), {})
    with rpc.connected(ipc, "samr") as pipe:
        server = pipe.call(57, numbers(0, _MAXIMUM_ALLOWED)).take(20)
        for sid in filter(None, (BUILTIN, own)):
            domain = pipe.call(7, server, numbers(_MAXIMUM_ALLOWED), rpc.sid(sid)).take(20)
            for number in _enumerated(pipe, 15, domain):
                found.groups[f"{sid}-{number}"] = _alias_members(pipe, domain, number)
            if sid == own:
                _add_users(pipe, domain, own, found)
                for number in _enumerated(pipe, 11, domain):
                    found.groups[f"{sid}-{number}"] = _group_members(pipe, domain, number, own)
                found.groups[f"{sid}-{_ALL_USERS}"] = list(found.users)
    return found


def _enumerated(pipe: Pipe, operation: int, domain: bytes) -> Iterator[int]:
    place, more = 0, True
    while more:
        answer = pipe.call(operation, domain, numbers(place, 0xFFFF), harmless=(_MORE_ENTRIES,))
        (place, listed), more = answer.numbers(2), bool(answer.status)
        yield from (row[0] for row in (answer.rows(3) if listed else ()))


def _add_users(pipe: Pipe, domain: bytes, own: str, found: LocalAccounts) -> None:
    place, more = 0, True
    while more:
        answer = pipe.call(40, domain, numbers(1, place, 1000, 0xFFFF), harmless=(_MORE_ENTRIES,))
        answer.numbers(3)
        rows = answer.rows(9)
        for _, number, flags, _, name, _, remark, _, full_name in rows:
            found.users[f"{own}-{number}"], _, _ = map(answer.text, (name, remark, full_name))
            if flags & _DISABLED:
                found.disabled.add(f"{own}-{number}")
        place, more = place + len(rows), bool(answer.status and rows)


def _alias_members(pipe: Pipe, domain: bytes, number: int) -> list[str] | None:
    try:
        answer = pipe.call(33, pipe.call(27, domain, numbers(_MAXIMUM_ALLOWED, number)).take(20))
    except Refused:
        return None
    return [answer.sid(pointer) for [pointer] in answer.rows(1)]


def _group_members(pipe: Pipe, domain: bytes, number: int, own: str) -> list[str] | None:
    try:
        answer = pipe.call(25, pipe.call(19, domain, numbers(_MAXIMUM_ALLOWED, number)).take(20))
    except Refused:
        return None
    if not answer.number() or not answer.numbers(3)[1]:
        return []
    return [f"{own}-{member}" for member in answer.numbers(answer.number())]
