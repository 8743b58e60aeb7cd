"""The first half of a sync: compare a source's listing with the catalog, and queue what differs."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from threading import Thread
from typing import Any

from findry.access.rules import Rule
from findry.errors import SourceError
from findry.sources.protocol import ROOT, Complete, Container, Deleted, Excluded, Failure, Item, Listed, Members, Source
from findry.store.database import batches, storable
from findry.store.documents import current_documents
from findry.store.items import Values
from findry.store.rules import store_memberships
from findry.store.types import Row
from findry.sync.loop import Inbox, Loop, Task
from findry.sync.writer import Queued, SourceWriter

_BATCH = 1000
_BATCHES_AHEAD = 4


@dataclass(slots=True)
class _Visit:
    """A container that is being listed. The lister makes it, and from then on only the writer touches it."""

    container: Container
    parent_key: str | None
    unseen: dict[int, Row[Any]] = field(default_factory=dict)
    """Its stored items that have not been listed so far. They are not read ahead for a source that lists changes."""
    listed: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    groups: dict[str, set[str]] = field(default_factory=dict)
    complete: Complete | None = None
    problem: str = "its listing ended early"


_Event = _Visit | list[Listed] | None
"""The start of a container, some of its entries, or the end of the whole listing."""


def _list_all(source: Source[Any], cursor_of: Callable[[Container], str | None], inbox: Inbox[_Event]) -> None:
    """Walk a source's containers, depth first. It has a thread of its own, since a repository may take hours."""
    try:
        waiting, seen = [_Visit(ROOT, None)], set()
        while waiting and not inbox.is_closed:
            if (container := (visit := waiting.pop()).container).key in seen:
                continue
            seen.add(container.key)
            inbox.put(visit)
            below: list[_Visit] = []
            for batch in batches(_entries(source, container, cursor_of(container)), _BATCH):
                below += (_Visit(each, container.key) for each in batch if isinstance(each, Container))
                inbox.put(batch)
                if inbox.is_closed:
                    return
            waiting += reversed(below)
        inbox.put(None)
    except BaseException as error:
        inbox.put(error)


def _entries(source: Source[Any], container: Container, cursor: str | None) -> Iterator[Listed]:
    try:
        yield from source.list(container, cursor)
    except SourceError as error:
        yield Failure(container.key, error.problem)


class Listing:
    def __init__(
        self,
        source: Source[Any],
        writer: SourceWriter,
        *,
        has_new_settings: bool = False,
        allow_empty: bool = False,
        is_refresh: bool = False,
    ) -> None:
        """After new settings, cursors and versions count for nothing.

        A refresh queues only what is seen to have changed, so that a sync under way does not start over.
        """
        self._source, self._writer, self._items, self._report = source, writer, writer.items, writer.report
        self._has_new_settings, self._allow_empty, self._is_refresh = has_new_settings, allow_empty, is_refresh
        self._stored = self._items.containers()
        self._stored_rules = {row.rule_id: writer.rules[row.rule_id] for row in self._stored.values()}
        self._children: dict[int, list[int]] = {}
        for row in self._stored.values():
            self._children.setdefault(row.parent_id, []).append(row.id)
        self._seen: set[int] = set()
        self._new_containers: list[Values] = []
        self._found: dict[int, tuple[Item | Excluded | Failure, int]] = {}
        self._missing_items: dict[int, int] = {}
        self._missing_containers: set[int] = set()
        self._cursors: list[Values] = []
        self._has_answered = False
        """Whether the source has shown in some way that it is there, though it may have listed no item."""

    def run(self, loop: Loop) -> Task:
        inbox: Inbox[_Event] = loop.inbox(_BATCHES_AHEAD)
        visit, has_ended = None, False
        with closing(inbox):
            Thread(target=_list_all, args=(self._source, self._cursor_of, inbox), daemon=True).start()
            while not has_ended:
                while inbox.is_empty:
                    yield False
                for event in inbox.gather():
                    if isinstance(event, list):
                        assert visit
                        self._compare(visit, event)
                    else:
                        if visit:
                            self._leave(visit)
                        visit, has_ended = event and self._enter(event), event is None
                    self._writer.connection.commit()
                    if has_ended:
                        break
                yield True
        self._record({})
        self._delete_missing()
        self._writer.connection.commit()

    def _cursor_of(self, container: Container) -> str | None:
        """Return the cursor from which to list a container. The lister calls it, so it uses no connection."""
        if (stored := self._stored.get(self._items.id_of(container.key))) is None:
            return None
        # A listing of changes alone would not tell the new rules or settings of what has not changed.
        has_changed = self._has_new_settings or self._stored_rules[stored.rule_id] != container.rule
        starts_over = self._allow_empty and not self._source.cursor_guards_access
        return None if starts_over or (has_changed and self._source.lists_changes) else stored.cursor

    def _enter(self, visit: _Visit) -> _Visit:
        container = visit.container
        container_id, rule_id = self._items.id_of(container.key), self._writer.rules.id_of(container.rule)
        parent_id = None if visit.parent_key is None else self._items.id_of(visit.parent_key)
        values = {"parent_id": parent_id, "rule_id": rule_id}
        self._seen.add(container_id)
        self._has_answered |= parent_id is not None
        if (stored := self._stored.get(container_id)) is None:
            self._new_containers.append({"id": container_id, "key": storable(container.key), "problem": "", **values})
            return visit
        if (stored.parent_id, stored.rule_id) != (parent_id, rule_id):
            # If this sync is stopped, the next must still list all of it under the new rule.
            relisted = {"cursor": None} if self._source.lists_changes and stored.rule_id != rule_id else {}
            self._items.update_containers([{"row_id": container_id, **values, **relisted}])
        if stored.rule_id != rule_id:
            self._restrict_below(container_id, container.rule)
        if not self._source.lists_changes:
            visit.unseen = self._items.in_container(container_id)
        return visit

    def _compare(self, visit: _Visit, batch: list[Listed]) -> None:
        id_of = self._items.id_of
        container_id = id_of(visit.container.key)
        found: dict[int, Item | Excluded | Failure] = {}
        for entry in batch:
            if isinstance(entry, Complete):
                visit.complete, visit.problem = entry, ""
            elif isinstance(entry, Members):
                visit.groups.setdefault(entry.group, set()).update(entry.members)
            elif isinstance(entry, Deleted):
                found.pop(gone := id_of(entry.key), None)
                self._missing_items[gone] = container_id
                self._missing_containers.add(gone)
            elif isinstance(entry, Failure) and entry.key == visit.container.key:
                visit.problem = entry.reason
                self._restrict_below(container_id, entry.rule)
            elif isinstance(entry, Failure) and (other := id_of(entry.key)) in self._stored:
                visit.failed.add(other)
                self._restrict_below(other, entry.rule)
                self._record_problem(other, entry.reason)
            elif not isinstance(entry, Container):
                found[id_of(entry.key)] = entry
        visit.listed.update(found if self._source.lists_changes else ())
        for item_id, each in found.items():
            self._missing_items.pop(item_id, None)
            self._found[item_id] = each, container_id
            self._report.listed += isinstance(each, Item)
        # A first listing can restrict nothing, so its many small folders may share a transaction.
        if self._stored or len(self._found) >= _BATCH:
            self._record(visit.unseen)

    def _leave(self, visit: _Visit) -> None:
        writer, complete, container_id = self._writer, visit.complete, self._items.id_of(visit.container.key)
        if visit.parent_key is None:
            store_memberships(writer.connection, writer.source_id, visit.groups, only=complete is not None)
            if visit.problem:
                self._report.fail(visit.problem)
        if complete and complete.exhaustive:
            is_unread = self._source.lists_changes and container_id in self._stored
            unseen = self._items.in_container(container_id).keys() - visit.listed if is_unread else visit.unseen
            self._missing_items.update(dict.fromkeys(unseen, container_id))
            self._missing_containers.update(set(self._children.get(container_id, ())) - visit.failed)
        elif complete:
            self._has_answered = True
            if self._source.lists_changes and container_id in self._stored and not self._is_refresh:
                # It will not list these again, yet they could not be opened, or a better extractor has come.
                again = self._items.to_try_again(container_id, writer.stamps.are_current)
                self._items.requeue([each for each in again if each not in visit.listed])
        stored = self._stored.get(container_id)
        if visit.problem:
            self._record_problem(container_id, visit.problem)
        elif complete and (complete.cursor, "") != ((stored.cursor, stored.problem) if stored else (None, "")):
            # Saved with the deletions, which the source will not tell again.
            self._cursors.append({"row_id": container_id, "cursor": complete.cursor, "problem": ""})

    def _record_problem(self, container_id: int, problem: str) -> None:
        self._record({})
        self._report.failures[str(problem)] += 1
        self._items.update_containers([{"row_id": container_id, "problem": storable(problem)}])

    def _record(self, unseen: dict[int, Row[Any]]) -> None:
        """Write what was found since the last time, and take it out of `unseen`."""
        found = self._found
        self._items.insert_containers(self._new_containers)
        self._new_containers, self._found = [], {}
        known = {item_id: unseen.pop(item_id) for item_id in found if item_id in unseen}
        known |= self._items.by_id(found.keys() - known.keys())
        queue: list[Queued] = []
        for item_id, (entry, container_id) in found.items():
            row = known.get(item_id)
            if not isinstance(entry, Item):
                self._writer.skip(entry, row, container_id)
                self._has_answered |= item_id in self._stored
            elif row is None or self._differs(entry, row):
                queue.append((entry, row, container_id))
            elif row.container_id != container_id:
                self._items.update([{"row_id": item_id, "container_id": container_id}])
        self._writer.enqueue(queue)

    def _differs(self, item: Item, row: Row[Any]) -> bool:
        if (item.url, self._writer.rules.id_of(item.rule)) != (row.url, row.rule_id):
            return True
        if self._is_refresh and (row.version is not None or not self._source.lists_changes):
            return row.version not in (None, item.version)
        is_unchanged = item.version is not None and item.version == row.version
        return not is_unchanged or self._has_new_settings or self._writer.is_outdated(row)

    def _restrict_below(self, container_id: int, rule: Rule | None) -> None:
        if rule is None:
            return
        subtree = [container_id]
        for each in subtree:
            subtree += self._children.get(each, ())
        narrowed = {
            item_id: rule_id
            for item_id, old in self._items.rules_in(subtree).items()
            if (rule_id := self._writer.rules.narrowed(old, rule)) != old
        }
        self._items.update([{"row_id": each, "rule_id": narrowed[each]} for each in narrowed])
        self._writer.restrict(dict.fromkeys(narrowed, rule))

    def _delete_missing(self) -> None:
        """Delete what is gone. Only the end tells, since what left one container may have turned up in another."""
        gone = [each for each in self._missing_containers if each in self._stored and each not in self._seen]
        for each in gone:
            gone += [child for child in self._children.get(each, ()) if child not in self._seen]
        rows = self._items.by_id(self._missing_items).values()
        missing = [*self._items.rules_in(gone), *(r.id for r in rows if r.container_id == self._missing_items[r.id])]
        is_believed = self._report.listed or self._has_answered or self._allow_empty
        if not is_believed and (held := len(current_documents(self._writer.connection, missing))):
            self._report.fail_as_empty(self._source.settings.target, held)
            return
        self._writer.delete_items(missing)
        self._items.delete_containers(gone)
        self._items.update_containers(self._cursors)
