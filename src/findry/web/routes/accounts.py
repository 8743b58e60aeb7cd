"""The pages for accounts, groups, invitations and tokens."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response

from findry.administration import people
from findry.administration.fields import Posted, names_from, names_given, ticked
from findry.errors import UsageError
from findry.web.failures import mistakes
from findry.web.owner_link import portal_url
from findry.web.roles import PeopleManager
from findry.web.visit import Form, Visit

router = APIRouter(prefix="/admin", include_in_schema=False)
_LISTED, _LONGEST_TOKEN_DAYS = 200, 3660
Name = Annotated[str, Query(max_length=200)]


def _page(visit: Visit, template: str, problems: list[str], **values: object) -> Response:
    accounts = visit.workspace.directory.accounts
    everyone = accounts.all()
    shared = {"accounts": everyone, "groups": people.groups_of(everyone), "disabled": accounts.disabled_names()}
    return visit.page(f"admin/{template}.html", 400 if problems else 200, problem=" ".join(problems), **shared | values)


def _groups(posted: Posted) -> list[str]:
    return names_given(posted, "group.", "groups")


def _people(visit: Visit, problems: list[str], posted: Posted, find: str = "") -> Response:
    everyone = visit.workspace.directory.accounts.all()
    found = [each for each in everyone if find.lower() in f"{each.name} {each.grants}".lower()]
    values = {"found": found[:_LISTED], "unlisted": len(found[_LISTED:]), "find": find, "posted": posted}
    return _page(visit, "people", problems, **values)


@router.get("/people")
def list_people(visit: PeopleManager, find: Name = "") -> Response:
    return _people(visit, [], {}, find.strip())


@router.post("/people")
def invite(visit: PeopleManager, posted: Form) -> Response:
    with mistakes() as problems:
        lines, is_administrator = posted.get("people", ""), "administrator" in posted
        return _invited(visit, people.invite(visit.workspace, lines, _groups(posted), administrator=is_administrator))
    return _people(visit, problems, posted)


def _invited(visit: Visit, invited: list[people.Invited]) -> Response:
    links = [(each, f"{portal_url(visit.workspace)}/join?token={each.secret}") for each in invited]
    return _page(visit, "invited", [], links=links, is_local=visit.site.is_local)


def _person(visit: Visit, name: str, problems: list[str]) -> Response:
    if not (account := visit.workspace.directory.accounts.find(name)):
        raise HTTPException(404, "There is no such account.")
    return _page(visit, "person", problems, account=account)


@router.get("/person")
def person(visit: PeopleManager, name: Name) -> Response:
    return _person(visit, name, [])


@router.post("/person/{action}")
def change_person(
    visit: PeopleManager,
    action: Literal["change", "invite", "disable", "enable", "remove"],
    posted: Form,
    name: Name = "",
) -> Response:
    """Anyone can be disabled and enabled, also without an account here."""
    accounts, name = visit.workspace.directory.accounts, name or posted.get("name", "").strip()
    with mistakes() as problems:
        if not name:
            raise UsageError("Give a login or an address.")
        if action == "invite":
            secret, account = accounts.invite(name), accounts.find(name)
            return _invited(visit, [people.Invited(name, next(iter(account.addresses if account else ()), ""), secret)])
        if action == "change":
            addresses, link = names_from(posted.get("addresses", "")), posted.get("link", "").strip()
            is_administrator = "administrator" in posted
            accounts.change(
                name, groups=_groups(posted), addresses=addresses, administrator=is_administrator, link=link
            )
        else:
            {"disable": accounts.disable, "enable": accounts.enable, "remove": accounts.remove}[action](name)
        return visit.redirect(visit.url("/admin/people"))
    return _person(visit, name, problems) if accounts.find(name) else _people(visit, problems, {})


@router.get("/groups")
def groups(visit: PeopleManager, name: Name = "") -> Response:
    return _page(visit, "groups", [], group=name)


@router.post("/groups")
def change_group(visit: PeopleManager, posted: Form, name: Name = "") -> Response:
    with mistakes() as problems:
        if not (members := ticked(posted, "member.")) and not name:
            raise UsageError("Choose the group's members.")
        if not name and posted.get("name", "").strip() in people.groups_of(visit.workspace.directory.accounts.all()):
            raise UsageError("There is already a group of that name.")
        people.set_members(visit.workspace, name or posted.get("name", ""), members)
        return visit.redirect(visit.url("/admin/groups"))
    return _page(visit, "groups", problems, group=name)


def _tokens(visit: Visit, problems: list[str], posted: Posted, secret: str = "") -> Response:
    tokens = visit.workspace.directory.tokens.all()
    theirs = [each for each in tokens if visit.caller.viewer.is_owner or each.identity.issuer != "owner"]
    return _page(visit, "tokens", problems, tokens=theirs, posted=posted, secret=secret)


@router.get("/tokens")
def tokens(visit: PeopleManager) -> Response:
    return _tokens(visit, [], {})


@router.post("/tokens")
def create_token(visit: PeopleManager, posted: Form) -> Response:
    directory, days, scopes = visit.workspace.directory, posted.get("days", ""), ticked(posted, "scope.")
    with mistakes() as problems:
        if not (days.isdecimal() and 0 < int(days[:9]) <= _LONGEST_TOKEN_DAYS and scopes):
            raise UsageError(f"A token lasts 1 to {_LONGEST_TOKEN_DAYS:,} days, and needs something that it may do.")
        if not (user := posted.get("user", "").strip()):
            raise UsageError("Say whose token it is.")
        if user == "owner" and not visit.caller.viewer.is_owner:
            raise UsageError("Only the owner can make a token that is the owner's.")
        holder = None if user == "owner" else user
        secret = directory.tokens.create(posted.get("name", "").strip(), holder, scopes, int(days))
        return _tokens(visit, [], {}, secret)
    return _tokens(visit, problems, posted)


@router.post("/tokens/revoke")
def revoke_token(visit: PeopleManager, name: Name = "") -> Response:
    tokens = visit.workspace.directory.tokens
    if not any(t.name == name and (visit.caller.viewer.is_owner or t.identity.issuer != "owner") for t in tokens.all()):
        raise HTTPException(404, "There is no such token.")
    tokens.revoke(name)
    return visit.redirect(visit.url("/admin/tokens"))
