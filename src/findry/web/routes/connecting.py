"""The owner's pages for adding, testing and changing a source of any kind."""

import os
import re
from contextlib import suppress
from itertools import islice

from fastapi import APIRouter, HTTPException, Response

from findry.administration import connecting
from findry.administration.doctor import try_source
from findry.administration.fields import Posted, names_from, names_given
from findry.administration.overview import sources_of
from findry.administration.people import known_readers, typed_readers
from findry.administration.secret_files import with_secrets_stored
from findry.errors import UsageError
from findry.sources.protocol import Check
from findry.web.failures import form_mistakes
from findry.web.jobs import sync_job
from findry.web.roles import Owner
from findry.web.visit import Form, Visit

router = APIRouter(prefix="/admin", include_in_schema=False)
_TICKED_READERS, _SUGGESTED_FOLDERS = 24, 200


@router.get("/connect")
def connection_form(visit: Owner, kind: str = "", target: str = "", name: str = "") -> Response:
    """Show the form for a kind, for the kind that takes a pasted target, or for a source that exists."""
    if not (kind or name):
        try:
            kind = connecting.guess_kind(target)
        except UsageError:
            # A bare host name is the commonest paste that no kind takes.
            kind = "web" if re.match(r"\w+://|[\w-]+\.\w", target := target.strip()) else "folder"
            target = f"https://{target}" if kind == "web" and "://" not in target else target
    form = _form(visit, kind, name)
    posted = connecting.as_posted(form, visit.workspace.settings, name) if name else connecting.blank(form, target)
    return _page(visit, form, name, posted)


@router.post("/connect")
def connect(visit: Owner, posted: Form, kind: str = "", name: str = "") -> Response:
    """Test the connection and, unless only that was asked for, save the source."""
    workspace, form, checks = visit.workspace, _form(visit, kind, name), list[Check]()
    with form_mistakes(form.fields) as problems:
        posted = with_secrets_stored(workspace.layout, form.fields, posted)
        # Only what was typed: a ticked login stays one, whatever groups there are now.
        posted = {**posted, "readers": ", ".join(typed_readers(workspace, names_from(posted.get("readers", ""))))}
        chosen, table = connecting.planned(workspace, form, posted, name)
        # A change of readers must not wait for a repository that is down.
        is_tried = posted.get("do") != "force" and connecting.changes_connection(workspace.settings, chosen, table)
        if is_tried or posted.get("do") == "test":
            checks = try_source(workspace, chosen, table)
        if posted.get("do") != "test" and all(each.state != "failed" for each in checks):
            connecting.save_source(workspace, chosen, table)
            visit.site.scheduler.run_soon(sync_job(chosen))
            return visit.redirect(visit.url("/admin/source", name=chosen))
    return _page(visit, form, name, posted, " ".join(problems), checks)


@router.get("/folders")
def folders(visit: Owner, path: str = "") -> Response:
    """List the folders that complete a path as it is typed."""
    (parent, start), found = os.path.split(path), list[str]()
    with suppress(OSError, ValueError), os.scandir(os.path.expanduser(parent)) as entries:
        named = (each for each in entries if each.name.startswith(start) and each.name.isprintable() and each.is_dir())
        shown = (each for each in named if start or not each.name.startswith("."))
        found = [os.path.join(parent, each.name, "") for each in islice(shown, _SUGGESTED_FOLDERS)]
    return visit.json(sorted(found))


def _form(visit: Visit, kind: str, name: str) -> connecting.ConnectionForm:
    settings = visit.workspace.settings
    if name and (name not in sources_of(settings, None) or name in settings.removals()):
        raise HTTPException(404, "There is no such source.")
    return connecting.connection_form(settings.source(name).kind if name else kind)


def _page(
    visit: Visit,
    form: connecting.ConnectionForm,
    name: str,
    posted: Posted,
    problem: str = "",
    checks: list[Check] | None = None,
) -> Response:
    known = known_readers(visit.workspace)
    chosen = names_given(posted, "reader.", "readers")
    return visit.page(
        "admin/connect.html",
        400 if problem else 200,
        form=form,
        source=name,
        posted=posted,
        problem=problem,
        checks=checks or [],
        readers={each: each in chosen for each in (*chosen, *known[:_TICKED_READERS])},
        known=known,
    )
