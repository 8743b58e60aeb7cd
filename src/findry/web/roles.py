"""Dependencies that refuse the wrong caller before a route looks at anything else."""

from typing import Annotated

from fastapi import Depends, HTTPException

from findry.search.view import View
from findry.web.visit import CurrentVisit, Visit


def _administrator(visit: CurrentVisit) -> Visit:
    visit.require("admin")
    return visit


def _owner(visit: CurrentVisit) -> Visit:
    visit.require("admin")
    if not visit.caller.is_owner_in_person:
        raise HTTPException(403, "Only the workspace's owner can do this, signed in by their link.")
    return visit


def _people_manager(visit: CurrentVisit) -> Visit:
    """Admit the owner, and administrators if the settings say so. Whoever makes accounts can give one any group."""
    visit.require("admin")
    is_allowed = "managing people" in visit.features and not visit.caller.viewer.is_owner
    return visit if is_allowed else _owner(visit)


def _person(visit: CurrentVisit) -> Visit:
    visit.require("search")
    if visit.caller.viewer.is_owner:
        raise HTTPException(403, "The workspace's owner is not a person. Sign in with an account of your own.")
    return visit


def own_view(visit: Visit) -> View:
    """Return the caller's own view for an administrator's page, since that role grants no reading."""
    if visit.caller.viewer.is_owner:
        visit.record("administer", visit.here)
    return visit.workspace.view(visit.caller.viewer)


Administrator = Annotated[Visit, Depends(_administrator)]
Person = Annotated[Visit, Depends(_person)]
Owner = Annotated[Visit, Depends(_owner)]
PeopleManager = Annotated[Visit, Depends(_people_manager)]
