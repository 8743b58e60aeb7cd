"""Handing stored vectors to searches: as a matrix in files, or on a cluster as a table of pgvector."""

import shutil
from functools import partial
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

_LARGE = 20_000
"""So many passages are written in moments."""
_MOST_RECENT = 8000
"""Passages beside a base. Each change writes them again, which is at most 4 MB."""
_MOST_OUTDATED = 1 / 64


def publish(workspace: Store, model: int, ids: Ints, dimensions: int, *, compact: bool = False) -> Published:
    """Make searches use the vectors of just these documents. If they do already, nothing changes.

    With `compact`, the vectors of all others leave the disk now.
    """
    export = _export_to_catalog if workspace.layout.is_shared else partial(_export_to_files, compact=compact)
    earlier = published_in(workspace.catalog)
    if (published := export(workspace, model, ids, dimensions, earlier)) != earlier:
        enter(workspace.catalog, KIND, published)
    workspace.layout.keep_only(matrices_folder(workspace.layout), published.matrix, published.base)
    return published


def _export_to_catalog(workspace: Store, model: int, ids: Ints, dimensions: int, last: Published | None) -> Published:
    # Searches that have begun still use the last model's table, so it goes the next time.
    keep_only(workspace.catalog, [model, last.model if last else 0])
    if pgvector.export(workspace.catalog, model, ids, dimensions) or last is None or last.model != model:
        last = Published(model, uuid4().hex)
    (matrices_folder(workspace.layout) / last.matrix).mkdir(parents=True, exist_ok=True)
    return last


def _export_to_files(
    workspace: Store, model: int, ids: Ints, dimensions: int, last: Published | None, *, compact: bool
) -> Published:
    store, matrices = VectorStore(workspace.catalog, model), matrices_folder(workspace.layout)
    published, draft, earlier = Published(model, uuid4().hex), matrices / "draft", None
    if last and last.model == model and (earlier := Matrix.load(matrices / (last.base or last.matrix))):
        counts = store.passage_counts(ids)
        is_new = ~earlier.holds(ids, counts)
        outdated = len(earlier.ids) - int(np.count_nonzero(~is_new))
        if not (outdated or is_new.any() or last.base):
            return last
        is_slight = counts[is_new].sum() <= _MOST_RECENT and outdated <= _MOST_OUTDATED * len(ids)
        if is_slight and len(earlier.codes) >= _LARGE and not compact:
            published = Published(model, published.matrix, last.base or last.matrix, outdated)
            ids, earlier = ids[is_new], Matrix.load(matrices / last.matrix) if last.base else None
            is_same = earlier and len(earlier.ids) == len(ids) and earlier.holds(ids, counts[is_new]).all()
            if is_same and outdated == last.outdated:
                return last
    try:
        shutil.rmtree(draft, ignore_errors=True)
        store.export(ids, dimensions, draft, earlier)
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        raise FindryError(f"Cannot write to {matrices}: {error}. Make room, and run again.") from None
    draft.rename(matrices / published.matrix)
    return published
