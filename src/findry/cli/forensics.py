"""Commands for forensic search, and for granting it across mailboxes."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from findry.cli.shared import AsOption, JsonOption, comma_separated, open_workspace, show, show_json
from findry.errors import FindryError, UsageError
from findry.text.display import counted, tell

if TYPE_CHECKING:
    from findry.forensics.exports import Format
    from findry.forensics.searching import ForensicSearch

commands = typer.Typer()
investigations = typer.Typer(no_args_is_help=True, help="Let an investigator search other people's mail.")
commands.add_typer(investigations, name="investigation")

After = Annotated[str, typer.Option(metavar="DATE", help="From the start of this year, month or day (UTC).")]
Before = Annotated[str, typer.Option(metavar="DATE", help="Up to the start of this one.")]
Name = Annotated[str, typer.Argument(metavar="NAME")]
_FORMATS: "dict[str, Format]" = {".csv": "csv", ".jsonl": "jsonl", ".zip": "zip"}


@commands.command()
def forensics(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[QUERY]", help="All its words are required.")] = None,
    people: Annotated[
        list[str] | None, typer.Option("--person", metavar="P", help="An address or name. Give it again for either.")
    ] = None,
    after: After = "",
    before: Before = "",
    investigation: Annotated[str, typer.Option(metavar="NAME", help="Search in its scope.")] = "",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new .csv, .jsonl or .zip file.")] = None,
    user: AsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """List or export every match, in order of time."""
    from findry.access.viewers import OWNER
    from findry.forensics.exports import export
    from findry.forensics.searching import Criteria, ForensicSearch

    if output and output.suffix.lower() not in _FORMATS:
        raise UsageError(f"The name of the output must end in {', '.join(_FORMATS)}.")
    workspace, format_ = open_workspace(context), _FORMATS[output.suffix.lower()] if output else "jsonl"
    criteria = Criteria(
        query=" ".join(words or ()), people=people or (), after=after, before=before, investigation=investigation
    )
    viewer = OWNER if user is None else workspace.viewer(user)
    search = ForensicSearch(workspace, viewer, criteria, purpose=f"export as {format_}" if output else "search")
    if output:
        _write(output, export(search, format_))
    elif as_json:
        sys.stdout.buffer.writelines(export(search, format_))
    else:
        _show_all(search)
    tell(f"{counted(len(search.rows), 'document')} matched; {sum(1 for _ in search.gaps()):,} could not be read.")
    if search.excluded:
        tell(f"Documents with these words were left out: {', '.join(search.excluded)}")
    for person in search.people:
        if person.found:
            tell(f"{person.asked} was taken as: {'; '.join(person.found)}")
        else:
            tell(f"Nothing in scope is from or to {person.asked}. Give a whole address, or whole words of a name.")
        if person.similar:
            tell(f"Not searched, with a similar spelling: {'; '.join(person.similar)}")
        if person.namesakes:
            tell(f"Not searched, with the same name: {'; '.join(person.namesakes)}")


def _show_all(search: "ForensicSearch") -> None:
    for match in search.matches():
        recipients = [*match.to, *match.cc, *(f"{each} (Bcc)" for each in match.bcc)]
        people = " -> ".join(filter(None, ["; ".join(match.authors), "; ".join(recipients)]))
        show(f"{f'{match.date:%Y-%m-%d %H:%M}' if match.date else 'no date':16}  {match.title}")
        show(f"{'':16}  " + " · ".join(filter(None, [people, f"{match.source}: {match.id}"])))
    for gap in search.gaps():
        show(f"{'not read':16}  {gap.source}: {gap.id} ({gap.reason})")


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    """Write an export to a new file.

    An earlier export is never overwritten, and a broken one is never left to pass for whole.
    """
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                file.writelines(pieces)
                file.flush()
            except BaseException:
                path.unlink()
                raise
    except OSError as error:
        raise FindryError(f"{path} cannot be written: {error.strerror}.") from None


@investigations.command()
def grant(
    context: typer.Context,
    name: Name,
    investigator: Annotated[str, typer.Option("--to", metavar="USER", help="The investigator.")],
    custodians: Annotated[list[str], typer.Option("--custodian", metavar="C,...", help="Logins or addresses.")],
    after: After,
    before: Before,
    term: Annotated[str, typer.Option(metavar="QUERY", help="What every document must match.")],
    days: Annotated[float, typer.Option(help="How long it lasts.")] = 30,
) -> None:
    """Let someone search what these custodians held, sent or received, within dates and a term."""
    from findry.access.viewers import OWNER
    from findry.forensics.investigations import grant
    from findry.forensics.searching import Criteria, ForensicSearch

    named = comma_separated(custodians) or []
    workspace = open_workspace(context)
    tell(str(grant(workspace, name, investigator, custodians=named, after=after, before=before, term=term, days=days)))
    covered = len(ForensicSearch(workspace, OWNER, Criteria(investigation=name), purpose="count").rows)
    tell(f"It covers {counted(covered, 'document')} now." + ("" if covered else " Check the custodians' addresses."))


@investigations.command("list")
def list_investigations(context: typer.Context, as_json: JsonOption = False) -> None:
    """List investigations, expired ones too."""
    from findry.access.viewers import OWNER
    from findry.forensics.investigations import open_to

    granted = [each.terms for each in open_to(open_workspace(context), OWNER).values()]
    if as_json:
        show_json(granted)
        return
    for terms in granted:
        show(str(terms))


@investigations.command()
def revoke(context: typer.Context, name: Name) -> None:
    """End an investigation at once."""
    from findry.forensics.investigations import revoke

    revoke(open_workspace(context), name)
    tell(f"{name} has ended.")
