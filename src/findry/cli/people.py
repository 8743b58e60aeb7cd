"""Commands that show people, and correct who is who."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from findry.cli.shared import AsOption, JsonOption, open_logged, open_view, open_workspace, show, show_json
from findry.errors import UsageError
from findry.text.display import counted, tell

if TYPE_CHECKING:
    from findry.experts.results import Evidence, Person

commands = typer.Typer(help="List and show people, and correct who is who.", no_args_is_help=True)
PersonArgument = Annotated[str, typer.Argument(help="An id, an address or a name.")]
UndoOption = Annotated[bool, typer.Option("--undo", help="Take it back.")]


def show_person(label: str, person: "Person", *marks: str) -> None:
    known_as = [each for each in dict.fromkeys([person.id, *person.addresses[:1]]) if each != person.name]
    show(label + " · ".join(filter(None, [person.name, *known_as, person.title, person.unit, person.place, *marks])))


def show_evidence(evidence: "list[Evidence]") -> None:
    for hit in evidence:
        about = ", ".join(filter(None, [hit.role, f"{hit.date:%Y-%m-%d}" if hit.date else "", hit.place]))
        show(f"    {hit.title}" + (f" ({about})" if about else ""))
        show(f"      {place_of(hit)}")


def place_of(hit: "Evidence") -> str:
    """Return a web address, or else the source and id. The path of a mailbox says nothing of one message."""
    return hit.url if hit.url.startswith("http") else f"{hit.source}: {hit.id}"


@commands.command("list")
def list_people(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=0, help="How many to show.")] = 50,
    hidden: Annotated[bool, typer.Option("--hidden", help="List those who are hidden or opted out.")] = False,
    user: AsOption = None,
    as_json: JsonOption = False,
) -> None:
    """List people, by how many documents they wrote or reviewed."""
    from findry.experts.profiles import most_active

    people = most_active(open_view(context, user), limit, hidden=hidden)
    if as_json:
        show_json({"people": people})
        return
    for person in people:
        others = [each for each in person.addresses[1:] if each != person.id]
        if person.documents:
            show_person(f"{person.documents:>7,}  ", person, *others)
        else:
            show_person(" " * 9, person, *others, "named, but wrote nothing")


@commands.command("show")
def show_profile(
    context: typer.Context,
    person: Annotated[list[str], typer.Argument(metavar="PERSON", help="An id, an address or a name.")],
    user: AsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show someone's contact, topics, recent work and colleagues."""
    from findry.experts.profiles import profile

    if (found := profile(open_view(context, user), " ".join(person))) is None:
        raise UsageError(f"Nobody is known as {' '.join(person)}.")
    if as_json:
        show_json(found)
        return
    show_person("", found, counted(found.documents, "document"))
    lines = {
        "Contact": [*found.addresses, found.phone, found.url],
        "Also written": found.other_names,
        "Topics": found.topics,
        "Works with": [f"{each.name} ({each.shared:,})" for each in found.colleagues],
    }
    for label, values in lines.items():
        if any(values):
            show(f"{label}: {', '.join(filter(None, values))}")
    if found.recent:
        show("Recent:")
        show_evidence(found.recent)


@commands.command()
def merge(
    context: typer.Context, people: Annotated[list[str], typer.Argument(help="Ids, addresses or names.")]
) -> None:
    """Make two or more people one."""
    from findry.experts import corrections

    corrections.merge(open_workspace(context), people)
    tell("Merged. To take it back, use: findry people split")


@commands.command()
def split(
    context: typer.Context,
    person: PersonArgument,
    parts: Annotated[list[str], typer.Argument(help="The addresses or names that are someone else's.")],
) -> None:
    """Make one person two."""
    from findry.experts import corrections

    corrections.split(open_workspace(context), person, parts)
    tell("Split. To take it back, use: findry people merge")


@commands.command()
def hide(context: typer.Context, person: PersonArgument, undo: UndoOption = False) -> None:
    """Leave someone out of every answer about people. Their documents are still found."""
    from findry.experts import corrections

    corrections.hide(open_workspace(context), person, not undo)
    tell("No longer hidden, unless they opted out." if undo else "Hidden.")


@commands.command()
def opt_out(
    context: typer.Context,
    user: Annotated[str, typer.Argument(help="Their account name or mail address.")],
    undo: UndoOption = False,
) -> None:
    """Record someone's own wish to be left out."""
    from findry.access.viewers import Viewer
    from findry.experts import corrections

    workspace = open_logged(context)
    corrections.opt_out(workspace, Viewer.signed_in(user) if "@" in user else workspace.viewer(user), not undo)
    tell("Opted in again." if undo else "Opted out.")


@commands.command()
def refresh(context: typer.Context) -> None:
    """Read the staff from the directory again."""
    from findry.experts import corrections

    corrections.refresh_staff(open_logged(context))


@commands.command()
def fit(
    context: typer.Context,
    topics: Annotated[Path, typer.Argument(help="An id and a topic on each line.")],
    qrels: Annotated[Path, typer.Argument(help="Judgments: a topic, a person's id and a grade.")],
) -> None:
    """Fit the weights of the ranker `merge` by expectation maximisation."""
    from findry.experts import fitting
    from findry.extract.trec import read_qrels, read_topics

    for model, weight in fitting.fit(open_logged(context), read_topics(topics), read_qrels(qrels)).items():
        show(f"{model:12} {weight:.3f}")
