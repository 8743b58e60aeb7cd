"""A wiki as a source. Pages are read as the wiki renders them, with their templates filled in."""

from collections.abc import Iterator
from html import escape

from xxhash import xxh3_64_hexdigest

from findry.access.rules import NOBODY
from findry.errors import Problem, SourceError
from findry.extract.dates import parse_date
from findry.model import Contributor
from findry.sources.content import Content
from findry.sources.exclusion import excluded_by
from findry.sources.mediawiki.api import Api, Json, Refusal, WikiSettings
from findry.sources.protocol import (
    Complete,
    Container,
    Excluded,
    Failure,
    Gone,
    Guide,
    Item,
    Listed,
    Moved,
    Opened,
    Source,
)

PAGE_SIZE = "max"

_PROJECT, _HELP = 4, 12
_LISTED = {
    "generator": "allpages",
    "prop": "info|redirects",
    "inprop": "url",
    "intestactions": "read",
    "rdprop": "title",
    "rdlimit": "max",
}
DETAILS = {
    "prop": "info|redirects|contributors|revisions|categories",
    "inprop": "url",
    "rdprop": "title",
    "rvprop": "timestamp|ids",
    "clshow": "!hidden",
    "pcexcludegroup": "bot",
    **dict.fromkeys(["rdlimit", "pclimit", "cllimit"], "max"),
}
_WITHOUT_CONTROLS = dict.fromkeys(["disableeditsection", "disabletoc", "disablelimitreport"], 1)


def _as_title(pattern: str) -> str:
    """Spell a pattern as the wiki spells titles: with spaces, and a capital at the start and after the namespace."""
    return ":".join(part[:1].upper() + part[1:] for part in pattern.replace("_", " ").split(":", 1))


class Wiki(Source[WikiSettings]):
    settings_type = WikiSettings
    guide = Guide(
        "MediaWiki",
        "A wiki's pages",
        "Address of its API",
        "https://wiki.example.org/w/api.php",
        prefix="mediawiki+",
        asks=("user", "password"),
    )
    has_rules = False

    def __init__(self, settings: WikiSettings) -> None:
        super().__init__(settings)
        self.concurrency = settings.connections
        self._api = Api(settings)
        self._exclude = [*settings.exclude, *map(_as_title, settings.exclude)]

    @classmethod
    def settings_for(cls, target: str) -> WikiSettings:
        return WikiSettings(target=target.removeprefix("mediawiki+"))

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        try:
            for namespace in self.settings.namespaces or self._usual_namespaces():
                yield from map(self._entry, self._api.pages(gapnamespace=namespace, gaplimit=PAGE_SIZE, **_LISTED))
        except SourceError as error:
            # A wiki that has been made private is not left open here.
            is_closed = isinstance(error, Refusal) and error.code == "readapidenied"
            reason = Problem(error.problem.cause, f"{self.settings.target}: {error}")
            yield Failure(container.key, reason, NOBODY if is_closed else None)
        else:
            yield Complete()

    def open(self, item: Item, validator: str | None) -> Opened:
        page = next(self._api.pages(titles=item.key, redirects=1, **DETAILS), None)
        if page is None or "revisions" not in page:
            return Gone("it was deleted, or redirects to a page that does not exist")
        if page["title"] != item.key:
            return Moved(page["fullurl"])
        try:
            parsed = self._api.get(action="parse", pageid=page["pageid"], prop="text", **_WITHOUT_CONTROLS)
        except Refusal as refusal:
            # An extension keeps this one page from the account.
            if refusal.code in ("accessdenied", "permissiondenied"):
                return Content.withheld(item.key, refusal)
            raise
        html = parsed["parse"]["text"]
        # A redirect's title is another name for the page.
        names = [each["title"] for each in page.get("redirects", ())]
        keywords = names + [each["title"].partition(":")[2] for each in page.get("categories", ())]
        head = f'<title>{escape(item.key)}</title><meta name="keywords" content="{escape(", ".join(keywords))}">'
        return Content(
            body=f'<!doctype html><html lang="{escape(page["pagelanguage"])}">{head}<main>{html}</main>'.encode(),
            media_type="text/html; charset=utf-8",
            title=item.key,
            date=parse_date(page["revisions"][0]["timestamp"]),
            people=tuple(Contributor(each["name"], "", "editor") for each in page.get("contributors", ())),
        )

    def close(self) -> None:
        self._api.client.close()

    def _usual_namespaces(self) -> Iterator[int]:
        """Yield those of articles, project and help pages, and the wiki's own. Not talk, users or templates."""
        known = self._api.get(action="query", meta="siteinfo", siprop="namespaces")["query"]["namespaces"]
        for each in known.values():
            is_own = each["id"] >= 100 and each["id"] % 2 == 0 and "defaultcontentmodel" not in each
            if each.get("content") or each["id"] in (_PROJECT, _HELP) or is_own:
                yield each["id"]

    def _entry(self, page: Json) -> Item | Excluded:
        title, url = page["title"], page["fullurl"]
        if reason := excluded_by(self._exclude, title):
            return Excluded(title, reason, url)
        if page["contentmodel"] in ("css", "javascript", "sanitized-css", "Scribunto"):
            return Excluded(title, "it is a script or style sheet", url)
        names = xxh3_64_hexdigest(repr(sorted(each["title"] for each in page.get("redirects", ()))).encode())
        # `touched` also moves when a template that the page uses is edited.
        version = f"{page['lastrevid']} {page['touched']} {names}"
        # Nothing else moves when an extension closes a page to the account.
        return Item(title, url, version if page.get("actions", {}).get("read", True) else f"{version} closed")
