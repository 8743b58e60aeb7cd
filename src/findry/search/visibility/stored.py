"""Stored documents and links, as far as one viewer may read them."""

import posixpath
import re
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from findry.index.addresses import id_address
from findry.index.anchors import tallies_of
from findry.index.arrays import Ints
from findry.index.engines.protocol import EVERYTHING, Scope
from findry.index.term_vectors import TermVector, unpack_vector
from findry.model import Document, InlineLink
from findry.search.results import Attachment, Reference
from findry.search.visibility.visible import Visible
from findry.store.anchors import anchors_at
from findry.store.database import batches
from findry.store.documents import read_documents, read_keys
from findry.text.words import fold

# A file on a Windows share is on another host.
_OPENS_ANYWHERE = re.compile(r"https?://|file://[^/]", re.IGNORECASE)


class InLink(NamedTuple):
    address: int
    url: str
    source: str
    outside: bool
    tallies: dict[str, int]


class Stored:
    def __init__(self, visible: Visible) -> None:
        self._catalog, self._visible = visible.snapshot.catalog, visible
        self._collection = visible.collection

    def read(self, rows: Ints, links: bool = False) -> dict[int, Document]:
        """Read documents by row, leaving out those that are hidden or just replaced. Do not change them."""
        if links:
            return self._fetch(rows, links)
        recent = self._visible.snapshot.cached_documents
        found = {row: recent.get(row) for row in self._visible.only(rows).tolist()}
        if wanted := [row for row, document in found.items() if document is None]:
            found |= {row: recent.put(row, each) for row, each in self._fetch(np.array(wanted), links).items()}
        return {row: document for row, document in found.items() if document is not None}

    def _fetch(self, rows: Ints, links: bool) -> dict[int, Document]:
        found = self._fetch_whole(rows, links)
        for document in found.values():
            document.mail = document.mail and document.mail.public
        return found

    def with_private_headers(self, rows: Ints) -> Iterator[tuple[int, Document]]:
        """Yield documents with as much of `Mail.bcc` and `Mail.routing` as the viewer may see. No other has any."""
        own = self._visible.own_addresses
        for batch in batches(rows.tolist(), 200):
            for row, document in self._fetch_whole(np.array(batch), False).items():
                if document.mail and own is not None:
                    is_sender = any(each.role == "sender" and fold(each.address) in own for each in document.people)
                    document.mail = replace(document.mail.public, bcc=document.mail.bcc if is_sender else [])
                yield row, document

    def _fetch_whole(self, rows: Ints, links: bool) -> dict[int, Document]:
        rows = self._visible.only(rows)
        ids = self._collection.ids[rows].tolist()
        if not ids:
            return {}
        with self._catalog.connect() as connection:
            found = read_documents(connection, ids, links)
        return {row: found[each] for row, each in zip(rows.tolist(), ids, strict=True) if each in found}

    def each(self, rows: Ints, links: bool = False) -> Iterator[tuple[int, Document]]:
        for batch in batches(rows.tolist(), 200):
            yield from self._fetch(np.array(batch), links).items()

    def term_vectors(self, rows: Ints) -> list[TermVector]:
        """Return one for each row. That of a hidden document is empty."""
        snapshot, ids = self._visible.snapshot, self._collection.ids[rows].tolist()
        readable = list(compress(ids, self._visible.may_read(rows).tolist()))
        # The embedded engine gives views of its files. Keeping them would save nothing, and keep deleted files open.
        if not snapshot.layout.is_shared:
            found = self._read_term_vectors(readable)
        else:
            recent = snapshot.cached_term_vectors
            found = {each: vector for each in readable if (vector := recent.get(each)) is not None}
            for each, vector in self._read_term_vectors([each for each in readable if each not in found]).items():
                found[each] = recent.put(each, vector)
        return [found.get(each) or {} for each in ids]

    def _read_term_vectors(self, ids: list[int]) -> dict[int, TermVector]:
        reader = self._visible.snapshot.documents
        found = reader.term_vectors(EVERYTHING, len(ids), Scope(None, among=ids)) if ids else []
        return {each: unpack_vector(packed) for each, packed in found}

    def keys(self, rows: Ints) -> dict[int, str]:
        """The `id` of each row's document, without reading its text."""
        rows = self._visible.only(rows)
        ids = self._collection.ids[rows].tolist()
        with self._catalog.connect() as connection:
            found = read_keys(connection, ids)
        return {row: found[each] for row, each in zip(rows.tolist(), ids, strict=True) if each in found}

    def row_of(self, source: str, document_id: str) -> int | None:
        """Find a document's row. A hidden document gives None, just as a missing one does."""
        named = self._visible.snapshot.source_names.items()
        addresses = np.array([id_address(source_id, document_id) for source_id, name in named if name == source], int)
        rows, _ = self._visible.at_addresses(addresses)
        return next((row for row, key in self.keys(rows).items() if key == document_id), None)

    def rows_with(self, document_id: str) -> Ints:
        """Find the readable documents that have this id, in any source."""
        addresses = np.array([id_address(each, document_id) for each in self._visible.snapshot.source_names], int)
        rows, _ = self._visible.at_addresses(addresses)
        return np.array([row for row, key in self.keys(rows).items() if key == document_id], np.int64)

    def source_of(self, row: int) -> str:
        return self._visible.source_name(int(self._collection.columns["rule"][row]))

    def reference(self, row: int, document: Document) -> Reference:
        return Reference(
            source=self.source_of(row), id=document.id, url=self.shown_url(document.url), title=shown_title(document)
        )

    def attachment(self, row: int, document: Document) -> Attachment:
        return Attachment(**asdict(self.reference(row, document)), type=document.type)

    def shown_url(self, url: str) -> str:
        """Return a URL if the viewer may be told it. Paths on the server and connection strings are the owner's."""
        return url if not self._visible.viewer.is_remote or _OPENS_ANYWHERE.match(url) else ""

    def shown(self, document: Document) -> Document:
        """Return a document whose own URL is as `shown_url` gives it, and whose links to files nearby are relative."""
        if self.shown_url(document.url):
            return document
        folder = posixpath.dirname(document.url.removeprefix("file://")) or "/"

        def relative(link: InlineLink) -> InlineLink:
            if not link.url.startswith("file:///"):
                return link
            return replace(link, url=posixpath.relpath(link.url.removeprefix("file://"), posixpath.join("/", folder)))

        blocks = [
            replace(each, links=tuple(map(relative, each.links))) if each.links else each for each in document.blocks
        ]
        return replace(document, url="", blocks=blocks, figures=[])

    def links_to(self, addresses: list[int]) -> list[InLink]:
        """Return the links to these addresses from documents that the viewer may read."""
        if not addresses:
            return []
        with self._catalog.connect() as connection:
            rows = anchors_at(connection, addresses)
        return [
            InLink(
                row.address,
                row.url,
                self._visible.source_name(row.rule_id),
                row.outside,
                tallies_of(row.texts),
            )
            for row in sorted(rows, key=lambda row: (row.url, row.rule_id))
            if self._visible.counts_link(row.rule_id, row.address)
        ]


def shown_title(document: Document) -> str:
    name = document.name.rpartition("/")[2]
    return document.title or name or ("(no subject)" if document.mail else document.id)
