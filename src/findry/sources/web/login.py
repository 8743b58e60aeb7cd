"""Signing in to a site. Credentials go to the start URL's origin alone, and to its HTTPS twin."""

import threading
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from turbohtml import Element

from findry.errors import Cause, Problem, SourceError, missing_extra
from findry.sources.connections import basic_authorisation
from findry.sources.http import Client, Credentials, Response, origin_of
from findry.sources.secrets import reveal
from findry.sources.web.pages import is_login_page, parse
from findry.sources.web.redirects import walk
from findry.sources.web.settings import SiteSettings
from findry.sources.web.urls import absolute


class Login:
    def __init__(self, client: Client, settings: SiteSettings, start: str) -> None:
        self._client, self._settings = client, settings
        self._page = absolute(settings.login_url, start) or start
        self._origins = {origin_of(start), origin_of(start).replace("http:", "https:", 1)}
        self._refusal = ""
        self.lock = threading.RLock()
        self.session = 0
        """Counts the times that the form was sent."""
        self._under_way, self._quiet = 0, threading.Condition()

    @contextmanager
    def asking(self) -> Iterator[int]:
        """Count a request that is made without the lock, and give the session in which it starts."""
        with self.lock, self._quiet:
            self._under_way += 1
            session = self.session
        try:
            yield session
        finally:
            with self._quiet:
                self._under_way -= 1
                self._quiet.notify_all()

    def begin(self) -> None:
        if self._settings.login == "form":
            self.renew()
        elif self._settings.login:
            credentials = self._credentials()
            for origin in self._origins:
                self._client.authorise(origin, credentials)

    def renew(self) -> None:
        with self.lock:
            # A late reply from the ended session could replace the cookie that the form's token belongs to.
            with self._quiet:
                self._quiet.wait_for(lambda: not self._under_way)
            # A refused password is not sent again: that would lock the account.
            self._refusal = self._refusal or self._send_form()
            self.session += 1
            if self._refusal:
                raise SourceError(Problem(Cause.CREDENTIALS, self._refusal))

    def _credentials(self) -> Credentials:
        settings = self._settings
        if settings.login == "negotiate":
            return self._negotiate
        if settings.login == "basic":
            headers = {"Authorization": basic_authorisation(settings.user, reveal(settings.password))}
        else:
            value = reveal(settings.token).strip()
            if not (value.isascii() and value.isprintable()):
                raise SourceError(f"The token in {settings.token} must be one line of ASCII.")
            if settings.login == "header" and settings.header.lower() == "authorization" and " " not in value:
                value = f"Bearer {value}"
            headers = {"Cookie" if settings.login == "cookie" else settings.header: value}
        return lambda: headers

    def _negotiate(self) -> Mapping[str, str]:
        """Return a new Kerberos token. Each request needs its own, since a replay is forbidden."""
        try:
            import gssapi  # noqa: F401
            import spnego
        except ImportError:
            raise SourceError(missing_extra("negotiate")) from None
        with self.lock:
            if self._refusal:
                raise SourceError(Problem(Cause.CREDENTIALS, self._refusal))
            try:
                token = spnego.client(
                    self._settings.user or None,
                    reveal(self._settings.password) if self._settings.password else None,
                    hostname=urlsplit(self._page).hostname or "",
                    service="HTTP",
                    protocol="kerberos",
                ).step()
            except spnego.exceptions.SpnegoError as error:
                self._refusal = f"Kerberos gave no ticket ({error}). Run kinit, or set KRB5_CLIENT_KTNAME."
                raise SourceError(Problem(Cause.CREDENTIALS, self._refusal)) from None
        return {"Authorization": "Negotiate " + b64encode(token or b"").decode()}

    def _send_form(self) -> str:
        """Sign in through the form. Return why that failed, or nothing."""
        page = self._walk(self._page)
        forms = (form for form in parse(page).select("form") if form.select_one("input[type=password i]"))
        # A form with two passwords is for registering.
        form = min(forms, key=lambda form: len(form.select("input[type=password i]")), default=None)
        if form is None:
            if self.session and page.status == 200:
                return ""  # Still signed in: it was only one page that refused us.
            return f"{self._page} leads to no password form on its origin. Set login_url to that page."
        action = absolute(form.attr("action") or "", page.url) or ""
        if not {origin_of(page.url), origin_of(action)} <= self._origins or (
            page.url.startswith("https:") and action.startswith("http:")
        ):
            return f"The form at {page.url} would send the password to another origin, so it was not sent."
        fields = _fill(form, self._settings.user, reveal(self._settings.password))
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Origin": origin_of(page.url),
            "Referer": page.url,
        }
        reply = self._client.request(action, method="POST", headers=headers, body=urlencode(fields).encode())
        if reply.location and origin_of(reply.location) in self._origins:
            reply = self._walk(reply.location)
        if reply.status >= 500:
            raise SourceError(f"signing in at {action} failed with {reply.answer}")
        if reply.status in (400, 401, 403, 422) or is_login_page(reply):
            return f"{page.url.partition('?')[0]} refused the password of {self._settings.user}."
        return ""

    def _walk(self, url: str) -> Response:
        if origin_of(url) not in self._origins:
            raise SourceError(f"login_url {url} is on another origin than the site, so no password goes there.")
        return walk(url, self._client.request, lambda to: origin_of(to) in self._origins)[-1]


def _fill(form: Element, user: str, password: str) -> list[tuple[str, str]]:
    """Return what a browser would send: hidden fields such as CSRF tokens too, and the first button."""
    fields: list[tuple[str, str]] = []
    user_field, past_password, pressed = None, False, False
    for control in form.select("input[name], button[name], select[name]"):
        attributes = control.attrs
        kind = (control.attr("type") or {"button": "submit", "select": "select"}.get(control.tag, "text")).lower()
        value = control.attr("value") or ""
        if "disabled" in attributes or kind in ("button", "reset", "file", "image"):
            continue
        if kind in ("checkbox", "radio"):
            if "checked" not in attributes:
                continue
            value = value or "on"
        elif kind == "submit":
            if pressed:
                continue
            pressed = True
        elif kind == "select" and (option := control.select_one("option[selected]") or control.select_one("option")):
            value = option.attr("value", option.text.strip()) or ""
        elif kind == "password":
            value, past_password = password, True
        elif kind in ("text", "email") and not value and not past_password:
            user_field = len(fields)
        fields.append((control.attr("name") or "", value))
    if user_field is not None:
        fields[user_field] = (fields[user_field][0], user)
    return fields
