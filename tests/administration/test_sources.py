import sqlite3

import pytest

from findry.web.app import ROUTERS
from tests.support.media import picture, saved
from tests.support.office import pdf
from tests.support.server import configure, eventually, serve_command
from tests.support.site import Site, page

BROKEN = b"%PDF-1.4 cut short"


def add(client, area="admin", **new):
    return client.post(f"/api/{area}/sources", json=new)


def test_by_default_nothing_can_be_added(client, folder, site):
    assert client("ada").get("/api/admin/source-forms").json() == []
    for area in ("admin", "my"):
        assert add(client("ada"), area, kind="folder", target=str(folder.path)).status_code == 400
        assert add(client("ada"), area, kind="web", target=site.url("/")).status_code == 400


def test_every_administrative_route_refuses_everyone_else(client, server):
    routes = [route for router in ROUTERS for route in router.routes if "/admin" in route.path]
    assert len(routes) > 30
    stranger = server.visitor()
    for route in routes:
        [method] = route.methods
        assert client("ann").request(method, route.path).status_code == 403, route.path
        refused = stranger.request(method, route.path)
        assert refused.status_code == 401 or "/sign-in" in refused.headers["location"], route.path


def test_a_source_is_staged_reviewed_and_made_live(workspace, client, folder):
    folder.write("hr/pay.txt", "plan pay")
    folder.write("board.txt", "plan board", mode=0o600)
    configure(workspace, administration={"roots": [str(folder.path)]})
    ada = client("ada")
    assert add(ada, kind="folder", target=str(folder.path), name="share").status_code == 201
    workspace.sync("share")
    assert ada.finds("plan") == client("ann").finds("plan") == []
    exposure = ada.get("/api/admin/sources/share/exposure").json()
    assert (exposure["signed_in"], exposure["public"], exposure["folders"]) == (1, 0, {"hr/": 1})
    assert ada.post("/api/admin/sources/share/live").status_code == 204
    assert ada.finds("plan") == client("ann").finds("plan") == ["hr/pay.txt"]


def test_what_the_owner_staged_is_theirs_to_review_and_make_live(workspace, client, folder, findry):
    folder.write("results.txt", "plan")
    findry("index", str(folder.path), "--name", "share", "--staged")
    ada = client("ada")
    assert ada.post("/api/admin/sources/share/live").status_code == 403
    assert ada.delete("/api/admin/sources/share").status_code == 403
    assert ada.get("/api/admin/sources/share/exposure").json()["documents"] == []
    assert "results.txt" in findry("exposure", "share").stdout
    findry("go-live", "share")
    assert ada.finds("plan") == ["results.txt"]


def test_nothing_outside_the_allowed_places_is_accepted(workspace, client, folder, site, tmp_path):
    allowed = folder.write("allowed/a.txt", "a").parent
    folder.write("allowed-not/b.txt", "b")
    (allowed / "link").symlink_to(folder / "allowed-not")
    configure(workspace, administration={"roots": [str(allowed)], "hosts": [site.url("/")]})
    home = site.url("/")
    with Site() as other:
        elsewhere = other.url("/")
        paths = [
            f"{allowed}-not",
            f"{allowed}/../allowed-not",
            f"{allowed}/link",
            "allowed",
            f"file://{allowed}",
            "/\0",
        ]
        urls = [elsewhere, f"{home[:-1]}@{elsewhere[7:]}", f"{home[:-1]}0/", f"{home[:-1]}\\@{elsewhere[7:]}"]
        settings = [
            {"scope": [elsewhere]},
            {"sitemaps": [elsewhere[5:]]},
            {"proxy": elsewhere},
            {"login_url": elsewhere},
            {"login": "header", "token": "env:TEST_TOKEN"},
            {"ca_file": str(tmp_path)},
            {"chromium": str(tmp_path)},
            {"readers_by_url": "x"},
            {"target": elsewhere},
            {"staged": False},
            {"max_pages": "many"},
        ]
        for new in [
            *({"kind": "folder", "target": each} for each in paths),
            {"kind": "folder", "target": str(allowed), "settings": {"permissions": False}},
            {"kind": "folder", "target": str(allowed), "public": True},
            {"kind": "folder", "target": str(allowed), "name": "people"},
            {"kind": "git", "target": home + "x.git"},
            {"kind": "sql", "target": f"sqlite:///{allowed}/a.txt"},
            *({"kind": kind, "target": each} for each in urls for kind in ("web", "mediawiki", "webdav")),
            *({"kind": "web", "target": home, "settings": each} for each in settings),
        ]:
            assert add(client("ada"), **new).status_code == 400, new
        assert not other.asked()
    assert list(workspace.settings.sources) == ["people"]
    assert add(client("ada"), kind="web", target=home, settings={"scope": [home + "x/"]}).status_code == 201


def test_a_folder_that_becomes_a_link_out_of_the_roots_is_not_read(workspace, client, folder):
    (inside := folder.write("allowed/mine/a.txt", "a")).unlink()
    folder.write("outside/b.txt", "plan")
    configure(workspace, administration={"roots": [str(folder / "allowed")]})
    name = add(client("ann"), "my", kind="folder", target=str(inside.parent)).json()["name"]
    inside.parent.rmdir()
    inside.parent.symlink_to(folder / "outside")
    assert "no longer allows" in workspace.sync(name)[0].problem
    assert client("ann").finds("plan") == []


@pytest.mark.parametrize("area", ["admin", "my"])
def test_adding_a_file_of_records_does_not_open_it_to_whoever_added_it(workspace, client, folder, area):
    path = folder.write("pay.jsonl", '{"id": "1", "text": "plan"}', mode=0o600)
    configure(workspace, administration={"roots": [str(folder.path)]})
    readers = ["ada"] if area == "admin" else []
    name = add(client("ada"), area, kind="folder", target=str(path), readers=readers).json()["name"]
    assert workspace.sync(name)[0].documents == 1
    client("ada").post(f"/api/admin/sources/{name}/live")
    assert client("ada").finds("plan") == []


def test_a_credential_goes_only_to_its_targets_and_opens_only_to_its_readers(workspace, client, site, monkeypatch):
    monkeypatch.setenv("TEST_TOKEN", "Bearer sesame")
    site.serve("/hr/", page("plan"))
    credential = {"kind": "web", "targets": [site.url("/hr/")], "readers": ["ann"], "private_for": ["bob"]}
    credential["settings"] = {"login": "header", "token": "env:TEST_TOKEN"}
    configure(workspace, administration={"hosts": [site.url("/")], "credentials": {"hr": credential}})
    ada, new = client("ada"), {"kind": "web", "credential": "hr", "target": site.url("/hr/")}
    for wrong in ({"target": site.url("/")}, {"target": site.url("/hr/%2e%2e/")}, {"readers": ["ada"]}):
        assert add(ada, **new | wrong).status_code == 400
    assert add(ada, "my", **new).status_code == 400
    assert add(client("bob"), "my", **new).status_code == 201
    add(ada, **new, name="hr", readers=["ann"])
    workspace.sync()
    ada.post("/api/admin/sources/hr/live")
    assert [len(client(name).finds("plan")) for name in ("ada", "ann", "bob")] == [0, 1, 1]
    assert "TEST_TOKEN" not in ada.get("/api/admin/source-forms").text + ada.get("/api/admin/sources").text


def test_a_database_form_takes_a_table_but_no_query_or_readers_column(workspace, client, tmp_path):
    with sqlite3.connect(tmp_path / "crm.db") as database:
        database.executescript("create table deals(id integer primary key, note); insert into deals values (1, 'plan')")
    target = f"sqlite:///{tmp_path}/crm.db"
    configure(
        workspace, administration={"credentials": {"crm": {"kind": "sql", "targets": [target], "readers": ["ann"]}}}
    )
    new = {"kind": "sql", "credential": "crm", "target": target, "name": "crm", "readers": ["ann"]}
    for wrong in ({"query": "select 1"}, {"readers_column": "note"}):
        assert add(client("ada"), **new, settings=wrong).status_code == 400
    assert add(client("ada"), **new, settings={"table": "deals"}).status_code == 201
    assert workspace.sync("crm")[0].documents == 1


def test_only_its_owner_sees_a_private_source(workspace, client, server, folder):
    folder.write("diary/monday.txt", "plan")
    configure(workspace, administration={"roots": [str(folder.path)], "private_sources": 1})
    ann, ada, owner = client("ann"), client("ada"), server.owner()
    name = add(ann, "my", kind="folder", target=str(folder / "diary")).json()["name"]
    assert add(ann, "my", kind="folder", target=str(folder.path)).status_code == 400
    workspace.sync()
    assert ann.finds("plan") == ["monday.txt"]
    assert ada.finds("plan") == owner.finds("plan") == client("bob").finds("plan") == []
    for other in (ada, owner):
        for path in ("/api/admin/sources", "/admin/sources", "/admin/suppressions", "/metrics"):
            assert "diary" not in other.get(path).text
        assert other.get("/api/admin/why", params={"target": folder / "diary/monday.txt"}).json() == []
        assert other.delete(f"/api/admin/sources/{name}").status_code == 404
    assert ada.get(f"/api/my/sources/{name}").status_code == 404
    assert ann.delete(f"/api/my/sources/{name}").status_code == 202
    assert ann.finds("plan") == []


def test_failures_leave_out_pictures_without_text_and_put_the_rarest_reason_first(workspace, server, folder):
    folder.write("icon.png", saved(picture("", size=(16, 16)), "PNG"))
    for name in "a.woff", "b.woff":
        folder.write(name, b"wOFF\0\1\0\0" * 9)
    folder.write("report.pdf", pdf(""))
    workspace.index(folder, name="share")
    listed = server.owner().get("/api/admin/sources/share/failures").json()
    assert [each["id"] for each in listed] == ["report.pdf", "a.woff", "b.woff"]
    assert workspace.why(folder / "icon.png")[0].reason == "it has no text"


def test_failures_and_look_ups_name_only_what_the_administrator_may_read(workspace, client, server, folder):
    folder.write("open.pdf", BROKEN)
    folder.write("skipped.tmp", "x")
    folder.write("team.txt", "plan")
    hidden = [folder.write(name, BROKEN, mode=0o600) for name in ("layoffs.pdf", "layoffs.tmp", "layoffs.txt")]
    hidden += [folder.write(f"board/layoffs.{ending}", BROKEN) for ending in ("pdf", "tmp")]
    (folder / "board").chmod(0o700)
    workspace.index(folder, name="share", readers="ada,bob", options={"exclude": ["*.tmp"]})
    ada = client("ada")

    def why(target, asker=ada, **more):
        return asker.get("/api/admin/why", params={"target": str(target), **more}).json()

    assert [each["id"] for each in ada.get("/api/admin/sources/share/failures").json()] == ["open.pdf"]
    assert len(server.owner().get("/api/admin/sources/share/failures").json()) >= 3
    assert client("alan").get("/api/admin/sources/share/failures").json() == []
    assert "*.tmp" in why(folder / "skipped.tmp")[0]["reason"]
    assert why(folder / "skipped.tmp", client("alan")) == []
    assert [why("team.txt", user=name)[0]["readable"] for name in ("ann", "bob")] == [False, True]
    for path in (*hidden, folder / "board", folder / "missing.pdf", folder / "board/missing.pdf"):
        assert why(path) == why(path.relative_to(folder.path)) == []


def test_a_running_server_indexes_what_is_added_purges_and_removes(workspace, folder, findry):
    folder.write("a.txt", "plan")
    folder.write("b.txt", "plan")
    configure(workspace, administration={"roots": [str(folder.path)]})
    with serve_command(findry, workspace) as server:
        owner = server.owner()
        add(owner, kind="folder", target=str(folder.path), name="share")
        eventually(lambda: owner.get("/api/admin/sources/share").json()["documents"] == 2)
        owner.post("/api/admin/suppressions", json={"target": "a.txt", "purge": True})
        eventually(lambda: owner.get("/api/admin/suppressions").json()[0]["purge"] == "done")
        owner.delete("/api/admin/sources/share")
        eventually(lambda: owner.get("/api/admin/sources").json() == [])
