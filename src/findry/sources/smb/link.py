"""One signed-in connection, which threads share, and on which many requests are under way at once."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from smbprotocol.connection import Connection
from smbprotocol.exceptions import SMBException, SMBResponseException
from smbprotocol.header import NtStatus
from smbprotocol.session import Session
from smbprotocol.tree import TreeConnect

from findry.errors import Cause, Problem, SourceError

ACCESS_DENIED, PATH_NOT_COVERED, BAD_NETWORK_NAME = 0xC0000022, 0xC0000257, 0xC00000CC
NOT_FOUND = {0xC000000F, 0xC0000034, 0xC000003A, 0xC0000056}
_SESSION_ENDED = {0xC000035C, 0xC0000203, 0xC00000C9}
_CAUSES = dict.fromkeys(NOT_FOUND, "it does not exist") | {
    ACCESS_DENIED: "access is denied",
    BAD_NETWORK_NAME: "the server has no share of that name",
    0xC0000043: "another program has it open and locked",
    0xC0000103: "it is not a folder",
    0xC000006D: "the user name or password is wrong",
    0xC0000071: "the password has expired",
    0xC0000072: "the account is disabled",
    0xC0000224: "the password must be changed first",
    0xC0000234: "the account is locked out",
}
_WANTED_CREDITS = 1024
_CREDIT_BYTES = 1 << 16
_MOST_ABANDONED = 128


class Refused(SourceError):
    """The server answered with an error."""

    def __init__(self, status: int) -> None:
        names = (name for name, value in vars(NtStatus).items() if value == status)
        super().__init__(_CAUSES.get(status) or f"the server answered {next(names, hex(status))}")
        self.status = status


class Broken(SourceError):
    """The connection is of no further use."""


class Reply(NamedTuple):
    status: int
    body: bytes

    def checked(self, *harmless: int) -> bytes:
        if self.status and self.status not in harmless:
            raise Refused(self.status)
        return self.body


class _Impatient(Connection):  # type: ignore[misc]
    """The library would wait for ever while signing in, and follow symbolic links."""

    patience: float

    def receive(self, request: Any, *_: Any, **__: Any) -> Any:
        return super().receive(request, timeout=self.patience, resolve_symlinks=False)


class Link:
    def __init__(self, host: str, port: int, user: str, password: str, timeout: float) -> None:
        self.host, self.is_broken = host, False
        self._sending = threading.Lock()
        self._abandoned: deque[list[Any]] = deque()
        self._connection = connection = _Impatient(uuid.uuid4(), host, port)
        connection.patience = timeout
        try:
            with self._talking():
                connection.connect(timeout=timeout)
                self._session = Session(connection, user, password, bool(connection.supports_encryption))
                self._session.connect()
                connection.echo(self._session.session_id, credit_request=_WANTED_CREDITS)
        except Refused as refusal:
            self.close()
            raise SourceError(Problem(Cause.CREDENTIALS, f"{host} did not let {user} sign in: {refusal}")) from None
        self.read_bytes: int = min(connection.max_read_size, 1 << 20 if connection.supports_multi_credit else 1 << 16)

    def enter(self, share: str) -> Any:
        tree = TreeConnect(self._session, f"\\\\{self.host}\\{share}")
        with self._talking(), self._credits(1):
            tree.connect()
        return tree

    def send(self, tree: Any, messages: Sequence[Any], reply_bytes: int = 0) -> list[Any]:
        """Send messages about one file in one packet. Hand the result to `replies`."""
        with self._talking(), self._credits(len(messages) + reply_bytes // _CREDIT_BYTES):
            ids = self._session.session_id, tree.tree_connect_id
            return self._connection.send_compound(messages, *ids, related=True)  # type: ignore[no-any-return]

    def replies(self, requests: list[Any]) -> list[Reply]:
        found = []
        with self._talking():
            for request in requests:
                try:
                    header = self._connection.receive(request)
                except SMBResponseException as error:
                    if error.status in _SESSION_ENDED:
                        raise SMBException("it ended the session") from None
                    header = error.header
                found.append(Reply(header["status"].get_value(), header["data"].get_value()))
        return found

    def abandon(self, requests: list[Any]) -> None:
        """Give up waiting for these requests. Their replies are cleared away later."""
        self._abandoned.append(requests)
        if len(self._abandoned) > _MOST_ABANDONED:
            self.replies(self._abandoned.popleft())

    def close(self) -> None:
        self.is_broken = True
        self._connection.disconnect(close=False)

    @contextmanager
    def _credits(self, needed: int) -> Iterator[None]:
        """Wait until the server allows more requests. The library fails at that limit, rather than wait."""
        with self._sending:
            window, deadline = self._connection.sequence_window, time.monotonic() + self._connection.patience
            while window["high"] - window["low"] < needed and not self.is_broken and time.monotonic() < deadline:
                time.sleep(0.002)
            yield

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except SMBResponseException as error:
            raise Refused(error.status) from None
        # The library raises ValueError if it cannot connect, and AttributeError for a reply that never came.
        except (SMBException, OSError, ValueError, AttributeError) as error:
            self.close()
            if "as a guest" in str(error):
                message = f"{self.host} took the user for a guest. Check the user name and password"
                raise SourceError(Problem(Cause.CREDENTIALS, message)) from None
            cause = "it closed the connection" if isinstance(error, AttributeError) else error.__cause__ or error
            raise Broken(f"{self.host}:{self._connection.port} cannot be reached: {cause}") from None
