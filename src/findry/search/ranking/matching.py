"""Which documents a query matches: by their own words, by the anchor text of readable links, or by meaning."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from propcache.api import cached_property

from findry.errors import FindryError
from findry.index.anchors import OUTSIDE
from findry.index.arrays import Ints
from findry.index.clauses import ANCHOR_FIELDS, DOCUMENT_FIELDS, Matcher, weighed_words
from findry.index.engines.protocol import NOTHING, AllOf, Clause
from findry.search.meaning.published import KIND as VECTORS
from findry.search.meaning.published import Published
from findry.search.meaning.queries import query_text
from findry.search.visibility.folding import groups
from findry.search.visibility.visible import Visible
from findry.text.syntax import And, Node, Query, Text, leaves

if TYPE_CHECKING:
    from findry.search.meaning.encoder import Vector
    from findry.search.meaning.vectors import PassageSimilarities, Vectors

EXACT_TOTALS = 1000
"""Up to so many matches are folded before they are counted."""
MOST_BARE = 3
"""So many pages that are known only from links to them are listed. A handbook links to more pages than it has."""
_NEIGHBOURS, _MOST_OUTSIDE = 40, 200
_NEAR, _BEYOND_CHANCE, _SHARE_OF_BEST = 0.25, 0.1, 0.7


class Targets(NamedTuple):
    rows: Ints
    bare: Ints
    """Addresses outside the linking source at which the viewer has no document: unfetched and hidden alike."""


class Sense(NamedTuple):
    """What a query means: its vector, and the vectors to compare that with."""

    vectors: "Vectors"
    vector: "Vector"
    text: str
    """The query without its filters, as a model should read it."""

    def passages(self, rows: Ints) -> "PassageSimilarities":
        """Return how similar each embedded passage of these rows is to the query."""
        return self.vectors.similarities(self.vector, rows).without_outlines()


class Matching:
    def __init__(self, visible: Visible, query: Query, *, by_meaning: bool = True) -> None:
        self._by_meaning = by_meaning
        self._labels: dict[bool, Ints] = {}
        self.visible, self.query = visible, query
        self.snapshot = visible.snapshot
        self.words = visible.words.widened(query.alternatives)
        self.anchor_words = visible.anchor_words.widened(query.alternatives)
        visible.snapshot.documents.start(lambda: visible.statistics.holders(weighed_words(query)))
        self._own = Matcher(self.words, DOCUMENT_FIELDS, visible)
        self.clause = self._own.clause(And(query.conditions)) if query.conditions else NOTHING
        self.cut_phrases = tuple(dict.fromkeys(self._own.cut_phrases))
        self._worded = tuple(filter(_is_only_words, query.conditions))
        self._others = tuple(each for each in query.conditions if each not in self._worded)

    @cached_property
    def anchor_clause(self) -> Clause:
        if not self._worded or not self.snapshot.anchors.size:
            return NOTHING
        matcher = Matcher(self.anchor_words, ANCHOR_FIELDS, self.visible)
        return matcher.clause(And(self._worded))

    @cached_property
    def limits(self) -> tuple[Clause, ...]:
        """The filters and exclusions, which a document must meet however it was found."""
        return (self._own.clause(And(self._others)),) if self._others else ()

    def clause_of(self, node: Node) -> Clause:
        return self._own.clause(node)

    def within_limits(self, rows: Ints) -> Ints:
        return self.meeting(self.limits[0], rows) if self.limits else rows

    def look_ahead(self) -> None:
        """Let a remote engine find, along with the candidates, what counting the results will need."""
        start, holders = self.snapshot.documents.start, partial(self.visible.statistics.holders, self.query.keywords)
        start(lambda: self.own_count)
        start(lambda: self.neighbours)
        start(lambda: self.query.keywords and max(holders()) <= EXACT_TOTALS and self._everything)

    def targets(self, addresses: Callable[[], Ints]) -> Targets:
        """Return what anchor entries that match lead to. `addresses` reads their subjects from the engine."""
        outside = self.snapshot.anchors.start(lambda: self._outside)
        rows, asked = self.visible.at_addresses(found := addresses())
        if self.limits:
            return Targets(self.within_limits(rows), found[:0])
        bare = np.delete(found, asked)
        return Targets(rows, np.intersect1d(bare, outside()) if len(bare) else bare)

    @cached_property
    def _outside(self) -> Ints:
        """The addresses beyond their own source that matching links lead to."""
        if self.anchor_clause == NOTHING or self.limits:
            return np.empty(0, np.int64)
        # A link's text is all that is known of such a page, so it must have every word that counts.
        needed = [Text(each) for each in self.query.keywords if self.query.is_loose]
        named = Matcher(self.anchor_words, ANCHOR_FIELDS, self.visible).clause(And((*self._worded, *needed)))
        clause = AllOf((named,), required=(self.anchor_words.token("tags", OUTSIDE),))
        return self.snapshot.anchors.top([clause], _MOST_OUTSIDE, self.visible.anchor_scope)[0].subjects

    @cached_property
    def sense(self) -> Sense | None:
        """None when the search goes by words alone."""
        settings = self.visible.settings.meaning
        is_on = self._by_meaning and settings.get("enabled", True)
        if not is_on or not self.query.words or not self.snapshot.entries(VECTORS, Published):
            return None
        from findry.search.meaning.vectors import open_vectors

        vectors = open_vectors(self.snapshot)
        # Queries go only to an endpoint that the settings still name.
        if not vectors or vectors.endpoint not in ("", settings.get("endpoint")):
            return None
        text = query_text(self.query)
        try:
            return Sense(vectors, vectors.encode(text), text)
        except FindryError:
            return None

    @cached_property
    def neighbours(self) -> Ints:
        """The nearest documents in meaning that match, or are near enough to do without the plain words."""
        if not self.sense or not self.query.is_loose:
            return np.empty(0, np.int64)
        vectors, vector, _ = self.sense
        rows, similarities = vectors.nearest(vector, self.visible, _NEIGHBOURS)
        # No model knows what an invoice number means.
        if any(character.isdigit() for word in self.query.keywords for character in word) and len(self.query.words) < 5:
            return self.meeting(self.clause, rows)
        matching = self.snapshot.documents.start(partial(self.meeting, self.clause, rows))
        least = max(_NEAR, vectors.chance(vector) + _BEYOND_CHANCE, _SHARE_OF_BEST * similarities.max(initial=0))
        near = self.meeting(self._own.clause(And(self.query.conditions[1:])), rows[similarities >= least])
        return np.union1d(matching(), near)

    def meeting(self, clause: Clause, rows: Ints) -> Ints:
        among = self.visible.scope._replace(among=self.visible.collection.ids[rows].tolist())
        return self.visible.rows_of(self.snapshot.documents.scan(clause, among))

    @cached_property
    def own_count(self) -> int:
        return self.snapshot.documents.count(self.clause, self.visible.scope)

    def everything(self) -> Targets:
        """The exact match set, however large."""
        return self._everything

    @property
    def bare_count(self) -> int:
        """How many of the results are known only from links to them."""
        return min(len(self._everything.bare), MOST_BARE)

    def labels(self, collapse: bool) -> Ints:
        """For each row of `everything`, the label of the result that it is folded into."""
        if collapse not in self._labels:
            rows = self._everything.rows
            columns = self.visible.collection.columns.take(rows)
            self._labels[collapse] = groups(self.visible, rows, columns, collapse=collapse)
        return self._labels[collapse]

    @cached_property
    def _everything(self) -> Targets:
        own = self.snapshot.documents.start(partial(self.visible.matches, self.clause))
        linked = self.targets(partial(self.snapshot.anchors.scan, self.anchor_clause, self.visible.anchor_scope))
        return Targets(np.unique(np.concatenate([own(), self.neighbours, linked.rows])), linked.bare)


def _is_only_words(node: Node) -> bool:
    return all(isinstance(leaf, Text) and not leaf.in_title for leaf in leaves(node))
