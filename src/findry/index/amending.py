"""A slight change to a large collection, as edits to its arrays.

Addresses, links, threads and people come out as a full analysis would give them. Importance waits for the next one.
"""

import numpy as np

from findry.index.arrays import NO_INTS, Ints, Keys, Mask
from findry.index.census import Census
from findry.index.collection import Collection, Rows, conversations
from findry.index.importance import importance
from findry.index.links import Addresses, in_content, linked_addresses
from findry.index.patches import PatchedArrays

_LARGE = 10_000
"""So many rows are analysed and written in moments."""
_SLIGHT = 64
"""A full analysis is due when one in so many documents has changed."""


def is_slight(arrays: PatchedArrays, gone: Ints, added: Rows) -> bool:
    """Tell whether a change, with all others since the last full analysis, is small enough to be a patch."""
    size = arrays.base_lengths["ids"]
    changed = max(len(arrays["ids"]) - size + len(added.ids), len(arrays["retired"]) + len(gone))
    # Redirects and threads can fill patches while few documents change.
    return size >= _LARGE and changed <= size // _SLIGHT and arrays.patch_bytes <= arrays.base_bytes // 8


def amend(arrays: PatchedArrays, gone: Ints, added: Rows, redirects_from: Ints, redirects_to: Ints) -> None:
    """Retire some rows of a `Collection`, and append others."""
    old = arrays.read(Collection)
    arrays.append("retired", gone)
    for name in ("ids", "columns", "targets", "clues"):
        arrays.append(name, getattr(added, name))
    _add_people(arrays, added.census)
    arrays.replace("languages", np.union1d(old.languages, added.columns["language"]))

    weights = importance(added.columns, NO_INTS, NO_INTS, np.empty(0, bool))
    earlier = old.addresses.first(added.columns["id_address"], old.is_live)
    weights[earlier >= 0] = old.importance[earlier[earlier >= 0]]
    arrays.append("importance", weights)

    new = arrays.read(Collection)
    _relink(arrays, old, gone, added, new.is_live, (redirects_from, redirects_to))
    is_mail_touched = (old.messages[gone] >= 0).any() or len(added.clues.values)
    for name in ("messages", "threads"):
        arrays.append(name, np.full(len(added.ids), -1))
    if is_mail_touched or (len(old.clues.values) and added.columns["parent"].any()):
        _rethread(arrays, *conversations(new, new.is_live))


def _numbered(arrays: PatchedArrays, name: str, keys: Ints) -> tuple[Ints, Ints]:
    """Add what some `Keys` lack of these distinct keys. Return each one's place there, and which are new."""
    known = arrays.read(Keys, f"{name}.")
    numbers = np.full(len(keys), -1)
    places, asked = known.find(keys)
    numbers[asked] = places
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(known) + np.arange(len(new))
    arrays.append(f"{name}.recent", keys[new])
    return numbers, new


def _add_people(arrays: PatchedArrays, added: Census) -> None:
    numbers, new = _numbered(arrays, "census.keys", added.keys.values)
    arrays.append("census.written", added.written.take(new))
    arrays.append("census.credits", added.renumbered(numbers))
    arrays.append("census.runs", added.runs)


def _relink(
    arrays: PatchedArrays, old: Collection, gone: Ints, added: Rows, is_live: Mask, redirects: tuple[Ints, Ints]
) -> None:
    own = Addresses.of(added.columns)
    arrays.append("addresses.keys.recent", own.keys.values)
    arrays.append("addresses.rows", len(old.ids) + own.rows)
    arrays.append("addresses.ranks", own.ranks)
    addresses = arrays.read(Addresses, "addresses.").redirected(*redirects, is_live)
    vacated = Addresses.of(old.columns[gone]).keys.values
    doubtful = np.concatenate([own.keys.values, vacated, old.addresses.redirects.keys, addresses.redirects.keys])
    arrays.replace("addresses.redirects.keys", addresses.redirects.keys)
    arrays.replace("addresses.redirects.rows", addresses.redirects.rows)

    places, asked = old.links.destinations.find(doubtful)
    rows = addresses.first(doubtful[asked], is_live)
    differs = rows != old.links.rows[places]
    arrays.put("links.rows", places[differs], rows[differs])

    keys, positions = linked_addresses(added.targets)
    destinations, new = _numbered(arrays, "links.destinations", keys)
    arrays.append("links.rows", addresses.first(keys[new], is_live))
    arrays.append("links.content", in_content(added.targets, destinations[positions]))


def _rethread(arrays: PatchedArrays, messages: Ints, threads: Ints) -> None:
    moved = np.flatnonzero((threads != arrays["threads"]) & (threads >= 0))
    arrays.append("thread_labels.recent", threads[moved])
    arrays.append("thread_rows", moved)
    arrays.replace("messages", messages)
    arrays.replace("threads", threads)
