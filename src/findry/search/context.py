"""Who is asking, and what for (Hawking 2004, section 3.6). It lifts results, and never adds or hides one."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from findry.index.arrays import Floats
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.evidence import scaled
from findry.search.ranking.terms import Terms, keyword_rarities, saturated
from findry.search.ranking.text_evidence import relative_lengths
from findry.search.ranking.texts import Texts
from findry.text.syntax import Query, is_stop_word
from findry.text.words import form, split_words

if TYPE_CHECKING:
    from findry.search.view import View

# As shares of the best score: enough to decide between good answers, and too little to beat a much better one.
_UNIT, _PLACE, _LANGUAGE, _SOURCE, _RECENT, _TASK = 0.08, 0.1, 0.08, 0.15, 0.03, 0.2
_MOST_WORDS = 32


class Context(Struct, frozen=True, kw_only=True, omit_defaults=True):
    unit: str = ""
    place: str = ""
    language: str = ""
    """An ISO 639-1 code."""
    recent: tuple[str, ...] = ()
    """The viewer's own last queries."""
    sources: tuple[str, ...] = ()
    """The names of those that the viewer prefers."""
    task: str = ""
    """What the caller is doing, in words."""


def own_context(view: "View") -> Context:
    """The viewer's unit and place, as the staff list has them."""
    if "staff" not in view.visible.settings.people:
        return Context()
    from findry.search.people.roster import roster_of

    roster = roster_of(view.visible)
    addresses = sorted(each.partition(":")[2] for each in view.viewer.principals if "@" in each)
    for name in (view.viewer.name, *addresses):
        if len(found := roster.called(name, hidden_too=True)) == 1 and (listed := roster.people[found[0]].listed):
            return Context(unit=listed.unit, place=listed.place)
    return Context()


def lift(c: Candidates, context: Context) -> Floats:
    preferred = [rule for name in context.sources for rule in c.visible.rules_of_source(name)]
    in_language = (c.columns["language"] == context.language.lower().encode(errors="replace")) & bool(context.language)
    lifts: Floats = (
        _UNIT * _naming(c, context.unit)
        + _PLACE * _naming(c, context.place)
        + _LANGUAGE * c.padded(in_language)
        + _SOURCE * c.padded(np.isin(c.columns["rule"], preferred))
        + _RECENT * _about(c, " ".join(context.recent))
        + _TASK * _about(c, context.task)
    )
    return lifts


def _naming(c: Candidates, name: str) -> Floats:
    """A title or path that has the name says more than a text that mentions it."""
    texts = _read_for(c, split_words(name)[:_MOST_WORDS])
    title, path, text, metadata = (np.sign(texts.phrases(field)) for field in ("title", "url", "text", "metadata"))
    return np.max([title, path, text / 2, metadata / 2], axis=0)  # type: ignore[no-any-return]


def _about(c: Candidates, text: str) -> Floats:
    asked = set(map(form, c.query.words))
    words = [word for word in dict.fromkeys(split_words(text)) if form(word) not in asked and not is_stop_word(word)]
    texts = _read_for(c, words[:_MOST_WORDS])
    counts = texts.counts("text") + texts.counts("metadata")
    return scaled(saturated(counts, relative_lengths(c)) @ texts.terms.weights)


def _read_for(c: Candidates, words: list[str]) -> Texts:
    query = Query(" ".join(words), (), tuple(words))
    return Texts(c.texts.vectors, Terms(query, keyword_rarities(query, c.visible.statistics), c.snapshot.languages))
