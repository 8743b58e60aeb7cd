"""Errors as answers: JSON under /api/, and a page elsewhere."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from findry.administration.fields import Field, in_labels
from findry.errors import Busy, FindryError, SettingsError, UsageError
from findry.identity.claims import DirectoryDown, Refused
from findry.store.error_messages import explain
from findry.store.types import DatabaseError
from findry.web.callers import RenewalNeeded, SignInNeeded
from findry.web.guard import FOR_ASSISTANTS
from findry.web.visit import Visit

_log = logging.getLogger("findry")


@contextmanager
def mistakes() -> Iterator[list[str]]:
    """Catch a mistake in a form, so that it can be shown beside the form."""
    found: list[str] = []
    try:
        yield found
    except SettingsError:
        raise
    except UsageError as error:
        found.append(str(error))


@contextmanager
def form_mistakes(fields: list[Field]) -> Iterator[list[str]]:
    """Catch a mistake in a form of settings, and word it by the form's labels."""
    found: list[str] = []
    try:
        yield found
    except UsageError as error:
        found.append(in_labels(fields, str(error)))


def answer_failures(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, FindryError, OSError, DatabaseError):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    visit, (status, message) = Visit(request), _describe(error)
    if request.scope["path"].startswith(("/api/", "/metrics", "/healthz", "/.well-known/", *FOR_ASSISTANTS)):
        response = visit.json({"error": message}, status)
    elif isinstance(error, RenewalNeeded):
        # The content security policy lets no form, the search box included, be redirected to another site.
        response = visit.page("renewing.html", status)
    elif isinstance(error, SignInNeeded):
        return visit.redirect(_sign_in_url(visit))
    else:
        # What is hidden from a visitor answers as what is missing does, so both offer the way in.
        is_visitor = status == 404 and "visit" in request.scope and request.scope["visit"].is_known_as_visitor
        sign_in = _sign_in_url(visit) if is_visitor else ""
        response = visit.page("problem.html", status, message=message, code=status, sign_in=sign_in)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _sign_in_url(visit: Visit) -> str:
    """Return the sign-in page, with the way back. A form cannot be sent again, so that leads to the form's page."""
    url = visit.site.templates.url
    if visit.request.method in ("GET", "HEAD"):
        return url("/sign-in", next="" if visit.here == "/" else visit.here)
    page = urlsplit(visit.request.headers.get("referer", "").replace("[", "%5B").replace("]", "%5D"))
    path = page.path.removeprefix(visit.site.settings.prefix)
    return url("/sign-in", next=f"{path}?{page.query}".removesuffix("?"), unsaved=1)


def _describe(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case ClientDisconnect():
            return 400, "The request broke off."
        case Refused():
            return 403, str(error)
        case UsageError() if not isinstance(error, SettingsError):
            return 400, str(error)
    # These name paths and hosts, which are for the operator alone.
    _log.error("%s", explain(error) or error)
    if isinstance(error, DirectoryDown):
        return (
            503,
            "The company's directory cannot be reached, so Findry cannot tell what you may read. Try again soon.",
        )
    if isinstance(error, Busy):
        return 503, "A sync is running, so nothing was changed. Try again soon."
    return 503, "Findry cannot answer just now. The server's log says why."
