"""The Microsoft 365 source. Each key is the path of its item or container in Graph."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from findry.access.rules import NOBODY
from findry.errors import SourceError
from findry.sources.budget import Limit
from findry.sources.hosted.rest import gone_or_withheld, is_refusal
from findry.sources.hosted.source import HostedSource
from findry.sources.memo import keep, recall
from findry.sources.microsoft import allowance
from findry.sources.microsoft.checks import check_rights
from findry.sources.microsoft.entra import Entra, account
from findry.sources.microsoft.files import DRAFT, open_file
from findry.sources.microsoft.graph import Graph
from findry.sources.microsoft.mail import Mailboxes, open_message
from findry.sources.microsoft.pages import open_page
from findry.sources.microsoft.settings import MicrosoftSettings, settings_for
from findry.sources.microsoft.sites import Sites
from findry.sources.microsoft.tokens import Tokens
from findry.sources.protocol import Check, Complete, Container, Failure, Guide, Item, Listed, Opened

# Exchange throttles an app that asks one mailbox for more at once.
_MOST_AT_ONCE_FOR_MAIL = 4
_LICENCES = "licences.msgpack"


class Microsoft365(HostedSource[MicrosoftSettings]):
    settings_type = MicrosoftSettings
    guide = Guide(
        "Microsoft 365",
        "SharePoint, OneDrive and Outlook mail",
        "Tenant, or one site's address",
        "contoso.onmicrosoft.com",
        prefix="m365:",
        asks=("client_id", "certificate", "mail_group"),
        pasted=("certificate",),
        steps=(
            "In Entra, register an application and upload a certificate for it.",
            "Grant it the application permissions that the manual lists. The test names any that is missing.",
        ),
    )
    lists_changes = True
    agent = allowance.AGENT

    def __init__(self, settings: MicrosoftSettings) -> None:
        super().__init__(settings)
        self.concurrency = min(settings.connections, _MOST_AT_ONCE_FOR_MAIL if settings.mail_group else 64)
        self._tokens = tokens = Tokens(settings, self.client)
        self._graph = graph = Graph(settings.graph_url, self.client, tokens)
        self._entra = entra = Entra(graph, self.answers)
        self._sites = Sites(settings, self.client, tokens, graph, entra, self.answers, self.remarks, self.threads)
        self._mailboxes = Mailboxes(settings, graph, entra, self.remarks)

    @classmethod
    def settings_for(cls, target: str) -> MicrosoftSettings | None:
        return settings_for(target)

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        match container.key.split("/"):
            case ["users", _]:
                yield from self._mailboxes.list_mailbox(container)
            case ["users", *_]:
                yield from self._mailboxes.list_folder(container, cursor)
            case _:
                yield from self._list_in_site(container.key, cursor)

    def open(self, item: Item, validator: str | None) -> Opened:
        try:
            if item.key.startswith("users/"):
                return open_message(self._graph, item.key)
            if item.key.startswith("drives/"):
                return open_file(self._graph, item.key, item.version)
            return open_page(self._graph, item.key, item.version, self.remarks)
        except SourceError as error:
            return gone_or_withheld(
                "" if item.key.startswith("users/") else unquote(item.url.rpartition("/")[2]), error
            )

    def may_read(self, item: Item, principal: str) -> bool | None:
        user = self._entra.users.get(principal.removeprefix(account("")))
        # Neither Exchange nor SharePoint's mask tells who sees a mailbox or a draft.
        if user is None or item.key.startswith("users/") or (item.version or "").endswith(DRAFT):
            return None
        return self._sites.may_view(item.key, user)

    def checks(self) -> Iterator[Check]:
        return check_rights(self.settings, self._tokens, self._graph, self._sites, self._mailboxes)

    @cached_property
    def _limits(self) -> Sequence[Limit]:
        daily = self.settings.daily_units or allowance.daily_units(recall(self.cache / _LICENCES, int) or 0)
        return allowance.limits(daily)

    def wait_for_budget(self, url: str, stopped: threading.Event) -> None:
        if units := allowance.cost(url):
            self.spend("sharepoint", self._limits, units, stopped)

    def list_root(self) -> Iterator[Listed]:
        if not self.settings.reads_sites and not self.settings.mail_group:
            raise SourceError("There is nothing to read: set `mail_group`, `sharepoint` or `onedrive`.")
        yield from self._entra.accounts(guests_in_everyone=self.settings.guests_in_everyone)
        keep(self.cache / _LICENCES, self._entra.licences, older_will_do=True)
        yield from self._sites.list_all(self.cache)
        yield from self._mailboxes.list_all()
        yield Complete()

    def _list_in_site(self, key: str, cursor: str | None) -> Iterator[Listed]:
        try:
            if key.startswith("drives/"):
                yield from self._sites.list_drive(key, cursor, self.cache)
            else:
                yield from self._sites.list_pages(key) if key.endswith("/pages") else self._sites.list_site(key)
        except SourceError as error:
            # Once the app is shut out, it would never learn of another restriction.
            yield Failure(key, error.problem, NOBODY if is_refusal(error) else None)
