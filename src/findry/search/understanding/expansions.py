"""Query expansion: what else counts for a query's words, from synonyms, acronyms and other forms."""

from collections.abc import Iterator
from dataclasses import replace

from findry.search.curation import SYNONYMS, Synonyms, runs_of, stems_of
from findry.search.understanding.acronyms import acronyms
from findry.search.understanding.forms import other_forms
from findry.search.understanding.thesaurus import other_wordings
from findry.search.visibility.stored import Stored
from findry.search.visibility.visible import Visible
from findry.text.syntax import Alternative, And, Query, Text, is_stop_word, leaves
from findry.text.words import form, split_words

_MOST_WORDS, _MOST_ALTERNATIVES = 30, 48


def expanded(visible: Visible, stored: Stored, query: Query) -> Query:
    """Add the alternatives. Words in quotes, and excluded ones, mean just themselves."""
    if not 0 < len(query.words) <= _MOST_WORDS:
        return query
    kinds = [_synonyms(visible, query), acronyms(visible, stored, query), other_forms(visible, query)]
    found = [each for kind in visible.each(list, [*kinds, other_wordings(visible, query)]) for each in kind]
    if not found:
        return query
    texts = (leaf for leaf in leaves(And(query.conditions)) if isinstance(leaf, Text) and leaf != Text(leaf.text))
    literal = {form(word) for leaf in texts for word in split_words(leaf.text)}
    distinct: dict[object, Alternative] = {}
    for each in found:
        # A form with the same stems would count each occurrence twice.
        if literal.isdisjoint(map(form, each.typed)) and stems_of(each.text) != stems_of(" ".join(each.typed)):
            distinct.setdefault((each.typed, stems_of(each.text)), each)
    return replace(query, alternatives=tuple(distinct.values())[:_MOST_ALTERNATIVES])


def _synonyms(visible: Visible, query: Query) -> Iterator[Alternative]:
    snapshot = visible.snapshot
    if not (entries := snapshot.entries(SYNONYMS, Synonyms)):
        return

    def by_stems() -> dict[tuple[str, ...], list[str]]:
        table: dict[tuple[str, ...], list[str]] = {}
        for each in entries.values():
            for term in each.terms:
                table.setdefault(stems_of(term), []).extend(other for other in each.terms if other != term)
        return table

    table = snapshot.remember(Synonyms, by_stems)
    for typed, stems in runs_of(query.words):
        # The synonym IT is not for every "it".
        if not all(map(is_stop_word, typed)):
            yield from (Alternative(typed, other) for other in table.get(stems, ()))
