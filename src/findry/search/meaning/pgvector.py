"""A cluster's vectors, which pgvector searches."""

import shutil

import numpy as np

from findry.index.arrays import Floats, Ints
from findry.search.meaning.encoder import Encoder, Vector, unit
from findry.search.meaning.published import KIND, Published, enter, matrices_folder, models_folder, published_in
from findry.search.meaning.store import VectorStore
from findry.search.meaning.vectors import Vectors
from findry.search.visibility.snapshot import Snapshot
from findry.search.visibility.visible import Visible
from findry.store.database import batches
from findry.store.layout import Layout
from findry.store.pgvector import VectorTable, keep_only
from findry.store.store import Store
from findry.store.types import Catalog

_PASSAGES_PER_DOCUMENT = 4


def export(catalog: Catalog, model: int, ids: Ints, dimensions: int) -> bool:
    """Make the model's table hold the passages of just these documents, and tell whether that changed it."""
    table, store = VectorTable(catalog, model), VectorStore(catalog, model)
    table.create(dimensions)
    present = table.passage_counts()
    wanted = dict(zip(ids.tolist(), store.passage_counts(ids).tolist(), strict=True))
    table.delete(gone := [each for each, count in present.items() if wanted.get(each) != count])
    changed = bool(gone)
    for batch in batches([each for each, count in wanted.items() if present.get(each, 0) != count], 100):
        passages = store.passages(np.array(batch))
        codes = store.vectors(passages.values["id"].tolist())
        changed |= table.add(
            (batch[owner], start, unit(np.frombuffer(codes[key], np.int8)))
            for owner, (key, start) in zip(passages.owners.tolist(), passages.values.tolist(), strict=True)
        )
    return changed


def refill(workspace: Store) -> None:
    """Make pgvector's tables for a catalog that was copied here with its vectors and their model."""
    keep_only(workspace.catalog, [])
    if published := published_in(workspace.catalog):
        encoder = Encoder(workspace.layout.local_copy(models_folder(workspace.layout) / str(published.model)))
        ids = VectorStore(workspace.catalog, published.model).embedded_ids()
        export(workspace.catalog, published.model, ids, encoder.dimensions)
        # The base that it had as files stays behind.
        enter(workspace.catalog, KIND, Published(published.model, published.matrix))


def copy_to_files(workspace: Store, layout: Layout) -> None:
    """Write the published vectors and their model into files, for an embedded copy of the workspace."""
    if published := published_in(workspace.catalog):
        model = workspace.layout.local_copy(models_folder(workspace.layout) / str(published.model))
        encoder = Encoder(shutil.copytree(model, models_folder(layout) / model.name))
        store = VectorStore(workspace.catalog, published.model)
        store.export(store.embedded_ids(), encoder.dimensions, matrices_folder(layout) / published.matrix, None)


class SharedVectors(Vectors):
    def __init__(self, model: int, encoder: Encoder, snapshot: Snapshot) -> None:
        self._table, self._collection = VectorTable(snapshot.catalog, model), snapshot.collection
        embedded = VectorStore(snapshot.catalog, model).count_embedded()
        super().__init__(encoder, min(1, embedded / max(1, self._collection.size)))

    def nearest(self, vector: Vector, visible: Visible, depth: int) -> tuple[Ints, Floats]:
        wanted, is_exact = _PASSAGES_PER_DOCUMENT * depth, False
        while True:
            found = self._table.nearest(vector, visible.scope.rules, wanted, exact=is_exact)
            best: dict[int, float] = {}
            for document_id, cosine in sorted(found, key=lambda row: (-row[1], row[0])):
                best.setdefault(document_id, cosine)
            rows = self._collection.rows_of(np.array(list(best), np.int64))
            kept = np.flatnonzero(visible.may_read(rows))[:depth]
            if len(kept) == depth or (is_exact and len(found) < wanted):
                return rows[kept], self._stretched(vector, np.array(list(best.values()), np.float32)[kept])
            # The walk gives up before it has found the few passages that a narrow viewer may read.
            is_exact, wanted = is_exact or len(found) < wanted, wanted * 4

    def _cosines(self, vector: Vector, rows: Ints) -> tuple[Ints, Ints, Vector]:
        found = np.array([tuple(each) for each in self._table.cosines(self._collection.ids[rows].tolist(), vector)])
        owners, starts, cosines = found.reshape(-1, 3).T
        return owners.astype(np.int64), starts.astype(np.int64), cosines.astype(np.float32)
