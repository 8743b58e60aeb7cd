"""One request: who is asking, what they may read, and how to answer. Every route starts from one."""

from typing import Annotated
from urllib.parse import parse_qsl

import msgspec
from fastapi import Depends, HTTPException, Request, Response
from propcache.api import cached_property

from findry.forensics.investigations import open_to
from findry.identity import audit
from findry.search.view import View
from findry.web.callers import STRANGER, Caller, SignInNeeded, identify
from findry.web.site import Site
from findry.workspace import Workspace


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.workspace: Workspace = self.site.workspace
        self.url = self.site.templates.url
        self._recorded: set[tuple[str, str]] = set()

    @cached_property
    def caller(self) -> Caller:
        """Who is asking. This may ask the directory, so an `async` route must use it through a thread."""
        return identify(self.site, self.request)

    @property
    def is_known_as_visitor(self) -> bool:
        """Whether the caller was identified, and as nobody. It never asks the directory."""
        return vars(self).get("caller") is STRANGER

    def require(self, *scopes: str) -> None:
        """Refuse a caller who has none of these scopes."""
        if self.caller.scopes.isdisjoint(scopes):
            if self.caller.identity is None:
                raise SignInNeeded
            raise HTTPException(403, f"This needs the scope {' or '.join(scopes)}.")

    def require_search(self) -> None:
        """Strangers may search only where some source is public."""
        if self.caller.identity or not self.site.is_public:
            self.require("search")

    def view(self, action: str, detail: str) -> View:
        """The way for a route to read documents. The arguments go into the audit log if it is the owner's."""
        view = self.view_in_passing()
        if view.viewer.is_owner:
            self.record(action, detail)
        return view

    def view_in_passing(self) -> View:
        """Not logged: for what follows each key that is typed, or is a part of a page that was logged itself."""
        self.require_search()
        return self.workspace.view(self.caller.viewer)

    @property
    def actor(self) -> str:
        return f"{self.caller.viewer.name} ({self.caller.by})"

    def record(self, action: str, detail: str) -> None:
        """Log a read, once for a request. Its outcome is the request's. A change is logged where it is made."""
        if (action, detail) not in self._recorded:
            audit.record_read(self.workspace, action, detail, self.actor)
            self._recorded.add((action, detail))

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        # A page that reports a failure to identify the caller must not try again.
        shared = {"caller": vars(self).get("caller", STRANGER), "here": self.here, "query": ""}
        # The settings may be the very thing that failed.
        shared["features"] = self.features if status < 400 else frozenset()
        return Response(self.site.templates.render(template, shared | values), status, media_type="text/html")

    def json(self, value: object, status: int = 200) -> Response:
        return Response(msgspec.json.encode(value), status, media_type="application/json")

    def redirect(self, url: str) -> Response:
        return Response(status_code=303, headers={"location": url})

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        settings = self.site.settings
        response.set_cookie(name, value, seconds, path=settings.prefix or "/", secure=settings.is_https, httponly=True)

    @property
    def features(self) -> frozenset[str]:
        """The optional parts of the portal that are set up."""
        settings = self.workspace.settings
        tables = {"federation": settings.federation, "entities": settings.people.get("entities")}
        tables |= {"answers": settings.answers.get("on_results", True), "model": settings.answers.get("endpoint")}
        allowed = settings.administration
        tables["private"] = allowed.get("private_sources") != 0 and any(
            map(allowed.get, ("roots", "hosts", "credentials"))
        )
        tables["managing people"] = allowed.get("may_manage_people") is True
        caller = vars(self).get("caller", STRANGER)
        tables["investigations"] = caller.identity and open_to(self.workspace, caller.viewer)
        return frozenset(name for name, table in tables.items() if table)

    @property
    def home(self) -> str:
        """The whole URL of this server, with no slash at its end."""
        return (self.site.settings.url or str(self.request.base_url)).rstrip("/")

    @property
    def here(self) -> str:
        """The path and query of this request, to come back to."""
        query = self.request.scope["query_string"].decode("latin-1")
        return str(self.request.scope["path"]) + (f"?{query}" if query else "")


async def _visit(request: Request) -> Visit:
    request.scope["visit"] = visit = Visit(request)
    return visit


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


CurrentVisit = Annotated[Visit, Depends(_visit)]
Form = Annotated[dict[str, str], Depends(_form)]
"""The fields of a posted form. The guard has already checked that it came from one of Findry's pages."""


def admitted(visit: CurrentVisit) -> None:
    """Require sign-in, as a router's dependency, so that a stranger is not told what is wrong with a request."""
    if visit.caller.identity is None and not visit.site.is_public:
        raise SignInNeeded
