"""Puts into words what the machine or the database raised through no fault of the program."""

import errno
import sys

_FULL = "Make room and run it again. Nothing that was stored is lost."
_DISK_FULL = "53100"
"""PostgreSQL's code."""
_DAMAGED = "The catalog is damaged ({}). Put a backup in its place: findry restore FILE --replace"


def is_out_of_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_failed_write(error: BaseException) -> bool:
    """Tell whether the disk or the catalog could not take what was written."""
    cause = getattr(error, "orig", None)
    is_refused = getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
    return is_out_of_room(error) or is_refused or getattr(cause, "sqlstate", "") == _DISK_FULL


def explain(error: BaseException) -> str | None:
    """Put a failure of the disk or database in plain words. A fault of the program gives None."""
    if isinstance(error, OSError):
        cause = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
        return f"{cause} {_FULL}" if is_out_of_room(error) else cause
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    return _explain_database(error) if "sqlalchemy" in sys.modules else None


def _explain_database(error: BaseException) -> str | None:
    from sqlalchemy.exc import DBAPIError

    if not isinstance(error, DBAPIError):
        return None
    # Not the error itself, which quotes the statement and with it the text of documents.
    cause, code = str(error.orig).strip(), getattr(error.orig, "sqlite_errorname", "")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return _DAMAGED.format(cause)
    if is_failed_write(error):
        return f"The catalog cannot be used ({cause}). If the disk is full: {_FULL}"
    return f"The catalog cannot be used: {cause}"
