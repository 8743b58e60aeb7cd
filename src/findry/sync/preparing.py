"""One job inside an extraction process: from bytes to documents that are ready to store."""

from collections.abc import Callable, Iterator
from pathlib import Path

from xxhash import xxh3_64

from findry.errors import Cause, cause_of
from findry.extract.blob import Blob
from findry.extract.describing import describe
from findry.extract.dispatch import extract
from findry.index.addresses import root_of, url_address
from findry.index.arrays import fingerprint
from findry.index.derived import Derived, derive_all
from findry.model import Document
from findry.store.packing import Packed, pack
from findry.sync.jobs import Ending, Job, Prepared
from findry.text.language import detect_language

_REPORTED_LINKS = 200_000
_READ_WHOLE = (Cause.NO_TEXT, Cause.UNKNOWN_FORMAT)
_READERS_LOST = (
    "its file named readers before and names none now, so only the owner finds it. "
    'Put the `readers` key back, or give any one record "readers": ["everyone"]'
)
Found = tuple[Job, Document, set[int]]
"""A document, its job, and the digests of its item's stored documents."""


class Reader:
    def __init__(self, cores: Callable[[], int] = lambda: 1) -> None:
        """`cores` says how many the item in hand may use at the moment."""
        self._cores = cores
        self._reported: set[str] = set()

    def read(self, job: Job) -> Iterator[Document | Ending]:
        """Yield the documents to index, and last the ending."""
        try:
            stream = job.content.open()
        except FileNotFoundError:
            yield Ending("it vanished before it was read", vanished=True)
            return
        except OSError as error:
            # After a refusal, unlike a fault of the disk or the network, the old text must not stay.
            cause = Cause.DENIED if isinstance(error, PermissionError) else Cause.INTERRUPTED
            yield Ending(f"it cannot be opened: {error.strerror}", cause, whole=cause == Cause.DENIED)
            return
        recognitions = Path(job.recognitions) if job.recognitions else None
        blob = Blob(
            stream, job.content.name, job.url, job.content.media_type, recognitions=recognitions, item_id=job.item_id
        )
        # Only a file is published elsewhere. A page that has no file name, such as a wiki's, is at its own address.
        blob.root, blob.cores = root_of(job.url, job.key) if job.content.name else "", self._cores
        ending = Ending()
        with stream:
            if job.expects_readers:
                # In a mailbox, the readers were those of an attachment, which say nothing of later messages.
                job.expects_readers = not any(each.readers is not None or each.mail for each in extract(blob))
                stream.seek(0)
            yield from self._to_index(job, extract(blob), ending)
        ending.formats = " ".join(sorted(blob.formats_used))
        yield ending

    def _to_index(self, job: Job, documents: Iterator[Document], ending: Ending) -> Iterator[Document]:
        parts: set[int] = set()
        waits = set()
        for document in documents:
            # On a share, a page that leads to the web is someone's bookmark, and is sought by its name.
            if document.moved_to and not document.part and (job.crawled or document.moved_to.startswith("file:")):
                ending.moved_to = document.moved_to
                return
            if job.crawled:
                ending.links += self._new_links(document)
                if document.noindex and not document.part:
                    ending.noindex = True
                    return
            if document.pictures and not document.part:
                ending.pictures = [(url_address(url), is_content) for url, is_content in document.pictures.items()]
            if document.waits_for:
                waits.add(document.waits_for)
                ending.waits_for = " ".join(sorted(waits))
            cause = cause_of(document.problem)
            ending.lacks_package |= cause == Cause.NOT_INSTALLED
            stopped = document.problem and not document.text and cause not in _READ_WHOLE
            is_afterthought = hash(document.part) in parts or (not document.part and parts)
            if cause == Cause.INTERRUPTED or (stopped and (is_afterthought or not document.part)):
                ending.stop(document.problem)
            # The stored text is better than none, unless the file itself has changed for the worse.
            if stopped and (is_afterthought or cause == Cause.INTERRUPTED):
                continue
            if stopped and not document.part:
                # What someone has encrypted must not stay readable here.
                ending.whole = cause == Cause.ENCRYPTED
            while hash(document.part) in parts:
                document.part += "+"
            parts.add(hash(document.part))
            yield document

    def _new_links(self, document: Document) -> list[str]:
        if len(self._reported) > _REPORTED_LINKS:
            self._reported.clear()
        urls = [url for url, _ in document.links + document.menu_links if url not in self._reported]
        if document.canonical:
            urls.append(document.canonical)
        self._reported.update(urls)
        return [url.partition("#")[0] for url in dict.fromkeys(urls)]


def prepare(job: Job, document: Document, known: set[int]) -> Prepared | int:
    return prepare_all([(job, document, known)])[0]


def prepare_all(found: list[Found]) -> list[Prepared | int]:
    """Return each document ready to store, or only its digest if that is known."""
    return prepare_packed(found, pack_all(found))


def pack_all(found: list[Found]) -> list[Packed]:
    """Complete the documents, and pack them.

    This belongs in the process that extracted them: a copy of a document may pack to other bytes, and so seem changed.
    """
    for job, document, _ in found:
        _complete(document, job)
    return [pack(document) for _, document, _ in found]


def prepare_packed(found: list[Found], packs: list[Packed]) -> list[Prepared | int]:
    digests = [_digest(each, job.rule_id) for each, (job, _, _) in zip(packs, found, strict=True)]
    new = [
        (document, job.source_id, job.item_id)
        for (job, document, known), digest in zip(found, digests, strict=True)
        if digest not in known
    ]
    derived = iter(derive_all(new))
    return [
        digest if digest in known else _prepared(job, each, digest, packed, next(derived))
        for (job, each, known), packed, digest in zip(found, packs, digests, strict=True)
    ]


def _prepared(job: Job, document: Document, digest: int, packed: Packed, derived: Derived) -> Prepared:
    readers, problem = document.readers, str(document.problem)
    if job.expects_readers:
        # The key may have been renamed. With no digest, the document is stored again once the key is back.
        digest, readers, problem = 0, [], problem or _READERS_LOST
    return Prepared(document.id, fingerprint(document.part), digest, readers, problem, *packed, derived)


def _digest(packed: Packed, rule_id: int) -> int:
    hasher = xxh3_64(packed.body, seed=rule_id)
    hasher.update(packed.links)
    return hasher.intdigest() >> 1


def _complete(document: Document, job: Job) -> None:
    content = job.content
    document.id = document.id or (f"{job.key}/{document.part}" if document.part else job.key)
    if document.segment:
        document.group = f"{job.key}/{document.parent}" if document.parent else job.key
    if not document.url:
        document.url, document.embedded = content.url or job.url, not document.is_of_item
    if document.is_of_item:
        document.title = content.title or document.title
        document.people = list(dict.fromkeys([*document.people, *content.people]))
        document.fields = document.fields | content.fields
    # The date of a file of records or mail says nothing of any one in it, and would make them all change with it.
    describe(document, job.key, content.date if document.is_of_item else None)
    if content.type and document.is_of_item:
        document.type = content.type
    document.language = detect_language(document.text or document.title, document.language)
