"""One file server during one sync: its connection, and what its descriptors mean."""

import struct
import threading

from findry.access import windows
from findry.access.rules import NOBODY, OPEN, Rule, readers_rule
from findry.errors import Problem, SourceError
from findry.sources.protocol import names_in
from findry.sources.secrets import reveal
from findry.sources.smb import services
from findry.sources.smb.accounts import Accounts
from findry.sources.smb.link import Link, Refused
from findry.sources.smb.settings import ShareSettings
from findry.sources.smb.tree import Tree

IPC = "IPC$"
_SAY_WHO = "--set share_readers=group:NAME,... or, if the share admits all, --set share_readers=everyone"
_NO_SUCH_SHARE = (123, 2310)
_SHOWN_ACCOUNTS = 5
_REMEMBERED_RULES = 10_000


class Server:
    def __init__(self, host: str, port: int, settings: ShareSettings) -> None:
        self.host, self._port, self._settings = host, port, settings
        self._lock = threading.RLock()
        self._link: Link | None = None
        self._failure = ""
        self._trees: dict[str, Tree] = {}
        self._accounts: Accounts | None = None
        self._is_unix: dict[str, bool] = {}
        self._rules: dict[tuple[bool, bytes, int], Rule] = {}
        self._notes: list[str] = []

    def tree(self, share: str) -> Tree:
        """Return a share, connecting again after a break. A failure is final, lest retries lock the account."""
        with self._lock:
            if self._failure:
                raise SourceError(self._failure)
            if self._link is None or self._link.is_broken:
                settings, self._trees = self._settings, {}
                try:
                    self._link = Link(self.host, self._port, settings.user, reveal(settings.password), settings.timeout)
                except SourceError as error:
                    self._failure = Problem(error.problem.cause, str(error).removesuffix("."))
                    raise SourceError(self._failure) from None
            if share not in self._trees:
                self._trees[share] = Tree(self._link, share)
            return self._trees[share]

    @property
    def accounts(self) -> Accounts:
        with self._lock:
            if self._accounts is None:
                try:
                    self._accounts = Accounts(self.tree(IPC), self.host, self._settings)
                except Refused as refusal:
                    raise SourceError(f"{self.host} does not say which domain it is in: {refusal}") from None
            self._accounts.ipc = self.tree(IPC)
            return self._accounts

    def share_rule(self, share: str) -> Rule:
        """Who gets through the share itself. If part of that is unknown, nobody, until the settings say."""
        stated, where = names_in(self._settings.share_readers), f"\\\\{self.host}\\{share}"
        with self._lock:
            rule = windows.windows_rule(windows.Descriptor("", None), windows.READ, self.accounts)
            unknown = ""
            if self.on_unix(share):
                unknown = f"Samba does not tell its clients the `valid users` of {where}. Say who may connect:"
            try:
                if descriptor := services.share_descriptor(self.tree(IPC), share):
                    rule &= self._rule(descriptor, windows.READ, unix=False)
            except Refused as refusal:
                if refusal.status in _NO_SUCH_SHARE:
                    raise SourceError("the server does not know the share's permissions yet. Try again soon") from None
                unknown = (
                    f"The permissions of the share {where} cannot be read ({refusal}). Windows tells them to members "
                    f"of Administrators, Server Operators or Power Users. Add {self._settings.user} to one, or use"
                )
            if unknown and not stated:
                self._notes.append(f"Only the workspace's owner finds these files so far. {unknown} {_SAY_WHO}.")
                return NOBODY
            return rule & readers_rule(stated) if stated else rule

    def file_rule(self, share: str, descriptor: bytes) -> Rule:
        return self._rule(descriptor, windows.READ, unix=self.checks_folders(share))

    def folder_rule(self, share: str, descriptor: bytes) -> Rule:
        return self._rule(descriptor, windows.TRAVERSE, unix=True) if self.checks_folders(share) else OPEN

    def checks_folders(self, share: str) -> bool:
        """Tell whether the folders above a file count. Windows lets everyone bypass them, and Unix does not."""
        return self.on_unix(share) if self._settings.unix_checks is None else self._settings.unix_checks

    def notes(self) -> list[str]:
        unknown = sorted(self._accounts.unknown) if self._accounts else []
        if not unknown:
            return self._notes
        more = f" and {len(unknown) - _SHOWN_ACCOUNTS:,} more" if len(unknown) > _SHOWN_ACCOUNTS else ""
        return [
            *self._notes,
            f"It is not known who all of these are on {self.host}: {', '.join(unknown[:_SHOWN_ACCOUNTS])}{more}. "
            "Their grants admit no unknown person, and their refusals hold for everyone. "
            "Set same_names=true if its users and Unix groups have the same names here, or list them in `accounts`.",
        ]

    def close(self) -> None:
        self._failure = "the sync was stopped"
        if self._link:
            self._link.close()

    def on_unix(self, share: str) -> bool:
        if share not in self._is_unix:
            self._is_unix[share] = self.tree(share).is_unix()
        return self._is_unix[share]

    def _rule(self, descriptor: bytes, right: int, *, unix: bool) -> Rule:
        if rule := self._rules.get(key := (unix, descriptor, right)):
            return rule
        try:
            parsed = windows.parse_descriptor(descriptor)
        except struct.error:
            return NOBODY
        with self._lock:
            if len(self._rules) > _REMEMBERED_RULES:
                self._rules.clear()
            rule = self._rules[key] = (windows.unix_rule if unix else windows.windows_rule)(
                parsed, right, self.accounts
            )
            return rule
