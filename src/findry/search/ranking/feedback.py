"""Pseudo-relevance feedback: the best few matches say what else a good answer talks about, and what it is like."""

from functools import lru_cache

import numpy as np

from findry.index.arrays import Floats, Ints, Mask
from findry.index.clauses import tokens_of
from findry.index.term_vectors import GAP_ID, token_id
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import evidence
from findry.search.ranking.meaning_evidence import meaning
from findry.search.ranking.terms import firsts_of_runs
from findry.search.ranking.text_evidence import content, passage, title
from findry.text.stopwords import STOP_WORDS

_TRUSTED = 8
_COMPARED, _LEADER_BITS = 60, np.uint32(63)
_OPENING_BYTES = 4 * 350
_SHARPNESS = 6
_MOST_ALIKE, _LEAST_TELLING = 0.4, 0.12
"""Cosines. Copies must not vouch for each other, and what unrelated texts share by chance must not be magnified."""


def _first_pass(c: Candidates) -> tuple[Ints, Floats]:
    """Return the positions of the best by a first, rough score, and those scores."""
    scores = (content(c) + 0.3 * title(c) + 0.3 * passage(c) + 0.6 * meaning(c))[: len(c.rows)] / 1.8
    best = np.argsort(-scores.round(6), kind="stable")[:_COMPARED]
    best = best[scores[best] > 0]
    return best, scores[best]


def _trust(scores: Floats) -> Floats:
    trust = np.exp(_SHARPNESS * (scores[:_TRUSTED] - scores.max(initial=0)))
    return trust / trust.sum()  # type: ignore[no-any-return]


@lru_cache(maxsize=8)
def _telling_table(languages: tuple[str, ...]) -> Mask:
    """Tell, by the first 20 bits of its id, that a token is no stop word."""
    ids = [GAP_ID, *(token_id(each) for word in STOP_WORDS for each in tokens_of(word, languages))]
    table = np.ones(1 << 20, bool)
    table[np.array(ids) >> 12] = False
    return table


def _likeness(c: Candidates) -> Floats:
    """Return the cosine between each leader's opening and each other trusted one's. Common words tell little."""
    vectors = [c.texts.vectors[each] for each in c.shared(_first_pass)[0].tolist()]
    size = len(vectors)
    titles = [each.get("title", b"") for each in vectors]
    openings = 2 * titles + [each.get("text", b"")[:_OPENING_BYTES] for each in vectors]
    tokens = np.frombuffer(b"".join(openings), np.uint32)
    leaders = (np.arange(len(openings), dtype=np.uint32) % max(size, 1)).repeat([len(each) // 4 for each in openings])
    # A leader's number takes the place of a token's last bits, so that one sort of 32 bits gives the postings.
    keys = tokens & ~_LEADER_BITS | leaders
    keys = np.sort(keys.compress(_telling_table(c.snapshot.languages).take(tokens >> 12)))
    firsts = firsts_of_runs(keys).nonzero()[0]
    keys, counts = keys[firsts], np.concatenate([firsts[1:], [len(keys)]]) - firsts
    owners, words = (keys & _LEADER_BITS).astype(np.int64), firsts_of_runs(keys & ~_LEADER_BITS).cumsum() - 1
    holders = np.bincount(words)
    weights = np.log1p(counts) * np.log1p(4 * size / holders)[words]
    # A column for each word that a trusted one shares with another, and column 0 for the rest.
    is_shared = np.zeros(len(holders), bool)
    is_shared[words.compress(owners < _TRUSTED)] = True
    is_shared &= holders > 1
    columns = is_shared.cumsum() * is_shared
    table = np.zeros((size, np.count_nonzero(is_shared) + 1))
    table[owners, columns[words]] = weights
    norms = np.sqrt(np.maximum(np.bincount(owners, weights**2, size), 1e-12))
    cosines: Floats = table[:, 1:] @ table[:_TRUSTED, 1:].T / (norms[:, None] * norms[:_TRUSTED])
    return cosines


@evidence()
def feedback(c: Candidates) -> Floats:
    """How like the best few matches it is, in its words."""
    best, scores = c.shared(_first_pass)
    # None vouches for itself.
    trust = _trust(scores) * (1 - np.eye(len(best), min(len(best), _TRUSTED)))
    values = (np.minimum(_likeness(c), _MOST_ALIKE) * trust).sum(axis=1) / (trust.sum(axis=1) + 1e-9)
    # Candidates that were not compared count as the least of those that were.
    result: Floats = np.full(c.size, values.min() if len(values) else 0.0)
    result[best] = values
    return result / float(values.max(initial=_LEAST_TELLING))
