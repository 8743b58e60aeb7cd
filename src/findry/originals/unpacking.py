"""A process that takes documents out of a fetched item, if they are still what was indexed."""

import shutil
import signal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from findry import limits
from findry.extract.blob import Blob
from findry.index.arrays import fingerprint
from findry.model import Document
from findry.originals.processes import serve
from findry.store.packing import unpack
from findry.sync.jobs import Job

CHANGED = "It has changed or gone since it was indexed. It can be opened again after the next sync."
HOLDS_MORE = "It holds other documents, which are opened one by one."
CONTAINERS = frozenset("zip tar 7z rar gz tgz gzip bzip2 xz zstd mbox mbx pst ost eml emlx msg jsonl ndjson".split())  # noqa: SIM905
"""Types that are never given whole. A message that could be read has the type `mail`."""


class Order(Struct):
    job: Job
    documents: list[Document]
    """As they are stored. The original of each goes into the folder, under its position here."""
    readable: list[int]
    """The `part` columns of the item's documents that the viewer may read."""
    folder: str
    exact: bool = False
    """Messages are wanted as their own bytes, with every header. `NUMBER.suffix` then has the name's ending."""


@dataclass
class _Found:
    """A wanted document whose members are still being looked at."""

    number: int
    part: str
    origin: object
    withheld: list[str] = field(default_factory=list)
    """Parts inside it that may hold more than the viewer may read."""

    def holds(self, part: str) -> bool:
        return not self.part or part == self.part or part.startswith(self.part + "/")


def unpack_order(order: Order) -> list[str]:
    """Write out the documents of an order, and return for each why it is refused, or nothing."""
    refusals, readable = [CHANGED] * len(order.documents), set(order.readable)
    wanted = {each.part: number for number, each in enumerate(order.documents)}
    pending: list[_Found] = []
    for document, origin in _extracted(order.job):
        for found in [each for each in pending if not each.holds(document.part)]:
            pending.remove(found)
            refusals[found.number] = _finish(found, order)
        if not wanted and not pending:
            break
        is_sealed = document.type in CONTAINERS and bool(document.problem)
        if ((document.mail or is_sealed) and not order.exact) or fingerprint(
            f"{order.job.item_id} {document.part}"
        ) not in readable:
            for found in pending:
                found.withheld.append(document.part)
        number = wanted.pop(document.part, None)
        if number is not None and origin is None:
            refusals[number] = "It is a part of a larger file, and has no file of its own."
        elif number is not None and _is_as_stored(order.job, document, order.documents[number]):
            if isinstance(origin, Blob):
                _copy(origin, Path(order.folder, str(number)))
            pending.append(_Found(number, document.part, origin))
    for found in pending:
        refusals[found.number] = _finish(found, order)
    return refusals


def _extracted(job: Job) -> Iterator[tuple[Document, object]]:
    from findry.extract.dispatch import extract

    origins: dict[int, tuple[object, object]] = {}

    def note(document: object, origin: object) -> None:
        # A compressed file is given as it lies there, but a message is given as what was read of it.
        if id(document) not in origins or isinstance(origins[id(document)][1], Blob):
            origins[id(document)] = document, origin

    with suppress(OSError), job.content.open() as stream:
        recognitions = Path(job.recognitions) if job.recognitions else None
        name, media_type = job.content.name, job.content.media_type
        for document in extract(
            Blob(stream, name, job.url, media_type, recognitions=recognitions, item_id=job.item_id, tell_origin=note)
        ):
            signal.alarm(limits.EXTRACTION_SECONDS)
            yield document, origins.pop(id(document), (None, None))[1]


def _is_as_stored(job: Job, document: Document, stored: Document) -> bool:
    from findry.sync.preparing import pack_all

    [packed] = pack_all([(job, document, set())])
    now = unpack(packed.body)
    now.mail = now.mail and now.mail.public
    return now == stored


def _copy(blob: Blob, path: Path) -> None:
    position = blob.stream.tell()
    blob.stream.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(blob.stream, file)
    blob.stream.seek(position)


def _finish(found: _Found, order: Order) -> str:
    from olefile import MAGIC

    from findry.extract.mail.message import Message
    from findry.originals.rebuilding import rebuilt_message

    if not isinstance(found.origin, Message):
        return HOLDS_MORE if found.withheld or order.documents[found.number].mail else ""
    if order.exact and found.origin.original and not found.withheld:
        Path(order.folder, str(found.number)).write_bytes(original := found.origin.original)
        suffix = ".msg" if original.startswith(MAGIC) else ".emlx" if original[:1].isdigit() else ".eml"
        Path(order.folder, f"{found.number}.suffix").write_text(suffix)
        return ""
    left_out = {part.removeprefix(found.part).lstrip("/").partition("/")[0] for part in found.withheld}
    Path(order.folder, str(found.number)).write_bytes(rebuilt_message(found.origin, left_out, order.exact))
    return ""


if __name__ == "__main__":
    serve(Order, unpack_order, ["findry.sync.preparing", "findry.originals.rebuilding", "olefile"])
