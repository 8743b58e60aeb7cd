"""`findry doctor`: try what syncs and sign-ins will need, and change nothing that is indexed."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct

from findry.access.rules import EVERYONE, SIGNED_IN
from findry.access.viewers import describe_principal
from findry.administration.access_checks import compare_access
from findry.administration.inspection import SourceStatus, status_of
from findry.administration.server_settings import ServerSettings
from findry.administration.trials import try_directory, try_provider
from findry.core import Core
from findry.errors import Busy, FindryError, SourceError
from findry.extract.recognition import INSTALL_FFMPEG, has_ffmpeg, missing_for
from findry.identity.settings import DirectorySettings
from findry.settings import Settings, convert
from findry.sources.checks import attempt
from findry.sources.content import Content
from findry.sources.kinds import open_source
from findry.sources.labels import labels_in
from findry.sources.protocol import ROOT, Check, Failure, Item, Source
from findry.store.sources import stored_sources
from findry.store.store import Store

_SAMPLED_ENTRIES = 200


class Section(Struct):
    name: str
    checks: list[Check]


def examine(workspace: Core, source: str | None = None, user: str | None = None) -> Iterator[Section]:
    """Check one source, or all and the workspace itself. Each section comes as soon as it is known."""
    if source is not None and source not in workspace.settings.sources:
        raise workspace.unknown_source(source)
    names = [source] if source else list(workspace.settings.sources)
    states = {each.name: each for each in status_of(workspace).sources}
    for name in names:
        yield _section(f"source {name}", _source(workspace, name, states.get(name)))
    if source is None:
        yield _section("sign-in", _sign_in(workspace))
        yield _section("programs", _programs())
    if user is not None:
        yield _section(f"user {user}", _user(workspace, user, names, states))


def _section(name: str, checks: Iterator[Check]) -> Section:
    """Run the checks of one section. An error that stops them is their last finding."""
    found: list[Check] = []
    try:
        found.extend(checks)
    except Busy:
        found.append(Check("connection", "warning", "Not tried, since a sync is running."))
    except FindryError as error:
        found.append(Check("connection" if isinstance(error, SourceError) else "settings", "failed", str(error)))
    return Section(name, found)


def _source(workspace: Core, name: str, state: SourceStatus | None) -> Iterator[Check]:
    if state is None or state.synced is None:
        yield Check("last sync", "warning", f"There has been none. Run: findry sync {name}")
    elif state.problem:
        yield Check("last sync", "warning", state.problem)
    elif state.failed:
        yield Check("last sync", "warning", f"Not read: {state.failed:,}. For the reasons, run: findry status")
    with workspace.catalog.connect() as connection:
        stored = stored_sources(connection).get(name)
    with ExitStack() as opened:
        scratch = Path(opened.enter_context(TemporaryDirectory(prefix="findry-")))
        folder = workspace.layout.of_source(stored.id) if stored else scratch
        source = opened.enter_context(open_source(workspace.settings, name, folder, workspace.catalog))
        if own := list(source.checks()):
            yield from own
            if stored and all(check.state != "failed" for check in own):
                with workspace.catalog.connect() as connection:
                    yield from compare_access(source, connection, stored.id)
        else:
            # A listing may write to the source's cache.
            with workspace.exclusively():
                yield from _sample(source)


def try_source(store: Store, name: str, table: dict[str, Any]) -> list[Check]:
    """Test the connection of a source's table that need not be saved yet."""

    def checks() -> Iterator[Check]:
        with (
            TemporaryDirectory(prefix="trial-", dir=store.layout.data) as scratch,
            open_source(Settings(sources={name: table}), name, Path(scratch), store.catalog) as source,
        ):
            yield from list(source.checks()) or _sample(source)

    return _section(name, checks()).checks


def _sample(source: Source[Any]) -> Iterator[Check]:
    """Try the start of the top listing, and its first item."""
    entries = list(islice(source.list(ROOT, None), _SAMPLED_ENTRIES))
    if failure := next((each for each in entries if isinstance(each, Failure) and each.key == ROOT.key), None):
        raise SourceError(failure.reason)
    yield Check("connection", "ok", f"{source.settings.target} can be listed")
    if item := next((each for each in entries if isinstance(each, Item) and each.content is None), None):
        yield attempt("reading", lambda: _read(source, item))


def _read(source: Source[Any], item: Item) -> str:
    opened = source.open(item, None)
    if not isinstance(opened, Content):
        if reason := getattr(opened, "reason", ""):
            raise SourceError(f"{item.key}: {reason}")
        return f"{item.key} answers"
    try:
        opened.open().close()
    except OSError as error:
        raise SourceError(f"{item.key} cannot be opened: {error.strerror}") from None
    finally:
        opened.discard()
    return f"{item.key} can be read"


def _sign_in(workspace: Core) -> Iterator[Check]:
    settings, directory = workspace.settings, workspace.directory
    server, sign_in = convert(settings.server, ServerSettings, "[server]"), directory.sign_in
    ldap = convert(settings.directory, DirectorySettings, "[directory]")

    yield from try_directory(settings, workspace.layout.root)
    if ldap.url and not sign_in.allow:
        yield Check("allow", "warning", "Nobody in the directory may sign in until `allow` in [sign_in] says who.")
    yield from try_provider(settings, workspace.layout.root)
    if sign_in.proxy_header and not server.proxies:
        yield Check("proxy", "failed", "`proxy_header` counts only from the addresses in `proxies` of [server].")
    ways = {
        "the owner's link": True,
        "local accounts": directory.accounts.all(),
        "directory passwords": directory.takes_directory_passwords,
        "OpenID Connect": sign_in.oidc,
        "a proxy's header": sign_in.proxy_header and server.proxies,
    }
    yield Check("ways in", "ok", ", ".join(way for way, is_open in ways.items() if is_open))


def _programs() -> Iterator[Check]:
    absent = {
        "OCR": missing_for("ocr"),
        "audio and video": "" if has_ffmpeg() else f"To read their tags and subtitles, install {INSTALL_FFMPEG}.",
        "speech to text": missing_for("speech"),
    }
    for purpose, advice in absent.items():
        yield Check(purpose, "warning" if advice else "ok", advice or "installed")


def _user(workspace: Core, name: str, sources: list[str], states: dict[str, SourceStatus]) -> Iterator[Check]:
    directory = workspace.directory
    try:
        identity = directory.identity(name)
        viewer = directory.viewer(name)
    except FindryError as error:
        yield Check("name", "failed", str(error))
        return
    yield Check("known as", "ok", _listed(viewer.principals - {EVERYONE, SIGNED_IN}))
    try:
        directory.admit(identity)
    except FindryError as error:
        yield Check("sign-in", "warning", str(error))
    visible = workspace.view(viewer).visible
    held = visible.principals_by_source()
    counts = {each.name: each.documents for each in status_of(workspace, viewer).sources}
    for source in sources:
        count, total = counts.get(source, 0), states[source].documents if source in states else 0
        groups = held.get(source, viewer.principals) - viewer.principals
        named = ", ".join(labels_in(groups)) or _listed(groups)
        detail = f"reads {count:,} of {total:,}" + (f", as {named}" if named else "")
        yield Check(source, "warning" if total and not count else "ok", detail)


def _listed(principals: frozenset[str]) -> str:
    return ", ".join(sorted(map(describe_principal, principals)))
