"""A folder or a single file, with its POSIX permissions."""

import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import quote_from_bytes, unquote_to_bytes

from msgspec import Meta

from findry.access import mounts, posix
from findry.access.rules import OPEN, Rule
from findry.sources.content import Content, LocalFile, file_identity
from findry.sources.exclusion import HIDDEN, SYMBOLIC_LINK, VANISHED, WORKSPACE_DATA, excluded_by, is_clutter
from findry.sources.protocol import (
    Complete,
    Container,
    Excluded,
    Failure,
    Guide,
    Item,
    Listed,
    Source,
    SourceSettings,
)
from findry.store.layout import MARKER

_SUBTITLES = (b".vtt", b".srt")
_RECORDINGS = (b".mp4", b".webm", b".mkv", b".mov", b".m4v", b".mp3", b".m4a", b".ogg", b".opus", b".wav")
_MOUNTED = "mounted"
_WINDOWS_SHARE = (
    "A mounted Windows share does not show who may read its files, so only the owner finds them. "
    "Index it as smb://SERVER/SHARE, or set `permissions = false` and name its `readers`."
)


class FolderSettings(SourceSettings):
    permissions: Annotated[
        bool,
        Meta(title="Follow the files' permissions", description="It starts off for a file of records or a mailbox."),
    ] = True


class Folder(Source[FolderSettings]):
    settings_type = FolderSettings
    guide = Guide("Folder", "Files on this machine, or on a mounted share", "Path", "/srv/share", asks=("permissions",))

    def __init__(self, settings: FolderSettings) -> None:
        super().__init__(settings)
        self._target = bytes(_local(settings.target))
        self._has_windows_share = False

    @classmethod
    def settings_for(cls, target: str) -> FolderSettings | None:
        if not target or not os.path.exists(path := _local(target)):
            return None
        # Who may open an export or a mailbox file says nothing about whom its contents are meant for.
        holds_others = _is_maildir(bytes(path)) or _holds_collection(path)
        name = str(path) if str(path).isprintable() else path.as_uri()
        return FolderSettings(target=name, permissions=not holds_others)

    @classmethod
    def default_readers(cls, settings: FolderSettings) -> str:
        return "as the files' permissions say" if settings.permissions else super().default_readers(settings)

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        path = os.path.normpath(os.path.join(self._target, unquote_to_bytes(container.key)))
        rule = container.rule or OPEN
        try:
            if not container.key:
                for folder in reversed(Path(os.fsdecode(path)).parents):
                    rule = self._rule(bytes(folder), os.stat(folder), posix.TRAVERSE, rule)
                if not stat.S_ISDIR((status := os.stat(path)).st_mode):
                    yield from (self._entry(path, os.path.basename(path), rule), Complete())
                    return
                rule = self._rule(path, status, posix.TRAVERSE, rule)
            if os.path.realpath(path) != path:
                raise NotADirectoryError(0, "it was replaced by a link")
            names = sorted(os.listdir(path))
        except OSError as error:
            yield Failure(container.key, f"{_shown(path)} cannot be listed: {error.strerror}", self._stated(rule))
            return
        mounted = os.path.ismount(path)
        if cursor == _MOUNTED and not (mounted and names):
            yield Failure(container.key, f"{_shown(path)} was a mounted file system, and is now missing or empty")
            return
        inside = path[len(self._target) :].strip(b"/")
        in_maildir = _is_maildir(path)
        for name in names:
            entry, relative = os.path.join(path, name), os.path.join(inside, name)
            reason = self._reason_to_skip(entry, name, _shown(relative), in_maildir)
            yield (Excluded(_shown(relative), reason, _url(entry)) if reason else self._entry(entry, relative, rule))
        yield Complete(_MOUNTED if mounted else None)

    def open(self, item: Item, validator: str | None) -> Content:
        identity, modified, *_, recording = (item.version or "").split(" ")
        return Content(
            body=LocalFile(_path(item.url), identity),
            name=item.key.rpartition("/")[2],
            date=int(modified) // 10**9,
            url=recording,
        )

    def _entry(self, path: bytes, relative: bytes, above: Rule) -> Listed:
        key, url = _shown(relative), _url(path)
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                if os.path.lexists(os.path.join(path, MARKER.encode())):
                    return Excluded(key, WORKSPACE_DATA, url)
                rule = self._rule(path, status, posix.TRAVERSE, above)
                return Container(quote_from_bytes(relative), self._stated(rule))
            if stat.S_ISLNK(status.st_mode):
                return Excluded(key, SYMBOLIC_LINK, url)
            if not stat.S_ISREG(status.st_mode):
                return Excluded(key, "it is a pipe, socket or device, not a regular file", url)
            rule = self._rule(path, status, posix.READ, above)
        except FileNotFoundError:
            return Excluded(key, VANISHED, url)
        except OSError as error:
            return Failure(key, f"it cannot be examined: {error.strerror}", self._stated(above))
        # The change time tells of an edit even when the old size and modification time were restored.
        times = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
        return Item(key, url, f"{file_identity(status)} {times} {_recording_url(path)}", self._stated(rule))

    def _reason_to_skip(self, path: bytes, name: bytes, key: str, in_maildir: bool) -> str:
        reason = excluded_by(self.settings.exclude, key, ignore_case=True)
        if reason and (excluded_by(self.settings.exclude, key) or _ignores_case(path)):
            return reason
        if in_maildir and name not in (b"cur", b"new") and not _is_maildir(path):
            return "it is not one of the mailbox's messages"
        if is_clutter(_shown(name)) and not _is_maildir(path):
            return HIDDEN
        return ""

    def notes(self) -> tuple[str, ...]:
        return (_WINDOWS_SHARE,) if self._has_windows_share else ()

    def _rule(self, path: bytes, status: os.stat_result, right: int, above: Rule) -> Rule:
        self._has_windows_share |= self.settings.permissions and mounts.is_windows_share(status)
        return posix.rule_for(path, status, right, above) if self.settings.permissions else above

    def _stated(self, rule: Rule) -> Rule | None:
        return rule if self.settings.permissions else None


def _local(target: str) -> Path:
    path = os.fsdecode(_path(target)) if target.startswith("file://") else os.path.expanduser(target)
    return Path(os.path.realpath(path))


def _url(path: bytes) -> str:
    return "file://" + quote_from_bytes(path)


def _path(url: str) -> bytes:
    return unquote_to_bytes(url.removeprefix("file://"))


def _shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def _ignores_case(path: bytes) -> bool:
    """Tell whether the file answers to its name in the other case too, as on a Mac or a mounted Windows share."""
    folder, name = os.path.split(path)
    other = os.path.join(folder, os.fsencode(os.fsdecode(name).swapcase()))
    try:
        return other != path and os.path.samestat(os.lstat(path), os.lstat(other))
    except OSError:
        return False


def _is_maildir(path: bytes) -> bool:
    return os.path.isdir(path + b"/cur") and os.path.isdir(path + b"/new")


def _holds_collection(path: Path) -> bool:
    from findry.extract.archives.looking import holds_collection

    if not path.is_file():
        return False
    with path.open("rb") if os.access(path, os.R_OK) else io.BytesIO() as file:
        return holds_collection(file, path.name)


def _recording_url(path: bytes) -> str:
    """Return the URL of the recording beside `talk.vtt` or `talk.en.srt`, at which its hits open."""
    if not path.lower().endswith(_SUBTITLES):
        return ""
    stem = os.path.splitext(path)[0]
    candidates = [each + ending for each in (stem, os.path.splitext(stem)[0]) for ending in (*_RECORDINGS, b"")]
    found = (each for each in candidates if each.lower().endswith(_RECORDINGS) and os.path.isfile(each))
    return next(map(_url, found), "")
