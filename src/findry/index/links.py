"""Which rows lie at an address, and which rows a document links to."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from findry.index.arrays import NO_INTS, Ints, Keys, Lookup, Mask, Ragged
from findry.index.columns import Columns

_REDIRECT = 7
"""The rank of a redirect, which is below that of any document's own address."""


@dataclass(frozen=True)
class Addresses:
    """The URLs and ids of documents, retired ones too, and the redirects that lead to published ones."""

    keys: Keys
    rows: Ints
    ranks: NDArray[np.int8]
    """Of several rows at one address, the first is the one whose own URL it is."""
    redirects: Lookup

    @staticmethod
    def of(columns: Columns) -> "Addresses":
        """Return the documents' own addresses."""
        every = np.column_stack([columns["address"], columns["id_address"], columns["published_as"]])
        rows, ranks = every.nonzero()
        order = (keys := every[rows, ranks]).argsort(kind="stable")
        return Addresses(Keys(keys[order]), rows[order], ranks[order].astype(np.int8), Lookup(NO_INTS, NO_INTS))

    def find(self, keys: Ints) -> tuple[Ints, Ints]:
        """Return every row at one of the addresses, and the position in `keys` that asked for it."""
        (places, asked), (moved, asked_moved) = self.keys.find(keys), self.redirects.find(keys)
        order = np.append(8 * asked + self.ranks[places], 8 * asked_moved + _REDIRECT).argsort(kind="stable")
        return np.append(self.rows[places], moved)[order], np.append(asked, asked_moved)[order]

    def first(self, keys: Ints, is_live: Mask) -> Ints:
        """Return the published row that each address leads to, or -1."""
        rows, asked = self.find(keys)
        rows, asked = rows[is_live[rows]], asked[is_live[rows]]
        is_first, found = np.diff(asked, prepend=-1) != 0, np.full(len(keys), -1)
        found[asked[is_first]] = rows[is_first]
        return found

    def redirected(self, redirects_from: Ints, redirects_to: Ints, is_live: Mask) -> "Addresses":
        """Return the same addresses with these redirects and no others."""
        found, waiting = replace(self, redirects=Lookup(NO_INTS, NO_INTS)), redirects_from != redirects_to
        # Each round follows one more step of a chain of redirects.
        while (arrived := waiting & ((rows := found.first(redirects_to, is_live)) >= 0)).any():
            keys = np.append(found.redirects.keys, redirects_from[arrived])
            found = replace(self, redirects=Lookup.of(keys, np.append(found.redirects.rows, rows[arrived])))
            waiting &= ~arrived
        return found


@dataclass(frozen=True)
class Links:
    """The links in each row's content.

    A link names a destination and not a row, so a changed page changes one entry, however many link to it.
    """

    destinations: Keys
    """Every address that is linked to."""
    rows: Ints
    """The row at each destination, or -1."""
    content: Ragged
    """Each row's destinations."""

    def take(self, rows: Ints) -> Ragged:
        """Return the other rows that each of these links to."""
        found = self.content.take(rows)
        owners, linked = found.owners, self.rows[found.values]
        is_real = (linked >= 0) & (linked != rows[owners])
        return Ragged.of_lengths(np.bincount(owners[is_real], minlength=len(rows)), linked[is_real])


def linked_addresses(targets: Ragged) -> tuple[Ints, Ints]:
    """Return the distinct addresses that are linked to, and the position among them of each link's."""
    return np.unique(np.where(targets.values < 0, ~targets.values, targets.values), return_inverse=True)


def in_content(targets: Ragged, destinations: Ints) -> Ragged:
    """Return each row's destinations, without those of its menus."""
    is_kept = targets.values >= 0
    offsets = np.concatenate([[0], np.cumsum(is_kept)])[targets.offsets]
    return Ragged(offsets, destinations[is_kept].astype(np.int32))
