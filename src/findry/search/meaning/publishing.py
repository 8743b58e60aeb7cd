"""Handing stored vectors to searches: as a matrix in files, or on a cluster as a table of pgvector."""

import shutil
from uuid import uuid4

import numpy as np

from findry.errors import FindryError
from findry.index.arrays import Ints
from findry.search.meaning import pgvector
from findry.search.meaning.matrix import Matrix
from findry.search.meaning.published import KIND, Published, enter, matrices_folder, published_in
from findry.search.meaning.store import VectorStore
from findry.store.pgvector import keep_only
from findry.store.store import Store


def publish(workspace: Store, model: int, ids: Ints, dimensions: int) -> Published:
    """Make searches use the vectors of just these documents. If they do already, nothing changes."""
    export = _export_to_catalog if workspace.layout.is_shared else _export_to_files
    earlier = published_in(workspace.catalog)
    if (published := export(workspace, model, ids, dimensions, earlier)) != earlier:
        enter(workspace.catalog, KIND, published)
    workspace.layout.keep_only(matrices_folder(workspace.layout), published.matrix)
    return published


def _export_to_catalog(workspace: Store, model: int, ids: Ints, dimensions: int, last: Published | None) -> Published:
    # Searches that have begun still use the last model's table, so it goes the next time.
    keep_only(workspace.catalog, [model, last.model if last else 0])
    if pgvector.export(workspace.catalog, model, ids, dimensions) or last is None or last.model != model:
        last = Published(model, uuid4().hex)
    (matrices_folder(workspace.layout) / last.matrix).mkdir(parents=True, exist_ok=True)
    return last


def _export_to_files(workspace: Store, model: int, ids: Ints, dimensions: int, last: Published | None) -> Published:
    store, matrices = VectorStore(workspace.catalog, model), matrices_folder(workspace.layout)
    earlier = Matrix.load(matrices / last.matrix) if last and last.model == model else None
    if last and earlier and np.array_equal(earlier.ids, ids) and len(earlier.codes) == store.passage_counts(ids).sum():
        return last
    published, draft = Published(model, uuid4().hex), matrices / "draft"
    try:
        shutil.rmtree(draft, ignore_errors=True)
        store.export(ids, dimensions, draft, earlier)
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        raise FindryError(f"Cannot write to {matrices}: {error}. Make room, and run again.") from None
    draft.rename(matrices / published.matrix)
    return published
