"""Acronyms and their long forms, as readable documents define them."""

import re
from collections.abc import Iterator
from functools import partial

from findry.index.engines.protocol import NOTHING, all_of
from findry.search.curation import stems_of
from findry.search.visibility.memory import remembered
from findry.search.visibility.stored import Stored
from findry.search.visibility.visible import Visible
from findry.text import lexicon
from findry.text.syntax import Alternative, Query, is_stop_word
from findry.text.words import form, split_words

# An acronym in more documents than this is the usual name, and finds enough by itself.
_RARE = 25
_READ_DOCUMENTS, _SCANNED_CHARACTERS = 8, 200_000
_LONGEST_ACRONYM, _LONGEST_IN_LOWER_CASE, _SHORTEST_INITIALS = 6, 5, 3
_SPELLED = r"((?:[^\W\d_]+[ \n-]){1,9}[^\W\d_]+)"
_BEFORE, _AFTER = _SPELLED + r"[\"”]? \($", r" \(" + _SPELLED + r"\)"


def acronyms(visible: Visible, stored: Stored, query: Query) -> Iterator[Alternative]:
    """Yield the long form of each acronym in the query, and the acronym of each long form."""

    def spelled_out(word: str) -> list[Alternative]:
        return [Alternative((word,), each) for each in _meanings(visible, stored, word, query)]

    def abbreviated(run: tuple[str, tuple[str, ...]]) -> list[Alternative]:
        initials, words = run
        is_defined = stems_of(" ".join(words)) in map(stems_of, _long_forms(visible, stored, initials, words))
        return [Alternative(words, initials)] if is_defined else []

    reader = visible.snapshot.documents
    runs = [each for each in _initials(query.words) if reader.may_have("forms", form(each[0]))]
    short = reader.start(lambda: visible.each(abbreviated, runs))
    words = dict.fromkeys(text for text, words in query.pieces if words == [text] and not is_stop_word(text))
    for found in (*visible.each(spelled_out, words), *short()):
        yield from found


def _meanings(visible: Visible, stored: Stored, word: str, query: Query) -> list[str]:
    """Return the word's long forms, if it may be an acronym."""
    if not (word.isalpha() and word.isascii() and 1 < len(word) <= _LONGEST_ACRONYM):
        return []
    read = partial(_long_forms, visible, stored, word.upper())
    if word.isupper() and not query.text.isupper():
        return read()
    if len(query.words) == 1:
        return read() if word.isupper() or len(word) <= _LONGEST_IN_LOWER_CASE else []
    meanings = visible.snapshot.documents.start(read)
    return meanings() if 0 < visible.statistics.holders([word])[0] <= _RARE and not lexicon.frequency(word) else []


def _initials(words: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each run of words that may be a long form, with its initials. Stop words may have a letter or not."""
    edges = [at for at, word in enumerate(words) if word.isalpha() and not is_stop_word(word)]
    for run in (words[start : end + 1] for start in edges for end in edges if 0 < end - start <= _LONGEST_ACRONYM):
        for counted in dict.fromkeys([run, tuple(word for word in run if not is_stop_word(word))]):
            if _SHORTEST_INITIALS <= len(counted) <= _LONGEST_ACRONYM and counted[0].isascii():
                yield "".join(word[0] for word in counted).upper(), run


def _long_forms(visible: Visible, stored: Stored, acronym: str, beside: tuple[str, ...] = ()) -> list[str]:
    """What readable documents say it stands for. With `beside`, only those that have this phrase are asked."""
    words, reader = visible.words, visible.snapshot.documents
    clause = words.token("forms", form(acronym))
    if beside:
        clause = all_of([clause, words.unscored_phrase("body", beside)])
    if clause == NOTHING:
        return []

    def read() -> list[str]:
        ids = reader.newest(clause, _RARE + 1, visible.scope)
        if len(ids) > _RARE and not beside:
            return []
        found: dict[tuple[str, ...], str] = {}
        rows = visible.rows_of(ids)
        # Short ones first: they are quick to read, and a glossary entry is one of them.
        rows = rows[visible.collection.columns["words"][rows].argsort(kind="stable")]
        for document in stored.read(rows[:_READ_DOCUMENTS]).values():
            for spelled in definitions(f"{document.title}\n{document.text[:_SCANNED_CHARACTERS]}", acronym):
                found.setdefault(stems_of(spelled), spelled)
        return list(found.values())[:2]

    return remembered(visible, ("acronym", acronym, beside), read)


def definitions(text: str, acronym: str) -> Iterator[str]:
    """From `paid time off (PTO)` and `PTO (paid time off)`."""
    for match in re.finditer(re.escape(acronym) + r"s?\b", text):
        start, end = match.span()
        if text[end : end + 1] == ")" and (before := re.search(_BEFORE, text[max(start - 120, 0) : start])):
            words = split_words(before[1])
            options = [words[-count:] for count in range(2, len(words) + 1)]
        elif not text[start - 1 : start].isalnum() and (after := re.match(_AFTER, text[end : end + 120])):
            options = [split_words(after[1])]
        else:
            continue
        yield from [" ".join(each) for each in options if _has_initials(each, acronym)][:1]


def _has_initials(words: list[str], acronym: str) -> bool:
    """Small words may have a letter or not: both DoD and FBI are right."""
    pattern = "".join(re.escape(word[0].upper()) + "?" * is_stop_word(word) for word in words)
    return words[0][0].upper() == acronym[0] and re.fullmatch(pattern, acronym) is not None
