"""A JSON API behind a token: typed replies, next links and downloads, on the one HTTP client."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar
from urllib.parse import quote, urlencode

import ada_url
import msgspec

from findry.errors import Cause, Denied, Problem, SourceError
from findry.sources.content import Content, LocalFile, TooLarge
from findry.sources.http import Client, Response, origin_of
from findry.sources.protocol import Gone

T = TypeVar("T")
Authorisation = Callable[[str], str]
"""Gives the Authorization header. It is passed the one that the server has just refused, if any."""

_MOST_REDIRECTS = 5
_SMALLEST_PAGE = 5
_EXPLANATION_CHARACTERS = 200


class Declined(SourceError):
    """The server answered, and the answer was no."""

    def __init__(self, service: str, response: Response) -> None:
        explanation = explanation_in(response.body)
        self.status, self.explanation = response.status, explanation
        cause, verb = (
            (Cause.CREDENTIALS, "refused the credentials:") if self.status == 401 else (Cause.OTHER, "answered")
        )
        super().__init__(Problem(cause, f"{service} {verb} {response.answer}" + (explanation and f" ({explanation})")))


class Unintelligible(SourceError):
    """A reply lacks what its reference promises."""


class Api:
    def __init__(
        self, service: str, base: str, client: Client, authorisation: Authorisation, accept: str = "application/json"
    ) -> None:
        self._service, self._client, self._authorisation, self._accept = service, client, authorisation, accept
        self.base = self._normalised(base).rstrip("/")

    def url(self, path: str, query: Mapping[str, str | int] | None = None) -> str:
        return f"{self.base}/{path}" + (f"?{urlencode(query, safe='$,', quote_via=quote)}" if query else "")

    def get(self, url: str, shape: type[T], headers: Mapping[str, str] | None = None) -> T:
        return self._reply(url, shape, headers or {}, None)

    def post(self, url: str, query: object, shape: type[T]) -> T:
        """Ask a question that has to be sent as JSON."""
        return self._reply(url, shape, {"Content-Type": "application/json"}, msgspec.json.encode(query))

    def _reply(self, url: str, shape: type[T], headers: Mapping[str, str], body: bytes | None) -> T:
        url = self._normalised(url)
        if origin_of(url) != origin_of(self.base):
            raise Unintelligible(f"{self._service} links to another server, {origin_of(url)}, which is not asked")
        response = self._request(url, {"Accept": self._accept, **headers}, body=body)
        if response.status != 200:
            raise Declined(self._service, response)
        try:
            return msgspec.json.decode(response.body, type=shape, strict=False)
        except msgspec.ValidationError as error:
            raise Unintelligible(f"a reply of {self._service} is not as documented: {error}") from None
        except (msgspec.DecodeError, UnicodeError):
            raise SourceError(f"{self._service} at {self.base} did not answer in JSON") from None

    def pages(
        self,
        url: str,
        shape: type[T],
        following: Callable[[str, T], str | None],
        headers: Mapping[str, str] | None = None,
        *,
        size: str = "",
    ) -> Iterator[T]:
        """Yield each page. `following` gives the URL of the page after the one at a URL, which may be empty.

        `size` names the parameter for the length of a page, which is halved whenever a gateway gives up waiting.
        """
        seen: set[int] = set()
        link: str | None = url
        while link:
            if hash(link) in seen:
                raise SourceError(f"the pages of a list from {self._service} go round in a circle")
            seen.add(hash(link))
            try:
                page = self.get(link, shape, headers)
            except Declined as error:
                if error.status != 504 or not (link := _halved(link, size)):
                    raise
                continue
            yield page
            link = following(link, page)

    def pages_by_token(
        self, path: str, query: Mapping[str, str | int], shape: type[T], name: str, token_of: Callable[[T], object]
    ) -> Iterator[T]:
        """Yield each page of a list in which a page gives the next one's token or offset, for the parameter `name`."""

        def following(_: str, page: T) -> str | None:
            return self.url(path, {**query, name: str(token)}) if (token := token_of(page)) else None

        return self.pages(self.url(path, query), shape, following)

    def download(self, url: str, headers: Mapping[str, str] | None = None) -> bytes | LocalFile:
        """Download a file, through any redirects. The token is sent only to the API's own origin."""
        url = self._normalised(url)
        for redirects in range(_MOST_REDIRECTS + 1):
            response = self._request(url, headers or {}, download=True)
            if response.status == 200:
                # Single sign-on can guard downloads although it lets the API through. A file comes with its name.
                if redirects and response.media_type == "text/html" and "content-disposition" not in response.headers:
                    Content(body=response.file or b"").discard()
                    raise SourceError("its download redirects to a web page, probably for sign-in")
                return response.file or response.body
            if not (target := response.location):
                raise Declined(self._service, response)
            if not target.startswith(("https:", url.partition("/")[0])):
                raise SourceError("its download redirects to an address that is not secure")
            url = target
        raise SourceError(f"its download redirects more than {_MOST_REDIRECTS} times")

    def _request(
        self, url: str, headers: Mapping[str, str], *, body: bytes | None = None, download: bool = False
    ) -> Response:
        if origin_of(url) != origin_of(self.base):
            return self._client.request(url, download=download)
        send = partial(self._client.request, url, method="POST" if body else "GET", body=body, download=download)
        proof = self._authorisation("")
        response = send(headers={**headers, "Authorization": proof})
        if response.status == 401 and (renewed := self._authorisation(proof)) != proof:
            return send(headers={**headers, "Authorization": renewed})
        return response

    def _normalised(self, url: str) -> str:
        try:
            if (normal := ada_url.normalize_url(url)).startswith(("http://", "https://")):
                return normal
        except ValueError:
            pass
        raise SourceError(f"{url!r}, given for {self._service}, is not an http:// or https:// URL")


def segment(text: str) -> str:
    """Escape text as one step of a URL's path."""
    return quote(text, safe="@,!=")


def is_missing(error: SourceError) -> bool:
    return isinstance(error, Declined) and error.status == 404


def gone_or_withheld(name: str, error: SourceError) -> Content | Gone:
    """Describe an item that could not be fetched. The error is raised again unless it is about the item."""
    if is_missing(error):
        return Gone(str(error))
    if isinstance(error, TooLarge) or (isinstance(error, Declined) and error.status == 403):
        return Content.withheld(name, error)
    raise error


def is_refusal(error: SourceError) -> bool:
    """Tell a refusal from an outage, which says nothing of who may read.

    A 401 is one, since the token was renewed first: SharePoint sends it for a site that is closed to the app, and
    Atlassian for a scope that the token lacks.
    """
    if isinstance(error, Declined):
        return error.status in (401, 403, 404, 423)
    return isinstance(error, Denied | Unintelligible)


def _halved(url: str, size: str) -> str | None:
    found = re.search(rf"(?<=[?&]{re.escape(size)}=)\d+", url) if size else None
    if not found or (half := int(found[0]) // 2) < _SMALLEST_PAGE:
        return None
    return f"{url[: found.start()]}{half}{url[found.end() :]}"


def explanation_in(body: bytes) -> str:
    """Return the code or message in the body of an error, as Microsoft, Google or Atlassian writes one."""
    try:
        reply = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError):
        return ""
    match reply:
        case (
            {"error": {"code": str(text)}}
            | {"odata.error": {"code": str(text)}}
            | {"error": {"errors": [{"reason": str(text)}, *_]}}
            | {"error": {"message": str(text)}}
            | {"errorMessages": [str(text), *_]}
            | {"message": str(text)}
        ):
            return " ".join(text.split())[:_EXPLANATION_CHARACTERS]
    return ""
