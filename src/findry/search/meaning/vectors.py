"""The vectors of one snapshot, in terms of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from findry.errors import FindryError
from findry.index.arrays import Floats, Ints, Mask
from findry.index.collection import Collection
from findry.search.meaning.encoder import Encoder, Vector
from findry.search.meaning.matrix import Matrix
from findry.search.meaning.published import KEY, KIND, Published, matrices_folder, models_folder
from findry.search.meaning.reranker import Reranker
from findry.search.visibility.memory import remembered
from findry.search.visibility.snapshot import Snapshot
from findry.search.visibility.visible import Visible
from findry.store.vectors import OUTLINE

_loading = Lock()


class PassageSimilarities(NamedTuple):
    """The vectors of some documents, in order of document and then of place."""

    owners: Ints
    """Positions among the rows that were asked about."""
    starts: Ints
    similarities: Floats

    def without_outlines(self) -> "PassageSimilarities":
        kept = self.starts != OUTLINE
        return PassageSimilarities(self.owners[kept], self.starts[kept], self.similarities[kept])


class Vectors(ABC):
    """Compares queries with passages. With any model, a similarity is about 0 if unrelated, and 1 if the same."""

    def __init__(self, encoder: Encoder, share: float) -> None:
        self._encoder, self.share = encoder, share
        """How much of the collection has a vector, from 0 to 1."""
        self.endpoint = encoder.recipe.endpoint

    @property
    def reranker(self) -> Reranker | None:
        return self._encoder.reranker

    def encode(self, text: str) -> Vector:
        return self._encoder.query(text)

    @abstractmethod
    def nearest(self, vector: Vector, visible: Visible, depth: int) -> tuple[Ints, Floats]:
        """Return the readable rows with the most similar passages, the best first."""

    @abstractmethod
    def _cosines(self, vector: Vector, rows: Ints) -> tuple[Ints, Ints, Vector]: ...

    def similarities(self, vector: Vector, rows: Ints) -> PassageSimilarities:
        """Return that of each passage, and of each outline, whose start is `OUTLINE`."""
        owners, starts, cosines = self._cosines(vector, rows)
        return PassageSimilarities(owners, starts, self._stretched(vector, cosines))

    def similarity(self, vector: Vector, rows: Ints) -> tuple[Floats, Mask]:
        """Return that of each row's best passage, and which rows have a vector. The others get 0."""
        found, best = self.similarities(vector, rows), np.full(len(rows), -np.inf)
        np.maximum.at(best, found.owners, found.similarities)
        is_embedded = np.isfinite(best)
        return np.where(is_embedded, best, 0), is_embedded

    def best_passage(self, vector: Vector, row: int) -> int:
        """Return where it starts in the document's text, or 0 if no passage has a vector."""
        _, starts, similarities = self.similarities(vector, np.array([row])).without_outlines()
        return int(starts[similarities.argmax()]) if len(starts) else 0

    def chance(self, vector: Vector) -> float:
        """Return the best similarity among texts that answer nothing. It is high for gibberish."""
        return float(self._stretched(vector, self._encoder.background @ vector).max())

    def _stretched(self, vector: Vector, cosines: Vector) -> Floats:
        # It is near 0 with some models and .7 with others, and differs between queries too.
        unrelated = float((self._encoder.background @ vector).mean())
        return (cosines.astype(np.float64) - unrelated) / max(1 - unrelated, 1e-6)


class _MatrixRows:
    """One matrix in terms of a snapshot's rows, without the documents that a later matrix has."""

    def __init__(self, matrix: Matrix, collection: Collection, later: Sequence[Matrix]) -> None:
        self._matrix = matrix
        # Syncs go on after vectors are published: some slots have no row any more, and some rows no slot yet.
        self.rows = collection.rows_of(matrix.ids)
        for each in later:
            self.rows[np.isin(matrix.ids, each.ids)] = -1
        filled = np.flatnonzero((self.rows >= 0) & (np.diff(matrix.offsets) > 0))
        self._slots = np.full(len(collection.ids), -1)
        self._slots[self.rows[filled]] = filled

    def nearest(self, vector: Vector, visible: Visible, depth: int) -> tuple[Ints, Vector]:
        def readable() -> NDArray[np.uint8]:
            return np.packbits(np.repeat(visible.may_read(self.rows), np.diff(self._matrix.offsets)))

        allowed = np.unpackbits(remembered(visible, self, readable), count=len(self._matrix.codes))
        slots, cosines = self._matrix.nearest(vector, allowed.view(np.bool_), depth)
        return self.rows[slots], cosines

    def cosines(self, vector: Vector, rows: Ints) -> tuple[Ints, Ints, Vector]:
        embedded = np.flatnonzero(self._slots[rows] >= 0)
        passages, asked = self._matrix.passages(self._slots[rows[embedded]])
        starts = self._matrix.starts[passages].astype(np.int64)
        return embedded[asked], starts, self._matrix.similarities(vector, passages)


class MappedVectors(Vectors):
    def __init__(self, matrices: Sequence[Matrix], encoder: Encoder, collection: Collection) -> None:
        self._parts = [_MatrixRows(each, collection, matrices[at + 1 :]) for at, each in enumerate(matrices)]
        embedded = sum(int(np.count_nonzero(each.rows >= 0)) for each in self._parts)
        super().__init__(encoder, embedded / max(1, collection.size))

    def nearest(self, vector: Vector, visible: Visible, depth: int) -> tuple[Ints, Floats]:
        found = (each.nearest(vector, visible, depth) for each in self._parts)
        rows, cosines = map(np.concatenate, zip(*found, strict=True))
        best = np.argsort(-cosines, kind="stable")[:depth]
        return rows[best], self._stretched(vector, cosines[best])

    def _cosines(self, vector: Vector, rows: Ints) -> tuple[Ints, Ints, Vector]:
        found = (each.cosines(vector, rows) for each in self._parts)
        owners, starts, cosines = map(np.concatenate, zip(*found, strict=True))
        order = owners.argsort(kind="stable")
        return owners[order], starts[order], cosines[order]


def open_vectors(snapshot: Snapshot) -> Vectors | None:
    """Open a snapshot's vectors. If there are none, or their files are missing, search goes by words alone."""
    published = snapshot.entries(KIND, Published).get(KEY)
    return None if published is None else snapshot.remember(Vectors, lambda: _open(snapshot, published))


def _open(snapshot: Snapshot, published: Published) -> Vectors | None:
    layout = snapshot.layout
    try:
        with _loading:
            encoder = _encoder(layout.local_copy(models_folder(layout) / str(published.model)))
    except FindryError:
        return None
    if layout.is_shared:
        from findry.search.meaning.pgvector import SharedVectors

        return SharedVectors(published.model, encoder, snapshot)
    names = [each for each in (published.base, published.matrix) if each]
    matrices = [matrix for each in names if (matrix := Matrix.load(matrices_folder(layout) / each))]
    return MappedVectors(matrices, encoder, snapshot.collection) if len(matrices) == len(names) else None


@lru_cache(2)
def _encoder(folder: Path) -> Encoder:
    return Encoder(folder)
