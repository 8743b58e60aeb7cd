"""The traces of all documents, as arrays with a row for each document of the collection.

The census draws no conclusions. Who is one person, and whom a mention means, is decided for each viewer
from the rows that they may read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from findry.index.arrays import Ints, Keys, Ragged, fingerprint
from findry.index.traces import Signature, Traces

CREDIT = np.dtype([("signature", "i4"), ("part", "i1")])
_decode = msgspec.msgpack.Decoder(Traces).decode
_decode_signatures = msgspec.json.Decoder(Signature).decode_lines


@dataclass(frozen=True)
class Census:
    credits: Ragged
    """Whom each document names outright, as `CREDIT`."""
    runs: Ragged
    """The bytes of each document's capitalised words."""
    written: Ragged
    """Each signature as a line of JSON."""
    keys: Keys
    """The hash of each line."""

    @cached_property
    def signatures(self) -> list[Signature]:
        return _decode_signatures(self.written.values.data)

    @staticmethod
    def of(packed_traces: Sequence[bytes]) -> "Census":
        traces = [_decode(each) if each else ([], b"") for each in packed_traces]
        numbers: dict[Signature, int] = {}
        named = [(numbers.setdefault(each, len(numbers)), part) for people, _ in traces for each, part in people]
        lines = [msgspec.json.encode(each) + b"\n" for each in numbers]
        return _tidied(
            Ragged.of_lengths([len(people) for people, _ in traces], np.array(named, CREDIT)),
            Ragged.unpack([runs for _, runs in traces], np.uint8),
            Ragged.unpack(lines, np.uint8),
            np.array([fingerprint(each.decode()) for each in lines], np.int64),
        )

    def changed(self, gone: Ints, added: "Census") -> "Census":
        """Drop some rows, which must be in order, and append others."""
        return _tidied(
            self.credits.without(gone) + added.renumbered(len(self.keys) + np.arange(len(added.keys))),
            self.runs.without(gone) + added.runs,
            self.written + added.written,
            np.append(self.keys.values, added.keys.values),
        )

    def renumbered(self, numbers: Ints) -> Ragged:
        """Return the credits with other numbers for their signatures."""
        values = self.credits.values.copy()
        values["signature"] = numbers[values["signature"]]
        return Ragged(self.credits.offsets, values)


def _tidied(credits: Ragged, runs: Ragged, written: Ragged, keys: Ints) -> Census:
    """Make a census with each signature once, in order of key. Names that no document bears are forgotten."""
    used = np.flatnonzero(np.bincount(credits.values["signature"], minlength=len(keys)))
    distinct, firsts = np.unique(keys[used], return_index=True)
    credits.values["signature"] = distinct.searchsorted(keys)[credits.values["signature"]]
    return Census(credits, runs, written.take(used[firsts]), Keys(distinct))
