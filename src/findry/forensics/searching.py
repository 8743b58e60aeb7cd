"""Every match, in the order of time: nothing is ranked away or folded."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice, product

import msgspec
import numpy as np
from msgspec import Struct

from findry.access.viewers import OWNER, Viewer
from findry.core import Core
from findry.errors import Busy, UsageError
from findry.forensics import scopes
from findry.forensics.dates import span, timeline, within
from findry.forensics.gaps import document_gaps, source_gaps
from findry.forensics.investigations import open_to
from findry.forensics.matching import exact_query, excluded_words, matching_rows
from findry.forensics.people import People, shown
from findry.forensics.results import Exchange, Findings, Gap, Match, MatchText
from findry.forensics.scopes import Scope, carriers, dates_of
from findry.identity import audit
from findry.index.arrays import Ints, Mask
from findry.index.columns import NO_DATE
from findry.model import Document
from findry.search.ranking.texts import Place
from findry.search.results import moment
from findry.search.snippets import snippet_at
from findry.search.view import View
from findry.search.visibility.stored import shown_title
from findry.store.database import batches
from findry.text.syntax import passage

_MOST_EXCHANGES, _MOST_GAPS = 100, 100
_BATCH = 200
_ENDS = ("sender",), ("to", "cc")


class Criteria(Struct, frozen=True, kw_only=True, omit_defaults=True):
    query: str = ""
    """All its words are required. If it is empty, everything in scope matches."""
    people: Sequence[str] = ()
    """Addresses or names, of whom at least one wrote or received each match."""
    correspondents: Sequence[str] = ()
    """Further people, of whom every one wrote or received each match."""
    after: str = ""
    before: str = ""
    investigation: str = ""
    """Search in its scope, instead of in what the viewer may read."""


class ForensicSearch:
    def __init__(
        self, workspace: Core, viewer: Viewer, criteria: Criteria, *, actor: str = "", purpose: str = "search"
    ) -> None:
        """Run the search. It goes into the audit log, under `actor` and `purpose`, before anything is read."""
        asked = msgspec.json.encode(criteria).decode()
        with audit.reading(workspace, f"forensic {purpose}", f"as {viewer.name}: {asked}", actor):
            self._search(workspace, viewer, criteria)

    def _search(self, workspace: Core, viewer: Viewer, criteria: Criteria) -> None:
        self.workspace, self.criteria, self._viewer = workspace, criteria, viewer
        query, bounds = exact_query(criteria.query), span(criteria.after, criteria.before)
        self.excluded = excluded_words(query)
        self._scope = scope = self._find_scope()
        whole, rows = scope.whole, scope.rows
        dates = dates_of(whole, rows)
        is_wanted = np.ones(len(rows), bool)
        if scope.term:
            is_wanted = np.isin(carriers(whole, rows), carriers(whole, matching_rows(whole, scope.term)))
        is_on_term = is_wanted.copy()
        if query.conditions:
            is_wanted &= np.isin(rows, matching_rows(whole, query))
        is_dated = within(dates, scope.dates) & within(dates, bounds)
        self.view = View(whole.restricted_to(rows[is_on_term & within(dates, scope.dates)], viewer))
        """All that the search may show. For an investigator, it is the only way to read anything."""
        is_theirs = self._involving(rows)
        chosen = np.flatnonzero(is_wanted & is_theirs & is_dated)
        # Rows alone would not do: a message gets a new one when only a hidden header changes.
        own, messages = rows[chosen], carriers(whole, rows[chosen])
        order = chosen[np.lexsort([own, own != messages, messages, whole.column("item", own), dates[chosen]])]
        self.rows, self._dates = rows[order], dates[order]
        # An investigator's own words must not tell them what is in something that they may not read.
        self._unjudged = rows[(is_on_term if scope.term else is_wanted & is_theirs) & ~is_dated & (dates == NO_DATE)]
        # Where the text of a file is missing, so may be its author.
        may_be_theirs = is_theirs | ~whole.is_mail(rows) | bool(scope.term)
        self._searched = rows[may_be_theirs & (is_dated | (dates == NO_DATE))]
        words = [*query.words, *(scope.term.words if scope.term else ())]
        self.highlighter = self.view.highlighter(passage(" ".join(words)) if scope.term else query)

    def _involving(self, rows: Ints) -> Mask:
        """Tell which rows the people who were asked for wrote or received, and note who they were taken to be."""
        people, messages = People(self.view), carriers(self._scope.whole, rows)
        either, every = people.find(self.criteria.people), people.find(self.criteria.correspondents)
        self.people = [each.identified for each in (*either, *every)]
        required = [np.concatenate([each.rows for each in either])] if either else []
        is_theirs = np.ones(len(rows), bool)
        for named in (*required, *(each.rows for each in every)):
            # An attachment has the people of its message, and may have its own: a forwarded message does.
            is_theirs &= np.isin(messages, named) | np.isin(rows, named)
        return is_theirs

    @property
    def shows_all_headers(self) -> bool:
        """Whether this is an investigator's search or the owner's."""
        return self.view.visible.own_addresses is None

    def _find_scope(self) -> Scope:
        if not (name := self.criteria.investigation):
            return scopes.own_scope(self.workspace.view(self._viewer).visible)
        if not (found := open_to(self.workspace, self._viewer).get(name)):
            raise UsageError(f"You have no investigation called {name}, or it has expired.")
        dates, term = span(found.terms.after, found.terms.before), exact_query(found.terms.term)
        return scopes.custodians_scope(self.workspace.view(OWNER).visible, found.custodians, dates, term)

    def findings(self, *, limit: int = 50, offset: int = 0) -> Findings:
        if limit < 0 or offset < 0:
            raise UsageError("The limit and the offset cannot be negative.")
        exchanges, gaps = self.exchanges(), self.gaps()
        first_gaps = list(islice(gaps, _MOST_GAPS))
        periods = timeline(self._dates)
        return Findings(
            total=len(self.rows),
            matches=list(self.matches(self.rows[offset : offset + limit])),
            timeline=periods,
            undated=len(self.rows) - sum(each.matches for each in periods),
            exchanges=exchanges[:_MOST_EXCHANGES],
            total_exchanges=len(exchanges),
            unreadable=first_gaps,
            total_unreadable=len(first_gaps) + sum(1 for _ in gaps),
            excluded=self.excluded,
            people=self.people,
            unknown_people=self.unknown_people(),
        )

    def unknown_people(self) -> list[str]:
        """Those asked for who wrote and received nothing in scope. A slip in a name must not pass for innocence."""
        return [each.asked for each in self.people if not each.found]

    def matches(self, rows: Ints | None = None) -> Iterator[Match]:
        """Yield every match, or those of some of `self.rows`. They are read a few at a time."""
        stored, maker = self.view.stored, self.view.hit_maker(self.highlighter.query)
        for batch in map(np.array, batches((self.rows if rows is None else rows).tolist(), _BATCH)):
            messages = carriers(self.view.visible, batch)
            read = dict(stored.with_private_headers(np.union1d(batch, messages)))
            if len(read) < len(np.union1d(batch, messages)):
                raise Busy("A sync replaced some of the matches while they were being read. Search again.")
            # As one group, so that a match's snippet does not depend on which others are read with it.
            places = maker.best_places(batch, np.zeros_like(batch))
            for row, message, place in zip(batch.tolist(), messages.tolist(), places, strict=True):
                yield self._match(stored.source_of(row), read[row], read[message], place)

    def _match(self, source: str, document: Document, message: Document, place: Place | None) -> Match:
        snippet, marks, *_ = snippet_at(document, place, self.highlighter)
        # A file has the headers of the message that carries it, but an attached message has its own.
        headed = document if document.mail else message
        return Match(
            source=source,
            id=document.id,
            url=self.view.stored.shown_url(document.url),
            title=shown_title(document),
            type=document.type,
            date=moment(headed.date),
            authors=_people(headed, "author", "sender"),
            to=_people(headed, "to"),
            cc=_people(headed, "cc"),
            bcc=list(map(shown, headed.mail.bcc)) if headed.mail else [],
            routing=list(map(shown, headed.mail.routing)) if headed.mail else [],
            attached_to="" if message is document else message.id,
            snippet=snippet,
            marks=marks,
        )

    def read(self, source: str, document_id: str) -> MatchText | None:
        """Return a document's text, or None if it is out of scope or does not exist."""
        stored, visible = self.view.stored, self.view.visible
        if (row := stored.row_of(source, document_id)) is None or not (
            document := self.view.document(source, document_id)
        ):
            return None
        attached = visible.rows[(visible.messages(visible.rows) == row) & (visible.rows != row)]
        return MatchText(
            match=next(self.matches(np.array([row]))),
            text=document.text,
            quoted=document.mail.quoted if document.mail else "",
            attachments=[stored.reference(*each) for each in stored.each(attached)],
        )

    def exchanges(self) -> list[Exchange]:
        """Count who wrote to whom, in the messages that match or whose attachments do. The busiest come first."""
        visible = self.view.visible
        messages = np.unique(visible.only(visible.messages(self.rows)))
        exact = visible.column("exact", messages)
        copy_of = dict(zip(messages.tolist(), np.where(exact != 0, exact, messages).tolist(), strict=True))
        found: dict[tuple[str, str], Exchange] = {}
        counted: set[tuple[int, str, str]] = set()
        # Every copy is read, since only the sender's has the blind copies.
        for row, message in self.view.stored.with_private_headers(messages):
            people = [*message.people, *(message.mail.bcc if message.mail else ())]
            known = [(each.role, each.address.lower() or each.name) for each in people]
            senders, recipients = ({name for role, name in known if role in roles} for roles in _ENDS)
            for pair in product(senders, recipients):
                if (copy_of[row], *pair) in counted:
                    continue
                counted.add((copy_of[row], *pair))
                new = Exchange(sender=pair[0], recipient=pair[1], messages=0, first=None, last=None)
                _count(found.setdefault(pair, new), moment(message.date))
        return sorted(found.values(), key=lambda each: (-each.messages, each.sender, each.recipient))

    def gaps(self) -> Iterator[Gap]:
        catalog, whole = self.workspace.catalog, View(self._scope.whole).stored
        yield from document_gaps(catalog, self._scope, self._searched)
        for row, key in whole.keys(self._unjudged).items():
            yield Gap(source=whole.source_of(row), id=key, reason="it matches, but has no date")
        yield from source_gaps(catalog, self._scope, with_causes=self._viewer.is_owner)


def _people(document: Document, *roles: str) -> list[str]:
    return [shown(each) for each in document.people if each.role in roles]


def _count(exchange: Exchange, date: datetime | None) -> None:
    exchange.messages += 1
    if date:
        exchange.first, exchange.last = min(exchange.first or date, date), max(exchange.last or date, date)
