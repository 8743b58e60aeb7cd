"""The chunks that have been analysed, by number, with their tokens in arrays so that many are copied out at once."""

from array import array
from itertools import pairwise

import numpy as np
from msgspec import Struct
from xxhash import xxh32_intdigest

from findry.text.chunk_cache import Numbers, running_totals
from findry.text.words import GAP

BETWEEN_PASSAGES, BETWEEN_VALUES = 0, 1
"""The numbers of the two gaps. The first shows only among the ids, so that a phrase may run from one passage on."""
_GAP = GAP.encode()


class Chunk(Struct, gc=False):
    """The tokens of a word, or of an identifier of several."""

    stems: bytes
    """One token for each word, in order."""
    forms: bytes
    """Unstemmed words and the whole identifier, for prefixes, exact matches and suggestions, and marked variants."""
    parts: bytes = b""
    """The stems of the parts of a word such as `HashMap`."""
    letters: int = 0
    """Its length, if it is in lower case."""
    name: int = 0
    """A hash, if it is capitalised."""


def token_ids(tokens: bytes) -> bytes:
    """Pack a 32-bit number for each of the tokens. It is a hash, so that workers need no shared dictionary."""
    return array("I", [*map(xxh32_intdigest, tokens.split())]).tobytes() if tokens else b""


class _Runs:
    """A run of values for each chunk, laid end to end."""

    def __init__(self, dtype: type[np.integer]) -> None:
        self._dtype, self._values, self._bounds = np.dtype(dtype), bytearray(), array("q", [0])

    def write(self, first: int, values: bytes, ends: Numbers) -> None:
        """Set the runs from that of chunk `first` on."""
        start = self._bounds[first]
        self._values[start * self._dtype.itemsize :] = values
        self._bounds[first + 1 :] = array("q", (start + ends).tobytes())

    def joined(self, numbers: Numbers, bounds: Numbers) -> list[bytes]:
        """Join the runs of these chunks, once for each stretch between two bounds."""
        own_bounds = np.frombuffer(self._bounds, np.int64)
        starts = own_bounds.take(numbers)
        lengths = own_bounds[1:].take(numbers) - starts
        places = running_totals(lengths)
        sources = (starts - places[:-1]).repeat(lengths)
        sources += np.arange(len(sources))
        packed = np.frombuffer(self._values, self._dtype).take(sources).tobytes()
        return [packed[start:end] for start, end in pairwise((places[bounds] * self._dtype.itemsize).tolist())]


class TokenTable:
    """Each chunk's tokens as text, with a space before each, and as ids."""

    def __init__(self, gap: bytes) -> None:
        """Start with the two gaps, for which this token stands."""
        self._gap, self.texts, self.ids = gap, _Runs(np.uint8), _Runs(np.uint32)
        self.texts.write(0, b" " + gap, np.array([0, len(gap) + 1]))
        self.ids.write(0, token_ids(gap) * 2, np.array([1, 2]) * bool(gap))

    def write(self, first: int, tokens: list[bytes]) -> None:
        text = b" " + b" ".join(tokens)
        ends = (np.fromiter(map(len, tokens), np.int64, len(tokens)) + 1).cumsum()
        self.texts.write(first, text, ends)
        # A word without letters stands as a gap in the text, but must not pass for the end of a passage.
        text = text.replace(self._gap, b" " * len(self._gap))
        is_space = np.frombuffer(text, np.uint8) == ord(" ")
        token_starts = np.flatnonzero(is_space[:-1] > is_space[1:])
        self.ids.write(first, token_ids(text), token_starts.searchsorted(ends))


class Vocabulary:
    """A chunk's number is its place in `chunks`. The tables hold the chunks that were there at the last `update`."""

    def __init__(self) -> None:
        self.chunks = [Chunk(b"", b""), Chunk(_GAP, b"")]
        self.stems, self.forms = TokenTable(_GAP), TokenTable(b"")
        self.has_parts, self.letters, self.names = array("b", [0, 0]), array("q", [0, 0]), array("q", [0, 0])

    def update(self) -> None:
        """Put the new chunks into the tables. If memory runs out halfway, the next call writes them all again."""
        if new := self.chunks[(first := len(self.has_parts)) :]:
            self.stems.write(first, [each.stems for each in new])
            self.forms.write(first, [each.forms for each in new])
            self.letters[first:] = array("q", [each.letters for each in new])
            self.names[first:] = array("q", [each.name for each in new])
            self.has_parts += array("b", [each.parts != b"" for each in new])
