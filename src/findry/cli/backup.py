"""Commands that copy a workspace to a file, and back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from findry.cli.embedding import embed_changes
from findry.cli.indexing import progress_bars
from findry.cli.shared import open_logged, open_workspace
from findry.errors import UsageError
from findry.text.display import counted, tell

if TYPE_CHECKING:
    from findry.administration.withholding import Withheld

commands = typer.Typer()


@commands.command()
def backup(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(dir_okay=False, help="The tar file to write; else the next in the folder of [backups]."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Write over the file if it exists.")] = False,
) -> None:
    """Copy all that cannot be made again into one file. Searches and syncs go on meanwhile."""
    from findry.administration.backups import back_up
    from findry.store.backup import holds_workspace, write_backup

    if file is None:
        tell(f"Wrote and checked {back_up(open_logged(context))}.")
        return
    if not file.absolute().parent.is_dir():
        raise UsageError(f"There is no folder {file.parent}.")
    if file.exists() and not (replace and file.is_file()):
        raise UsageError(f"{file} exists. Choose another name or, if it is a plain file, add --replace.")
    workspace = open_logged(context)
    if file.exists() and not holds_workspace(workspace.catalog, logs=False):
        raise UsageError(f"{workspace.layout.root} is empty, so it may not take the place of {file}.")
    write_backup(workspace.layout, workspace.catalog, file)
    tell(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It holds the text of every document: keep it private.")


@commands.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file that `backup` wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Move aside the workspace that is there.")] = False,
    catalog: Annotated[
        str | None, typer.Option(metavar="URL", help='Another database for the catalog, or "" for an SQLite file.')
    ] = None,
    engine: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="For a cluster: another OpenSearch. Repeat it for each node."),
    ] = None,
) -> None:
    """Make a workspace from a backup, without reading any source."""
    from findry.administration import restoring
    from findry.store.layout import Layout

    with progress_bars() as progress:
        report, aside, withheld = restoring.restore(
            file, Layout.at(context.obj), replace=replace, catalog=catalog, engine=engine or (), progress=progress
        )
    embed_changes(open_workspace(context))
    if aside:
        tell(f"What was there before is in {aside}.")
    tell(f"Restored {counted(report.documents, 'document')}. To catch up with the sources, run: findry sync")
    _tell_withheld(withheld)


def _tell_withheld(withheld: "Withheld") -> None:
    shared = {name for name, table in withheld.settings.sources.items() if not table.get("private_to")}
    held, staged = (sorted(shared.intersection(names)) for names in (withheld.held, withheld.staged))
    notes = {
        "Only you find these sources until a sync has read their permissions again": held,
        "The replaced workspace did not offer these sources, so they wait for findry go-live": staged,
        "These accounts may have lost access since, so they wait for findry user enable": withheld.disabled,
        "These tokens may have been revoked since, so they wait for findry token confirm": withheld.tokens,
        "Every source waits for findry go-live, because these were lost and must be repeated": withheld.forgotten,
    }
    for note, names in notes.items():
        if names:
            tell(f"{note}: {', '.join(names)}")
    if not withheld.has_learned:
        tell("No catalog could tell what was taken away after the backup. Check the users, and what is hidden.")
