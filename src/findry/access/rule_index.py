"""Many rules as arrays of their entries, so that a viewer's are found without trying each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import chain, count, groupby, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from findry.access.rules import AccessList

_BATCH = 128
"""So few rules are let go before the garbage collector looks at them, which would triple the time."""


class RuleIndex:
    """Many rules, evaluated at once as `Rule.allows` would.

    Each is given as its source, in which a viewer may hold further groups, and its lists, or None for no rule.
    """

    def __init__(self, rules: Iterable[tuple[int, tuple[AccessList, ...] | None]]) -> None:
        next_number = count().__next__
        self._numbers: dict[int, defaultdict[str, int]] = {}
        """Of the principals that each source's rules name."""
        rule_lengths: list[int] = []
        list_lengths: list[int] = []
        allows: list[bool] = []
        named: list[int] = []
        for source, run in groupby(rules, itemgetter(0)):
            numbers = self._numbers.setdefault(source, defaultdict(next_number))
            while batch := [lists or () for _, lists in islice(run, _BATCH)]:
                entries = list(chain.from_iterable(chain.from_iterable(batch)))
                rule_lengths += map(len, batch)
                list_lengths += map(len, chain.from_iterable(batch))
                allows += map(itemgetter(0), entries)
                named += map(numbers.__getitem__, map(itemgetter(1), entries))
        self.size, self._principal_count = len(rule_lengths), next_number()
        self._rules = np.repeat(np.arange(self.size, dtype=np.int32), np.array(rule_lengths, np.int64))
        """Of each list."""
        self._lists = np.repeat(np.arange(len(list_lengths), dtype=np.int32), np.array(list_lengths, np.int64))
        """Of each entry, as are the next two."""
        self._allows, self._named = np.array(allows, bool), np.array(named, np.int32)

    def passed_by(self, principals: Mapping[int, Set[str]]) -> NDArray[np.bool_]:
        """Tell, for each rule, whether it admits the principals held in its source. A missing rule refuses nobody."""
        is_held = np.zeros(self._principal_count, bool)
        for source, numbers in self._numbers.items():
            is_held[[numbers[each] for each in principals.get(source, ()) if each in numbers]] = True
        met = np.flatnonzero(is_held.take(self._named))
        # The first entry that a viewer meets in a list decides.
        deciding = met[np.diff(self._lists[met], prepend=-1) != 0]
        refuses = np.ones(len(self._rules), bool)
        refuses[self._lists[deciding]] = ~self._allows[deciding]
        passed = np.ones(self.size, bool)
        passed[self._rules[refuses]] = False
        return passed
