"""A web site as a source. Sync owns the frontier; this decides what is fetched, and what a reply means."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from functools import cache, partial
from itertools import count
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec
from xxhash import xxh3_64_intdigest

from findry.access.rules import NOBODY, OPEN, Rule, readers_rule
from findry.errors import Cause, Denied, Problem, SourceError
from findry.extract.pages.urls import folder_of
from findry.sources.content import Content, TooLarge
from findry.sources.http import Response, origin_of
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
    Unchanged,
)
from findry.sources.ratelimit import http_date
from findry.sources.web import probes
from findry.sources.web.availability import ONE_PAGE, Availability, shows_one_page
from findry.sources.web.pages import error_notice, is_html, is_login_page
from findry.sources.web.redirects import walk
from findry.sources.web.robots import DISALLOWED, header_says_noindex
from findry.sources.web.scope import FOR_GOOD, Home, Scope, is_permanent, same_site, settle
from findry.sources.web.settings import SiteSettings
from findry.sources.web.sitemaps import mapped_pages
from findry.sources.web.traps import Novelty, Traps, endless_url
from findry.sources.web.urls import (
    LOGIN,
    UrlPattern,
    absolute,
    clean,
    first_match,
    is_asset,
    path_of,
)
from findry.sources.web.visitor import SignInNeeded, Visitor, page_of

if TYPE_CHECKING:
    from findry.sources.web.browser import Browser

_ASSET_TYPES = re.compile(r"text/(css|event-stream)|.*/(x-)?(java|ecma)script|font/|application/(x-)?font|multipart/x-")
_NOTES_OF_A_KIND = 5
_NOTICE_BYTES = 16 * 1024


class _Validator(msgspec.Struct, array_like=True, frozen=True):
    etag: str = ""
    modified: str = ""
    found: Novelty = Novelty.UNEXAMINED
    digest: int = 0

    @property
    def conditions(self) -> dict[str, str]:
        # Last-Modified counts whole seconds, so it would miss a change that the ETag shows.
        if self.etag:
            return {"If-None-Match": self.etag}
        return {"If-Modified-Since": self.modified} if self.modified else {}


class Site(Source[SiteSettings]):
    settings_type = SiteSettings
    guide = Guide(
        "Web site", "An intranet or any other site, by its links", "First page", "https://intranet.example.org/"
    )
    crawls = True
    has_rules = False

    def __init__(self, settings: SiteSettings) -> None:
        super().__init__(settings)
        self.concurrency = settings.connections
        self._start = absolute(settings.target) or settings.target
        self._visitor = Visitor(settings, self._start)
        self._scope = self._scope_of(Home(self._start, folder_of(self._start)))
        self._excluded = [UrlPattern(text) for text in settings.exclude]
        self._readers = [(UrlPattern(text), readers_rule(names)) for text, names in settings.readers_by_url.items()]
        self._traps = Traps()
        self._missing_page: probes.MissingPage | None = None
        self._browser: Browser | None = None
        self._crawled_before = self._has_arrived = False
        self._availability: Availability | None = None
        self._digests: set[int] = set()
        self._outside = 0
        self._asked, self._is_cut = count(), False
        self._map_notes: list[str] = []

    @classmethod
    def settings_for(cls, target: str) -> SiteSettings | None:
        if not target.lower().startswith(("http://", "https://")):
            return None
        return SiteSettings(target=absolute(target) or target)

    @classmethod
    def default_readers(cls, settings: SiteSettings) -> str:
        if settings.readers_by_url:
            return "as readers_by_url says"
        return super().default_readers(settings) if settings.login else "every signed-in user"

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        before = msgspec.json.decode(cursor, type=Home) if cursor else None
        self._crawled_before = before is not None
        try:
            self._arrive(before)
        except SourceError as error:
            is_refused = isinstance(error, SignInNeeded)
            problem = Problem(Cause.CREDENTIALS if is_refused else error.problem.cause, f"{self._start}: {error}")
            # Without a login, people found its pages only because anyone could read them on the site.
            yield Failure(container.key, problem, NOBODY if is_refused and not self.settings.login else None)
            return
        self._has_arrived = True
        self._start_browser()
        for url in dict.fromkeys(map(self._scope.key, (self._start, self._scope.home.page))):
            yield Item(url, url, rule=self._rule(url))
        for url in mapped_pages(self._visitor, self._scope, self.settings.sitemaps, self._map_notes.append):
            if entry := self._entry(url, 1):
                yield entry
        yield Complete(msgspec.json.encode(self._scope.home).decode(), exhaustive=False)

    def follow(self, url: str, depth: int) -> Item | Excluded | None:
        entry = self._entry(url, depth)
        self._outside += entry is None and url.startswith("http")
        return entry

    def open(self, item: Item, validator: str | None) -> Opened:
        kept = msgspec.json.decode(validator, type=_Validator) if validator else _Validator()
        if reason := self._reason_not_to_ask(item, kept.found):
            return Excluded(item.key, reason, item.url)
        try:
            hops = self._visitor.visit(item.url, partial(self._get, item.key, kept), self._is_wanted)
        except TooLarge as error:
            return Content.withheld(unquote(path_of(item.url)).rpartition("/")[2], error)
        except SignInNeeded as error:
            if validator is None and LOGIN.search(item.url[len(origin_of(item.url)) :]):
                return Excluded(item.key, "it is a sign-in page", item.url)
            if self.settings.login:
                self._require_start()
            raise Denied(error.problem) from None
        response = hops[-1]
        if target := response.location:
            return self._turned_away(item, target, for_good=is_permanent(hops))
        if response.status == 304 and kept.conditions:
            self._traps.count(item.url, item.depth, kept.found)
            return Unchanged()
        if response.status in (404, 410):
            self._require_start()
            return Gone(f"the server answered {response.answer}")
        self._require_document(response)
        digest = xxh3_64_intdigest(response.body)
        if self._crawled_before and digest != kept.digest and self._may_be_placeholder(response, digest):
            self._require_start()
        if (key := self._scope.key(response.url)) != item.key:
            if not is_permanent(hops):
                self._require_start()
            return Moved(key)
        return self._read(item, response, digest)

    def notes(self) -> tuple[str, ...]:
        if not self._has_arrived:
            return ()
        scope = f"Scope: {', '.join(self._scope.prefixes)}"
        if self._outside:
            links = "1 link leads" if self._outside == 1 else f"{self._outside:,} links lead"
            scope += f" ({links} outside it; the scope setting widens it)"
        traps = [
            f"Stopped following {shape}, whose pages held nothing new ({left:,} left out)."
            for shape, left in self._traps.ended.most_common(_NOTES_OF_A_KIND)
        ]
        cut = [f"Stopped at {self.settings.max_pages:,} pages. Raise max_pages to go on."] * self._is_cut
        return (scope, *cut, *self._visitor.robots.notes, *self._map_notes[:_NOTES_OF_A_KIND], *traps)

    def close(self) -> None:
        self._visitor.client.close()
        if browser := self._browser:
            self._browser = None
            browser.close()

    def _arrive(self, before: Home | None) -> None:
        """Settle the scope by where the start URL leads. Anything but a real page there is an outage."""
        visitor, origin = self._visitor, origin_of(self._start)
        visitor.login.begin()
        if not visitor.robots.allows(self._start):
            if before is None:
                raise SourceError(f"{DISALLOWED}. If the site is yours, set obey_robots = false.")
            self._scope = self._scope_of(before)
            return
        hops = visitor.visit(
            self._start,
            partial(visitor.client.request, wanted=is_html),
            lambda to: same_site(origin, origin_of(to)) or to.startswith(self._scope.prefixes),
        )
        page = hops[-1]
        if target := page.location:
            if before and self._scope_of(before).holds(target) and not visitor.robots.allows(target):
                self._scope = self._scope_of(before)
                return
            why = DISALLOWED if same_site(origin, origin_of(target)) else "if that is the site, index it instead"
            raise SourceError(f"it redirects to {target.partition('?')[0]}; {why}")
        self._require_document(page)
        home = settle(hops, before)
        self._scope = self._scope_of(home)
        if before and path_of(home.page) != path_of(before.page) and not is_permanent(hops):
            anything = home.folder + probes.MISSING_NAME
            if visitor.robots.allows(anything) and visitor.client.request(anything).location == page.url:
                raise SourceError(f"every page leads to {home.page} for now. {FOR_GOOD}")
        self._start_browser()
        # The made-up page is asked for once, though two probes look at it.
        peek = partial(visitor.peek, inside=self._is_wanted)
        ask = partial(visitor.probe, inside=self._is_wanted)
        ask_once = cache(ask)
        is_one_page = shows_one_page(page, home.folder, ask_once, self._rendered)
        if is_one_page and before and not before.is_one_page:
            raise SourceError(ONE_PAGE)
        sessions = {*home.session_parameters, *probes.session_parameters(page, peek)}
        home = msgspec.structs.replace(home, session_parameters=tuple(sorted(sessions)), is_one_page=is_one_page)
        self._scope = self._scope_of(home)
        self._missing_page = probes.MissingPage(home.folder, page, lambda url: page_of(ask_once(url)))
        visit = partial(walk, home.page, partial(visitor.client.request, wanted=is_html), self._is_wanted)
        probe = partial(shows_one_page, folder=home.folder, ask=ask, render=self._rendered)
        self._availability = Availability(home, page, visit, probe)

    def _start_browser(self) -> None:
        if self.settings.javascript and not self._browser:
            from findry.sources.web.browser import Browser

            fetch = partial(self._visitor.for_script, self._scope.origins)
            self._browser = Browser(self.settings.chromium, fetch, self.settings.timeout)

    def _rendered(self, page: Response) -> Response:
        """Return the page as its scripts leave it, or as it came if they fail."""
        with suppress(SourceError):
            if self._browser and is_html(page):
                return self._browser.render(page)
        return page

    def _scope_of(self, home: Home) -> Scope:
        prefixes = filter(None, (absolute(prefix, home.page) for prefix in self.settings.scope))
        return Scope(self._start, home, prefixes, self.settings.ignore_parameters)

    def _entry(self, url: str, depth: int) -> Item | Excluded | None:
        key = self._scope.key(url)
        if not self._scope.holds(key):
            return None
        if reason := self._objection(key):
            return Excluded(key, reason, key)
        return Item(key, key, rule=self._rule(key), depth=depth)

    def _objection(self, url: str) -> str | None:
        if self._excluded and (pattern := first_match(self._excluded, url)):
            return f"it matches the exclusion {pattern.text}"
        if is_asset(url):
            return "it is a script, style sheet or font"
        return self._visitor.side_effect(url) or endless_url(url)

    def _reason_not_to_ask(self, item: Item, found: Novelty) -> str | None:
        if not self._visitor.robots.allows(item.url):
            return DISALLOWED
        if item.depth > self.settings.max_depth:
            return f"it is more than {self.settings.max_depth:,} links from the start (max_depth)"
        if found != Novelty.NEW_TEXT and (reason := self._traps.refusal(item.url, item.depth)):
            return reason
        if next(self._asked) >= self.settings.max_pages:
            self._is_cut = True
            return f"the crawl had reached {self.settings.max_pages:,} pages (max_pages)"
        return None

    def _is_wanted(self, url: str) -> bool:
        """Whether a redirect may be followed there. A twin origin is known to redirect back to the scope."""
        on_site = self._scope.holds(clean(url)) or origin_of(url) in self._scope.home.twins
        return on_site and isinstance(self._entry(url, 0), Item)

    def _rule(self, url: str) -> Rule | None:
        if rules := [rule for pattern, rule in self._readers if pattern.matches(url)]:
            return Rule.of(*(entries for rule in rules for entries in rule.lists))
        return None if self.settings.login else OPEN

    def _get(self, key: str, kept: _Validator, url: str) -> Response:
        request = self._visitor.client.request
        if url != key and self._scope.key(url) != key:
            return request(url, wanted=is_html)  # Only to see whether it is a sign-in or error page.
        return request(url, headers=kept.conditions, wanted=_is_document, download=True)

    def _turned_away(self, item: Item, target: str, *, for_good: bool) -> Moved | Excluded:
        """The verdict on a redirect that was not followed."""
        if not for_good:
            self._require_start()
        key = self._scope.key(target)
        if key != item.key and isinstance(self._entry(key, 0), Item):
            return Moved(key)
        where = "which is not crawled" if self._scope.holds(key) else "outside the scope"
        reason = Problem(Cause.REDIRECT, f"it redirects to {target.partition('?')[0]}, {where}")
        return Excluded(item.key, reason, item.url)

    def _require_start(self) -> None:
        """Raise `SourceError` if the whole site is down, when a 404, a redirect or a notice proves nothing."""
        if self._availability:
            # A first crawl has nothing to lose, and may ask less often.
            self._availability.require(within_seconds=0 if self._crawled_before else 1)

    def _may_be_placeholder(self, response: Response, digest: int) -> bool:
        """Tell whether a changed page is as short as a notice, or the same as one at another URL."""
        is_repeat = digest in self._digests
        self._digests.add(digest)
        return not response.file and (is_repeat or len(response.body) < _NOTICE_BYTES)

    def _require_document(self, response: Response) -> None:
        if response.status not in (200, 203):
            raise SourceError(f"the server answered {response.answer}")
        if notice := error_notice(response):
            raise SourceError(f"the server showed an error page in its place ({notice!r})")
        missing = self._missing_page
        if missing and missing.matches(response):
            raise SourceError("the server showed what it shows for a page that does not exist")

    def _read(self, item: Item, response: Response, digest: int) -> Content | Moved | Excluded:
        if header_says_noindex(response):
            return Excluded(item.key, "its X-Robots-Tag header says noindex", item.url)
        if _ASSET_TYPES.match(response.media_type):
            return Excluded(item.key, f"it is {response.media_type}, not a document", item.url)
        etag, modified = response.headers.get("etag", ""), response.headers.get("last-modified", "")
        date = http_date(modified)
        if modified and modified == response.headers.get("date"):
            modified = ""  # It may change again within this second (RFC 9110, 8.8.2.2).
        if self._browser and is_html(response):
            # What the scripts fetch can change while the page itself does not.
            response, etag, modified = self._browser.render(response), "", ""
            if is_login_page(response):
                raise SourceError("its scripts showed a sign-in page in its place")
            self._require_document(response)
        if self._traps.is_echo(item.url, response):
            return Excluded(item.key, "it repeats an earlier page under a path that piles up", item.url)
        if (original := self._traps.original(item.url, response)) != item.url:
            return Moved(original)
        found = self._traps.examine(item.url, item.depth, response)
        return Content(
            body=response.file or response.body,
            name=_file_name(response),
            media_type=response.headers.get("content-type", ""),
            validator=msgspec.json.encode(_Validator(etag, modified, found, digest)).decode(),
            date=date,
        )


def _is_document(response: Response) -> bool:
    unwanted = _ASSET_TYPES.match(response.media_type) or header_says_noindex(response)
    return response.status in (200, 203) and not unwanted


def _file_name(response: Response) -> str:
    name = None
    if disposition := response.headers.get("content-disposition"):
        message = Message()
        message["content-disposition"] = disposition
        name = message.get_filename()
    return (name or unquote(path_of(response.url))).rpartition("/")[2]
