"""The matches worth ranking. Every kind of evidence is then measured exactly, on each of them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property

from findry import limits
from findry.index.arrays import Floats, Ints, Lookup, Mask
from findry.index.columns import NO_DATE, Columns
from findry.index.engines.protocol import NOTHING, AllOf, AnyOf, Clause, Term, any_of
from findry.index.term_vectors import unpack_vector
from findry.search.ranking.matching import Matching
from findry.search.ranking.series import timely_matches
from findry.search.ranking.terms import Terms, firsts_of_runs, keyword_rarities
from findry.search.ranking.texts import Texts
from findry.search.visibility.folding import groups
from findry.search.visibility.stored import Stored
from findry.text.kinds import Kind, kinds_in

T = TypeVar("T")
MANY_MATCHES = 10_000
_USUAL_KIND = 0.9


class Candidates:
    """Documents first, and then bare links. Every array here has one value for each."""

    def __init__(self, matching: Matching, depth: int, stored: Stored) -> None:
        self.matching, self.query, self.visible = matching, matching.query, matching.visible
        self.snapshot, self.collection, self.stored = matching.snapshot, matching.visible.collection, stored
        self.words = matching.words
        self.terms = Terms(self.query, keyword_rarities(self.query, self.visible.statistics), self.snapshot.languages)
        self._kinds = {word: self._kind_clause(kind) for word, kind in kinds_in(self.query).items()}
        self._shared: dict[object, Any] = {}
        depth = max(depth, limits.CANDIDATE_DEPTHS[0])
        matching.look_ahead()
        start = self.snapshot.documents.start
        own_lists = start(partial(self._own_lists, depth))
        linked, self.bare = matching.targets(partial(self._find_linked, depth // 2))
        lists = own_lists()
        own = self.visible.rows_of(np.concatenate(lists))
        self.rows = np.unique(np.concatenate([own, linked, matching.neighbours]))
        if self.query.time:
            self.rows = np.union1d(self.rows, timely_matches(matching, self.rows, depth // 3))
        self.subjects = np.concatenate([self.rows, self.bare])
        self.is_complete = len(lists[0]) < depth and len(self._linked) < depth // 2
        self.size = len(self.rows) + len(self.bare)
        start(partial(stored.term_vectors, self.rows))
        start(self._anchor_vectors)
        if self._kinds:
            start(lambda: self.of_kind)

    def _kind_clause(self, kind: Kind) -> Clause:
        in_path = (self.words.unscored_phrase("url", [each]) for each in kind.codes)
        return any_of([self.matching.clause_of(kind.condition), *in_path])

    @cached_property
    def of_kind(self) -> dict[str, Mask]:
        """By keyword that names a format or language: the documents that are in it."""
        if not self._kinds:
            return {}
        counted = self.snapshot.documents.start(partial(self.visible.counts, list(self._kinds.values())))
        found = self.visible.each(lambda clause: self.matching.meeting(clause, self.rows), self._kinds.values())
        # Where nearly everything is in English, "plain English" is about English.
        usual = _USUAL_KIND * self.visible.statistics.size
        kinds = zip(self._kinds, found, counted(), strict=True)
        return {word: np.isin(self.rows, rows) for word, rows, count in kinds if 0 < count < usual}

    def _find_linked(self, depth: int) -> Ints:
        [found] = self.snapshot.anchors.top([self.matching.anchor_clause], depth, self.visible.anchor_scope)
        self._linked = found.subjects
        return found.subjects

    def _own_lists(self, depth: int) -> list[Ints]:
        reader, match, scope = self.snapshot.documents, self.matching.clause, self.visible.scope
        if not self.query.words:
            return [reader.newest(match, depth, scope)]
        by_words = reader.start(partial(self._by_words, depth))
        # A page that is named by the query must be a candidate even when many others say its words more often.
        named = any_of(self.words.phrase(field, self.query.words) for field in ("title", "headings", "labels"))
        fields = dict.fromkeys([self.words.words("title", self.terms.keywords), named])
        clauses = [AllOf((each,), required=(match,)) for each in fields if each != NOTHING]
        clauses += [AllOf((match,), required=(each,)) for each in self._kinds.values()]
        lists = reader.top(clauses, depth // 3, scope)
        return [by_words(), *(each.subjects for each in lists)]

    def _by_words(self, depth: int) -> Ints:
        reader, match, scope = self.snapshot.documents, self.matching.clause, self.visible.scope
        if type(match) is AnyOf and max(self.visible.statistics.holders(self.terms.keywords), default=0) > MANY_MATCHES:
            # Forms add little to a score, and double the postings to be read.
            stems = AnyOf(tuple(each for each in match.clauses if type(each) is not Term or each.field != "forms"))
            if len((found := reader.top([stems], depth, scope)[0]).subjects) == depth:
                return found.subjects
        return reader.top([match], depth, scope)[0].subjects

    @cached_property
    def texts(self) -> Texts:
        """Their term vectors. A bare link's is empty."""
        implied = {word: self.padded(marks) for word, marks in self.of_kind.items()}
        return Texts([*self.stored.term_vectors(self.rows), *[{}] * len(self.bare)], self.terms, implied)

    def shared(self, compute: "Callable[[Candidates], T]") -> T:
        """What several kinds of evidence need is computed once."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]  # type: ignore[no-any-return]

    def padded(self, values: NDArray[np.generic]) -> Floats:
        """Values for the documents, with zeros for the bare links."""
        result = np.zeros(self.size)
        result[: len(values)] = values
        return result

    @cached_property
    def columns(self) -> Columns:
        return self.collection.columns.take(self.rows)

    @cached_property
    def importance(self) -> NDArray[np.void]:
        return self.collection.importance.take(self.rows)

    @cached_property
    def dated(self) -> NDArray[np.bool_]:
        return self.columns["date"] != NO_DATE  # type: ignore[no-any-return]

    @cached_property
    def groups(self) -> Ints:
        """The first position of each one's thread or set of copies."""
        folded = groups(self.visible, self.rows, self.columns)
        return np.concatenate([folded, np.arange(len(self.rows), self.size)])

    def unfolded_groups(self) -> Ints:
        folded = groups(self.visible, self.rows, self.columns, collapse=False)
        return np.concatenate([folded, np.arange(len(self.rows), self.size)])

    @cached_property
    def links(self) -> tuple[Ints, Ints]:
        """The positions at both ends of each link in the content of one candidate to another."""
        out = self.collection.links.take(self.rows)
        if not len(out.values):
            return out.values, out.values
        places = np.minimum(self.rows.searchsorted(out.values), len(self.rows) - 1)
        inside = self.rows[places] == out.values
        return out.owners[inside], places[inside]

    @cached_property
    def _by_address(self) -> Lookup:
        """Positions under their own addresses, and under the redirects through which they were found."""
        rows, asked = self.visible.at_addresses(self._linked)
        kept = self.rows.searchsorted(rows) < self.rows.searchsorted(rows, "right")
        own = np.column_stack([self.columns["address"], self.columns["published_as"]])
        keys = np.concatenate([own[own != 0], self.bare, self._linked[asked[kept]]])
        bare = np.arange(len(self.rows), self.size)
        return Lookup.of(keys, np.concatenate([own.nonzero()[0], bare, self.rows.searchsorted(rows[kept])]))

    def _anchor_vectors(self) -> list[tuple[int, bytes | memoryview]]:
        if (clause := self.matching.anchor_clause) == NOTHING or not self.size:
            return []
        scope = self.visible.anchor_scope._replace(among=list(dict.fromkeys(self._by_address.keys.tolist())))
        return self.snapshot.anchors.term_vectors(clause, 3 * self.size, scope)

    @cached_property
    def anchors(self) -> "Anchors":
        """The matching text of readable links to them."""
        found = self._anchor_vectors()
        places, asked = self._by_address.find(np.array([address for address, _ in found], np.int64))
        # A link to any copy counts for all of them.
        pairs = np.sort(asked * self.size + self.groups[places])
        entries, targets = np.divmod(pairs[firsts_of_runs(pairs)], self.size)
        return Anchors(Texts([unpack_vector(found[each][1]) for each in entries.tolist()], self.terms), targets)


class Anchors(NamedTuple):
    texts: Texts
    targets: Ints
    """For each of the texts, the label of the group that it points to."""
