"""Databases: SQLite and PostgreSQL."""

import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from findry.access.viewers import OWNER, Viewer
from findry.errors import UsageError
from findry.sources.sql.columns import Roles, is_secret
from findry.sources.sql.rows import Rows
from findry.sources.sql.settings import DatabaseSettings
from findry.text.blocks import read_blocks
from tests.sources.contract import NAME, SECRET, Contract, Credentials, Driver, Permissions, found, sync
from tests.support.folders import ids

ANN, BOB = Viewer.signed_in("ann"), Viewer.signed_in("bob", "group:hr")
PASSWORD = "data:base/p@ss-99"


class Database(Driver):
    def __init__(self, url):
        self.target, self.engine = url, sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        self.options = {}

    def run(self, *statements, **values):
        with self.engine.connect() as connection:
            for statement in statements:
                connection.execute(sa.text(statement), values)

    def with_pages(self):
        self.run("CREATE TABLE pages (name TEXT PRIMARY KEY, body TEXT, acl TEXT)")
        self.options |= {"table": "pages", "readers_column": "acl"}
        return self

    def put(self, name, text):
        self.delete(name)
        self.run("INSERT INTO pages VALUES (:name, :text, 'ann, bob')", name=name, text=text)

    def delete(self, name):
        self.run("DELETE FROM pages WHERE name = :name", name=name)

    def restrict(self, name):
        self.run("UPDATE pages SET acl = 'ann' WHERE name = :name", name=name)

    def read(self, workspace, **options):
        [report] = workspace.index(self.target, name=NAME, options=self.options | options)
        return report


class SqliteFile(Database):
    def __init__(self, folder):
        self.path = folder / "crm #1.db"
        super().__init__(f"sqlite:///{self.path}")

    def go_down(self):
        self.path.rename(self.path.with_suffix(".away"))

    def come_back(self):
        assert not self.path.exists()
        self.path.with_suffix(".away").rename(self.path)


class PostgresDatabase(Database):
    secret = PASSWORD

    def __init__(self, server):
        super().__init__(server.new_database())
        self.target = self.target.replace("postgresql+psycopg://postgres@", "postgresql://findry_reader@")
        self.options["password"] = f"env:{SECRET}"

    def go_down(self):
        self.run("ALTER ROLE findry_reader NOLOGIN")

    def come_back(self):
        self.run("ALTER ROLE findry_reader LOGIN")


@pytest.fixture(scope="module")
def server(postgresql):
    """With an account that needs a password, and that could write."""
    with postgresql.connect() as connection:
        connection.execute("DROP ROLE IF EXISTS findry_reader")
        connection.execute(f"CREATE ROLE findry_reader LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        rules = Path(connection.execute("SHOW hba_file").fetchone()[0])
        rules.write_text("host all findry_reader 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        connection.execute("SELECT pg_reload_conf()")
    return postgresql


@pytest.fixture
def sqlite(tmp_path):
    return SqliteFile(tmp_path)


@pytest.fixture
def postgres(server, monkeypatch):
    monkeypatch.setenv(SECRET, PASSWORD)
    return PostgresDatabase(server)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


class TestSqlite(Contract, Permissions):
    @pytest.fixture
    def driver(self, sqlite):
        return sqlite.with_pages()


class TestPostgres(Contract, Permissions, Credentials):
    @pytest.fixture
    def driver(self, postgres):
        return postgres.with_pages()


def test_with_no_settings_every_table_with_a_key_is_read_but_no_secret(workspace, database):
    database.run(
        'CREATE TABLE "Open tickets" (id INT PRIMARY KEY, subject TEXT, description TEXT, status TEXT, '
        'created_by TEXT, "createdAt" TIMESTAMP)',
        "INSERT INTO \"Open tickets\" VALUES (7, 'VPN drops', 'An albatross.', 'open', 'Bo', '2024-03-04 10:00:00')",
        'CREATE TABLE users (id INT PRIMARY KEY, name TEXT, password_hash TEXT, "apiToken" TEXT, profile TEXT)',
        """INSERT INTO users VALUES (7, 'Ann', 'barracuda', 'barracuda', '{"city": "Oslo", "secret": "barracuda"}')""",
        "CREATE TABLE api_tokens (id INT PRIMARY KEY, value TEXT)",
        "INSERT INTO api_tokens VALUES (1, 'barracuda')",
        "CREATE TABLE log (line TEXT)",
        "INSERT INTO log VALUES ('cormorant')",
    )
    notes = " ".join(database.read(workspace).notes)
    assert (found(workspace), found(workspace, viewer=ANN)) == ([1, 0, 0], [0, 0, 0])
    [hit] = workspace.search("albatross status:open").hits
    assert (hit.id, hit.title, hit.authors, hit.date.day) == ("Open tickets/7", "VPN drops", ["Bo"], 4)
    assert ids(workspace.search("table:users profile.city:oslo")) == ["users/7"]
    assert all(name in notes for name in ("password_hash", "apiToken", "api_tokens", "log"))
    database.run("DROP TABLE users")
    assert sync(workspace).documents == 1


def test_a_database_whose_tables_are_all_emptied_keeps_its_documents(workspace, sqlite):
    sqlite.with_pages().put("a", "An albatross.")
    workspace.index(sqlite.target, name=NAME)
    sqlite.delete("a")
    assert "--allow-empty" in sync(workspace).problem
    assert found(workspace, "albatross") == [1]


def test_a_table_that_may_not_be_read_costs_only_itself(workspace, postgres):
    postgres.with_pages().put("a", "An albatross.")
    postgres.run(
        "CREATE TABLE accounts (id INT PRIMARY KEY)", "CREATE ROLE clerk LOGIN", "GRANT SELECT ON pages TO clerk"
    )
    [report] = workspace.index(postgres.target.replace("findry_reader", "clerk"))
    assert (report.problem, report.documents) == ("", 1)
    assert "permission denied for table accounts" in " ".join(report.failures)


def test_a_column_of_urls_says_where_rows_open_and_excluded_rows_are_left_out(workspace, sqlite):
    sqlite.run(
        "CREATE TABLE t (id TEXT PRIMARY KEY, body TEXT, link TEXT)",
        "INSERT INTO t VALUES ('a', 'albatross', 'https://example.org/?a=1'), ('b', 'barracuda', 'javascript:go()'), "
        "('test-c', 'cormorant', NULL)",
    )
    sqlite.read(workspace, table="t", url="link", exclude=["test-*"])
    urls = [hit.url for word in ("albatross", "barracuda", "cormorant") for hit in workspace.search(word).hits]
    assert (urls[0], urls[1][:7], len(urls)) == ("https://example.org/?a=1", "sqlite:", 2)


def test_a_query_s_columns_become_title_text_fields_and_url(workspace, database):
    database.run(
        "CREATE TABLE t (ref TEXT, head TEXT, story TEXT, team TEXT, pay TEXT)",
        "INSERT INTO t VALUES ('a/1 ?', 'Leave', 'An albatross: 50%.', 'HR', 'barracuda')",
    )
    query = "SELECT * FROM t WHERE story LIKE '%albatross:%' AND head <> ':x';"
    url = "https://crm.example.org/t?ref={REF}"
    database.read(workspace, query=query, key="ref", title="team, head", text="story", fields=["team"], url=url)
    [hit] = workspace.search("albatross team:hr").hits
    assert (hit.title, hit.url) == ("HR Leave", "https://crm.example.org/t?ref=a%2F1%20%3F")
    assert found(workspace) == [1, 0, 0]


def test_postgresql_s_types_become_fields(workspace, postgres):
    postgres.run(
        "CREATE SCHEMA shop",
        "CREATE TABLE shop.items (id UUID PRIMARY KEY, price NUMERIC, sold BOOL, tags TEXT[], extra JSONB, "
        "photo BYTEA, until DATE, updated_at TIMESTAMPTZ, readers TEXT[])",
        "INSERT INTO shop.items VALUES (gen_random_uuid(), 19.90, true, '{red,big}', '{\"size\": {\"eu\": 42}}', "
        "'abc', 'infinity', '2024-03-04 10:00:00.5+01', '{ann}')",
    )
    postgres.read(workspace, table="shop.items")
    [hit] = workspace.search("price:19.90 sold:true tags:red tags:big extra.size.eu:42", viewer=ANN).hits
    assert hit.date.isoformat() == "2024-03-04T09:00:00+00:00"
    assert "photo" not in workspace.view(OWNER).document(NAME, hit.id).fields


def test_html_in_a_text_column_is_read_as_its_words(workspace, sqlite):
    sqlite.with_pages().put("a", '<p class="barracuda">An <b>alba</b>tross &amp; a caf&eacute;.</p><p>Next.</p>')
    sqlite.read(workspace)
    assert workspace.view(OWNER).document(NAME, "a").text == "An albatross & a café.\nNext."


def test_partitions_and_full_text_tables_do_not_repeat_rows_nor_hide_a_table_named_like_them(
    workspace, sqlite, postgres
):
    postgres.run(
        "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE t_rest PARTITION OF t DEFAULT",
        "INSERT INTO t VALUES (1)",
    )
    sqlite.with_pages().put("a", "An albatross.")
    sqlite.run("CREATE VIRTUAL TABLE words USING fts5(body)", "INSERT INTO words SELECT body FROM pages")
    sqlite.run("CREATE TABLE words_banned (id INTEGER PRIMARY KEY)", "INSERT INTO words_banned VALUES (1)")
    reports = workspace.index(sqlite.target) + workspace.index(postgres.target, options=postgres.options)
    assert [report.documents for report in reports] == [2, 1]


def test_whatever_sqlite_holds_is_read(workspace, sqlite):
    sqlite.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT, created_at DATETIME, story)",
        f"INSERT INTO t VALUES (1, CAST(x'{'Le café est déjà fermé'.encode('cp1252').hex()}' AS TEXT), 'soon', NULL)",
        f"INSERT INTO t VALUES (2, NULL, 1709546400, '{'A long story. ' * 20}An albatross.')",
    )
    sqlite.read(workspace, table="t")
    assert ids(workspace.search("café")) == ["1"]
    [hit] = workspace.search("albatross").hits
    assert ("albatross" in hit.snippet, hit.date.year) == (True, 2024)


@pytest.mark.parametrize(
    ("cell", "admitted"),
    [
        (None, []),
        (" ", []),
        ("[]", []),
        ('["ann", "bob', []),
        ('{"ann": false}', []),
        ("ann;", [ANN]),
        ("cy, group:hr", [BOB]),
        (' ["ann", "bob"]', [ANN, BOB]),
        ("everyone", [ANN, BOB]),
    ],
)
def test_the_readers_column_admits_only_those_whom_it_names(workspace, sqlite, cell, admitted):
    sqlite.with_pages().run("INSERT INTO pages VALUES ('a', 'An albatross.', :cell)", cell=cell)
    sqlite.index(workspace, readers=["everyone"])
    assert [each for each in (ANN, BOB) if workspace.search("albatross", viewer=each).total] == admitted


def test_a_table_without_the_readers_column_is_not_read(workspace, sqlite):
    sqlite.with_pages().put("a", "An albatross.")
    sqlite.run("CREATE TABLE pay (id INT PRIMARY KEY, body TEXT)", "INSERT INTO pay VALUES (1, 'A barracuda.')")
    [report] = workspace.index(sqlite.target, readers=["everyone"], options={"readers_column": "acl"})
    assert "no column acl" in " ".join(report.failures)
    assert found(workspace, viewer=ANN) == [1, 0, 0]


@pytest.mark.parametrize(
    "options", [{}, {"table": "pay"}, {"query": "SELECT * FROM pay"}, {"readers_column": "readers"}]
)
def test_rows_are_hidden_while_their_column_of_readers_is_missing(workspace, sqlite, options):
    sqlite.run(
        "CREATE TABLE pay (id INT PRIMARY KEY, body TEXT, readers TEXT)",
        "INSERT INTO pay VALUES (1, 'A barracuda.', 'bob')",
    )
    workspace.index(sqlite.target, name=NAME, readers=["everyone"], options=options)
    sqlite.run("ALTER TABLE pay RENAME COLUMN readers TO acl", "INSERT INTO pay VALUES (2, 'A barracuda too.', 'bob')")
    for allow_empty in (False, True, False):
        [report] = workspace.sync(allow_empty=allow_empty)
        assert "no column readers" in " ".join(report.failures)
        assert [workspace.search("barracuda", viewer=each).total for each in (ANN, BOB)] == [0, 0]
    sqlite.run("DELETE FROM pay WHERE id = 2")
    workspace.index(sqlite.target, name=NAME, options={"readers_column": "acl"})
    assert [workspace.search("barracuda", viewer=each).total for each in (ANN, BOB)] == [0, 1]


def test_html_in_a_column_keeps_its_structure(workspace, sqlite):
    sqlite.with_pages().put("a", "<ul><li>Rope</li></ul><table><tr><th>A<th>B<tr><td><td>28</table>")
    sqlite.read(workspace)
    view = workspace.view(OWNER)
    document = view.stored.read(view.visible.rows)[0]
    assert [(block.kind, text) for block, text in read_blocks(document)] == [
        ("item", "Rope"),
        ("header", "A\tB"),
        ("row", "\t28"),
    ]


def test_grouped_rows_are_one_result_of_the_parts_that_the_viewer_may_read(workspace, database):
    database.run(
        "CREATE TABLE notes (id INT PRIMARY KEY, customer TEXT, body TEXT, readers TEXT)",
        "INSERT INTO notes VALUES (1, 'Acme', 'Acme ordered an albatross.', 'ann, bob'), "
        "(2, 'Zeta', 'Zeta ordered nothing.', 'ann'), (3, 'Acme', 'Acme ordered a barracuda on credit.', 'bob')",
    )
    database.read(workspace, table="notes", group_by="customer")
    assert found(workspace, "ordered", "acme", "barracuda", viewer=BOB) == [1, 1, 1]
    assert found(workspace, "ordered", "acme", "barracuda", viewer=ANN) == [2, 1, 0]
    assert found(workspace, "acme", viewer=BOB, collapse=False) == [2]
    assert "credit" not in repr(workspace.search("acme", viewer=ANN))


def test_a_query_cannot_change_the_database(workspace, database):
    database.with_pages().put("a", "An albatross.")
    [report] = workspace.index(database.target, options=database.options | {"table": "", "query": "DELETE FROM pages"})
    assert report.problem
    assert database.read(workspace).documents == 1


def test_a_function_that_writes_is_stopped(workspace, postgres):
    postgres.run("CREATE SEQUENCE numbers")
    assert "read-only" in postgres.read(workspace, query="SELECT nextval('numbers') AS id").problem


def test_rows_are_streamed_and_a_failure_midway_deletes_nothing(workspace, postgres):
    postgres.run("CREATE TABLE t AS SELECT n AS id, 1 AS divisor FROM generate_series(1, 1200) AS n")
    postgres.read(workspace, query="SELECT id, id / divisor AS share FROM t")
    postgres.run("UPDATE t SET divisor = 0 WHERE id = 5")
    report = sync(workspace)
    assert "division by zero" in report.problem
    assert (0 < report.listed < 1200, report.documents) == (True, 1200)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "page"}, "has no table page. It has: pages"),
        ({"title": "heading"}, "no column heading. The columns are name, body, acl"),
        ({"table": "", "query": "SELECT name, acl, body AS name FROM pages"}, "two columns called name"),
    ],
)
def test_a_wrong_name_is_answered_with_the_right_ones(workspace, database, options, message):
    assert message in database.with_pages().read(workspace, **options).problem


@pytest.mark.parametrize("rest", ["ann:hunter2@127.0.0.1/crm", "ann@127.0.0.1/crm?password=hunter2"])
def test_a_password_in_the_url_is_refused(workspace, rest):
    with pytest.raises(UsageError, match="password") as refusal:
        workspace.index(f"postgresql://{rest}")
    assert "hunter2" not in str(refusal.value) + workspace.settings_file.path.read_text()


def test_a_missing_extra_is_named(workspace, postgres, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "findry[postgresql]" in postgres.read(workspace).problem


def test_secrets_are_told_from_ordinary_columns_by_name():
    secret = "password PasswordHash encrypted_password pwd user_pass refresh_token apiKey client_secret salt otp"
    ordinary = "passenger compass secretary keyword title author hashtag token_count shipping spinner"
    assert [name for name in f"{secret} {ordinary}".split() if is_secret(name)] == secret.split()


@given(st.lists(st.tuples(*[st.none() | st.text("a/%~ ", max_size=2)] * 2), max_size=12))
def test_no_row_takes_the_place_of_another_whatever_its_key(keys):
    settings = DatabaseSettings(target="sqlite://", query="SELECT", key="a, b")
    rows = Rows(Roles(settings, ["a", "b", "body"], ()), "", "", "")
    items = [rows.item({"a": a, "b": b, "body": number}) for number, (a, b) in enumerate(keys)]
    assert len({item.key.strip() for item in items}) == len(keys)
