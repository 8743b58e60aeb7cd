"""Where a person sees what lifts their results, changes it, or turns it off."""

from fastapi import APIRouter, HTTPException, Response

from findry.administration.fields import ticked
from findry.search.context import Context, own_context
from findry.web.preferences import Choices, Preferences
from findry.web.schemas import answers
from findry.web.visit import CurrentVisit, Form

router = APIRouter()
_LONGEST_NAME, _MOST_SOURCES = 100, 20


@router.get("/api/context", responses=answers(Context))
def context(visit: CurrentVisit) -> Response:
    """The context that the search page would use for the caller. /api/search uses only what its parameters give."""
    return visit.json(Preferences(visit).context(visit.view_in_passing()))


@router.get("/context", include_in_schema=False)
def context_page(visit: CurrentVisit, q: str = "") -> Response:
    view, preferences = visit.view_in_passing(), Preferences(visit)
    return visit.page(
        "context.html",
        query=q,
        choices=preferences.choices,
        recent=preferences.recent,
        listed=own_context(view),
        language=preferences.context(view).language,
        sources=view.visible.source_names,
    )


@router.post("/context", include_in_schema=False)
def choose_context(visit: CurrentVisit, form: Form, q: str = "") -> Response:
    if "signed_in" in form:
        visit.require("search")
    visit.require_search()
    choices = Choices(
        off="on" not in form,
        unit=form.get("unit", "").strip(),
        place=form.get("place", "").strip(),
        sources=ticked(form, "source:"),
    )
    if len(choices.sources) > _MOST_SOURCES or max(len(choices.unit), len(choices.place)) > _LONGEST_NAME:
        raise HTTPException(400, f"Choose up to {_MOST_SOURCES} sources, and names of up to {_LONGEST_NAME} letters.")
    preferences, response = Preferences(visit), visit.redirect(visit.url("/", q=q))
    preferences.choose(response, choices)
    if choices.off or "forget" in form:
        preferences.forget_searches(response)
    return response
