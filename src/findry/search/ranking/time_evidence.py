"""Evidence from when a document was written, and the time that it is about."""

import time

import numpy as np

from findry.index.arrays import Floats, Mask
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import evidence
from findry.search.ranking.name_evidence import page_name
from findry.search.ranking.series import earlier_versions, period_fit, preference
from findry.search.ranking.terms import best_of
from findry.search.ranking.text_evidence import fields, own_coverage
from findry.text.periods import DAY

_YEAR = 365.25 * DAY
_GOOD_MATCH = 0.6
_SERIES_COVERAGE, _SERIES_MARGIN = 0.15, 0.05


def _has_period(c: Candidates) -> Mask:
    return c.padded(c.columns["period"][:, 1] > c.columns["period"][:, 0]) > 0


@evidence()
def period(c: Candidates) -> Floats:
    """It is about the month, quarter or year that the query asks for. Being about another counts against it."""
    if not (asked := c.query.time) or not (asked.period or asked.month):
        return np.zeros(c.size)
    fit = c.padded(period_fit(c.columns, asked))
    return np.where(_has_period(c) & (fit == 0) & (not asked.wants_latest), -0.5, fit)


@evidence(lower_is_better=True)
def dated(c: Candidates) -> Floats:
    """It is a record of one day or year, such as minutes, and the query asks for no time."""
    # The budget for a year is still the budget.
    return np.where(_has_period(c) & (c.query.time is None), 1 - page_name(c), 0)


def _behind(c: Candidates) -> Mask:
    """Tell the members of a series that the query wants less than another candidate."""
    if not np.count_nonzero(c.columns["series"]):
        return np.zeros(c.size, bool)
    _, series = np.unique(c.columns["series"], return_inverse=True)
    wanted = preference(c.columns, c.query.time) + 1e6
    is_member, has_period = c.columns["series"] != 0, _has_period(c)[: len(series)]
    behind = is_member & has_period & (wanted < best_of(series, wanted, len(series))[series])
    # A number in the query may well be that of the version that is wanted.
    if len(versions := np.flatnonzero(is_member & ~has_period)) > 1 and not any(map(str.isdigit, c.query.text)):
        behind[versions] = earlier_versions(c.columns[versions], c.shared(own_coverage)[versions])
    return c.padded(behind) > 0


@evidence(lower_is_better=True)
def superseded(c: Candidates) -> Floats:
    """Another member of its series matches too, and is newer, a later version, or nearer to the time asked for."""
    return c.shared(_behind).astype(float)


def series_lift(c: Candidates, scores: Floats) -> Floats:
    """Raise the member of each series that the query's time asks for to just above the best of that series.

    The members differ in their words mostly by chance. One that lacks words which the best has is left where it is.
    """
    _, series = np.unique(c.columns["series"], return_inverse=True)
    own, covered = scores[: len(series)] - scores.min(initial=0), own_coverage(c)[: len(series)]
    is_right = (c.columns["series"] != 0) & (_has_period(c) & ~c.shared(_behind))[: len(series)]
    is_right &= covered >= best_of(series, covered, len(series))[series] - _SERIES_COVERAGE
    lifts = best_of(series, own, len(series))[series] - best_of(series, own * is_right, len(series))[series]
    return c.padded((lifts + _SERIES_MARGIN) * (is_right & (lifts > 0)))


@evidence()
def recency(c: Candidates) -> Floats:
    """How recent it is, for mail and for a query that asks for the latest. A year behind the newest halves it."""
    wants_latest = bool(c.query.time and c.query.time.wants_latest)
    if not (is_mail := c.collection.messages[c.rows] >= 0).any() and not wants_latest:
        return np.zeros(c.size)
    has_period = _has_period(c)[: len(c.rows)]
    dates = np.where(has_period, c.columns["period"].mean(axis=1) * DAY, c.columns["date"])
    # A file's last change may be a migration or a mended typo, so it is not compared with dates that documents state.
    kinds = [is_mail | has_period, ~is_mail & ~has_period] if wants_latest else [is_mail]
    result = np.zeros(c.size)
    for kind in kinds:
        if len(members := np.flatnonzero(kind & c.dated)):
            result[members] = _freshness(dates[members], fields(c)[members]) * (3 if wants_latest else 1)
    return result


def _freshness(dates: Floats, strengths: Floats) -> Floats:
    """Return values around zero, so that having a date is no advantage in itself."""
    # Weak matches must not decide what counts as new.
    is_good = strengths >= _GOOD_MATCH * strengths.max()
    values: Floats = 1 / (1 + (min(dates[is_good].max(), time.time()) - dates).clip(0) / _YEAR)
    return values - float(values[is_good].mean())
