"""Which of the question's words each gathered sentence has, alone and together with what stands around it."""

from copy import copy
from functools import cached_property

import numpy as np

from findry.answers.gathering import Evidence
from findry.answers.questions import INTERROGATIVES, TYPE_WORDS
from findry.index.arrays import Floats, Ints
from findry.index.clauses import ALTERNATIVE_WEIGHT
from findry.index.term_vectors import Field
from findry.search.ranking.terms import Occurrences, Spelling, Terms
from findry.text.analyzer import analyzer, tokens
from findry.text.words import is_unspaced

_OPTIONAL_WORTH, _STRADDLING_WORTH = 0.3, 0.15
_TYPE_WORTH = 0.75
_PAIR_DISTANCE = 2
_IRREGULAR = """
    begin began begun, break broke broken, bring brought, build built, buy bought, child children, choose chose chosen,
    die death, find found, fly flew flown flight, forget forgot forgotten, give gave given, hold held, keep kept,
    lead led, lose lost loss, meet met, pay paid, run ran, sell sold, send sent, speak spoke spoken, spend spent,
    steal stole stolen theft, take took taken, teach taught, tell told, win won, write wrote written
"""
_FORMS = {word: family.split() for family in _IRREGULAR.split(",") for word in family.split()}
"""English forms that a stemmer does not bring together. A question says "lose" where its answer says "lost"."""


class Matches:
    """Each table has a row for each sentence and a column for each keyword, with values from 0 to 1."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, terms = evidence, evidence.terms
        self.texts = list(map(evidence.text, evidence.sentences))
        self.owners, self.passages, self.parents, self.words = map(
            evidence.column, ("owner", "passage", "parent", "words")
        )
        self.follows = evidence.column("follows") > 0
        self.kinds = np.array([each.kind for each in evidence.sentences])
        analyzers = [analyzer(each.document.language) for each in evidence.readings]
        vectors = [
            {"text": tokens(analyzers[owner].read(text))[1]}
            for owner, text in zip(self.owners.tolist(), self.texts, strict=True)
        ]
        self.field = Field(vectors, "text")
        self.found = Occurrences(self.field, _with_irregular_forms(terms), len(terms.keywords))
        self.own = _present(self.found.counts)
        for number, word in enumerate(terms.keywords if len(terms.keywords) > 1 else ()):
            if pattern := TYPE_WORDS.get(word.lower()):
                is_typed = np.array([pattern.search(each) is not None for each in self.texts])
                self.own[:, number] = np.maximum(self.own[:, number], _TYPE_WORTH * is_typed)
        self.title = _present(evidence.texts.counts("title") + evidence.texts.counts("url"))[self.owners]
        self.document = _present(evidence.texts.counts("text"))[self.owners]

    @cached_property
    def weights(self) -> Floats:
        """Each keyword's share of the question."""
        keywords, weights = self.evidence.terms.keywords, self.evidence.terms.weights.copy()
        for number, word in enumerate(keywords):
            if word.lower() in INTERROGATIVES and not word.isupper():
                weights[number] = 0
            elif self.evidence.query.is_optional(word):
                weights[number] *= _OPTIONAL_WORTH
            elif is_unspaced(word) and not self.own[:, number].any():
                # Such a pair of characters is mostly the end of one word and the start of the next.
                weights[number] *= _STRADDLING_WORTH
        return weights / (weights.sum() or 1)

    @cached_property
    def matters(self) -> Floats:
        """1 for each keyword that says what the question is about."""
        query, keywords = self.evidence.query, self.evidence.terms.keywords
        return np.array(
            [weight > 0 and not query.is_optional(word) for word, weight in zip(keywords, self.weights, strict=True)],
            float,
        )

    def share(self, *tables: Floats) -> Floats:
        """Return how much of the question each sentence has in any of these tables."""
        return np.maximum.reduce(tables) @ self.weights  # type: ignore[no-any-return]

    def of(self, table: Floats, sentences: Ints) -> Floats:
        """Return the rows of other sentences, with zeros for -1."""
        return np.concatenate([table, np.zeros_like(table[:1])])[sentences]

    def within(self, labels: Ints) -> Floats:
        """Return what each sentence has together with the others of its label."""
        table = np.zeros((labels.max() + 2, self.own.shape[1]))
        np.maximum.at(table, labels, self.own)
        return table[labels]

    @cached_property
    def previous(self) -> Ints:
        """The sentence before each in its section, or -1."""
        return np.where(self.follows & (self.kinds != "heading"), np.arange(len(self.texts)) - 1, -1)

    @cached_property
    def next(self) -> Ints:
        continues = np.append(self.previous[1:] >= 0, False)
        return np.where(continues, np.arange(len(self.texts)) + 1, -1)

    @cached_property
    def headings(self) -> Floats:
        """What the headings above each sentence have, and a row's column names."""
        table, above = np.zeros_like(self.own), self.parents
        while (above >= 0).any():
            table, above = np.maximum(table, self.of(self.own, above)), np.where(above >= 0, self.parents[above], -1)
        return table

    @cached_property
    def context(self) -> Floats:
        return np.maximum(self.headings, self.title)

    @cached_property
    def around(self) -> Floats:
        """What each has with its context and with the sentences on either side, which count less."""
        before = self.of(self.own, self.previous)
        beside = 0.7 * before, 0.5 * self.of(before, self.previous), 0.5 * self.of(self.own, self.next)
        return np.maximum.reduce([self.own, self.context, *beside])  # type: ignore[no-any-return]

    @cached_property
    def pairs(self) -> Floats:
        """The share of the question's neighbouring keywords that are neighbours in each sentence too."""
        found, sequence = self.found, self.evidence.terms.sequence
        shares, total = np.zeros(len(self.texts)), 0.0
        for first, second in dict.fromkeys(zip(sequence, sequence[1:], strict=False)):  # noqa: RUF007
            if max(first, second) < len(self.weights) and first != second:
                starts, ends = found.positions[found.terms == first], found.positions[found.terms == second]
                is_close = np.isin(starts[:, None] + np.arange(-1, _PAIR_DISTANCE + 1), ends).any(axis=1)
                weight = min(self.weights[first], self.weights[second])
                shares[np.unique(self.field.owners(starts[is_close]))] += weight
                total += weight
        return shares / (total or 1)


def _with_irregular_forms(terms: Terms) -> Terms:
    widened = copy(terms)
    widened.spellings = terms.spellings + [
        Spelling((terms.ids(other),), (number,), ALTERNATIVE_WEIGHT)
        for number, word in enumerate(terms.keywords)
        for other in _FORMS.get(word.lower(), ())
        if other != word.lower()
    ]
    return widened


def _present(counts: Floats) -> Floats:
    return np.minimum(counts / ALTERNATIVE_WEIGHT, 1)
