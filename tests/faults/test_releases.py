"""The workspace and the backup that each release stored must open whole, and its programs must run."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import sqlalchemy as sa

from findry import Workspace
from findry.access.viewers import OWNER
from findry.administration.judgments import Judgment, judgments
from findry.administration.restoring import restore
from findry.administration.suppressing import lift, suppressions_of
from findry.forensics.investigations import open_to
from findry.identity import audit
from findry.sources.push.receiving import push
from findry.store import database
from findry.store.layout import Layout
from tests.fixtures import make_workspace
from tests.fixtures.interface import interface
from tests.fixtures.make_workspace import DOCUMENTS, PASSWORD, QUERIES, TOKEN
from tests.support.folders import ids

FIXTURES = Path(make_workspace.__file__).parent
STORED = sorted([*FIXTURES.glob("backup-*.tar.gz"), *FIXTURES.glob("workspace-*.tar.gz")])


@pytest.fixture(scope="module", params=STORED, ids=lambda path: path.name)
def released(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    if request.param.name.startswith("backup"):
        restore(request.param, Layout(root))
    else:
        with tarfile.open(request.param) as archive:
            archive.extractall(root)
    with Workspace(root, create=False) as workspace:
        if request.param.name.startswith("backup"):
            workspace.directory.tokens.confirm("portal")
        assert not any(report.problem for report in workspace.sync())
        yield workspace


def test_every_table_has_the_columns_of_this_release(released):
    with released.catalog.connect() as connection:
        found = sa.inspect(connection)
        for table in database.all_tables().sorted_tables:
            assert {column["name"] for column in found.get_columns(table.name)} == set(table.c.keys())


def test_pages_mail_and_tables_are_found_and_read(released):
    view = released.view(OWNER)
    assert ids(view.search("parental leave"))[0] == "leave"
    assert "leave" in ids(view.search('"time off"'))
    assert "It is paid in full." in view.document("intranet", "leave").text
    assert "Gasket" in view.search("gasket").hits[0].snippet
    first, reply = view.thread("intranet", view.search("XR-200").hits[0].id).messages
    assert (first.people[0].address, len(reply.attachments)) == ("ann@example.org", 1)
    assert view.search("chandler").total == 1


def test_readers_accounts_and_tokens_hold(released):
    def readers(query):
        return [each for each in ("ann", "bob", "nobody") if released.search(query, viewer=each).total]

    directory = released.directory
    assert (readers("salary"), readers("merger"), readers("hotels")) == (["ann"], ["bob"], ["ann", "bob", "nobody"])
    assert directory.admit(directory.check_password("ann", PASSWORD)).is_administrator
    assert directory.accounts.disabled_names() == ["cy"]
    assert directory.tokens.find(TOKEN).identity.login == "ann"
    assert {"add user", "create token", "grant investigation"} <= {each.action for each in audit.events(released)}


def test_what_administrators_entered_holds(released):
    view = released.view(OWNER)
    assert "leave" in ids(view.search("maternity"))
    assert [(each.id, each.note) for each in view.search("holiday").best_bets] == [("leave", "Start here")]
    assert judgments(released, view) == [Judgment("parental leave", "intranet", "leave", 2)]
    assert open_to(released, OWNER)["pumps"].terms.custodians == ("ann@example.org",)
    experts = str(released.experts("pump"))
    assert ("Ann Lee" in experts, "Bob Ray" in experts) == (True, False)
    assert [released.undo_tuning(), released.undo_tuning()] == [True, False]


def test_suppressions_and_purges_hold(released):
    assert push(released, "intranet", DOCUMENTS[-1:]).searchable
    assert released.search("zeppelin xylophone").total == 0
    for key in suppressions_of(released, OWNER):
        lift(released, OWNER, key)
    assert ids(released.search("zeppelin xylophone")) == ["draft"]


@pytest.mark.parametrize("stored", [each for each in STORED if "workspace" in each.name], ids=lambda path: path.name)
def test_its_index_answers_as_a_rebuilt_one(stored, tmp_path):
    def answers():
        return [workspace.search(query, explain=True) for query in QUERIES]

    with tarfile.open(stored) as archive:
        archive.extractall(tmp_path)
    with Workspace(tmp_path, create=False) as workspace:
        # The first search rebuilds an index of an earlier format, and reads no document again.
        as_stored = answers()
        workspace.rebuild()
        assert answers() == as_stored, "Tokens or columns have changed: raise findry.store.integrity.FORMAT."


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("interface-*.txt")), ids=lambda path: path.name)
def test_every_command_route_tool_setting_and_parameter_is_still_there(stored):
    assert set(stored.read_text().splitlines()) - set(interface()) == set()


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("program-*")), ids=lambda path: path.name)
def test_a_program_written_from_its_manual_runs_and_gets_every_key(stored, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(stored), "FINDRY_WORKSPACE": str(tmp_path / "workspace")}
    done = subprocess.run(
        [sys.executable, stored / "program.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert set((stored / "keys.txt").read_text().splitlines()) - set(done.stdout.splitlines()) == set()
