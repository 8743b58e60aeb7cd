"""Streaming a reply from an OpenAI-compatible chat endpoint, within a deadline."""

import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Literal

import ada_url
import msgspec
from msgspec import Struct
from urllib3 import BaseHTTPResponse, exceptions

from findry import limits
from findry.answers.settings import AnswerSettings
from findry.errors import FindryError
from findry.sources.connections import open_pool
from findry.sources.http import HttpSettings
from findry.sources.ratelimit import retry_after
from findry.sources.secrets import is_loopback, reveal
from findry.sources.watchdog import Exchange, Watchdog

_REPLY_BYTES = 4 * limits.MEGABYTE
_PAUSE_SECONDS, _LONGEST_PAUSE = 5, 300
_lock = Lock()
_under_way: Counter[str] = Counter()
_paused_until: dict[str, float] = {}


class Message(Struct):
    role: Literal["system", "user", "assistant"]
    content: str


class Unavailable(FindryError):
    """The model gave no whole reply. The message may name hosts, so only `note` is for whoever asked."""

    def __init__(self, note: str, detail: object) -> None:
        super().__init__(f"{note}: {detail}")
        self.note = note


class _Delta(Struct):
    content: str | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    error: object = None


class Endpoint:
    """Makes the requests of one answer, which share its deadline."""

    def __init__(self, settings: AnswerSettings, root: Path) -> None:
        self._settings, self._root = settings, root
        self._deadline = time.monotonic() + settings.deadline

    def reply(self, messages: list[Message]) -> Generator[str, None, None]:
        """Yield the reply's text as it comes. Closing the iterator hangs up, which stops the model."""
        pieces: SimpleQueue[str | Exception | None] = SimpleQueue()
        with self._turn():
            watchdog = Watchdog(self._settings.deadline)
            # Nothing can interrupt the lookup of a name, so nobody waits for this thread to end.
            Thread(target=self._run, args=(messages, watchdog, pieces), name="findry-model", daemon=True).start()
            try:
                while (piece := pieces.get(timeout=max(0, self._deadline - time.monotonic()))) is not None:
                    if isinstance(piece, Exception):
                        raise piece
                    yield piece
            except Empty:
                raise Unavailable("did not answer in time", f"`deadline` is {self._settings.deadline:g} s") from None
            finally:
                watchdog.stop()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        url = self._settings.endpoint
        with _lock:
            if time.monotonic() < _paused_until.get(url, 0):
                raise Unavailable("is busy", "it asked for a pause")
            if _under_way[url] >= self._settings.at_once:
                raise Unavailable("is busy", f"`at_once` is {self._settings.at_once}")
            _under_way[url] += 1
        try:
            yield
        finally:
            with _lock:
                _under_way[url] -= 1

    def _run(self, messages: list[Message], watchdog: Watchdog, pieces: "SimpleQueue[str | Exception | None]") -> None:
        try:
            with Exchange(watchdog), self._post(messages) as response:
                for piece in _contents(response):
                    pieces.put(piece)
            pieces.put(None)
        except (FindryError, exceptions.HTTPError, OSError, ValueError, RecursionError) as error:
            pieces.put(error if isinstance(error, Unavailable) else Unavailable("could not answer", error))
        except Exception as error:
            pieces.put(error)

    @contextmanager
    def _post(self, messages: list[Message]) -> Iterator[BaseHTTPResponse]:
        settings, url = self._settings, ada_url.URL(self._settings.endpoint)
        url.pathname = url.pathname.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        reaching = HttpSettings(
            target=url.href,
            timeout=settings.deadline + 1,
            ca_file=settings.ca_file and str(self._root / Path(settings.ca_file).expanduser()),
            # What is meant for this machine must not leave it through the environment's proxy.
            proxy=settings.proxy or ("none" if is_loopback(url.hostname) else ""),
        )
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        if settings.key:
            if not (key := reveal(settings.key)).isprintable() or not key.isascii():
                raise Unavailable("could not answer", "its key is not one line of ASCII")
            headers["Authorization"] = f"Bearer {key}"
        body = msgspec.json.encode(settings.options | {"model": settings.model, "messages": messages, "stream": True})
        with open_pool(url.origin, reaching) as pool:
            target = url.href if pool.proxy and url.protocol == "http:" else url.pathname + url.search
            # A redirect is not followed: it would take the passages somewhere that nobody chose.
            response = pool.urlopen("POST", target, body, headers, False, False, False, preload_content=False)
            try:
                self._require_success(response)
                yield response
            finally:
                response.close()

    def _require_success(self, response: BaseHTTPResponse) -> None:
        if response.status in (429, 503):
            asked = retry_after({name.lower(): value for name, value in response.headers.items()})
            pause = min(_PAUSE_SECONDS if asked is None else asked, _LONGEST_PAUSE)
            _paused_until[self._settings.endpoint] = time.monotonic() + pause
            raise Unavailable("is busy", f"it answered {response.status}")
        if response.status != 200:
            # A refusal of the key may repeat it.
            said = "" if response.status in (401, 403) else response.read1(300).decode(errors="replace")
            raise Unavailable("could not answer", f"it answered {response.status} {' '.join(said.split())}")


def _contents(response: BaseHTTPResponse) -> Iterator[str]:
    """Yield the text in a stream of server-sent events."""
    rest, size = b"", 0
    while data := response.read1(16 * 1024):
        if (size := size + len(data)) > _REPLY_BYTES:
            raise Unavailable("could not answer", f"its reply is larger than {_REPLY_BYTES // limits.MEGABYTE} MB")
        *lines, rest = (rest + data).split(b"\n")
        for event in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            if event == b"[DONE]":
                return
            chunk = msgspec.json.decode(event or b"{}", type=_Chunk)
            if chunk.error:
                raise Unavailable("could not answer", f"it reported {str(chunk.error)[:300]}")
            for choice in (chunk.choices or [])[:1]:
                if choice.delta and choice.delta.content:
                    yield choice.delta.content
                if choice.finish_reason:
                    return
    raise Unavailable("could not answer", "its reply is not a stream of events, or broke off")
