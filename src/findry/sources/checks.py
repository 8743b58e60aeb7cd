"""The checks that a source makes for `findry doctor`."""

from collections.abc import Callable

from findry.errors import FindryError
from findry.sources.protocol import Check


def attempt(subject: str, probe: Callable[[], str], advice: str = "") -> Check:
    """Run one check. `probe` says what it found. `advice` is for when it fails."""
    try:
        return Check(subject, "ok", probe())
    except FindryError as error:
        return Check(subject, "failed", f"{str(error).rstrip('.')}. {advice}".strip())
