"""All rules, in order of id. A snapshot takes over those of the one before it, and reads only the new ones."""

from bisect import bisect_left
from collections.abc import Mapping, Set
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from findry.access.rule_index import RuleIndex
from findry.index.arrays import Ints, Mask
from findry.store.rules import NO_RULE, StoredRule, count_rules, decode_lists, decode_rule, rules_after
from findry.store.types import Connection

_MOSTLY = 0.95


class RuleTable:
    """A rule stays encoded until it is asked for: there may be hundreds of thousands, and a search reads a few."""

    def __init__(self, earlier: "RuleTable | None", ids: list[int], source_ids: list[int], encoded: list[str]) -> None:
        """Make a table of an earlier one's rules, and then these."""
        self.ids: Ints = np.array(ids, np.int64)
        self.source_ids: Ints = np.array(source_ids, np.int64)
        # As objects, so that every viewer's tuple points to the same numbers.
        self.id_objects: NDArray[np.object_] = np.array(ids, object)
        self.is_stated: Mask = np.fromiter(map(NO_RULE.__ne__, encoded), bool, len(encoded))
        self._encoded: list[str] = earlier._encoded + encoded if earlier else encoded
        self._indexes: tuple[RuleIndex, ...] = ()
        """Each covers the rules from where the one before it ends."""
        self._indexing = Lock()
        if earlier:
            for name in ("ids", "source_ids", "id_objects", "is_stated"):
                setattr(self, name, np.append(getattr(earlier, name), getattr(self, name)))
            self._indexes = tuple(each for each in earlier._indexes[:1] if each.size > _MOSTLY * len(self.ids))

    @staticmethod
    def current(connection: Connection, earlier: "RuleTable | None" = None) -> "RuleTable":
        ids, source_ids, encoded = rules_after(connection, int(earlier.ids.max(initial=-1)) if earlier else -1)
        table = earlier if earlier and not ids else RuleTable(earlier, ids, source_ids, encoded)
        # Rules go only with their source, and then the numbers differ.
        return RuleTable.current(connection) if earlier and len(table.ids) != count_rules(connection) else table

    def __contains__(self, rule_id: int) -> bool:
        slot = bisect_left(self.id_objects, rule_id)
        return slot < len(self.ids) and self.id_objects[slot] == rule_id

    def __getitem__(self, rule_id: int) -> StoredRule:
        slot = self._slot(rule_id)
        return StoredRule(int(self.source_ids[slot]), decode_rule(self._encoded[slot]))

    def source_of(self, rule_id: int) -> int:
        """Return the id of a rule's source, without decoding the rule."""
        return int(self.source_ids[self._slot(rule_id)])

    def _slot(self, rule_id: int) -> int:
        slot = bisect_left(self.id_objects, rule_id)
        if slot == len(self.ids) or self.id_objects[slot] != rule_id:
            raise KeyError(rule_id)
        return slot

    def sources_of(self, rule_ids: Ints) -> Ints:
        return self.source_ids[self.ids.searchsorted(rule_ids)]

    def passed_by(self, principals: Mapping[int, Set[str]]) -> Mask:
        """Tell, for each rule, whether it admits the principals held in its source."""
        with self._indexing:
            if (indexed := sum(each.size for each in self._indexes)) < len(self.ids) or not self._indexes:
                lists = map(decode_lists, self._encoded[indexed:])
                self._indexes += (RuleIndex(zip(self.source_ids[indexed:].tolist(), lists, strict=True)),)
        return np.concatenate([index.passed_by(principals) for index in self._indexes])
