"""Reading term vectors for one query: its words and phrases in each field, names, and the best passages."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from findry.index.arrays import Floats, Ints
from findry.index.clauses import ALTERNATIVE_WEIGHT
from findry.index.term_vectors import GAPS, Field, TermVector
from findry.search.ranking.terms import Occurrences, Terms, firsts_of_runs, saturated

_NAMING = ("title", "url", "headings", "labels"), ("anchor",)
"""The fields whose values are names, in which stop words count too."""
_READ_TOGETHER = *_NAMING, ("description", "subject", "quoted", "metadata"), ("text",)
"""A NumPy call costs more than reading a short field of every candidate, so such fields are read as one."""
_PLACES = {name: (group, group.index(name)) for group in _READ_TOGETHER for name in group}
_USUAL_LENGTH = 60
_DEEPEST_HEADING = 4
_HEADING_WORTH, _TITLE_WORTH = 1.0, 1.0
_BOILERPLATE_HOLDERS, _BOILERPLATE_WORDS, _BOILERPLATE_WORTH = 4, 8, 0.5
_QUARTERS, _MIXERS = np.arange(4)[:, None], 1_000_003 ** np.arange(4, -1, -1)


class ScoredPassages(NamedTuple):
    """The passages that have a word of the query."""

    owners: Ints
    numbers: Ints
    """Their places in `Texts.starts`."""
    scores: Floats
    """From 0 to 1."""


class Place(NamedTuple):
    """Where a passage lies in its document's text."""

    start: int
    end: int
    above: int
    """The start of the heading or the column names above it, or else its own."""


class Names(NamedTuple):
    """The values of a short field that have a word of the query."""

    owners: Ints
    recall: Floats
    """The share of the query that each has, by rarity."""
    precision: Floats
    """The share of its words that are the query's."""


class Texts:
    """Several documents' term vectors, read for one query."""

    def __init__(
        self, vectors: Sequence[TermVector], terms: Terms, implied: Mapping[str, Floats] | None = None
    ) -> None:
        """`implied` marks, by keyword, the documents that have it in their names and paths without saying it."""
        self.vectors, self.terms = vectors, terms
        self._implied: Floats | None = None
        if implied:
            self._implied = np.zeros((len(vectors), len(terms.numbers)))
            for word, marks in implied.items():
                self._implied[:, terms.numbers[terms.ids(word)]] = marks
        self._found: dict[tuple[str, ...], Occurrences] = {}
        self._phrases: dict[Field, Ints] = {}
        self._names: dict[Field, Names] = {}

    def _read(self, name: str) -> tuple[Occurrences, slice]:
        """Return the terms in a field and in those that are read with it, and which of their entries are its own."""
        group, number = _PLACES[name]
        if group not in self._found:
            count = len(self.terms.numbers if group in _NAMING else self.terms.keywords)
            self._found[group] = Occurrences(Field(self.vectors, *group), self.terms, count)
        return self._found[group], slice(number * len(self.vectors), (number + 1) * len(self.vectors))

    @property
    def in_text(self) -> Occurrences:
        return self._read("text")[0]

    @cached_property
    def forms(self) -> Field:
        return Field(self.vectors, "forms")

    @cached_property
    def starts(self) -> Field:
        """Where each passage starts in its document's text, and after those, where the last one ends."""
        return Field(self.vectors, "starts")

    @cached_property
    def _parents(self) -> Field:
        """How many passages back the heading of each one is, or 0. They lie as `starts` do."""
        return Field(self.vectors, "parents")

    def counts(self, name: str) -> Floats:
        """Return how often each document has each keyword in a field."""
        found, own = self._read(name)
        counts = found.counts[own]
        if self._implied is not None and name in ("title", "url"):
            counts = np.maximum(counts, self._implied)
        return counts[:, : len(self.terms.keywords)]

    def lengths(self, name: str) -> Ints:
        found, own = self._read(name)
        return found.field.lengths[own]

    def phrases(self, name: str, *, starts: bool = False, ends: bool = False) -> Floats:
        """Count the whole query as a phrase in each document, if asked only where it starts or ends a value."""
        (occurrences, own), typed = self._read(name), self.terms.typed
        field = occurrences.field
        if typed and field not in self._phrases:
            rarest = max(range(len(typed)), key=lambda at: self.terms.rarities[self.terms.numbers[typed[at]]])
            self._phrases[field] = field.runs(typed, rarest)
        if not typed or not len(found := self._phrases[field]):
            return np.zeros(len(self.vectors))
        if starts:
            found = found[field.holds(found - 1, GAPS)]
        if ends:
            found = found[field.holds(found + len(typed), GAPS)]
        return np.bincount(field.owners(found), minlength=len(field.lengths))[own].astype(float)

    def names(self, name: str) -> Names:
        found, own = self._read(name)
        if found.field not in self._names:
            spans, rarities = found.spans, self.terms.rarities
            counts = spans.counts
            if self._implied is not None:
                counts = np.maximum(counts, self._implied[spans.owners % len(self.vectors)])
            recall = np.minimum(counts / ALTERNATIVE_WEIGHT, 1) @ rarities / (rarities.sum() or 1)
            precision = np.minimum(spans.covered / np.maximum(spans.lengths, 1), 1)
            self._names[found.field] = Names(spans.owners, recall, precision)
        owners, recall, precision = self._names[found.field]
        chosen = slice(*owners.searchsorted([own.start, own.stop]).tolist())
        return Names(owners[chosen] - own.start, recall[chosen], precision[chosen])

    @cached_property
    def passages(self) -> ScoredPassages:
        """Each is scored by BM25, together with its document's title and path and the headings above it."""
        spans, text, parents = self.in_text.spans, self.in_text.field, self._parents
        # Where each span's entry is in the lists of parents and starts.
        first_spans = text.gaps.searchsorted(text.ends - text.lengths)
        shifts = (parents.ends - parents.lengths - first_spans)[spans.owners]
        own = above = spans.numbers + shifts
        context = (_TITLE_WORTH * np.minimum(self.counts("title") + self.counts("url"), 1)).take(spans.owners, axis=0)
        for _ in range(_DEEPEST_HEADING if len(own) else 0):
            if not np.count_nonzero(steps := parents.tokens.take(above, mode="clip")):
                break
            above = above - steps
            places = own.searchsorted(above)
            if len(headed := ((own[places] == above) & (steps > 0)).nonzero()[0]):
                context[headed] += _HEADING_WORTH * np.minimum(spans.counts.take(places[headed], axis=0), 1)
        counts = spans.counts / (0.7 + 0.3 * spans.lengths / _USUAL_LENGTH)[:, None] + context
        scores = saturated(counts, 1, k1=0.8) @ self.terms.weights
        scores[self._boilerplate(np.arange(len(self.vectors)))] *= _BOILERPLATE_WORTH
        return ScoredPassages(spans.owners, np.minimum(own, len(parents.tokens) - 2), scores)

    def best_places(self, wanted: Sequence[int], groups: Ints | None = None) -> list[Place | None]:
        """Return the best passage of each wanted document, or None if it has no word of the query in its text.

        Boilerplate is chosen only if nothing else has one. `groups` labels copies, which share text in their own right.
        """
        (owners, numbers, scores), starts, steps = self.passages, self.starts.tokens, self._parents.tokens
        # The heading at the very top repeats the title, which is shown anyway.
        is_title = (starts[numbers] == 0) & (steps[numbers + 1] == 1)
        worths = (scores * ~is_title).round(6)
        worths[self._boilerplate(np.arange(len(self.vectors)) if groups is None else groups)] -= 2

        def best(first: int, end: int) -> Place | None:
            if first == end:
                return None
            number = numbers.item(first + worths[first:end].argmax())
            return Place(starts.item(number), starts.item(number + 1), starts.item(number - steps.item(number)))

        return list(map(best, owners.searchsorted(wanted).tolist(), owners.searchsorted(wanted, "right").tolist()))

    def _boilerplate(self, groups: Ints) -> Ints:
        """Find the passages that several groups of these documents share, such as a template's instructions."""
        repeated, kinds = self._repeated_passages
        if not len(repeated):
            return repeated
        pairs = np.sort(kinds * len(self.vectors) + groups[self.in_text.spans.owners[repeated]])
        holders = np.bincount(pairs[firsts_of_runs(pairs)] // len(self.vectors))
        return repeated[holders[kinds] >= _BOILERPLATE_HOLDERS]

    @cached_property
    def _repeated_passages(self) -> tuple[Ints, Ints]:
        """The longer passages that recur, each with a number that it shares with those like it."""
        spans, text = self.in_text.spans, self.in_text.field
        long = (spans.lengths >= _BOILERPLATE_WORDS).nonzero()[0]
        lengths = spans.lengths[long]
        samples = text.tokens[text.gaps[spans.numbers[long]] + 1 + _QUARTERS * lengths // 4]
        keys = _MIXERS[1:] @ samples + _MIXERS[0] * lengths
        order = keys.argsort()
        kinds = firsts_of_runs(keys[order]).cumsum()
        recurs = np.bincount(kinds)[kinds] >= _BOILERPLATE_HOLDERS
        return long[order[recurs]], kinds[recurs]
