"""A connection that cannot write, and that reads whatever real tables hold."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from findry.errors import Cause, Problem, SourceError, missing_extra
from findry.extract.decoding import decode
from findry.sources.secrets import reveal
from findry.sources.sql.settings import DatabaseSettings, parse_url

_CONNECT_SECONDS = 30
# libpq gives no code for a failed connection. The others are the words of MySQL, SQL Server and Oracle.
_SIGN_IN_REFUSED = re.compile(
    r"authentication failed|no password supplied|not permitted to log in|Access denied for user|Login failed|ORA-01017"
)


@contextmanager
def reading(settings: DatabaseSettings) -> Iterator[sa.Connection]:
    """One transaction, which is never committed. Whatever goes wrong in it becomes a `SourceError`."""
    password = reveal(settings.password) if settings.password else None
    engine = _engine(parse_url(settings.target).set(password=password))
    try:
        with engine.connect() as connection:
            if engine.dialect.name in ("postgresql", "mysql", "mariadb", "oracle"):
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        cause = cause.replace(password, "***") if password else cause
        kind = Cause.CREDENTIALS if _SIGN_IN_REFUSED.search(str(getattr(error, "orig", ""))) else Cause.OTHER
        raise SourceError(Problem(kind, f"{settings.target} cannot be read: {cause}")) from None


def _engine(url: sa.URL) -> sa.Engine:
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    backend = url.get_backend_name()
    if backend == "postgresql":
        defaults = {"connect_timeout": str(_CONNECT_SECONDS), "application_name": "findry"}
        url = url.set(query=defaults | dict(url.query))
    elif backend == "sqlite":
        if not os.path.isfile(url.database or ""):
            raise SourceError(f"There is no database file at {url.database}. An absolute path takes sqlite:////.")
        url = url.set(database=f"file:{quote(url.database or '')}", query={"mode": "ro", "uri": "true"})
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        if url.drivername == "postgresql+psycopg":
            raise SourceError(missing_extra("postgresql")) from None
        raise SourceError(
            f"{url.drivername} needs a package that is missing. Install the driver {error.name}."
        ) from None
    except sa.exc.ArgumentError as error:
        raise SourceError(f"SQLAlchemy cannot use this URL: {str(error).splitlines()[0]}") from None
    if tolerate := {"pysqlite": _accept_any_encoding, "psycopg": _accept_any_date}.get(engine.dialect.driver):
        sa.event.listen(engine, "connect", tolerate)
    return engine


def _accept_any_encoding(connection: Any, _: object) -> None:
    """Decode text in any encoding, since SQLite stores whatever bytes it is given."""
    connection.text_factory = decode


def _accept_any_date(connection: Any, _: object) -> None:
    """Read dates as text, since one `infinity`, which Python's cannot hold, would fail the whole table."""
    from psycopg.types.string import TextLoader

    for name in ("date", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(name, TextLoader)
    connection.execute("SET DateStyle = ISO")
    connection.commit()
