"""Making a workspace from a backup. The backup is unpacked and checked before anything is touched."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from findry.administration.purging import pending_purges, purge
from findry.administration.withholding import State, Withheld, withhold
from findry.core import Core
from findry.errors import FindryError, UsageError
from findry.index.engines.opensearch.engine import OpenSearchEngine
from findry.search.meaning import pgvector
from findry.settings import FILE_NAME, Settings, SettingsFile, read_settings
from findry.store.backup import (
    copy_rows,
    has_other_connections,
    holds_workspace,
    is_open_elsewhere,
    unpack_backup,
    write_backup,
)
from findry.store.carrying import drop_cluster_state, replace_shared_sources
from findry.store.cluster.layout import SharedLayout
from findry.store.database import all_tables, open_catalog
from findry.store.layout import MARKER, Layout
from findry.store.restrictions import keep_spare
from findry.store.types import Catalog, DatabaseError
from findry.sync.cluster import saved
from findry.sync.cluster.joining import connect
from findry.sync.report import Progress, SyncReport

_IN_USE = "{} is in use. Stop its server and its syncs first. Nothing was changed."
_NOT_EMPTY = "{} is not empty. Choose another with {}, or add --replace. Nothing was changed."


class Restored(NamedTuple):
    report: SyncReport
    aside: Path | None
    """The folder of what was replaced."""
    withheld: Withheld


def restore(
    file: Path,
    layout: Layout,
    *,
    replace: bool = False,
    catalog: str | None = None,
    engine: Sequence[str] = (),
    progress: Progress | None = None,
) -> Restored:
    """Make a workspace from a backup. `catalog` and `engine` take the place of those settings."""
    is_occupied = layout.exists() or layout.data.exists()
    if is_occupied and not replace:
        raise UsageError(_NOT_EMPTY.format(layout.root, "-w"))
    layout.root.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=layout.root) as scratch, ExitStack() as held:
        staged = Layout(Path(scratch))
        unpack_backup(file, staged)
        held.callback((copy := open_catalog("", staged.catalog)).dispose)
        settings = _resettled(staged, copy, catalog, engine)
        if layout.data.exists():
            held.enter_context(layout.lock("writer", _IN_USE.format(layout.root)))
            if layout.catalog.exists() and is_open_elsewhere(layout.catalog):
                raise FindryError(_IN_USE.format(layout.root))
        names = (f"replaced-{time.strftime('%Y%m%d-%H%M%S')}{'+' * number}" for number in count())
        aside = next(path for name in names if not (path := layout.root / name).exists())
        target, indexes = _open_database(settings, layout, staged, held) if settings.catalog else (None, None)
        taken = target if target and _is_taken(target) else None
        if taken and not replace:
            raise UsageError(_NOT_EMPTY.format(f"The database {taken.url}", "--catalog"))
        with ExitStack() as learning:
            replaced = _replaced(layout, settings, taken, learning) if is_occupied or taken else None
            withheld = withhold(_state(staged, settings, copy), replaced)
        _write_settings(staged, copy, withheld.settings)
        if taken:
            write_backup(layout if layout.exists() else staged, taken, _made(aside) / "backup.tar")
        if indexes:
            # Nothing else would ever delete the indexes of what is replaced. This also shows that OpenSearch answers.
            indexes.drop_all()
        if target:
            with copy.connect() as reading, target.begin() as writing:
                copy_rows(reading, writing, all_tables().sorted_tables)
        copy.dispose()
        # A migration's backup would only be a second copy of the one that is restored.
        for path in (*staged.data.glob("before-migration-*.tar"), *([staged.catalog] if target else [])):
            path.unlink()
        for old, new in ((layout.data, staged.data), (layout.root / FILE_NAME, staged.root / FILE_NAME)):
            if old.exists():
                old.rename(_made(aside) / old.name)
            new.rename(old)
    # The catalog still names the saved workspace's index. If this is stopped, the next sync finds it missing.
    with Core(layout.root) as workspace, workspace.recording("restore", file.name):
        report = _finish(workspace, withheld, progress)
    return Restored(report, aside if aside.exists() else None, withheld)


def _finish(workspace: Core, withheld: Withheld, progress: Progress | None) -> SyncReport:
    keep_spare(workspace)
    if workspace.layout.is_shared:
        pgvector.refill(workspace)
    report = workspace.rebuild(progress=progress)
    for name in withheld.removed:
        workspace.remove(name)
    if pending_purges(workspace):
        report.documents -= purge(workspace)
    pushed = [
        name for name in withheld.held if name not in withheld.removed and withheld.settings.source(name).kind == "push"
    ]
    for name in pushed:
        workspace.sync(name)
    withheld.held = [name for name in withheld.held if name not in (*pushed, *withheld.removed)]
    return report


def _state(layout: Layout, settings: Settings | None, catalog: Catalog | None) -> State:
    """Describe a workspace. A cluster has its sources and its audit log in its catalog."""
    if settings and settings.engine and catalog:
        layout = SharedLayout(layout.root, catalog, "")
        sources = {name: msgspec.json.decode(table) for name, table in layout.records("sources").items()}
        settings = msgspec.structs.replace(settings, sources=sources)
    return State(layout, settings, catalog)


def _replaced(layout: Layout, restored: Settings, taken: Catalog | None, held: ExitStack) -> State:
    """Open what is being replaced, as far as its damage allows."""
    settings, catalog = None, taken
    with suppress(FindryError, OSError):
        settings = read_settings(layout.root / FILE_NAME)
    if taken and not (settings and settings.catalog == restored.catalog):
        # Another node's database. Only a cluster's holds its sources too.
        return _state(layout, restored, taken)
    with suppress(FindryError, OSError, DatabaseError):
        if not taken and settings and settings.catalog:
            catalog = _open_database(settings, layout, layout, held)[0]
        elif not taken and layout.catalog.exists():
            held.callback((catalog := open_catalog("", layout.catalog)).dispose)
        return _state(layout, settings, catalog)
    return State(layout, settings, None)


def _write_settings(staged: Layout, copy: Catalog, settings: Settings) -> None:
    file = SettingsFile(staged.root)
    before = file.current()
    if settings.engine:
        with copy.begin() as connection:
            replace_shared_sources(connection, settings.sources)
    else:
        file.write("sources", settings.sources)
    with file.editing() as document:
        for name in Settings.__struct_fields__:
            if name != "sources" and (table := getattr(settings, name)) != getattr(before, name):
                document.pop(name, None)
                document.update({name: table} if table else {})


def _resettled(staged: Layout, copy: Catalog, catalog: str | None, engine: Sequence[str]) -> Settings:
    file = SettingsFile(staged.root)
    if file.current().engine:
        drop_cluster_state(copy)
        if catalog == "":
            saved.make_embedded(staged, copy)
    if engine and not file.current().engine:
        raise UsageError("--engine is for the backup of a cluster. Restore this one, then run: findry cluster move")
    with file.editing() as document:
        document.update(({} if catalog is None else {"catalog": catalog}) | ({"engine": [*engine]} if engine else {}))
    return file.current()


def _made(aside: Path) -> Path:
    aside.mkdir(0o700, exist_ok=True)
    (aside / MARKER).touch()
    return aside


def _open_database(
    settings: Settings, layout: Layout, local: Layout, held: ExitStack
) -> tuple[Catalog, OpenSearchEngine | None]:
    """Connect to the database that the settings name, and to a cluster's engine. `local` takes its lock file."""
    engine = None
    if settings.engine:
        catalog, engine = connect(settings, layout.root, local.catalog)
    else:
        catalog = open_catalog(settings.catalog, local.catalog)
    held.callback(catalog.dispose)
    return catalog, engine


def _is_taken(target: Catalog) -> bool:
    """Tell whether a database holds a workspace. One that others are connected to is refused."""
    if has_other_connections(target):
        raise FindryError(_IN_USE.format(f"The database {target.url}"))
    return holds_workspace(target)
