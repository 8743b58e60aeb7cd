"""What all stores share: files with ETags, and one file system for a sync."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Lock
from typing import Any, ClassVar, NamedTuple, TypeVar

from findry import limits
from findry.access.rules import NOBODY
from findry.errors import Cause, Problem, SourceError, cause_of, missing_extra
from findry.sources.content import Content, LocalFile, TooLarge
from findry.sources.exclusion import WorkspaceFolders, reason_to_skip
from findry.sources.protocol import (
    Complete,
    Container,
    Excluded,
    Failure,
    Gone,
    Item,
    Listed,
    Opened,
    Source,
    SourceSettings,
)

S = TypeVar("S", bound=SourceSettings)


class File(NamedTuple):
    key: str
    url: str
    etag: str | None
    size: int | None
    modified: datetime | None


class Store(Source[S]):
    concurrency = 8
    has_rules = False
    extra: ClassVar[str]
    ignores_case: ClassVar[bool] = False

    def __init__(self, settings: S) -> None:
        super().__init__(settings)
        self._file_system: Any = None
        self._connecting = Lock()

    @abstractmethod
    def connect(self) -> Any:
        """An fsspec file system."""

    @abstractmethod
    def entries(self, container: Container) -> Iterator[File | Container | Excluded]:
        """List a folder, or all that is below it, in alphabetical order."""

    @abstractmethod
    def download(self, key: str) -> tuple[bytes | LocalFile, str]:
        """The bytes and their media type."""

    @abstractmethod
    def status_of(self, error: Exception) -> int | None:
        """Return what a failed download says of the file itself, as an HTTP status."""

    @abstractmethod
    def cause(self, error: Exception) -> str | None:
        """Put an error in plain words, if it is the store's failure and not a fault in Findry."""

    @property
    def file_system(self) -> Any:
        with self._connecting:
            if self._file_system is None:
                try:
                    self._file_system = self.connect()
                except ImportError:
                    raise SourceError(missing_extra(self.extra)) from None
        return self._file_system

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        with self._explained(f"{self.settings.target} cannot be listed: "):
            try:
                workspaces = WorkspaceFolders()
                for entry in self.entries(container):
                    if reason := workspaces.reason_to_skip(entry.key):
                        yield Excluded(entry.key, reason, "" if isinstance(entry, Container) else entry.url)
                    else:
                        yield self._listed(entry) if isinstance(entry, File) else entry
            except Exception as error:
                if self.status_of(error) != 403:
                    raise
                # What has been closed to the account is not left open to its readers here.
                where = f"{container.key or self.settings.target} cannot be listed"
                yield Failure(container.key, Problem(Cause.DENIED, f"{where}: {self.cause(error)}"), NOBODY)
                return
        yield Complete()

    def open(self, item: Item, validator: str | None) -> Opened:
        name, modified = item.key.rpartition("/")[2], (item.version or "").partition(" ")[0]
        with self._explained(""):
            try:
                body, media_type = self.download(item.key)
            except TooLarge as error:
                return Content.withheld(name, error)
            except Exception as error:
                if (status := self.status_of(error)) in (404, 410):
                    return Gone("it vanished before it was read")
                if status in (403, 451):
                    return Content.withheld(name, "access is denied")
                raise
        return Content(body=body, name=name, media_type=media_type, date=int(modified) if modified else None)

    def reason_to_skip(self, key: str) -> str:
        return reason_to_skip(self.settings.exclude, key, ignore_case=self.ignores_case)

    def _listed(self, file: File) -> Item | Excluded:
        if reason := self.reason_to_skip(file.key):
            return Excluded(file.key, reason, file.url)
        if (file.size or 0) > limits.DOWNLOAD_BYTES:
            return Excluded(file.key, str(TooLarge(limits.DOWNLOAD_BYTES)), file.url)
        modified = str(int(file.modified.timestamp())) if file.modified else ""
        return Item(file.key, file.url, f"{modified} {file.size} {file.etag}" if file.etag or modified else None)

    @contextmanager
    def _explained(self, prefix: str) -> Iterator[None]:
        try:
            yield
        except SourceError:
            raise
        except Exception as error:
            if (cause := self.cause(error)) is None:
                raise
            raise SourceError(Problem(cause_of(cause), prefix + cause)) from None
