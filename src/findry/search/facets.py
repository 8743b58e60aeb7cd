"""Ways to narrow a query, each with the number of results that it would leave."""

import re
from calendar import month_abbr
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import dropwhile
from math import ceil
from operator import call
from typing import TYPE_CHECKING

import numpy as np

from findry.index.columns import NO_DATE
from findry.index.engines.protocol import EVERYTHING, AnyOf, Clause, Prefix, Scope
from findry.search.ranking.matching import EXACT_TOTALS, Matching
from findry.search.results import Facet, FacetValue
from findry.search.visibility.memory import remembered
from findry.search.visibility.visible import Visible
from findry.text.syntax import And, is_pasted, narrowed, parse
from findry.text.tags import FIELD_MARK, field_tag, tag_value
from findry.text.words import fold

if TYPE_CHECKING:
    from findry.search.view import View

_VALUES, _FIELDS, _BINS = 6, 4, 12
_MOST_COUNTED, _MOST_TYPES = 50, 1000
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
    kinds = view.visible.each(call, [counter.sources, counter.types, counter.people, counter.dates, counter.fields])
    return [each for kind in kinds for each in kind if any(0 < value.count < counter.total for value in each.values)]


class _Counter:
    """Few matches are counted as results are, folded. Of many, a sample proposes values, and the engine counts.

    A facet knows its filters before it counts any, so that a remote engine counts all in one request.
    """

    def __init__(self, view: "View", matching: Matching, collapse: bool, more: str) -> None:
        self._more = more
        self._view, self._visible, self._matching = view, view.visible, matching
        self._reader, self._scope = matching.snapshot.documents, view.visible.scope
        matching.look_ahead()
        sample = self._reader.start(partial(self._reader.newest, matching.clause, EXACT_TOTALS, self._scope))
        self._types = self._reader.start(partial(_types, self._visible))
        self._has_fields = self._reader.start(partial(_has_fields, self._visible))
        self._is_exact = matching.own_count <= EXACT_TOTALS
        if self._is_exact:
            self._rows, labels = matching.everything().rows, matching.labels(collapse).tolist()
            self._labels = dict(zip(self._visible.ids(self._rows).tolist(), labels, strict=True))
            self._clause: Clause = EVERYTHING
            self._scope = self._scope._replace(among=list(self._labels))
            self.total = len(set(labels))
        else:
            self._clause, self.total = matching.clause, matching.own_count
            self._rows = self._visible.rows_of(np.sort(sample()))
        self._columns = self._visible.collection.columns.take(self._rows)
        self._start = narrowed(matching.query.text, "")

    def _counts(self, filters: list[str]) -> tuple[list[int], Callable[[Iterable[int]], int]]:
        """Count the results that pass each filter.

        The function that comes with the counts takes the numbers of some filters, and counts the results that pass
        none of those. Among many matches, no result may pass both one of those and one of the others.
        """
        clauses = [self._matching.clause_of(_parsed(each)) for each in filters]
        if not self._is_exact:
            *counts, in_any = self._reader.counts([*clauses, AnyOf(tuple(clauses))], self._scope, self._clause)
            return counts, lambda shown: self.total - in_any + sum(counts) - sum(counts[at] for at in shown)
        found = [set(map(self._labels.__getitem__, ids.tolist())) for ids in self._reader.scans(clauses, self._scope)]
        # Pages that are known only from links to them are results too, and pass no filter.
        total = self.total + self._matching.bare_count
        return list(map(len, found)), lambda shown: total - len(set().union(*(found[at] for at in shown)))

    def _shown(self, name: str) -> int:
        return _MORE_VALUES if name == self._more else _VALUES

    def _value(self, option: Option, count: int) -> FacetValue:
        return FacetValue(label=option[0], count=count, query=self._start + option[1])

    def _commonest(self, name: str, options: list[Option], *, has_more: bool = False) -> Facet:
        counts, rest = self._counts([filter_ for _, filter_ in options])
        order = sorted((at for at, count in enumerate(counts) if count), key=lambda at: (-counts[at], options[at]))
        shown = order[: self._shown(name)]
        values = [self._value(options[at], counts[at]) for at in shown]
        return Facet(name=name, values=values, rest=rest(shown), has_more=has_more or len(order) > len(shown))

    def _first(self, name: str, options: list[Option]) -> Facet:
        """For values of which a result may have several. They come with the commonest first."""
        return self._commonest(name, options[: self._shown(name)], has_more=len(options) > self._shown(name))

    def _exclusive(self, name: str, sampled: list[str], others: Iterable[str]) -> list[Facet]:
        """For values of which each document has one. The sample may lack some that many matches have."""
        values = list(dict.fromkeys([*sampled, *(() if self._is_exact else others)]))[:_MOST_COUNTED]
        return [self._commonest(name, [(each, _filter(name, each)) for each in values])]

    def sources(self) -> list[Facet]:
        snapshot = self._visible.snapshot
        source_ids = set(snapshot.rules.sources_of(self._columns["rule"]).tolist())
        sampled = sorted(map(snapshot.source_names.__getitem__, source_ids))
        return self._exclusive("source", sampled, () if self._is_exact else self._visible.source_names)

    def types(self) -> list[Facet]:
        types, column = self._types(), self._columns["type"]
        present = set(column.tolist())
        return self._exclusive("type", [each for each in types if each.encode()[: column.itemsize] in present], types)

    def people(self) -> list[Facet]:
        from findry.index.traces import Part
        from findry.search.people.roster import roster_of

        roster = roster_of(self._view.visible)
        credits = roster.census.credits.take(self._rows).values
        written = credits["signature"][np.isin(credits["part"], [Part.AUTHOR, Part.ANSWER, Part.QUESTION])]
        people = roster.person_of[written]
        tally = np.bincount(people[people >= 0], minlength=len(roster.people)) * roster.is_shown
        present = np.flatnonzero(tally)
        least = np.sort(tally[present])[-self._shown("person") - 1 :].min(initial=len(written))
        likely = present[tally[present] >= least].tolist()

        def signed(person: int) -> list[tuple[str, str]]:
            counts = Counter(sorted(written[people == person].tolist()))
            return [roster.census.signatures[each][:2] for each, _ in counts.most_common()]

        most = sorted(likely, key=lambda each: (-tally[each], roster.people[each].id))[: self._shown("person") + 1]
        return [self._first("person", [(roster.people[each].name, _author_filter(signed(each))) for each in most])]

    def dates(self) -> list[Facet]:
        """Months if the matches lie within a year, and else years."""
        dates = self._columns["date"][self._columns["date"] != NO_DATE].clip(_EARLIEST, _LATEST)
        if not len(dates):
            return []
        dates.sort()
        # A few wrong dates must not push the rest into one bar.
        ends = dates[[0, ceil(0.99 * (len(dates) - 1))]].astype("datetime64[s]").astype("datetime64[M]")
        first, last = (ends.astype(int) + 1970 * 12).tolist()
        years = self._reader.start(partial(self._periods, last, 12))
        if last - first < _BINS:
            months, has_older = self._periods(last, 1)
            if not has_older:
                return [months]
        return [years()[0]]

    def _periods(self, last: int, step: int) -> tuple[Facet, bool]:
        """Count the periods up to that of the month `last`, and tell whether the first has to take in older ones."""
        older, up_to_first, *periods = _periods(last // step * step, step)
        (has_older, *counts), rest = self._counts([each[1] for each in (older, up_to_first, *periods)])
        options = [up_to_first, *periods]
        del options[bool(has_older)], counts[bool(has_older)]
        values = dropwhile(lambda each: not each.count, map(self._value, options, counts))
        return Facet(name="date", values=list(values), rest=rest(range(len(periods) + 2))), bool(has_older)

    def fields(self) -> list[Facet]:
        """Those whose values repeat, unlike a serial number's."""
        if not self._has_fields():
            return []
        # Pages and office files seldom have fields, and are long to read.
        order = np.lexsort([self._columns["exact"], self._columns["words"] > 1000])
        written: dict[str, Counter[str]] = {}
        for document in self._view.stored.read(self._rows[order[:_READ_FOR_FIELDS]]).values():
            for name, values in document.fields.items():
                written.setdefault(name, Counter()).update({each for each in values if len(each) <= _LONGEST_VALUE})
        repeats = {name: values.total() - len(values) for name, values in written.items() if _has_filter(name)}

        def facet(name: str) -> Facet:
            labels = {fold(value): value for value in sorted(written[name], reverse=True)}
            found = self._reader.terms("tags", field_tag(name, ""), self._clause, self._scope, self._shown(name) + 2)
            values = [labels.get(each, each) for each in _tag_values(found)]
            return self._first(name, [(value, _filter(_filter_name(name), value)) for value in values])

        names = sorted(filter(repeats.get, repeats), key=lambda each: (-repeats[each], each))
        return self._visible.each(facet, names[:_FIELDS])


def _tag_values(found: list[tuple[str, int]]) -> list[str]:
    return [value for token, _ in found if (value := tag_value(token)) and '"' not in value]


def _types(visible: Visible) -> list[str]:
    """Return the types of the readable documents, the commonest first."""
    listed = partial(visible.snapshot.documents.terms, "tags", "type:", EVERYTHING, visible.scope, _MOST_TYPES)
    return remembered(visible, _types, lambda: _tag_values(listed()))


def _has_fields(visible: Visible) -> bool:
    count = partial(visible.snapshot.documents.count, Prefix("tags", FIELD_MARK), Scope(None))
    return bool(visible.snapshot.remember(_has_fields, count))


@lru_cache(maxsize=64)
def _periods(last: int, step: int) -> list[Option]:
    """Return the time before some periods, that time together with the first of them, and each of them."""

    def label(month: int) -> str:
        return f"{month_abbr[month % 12 + 1]} {month // 12}" if step == 1 else str(month // 12)

    def written(month: int) -> str:
        return f"{month // 12:04}" + (f"-{month % 12 + 1:02}" if step == 1 else "")

    starts = range(last - (_BINS - 1) * step, last + 1, step)
    return [
        ("", f"before:{written(starts[0])}"),
        (f"Up to {label(starts[0])}", f"before:{written(starts[1])}"),
        *((label(each), f"after:{written(each)} before:{written(each + step)}") for each in starts),
    ]


@lru_cache(maxsize=4096)
def _parsed(filter_: str) -> And:
    return And(parse(filter_).conditions)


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
