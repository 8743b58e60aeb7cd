"""Which documents and links of a snapshot are suppressed.

The answer is kept in a file. Documents never change and their ids rise, so after a sync only new ones are examined.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from uuid import uuid4

import msgspec
import numpy as np

from findry.index.anchors import AnchorChanges, Origin
from findry.index.arrays import Ints, fingerprint
from findry.index.collection import Collection
from findry.index.derived import link_host
from findry.search.visibility.snapshot import Snapshot
from findry.store.anchors import outside_targets
from findry.store.database import batches
from findry.store.documents import document_rows, names_between, read_documents
from findry.store.packing import unpack
from findry.store.suppressions import KIND, Suppression, SuppressionMatcher
from findry.store.types import Connection

if TYPE_CHECKING:
    from findry.search.visibility.visible import Visible


class Suppressed(msgspec.Struct, frozen=True):
    ids: tuple[int, ...] = ()
    addresses: tuple[int, ...] = ()
    """Link targets whose anchor text must not count."""
    described: tuple[tuple[int, int], ...] = ()
    """A rule and a link target, whose anchor text must not count for those who pass that rule."""
    digest: int = 0
    analysis: str = ""
    last_examined: int = 0


def suppressed_in(snapshot: Snapshot) -> Suppressed:
    suppressions = snapshot.entries(KIND, Suppression)
    if not suppressions or not len(snapshot.collection.ids):
        return Suppressed()
    path, analysis = snapshot.layout.suppressed, snapshot.analysis_name
    digest = fingerprint(
        repr(sorted((each.source, each.target, sorted(each.aliases)) for each in suppressions.values()))
    )
    known = Suppressed()
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.msgpack.decode(path.read_bytes(), type=Suppressed)
    if known.digest != digest:
        known = Suppressed()
    if known.analysis == analysis:
        return known
    cover, collection = SuppressionMatcher(suppressions.values()), snapshot.collection
    with snapshot.catalog.connect() as connection:
        rows = _covered_rows(connection, snapshot, cover, known.ids, known.last_examined)
        ids = collection.ids[rows].tolist()
        addresses = set(collection.columns["address"][rows].tolist())
        described = tuple(_described_only_by(connection, ids))
        addresses.update(address for address, url in outside_targets(connection) if cover.holds(None, url))
    found = Suppressed(tuple(ids), tuple(sorted(addresses - {0})), described, digest, analysis, int(collection.ids[-1]))
    draft = path.with_name(f"{path.name}.{uuid4().hex}")
    with suppress(OSError):
        draft.write_bytes(msgspec.msgpack.encode(found))
        draft.replace(path)
    draft.unlink(missing_ok=True)
    return found


def covered_ids(visible: "Visible", cover: SuppressionMatcher) -> Ints:
    """Return the ids of all documents that suppressions cover. Hidden ones are among them, so show none."""
    with visible.snapshot.catalog.connect() as connection:
        return visible.collection.ids[_covered_rows(connection, visible.snapshot, cover)]


def _covered_rows(
    connection: Connection, snapshot: Snapshot, cover: SuppressionMatcher, known: tuple[int, ...] = (), after: int = 0
) -> Ints:
    """Find the suppressed rows, with their attachments and members.

    Of the documents up to the id `after`, the `known` ones are covered.
    """
    collection = snapshot.collection
    rows = collection.rows_of(np.array([*known, *_named_ids(connection, snapshot, cover, after)], np.int64))
    return _with_children(collection, np.unique(rows[rows >= 0]))


def _named_ids(connection: Connection, snapshot: Snapshot, cover: SuppressionMatcher, after: int) -> Iterator[int]:
    collection = snapshot.collection
    for first in range(collection.ids.searchsorted(after, "right"), len(collection.ids), 5000):
        ids, columns = collection.ids[first : first + 5000].tolist(), collection.columns[first : first + 5000]
        own = dict(zip(ids, zip(columns["address"].tolist(), columns["group"].tolist(), strict=True), strict=True))
        unsure = {}
        for each, source_id, *names, address in names_between(connection, ids[0], ids[-1]):
            source = snapshot.source_names.get(source_id, "")
            if cover.holds(source, *names):
                yield each
            elif own.get(each, (0, 0)) not in ((0, 0), (address, 0)):
                unsure[each] = source
        # Only a record with a URL or a group of its own has to be unpacked.
        for batch in batches(unsure, 200):
            found = read_documents(connection, batch).items()
            yield from (each for each, document in found if cover.holds_document(unsure[each], document))


def _with_children(collection: Collection, rows: Ints) -> Ints:
    children = np.flatnonzero((collection.columns["parent"] != 0) & collection.is_live)
    parents, fresh = collection.columns["parent"][children], rows
    while len(fresh := np.setdiff1d(children[np.isin(parents, collection.columns["part"][fresh])], rows)):
        rows = np.union1d(rows, fresh)
    return rows


def _described_only_by(connection: Connection, ids: list[int]) -> Iterator[tuple[int, int]]:
    """Yield link targets with anchor text that no other page wrote.

    What others wrote too, such as a menu, tells nothing.
    """
    written, without = AnchorChanges(), AnchorChanges()
    for row in document_rows(connection, ids):
        if row.links:
            document = unpack(row.body, row.links)
            origin = Origin(row.rule_id, document.language, link_host(document))
            written.count(origin, document.links, document.menu_links, 1)
            without.count(origin, document.links, document.menu_links, -1)
    left = {anchor.id: anchor.tallies for anchor in without.applied(connection, all_touched=True)}
    for anchor in written.applied(None, all_touched=True):
        if anchor.tallies.keys() - left[anchor.id].keys():
            yield anchor.origin.rule_id, anchor.address
