"""How hard one server is pressed: requests at once, and the gap between them."""

import threading
from time import monotonic

from findry.errors import SourceError

LONGEST_GAP = 10.0
_SLOW_SECONDS = 0.25
_FAILURES_BEFORE_NO_RETRY = 8
_FAILURES_BEFORE_REST = 10
_REST_SECONDS = 60.0


class Pace:
    """Additive increase and multiplicative decrease, as in TCP, driven by latency and refusals."""

    def __init__(self, most: int, least_gap: float) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._most, self._least_gap = most, least_gap
        self.window, self._gap = min(2.0, most), 0.0
        self._active = 0
        self._next_start = self._slowed_at = 0.0
        self._latency, self._best_latency = 0.0, float("inf")
        self._failures = self._shut_out = 0
        self._rest_until, self._rest_reason = 0.0, ""

    def __enter__(self) -> None:
        """Wait for a turn."""
        with self._changed:
            while True:
                now = monotonic()
                if now < self._rest_until:
                    raise SourceError(self._rest_reason)
                if self._active >= int(self.window):
                    self._changed.wait()
                elif now < self._next_start:
                    self._changed.wait(self._next_start - now)
                else:
                    break
            self._active += 1
            self._next_start = now + max(self._gap, self._least_gap)

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._active -= 1
            self._changed.notify(max(1, int(self.window) - self._active))

    @property
    def worth_retrying(self) -> bool:
        """Tell whether to retry. When everything fails, retries would only multiply the load and the wait."""
        return self._failures < _FAILURES_BEFORE_NO_RETRY

    @property
    def has_been_limited(self) -> bool:
        """Whether the server has asked to slow down. Its 503 then more likely means that too."""
        return self._slowed_at > 0

    def keep_gap(self, seconds: float) -> None:
        with self._changed:
            self._least_gap = max(self._least_gap, seconds)
            self._next_start = max(self._next_start, monotonic() + seconds)
            self.window = self._most = 1

    def answered(self, latency: float) -> None:
        with self._changed:
            self._failures = self._shut_out = 0
            self._latency += (latency - self._latency) * (0.2 if self._latency else 1)
            # The best latency drifts up, so that a site that is just slow is not held to one at a time.
            self._best_latency = min(self._best_latency * 1.01, self._latency)
            if latency > _SLOW_SECONDS and self._latency > 3 * self._best_latency:
                self.window = max(1.0, self.window * 0.8)
            else:
                self.window = min(self._most, self.window + 1 / self.window)
            self._gap = self._gap * 0.95 if self._gap > 0.002 else 0.0

    def strained(self, pause: float) -> None:
        """Halve the requests at once after one has failed or was refused, and start none during `pause`."""
        with self._changed:
            self.window = max(1.0, self.window / 2)
            self._next_start = max(self._next_start, monotonic() + pause)

    def hold(self, seconds: float) -> None:
        """Start no request for this long, since the server's quota is nearly used up."""
        with self._changed:
            self._next_start = max(self._next_start, monotonic() + seconds)

    def limited(self, asked_at: float) -> None:
        """Double the gap, since a request that was made at this time ran into a limit on the rate."""
        with self._changed:
            # Refusals come in bursts, and one from before the last slowing says nothing new.
            if asked_at > self._slowed_at:
                self._gap, self._slowed_at = min(LONGEST_GAP, max(0.02, self._gap * 2)), monotonic()

    def failed(self, reason: str, *, shut_out: bool) -> None:
        """Count a request that failed for good. `shut_out`: the whole server is absent or turns us away."""
        with self._changed:
            self._failures += 1
            self._shut_out = self._shut_out + 1 if shut_out else 0
            resting = self._shut_out >= _FAILURES_BEFORE_REST
        if resting:
            self.rest(_REST_SECONDS, f"not asked for, as the last {_FAILURES_BEFORE_REST} requests failed: {reason}")

    def rest(self, seconds: float, reason: str) -> None:
        """Fail every request at once for this long, those that are waiting too."""
        with self._changed:
            self._rest_until, self._rest_reason = max(self._rest_until, monotonic() + seconds), reason
            self._changed.notify_all()
