"""Secrets in settings. They are references, so that findry.toml and messages never hold the value."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from findry.errors import Cause, Problem, SourceError, UsageError

Secret = Annotated[str, Meta(pattern=r"^(env:.+|file:.+)?$")]
"""`env:NAME`, `file:PATH`, or empty for none. Loading refuses anything else, without repeating it."""

_PASSWORD_IN_URL = re.compile(r"^[\w+.-]+://[^/:\[]*:(?!\d*(?:[/?#]|$)).*@|^[\w+.-]+://[^/\[]*:[^/]*@")
_HOW = "Put it in an environment variable or a file, and give env:NAME or file:PATH as the setting."


def reveal(reference: str) -> str:
    """Return the secret itself. It is read on each call, so that a rotated one is picked up."""
    kind, _, place = reference.partition(":")
    if kind == "env":
        value, missing = os.environ.get(place, ""), f"The environment variable {place} is not set, or empty."
    elif kind == "file":
        value, missing = _read(place), f"The secret file {place} is empty."
    else:
        raise UsageError(f"A secret cannot be written into the settings. {_HOW}")
    if not (value := value.rstrip("\r\n")):
        raise SourceError(Problem(Cause.NO_SECRET, missing))
    return value


def refuse_password(url: str) -> None:
    """Raise if a URL holds a password. Call it on each URL in settings, before that is stored or printed."""
    if _PASSWORD_IN_URL.match(url.strip()):
        raise UsageError(f"A password cannot be part of a URL, which is stored and shown. {_HOW}")


def is_loopback(host: str | None) -> bool:
    """Whether a secret that is sent there in the clear stays on this machine."""
    try:
        return ip_address((host or "").strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _read(path: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SourceError(
            Problem(Cause.NO_SECRET, f"The secret file {path} cannot be read: {error.strerror}.")
        ) from None
    except UnicodeError:
        raise SourceError(f"The secret file {path} is not UTF-8 text. Save it as UTF-8.") from None
