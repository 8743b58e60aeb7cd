"""A database as a source. Each sync streams every row, and a hash tells which have changed."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from findry.access.rules import NOBODY
from findry.errors import SourceError
from findry.sources.exclusion import excluded_by
from findry.sources.protocol import Complete, Container, Excluded, Failure, Guide, Item, Listed, Opened, Source
from findry.sources.sql.columns import ReadersMissing, Roles, is_secret, readers_column
from findry.sources.sql.connecting import reading
from findry.sources.sql.rows import Rows
from findry.sources.sql.settings import DatabaseSettings, parse_url

_STREAMED = {"stream_results": True, "max_row_buffer": 1000}
_BOOKKEEPING = re.compile(r"(^|_)(migrations?|alembic_version|schema_history)$")
# Partitions repeat their table's rows, and SQLite's full-text tables repeat its text without its readers.
_COPIES = {
    "postgresql": "SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)",
    "sqlite": "SELECT part.name FROM sqlite_master AS part JOIN sqlite_master AS whole "
    "ON whole.sql LIKE 'CREATE VIRTUAL TABLE%' AND part.name GLOB whole.name || '_*' "
    # The parts of other kinds of virtual table are not known, so their names alone decide.
    "WHERE whole.sql NOT LIKE '%USING fts%' OR substr(part.name, length(whole.name) + 2) "
    "IN ('config', 'content', 'data', 'docsize', 'idx', 'segdir', 'segments', 'stat')",
}


class Database(Source[DatabaseSettings]):
    settings_type = DatabaseSettings
    guide = Guide(
        "Database",
        "Rows of PostgreSQL, MySQL, SQLite and others",
        "Connection URL",
        "postgresql://findry@db.example.org/helpdesk",
        asks=("password", "table"),
    )
    cursor_guards_access = True

    def __init__(self, settings: DatabaseSettings) -> None:
        super().__init__(settings)
        self._notes: list[str] = []
        self._readers_columns: dict[str, str] = {}
        """By the key of the table's container."""

    @classmethod
    def settings_for(cls, target: str) -> DatabaseSettings:
        url = parse_url(target)
        if url.get_backend_name() == "sqlite" and url.database:
            target = url.set(database=os.path.abspath(os.path.expanduser(url.database))).render_as_string()
        return DatabaseSettings(target=target)

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        """List tables or rows. The root's cursor keeps which tables had a column of readers, to notice its loss."""
        if not container.key:
            self._readers_columns = msgspec.json.decode(cursor or "{}", type=dict[str, str])
        try:
            with reading(self.settings) as connection:
                if self.settings.query:
                    yield from self._query(connection)
                elif container.key:
                    yield from self._table(connection, None, container.key.removesuffix("/"), container.key)
                elif table := self.settings.table:
                    schema, _, name = table.rpartition(".")
                    yield from self._table(connection, schema or None, name, "")
                else:
                    yield from self._tables(connection)
        except ReadersMissing as error:
            yield Failure(container.key, str(error), NOBODY)
            return
        remembers = self._readers_columns and not container.key
        yield Complete(msgspec.json.encode(self._readers_columns).decode() if remembers else None)

    def open(self, item: Item, validator: str | None) -> Opened:
        raise SourceError("a row is read only together with its table")

    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes)

    def _tables(self, connection: sa.Connection) -> Iterator[Listed]:
        inspector = sa.inspect(connection)
        copies = connection.scalars(sa.text(query)) if (query := _COPIES.get(connection.dialect.name)) else ()
        names = sorted(set(inspector.get_table_names()).difference(copies))
        for name in names:
            if reason := self._objection(name, inspector.get_pk_constraint(name)["constrained_columns"]):
                self._notes.append(f"Table {name} is left out: {reason}.")
                yield Excluded(f"{name}/", reason)
            elif not _is_empty(connection, name):
                if column := readers_column(self.settings, [each["name"] for each in inspector.get_columns(name)]):
                    self._readers_columns[f"{name}/"] = column
                yield Container(f"{name}/")
        if not names:
            raise SourceError(f"{self.settings.target} has no tables in its default schema. Set table=SCHEMA.NAME.")

    def _objection(self, table: str, key: Sequence[str]) -> str:
        if reason := excluded_by(self.settings.exclude, table):
            return reason
        if any(map(is_secret, [table, *key])) or table.lower().endswith(("sessions", "session")):
            return f"it seems to hold credentials (set table={table} to index it)"
        if _BOOKKEEPING.search(table.lower()):
            return f"it is a program's bookkeeping (set table={table} to index it)"
        return "" if key else f"it has no primary key (set table={table} to index it)"

    def _table(self, connection: sa.Connection, schema: str | None, name: str, prefix: str) -> Iterator[Listed]:
        inspector = sa.inspect(connection)
        try:
            names = [column["name"] for column in inspector.get_columns(name, schema)]
        except sa.exc.NoSuchTableError:
            known = ", ".join(sorted(inspector.get_table_names(schema) + inspector.get_view_names(schema))[:50])
            raise SourceError(f"{self.settings.target} has no table {name}. It has: {known or 'none'}.") from None
        roles = self._roles(prefix, names, inspector.get_pk_constraint(name, schema)["constrained_columns"])
        # Columns without types give values as they are stored, so that one odd value cannot fail the table.
        select = sa.select(sa.table(name, *map(sa.column, roles.used), schema=schema))
        with connection.execute(select, execution_options=_STREAMED) as result:
            yield from self._items(result, roles, prefix, name)

    def _query(self, connection: sa.Connection) -> Iterator[Listed]:
        query = self.settings.query.strip().removesuffix(";")
        with connection.exec_driver_sql(query, execution_options={**_STREAMED, "no_parameters": True}) as result:
            yield from self._items(result, self._roles("", [*result.keys()], ()), "", "")

    def _roles(self, prefix: str, names: Sequence[str], primary_key: Sequence[str]) -> Roles:
        if column := readers_column(self.settings, names):
            self._readers_columns[prefix] = column
        elif lost := self.settings.readers_column or self._readers_columns.get(prefix):
            raise ReadersMissing(prefix.removesuffix("/") or self.settings.table or "The query", lost, names)
        return Roles(self.settings, names, primary_key)

    def _items(self, result: sa.CursorResult[Any], roles: Roles, prefix: str, table: str) -> Iterator[Listed]:
        if roles.left_out:
            columns = ", ".join(roles.left_out)
            self._notes.append(f"Columns of {table or 'the query'} that seem to hold secrets are left out: {columns}.")
        if roles.readers and not self.settings.readers_column:
            self._notes.append(f"The column {roles.readers} says who may read each row of {table or 'the query'}.")
        url = parse_url(self.settings.target)
        place = sa.URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database)
        rows = Rows(
            roles, prefix, f"{place}/{table}/" if table and not prefix else f"{place}/", table if prefix else ""
        )
        names = [*result.keys()]
        for values in result:
            item = rows.item(dict(zip(names, values, strict=True)))
            yield Excluded(item.key, reason) if (reason := excluded_by(self.settings.exclude, item.key)) else item


def _is_empty(connection: sa.Connection, table: str) -> bool:
    """Tell whether a table has no rows. It is then not listed, so that an emptied database is noticed."""
    try:
        return connection.scalar(sa.select(sa.literal_column("1")).select_from(sa.table(table)).limit(1)) is None
    except sa.exc.DBAPIError:
        connection.rollback()
        return False  # Reading it will report the cause.
