"""Spelling correction. Every choice is made by word lists and by counts of readable documents alone."""

import re
from collections.abc import Iterator
from functools import partial
from math import log1p
from string import ascii_lowercase
from typing import NamedTuple

from propcache.api import cached_property
from rapidfuzz.distance import OSA, Levenshtein

from findry.index.clauses import TITLE_FORM
from findry.index.engines.protocol import EVERYTHING, NOTHING, Clause, Term, all_of, any_of
from findry.search.understanding.forms import languages_of
from findry.search.visibility.visible import Visible
from findry.text import lexicon
from findry.text.stopwords import STOP_WORDS
from findry.text.syntax import Alternative, Query, is_stop_word, typed_words
from findry.text.variants import splits
from findry.text.words import ENGLISH, fold, form, is_unspaced, stem

_MOST_WORDS, _MOST_UNKNOWN, _MOST_CANDIDATES, _LONGEST_WORD = 40, 6, 12, 40
_SHORT_QUERY, _LONGEST_ACRONYM, _SHORT_WORD, _LONG_WORD = 12, 5, 4, 8
_TWO_TYPOS_FROM, _SURE_START, _NEIGHBOURS = 6, 3, 2000
# A word that some document has is a typo only beside one that is this many times as common.
_RARE_HOLDERS, _MUCH_COMMONER = 2, 20
_PLENTY_OF_MATCHES = 200
# In the word lists: "pubic" and "manger" are unusual, and "calender" is obscure.
_UNUSUAL, _OBSCURE, _MORE_USUAL = 3000, 100, 5
_LANGUAGE_SHARE = 0.02
_CODE = re.compile(r"\d\d|^\d+$|@")
_NAME_IN_CODE = re.compile(r"\w[_.]\w")
_ALPHABETS = [
    frozenset(fold("".join(map(chr, range(ord(first), ord(last) + 1))))) for first, last in ("ая", "αω", "את", "اي")
]


class _Choice(NamedTuple):
    word: str
    is_sure: bool


class Speller:
    """For one query. Its syntax, numbers and codes stay, and so do the words for which something else was found."""

    def __init__(self, visible: Visible, query: Query) -> None:
        self._visible, self._vocabulary, self._reader = visible, visible.words, visible.snapshot.documents
        self._text = text = query.text
        self._spans = typed_words(text) if 0 < len(query.words) <= _MOST_WORDS else []
        self._typed = [text[each.start : each.end] for each in self._spans]
        self._words = list(map(form, self._typed))
        self._counts: dict[Clause, int] = {NOTHING: 0}
        # A word that is only found split is better searched for as two.
        found = {word for each in query.alternatives for word in each.typed if not _is_split(each)}
        self._doubtful = [
            at
            for at, each in enumerate(self._spans)
            if self._typed[at] not in found and _may_be_mistyped(self._typed[at]) and not _CODE.search(each.identifier)
        ]

    def corrected(self) -> str:
        """Return the text with the corrections that are sure: of words that no readable document has, and no list."""
        return self._written({at: word for at, (word, is_sure) in self._choices(self._rare).items() if is_sure})

    def suggested(self) -> str:
        """Return the text with the likely corrections too, which are offered and never made."""
        choices = {at: word for at, (word, _) in self._choices(self._doubtful).items()}
        return self._written(choices or self._for_known())

    def shared_typos(self) -> Iterator[Alternative]:
        """Yield the right spelling of each typo that a document or two have made as well."""
        for at in self._rare:
            word = self._words[at]
            if self._typed[at].islower() and len(word) >= _TWO_TYPOS_FROM and self._is_rare(word):
                options = [] if self._frequency(self._typed[at]) else self._far_commoner(word)
                # A letter before or after a word makes a name, such as npoints.
                options = [each for each in options if each not in word and self._frequency(each)]
                for each in options[:1]:
                    yield Alternative((self._typed[at],), each, holders=self._holders(each))

    @cached_property
    def _rare(self) -> list[int]:
        """The words outside quotes that do not find plenty. Their forms are counted in one request."""
        free = [at for at in self._doubtful if not self._spans[at].is_quoted and not is_stop_word(self._typed[at])]
        matches = self._visible.statistics.holders([self._typed[at] for at in free])
        rare = [at for at, count in zip(free, matches, strict=True) if count < _PLENTY_OF_MATCHES]
        clauses = [Term("forms", self._words[at]) for at in rare]
        self._counts.update(zip(clauses, self._reader.counts(clauses, self._visible.scope), strict=True))
        return rare

    def _written(self, corrections: dict[int, str]) -> str:
        text = self._text
        for at in sorted(corrections, reverse=True):
            span = self._spans[at]
            text = text[: span.start] + _cased_like(self._typed[at], corrections[at]) + text[span.end :]
        return text

    def _choices(self, positions: list[int]) -> dict[int, _Choice]:
        words, choices = list(self._words), {}
        unknown = [at for at in positions if not self._holders(words[at]) and not self._frequency(self._typed[at])]
        for at in unknown if len(unknown) <= _MOST_UNKNOWN else ():
            if options := [each for each in self._options(words[at]) if self._suits(words, at, each)]:
                _, best = max(zip(self._visible.each(partial(self._fit, words, at), options), options, strict=True))
                choices[at], words[at] = _Choice(best, self._is_sure(words, at, best)), best
        # With many words that are like nothing here, the query is in another language.
        return choices if len(unknown) - len(choices) <= max(len(choices), 1) else {}

    def _options(self, word: str) -> list[str]:
        options = self._one_edit_away(word)
        if not (stemmed := self._matches(word)):
            apart = (each for each in splits(word) if all(map(self._holders, each)) and self._in_phrase(list(each)))
            return [*options, *map(" ".join, apart)] or self._two_edits_away(word)
        # It finds its other inflections, so it may well be right.
        if any(word in (each + "s", each + "d") or each == word + "s" for each in options):
            return []
        root = stem(word, ENGLISH)
        return [each for each in options if stem(each, ENGLISH) == root or self._holders(each) >= stemmed]

    def _suits(self, words: list[str], at: int, option: str) -> bool:
        """What may be an acronym gives way only to a real word that makes a phrase: SSO is no typo for SSL."""
        if not self._typed[at].isupper() or len(words[at]) >= _LONGEST_ACRONYM:
            return True
        is_word = len(option) >= _SHORT_WORD and self._frequency(option) > 0
        return is_word and any(map(self._in_phrase, _pairs(_with(words, at, option), at)))

    def _is_sure(self, words: list[str], at: int, option: str) -> bool:
        """A short name is one letter from many words, so it takes a likely slip or a familiar phrase to change it."""
        word = words[at]
        if self._matches(word):
            return len(word) >= _TWO_TYPOS_FROM and not option.startswith(word[:-2]) and self._frequency(option) > 0
        pairs = _pairs(_with(words, at, option), at)
        if " " in option or any(self._in_phrase(pair) for pair in pairs if STOP_WORDS.isdisjoint(pair)):
            return True
        if OSA.distance(word, option) > 1:
            return len(word) >= _LONG_WORD and not self._is_compound(word)
        if len(word) <= _SHORT_WORD:
            return _is_likely_slip(word, option) and len(option) >= _SHORT_WORD and self._typed[at].islower()
        return _is_likely_slip(word, option) or option[0] == word[0] or len(word) > _TWO_TYPOS_FROM

    def _for_known(self) -> dict[int, str]:
        """A typo can make another word, such as `manger` for `manager`. Mostly its company gives that away."""
        words, found = self._words, []
        if len(words) > _SHORT_QUERY or (len(words) > 1 and self._in_phrase(words)):
            return {}
        is_together = self._together(words) > 0
        for at in self._doubtful:
            word = words[at]
            if len(words) == 1:
                options = self._far_commoner(word) if self._is_rare(word) or not self._holders(word) else []
            elif is_together and any(map(self._in_phrase, _pairs(words, at))):
                continue
            else:
                least = self._holders(word) if is_together and word not in STOP_WORDS else 0
                commoner = (each for each in self._one_edit_away(word) if self._holders(each) > least)
                options = [each for each in commoner if self._in_phrase(_with(words, at, each))]
            found += [(self._fit(words, at, each), at, each) for each in options if self._may_replace(at, each)]
        return dict([max(found)[1:]]) if found else {}

    def _may_replace(self, at: int, option: str) -> bool:
        """A real word gives way only if it is unusual: `maternity leave` is no typo where all leave is for fathers."""
        word, usage = self._words[at], self._frequency(self._typed[at])
        is_inflection = stem(option, ENGLISH) == stem(word, ENGLISH)
        if option in STOP_WORDS or is_inflection or not self._suits(self._words, at, option):
            return False
        if _NAME_IN_CODE.search(self._spans[at].identifier):
            return True
        if word in STOP_WORDS:
            return sorted(word) == sorted(option)
        is_unusual = usage <= (_UNUSUAL if len(self._words) > 1 else _OBSCURE * _is_likely_slip(word, option))
        return is_unusual and self._frequency(option) >= _MORE_USUAL * usage

    def _fit(self, words: list[str], at: int, option: str) -> float:
        typed, words = words[at], _with(words, at, option)
        fit = log1p(self._holders(option)) / 2 + (self._holders(TITLE_FORM + option) > 0)
        if len(self._words) > 1:
            fit += sum(min(log1p(self._in_phrase(pair)), 2) for pair in _pairs(words, at))
        if len(self._words) <= _SHORT_QUERY:
            if len(self._words) > 1 and self._together(words):
                fit += 4 + 4 * (self._in_phrase(words) > 0)
            named = any_of(self._vocabulary.unscored_phrase(field, words) for field in ("title", "headings", "labels"))
            fit += 2 * (self._count(named) > 0)
        return fit + 2 * _is_likely_slip(typed, option) - 4 * (" " in option) - (option[0] != typed[0]) / 2

    def _one_edit_away(self, word: str) -> list[str]:
        held = sorted(each for each in set(_edits(word)) - {word, ""} if self._reader.may_have("forms", each))
        counts = dict(zip(held, self._visible.each(self._holders, held), strict=True))
        return sorted(filter(counts.get, held), key=counts.__getitem__, reverse=True)[:_MOST_CANDIDATES]

    def _two_edits_away(self, word: str) -> list[str]:
        if len(word) < _TWO_TYPOS_FROM or not word.isalpha():
            return []
        near = self._reader.terms("forms", word[:_SURE_START], EVERYTHING, self._visible.scope, _NEIGHBOURS)
        close = (each for each, _ in near if OSA.distance(word, each, score_cutoff=2) <= 2 and each.isalpha())
        return list(close)[:_MOST_CANDIDATES]

    def _far_commoner(self, word: str) -> list[str]:
        least = _MUCH_COMMONER * self._holders(word)
        return [each for each in self._one_edit_away(word) if self._holders(each) >= least]

    def _is_rare(self, word: str) -> bool:
        return 0 < self._holders(word) <= _RARE_HOLDERS and not self._holders(TITLE_FORM + word)

    def _is_compound(self, word: str) -> bool:
        """Word lists lack many such words as `timesheet`."""
        return any(all(len(part) >= _SHORT_WORD and self._frequency(part) for part in each) for each in splits(word))

    @cached_property
    def _languages(self) -> list[str]:
        counts = languages_of(self._visible)
        least = _LANGUAGE_SHARE * self._visible.statistics.size
        return [each for each in lexicon.LANGUAGES if each == ENGLISH or counts.get(each, 0) > least]

    def _frequency(self, word: str) -> int:
        return lexicon.frequency(word.removesuffix("'s").removesuffix("’s"), self._languages)

    def _matches(self, word: str) -> int:
        return self._visible.statistics.holders([word])[0]

    def _holders(self, word: str) -> int:
        return min((self._count(self._vocabulary.token("forms", each)) for each in word.split()), default=0)

    def _together(self, words: list[str]) -> int:
        return self._count(all_of(Term("forms", word) for word in " ".join(words).split() if word not in STOP_WORDS))

    def _in_phrase(self, words: list[str]) -> int:
        return self._count(self._vocabulary.unscored_phrase("body", " ".join(words).split()))

    def _count(self, clause: Clause) -> int:
        if clause not in self._counts:
            self._counts[clause] = self._reader.count(clause, self._visible.scope)
        return self._counts[clause]


def _with(words: list[str], at: int, option: str) -> list[str]:
    return [*words[:at], *option.split(), *words[at + 1 :]]


def _pairs(words: list[str], at: int) -> list[list[str]]:
    return [words[start : start + 2] for start in (at - 1, at) if 0 <= start < len(words) - 1]


def _is_split(alternative: Alternative) -> bool:
    return len(alternative.typed) == 1 and form(alternative.typed[0]) == "".join(alternative.words)


def _may_be_mistyped(word: str) -> bool:
    return 2 < len(word) <= _LONGEST_WORD and not is_unspaced(word) and not word[0].isdigit()


def _is_likely_slip(typed: str, word: str) -> bool:
    """A swap, or a dropped or doubled letter, has few ways to happen, so each is likelier than one stray letter."""
    is_doubled = any(typed[at] == typed[at - 1] and typed[:at] + typed[at + 1 :] == word for at in range(1, len(typed)))
    return len(word) > len(typed) or sorted(word) == sorted(typed) or is_doubled


def _edits(word: str) -> Iterator[str]:
    alphabet = ascii_lowercase if word.isascii() else next((each for each in _ALPHABETS if word[0] in each), "")
    letters = {each for each in (*alphabet, *word) if not each.isdigit()}
    for at in range(len(word) + 1):
        start, rest = word[:at], word[at:]
        yield from (start + letter + rest for letter in letters)
        if rest and not rest[0].isdigit():
            yield start + rest[1:]
            yield start + rest[1:2] + rest[0] + rest[2:]
            yield from (start + letter + rest[1:] for letter in letters)


def _cased_like(typed: str, word: str) -> str:
    """Return the correction with the capitals and accents of the letters that were right."""
    if typed.isupper():
        return word.upper()
    if len(typed) != len(plain := fold(typed)):
        return word
    cased = "".join(
        typed[each.src_start : each.src_end] if each.tag == "equal" else word[each.dest_start : each.dest_end]
        for each in Levenshtein.opcodes(plain, word)
    )
    return cased[0].upper() + cased[1:] if typed[0].isupper() else cased
