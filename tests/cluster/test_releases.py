"""The cluster that each release stored is upgraded in place, and its backups come back in a cluster."""

import shutil

import pytest

from findry import Workspace
from findry.administration.restoring import restore
from findry.store.layout import Layout
from tests.faults.test_releases import (  # noqa: F401
    FIXTURES,
    test_every_table_has_the_columns_of_this_release,
    test_pages_mail_and_tables_are_found_and_read,
    test_readers_accounts_and_tokens_hold,
    test_suppressions_and_purges_hold,
    test_what_administrators_entered_holds,
)
from tests.fixtures.make_cluster import SYNONYM, load, write_model
from tests.support.command import Command
from tests.support.folders import ids
from tests.support.opensearch import IN_CLUSTER_GROUP, node_at, servers

pytestmark = IN_CLUSTER_GROUP
RELEASES = sorted(path.name.removeprefix("cluster-backup-") for path in FIXTURES.glob("cluster-backup-*"))


def upgraded_in_place(release, root):
    with node_at(root, load(FIXTURES / f"cluster-{release}", root)) as workspace:
        # The first search rebuilds the index. The old one stays for searches that are under way.
        assert ids(workspace.search("gasket"))[0] == "stock"
        assert len(workspace.engine.index_names()) == 4


def restored_in_a_cluster(release, root):
    catalog = servers().postgresql.new_database()
    restore(FIXTURES / f"cluster-backup-{release}", Layout(root), catalog=catalog, engine=servers().urls)


def restored_on_one_machine(release, root):
    restore(FIXTURES / f"cluster-backup-{release}", Layout(root), catalog="")


def restored_and_moved(release, root):
    restore(FIXTURES / f"backup-{release}", Layout(root))
    with Workspace(root) as workspace:
        workspace.embed(model=write_model(root / "model"))
        shutil.rmtree(root / "model")
    Command(root)("cluster", "move", "--catalog", servers().postgresql.new_database(), "--engine", servers().urls[0])


WAYS = [upgraded_in_place, restored_in_a_cluster, restored_on_one_machine, restored_and_moved]


@pytest.fixture(
    scope="module",
    params=[(way, release) for way in WAYS for release in RELEASES],
    ids=lambda each: f"{each[0].__name__}-{each[1]}",
)
def released(request, tmp_path_factory):
    (way, release), root = request.param, tmp_path_factory.mktemp("released")
    way(release, root)
    with Workspace(root, create=False) as workspace:
        assert workspace.layout.is_shared == (way is not restored_on_one_machine)
        if way is not upgraded_in_place:
            workspace.directory.tokens.confirm("portal")
        assert not any(report.problem for report in workspace.sync())
        yield workspace
        if workspace.layout.is_shared:
            workspace.engine.drop_all()


def test_its_model_serves_although_the_folder_that_it_came_from_is_gone(released):
    released.embed()
    assert ids(released.search(SYNONYM))[0] == "minutes"
    assert "minutes" not in ids(released.search(SYNONYM, viewer="ann"))
