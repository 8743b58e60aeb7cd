"""Reporting each incident once, by webhook and by e-mail."""

import logging
import smtplib
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from threading import Event, Thread
from urllib.parse import unquote, urlsplit

import msgspec
import urllib3

from findry.administration.incidents import Incident, incidents
from findry.administration.query_log import forget_old
from findry.administration.secret_files import delete_unused_secrets
from findry.administration.settings import AlertSettings, alert_settings
from findry.answers import conversations
from findry.core import Core
from findry.errors import Busy, FindryError, SettingsError
from findry.sources.secrets import reveal

_log = logging.getLogger("findry")
_LOOK_SECONDS, _WAIT_SECONDS = 60, 10


class Alerts:
    """Sends each incident once. What was sent is recorded for other nodes, and kept in memory for a full disk."""

    def __init__(self, workspace: Core) -> None:
        self._workspace, self._records = workspace, workspace.layout.records("alerts")
        self._sent: set[tuple[str, str]] = set()
        self._is_recorded = True
        self._settings = AlertSettings()

    def report(self) -> list[str]:
        """Deliver new alerts, and return the errors of delivery. The next call tries those again."""
        with suppress(Busy), self._workspace.layout.lock("alerts", "Another process is reporting."):
            if self._is_recorded:
                with suppress(OSError, msgspec.DecodeError):
                    self._sent = msgspec.json.decode(self._records.read("sent") or b"[]", type=set[tuple[str, str]])
            return self._report()
        return []

    def _incidents(self) -> list[Incident]:
        try:
            return incidents(self._workspace, disk_was_filling=any(key.startswith("disk") for _, key in self._sent))
        except (SettingsError, FileNotFoundError):
            return [Incident("settings", "", "findry.toml cannot be read, so every search is refused.")]

    def _report(self) -> list[str]:
        # A mistake in the settings is reported through the last ones that were right.
        with suppress(SettingsError, OSError):
            self._settings = alert_settings(self._workspace.settings)
        settings, before, errors = self._settings, self._sent, []
        current = {each.key: each for each in self._incidents()}
        self._sent = {(channel, key) for channel, key in before if key in current}
        for channel, send in _CHANNELS.items():
            try:
                for key, incident in current.items():
                    if getattr(settings, channel) and (channel, key) not in self._sent:
                        send(settings, incident)
                        self._sent.add((channel, key))
            except (OSError, ValueError, FindryError) as error:
                errors.append(f"An alert could not be sent by {channel}: {error}")
        if self._sent != before or not self._is_recorded:
            self._is_recorded = False
            with suppress(OSError):
                self._records.write("sent", msgspec.json.encode(self._sent))
                self._is_recorded = True
        return errors


def _post(settings: AlertSettings, incident: Incident) -> None:
    url = settings.webhook if settings.webhook.startswith("http") else reveal(settings.webhook)
    body = {"text": f"Findry: {incident.text}", "kind": incident.kind, "source": incident.source}
    try:
        status = urllib3.request("POST", url, json=body, timeout=_WAIT_SECONDS, retries=False, redirect=False).status
    except urllib3.exceptions.HTTPError as error:
        # The error would quote the URL, which is often the secret.
        raise FindryError(f"it cannot be reached ({type(error).__name__})") from None
    if status >= 300:
        raise FindryError(f"it answered {status}")


def _mail(settings: AlertSettings, incident: Incident) -> None:
    message, url = EmailMessage(), urlsplit(settings.smtp)
    message["From"], message["To"] = settings.sender, ", ".join(settings.to)
    message["Subject"], message["Date"] = f"Findry: {incident.text}", formatdate()
    message["Message-ID"] = make_msgid(domain="findry.invalid")
    message.set_content(f"{incident.text}\n\nFor the details, run: findry status\n")
    host, trust = url.hostname or "", ssl.create_default_context()
    with (
        smtplib.SMTP_SSL(host, url.port or 465, timeout=_WAIT_SECONDS, context=trust)
        if url.scheme == "smtps"
        else smtplib.SMTP(host, url.port or 25, timeout=_WAIT_SECONDS)
    ) as server:
        if url.username:
            if url.scheme == "smtp":
                server.starttls(context=trust)
            server.login(unquote(url.username), reveal(settings.password))
        server.send_message(message)


_CHANNELS: dict[str, Callable[[AlertSettings, Incident], None]] = {"webhook": _post, "smtp": _mail}


def send_test_alert(settings: AlertSettings) -> dict[str, str]:
    """Return each channel that is set, with the error of delivery if there was one."""
    errors = {channel: "" for channel in _CHANNELS if getattr(settings, channel)}
    for channel in errors:
        try:
            _CHANNELS[channel](settings, Incident("settings", "", "This is a test. Alerts will come here."))
        except (OSError, ValueError, FindryError) as error:
            errors[channel] = f"A test alert could not be sent: {error}."
    return errors


@contextmanager
def watching(workspace: Core) -> Iterator[None]:
    """Report incidents and delete what has expired, every minute. It has its own thread, since a sync may hang."""
    stopping, alerts = Event(), Alerts(workspace)

    def watch() -> None:
        reported: list[str] = []
        while not stopping.is_set():
            try:
                errors = [*alerts.report(), *workspace.source_faults().values()]
                forget_old(workspace)
                delete_unused_secrets(workspace)
                conversations.forget_old(workspace.layout)
            except Exception as error:
                errors = [f"The workspace cannot be checked fully: {error}"]
            if errors and errors != reported:
                _log.error("%s", " ".join(errors))
            reported = errors
            stopping.wait(_LOOK_SECONDS)

    Thread(target=watch, name="alerts", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
