"""The documents on a topic, and how well each fits it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log

import numpy as np

from findry.errors import UsageError
from findry.experts.overlap import Overlap, is_same_word
from findry.index.arrays import Floats, Ints
from findry.index.engines.protocol import NOTHING, AllOf, AnyOf, Clause, Constant, Term, any_of
from findry.search.ranking.matching import Matching
from findry.search.ranking.terms import Terms, saturated
from findry.search.ranking.texts import Texts
from findry.search.view import View
from findry.search.visibility.visible import Visible
from findry.text.syntax import Or, Query, Text, passage
from findry.text.words import ENGLISH, form, split_words, stem

TOPIC_CHARACTERS = 1_000_000
LEAST_COVERAGE = 0.5
"""With less of a topic's words, by their worth, a text is about something else."""
_NEAR_THE_BEST = 0.7
_PASSAGE_WORDS, _PASSAGE_CHARACTERS = 25, 500
_MOST_WORDS = 150
_PASSAGE_START = 10_000
_DEPTH, _PASSAGE_DEPTH = 400, 3000
_FIELDS = {"body": 1.0, "title": 0.4, "quoted": 0.3, "url": 0.2}
_FORMS, _SHORTEST_ROOT = 60, 4
_PHRASE_WORTH = _OPTIONAL_WORTH = 0.25
# One list from the engine carries two numbers: BM25, which stays below _STEP, and coverage in multiples of it.
_STEP, _LEVELS = 256, 60
_METADATA_WORDS, _NAME_WORDS = 20, 10
_FULL_TERM = 2.2
"""What BM25 gives a word that is repeated without end: k1 + 1."""
_LIKE_A_PASSAGE = 0.3
"""A document that has this much of a passage's words, by their worth, is fully on its topic."""
_MOSTLY_EMBEDDED = 0.9
_UNRELATED, _MEANING_WORTH = 0.2, 0.4
_SHORT_FORM = re.compile(r"\w \(([A-Z][A-Z0-9]{2,9})\)")
_QUESTION = re.compile(
    r"\s*(?:who(?:'s|’s| is| are| here| else)?(?: (?:an?|the|our))? "
    r"(?:owns|maintains|leads|runs|manages|responsible for|in charge of|(?:owner|maintainer|lead|contact)s? (?:of|for)"
    r"|handles|deals|looks after"
    r"|knows?|works?|worked|experts?|understands?|(?:should|can|could) (?:review|help(?: me)?|I ask))"
    r"(?: (?:most|anything))?|experts?(?= (?:on|in) ))(?: (?:about|on|in|with))?:? (?=\S)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Topic:
    query: Query
    is_passage: bool
    """A whole document, rather than a few words that an expert's documents should all have."""
    weights: dict[str, float]
    """What each keyword is worth. They add up to 1."""
    known: float
    """The share of its words' worth that is in those. A passage leaves out words that no document has."""

    def overlap(self, language: str = ENGLISH) -> Overlap:
        return Overlap(self.weights, self.query.alternatives, language)


@dataclass(frozen=True)
class Matches:
    rows: Ints
    """The best first."""
    fit: Floats
    """1 for the best."""
    coverage: Floats
    """The share of the topic's words that each has, by their worth."""

    @property
    def enough(self) -> float:
        """The least coverage that is worth showing. One word of two is not."""
        return _NEAR_THE_BEST * float(self.coverage.max(initial=0))


def without_question(text: str) -> str:
    """Return the topic that a question asks about: `stuck pipe` for `Who knows about stuck pipe?`."""
    asked = _QUESTION.match(text)
    return text[asked.end() :].rstrip("? ") if asked else text.strip()


def read_topic(view: View, text: str) -> Topic:
    if len(text) > TOPIC_CHARACTERS:
        raise UsageError(f"A topic may have {TOPIC_CHARACTERS:,} characters; this has {len(text):,}.")
    is_passage = len(text) > _PASSAGE_CHARACTERS or len(text.split(None, _PASSAGE_WORDS)) > _PASSAGE_WORDS
    query = Query(text[:_PASSAGE_START], (), tuple(split_words(text))) if is_passage else view.understood(text)
    spellings: dict[str, str] = {}
    counts = Counter(spellings.setdefault(stem(word, ENGLISH), word) for word in query.keywords)
    size = len(view.visible.rows)
    weights, unknown = {}, 0.0
    for word, count in counts.most_common(10 * _MOST_WORDS):
        holders = holders_of(view, "body", word)
        rarity = log(1 + (max(size - holders, 0) + 0.5) / (holders + 0.5))
        if is_passage:
            # As in a cosine, rarity counts on both sides.
            worth = (1 + log(count)) * rarity
            if not holders:
                unknown += worth * rarity
                continue
        else:
            # A word that people put in titles names a subject; one that they do not only qualifies it.
            worth = ((holders_of(view, "title", word) + 1) / (holders + 2)) ** 0.5
            worth *= _OPTIONAL_WORTH if query.is_optional(word) else 1
        weights[word] = worth * rarity
    kept = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_WORDS]
    total = sum(weights[word] for word in kept)
    if is_passage:
        query = replace(passage(" ".join(kept)), text=query.text, words=query.words)
    return Topic(query, is_passage, {word: weights[word] / total for word in kept}, total / (total + unknown or 1))


def holders_of(view: View, field: str, word: str) -> int:
    """Count the readable documents that have a word in this field."""
    clause = view.visible.words.word(field, word)
    return 0 if clause == NOTHING else view.visible.count(clause)


def _terms(clause: Clause) -> Iterator[Term]:
    return (each for each in (clause.clauses if isinstance(clause, AnyOf) else [clause]) if isinstance(each, Term))


def _scored(view: View, topic: Topic) -> list[Clause]:
    words = view.visible.words
    return [
        Term(field, term.token, term.weight * weight * worth / words.rarity(word))
        for word, worth in topic.weights.items()
        for field, weight in _FIELDS.items()
        for term in _terms(words.word(field, word))
    ]


def find_matches(
    view: View, topic: Topic, *, by_meaning: bool = False, depth: int = 0, among: Ints | None = None
) -> Matches:
    """Find the documents on a topic. `among` limits them to some rows."""
    if topic.is_passage:
        found = view.visible.top([any_of(_scored(view, topic))], depth or _PASSAGE_DEPTH, among)[0]
        fit = _bm25(view, topic, found.subjects)
        coverage = fit * topic.known / _LIKE_A_PASSAGE
    else:
        levels = {word: max(1, round(_LEVELS * weight)) for word, weight in topic.weights.items()}
        whole = sum(levels.values())
        # In `Storage Data Accelerator (SDA)`, the short form alone is the whole topic.
        levels |= {word: whole for word in _SHORT_FORM.findall(topic.query.text) if word in levels}
        found = view.visible.top([_levelled(view, topic, levels)], depth or _DEPTH, among)[0]
        reached, bm25 = found.scores // _STEP, _bm25(view, topic, found.subjects)
        coverage = reached / whole if whole else np.ones(len(reached))
        fit = (
            (bm25 + 1e-3) ** 3
            * np.exp(3 * np.minimum(coverage, 1 + _PHRASE_WORTH))
            * ((reached > 0) | (not reached.any()))
        )
    matches = _in_order(view.visible, found.subjects[fit > 0], fit[fit > 0], coverage[fit > 0])
    return _with_meaning(Matching(view.visible, topic.query), topic, matches) if by_meaning else matches


def _bm25(view: View, topic: Topic, rows: Ints) -> Floats:
    """Score rows from their term vectors. The engine's own scores depend on the lengths of hidden documents."""
    if not len(rows) or not topic.weights:
        return np.zeros(len(rows))
    terms = Terms(topic.query, topic.weights, view.visible.languages)
    texts, scores = Texts(view.stored.term_vectors(rows), terms), np.zeros(len(rows))
    for field, weight in _FIELDS.items():
        names = ("text", "metadata") if field == "body" else (field,)
        counts, lengths = (
            sum(texts.counts(each) for each in names),
            sum(texts.lengths(each) for each in names),
        )
        usual = view.visible.mean_length + _METADATA_WORDS if field in ("body", "quoted") else _NAME_WORDS
        scores += weight * saturated(np.asarray(counts), lengths / usual) @ terms.rarities[: len(terms.keywords)]
    return _FULL_TERM * scores


def _in_order(visible: Visible, rows: Ints, fit: Floats, coverage: Floats) -> Matches:
    # Rows are numbered as documents arrived, so ties go by id.
    order = np.lexsort([visible.column("id_address", rows), -fit])
    return Matches(rows[order], fit[order] / fit.max(initial=1e-30), np.minimum(coverage[order], 1))


def _with_meaning(matching: Matching, topic: Topic, matches: Matches) -> Matches:
    # Until most are embedded, meaning would favour those that came first.
    if not (sense := matching.sense) or sense.vectors.share < _MOSTLY_EMBEDDED:
        return matches
    further = np.setdiff1d(matching.neighbours, matches.rows)
    rows = np.concatenate([matches.rows, further])
    similarity, _ = sense.vectors.similarity(sense.vector, rows)
    nearness = (np.maximum(similarity - _UNRELATED, 0) / max(similarity.max(initial=0) - _UNRELATED, 1e-9)) ** 3
    fit, coverage = (np.append(each, np.zeros(len(further))) for each in (matches.fit, matches.coverage))
    # A few words name their topic well. If the best match has them all, meaning adds little.
    weight = _MEANING_WORTH if topic.is_passage else _MEANING_WORTH * (1.1 - matches.coverage.max(initial=0))
    return _in_order(matching.visible, rows, fit + weight * nearness, np.maximum(coverage, similarity))


def count_whole_matches(view: View, topic: Topic, matches: Matches) -> int:
    """How many readable documents cover the whole topic."""
    is_whole = matches.coverage >= 1
    if topic.is_passage or len(is_whole) < _DEPTH or not is_whole.all():
        return int(is_whole.sum())
    words = tuple(view.visible.words.word("body", word) for word in topic.weights)
    clause = AllOf(required=(*words, *Matching(view.visible, topic.query).limits))
    return max(_DEPTH, view.visible.count(clause))


def _levelled(view: View, topic: Topic, levels: dict[str, int]) -> Clause:
    words, query = view.visible.words.widened(topic.query.alternatives), topic.query
    bonuses = [(_holding(view, topic, word), level) for word, level in levels.items()]
    if len(query.words) > 1:
        bonuses.append((words.phrase("body", query.words), round(_LEVELS * _PHRASE_WORTH)))
    clauses = [Constant(clause, _STEP * level) for clause, level in bonuses if clause != NOTHING]
    scored = any_of([*_scored(view, topic), *clauses])
    if _is_plain(query) and scored != NOTHING:
        return scored
    # Filters, phrases and prefixes, and words that only a looser form of matching finds.
    matching = Matching(view.visible, query).clause
    return AllOf((any_of([scored, Constant(matching, 1e-3)]),), required=(matching,))


def _holding(view: View, topic: Topic, word: str) -> Clause:
    """Return the clause for documents that have this word or an alternative, and not only another word of its stem."""
    words, root = view.visible.words.widened(topic.query.alternatives), stem(word, ENGLISH)
    clause = any_of(words.word(field, word) for field in ("body", "quoted", "url"))
    if clause == NOTHING or len(root) < _SHORTEST_ROOT:
        return clause
    forms = [each for each in view.visible.forms(root[:-1], _FORMS) if stem(each, ENGLISH) == root]
    if not (others := [Term("forms", each) for each in forms if not is_same_word(each, form(word))]):
        return clause
    same = [Term("forms", each) for each in {*forms, form(word)} if is_same_word(each, form(word))]
    return AllOf(required=(clause,), excluded=(AllOf(required=(any_of(others),), excluded=(any_of(same),)),))


def _is_plain(query: Query) -> bool:
    parts = [part for each in query.conditions for part in (each.parts if isinstance(each, Or) else [None])]
    return len(query.conditions) == 1 and all(isinstance(each, Text) and each == Text(each.text) for each in parts)
