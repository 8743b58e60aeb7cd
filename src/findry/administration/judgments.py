"""Judgments of results, and measuring and tuning by them. They are keyed by query, source and id."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec

from findry.administration import thumbs
from findry.administration.queries import Key, click_grades
from findry.administration.query_log import normalised
from findry.core import Core
from findry.errors import NoSuchDocument, UsageError
from findry.evaluation.judged import Judged, write_judged
from findry.evaluation.pages import qualified_id
from findry.extract.trec import decoded_id
from findry.identity import audit
from findry.search.view import View
from findry.store.entries import read_entries, write_entry
from findry.text.syntax import parse

if TYPE_CHECKING:
    from findry.evaluation.report import Report
    from findry.evaluation.tuning import Tuning

_KIND = "judgment"
_LONGEST_QUERY = 300
GRADES = {0: "Wrong", 1: "Useful", 2: "The answer"}


@dataclass
class Judgment:
    query: str
    source: str
    id: str
    grade: int | None
    """0 is wrong, 1 useful, and 2 the answer. None takes a judgment back."""


def judge(workspace: Core, view: View, given: list[Judgment]) -> None:
    for each in given:
        if each.grade not in (None, *GRADES) or not 0 < len(normalised(each.query)) <= _LONGEST_QUERY:
            raise UsageError(f"A judgment has a query of up to {_LONGEST_QUERY} characters, and a grade of 0, 1 or 2.")
        parse(each.query)
        if view.stored.row_of(each.source, each.id) is None:
            raise NoSuchDocument
    queries = ", ".join(dict.fromkeys(each.query for each in given))
    with audit.recording(workspace, "judge", queries), workspace.catalog.begin() as connection:
        for each in given:
            key = msgspec.json.encode([normalised(each.query), each.source, each.id]).decode()
            write_entry(connection, _KIND, key, each.grade)


def judgments(workspace: Core, view: View) -> list[Judgment]:
    """List the judgments whose document the viewer may read now. The others wait for it to come back."""
    with workspace.catalog.connect() as connection:
        stored = read_entries(connection, _KIND).items()
    entered = {msgspec.json.decode(key, type=tuple[str, str, str]): int(grade) for key, grade in stored}
    # An administrator's judgment overrules the thumbs.
    found = (Judgment(*key, grade) for key, grade in sorted((thumbs.grades(workspace) | entered).items()))
    return [each for each in found if view.stored.row_of(each.source, each.id) is not None]


def grades_by_query(workspace: Core, view: View, *, clicks: bool) -> dict[str, dict[Key, int]]:
    """Return the grades of each query that has a right answer. A person's judgment overrules the clicks."""
    graded = click_grades(workspace, view) if clicks else {}
    for each in judgments(workspace, view):
        graded.setdefault(each.query, {})[each.source, each.id] = each.grade or 0
    return {query: grades for query, grades in sorted(graded.items()) if any(grades.values())}


def export(view: View, graded: Mapping[str, Mapping[Key, int]], folder: Path) -> None:
    """Write judgments as a test collection, which `findry evaluate` and `findry tune` read."""

    def name_of(source: str, document_id: str) -> str:
        others = (each for each in view.visible.source_names if each != source)
        is_shared = any(view.stored.row_of(each, document_id) is not None for each in others)
        return decoded_id(qualified_id(source, document_id) if is_shared else document_id)

    if not graded:
        raise UsageError("No query has a right answer yet. Judge some results first.")
    topics = {str(number): query for number, query in enumerate(graded, 1)}
    qrels = {
        topic: {name_of(*key): grade for key, grade in sorted(graded[query].items(), key=lambda each: each[1])}
        for topic, query in topics.items()
    }
    write_judged(folder, Judged(topics, qrels, {}, []))


@contextmanager
def _collection(workspace: Core, view: View, clicks: bool) -> Iterator[Path]:
    with TemporaryDirectory(dir=workspace.layout.data) as folder:
        export(view, grades_by_query(workspace, view, clicks=clicks), Path(folder))
        yield Path(folder)


def evaluate_judged(workspace: Core, view: View, *, clicks: bool) -> "Report":
    from findry.evaluation.lab import evaluate

    with _collection(workspace, view, clicks) as folder:
        return evaluate(workspace, folder, viewer=view.viewer, depth=50)


def tune_judged(workspace: Core, view: View, *, clicks: bool) -> "Tuning":
    from findry.evaluation.lab import open_testbed
    from findry.evaluation.tuning import tune

    with _collection(workspace, view, clicks) as folder, open_testbed(workspace, folder, None, (), view.viewer) as bed:
        return tune(workspace, bed)
