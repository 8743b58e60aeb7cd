"""A cluster's backup comes back in place, in another database, or on one machine."""

import pytest

from findry import FindryError, Workspace
from findry.access.viewers import OWNER
from findry.administration.restoring import restore
from findry.administration.suppressing import suppress
from findry.experts.corrections import hide
from findry.identity import audit
from findry.identity.claims import OWNER_IDENTITY
from findry.identity.sessions import Sessions
from findry.sources.push import push
from findry.store.backup import write_backup
from findry.store.layout import Layout
from tests.cluster.test_nodes import BABY, RECORDS
from tests.support.command import Command
from tests.support.folders import ids
from tests.support.opensearch import IN_CLUSTER_GROUP, servers
from tests.support.server import eventually

pytestmark = IN_CLUSTER_GROUP


def test_a_backup_from_any_node_is_whole_in_a_new_cluster_and_on_one_machine(
    cluster_workspace, other_node, folder, tmp_path
):
    def answers(workspace):
        asked = [("garage", "nobody"), ("garage", OWNER), (BABY, "nobody"), ("memo", OWNER)]
        return [ids(workspace.search(query, viewer=viewer)) for query, viewer in asked]

    cluster_workspace.index(rows := folder.write_records("rows.jsonl", RECORDS), readers=["everyone"])
    push(cluster_workspace, "notes", [{"id": "n", "text": "pushed memo"}])
    cluster_workspace.embed()
    token = cluster_workspace.directory.tokens.create("feed")
    session = Sessions(cluster_workspace.layout).start(OWNER_IDENTITY, 3600)
    expected, events = answers(cluster_workspace), list(audit.events(cluster_workspace))
    assert [each[0] for each in expected[::2]] == ["parking", "leave"]
    write_backup(other_node.layout, other_node.catalog, file := tmp_path / "backup.tar")
    rows.unlink()
    in_cluster = {"catalog": servers().postgresql.new_database(), "engine": servers().urls[:1]}
    for name, place in {"copy": in_cluster, "single": {"catalog": ""}}.items():
        restore(file, Layout(tmp_path / name), **place)
        with Workspace(tmp_path / name) as restored:
            assert restored.embed().passages == 0
            assert not restored.directory.tokens.find(token)
            assert list(audit.events(restored))[:-1] == events
            restored.directory.tokens.confirm("feed")
            assert restored.search("garage", viewer="nobody").total == 0
            Command(tmp_path / name)("go-live", "rows")
            assert (answers(restored), restored.layout.is_shared) == (expected, name == "copy")
            assert restored.settings.sources == cluster_workspace.settings.sources
            assert restored.directory.tokens.find(token) and not Sessions(restored.layout).find(session)
            if restored.layout.is_shared:
                restored.engine.drop_all()
    assert answers(cluster_workspace) == expected


def test_after_a_restore_in_place_no_node_and_no_index_holds_what_was_replaced(
    cluster_workspace, other_node, findry, tmp_path
):
    def is_unused():
        with servers().postgresql.connect() as connection:
            users = "SELECT 1 FROM pg_stat_activity WHERE datname = %s"
            return not connection.execute(users, [cluster_workspace.catalog.url.database]).fetchall()

    push(cluster_workspace, "notes", [{"id": "kept", "text": "plan"}])
    suppress(cluster_workspace, OWNER, "secret")
    cluster_workspace.index("push:notes", readers="everyone")
    for name in ("feed", "kept"):
        cluster_workspace.directory.tokens.create(name)
    findry("backup", file := tmp_path / "backup.tar")
    push(cluster_workspace, "notes", [{"id": f"later{n}", "text": "memo"} for n in range(20)])
    assert other_node.search("memo", collapse=False).total == 20
    cluster_workspace.directory.tokens.revoke("feed")
    cluster_workspace.index("push:notes", readers="root")
    with pytest.raises(FindryError, match="in use"):
        restore(file, Layout(cluster_workspace.layout.root), replace=True)
    cluster_workspace.close()
    other_node.close()
    eventually(is_unused)
    findry("restore", file, "--replace")
    assert servers().ask("GET", f"/findry-{other_node.layout.workspace_id}-*") == {}
    with Workspace(cluster_workspace.layout.root) as first, Workspace(other_node.layout.root) as second:
        # It gets an id that the other node has already seen on a document that was not suppressed.
        push(first, "notes", [{"id": "secret", "text": "secret plan"}])
        assert (ids(second.search("plan")), second.search("memo").total) == (["kept"], 0)
        assert [(each.name, each.is_unconfirmed) for each in second.directory.tokens.all()] == [("kept", False)]
        assert second.search("plan", viewer="nobody").total == 0
        first.engine.drop_all()


def test_a_node_remembers_what_was_hidden_when_the_database_is_lost(cluster_workspace, tmp_path):
    cluster_workspace.index("push:notes", name="notes", readers="everyone")
    push(cluster_workspace, "notes", RECORDS)
    write_backup(layout := Layout(cluster_workspace.layout.root), cluster_workspace.catalog, tmp_path / "backup.tar")
    hide(cluster_workspace, "Ann Lee")
    suppress(cluster_workspace, OWNER, "parking")
    with servers().postgresql.connect() as connection:
        connection.execute(f"DROP DATABASE {cluster_workspace.catalog.url.database} WITH (FORCE)")
    restore(tmp_path / "backup.tar", layout, replace=True, catalog=servers().postgresql.new_database())
    with Workspace(layout.root) as restored:
        assert ids(restored.search("garage birth", viewer="nobody")) == ["leave"]
        assert restored.experts("birth of a child", viewer="nobody").people == []
        restored.engine.drop_all()
