"""What the organisation knows of a customer or a topic, gathered for one viewer."""

from bisect import insort
from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from operator import itemgetter

import numpy as np
from msgspec import Struct

from findry.experts.credits import credits_in
from findry.experts.entities import newest_matches, query_for, things_called
from findry.experts.evidence import Citation, contact, evidence_for
from findry.experts.gazetteer import gazetteer_of
from findry.experts.results import Evidence, Person
from findry.extract.dates import parse_date
from findry.index.arrays import Ints
from findry.index.traces import Part
from findry.model import Document
from findry.search.highlighting import Highlighter
from findry.search.people.lists import Listed, people_settings
from findry.search.people.roster import roster_of
from findry.search.results import Hit, Message, Reference, moment
from findry.search.snippets import find_snippet
from findry.search.threads import read_thread
from findry.search.view import View
from findry.search.visibility.folding import threads
from findry.search.visibility.stored import shown_title
from findry.text.syntax import Filter, Not, Query
from findry.text.words import fold, split_words

_TABLES, _ROWS, _COLUMNS, _THREADS, _DOCUMENTS, _PEOPLE = 5, 6, 4, 4, 6, 6
_RECENT = 500
_TEXT_CHARACTERS = 600
_DEALINGS = [Part.AUTHOR, Part.EDITOR, Part.REVIEWER, Part.ANSWER, Part.QUESTION]


class Row(Reference, kw_only=True):
    date: datetime | None
    text: str
    fields: dict[str, list[str]]


class Table(Struct, kw_only=True):
    source: str
    name: str
    total: int
    """Among the newest rows that were looked at."""
    columns: list[str]
    """The fields that tell its rows apart."""
    rows: list[Row]


class Line(Struct, kw_only=True):
    text: str
    author: str
    date: datetime | None
    message: Reference


class Conversation(Struct, kw_only=True):
    title: str
    messages: int
    latest: datetime | None
    synopsis: list[Line]


class Dealing(Person, kw_only=True, omit_defaults=True):
    last: Evidence


class Briefing(Struct, kw_only=True):
    subject: str
    is_corrected: bool
    """The subject that was typed was misspelt."""
    kind: str
    """The list that has the subject, such as `customers`, or empty for a topic."""
    total: int
    """How many documents speak of it."""
    record: Row | None
    tables: list[Table]
    conversations: list[Conversation]
    documents: list[Hit]
    colleagues: list[Dealing]


class _Subject:
    """What is asked about, and the documents that speak of it."""

    def __init__(self, view: View, typed: str) -> None:
        self._view = view
        things, asked = things_called(view, typed), view.understood(typed, all_words=True)
        self.is_corrected = bool(asked.corrected_from) and len(things) != 1
        if self.is_corrected:
            things = things_called(view, asked.text)
        self.kind = ""
        self.entry: Listed | None = None
        if len(things) == 1:
            self.kind, self.entry = things[0][0], gazetteer_of(view, things[0][0]).entries[things[0][1]]
        self.query = query_for(view, things[0]) if self.entry else asked
        self.name = self.entry.name if self.entry else self.query.text.strip()
        self.rows = newest_matches(view, self.query)

    @cached_property
    def _records(self) -> dict[int, Document]:
        rows = self.rows[self._view.visible.column("type", self.rows) == b"record"]
        return dict(self._view.stored.each(rows[:_RECENT]))

    @cached_property
    def record(self) -> int | None:
        """The row of its own record."""
        if self.entry and self.entry.row >= 0:
            return self.entry.row
        return next((row for row, each in self._records.items() if _words(each.title) == _words(self.name)), None)

    @cached_property
    def tables(self) -> dict[tuple[str, str], list[int]]:
        """The other records, by source and table."""
        grouped: dict[tuple[str, str], list[int]] = {}
        for row in (each for each in self.rows.tolist() if each in self._records and each != self.record):
            source = self._view.stored.source_of(row)
            grouped.setdefault((source, next(iter(self._records[row].fields.get("table", ())), source)), []).append(row)
        return grouped


def brief(view: View, subject: str) -> Briefing:
    found = _Subject(view, subject)
    query, rows = found.query, found.rows
    tables = []
    for (source, name), members in list(found.tables.items())[:_TABLES]:
        shown = _rows(view, members[:_ROWS])
        tables.append(Table(source=source, name=name, total=len(members), columns=_columns(shown), rows=shown))
    return Briefing(
        subject=found.name,
        is_corrected=found.is_corrected,
        kind=found.kind,
        total=len(rows),
        record=None if found.record is None else next(iter(_rows(view, [found.record])), None),
        tables=tables,
        conversations=_conversations(view, view.highlighter(query), rows[view.visible.is_mail(rows)][:_RECENT]),
        documents=_documents(view, query) if len(rows) else [],
        colleagues=_colleagues(view, query, rows[:_RECENT]),
    )


def counted_documents(
    view: View, subject: str, page: slice, table: tuple[str, str] | None = None
) -> tuple[int, list[Evidence]]:
    """Return how many documents a briefing counts, and a page of them. `table` is the source and name of a table."""
    found = _Subject(view, subject)
    rows = found.tables.get(table, []) if table else found.rows.tolist()
    return len(rows), evidence_for(view, view.highlighter(found.query), [list(map(Citation, rows[page]))])[0]


def _words(text: str) -> list[str]:
    return [fold(word) for word in split_words(text)]


def _rows(view: View, rows: list[int]) -> list[Row]:
    return [_row(view, row, document) for row, document in view.stored.read(np.array(rows)).items()]


def _row(view: View, row: int, document: Document) -> Row:
    return Row(
        source=view.stored.source_of(row),
        id=document.id,
        url=view.stored.shown_url(document.url),
        title=shown_title(document),
        date=moment(document.date),
        text=document.text[:_TEXT_CHARACTERS] + "…" * (len(document.text) > _TEXT_CHARACTERS),
        fields=document.fields,
    )


def _columns(rows: list[Row]) -> list[str]:
    names = Counter(
        name
        for row in rows
        for name, values in row.fields.items()
        if name.lower() not in ("id", "table") and not (row.date and moment(parse_date("".join(values))) == row.date)
    )
    varying = [name for name, _ in names.most_common() if len({tuple(row.fields.get(name, ())) for row in rows}) > 1]
    return (varying or list(names))[:_COLUMNS]


def _conversations(view: View, highlighter: Highlighter, rows: Ints) -> list[Conversation]:
    """Summarise the latest conversations. `rows` are the newest first."""
    newest = rows[np.sort(np.unique(threads(view.visible, rows), return_index=True)[1])[:_THREADS]]
    found = []
    for thread in filter(None, (read_thread(view.visible, view.stored, row) for row in newest.tolist())):
        said = list(thread.synopsis or [(len(thread.messages) - 1, thread.title)])
        # A thread about something else is here for one remark, which its synopsis may well leave out.
        if not any(map(highlighter.marks, [thread.title, *(sentence for _, sentence in said)])):
            for at in [at for at, each in enumerate(thread.messages) if highlighter.marks(each.text)][-1:]:
                remark = find_snippet(Document(text=thread.messages[at].text), highlighter).text
                said = [each for each in said if each[0] != at or each[1] not in remark]
                insort(said, (at, remark), key=itemgetter(0))
        lines = [_line(thread.messages[position], sentence) for position, sentence in said]
        latest = thread.messages[-1].date
        found.append(Conversation(title=thread.title, messages=len(thread.messages), latest=latest, synopsis=lines))
    return found


def _line(message: Message, text: str) -> Line:
    author = next((each.name or each.address for each in message.people if each.role == "sender"), "")
    link = Reference(source=message.source, id=message.id, url=message.url, title=message.title)
    return Line(text=text, author=author, date=message.date, message=link)


def _documents(view: View, query: Query) -> list[Hit]:
    shown_elsewhere = (Not(Filter("type", each)) for each in ("mail", "record", "commit"))
    ranking = view.rank(replace(query, conditions=(*query.conditions, *shown_elsewhere)), _DOCUMENTS)
    return view.hits(ranking, slice(_DOCUMENTS))


def _colleagues(view: View, query: Query, rows: Ints) -> list[Dealing]:
    """List those who wrote on it, the latest first. A staff list tells them from the customer's own people."""
    roster, has_staff = roster_of(view.visible), people_settings(view.visible).staff is not None
    credits = credits_in(view, roster, rows)
    credits = credits.only(np.isin(credits.parts, _DEALINGS))
    last: dict[int, tuple[int, int]] = {}
    for at in np.argsort(credits.positions, kind="stable").tolist():
        if roster.people[person := int(credits.people[at])].listed or not has_staff:
            last.setdefault(person, (int(rows[credits.positions[at]]), int(credits.parts[at])))
    shown = list(last)[:_PEOPLE]
    evidence = evidence_for(view, view.highlighter(query), ([Citation(*last[person])] for person in shown))
    return [
        Dealing(**contact(view, roster.people[person]), last=hits[0])
        for person, hits in zip(shown, evidence, strict=True)
        if hits
    ]
