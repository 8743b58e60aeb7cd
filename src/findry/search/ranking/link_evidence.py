"""Evidence from links, URLs and the kind of document."""

import numpy as np

from findry.index.arrays import Floats
from findry.index.columns import GENRES
from findry.model import Genre
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import evidence, scaled
from findry.search.ranking.key_pages import features, key_page_odds, shipped_tree
from findry.search.ranking.name_evidence import anchor_name, page_name, partial_heading
from findry.search.ranking.terms import best_of
from findry.search.ranking.text_evidence import anchor, content, fields

_HITS_ROUNDS = 5
_SHORT_TEXT = 100
_SHELVED_WORDS = frozenset(["old", "archive", "archived", "backup", "deprecated", "obsolete", "retired", "draft"])
_GENRE_WORDS = {
    "code": frozenset(["script", "function", "config", "yaml", "yml", "json", "xml", "toml", "makefile", "dockerfile"]),
    "lock": frozenset(["lockfile", "vendored", "generated"]),
    "commit": frozenset(["commit", "commits", "committed", "merged", "reverted"]),
    "chat": frozenset(["conversation", "discussed", "said", "mentioned", "posted"]),
    "picture": frozenset(
        "chart diagram figure flowchart gif icon image jpeg jpg logo map photo picture png scan screenshot svg".split()  # noqa: SIM905
    ),
}


def _log(c: Candidates, counts: np.ndarray) -> Floats:
    """About 1 for a hundred, so that its weight is comparable with those of scaled scores."""
    return c.padded(np.log1p(counts) / 5)


@evidence()
def pagerank(c: Candidates) -> Floats:
    """PageRank over links, citations and replies, with menus damped."""
    return _log(c, c.importance["pagerank"] - 1)


@evidence()
def in_degree(c: Candidates) -> Floats:
    """How many documents link to it, cite it or reply to it."""
    return _log(c, c.importance["in_links"] + np.log2(1 + c.importance["menu_in_links"]))


@evidence()
def out_degree(c: Candidates) -> Floats:
    """How many links its content has."""
    return _log(c, c.columns["out_links"])


@evidence()
def copies(c: Candidates) -> Floats:
    """How many copies of it people keep."""
    return _log(c, c.importance["copies"])


@evidence(lower_is_better=True)
def crawl_order(c: Candidates) -> Floats:
    """How many links a crawl follows from a home page to reach it."""
    return _log(c, c.importance["crawl_order"])


@evidence(lower_is_better=True)
def url_length(c: Candidates) -> Floats:
    """The length of its URL or path."""
    return _log(c, c.columns["url_length"])


@evidence(lower_is_better=True)
def url_depth(c: Candidates) -> Floats:
    """How deep it lies in its site or folder tree."""
    return _log(c, c.columns["url_depth"])


@evidence()
def url_type(c: Candidates) -> Floats:
    """It is a site's or folder's entry page, and not made from arguments: Fagin's discriminator."""
    return c.padded(c.columns["is_entry_page"].astype(float) - c.columns["is_dynamic"])


@evidence(lower_is_better=True)
def shelved(c: Candidates) -> Floats:
    """Its path says that it is an old copy, a draft or a backup, and the query asks for nothing old."""
    is_wanted = _asks_for(c, _SHELVED_WORDS) or bool(c.query.time and not c.query.time.wants_latest)
    return c.padded(c.columns["is_shelved"] & (not is_wanted)) * c.shared(_strength)


def _strength(c: Candidates) -> Floats:
    """Return about 1, and more for a good match, which has more to lose before a better kind of document passes it."""
    return (1 + fields(c) + page_name(c) + partial_heading(c)) / 2


def _asks_for(c: Candidates, words: frozenset[str]) -> bool:
    return not words.isdisjoint(map(str.lower, c.query.words))


def _of_genres(c: Candidates, *genres: Genre) -> Floats:
    """Mark the documents of these genres, unless the query asks for such a file or names this one."""
    if c.shared(_genres).isdisjoint(genres) or _asks_for(c, _GENRE_WORDS[genres[0]]):
        return np.zeros(c.size)
    marks = c.padded(np.array([each in genres for each in GENRES])[c.columns["genre"]])
    return marks * (c.texts.phrases("url", starts=True, ends=True) == 0) if "." in c.query.text else marks


def _genres(c: Candidates) -> set[Genre]:
    return {GENRES[each] for each in set(c.columns["genre"].tolist())}


@evidence(lower_is_better=True)
def machine_file(c: Candidates) -> Floats:
    """It is code, configuration or data. A lock file, or one that was generated or vendored, counts twice."""
    marks = _of_genres(c, "code", "configuration", "data") + 2 * _of_genres(c, "lock", "generated", "vendored")
    return marks * c.shared(_strength)


@evidence(lower_is_better=True)
def commit(c: Candidates) -> Floats:
    """It is a commit, and the query does not ask for one."""
    return _of_genres(c, "commit")


@evidence(lower_is_better=True)
def chatter(c: Candidates) -> Floats:
    """It is a conversation in a chat, and the query does not ask for one."""
    return _of_genres(c, "chat")


@evidence(lower_is_better=True)
def picture(c: Candidates) -> Floats:
    """It is a screenshot, drawing or photograph, and the query does not ask for one."""
    return _of_genres(c, "picture")


@evidence(lower_is_better=True)
def unfetched(c: Candidates) -> Floats:
    """It is known only from links to it."""
    return 1 - c.padded(np.ones(len(c.rows)))


@evidence()
def key_page(c: Candidates) -> Floats:
    """How likely THUIR's decision tree finds it to be a key page."""
    return c.padded(np.asarray(key_page_odds(shipped_tree(), features(c.columns, c.importance))))


@evidence()
def length(c: Candidates) -> Floats:
    """The length of its text. This makes up for BM25's bias against long manuals."""
    return _log(c, np.maximum(c.columns["words"], _SHORT_TEXT))


@evidence(lower_is_better=True)
def link_density(c: Candidates) -> Floats:
    """How much of it is links: an index has the query's words, but is not the answer."""
    return c.padded(np.minimum(1, 5 * c.columns["out_links"] / (20 + c.columns["words"])))


@evidence(lower_is_better=True)
def signpost(c: Candidates) -> Floats:
    """It only points the way: it links to a page whose anchor text has the query's words."""
    linking, linked = c.links
    called = anchor_name(c) ** 2
    return np.maximum(0, best_of(linking, called[linked], c.size) - 2 * called) * (1 - partial_heading(c))


@evidence()
def hits_authority(c: Candidates) -> Floats:
    """Kleinberg's authority score in the graph of the candidates."""
    linking, linked = c.links
    authority = np.ones(c.size)
    for _ in range(_HITS_ROUNDS):
        hubs = np.bincount(linking, authority[linked], c.size)
        authority = scaled(np.bincount(linked, hubs[linking], c.size).astype(float))
    return authority


@evidence()
def propagation(c: Candidates) -> Floats:
    """THUIR's method: the similarity of the pages that link to it, weighted by that of their anchor text."""
    linking, linked = c.links
    shares = content(c) ** 2 / np.sqrt(np.maximum(c.padded(c.columns["out_links"]), 1))
    return scaled(np.sqrt(np.bincount(linked, shares[linking], c.size)) * (0.5 + anchor(c)))
