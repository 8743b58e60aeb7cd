"""Commands about people, and other things than documents."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from findry.cli import people
from findry.cli.people import show_evidence, show_person
from findry.cli.shared import AsOption, JsonOption, open_view, show, show_json
from findry.errors import UsageError
from findry.text.display import counted, tell

if TYPE_CHECKING:
    from findry.experts.results import Person
    from findry.search.view import View

commands = typer.Typer()
commands.add_typer(people.commands, name="people")
_RANKERS = "default, words, votes, documents, pdd, home-pages, key-pages, class or merge."


class Grouping(StrEnum):
    UNIT = "unit"
    PLACE = "place"


@commands.command()
def experts(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="TOPIC", help="Words, a question or a name.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A whole document as the topic: who should review it?"),
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many people to show.")] = 10,
    user: AsOption = None,
    ranker: Annotated[str, typer.Option(metavar="NAME", help=_RANKERS)] = "default",
    count: Annotated[
        str,
        typer.Option(metavar="RULE", help="How to count experts: default, number:3, average:0.8, top:10, score:0.5."),
    ] = "default",
    by: Annotated[Grouping | None, typer.Option(help="Roll people up to their units or places.")] = None,
    field: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Compare with the outside collection in this workspace.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find who knows about a topic, with the documents that show it."""
    from findry.experts.finding import find_experts

    if bool(words) == bool(file):
        raise UsageError("Give either a topic or --file.")
    if (by and field) or ((by or field) and (ranker, count) != ("default", "default")):
        raise UsageError("--by and --field go with neither each other, nor --ranker or --count.")
    view, topic = open_view(context, user), _text_of(file) if file else " ".join(words or ())
    if by:
        return _roll_up(view, topic, by, limit, as_json)
    if field:
        return _compare(view, topic, field, as_json)
    found = find_experts(view, topic, limit=limit, ranker=ranker, count=count)
    if as_json:
        return show_json(found)
    for number, person in enumerate(found.people, 1):
        marks = ["expert" if person.is_expert and not found.by_name else "", counted(person.documents, "document")]
        show_person(f"{number:>2}. ", person, *marks, "by job title" * person.by_title)
        show_evidence(person.evidence)
        show()
    if found.corrected:
        tell(f"Showing results for: {found.corrected}")
    if found.by_name:
        return tell("For more: findry people show ID")
    if found.is_thin and found.count:
        tell("The evidence is thin. Read it before you rely on a name.")
    return tell(counted(found.count, "expert") if found.count else "Nobody is an expert on this")


def _text_of(path: Path) -> str:
    from findry.experts.topics import TOPIC_CHARACTERS
    from findry.extract.blob import Blob
    from findry.extract.dispatch import extract

    with path.open("rb") as stream:
        document = next(extract(Blob(stream, path.name, path.resolve().as_uri(), "")), None)
    if document is None or not document.text.strip():
        raise UsageError(f"{path} has no text to go by: {(document and document.problem) or 'it is empty'}.")
    return f"{document.title}\n{document.text}"[:TOPIC_CHARACTERS]


def _roll_up(view: "View", topic: str, by: Grouping, limit: int, as_json: bool) -> None:
    from findry.experts.reports import roll_up

    groups = roll_up(view, topic, by.value)[:limit]
    if as_json:
        show_json({"groups": groups})
        return
    for number, group in enumerate(groups, 1):
        show(f"{number:>2}. {group.name} · {counted(group.experts, 'expert')}\n    {_names(group.people)}")
    if not groups:
        tell(f"Nobody who knows of this has a {by} in the staff list.")


def _compare(view: "View", topic: str, folder: Path, as_json: bool) -> None:
    from findry.access.viewers import OWNER
    from findry.experts.reports import compare_with_field
    from findry.workspace import Workspace

    with Workspace(folder, create=False) as outside:
        found = compare_with_field(view, outside.view(OWNER), topic)
    if as_json:
        show_json(found)
        return
    show(f"The field: {counted(found.field_experts, 'expert')} among {found.field_people:,}. {_names(found.leaders)}")
    show(f"Here: {found.as_good:,} as strong as those. {_names(found.people)}")
    if found.best_rank and found.best_ratio is not None:
        show(f"The best here would rank {found.best_rank:,} there, with {found.best_ratio:.0%} of its best's evidence.")


def _names(people: "list[Person]") -> str:
    return ", ".join(each.name for each in people)


@commands.command()
def coverage(
    context: typer.Context,
    topics: Annotated[Path, typer.Argument(help="A file with a topic on each line.")],
    user: AsOption = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a sheet.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show where knowledge rests on one person, or on none."""
    from findry.experts.reports import coverage, read_topic_list
    from findry.extract.tables import csv_lines

    report = coverage(open_view(context, user), read_topic_list(topics))
    rows = [
        (each.topic, str(each.count), each.risk, _names(each.people), each.next.name if each.next else "")
        for each in report
    ]
    headings = ("Topic", "Experts", "Risk", "Who", "Next best")
    if as_json:
        show_json({"topics": report})
    elif as_csv:
        sys.stdout.writelines(csv_lines([headings, *rows]))
    else:
        from findry.evaluation.rendering import Section, Table, as_text

        none, one = (sum(each.count == number for each in report) for number in (0, 1))
        summary = f"Of {counted(len(report), 'topic')}, nobody is an expert on {none:,}, and one person on {one:,}."
        show(as_text([Section("Coverage", [summary], tables=[Table(headings, rows)])]))


@commands.command()
def entities(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="QUERY")],
    kind: Annotated[str | None, typer.Option(metavar="NAME", help="Only this list of [people.entities].")] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many to show.")] = 10,
    user: AsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the wells, customers, projects or other listed things that a query's documents speak of."""
    from findry.experts.entities import find_entities

    view = open_view(context, user)
    if not view.visible.settings.people.get("entities"):
        raise UsageError('No list is set. Add one to findry.toml, such as [people.entities.wells] file = "wells.csv".')
    found = find_entities(view, " ".join(words), kind=kind, limit=limit)
    if as_json:
        show_json(found)
        return
    for number, entity in enumerate(found.entities, 1):
        about = [entity.name, entity.kind, counted(entity.documents, "document"), entity.url]
        show(f"{number:>2}. {' · '.join(filter(None, about))}")
        show_evidence(entity.evidence)
        show()
    tell(counted(found.total, "result") if found.total else "No results")
