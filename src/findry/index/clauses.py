"""Words and conditions as engine clauses, in every language that the collection holds."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from math import log
from typing import Protocol

from findry.index.engines.protocol import (
    EVERYTHING,
    NOTHING,
    AllOf,
    Clause,
    Constant,
    DateRange,
    Phrase,
    Prefix,
    Reader,
    Rules,
    Scope,
    Term,
    all_of,
    any_of,
)
from findry.index.lru import LruCache
from findry.index.titles import title_parts, without_reply_marks
from findry.text.syntax import Alternative, And, Dated, Filter, Node, Not, Or, Query, Text, is_stop_word, leaves
from findry.text.tags import filter_tags, tag
from findry.text.words import fold, form, humps, is_unspaced, split_words, stem, whole

# A document matches through any of these. The numbers only order the first, rough list of candidates.
DOCUMENT_FIELDS = {"body": 1.0, "labels": 0.3, "url": 0.3, "quoted": 0.3}
ANCHOR_FIELDS = {"anchor": 1.0}
TITLE_FORM = "^"
"""Marks the forms of a title's words, for `title:prefix*`."""
CASED_FORM = "="
"""Marks the words of a title or label exactly as written, since `Match` and `match` may name different things."""
MOST_COMPLETIONS = 200
"""Of the last word of a phrase that ends in a star."""
ALTERNATIVE_WEIGHT = 0.8
"""What the reader typed is a little surer than what stands for it."""
_REMEMBERED_WORDS = 1000
_CHAT_SHARE, _LEAST_CHATS = 0.1, 20
_IS_CHAT = Term("tags", tag("type", "chat"))
_SOUNDS_LIKE_A_CODE = frozenset("0123456789@")


@lru_cache(maxsize=4096)
def stems_in(word: str, language: str) -> tuple[str, ...]:
    """Accents steer a stemmer, and the document may have been typed without them."""
    return tuple(dict.fromkeys(stem(each, language) for each in {word.lower(): None, fold(word): None}))


def idf(holders: float, size: int) -> float:
    return log(1 + (max(size - holders, 0) + 0.5) / (holders + 0.5))


def chat_weight(size: int, chats: int) -> float:
    """Return what a conversation counts for in statistics: together, at most about a tenth of the other documents.

    Chat soon outnumbers everything else, and its small talk would then decide which words are rare in a handbook.
    """
    return min(1.0, (_CHAT_SHARE * (size - chats) + _LEAST_CHATS) / max(chats, 1))


@lru_cache(maxsize=4096)
def tokens_of(word: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({token for language in languages for token in stems_in(word, language)}))


class Statistics:
    """How rare words are among the documents that one viewer may read.

    With the whole collection's frequencies, the order of results would tell which words hidden documents have.
    """

    def __init__(self, reader: Reader, scope: Scope, size: int, languages: tuple[str, ...], chats: int = 0) -> None:
        self._reader, self._scope, self.size, self.languages = reader, scope, size, languages
        self._chats = chats
        self._in_chats: LruCache[int] = LruCache(_REMEMBERED_WORDS)
        self._holders: LruCache[int] = LruCache(_REMEMBERED_WORDS)

    def holders(self, words: Sequence[str]) -> list[int]:
        """Count the readable documents that have each word, in any inflection or language."""
        return self._counted(words, self._holders)

    def balanced_holders(self, words: Sequence[str]) -> Sequence[float]:
        """Return `holders` as they would be among as many documents with less chat. See `chat_weight`."""
        if not (excess := 1 - chat_weight(self.size, self._chats)):
            return self.holders(words)
        scale = self.size / (self.size - excess * self._chats)
        chats = self._reader.start(partial(self._counted, words, self._in_chats, _IS_CHAT))
        return [scale * (each - excess * in_chats) for each, in_chats in zip(self.holders(words), chats(), strict=True)]

    def _counted(self, words: Sequence[str], cache: LruCache[int], among: Clause = EVERYTHING) -> list[int]:
        known = {word: cache.get(word) for word in words}
        if asked := [word for word, count in known.items() if count is None]:
            clauses = [_sequence(self._reader, "body", _stemmed((word,), self.languages)) for word in asked]
            for word, count in zip(asked, self._reader.counts(clauses, self._scope, among), strict=True):
                known[word] = cache.put(word, count)
        return [known[word] or 0 for word in words]

    def rarity(self, word: str, at_least: int = 0) -> float:
        """`at_least` is how many documents are known to have another form of the word."""
        return idf(max(self._holders.get(word) or self.holders([word])[0], at_least), self.size)


class Vocabulary:
    """Builds clauses for one index, weighted by the viewer's rarities. It leaves out tokens that the index lacks."""

    def __init__(self, reader: Reader, statistics: Statistics, alternatives: Sequence[Alternative] = ()) -> None:
        self._reader, self._statistics = reader, statistics
        self._languages, self.rarity = statistics.languages, statistics.rarity
        self._alternatives = [(tuple(map(form, each.typed)), each) for each in alternatives]

    def widened(self, alternatives: Sequence[Alternative]) -> "Vocabulary":
        """Return one in whose clauses a query's synonyms, acronyms and other forms count for its own words."""
        return Vocabulary(self._reader, self._statistics, alternatives)

    def token(self, field: str, token: str, weight: float = 1.0) -> Clause:
        return Term(field, token, weight) if self._reader.may_have(field, token) else NOTHING

    def word(self, field: str, word: str, boost: float = 1.0) -> Clause:
        # A word is as rare as it is in all languages together. Otherwise the smallest language would win.
        found = [self.unscored_phrase(field, [word], boost * self.rarity(word))]
        for typed, other in self._alternatives:
            if form(word) in typed:
                weight = boost * ALTERNATIVE_WEIGHT * other.share * self.rarity(word, other.holders)
                runs = [other.words] if other.is_phrase else [[each] for each in other.words]
                found.append(all_of(self.unscored_phrase(field, each, weight / len(runs)) for each in runs))
        return any_of(found)

    def words(self, field: str, words: Iterable[str]) -> Clause:
        return any_of(self.word(field, word) for word in words)

    def phrase(self, field: str, words: Sequence[str], boost: float = 1.0) -> Clause:
        if len(words) < 2:
            return self.word(field, words[0], boost) if words else NOTHING
        weight = boost * (sum(self.rarity(each) for each in words if not is_stop_word(each)) or 1)
        forms = tuple(map(form, words))
        reworded = (
            self.unscored_phrase(field, [*words[:at], *other.words, *words[end:]], weight * ALTERNATIVE_WEIGHT)
            for typed, other in self._alternatives
            for at in range(len(words))
            if forms[at : (end := at + len(typed))] == typed
        )
        return any_of([self.unscored_phrase(field, words, weight), *reworded])

    def unscored_phrase(self, field: str, words: Sequence[str], weight: float = 1.0) -> Clause:
        """Return a clause for just these words, which spares finding out how rare they are."""
        return _sequence(self._reader, field, _stemmed(tuple(words), self._languages), weight)


def _sequence(reader: Reader, field: str, choices: Iterable[tuple[str, ...]], weight: float = 1.0) -> Clause:
    return any_of(
        Phrase(field, each, weight) if len(each) > 1 else Term(field, each[0], weight)
        for each in choices
        if all(reader.may_have(field, token) for token in each)
    )


@lru_cache(maxsize=4096)
def _stemmed(words: tuple[str, ...], languages: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    choices = ((language, choice) for language in languages for choice in (0, -1) if words)
    return tuple({tuple(stems_in(word, language)[choice] for word in words): None for language, choice in choices})


class Lookups(Protocol):
    """What a clause depends on besides the query, and differs between viewers."""

    own_addresses: tuple[str, ...] | None

    def rules_of_source(self, name: str) -> tuple[int, ...]: ...

    def completions(self, start: str, beside: Sequence[str], limit: int) -> list[str]:
        """The forms that start so in readable documents that have this phrase, most frequent first."""


def weighed_words(query: Query) -> list[str]:
    """Return the words whose rarity `Matcher` will need."""
    runs = [split_words(leaf.text) for leaf in leaves(And(query.conditions)) if isinstance(leaf, Text)]
    runs += ([word] for word in query.words if not is_stop_word(word))
    words = [*query.keywords, *(word for run in runs for word in run), *map("".join, filter(None, runs))]
    return list(dict.fromkeys([*words, *(part for word in words for part in humps(word))]))


class Matcher:
    """Turns a query's conditions into the clause that says which entries match."""

    def __init__(self, vocabulary: Vocabulary, fields: dict[str, float], viewer: Lookups) -> None:
        self._vocabulary = vocabulary
        self._fields = fields
        self._viewer = viewer
        self.cut_phrases: list[str] = []
        """Those that end in a star, and may have more endings than were tried."""

    def clause(self, node: Node) -> Clause:
        match node:
            case Text():
                return self._text(node)
            case Or(parts):
                return any_of(map(self.clause, parts))
            case And(parts):
                excluded = tuple(self.clause(part.part) for part in parts if isinstance(part, Not))
                wanted = [self.clause(part) for part in parts if not isinstance(part, Not)]
                return AllOf(tuple(wanted), excluded=excluded) if excluded else all_of(wanted)
            case Not():
                return self.clause(And((node,)))
            case Dated(start, end):
                return AllOf(required=(DateRange(start, end),))
            case Filter("source", name):
                return AllOf(required=(Rules(self._viewer.rules_of_source(name)),))
            case Filter(name, value):
                tagged = (
                    all_of(Term("tags", tag) for tag in tags)
                    for tags in filter_tags(name, value, self._viewer.own_addresses)
                )
                return AllOf(required=(any_of(tagged),))

    def _text(self, node: Text) -> Clause:
        words = split_words(node.text)
        fields = {"title": 1.0} if node.in_title else self._fields
        if node.prefix:
            return self._prefix(node, words, fields)
        if len(words) == 1:
            return self._word(words[0], fields, node.phrase)
        as_phrase = self._phrase(words, fields)
        if node.in_title and node.phrase:
            return any_of([as_phrase, self._pasted_title(node.text)])
        if node.phrase or _SOUNDS_LIKE_A_CODE.intersection(node.text):
            return as_phrase
        # `Database.close` or `high-speed` may be written apart, and `e-mail` together.
        apart = all_of(self._word(word, fields) for word in words)
        return any_of([as_phrase, apart, self._word("".join(words), fields)])

    def _pasted_title(self, text: str) -> Clause:
        """Match a title that the index holds in parts. Only the body has it whole, and archives drop its `Re:`."""
        parts = [words for each in title_parts(text, is_subject=True) if (words := split_words(each))]
        if parts == [split_words(text)]:
            return NOTHING
        in_body = self._phrase(split_words(without_reply_marks(text)), {"body": 1.0}) if parts else NOTHING
        return all_of([in_body, *(self._phrase(each, {"title": 1.0}) for each in parts)])

    def _word(self, word: str, fields: dict[str, float], quoted: bool = False) -> Clause:
        stemmed = self._phrase([word], fields)
        # The form finds what stems miss: a word typed without its accents, or one Chinese character.
        exact = (
            self._vocabulary.token("forms", form(word), 0.1 * self._vocabulary.rarity(word))
            if "body" in fields
            else None
        )
        if quoted:
            return stemmed if exact is None else AllOf((any_of([stemmed, exact]),), required=(exact,))
        parts = humps(word)
        return any_of([stemmed, exact or NOTHING, self._phrase(parts, fields) if len(parts) > 1 else NOTHING])

    def _phrase(self, words: list[str], fields: dict[str, float]) -> Clause:
        return any_of(self._vocabulary.phrase(field, words, boost) for field, boost in fields.items())

    def _prefix(self, node: Text, words: list[str], fields: dict[str, float]) -> Clause:
        if any(map(is_unspaced, words)) and len(words) > 1:
            return self._phrase(words, fields)
        if node.phrase:
            *before, last = words
            endings = self._viewer.completions(form(last), before, MOST_COMPLETIONS)
            if len(endings) >= MOST_COMPLETIONS:
                self.cut_phrases.append(node.text)
            return any_of(dict.fromkeys(self._phrase([*before, each], fields) for each in endings if each.isalnum()))
        start = form(words[0]) if len(words) == 1 else whole(node.text)
        marked = TITLE_FORM + start if node.in_title else start
        return any_of([Constant(Prefix("forms", marked), 1.0), self._phrase(words, fields)])
