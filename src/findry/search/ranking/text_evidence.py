"""Evidence from the query's words, one by one: in each field, in the best passage, and how many a document has."""

import numpy as np

from findry.index.arrays import Floats, Ints
from findry.index.engines.protocol import Prefix
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import evidence, scaled
from findry.search.ranking.series import period_fit
from findry.search.ranking.terms import best_of, saturated
from findry.text.words import split_words, whole

_USUAL_LENGTHS = {"title": 8, "headings": 40, "labels": 60, "url": 12, "description": 25, "subject": 8, "quoted": 150}
"""In tokens. They are fixed, since the whole collection's means would depend on hidden documents."""
_USUAL_ANCHOR_LENGTH = 20
_OPENING_WORDS, _SHORTEST_TEXT = 80, 20


def _bm25(c: Candidates, field: str) -> Floats:
    if not np.count_nonzero(counts := c.texts.counts(field)):
        return np.zeros(c.size)
    return saturated(counts, c.texts.lengths(field) / _USUAL_LENGTHS[field]) @ c.terms.weights


def _as_typed(c: Candidates) -> Floats:
    """Tell which of the keywords each has just as typed, or for a prefix, with any ending."""
    held = has_forms(c, c.terms.forms)
    # A file named 2020-06-04 has the words "June 2020".
    if c.query.time and (columns := [at for at, word in enumerate(c.terms.keywords) if c.query.time.is_dating(word)]):
        held[np.flatnonzero(period_fit(c.columns, c.query.time) > 0.5)[:, None], columns] = 1
    for start in c.query.prefixes:
        if (last := c.terms.numbers.get(c.terms.ids(split_words(start)[-1]), len(c.terms.keywords))) < held.shape[1]:
            held[: len(c.rows), last] = np.isin(c.rows, c.matching.meeting(Prefix("forms", whole(start)), c.rows))
    return held


def has_forms(c: Candidates, forms: list[frozenset[int]]) -> Floats:
    """Return a column of ones and zeros for each form."""
    field, held = c.texts.forms, np.zeros((c.size, len(forms)))
    for column, each in enumerate(forms):
        held[field.owners(field.positions(each)), column] = 1
    return held


def body_counts(c: Candidates) -> Floats:
    counts = c.texts.counts("text") + c.texts.counts("metadata")
    # The form finds what stems miss, such as one Chinese character, but may also stand in a path or a quotation.
    elsewhere = c.texts.counts("url") + c.texts.counts("quoted") + c.texts.counts("labels")
    return np.where(counts + elsewhere > 0, counts, c.shared(_as_typed))


def relative_lengths(c: Candidates) -> Floats:
    return c.padded(c.columns["words"] / c.visible.mean_length)


@evidence()
def content(c: Candidates) -> Floats:
    """BM25 on the text, with its title and metadata."""
    return scaled(saturated(c.shared(body_counts), c.shared(relative_lengths)) @ c.terms.weights)


@evidence()
def repetition(c: Candidates) -> Floats:
    """BM25 on the text that saturates late, so that a page which keeps returning to the words beats a mention."""
    return saturated(c.shared(body_counts), c.shared(relative_lengths), b=0.6, k1=3) @ c.terms.weights


@evidence()
def keyness(c: Candidates) -> Floats:
    """How much more often it has the words than the other matches do for their length: divergence from independence."""
    # Among long reports every word is in every document, so rarity says nothing, and BM25 has long since saturated.
    counts, lengths = c.shared(body_counts), c.padded(c.columns["words"]) + _SHORTEST_TEXT
    expected = lengths[:, None] * (counts.sum(axis=0) + 0.5) / lengths.sum()
    return scaled(np.log1p(np.maximum(counts - expected, 0) / np.sqrt(expected + 0.3)) @ np.sqrt(c.terms.weights))


@evidence()
def fields(c: Candidates) -> Floats:
    """BM25F on the text, title, path, headings and anchor text together."""
    counts = c.shared(body_counts) / (0.3 + 0.7 * c.shared(relative_lengths))[:, None] + np.log1p(
        c.shared(anchor_counts)
    )
    counts += 3 * np.minimum(c.texts.counts("title"), 1) + 2 * np.minimum(c.texts.counts("url"), 1)
    return scaled(saturated(counts + 2 * np.sqrt(c.texts.counts("headings")), 1, k1=4) @ c.terms.weights)


@evidence()
def passage(c: Candidates) -> Floats:
    """BM25 on its best passage, with the title, path and headings above that."""
    # Squared, since a passage with half of the words is far less than half an answer.
    return scaled(best_of(c.texts.passages.owners, c.texts.passages.scores, c.size)) ** 2


@evidence()
def opening(c: Candidates) -> Floats:
    """How early in its text the words first stand."""
    found, width = c.texts.in_text, len(c.terms.keywords)
    offsets = found.positions - (found.field.ends - found.field.lengths)[found.owners]
    earliness = best_of(found.owners * width + found.terms, 1 / (1 + offsets / _OPENING_WORDS), c.size * width)
    return earliness.reshape(c.size, width) @ c.terms.weights


@evidence()
def title(c: Candidates) -> Floats:
    """BM25 on the title."""
    return _bm25(c, "title")


@evidence()
def headings(c: Candidates) -> Floats:
    """BM25 on the headings of sections."""
    return _bm25(c, "headings")


@evidence()
def labels(c: Candidates) -> Floats:
    """BM25 on defined terms, captions and the names of elements."""
    return _bm25(c, "labels")


@evidence()
def url_words(c: Candidates) -> Floats:
    """BM25 on the words of the URL or path."""
    return _bm25(c, "url")


@evidence()
def description(c: Candidates) -> Floats:
    """BM25 on description metadata."""
    return _bm25(c, "description")


@evidence()
def subject(c: Candidates) -> Floats:
    """BM25 on subject and keyword metadata."""
    return _bm25(c, "subject")


def anchor_counts(c: Candidates) -> Floats:
    if not len(c.anchors.targets):
        return np.zeros((c.size, len(c.terms.keywords)))
    return _by_group(c, np.add, c.anchors.targets, c.anchors.texts.counts("anchor"))


def _by_group(c: Candidates, join: np.ufunc, groups: Ints, table: Floats) -> Floats:
    """Join the rows of a table by their groups, and return the row of each candidate's group."""
    width = table.shape[1]
    joined = np.zeros(c.size * width)
    # NumPy is many times quicker at this in one dimension.
    join.at(joined, (groups[:, None] * width + np.arange(width)).ravel(), table.ravel())
    return joined.reshape(c.size, width).take(c.groups, axis=0)


@evidence()
def anchor(c: Candidates) -> Floats:
    """BM25 on the text of links to it."""
    lengths = np.bincount(c.anchors.targets, c.anchors.texts.lengths("anchor"), c.size)[c.groups]
    return saturated(c.shared(anchor_counts), lengths / _USUAL_ANCHOR_LENGTH, 0.3) @ c.terms.weights


@evidence()
def quoted(c: Candidates) -> Floats:
    """BM25 on a message's quotes and signature, so far as its own text lacks the words."""
    return _bm25(c, "quoted") * (1 - c.shared(own_coverage))


@evidence()
def exact_words(c: Candidates) -> Floats:
    """It has the words just as typed, not only their stems."""
    # Of the words that anchor text or the rest of a thread supplies, the forms are not known.
    return np.minimum(1, c.shared(_as_typed) @ c.terms.weights + borrowed_coverage(c))


def _own_words(c: Candidates) -> Floats:
    return np.sign(c.shared(body_counts) + c.texts.counts("labels") + c.texts.counts("url"))


def own_coverage(c: Candidates) -> Floats:
    return c.shared(_own_words) @ c.terms.weights


def _words_together(c: Candidates) -> Floats:
    return np.maximum(np.sign(c.shared(anchor_counts)), _by_group(c, np.maximum, c.groups, c.shared(_own_words)))


@evidence()
def coverage(c: Candidates) -> Floats:
    """The share of the query's words that it has, by their rarity, with its anchor text and the rest of its thread."""
    return c.shared(_words_together) @ c.terms.weights


@evidence()
def all_words(c: Candidates) -> Floats:
    """It has every word of the query, counted as for `coverage`."""
    required = [not c.query.is_optional(word) for word in c.terms.keywords]
    return c.shared(_words_together)[:, required].all(axis=1).astype(float)


def borrowed_coverage(c: Candidates) -> Floats:
    """Return what its group has beyond its best member. It is the same for all members, so it favours none of them."""
    return coverage(c) - best_of(c.groups, c.shared(own_coverage), c.size)[c.groups]
