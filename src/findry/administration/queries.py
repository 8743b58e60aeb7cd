"""What people search for, as far as an administrator may know it, and what their clicks say."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from heapq import nlargest
from itertools import islice

from findry.administration.query_log import Search, asker_of, events
from findry.administration.settings import administration_settings
from findry.errors import UsageError
from findry.search import curation
from findry.search.view import View
from findry.store.store import Store
from findry.text.words import split_words

Key = tuple[str, str]
"""A document's source and id."""

_LISTED = 50
_FEWEST_CLICKERS = 2
_GRADES = ((0.6, 2), (0.25, 1))
_ENOUGH_LOOKS = 3


@dataclass
class QueryCount:
    query: str
    searches: int
    people: int
    without_results: int
    unclicked: int
    """Searches on the page that had results, of which none was opened."""
    clicked: int


@dataclass
class Queries:
    top: list[QueryCount]
    without_results: list[QueryCount]
    unclicked: list[QueryCount]


@dataclass(slots=True)
class _Asked:
    """All searches with one query, one asker and the same results."""

    searches: int = 0
    clicked: int = 0
    positions: set[int] = field(default_factory=set)


_Occasion = tuple[str, tuple[Key, ...], bool]
"""The asker, the results, and whether a click could be reported."""


def popular(workspace: Store, view: View, days: int) -> Queries:
    counts = [
        QueryCount(
            query,
            searches=sum(each.searches for each in asked.values()),
            people=len({asker for asker, _, _ in asked}),
            without_results=sum(each.searches for (_, shown, _), each in asked.items() if not shown),
            unclicked=sum(each.searches - each.clicked for (_, shown, could), each in asked.items() if shown and could),
            clicked=sum(each.clicked for each in asked.values()),
        )
        for query, asked in _shown_queries(workspace, view, days)
    ]
    failing = sorted((each for each in counts if each.without_results), key=lambda each: -each.without_results)
    is_fixed = _fixed_by_curation(workspace, view)
    return Queries(
        nlargest(_LISTED, counts, lambda each: (each.people, each.searches)),
        list(islice((each for each in failing if not is_fixed(each.query)), _LISTED)),
        nlargest(_LISTED, (each for each in counts if each.unclicked > each.clicked), lambda each: each.unclicked),
    )


def _fixed_by_curation(store: Store, view: View) -> Callable[[str], bool]:
    """Return a test of whether a pin or a synonym now gives a query results."""
    terms = [term for each in curation.list_synonyms(store) for term in each.terms]
    curated = set(map(curation.stems_of, [*terms, *(each.query for each in curation.list_best_bets(store, view))]))

    def is_fixed(query: str) -> bool:
        if curated and any(stems in curated for _, stems in curation.runs_of(split_words(query))):
            with suppress(UsageError):
                return bool((results := view.search(query, limit=1)).total or results.best_bets)
        return False

    return is_fixed


def click_grades(workspace: Store, view: View) -> dict[str, dict[Key, int]]:
    """Grades from clicks, corrected for position: a result at place k is taken to be looked at 1/k of the time.

    A result's appeal is then its clicks for each look. Each person counts once for a query and result.
    """
    graded = {}
    for query, asked in _shown_queries(workspace, view, administration_settings(workspace.settings).log_days):
        looks: defaultdict[Key, dict[str, float]] = defaultdict(dict)
        clickers: defaultdict[Key, set[str]] = defaultdict(set)
        for (asker, shown, could_click), each in asked.items():
            for position, key in enumerate(shown if could_click else (), 1):
                looks[key][asker] = max(looks[key].get(asker, 0), 1 / position)
                if position in each.positions:
                    clickers[key].add(asker)
        grades = {}
        for key, by_asker in looks.items():
            clicks, seen = len(clickers[key]), sum(by_asker.values())
            grade = next((grade for least, grade in _GRADES if clicks >= max(_FEWEST_CLICKERS, least * seen)), 0)
            if (grade or seen >= _ENOUGH_LOOKS) and view.stored.row_of(*key) is not None:
                grades[key] = grade
        if any(grades.values()):
            graded[query] = grades
    return graded


def _shown_queries(workspace: Store, view: View, days: int) -> Iterator[tuple[str, dict[_Occasion, _Asked]]]:
    """Yield the queries that the viewer may be shown: their own, and common ones that did not find only hidden text."""
    fewest, viewer = administration_settings(workspace.settings).fewest_askers, view.viewer
    is_readable = cache(lambda key: view.stored.row_of(*key) is not None)
    for query, asked in _searches_by_query(workspace, days).items():
        if viewer.is_owner:
            yield query, asked
            continue
        askers = {asker for asker, _, _ in asked}
        shown = (key for _, results, _ in asked for key in results)
        if len(askers) >= fewest and (any(map(is_readable, shown)) or not any(results for _, results, _ in asked)):
            yield query, asked
        elif (own := asker_of(workspace, viewer.key, query)) in askers:
            yield query, {occasion: each for occasion, each in asked.items() if occasion[0] == own}


def _searches_by_query(workspace: Store, days: int) -> dict[str, dict[_Occasion, _Asked]]:
    clicks: defaultdict[str, set[int]] = defaultdict(set)
    for event in events(workspace, days):
        if not isinstance(event, Search):
            clicks[event.search].add(event.position)
    by_query: defaultdict[str, defaultdict[_Occasion, _Asked]] = defaultdict(lambda: defaultdict(_Asked))
    lists: dict[tuple[Key, ...], tuple[Key, ...]] = {}
    for event in events(workspace, days):
        if isinstance(event, Search):
            shown = lists.setdefault(tuple(event.shown), tuple(event.shown))
            asked, positions = by_query[event.query][event.asker, shown, event.has_clicks], clicks.get(event.id, set())
            asked.searches += 1
            asked.clicked += bool(positions)
            asked.positions |= positions
    return dict(by_query)
