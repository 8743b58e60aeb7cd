"""Signing in and out."""

import hmac
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from fastapi import APIRouter, HTTPException, Response

from findry.errors import UsageError
from findry.identity import audit, passwords
from findry.identity.accounts import Account
from findry.identity.attempts import WINDOW_SECONDS
from findry.identity.claims import Identity, Refused
from findry.web import trial_sign_in
from findry.web.callers import client_address
from findry.web.failures import mistakes
from findry.web.owner_link import links
from findry.web.routes.setting_up import end_trial
from findry.web.visit import CurrentVisit, Form, Visit

if TYPE_CHECKING:
    from findry.identity.openid import Provider

router = APIRouter(include_in_schema=False)
_LONGEST_NAME, _LONGEST_RETURN = 256, 2000
_ATTEMPT_SECONDS = 15 * 60


@router.get("/sign-in")
def sign_in_page(visit: CurrentVisit, token: str = "", next: str = "", unsaved: bool = False) -> Response:
    if not token:
        return _form(visit, next, problem="Your session has ended, so nothing was saved." * unsaved)
    if link := links(visit.workspace).end(token):
        is_new = not (visit.workspace.settings.sources or visit.site.scheduler.activity)
        return _start_session(visit, link.identity, next or "/admin/setup" * is_new)
    if visit.caller.viewer.is_owner:
        return visit.redirect(visit.url("/"))
    return _form(visit, next, 401, "This link has been used already, or is too old.")


@router.post("/sign-in")
def sign_in_with_password(visit: CurrentVisit, form: Form, next: str = "") -> Response:
    name, address = form.get("name", "").strip()[:_LONGEST_NAME], client_address(visit.site, visit.request)
    attempts, minutes = visit.site.attempts, WINDOW_SECONDS // 60
    if not (attempt := attempts.begin(name, address)):
        response = _form(visit, next, 429, f"There have been too many attempts. Try again in {minutes} minutes.", name)
        response.headers["retry-after"] = str(WINDOW_SECONDS)
        return response
    if not (identity := visit.workspace.directory.check_password(name, form.get("password", ""))):
        # The name is left out, since people sometimes type their password in its place.
        audit.record(visit.workspace, "anonymous", "wrong password", f"from {address}", "refused")
        return _form(visit, next, 401, "The name or the password is wrong.", name)
    attempts.forgive(attempt)
    return _start_session(visit, identity, next)


@router.get("/sign-in/provider")
def go_to_provider(visit: CurrentVisit, next: str = "") -> Response:
    from findry.identity.openid import Attempt

    attempt = Attempt()
    response = visit.redirect(_provider(visit, next).sign_in_url(attempt))
    kept = f"{attempt.secret}.{quote(next, safe='')[:_LONGEST_RETURN]}"
    visit.set_cookie(response, _attempt_cookie(visit, attempt.state), kept, _ATTEMPT_SECONDS)
    return response


@router.get("/sign-in/callback")
def return_from_provider(visit: CurrentVisit, state: str = "", code: str = "") -> Response:
    from findry.identity.openid import Attempt

    secret, _, destination = visit.request.cookies.get(_attempt_cookie(visit, state), "").partition(".")
    attempt, destination = Attempt(secret), unquote(destination)
    if not hmac.compare_digest(attempt.state.encode(), state.encode()):
        return _form(visit, "", 400, "This sign-in was not started in this browser, or took too long. Try again.")
    if destination == trial_sign_in.DESTINATION:
        response = end_trial(visit, lambda: _provider(visit, destination).finish(attempt, code)[0] if code else None)
    elif code:
        identity, sign_out_url = _provider(visit, destination).finish(attempt, code)
        response = _start_session(visit, identity, destination, sign_out_url)
    else:
        response = _form(visit, destination, 401, "The provider did not sign you in.")
    visit.set_cookie(response, _attempt_cookie(visit, state), "", 0)
    return response


@router.get("/join")
def invitation(visit: CurrentVisit, token: str = "") -> Response:
    """Show an invitation. That does not use it up, since mail programs open links to scan them."""
    return _password_form(visit, token, [])


@router.post("/join")
def accept_invitation(visit: CurrentVisit, form: Form, token: str = "") -> Response:
    accounts = visit.workspace.directory.accounts
    with mistakes() as problems, audit.acting_for(lambda: "invitation"):
        return _start_session(visit, accounts.accept(token, form.get("new", "")).identity, "")
    return _password_form(visit, token, problems)


@router.get("/password")
def password_form(visit: CurrentVisit, changed: bool = False) -> Response:
    return visit.page("password.html", account=_own_account(visit), token="", problem="", changed=changed)


@router.post("/password")
def change_password(visit: CurrentVisit, form: Form) -> Response:
    """Change the password, and end the person's other sessions. Wrong guesses count as they do when signing in."""
    account, attempts = _own_account(visit), visit.site.attempts
    with mistakes() as problems:
        if not (attempt := attempts.begin(account.name, client_address(visit.site, visit.request))):
            raise UsageError(f"There have been too many attempts. Try again in {WINDOW_SECONDS // 60} minutes.")
        if not passwords.matches(form.get("current", ""), account.password):
            raise UsageError("Your current password is wrong.")
        attempts.forgive(attempt)
        visit.workspace.directory.accounts.set_password(account.name, form.get("new", ""))
        return _start_session(visit, account.identity, "/password?changed=1")
    return visit.page("password.html", 400, account=account, token="", problem=" ".join(problems), changed=False)


def _own_account(visit: Visit) -> Account:
    visit.require("search")
    identity = visit.caller.identity
    is_local = identity and identity.issuer == "local" and visit.caller.by == "session"
    if not (account := visit.workspace.directory.accounts.find(identity.login) if identity and is_local else None):
        raise HTTPException(403, "Findry does not keep your password. Change it where you sign in.")
    return account


def _password_form(visit: Visit, token: str, problems: list[str]) -> Response:
    if not (account := visit.workspace.directory.accounts.invited_by(token)):
        return _form(visit, "", 401, "This invitation has been used already, or is too old. Ask for a new one.")
    values = {"account": account, "token": token, "problem": " ".join(problems), "changed": False}
    return visit.page("password.html", 400 if problems else 200, **values)


@router.post("/sign-out")
def sign_out(visit: CurrentVisit) -> Response:
    session = visit.site.sessions.end(visit.request.cookies.get(visit.site.cookie, ""))
    if session and session.sign_out_url:
        # The content security policy lets no form be redirected to another site.
        response = visit.page(
            "leaving.html", destination=session.sign_out_url, message="Signing you out at your provider too"
        )
    else:
        response = visit.redirect(visit.url("/"))
    visit.set_cookie(response, visit.site.cookie, "", 0)
    return response


def _form(visit: Visit, destination: str, status: int = 200, problem: str = "", name: str = "") -> Response:
    directory = visit.workspace.directory
    provider = directory.sign_in.oidc
    return visit.page(
        "sign_in.html",
        status,
        problem=problem,
        name=name,
        next=destination,
        provider=provider.name if provider else "",
        passwords=directory.takes_directory_passwords or bool(directory.accounts.all()),
    )


def _start_session(visit: Visit, identity: Identity, destination: str, sign_out_url: str = "") -> Response:
    directory, site = visit.workspace.directory, visit.site
    detail = f"{identity.issuer}, from {client_address(site, visit.request)}"
    try:
        identity = directory.anchored(identity)
        member = directory.admit(identity)
    except Refused as refusal:
        audit.record(visit.workspace, identity.login, "sign-in refused", f"{detail}: {refusal}", "refused")
        return _form(visit, destination, 403, str(refusal))
    seconds = directory.sign_in.session_hours * 3600
    detail += ", administrator" * member.is_administrator
    with audit.LoggedAction(visit.workspace, "sign in", detail, member.viewer.name):
        site.sessions.end(visit.request.cookies.get(site.cookie, ""))
        secret = site.sessions.start(identity, seconds, sign_out_url)
        directory.assistants.vouch(identity)
    # Browsers never send a link's fragment, and it would not outlast the form or the provider's pages.
    fragment = "#match" if destination.startswith(("/document?", "/thread?")) else ""
    response = visit.redirect(visit.url(_own_path(destination)) + fragment)
    visit.set_cookie(response, site.cookie, secret, round(seconds))
    return response


def _own_path(destination: str) -> str:
    """Return a path on this server, so that signing in never leads on to another site."""
    path = quote(destination, safe="/?&=%+")
    return path if path.startswith("/") and not path.startswith("//") else "/"


def _attempt_cookie(visit: Visit, state: str) -> str:
    """Name the cookie of one attempt, so that each tab has its own."""
    return f"{visit.site.cookie}-{state[:12]}"


def _provider(visit: Visit, destination: str) -> "Provider":
    from findry.identity.openid import Provider

    is_trial = destination == trial_sign_in.DESTINATION
    settings = (
        trial_sign_in.current_trial(visit).provider(visit) if is_trial else visit.workspace.directory.sign_in.oidc
    )
    if not settings:
        raise HTTPException(404, "No sign-in provider is set.")
    return Provider(settings, visit.workspace.layout.root, f"{visit.home}/sign-in/callback")
