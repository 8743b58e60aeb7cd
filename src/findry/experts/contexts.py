"""Crediting a mention or a stated role by its own block, and not by the rest of its document."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from findry.experts.credits import Credits
from findry.experts.overlap import Overlap
from findry.experts.topics import LEAST_COVERAGE, Matches, Topic
from findry.index.arrays import Floats, Ints, Mask
from findry.index.columns import location
from findry.index.engines.protocol import all_of, any_of
from findry.index.lru import LruCache
from findry.index.roles import READ_CHARACTERS, ROLE_WORD, Statement, statements_in
from findry.index.traces import Part
from findry.model import Document
from findry.search.highlighting import Highlighter
from findry.search.people.roster import Roster
from findry.search.view import View
from findry.text.blocks import block_at, blocks_of, text_of
from findry.text.words import ENGLISH, LATIN_STEMMERS

_READ_FOR_MENTIONS, _READ_FOR_ROLES = 20, 30
_REMEMBERED_DOCUMENTS = 300
_SHORT_WORDS = 60
"""A document of so few words is about one thing throughout."""
_MOST_BLOCKS, _BLOCKS_UNDER_HEADING = 40, 8
_ONLY_IN_TITLE = 0.4
_ROLE_COVERAGE = 0.8
_NAMING_WORDS = 8
_NO_SUBJECT = re.compile(
    rf"{ROLE_WORD.pattern}|\b(?:readme|index|md|txt|html?|overview|current|technical|tech"
    r"|team|project|department|committee|guild|sig|wg|(?:working |special interest )?group)s?\b",
    re.IGNORECASE,
)
"""Words that say what kind of role, page or group it is, and so do not narrow what the role is for."""
_FORMER = re.compile(r"\b(?:emerit\w+|former|past|previous|alumni|retired|archived?|candidates?|testdata)\b", re.I)


@dataclass(frozen=True)
class Placed:
    """Credits, with what their place in the document adds."""

    credits: Credits
    coverage: Floats
    """The share of the topic that stands near each."""
    starts: Ints
    """Where each is in its document's text, or -1 for the whole."""


class Page:
    """One document, with what the topic makes no difference to."""

    def __init__(self, document: Document) -> None:
        self.document, self.blocks = document, blocks_of(document)
        self.language = document.language if document.language in LATIN_STEMMERS else ENGLISH

    def text(self, index: int) -> str:
        return text_of(self.document, self.blocks, index)

    @cached_property
    def above(self) -> list[tuple[str, ...]]:
        """For each block, the list items and headings that it stands under, the nearest first."""
        found, open_ = [], list[tuple[int, tuple[str, ...]]]([(0, ())])
        for index, block in enumerate(self.blocks):
            depth = block.level if block.kind == "heading" else 10 + block.level * (block.kind == "item")
            while len(open_) > 1 and open_[-1][0] >= depth:
                open_.pop()
            found.append(open_[-1][1])
            if block.kind in ("heading", "item"):
                open_.append((depth, (self.text(index), *open_[-1][1])))
        return found

    @cached_property
    def roles(self) -> list[tuple[Statement, list[tuple[str, ...]]]]:
        """Each current role, with the lists of what it may be for: from the nearest label to the furthest."""
        path = tuple(location(self.document).split("/")[::-1])
        titles: tuple[str, ...] = (self.document.title,) if self.document.title else ()
        if self.document.type == "record":
            titles, path = (*titles, self.document.name), ()
        found = []
        for each in statements_in(self.document):
            above = self.above[block_at(self.blocks, each.start)] if each.start >= 0 and self.blocks else ()
            # A row is named by its short cells. The long ones describe it, and come last.
            cells = each.subject.split("\t")
            long = [cell for cell in cells if len(cells) > 1 and len(cell.split()) > _NAMING_WORDS]
            near = [label for label in (*cells, *above) if label not in titles and label not in long]
            if not _FORMER.search(" ".join([*above, *path])):
                found.append((each, [(*near, *titles, *long), (*near, *path)]))
        return found


def placed_credits(
    view: View, roster: Roster, topic: Topic, matches: Matches, credits: Credits, highlighter: Highlighter
) -> Placed:
    """Keep the mentions that stand near the topic, and add the roles that are for it."""
    rows, is_mention = matches.rows, credits.parts == Part.MENTION
    is_on_topic = matches.coverage >= LEAST_COVERAGE * (not topic.is_passage)
    is_short = view.visible.column("words", rows) <= _SHORT_WORDS
    mentioning = np.unique(credits.positions[is_mention])
    is_alone = np.bincount(credits.positions[is_mention], minlength=len(rows)) == 1
    is_whole = is_short & is_alone
    mentioning = mentioning[(is_on_topic & ~is_whole)[mentioning]][:_READ_FOR_MENTIONS]
    stated = roster.census.credits.take(rows)
    stating = np.unique(stated.owners[stated.values["part"] == Part.OWNER])
    stating = stating[matches.coverage[stating] >= _ROLE_COVERAGE][: _READ_FOR_ROLES * (not topic.is_passage)]
    pages = _pages(view, roster, rows[np.union1d(mentioning, stating)])

    overlaps = {each: topic.overlap(each) for each in {page.language for page in pages.values()}}
    found: dict[tuple[int, int], tuple[int, float, float, int]] = {}
    for position in mentioning.tolist():
        if page := pages.get(row := int(rows[position])):
            here = np.flatnonzero(is_mention & (credits.positions == position))
            weights = dict(zip(credits.people[here].tolist(), credits.weights[here].tolist(), strict=True))
            near = _mentions(page, row, roster, list(weights), overlaps[page.language], highlighter, topic.is_passage)
            for person, (coverage, worth, start) in near.items():
                found[position, person] = Part.MENTION, weights[person] * worth, coverage, start
    for position in stating.tolist():
        if page := pages.get(int(rows[position])):
            for person, (worth, coverage, start) in _roles(page, roster, overlaps[page.language]).items():
                found[position, person] = Part.OWNER, worth, coverage, start

    kept = credits.only((~is_mention | is_whole[credits.positions]) & ~_edited_in_passing(view, topic, rows, credits))
    positions, people, parts, weights_, coverage_, starts = (
        np.array([(*key, *value) for key, value in found.items()], float).reshape(-1, 6).T
    )
    added = Credits(positions.astype(np.int64), people.astype(np.int64), parts.astype(np.int64), weights_)
    return Placed(
        kept + added,
        np.append(matches.coverage[kept.positions], coverage_),
        np.append(np.full(len(kept.people), -1), starts.astype(np.int64)),
    )


def _edited_in_passing(view: View, topic: Topic, rows: Ints, credits: Credits) -> Mask:
    """Tell the last editors of documents not named for the topic, who most likely changed some other part."""
    is_editor: Mask = credits.parts == Part.EDITOR
    if topic.is_passage or not topic.weights or not is_editor.any():
        return np.zeros(len(is_editor), bool)
    words = view.visible.words.widened(topic.query.alternatives)
    named = all_of(any_of(words.word(field, word) for field in ("title", "url")) for word in topic.weights)
    return np.isin(rows[credits.positions], view.visible.matches(named), invert=True) & is_editor


def _pages(view: View, roster: Roster, rows: Ints) -> dict[int, Page]:
    recent = roster.remember(Page, lambda: LruCache[Page](_REMEMBERED_DOCUMENTS))
    pages = {row: page for row in rows.tolist() if (page := recent.get(row))}
    unread = np.array([row for row in rows.tolist() if row not in pages], np.int64)
    for row, document in view.stored.read(unread).items():
        pages[row] = Page(document)
        if len(document.text) <= READ_CHARACTERS:
            recent.put(row, pages[row])
    return pages


def _mentions(
    page: Page, row: int, roster: Roster, people: list[int], overlap: Overlap, marker: Highlighter, is_passage: bool
) -> dict[int, tuple[float, float, int]]:
    """Find who is named near the topic. Each has the share of it that is near, a weight, and the place."""
    title = page.document.title
    in_title = overlap.coverage(title)
    # A document with the topic in its title is about it throughout.
    best = dict.fromkeys(people if in_title >= _ROLE_COVERAGE else (), (in_title, _ONLY_IN_TITLE, -1))
    best = {person: each for person, each in best.items() if roster.is_at_home(person, row) or len(people) < 3}
    for index in _blocks_on_topic(page, marker):
        block, text = page.blocks[index], page.text(index)
        said = roster.finder.contexts(text, people)
        linked = f"{text} {' '.join(each.url for each in block.links)}".lower() if block.links or "@" in text else ""
        for person in people:
            is_addressed = bool(linked) and any(
                each.address in linked for each in roster.people[person].aliases if each.address
            )
            if not (is_addressed or person in said):
                continue
            # In a table of many organisations' people, a name alone may well be a namesake's.
            if block.kind == "row" and not (is_addressed or roster.is_at_home(person, row)):
                continue
            own = text if block.kind == "row" else said.get(person, text)
            coverage = overlap.coverage(own, title, *page.above[index])
            worth = 1.0 if is_passage else coverage**3
            if coverage > LEAST_COVERAGE * (not is_passage) and worth > best.get(person, (0, 0))[1]:
                best[person] = coverage, worth, block.start
    return best


def _blocks_on_topic(page: Page, marker: Highlighter) -> Iterator[int]:
    """Yield the blocks that have most words of the topic, and the first of those under a heading that has some."""
    marked = defaultdict(set)
    for start, word, weight in marker.weighted_marks(page.document.text[:READ_CHARACTERS], page.language):
        marked[block_at(page.blocks, start)].add((word, weight))
    for index in sorted(marked, key=lambda each: -sum(weight for _, weight in marked[each]))[:_MOST_BLOCKS]:
        yield index
        if page.blocks[index].kind == "heading":
            under = range(index + 1, min(index + 1 + _BLOCKS_UNDER_HEADING, len(page.blocks)))
            yield from (each for each in under if page.text(index) in page.above[each])


def _roles(page: Page, roster: Roster, overlap: Overlap) -> dict[int, tuple[float, float, int]]:
    """Find who has a role for the topic. Each has a weight, the share of the topic that it is for, and a place."""
    best: dict[int, tuple[float, float, int]] = {}
    fits: dict[tuple[str, ...], tuple[float, float]] = {}
    for statement, subjects in page.roles:
        for labels in subjects:
            if labels not in fits:
                fits[labels] = _subject_fit(labels, overlap)
            fit, coverage = fits[labels]
            person = roster.signed(statement.name, statement.handle) if fit else None
            if person is not None and fit * statement.worth > best.get(person, (0,))[0]:
                best[person] = fit * statement.worth, coverage, statement.start
    return best


def _subject_fit(labels: tuple[str, ...], overlap: Overlap) -> tuple[float, float]:
    """Measure how nearly a role is for just this topic, and return that with the share of the topic that it has.

    Each other word between the role and the topic narrows the role: the lead of `Billing / Refunds` owns only a part
    of billing.
    """
    found, between = frozenset[str](), 0.0
    for label in labels:
        words, others = overlap.read(_NO_SUBJECT.sub(" ", label))
        words |= overlap.read(label)[0]
        found |= words
        if (coverage := overlap.share(found)) >= _ROLE_COVERAGE:
            return coverage**2 * (len(found) / (len(found) + others)) ** 0.5 / (1 + between), coverage
        between += min(others, 3)
    return 0, 0
