"""Commands for suppressing, staging, judgments and alerts."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from findry.cli.shared import JsonOption, open_logged, open_workspace, show, show_json
from findry.errors import Busy, FindryError, UsageError
from findry.text.display import counted, tell

if TYPE_CHECKING:
    from findry.workspace import Workspace

commands = typer.Typer()


@commands.command()
def suppress(
    context: typer.Context,
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[TARGET]...", help="Ids, URLs, paths, or patterns with *.")
    ] = None,
    source: Annotated[str, typer.Option(metavar="NAME", help="Only in this source.")] = "",
    purge: Annotated[bool, typer.Option("--purge", help="Erase the stored text too.")] = False,
    lift: Annotated[bool, typer.Option("--lift", help="End the suppression of these targets.")] = False,
) -> None:
    """Hide documents from everyone, now and when they are indexed later. With no target, list what is suppressed."""
    from findry.access.viewers import OWNER, key_name
    from findry.administration import suppressing

    workspace = open_workspace(context)
    known = suppressing.suppressions_of(workspace, OWNER)
    if lift and purge:
        raise UsageError("Give either --lift or --purge.")
    if not targets:
        for each in known.values():
            state = {"": "hidden", "pending": "to be purged", "done": "purged"}[each.purge]
            show(f"{each.target}\t{each.source or 'every source'}\t{state}\tby {key_name(each.by) or 'owner'}")
    copies: list[suppressing.Copy] = []
    for given in targets or ():
        # A folder's documents are known by their real path, whichever way it is typed.
        names = dict.fromkeys([given, os.path.realpath(given)] if os.path.lexists(given) else [given])
        if lift:
            meant = {suppressing.as_stored(workspace.settings, name, source) for name in names}
            keys = [key for key, each in known.items() if meant & {(each.target, ""), (each.target, each.source)}]
            if not keys:
                raise UsageError(f"{given} is not suppressed. For the list, run: findry suppress")
            for key in keys:
                suppressing.lift(workspace, OWNER, key)
            tell(f"{given} is no longer suppressed.")
        else:
            below = suppressing.pages_below(workspace.view(OWNER), given, source)
            done = [suppressing.suppress(workspace, OWNER, name, source, purge=purge) for name in names]
            count = sum(each.documents for each in done)
            now = f"{counted(count, 'more document')} hidden" if count else "nothing that can be found now matches"
            tell(f"{given}: {now}. What matches later is hidden too.")
            if below:
                tell(
                    f"That is this page and {counted(below, 'other document')} below it. For the page alone, "
                    f"lift it with --lift, and suppress {suppressing.page_alone(given)}"
                )
            copies += [copy for each in done for copy in each.copies]
    if copies:
        stored = workspace.view(OWNER).stored
        for copy in copies:
            if stored.row_of(copy.source, copy.id) is not None:
                tell(f"The same text is still found in {copy.source}: {copy.id}")
    if purge:
        _purge(context)


@commands.command("purge")
def _purge(context: typer.Context) -> None:
    """Finish erasing what was suppressed with --purge."""
    workspace = open_workspace(context)
    try:
        tell(f"Erased {counted(workspace.purge(), 'document')}.")
    except Busy as error:
        raise Busy(f"It is hidden, but not yet erased. {error} To finish: findry purge") from None
    for folder in sorted(workspace.layout.root.glob("replaced-*")):
        tell(f"{folder}, which a restore set aside, may still hold the text. Delete it once you do not need it.")


@commands.command()
def exposure(
    context: typer.Context, name: Annotated[str, typer.Argument(help="A source.")], json: JsonOption = False
) -> None:
    """Show what every signed-in user can read in a source, once it is live."""
    from findry.access.viewers import OWNER
    from findry.administration import overview

    workspace = open_logged(context)
    _require_shared(workspace, name)
    found = overview.exposure(workspace, view := workspace.view(OWNER), name)
    if json:
        return show_json(found)
    total = counted(view.visible.source_names.get(name, 0), "document")
    show(f"Of {total}, every signed-in user can read {found.signed_in:,}, and visitors {found.public:,}.")
    for folder, count in found.folders.items():
        show(f"{count:>9,} in {folder}")
    for each in found.documents:
        show(f"  {each.id}")
    if rest := found.signed_in - len(found.documents):
        show(f"  and {rest:,} more")
    return None


@commands.command()
def go_live(context: typer.Context, name: Annotated[str, typer.Argument(help="A staged source.")]) -> None:
    """Let readers find a source that is staged, or that is held since a restore or a refusal."""
    from findry.administration.adding import make_live
    from findry.store.holds import release

    workspace = open_workspace(context)
    _require_shared(workspace, name)
    make_live(workspace, name)
    with workspace.catalog.begin() as connection:
        release(connection, name)
    tell(f"{name} is live.")


@commands.command()
def judgments(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to write them.")],
    clicks: Annotated[bool, typer.Option("--clicks", help="Add what clicks say.")] = False,
) -> None:
    """Write the judgments made on the web as a test collection, for evaluate and tune."""
    from findry.access.viewers import OWNER
    from findry.administration.judgments import export, grades_by_query

    workspace = open_logged(context)
    view = workspace.view(OWNER)
    export(view, graded := grades_by_query(workspace, view, clicks=clicks), folder)
    tell(f"Wrote {counted(len(graded), 'topic')} to {folder}.")


@commands.command()
def alerts(context: typer.Context) -> None:
    """List the incidents that hold now, and report the new ones. `serve` does this every minute."""
    from findry.administration.alerts import Alerts
    from findry.administration.incidents import incidents

    workspace = open_workspace(context)
    for each in incidents(workspace):
        show(each.text)
    if errors := Alerts(workspace).report():
        raise FindryError(" ".join(errors))


def _require_shared(workspace: "Workspace", name: str) -> None:
    if name not in workspace.settings.sources or workspace.settings.source(name).private_to:
        raise workspace.unknown_source(name)
