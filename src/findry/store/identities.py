"""Reading and writing local accounts, disabled names and API tokens. Accounts and tokens are JSON."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from findry.store.database import look_up, storable
from findry.store.identity_tables import accounts, disabled, tokens


def read_account(connection: Connection, name: str) -> str | None:
    return next((each for (each,) in look_up(connection, accounts, "name", [storable(name)], "account")), None)


def read_accounts(connection: Connection) -> Sequence[str]:
    return connection.scalars(sa.select(accounts.c.account).order_by(accounts.c.name)).all()


def write_account(connection: Connection, name: str, account: str | None) -> None:
    """Add or replace an account. None deletes it."""
    connection.execute(accounts.delete().where(accounts.c.name == name))
    if account is not None:
        connection.execute(accounts.insert().values(name=name, account=account))


def any_disabled(connection: Connection, names: Collection[str]) -> bool:
    return bool(look_up(connection, disabled, "name", list(map(storable, names)), "name"))


def read_disabled(connection: Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(disabled.c.name)))


def set_disabled(connection: Connection, names: Collection[str], is_disabled: bool) -> None:
    connection.execute(disabled.delete().where(disabled.c.name.in_(names)))
    if is_disabled:
        connection.execute(disabled.insert(), [{"name": each} for each in names])


def read_token(connection: Connection, digest: str) -> str | None:
    return next((each for (each,) in look_up(connection, tokens, "digest", [digest], "token")), None)


def read_tokens(connection: Connection) -> Sequence[str]:
    return connection.scalars(sa.select(tokens.c.token).order_by(tokens.c.name)).all()


def insert_token(connection: Connection, name: str, digest: str, token: str) -> None:
    connection.execute(tokens.insert().values(name=name, digest=digest, token=token))


def update_token(connection: Connection, name: str, token: str) -> None:
    connection.execute(tokens.update().where(tokens.c.name == name).values(token=token))


def delete_token(connection: Connection, name: str) -> None:
    connection.execute(tokens.delete().where(tokens.c.name == name))
