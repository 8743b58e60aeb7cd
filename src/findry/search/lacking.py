"""Plain words are alternatives, so a reader is told which of them a result does without."""

import numpy as np

from findry.index.arrays import Ints, Mask
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.series import period_fit
from findry.text.syntax import Or, Text
from findry.text.words import is_unspaced

# Nobody expects every word of a longer query.
_MOST_WORDS = 6


def holders_of_words(c: Candidates) -> dict[str, Mask]:
    """By word as typed: the documents among the candidates that match it."""
    plain = c.query.conditions[0] if c.query.is_loose else None
    if not isinstance(plain, Or) or not 1 < len(plain.parts) <= _MOST_WORDS:
        return {}
    texts = (each for each in plain.parts if isinstance(each, Text) and not is_unspaced(each.text))
    clauses = {each.text: c.matching.clause_of(each) for each in texts if not c.query.is_optional(each.text)}
    ids = c.collection.ids[c.rows]
    held = c.snapshot.documents.scans(list(clauses.values()), c.visible.scope._replace(among=ids.tolist()))
    return {word: np.isin(ids, holders) for word, holders in zip(clauses, held, strict=True)}


def lacking_words(c: Candidates, groups: Ints) -> dict[str, Mask]:
    """By word as typed: the candidates that lack it, with all their matching copies or messages."""
    time, lacking = c.query.time, {}
    for word, has_it in holders_of_words(c).items():
        if time and time.is_dating(word):
            has_it |= period_fit(c.columns, time) > 0
        has_it |= c.of_kind.get(word, False)
        lacking[word] = (np.arange(c.size) < len(c.rows)) & ~np.isin(groups, groups[: len(c.rows)][has_it])
    return lacking
