"""The assistants that people have connected by OAuth: their grants, codes and tokens.

Like sessions, these are small records, named by the hash of their secret. They never wait for a sync, and no restore
brings them back. A grant is written once, so a renewal that races with its revocation cannot revive it.
"""

import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from findry.access.viewers import Viewer, key_name
from findry.identity import audit
from findry.identity.claims import Identity, Refused
from findry.identity.sessions import digest
from findry.store.records import TypedRecords
from findry.store.store import Store

if TYPE_CHECKING:
    from findry.identity.directory import Directory


ACCESS_SECONDS, IDLE_DAYS, MOST_DAYS, MOST_PER_PERSON = 3600, 30, 365, 20
_CODE_SECONDS, _RETRY_SECONDS, _SWEEP_SECONDS, _DAY = 300, 60, 3600, 86_400


class Assistant(Struct, frozen=True):
    client_id: str
    name: str
    """What it calls itself. Nobody has checked this."""
    place: str
    """Where its access is delivered: a host, `localhost`, or a program's own scheme such as `cursor:`."""


class Grant(Struct, frozen=True):
    assistant: Assistant
    identity: Identity
    holder: str
    """The person's `Viewer.key`."""
    time: float

    def __str__(self) -> str:
        return f"{self.assistant.name} at {self.assistant.place}, for {key_name(self.holder)}"


class Consent(Struct, frozen=True):
    """A grant that waits for the assistant to bring its code."""

    grant: Grant
    challenge: str
    redirect_uri: str
    names_redirect_uri: bool

    @property
    def ends(self) -> float:
        return self.grant.time + _CODE_SECONDS


class Connection(NamedTuple):
    key: str
    grant: Grant
    connected: datetime
    renewed: datetime


class TokenPair(NamedTuple):
    access: str
    refresh: str


class _Token(Struct, frozen=True):
    is_refresh: bool
    generation: int
    ends: float


class _Renewal(Struct, frozen=True):
    generation: int
    time: float


class _Vouching(Struct, frozen=True):
    """What a provider or proxy last said of a person."""

    identity: Identity
    time: float


class Assistants:
    """All tokens of one grant start with the same secret, whose hash is the grant's key."""

    def __init__(self, store: Store, directory: "Directory") -> None:
        self._store, self._directory, self._swept = store, directory, 0.0
        self._grants = TypedRecords(store.layout.records("assistants"), Grant)
        self._consents = TypedRecords(store.layout.records("assistant-codes"), Consent)
        self._tokens = TypedRecords(store.layout.records("assistant-tokens"), _Token)
        self._renewals = TypedRecords(store.layout.records("assistant-renewals"), _Renewal)
        self._vouchings = TypedRecords(store.layout.records("assistant-sign-ins"), _Vouching)

    def allow(
        self, identity: Identity, assistant: Assistant, challenge: str, redirect_uri: str, names_redirect_uri: bool
    ) -> str:
        """Note a person's consent. Return the code that the assistant exchanges for tokens."""
        identity = self._directory.anchored(identity)
        grant = Grant(assistant, identity, self._directory.admit(identity).viewer.key, time.time())
        code = secrets.token_urlsafe(32)
        with audit.recording(self._store, "allow assistant", str(grant)):
            if _needs_vouching(identity):
                self._vouchings.write(_person(identity), _Vouching(identity, grant.time))
            self._consents.write(digest(code), Consent(grant, challenge, redirect_uri, names_redirect_uri))
        return code

    def consent(self, code: str) -> Consent | None:
        return self._consents.read(digest(code))

    def connect(self, code: str) -> TokenPair | None:
        """Exchange a code for the first tokens. Of several callers with the same code, only one gets them."""
        consent = self.consent(code)
        if not consent or not self._consents.remove(digest(code)):
            return None
        grant, family = consent.grant, "findry_" + secrets.token_urlsafe(18)
        with audit.LoggedAction(self._store, "connect assistant", str(grant), key_name(grant.holder)):
            tokens = self._issue(family, 0)
            self._grants.write(digest(family), grant)
        theirs = [each for each in self.all() if each.grant.holder == grant.holder]
        for each in theirs[MOST_PER_PERSON:]:
            self.revoke(each.key, "it was the least used of too many")
        return tokens if self.identity(digest(family)) else None

    def find(self, access_token: str) -> tuple[Grant, Identity] | None:
        """Return the grant of an access token, and whom it acts for now."""
        token, key = self._token(access_token), key_of(access_token)
        if token and not token.is_refresh and (grant := self._grants.read(key)) and (identity := self.identity(key)):
            return grant, identity
        return None

    def grant_of(self, secret: str) -> Grant | None:
        """Return the grant that a token came from, whether or not the token still works."""
        return self._grants.read(key_of(secret))

    def renew(self, refresh_token: str) -> TokenPair | None:
        """Exchange a refresh token for new tokens. One that comes again later was copied, and ends its grant."""
        key, token, now = key_of(refresh_token), self._token(refresh_token), time.time()
        if not (last := self._renewals.read(key)) or (token and not token.is_refresh) or not self.identity(key):
            return None
        # A reply may be lost, and two windows of one assistant may renew at once.
        if token and token.generation == last.generation - 1 and now < last.time + _RETRY_SECONDS:
            return self._issue(_family(refresh_token), last.generation, is_retry=True)
        if not token or token.generation != last.generation:
            self.revoke(key, "an old refresh token was used again")
            return None
        tokens = self._issue(_family(refresh_token), last.generation + 1)
        self._tokens.write(digest(refresh_token), replace(token, ends=now + _RETRY_SECONDS))
        return tokens

    def identity(self, key: str) -> Identity | None:
        """Return whom a grant acts for, or None if it does not work now. One whose person is refused ends for good."""
        grant, sign_in = self._grants.read(key), self._directory.sign_in
        if (
            not grant
            or _is_over(grant, self._renewals.read(key))
            or not sign_in.allows_assistant(grant.assistant.place)
        ):
            return None
        identity = grant.identity
        if _needs_vouching(identity):
            last = self._vouchings.read(_person(identity))
            is_set_up = sign_in.oidc if identity.issuer == "provider" else sign_in.proxy_header
            if not is_set_up or not last or time.time() > last.time + sign_in.assistant_hours * 3600:
                return None
            identity = last.identity
        try:
            self._directory.admit(identity)
        except Refused as refusal:
            self.revoke(key, str(refusal))
            return None
        return identity

    def vouch(self, identity: Identity) -> None:
        """Give a person's assistants the groups with which the person has just signed in."""
        if _needs_vouching(identity) and self._vouchings.read(_person(identity)):
            self._vouchings.write(_person(identity), _Vouching(identity, time.time()))

    def all(self) -> list[Connection]:
        """List the grants, the last renewed first."""
        found = [
            Connection(key, grant, *(datetime.fromtimestamp(each.time, UTC) for each in (grant, last)))
            for key, grant in self._grants.items()
            if (last := self._renewals.read(key)) and not _is_over(grant, last)
        ]
        return sorted(found, key=lambda each: each.renewed, reverse=True)

    def of(self, viewer: Viewer) -> list[Connection]:
        # A proxy's user could be called `owner`.
        same_kind = (each for each in self.all() if (each.grant.identity.issuer == "owner") == viewer.is_owner)
        return [each for each in same_kind if viewer.owns(each.grant.holder)]

    def revoke(self, key: str, reason: str = "") -> None:
        """End a grant with all its tokens. With a `reason`, it is Findry's doing and not the caller's."""
        if grant := self._grants.read(key):
            detail, actor = (f"{grant}: {reason}", "findry") if reason else (str(grant), "")
            with audit.LoggedAction(self._store, "revoke assistant", detail, actor):
                self._grants.remove(key)
                self._renewals.remove(key)

    def revoke_where(self, is_unwanted: Callable[[Identity], bool]) -> int:
        """End the grants and codes of some people. Return the number of grants."""
        self._consents.remove_where(lambda consent: is_unwanted(consent.grant.identity))
        keys = [key for key, grant in self._grants.items() if is_unwanted(grant.identity)]
        for key in keys:
            self.revoke(key)
        return len(keys)

    def _token(self, secret: str) -> _Token | None:
        token = self._tokens.read(digest(secret))
        return token if token and time.time() < token.ends else None

    def _issue(self, family: str, generation: int, is_retry: bool = False) -> TokenPair:
        now = time.time()
        if now > self._swept + _SWEEP_SECONDS:
            self._swept = now
            self._sweep(now)
        tokens = TokenPair(*(f"{family}.{secrets.token_urlsafe(32)}" for _ in range(2)))
        self._tokens.write(digest(tokens.access), _Token(False, generation, now + ACCESS_SECONDS))
        self._tokens.write(digest(tokens.refresh), _Token(True, generation, now + IDLE_DAYS * _DAY))
        if not is_retry:
            self._renewals.write(digest(family), _Renewal(generation, now))
        return tokens

    def _sweep(self, now: float) -> None:
        for key, grant in self._grants.items():
            if _is_over(grant, self._renewals.read(key)):
                self.revoke(key, "it expired")
        self._consents.remove_where(lambda consent: consent.ends < now)
        self._tokens.remove_where(lambda token: token.ends < now)
        self._renewals.remove_where(lambda last: last.time + IDLE_DAYS * _DAY < now)
        self._vouchings.remove_where(lambda last: last.time + MOST_DAYS * _DAY < now)


def key_of(token: str) -> str:
    return digest(_family(token))


def _family(token: str) -> str:
    return token.partition(".")[0]


def _is_over(grant: Grant, last: _Renewal | None) -> bool:
    return not last or time.time() > min(grant.time + MOST_DAYS * _DAY, last.time + IDLE_DAYS * _DAY)


def _needs_vouching(identity: Identity) -> bool:
    """Tell whether Findry learns only at a sign-in that this person has left, or has lost a group."""
    return identity.issuer == "provider" or (identity.issuer == "proxy" and not identity.entry_id)


def _person(identity: Identity) -> str:
    return digest(f"{identity.issuer} {identity.subject or identity.login}")
