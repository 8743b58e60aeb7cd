"""Threads and copies fold into one result. Only what the viewer may read has a say in what belongs together."""

from hashlib import blake2b
from threading import Lock

import numpy as np

from findry.index.arrays import Ints, Lookup, components
from findry.index.columns import Columns
from findry.index.duplicates import equal_pairs, near_pairs, resemblance
from findry.index.lru import LruCache
from findry.index.threads import find_threads
from findry.search.visibility.memory import remembered
from findry.search.visibility.visible import Visible

_REMEMBERED_LABELS = 4_000_000
_threading = Lock()


def groups(visible: Visible, rows: Ints, columns: Columns, *, collapse: bool = True) -> Ints:
    """Return, for each of the rows, the first position of its group.

    Without `collapse`, only the same message in several mailboxes is one.
    """
    is_mail = visible.collection.messages[rows] >= 0
    if not collapse:
        message = visible.collection.columns["exact"][visible.collection.messages[rows]]
        return components(len(rows), *equal_pairs(columns["exact"] ^ message >> 1, is_mail & (columns["exact"] != 0)))
    # An attachment stays with its thread. Otherwise one logo would tie all threads together.
    pairs = [equal_pairs(columns["exact"], ~is_mail & (columns["exact"] != 0)), near_pairs(columns, ~is_mail)]
    # The same page in two sources, or a recording and its subtitles.
    pairs.append(equal_pairs(columns["address"], ~is_mail & (columns["address"] != 0) & (columns["type"] != b"record")))
    if columns["canonical"].any():
        pairs.append(_canonical_pairs(columns))
    if columns["group"].any():
        pairs.append(equal_pairs(np.where(columns["group"] != 0, columns["group"], columns["id_address"]), ~is_mail))
    if is_mail.any():
        pairs.append(equal_pairs(threads(visible, rows), is_mail))
    return components(len(rows), *map(np.concatenate, zip(*pairs, strict=True)))


def _canonical_pairs(columns: Columns) -> tuple[Ints, Ints]:
    """Pair each page with the one it names as canonical, if they look alike. Templates often name the wrong one."""
    declared = np.where(columns["canonical"] != 0, columns["canonical"], columns["address"])
    left, right = equal_pairs(declared, declared != 0)
    one, other = columns[left], columns[right]
    similar = resemblance(one, other) >= 0.5
    alike = (one["title_key"] == other["title_key"]) | (similar & (one["prose"] > 0))
    return left[alike], right[alike]


def threads(visible: Visible, rows: Ints) -> Ints:
    """Return a label for the thread of each row, or -1, as if hidden messages did not exist."""
    messages, labels = visible.collection.messages[rows], visible.collection.threads[rows]
    if visible.is_everything or not (labels >= 0).any():
        return labels
    own = _rethreaded(visible).first(messages)
    return np.where(own >= 0, own, np.where((labels < 0) | visible.may_read(messages), labels, rows))


def _rethreaded(visible: Visible) -> Lookup:
    """Find the readable messages whose label would be another without the hidden ones, each with that label.

    A hidden message can join readable ones, and also part them, by seeming the likelier parent of a reply.
    """

    def changes() -> Lookup:
        collection = visible.collection
        messages = labels = visible.rows[:0]
        if not visible.may_read(np.flatnonzero(collection.threads >= 0)).all():
            messages = visible.rows[collection.messages[visible.rows] == visible.rows]
            labels = _threaded(visible, messages)
        differs = labels != collection.threads[messages]
        return Lookup(messages[differs], labels[differs])

    return remembered(visible, _rethreaded, changes)


def _threaded(visible: Visible, messages: Ints) -> Ints:
    """Label the threads of just these messages. Most changes leave a viewer's messages as they were."""
    known = visible.snapshot.inherit(
        _threaded, lambda: LruCache[Ints](_REMEMBERED_LABELS, lambda each: 100 + len(each))
    )

    def labels() -> Ints:
        # One at a time, as it takes memory in proportion to the mail.
        with _threading:
            return messages[find_threads(visible.collection.clues.take(messages))]

    return known.recall(blake2b(messages.data).digest(), labels)


def thread_rows(visible: Visible, row: int) -> Ints:
    """Return the readable messages and attachments of this row's thread, each once, oldest first."""
    collection, (members, labels, [own]) = visible.collection, _thread_members(visible, np.array([row]))
    members = members.compress(labels == own)
    return members[np.lexsort([members, collection.columns["date"][collection.messages[members]]])]


def thread_lengths(visible: Visible, rows: Ints) -> Ints:
    """Count the messages that `thread_rows` gives for each of these rows."""
    members, labels, own = _thread_members(visible, rows)
    labels = np.sort(labels[visible.collection.messages[members] == members])
    return labels.searchsorted(own, "right") - labels.searchsorted(own)


def _thread_members(visible: Visible, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the readable members of at least these rows' threads, each once, their labels, and the rows' labels."""
    collection, related, own = visible.collection, rows, threads(visible, rows)
    if not visible.is_everything:
        changed = _rethreaded(visible)
        related = np.concatenate([changed.keys[np.isin(changed.rows, own)], own[own >= 0], rows])
    members = visible.only(collection.thread_members(np.unique(collection.threads[related])))
    labels = threads(visible, members)
    copies = groups(visible, members, collection.columns.take(members), collapse=False)
    kept = np.unique(labels * len(members) + copies, return_index=True)[1]
    return members[kept], labels[kept], own
