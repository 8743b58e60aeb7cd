"""From scores to the order of results: fold, choose each group's favourite, and share out the page.

The favourite is the copy that has most of the query's words. Ties go to the canonical one, one outside folders such as
`old/`, the highest version number, the latest text, the most linked, and the one nearest the top of its tree.
"""

from dataclasses import dataclass

import numpy as np

from findry.index.arrays import Floats, Ints, Lookup
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.matching import MOST_BARE
from findry.search.ranking.text_evidence import own_coverage

_FREE_PLACES = 2
# As shares of the best score.
_CROWDING = 0.025
_MOST_CROWDING = 0.12


@dataclass(frozen=True)
class Order:
    leaders: Ints
    """The position, among the candidates, of the one that stands for each result. Best first."""
    scores: Floats
    groups: Ints
    """For every candidate, the label of its group."""

    def starting_with(self, c: Candidates, subjects: Ints) -> "Order":
        """The results that these rows or addresses belong to come first, in their order."""
        if not len(subjects):
            return self
        positions = Lookup.of(c.subjects, np.arange(c.size)).first(subjects)
        places = np.full(c.size, len(subjects))
        np.minimum.at(places, self.groups[positions[positions >= 0]], np.flatnonzero(positions >= 0))
        resorted = np.argsort(places[self.groups[self.leaders]], kind="stable")
        return Order(self.leaders[resorted], self.scores[resorted], self.groups)

    def with_few_bare(self, c: Candidates) -> "Order":
        """Keep only the first few of the results that are known only from links to them."""
        is_bare = self.leaders >= len(c.rows)
        kept = ~is_bare | (np.cumsum(is_bare) <= MOST_BARE)
        return Order(self.leaders[kept], self.scores[kept], self.groups)

    def others(self, leader: int) -> Ints:
        members = (self.groups == self.groups[leader]).nonzero()[0]
        return members[members != leader]  # type: ignore[no-any-return]


def order(c: Candidates, scores: Floats, groups: Ints, *, spread: bool) -> Order:
    dates = c.padded(np.where(c.dated, c.columns["date"], 0))
    # Ties go to the newer, and then by a key that does not depend on the order of indexing.
    names = np.concatenate([np.where(c.columns["address"] != 0, c.columns["address"], c.columns["exact"]), c.bare])
    ranked = np.lexsort([names, -dates, -scores.round(5)])
    best = ranked[_first_places(groups[ranked])[groups[ranked]] == np.arange(c.size)]
    leaders = _best_formats(c, _favourites(c, groups, dates)[groups[best]], best) if len(best) < c.size else best
    is_mail = c.padded(c.collection.messages[c.rows] >= 0) > 0
    leaders, totals = np.where(is_mail[best], best, leaders), scores[best]
    if spread and (c.columns["site"] != c.columns["site"][:1]).any():
        totals = totals - _crowding(c, leaders) * abs(totals[0])
        resorted = np.argsort(-totals.round(5), kind="stable")
        leaders, totals = leaders[resorted], totals[resorted]
    return Order(leaders, totals, groups)


def _first_places(labels: Ints) -> Ints:
    """Return where each label first stands. The labels are positions too, and one that is missing gets the last."""
    firsts = np.full(len(labels), len(labels) - 1)
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    return firsts


def _favourites(c: Candidates, groups: Ints, dates: Floats) -> Ints:
    """By group label: of the copies that fit the query best, the current revision in its most official place."""
    columns = c.columns
    # Identical copies are one revision, whenever each was made.
    _, revisions = np.unique(np.concatenate([columns["exact"], c.bare]), return_inverse=True)
    written = np.full(c.size, np.inf)
    np.minimum.at(written, revisions, dates)
    preferences = [
        -c.shared(own_coverage).round(3),
        c.padded(columns["canonical"] != 0),
        c.padded(columns["is_shelved"]),
        -c.padded(columns["revision"]),
        -written[revisions],
        -c.padded(c.importance["in_links"] + c.importance["menu_in_links"]),
        c.padded(columns["address"] == 0),
        c.padded(columns["url_depth"]),
        c.padded(columns["url_length"]),
    ]
    preferred = np.lexsort(preferences[::-1])
    return preferred[_first_places(groups[preferred])]


def _best_formats(c: Candidates, favourites: Ints, best: Ints) -> Ints:
    """Let a group's best match stand for it if the favourite is the same file in another format."""
    differing = np.flatnonzero(favourites != best)
    one, other = c.columns[favourites[differing]], c.columns[best[differing]]
    twins = differing[(one["twin_key"] == other["twin_key"]) & (one["twin_key"] != 0) & (one["type"] != other["type"])]
    favourites[twins] = best[twins]
    return favourites


def _crowding(c: Candidates, leaders: Ints) -> Floats:
    """Each further result from one site gives way to nearly as good ones from others."""
    sites = np.concatenate([c.columns["site"], c.bare])[leaders]
    by_site, earlier = sites.argsort(kind="stable"), np.empty(len(sites))
    earlier[by_site] = np.arange(len(sites)) - sites[by_site].searchsorted(sites[by_site])
    return np.minimum(np.maximum(earlier + 1 - _FREE_PLACES, 0) * _CROWDING, _MOST_CROWDING)
