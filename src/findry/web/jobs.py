"""What the server does in the background. Each job is a `findry` command. For more, add a planner at the end."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from findry.access.viewers import OWNER
from findry.administration.backups import backup_settings, last_backup
from findry.administration.purging import pending_purges
from findry.errors import SettingsError
from findry.search.meaning.backlog import is_due
from findry.search.meaning.settings import embeds_unasked
from findry.search.people.lists import PeopleSettings
from findry.settings import convert
from findry.store.sources import stored_sources
from findry.workspace import Workspace


@dataclass(frozen=True)
class Job:
    command: tuple[str, ...]
    activity: str
    """What the page says while it runs."""
    minutes: float = 0
    """From the end of one run to the start of the next."""
    last_done: float = 0
    """When the catalog says that its work was last done, by whichever process."""
    waits_for_sync: bool = True
    """Whether it starts only while no sync is running."""
    may_recognise: bool = False
    """Whether it may end with OCR and speech to text, beside which the next job starts."""
    niceness: int = 10
    """Enough to give way to searches. Five more leaves a job a quarter of the cores that a sync also wants."""


def first_indexing(targets: Sequence[str]) -> Job | None:
    return Job(("index", "--", *targets), "Indexing", may_recognise=True) if targets else None


def sync_job(name: str, minutes: float = 0, last_done: float = 0) -> Job:
    return Job(("sync", "--", name), f"Syncing {name}", minutes, last_done, may_recognise=True)


PURGE = Job(("purge",), "Purging")


BACKUP = Job(("backup",), "Backing up", waits_for_sync=False)


def backups(workspace: Workspace) -> Iterator[Job]:
    # Wrong settings are an incident of their own, and must not hold up the other jobs.
    with suppress(SettingsError):
        if (settings := backup_settings(workspace.settings)).folder:
            last = last_backup(workspace)
            is_there = Path(last.file).parent == Path(settings.folder).expanduser()
            yield replace(BACKUP, minutes=60 * settings.hours, last_done=last.verified * is_there)


def purges(workspace: Workspace) -> Iterator[Job]:
    """Yield a job for a purge that was interrupted, or that a command could not finish during a sync."""
    if pending_purges(workspace):
        yield replace(PURGE, minutes=30)


def removals(workspace: Workspace) -> Iterator[Job]:
    """Yield a job for each removal that waits in findry.toml, so that a restart forgets none."""
    for name in workspace.settings.removals():
        yield Job(("remove", "--", name), f"Removing {name}", minutes=1)


def syncs(workspace: Workspace) -> Iterator[Job]:
    settings = workspace.settings
    with workspace.catalog.connect() as connection:
        stored = stored_sources(connection)
    visible = workspace.view(OWNER).visible
    for name in settings.sources:
        entry, synced = settings.source(name), (stored[name].synced_at if name in stored else None) or 0
        if entry.removing:
            continue
        if entry.sync_minutes:
            yield sync_job(name, entry.sync_minutes, synced)
        if entry.permission_minutes and synced and visible.has_own_rules(stored[name].id):
            command = ("sync", "--permissions-only", "--", name)
            yield Job(command, f"Refreshing the permissions of {name}", entry.permission_minutes, synced)


def embedding(workspace: Workspace) -> Iterator[Job]:
    """Yield a job if documents lack vectors. It is no part of a sync, so it holds up no change of permissions."""
    if embeds_unasked() and is_due(workspace.view(OWNER).visible):
        yield Job(("embed", "--quiet"), "Embedding", minutes=0.25, waits_for_sync=False, niceness=15)


def staff_list(workspace: Workspace) -> Iterator[Job]:
    staff = convert(workspace.settings.people, PeopleSettings, "[people]").staff
    if staff and staff.directory:
        yield Job(("people", "refresh"), "Reading the staff list", minutes=6 * 60, waits_for_sync=False)


Planner = Callable[[Workspace], Iterable[Job]]
WRITERS: tuple[Planner, ...] = (purges, removals, syncs)
"""Their jobs take the workspace's lock, so one runs at a time."""
BESIDE_WRITERS: tuple[Planner, ...] = (staff_list, embedding)
"""Their jobs run beside syncs, so they neither wait for a long one nor hold up a change of permissions."""
