"""Options and output that several commands share. Data goes to standard output, and the rest to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from findry.text.display import plain

if TYPE_CHECKING:
    from findry.access.viewers import Viewer
    from findry.search.view import View
    from findry.workspace import Workspace

AsOption = Annotated[str | None, typer.Option("--as", metavar="USER", help="See only what this user may read.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_workspace(context: typer.Context, *, create: bool = False) -> "Workspace":
    from findry.workspace import Workspace

    workspace = context.with_resource(Workspace(context.obj, create=create))
    context.with_resource(_audited_command())
    return workspace


@contextmanager
def _audited_command() -> Iterator[None]:
    """Give the reads that a command logs the command's own outcome."""
    from findry.identity import audit

    with audit.acting_for(audit.local_actor) as request:
        try:
            yield
        except typer.Exit as ending:
            request.end("failed" if ending.exit_code else "done")
            raise


def open_logged(context: typer.Context, user: str | None = None) -> "Workspace":
    """Open the workspace for a command that reads documents, and log the command with its arguments."""
    from findry.identity import audit

    workspace = open_workspace(context)
    given = (
        context.params.get(each.name or "") for each in context.command.params if each.param_type_name == "argument"
    )
    words = [str(word) for each in given for word in (each if isinstance(each, list | tuple) else [each]) if word]
    action = context.info_name if user is None else f"{context.info_name} --as {user}"
    audit.record_read(workspace, action or "", " ".join(words))
    return workspace


def open_view(context: typer.Context, user: str | None) -> "View":
    return open_logged(context, user).view(viewer_for(user))


def viewer_for(user: str | None) -> "Viewer | str":
    from findry.access.viewers import OWNER

    return OWNER if user is None else user


def comma_separated(given: list[str] | None) -> list[str] | None:
    """Return the values of an option that may be repeated, or hold several with commas between them."""
    return None if given is None else [each.strip() for text in given for each in text.split(",") if each.strip()]


def show(text: str = "") -> None:
    print(plain(text))


def show_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
