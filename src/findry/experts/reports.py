"""What an organisation knows: by topic, by unit or place, and beside the rest of its field."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np

from findry.errors import UsageError
from findry.experts.credits import credits_in
from findry.experts.evidence import card
from findry.experts.finding import believable, inquire
from findry.experts.headcount import experts_among
from findry.experts.results import FieldComparison, Group, Person, TopicCoverage
from findry.experts.topics import LEAST_COVERAGE, Topic, find_matches
from findry.index.arrays import Floats, Ints
from findry.index.traces import Part
from findry.search.people.identities import handle_of
from findry.search.people.roster import roster_of
from findry.search.view import View

_NAMED = 5
_COMPARED_DEPTH = 5000
_WITH_ID = re.compile(r'[^\t]+\t|"?[\w.-]*\d"?[,;]')
_QUOTED_CELL = re.compile(r'".*(?:[,;]|"").*"')
_HEADINGS = ("topic", "topics", "query", "queries", "sep=")
_RISKS = {0: "nobody", 1: "one person"}


def read_topic_list(path: Path) -> list[str]:
    """Read a file with one topic on each line, or a file of topics as for `findry run`."""
    from findry.extract.tables import read_text
    from findry.extract.trec import read_topics

    lines = [line.strip(" \t,;") for line in read_text(path).split("\n")]
    lines = [line for line in lines if line and not line.startswith("# ")]
    if sum(_WITH_ID.match(line) is not None for line in lines) > len(lines) / 2:
        return list(read_topics(path).values())
    # A spreadsheet quotes a cell for its comma. Other quotes make a phrase.
    topics = [line[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(line) else line for line in lines]
    topics = [each for each in dict.fromkeys(topics) if each.strip('"').lower() not in _HEADINGS]
    if not topics:
        raise UsageError(f"{path} holds no topics. Write one on each line.")
    return topics


def coverage(view: View, topics: Iterable[str]) -> list[TopicCoverage]:
    """Count each topic's experts. The topics with the fewest come first."""
    report = []
    for topic in topics:
        inquiry, ballot = inquire(view, topic)
        experts = experts_among(inquiry, ballot)
        is_telling = (ballot.coverage >= LEAST_COVERAGE) & ~np.isin(ballot.credits.parts, [Part.TO, Part.CC])
        others = ballot.order[np.isin(ballot.order, np.setdiff1d(ballot.credits.people[is_telling], experts))]
        report.append(
            TopicCoverage(
                topic=topic,
                count=len(experts),
                risk=_RISKS.get(len(experts), ""),
                people=_cards(view, experts),
                next=next(iter(_cards(view, others[:1])), None),
            )
        )
    return sorted(report, key=lambda each: each.count)


def roll_up(view: View, topic: str, by: Literal["unit", "place"] = "unit") -> list[Group]:
    """Rank units or places by how much their people know. Those whom the staff list does not place are left out."""
    inquiry, ballot = inquire(view, topic)
    experts, members = experts_among(inquiry, ballot), defaultdict(list)
    spellings: dict[str, str] = {}
    for person in believable(inquiry, ballot, experts).tolist():
        if name := getattr(inquiry.roster.people[person].listed, by, ""):
            members[spellings.setdefault(handle_of(name).rstrip("."), name)].append(person)
    return [
        Group(
            name=name,
            experts=int(np.isin(people, experts).sum()),
            people=_cards(view, np.array(people[:_NAMED])),
        )
        for name, people in sorted(members.items(), key=lambda each: -ballot.scores[each[1]].sum())
    ]


def compare_with_field(view: View, field: View, topic: str) -> FieldComparison:
    """Compare the organisation's people with the leaders of a field.

    `field` is a view of an outside collection, such as a field's papers or a project's mailing list.
    """
    inquiry, ballot = inquire(field, topic, "words")
    leaders = experts_among(inquiry, ballot)
    ours, theirs = (_strengths(each, inquiry.topic) for each in (view, field))
    order = np.argsort(-ours, kind="stable")[: np.count_nonzero(ours)]
    best, bar = ours.max(initial=0), theirs[leaders].min() if len(leaders) else 0
    return FieldComparison(
        topic=topic,
        field_people=int(np.count_nonzero(theirs)),
        field_experts=len(leaders),
        as_good=int((ours[order] >= bar - 1e-9).sum()),
        best_rank=int((theirs > best + 1e-9).sum()) + 1 if best else None,
        best_ratio=round(float(best / theirs.max()), 3) if theirs.any() else None,
        people=_cards(view, order[:_NAMED]),
        leaders=_cards(field, leaders[:_NAMED]),
    )


def _strengths(view: View, topic: Topic) -> Floats:
    """Measure each person's work on a topic alike in any collection. A ranker's scores are relative to their own."""
    roster, matches = roster_of(view.visible), find_matches(view, topic, depth=_COMPARED_DEPTH)
    credits = credits_in(view, roster, matches.rows)
    worth = np.where(matches.coverage >= LEAST_COVERAGE, matches.coverage**3, 0)
    return np.bincount(credits.people, worth[credits.positions] * credits.weights, len(roster.people)).astype(float)


def _cards(view: View, people: Ints) -> list[Person]:
    roster = roster_of(view.visible)
    return [card(view, roster.people[each]) for each in people.tolist()]
