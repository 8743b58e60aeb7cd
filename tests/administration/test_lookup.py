"""Look up takes a document however people name it, and says in plain words what decides."""

import os

import pytest

from tests.support.programs import require_root
from tests.support.server import PASSWORD
from tests.support.site import page


@pytest.fixture
def look_up(workspace, folder, server):
    folder.write("hr/Pay 100%.txt", "plan")
    workspace.index(folder)
    workspace.directory.accounts.add("ada", PASSWORD, administrator=True)
    workspace.directory.accounts.add("ann", PASSWORD, addresses=["ann@example.org"])
    ada = server.signed_in("ada")
    return lambda target, user="", by=ada: by.get("/api/admin/why", params={"target": target, "user": user}).json()


def test_a_document_is_found_by_its_name_its_link_or_its_address_as_printed(workspace, folder, server, site, look_up):
    link = f"{server.url}/document?source=share&id=hr%2FPay+100%25.txt&q=plan#match"
    for target in ("pay 100%.txt", link, "share › hr › Pay 100%.txt", str(folder / "hr/Pay 100%.txt")):
        assert [each["id"] for each in look_up(target)] == ["hr/Pay 100%.txt"], target
    assert look_up("100%.txt") == look_up("%.txt") == []
    site.serve("/", page("Home", "/caf%C3%A9"))
    site.serve("/caf%C3%A9", page("Menu"))
    site.serve("/café", page("Menu"))
    workspace.index(site.url(), readers=["everyone"])
    assert [each["fate"] for each in look_up(site.url("/café").removeprefix("http://"))] == ["indexed"]


def test_nobody_may_read_who_is_disabled_or_unknown(workspace, look_up):
    def verdict(user):
        [found] = look_up("Pay 100%.txt", user)
        return found["readable"], found["access"]

    assert verdict("Ann@example.org") == (True, "it is open to any signed-in user")
    assert verdict("zed") == (False, "nobody of this name has an account, though it is open to any signed-in user")
    workspace.directory.accounts.disable("ann")
    assert verdict("ann") == (False, "The account ann is disabled")


def test_the_group_or_folder_that_blocks_someone_is_named(workspace, folder, server, look_up):
    require_root()
    owner, table = server.owner(), workspace.settings.sources["share"]

    def reason():
        return look_up("Pay 100%.txt", "ann", owner)[0]["access"]

    workspace.configure({"share": table | {"readers": ["group:hr", "bob"]}})
    assert reason() == "its source is open only to the group hr and the user bob"
    workspace.configure({"share": table})
    os.chown(folder / "hr", 0, 5002)
    (folder / "hr").chmod(0o750)
    workspace.sync()
    assert reason() == f"the folder {folder / 'hr'} is open only to group 5002"


def test_a_staged_source_is_judged_as_it_will_be_once_live(workspace, server, look_up):
    workspace.configure({"share": workspace.settings.sources["share"] | {"staged": True}})
    [found] = look_up("Pay 100%.txt", "ann", server.owner())
    assert (found["readable"], found["is_staged"]) == (True, True)
    assert "staged" in workspace.why("hr/Pay 100%.txt", "ann")[0].access
    assert look_up("Pay 100%.txt", "ann") == []
