"""Where a path really is. DFS links lead to other shares and servers ([MS-DFSC])."""

import threading
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeVar

from smbprotocol.dfs import DFSReferralResponse

from findry.errors import SourceError
from findry.sources.smb.link import BAD_NETWORK_NAME, PATH_NOT_COVERED, Broken, Refused
from findry.sources.smb.server import IPC, Server
from findry.sources.smb.settings import Address, Parts, ShareSettings, split_path
from findry.sources.smb.tree import Tree

T = TypeVar("T")
MOST_REFERRALS = 8


class Place(NamedTuple):
    server: Server
    share: str
    path: Parts
    referrals: int = 0
    """How many were followed to get here."""

    @property
    def tree(self) -> Tree:
        return self.server.tree(self.share)


class Namespace:
    def __init__(self, address: Address, settings: ShareSettings) -> None:
        self._address, self._settings = address, settings
        self._lock = threading.Lock()
        self.home = Server(address.host, address.port, settings)
        self.servers = {address.host: self.home}
        self._places: dict[Parts, Place] = {(): Place(self.home, address.parts[0], address.parts[1:])}

    def at(self, parts: Parts, action: Callable[[Place], T]) -> T:
        """Acts where the path under the target leads. A connection that broke while idle gets one more try."""
        try:
            return self._following(parts, action)
        except Broken:
            return self._following(parts, action)

    def starts_at(self, parts: Parts) -> bool:
        """Whether this is the target or a link, where the permissions of another share begin."""
        return parts in self._places

    def settle(self, start: Parts, real: Parts) -> Place:
        """Move the target or a DFS link to the real path behind the symbolic link that it names."""
        self._places[start] = self._places[start]._replace(path=real)
        return self._places[start]

    def close(self) -> None:
        for server in list(self.servers.values()):
            server.close()

    def _following(self, parts: Parts, action: Callable[[Place], T]) -> T:
        while True:
            known = next(size for size in range(len(parts), -1, -1) if parts[:size] in self._places)
            start = self._places[parts[:known]]
            place = start._replace(path=start.path + parts[known:])
            try:
                return action(place)
            except Refused as refusal:
                # A domain's namespace is no share of the domain controller that answers for its name.
                if refusal.status not in (PATH_NOT_COVERED, BAD_NETWORK_NAME):
                    raise
                with self._lock:
                    self._follow(parts, known, place, refusal)

    def _follow(self, parts: Parts, known: int, place: Place, refusal: Refused) -> None:
        if place.referrals >= MOST_REFERRALS:
            raise SourceError(f"it lies behind more than {MOST_REFERRALS} DFS links, which may form a loop")
        asked, answer = "\\" + "\\".join((place.server.host, place.share, *place.path)), DFSReferralResponse()
        try:
            answer.unpack(place.server.tree(IPC).referrals(asked))
        except Refused:
            raise SourceError(str(refusal)) from None
        rest = split_path(
            asked.encode("utf-16-le")[answer["path_consumed"].get_value() :].decode("utf-16-le", "replace")
        )
        link = max(known, len(parts) - len(rest))
        rest = rest[: len(rest) - (len(parts) - link)]
        problem = "its DFS link leads nowhere"
        for entry in answer["referral_entries"].get_value():
            try:
                host, share, *path = split_path(entry.network_address)
                target = Place(self._server(host.lower()), share, (*path, *rest), place.referrals + 1)
                target.server.tree(share)
            except (SourceError, ValueError) as error:
                problem = str(error)
            else:
                self._places[parts[:link]] = target
                return
        raise SourceError(problem)

    def _server(self, host: str) -> Server:
        """Return a DFS link's server if it is trusted. A link's author must not choose where credentials go."""
        if host not in self.servers and not any(fnmatchcase(host, each.lower()) for each in self._settings.hosts):
            domain = self.home.accounts.domains.dns_name
            if not (trusted := name_in_domain(host, self._address.host, domain)):
                raise SourceError(f"its DFS link leads to {host}. To sign in there too, add it to the setting `hosts`")
            host = trusted
        return self.servers.setdefault(host, Server(host, self._address.port, self._settings))


def name_in_domain(host: str, target: str, domain: str) -> str:
    """The host's full name, if it and the target are both in the domain that the target's server has joined."""
    if not domain or not f".{target}".endswith(f".{domain}"):
        return ""
    full = host if "." in host or ":" in host else f"{host}.{domain}"
    return full if f".{full}".endswith(f".{domain}") else ""
