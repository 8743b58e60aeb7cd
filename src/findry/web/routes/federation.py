"""Results from outside sources: merged with the workspace's, or alone as a part of another page."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from findry.administration.fields import ticked
from findry.federation.choices import choices, choose
from findry.federation.endpoints import readable_endpoints
from findry.federation.searching import MOST_HITS, Federated, search_everywhere
from findry.web.schemas import answers
from findry.web.visit import CurrentVisit, Form

router = APIRouter()
Sources = Annotated[list[str] | None, Query(description="Outside sources. By default, those that suit the query.")]
_ON_A_PAGE, _IN_A_PART = 20, 4


@router.get("/api/federated", responses=answers(Federated))
def federated(
    visit: CurrentVisit,
    q: str,
    source: Sources = None,
    local: bool = True,
    limit: Annotated[int, Query(ge=1, le=MOST_HITS)] = 10,
) -> Response:
    """One ranking of this server's results and those of the outside sources that answer in time."""
    return visit.json(
        search_everywhere(visit.view("search everywhere", q), q, sources=source, local=local, limit=limit)
    )


@router.get("/everywhere", include_in_schema=False)
def federated_page(visit: CurrentVisit, q: str = "", source: Sources = None, local: bool = True) -> Response:
    """Ask the outside sources that the viewer has ticked. `source` names others, for this one search."""
    view = visit.view("search everywhere", q)
    chosen = source or [name for name, is_chosen in choices(view, readable_endpoints(view)).items() if is_chosen]
    found = search_everywhere(view, q, sources=chosen, local=local, limit=_ON_A_PAGE)
    return visit.page("federated.html", query=q, found=found, local=local, ticked=chosen)


@router.post("/everywhere", include_in_schema=False)
def choose_sources(visit: CurrentVisit, form: Form, q: str = "") -> Response:
    """Keep a person's choice. Visitors all share one name, so theirs is for this search alone."""
    view = visit.view_in_passing()
    chosen = ticked(form, "source:")
    asked = {"q": q, "local": [] if "local" in form else "0", "source": [] if visit.caller.identity else chosen}
    if visit.caller.identity:
        choose(view, chosen)
    return visit.redirect(f"{visit.url('/everywhere')}?{urlencode(asked, doseq=True)}")


@router.get("/everywhere/part", include_in_schema=False)
def federated_part(visit: CurrentVisit, q: str) -> Response:
    """Other pages load this after they are shown, so that no outside source delays them."""
    found = search_everywhere(visit.view_in_passing(), q, local=False, limit=_IN_A_PART, chosen_only=True)
    return visit.page("federated_part.html", query=q, found=found)
