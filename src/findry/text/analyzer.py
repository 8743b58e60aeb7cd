"""Whole texts to tokens. Each distinct chunk is analysed once and remembered, which makes Python fast enough here."""

import threading
from collections.abc import Iterable

from xxhash import xxh32_intdigest

from findry.text.chunk_cache import ChunkCache
from findry.text.compounds import COMPOUNDING, SHORTEST_COMPOUND, compound_keys
from findry.text.vocabulary import BETWEEN_PASSAGES, BETWEEN_VALUES, Chunk, Vocabulary, token_ids
from findry.text.words import (
    DIGRAPH_FORM,
    ENGLISH,
    GAP_CHUNK,
    LATIN_STEMMERS,
    LONGEST_WORD,
    PASSAGE_END,
    characters,
    chunked,
    form,
    humps,
    is_unspaced,
    split_words,
    stem,
    stemmer,
    whole,
    with_digraphs,
)

_JOINERS = frozenset("-'’")
_REMEMBERED_CHUNKS = 250_000
"""Each takes about 450 bytes, in every worker."""
_analyzers = threading.local()


def stems(text: Iterable[Chunk]) -> bytes:
    return b" ".join([each.stems for each in text])


def tokens(text: list[Chunk]) -> tuple[bytes, bytes]:
    """Return the stems followed by the parts of each distinct identifier, as text and as ids."""
    found = stems(text) + b"".join({each.parts: None for each in text})
    return found, token_ids(found)


def stems_of(text: str, language: str) -> list[bytes]:
    return stems(analyzer(language).read(text)).split()


def analyzer(language: str) -> "Analyzer":
    language = language if language in LATIN_STEMMERS else ENGLISH
    mine: dict[str, Analyzer] = _analyzers.__dict__
    if sum(map(len, mine.values())) > _REMEMBERED_CHUNKS:
        mine.clear()
    return mine.get(language) or mine.setdefault(language, Analyzer(language))


class Analyzer(dict[bytes, int]):
    """The numbers of chunks in its vocabulary, by how they are written."""

    def __init__(self, language: str) -> None:
        self.vocabulary, self.cache = Vocabulary(), ChunkCache()
        self._chunks, self._language = self.vocabulary.chunks, language
        self._english = stemmer("english").stemWord if language == ENGLISH else None
        self._has_compounds = language in COMPOUNDING
        self[PASSAGE_END], self[GAP_CHUNK.encode()] = BETWEEN_PASSAGES, BETWEEN_VALUES

    def read(self, text: str) -> list[Chunk]:
        return [self._chunks[self[each]] for each in chunked(text).split()]

    def __missing__(self, written: bytes) -> int:
        if written.isalnum():
            chunk = self._plain_word(written)
        elif (bare := written.strip(b".-")).isalnum():
            number = self[written] = self[bare]
            return number
        else:
            chunk = self._other(written)
        self._chunks.append(chunk)
        number = self[written] = len(self._chunks) - 1
        return number

    def _plain_word(self, word: bytes) -> Chunk:
        """Most of the work is here, on ASCII letters and digits, and so it stays with bytes where it can."""
        is_lower = word.islower()
        stemmed = plain = (word if is_lower else word.lower())[:LONGEST_WORD]
        if is_alphabetic := word.isalpha():
            stemmed = self._english(plain) if self._english else stem(word.decode(), self._language).encode()
        is_simple = is_alphabetic and (is_lower or word.istitle() or word.isupper())
        inner = b"" if is_simple or word.isdigit() else self._humps(word.decode())
        if self._has_compounds and is_simple:
            plain = self._with_keys(plain.decode()).encode()
        if is_lower:
            return Chunk(stemmed, plain, inner, len(word))
        return Chunk(stemmed, plain, inner, 0, xxh32_intdigest(word) if word[:1].isupper() else 0)

    def _other(self, written: bytes) -> Chunk:
        text = written.decode()
        if (words := split_words(text)) != [text]:
            chunk = self._identifier(text, words)
        elif is_unspaced(text):
            return Chunk(written, " ".join([text, *characters(text)]).encode())
        else:
            found = self._with_keys(form(text)) if self._has_compounds and text.isalpha() else form(text)
            if spelled_out := with_digraphs(text):
                found += f" {DIGRAPH_FORM}{spelled_out}"
            chunk = Chunk(stem(text, self._language).encode(), found.encode(), self._humps(text))
        if text.islower():
            chunk.letters = len(text)
        elif text[0].isupper():
            chunk.name = xxh32_intdigest(written)
        return chunk

    def _with_keys(self, plain: str) -> str:
        return " ".join([plain, *compound_keys(plain)]) if len(plain) >= SHORTEST_COMPOUND else plain

    def _identifier(self, text: str, words: list[str]) -> Chunk:
        # One loop, since the words are few and the identifiers many.
        all_stems, all_forms = [], []
        all_parts: dict[bytes, None] = {}
        for word in words:
            inner = self._chunks[self[word.encode()]]
            all_stems.append(inner.stems)
            all_forms.append(inner.forms)
            all_parts[inner.parts] = None
        if len(words) > 1 and (text.isascii() or not any(map(is_unspaced, words))):
            joined = whole(text)
            if len(words) == 2 and not _JOINERS.isdisjoint(text):
                # `e-mail` is found by `email` too, and `O'Brien` by `obrien`.
                joined += " " + form("".join(words))
            all_forms.append(joined.encode())
        return Chunk(b" ".join(all_stems), b" ".join(all_forms), b"".join(all_parts))

    def _humps(self, word: str) -> bytes:
        found = [self._chunks[self[each.encode()]].stems for each in humps(word)]
        # The comma keeps the parts of one identifier from making a phrase with those of the next.
        return b" , " + b" ".join(found) if found else b""
