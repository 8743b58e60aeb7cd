"""Which URLs belong to a site."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from findry.errors import SourceError
from findry.extract.pages.urls import folder_of
from findry.sources.http import Response, origin_of
from findry.sources.web.pages import links_in
from findry.sources.web.urls import clean, path_of

FOR_GOOD = "If that is to stay, sync once with --allow-empty."

_HIDDEN_CLIMB = re.compile(r"(?:^|[/\\])\.\.(?:[/\\;]|$)")


class Home(Struct, frozen=True):
    """What the start URL settled. It is the cursor, so that the scope does not drift from sync to sync."""

    page: str
    """Where the start URL leads."""
    folder: str
    twins: tuple[str, ...] = ()
    """Origins that redirect to the folder's, such as the one without `www.`."""
    session_parameters: tuple[str, ...] = ()
    is_one_page: bool = False
    """It shows the same page at every URL even when it is up, so that is no sign of an outage."""


class Scope:
    def __init__(self, start: str, home: Home, prefixes: Iterable[str], ignored: Iterable[str]) -> None:
        self.home = home
        self.prefixes = tuple(dict.fromkeys([home.folder, *map(clean, prefixes)]))
        self.origins = {origin_of(prefix) for prefix in self.prefixes}
        self._origin = origin_of(home.folder)
        # Old links often name a secure site by plain HTTP.
        self._twins = {*home.twins, self._origin.replace("https:", "http:", 1)} - self.origins
        self._ignored = {*ignored, *home.session_parameters}
        self._entrances = {self.key(start), self.key(home.page), self.key(home.folder).removesuffix("/")}

    def key(self, url: str) -> str:
        """The one URL under which this page is known."""
        origin = origin_of(url)
        return clean(self._origin + url[len(origin) :] if origin in self._twins else url, self._ignored)

    def holds(self, key: str) -> bool:
        if not key.startswith(self.prefixes):
            return key in self._entrances
        # Some servers decode a path before they resolve it, and `..%2F` would lead them out of the folder.
        return ".." not in key or not _HIDDEN_CLIMB.search(unquote(path_of(key)))


def same_site(origin: str, other: str) -> bool:
    """Whether they differ only by `www.` or by the use of TLS."""
    one, two = urlsplit(origin), urlsplit(other)
    if two.scheme not in ("http", "https") or "@" in two.netloc:
        return False
    same_name = (one.hostname or "").removeprefix("www.") == (two.hostname or "").removeprefix("www.")
    return same_name and (one.port == two.port or (one.scheme, two.scheme) == ("http", "https"))


def settle(hops: Sequence[Response], before: Home | None) -> Home:
    """The home of a site whose start URL gave these replies."""
    start, page = clean(hops[0].url), clean(hops[-1].url)
    origin, path = origin_of(page), path_of(page)
    if before and (path + "/").startswith(path_of(before.folder)):
        folder = path_of(before.folder)
    elif before and path_of(start).startswith(path_of(before.folder)) and not is_permanent(hops):
        raise SourceError(f"it leads to {page} for now, outside {before.folder}. {FOR_GOOD}")
    elif page != start and path.startswith(_as_folder(path_of(start))):
        folder = _as_folder(path_of(start))
    elif "?" not in page and any(link.startswith(page + "/") for link in links_in(hops[-1])):
        folder = _as_folder(path)
    else:
        folder = folder_of(path)
    twins = {origin_of(hop.url) for hop in hops} | ({origin_of(before.folder), *before.twins} if before else set())
    return Home(page, origin + folder, tuple(sorted(twins - {origin})), before.session_parameters if before else ())


def is_permanent(hops: Sequence[Response]) -> bool:
    return all(hop.status in (301, 308) for hop in hops if hop.location)


def _as_folder(path: str) -> str:
    """Return the folder that a path stands for. `/docs` may be one; `/docs/index.html` is not."""
    return folder_of(path) if re.search(r"(/|\.[a-zA-Z]\w{1,4})$", path) else path + "/"
