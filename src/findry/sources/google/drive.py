"""The Google Drive source. A key is `users/ID` or `drives/ID`, followed by `/files/ID` and perhaps `/comments`."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path

from msgspec import field

from findry.access.rules import NOBODY, OPEN, Rule
from findry.errors import Denied, SourceError
from findry.index.arrays import fingerprint
from findry.sources.checks import attempt
from findry.sources.google.api import DRIVE, Page, Reply, pages
from findry.sources.google.directory import STAFF, User, account
from findry.sources.google.files import open_comments, open_file
from findry.sources.google.listing import Drive, DriveListing
from findry.sources.google.settings import DriveSettings
from findry.sources.google.sharing import READERS, Permission, read_permissions, rule_of
from findry.sources.google.source import GoogleSource, steps_for
from findry.sources.hosted.rest import Api, is_refusal
from findry.sources.protocol import Check, Complete, Container, Failure, Guide, Item, Listed, Opened
from findry.sources.remarks import some_of

# From "Usage limits" of the Drive API. The limit for one person is the lower, and is kept for all together.
_A_MINUTE, _A_DAY = 325_000, 400_000_000
_COSTS = (
    (re.compile(r"/drive/v3/files/[^/]+(/export\?|\?alt=media)"), 200),
    (re.compile(r"/drive/v3/(files/[^/]+\?|changes/startPageToken)"), 5),
    (re.compile(r"/drive/v3/"), 100),
)


class _Restrictions(Reply, kw_only=True):
    drive_members_only: bool = False
    domain_users_only: bool = False


class _Shared(Reply, kw_only=True):
    id: str
    name: str = ""
    restrictions: _Restrictions = field(default_factory=_Restrictions)


class _SharedDrives(Page, kw_only=True):
    drives: list[_Shared] = []


class GoogleDrive(GoogleSource[DriveSettings]):
    settings_type = DriveSettings
    service = DRIVE
    guide = Guide(
        "Google Drive",
        "My Drives and shared drives, with Docs, Sheets, Slides and comments",
        "Domain",
        "acme.com",
        prefix="gdrive:",
        asks=("key", "admin"),
        pasted=("key",),
        steps=steps_for("Drive API", DRIVE),
    )

    def __init__(self, settings: DriveSettings) -> None:
        super().__init__(settings)
        self._as_admin = self.google.api(DRIVE, settings.admin)
        self._drives: dict[str, Drive] = {}

    def list_root(self) -> Iterator[Listed]:
        yield from self.directory.accounts()
        yield from self.directory.memberships(self.threads)
        self.google.header(DRIVE, self.settings.admin)  # Without the scope, the whole source is refused.
        owners = self.owners()
        if self.settings.my_drives:
            for owner in owners:
                yield (container := Container(f"users/{owner.id}"))
                self._drives[container.key] = Drive(container, owner.address, self.acting_as(owner))
            for user in self.directory.users.values():
                if not user.is_active:
                    self.remarks.add("Suspended or archived accounts, whose own files cannot be read", user.address)
        yield from self.threads.map(self._enter, self._shared_drives())
        yield Complete()

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        drive, memo = self._drives[container.key], self._memo_of(container.key)
        return DriveListing(drive, self.directory, self.threads, memo, self.excludes, self.settings.comments).run(
            cursor
        )

    def open(self, item: Item, validator: str | None) -> Opened:
        kind, drive_id, _, file_id, *comments = item.key.split("/")
        return (open_comments if comments else open_file)(self._api_of(kind, drive_id), file_id)

    def may_read(self, item: Item, principal: str) -> bool | None:
        _, _, _, file_id, *comments = item.key.split("/")
        query = {"fields": "id", "supportsAllDrives": "true"}
        return None if comments else self.admits(principal, f"files/{file_id}", query)

    def try_reading(self) -> Iterator[Check]:
        def read_files() -> str:
            self._as_admin.get(self._as_admin.url("changes/startPageToken"), dict)
            return "can be read"

        def read_shared() -> str:
            entered = [*self.threads.map(self._enter, self._shared_drives())]
            if closed := {str(each.reason) for each in entered if isinstance(each, Failure)}:
                self.remarks.add("Not read", some_of(closed))
            return f"{len(entered):,} found"

        yield attempt("groups", lambda: f"{len(self.directory.groups):,} found")
        yield attempt("files", read_files)
        yield attempt("shared drives", read_shared, "`admin` needs the privilege Drive and Docs > Settings.")
        yield from (Check("shared drives", "warning", note) for note in self.notes())

    def wait_for_budget(self, url: str, stopped: threading.Event) -> None:
        if units := next((units for pattern, units in _COSTS if pattern.search(url)), 0):
            self.spend("project", self.share_of(_A_MINUTE, _A_DAY), units, stopped)

    def _memo_of(self, key: str) -> Path:
        return self.cache / f"drive-{fingerprint(key):x}.msgpack"

    def _shared_drives(self) -> list[_Shared]:
        if not self.settings.shared_drives:
            return []
        query = {
            "useDomainAdminAccess": "true",
            "pageSize": "100",
            "fields": "nextPageToken,drives(id,name,restrictions)",
        }
        found = pages(self._as_admin, "drives", _SharedDrives, query)
        return [each for page in found for each in page.drives if not self.excludes(each.name)]

    def _enter(self, shared: _Shared) -> Container | Failure:
        key = f"drives/{shared.id}"
        try:
            members = read_permissions(self._as_admin, shared.id, as_admin=True)
            reader = self._reader_among(members, shared.name)
        except SourceError as error:
            if is_refusal(error):
                self._memo_of(key).unlink(missing_ok=True)
            return Failure(key, f"the shared drive {shared.name}: {error}", NOBODY if is_refusal(error) else None)
        # These settings override a file's own permissions without removing them.
        rule = rule_of(members, self.directory) if shared.restrictions.drive_members_only else OPEN
        rule &= Rule.allowing([STAFF]) if shared.restrictions.domain_users_only else OPEN
        stamp = f"{fingerprint(repr((shared.name, reader.id, sorted(map(repr, members))))):x}"
        self._drives[key] = Drive(Container(key, rule), shared.name, self.acting_as(reader), shared.id, stamp)
        return self._drives[key].container

    def _reader_among(self, members: list[Permission], name: str) -> User:
        """Return the member to act as. An administrator may list a shared drive's members, but not its files."""
        ranked = sorted((each for each in members if each.role in READERS), key=lambda each: READERS.index(each.role))
        for member in ranked:
            users = self.directory.active_users_in(member.principal(self.directory) or "")
            if user := min((each for each in users if not each.is_guest_user), key=lambda each: each.id, default=None):
                if member.role != "organizer":
                    self.remarks.add("Shared drives without a manager, whose limited-access folders are left out", name)
                return user
        raise Denied("it has no active member in the organisation")

    def _api_of(self, kind: str, drive_id: str) -> Api:
        """Return the API for a drive, even outside a sync, as when an original is opened."""
        if drive := self._drives.get(f"{kind}/{drive_id}"):
            return drive.api
        if kind == "drives":
            return self.acting_as(
                self._reader_among(read_permissions(self._as_admin, drive_id, as_admin=True), drive_id)
            )
        if (owner := self.directory.users.get(account(drive_id))) is None:
            raise SourceError("its owner's account has been deleted")
        return self.acting_as(owner)
