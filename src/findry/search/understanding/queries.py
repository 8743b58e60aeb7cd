"""Understands a query once, before retrieval, for every feature that takes one."""

from dataclasses import replace

from findry.index.clauses import weighed_words
from findry.index.engines.protocol import Term
from findry.search.ranking.matching import Matching
from findry.search.understanding.expansions import expanded
from findry.search.understanding.forms import languages_of
from findry.search.understanding.spelling import Speller
from findry.search.visibility.memory import remembered
from findry.search.visibility.stored import Stored
from findry.search.visibility.visible import Visible
from findry.text.syntax import Query, parse, unquoted
from findry.text.words import form

# With so many words outside its quotes, a text is a sentence that was pasted, and not a search for a phrase.
_SENTENCE_WORDS = 4


def understood(visible: Visible, stored: Stored, text: str, *, all_words: bool = False, correct: bool = True) -> Query:
    """Parse the text and expand it. With `correct`, a corrected query has the text as typed in `corrected_from`."""

    def read(text: str) -> Query:
        _count_ahead(visible, query := parse(text, all_words=all_words))
        return expanded(visible, stored, query)

    def understand() -> Query:
        query = read(text)
        if not correct:
            return query
        speller = Speller(visible, query)
        meant = speller.corrected()
        if '"' in text and len(" ".join(text.split('"')[::2]).split()) >= _SENTENCE_WORDS:
            meant = _without_absent_phrases(visible, meant)
        if meant != text:
            query = replace(read(meant), corrected_from=text)
        return replace(query, alternatives=(*query.alternatives, *speller.shared_typos()))

    with visible.snapshot.documents.batched():
        # A copy reads "last month" anew.
        return replace(remembered(visible, ("query", text, all_words, correct), understand))


def _count_ahead(visible: Visible, query: Query) -> None:
    """Let a remote engine count, in its first request, what the later steps ask about each word."""
    start = visible.snapshot.documents.start
    start(lambda: visible.statistics.balanced_holders(weighed_words(query)))
    start(lambda: visible.counts([Term("forms", form(word)) for word in query.keywords]))
    start(lambda: languages_of(visible))


def did_you_mean(visible: Visible, stored: Stored, text: str) -> str | None:
    """Return the text with its sure and likely corrections, or None if it seems right or nothing better is known."""
    with visible.snapshot.documents.batched():
        meant = Speller(visible, understood(visible, stored, text, correct=False)).suggested()
        meant = _without_absent_phrases(visible, text) if meant == text else meant
    return None if meant == text else meant


def _without_absent_phrases(visible: Visible, text: str) -> str:
    """A phrase is required, which someone who quotes from memory or pastes a message does not expect."""
    if (plain := unquoted(text)) == text or Matching(visible, parse(text)).own_count:
        return text
    return plain if Matching(visible, parse(plain)).own_count else text
