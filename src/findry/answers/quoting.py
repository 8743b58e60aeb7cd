"""The answer that needs no language model: the best window for each part of a question, or a few words of summary."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from findry.answers.checking import disagreements
from findry.answers.choosing import QUOTED_WORDS, Choice
from findry.answers.excerpts import EVIDENCE_WORDS, Excerpt, evidence_windows, joined
from findry.answers.gathering import Evidence, gather, gather_within
from findry.answers.results import Answer
from findry.answers.windows import Window, Windows
from findry.index.arrays import Ints
from findry.search.view import View


@dataclass(frozen=True)
class Found:
    quoted: list[Excerpt]
    passages: list[Excerpt]
    """Best first."""

    @cached_property
    def disagreeing(self) -> list[Excerpt]:
        return disagreements(self.quoted, self.passages)

    def answer(self) -> Answer:
        return Answer(
            answer="\n…\n".join(each.text for each in self.quoted) or None,
            citations=[each.citation() for each in self.quoted],
            passages=[each.passage() for each in self.passages],
            kind="quotation" if self.quoted else "none",
            disagreements=[each.citation() for each in self.disagreeing],
        )


class Finder:
    """Finds evidence for one viewer, in the whole workspace or in the documents at `rows`."""

    def __init__(self, view: View, rows: Ints | None = None) -> None:
        self._view, self._rows = view, rows
        self._choices: dict[tuple[str, frozenset[str]], Choice | None] = {}

    def find(self, searches: Sequence[str], *, without: Collection[str] = (), words: int = EVIDENCE_WORDS) -> Found:
        """Find a quotation and passages for some searches, which share the words that are allowed for each."""
        if self._rows is not None and not any(searches):
            return _summary(gather_within(self._view, "", self._rows, without=without), words)
        choices = list(filter(None, (self._choice(each, frozenset(without)) for each in searches)))
        lists = [
            joined(each.evidence, evidence_windows(each.windows, each.probabilities, words // len(choices)))
            for each in choices
        ]
        quoted: list[Excerpt] = []
        for choice, passages in zip(choices, lists, strict=True):
            share = QUOTED_WORDS // len(choices) - (len(choices) > 1)
            quoted += _current(choice, choice.quotation(share, is_asked_for=self._rows is not None), passages, share)
        return Found(_distinct(quoted), _distinct([each for tier in zip_longest(*lists) for each in tier if each]))

    def _choice(self, search: str, without: frozenset[str]) -> Choice | None:
        known = self._choices.get((search, frozenset()))
        if known and all(each.source not in without for each in known.evidence.readings):
            return known
        if (search, without) not in self._choices:
            if self._rows is None:
                evidence = gather(self._view, search, without=without)
            else:
                evidence = gather_within(self._view, search, self._rows, without=without)
            self._choices[search, without] = Choice(evidence) if evidence.sentences else None
        return self._choices[search, without]


def _current(choice: Choice, windows: list[Window], passages: list[Excerpt], words: int) -> list[Excerpt]:
    """Quote the windows, unless a later document says the same with other figures. Mail does not overrule one."""
    best, time = joined(choice.evidence, windows), choice.evidence.query.time
    later = [
        each
        for each in (disagreements(best, passages) if not time or time.wants_latest else ())
        if each.reading.is_later_than(best[0].reading) and not choice.features["shelved"][each.first]
        if best[0].reading.document.mail or not each.reading.document.mail
    ]
    if not later:
        return best
    latest = max(later, key=lambda each: each.reading.time)
    own = np.where(choice.matches.owners == latest.sentences[0].owner, choice.probabilities, -1)
    own[latest.first] = own[own > 0].sum()
    return joined(choice.evidence, choice.windows.quotation(own, words))


def _distinct(excerpts: list[Excerpt]) -> list[Excerpt]:
    """Leave out those that an earlier one holds."""
    kept: list[Excerpt] = []
    for each in excerpts:
        if not any(each.reading.row == other.reading.row and each.quote in other.quote for other in kept):
            kept.append(each)
    return kept


def _summary(evidence: Evidence, words: int) -> Found:
    """Quote how a document opens, or a thread's first and last messages. The passages are spread over all of it."""
    if not evidence.sentences:
        return Found([], [])
    windows, owners, starts = Windows(evidence), evidence.column("owner"), evidence.column("start")
    parents = evidence.column("parent")
    below = starts - np.where(parents >= 0, starts[parents], 0)
    # The opening of a section says most about it.
    worth = evidence.column("words") * (np.exp(-below / 400) + np.exp(-starts / 800) + 0.05)
    ends = dict.fromkeys(owners[[0, -1]].tolist())
    opening = (
        windows.best(np.where(owners == each, worth / (starts + 200), -1), (QUOTED_WORDS - 1) // len(ends))
        for each in ends
    )
    quoted = [Excerpt(evidence, each.first, each.end) for each in opening if each]
    passages = joined(evidence, evidence_windows(windows, worth, words))
    return Found(quoted, sorted(passages, key=lambda each: each.first))
