"""Who knows about a topic."""

import re

import numpy as np

from findry.errors import UsageError
from findry.experts.credits import credits_in
from findry.experts.evidence import Citation, card, contact, evidence_for, first_copies
from findry.experts.headcount import experts_among, is_thin
from findry.experts.profiles import recent_work
from findry.experts.rankers import ranker_named
from findry.experts.results import Expert, Experts, Person
from findry.experts.topics import LEAST_COVERAGE, read_topic, without_question
from findry.experts.votes import Ballot, Inquiry
from findry.index.arrays import Ints, Mask
from findry.index.traces import Part
from findry.search.people.given_names import GIVEN_NAMES
from findry.search.people.roster import roster_of
from findry.search.view import View
from findry.text.words import split_words

_EVIDENCE = 3
_LONGEST_NAME = 200
_READ_FOR_A_NAME = 10
_DOCUMENTS_FOR_A_NAME, _THEIR_SHARE = 100, 0.4


def inquire(view: View, topic: str, ranker: str = "default") -> tuple[Inquiry, Ballot]:
    rank = ranker_named(ranker)
    inquiry = Inquiry(view, roster_of(view.visible), read_topic(view, without_question(topic)), ranker == "default")
    return inquiry, rank(inquiry)


def find_experts(
    view: View, topic: str, *, limit: int = 10, ranker: str = "default", count: str = "default"
) -> Experts:
    """Find who knows about a topic.

    `topic` is a query, a question, a whole document or a name. `count` names a rule of `headcount`.
    """
    if limit < 0:
        raise UsageError("The limit cannot be negative.")
    inquiry, ballot = inquire(view, topic, ranker)
    experts = experts_among(inquiry, ballot, count)
    asked, named = inquiry.topic.query, _called(view, topic)
    corrected = asked.text if asked.corrected_from and not named else ""
    if named := _called(view, corrected) if corrected else named:
        people = [_by_name(inquiry, each) for each in named[:limit]]
        return Experts(count=len(named), people=people, by_name=True, corrected=corrected)
    shown = believable(inquiry, ballot, experts)[:limit].tolist()
    cited = [_cited(inquiry, ballot, each) for each in shown]
    evidence = evidence_for(view, inquiry.highlighter, (_distinct(view, each) for each in cited))
    holders = inquiry.title_holders if ballot.roles is not None else ()
    people = [
        Expert(
            **contact(view, inquiry.roster.people[person]),
            evidence=hits,
            documents=len(theirs),
            is_expert=person in experts,
            by_title=person in holders,
            score=round(float(ballot.shares[person]), 4) if view.viewer.is_owner else None,
        )
        for person, theirs, hits in zip(shown, cited, evidence, strict=True)
        if hits or person in holders
    ]
    return Experts(
        count=len(experts), people=people, is_thin=bool(people) and is_thin(ballot, experts), corrected=corrected
    )


def believable(inquiry: Inquiry, ballot: Ballot, experts: Ints) -> Ints:
    """Return the people worth showing, the best first: the experts, and those whose evidence is on the whole topic."""
    credits = ballot.credits
    # An address that nothing was ever written from, and that mail on the topic only goes to, is mostly a list.
    is_person = (credits.parts != Part.TO) | (inquiry.roster.output[credits.people] > 0)
    known = [credits.people[is_person & _is_on_topic(inquiry, ballot)], experts]
    if ballot.roles is not None:
        known.append(inquiry.title_holders)
    shown = ballot.order[np.isin(ballot.order, np.concatenate(known))]
    return shown[np.argsort(~np.isin(shown, experts), kind="stable")]


def _is_on_topic(inquiry: Inquiry, ballot: Ballot) -> Mask:
    is_strict = ballot.roles is not None and not inquiry.topic.is_passage
    return ballot.coverage >= inquiry.matches.enough * is_strict


def expert_documents(view: View, topic: str, person: str, page: slice) -> Expert | None:
    """Return one person with a page of the documents that `find_experts` counts for them."""
    inquiry, ballot = inquire(view, topic)
    if not inquiry.roster.called(person):
        return None
    number = inquiry.roster.one(person)
    cited = _cited(inquiry, ballot, number)
    (evidence,) = evidence_for(view, inquiry.highlighter, [cited[page]])
    is_expert = number in experts_among(inquiry, ballot)
    return Expert(
        **contact(view, inquiry.roster.people[number]), evidence=evidence, documents=len(cited), is_expert=is_expert
    )


def people_called(view: View, query: str) -> list[Person]:
    """Find those whose name, address or id a query is: the cards to show above its results."""
    return [card(view, roster_of(view.visible).people[each]) for each in _called(view, query)]


def _called(view: View, query: str) -> list[int]:
    """Return the people whom a query names.

    One word may be a subject as well as a given name, a surname or an account. It is a name if those who bear it have a
    part in many of the documents that have it.
    """
    if len(query) > _LONGEST_NAME:
        return []
    roster, name = roster_of(view.visible), query.strip().removeprefix("who is ").removeprefix("Who is ").strip(' ?"“”')
    named = roster.called(name)
    if not name.replace("-", "").replace("'", "").isalpha():
        return named
    if not (named := list(dict.fromkeys(named + roster.bearing(name)))):
        return []
    rows = view.visible.top([view.visible.words.phrase("body", split_words(name))], _DOCUMENTS_FOR_A_NAME)[0].subjects
    credits = credits_in(view, roster, rows)
    theirs = np.unique(credits.positions[np.isin(credits.people, named)])
    is_name = len(theirs) >= _THEIR_SHARE * len(rows) or _is_written_as_a_name(view, name, rows)
    return named if is_name else []


def _is_written_as_a_name(view: View, word: str, rows: Ints) -> bool:
    """Tell a common given name that documents never write in lower case, unlike `mark` and `frank`."""
    lowered = re.compile(rf"(?<![\w@./]){re.escape(word.lower())}(?![\w@]|\.\w)")
    documents = view.stored.read(rows[:_READ_FOR_A_NAME]).values() if word.lower() in GIVEN_NAMES else None
    return documents is not None and not any(lowered.search(each.text) for each in documents)


def _by_name(inquiry: Inquiry, person: int) -> Expert:
    identity, cited = inquiry.roster.people[person], recent_work(inquiry.view, inquiry.roster, person)
    (evidence,) = evidence_for(inquiry.view, inquiry.highlighter, [cited[:_EVIDENCE]])
    return Expert(**contact(inquiry.view, identity), evidence=evidence, documents=len(cited), is_expert=True)


def _cited(inquiry: Inquiry, ballot: Ballot, person: int) -> list[Citation]:
    """List a person's documents on the topic, the most telling first."""
    is_theirs = ballot.credits.people == person
    is_on_topic = is_theirs & _is_on_topic(inquiry, ballot)
    theirs = np.flatnonzero(is_on_topic if is_on_topic.any() else is_theirs & (ballot.coverage > LEAST_COVERAGE))
    theirs = theirs[np.argsort(-ballot.votes[theirs], kind="stable")]
    theirs = theirs[np.sort(np.unique(ballot.rows[theirs], return_index=True)[1])]
    return list(map(Citation, *(each[theirs].tolist() for each in (ballot.rows, ballot.credits.parts, ballot.starts))))


def _distinct(view: View, cited: list[Citation]) -> list[Citation]:
    rows = np.array([each.row for each in cited[: 10 * _EVIDENCE]], np.int64)
    return [cited[at] for at in first_copies(view, rows)[:_EVIDENCE]]


def run_experts(view: View, topic: str, depth: int = 1000, ranker: str = "default") -> dict[str, float]:
    """Return scores by person's id, the best first. For anyone but the owner, they only restate the order."""
    inquiry, ballot = inquire(view, topic, ranker)
    named = _called(view, topic)
    order = (named or ballot.order.tolist())[:depth]
    scores = ballot.shares[order] if view.viewer.is_owner and not named else 1 / np.arange(1, len(order) + 1)
    return {inquiry.roster.people[each].id: score for each, score in zip(order, scores.tolist(), strict=True)}
