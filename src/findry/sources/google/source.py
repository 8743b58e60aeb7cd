"""What the Drive and Gmail sources share: the target, the directory, the quota and the checks."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, TypeVar

from findry.errors import SourceError, UsageError
from findry.sources.budget import DAY_SECONDS, Limit
from findry.sources.checks import attempt
from findry.sources.google.api import GROUPS, USERS, Google, Service
from findry.sources.google.directory import STAFF, Directory, User
from findry.sources.google.settings import GoogleSettings
from findry.sources.hosted.rest import Api, Declined, explanation_in
from findry.sources.hosted.source import HostedSource
from findry.sources.http import Response
from findry.sources.protocol import Check

S = TypeVar("S", bound=GoogleSettings)
_THROTTLED = {"rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded", "quotaExceeded"}
_BURST = 0.2


def steps_for(api: str, service: Service) -> tuple[str, ...]:
    """Return what the set-up form asks the owner to prepare."""
    scopes = ", ".join(each.scope_url for each in (USERS, GROUPS, service))
    return (
        f"In Google Cloud, turn on the Admin SDK API and the {api}, and make a service account with a JSON key.",
        f"In the Admin console, under domain-wide delegation, give its client ID these scopes: {scopes}",
    )


class GoogleSource(HostedSource[S]):
    service: ClassVar[Service]
    lists_changes = True

    def __init__(self, settings: S) -> None:
        super().__init__(settings)
        self.google = Google(settings, self.client)
        self.directory = Directory(self.google, settings.admin, self.answers, self.remarks)

    @classmethod
    def settings_for(cls, target: str) -> S | None:
        prefix = cls.guide.prefix
        if not target.startswith(prefix):
            return None
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", target.removeprefix(prefix)):
            raise UsageError(f"Name the organisation's domain after {prefix}, as in {prefix}acme.com.")
        settings: S = cls.settings_type(target=target.lower())
        return settings

    @abstractmethod
    def try_reading(self) -> Iterator[Check]:
        """Check the rights that this source needs beside the directory's list of users."""

    def checks(self) -> Iterator[Check]:
        yield (users := attempt("users", lambda: f"{len(self.owners()):,} whose data can be read"))
        if users.state == "ok":
            yield from self.try_reading()

    def is_throttled(self, response: Response) -> bool:
        return response.status == 403 and explanation_in(response.body) in _THROTTLED

    def acting_as(self, user: User) -> Api:
        return self.google.api(self.service, user.address)

    def owners(self) -> list[User]:
        """Return the people whose own files or mail are read. Google lets nobody act as a suspended account."""
        settings, directory = self.settings, self.directory
        name = settings.target.partition(":")[2]
        if not any(user.address.endswith(f"@{name}") for user in directory.users.values()):
            raise SourceError(f"The organisation of {settings.admin} has no account in {name}.")
        if not (chosen := directory.principal_of(settings.group) if settings.group else STAFF):
            raise SourceError(f"No group has the address {settings.group}. Correct the setting `group`.")
        users = directory.active_users_in(chosen) if settings.group else directory.users.values()
        return [each for each in users if each.is_active and not each.is_guest_user and not self.excludes(each.address)]

    def admits(self, principal: str, path: str, query: dict[str, str]) -> bool | None:
        """Tell whether Google lets an account fetch something."""
        if (user := self.directory.users.get(principal)) is None or not user.is_active:
            return None
        api = self.acting_as(user)
        try:
            api.get(api.url(path, query), dict)
        except Declined as error:
            if error.status in (403, 404):
                return False
            raise
        return True

    def share_of(self, a_minute: int, a_day: int = 0) -> list[Limit]:
        """Return the limits that keep this source within its share of a quota."""
        share, periods = self.settings.quota_share, ((a_minute, 60), (a_day, DAY_SECONDS))
        return [Limit(_BURST * share * n, (1 - _BURST) * share * n / seconds) for n, seconds in periods if n]
