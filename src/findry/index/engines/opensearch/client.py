"""HTTP to whichever node answers."""

import time
from collections.abc import Callable, Iterator, Sequence
from random import randrange
from ssl import SSLContext
from typing import Any

import msgspec
import urllib3

from findry.errors import FindryError

TRANSIENT = frozenset({429, 502, 503, 504})
_CONNECT_SECONDS = 3
_SHUNNED_SECONDS = 10


class EngineError(FindryError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def attempts(seconds: float) -> Iterator[None]:
    """Yield at once, and then after ever longer pauses, until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.05
    yield
    while time.monotonic() + pause < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 3)
        yield


def cause_of(error: Any) -> str:
    while isinstance(error, dict) and (deeper := error.get("caused_by") or next(iter(error.get("root_cause", ())), 0)):
        error = deeper
    return f"{error.get('type')}: {error.get('reason')}" if isinstance(error, dict) else str(error)


def is_whole(answer: dict[str, Any]) -> bool:
    """Tell whether every shard answered a search."""
    if "error" in answer or answer["timed_out"]:
        return False
    return bool(answer["_shards"]["successful"] == answer["_shards"]["total"])


class Client:
    """Sends requests to OpenSearch. Every request must be safe to repeat. Any number of threads may use it."""

    def __init__(self, urls: Sequence[str], headers: Callable[[], dict[str, str]], tls: SSLContext | None) -> None:
        self._urls = [url.rstrip("/") for url in urls]
        self._headers = headers
        self._http = urllib3.PoolManager(len(urls), maxsize=64, retries=False, ssl_context=tls)
        self._turn = randrange(len(urls))
        self._shunned_until = dict.fromkeys(self._urls, 0.0)

    def ask(self, method: str, path: str, body: Any = None, *, patience: float = 0.2, wait: float = 30) -> Any:
        """A list is sent as JSON lines. It is tried again for `patience` seconds, and each try may take `wait`."""
        headers = self._headers() | {"Content-Type": f"application/{'x-nd' if isinstance(body, list) else ''}json"}
        encoder = msgspec.json.Encoder()
        data = encoder.encode_lines(body) if isinstance(body, list) else None if body is None else encoder.encode(body)
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=wait)
        failure = None
        for _ in attempts(patience):
            for url in self._in_turn():
                try:
                    answer = self._http.request(method, url + path, body=data, headers=headers, timeout=timeout)
                except urllib3.exceptions.HTTPError as error:
                    self._shunned_until[url] = time.monotonic() + _SHUNNED_SECONDS
                    unreached = EngineError(f"OpenSearch cannot be reached at {url}: {error.__cause__ or error}")
                    continue
                if answer.status < 300:
                    return _decoded(url, answer.data)
                failure = _refusal(url, answer)
                if answer.status not in TRANSIENT and not _lost_a_node(answer.data):
                    raise failure
        # What a living node said tells more than the silence of a dead one.
        raise failure or unreached

    def _in_turn(self) -> list[str]:
        self._turn = turn = (self._turn + 1) % len(self._urls)
        now = time.monotonic()
        return sorted(self._urls[turn:] + self._urls[:turn], key=lambda url: self._shunned_until[url] > now)


def _lost_a_node(answer: bytes) -> bool:
    signs = b"node_disconnected", b"node_not_connected", b"node_closed", b"search_context_missing", b"connect_transport"
    return any(sign in answer for sign in signs)


def _decoded(url: str, data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        raise EngineError(f"What answers at {url} is not OpenSearch. Check the `engine` setting.") from None


def _refusal(url: str, answer: urllib3.BaseHTTPResponse) -> EngineError:
    if answer.status in (401, 403):
        advice = "Check `engine_user` and `engine_password` in [cluster], and that it may use the indexes findry-*"
        return EngineError(f"OpenSearch at {url} refused access ({answer.status}). {advice}.", answer.status)
    try:
        cause = cause_of(msgspec.json.decode(answer.data, type=dict).get("error", answer.reason))
    except msgspec.DecodeError:
        cause = answer.reason or ""
    return EngineError(f"OpenSearch at {url} answered {answer.status}: {cause}", answer.status)
