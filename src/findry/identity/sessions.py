"""Sessions and one-time links, each a small record named by the hash of its secret.

On one machine they are not in the catalog, where signing in would have to wait for a running sync.
"""

import secrets
import time
from collections.abc import Callable
from hashlib import sha256

import msgspec

from findry.identity.claims import Identity
from findry.store.layout import Layout
from findry.store.records import TypedRecords


class Session(msgspec.Struct, frozen=True):
    identity: Identity
    started: float
    ends: float
    sign_out_url: str = ""
    """Where the provider ends its own session."""


_SWEEP_SECONDS, _CLOCK_SKEW_SECONDS = 3600, 300


def digest(secret: str) -> str:
    """Hash a secret. Those that Findry makes are long and random, so a fast hash is enough."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class Sessions:
    def __init__(self, layout: Layout, kind: str = "sessions") -> None:
        self._records = TypedRecords(layout.records(kind), Session)
        self._swept = 0.0

    def start(self, identity: Identity, seconds: float, sign_out_url: str = "") -> str:
        """Start a session, and return its secret."""
        secret, now = secrets.token_urlsafe(32), time.time()
        if now > self._swept + _SWEEP_SECONDS:
            self._swept = now
            self.sweep()
        self._records.write(digest(secret), Session(identity, now, now + seconds, sign_out_url))
        return secret

    def find(self, secret: str) -> Session | None:
        session = self._records.read(digest(secret))
        # One that started in the future was made while the clock was wrong, and would last too long.
        return session if session and session.started - _CLOCK_SKEW_SECONDS < time.time() < session.ends else None

    def end(self, secret: str) -> Session | None:
        """End a session. Of several callers with the same secret, only one gets the session."""
        session = self.find(secret)
        return session if self._records.remove(digest(secret)) else None

    def sweep(self, is_unwanted: Callable[[Identity], bool] = lambda _: False) -> int:
        """Remove the sessions that are over, and those of unwanted people. Gives the number of the latter."""
        removed = self._records.remove_where(lambda each: each.ends < time.time() or is_unwanted(each.identity))
        return sum(is_unwanted(each.identity) for each in removed)
