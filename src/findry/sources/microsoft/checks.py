"""For `findry doctor`: whether the app has the rights that its settings need, and no more."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from findry.errors import SourceError
from findry.sources.checks import attempt
from findry.sources.hosted.rest import is_missing, segment
from findry.sources.microsoft.graph import Entity, Graph
from findry.sources.microsoft.mail import Mailboxes
from findry.sources.microsoft.permissions import assignments
from findry.sources.microsoft.settings import MicrosoftSettings
from findry.sources.microsoft.sites import Site, Sites
from findry.sources.microsoft.tokens import Tokens
from findry.sources.protocol import Check
from findry.sources.remarks import some_of


def check_rights(
    settings: MicrosoftSettings, tokens: Tokens, graph: Graph, sites: Sites, mailboxes: Mailboxes
) -> Iterator[Check]:
    """Try each right, since Exchange and single sites can grant or withhold what no token shows."""

    def sign_in() -> str:
        tokens.header(graph.resource)
        return f"as app {settings.client_id} in {settings.tenant_name}"

    def reads(path: str) -> str:
        next(graph.each(path, Entity, {"$select": "id", "$top": 1}), None)
        return "can be listed"

    yield (signed_in := attempt("sign-in", sign_in))
    if signed_in.state != "ok":
        return
    needed = {"User.Read.All", "GroupMember.Read.All"}
    yield attempt("users", partial(reads, "users"), _grant("User.Read.All"))
    yield attempt("groups", partial(reads, "groups"), _grant("GroupMember.Read.All"))
    if settings.reads_sites:
        needed |= {"Sites.Read.All", "Sites.Selected"}
        yield from _check_sites(graph, sites)
    if settings.mail_group:
        needed.add("Mail.Read")
        yield attempt("mail", partial(_read_mail, graph, mailboxes), _grant("Mail.Read"))
    if surplus := (tokens.roles(graph.resource) or needed) - needed - {"Member.Read.Hidden"}:
        yield Check("least rights", "warning", f"This source does not need {some_of(surplus)}.")


def _grant(right: str, service: str = "Microsoft Graph") -> str:
    return f"The app needs the application permission {right} of {service}, with an administrator's consent."


def _check_sites(graph: Graph, sites: Sites) -> Iterator[Check]:
    found: list[Site] = []

    def find() -> str:
        found.extend(sites.find())
        with suppress(IndexError):
            next(graph.each(f"{found[0].key}/drives", Entity, {"$select": "id"}), None)
        return f"{len(found):,} found"

    def read_permissions() -> str:
        return f"{len(assignments(sites.web(found[0]), '')):,} read on {found[0].web_url}"

    yield attempt("sites", find, _grant("Sites.Read.All"))
    if found:
        yield attempt("permissions", read_permissions, _grant("Sites.FullControl.All", "SharePoint"))


def _read_mail(graph: Graph, mailboxes: Mailboxes) -> str:
    owners = mailboxes.owners()
    for owner in owners:
        try:
            # Mail.ReadBasic.All lists messages too, but does not give their text.
            next(graph.each(f"users/{segment(owner.id)}/messages", Entity, {"$select": "id,body", "$top": 1}), None)
        except SourceError as error:
            if not is_missing(error):
                raise SourceError(f"{owner.mail}: {error}") from None
        else:
            return f"{len(owners):,} in the group; {owner.mail} can be read"
    raise SourceError("No member of the mail group has a mailbox")
