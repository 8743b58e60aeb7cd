"""The original of a document, fetched again from its source, and holding no more than the viewer may read."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from mimetypes import guess_type
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from findry.access.rules import Rule
from findry.access.viewers import Viewer
from findry.errors import FindryError, SourceError
from findry.index.arrays import Ints
from findry.model import Document
from findry.originals.processes import BEYOND_LIMITS, Subprocess
from findry.originals.unpacking import CHANGED, CONTAINERS, HOLDS_MORE, Order
from findry.search.view import View
from findry.search.visibility.stored import shown_title
from findry.sources.content import Content, LocalFile
from findry.sources.kinds import open_source
from findry.sources.protocol import Item, Source
from findry.store.items import read_item
from findry.store.store import Store
from findry.store.types import Row
from findry.sync.allowing import rule_of_path
from findry.sync.jobs import Job

_NOT_IN_NAMES = re.compile(r'[\x00-\x1f\x7f"*/:<>?\\|\u202a-\u202e\u2066-\u2069]+')
Wanted = tuple[str, str]
"""A source's name and a document's id."""


class Unavailable(FindryError):
    """The viewer may read the document, but cannot be given its original. The message is fit for them."""


class Edition(NamedTuple):
    """All that an original depends on. Viewers who have the same edition get the same bytes."""

    document: int
    type: str
    item: tuple[object, ...]
    readable: int
    """A hash of which of the item's documents the viewer may read."""


@dataclass(frozen=True)
class Receipt:
    """The state of the local file that an original was taken from."""

    path: Path
    rule: Rule | None
    change_time: int | None

    def is_closed_to(self, viewer: Viewer) -> bool:
        """Tell whether the file, or a folder above it, has been closed to the viewer since the last sync."""
        # An investigator reads under the rule that was indexed, without passing it. A missing file is reported later.
        present = None if self.rule is None else rule_of_path(self.path)
        return present is not None and present != self.rule and not viewer.may_read(present)

    def is_as_indexed(self, version: str) -> bool:
        """A file can change in ways that its text does not show. A folder's versions hold the change time."""
        return str(_change_time(self.path)) in version.split()

    def holds_for(self, viewer: Viewer) -> bool:
        return _change_time(self.path) == self.change_time and not self.is_closed_to(viewer)


@dataclass
class Original:
    stream: BinaryIO
    """A temporary file, at its start. The caller closes it."""
    name: str
    """A file name with no folder in it."""
    rebuilt: bool = False
    """A message or record that was written anew from what may be read of it."""
    receipt: Receipt | None = None

    @property
    def media_type(self) -> str:
        media_type, compression = guess_type(self.name)
        return media_type if media_type and not compression else "application/octet-stream"


def edition_of(workspace: Store, view: View, source: str, document_id: str) -> Edition | None:
    """Return what a document's original depends on, or None if the document is hidden or missing."""
    if (row := view.stored.row_of(source, document_id)) is None:
        return None
    columns, [document] = view.visible.row(row), view.visible.ids(np.array([row])).tolist()
    item = _item(workspace, int(columns["item"]))
    state = () if item is None else (item.version, item.rule_id, item.queued)
    readable = hash(_readable_parts(view, int(columns["item"])).tobytes())
    return Edition(document, columns["type"].decode(errors="replace"), state, readable)


def open_original(
    workspace: Store, view: View, source: str, document_id: str, *, for_thumbnail: bool = False
) -> Original | None:
    """Open the file that a document came from.

    None for a hidden document, just as for a missing one. Raises `Unavailable`.
    With `for_thumbnail`, it may hold attachments that the viewer may not read, and must not be handed on.
    """
    [(_, found)] = open_originals(workspace, view, [(source, document_id)], for_thumbnail=for_thumbnail)
    if isinstance(found, Unavailable):
        raise found
    return found


def open_originals(
    workspace: Store, view: View, wanted: Iterable[Wanted], *, exact: bool = False, for_thumbnail: bool = False
) -> Iterator[tuple[Wanted, Original | Unavailable | None]]:
    """Open several originals, in any order.

    Each mailbox or archive is fetched and read once for all that is wanted of it. With `exact`, which is for
    investigators, a message is its own bytes with every header.
    """
    by_item: dict[tuple[str, int], dict[int, Wanted]] = defaultdict(dict)
    for each in dict.fromkeys(wanted):
        if (row := view.stored.row_of(*each)) is None:
            yield each, None
        else:
            by_item[each[0], int(view.visible.row(row)["item"])][row] = each
    with closing(_Fetcher(workspace, view, for_thumbnail, exact)) as fetcher:
        for (source, item_id), rows in by_item.items():
            files = {}
            documents = dict(view.stored.each(np.array(list(rows))))
            for row, each in rows.items():
                if (document := documents.get(row)) is None:
                    yield each, None
                elif document.type == "record" or document.turns:
                    yield each, _record(document)
                elif not has_original(document.type):
                    yield each, Unavailable(HOLDS_MORE)
                else:
                    files[each] = document
            if files:
                yield from zip(files, fetcher.originals(source, item_id, list(files.values())), strict=True)


def has_original(type_: str) -> bool:
    return type_ not in CONTAINERS


def _record(document: Document) -> Original:
    """Write a record as JSON. Its own file or table holds other records, and columns that were left out."""
    record = {"id": document.id, "title": document.title, "text": document.text, "fields": document.fields}
    stream = tempfile.TemporaryFile()  # noqa: SIM115
    stream.write(msgspec.json.encode(record))
    stream.seek(0)
    return Original(stream, _file_name(document.id) + ".json", rebuilt=True)


def _file_name(text: str) -> str:
    return _NOT_IN_NAMES.sub("_", text)[-120:].strip(". ") or "document"


class _Fetcher:
    def __init__(self, workspace: Store, view: View, for_thumbnail: bool, exact: bool) -> None:
        self._exact = exact
        self._workspace, self._view, self._for_thumbnail = workspace, view, for_thumbnail
        self._open = ExitStack()
        self._sources: dict[str, Source[Any]] = {}
        self._unpacker = self._open.enter_context(closing(Subprocess("findry.originals.unpacking")))

    def close(self) -> None:
        self._open.close()

    def originals(self, source: str, item_id: int, documents: list[Document]) -> Iterator[Original | Unavailable]:
        with tempfile.TemporaryDirectory(prefix="findry-") as folder:
            try:
                refusals, receipt = self._unpack(source, item_id, documents, folder)
            except SourceError:
                refusals = ["Its source cannot give it just now."] * len(documents)
            except Unavailable as error:
                refusals = [str(error)] * len(documents)
            for number, (document, refusal) in enumerate(zip(documents, refusals, strict=True)):
                if refusal:
                    yield Unavailable(refusal)
                    continue
                is_exact = (suffix := Path(folder, f"{number}.suffix")).exists()
                ending, is_rebuilt = suffix.read_text() if is_exact else ".eml", bool(document.mail) and not is_exact
                name = shown_title(document) + ending if document.mail else document.name.rpartition("/")[2]
                stream = open(os.path.join(folder, str(number)), "rb")  # noqa: SIM115
                yield Original(stream, _file_name(name or f"document.{document.type}"), is_rebuilt, receipt)

    def _unpack(
        self, source: str, item_id: int, documents: list[Document], folder: str
    ) -> tuple[list[str], Receipt | None]:
        visible, row = self._view.visible, _item(self._workspace, item_id)
        # An item in the queue has a new version or rule, under which nothing was read yet.
        if row is None or row.queued or not visible.knows_rule(row.rule_id):
            raise Unavailable(CHANGED)
        # The crawler may be signed in, and its copy of a page may then hold its tokens.
        if self._source(source, row.source_id).crawls and any(
            each.type == "html" and not each.part for each in documents
        ):
            raise Unavailable("A web page opens at its own address.")
        rule = visible.own_rule(row.rule_id)
        item = Item(row.key, row.url, row.version, rule, row.depth)
        content = self._source(source, row.source_id).open(item, None)
        if not isinstance(content, Content):
            raise Unavailable(CHANGED)
        if content.is_view_only:
            content.discard()
            raise Unavailable("Its source does not let viewers download it. Open it there.")
        receipt = _receipt(content, rule)
        if receipt and receipt.is_closed_to(visible.viewer):
            raise Unavailable("Its permissions have changed since it was indexed.")
        readable = _readable_parts(self._view, item_id).tolist()
        recognitions = "" if row.waits_for else str(self._workspace.layout.of_source(row.source_id) / "recognised")
        job = Job(row.source_id, item_id, row.rule_id, row.key, row.url, content, b"", False, recognitions)
        try:
            # A page of results has many thumbnails, and a local file's change time shows that it is as indexed.
            if self._for_thumbnail and receipt and [each.part for each in documents] == [""]:
                refusals: list[str] | None = [_copy(content, Path(folder, "0"))]
            else:
                refusals = self._unpacker.ask(Order(job, documents, readable, folder, self._exact), list[str])
            touched = receipt is not None and not receipt.is_as_indexed(row.version or "")
        finally:
            content.discard()
        if refusals is None:
            raise Unavailable(BEYOND_LIMITS)
        pairs = zip(documents, refusals, strict=True)
        return [CHANGED if touched and not each.part else why for each, why in pairs], receipt

    def _source(self, name: str, source_id: int) -> Source[Any]:
        if name not in self._sources:
            workspace = self._workspace
            source = open_source(workspace.settings, name, workspace.layout.of_source(source_id), workspace.catalog)
            self._sources[name] = self._open.enter_context(source)
        return self._sources[name]


def _item(workspace: Store, item_id: int) -> Row[Any] | None:
    with workspace.catalog.connect() as connection:
        return read_item(connection, item_id)


def _readable_parts(view: View, item_id: int) -> Ints:
    return view.visible.column("part", view.visible.rows_with("item", item_id))


def _copy(content: Content, path: Path) -> str:
    """Copy a whole item, and return why that failed, or nothing."""
    try:
        with content.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    except OSError:
        return CHANGED
    return ""


def _receipt(content: Content, rule: Rule | None) -> Receipt | None:
    if not isinstance(content.body, LocalFile) or content.body.identity is None:
        return None
    path = Path(os.fsdecode(content.body.path))
    return Receipt(path, rule, _change_time(path))


def _change_time(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None
