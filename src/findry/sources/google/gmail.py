"""The Gmail source: each message of each mailbox once, with its labels, and changes by the mailbox's history."""

import base64
import re
import threading
from collections.abc import Iterator

from findry.access.rules import Rule
from findry.errors import SourceError
from findry.index.arrays import fingerprint
from findry.sources.checks import attempt
from findry.sources.content import Content
from findry.sources.google.api import GMAIL, Page, Reply, pages
from findry.sources.google.directory import User, account
from findry.sources.google.settings import GoogleSettings
from findry.sources.google.source import GoogleSource, steps_for
from findry.sources.hosted.rest import Api, Declined, gone_or_withheld, is_missing, segment
from findry.sources.protocol import Check, Complete, Container, Deleted, Gone, Guide, Item, Listed, Opened

# From "Usage limits" of the Gmail API, for projects made since May 2026. Older ones have more.
_PROJECT_MINUTE, _PROJECT_DAY, _MAILBOX_MINUTE = 1_200_000, 80_000_000, 6_000
_COSTS = {"messages/": 20, "messages": 5, "history": 2}
_REQUEST = re.compile(r"/gmail/v1/users/([^/]+)/(\w+/?)")
_NOT_MAIL = {"SPAM", "TRASH", "DRAFT", "CHAT"}
_LARGEST_PAGE = 500
_TURNED_OFF = "failedPrecondition"
"""Gmail's answer for an account that has lost the service, although the directory still says that it has a mailbox."""


class _Message(Reply, kw_only=True):
    id: str
    label_ids: list[str] = []
    raw: str = ""


class _Messages(Page, kw_only=True):
    messages: list[_Message] = []


class _Label(Reply, kw_only=True):
    id: str
    name: str = ""
    type: str = ""


class _Labels(Reply, kw_only=True):
    labels: list[_Label] = []


class _Event(Reply, kw_only=True):
    message: _Message
    label_ids: list[str] = []


class _Record(Reply, kw_only=True):
    messages_added: list[_Event] = []
    messages_deleted: list[_Event] = []
    labels_added: list[_Event] = []
    labels_removed: list[_Event] = []


class _History(Page, kw_only=True):
    history_id: str
    history: list[_Record] = []


class _Profile(Reply, kw_only=True):
    history_id: str


class Gmail(GoogleSource[GoogleSettings]):
    settings_type = GoogleSettings
    service = GMAIL
    guide = Guide(
        "Gmail",
        "The mailboxes of Google Workspace, each for its owner",
        "Domain",
        "acme.com",
        prefix="gmail:",
        asks=("key", "admin", "group"),
        pasted=("key",),
        steps=steps_for("Gmail API", GMAIL),
    )

    def __init__(self, settings: GoogleSettings) -> None:
        super().__init__(settings)
        self._mailboxes: dict[str, _Mailbox] = {}

    def list_root(self) -> Iterator[Listed]:
        yield from self.directory.accounts()
        self.google.header(GMAIL, self.settings.admin)  # Without the scope, the whole source is refused.
        for owner in self.owners():
            if owner.is_mailbox_setup:
                yield Container(f"users/{owner.id}", Rule.allowing([account(owner.id)]))
        yield Complete()

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        mailbox = self._mailbox(container.key)
        try:
            yield from mailbox.list(container.rule, cursor)
        except Declined as error:
            if error.explanation != _TURNED_OFF:
                raise
            self.remarks.add("Accounts for which Gmail is turned off", mailbox.address)
            yield Complete(cursor, exhaustive=False)

    def open(self, item: Item, validator: str | None) -> Opened:
        try:
            return self._mailbox(item.key).open(item.key.rpartition("/")[2])
        except SourceError as error:
            return gone_or_withheld("", error)

    def may_read(self, item: Item, principal: str) -> bool | None:
        path = self._mailbox(item.key).path
        return self.admits(principal, f"{path}/messages/{item.key.rpartition('/')[2]}", {"format": "minimal"})

    def try_reading(self) -> Iterator[Check]:
        def read() -> str:
            if not (owners := [each for each in self.owners() if each.is_mailbox_setup]):
                raise SourceError("None of the accounts has a mailbox")
            for owner in owners:
                try:
                    self._mailbox(f"users/{owner.id}").history_id()
                    return f"{len(owners):,} found; {owner.address} can be read"
                except Declined as error:
                    if error.explanation != _TURNED_OFF:
                        raise
            raise SourceError("Gmail is turned off for every account")

        yield attempt("mailboxes", read)

    def wait_for_budget(self, url: str, stopped: threading.Event) -> None:
        if request := _REQUEST.search(url):
            units = _COSTS.get(request[2], 1)
            self.spend(request[1], self.share_of(_MAILBOX_MINUTE), units, stopped)
            self.spend("project", self.share_of(_PROJECT_MINUTE, _PROJECT_DAY), units, stopped)

    def _mailbox(self, key: str) -> "_Mailbox":
        if (user_id := key.split("/")[1]) not in self._mailboxes:
            if (owner := self.directory.users.get(account(user_id))) is None:
                raise SourceError("its mailbox's account has been deleted")
            self._mailboxes[user_id] = _Mailbox(self, self.acting_as(owner), owner)
        return self._mailboxes[user_id]


class _Mailbox:
    def __init__(self, source: Gmail, api: Api, owner: User) -> None:
        self._source, self._api, self._owner = source, api, owner
        self.address, self.path = owner.address, f"users/{segment(owner.address)}"
        self._names: dict[str, str] | None = None
        """The labels that the owner made, by id. Gmail's own, such as Unread, change often and say little."""
        self._left_out = set(_NOT_MAIL)

    def history_id(self) -> str:
        return self._api.get(self._api.url(f"{self.path}/profile"), _Profile).history_id

    def open(self, message_id: str) -> Content | Gone:
        message, names = self._message(message_id, "raw"), self._labels()
        if self._left_out.intersection(message.label_ids):
            return Gone("it has been thrown away, or has a label that is left out")
        labels = sorted(names[each] for each in message.label_ids if each in names)
        body = base64.urlsafe_b64decode(message.raw + "==")
        fields = {"label": labels} if labels else {}
        return Content(body=body, name="message.eml", media_type="message/rfc822", fields=fields)

    def list(self, rule: Rule | None, cursor: str | None) -> Iterator[Listed]:
        # The history does not tell that a label was renamed, or that the mailbox was.
        stamp = f"{fingerprint(repr((self.path, sorted(self._labels().items())))):x} "
        changes = self._changes(cursor.removeprefix(stamp)) if cursor and cursor.startswith(stamp) else None
        history_id, messages = changes or (self.history_id(), self._everything())
        for message_id, labels in messages.items():
            key = f"users/{self._owner.id}/messages/{segment(message_id)}"
            if labels is None or self._left_out & labels:
                yield Deleted(key)
            else:
                names = sorted(name for each, name in self._labels().items() if each in labels)
                yield Item(key, self._url(message_id), repr(names), rule)
        yield Complete(stamp + history_id, exhaustive=changes is None)

    def _url(self, message_id: str) -> str:
        """Return a message's URL. Gmail reads the fragment, and the query keeps URLs apart without it."""
        each = segment(message_id)
        return f"https://mail.google.com/mail/?authuser={segment(self._owner.address)}&message_id={each}#all/{each}"

    def _labels(self) -> dict[str, str]:
        if self._names is None:
            labels = self._api.get(self._api.url(f"{self.path}/labels"), _Labels).labels
            self._left_out |= {
                each.id for each in labels if self._source.excludes(f"{self._owner.address}/{each.name}")
            }
            self._names = {each.id: each.name for each in labels if each.type == "user"}
        return self._names

    def _message(self, message_id: str, form: str) -> _Message:
        return self._api.get(self._api.url(f"{self.path}/messages/{segment(message_id)}", {"format": form}), _Message)

    def _everything(self) -> dict[str, set[str] | None]:
        """Return each message's labels. A list for each label costs far less than a request for each message."""
        found: dict[str, set[str]] = {each: set() for each in self._ids({"q": "-in:drafts -in:chats"})}
        for label_id in (self._labels().keys() | self._left_out) - _NOT_MAIL:
            for each in found.keys() & self._ids({"labelIds": label_id}):
                found[each].add(label_id)
        return dict(found)

    def _ids(self, query: dict[str, str]) -> Iterator[str]:
        found = pages(self._api, f"{self.path}/messages", _Messages, {**query, "maxResults": _LARGEST_PAGE})
        return (each.id for page in found for each in page.messages)

    def _changes(self, since: str) -> tuple[str, dict[str, set[str] | None]] | None:
        """Return the newest history id and each changed message's labels, or None if the history has expired."""
        query = {"startHistoryId": since, "maxResults": str(_LARGEST_PAGE)}
        try:
            history = [*pages(self._api, f"{self.path}/history", _History, query)]
        except SourceError as error:
            if is_missing(error):
                return None
            raise
        telling, changed, deleted = self._labels().keys() | self._left_out, set[str](), set[str]()
        for record in (record for page in history for record in page.history):
            relabelled = [it for it in record.labels_added + record.labels_removed if telling & set(it.label_ids)]
            changed.update(each.message.id for each in record.messages_added + relabelled)
            deleted.update(each.message.id for each in record.messages_deleted)
        current = {each: self._labels_of(each) for each in sorted(changed - deleted)}
        return history[-1].history_id, current | dict.fromkeys(deleted)

    def _labels_of(self, message_id: str) -> set[str] | None:
        try:
            return set(self._message(message_id, "minimal").label_ids)
        except SourceError as error:
            if is_missing(error):
                return None
            raise
