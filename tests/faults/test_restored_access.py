"""A restore gives back data, and never access that was taken away."""

import shutil

import pytest

from findry import FindryError, Workspace
from findry.access.viewers import OWNER, Viewer
from findry.administration.restoring import restore
from findry.administration.suppressing import suppress
from findry.experts.corrections import hide, merge, opt_out
from findry.forensics import investigations
from findry.sources.push import push
from findry.store.backup import write_backup
from findry.store.entries import INVESTIGATIONS, read_entries
from findry.store.layout import Layout
from tests.administration.test_suppression import stored_texts
from tests.support.folders import ids
from tests.support.server import configure

PASSWORD = "a long password"


def found(workspace, viewer="nobody"):
    return sorted(ids(workspace.search("plan", viewer=viewer, collapse=False, limit=50)))


@pytest.fixture
def back_up(workspace, tmp_path):
    def write(name="backup.tar"):
        write_backup(workspace.layout, workspace.catalog, tmp_path / name)
        return tmp_path / name

    return write


def restored(workspace, file):
    workspace.close()
    restore(file, workspace.layout, replace=True)
    return workspace


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_what_the_replaced_workspace_took_away_stays_away(kind, request, tmp_path, folder):
    if kind == "postgresql":
        (tmp_path / "findry.toml").write_text(f'catalog = "{request.getfixturevalue("postgresql").new_database()}"\n')
    for name in ("open", "hidden", "purged", "closed"):
        folder.write(f"share/{name}.txt", f"plan {name}")
    with Workspace(tmp_path) as workspace:
        accounts, tokens = workspace.directory.accounts, workspace.directory.tokens
        workspace.index(folder / "share")
        workspace.index(rows := folder.write_records("rows.jsonl", [{"id": "row", "text": "plan"}]), readers="everyone")
        for name in ("ann", "bob", "cat"):
            accounts.add(name, PASSWORD, groups=["hr", "staff"], administrator=True)
        kept, revoked = tokens.create("kept"), tokens.create("revoked")
        terms = {"custodians": ["bob"], "after": "2020-01-01", "before": "2021-01-01", "term": "plan"}
        investigations.grant(workspace, "case", "ann", **terms)
        write_backup(workspace.layout, workspace.catalog, file := tmp_path / "backup.tar")

        suppress(workspace, OWNER, "hidden.txt")
        suppress(workspace, OWNER, "purged.txt", purge=True)
        workspace.purge()
        workspace.index(rows, readers="root")
        (folder / "share/closed.txt").chmod(0o600)
        tokens.revoke("revoked")
        accounts.remove("bob")
        accounts.disable("cat")
        accounts.change("ann", groups=["staff", "board"], administrator=False)
        accounts.set_password("ann", "another long password")
        investigations.revoke(workspace, "case")
        configure(workspace, sign_in={"allow": ["group:staff"]})

        restored(workspace, file)
        assert (found(workspace), found(workspace, OWNER)) == ([], ["closed.txt", "open.txt", "row"])
        assert "restored" in workspace.status().sources[0].readers
        assert "purged" not in stored_texts(workspace)
        workspace.sync()
        assert found(workspace) == ["open.txt"]
        assert (bool(tokens.find(kept)), [each.name for each in tokens.all()]) == (True, ["kept"])
        assert not tokens.find(revoked)
        assert ([each.name for each in accounts.all()], accounts.disabled_names()) == (["ann", "cat"], ["cat"])
        assert accounts.find("ann").grants == "group:staff"
        assert workspace.directory.check_password("ann", PASSWORD) is None
        assert investigations.open_to(workspace, OWNER) == {}
        assert workspace.settings.sign_in == {"allow": ["group:staff"]}


@pytest.mark.parametrize("loss", ["catalog", "data", "all"])
def test_with_no_catalog_to_learn_from_tokens_wait_for_the_owner(workspace, back_up, findry, folder, loss):
    folder.write("open.txt", "plan")
    workspace.index(folder)
    workspace.directory.accounts.add("ann", PASSWORD)
    secret, file, layout = workspace.directory.tokens.create("feed"), back_up(), workspace.layout
    workspace.close()
    if loss == "catalog":
        layout.catalog.write_bytes(b"")
    else:
        shutil.rmtree(layout.data if loss == "data" else layout.root)
        # As a server does that is started again.
        Workspace(layout.root).close()
    assert "findry token confirm: feed" in findry("restore", file, "--replace").stderr
    assert (workspace.directory.tokens.find(secret), found(workspace)) == (None, [])
    findry("token", "confirm", "feed")
    workspace.sync()
    assert workspace.directory.tokens.find(secret)
    assert workspace.directory.check_password("ann", PASSWORD)
    assert found(workspace) == ["open.txt"]


def test_removals_and_suppressions_outlive_the_catalog(workspace, back_up, folder):
    for name in ("open", "hidden", "purged"):
        folder.write(f"{name}.txt", f"plan {name}")
    workspace.index(folder)
    accounts = workspace.directory.accounts
    for name in ("ann", "bob", "Cat", "dan"):
        accounts.add(name, None, groups=["hr"])
    accounts.change("ann", groups=["staff"])
    investigations.grant(
        workspace, "case", "ann", custodians=["bob"], after="2020-01-01", before="2021-01-01", term="plan"
    )
    file = back_up()
    suppress(workspace, OWNER, "hidden.txt")
    suppress(workspace, OWNER, "purged.txt", purge=True)
    accounts.remove("bob")
    accounts.change("Cat", groups=[])
    accounts.disable("dan")
    investigations.revoke(workspace, "case")
    workspace.close()
    workspace.layout.catalog.write_bytes(b"")
    restored(workspace, file).sync()
    assert found(workspace) == ["open.txt"]
    assert "purged" not in stored_texts(workspace)
    assert accounts.disabled_names() == ["dan", "local:bob", "local:cat"]
    with workspace.catalog.connect() as connection:
        assert not read_entries(connection, INVESTIGATIONS)


def pump_experts(workspace):
    return sorted(each.name for each in workspace.experts("pump", viewer="nobody").people)


@pytest.fixture
def authors(workspace):
    workspace.index("push:notes", name="notes", readers="everyone")
    names = ("Ann Lee", "Bob Ray", "Cat Orr", "Dan Fox", "Eve Kim")
    signed = {name: f"{name} <{name[:3].lower()}@example.org>" for name in names}
    push(
        workspace, "notes", [{"id": name, "text": f"pump plan {name[0]}", "authors": [signed[name]]} for name in names]
    )
    assert pump_experts(workspace) == list(names)


@pytest.mark.parametrize("is_lost", [False, True])
def test_hidden_people_stay_hidden(workspace, back_up, authors, is_lost):
    file = back_up()
    hide(workspace, "bob@example.org")
    merge(workspace, ["bob@example.org", "dan@example.org"])
    opt_out(workspace, Viewer.signed_in("cat", "user:cat@example.org"))
    hide(workspace, "eve@example.org")
    hide(workspace, "eve@example.org", False)
    assert pump_experts(workspace) == ["Ann Lee", "Eve Kim"]
    workspace.close()
    if is_lost:
        workspace.layout.catalog.write_bytes(b"")
    assert pump_experts(restored(workspace, file)) == ["Ann Lee", "Eve Kim"]


def test_sources_wait_for_the_owner_if_only_the_log_knows_who_was_hidden(workspace, back_up, authors, findry):
    file = back_up()
    hide(workspace, "bob@example.org")
    workspace.close()
    for lost in (workspace.layout.catalog, workspace.layout.data / "restrictions/spare"):
        lost.write_bytes(b"")
    assert "must be repeated: people hide bob@example.org" in findry("restore", file, "--replace").stderr
    workspace.sync()
    assert (pump_experts(workspace), found(workspace)) == ([], [])


def test_a_lost_settings_file_is_not_taken_for_a_missing_workspace(workspace, findry):
    workspace.settings_file.path.unlink()
    assert "has lost its findry.toml" in findry("search", "plan", status=2).stderr


def test_a_later_backup_loses_no_account_to_a_workspace_that_never_had_it(workspace, back_up):
    accounts = workspace.directory.accounts
    accounts.add("ann", PASSWORD)
    earlier = back_up("earlier.tar")
    accounts.add("bob", PASSWORD)
    later = back_up("later.tar")
    restored(restored(workspace, earlier), later)
    assert ([each.name for each in accounts.all()], accounts.disabled_names()) == (["ann", "bob"], ["local:bob"])


def test_pushes_keep_their_later_readers_and_removed_sources_wait_for_the_owner(workspace, back_up, findry):
    for name in ("notes", "old"):
        workspace.index(f"push:{name}", name=name, readers="everyone")
    push(workspace, "notes", [{"id": each, "text": f"plan {each}"} for each in ("same", "narrowed", "deleted")])
    push(workspace, "old", [{"id": "removed", "text": "plan"}])
    file = back_up()
    push(workspace, "notes", [{"id": "narrowed", "text": "plan", "readers": ["root"]}], ["deleted"])
    workspace.remove("old")
    workspace.index("push:notes", public=True)
    assert (found(restored(workspace, file)), len(found(workspace, OWNER))) == (["same"], 4)
    assert workspace.settings.source("notes").readers == ["everyone"]
    findry("go-live", "old")
    assert found(workspace) == ["removed", "same"]


def test_a_source_that_cannot_be_read_again_stays_hidden_until_the_owner_says_otherwise(
    workspace, back_up, folder, findry
):
    folder.write("share/open.txt", "plan")
    workspace.index(folder / "share")
    restored(workspace, back_up())
    shutil.rmtree(folder / "share")
    assert workspace.sync()[0].problem
    assert found(workspace) == []
    findry("go-live", "share")
    assert found(workspace) == ["open.txt"]


def test_a_folder_that_the_first_sync_cannot_list_stays_hidden(workspace, back_up, folder, monkeypatch):
    def listing(path, real=shutil.os.listdir):
        if path == bytes(folder / "hr"):
            raise OSError(5, "Input/output error")
        return real(path)

    folder.write("open.txt", "plan")
    folder.write("hr/deep/pay.txt", "plan of pay")
    workspace.index(folder)
    restored(workspace, back_up())
    with monkeypatch.context() as failing:
        failing.setattr("os.listdir", listing)
        workspace.sync()
    assert found(workspace) == ["open.txt"]
    workspace.sync()
    assert found(workspace) == ["hr/deep/pay.txt", "open.txt"]


def test_a_restore_that_is_stopped_while_it_indexes_is_finished_by_the_next_sync(workspace, back_up, tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    push(workspace, "notes", [{"id": "kept", "text": "plan"}])
    with pytest.raises(KeyboardInterrupt):
        restore(back_up(), Layout(tmp_path / "new"), progress=stop)
    with Workspace(tmp_path / "new") as new:
        with pytest.raises(FindryError, match="findry sync"):
            new.search("plan")
        new.sync()
        assert found(new, OWNER) == ["kept"]


def test_a_catalog_whose_documents_are_damaged_still_tells_what_was_taken_away(workspace, back_up):
    workspace.index("push:notes", name="notes", readers="everyone")
    push(workspace, "notes", [{"id": each, "text": f"plan {each}"} for each in ("open", "hidden")])
    workspace.directory.tokens.create("feed")
    file = back_up()
    workspace.directory.tokens.revoke("feed")
    suppress(workspace, OWNER, "hidden")
    with workspace.catalog.connect() as connection:
        first = connection.exec_driver_sql("SELECT rootpage FROM sqlite_master WHERE name = 'documents'").scalar()
    workspace.close()
    with workspace.layout.catalog.open("r+b") as catalog:
        catalog.seek((first - 1) * 4096)
        catalog.write(bytes(4096))
    assert (found(restored(workspace, file)), workspace.directory.tokens.all()) == (["open"], [])
