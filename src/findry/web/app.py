"""The application: its routes, behind the guard."""

from collections.abc import Iterable

from fastapi import FastAPI
from starlette.types import ASGIApp

from findry.web.auditing import Auditing
from findry.web.failures import answer_failures
from findry.web.guard import Guard
from findry.web.routes import (
    accounts,
    admin_api,
    admin_pages,
    answers,
    assets,
    assistants,
    briefing,
    clicks,
    connecting,
    context,
    documents,
    federation,
    feeds,
    forensics,
    home,
    monitoring,
    originals,
    people,
    people_pages,
    pushing,
    searching,
    setting_up,
    signing_in,
    sources_api,
    sources_pages,
)
from findry.web.site import Site

ROUTERS = (
    searching.router,
    answers.router,
    context.router,
    feeds.router,
    originals.router,
    documents.router,
    people.router,
    pushing.router,
    signing_in.router,
    monitoring.router,
    assistants.router,
    admin_pages.router,
    admin_api.router,
    sources_pages.router,
    sources_api.router,
    connecting.router,
    setting_up.router,
    accounts.router,
    home.router,
    people_pages.router,
    forensics.router,
    briefing.router,
    federation.router,
    clicks.router,
    assets.router,
)


def create_app(site: Site, names: Iterable[str] = ()) -> ASGIApp:
    """Build the web application. `names` are host names to answer to, besides those in the settings."""
    app = FastAPI(
        title="Findry",
        openapi_url="/api/openapi.json",
        # FastAPI's own documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        servers=[{"url": site.settings.prefix or "/"}],
        routes=[route for router in ROUTERS for route in router.routes],
    )
    app.state.site = site
    answer_failures(app)
    return Guard(Auditing(site.metrics.around(app)), site.settings, names)
