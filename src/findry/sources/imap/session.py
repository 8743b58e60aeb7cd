"""A signed-in connection. It opens folders only to examine them, and fetches only by peeking."""

import ssl
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeVar

from imapclient import IMAPClient, exceptions

from findry.errors import Cause, Problem, SourceError
from findry.sources.connections import trust, untrusted
from findry.sources.imap.folders import Folder
from findry.sources.imap.settings import Address, MailboxSettings
from findry.sources.secrets import is_loopback, reveal

T = TypeVar("T")
CHUNK_BYTES = 4 << 20
SEARCHED_AT_ONCE = 50_000
"""The answer to a search is one line, and the library takes lines of up to a megabyte."""
_BREAKS = (OSError, exceptions.IMAPClientAbortError)


class Session:
    def __init__(self, address: Address, settings: MailboxSettings) -> None:
        self._address, self._settings = address, settings
        self._where = f"{address.host}:{address.port}"
        self._client: Any = None
        self._examined: tuple[bytes, int, int] | None = None
        self._failure: str = ""

    def has(self, capability: str) -> bool:
        return self._run(lambda: bool(self._client.has_capability(capability)))

    def folders(self) -> list[Folder]:
        return [Folder.of(*each) for each in self._run(lambda: self._client.list_folders())]

    def messages(self, folder: Folder) -> "tuple[int, array[int]]":
        """The folder's UIDVALIDITY, and the UIDs of its messages that are not marked as deleted."""

        def search() -> "tuple[int, array[int]]":
            self._examined = None
            validity, count = self._examine(folder)
            # Ranges of UIDs leave no gap, even if messages are expunged between two searches.
            marks = ",".join(map(str, range(SEARCHED_AT_ONCE, count, SEARCHED_AT_ONCE)))
            bounds = [1, *(sorted(self._client.search([marks])) if marks else ()), "*"] if count else []
            found = array("I")
            for start, end in pairwise(bounds):
                uids = self._client.search(["UID", f"{start}:{end}", "UNDELETED"])
                found.extend(sorted(uid for uid in uids if not found or uid > found[-1]))
            return validity, found

        return self._run(search)

    def fetch(self, folder: Folder, validity: int, uids: Sequence[int], parts: list[str]) -> dict[int, Any]:
        """Fetch these parts of messages, by UID. Messages that are gone are left out."""

        def fetch() -> dict[int, Any]:
            return dict(self._client.fetch(list(uids), parts)) if self._examine(folder)[0] == validity else {}

        return self._run(fetch)

    def chunks(self, folder: Folder, validity: int, uid: int) -> Iterator[bytes]:
        offset, chunk = 0, None
        while chunk is None or len(chunk) == CHUNK_BYTES:
            answer = self.fetch(folder, validity, [uid], [f"BODY.PEEK[]<{offset}.{CHUNK_BYTES}>"]).get(uid, {})
            if (chunk := answer.get(b"BODY[]<%d>" % offset)) is None:
                raise SourceError("the server did not give the whole message")
            yield chunk
            offset += len(chunk)

    def close(self) -> None:
        self._failure = "the sync was stopped"
        self._drop()

    def _examine(self, folder: Folder) -> tuple[int, int]:
        if self._examined is None or self._examined[0] != folder.wire_name:
            self._examined = None
            answer = self._client.select_folder(folder.wire_name, readonly=True)
            self._examined = folder.wire_name, answer.get(b"UIDVALIDITY", 0), answer[b"EXISTS"]
        return self._examined[1:]

    def _run(self, command: Callable[[], T], *, again: bool = True) -> T:
        """Run a command, once more if the connection broke. A failed sign-in is final, lest it lock the account."""
        if self._client is None and not self._failure:
            try:
                self._connect()
            except SourceError as error:
                self._failure = error.problem
                self._drop()
        if self._failure:
            raise SourceError(self._failure)
        try:
            return command()
        except (*_BREAKS, exceptions.ProtocolError) as error:
            self._drop()
            if again:
                return self._run(command, again=False)
            raise SourceError(f"the connection to {self._where} broke: {error}") from None
        except exceptions.IMAPClientError as error:
            raise SourceError(f"the server refused: {error}") from None

    def _drop(self) -> None:
        client, self._examined = self._client, None
        if not self._failure:
            self._client = None
        if client:
            with suppress(OSError):
                client.shutdown()

    def _connect(self) -> None:
        address, settings = self._address, self._settings
        user, secret = settings.user or address.user, reveal(settings.token or settings.password)
        try:
            context = trust(settings.ca_file)
            self._client = IMAPClient(
                address.host, address.port, ssl=address.tls, ssl_context=context, timeout=settings.timeout
            )
            self._client.folder_encode = self._client.normalise_times = False
            if not address.tls:
                self._start_tls(context)
            self._sign_in(user, secret)
        except ssl.SSLCertVerificationError as error:
            raise SourceError(untrusted(self._where, error)) from None
        except ssl.SSLError as error:
            raise SourceError(f"TLS with {self._where} failed ({error.reason}). For STARTTLS, write imap://.") from None
        except _BREAKS as error:
            advice = "" if address.tls or not isinstance(error, TimeoutError) else " If it expects TLS, write imaps://."
            raise SourceError(f"{self._where} cannot be reached: {error}.{advice}") from None
        except exceptions.IMAPClientError as error:
            said, what = str(error).replace(secret, "..."), "token" if settings.token else "password"
            message = f"{self._where} did not let {user} sign in. Check the {what}. It said: {said}"
            raise SourceError(Problem(Cause.CREDENTIALS, message)) from None

    def _start_tls(self, context: ssl.SSLContext) -> None:
        if self._client.has_capability("STARTTLS"):
            self._client.starttls(context)
        elif not (self._settings.allow_cleartext or is_loopback(self._client.socket().getpeername()[0])):
            raise SourceError(
                f"{self._where} offers no TLS, so the secret was not sent. Use imaps://, or set allow_cleartext=true."
            )

    def _sign_in(self, user: str, secret: str) -> None:
        client = self._client
        if self._settings.token:
            if client.has_capability("AUTH=OAUTHBEARER"):
                client.oauthbearer_login(user, secret)
            elif client.has_capability("AUTH=XOAUTH2"):
                client.oauth2_login(user, secret)
            else:
                raise SourceError(f"{self._where} takes no OAuth 2 token. Give a password instead.")
        # The LOGIN command takes only plain ASCII.
        elif client.has_capability("AUTH=PLAIN") or not (both := user + secret).isascii() or not both.isprintable():
            client.plain_login(user, secret)
        else:
            client.login(user, secret)
