"""What all viewers of one snapshot share in working out what they may read."""

from collections.abc import Callable, Mapping, Set
from functools import cached_property
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import Ints, Mask
from findry.index.engines.protocol import RuleIds
from findry.search.visibility.snapshot import Snapshot
from findry.store.suppressions import KIND, Suppression

_lock = Lock()


class RuleSet:
    """The rules that a viewer passes. Viewers who pass the same rules share one."""

    def __init__(self, passed: Mask, ids: NDArray[np.object_]) -> None:
        self.rule_ids: tuple[int, ...] = RuleIds(ids[passed].tolist())
        self.is_whole = len(self.rule_ids) == len(ids)
        self.by_slot = np.append(passed, False)


class RuleSets:
    """The rule sets of one snapshot.

    Each rule has a slot, in order of id, and the last slot is for what nobody may read.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._collection, self._row_rules = snapshot.collection, snapshot.column("rule")
        self._rules = snapshot.rules
        self.ids, self.source_ids = self._rules.ids, self._rules.source_ids
        self.hidden: tuple[int, ...] = snapshot.withdrawn
        self._hidden_addresses: tuple[int, ...] = ()
        self._described: tuple[tuple[int, int], ...] = ()
        if snapshot.entries(KIND, Suppression):
            from findry.search.visibility.suppressed import suppressed_in

            suppressed = suppressed_in(snapshot)
            self.hidden, self._hidden_addresses = (*self.hidden, *suppressed.ids), suppressed.addresses
            self._described = suppressed.described
        self._shared: WeakValueDictionary[bytes, RuleSet] = WeakValueDictionary()

    @staticmethod
    def of(snapshot: Snapshot) -> "RuleSets":
        with _lock:
            return snapshot.remember(RuleSets, lambda: RuleSets(snapshot))

    def hidden_addresses(self, passes: Callable[[int], bool]) -> tuple[int, ...]:
        """A suppressed page takes no anchor text from someone who never had that page's own."""
        described = {address for rule_id, address in self._described if passes(rule_id)}
        return tuple(sorted(described.union(self._hidden_addresses))) if described else self._hidden_addresses

    def of_sources(self, source_ids: list[int]) -> RuleSet:
        return self._share(np.isin(self.source_ids, source_ids))

    def of_reader(self, principals: Mapping[int, Set[str]], stated: list[int], unstated: list[int]) -> RuleSet:
        """The lists name the sources that admit this reader to documents with a rule of their own, and without."""
        admitted = np.where(self._rules.is_stated, *(np.isin(self.source_ids, each) for each in (stated, unstated)))
        return self._share(admitted & self._rules.passed_by(principals))

    def _share(self, passed: Mask) -> RuleSet:
        key = np.packbits(passed).tobytes()
        return self._shared.get(key) or self._shared.setdefault(key, RuleSet(passed, self._rules.id_objects))

    def slots(self, rule_ids: Ints) -> NDArray[np.int32]:
        by_id = np.full(self.ids.max(initial=0) + 2, len(self.ids), np.int32)
        by_id[self.ids] = np.arange(len(self.ids))
        return by_id.take(rule_ids, mode="clip")

    @cached_property
    def row_slots(self) -> NDArray[np.int32]:
        """Each row's slot. An extra last entry lets row -1 mean none."""
        slots = np.append(self.slots(self._row_rules), len(self.ids)).astype(np.int32)
        slots[self._collection.rows_of(np.array(self.hidden, np.int64))] = len(self.ids)
        slots[self._collection.retired] = len(self.ids)
        return slots
