"""One person: how to reach them, what they work on, and with whom."""

import numpy as np

from findry.errors import UsageError
from findry.experts.credits import WORTH, all_credits
from findry.experts.evidence import Citation, contact, evidence_for, first_copies
from findry.experts.key_phrases import key_phrases
from findry.experts.results import Activity, Colleague, Profile
from findry.index.traces import Part
from findry.search.people.roster import Roster, roster_of
from findry.search.view import View
from findry.text.syntax import passage

_RECENT, _COLLEAGUES = 5, 8
_READ_FOR_TOPICS = 150


def profile(view: View, person: str, page: slice | None = None) -> Profile | None:
    """Describe the person with this id, address or name. None for someone who is hidden, just as for a stranger.

    With a `page`, `recent` is that part of all their documents.
    """
    roster = roster_of(view.visible)
    if not roster.called(person):
        return None
    number = roster.one(person)
    identity, cited = roster.people[number], recent_work(view, roster, number)
    distinct = first_copies(view, np.array([each.row for each in cited[: 10 * _RECENT]], int))[:_RECENT]
    # In what they wrote themselves, their name is only in the signature.
    sought = passage("" if roster.output[number] else identity.name)
    (recent,) = evidence_for(view, view.highlighter(sought), [cited[page] if page else [cited[at] for at in distinct]])
    return Profile(
        **contact(view, identity),
        other_names=sorted({each.shown for each in identity.names} - {identity.name}),
        documents=len(cited),
        topics=_topics(view, roster, cited),
        recent=recent,
        colleagues=_colleagues(view, roster, number),
    )


def most_active(view: View, limit: int = 50, *, hidden: bool = False) -> list[Activity]:
    """List the most active people. With `hidden`, list those who are hidden or opted out instead."""
    if hidden and not view.viewer.is_owner:
        raise UsageError("Only the workspace's owner can list hidden people.")
    roster = roster_of(view.visible)
    order = np.argsort(-roster.output, kind="stable")
    return [
        Activity(**contact(view, roster.people[each]), documents=int(roster.output[each]))
        for each in order[roster.is_shown[order] != hidden][:limit].tolist()
    ]


def recent_work(view: View, roster: Roster, person: int) -> list[Citation]:
    """List what a person wrote or reviewed, the newest first.

    Failing that, list what mentions them, and their staff record.
    """
    theirs = roster.work_people == person
    rows, parts = roster.work_rows[theirs], roster.work_parts[theirs]
    if not len(rows):
        credits = all_credits(view, roster)
        rows, parts = credits.positions[credits.people == person], credits.parts[credits.people == person]
    parts = np.where((parts == Part.ANSWER) & roster.is_follow_up[rows], Part.QUESTION, parts)
    cited: dict[int, int | None] = {}
    for at in np.lexsort([-WORTH[parts], -rows, roster.ages(rows), np.isin(parts, [Part.TO, Part.CC])]).tolist():
        cited.setdefault(int(rows[at]), int(parts[at]))
    if (listed := roster.people[person].listed) and listed.row >= 0:
        cited.setdefault(listed.row, None)
    return [Citation(*each) for each in cited.items()]


def _topics(view: View, roster: Roster, cited: list[Citation]) -> list[str]:
    rows = [row for row, part, _ in cited if part is not None and part <= Part.QUESTION][:_READ_FOR_TOPICS]
    return key_phrases(view, (each for _, each in view.stored.each(np.array(rows, int))), roster.bearing)


def _colleagues(view: View, roster: Roster, person: int) -> list[Colleague]:
    size = len(roster.people)
    together = np.isin(roster.work_places, roster.work_places[roster.work_people == person])
    pairs = np.unique(roster.work_places[together] * size + roster.work_people[together])
    shared = np.bincount(pairs % size, minlength=size) * roster.is_shown
    shared[person] = 0
    closest = np.argsort(-shared, kind="stable")[: min(_COLLEAGUES, np.count_nonzero(shared))].tolist()
    return [Colleague(**contact(view, roster.people[each]), shared=int(shared[each])) for each in closest]
