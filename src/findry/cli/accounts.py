"""Commands for local accounts, API tokens, connected assistants and the audit log."""

import sys
from collections import deque
from typing import TYPE_CHECKING, Annotated

import typer

from findry.cli.shared import JsonOption, comma_separated, open_workspace, show, show_json
from findry.errors import UsageError
from findry.text.display import tell

if TYPE_CHECKING:
    from findry.identity.accounts import Accounts

commands = typer.Typer()
users = typer.Typer(no_args_is_help=True, help="Add local accounts, and disable anyone.")
tokens = typer.Typer(no_args_is_help=True, help="Create and revoke API tokens.")
assistants = typer.Typer(no_args_is_help=True, help="See and revoke the assistants that people have connected.")
commands.add_typer(users, name="user")
commands.add_typer(tokens, name="token")
commands.add_typer(assistants, name="assistant")

_SHORT_KEY = 12
Name = Annotated[str, typer.Argument(metavar="NAME")]
Groups = Annotated[list[str] | None, typer.Option("--group", metavar="G,...", help="Its groups.")]
Addresses = Annotated[
    list[str] | None, typer.Option("--address", metavar="A,...", help="E-mail addresses whose rights it has.")
]
Administrator = Annotated[bool | None, typer.Option("--admin/--no-admin", help="This role grants no reading.")]
Link = Annotated[
    str | None,
    typer.Option(metavar="USER", help="It is this user of the directory or this machine, with their rights."),
]


@users.command("add")
def add_user(
    context: typer.Context,
    name: Name,
    groups: Groups = None,
    addresses: Addresses = None,
    administrator: Administrator = None,
    link: Link = None,
) -> None:
    """Add a local account. Its password is asked for, or read from standard input."""
    directory = open_workspace(context, create=True).directory
    directory.accounts.add(
        name,
        _password(),
        groups=comma_separated(groups) or (),
        addresses=comma_separated(addresses) or (),
        administrator=bool(administrator),
        link=link,
    )
    known_as = directory.viewer(f"local:{name}").name
    tell(f"Added {name}." + ("" if known_as == name else f" Among readers, it is {known_as}."))
    if known_as != name and not link:
        tell(f"If it is the same person as {name} elsewhere: findry user change {name} --link {name}")
    if directory.accounts.is_disabled(directory.identity(f"local:{name}").names):
        tell(f"The name {name} is disabled. To let this account sign in: findry user enable {name}")


@users.command("change")
def change_user(
    context: typer.Context,
    name: Name,
    groups: Groups = None,
    addresses: Addresses = None,
    administrator: Administrator = None,
    link: Link = None,
) -> None:
    """Replace what a local account is granted. An empty value takes it away."""
    account = _accounts(context).change(
        name,
        groups=comma_separated(groups),
        addresses=comma_separated(addresses),
        administrator=administrator,
        link=link,
    )
    tell(f"{account.name}: {account.grants or 'no grants'}")


@users.command("password")
def set_password(context: typer.Context, name: Name) -> None:
    """Set a local account's password, and end its sessions and assistants."""
    _accounts(context).set_password(name, _password())
    tell(f"Set the password of {name}.")


@users.command("remove")
def remove_user(context: typer.Context, name: Name) -> None:
    """Delete a local account, with its sessions, tokens and private sources."""
    _accounts(context).remove(name)
    tell(f"Removed {name}.")


@users.command()
def disable(context: typer.Context, name: Name) -> None:
    """Shut anyone out by login or address, however they sign in. Their sessions, tokens and assistants end."""
    if _accounts(context).disable(name):
        tell(f"Disabled {name}.")
    else:
        tell(f"No account, directory entry, session or token has the name {name}. Check its spelling.")
        tell(f"Whoever signs in under it is refused. To undo that: findry user enable {name}")


@users.command()
def enable(context: typer.Context, name: Name) -> None:
    """Let someone who was disabled sign in again."""
    _accounts(context).enable(name)
    tell(f"Enabled {name}.")


@users.command("list")
def list_users(context: typer.Context) -> None:
    """Show the local accounts, and who is disabled."""
    accounts = _accounts(context)
    for account in accounts.all():
        show(f"{account.name}\t{account.grants}".rstrip())
    if names := accounts.disabled_names():
        show(f"Disabled: {', '.join(names)}")


@users.command("show")
def show_user(context: typer.Context, name: Name) -> None:
    """Show every name and group by which rules know someone."""
    for principal in sorted(open_workspace(context).viewer(name).principals):
        show(principal)


@tokens.command("create")
def create_token(
    context: typer.Context,
    name: Name,
    user: Annotated[
        str | None, typer.Option("--as", metavar="USER", help="Whose view it has; by default, the owner's.")
    ] = None,
    scopes: Annotated[
        list[str] | None,
        typer.Option("--scope", metavar="S,...", help="search (the default), admin, metrics, push, push:SOURCE."),
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How long it lasts.")] = 365,
) -> None:
    """Print a new token. It cannot be shown again."""
    granted = comma_separated(scopes) or ["search"]
    show(open_workspace(context, create=True).directory.tokens.create(name, user, granted, days))
    if user is None and "search" in granted:
        tell("This token is the owner's, and reads everything. For one person's view, give --as USER.")


@tokens.command("list")
def list_tokens(context: typer.Context) -> None:
    """Show each token's user, scopes and last day."""
    for token in open_workspace(context).directory.tokens.all():
        state = "\twaits for confirmation" * token.is_unconfirmed
        show(f"{token.name}\t{token.identity.login}\t{','.join(token.scopes)}\tuntil {token.expires:%Y-%m-%d}{state}")


@tokens.command()
def confirm(context: typer.Context, names: Annotated[list[str], typer.Argument(metavar="NAME...")]) -> None:
    """Let tokens that came back with a backup work again."""
    known = open_workspace(context).directory.tokens
    for name in names:
        known.confirm(name)
        tell(f"Confirmed {name}.")


@tokens.command()
def revoke(context: typer.Context, name: Name) -> None:
    """End a token at once."""
    open_workspace(context).directory.tokens.revoke(name)
    tell(f"Revoked {name}.")


@assistants.command("list")
def list_assistants(context: typer.Context) -> None:
    """Show each connected assistant's id, name, place and person, and when it was last active."""
    for each in open_workspace(context).directory.assistants.all():
        show(f"{each.key[:_SHORT_KEY]}\t{each.grant}\t{each.renewed.astimezone():%Y-%m-%d %H:%M}")


@assistants.command("revoke")
def revoke_assistant(context: typer.Context, short_key: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End an assistant's access at once."""
    connected = open_workspace(context).directory.assistants
    if not (found := next((each for each in connected.all() if each.key[:_SHORT_KEY] == short_key), None)):
        raise UsageError(f"No assistant has the id {short_key}. See them with: findry assistant list")
    connected.revoke(found.key)
    tell(f"Revoked {found.grant}.")


@commands.command()
def audit_log(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=0, help="How many of the latest events to show; 0 for all.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """Show the owner's searches, uses of --as, sign-ins, grants and changes, each with its outcome."""
    from findry.identity.audit import events

    found = events(open_workspace(context))
    shown = deque(found, limit) if limit else found
    if as_json:
        show_json(list(shown))
        return
    for event in shown:
        # A query with a line break in it must not pass for another event.
        texts = (" ".join(each.split()) for each in (event.actor, event.action, event.detail))
        show("\t".join([f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}", event.outcome, *texts]))


def _accounts(context: typer.Context) -> "Accounts":
    return open_workspace(context).directory.accounts


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
