"""What one node does holds on all of them."""

import numpy as np
import pytest
import sqlalchemy as sa

from findry import FindryError, Workspace
from findry.access.viewers import OWNER
from findry.errors import Busy
from findry.evaluation.scratch import workspace_without
from findry.identity import audit
from findry.index.engines.opensearch import engine
from findry.search.meaning.embedding import forget
from findry.search.meaning.vectors import open_vectors
from findry.sources.push.receiving import push
from tests.support.assistant import Assistant
from tests.support.command import Command
from tests.support.folders import ids
from tests.support.opensearch import IN_CLUSTER_GROUP, servers
from tests.support.server import PASSWORD, index_records, serving

pytestmark = IN_CLUSTER_GROUP
RECORDS = [
    {"id": "leave", "text": "Parents get sixteen weeks off after the birth of a child.", "authors": ["Ann Lee"]},
    {"id": "parking", "text": "Cars may be left in the garage under the east building.", "authors": ["Bo Chen"]},
    {"id": "layoffs", "text": "The garage closes, and its staff go.", "readers": ["root"]},
]
BABY = "maternity holiday entitlement"


def indexes_of(workspace):
    return workspace.engine.index_names()


def test_another_node_finds_what_one_has_indexed_and_follows_each_change(cluster_workspace, other_node, folder):
    folder.write("index.html", '<a href="a/leave.md">time off</a>')
    leave = folder.write("a/leave.md", "# Leave\nParental leave")
    folder.write_records("rows.jsonl", RECORDS)
    assert other_node.search("parental").total == 0
    cluster_workspace.index(folder)
    assert ids(other_node.search("time off", viewer="nobody"))[0] == "a/leave.md"
    assert [each.name for each in other_node.experts("birth of a child").people] == ["Ann Lee"]
    before = other_node.view("nobody")
    leave.write_text("# Leave\nSabbatical")
    other_node.sync()
    assert ids(cluster_workspace.search("sabbatical", viewer="nobody")) == ["a/leave.md"]
    assert before.search("sabbatical").total == 0
    leave.chmod(0o600)
    cluster_workspace.sync(permissions_only=True)
    assert other_node.search("sabbatical", viewer="nobody").total == 0
    push(other_node, "notes", [{"id": "n", "text": "pushed memo"}])
    assert ids(cluster_workspace.search("memo")) == ["n"]
    other_node.remove("share")
    assert (cluster_workspace.status().documents, list(cluster_workspace.settings.sources)) == (1, ["notes"])


def test_new_readers_hold_on_every_node_at_once(cluster_workspace, other_node, folder, findry, tmp_path):
    folder.write("plan.txt", "The plan")
    cluster_workspace.index(folder, readers=["nobody"])
    assert other_node.search("plan", viewer="nobody").total == 1
    edited = tmp_path / "sources.toml"
    edited.write_text(findry("cluster", "sources").stdout.replace("nobody", "root"))
    findry("cluster", "sources", edited)
    assert other_node.search("plan", viewer="nobody").total == 0
    with other_node.settings_file.path.open("a") as settings:
        settings.write(edited.read_text())
    with pytest.raises(FindryError, match="findry cluster sources FILE"):
        other_node.search("plan")


def test_signing_in_and_out_and_the_audit_log_are_shared(cluster_workspace, other_node, folder, findry):
    index_records(cluster_workspace, folder, hers=["ann"], his=["bo"])
    findry("user", "add", "ann", input=PASSWORD)
    with serving(cluster_workspace) as first, serving(other_node) as second:
        here = first.signed_in("ann")
        there = second.visitor(cookies=dict(here.cookies))
        assert there.finds("plan") == ["hers"]
        there.post("/sign-out")
        assert here.finds("plan") == 401
    logged = [each.action for each in audit.events(other_node)]
    assert logged[0] == "readers" and len(logged) > 2
    assert logged == [each["action"] for each in findry.json("audit-log")][: len(logged)]


def test_an_assistant_that_was_connected_on_one_node_works_and_ends_on_all(cluster_workspace, other_node, folder):
    index_records(cluster_workspace, folder, hers=["ann"], his=["bo"])
    cluster_workspace.directory.accounts.add("ann", PASSWORD)
    with serving(cluster_workspace) as first, serving(other_node) as second:
        assistant = Assistant(first, token_endpoint_auth_method="client_secret_post")
        code = assistant.code(first.signed_in("ann"))
        assistant.server = second
        assert assistant.exchange(code).is_success and assistant.renew().is_success
        assert assistant.finds("plan") == ["hers"]
        cluster_workspace.directory.accounts.disable("ann")
        assert assistant.finds("plan") == 401


def test_only_one_node_changes_the_index_at_a_time(cluster_workspace, other_node):
    with cluster_workspace.exclusively(), pytest.raises(Busy):
        other_node.sync()
    assert other_node.sync() == []


def test_searches_go_on_through_a_rebuild_and_the_old_index_goes_later(
    cluster_workspace, other_node, folder, monkeypatch
):
    cluster_workspace.index(folder.write_records("rows.jsonl", RECORDS))
    begun, old, during = other_node.view(OWNER), indexes_of(other_node), []
    cluster_workspace.rebuild(progress=lambda _: during.append(other_node.search("garage").total))
    assert [*during, begun.search("garage").total, other_node.search("garage").total] == [2, 2, 2]
    folder.write_records("rows.jsonl", RECORDS[:2])
    cluster_workspace.sync()
    monkeypatch.setattr(engine, "GRACE_SECONDS", 0)
    cluster_workspace.sync()
    kept = indexes_of(other_node)
    assert (len(kept), kept & old) == (2, set())
    # The records of the lexicon have no key.
    entries = servers().ask("POST", f"/{','.join(kept)}/_count", {"query": {"exists": {"field": "key"}}})
    assert entries["count"] == other_node.status().documents == 2


def test_a_lost_index_is_rebuilt_from_the_catalog(cluster_workspace, other_node, folder):
    cluster_workspace.index(folder.write_records("rows.jsonl", RECORDS))
    cluster_workspace.engine.drop_all()
    with pytest.raises(FindryError, match="findry rebuild"):
        other_node.search("garage")
    folder.write_records("rows.jsonl", RECORDS[1:])
    assert "rebuilt" in other_node.sync()[0].notes[0]
    assert other_node.status().documents == len(RECORDS) - 1


def test_every_node_searches_by_meaning_in_what_the_viewer_may_read(cluster_workspace, other_node, folder):
    secret = [{"id": f"s{n}", "text": f"Maternity holiday, case {n}.", "readers": ["root"]} for n in range(200)]
    cluster_workspace.index(folder.write_records("rows.jsonl", RECORDS + secret), readers=["everyone"])
    cluster_workspace.embed()
    assert ids(other_node.search(BABY, viewer="nobody")) == ["leave"]
    folder.write_records("rows.jsonl", [*RECORDS[1:], {"id": "soup", "text": "The canteen serves soup at noon."}])
    other_node.sync()
    assert cluster_workspace.search(BABY, viewer="nobody").total == 0
    assert other_node.embed().passages == 1
    assert ids(cluster_workspace.search("where to eat lunch"))[:1] == ["soup"]
    forget(other_node)
    assert cluster_workspace.search("where to eat lunch").total == 0
    assert not [each for each in sa.inspect(other_node.catalog).get_table_names() if "findry_vectors" in each]


def by_meaning(workspace):
    visible = workspace.view(OWNER).visible
    vectors = open_vectors(visible.snapshot)
    query, rows = vectors.encode(BABY), visible.rows
    return np.concatenate([*vectors.nearest(query, visible, 2), vectors.similarity(query, rows)[0]])


def test_one_command_moves_a_workspace_with_no_source_at_hand(workspace, findry, folder, tmp_path):
    rows = folder.write_records("rows.jsonl", RECORDS)
    workspace.index(rows, readers=["everyone"])
    push(workspace, "notes", [{"id": "n", "text": "pushed memo"}])
    workspace.embed()
    asked = [("garage", "--as", "nobody"), ("garage",), (BABY,), ("memo",)]
    expected, meanings = [findry.json("search", *each) for each in asked], by_meaning(workspace)
    rows.unlink()
    catalog, urls = servers().postgresql.new_database(), servers().urls
    move = "cluster", "move", "--catalog", catalog, "--set", "shards=2", "--engine"
    assert "OpenSearch" in findry(*move, urls[0] + "/no/such/path", status=1).stderr
    assert findry.json("search", "garage") == expected[1]
    findry(*move, urls[0], "--engine", urls[1])
    assert [findry.json("search", *each) for each in asked] == expected
    with pytest.raises(FindryError, match="Start again"):
        workspace.search("garage")
    with Workspace(workspace.layout.root) as moved, Workspace(tmp_path / "second") as second:
        assert by_meaning(moved) == pytest.approx(meanings, abs=2e-3)
        with workspace_without(moved, []) as experiment:
            assert by_meaning(experiment) == pytest.approx(meanings, abs=1e-6)
        assert next(audit.events(moved)).action == "readers"
        assert "holds a workspace already" in Command(second.layout.root)(*move, urls[0], status=2).stderr
        moved.engine.drop_all()


def test_a_node_fetches_only_the_patch_of_a_small_change(cluster_workspace, other_node, monkeypatch):
    def files():
        return {each: each.stat().st_ino for each in other_node.layout.analyses.glob("*/*")}

    push(cluster_workspace, "notes", RECORDS)
    assert ids(other_node.search("birth")) == ["leave"]
    base = files()
    monkeypatch.setattr("findry.sync.publisher.is_slight", lambda *_: True)
    for word in ("sabbatical", "holiday"):
        push(cluster_workspace, "notes", [{"id": "leave", "text": word}])
        assert (ids(other_node.search(word)), other_node.search("birth", correct=False).total) == (["leave"], 0)
        assert base.items() <= files().items()
        assert sorted(each.name for each in files().keys() - base) == [".shared", "patch.msgpack", "seal.json"]
