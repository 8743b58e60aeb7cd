"""Evidence from the order of the query's words: phrases, proximity and identifiers."""

from itertools import pairwise

import numpy as np

from findry.index.arrays import Floats, spans
from findry.index.clauses import CASED_FORM
from findry.index.term_vectors import token_id
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import evidence
from findry.search.ranking.name_evidence import whole_anchor
from findry.search.ranking.terms import saturated
from findry.search.ranking.text_evidence import has_forms, relative_lengths
from findry.text.words import whole

_MOST_PAIRS = 24
_NEAR = 8
_TERM, _OWNER = 1 << 54, 1 << 33


@evidence()
def phrase(c: Candidates) -> Floats:
    """The text has the query as a phrase."""
    counts = c.texts.phrases("text") + c.texts.phrases("metadata")
    return saturated(counts[:, None], c.shared(relative_lengths), 0.5)[:, 0]


@evidence()
def proximity(c: Candidates) -> Floats:
    """Neighbouring query words stand within a few words of each other."""
    pairs = [pair for pair in dict.fromkeys(pairwise(c.terms.sequence)) if pair[0] != pair[1]][:_MOST_PAIRS]
    if not pairs:
        return np.zeros(c.size)
    found, (ones, others) = c.texts.in_text, np.array(pairs).T
    # By term, document and position, so that a word is never near one of the next document.
    keys = np.sort(found.terms * _TERM + found.owners * _OWNER + found.positions)
    places, columns = spans(keys.searchsorted(ones * _TERM), keys.searchsorted((ones + 1) * _TERM))
    sought = keys[places] + ((others - ones) * _TERM)[columns]
    is_near = abs(keys.take(keys.searchsorted(sought - _NEAR), mode="clip") - sought) <= _NEAR
    cells = sought % _TERM // _OWNER * len(pairs) + columns
    counts = np.bincount(cells, is_near, c.size * len(pairs)).astype(float).reshape(c.size, len(pairs))
    weights = c.terms.weights[ones] + c.terms.weights[others]
    return saturated(counts, c.shared(relative_lengths), 0.5) @ weights / (weights.sum() or 1)


@evidence()
def whole_identifier(c: Candidates) -> Floats:
    """Its text, or a link to it, has the whole of an identifier such as `max_wal_size`, and not only the parts."""
    identifiers = {whole(text) for text, words in c.query.pieces if len(words) > 1}
    if not identifiers:
        return np.zeros(c.size)
    held = has_forms(c, [frozenset([token_id(each)]) for each in identifiers]).mean(axis=1)
    # Otherwise the page with the link would outrank the page that it names.
    return np.maximum(held, np.sign(whole_anchor(c)))  # type: ignore[no-any-return]


@evidence()
def same_case(c: Candidates) -> Floats:
    """Its title or a term that it defines has the query's last word in the same upper and lower case."""
    last = c.query.pieces[-1][0].rpartition(".")[2] if c.query.pieces else ""
    return has_forms(c, [frozenset([token_id(CASED_FORM + last)])])[:, 0]
