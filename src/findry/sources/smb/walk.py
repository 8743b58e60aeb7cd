"""Listing a share's folders with their permissions, some of them ahead of the sync."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from findry import limits
from findry.access.rules import NOBODY, OPEN, Rule
from findry.errors import Problem, SourceError
from findry.extract.dates import WINDOWS_EPOCH
from findry.sources.content import Content, TooLarge, spool
from findry.sources.exclusion import SYMBOLIC_LINK, VANISHED, WORKSPACE_DATA, reason_to_skip
from findry.sources.protocol import Complete, Container, Excluded, Failure, Gone, Item, Listed
from findry.sources.smb.link import ACCESS_DENIED, NOT_FOUND, PATH_NOT_COVERED, Refused
from findry.sources.smb.namespace import Namespace, Place
from findry.sources.smb.settings import Address, Parts, ShareSettings
from findry.sources.smb.tree import DirectoryEntry
from findry.store.layout import MARKER

_FOLDERS_AHEAD = 12
_HIDDEN, _DIRECTORY, _REPARSE_POINT = 0x2, 0x10, 0x400
_NAME_SURROGATE = 0x2000_0000


class Walk:
    def __init__(self, address: Address, settings: ShareSettings) -> None:
        self._address, self._exclude = address, [each.replace("\\", "/") for each in settings.exclude]
        self._namespace = Namespace(address, settings)
        self._threads = ThreadPoolExecutor(_FOLDERS_AHEAD)
        self._ahead: dict[Container, Future[list[Listed]]] = {}
        self._upcoming: list[Container] = []
        self._lineage: dict[Parts, tuple[tuple[int, int], ...]] = {}

    def listing(self, container: Container) -> Iterator[Listed]:
        if not container.key:
            yield from self._groups()
        if self._upcoming[-1:] == [container]:
            self._upcoming.pop()
        listed = self._ahead.pop(container).result() if container in self._ahead else self._list(container)
        # A sync goes depth first, so the folders on top of this stack are those that it asks for next.
        self._upcoming += [each for each in reversed(listed) if isinstance(each, Container)]
        for each in self._upcoming[: -_FOLDERS_AHEAD - 1 : -1]:
            if each not in self._ahead and len(self._ahead) < 8 * _FOLDERS_AHEAD:
                self._ahead[each] = self._threads.submit(self._list, each)
        yield from listed

    def fetch(self, item: Item) -> Content | Gone:
        written, size = map(int, (item.version or "").split()[:2])

        def read(place: Place) -> Content:
            with closing(place.tree.read(place.path, size)) as chunks:
                listed = item.rule or NOBODY
                if listed & place.server.file_rule(place.share, next(chunks)) != listed:
                    raise SourceError("its permissions changed since it was listed")
                date = WINDOWS_EPOCH + written // 10**7
                return Content(body=spool(chunks), name=place.path[-1], date=date if written else None)

        try:
            return self._namespace.at(_parts(item.key), read)
        except Refused as refusal:
            if refusal.status in NOT_FOUND:
                return Gone("it vanished before it was read")
            if refusal.status == ACCESS_DENIED:
                return Content.withheld(item.key.rpartition("/")[2], refusal)
            raise SourceError(f"it cannot be read: {refusal}") from None

    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for server in self._namespace.servers.values() for note in server.notes()))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._namespace.close()

    def _groups(self) -> Iterator[Listed]:
        try:
            yield from self._namespace.home.accounts.publish()
        except SourceError as error:
            raise SourceError(f"{error}.") from None

    def _list(self, container: Container) -> list[Listed]:
        parts = _parts(container.key)
        try:
            return self._namespace.at(parts, lambda place: self._folder(place, parts, container.rule or OPEN))
        except SourceError as error:
            reason = Problem(error.problem.cause, f"{self._address.unc(parts)} cannot be listed: {error}")
            return [Failure(container.key, reason, _rule_after(error, container.rule))]

    def _folder(self, place: Place, parts: Parts, above: Rule) -> list[Listed]:
        entries = sorted(place.tree.entries(place.path))
        if any(entry.name == MARKER for entry in entries):
            return [self._excluded(parts, WORKSPACE_DATA), Complete()]
        reasons = {entry: self._reason_to_skip((*parts, entry.name), entry) for entry in entries}
        wanted = [entry for entry in entries if not reasons[entry]]
        answers = dict(zip(wanted, place.tree.descriptors((*place.path, each.name) for each in wanted), strict=True))
        examined = [entry for entry in wanted if isinstance(answers[entry], bytes)]
        if self._namespace.starts_at(parts):
            above &= self._way_in(place)
        if examined and place.server.on_unix(place.share):
            if real := place.tree.real_path((*place.path, examined[0].name)):
                if not self._namespace.starts_at(parts):
                    return [self._excluded(parts, SYMBOLIC_LINK), Complete()]
                place = self._namespace.settle(parts, real[:-1])
                above &= self._way_in(place)
            files = {(*place.path, entry.name): entry for entry in examined if not entry.attributes & _DIRECTORY}
            reasons |= {files[path]: SYMBOLIC_LINK for path in place.tree.links(list(files))}
        listed: list[Listed] = []
        for entry in entries:
            path = (*parts, entry.name)
            if reasons[entry]:
                listed.append(self._excluded(path, reasons[entry]))
            elif isinstance(answer := answers[entry], Refused):
                listed.append(self._unexamined(path, answer, above))
            elif entry.attributes & _DIRECTORY:
                self._lineage[path] = (*self._lineage.get(parts, ()), (entry.file_id, entry.created))
                listed.append(Container("/".join(path), above & place.server.folder_rule(place.share, answer)))
            else:
                version = f"{entry.written} {entry.size} {entry.changed} {entry.file_id}"
                rule = above & place.server.file_rule(place.share, answer)
                listed.append(Item("/".join(path), self._address.url(path), version, rule))
        self._lineage.pop(parts, None)
        return [*listed, Complete()]

    def _excluded(self, path: Parts, reason: str) -> Excluded:
        return Excluded("/".join(path), reason, self._address.url(path))

    def _way_in(self, place: Place) -> Rule:
        """Who gets through the share, and the folders from its top down to this one."""
        rule = place.server.share_rule(place.share)
        if place.server.checks_folders(place.share):
            for descriptor in place.tree.descriptors(place.path[:size] for size in range(len(place.path) + 1)):
                if isinstance(descriptor, Refused):
                    raise descriptor
                rule &= place.server.folder_rule(place.share, descriptor)
        return rule

    def _reason_to_skip(self, path: Parts, entry: DirectoryEntry) -> str:
        is_link = entry.attributes & _REPARSE_POINT and entry.reparse_tag & _NAME_SURROGATE
        # Samba follows links itself, and shows one that loops as a folder inside itself.
        loops = entry.file_id and (entry.file_id, entry.created) in self._lineage.get(path[:-1], ())
        if is_link or loops:
            return SYMBOLIC_LINK
        if entry.size > limits.DOWNLOAD_BYTES:
            return str(TooLarge(limits.DOWNLOAD_BYTES))
        hidden = "it is marked as hidden" if entry.attributes & _HIDDEN else ""
        return reason_to_skip(self._exclude, "/".join(path), ignore_case=True) or hidden

    def _unexamined(self, path: Parts, refusal: Refused, above: Rule) -> Listed:
        key = "/".join(path)
        if refusal.status == PATH_NOT_COVERED:
            return Container(key, above)
        if refusal.status in NOT_FOUND:
            return self._excluded(path, VANISHED)
        return Failure(key, f"its permissions cannot be read: {refusal}", _rule_after(refusal, above))


def _rule_after(error: SourceError, known: Rule | None) -> Rule | None:
    """Return the rule after a failure. Being denied shows that the permissions have changed, but not how."""
    return NOBODY if isinstance(error, Refused) and error.status == ACCESS_DENIED else known


def _parts(key: str) -> Parts:
    return tuple(key.split("/")) if key else ()
