"""One model's stored vectors as arrays, and their export to a matrix."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from findry.index.arrays import Ints, Ragged
from findry.search.meaning.matrix import Codes, Matrix
from findry.store.vectors import StoredVectors

_BATCH = 2000


class VectorStore(StoredVectors):
    def passages(self, ids: Ints) -> Ragged:
        return Ragged.of_lengths(*self.packed_passages(ids))

    def dimensions(self, ids: Ints) -> int:
        """Return the length of these documents' vectors, or 0 if they have none."""
        for first in range(0, len(ids), _BATCH):
            if some := self.passages(ids[first : first + _BATCH]).values["id"][:1].tolist():
                return len(self.vectors(some)[some[0]])
        return 0

    def export(self, ids: Ints, dimensions: int, folder: Path, earlier: Matrix | None) -> None:
        """Write these documents' matrix. What an earlier one of the same model holds is copied, which is faster."""
        passages = self.passages(ids)
        places = np.full(len(passages.values), -1)
        if earlier is not None:
            kept = earlier.holds(ids, passages.lengths)
            places[np.repeat(kept, passages.lengths)] = earlier.passages(earlier.ids.searchsorted(ids[kept]))[0]

        def blocks() -> Iterator[Codes]:
            for first in range(0, len(places), _BATCH):
                known = places[first : first + _BATCH]
                block = np.empty((len(known), dimensions), np.int8)
                if earlier is not None:
                    block[known >= 0] = earlier.codes[known[known >= 0]]
                wanted = passages.values["id"][first : first + _BATCH][known < 0].tolist()
                found = self.vectors(wanted)
                block[known < 0] = np.frombuffer(b"".join(map(found.__getitem__, wanted)), np.int8).reshape(
                    -1, dimensions
                )
                yield block

        Matrix.write(folder, ids, passages.offsets, passages.values["start"], dimensions, blocks())
