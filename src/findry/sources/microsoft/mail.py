"""Exchange Online: the mailboxes of a group's members, folder by folder."""

from collections.abc import Iterator
from typing import Any

from msgspec import field

from findry.access.rules import Rule, reader_principal
from findry.errors import SourceError
from findry.index.arrays import fingerprint
from findry.sources.content import Content
from findry.sources.hosted.rest import is_missing, segment
from findry.sources.microsoft.entra import Entra, User, account
from findry.sources.microsoft.graph import Entity, Graph
from findry.sources.microsoft.settings import MicrosoftSettings
from findry.sources.protocol import Complete, Container, Deleted, Item, Listed
from findry.sources.remarks import Remarks

# Without this, a message gets a new id, and is fetched again, whenever it is filed elsewhere.
_LASTING_IDS = 'IdType="ImmutableId"'
_FIELDS = {"$select": "id,subject,isDraft,changeKey,webLink"}
_THROWN_AWAY = ("deleteditems", "junkemail")


class _Folder(Entity, kw_only=True):
    display_name: str | None = None
    child_folder_count: int | None = None
    type: str = field(default="", name="@odata.type")


class _Message(Entity, kw_only=True):
    subject: str | None = None
    is_draft: bool | None = None
    change_key: str | None = None
    web_link: str | None = None
    removed: Any = field(default=None, name="@removed")


class Mailboxes:
    def __init__(self, settings: MicrosoftSettings, graph: Graph, entra: Entra, remarks: Remarks) -> None:
        self._settings, self._graph, self._entra, self._remarks = settings, graph, entra, remarks
        self._owners: dict[str, User] = {}

    def owners(self) -> list[User]:
        """Return the accounts whose mailboxes are read. A shared mailbox is an account without sign-in."""
        try:
            users = self._entra.users_of(self._settings.mail_group) if self._settings.mail_group else []
        except SourceError as error:  # No refusal of the tenant: the group says what to index, and not who may read.
            raise SourceError(f"The mail group cannot be listed: {error}") from None
        return [user for user in users if user.mail and not user.is_guest and not self._is_excluded(user, "")]

    def list_all(self) -> Iterator[Container]:
        named = {address.lower(): readers for address, readers in self._settings.mailbox_readers.items()}
        owners = self.owners()
        for owner in owners:
            readers = [name for address in owner.addresses for name in named.get(address, ())]
            if not readers and not owner.account_enabled:
                self._remarks.add(
                    "Shared mailboxes that nobody reads until `mailbox_readers` says who", owner.addresses[0]
                )
            self._owners[key := f"users/{segment(owner.id)}"] = owner
            yield Container(key, Rule.allowing([account(owner.id), *map(reader_principal, readers)]))
        for address in named.keys() - {address for owner in owners for address in owner.addresses}:
            self._remarks.add("`mailbox_readers` names mailboxes that are not read", address)

    def list_mailbox(self, mailbox: Container) -> Iterator[Listed]:
        """List all its folders side by side, since a listing of changes could not tell that a subfolder is gone."""
        owner = self._owners[mailbox.key]
        try:
            top = list(self._folders(f"{mailbox.key}/mailFolders"))
        except SourceError as error:
            if not is_missing(error):
                raise
            self._remarks.add("Members of the mail group without a mailbox in Exchange Online", owner.addresses[0])
            yield Complete()
            return
        folders = (self._graph.url(f"{mailbox.key}/mailFolders/{name}", {"$select": "id"}) for name in _THROWN_AWAY)
        seen = {self._graph.get(url, Entity).id for url in folders}
        waiting = [("", folder) for folder in top]
        for above, folder in waiting:
            path = f"{above}/{folder.display_name or ''}"
            if folder.id not in seen and not self._is_excluded(owner, path):
                seen.add(folder.id)
                yield Container(key := f"{mailbox.key}/mailFolders/{segment(folder.id)}", mailbox.rule)
                if folder.child_folder_count != 0:
                    waiting += [(path, below) for below in self._folders(f"{key}/childFolders")]
        yield Complete()

    def list_folder(self, folder: Container, cursor: str | None) -> Iterator[Listed]:
        # A link is good only under the rule with which its messages were listed, even after a failed attempt.
        stamp = f"{fingerprint(repr(folder.rule)):x} "
        link = cursor.removeprefix(stamp) if cursor and cursor.startswith(stamp) else None
        start = self._graph.url(f"{folder.key}/messages/delta", _FIELDS)
        delta = self._graph.delta(start, link, _Message, {"Prefer": f"{_LASTING_IDS}, odata.maxpagesize=200"})
        for message in delta.entries.values():
            key = f"{folder.key.partition('/mailFolders/')[0]}/messages/{segment(message.id)}"
            if message.removed is None and (whole := message if message.web_link else self._look_up(key)):
                # The change key also changes when a message is read or flagged, but only a draft's text can.
                version = f"{fingerprint(whole.subject or ''):x} {whole.change_key if whole.is_draft else 'sent'}"
                yield Item(key, whole.web_link or "", version, folder.rule)
            else:
                yield Deleted(key)
        yield Complete(stamp + delta.link, exhaustive=delta.is_whole)

    def _is_excluded(self, owner: User, path: str) -> bool:
        return any(self._settings.excludes(address + path) for address in owner.addresses)

    def _folders(self, path: str) -> Iterator[_Folder]:
        """Yield the folders at a path, but for search folders, which only show what lies in others."""
        found = self._graph.each(path, _Folder, {"$select": "id,displayName,childFolderCount", "$top": 250})
        return (folder for folder in found if folder.type != "#microsoft.graph.mailSearchFolder")

    def _look_up(self, key: str) -> _Message | None:
        """Read a message's properties, since a change may come with only the one that changed."""
        try:
            return self._graph.get(self._graph.url(key, _FIELDS), _Message, {"Prefer": _LASTING_IDS})
        except SourceError as error:
            if is_missing(error):
                return None
            raise


def open_message(graph: Graph, key: str) -> Content:
    body = graph.download(graph.url(f"{key}/$value"), {"Prefer": _LASTING_IDS})
    return Content(body=body, name="message.eml", media_type="message/rfc822")
