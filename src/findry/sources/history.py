"""Keeping up with chat channels, for which neither Slack nor Teams lists changes and deletions.

A channel's items lie in one container for each month. A sync reads the latest months again, and once a day all of them.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from findry.sources.budget import DAY_SECONDS
from findry.sources.protocol import Complete, Container, Listed
from findry.sources.remarks import Remarks

WHOLE_EVERY_SECONDS = DAY_SECONDS
WHOLE_READING_SECONDS = 600
"""How long one listing goes on reading whole channels. Until it ends, no change of members is learnt."""
MANY_CHANNELS = 50
_RECENT_SECONDS = 7 * DAY_SECONDS
_QUIET_EVERY_SECONDS = 3600

Read = Callable[[int], Iterable[tuple[float, Listed]]]
"""Gives every entry of a channel that began at or after a time, with when it began. It may add older ones."""


class _Progress(Struct):
    read_at: float
    whole_at: float = 0
    is_quiet: bool = False


def month_of(moment: float) -> int:
    """Return the time at which a moment's month began, in UTC."""
    return int(datetime.fromtimestamp(int(moment), UTC).replace(day=1, hour=0, minute=0, second=0).timestamp())


class History:
    def __init__(self, remarks: Remarks) -> None:
        self._remarks, self._spent = remarks, 0.0
        self._months: dict[str, list[Listed]] = {}

    def list_channel(
        self, channel: Container, name: str, cursor: str | None, read: Read, among: int
    ) -> Iterator[Listed]:
        """List a channel's months. Among many channels, one without recent messages is read once an hour."""
        now = time.time()
        last = msgspec.json.decode(cursor, type=_Progress) if cursor else _Progress(now)
        is_due = not 0 <= now - last.whole_at < WHOLE_EVERY_SECONDS
        is_whole = is_due and self._spent < WHOLE_READING_SECONDS
        if is_due and not is_whole:
            self._remarks.add("Channels whose older messages wait for a later sync", name)
        if not is_whole and last.is_quiet and among > MANY_CHANNELS and 0 <= now - last.read_at < _QUIET_EVERY_SECONDS:
            yield Complete(cursor, exhaustive=False)
            return
        recent = month_of(min(now, last.read_at) - _RECENT_SECONDS)
        since = 0 if is_whole else recent
        months: dict[int, list[Listed]] = defaultdict(list)
        try:
            for began, entry in read(since):
                months[month_of(began)].append(entry)
        finally:
            self._spent += (time.time() - now) * is_whole
        is_quiet = max(months, default=0) < recent
        if not is_whole:  # A month whose last message was deleted is listed too, as empty.
            months = {month_of(day): [] for day in range(since, int(now) + 1, DAY_SECONDS)} | months
        for month in sorted(months, reverse=True):
            key = f"{channel.key}/{datetime.fromtimestamp(month, UTC):%Y-%m}"
            self._months[key] = [*months[month], Complete(exhaustive=month >= since)]
            yield Container(key, channel.rule)
        progress = _Progress(now, now if is_whole else last.whole_at, is_quiet)
        yield Complete(msgspec.json.encode(progress).decode(), exhaustive=is_whole)

    def list_month(self, month: Container) -> list[Listed]:
        return self._months.pop(month.key)
