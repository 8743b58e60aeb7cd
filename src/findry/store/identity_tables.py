"""Local accounts, disabled people and API tokens. They are keyed by names, and outlive `rebuild` and `remove`."""

from sqlalchemy import Column, Table, Text

from findry.store.schema import metadata

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    # JSON of `identity.accounts.Account`.
    Column("account", Text, nullable=False),
)

# Logins and addresses in lower case, of any issuer.
disabled = Table("disabled", metadata, Column("name", Text, primary_key=True))

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    # JSON of `identity.tokens.Token`.
    Column("token", Text, nullable=False),
)
