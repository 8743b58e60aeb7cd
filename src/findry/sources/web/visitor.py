"""Asking a site for things: signed in, within robots.txt, and never beyond its bounds."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from findry.errors import Cause, Problem, SourceError
from findry.sources.http import Client, Response, origin_of
from findry.sources.web.login import Login
from findry.sources.web.pages import is_login_page
from findry.sources.web.redirects import walk
from findry.sources.web.robots import Robots
from findry.sources.web.scope import is_permanent
from findry.sources.web.settings import SiteSettings
from findry.sources.web.urls import ERASURE, LOGIN, LOGOUT


class SignInNeeded(SourceError):
    pass


class Visitor:
    def __init__(self, settings: SiteSettings, start: str) -> None:
        self._settings = settings
        self.client = Client(settings)
        self.robots = Robots(self.client, settings.obey_robots)
        self.login = Login(self.client, settings, start)

    def side_effect(self, url: str) -> str | None:
        """Say what following this link would do in the name of the crawler's account."""
        if not self._settings.login:
            return None
        if LOGOUT.search(place := url[len(origin_of(url)) :]):
            return "it would sign the crawler out"
        return "it looks like a link that deletes something" if ERASURE.search(place) else None

    def visit(self, url: str, get: Callable[[str], Response], inside: Callable[[str], bool]) -> list[Response]:
        """The replies from a URL to where it leads. If the session has ended, it signs in and asks again."""

        def allowed(to: str) -> bool:
            return inside(to) and not self.side_effect(to) and self.robots.allows(to)

        def attempt() -> tuple[list[Response], str | None]:
            hops = walk(url, get, allowed)
            return hops, _demand_to_sign_in(hops) or self._sent_away(hops, inside)

        login = self.login
        with login.asking() as session:
            hops, demand = attempt()
        if demand and self._settings.login == "form":
            # Other visits wait meanwhile, so a refusal in the new session is about this page alone.
            with login.lock:
                if login.session != session:
                    hops, demand = attempt()
                if demand:
                    login.renew()
                    hops, demand = attempt()
        if demand:
            advice = "Check the credentials" if self._settings.login else "Set login if it should be indexed"
            cause = Cause.REDIRECT if hops[0].location else Cause.DENIED
            raise SignInNeeded(Problem(cause, f"{demand}. {advice}"))
        return hops

    def _sent_away(self, hops: list[Response], inside: Callable[[str], bool]) -> str | None:
        """Describe a temporary redirect out of the site, which is how the end of a session looks."""
        target = hops[-1].location
        if self._settings.login and target and not is_permanent(hops) and not inside(target):
            return f"it redirects to {target.partition('?')[0]}, perhaps to sign in"
        return None

    def peek(self, url: str, inside: Callable[[str], bool]) -> Response | None:
        """The page at a URL, if it may be asked for and is simply there."""
        return page_of(self.probe(url, inside))

    def probe(self, url: str, inside: Callable[[str], bool]) -> Response | None:
        """The first reply to a URL, if it may be asked for and answers."""
        with suppress(SourceError):
            if inside(url) and not self.side_effect(url) and self.robots.allows(url):
                with self.login.asking():
                    return self.client.request(url)
        return None

    def for_script(
        self, origins: set[str], url: str, method: str, headers: Mapping[str, str], body: bytes | None
    ) -> Response | None:
        """Fetch what a page's script asks for, or return None if it is not allowed."""
        passed = {name.title(): value for name, value in headers.items() if name in ("accept", "content-type")}
        passed |= {name: value for name, value in headers.items() if name.startswith("x-")}

        def get(to: str) -> Response:
            if to != url:
                return self.client.request(to)
            return self.client.request(to, method=method, headers=passed, body=body)

        def allowed(to: str) -> bool:
            return origin_of(to) in origins and not self.side_effect(to) and self.robots.allows(to)

        if method not in ("GET", "POST") or not allowed(url):
            return None
        response = walk(url, get, allowed)[-1]
        if response.status >= 500 or response.status == 429 or (response.status == 401 and self._settings.login):
            raise SourceError(f"it answered {response.answer}")
        return None if response.location else response


def _demand_to_sign_in(hops: list[Response]) -> str | None:
    last = hops[-1]
    if last.status in (401, 403):
        return f"the server answered {last.answer}"
    if last.status == 200 and is_login_page(last):
        return "the server showed a sign-in page in its place"
    target = last.location or last.url
    if not is_permanent(hops) and LOGIN.search(target) and not LOGIN.search(hops[0].url):
        return f"it redirects to the sign-in page {target.partition('?')[0]}"
    return None


def page_of(reply: Response | None) -> Response | None:
    """Return the reply if it is a page, and no redirect or error."""
    return reply if reply and reply.status == 200 else None
