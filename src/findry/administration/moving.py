"""Moving an embedded workspace into a cluster. No source is read, and nothing is embedded again."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from findry.core import Core
from findry.errors import UsageError
from findry.search.meaning import pgvector
from findry.search.meaning.published import models_folder, published_in
from findry.settings import FILE_NAME
from findry.store.backup import copy_into_cluster, frozen, holds_workspace
from findry.store.cluster.records import SharedRecords
from findry.store.layout import QUERY_LOG, copy_logs
from findry.store.records import FOR_EVER
from findry.sync.report import Progress, SyncReport

_FILE_SETTINGS = ("engine_authority", "engine_certificate")
_UNFINISHED = "moving from"


def move(
    workspace: Core, catalog: str, engine: list[str], cluster: Mapping[str, Any], progress: Progress | None = None
) -> SyncReport:
    """Move an embedded workspace into a cluster.

    findry.toml changes last, so until then the workspace serves as before, and a failed move can be run again.
    """
    layout = workspace.layout
    if layout.is_shared:
        raise UsageError(f"{layout.root} is already part of a cluster.")
    cluster = workspace.settings.cluster | {
        key: str(Path(value).expanduser().absolute()) if key in _FILE_SETTINGS else value
        for key, value in cluster.items()
    }
    new = {"catalog": catalog, "engine": engine} | ({"cluster": cluster} if cluster else {})
    with (
        workspace.exclusively(),
        layout.lock("embedding", "The workspace is being embedded. Move it when that is done."),
        frozen(workspace.catalog) as original,
        tempfile.TemporaryDirectory(prefix="moving-", dir=layout.data) as folder,
    ):
        Path(folder, FILE_NAME).write_text(tomlkit.dumps(new), "utf-8")
        with Core(folder) as target:
            marks = SharedRecords(target.catalog, "cluster")
            _claim(target, marks, bytes(layout.root))
            copy_into_cluster(original, target.catalog)
            target.settings_file.write("sources", dict.fromkeys(target.settings.sources) | workspace.settings.sources)
            report = target.rebuild(progress=progress)
            _move_vectors(workspace, target)
            copy_logs(layout, target.layout)
            _switch_settings(workspace, new)
            marks.remove(_UNFINISHED)
    return report


def _claim(target: Core, marks: SharedRecords, origin: bytes) -> None:
    if holds_workspace(target.catalog) and marks.read(_UNFINISHED) != origin:
        raise UsageError(f"The catalog at {target.catalog.url} holds a workspace already. Give an empty database.")
    marks.write(_UNFINISHED, origin)


def _move_vectors(workspace: Core, target: Core) -> None:
    if published := published_in(target.catalog):
        old, new = (models_folder(each.layout) / str(published.model) for each in (workspace, target))
        target.layout.share(shutil.copytree(old, new))
        pgvector.refill(target)


def _switch_settings(workspace: Core, new: dict[str, Any]) -> None:
    path = workspace.settings_file.path
    shutil.copy(path, path.with_name("findry-embedded.toml"))
    with workspace.settings_file.editing() as document:
        document.pop("sources", None)
        document.update(new)
    # These are caches from now on, and are filled again from the catalog.
    shutil.rmtree(models_folder(workspace.layout), ignore_errors=True)
    # No purge or expiry would reach these again.
    shutil.rmtree(workspace.layout.indexes, ignore_errors=True)
    workspace.layout.journal(QUERY_LOG).forget(FOR_EVER)
