"""Running a page's scripts in Chromium.

The browser has no network of its own. Each request goes through the crawler's client, with its pace, trust
and credentials, or is blocked.
"""

import asyncio
import shutil
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

from findry.errors import SourceError, missing_extra
from findry.sources.http import Response

try:
    from playwright.async_api import Error, Route, async_playwright
except ImportError:
    raise SourceError(missing_extra("browser")) from None

Fetch = Callable[[str, str, Mapping[str, str], bytes | None], Response | None]
"""Takes a URL, method, headers and body. None: the request is not allowed."""

T = TypeVar("T")

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_NEEDED = ("script", "xhr", "fetch")
_TABS = 4
_SETTLE_SECONDS = 10


class Browser:
    def __init__(self, program: str, fetch: Fetch, seconds: float) -> None:
        path = next(filter(None, map(shutil.which, [program] if program else _PROGRAMS)), None)
        if path is None:
            raise SourceError("javascript = true needs Chromium. Install it, or set chromium to its path.")
        self._fetch, self._seconds = fetch, seconds
        self._tabs = asyncio.Semaphore(_TABS)
        # Playwright is bound to one thread, and pages are opened from many.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="findry-browser", daemon=True)
        self._thread.start()
        self._playwright = self._run(async_playwright().start())
        try:
            self._browser = self._run(self._playwright.chromium.launch(executable_path=path, args=_NO_NETWORK))
        except SourceError:
            self._stop()
            raise

    def render(self, page: Response) -> Response:
        body = self._run(self._render(page)).encode("utf-8-sig", "replace")
        return Response(page.url, page.status, {**page.headers, "content-type": "text/html; charset=utf-8"}, body)

    def close(self) -> None:
        with suppress(SourceError):
            self._run(self._browser.close())
        self._stop()

    def _stop(self) -> None:
        self._run(self._playwright.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except TimeoutError:
            raise SourceError(f"its scripts did not finish in {self._seconds:g} seconds") from None
        except (Error, CancelledError) as error:
            raise SourceError(f"Chromium failed: {str(error).partition(chr(10))[0]}") from None

    async def _render(self, page: Response) -> str:
        failures: list[str] = []
        unsent = [page]

        async def answer(route: Route) -> None:
            request, reply = route.request, None
            if request.is_navigation_request() and unsent:
                reply = unsent.pop()
            elif request.is_navigation_request():
                reply = Response(request.url, 204, {})  # The page stays as it is.
            elif request.resource_type in _NEEDED:
                try:
                    reply = await asyncio.to_thread(
                        self._fetch, request.url, request.method, request.headers, request.post_data_buffer
                    )
                except SourceError as error:
                    failures.append(f"{request.url.partition('?')[0]}: {error}")
            with suppress(Error):
                if reply is None:
                    await route.abort()
                else:
                    kind = reply.headers.get("content-type")
                    await route.fulfill(status=reply.status, content_type=kind, body=reply.body)

        async with self._tabs:
            context = await self._browser.new_context(service_workers="block", accept_downloads=False)
            try:
                async with asyncio.timeout(self._seconds):
                    await context.route("**/*", answer)
                    tab = await context.new_page()
                    await tab.goto(page.url, wait_until="commit")
                    with suppress(Error):  # A page that polls is never idle, and is read as it stands.
                        settle = min(_SETTLE_SECONDS, self._seconds / 2)
                        await tab.wait_for_load_state("networkidle", timeout=1000 * settle)
                    html = await tab.content()
            finally:
                await context.close()
        if failures:
            raise SourceError(f"a part that its scripts need failed: {failures[0]}")
        return html
