"""Commands that change a workspace."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from findry.cli.embedding import embed_changes
from findry.cli.shared import comma_separated, open_workspace
from findry.errors import Busy, UsageError
from findry.text.display import counted, tell

if TYPE_CHECKING:
    from findry.sync.report import Progress, SyncReport

commands = typer.Typer()
_SHOWN_REASONS = 5
_LOOK_SECONDS = 0.1
T = TypeVar("T")


@commands.command()
def index(
    context: typer.Context,
    targets: Annotated[list[str], typer.Argument(metavar="TARGET...", help="URLs, folders, files or mailboxes.")],
    name: Annotated[str | None, typer.Option(help="The source's name; by default, taken from the target.")] = None,
    readers: Annotated[
        list[str] | None,
        typer.Option(metavar="P,...", help="Who may read it: ann, group:hr, or everyone signed in."),
    ] = None,
    public: Annotated[bool, typer.Option("--public", help="Admit visitors who are not signed in.")] = False,
    staged: Annotated[bool, typer.Option("--staged", help="Keep it from its readers until `findry go-live`.")] = False,
    exclude: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Also leave out what matches.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other setting of the source.")
    ] = None,
) -> None:
    """Add sources and sync them. For a known target, sync it again."""
    options = dict(map(_setting, settings or ())) | ({"exclude+": exclude} if exclude else {})
    options |= {"staged": True} if staged else {}
    names = comma_separated(readers)
    workspace = open_workspace(context, create=True)
    with progress_bars() as progress:
        reports = _in_turn(
            lambda: workspace.index(
                *targets, name=name, readers=names, public=public, options=options, progress=progress
            )
        )
    status = summarise(reports)
    if names:
        from findry.administration.people import groups_called

        saved = workspace.settings.sources.get(reports[0].source, {}).get("readers", [])
        for login, group in groups_called(workspace, saved).items():
            tell(f"The reader {login} is taken as a login. To admit the group of that name, write {group} instead.")
    embed_changes(workspace, briefly=True)
    raise typer.Exit(status)


@commands.command()
def sync(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="A source; by default, all of them.")] = None,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Believe a source or mount that is suddenly empty.")
    ] = False,
    permissions_only: Annotated[
        bool, typer.Option("--permissions-only", help="Apply restrictions and deletions, and read nothing.")
    ] = False,
) -> None:
    """Bring sources up to date."""
    workspace = open_workspace(context)
    with progress_bars() as progress:
        reports = _in_turn(
            lambda: workspace.sync(name, allow_empty=allow_empty, permissions_only=permissions_only, progress=progress)
        )
    status = summarise(reports)
    if not permissions_only:
        embed_changes(workspace)
        if "staff" in workspace.settings.people:
            from findry.experts.corrections import refresh_staff

            refresh_staff(workspace)
    raise typer.Exit(status)


@commands.command()
def remove(context: typer.Context, name: Annotated[str, typer.Argument(help="A source.")]) -> None:
    """Forget a source and everything indexed from it."""
    workspace = open_workspace(context)
    _in_turn(lambda: workspace.remove(name))
    tell(f"Removed {name}.")
    embed_changes(workspace)


@commands.command()
def rebuild(context: typer.Context) -> None:
    """Make the index again from the catalog, without reading any source."""
    workspace = open_workspace(context)
    with progress_bars() as progress:
        report = _in_turn(lambda: workspace.rebuild(progress=progress))
    tell(f"Rebuilt the index of {counted(report.documents, 'document')}.")


def _in_turn(change: Callable[[], T]) -> T:
    has_told = False
    while True:
        try:
            return change()
        except Busy:
            if not has_told:
                tell("Waiting for another sync of this workspace to end. Ctrl+C gives up.")
            has_told = True
            time.sleep(_LOOK_SECONDS)


def _setting(given: str) -> tuple[str, Any]:
    import tomllib

    key, equals, value = given.partition("=")
    if not equals:
        raise UsageError("--set takes KEY=VALUE.")
    if not value.startswith(("[", "{")):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"The value of {key} is not a TOML list or table: {error}.") from None


@contextmanager
def progress_bars() -> "Iterator[Progress | None]":
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(report: "SyncReport") -> None:
            if report.source not in tasks:
                tasks[report.source] = bars.add_task(report.source, total=None)
            done, total = (report.listed, None) if report.stage == "listing" else (report.done, report.queued)
            bars.update(
                tasks[report.source],
                description=f"{report.source}: {report.stage}",
                completed=done,
                total=total,
            )

        yield update


def summarise(reports: "list[SyncReport]") -> int:
    """Print the closing summary, and return the exit status."""
    for report in reports:
        counts = {
            "added": report.added,
            "changed": report.changed,
            "deleted": report.deleted,
            "excluded": report.excluded,
            "failed": report.failures.total(),
            "incomplete": report.incomplete.total(),
        }
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no changes"
        tell(f"{report.source}: {counted(report.documents, 'document')} ({changes}) in {report.seconds:.1f} s")
        for note in report.notes:
            tell(f"  {note}")
        for reason, count in report.failures.most_common(_SHOWN_REASONS):
            if reason != report.problem:
                tell(f"  {count:,} failed: {reason}")
        for reason, count in report.incomplete.most_common(_SHOWN_REASONS):
            tell(f"  {count:,} incomplete: {reason}")
        if report.problem:
            tell(f"{report.source}: {report.problem}")
    return int(any(report.problem for report in reports))
