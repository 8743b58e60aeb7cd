"""Signing in at an OpenID Connect provider, by the authorisation code flow with PKCE."""

import re
import secrets
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode

import msgspec
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from findry.access.rules import reader_principal
from findry.errors import FindryError, SourceError
from findry.identity.claims import Identity, Refused
from findry.identity.sessions import digest
from findry.identity.settings import ProviderSettings
from findry.sources.connections import basic_authorisation
from findry.sources.http import Client, HttpSettings
from findry.sources.secrets import reveal

T = TypeVar("T")
_PUBLIC_KEY_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
_CLOCK_SKEW_SECONDS = 120
_GOOGLE = ("https://accounts.google.com", "accounts.google.com")
_OBJECT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class _Metadata(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""
    end_session_endpoint: str = ""
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class _Grant(msgspec.Struct):
    id_token: str
    access_token: str


class Attempt:
    """One trip to the provider. All its values derive from a secret that only the browser keeps."""

    def __init__(self, secret: str = "") -> None:
        self.secret = secret or secrets.token_urlsafe(32)
        self.state, self.nonce, self.verifier = (digest(f"{use}:{self.secret}") for use in ("state", "nonce", "pkce"))


class Provider:
    def __init__(self, settings: ProviderSettings, root: Path, redirect_uri: str) -> None:
        self._settings, self._redirect_uri = settings, redirect_uri
        ca_file = str(root / Path(settings.ca_file).expanduser()) if settings.ca_file else ""
        self._http = HttpSettings(target=settings.issuer, ca_file=ca_file, timeout=10)
        self._metadata = self._fetch(f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration", _Metadata)
        if self._metadata.issuer.rstrip("/") != settings.issuer.rstrip("/"):
            raise FindryError(
                f"The provider at {settings.issuer} calls itself {self._metadata.issuer}. Set that as the issuer."
            )

    def sign_in_url(self, attempt: Attempt) -> str:
        url: str = prepare_grant_uri(
            self._metadata.authorization_endpoint,
            self._settings.client_id,
            "code",
            self._redirect_uri,
            list(dict.fromkeys(["openid", *self._settings.scopes])),
            attempt.state,
            nonce=attempt.nonce,
            code_challenge=create_s256_code_challenge(attempt.verifier),
            code_challenge_method="S256",
        )
        return url

    def finish(self, attempt: Attempt, code: str) -> tuple[Identity, str]:
        """Return who signed in, and the URL that signs them out at the provider, if it has one."""
        grant = self._redeem(attempt, code)
        claims = self._verified(attempt, grant)
        # Many providers keep the address or the groups out of the token, and Okta leaves out `email_verified`.
        # Entra's user info has nothing to add.
        wanted = {"email", "email_verified", self._settings.groups_claim, self._settings.login_claim or "sub"}
        if self._metadata.userinfo_endpoint and not wanted <= claims.keys() and not _is_entra(claims):
            bearer = {"authorization": f"Bearer {grant.access_token}"}
            more = self._fetch(self._metadata.userinfo_endpoint, dict[str, Any], bearer)
            if more.get("sub") != claims["sub"]:
                raise FindryError("The provider's user info is about someone other than its token.")
            # An address and the word that it is verified must come from the same place.
            if "email" in claims and str(claims["email"]).lower() != str(more.get("email")).lower():
                more.pop("email_verified", None)
            claims = more | claims
        return identity_from(claims, self._settings), self._sign_out_url(grant)

    def _sign_out_url(self, grant: _Grant) -> str:
        """Return the provider's URL for signing out. It names no way back, since an unregistered one is refused."""
        if not (endpoint := self._metadata.end_session_endpoint).startswith(("https://", "http://")):
            return ""
        hints = urlencode({"id_token_hint": grant.id_token, "client_id": self._settings.client_id})
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{hints}"

    def _redeem(self, attempt: Attempt, code: str) -> _Grant:
        settings, headers = self._settings, {"content-type": "application/x-www-form-urlencoded"}
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": self._redirect_uri}
        form["code_verifier"] = attempt.verifier
        secret = reveal(settings.client_secret) if settings.client_secret else ""
        if secret and "client_secret_basic" in self._metadata.token_endpoint_auth_methods_supported:
            headers["authorization"] = basic_authorisation(quote_plus(settings.client_id), quote_plus(secret))
        else:
            form |= {"client_id": settings.client_id} | ({"client_secret": secret} if secret else {})
        return self._fetch(self._metadata.token_endpoint, _Grant, headers, urlencode(form).encode())

    def _verified(self, attempt: Attempt, grant: _Grant) -> dict[str, Any]:
        expected = {"iss": self._metadata.issuer, "aud": self._settings.client_id}
        try:
            keys = KeySet.import_key_set(self._fetch(self._metadata.jwks_uri, Any))  # type: ignore[arg-type]
            registry = JWSRegistry(algorithms=_PUBLIC_KEY_ALGORITHMS, strict_check_header=False)
            token = jwt.decode(grant.id_token, keys, registry=registry)
            CodeIDToken(
                token.claims,
                token.header,
                {name: {"essential": True, "value": value} for name, value in expected.items()},
                {"nonce": attempt.nonce, "client_id": expected["aud"], "access_token": grant.access_token},
            ).validate(leeway=_CLOCK_SKEW_SECONDS)
        except (JoseError, ValueError) as error:
            raise FindryError(f"The provider's ID token is not valid: {error}") from None
        return token.claims

    def _fetch(self, url: str, type_: type[T], headers: dict[str, str] | None = None, body: bytes | None = None) -> T:
        try:
            with closing(Client(self._http)) as client:
                response = client.request(url, method="POST" if body else "GET", headers=headers, body=body)
            if response.status != 200:
                raise SourceError(f"it answered {response.answer}: {response.body[:200]!r}")
            return msgspec.json.decode(response.body, type=type_)
        except (SourceError, msgspec.DecodeError) as error:
            raise FindryError(f"The sign-in provider failed at {url}: {error}") from None


def identity_from(claims: dict[str, Any], settings: ProviderSettings) -> Identity:
    """Make an identity of the claims. Only a verified address counts, and only the login claim that was set."""
    email = str(claims.get("email") or "").lower()
    verdicts = {str(claims[name]).lower() for name in ("email_verified", "xms_edov") if name in claims}
    # Anyone can open a Google account with an address that they once had. Google vouches only for those that it hosts.
    if claims.get("iss") in _GOOGLE and not claims.get("hd") and not email.endswith("@gmail.com"):
        verdicts.add("false")
    address = email if "@" in email and verdicts and verdicts <= {"true", "1"} else ""
    if not settings.login_claim:
        login = address or f"oidc:{claims['sub']}"
    elif not (login := str(claims.get(settings.login_claim) or "")):
        raise Refused(f"The provider did not send the claim {settings.login_claim}, which holds the login.")
    elif login.lower() == email and not address and (verdicts or settings.login_claim == "email"):
        raise Refused(f"The provider has not verified the address {email}.")
    listed = claims.get(settings.groups_claim) or []
    # Keycloak gives groups as paths.
    groups = [str(each).removeprefix("/") for each in (listed if isinstance(listed, list) else [listed])]
    principals = [reader_principal(f"group:{each}") for each in groups]
    if _is_entra(claims):
        principals += [f"entra:{each.lower()}" for each in (str(claims["oid"]), *groups) if _OBJECT_ID.fullmatch(each)]
    left_out = settings.groups_claim in (claims.get("_claim_names") or ()) or bool(claims.get("hasgroups"))
    return Identity("provider", login, address, tuple(principals), needs_directory=left_out, subject=str(claims["sub"]))


def _is_entra(claims: dict[str, Any]) -> bool:
    return "oid" in claims and "tid" in claims
