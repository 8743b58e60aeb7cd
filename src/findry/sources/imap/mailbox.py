"""A mailbox as a source. A message never changes, so its UID is all that a sync has to compare."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

from findry.access.rules import readers_rule
from findry.errors import SourceError
from findry.sources.budget import Budget
from findry.sources.content import Content, LocalFile, spool
from findry.sources.imap import gmail
from findry.sources.imap.folders import Folder, reasons_to_skip
from findry.sources.imap.session import CHUNK_BYTES, Session
from findry.sources.imap.settings import Address, MailboxSettings
from findry.sources.protocol import (
    Complete,
    Container,
    Excluded,
    Failure,
    Gone,
    Guide,
    Item,
    Listed,
    Opened,
    Source,
    names_in,
)

_BATCH = 200
_FEW = 8
_PUT_OFF = "it waits for a later sync, to keep the account under Gmail's daily limit on downloads"


class Mailbox(Source[MailboxSettings]):
    settings_type = MailboxSettings
    guide = Guide(
        "Mailbox",
        "Mail and attachments over IMAP",
        "Mailbox",
        "imaps://support@mail.example.org",
        asks=("password", "owners"),
    )
    concurrency = 1

    def __init__(self, settings: MailboxSettings) -> None:
        super().__init__(settings)
        self._address = Address.of(settings.target)
        if not (user := self._address.user or settings.user):
            raise SourceError("A mailbox needs a user: write imaps://USER@HOST, with %40 for an @ in the name.")
        if bool(settings.password) == bool(settings.token):
            raise SourceError("A mailbox needs either --set password=env:VARIABLE or --set token=env:VARIABLE.")
        self._rule = readers_rule(names_in(settings.owners) or [f"user:{user}"])
        self._session = Session(self._address, settings)
        self._listed: dict[str, array[int]] = {}
        self._fetched: dict[str, Any] = {}
        self._batch_size = _FEW
        self._labels: gmail.Labels | None = None
        self._is_spent = False

    @classmethod
    def settings_for(cls, target: str) -> MailboxSettings:
        address = Address.of(target)
        return MailboxSettings(target=address.url(address.folder))

    @classmethod
    def default_readers(cls, settings: MailboxSettings) -> str:
        return "the mailbox's owner"

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        try:
            yield from self._messages(self._folders[container.key]) if container.key else self._chosen_folders()
        except SourceError as error:
            reason = f"{container.key} cannot be listed: {error}" if container.key else error.problem
            yield Failure(container.key, reason, self._rule)
        else:
            yield Complete()

    def open(self, item: Item, validator: str | None) -> Opened:
        path, validity, uid = item.key.rsplit("/", 2)
        if (folder := self._folders.get(path)) is None:
            return Gone("its folder is gone")
        if item.key not in self._fetched:
            self._fetch_from(folder, int(validity), int(uid))
        if (message := self._fetched.pop(item.key, None)) is None:
            return Gone("it was deleted or moved before it was read")
        body: bytes | LocalFile = message.get(b"BODY[]") or spool(self._session.chunks(folder, int(validity), int(uid)))
        arrived: datetime | None = message.get(b"INTERNALDATE")
        return Content(body=body, media_type="message/rfc822", date=int(arrived.timestamp()) if arrived else None)

    def close(self) -> None:
        self._session.close()

    @cached_property
    def _folders(self) -> dict[str, Folder]:
        return {folder.path: folder for folder in self._session.folders()}

    @cached_property
    def _budget(self) -> Budget | None:
        return Budget(self.cache / "budget", [gmail.DOWNLOADS]) if self._session.has(gmail.CAPABILITY) else None

    def _chosen_folders(self) -> Iterator[Listed]:
        first, slash, rest = self._address.folder.partition("/")
        top = ("INBOX" if first.upper() == "INBOX" else first) + slash + rest
        top = next((folder.path for folder in self._folders.values() if folder.name == top), top)
        if not (chosen := list(reasons_to_skip(self._folders, top, self.settings))):
            raise SourceError(f"The mailbox has no folder {top}. It has {', '.join(sorted(self._folders)[:20])}.")
        yield from (Excluded(each.path, reason, self._address.url(each.name)) for each, reason in chosen if reason)
        wanted = [folder for folder, reason in chosen if not reason and folder.holds_messages]
        if self._session.has(gmail.CAPABILITY):
            # A label outside the target counts too, since its messages can lie inside as well.
            reasons = dict(reasons_to_skip(self._folders, "", self.settings)) | dict(chosen)
            skipped = [folder for folder, reason in reasons.items() if reason]
            self._labels = gmail.Labels(self._session, wanted, skipped, self.cache)
            wanted = self._labels.folders
        yield from (Container(folder.path, self._rule) for folder in wanted)

    def _messages(self, folder: Folder) -> Iterator[Item]:
        validity, uids = self._labels.unclaimed(folder) if self._labels else self._session.messages(folder)
        self._listed[folder.path] = array("I", uids)
        url = f"{self._address.url(folder.name)};UIDVALIDITY={validity}/;UID="
        return (Item(f"{folder.path}/{validity}/{uid}", f"{url}{uid}", str(uid), self._rule) for uid in uids)

    def _fetch_from(self, folder: Folder, validity: int, uid: int) -> None:
        """Fetch a message with those after it, since a sync opens messages in the order of their UIDs."""
        if self._is_spent:
            raise SourceError(_PUT_OFF)
        # If the last batch was not used up, this sync wants only a message here and there.
        self._batch_size = _FEW if self._fetched else min(4 * self._batch_size, _BATCH)
        self._fetched = {}
        listed = self._listed.get(folder.path, array("I"))
        after = bisect_left(listed, uid + 1)
        uids = [uid, *listed[after : after + self._batch_size - 1]]
        found = self._session.fetch(folder, validity, uids, ["RFC822.SIZE", "INTERNALDATE"])
        uids = [each for each in uids if b"RFC822.SIZE" in found.get(each, ())]
        totals = accumulate(found[each][b"RFC822.SIZE"] for each in uids)
        small = [each for each, total in zip(uids, totals, strict=True) if total <= CHUNK_BYTES]
        if self._budget and self._budget.take(sum(found[each][b"RFC822.SIZE"] for each in small or uids[:1])):
            self._is_spent = True
            raise SourceError(_PUT_OFF)
        try:
            bodies = self._session.fetch(folder, validity, small, ["BODY.PEEK[]"]) if small else {}
        except SourceError:  # One damaged message fails a whole batch, so each is then fetched alone.
            bodies = {}
        for each in small or uids[:1]:
            self._fetched[f"{folder.path}/{validity}/{each}"] = found[each] | bodies.get(each, {})
