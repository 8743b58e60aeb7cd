"""A folder on a WebDAV server, such as Nextcloud."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import Annotated, Any
from urllib.parse import quote, unquote
from xml.etree.ElementTree import ParseError

from msgspec import Meta

from findry.errors import Cause, Problem, SourceError, UsageError
from findry.sources.connections import trust
from findry.sources.content import LocalFile, spool
from findry.sources.protocol import Container, Excluded, Guide, SourceSettings
from findry.sources.secrets import Secret, refuse_password, reveal
from findry.sources.stores.store import File, Store

DEEPEST_FOLDER = 64
"""A link on the server can make folders repeat without end."""

_TIMEOUT_SECONDS = 60
_TARGET = re.compile(r"(?:(?:web)?dav|http)(?P<secure>s?)://(?:(?P<user>[^/]+)@)?(?P<host>[^/@\s]+)(?P<path>/.*)?")


class WebDavSettings(SourceSettings, kw_only=True):
    user: Annotated[str, Meta(description="The account to sign in as.")] = ""
    password: Annotated[Secret, Meta(description="Its password, as env:NAME or file:PATH.")] = ""
    ca_file: Annotated[str, Meta(description="A PEM file of authorities to trust beside the system's.")] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        _parts(self.target)


class WebDav(Store[WebDavSettings]):
    settings_type = WebDavSettings
    guide = Guide(
        "WebDAV",
        "Nextcloud, ownCloud and other file servers",
        "Folder",
        "davs://cloud.example.org/remote.php/dav/files/ann",
        asks=("user", "password"),
    )
    extra = "webdav"
    ignores_case = True
    """Servers on Windows do, and none says whether it does."""

    def __init__(self, settings: WebDavSettings) -> None:
        super().__init__(settings)
        parts = _parts(settings.target)
        self._origin = f"http{parts['secure']}://{parts['host']}"
        self._folder = "".join(f"{name}/" for name in unquote(parts["path"] or "").split("/") if name)
        self._user = settings.user or unquote(parts["user"] or "")

    @classmethod
    def settings_for(cls, target: str) -> WebDavSettings:
        return WebDavSettings(target=target.rstrip("/"))

    def connect(self) -> Any:
        import httpx
        from webdav4.fsspec import WebdavFileSystem

        password = reveal(self.settings.password) if self.settings.password else ""
        verify = trust(self.settings.ca_file)
        file_system = WebdavFileSystem(self._origin, verify=verify, timeout=_TIMEOUT_SECONDS, skip_instance_cache=True)
        if self._user:
            # Asked first, so that a server that wants a digest is never sent the password itself.
            reply = file_system.client.http.request("PROPFIND", self._url(""), headers={"Depth": "0"})
            wants_digest = "digest " in reply.headers.get("www-authenticate", "").lower()
            file_system.client.http.auth = (httpx.DigestAuth if wants_digest else httpx.BasicAuth)(self._user, password)
        return file_system

    def entries(self, container: Container) -> Iterator[File | Container | Excluded]:
        listed = self._folder + container.key
        # The library takes paths as they stand in a URL, and gives them back decoded.
        for entry in sorted(self.file_system.ls(quote(listed)), key=itemgetter("name")):
            path = entry["name"].strip("/")
            name = path.rpartition("/")[2]
            if path.casefold() == listed.strip("/").casefold():
                continue
            if path.casefold() != (listed + name).casefold() or name in (".", ".."):
                raise SourceError(
                    f"{self._url(container.key)} lists /{path}, which is not in it. Is a proxy moving it?"
                )
            key = container.key + name
            if entry["type"] != "directory":
                yield File(key, self._url(key), entry["etag"], entry["size"], entry["modified"])
            elif reason := self.reason_to_skip(key):
                yield Excluded(f"{key}/", reason, self._url(key))
            elif key.count("/") >= DEEPEST_FOLDER:
                yield Excluded(f"{key}/", f"it is more than {DEEPEST_FOLDER} folders deep", self._url(key))
            else:
                yield Container(f"{key}/")

    def download(self, key: str) -> tuple[bytes | LocalFile, str]:
        """Download a file in one request, where fsspec's `open` makes three."""
        with self.file_system.client.http.stream("GET", self._url(key)) as reply:
            reply.raise_for_status()
            return spool(reply.iter_bytes()), reply.headers.get("content-type", "")

    def status_of(self, error: Exception) -> int | None:
        return getattr(getattr(error, "response", None), "status_code", None)

    def cause(self, error: Exception) -> str | None:
        import httpx
        from webdav4.client import ClientError

        if (reply := getattr(error, "response", None)) is not None:
            answer = f"the server answered {reply.status_code} {reply.reason_phrase}."
            is_refused = reply.status_code in (401, 403)
            return Problem(Cause.CREDENTIALS, f"{answer} Check user and password.") if is_refused else answer
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return "there is no such folder"
        if isinstance(error, ValueError | ParseError | AssertionError):
            return "the server's answer is not WebDAV"
        if isinstance(error, OSError | httpx.HTTPError | httpx.InvalidURL | ClientError):
            return str(error) or "the server did not answer in time"
        return None

    def close(self) -> None:
        if self._file_system:
            self._file_system.client.http.close()

    def _url(self, key: str) -> str:
        return f"{self._origin}/{quote(self._folder + key)}"


def _parts(target: str) -> re.Match[str]:
    refuse_password(target)
    if not (parts := _TARGET.fullmatch(target)):
        raise UsageError("A WebDAV target is written davs://HOST/FOLDER, or dav:// without TLS.")
    return parts
