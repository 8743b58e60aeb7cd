"""Which documents are about the time that a query asks for, and which member of a series is the right one."""

import numpy as np

from findry.index.arrays import Floats, Ints, Lookup, Mask
from findry.index.columns import NO_DATE, Columns
from findry.index.duplicates import resemblance
from findry.index.engines.protocol import AllOf, DateRange
from findry.search.ranking.matching import Matching
from findry.text.periods import DAY
from findry.text.times import Time

_ONLY_DATED, _CONTAINS = 0.4, 0.3
_MEMBERS_ADDED = 2
_SHARED_BY_VERSIONS = 0.25


def period_fit(columns: Columns, time: Time) -> Floats:
    """Return 1 for a document about a part of the asked time, and less if it overlaps that or was only written then."""
    start, end = columns["period"].T.astype(np.int64)
    is_about = end > start
    day = np.where(columns["date"] != NO_DATE, columns["date"] // DAY, -(10**6))
    start, end = np.where(is_about, start, day), np.where(is_about, end, day + 1)
    # The date of a message or a record is what it is about. That of a file is only its last change.
    sureness = np.where(
        is_about | (columns["url_length"] == 0) & (columns["address"] == 0) | _is_mail(columns), 1, _ONLY_DATED
    )
    if time.period:
        first, last = time.period.start // DAY, time.period.end // DAY
        within, overlaps = (start >= first) & (end <= last), (start < last) & (end > first)
        return sureness * np.where(within, 1, _CONTAINS * (overlaps & is_about))
    months = start.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12 + 1
    return sureness * ((months == time.month) & (end - start <= 31) & (start > -(10**6)))  # type: ignore[no-any-return]


def _is_mail(columns: Columns) -> np.ndarray:
    return columns["type"] == b"mail"  # type: ignore[no-any-return]


def preference(columns: Columns, time: Time | None) -> Floats:
    """Return a number that is highest for the member of a series that the query asks for, by default the newest."""
    ends = columns["period"][:, 1].astype(float)
    if not time:
        return ends
    # "Last year's report" is not this year's, even where last year has none.
    too_late = columns["period"][:, 0] >= time.period.end // DAY if time.period else False
    return 1e7 * period_fit(columns, time) + np.where(too_late, -ends, ends) * time.wants_latest  # type: ignore[no-any-return]


def earlier_versions(columns: Columns, coverage: Floats) -> Mask:
    """Mark those for which the highest version in their series has as much of the query, and much of the same text.

    The notes on two releases are named like versions, but share little.
    """
    order = np.lexsort([columns["address"], columns["revision"], columns["series"]])
    highest = order[columns["series"][order].searchsorted(columns["series"], "right") - 1]
    is_lower = (columns["revision"] > 0) & (columns["revision"] < columns["revision"][highest])
    is_lower &= coverage.round(3) <= coverage[highest].round(3)
    return is_lower & (resemblance(columns, columns[highest]) >= _SHARED_BY_VERSIONS)


def timely_matches(matching: Matching, rows: Ints, depth: int) -> Ints:
    """Return further matches for a query about a time, which their words alone might leave out.

    They are the best of that period or the newest, and the right members of the series that `rows` belong to.
    """
    visible, time, columns = matching.visible, matching.query.time, matching.visible.collection.columns
    assert time
    found = [rows[:0]]
    if time.period:
        dated = AllOf((matching.clause,), required=(DateRange(time.period.start, time.period.end),))
        found.append(visible.rows_of(matching.snapshot.documents.top([dated], depth, visible.scope)[0].subjects))
    if time.wants_latest:
        needed = [word for word in matching.query.keywords if not matching.query.is_optional(word)]
        whole = AllOf(required=(matching.clause, *(matching.words.word("body", word) for word in needed)))
        found.append(visible.rows_of(matching.snapshot.documents.newest(whole, depth, visible.scope)))

    def by_series() -> Lookup:
        members = np.flatnonzero((columns["series"] != 0) & (columns["period"][:, 1] != 0))
        return Lookup.of(columns["series"][members], members)

    members, series = matching.snapshot.remember("series", by_series).find(np.unique(columns["series"][rows]))
    readable = visible.may_read(members)
    members, series = members[readable], series[readable]
    order = np.lexsort([columns["address"][members], -preference(columns[members], time), series])
    is_early = np.arange(len(order)) - series[order].searchsorted(series[order]) < _MEMBERS_ADDED
    return np.concatenate([*found, matching.meeting(matching.clause, members[order][is_early])])
