"""Errors meant for people: each says what happened, where, and what to do."""

from enum import StrEnum
from typing import Self


class Cause(StrEnum):
    """Why a document, an item or a source was not read whole. Decisions rest on this, never on a message."""

    OTHER = ""
    DAMAGED = "damaged"
    ENCRYPTED = "encrypted"
    """What was indexed before it was encrypted is withdrawn."""
    CUT = "cut"
    """It was read up to a limit, and the rest is missing."""
    NO_TEXT = "no text"
    UNKNOWN_FORMAT = "unknown format"
    NOT_INSTALLED = "not installed"
    """It needs an extra or a program, and is read again when something has been installed."""
    INTERRUPTED = "interrupted"
    """The machine failed, not the file: no room, or a disk's fault. The next sync tries again."""
    DENIED = "denied"
    """The repository will not give this item, or will not list this source."""
    CREDENTIALS = "credentials"
    """The repository does not accept the source's credentials."""
    NO_SECRET = "no secret"
    """This process cannot read the credentials, so the repository was not asked."""
    REDIRECT = "redirect"
    """It leads to a URL that is not crawled, which its message names."""


_MESSAGES = {
    Cause.DAMAGED: "it is damaged",
    Cause.ENCRYPTED: "it is encrypted",
    Cause.CUT: "only its start is indexed",
    Cause.NO_TEXT: "it has no text",
    Cause.UNKNOWN_FORMAT: "Findry does not read its format",
}


class Problem(str):
    """A message that carries its cause. Use it wherever a problem or a reason is given as text.

    `Problem(Cause.ENCRYPTED)` has the usual message, and `Problem(Cause.CUT, "only its first page is read")` its own.
    """

    cause: Cause

    def __new__(cls, cause: Cause, message: str = "") -> Self:
        problem = super().__new__(cls, message or _MESSAGES.get(cause, cause))
        problem.cause = cause
        return problem

    def __reduce__(self) -> tuple[type[Self], tuple[Cause, str]]:
        return type(self), (self.cause, str(self))


def missing_extra(name: str, subject: str = "This source") -> Problem:
    """Say that something needs one of the package's extras, and how to install it."""
    return Problem(Cause.NOT_INSTALLED, f"{subject} needs an extra: pip install 'findry[{name}]'")


def cause_of(message: str) -> Cause:
    """Return the cause of a `Problem`. Plain text has none."""
    return message.cause if isinstance(message, Problem) else Cause.OTHER


class FindryError(Exception):
    """The job could not be done. The command line exits with 1."""

    @property
    def problem(self) -> Problem:
        """The message, with the cause of the `Problem` that it was raised with, or of the error that it rewords."""
        cause = cause_of(self.args[0]) if self.args else Cause.OTHER
        if not cause and isinstance(self.__context__, FindryError):
            cause = self.__context__.problem.cause
        return Problem(cause, str(self))


class UsageError(FindryError):
    """The request itself is wrong. The command line exits with 2."""


class NoSuchDocument(UsageError):
    """A hidden document is refused in the same words as a missing one."""

    def __init__(self) -> None:
        super().__init__("There is no such document, or it is not one that you may read.")


class SourceError(FindryError):
    """A repository, or one item in it, cannot be reached. What was indexed from it stays."""


class Denied(SourceError):
    """A repository that is otherwise well refuses this item. Its stored copy is then for the owner alone."""


class Unreadable(FindryError):
    """Bytes cannot be turned into text: encrypted, damaged, or past a limit."""


class SettingsError(UsageError):
    """findry.toml is wrong. The message is for the owner, not for visitors."""


class Busy(FindryError):
    """Another process is changing the workspace. Nothing was done."""
