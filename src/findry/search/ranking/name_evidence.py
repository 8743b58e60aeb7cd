"""Evidence that the query names a page: by its title, a heading, a term that it defines, its path, or a link to it.

A name is like the query so far as it has all of the query's words, by their rarity, and no others.
"""

from collections.abc import Callable

import numpy as np

from findry.index.arrays import Floats
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import evidence
from findry.search.ranking.terms import best_of
from findry.search.ranking.texts import Texts


def _likeness(texts: Texts, field: str) -> Floats:
    names = texts.names(field)
    return best_of(names.owners, names.recall * names.precision, len(texts.vectors))


def _named_in_part(texts: Texts, field: str) -> Floats:
    """Return the greatest share of the query that makes up a whole name."""
    names = texts.names(field)
    return best_of(names.owners, names.recall * (names.precision > 0.99), len(texts.vectors))


def _of_targets(c: Candidates, measure: Callable[[Texts], Floats]) -> Floats:
    """Return the most that the text of a link to each candidate's group measures."""
    texts, targets = c.anchors
    return best_of(targets, measure(texts), c.size)[c.groups] if len(targets) else np.zeros(c.size)


@evidence()
def label_name(c: Candidates) -> Floats:
    """How closely a term that it defines matches the query."""
    return _likeness(c.texts, "labels") ** 2


@evidence()
def page_name(c: Candidates) -> Floats:
    """How like the query its title is, or the name of its file or of a folder above it."""
    names = map(c.texts.names, ("title", "url"))
    return np.maximum(*(best_of(each.owners, each.recall**2 * each.precision, c.size) for each in names))


@evidence()
def anchor_name(c: Candidates) -> Floats:
    """How like the query the text of a link to it is."""
    return _of_targets(c, lambda texts: _likeness(texts, "anchor"))


@evidence()
def whole_heading(c: Candidates) -> Floats:
    """The query is its title or the heading of a section."""
    return np.sign(sum(c.texts.phrases(field, starts=True, ends=True) for field in ("title", "headings")))


@evidence()
def whole_label(c: Candidates) -> Floats:
    """The query is a term that it defines, or the end of that term's full name."""
    return np.sign(c.texts.phrases("labels", ends=True))


@evidence()
def whole_anchor(c: Candidates) -> Floats:
    """How often the query is the whole text of a link to it."""
    counts = _of_targets(c, lambda texts: texts.phrases("anchor", starts=True, ends=True))
    return counts / (counts + 1)


@evidence()
def partial_heading(c: Candidates) -> Floats:
    """The share of the query that is its title or a heading."""
    return np.maximum(_named_in_part(c.texts, "title"), _named_in_part(c.texts, "headings"))
