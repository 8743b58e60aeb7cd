"""Trying settings out before they are saved. Nothing here changes the workspace."""

import os
import socket
import ssl
from collections.abc import Iterator
from ipaddress import ip_address, ip_network
from pathlib import Path
from tempfile import TemporaryFile

from findry.access.rules import reader_principal
from findry.access.viewers import Viewer
from findry.administration.alerts import send_test_alert
from findry.administration.backups import backup_settings
from findry.administration.server_settings import ServerSettings
from findry.administration.settings import administration_settings, alert_settings
from findry.errors import FindryError
from findry.identity.claims import Identity
from findry.identity.settings import DirectorySettings, SignInSettings, is_among
from findry.settings import Settings, convert
from findry.sources.checks import attempt
from findry.sources.protocol import Check
from findry.sources.secrets import reveal
from findry.text.display import counted


def try_address(draft: Settings, root: Path) -> Iterator[Check]:
    server = convert(draft.server, ServerSettings, "[server]")
    try:
        family, *_, address = socket.getaddrinfo(server.listen, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as probe:
            probe.bind(address)
    except (OSError, UnicodeError):
        yield Check("listening", "failed", f"{server.listen} is not an address of this machine.")
        return
    if server.certificate:
        certificate, key = (root / os.path.expanduser(each) for each in (server.certificate, server.key))
        try:
            # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key if server.key else None, "")
            yield Check("certificate", "ok", "It fits its key.")
        except OSError as error:
            yield Check("certificate", "failed", f"The certificate and its key cannot be used: {error.strerror}.")
    elif not server.is_https and not ip_address(address[0]).is_loopback:
        yield Check("HTTPS", "warning", "Without it, passwords and results cross the network in the clear.")


def try_provider(draft: Settings, root: Path) -> Iterator[Check]:
    from findry.identity.openid import Provider

    if provider := convert(draft.sign_in, SignInSettings, "[sign_in]").oidc:

        def ask() -> str:
            if provider.client_secret:
                reveal(provider.client_secret)
            Provider(provider, root, "")
            return f"{provider.issuer} answers"

        yield attempt("provider", ask)


def try_directory(draft: Settings, root: Path, login: str = "", password: str = "") -> Iterator[Check]:
    """Read the directory and, given a login and password, sign that person in."""
    if not (settings := convert(draft.directory, DirectorySettings, "[directory]")).url:
        return
    from findry.identity.ldap import Ldap

    ldap = Ldap(settings, root)

    def read() -> str:
        if not (staff := ldap.staff()):
            raise FindryError(f"{settings.url} shows nobody. Check `base`, and the rights of `user`")
        # Listing people takes fewer rights than reading their groups.
        ldap.person(staff[0].login)
        return f"{len(staff):,} people at {settings.url}"

    yield (reading := attempt("directory", read))
    if login and reading.state == "ok":
        if (person := ldap.authenticate(login, password)) and not person.is_disabled:
            yield from admission(draft, Viewer.signed_in(person.login, *person.principals))
        else:
            yield Check("sign-in", "failed", f"The directory does not accept {login} with this password.")


def try_proxy(draft: Settings, root: Path, peer: str, names: list[str]) -> Iterator[Check]:
    """Judge the request that brought the form, which came from `peer` with these values in the header."""
    header, proxies = draft.sign_in["proxy_header"], convert(draft.server, ServerSettings, "[server]").proxies
    if not any(ip_address(peer) in ip_network(each) for each in proxies):
        yield Check("proxy", "failed", f"This page came from {peer}, which is not an address of the proxy.")
    elif len(names) != 1 or not names[0].strip():
        yield Check("proxy", "failed", f"This page did not come with exactly one {header}. Open it through the proxy.")
    else:
        yield Check("proxy", "ok", f"This page came from {peer}, with {header}.")
        yield from admission(draft, viewer_under(draft, root, Identity("proxy", names[0].strip())))


def viewer_under(draft: Settings, root: Path, identity: Identity) -> Viewer:
    """Return whom a provider or proxy has named, with the groups that the directory has for them."""
    held = [*identity.principals, *([reader_principal(identity.address)] if identity.address else [])]
    if (directory := convert(draft.directory, DirectorySettings, "[directory]")).url:
        from findry.identity.ldap import Ldap

        ldap = Ldap(directory, root)
        if person := ldap.person(identity.login) or (ldap.person(identity.address) if identity.address else None):
            held += person.principals
    return Viewer.signed_in(identity.login, *held)


def admission(draft: Settings, viewer: Viewer) -> Iterator[Check]:
    """Say what the settings would make of this person."""
    sign_in = convert(draft.sign_in, SignInSettings, "[sign_in]")
    groups = sorted(each.removeprefix("group:") for each in viewer.principals if each.startswith("group:"))
    if not is_among(viewer, sign_in.allow):
        yield Check("sign-in", "failed", f"{viewer.name} is not among those who may sign in.")
    else:
        role = ", as an administrator" * is_among(viewer, sign_in.administrators)
        yield Check("sign-in", "ok", f"{viewer.name} may sign in{role}.")
    found = f"{counted(len(groups), 'group')}: {', '.join(groups)}"
    yield Check("groups", "ok", found) if groups else Check("groups", "warning", f"None are known for {viewer.name}.")


def try_backups(draft: Settings) -> Iterator[Check]:
    folder = Path(backup_settings(draft).folder).expanduser()
    try:
        TemporaryFile(dir=folder if folder.exists() else folder.parent).close()
        yield Check("folder", "ok", f"Findry can write to {folder}.")
    except (OSError, ValueError) as error:
        yield Check("folder", "failed", f"Findry cannot write to {folder}: {getattr(error, 'strerror', error)}.")


def try_alerts(draft: Settings) -> Iterator[Check]:
    if not (errors := send_test_alert(alert_settings(draft))):
        yield Check("alerts", "warning", "With no webhook and no mail server, they show only on the list of sources.")
    for channel, error in errors.items():
        yield Check(channel, "failed", error) if error else Check(channel, "ok", "A test alert was sent.")


def try_allowed(draft: Settings) -> Iterator[Check]:
    for root in administration_settings(draft).roots:
        if not os.path.isdir(root):
            yield Check("folders", "warning", f"There is no folder {root}.")
