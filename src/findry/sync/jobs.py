"""What sync and its extraction processes say to each other."""

from msgspec import Struct

from findry.errors import Cause, Problem, cause_of
from findry.index.derived import Derived, derive_all
from findry.sources.content import Content
from findry.store.packing import unpack


class Job(Struct, array_like=True):
    source_id: int
    item_id: int
    rule_id: int
    key: str
    url: str
    content: Content
    known: bytes
    """The packed digests of the item's stored documents. Those that come out the same are not sent back."""
    crawled: bool
    recognitions: str
    """The folder for the results of OCR and speech to text, or empty if they must wait."""
    expects_readers: bool = False
    """Whether records in the item once named their readers. The worker clears it on finding one that still does."""


class StoredBatch(Struct):
    """Documents of the catalog, to be indexed again. The answer is a list of `Derived`."""

    documents: list[tuple[bytes, bytes, int, int]]
    """Each one's packed body and links, and the ids of its source and its item."""

    def derived(self) -> list[Derived]:
        return derive_all([(unpack(body, links), source, item) for body, links, source, item in self.documents])


class Prepared(Struct, array_like=True):
    """A new or changed document, ready to be stored and indexed."""

    key: str
    part: int
    digest: int
    readers: list[str] | None
    problem: str
    body: bytes
    links: bytes
    derived: Derived


class Ending(Struct, array_like=True):
    message: str = ""
    cause: Cause = Cause.OTHER
    whole: bool = True
    """Whether the item was read to its end, so that a document which did not come up is gone."""
    lacks_package: bool = False
    """Some of it needs an extra or a program that is not installed."""
    vanished: bool = False
    noindex: bool = False
    moved_to: str = ""
    formats: str = ""
    waits_for: str = ""
    links: list[str] = []
    """For a crawl: targets that this process has not reported before."""
    pictures: list[tuple[int, bool]] = []
    """For a page: the address of each picture, and whether it is shown as content."""

    @property
    def problem(self) -> Problem:
        """Why the item was not read to its end, if it was not."""
        return Problem(self.cause, self.message)

    @property
    def will_pass(self) -> bool:
        """Whether the failure says nothing about the content, so that the next sync tries again."""
        return self.cause in (Cause.INTERRUPTED, Cause.DENIED)

    def stop(self, problem: str) -> None:
        """Record why reading stopped. An interruption outweighs other problems, since it must be tried again."""
        if self.cause != Cause.INTERRUPTED:
            self.message, self.cause = str(problem), cause_of(problem)
        self.whole = False


class Output(Struct, array_like=True):
    """Part of a job's result. The last part has the ending."""

    item_id: int
    documents: list[Prepared] = []
    unchanged: list[int] = []
    ending: Ending | None = None

    def add(self, result: Prepared | int) -> None:
        """Add a document, or the digest of one that has not changed."""
        if isinstance(result, int):
            self.unchanged.append(result)
        else:
            self.documents.append(result)
