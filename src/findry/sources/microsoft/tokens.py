"""The app's tokens, which MSAL gets and renews through Findry's own HTTP client."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import ada_url

from findry.errors import Cause, Denied, Problem, SourceError, missing_extra
from findry.sources.http import Client
from findry.sources.microsoft.settings import AppSettings
from findry.sources.secrets import reveal

_PASSING = ("temporarily_unavailable", "server_error")


@dataclass
class _Reply:
    status_code: int
    text: str
    headers: Mapping[str, str]


class _Transport:
    """The part of `requests` that MSAL calls."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def get(self, url: str, params: Any = None, headers: Any = None, **_: object) -> _Reply:
        return self._send("GET", url, params, headers or {}, None)

    def post(self, url: str, params: Any = None, data: Any = None, headers: Any = None, **_: object) -> _Reply:
        form = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
        return self._send("POST", url, params, form, urlencode(data or {}).encode())

    def _send(self, method: str, url: str, params: Any, headers: Mapping[str, str], body: bytes | None) -> _Reply:
        url = ada_url.normalize_url(f"{url}?{urlencode(params)}" if params else url)
        response = self._client.request(url, method=method, headers=headers, body=body)
        if response.status >= 500 or response.status in (408, 429):
            raise SourceError(f"Microsoft Entra answered {response.answer}")
        return _Reply(response.status, response.body.decode(errors="replace"), response.headers)


class Tokens:
    def __init__(self, settings: AppSettings, client: Client) -> None:
        self._settings, self._client = settings, client
        self._lock = threading.Lock()

    def header(self, resource: str, refused: str = "") -> str:
        """Return the header for this service. A token that it has `refused` is replaced, once for all threads."""
        with self._lock:
            if (header := self._acquire(resource)) == refused:
                self._application.remove_tokens_for_client()
                header = self._acquire(resource)
            return header

    def roles(self, resource: str) -> set[str] | None:
        """The rights that the token names. None if it does not tell: its form is the service's own affair."""
        token = self.header(resource).removeprefix("Bearer ")
        import jwt

        try:
            return set(jwt.decode(token, options={"verify_signature": False}).get("roles", ()))
        except jwt.InvalidTokenError:
            return None

    def _acquire(self, resource: str) -> str:
        try:
            result = self._application.acquire_token_for_client([f"{resource}/.default"])
        except ValueError:
            raise SourceError(f"Microsoft Entra at {self._settings.login_url} gave no token") from None
        if "access_token" not in result:
            cause = str(result.get("error_description") or result.get("error")).partition("Trace ID")[0].strip()
            if result.get("error") in _PASSING:
                raise SourceError(f"Microsoft Entra cannot give a token just now: {cause}")
            raise Denied(Problem(Cause.CREDENTIALS, f"Microsoft Entra refused the app's credentials: {cause}"))
        return f"Bearer {result['access_token']}"

    @cached_property
    def _application(self) -> Any:
        try:
            import msal
        except ImportError:
            raise SourceError(missing_extra("microsoft")) from None
        settings, credential = self._settings, self._credential()
        try:
            return msal.ConfidentialClientApplication(
                settings.client_id,
                credential,
                authority=f"{settings.login_url.rstrip('/')}/{settings.tenant_name}",
                http_client=_Transport(self._client),
                instance_discovery=False,
            )
        except (ValueError, KeyError):
            where = f"{settings.login_url} knows no tenant {settings.tenant_name}"
            raise SourceError(f"{where}. Set `tenant` to the directory (tenant) ID.") from None

    def _credential(self) -> str | dict[str, str]:
        settings = self._settings
        if not settings.client_id or not (settings.certificate or settings.client_secret):
            raise SourceError("Name the app registration: --set client_id=ID --set certificate=file:PATH")
        if settings.certificate:
            return _certificate(reveal(settings.certificate))
        if settings.reads_sites:
            raise SourceError(
                "SharePoint tells permissions only to an app with a certificate, not to one with a client secret. "
                "Set `certificate`, or read mail alone with sharepoint=false and onedrive=false."
            )
        return reveal(settings.client_secret)


def _certificate(pem: str) -> dict[str, str]:
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization

    try:
        serialization.load_pem_private_key(pem.encode(), None)
        public = x509.load_pem_x509_certificate(pem.encode()).public_bytes(serialization.Encoding.PEM)
    except (ValueError, TypeError):
        raise SourceError(
            "The secret in `certificate` must be PEM text with both the certificate and its private key, "
            "without a passphrase."
        ) from None
    # MSAL sends `public_certificate` to the server, so the key must be no part of it.
    return {"private_key": pem, "public_certificate": public.decode()}
