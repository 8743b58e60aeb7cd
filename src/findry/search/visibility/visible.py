"""The part of a snapshot that one viewer may read."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from findry.access.rules import NOBODY, OPEN, Rule, with_groups
from findry.access.viewers import Viewer
from findry.index.arrays import Ints, Mask, Ragged
from findry.index.clauses import DOCUMENT_FIELDS, Statistics, Vocabulary, chat_weight
from findry.index.columns import COLUMNS, Columns
from findry.index.engines.protocol import AllOf, Clause, Ranked, RuleIds, Scope, any_of
from findry.search.visibility.rule_sets import RuleSet, RuleSets
from findry.search.visibility.snapshot import Snapshot
from findry.settings import Settings, SourceEntry
from findry.store.layout import Layout
from findry.text.words import fold

T = TypeVar("T")
U = TypeVar("U")


class Visible:
    """The documents that one viewer may read, with the only ways to match, count and describe them.

    Not even the owner is shown what is suppressed, or someone's private source. `snapshot` and `collection` hold
    hidden documents too, so only `findry.search` may touch them.
    """

    def __init__(self, snapshot: Snapshot, settings: Settings, viewer: Viewer) -> None:
        self.snapshot, self.settings, self.viewer = snapshot, settings, viewer
        self.collection = snapshot.collection
        named = snapshot.source_names.items()
        self.sources: dict[int, SourceEntry] = {
            source_id: settings.source(name) for source_id, name in named if name in settings.sources
        }
        self.principals = {source_id: self._principals_in(source_id) for source_id in snapshot.source_names}
        users = (each.removeprefix("user:") for each in viewer.principals if each.startswith("user:") and "@" in each)
        self.own_addresses = None if viewer.is_owner else tuple(sorted(map(fold, users)))
        """The senders whose blind copies the viewer may see. None for all, in the owner's view and any part of it."""
        self._shared = RuleSets.of(snapshot)
        self._rules_by_source: dict[tuple[int, ...], RuleIds] = {}
        self._rule_set = self._passed_rules()
        self.rule_ids = self._rule_set.rule_ids
        rules = None if self._rule_set.is_whole and not snapshot.is_changing else self.rule_ids
        self.is_everything = rules is None and not self._shared.hidden and not len(self.collection.retired)
        """Whether every row may be read, which a retired one may not."""
        self.scope = Scope(rules, self._shared.hidden)
        # Anchor text from a withdrawn page is still mixed into entries under its rule, so those wait too.
        if snapshot.withdrawn_rules:
            rules = RuleIds(each for each in self.rule_ids if each not in snapshot.withdrawn_rules)
        self.anchor_scope = Scope(rules, self._shared.hidden_addresses(self.passes))

    def _passed_rules(self) -> RuleSet:
        if self.viewer.is_owner:
            private = {source_id for source_id, entry in self.sources.items() if entry.private_to}
            return self._shared.of_sources(list(self.principals.keys() - private))
        stated, unstated = (
            [each for each in self.sources if self.admits(each, self.snapshot.source_names[each], own)]
            for own in (OPEN, None)
        )
        return self._shared.of_reader({each: self.principals[each] for each in stated}, stated, unstated)

    def _principals_in(self, source_id: int) -> frozenset[str]:
        """With the source's own groups, however they nest."""
        return with_groups(self.viewer.principals, self.snapshot.memberships.get(source_id, {}))

    def for_viewer(self, viewer: Viewer, settings: Settings | None = None) -> "Visible":
        """Return what another viewer may read of the same documents, or would under other settings."""
        return Visible(self.snapshot, settings or self.settings, viewer)

    def restricted_to(self, rows: Ints, viewer: Viewer) -> "Visible":
        """Return only these rows, to be shown to a viewer who need not pass their rules."""
        return _Restricted(self, rows, viewer)

    def admits(self, source_id: int, name: str, own: Rule | None) -> bool:
        """Whether a source's readers and an item's own rule admit the viewer. Both may be newer than the snapshot."""
        return self.settings.source(name).rule_over(own).allows(self.principals.get(source_id, self.viewer.principals))

    def principals_by_source(self) -> dict[str, frozenset[str]]:
        return {name: self.principals[source_id] for source_id, name in self.snapshot.source_names.items()}

    def principals_under(self, rule_id: int) -> frozenset[str]:
        """Return the principals that the viewer holds in a rule's source."""
        return self.principals[self.snapshot.rules.source_of(rule_id)]

    def knows_rule(self, rule_id: int) -> bool:
        """Whether a rule was there when this view was taken. A running sync may have made others since."""
        return rule_id in self.snapshot.rules

    def own_rule(self, rule_id: int) -> Rule | None:
        """Return the repository's own rule, without its source's readers."""
        return self.snapshot.rules[rule_id].rule

    def has_own_rules(self, source_id: int) -> bool:
        """Whether the repository has stated a rule for anything in this source."""
        return bool(self.snapshot.rules.is_stated[self.snapshot.rules.source_ids == source_id].any())

    def passes(self, rule_id: int) -> bool:
        return _holds(self.rule_ids, rule_id)

    def counts_link(self, rule_id: int, address: int) -> bool:
        """Whether anchor text that was written under this rule, about this address, is in `anchor_scope`."""
        rules, without = self.anchor_scope[:2]
        return _holds(self.rule_ids if rules is None else rules, rule_id) and not _holds(without, address)

    def rule(self, rule_id: int) -> Rule:
        """The repository's own rule together with its source's readers."""
        source_id, own = self.snapshot.rules[rule_id]
        return self.sources[source_id].rule_over(own) if source_id in self.sources else NOBODY

    def mentions(self, principal: str) -> bool:
        """Whether a source's groups, or a rule that the viewer passes, name this principal."""
        if any(principal in groups_of for groups_of in self.snapshot.memberships.values()):
            return True
        lists = (entries for rule_id in self.rule_ids for entries in self.rule(rule_id).lists)
        return any(principal == named for entries in lists for _, named in entries)

    def rules_of_source(self, name: str) -> tuple[int, ...]:
        named = [source_id for source_id, each in self.snapshot.source_names.items() if each.lower() == name.lower()]
        if (key := tuple(named)) not in self._rules_by_source:
            chosen = self._rule_set.by_slot[:-1] & np.isin(self._shared.source_ids, named)
            self._rules_by_source[key] = RuleIds(self.snapshot.rules.id_objects[chosen].tolist())
        return self._rules_by_source[key]

    @cached_property
    def statistics(self) -> Statistics:
        size, chats, _ = self._sizes
        return Statistics(self.snapshot.documents, self.scope, size, self.snapshot.languages, chats)

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary(self.snapshot.documents, self.statistics)

    @cached_property
    def anchor_words(self) -> Vocabulary:
        return Vocabulary(self.snapshot.anchors, self.statistics)

    @property
    def mean_length(self) -> float:
        """The mean number of words in a readable document, with conversations weighed as `chat_weight` says."""
        return self._sizes[2]

    @cached_property
    def _sizes(self) -> tuple[int, int, float]:
        """The numbers of readable documents and of the conversations among them, and the mean length."""
        snapshot = self.snapshot
        lengths = snapshot.column("words")
        chats = self.only(snapshot.remember("chats", lambda: np.flatnonzero(snapshot.column("type") == b"chat")))
        in_chats = int(lengths[chats].sum())
        if not self.is_everything:
            lengths = lengths.compress(self.may_read(np.arange(len(lengths))))
        excess = 1 - chat_weight(len(lengths), len(chats))
        mean = (int(lengths.sum()) - excess * in_chats) / max(len(lengths) - excess * len(chats), 1)
        return len(lengths), len(chats), max(mean, 1)

    def completions(self, start: str, beside: Sequence[str], limit: int) -> list[str]:
        clause = any_of(self.words.phrase(field, beside) for field in DOCUMENT_FIELDS)
        return [form for form, _ in self.snapshot.documents.terms("forms", start, clause, self.scope, limit)]

    def forms(self, start: str, limit: int) -> list[str]:
        """Return the words that start so in readable documents, most frequent first."""
        return [form for form, _ in self.snapshot.documents.terms("forms", start, AllOf(), self.scope, limit)]

    def source_name(self, rule_id: int) -> str:
        return self.snapshot.source_names[self.snapshot.rules.source_of(rule_id)]

    @cached_property
    def source_names(self) -> dict[str, int]:
        """The sources in which the viewer may read something, each with the number of such documents."""
        ids, counts = np.unique(self._shared.source_ids[self._shared.row_slots[self.rows]], return_counts=True)
        return dict(
            sorted(zip(map(self.snapshot.source_names.__getitem__, ids.tolist()), counts.tolist(), strict=True))
        )

    def may_read(self, rows: Ints) -> Mask:
        """Row -1 stands for no document, which nobody may read."""
        if self.is_everything or not rows.size:
            return rows >= 0
        return self._rule_set.by_slot[self._shared.row_slots[rows]]

    def each(self, read: Callable[[U], T], items: Iterable[U]) -> list[T]:
        """Apply a function to each item. What they ask of a remote engine goes in the same requests."""
        return [outcome() for outcome in [self.snapshot.documents.start(partial(read, item)) for item in items]]

    def count(self, clause: Clause) -> int:
        """Count the readable documents that match."""
        return self.snapshot.documents.count(clause, self.scope)

    def counts(self, clauses: Sequence[Clause]) -> list[int]:
        """Count for many clauses, in one request to a remote engine."""
        return self.snapshot.documents.counts(clauses, self.scope)

    def matches(self, clause: Clause) -> Ints:
        """Return the row of every readable match, in no order."""
        return self.rows_of(self.snapshot.documents.scan(clause, self.scope))

    def top(self, clauses: Sequence[Clause], depth: int, among: Ints | None = None) -> list[Ranked]:
        """Return each clause's best readable matches, best first, with rows as subjects. `among` limits the rows."""
        scope = self.scope if among is None else self.scope._replace(among=self.ids(among).tolist())
        ranked = []
        for ids, scores in self.snapshot.documents.top(clauses, depth, scope):
            readable = self.may_read(rows := self.collection.rows_of(ids))
            ranked.append(Ranked(rows[readable], scores[readable]))
        return ranked

    def newest(self, clause: Clause, depth: int) -> Ints:
        """Return the rows of the latest readable matches, latest first."""
        return self.rows_of(self.snapshot.documents.newest(clause, depth, self.scope))

    def column(self, name: str, rows: Ints) -> NDArray[Any]:
        """Return one of `COLUMNS` for these rows. A row that the viewer may not read has zero."""
        return self._taken(self.collection.columns[name], rows, 0)

    def columns(self, rows: Ints | None = None) -> Columns:
        """Return all `COLUMNS` for these rows, or for all. A row that the viewer may not read has zeros."""
        if rows is None and self.is_everything:
            return self.collection.columns
        rows = np.arange(self.row_limit) if rows is None else rows
        return self._taken(self.collection.columns, rows, np.zeros((), COLUMNS))

    def row(self, row: int) -> np.void:
        """Return one row's `COLUMNS`."""
        return self.columns(np.array([row]))[0]  # type: ignore[no-any-return]

    def ids(self, rows: Ints) -> Ints:
        """Return each row's id in the catalog, or -1 if the viewer may not read it."""
        return self._taken(self.collection.ids, rows, -1)

    def rows_with(self, name: str, value: int) -> Ints:
        """Return the readable rows that have this value in one of `COLUMNS`."""
        return self.only(np.flatnonzero(self.collection.columns[name] == value))

    def is_indexed(self, ids: Ints) -> Mask:
        """Tell which of the catalog's documents the index still has, hidden or not. It is for emptying caches."""
        return self.collection.rows_of(ids) >= 0

    def is_mail(self, rows: Ints) -> Mask:
        """Tell whether each row is a message, or is attached to one."""
        return self._taken(self.collection.messages, rows, -1) >= 0

    def messages(self, rows: Ints) -> Ints:
        """Return the message that each row is or is attached to, or -1 if the viewer may read no such message."""
        messages = self._taken(self.collection.messages, rows, -1)
        return np.where(self.may_read(messages), messages, -1)

    def links(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return both ends of each link from the content of these rows to a readable row."""
        found = self.collection.links.take(rows := self.only(rows))
        readable = self.may_read(found.values)
        return rows[found.owners][readable], found.values[readable]

    def targets(self, rows: Ints) -> Ragged:
        """Return the addresses that each readable one of these rows links to. Those in menus are inverted."""
        return self.collection.targets.take(self.only(rows))

    def redirects(self) -> tuple[Ints, Ints]:
        """Return each address that leads to a readable row without being its URL or id, and that row."""
        addresses = self.collection.addresses
        keys = np.unique(np.append(addresses.keys.values, addresses.redirects.keys))
        rows, asked = addresses.find(keys)
        keys = keys[asked]
        chosen = (
            self.may_read(rows) & (keys != self.column("address", rows)) & (keys != self.column("id_address", rows))
        )
        return keys[chosen], rows[chosen]

    def _taken(self, values: NDArray[Any], rows: Ints, blank: object) -> NDArray[Any]:
        # `take` is the quicker for whole records, but would first copy all of a single column.
        take = partial(values.take, axis=0) if values.flags.c_contiguous else values.__getitem__
        if (readable := self.may_read(rows)).all():
            return take(rows)
        taken = np.full((len(rows), *values.shape[1:]), blank, values.dtype)
        taken[readable] = take(rows[readable])
        return taken

    @property
    def row_limit(self) -> int:
        """The length of an array that rows can index. It counts hidden rows, so nothing shown may depend on it."""
        return len(self.collection.ids)

    @property
    def generation(self) -> int:
        return self.snapshot.generation

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages in whose stems a query is asked."""
        return self.snapshot.languages

    @property
    def is_partial(self) -> bool:
        """Whether any answer so far has lacked a part of the index."""
        return self.snapshot.is_partial

    @property
    def layout(self) -> Layout:
        return self.snapshot.layout

    def entries(self, kind: str, type_: type[T]) -> dict[str, T]:
        """Return what people have entered, by key: see `store.entries`. They are the same for every viewer."""
        return self.snapshot.entries(kind, type_)

    def only(self, rows: Ints) -> Ints:
        return rows[self.may_read(rows)]

    def rows_of(self, ids: Ints) -> Ints:
        return self.only(self.collection.rows_of(ids))

    def at_addresses(self, addresses: Ints) -> tuple[Ints, Ints]:
        """The readable rows at these addresses, each with the position that asked for it."""
        rows, asked = self.collection.addresses.find(addresses)
        readable = self.may_read(rows)
        return rows[readable], asked[readable]

    @cached_property
    def rows(self) -> Ints:
        return self.only(np.arange(len(self.collection.ids)))


class _Restricted(Visible):
    """Some rows of a wider view, and nothing else."""

    def __init__(self, whole: Visible, rows: Ints, viewer: Viewer) -> None:
        super().__init__(whole.snapshot, whole.settings, whole.viewer)
        self.viewer, self.rows, self.is_everything = viewer, whole.only(rows), False
        self.statistics = whole.statistics
        self._allowed = np.zeros(whole.row_limit + 1, bool)
        self._allowed[self.rows] = True

    def may_read(self, rows: Ints) -> Mask:
        return self._allowed[rows]

    def count(self, clause: Clause) -> int:
        return len(self.matches(clause))

    def counts(self, clauses: Sequence[Clause]) -> list[int]:
        return list(map(self.count, clauses))


def _holds(ordered: tuple[int, ...], value: int) -> bool:
    place = bisect_left(ordered, value)
    return place < len(ordered) and ordered[place] == value
