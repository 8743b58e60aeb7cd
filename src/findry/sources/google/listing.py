"""The listing of one My Drive or shared drive: its changes where they tell enough, and otherwise all its files."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path

import msgspec
from msgspec import Struct

from findry.access.rules import NOBODY, OPEN
from findry.errors import SourceError
from findry.index.arrays import fingerprint
from findry.sources.google import sharing
from findry.sources.google.api import Page, Reply, pages
from findry.sources.google.directory import Directory
from findry.sources.google.files import EXPORTS, NATIVE, read_comments
from findry.sources.google.sharing import COMMENTERS, Permission, read_permissions, rule_of
from findry.sources.hosted.rest import Api, Declined, is_refusal, segment
from findry.sources.memo import keep, recall
from findry.sources.protocol import Complete, Container, Deleted, Excluded, Failure, Item, Listed

TRUSTED_SECONDS = 6 * 3600
"""How long the changes alone are believed. Someone else's folder can pass on permissions without showing in them."""
_RETRY_SECONDS = 900
_FOLDER = f"{NATIVE}folder"
_FIELDS = (
    "id,name,mimeType,parents,trashed,ownedByMe,driveId,version,modifiedTime,md5Checksum,webViewLink,"
    f"hasAugmentedPermissions,inheritedPermissionsDisabled,permissions({sharing.FIELDS})"
)


class _File(Reply, kw_only=True):
    id: str
    name: str = ""
    mime_type: str = ""
    parents: list[str] = []
    trashed: bool = False
    owned_by_me: bool = False
    drive_id: str = ""
    version: str = ""
    modified_time: str = ""
    md5_checksum: str = ""
    web_view_link: str = ""
    has_augmented_permissions: bool = True
    """If the reply does not say, the file's own permissions are asked for."""
    inherited_permissions_disabled: bool = False
    permissions: list[Permission] | None = None

    @property
    def parent(self) -> str:
        return self.parents[0] if self.parents else ""


class _Files(Page, kw_only=True):
    files: list[_File] = []
    incomplete_search: bool = False


class _Change(Reply, kw_only=True):
    change_type: str = "file"
    file_id: str = ""
    file: _File | None = None


class _Changes(Page, kw_only=True):
    changes: list[_Change] = []
    new_start_page_token: str = ""


class _Start(Reply, kw_only=True):
    start_page_token: str


class _Cursor(Struct):
    token: str
    due: float
    """When everything must be listed again."""
    stamp: str


class _Memo(Struct):
    folders: dict[str, tuple[str, str]] = {}
    """Each folder's name and parent."""
    comments: dict[str, tuple[str, str]] = {}
    """Each file's version when its comments were last read, and their version, which is empty if it has none."""


class Drive(Struct):
    container: Container
    name: str
    api: Api
    shared_id: str = ""
    """Empty for a My Drive, which here means the files that its person owns, wherever they lie."""
    stamp: str = ""
    """Changes whenever its members do."""


class DriveListing:
    def __init__(
        self,
        drive: Drive,
        directory: Directory,
        threads: Executor,
        memo: Path,
        excludes: Callable[[str], str],
        with_comments: bool,
    ) -> None:
        self._drive, self._api, self._directory, self._threads = drive, drive.api, directory, threads
        self._path, self._excludes, self._with_comments = memo, excludes, with_comments
        self._scope = {"driveId": drive.shared_id, "supportsAllDrives": "true"} if drive.shared_id else {}
        self._lists = {**self._scope, "pageSize": "1000"} | (
            {"includeItemsFromAllDrives": "true"} if self._scope else {}
        )
        self._memo, self._started = _Memo(), time.time()
        self._deadlines = {self._started + TRUSTED_SECONDS}
        self._inherited: dict[str, list[Permission]] = {}

    def run(self, cursor: str | None) -> Iterator[Listed]:
        try:
            yield from self._list(cursor)
        except SourceError as error:
            if is_refusal(error):
                # No later restriction would be learnt. Without the memo, the next listing gives every rule again.
                self._path.unlink(missing_ok=True)
            yield Failure(self._drive.container.key, error.problem, NOBODY if is_refusal(error) else None)

    def _list(self, cursor: str | None) -> Iterator[Listed]:
        memo, last = recall(self._path, _Memo), cursor and msgspec.json.decode(cursor, type=_Cursor)
        self._memo, changes = memo or _Memo(), None
        if memo and last and last.stamp == self._drive.stamp and time.time() < last.due:
            changes = self._changes(last.token)
        if changes and last:
            token, changed = changes
            self._deadlines.add(last.due)
            files = [each for each in changed.values() if each and self._holds(each)]
            for file_id in changed.keys() - {each.id for each in files}:
                yield from (Deleted(key := self._key(file_id)), Deleted(f"{key}/comments"))
        else:
            token, files = self._everything()
        for entries in self._threads.map(self._entries, files):
            yield from entries
        if files or not changes:
            keep(self._path, self._memo, older_will_do=True)
        yield Complete(
            msgspec.json.encode(_Cursor(token, min(self._deadlines), self._drive.stamp)).decode(), not changes
        )

    def _everything(self) -> tuple[str, list[_File]]:
        token = self._api.get(self._api.url("changes/startPageToken", self._scope), _Start).start_page_token
        chosen = {"corpora": "drive", "q": "trashed = false"}
        chosen = chosen if self._scope else {"corpora": "user", "q": "'me' in owners and trashed = false"}
        query = {**self._lists, **chosen, "fields": f"nextPageToken,incompleteSearch,files({_FIELDS})"}
        found: dict[str, _File] = {}
        for page in pages(self._api, "files", _Files, query):
            if page.incomplete_search:
                raise SourceError("Google Drive says that its list of files is incomplete")
            found.update((each.id, each) for each in page.files)
        folders = {each.id: (each.name, each.parent) for each in found.values() if each.mime_type == _FOLDER}
        self._memo = _Memo(folders, {key: each for key, each in self._memo.comments.items() if key in found})
        return token, [each for each in found.values() if each.id not in folders]

    def _changes(self, token: str) -> tuple[str, dict[str, _File | None]] | None:
        """Return the next token and the changed files, or None if everything has to be listed.

        When a folder is shared, moved or thrown away, the changes need not name anything below it.
        """
        fields = f"nextPageToken,newStartPageToken,changes(changeType,fileId,file({_FIELDS}))"
        changed: dict[str, _File | None] = {}
        try:
            for page in pages(self._api, "changes", _Changes, {**self._lists, "pageToken": token, "fields": fields}):
                if any(map(self._reaches_below, page.changes)):
                    return None
                changed.update((each.file_id, each.file) for each in page.changes if each.file_id)
                token = page.new_start_page_token or token
        except Declined as error:
            if error.status in (400, 404, 410):
                return None
            raise
        return token, changed

    def _reaches_below(self, change: _Change) -> bool:
        if change.change_type != "file":
            return bool(self._drive.shared_id)
        return change.file_id in self._memo.folders or (change.file is not None and change.file.mime_type == _FOLDER)

    def _holds(self, file: _File) -> bool:
        return not file.trashed and file.drive_id == self._drive.shared_id and bool(file.drive_id or file.owned_by_me)

    def _key(self, file_id: str) -> str:
        return f"{self._drive.container.key}/files/{segment(file_id)}"

    def _entries(self, file: _File) -> list[Listed]:
        key, url = self._key(file.id), file.web_view_link
        comments_key = f"{key}/comments"
        if reason := self._reason_to_skip(file):
            return [Excluded(key, reason, url), Deleted(comments_key)]
        try:
            permissions = self._permissions(file)
        except SourceError as error:
            # Drive can answer 500 for one file for good, which must not hold up the others' restrictions.
            if not is_refusal(error) and not (isinstance(error, Declined) and error.status == 500):
                raise
            self._deadlines.add(time.time() + _RETRY_SECONDS)
            return [Failure(key, f"its permissions cannot be read: {error}", NOBODY), Deleted(comments_key)]
        self._deadlines.update([each.expires for each in permissions if each.expires > self._started])
        within, version = self._drive.container.rule or OPEN, f"{file.md5_checksum or file.modified_time} {file.name}"
        item = Item(key, url, version, within & rule_of(permissions, self._directory))
        if not (comments := self._comments_version(file)):
            return [item, Deleted(comments_key)]
        rule = within & rule_of(permissions, self._directory, COMMENTERS)
        return [item, Item(comments_key, f"{url}{'&' if '?' in url else '?'}comments", f"{comments} {file.name}", rule)]

    def _reason_to_skip(self, file: _File) -> str:
        if file.mime_type.startswith(NATIVE) and file.mime_type not in EXPORTS:
            return f"Google does not export a {file.mime_type.removeprefix(NATIVE)}"
        names, above, folders = [file.name], file.parent, self._memo.folders
        while above in folders and len(names) <= len(folders):
            name, above = folders[above]
            names.append(name)
        return self._excludes("/".join([self._drive.name, *reversed(names)]))

    def _permissions(self, file: _File) -> list[Permission]:
        """Return a file's permissions. In a shared drive, those of a folder's inheriting files are read once."""
        if file.permissions is not None:
            return file.permissions
        if (
            not file.drive_id
            or file.has_augmented_permissions
            or file.inherited_permissions_disabled
            or not file.parent
        ):
            return read_permissions(self._api, file.id)
        if file.parent not in self._inherited:
            found = read_permissions(self._api, file.id)
            # One that was shared since it was listed must not pass that on to its neighbours.
            if not all(detail.inherited for each in found for detail in each.permission_details):
                return found
            self._inherited[file.parent] = found
        return self._inherited[file.parent]

    def _comments_version(self, file: _File) -> str:
        if not self._with_comments or file.mime_type not in EXPORTS:
            return ""
        asked_at, version = self._memo.comments.get(file.id, (None, ""))
        if asked_at != file.version:
            try:
                comments = read_comments(self._api, file.id)
            except SourceError as error:  # The file's own rule must apply all the same.
                self._deadlines.add(time.time() + _RETRY_SECONDS)
                return "" if is_refusal(error) else version
            version = f"{fingerprint(repr(comments)):x}" if comments else ""
            self._memo.comments[file.id] = file.version, version
        return version
