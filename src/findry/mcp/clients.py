"""Who an OAuth client is, and where it may be sent its code.

Anyone may register, so nothing is stored for a registration: the client's id holds what it said of itself.
"""

import hmac
import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import closing
from urllib.parse import urlsplit

import msgspec
from pydantic import AnyUrl

from findry.errors import SourceError, UsageError
from findry.identity.settings import SignInSettings
from findry.sources import http
from findry.store.layout import Layout

_LONGEST_ID, _LONGEST_NAME, _DOCUMENT_BYTES = 1000, 60, 64 * 1024
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_NO_PROGRAMS = re.compile(r"http|wss?|ftp|file|data|blob|about|view-source|.*script")


class Client(msgspec.Struct, frozen=True):
    """The fields of RFC 7591 that Findry uses."""

    redirect_uris: list[str]
    client_name: str | None = None
    token_endpoint_auth_method: str = "none"
    client_id: str = ""

    @property
    def name(self) -> str:
        """Its name, without line breaks or marks that turn the text around it."""
        printable = "".join(each if each.isprintable() else " " for each in self.client_name or "")
        return " ".join(printable.split())[:_LONGEST_NAME] or "An unnamed assistant"

    def redirect_uri(self, asked: AnyUrl | None) -> str:
        """Return the address that a request names, if the client registered it."""
        if asked is None and len(self.redirect_uris) == 1:
            return str(_parsed(self.redirect_uris[0]))
        if asked is None or _comparable(asked) not in (_comparable(_parsed(each)) for each in self.redirect_uris):
            raise UsageError("The assistant asks for a redirect_uri that it has not registered.")
        return str(asked)


def place_of(redirect_uri: str) -> str:
    """Name who receives what is sent to an address: a host, `localhost`, or the program behind a scheme."""
    url = _parsed(redirect_uri)
    if url.fragment is None and not url.username and not url.password:
        if url.scheme in ("http", "https") and url.host in _LOOPBACK:
            return "localhost"
        if url.scheme == "https":
            return str(url.host)
        if not _NO_PROGRAMS.fullmatch(url.scheme):
            return f"{url.scheme}:"
    raise UsageError("A redirect_uri must use HTTPS, localhost or a program's own scheme, with no user or fragment.")


def register(client: Client) -> str:
    """Return a new id for a client."""
    for each in client.redirect_uris:
        place_of(each)
    # The random part gives two registrations of the same program different secrets.
    packed = msgspec.msgpack.encode(
        [client.redirect_uris, client.name, client.token_endpoint_auth_method, os.urandom(9)]
    )
    if len(client_id := urlsafe_b64encode(packed).decode().rstrip("=")) > _LONGEST_ID:
        raise UsageError("The redirect_uris are too long. Together they may have about 600 characters.")
    return client_id


def registered(client_id: str) -> Client | None:
    try:
        packed = urlsafe_b64decode(client_id + "==") if len(client_id) <= _LONGEST_ID else b""
        uris, name, method, _ = msgspec.msgpack.decode(packed, type=tuple[list[str], str, str, bytes])
    except (ValueError, msgspec.DecodeError):
        return None
    return Client(uris, name, method)


def secret_of(layout: Layout, client_id: str) -> str:
    key = layout.records("assistant-clients").ensure("key", os.urandom(32))
    return hmac.new(key, client_id.encode(), "sha256").hexdigest()


def has_document(client_id: str) -> bool:
    """Tell whether an id is the address of a client ID metadata document."""
    return client_id.startswith("https://") and len(client_id) <= _LONGEST_ID


def document_hosts(settings: SignInSettings) -> list[str]:
    """List the hosts from which such documents are fetched. Only the owner can make Findry call a host."""
    return [each.lower() for each in settings.assistants or () if each.lower() != "localhost" and each[-1:] != ":"]


def find_client(client_id: str, settings: SignInSettings) -> Client:
    if has_document(client_id):
        return _fetch_document(client_id, settings)
    if client := registered(client_id):
        return client
    raise UsageError("Findry does not know this client_id. Remove Findry from the assistant, and add it again.")


def _fetch_document(client_id: str, settings: SignInSettings) -> Client:
    url = str(_parsed(client_id))
    if (host := urlsplit(url).netloc) not in document_hosts(settings):
        raise UsageError(f"The assistant describes itself at {host}. An administrator can add that to `assistants`.")

    def is_small(reply: http.Response) -> bool:
        length = reply.headers.get("content-length", "")
        return not length.isdecimal() or int(length) <= _DOCUMENT_BYTES

    try:
        with closing(http.Client(http.HttpSettings(target=url, timeout=5))) as web:
            reply = web.request(url, headers={"Accept": "application/json"}, wanted=is_small)
        if reply.status != 200:
            raise SourceError(f"the server answered {reply.answer}")
        client = msgspec.json.decode(reply.body[:_DOCUMENT_BYTES], type=Client)
    except (SourceError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"The assistant's description at {url} cannot be read: {error}.") from None
    if client.client_id != client_id:
        raise UsageError(f"The description at {url} is that of another assistant.")
    return client


def _parsed(url: str) -> AnyUrl:
    try:
        return AnyUrl(url)
    except ValueError:
        raise UsageError("The assistant gave an address that is not a URL.") from None


def _comparable(url: AnyUrl) -> object:
    """Leave out the port of a local program, which takes whichever is free (RFC 8252, section 7.3)."""
    is_local = url.scheme == "http" and url.host in _LOOPBACK
    return (url.host, url.path, url.query) if is_local else str(url)
