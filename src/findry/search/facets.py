"""Ways to narrow a query, each with the number of results that it would leave."""

import re
from calendar import month_abbr
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from findry.index.columns import NO_DATE
from findry.index.engines.protocol import AllOf, Clause, Reader, Scope
from findry.search.ranking.matching import EXACT_TOTALS, Matching
from findry.search.results import Facet, FacetValue
from findry.text.syntax import And, Or, is_pasted, narrowed, parse
from findry.text.tags import FIELD_MARK, field_tag, tag_value
from findry.text.words import fold

if TYPE_CHECKING:
    from findry.search.view import View

_VALUES, _FIELDS, _BINS, _SOURCES = 6, 4, 12, 50
_MORE_VALUES = 50
_READ_FOR_FIELDS, _LONGEST_VALUE = 40, 60
_FIELD_NAME = re.compile(r"[a-z][\w.-]*")
_PLAIN_VALUE = re.compile(r"[\w.@-]+")
# These have filters of their own, under the same name.
_TAKEN = frozenset("site source type author from to cc has lang before after title subject attachment".split())  # noqa: SIM905
_EARLIEST, _LATEST = -30_000_000_000, 200_000_000_000

Option = tuple[str, str]
"""A label and its filter."""


def facets_of(view: "View", matching: Matching, *, collapse: bool, more: str = "") -> list[Facet]:
    """A facet that would change nothing is left out."""
    if not matching.query.conditions or is_pasted(matching.query.text):
        return []
    counter = _Counter(view, matching, collapse, more)
    if counter.total < 2:
        return []
    facets = [
        counter.commonest("source", counter.sources()),
        counter.commonest("type", counter.types()),
        counter.commonest("person", counter.people()),
        counter.dates(),
        *(counter.commonest(name, options) for name, options in counter.fields()),
    ]
    return [facet for facet in facets if any(0 < each.count < counter.total for each in facet.values)]


class _Counter:
    """Few matches are counted as results are, folded. Of many, a sample proposes values, and the engine counts."""

    def __init__(self, view: "View", matching: Matching, collapse: bool, more: str) -> None:
        self._more = more
        self._view, self._visible, self._matching = view, view.visible, matching
        self._reader, collection = matching.snapshot.documents, view.visible.collection
        self._is_exact = matching.own_count <= EXACT_TOTALS
        if self._is_exact:
            self._rows, self._labels = matching.everything().rows, matching.labels(collapse)
            self._ids = collection.ids[self._rows]
            self._clause: Clause = AllOf()
            self._scope = view.visible.scope._replace(among=tuple(self._ids.tolist()))
            self.total = len(np.unique(self._labels))
        else:
            self._clause, self._scope, self.total = matching.clause, view.visible.scope, matching.own_count
            self._rows = view.visible.rows_of(np.sort(self._reader.newest(self._clause, EXACT_TOTALS, self._scope)))
        self._columns = collection.columns.take(self._rows)
        self._start = narrowed(matching.query.text, "")

    def counted(self, options: Iterable[Option]) -> list[FacetValue]:
        return [
            FacetValue(label=label, count=self._count(filter_), query=self._start + filter_)
            for label, filter_ in options
        ]

    def _shown(self, name: str) -> int:
        return _MORE_VALUES if name == self._more else _VALUES

    def commonest(self, name: str, options: Iterable[Option]) -> Facet:
        values = sorted((each for each in self.counted(options) if each.count), key=lambda v: (-v.count, v.label))
        shown = values[: self._shown(name)]
        return Facet(name=name, values=shown, rest=self._rest(shown), has_more=len(values) > len(shown))

    def dates(self) -> Facet:
        values = self.counted(self.periods())
        return Facet(name="date", values=values, rest=self._rest(values))

    def _rest(self, values: list[FacetValue]) -> int:
        """Count the results that none of the values finds. One result may have several."""
        filters = [each.query.removeprefix(self._start) for each in values if each.count]
        # Pages that are known only from links to them are results too, and pass no filter.
        unfetched = self._matching.bare_count if self._is_exact else 0
        return self.total + unfetched - self._count(*filters) if filters else 0

    def _count(self, *filters: str) -> int:
        """Count the results that pass any of the filters."""
        wanted = _parsed(filters[0]) if len(filters) == 1 else And((Or(tuple(map(_parsed, filters))),))
        clause = AllOf(required=(self._clause, self._matching.clause_of(wanted)))
        if not self._is_exact:
            return self._reader.count(clause, self._scope)
        return len(set(self._labels[self._ids.searchsorted(self._reader.scan(clause, self._scope))].tolist()))

    def sources(self) -> list[Option]:
        source_ids = set(self._visible.snapshot.rules.sources_of(self._columns["rule"]).tolist())
        sampled = map(self._visible.snapshot.source_names.__getitem__, source_ids)
        names = dict.fromkeys([*sorted(sampled), *(() if self._is_exact else self._visible.source_names)])
        return [(name, _filter("source", name)) for name in list(names)[:_SOURCES]]

    def _tagged(self, name: str, start: str) -> list[str]:
        found = self._reader.terms("tags", start, self._clause, self._scope, self._shown(name) + 2)
        return [value for token, _ in found if (value := tag_value(token)) and '"' not in value]

    def types(self) -> list[Option]:
        return [(value, _filter("type", value)) for value in self._tagged("type", "type:")]

    def people(self) -> list[Option]:
        from findry.index.traces import Part
        from findry.search.people.roster import roster_of

        roster = roster_of(self._view.visible)
        credits = roster.census.credits.take(self._rows).values
        written = credits["signature"][np.isin(credits["part"], [Part.AUTHOR, Part.ANSWER, Part.QUESTION])]
        people = roster.person_of[written]
        tally = np.bincount(people[people >= 0], minlength=len(roster.people)) * roster.is_shown
        present = np.flatnonzero(tally)
        least = np.sort(tally[present])[-self._shown("person") - 2 :].min(initial=len(written))
        likely = present[tally[present] >= least].tolist()

        def signed(person: int) -> list[tuple[str, str]]:
            counts = Counter(sorted(written[people == person].tolist()))
            return [roster.census.signatures[each][:2] for each, _ in counts.most_common()]

        most = sorted(likely, key=lambda each: (-tally[each], roster.people[each].id))[: self._shown("person") + 2]
        return [(roster.people[each].name, _author_filter(signed(each))) for each in most]

    def periods(self) -> Iterator[Option]:
        """Months within a year, and else years. The first takes in all that is older."""
        dates = self._columns["date"][self._columns["date"] != NO_DATE].clip(_EARLIEST, _LATEST)
        if not len(dates):
            return
        months = dates.astype("datetime64[s]").astype("datetime64[M]").astype(int) + 1970 * 12
        # A few wrong dates must not push the rest into one bar.
        first, last = int(months.min()), int(np.quantile(months, 0.99, method="higher"))
        while not self._is_exact and last - first < 12 * _BINS and self._count(f"before:{_period(first, 1)}"):
            first -= 12
        step = 1 if last - first < _BINS else 12
        starts = range(max(first // step, last // step - _BINS + 1) * step, last + 1, step)
        for start in starts:
            label = f"{month_abbr[start % 12 + 1]} {start // 12}" if step == 1 else str(start // 12)
            before = f"before:{_period(start + step, step)}"
            if start == starts[0] and first < start:
                yield f"Up to {label}", before
            else:
                yield label, f"after:{_period(start, step)} {before}"

    def fields(self) -> Iterator[tuple[str, list[Option]]]:
        """Those whose values repeat, unlike a serial number's."""
        snapshot = self._visible.snapshot
        if not snapshot.remember(_has_fields, lambda: _has_fields(self._reader)):
            return
        # Pages and office files seldom have fields, and are long to read.
        order = np.lexsort([self._columns["exact"], self._columns["words"] > 1000])
        written: dict[str, Counter[str]] = {}
        for document in self._view.stored.read(self._rows[order[:_READ_FOR_FIELDS]]).values():
            for name, values in document.fields.items():
                written.setdefault(name, Counter()).update({each for each in values if len(each) <= _LONGEST_VALUE})
        repeats = {name: values.total() - len(values) for name, values in written.items() if _has_filter(name)}
        for name in sorted(filter(repeats.get, repeats), key=lambda each: (-repeats[each], each))[:_FIELDS]:
            labels = {fold(value): value for value in sorted(written[name], reverse=True)}
            values = [labels.get(each, each) for each in self._tagged(name, field_tag(name, ""))]
            yield name, [(value, _filter(_filter_name(name), value)) for value in values]


@lru_cache(maxsize=4096)
def _parsed(filter_: str) -> And:
    return And(parse(filter_).conditions)


def _has_fields(reader: Reader) -> bool:
    return bool(reader.terms("tags", FIELD_MARK, AllOf(), Scope(None), 1))


def _author_filter(signatures: list[tuple[str, str]]) -> str:
    """Their one address, or else their commonest signature. A first name alone would find others too."""
    name, address = signatures[0]
    has_one_address = address and all(each == address for _, each in signatures)
    return _filter("author", address if has_one_address or (address and " " not in name) else name)


def _filter_name(name: str) -> str:
    return "_".join(fold(name).split())


def _has_filter(name: str) -> bool:
    plain = _filter_name(name)
    return bool(_FIELD_NAME.fullmatch(plain)) and plain not in _TAKEN and plain.rpartition("_")[2] != "id"


def _filter(name: str, value: str) -> str:
    return f"{name}:{value}" if _PLAIN_VALUE.fullmatch(value) else '{}:"{}"'.format(name, value.replace('"', " "))


def _period(month: int, step: int) -> str:
    return f"{month // 12:04}" + (f"-{month % 12 + 1:02}" if step == 1 else "")
