"""Opening the catalog, and the statements that every part of it needs."""

import os
import pkgutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from importlib import import_module
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection, Engine, Row, Table

import findry.store
from findry.errors import FindryError, UsageError
from findry.store import schema
from findry.store.error_messages import explain
from findry.store.layout import Layout
from findry.store.room import keep_reserve, make_room

T = TypeVar("T")
_BUSY_SECONDS = 60
_STATE = sa.select(schema.state)
_TAKE_IDS = sa.text("UPDATE state SET last_id = last_id + :count RETURNING last_id")


def open_catalog(url: str, default_file: Path, before_connecting: Callable[..., None] | None = None) -> Engine:
    """Open a catalog, creating or migrating it as needed.

    `before_connecting` is a listener for SQLAlchemy's `do_connect`.
    """
    layout = Layout(default_file.parent.parent)
    if not url and _had_catalog(layout, is_file=True) and not (default_file.exists() and default_file.stat().st_size):
        # Before SQLite sees it, which would delete the log beside an empty file.
        raise _lost(default_file, layout)
    keep_reserve(layout)
    try:
        location = url or sa.URL.create("sqlite", database=str(default_file))
        # A server may have restarted since a connection was last used.
        engine = sa.create_engine(location, max_overflow=-1, pool_pre_ping=bool(url))
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("The `catalog` setting is not an SQLAlchemy URL.") from None
    except ImportError as error:
        raise UsageError(
            f"The catalog needs {error.name}. For PostgreSQL, install findry[postgresql] or findry[cluster]."
        ) from None
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _tune_sqlite)
    sa.event.listen(engine, "checkout", lambda *_: make_room(layout))
    make_room(layout)
    if before_connecting:
        sa.event.listen(engine, "do_connect", before_connecting)
    try:
        with engine.connect() as connection:
            current = _revision(connection) == schema.REVISION
        if not current:
            _migrate(engine, default_file.with_name("migration.lock"), layout)
    except sa.exc.DBAPIError as error:
        raise FindryError(f"Cannot open the catalog at {engine.url}. {explain(error)}") from None
    except BaseException:
        engine.dispose()
        raise
    return engine


def _had_catalog(layout: Layout, *, is_file: bool) -> bool:
    return (is_file and layout.catalog_mark.exists()) or any(layout.analyses.glob("*")) or any(layout.indexes.glob("*"))


def _lost(catalog: object, layout: Layout) -> FindryError:
    """Refuse to replace a lost catalog, since a new one would silently lack accounts, pushes and suppressions."""
    return FindryError(
        f"The catalog {catalog} is missing or empty. Put a backup in its place (findry restore FILE --replace), "
        f"or delete {layout.data} to start again."
    )


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
    connection.execute("PRAGMA journal_mode = WAL")
    # A power cut must not bring back a revoked token. See also `bulk_connection`.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA cache_size = -32000")
    connection.execute("PRAGMA wal_autocheckpoint = 8000")


def _revision(connection: Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision and revision > schema.REVISION:
        raise FindryError("This workspace was made by a newer release of Findry. Upgrade Findry to open it.")
    return revision


def _migrate(engine: Engine, lock: Path, layout: Layout) -> None:
    from filelock import FileLock

    is_file = engine.url.database == str(layout.catalog)
    with FileLock(lock), engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            # The driver starts no transaction for DDL, and a half-made catalog must never be seen.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        elif engine.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_number("migration"))))
        revision = _revision(connection)
        if revision is None:
            if _had_catalog(layout, is_file=is_file):
                raise _lost(engine.url, layout)
            _create(connection)
        elif revision != schema.REVISION:
            from findry.store.backup import write_backup

            write_backup(layout, engine, lock.with_name(f"before-migration-{schema.REVISION}.tar"))
            upgrade(connection)
    if is_file:
        layout.catalog_mark.touch()


def _create(connection: Connection) -> None:
    """The same tables as all the migrations make, without the time that importing Alembic takes."""
    all_tables().create_all(connection, checkfirst=False)
    connection.execute(schema.state.insert().values(id=1, generation=0, last_id=0))
    connection.execute(sa.text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(sa.text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": schema.REVISION})


def all_tables() -> sa.MetaData:
    """Return all tables: those of `schema`, and of each module whose name ends in `_tables`."""
    for module in pkgutil.iter_modules(findry.store.__path__):
        if module.name.endswith("_tables"):
            import_module(f"findry.store.{module.name}")
    return schema.metadata


def upgrade(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "findry.store:migrations")
    command.upgrade(settings, "head")


@contextmanager
def bulk_connection(engine: Engine) -> Iterator[Connection]:
    """Connect for a sync, whose many commits do not wait for the disk: the next sync repeats any that are lost."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        try:
            yield connection
        finally:
            if engine.dialect.name == "sqlite" and not connection.invalidated:
                connection.rollback()
                connection.exec_driver_sql("PRAGMA synchronous = FULL")


def make_durable(connection: Connection) -> None:
    """Flush what is committed to the disk. If the index referred to what a power cut lost, ids would repeat."""
    if connection.dialect.name == "sqlite":
        with open(f"{connection.engine.url.database}-wal", "rb") as log:
            os.fsync(log.fileno())


def read_state(connection: Connection) -> Row[Any]:
    return connection.execute(_STATE).one()


def read_generation(connection: Connection) -> int:
    [(generation,)] = look_up(connection, schema.state, "id", [1], "generation")
    return int(generation)


def look_up(connection: Connection, table: Table, key: str, values: Sequence[object], *columns: str) -> Sequence[Any]:
    """Read some columns of the rows whose key has one of these values. The columns hold numbers, text or bytes.

    It is for what every request reads. With SQLite, SQLAlchemy's work on such a statement is most of its cost.
    """
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        statement = f"SELECT {', '.join(columns)} FROM {table.name} WHERE {key} IN ({', '.join('?' * len(values))})"
        # What fails here fails again below, with the error that callers expect.
        with suppress(sqlite3.Error):
            return driver.execute(statement, values).fetchall()
    return connection.execute(_select(table, key, columns), {"values": values}).all()


@cache
def _select(table: Table, key: str, columns: tuple[str, ...]) -> sa.Select[Any]:
    return sa.select(*table.c[columns]).where(table.c[key].in_(sa.bindparam("values", expanding=True)))


def advance_generation(connection: Connection, **changes: str) -> None:
    connection.execute(schema.state.update().values(generation=schema.state.c.generation + 1, **changes))


def take_ids(connection: Connection, count: int) -> range:
    """Take rising numbers that are never given out again."""
    end = connection.execute(_TAKE_IDS, {"count": count}).scalar_one()
    return range(end - count + 1, end + 1)


def keyed_id(source_id: int, key: str) -> int:
    """Derive a row's id from its key, with no look-up. The hash is one whose collisions nobody can craft."""
    digest = blake2b(f"{source_id}:{key}".encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def lock_number(name: str) -> int:
    """Return the number of a named advisory lock in PostgreSQL."""
    return keyed_id(0, f"findry {name}")


def storable(text: str) -> str:
    """Escape NUL, which PostgreSQL refuses, and lone surrogates, which both databases refuse."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def batches(values: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    values = iter(values)
    while batch := list(islice(values, size)):
        yield batch


def update_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Update rows by id. Each row has `row_id` and the same other keys."""
    if rows:
        connection.execute(_update(table), rows)


def insert_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(_insert(table), rows)


def insert_plain_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert whole rows of numbers, text and bytes. SQLAlchemy would spend longer on each than SQLite does."""
    if rows and connection.dialect.name == "sqlite":
        names = table.c.keys()
        statement = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        connection.exec_driver_sql(statement, list(map(itemgetter(*names), rows)))
    else:
        insert_rows(connection, table, rows)


# Building a statement costs more than running it on a few rows.
_insert = cache(sa.insert)


@cache
def _update(table: Table) -> sa.Update:
    return table.update().where(table.c.id == sa.bindparam("row_id"))


def delete_rows(connection: Connection, table: Table, ids: Iterable[int]) -> None:
    for batch in batches(ids):
        connection.execute(table.delete().where(table.c.id.in_(batch)))


def explain_outages(catalog: Engine) -> None:
    """Turn each lost connection into a plain error. A database that is down deserves no traceback."""

    @sa.event.listens_for(catalog, "handle_error")
    def explain_outage(context: sa.engine.ExceptionContext) -> None:
        if not context.is_pre_ping and (context.is_disconnect or context.connection is None):
            raise FindryError(f"The catalog cannot be reached: {context.original_exception}")
