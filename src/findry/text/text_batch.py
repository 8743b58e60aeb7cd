"""The tokens of many texts at once. Python looks each chunk up, and NumPy does all the rest for the whole batch."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from findry.text.analyzer import Analyzer
from findry.text.chunk_cache import Numbers, running_totals
from findry.text.vocabulary import TokenTable, token_ids
from findry.text.words import chunked_passages

_NUMBER_BITS = 32


class Tokens(Struct, gc=False):
    text: bytes
    """Each with a space before it."""
    ids: bytes

    @staticmethod
    def of(text: bytes) -> "Tokens":
        return Tokens(text, token_ids(text))


class TextBatch:
    """Texts as the numbers of their chunks, laid end to end. Each method gives a result for each text."""

    def __init__(self, analyzer: Analyzer, numbers: Numbers, bounds: Numbers) -> None:
        self.analyzer, self._vocabulary = analyzer, analyzer.vocabulary
        self._numbers, self._bounds = numbers, bounds

    @staticmethod
    def read(analyzer: Analyzer, texts: Sequence[bytes]) -> "TextBatch":
        """Each text is given as its chunks, with spaces between them."""
        numbers, bounds = analyzer.cache.look_up(texts, analyzer)
        analyzer.vocabulary.update()
        return TextBatch(analyzer, numbers, bounds)

    def lengths(self) -> list[int]:
        return np.diff(self._bounds).tolist()  # type: ignore[no-any-return]

    def stems(self) -> list[Tokens]:
        return self._tokens(self._vocabulary.stems)

    def forms(self) -> list[Tokens]:
        return self._tokens(self._vocabulary.forms)

    def parts(self) -> list[Tokens]:
        """Return those of each distinct identifier, in order."""
        places = np.asarray(self._vocabulary.has_parts).take(self._numbers).nonzero()[0]
        chunks = self._vocabulary.chunks
        found = [chunks[number].parts for number in self._numbers[places].tolist()]
        bounds = pairwise(places.searchsorted(self._bounds).tolist())
        return [Tokens.of(b"".join(dict.fromkeys(found[start:end]))) if start < end else _NONE for start, end in bounds]

    def distinct(self, *others: "TextBatch") -> "TextBatch":
        """Return each text's chunks once, by rising number, with those of its namesakes in the other batches."""
        firsts = np.arange(len(self._bounds)) << _NUMBER_BITS
        keys = np.concatenate([firsts[:-1].repeat(np.diff(each._bounds)) + each._numbers for each in (self, *others)])
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1).nonzero()]
        return TextBatch(self.analyzer, keys & (1 << _NUMBER_BITS) - 1, keys.searchsorted(firsts))

    def sums(self, values: "array[int]") -> list[int]:
        """Add up the chunks' values in this array of the vocabulary."""
        totals = running_totals(np.asarray(values).take(self._numbers))
        return np.diff(totals[self._bounds]).tolist()  # type: ignore[no-any-return]

    def numbers(self) -> list[Sequence[int]]:
        numbers = self._numbers.data
        return [numbers[start:end] for start, end in pairwise(self._bounds.tolist())]

    def _tokens(self, table: TokenTable) -> list[Tokens]:
        if not len(self._numbers):
            return [_NONE] * (len(self._bounds) - 1)
        texts, ids = (runs.joined(self._numbers, self._bounds) for runs in (table.texts, table.ids))
        return list(map(Tokens, texts, ids))


_NONE = Tokens(b"", b"")


class AnalyzedText(Struct, gc=False):
    """A document's text, analysed in one pass over all its passages."""

    analyzer: Analyzer
    length: int
    stems: Tokens
    """The ids have a gap before each passage and after the last."""
    parts: Tokens
    distinct: Sequence[int]
    """The numbers of its chunks, in rising order."""
    letters: int
    names: int
    """Both are sums over its distinct chunks: see `Chunk`."""

    def holds_any(self, *written: bytes) -> bool:
        numbers = self.distinct
        for number in filter(None, map(self.analyzer.get, written)):
            if (place := bisect_left(numbers, number)) < len(numbers) and numbers[place] == number:
                return True
        return False


def analyse(analyzer: Analyzer, texts: Sequence[Sequence[str]]) -> tuple[list[AnalyzedText], TextBatch]:
    """Analyse texts that are given as their passages. Their distinct chunks are also returned as a batch."""
    batch = TextBatch.read(analyzer, list(map(chunked_passages, texts)))
    lengths = [length - len(passages) - 1 for length, passages in zip(batch.lengths(), texts, strict=True)]
    distinct = batch.distinct()
    sums = map(distinct.sums, (analyzer.vocabulary.letters, analyzer.vocabulary.names))
    columns = zip(lengths, batch.stems(), batch.parts(), distinct.numbers(), *sums, strict=True)
    return [AnalyzedText(analyzer, *each) for each in columns], distinct
