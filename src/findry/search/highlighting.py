"""Where a query's words stand in a text."""

import re
from functools import cache, lru_cache
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from findry.index.clauses import stems_in
from findry.text.syntax import Alternative, Query, is_stop_word
from findry.text.words import ENGLISH, LATIN_STEMMERS, WORD, fold, form, humps, is_unspaced

_FOLDED_CODES = 0x2000
_FOLDABLE = re.compile(rf"[\x80-¶¸-{chr(_FOLDED_CODES - 1)}]")
"""It leaves out the dot that joins the lines of a snippet."""
_REST_OF_WORD = re.compile(r"([^\W_]{0,40})[\W_]{0,3}")
_TRIES_PER_WORD = 200

Span = tuple[int, int]


class _Needle(NamedTuple):
    start: str
    """What every inflection of the word starts with, folded."""
    stems: frozenset[str]
    """Empty if anything that starts so will do."""
    weight: float
    is_anywhere: bool = False
    """Whether it counts in the middle of a word too."""


_Mark = tuple[int, int, _Needle]


@cache
def _folding_table(size: int) -> NDArray[np.uint32]:
    return np.array([ord((fold(chr(code)) or "\u0300")[0]) for code in range(size)], np.uint32)


def _folded(text: str) -> str:
    """Return the text without case or accents, and with every character in its place."""
    if text.isascii():
        return text.lower()
    if not _FOLDABLE.search(text):
        return text.encode().lower().decode()
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    foldable = codes < _FOLDED_CODES
    # The whole table takes longer to make than a search does.
    table = _folding_table(max(256, 1 << int((codes * foldable).max()).bit_length()))
    folded = np.where(foldable, table.take(codes, mode="clip"), codes)
    return folded.tobytes().decode("utf-32-le")


@lru_cache(maxsize=256)
def _needle(word: str, language: str, weight: float, is_prefix: bool) -> _Needle:
    start, stems = _folded(word), () if is_prefix or is_unspaced(word) else stems_in(word, language)
    if stems:
        shared = commonprefix([start, *(each.rpartition(":")[2] for each in stems)])  # noqa: RUF071
        # Stemmers turn "policy" into "polici".
        start = (shared.rstrip("iy") if len(shared) > 3 else shared) or start
    return _Needle(start, frozenset(stems), weight, is_unspaced(start) or ":" in start)


class Highlighter:
    def __init__(self, query: Query, weights: dict[str, float]) -> None:
        """`weights` has each keyword's rarity."""
        self.query, self.weights = query, weights
        phrases = [each.words for each in query.alternatives if _is_phrase(each)]
        self._phrases = list(dict.fromkeys(map(tuple, phrases)))
        loose = (each for each in query.alternatives if not _is_phrase(each))
        others = (word for each in loose for word in each.words if not is_stop_word(word))
        self._least = min(weights.values(), default=1.0)
        self._sought = dict.fromkeys(others, self._least) | weights
        self._prefixes = {word for start in query.prefixes for word in WORD.findall(start)[-1:]}
        self._by_language: dict[str, tuple[list[_Needle], dict[_Needle, list[_Needle]]]] = {}

    def _needles(self, language: str) -> tuple[list[_Needle], dict[_Needle, list[_Needle]]]:
        """Return those of the single words, and for each phrase, those of its words."""
        if language not in self._by_language:
            words = {_needle(word, language, weight, word in self._prefixes) for word, weight in self._sought.items()}
            phrases = {
                _Needle(" ".join(phrase), frozenset(), self._least): [
                    _needle(each, language, 0, False) for each in phrase
                ]
                for phrase in self._phrases
            }
            self._by_language[language] = sorted(words, key=lambda each: (-each.weight, each.start)), phrases
        return self._by_language[language]

    def marks(self, text: str, language: str = ENGLISH) -> list[Span]:
        merged: list[Span] = []
        for start, end, _ in self._found(text, language):
            if merged and start <= merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged

    def weighted_marks(self, text: str, language: str) -> list[tuple[int, str, float]]:
        """Return the start of each mark in order, with the word that it stands for and that word's weight."""
        return [(start, needle.start, needle.weight) for start, _, needle in self._found(text, language)]

    def _found(self, text: str, language: str) -> list[_Mark]:
        language, folded = language if language in LATIN_STEMMERS else ENGLISH, _folded(text)
        words, phrases = self._needles(language)
        found: list[_Mark] = []
        for needle in words:
            if needle.start in folded:
                found += _occurrences(text, folded, needle, language)
        for whole, needles in phrases.items():
            if needles[-1].start in folded:
                found += [(*span, whole) for span in _phrase_occurrences(text, folded, needles, language)]
        return sorted(found)


def _is_phrase(alternative: Alternative) -> bool:
    """Tell whether its words count only together, as "time" and "off" do for "vacation"."""
    words = alternative.words
    return alternative.is_phrase and len(words) > 1 and not any(map(is_unspaced, words))


def _phrase_occurrences(text: str, folded: str, needles: list[_Needle], language: str) -> list[Span]:
    # Compiling a pattern for the phrase would take longer than marking a page of results.
    found, first = [], -1
    while (first := folded.find(needles[0].start, first + 1)) >= 0:
        place = end = first
        for start, stems, *_ in needles:
            if text[place - 1 : place].isalnum() or not folded.startswith(start, place):
                break
            rest = _REST_OF_WORD.match(folded, place + len(start))
            if not rest or not _marked_length(text[place : (end := rest.end(1))], start, stems, language):
                break
            place = rest.end()
        else:
            found.append((first, end))
    return found


def _occurrences(text: str, folded: str, needle: _Needle, language: str) -> list[_Mark]:
    (start, stems, _, is_anywhere), found, place = needle, [], -1
    for _ in range(_TRIES_PER_WORD):
        if (place := folded.find(start, place + 1)) < 0:
            break
        if is_anywhere:
            found.append((place, place + len(start), needle))
            continue
        inside = place > 0 and (before := text[place - 1]).isalnum() and (before.isascii() or not is_unspaced(before))
        if inside and not (text[place].isupper() or text[place].isdigit() != before.isdigit()):
            continue
        word = WORD.match(text, place, place + 80)
        if word and (length := _marked_length(word[0], start, stems, language)):
            found.append((place, place + length, needle))
    return found


@lru_cache(maxsize=4096)
def _marked_length(word: str, start: str, stems: frozenset[str], language: str) -> int:
    """Return the length of the word or of its first hump, whichever is a form of the one that is sought, or else 0."""
    for each in (word, *humps(word)[:1]):
        if not stems or form(each) == start or not stems.isdisjoint(stems_in(each, language)):
            return len(each)
    return 0
