"""A connection to an LDAP server, on which anything short of a whole answer is an error."""

import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from findry.errors import FindryError, missing_extra
from findry.identity.claims import DirectoryDown
from findry.identity.settings import DirectorySettings
from findry.sources.secrets import is_loopback

try:
    import ldap3
    from ldap3.core.exceptions import LDAPException
except ImportError:
    raise FindryError(missing_extra("ldap", "A directory")) from None

_TIMEOUT_SECONDS, _PAGE = 5, 500
_PAGING = "1.2.840.113556.1.4.319"
# Result codes for a wrong password, and for an account that is locked or has none.
_REFUSALS = (19, 48, 49, 53)


class WrongPassword(DirectoryDown):
    """The directory refused a password. It is as good as down when that is the one of Findry's own account."""


class LdapEntry:
    def __init__(self, dn: str, attributes: Mapping[str, list[bytes]]) -> None:
        self.dn, self._attributes = dn, {name.lower(): values for name, values in attributes.items()}

    def raw(self, *names: str) -> list[bytes]:
        return [value for name in names for value in self._attributes.get(name.lower()) or () if value]

    def texts(self, *names: str) -> list[str]:
        return [each.decode(errors="replace") for each in self.raw(*names)]

    def text(self, *names: str) -> str:
        return next(iter(self.texts(*names)), "")


class Connection:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def search(self, base: str, filter_: str, attributes: Sequence[str]) -> list[LdapEntry]:
        entries, cookie = [], None
        while True:
            entries += self._ask(base, filter_, attributes, paged_size=_PAGE, paged_cookie=cookie)
            paging = (self._connection.result.get("controls") or {}).get(_PAGING)
            if not (cookie := paging and paging["value"]["cookie"]):
                return entries

    def read(self, dn: str, attributes: Sequence[str]) -> LdapEntry:
        found = self._ask(dn, "(objectClass=*)", attributes, search_scope=ldap3.BASE)
        return found[0] if found else LdapEntry(dn, {})

    def _ask(self, base: str, filter_: str, attributes: Sequence[str], **options: object) -> list[LdapEntry]:
        self._connection.search(base, filter_, attributes=list(attributes), **options)
        if (result := self._connection.result)["result"]:
            raise DirectoryDown(f"The directory gave no whole answer under {base!r}: {result['description']}.")
        found = (each for each in self._connection.response if each["type"] == "searchResEntry")
        return [LdapEntry(each["dn"], each["raw_attributes"]) for each in found]


class _Tls(ldap3.Tls):  # type: ignore[misc]
    """TLS that leaves checking the certificate and its name to the standard library."""

    def __init__(self, ca_file: Path | None) -> None:
        super().__init__()
        self._ca_file = ca_file

    def wrap_socket(self, connection: Any, do_handshake: bool = False) -> None:
        context = ssl.create_default_context(cafile=self._ca_file)
        connection.socket = context.wrap_socket(connection.socket, server_hostname=connection.server.host)


@contextmanager
def connected(settings: DirectorySettings, root: Path, user: str, password: str) -> Iterator[Connection]:
    """Connect and sign in. Passwords never cross a network in the clear: beyond loopback, ldap:// means StartTLS."""
    url, tls = urlsplit(settings.url), _Tls(root / Path(settings.ca_file).expanduser() if settings.ca_file else None)
    is_ldaps = url.scheme == "ldaps"
    server = ldap3.Server(
        url.hostname, url.port, is_ldaps, get_info=ldap3.NONE, tls=tls, connect_timeout=_TIMEOUT_SECONDS
    )
    connection = ldap3.Connection(
        server,
        user or None,
        password.encode() or None,
        read_only=True,
        check_names=False,
        # A referral would have the password sent to whichever server it names.
        auto_referrals=False,
        auto_escape=False,
        receive_timeout=_TIMEOUT_SECONDS,
    )
    try:
        connection.open(read_server_info=False)
        needs_start = not is_ldaps and (settings.ca_file or not is_loopback(url.hostname))
        if needs_start and not connection.start_tls(read_server_info=False):
            raise DirectoryDown(f"The directory at {settings.url} does not offer StartTLS.")
        if not connection.bind(read_server_info=False):
            failure = WrongPassword if connection.result["result"] in _REFUSALS else DirectoryDown
            raise failure(
                f"The directory at {settings.url} refuses {user or 'guests'}: {connection.result['description']}."
            )
        yield Connection(connection)
    except (LDAPException, OSError) as error:
        raise DirectoryDown(f"The directory at {settings.url} cannot be used: {error}") from None
    finally:
        with suppress(LDAPException, OSError):
            connection.unbind()


def any_of(attributes: Sequence[str], values: Sequence[str | bytes]) -> str:
    """Build a filter in which every byte of the values is escaped, so that none of them can be syntax."""
    encoded = (each if isinstance(each, bytes) else each.encode(errors="replace") for each in values)
    escaped = ["".join(f"\\{byte:02x}" for byte in each) for each in encoded]
    return "(|" + "".join(f"({attribute}={value})" for attribute in attributes for value in escaped) + ")"
