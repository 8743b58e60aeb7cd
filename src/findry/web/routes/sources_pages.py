"""The pages for shared sources, under /admin, and for the caller's private ones, under /my."""

from typing import Literal

from fastapi import APIRouter, Response

from findry.administration.adding import NewSource
from findry.administration.fields import names_from, values_from
from findry.administration.first_steps import is_set_up
from findry.administration.forms import guides, title_of
from findry.administration.incidents import incidents
from findry.administration.overview import PAGE
from findry.administration.people import known_readers
from findry.administration.settings import administration_settings
from findry.web.failures import mistakes
from findry.web.roles import Administrator
from findry.web.routes.sources_api import ACTIONS, Offset, SharedActions
from findry.web.source_actions import SourceActions
from findry.web.visit import Form

router = APIRouter(include_in_schema=False)


def _add_routes(area: str, dependency: SourceActions) -> None:
    def page(actions: SourceActions, template: str, status: int = 200, **values: object) -> Response:
        return actions.visit.page(f"admin/{template}.html", status, area=area, **values)

    def back(actions: SourceActions, name: str = "") -> Response:
        return actions.visit.redirect(
            actions.visit.url(f"/{area}/source", name=name) if name else actions.visit.url(f"/{area}/sources")
        )

    def form_page(
        actions: SourceActions, kind: str, credential: str, posted: dict[str, str], problem: str = ""
    ) -> Response:
        may_publish = administration_settings(actions.visit.workspace.settings).may_publish and not credential
        values = {"form": actions.form(kind, credential), "posted": posted, "may_publish": may_publish}
        # Who is on the staff is not every administrator's to know, so they are offered only groups.
        known = [] if actions.is_private else known_readers(actions.visit.workspace)
        values["known"] = [each for each in known if each.startswith("group:")]
        return actions.visit.page(
            "admin/new_source.html", 400 if problem else 200, area=area, problem=problem, **values
        )

    @router.get(f"/{area}/sources")
    def sources(actions: SourceActions = dependency) -> Response:
        alerts = [] if actions.is_private else incidents(actions.visit.workspace)
        kinds = guides() if actions.visit.caller.is_owner_in_person else {}
        return page(actions, "sources", sources=actions.states(), forms=actions.forms(), incidents=alerts, guides=kinds)

    @router.get(f"/{area}/new-source")
    def new_source(kind: str, credential: str = "", actions: SourceActions = dependency) -> Response:
        return form_page(actions, kind, credential, {})

    @router.post(f"/{area}/new-source")
    def add_source(posted: Form, kind: str, credential: str = "", actions: SourceActions = dependency) -> Response:
        readers = names_from(posted.get("readers", ""))
        settings = values_from(actions.form(kind, credential).fields, posted)
        target, name = posted.get("target", ""), posted.get("name", "")
        new = NewSource(kind, target, name, credential, readers, "public" in posted, settings)
        with mistakes() as problems:
            return back(actions, actions.add(new))
        return form_page(actions, kind, credential, posted, *problems)

    @router.get(f"/{area}/source")
    def source(name: str, offset: Offset = 0, actions: SourceActions = dependency) -> Response:
        state, failures = actions.state(name), actions.failures(name, offset, PAGE + 1)
        is_setting_up = actions.visit.caller.is_owner_in_person and not is_set_up(actions.visit.workspace)
        return page(
            actions,
            "source",
            source=state,
            kind=title_of(state.kind),
            is_setting_up=is_setting_up,
            failures=failures,
            offset=offset,
            size=PAGE,
        )

    @router.post(f"/{area}/source/{{action}}")
    def change(action: Literal["sync", "remove"], name: str, actions: SourceActions = dependency) -> Response:
        if action == "remove":
            actions.remove(name)
            return back(actions)
        actions.sync(name)
        return back(actions, name)


for _area, _dependency in ACTIONS.items():
    _add_routes(_area, _dependency)


@router.get("/admin")
def administration(visit: Administrator) -> Response:
    return visit.redirect(visit.url("/admin/sources"))


@router.get("/admin/exposure")
def exposure(actions: SharedActions, name: str, offset: Offset = 0) -> Response:
    state, exposed = actions.state(name), actions.exposure(name, offset)
    return actions.visit.page("admin/exposure.html", source=state, exposure=exposed, offset=offset, size=PAGE)


@router.post("/admin/exposure")
def make_live(actions: SharedActions, name: str) -> Response:
    actions.make_live(name)
    return actions.visit.redirect(actions.visit.url("/admin/source", name=name))
