"""The other forms of a query's words that readable documents have: variants, numbers and compounds."""

from collections.abc import Iterator
from functools import partial

from findry.index.clauses import tokens_of
from findry.index.engines.protocol import EVERYTHING, AllOf, Clause, Term, all_of, any_of
from findry.search.visibility.memory import remembered
from findry.search.visibility.visible import Visible
from findry.text import compounds, lexicon
from findry.text.numbers import number_variants
from findry.text.syntax import Alternative, Query
from findry.text.tags import tag
from findry.text.variants import Variant, word_variants
from findry.text.words import form, is_unspaced

_MOST_COMPOUNDS, _LISTED_COMPOUNDS = 12, 100
# A compound is about more than one of its parts, and its parts may stand far apart.
_COMPOUND_SHARE = 0.6
_STRAY_SHARE = 0.02
_LARGE_SHARE, _RAREST_WORDS = 0.1, 100


def other_forms(visible: Visible, query: Query) -> Iterator[Alternative]:
    variants = dict.fromkeys([*word_variants(query), *number_variants(query)])
    held = [each for each in variants if each.words != tuple(map(form, each.typed)) and _may_be_held(visible, each)]
    for variant, holders in zip(held, visible.counts([_clause(visible, each) for each in held]), strict=True):
        if holders and not _is_stray_split(visible, variant, holders):
            yield Alternative(variant.typed, " ".join(variant.words), holders=holders)
    words = (word for word in dict.fromkeys(query.keywords) if word.isalpha() and not is_unspaced(word))
    for found in visible.each(partial(_compounds, visible), (w for w in words if len(w) >= compounds.SHORTEST_PART)):
        yield from found


def languages_of(visible: Visible) -> dict[str, int]:
    """Count the readable documents in each language that has a word list or compounds."""

    def count() -> dict[str, int]:
        languages = sorted({*lexicon.LANGUAGES, *compounds.COMPOUNDING})
        counts = visible.counts([Term("tags", tag("lang", each)) for each in languages])
        return {language: holders for language, holders in zip(languages, counts, strict=True) if holders}

    return remembered(visible, "languages", count)


def _is_stray_split(visible: Visible, variant: Variant, holders: int) -> bool:
    """Tell a word that a few badly read files have in two pieces, and far more have whole."""
    is_split = len(variant.typed) < len(variant.words) and variant.typed[0].isalpha()
    return is_split and holders < _STRAY_SHARE * visible.statistics.holders(variant.typed)[0]


def _may_be_held(visible: Visible, variant: Variant) -> bool:
    """Whether any document, even a hidden one, has each of its words. This only spares counts that would be zero."""
    may_have, (*others, last) = visible.snapshot.documents.may_have, variant.words
    if not all(may_have("forms", word) for word in (*others, variant.needs) if word):
        return False
    return any(may_have("body", token) for token in tokens_of(last, visible.languages))


def _clause(visible: Visible, variant: Variant) -> Clause:
    # Only the last word may be inflected, as `_may_be_held` assumes.
    forms = (Term("forms", word) for word in (*variant.words[:-1], variant.needs) if word)
    return all_of([visible.words.unscored_phrase("body", variant.words), *forms])


def _compounds(visible: Visible, word: str) -> list[Alternative]:
    """Find the compounds that have the word as a part, and the parts of the word if it is a compound."""
    counts = {language: count for language, count in languages_of(visible).items() if language in compounds.COMPOUNDING}
    documents, holders = sum(counts.values()), visible.statistics.holders([word])[0]
    among = any_of(Term("tags", tag("lang", each)) for each in counts)
    is_minority = documents < _LARGE_SHARE * visible.statistics.size
    if not holders and len(word) >= compounds.SHORTEST_COMPOUND and not lexicon.frequency(word):
        # A file with little more than a name is in no known language.
        among = EVERYTHING
    elif not documents or (is_minority and (holders > documents or lexicon.frequency(word) > _RAREST_WORDS)):
        # Beside a few translated pages, "test" is English, and no part of "arbeitest".
        return []
    return remembered(
        visible, ("compounds", word), lambda: [*_wholes(visible, word, among), *_parts(visible, word, among)]
    )


def _wholes(visible: Visible, word: str, among: Clause) -> list[Alternative]:
    part, found = form(word), {}
    for start in compounds.lookup_prefixes(part):
        for token, holders in visible.snapshot.documents.terms("forms", start, among, visible.scope, _LISTED_COMPOUNDS):
            if compound := compounds.compound_with(part, token):
                found[compound] = holders
    commonest = sorted(found, key=lambda each: (-found[each], each))[:_MOST_COMPOUNDS]
    return [Alternative((word,), each, _COMPOUND_SHARE, found[each]) for each in commonest]


def _parts(visible: Visible, word: str, among: Clause) -> list[Alternative]:
    variants = (Variant((word,), each) for each in compounds.decompositions(form(word)))
    held = [each for each in variants if _may_be_held(visible, each)]
    both = (
        (Term("forms", head), visible.words.unscored_phrase("body", [tail])) for head, tail in (it.words for it in held)
    )
    counts = visible.counts([AllOf(required=(*each, among)) for each in both])
    best = sorted((holders, " ".join(each.words)) for each, holders in zip(held, counts, strict=True) if holders)[-1:]
    return [Alternative((word,), parts, _COMPOUND_SHARE, holders, is_phrase=False) for holders, parts in best]
