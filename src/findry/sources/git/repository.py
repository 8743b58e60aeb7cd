"""A Git repository as a source."""

from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote_from_bytes

import msgspec

from findry.model import Contributor
from findry.sources.content import Content, TooLarge
from findry.sources.exclusion import SYMBOLIC_LINK, WorkspaceFolders, reason_to_skip
from findry.sources.git.clone import Clone
from findry.sources.git.history import Commit, LastChanges, commits, shown
from findry.sources.git.settings import RepositorySettings, location
from findry.sources.protocol import Complete, Container, Excluded, Guide, Item, Listed, Opened, Source
from findry.store.sources import stored_sources
from findry.store.suppressions import Suppression, SuppressionMatcher, read_suppressions

# No path in a tree starts with a slash.
_COMMITS = Container("/commits")
_NOT_FILES = {b"120000": SYMBOLIC_LINK, b"160000": "it is a submodule"}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class Repository(Source[RepositorySettings]):
    settings_type = RepositorySettings
    guide = Guide(
        "Git repository",
        "Files and commits",
        "Clone address or path",
        "https://github.com/acme/handbook.git",
        asks=("token", "branch"),
    )
    lists_changes = True
    has_rules = False

    def __init__(self, settings: RepositorySettings) -> None:
        super().__init__(settings)
        self._last_changes: LastChanges | None = None
        self._clone: Clone | None = None
        self._holds_purged = False

    @classmethod
    def settings_for(cls, target: str) -> RepositorySettings:
        return RepositorySettings(target=location(target))

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        yield from self._commits(cursor) if container == _COMMITS else self._files()

    def open(self, item: Item, validator: str | None) -> Opened:
        clone, _, tip, _ = self._fetched
        if item.url == self.settings.url_of_commit(item.key):
            [commit] = commits(clone, "--max-count=1", item.key)
            return self._content(commit, item.url)
        self._last_changes = self._last_changes or LastChanges(clone, tip)
        date, author = self._last_changes.of(item.key) or (None, Contributor())
        try:
            body = clone.blob(item.version or "")
        except TooLarge as error:
            return Excluded(item.key, str(error), item.url)
        if isinstance(body, bytes) and body.startswith(_LFS_POINTER):
            return Excluded(item.key, "its content is kept in Git LFS", item.url)
        people = (Contributor(author.name, author.address, "editor"),) if author.name or author.address else ()
        return Content(body=body, name=item.key.rpartition("/")[2], date=date, people=people)

    def close(self) -> None:
        if self._last_changes:
            self._last_changes.close()
        if self._clone:
            self._clone.stop()
            self._clone.close()
            if self._holds_purged:
                self._clone.delete()

    @cached_property
    def _purged(self) -> SuppressionMatcher:
        with self.catalog.connect() as connection:
            own = [name for name, row in stored_sources(connection).items() if row.target == self.settings.target]
            suppressions = read_suppressions(connection).values()
        purges = [each for each in suppressions if each.purge]
        renamed = [Suppression(name or "*") for each in purges for source, name in each.aliases if source in own]
        return SuppressionMatcher([*renamed, *(each for each in purges if each.source in ("", *own))])

    def _notice(self, *names: str) -> None:
        """Have the clone deleted if one of these names is purged. Git cannot fetch a history without it."""
        self._holds_purged = self._holds_purged or self._purged.holds(None, *names)

    @cached_property
    def _fetched(self) -> tuple[Clone, str, str, str]:
        self._clone = Clone(self.cache / "clone", self.settings)
        return self._clone, *self._clone.update()

    def _files(self) -> Iterator[Listed]:
        clone, branch, tip, _ = self._fetched
        workspaces = WorkspaceFolders()
        for entry in clone.entries("ls-tree", "-r", "-z", tip):
            details, _, path = entry.partition(b"\t")
            mode, _, blob = details.split()
            key, url = shown(path), self.settings.url_of_file(branch, quote_from_bytes(path))
            self._notice(key, url)
            reason = (
                workspaces.reason_to_skip(key) or _NOT_FILES.get(mode) or reason_to_skip(self.settings.exclude, key)
            )
            yield Excluded(key, reason, url) if reason else Item(key, url, blob.decode())
        if self.settings.commits:
            yield _COMMITS
        yield Complete()

    def _commits(self, cursor: str | None) -> Iterator[Listed]:
        clone, _, tip, before = self._fetched
        # After a force-push, or a sync that was cut short, only the whole history tells what is gone.
        since = before if cursor == before and clone.descends_from(tip, before) else ""
        for commit in commits(clone, f"{since}..{tip}" if since else tip):
            url = self.settings.url_of_commit(commit.name)
            self._notice(commit.name, url, *map(shown, commit.paths))
            if not commit.is_bare_merge:
                yield Item(commit.name, url, commit.name, content=self._content(commit, url))
        yield Complete(tip, exhaustive=not since)

    def _content(self, commit: Commit, url: str) -> Content:
        record = commit.record(self.settings.exclude) | {"_id": commit.name, "url": url}
        return Content(body=msgspec.json.encode(record), name="commit.jsonl")
