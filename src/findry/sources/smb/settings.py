"""The settings of a share, and the forms in which people write its address."""

import re
from typing import Annotated, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from msgspec import Meta

from findry.errors import UsageError
from findry.sources.protocol import SourceSettings
from findry.sources.secrets import Secret

PORT = 445
Parts = tuple[str, ...]


class ShareSettings(SourceSettings, kw_only=True):
    user: Annotated[str, Meta(description="The account that reads the share: NAME, DOMAIN\\NAME or NAME@DOMAIN.")] = ""
    password: Annotated[Secret, Meta(description="That account's password.")] = ""
    share_readers: Annotated[
        list[str] | str,
        Meta(description="Who may connect to the share, where the server does not tell all: ann, group:hr, everyone."),
    ] = ""
    same_names: Annotated[
        bool, Meta(description="Whether the server's own users and Unix groups are those of the same name here.")
    ] = False
    accounts: Annotated[
        dict[str, list[str] | str], Meta(description="From a name or SID on the server to who that is here.")
    ] = {}
    unix_checks: Annotated[
        bool | None, Meta(description="Whether folders above a file and Unix classes count. By default, on Samba.")
    ] = None
    hosts: Annotated[list[str], Meta(description="Patterns of further hosts to which DFS links may lead.")] = []
    timeout: Annotated[float, Meta(ge=1, description="Seconds to wait for a reply.")] = 30.0


def split_path(path: str) -> Parts:
    return tuple(filter(None, re.split(r"[/\\]", path)))


class Address(NamedTuple):
    host: str
    port: int
    parts: Parts
    """The share, and the folders in it."""
    user: str = ""

    @staticmethod
    def of(target: str) -> "Address":
        """From `smb://[[DOMAIN;]USER@]HOST[:PORT]/SHARE/FOLDER` or `\\\\HOST\\SHARE\\FOLDER`."""
        if target.startswith("\\\\"):
            target = "smb:" + quote(target.replace("\\", "/"))
        try:
            # A name may hold # or ?, and people do not escape them.
            url = urlsplit(target.replace("#", "%23").replace("?", "%3F"))
            parts = split_path(unquote(url.path))
            if url.hostname and parts and not {".", ".."}.intersection(parts):
                return Address(url.hostname, url.port or PORT, parts, unquote(url.username or "").replace(";", "\\"))
        except ValueError:
            pass
        raise UsageError(f"{target} does not name a share. Write smb://HOST/SHARE/FOLDER or '\\\\HOST\\SHARE\\FOLDER'.")

    @property
    def target(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        path = "/".join(self.parts).replace("%", "%25")
        return f"smb://{host}{'' if self.port == PORT else f':{self.port}'}/{path}"

    def unc(self, below: Parts = ()) -> str:
        return "\\\\" + "\\".join((self.host, *self.parts, *below))

    def url(self, below: Parts) -> str:
        """The form that Windows gives a UNC path as a link."""
        return "file://" + quote("/".join((self.host, *self.parts, *below)), safe="/$", errors="surrogatepass")
