"""The base of a source whose service keeps its own accounts and permissions."""

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar, TypeVar

from findry.errors import Cause, Problem, SourceError
from findry.index.arrays import fingerprint
from findry.sources.budget import Budget, Limit
from findry.sources.exclusion import excluded_by
from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.hosted.rest import is_refusal
from findry.sources.http import AGENT, Client, HttpSettings, Response
from findry.sources.protocol import Container, Failure, Listed, Source
from findry.sources.remarks import Remarks

S = TypeVar("S", bound=HttpSettings)


class HostedSource(Source[S]):
    """A refusal of `list_root` hides the whole source, since no later restriction would be learnt."""

    agent: ClassVar[str] = AGENT

    def __init__(self, settings: S) -> None:
        super().__init__(settings)
        self.concurrency = settings.connections
        self.client = Client(
            settings, agent=self.agent, rate_limiter=self.wait_for_budget, is_throttled=self.is_throttled
        )
        self.remarks = Remarks()
        self.answers = PermissionCache(lambda: self.cache / "answers", self.remarks)
        self.threads = ThreadPoolExecutor(settings.connections)
        self._budgets: dict[str, Budget] = {}

    @classmethod
    def default_readers(cls, settings: S) -> str:
        return "as its own permissions say"

    @abstractmethod
    def list_root(self) -> Iterator[Listed]:
        """Yield every account and group as `Members`, the top containers, and `Complete`."""

    @abstractmethod
    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        """List a container below the root."""

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        if container.key:
            yield from self.list_container(container, cursor)
            return
        self.answers.discard_old()
        entries: list[Listed] = []
        try:
            entries.extend(self.list_root())
        except SourceError as error:
            if is_refusal(error):
                # Without the containers found so far, whose listing would put off the hiding.
                cause = Cause.CREDENTIALS if error.problem.cause == Cause.CREDENTIALS else Cause.DENIED
                raise SourceError(Problem(cause, str(error))) from None
            entries.append(Failure(container.key, error.problem))
        yield from entries

    def wait_for_budget(self, url: str, stopped: threading.Event) -> None:
        """Wait until the service's published quota allows this request, by calling `spend`."""

    def spend(self, quota: str, limits: Sequence[Limit], units: float, stopped: threading.Event) -> None:
        """Wait until these units fit into the budget for the quota with this name."""
        budget = Budget(self.cache / "budgets" / f"{fingerprint(quota):x}", limits)
        self._budgets.setdefault(quota, budget).spend(units, stopped)

    def excludes(self, path: str) -> str:
        """Return the reason to leave out a path, if there is one. These services ignore the case of names."""
        return excluded_by(self.settings.exclude, path, ignore_case=True)

    def is_throttled(self, response: Response) -> bool:
        """Tell whether a reply means "too many requests" although its status is not 429."""
        return False

    def notes(self) -> tuple[str, ...]:
        return self.remarks.sentences()

    def close(self) -> None:
        self.client.close()
        self.threads.shutdown(wait=False, cancel_futures=True)
