"""The one HTTP client of all sources: polite, bounded in time and size, and careful with credentials.

It never follows a redirect: only the source knows where it may go.
"""

import math
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from http.client import responses
from http.cookiejar import CookieJar
from typing import Annotated

import ada_url
import urllib3
from msgspec import Meta, Struct
from urllib3 import BaseHTTPResponse, exceptions

from findry import limits
from findry.errors import SourceError
from findry.sources.connections import ATTEMPTS, Broken, diagnose, open_pool, with_scheme
from findry.sources.content import LocalFile, TooLarge, spool
from findry.sources.pace import Pace
from findry.sources.protocol import SourceSettings
from findry.sources.ratelimit import retry_after, wait_for_quota
from findry.sources.secrets import Secret, refuse_password
from findry.sources.watchdog import Exchange, Watchdog

AGENT = "Findry"
REPLY_BYTES = 64 * limits.MEGABYTE
"""A reply that is held in memory, and any HTML page."""
LONGEST_WAIT = 300
"""Seconds of Retry-After that are waited out. Past this the request fails, and the next sync tries again."""

_ATTEMPTS_WHEN_ASKED_TO_WAIT = 6
FIRST_BACKOFF = 0.25
_CHUNK_BYTES = 64 * 1024
_MOST_EXPANSION = 200
_TRANSIENT = {408, 429, 500, 502, 503, 504}
_REDIRECTS = {301, 302, 303, 307, 308}

Credentials = Callable[[], Mapping[str, str]]
"""Gives the headers for one request. It is called for each attempt, so it can renew a token."""
RateLimiter = Callable[[str, threading.Event], None]
"""Waits until a budget allows one attempt at a URL, or until the event says that the client is closed."""


class HttpSettings(SourceSettings, kw_only=True):
    connections: Annotated[int, Meta(ge=1, le=64, description="The most requests at once to one server.")] = 8
    delay: Annotated[float, Meta(ge=0, description="The least seconds between requests to one server.")] = 0.0
    timeout: Annotated[float, Meta(gt=0, description="Seconds to wait for a reply, and each 64 kB of it.")] = 30.0
    ca_file: Annotated[str, Meta(description="A PEM file of authorities to trust beside the system's.")] = ""
    proxy: Annotated[str, Meta(description="A proxy's URL, or `none`. By default the environment's.")] = ""
    proxy_password: Annotated[Secret, Meta(description="The password of the user in the proxy's URL.")] = ""

    def __post_init__(self) -> None:
        refuse_password(self.target)
        refuse_password(with_scheme(self.proxy))
        super().__post_init__()


class Response(Struct):
    url: str
    status: int
    headers: Mapping[str, str]
    """Names are in lower case. Repeated headers are joined by commas."""
    body: bytes = b""
    file: LocalFile | None = None
    """Holds the body instead, for a large download. Whoever takes the response removes it."""

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def answer(self) -> str:
        """The status as messages show it, such as `404 Not Found`."""
        return f"{self.status} {responses.get(self.status, '')}".strip()

    @property
    def location(self) -> str | None:
        """Where it redirects to: absolute, normalised, and without a fragment."""
        if self.status not in _REDIRECTS or "location" not in self.headers:
            return None
        # Headers arrive as Latin-1, but servers put UTF-8 here, and browsers escape its bytes.
        escaped = "".join(c if c < "\x80" else f"%{ord(c):02X}" for c in self.headers["location"])
        try:
            return ada_url.join_url(self.url, escaped).partition("#")[0]
        except ValueError:
            raise SourceError("it redirects to something that is not a URL") from None


@dataclass
class _Server:
    pool: urllib3.HTTPConnectionPool
    pace: Pace
    cookies: CookieJar = field(default_factory=CookieJar)
    """One jar for each origin, so that a session never reaches another port or a sibling host."""
    has_cookies: bool = False


class Client:
    """Safe to share between threads. URLs are absolute and normalised, as `ada_url` gives them."""

    def __init__(
        self,
        settings: HttpSettings,
        *,
        agent: str = AGENT,
        rate_limiter: RateLimiter | None = None,
        is_throttled: Callable[[Response], bool] = lambda _: False,
    ) -> None:
        """A reply for which `is_throttled` holds counts as a 429."""
        self._settings, self._agent = settings, agent
        self._rate_limiter, self._is_throttled = rate_limiter, is_throttled
        self._credentials: dict[str, Credentials] = {}
        self._servers: dict[str, _Server] = {}
        self._lock = threading.Lock()
        self._watchdog = Watchdog(settings.timeout)

    def authorise(self, url: str, credentials: Credentials) -> None:
        """Send these to the URL's origin, and nowhere else."""
        self._credentials[origin_of(url)] = credentials

    def keep_gap(self, url: str, seconds: float) -> None:
        """Ask the URL's server for one thing at a time, at least this far apart."""
        self._server(origin_of(url)).pace.keep_gap(seconds)

    def request(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        wanted: Callable[[Response], bool] | None = None,
        download: bool = False,
    ) -> Response:
        """The reply, whatever its status, after any retries. Raises `SourceError` if no whole reply came.

        `wanted` sees the status and headers, and says whether to fetch the body. With `download`, a large
        body goes to `Response.file`. A POST is repeated only when the server asks for that.
        """
        server = self._server(origin_of(url))
        pace, attempt, refused_at = server.pace, 0, 0.0
        while True:
            attempt += 1
            backoff = FIRST_BACKOFF * 2 ** (attempt - 1)
            may_repeat = method != "POST" and pace.worth_retrying
            if self._rate_limiter:
                self._rate_limiter(url, self._watchdog.stopped)
            try:
                with pace:
                    started = time.monotonic()
                    response, latency = self._attempt(server, method, url, headers or {}, body, wanted, download)
                    if self._is_throttled(response):
                        response.status = 429
                    wait = retry_after(response.headers) if response.status in _TRANSIENT else None
                    if response.status not in _TRANSIENT:
                        pace.answered(latency)
                    else:
                        pace.strained(wait if wait and wait <= LONGEST_WAIT else 0)
                    if wait is None and 0 < (refill := wait_for_quota(response.headers)) <= LONGEST_WAIT:
                        pace.hold(refill)
            except Broken as broken:
                pace.strained(0)
                if attempt >= broken.attempts or not may_repeat:
                    pace.failed(broken.reason, shut_out=broken.unanswered)
                    raise SourceError(broken.reason) from None
            else:
                if response.status not in _TRANSIENT:
                    # A 503 that passes on a retry was a rate limit. One that stays is a broken page.
                    if refused_at:
                        pace.limited(refused_at)
                    return response
                refused_at = started if response.status == 503 else 0.0
                if response.status == 429:
                    pace.limited(started)
                asked = wait is not None or response.status == 429
                if wait and wait > LONGEST_WAIT:
                    reason = f"the server answered {response.answer}, and asks to be left for {wait:,.0f} seconds"
                    pace.failed(reason, shut_out=True)
                    if response.status == 429:
                        pace.rest(wait, reason)
                    raise SourceError(reason)
                patient = asked or (response.status == 503 and may_repeat and pace.has_been_limited)
                if attempt >= (_ATTEMPTS_WHEN_ASKED_TO_WAIT if patient else ATTEMPTS if may_repeat else 1):
                    pace.failed(f"the server answered {response.answer}", shut_out=asked)
                    return response
                backoff = 0 if wait else backoff
            self._watchdog.stopped.wait(backoff)

    def close(self) -> None:
        """Close the connections. Requests that are waiting or under way end promptly, with a `SourceError`."""
        with self._lock:
            for server in self._servers.values():
                server.pace.rest(math.inf, "the sync was stopped")
                server.pool.close()
            self._watchdog.stop()

    def _attempt(
        self,
        server: _Server,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        wanted: Callable[[Response], bool] | None,
        download: bool,
    ) -> tuple[Response, float]:
        origin = origin_of(url)
        sent = {"User-Agent": self._agent, "Accept": "*/*", "Accept-Encoding": "gzip, deflate", **headers}
        if credentials := self._credentials.get(origin):
            sent.update(credentials())
        if server.has_cookies:
            _add_cookies(server.cookies, url, sent)
        # A proxy for plain HTTP needs the whole URL in the request line.
        target = url if server.pool.proxy and url.startswith("http:") else url[len(origin) :]
        raw = None
        with Exchange(self._watchdog) as exchange:
            try:
                raw = server.pool.urlopen(
                    method, target, body, sent, False, False, assert_same_host=False, preload_content=False
                )
                latency = time.monotonic() - exchange.progressed
                response = Response(url, raw.status, {k.lower(): v for k, v in raw.headers.itermerged()})
                if "set-cookie" in response.headers:
                    server.cookies.extract_cookies(raw, urllib.request.Request(url))  # type: ignore[arg-type]
                    server.has_cookies = True
                if wanted is None or wanted(response):
                    to_file = download and response.status == 200 and "html" not in response.media_type
                    chunks = _chunks(raw, exchange, limits.DOWNLOAD_BYTES if to_file else REPLY_BYTES)
                    whole = spool(chunks) if to_file else b"".join(chunks)
                    response.body, response.file = (whole, None) if isinstance(whole, bytes) else (b"", whole)
                elif raw.length_remaining is not None and raw.length_remaining <= _CHUNK_BYTES:
                    raw.drain_conn()  # Cheaper than a new connection.
                return response, latency
            except exceptions.HTTPError as error:
                raise diagnose(error, origin, exchange.was_cut, answered=raw is not None) from None
            finally:
                if raw is not None:
                    raw.close()
                    raw.release_conn()

    def _server(self, origin: str) -> _Server:
        with self._lock:
            if self._watchdog.stopped.is_set():
                raise SourceError("the sync was stopped")
            if origin not in self._servers:
                pace = Pace(self._settings.connections, self._settings.delay)
                self._servers[origin] = _Server(open_pool(origin, self._settings), pace)
            return self._servers[origin]


def origin_of(url: str) -> str:
    """Return the `https://host:port` of a normalised URL."""
    end = url.find("/", 8)
    return url if end < 0 else url[:end]


def _add_cookies(jar: CookieJar, url: str, headers: dict[str, str]) -> None:
    request = urllib.request.Request(url)
    jar.add_cookie_header(request)
    if kept := request.get_header("Cookie"):
        # A cookie that the server has renewed replaces the one that was configured.
        renewed = {pair.partition("=")[0] for pair in kept.split("; ")}
        given = (pair.strip() for pair in headers.get("Cookie", "").split(";"))
        headers["Cookie"] = "; ".join([*(p for p in given if p and p.partition("=")[0] not in renewed), kept])


def _chunks(raw: BaseHTTPResponse, exchange: Exchange, limit: int) -> Iterator[bytes]:
    if (raw.length_remaining or 0) > limit:
        raise TooLarge(limit)
    size = 0
    while chunk := raw.read(_CHUNK_BYTES):
        size += len(chunk)
        if size > limit:
            raise TooLarge(limit)
        if size > REPLY_BYTES and size > _MOST_EXPANSION * raw.tell():
            raise SourceError(f"it expands to more than {_MOST_EXPANSION} times the size that was sent")
        exchange.progressed = time.monotonic()
        yield chunk
    if exchange.was_cut:  # Without a stated length, the cut looks like the end.
        raise exceptions.TimeoutError
