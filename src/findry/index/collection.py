"""The whole collection as arrays, with a row for each document, in order of id.

A small change only adds rows and marks others as retired: see `amending`. The next full analysis drops those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from findry import limits
from findry.index.arrays import NO_INTS, Ints, Keys, Lookup, Mask, Ragged, pieces
from findry.index.census import Census
from findry.index.columns import COLUMNS, Columns
from findry.index.importance import importance
from findry.index.links import Addresses, Links, in_content, linked_addresses
from findry.index.patches import write_array
from findry.index.threads import find_threads

PackedRow = tuple[int, int, bytes, bytes, bytes, bytes]
"""A document's id and rule id, and its packed columns, link targets, thread clues and traces of people."""


@dataclass(frozen=True)
class Rows:
    """What documents bring with them."""

    ids: Ints
    columns: Columns
    targets: Ragged
    clues: Ragged
    census: Census

    @staticmethod
    def unpack(rows: Sequence[PackedRow]) -> "Rows":
        ids, rule_ids, columns, targets, clues, traces = zip(*rows, strict=True) if rows else [()] * 6
        records = np.frombuffer(bytearray().join(columns), COLUMNS)
        records["rule"] = rule_ids
        return Rows(np.array(ids, np.int64), records, Ragged.unpack(targets), Ragged.unpack(clues), Census.of(traces))

    def changed(self, gone: Ints, added: "Rows", folder: Path) -> "Rows":
        """Drop some rows, which must be in order, and append others.

        The columns, which are most of the bytes, go straight to their file in `folder`.
        """
        return Rows(
            np.append(np.delete(self.ids, gone), added.ids),
            write_array(folder, "columns", [*pieces(self.columns, gone, gone + 1), added.columns]),
            self.targets.without(gone) + added.targets,
            self.clues.without(gone) + added.clues,
            self.census.changed(gone, added.census),
        )


@dataclass(frozen=True)
class Collection(Rows):
    retired: Ints
    """The rows of documents that are no longer published. They keep their ids and columns, and nobody may read them."""
    addresses: Addresses
    links: Links
    importance: NDArray[np.void]
    messages: Ints
    """The message that a row is, or is attached to; -1 for what is not mail."""
    threads: Ints
    """The lowest row of its thread, or -1. Hidden messages may hold a thread together: see `visibility.folding`."""
    thread_labels: Keys
    thread_rows: Ints
    """With `thread_labels`, each thread's rows. A row that has moved to another thread is listed under both."""
    languages: NDArray[np.bytes_]

    @staticmethod
    def empty() -> "Collection":
        return analyse(Rows.unpack([]), NO_INTS, NO_INTS)

    @property
    def size(self) -> int:
        """The number of published documents."""
        return len(self.ids) - len(self.retired)

    @cached_property
    def is_live(self) -> Mask:
        """Whether each row is published."""
        is_live = np.ones(len(self.ids), bool)
        is_live[self.retired] = False
        return is_live

    def rows_of(self, ids: Ints) -> Ints:
        """Return each id's row, or -1 if it is not published."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        rows = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        return np.where((self.ids[rows] == ids) & self.is_live[rows], rows, -1)

    def thread_members(self, labels: Ints) -> Ints:
        """Return the rows of these threads, in order."""
        places, asked = self.thread_labels.find(labels)
        rows = self.thread_rows[places]
        return np.unique(rows[self.threads[rows] == labels[asked]])


def analyse(rows: Rows, redirects_from: Ints, redirects_to: Ints) -> Collection:
    is_live = np.ones(len(rows.ids), bool)
    addresses = Addresses.of(rows.columns).redirected(redirects_from, redirects_to, is_live)
    links, pairs = _links(rows.targets, addresses, is_live)
    importances = importance(rows.columns, *pairs)
    del pairs
    messages, threads = conversations(rows, is_live)
    members = Lookup.of(threads[threads >= 0], np.flatnonzero(threads >= 0))
    return Collection(
        rows.ids,
        rows.columns,
        rows.targets,
        rows.clues,
        rows.census,
        retired=NO_INTS,
        addresses=addresses,
        links=links,
        importance=importances,
        messages=messages,
        threads=threads,
        thread_labels=Keys(members.keys),
        thread_rows=members.rows,
        languages=np.unique(rows.columns["language"]),
    )


def _links(targets: Ragged, addresses: Addresses, is_live: Mask) -> tuple[Links, tuple[Ints, Ints, Mask]]:
    """Return the links, and for each between two documents its linking row, its linked row and if it is in a menu."""
    keys, destinations = linked_addresses(targets)
    links = Links(Keys(keys), addresses.first(keys, is_live), in_content(targets, destinations))
    linking, linked = targets.owners, links.rows[destinations]
    is_real = (linked >= 0) & (linked != linking)
    return links, (linking[is_real], linked[is_real], (targets.values < 0)[is_real])


def conversations(rows: Rows, is_live: Mask) -> tuple[Ints, Ints]:
    """Return the `messages` and `threads` of a collection. Retired rows have no part in them."""
    messages = np.where((rows.clues.lengths > 0) & is_live, np.arange(len(rows.ids)), -1)
    threads = np.full(len(messages), -1)
    if not (messages >= 0).any():
        return messages, threads
    live = np.flatnonzero(is_live)
    children = live[rows.columns["parent"][live] != 0]
    parents = Lookup.of(rows.columns["part"][live], live).first(rows.columns["parent"][children])
    children, parents = children[parents >= 0], parents[parents >= 0]
    for _ in range(limits.NESTING_DEPTH):
        messages[children] = np.where(messages[parents] >= 0, messages[parents], messages[children])
    outermost = np.flatnonzero(messages == np.arange(len(messages)))
    threads[outermost] = outermost[find_threads(rows.clues.take(outermost))]
    return messages, np.where(messages >= 0, threads[messages], -1)
