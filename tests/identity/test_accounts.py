import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from findry import Workspace
from findry.errors import UsageError
from findry.identity import audit
from findry.identity.attempts import WINDOW_SECONDS, Attempts
from findry.store.layout import Layout
from tests.support.folders import ids
from tests.support.server import PASSWORD, configure, index_records, serving


@pytest.fixture
def server(workspace, folder):
    index_records(workspace, folder, hr=["group:hr"], ann=["ann"], root=["root"], cy=["cy"], all=["everyone"])
    workspace.directory.accounts.add("ann", PASSWORD, groups=["hr"])
    with serving(workspace) as running:
        yield running


ANNS = ["all", "ann", "hr"]


def test_accounts_and_tokens_are_managed_by_command_and_each_step_is_logged(server, findry):
    findry("user", "add", "bob", "--group", "hr,lab", "--admin", input=PASSWORD + "\r\n")
    bob = server.signed_in("Bob")
    program = server.bearer(findry("token", "create", "script", "--as", "bob").stdout.strip())
    assert bob.finds("plan") == program.finds("plan") == ["all", "hr"]
    findry("user", "change", "bob", "--group", "")
    assert [hit["id"] for hit in findry.json("search", "plan", "--as", "bob")["hits"]] == bob.finds("plan") == ["all"]
    findry("user", "disable", "bob")
    assert bob.finds("plan") == program.finds("plan") == 401
    assert server.visitor().sign_in("bob").status_code == 403
    assert findry("user", "list").stdout == "ann\tgroup:hr\nbob\tadministrator\nDisabled: bob\n"
    logged = [(each["action"], each["detail"]) for each in findry.json("audit-log")]
    assert {
        ("add user", "bob: group:hr, group:lab, administrator"),
        ("search --as bob", "plan"),
        ("disable user", "bob"),
        ("revoke token", "script"),
    } <= set(logged)


def test_the_owners_searches_are_logged_and_other_peoples_are_not(workspace, server, findry):
    server.owner().finds("salaries\nforged line")
    server.signed_in("ann").finds("my illness")
    findry("search", "pay", "rise")
    searches = [each.detail for each in audit.events(workspace) if each.action == "search"]
    assert searches == ["salaries\nforged line", "pay rise"]
    assert "done\towner (session)\tsearch\tsalaries forged line\n" in findry("audit-log").stdout


def test_signing_in_and_searching_do_not_wait_for_a_writer(workspace, server):
    with workspace.exclusively(), workspace.catalog.connect() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        assert server.signed_in("ann").finds("plan") == ANNS
        assert len(server.owner().finds("plan")) == 5


def test_no_password_token_or_session_is_stored(workspace, server):
    secrets = [PASSWORD, workspace.directory.tokens.create("script"), *server.signed_in("ann").cookies.values()]
    stored = b"".join(bytes(each) + each.read_bytes() for each in workspace.layout.root.rglob("*") if each.is_file())
    assert b"scrypt:" in stored
    assert not [each for each in secrets if each.encode() in stored]


def test_a_password_is_hashed_at_a_cost_that_slows_guessing(workspace, findry):
    findry("user", "add", "zoe", input=PASSWORD)
    stored = b"".join(each.read_bytes() for each in workspace.layout.data.rglob("*") if each.is_file())
    assert b"scrypt:32768:8:3:" in stored


def test_a_local_account_named_like_one_of_this_machine_has_none_of_its_rights(workspace, server):
    workspace.directory.accounts.add("root", PASSWORD)
    assert server.signed_in("root").finds("plan") == ["all"]
    assert "posix:uid:0" not in workspace.viewer("local:root").principals


def test_as_takes_a_name_that_only_readers_mention_but_no_unknown_one(workspace, server):
    assert sorted(ids(workspace.search("plan", viewer="cy"))) == ["all", "cy"]
    with pytest.raises(UsageError, match="Nobody is called"):
        workspace.viewer("zed")


def test_an_administrator_reads_no_more_than_before(workspace, server):
    with pytest.raises(UsageError, match="not an administrator"):
        workspace.directory.tokens.create("script", "ann", ["admin"])
    configure(workspace, sign_in={"administrators": ["group:hr"]})
    assert server.bearer(workspace.directory.tokens.create("script", "ann", ["admin", "search"])).finds("plan") == ANNS
    assert "allow: none; administrators: group:hr" in [each.detail for each in audit.events(workspace)]


def test_a_token_ends_when_it_is_revoked_or_expires_and_keeps_to_its_scopes(workspace, server):
    tokens = workspace.directory.tokens
    program = server.bearer(tokens.create("script", "ann"))
    assert program.finds("plan") == ANNS
    tokens.revoke("script")
    assert program.finds("plan") == server.bearer(tokens.create("old", days=-1)).finds("plan") == 401
    assert server.bearer(tokens.create("feeder", scopes=["push"])).finds("plan") == 403


@pytest.mark.parametrize("ending", ["sign out", "new password", "removal", "time"])
def test_a_session_ends_on_the_server(workspace, server, monkeypatch, ending):
    ann, clock = server.signed_in("ann"), time.time
    copy = server.visitor(cookies=dict(ann.cookies))
    assert copy.finds("plan") == ANNS
    {
        "sign out": lambda: ann.post("/sign-out"),
        "new password": lambda: workspace.directory.accounts.set_password("ann", "something else"),
        "removal": lambda: workspace.directory.accounts.remove("ann"),
        "time": lambda: monkeypatch.setattr(time, "time", lambda: clock() + 12 * 3600 + 1),
    }[ending]()
    assert copy.finds("plan") == 401


def test_after_five_wrong_passwords_even_the_right_one_waits(server):
    visitor = server.visitor()
    assert [visitor.sign_in(name, "wrong").status_code for name in ("ann", "Ann", "ANN", " ann", "aNN")] == [401] * 5
    assert visitor.sign_in("ann").status_code == 429


def test_disabling_a_misspelt_name_does_not_pass_for_success(server, findry):
    assert "Check its spelling" in findry("user", "disable", "anne").stderr
    assert findry("user", "disable", "Ann").stderr == "Disabled Ann.\n"


def test_wrong_passwords_count_for_a_quarter_of_an_hour_even_across_a_restart(workspace, monkeypatch):
    first, clock = Attempts(workspace.layout), time.time
    with ThreadPoolExecutor(8) as threads:
        assert sum(map(bool, threads.map(first.begin, ["ann"] * 16, ["a"] * 16))) == 5
    assert not Attempts(workspace.layout).begin("ann", "a")
    monkeypatch.setattr(time, "time", lambda: clock() + WINDOW_SECONDS + 2)
    assert first.begin("ann", "a")
    assert len([*workspace.layout.records("attempts").items()]) == 3


@given(
    st.lists(st.tuples(st.sampled_from(["ann", "Ann", "ａｎｎ", "CORP\\ann"]), st.sampled_from("abcdefg")), min_size=25)
)
def test_no_spread_of_spellings_and_addresses_gets_more_than_twenty_guesses(tmp_path_factory, tries):
    (layout := Layout(tmp_path_factory.mktemp("attempts"))).create()
    attempts = Attempts(layout)
    allowed = [address for name, address in tries if attempts.begin(name, address)]
    assert 5 <= len(allowed) <= 20
    assert max(map(allowed.count, allowed)) <= 5
    assert attempts.begin("bob", "a")


@pytest.mark.parametrize("destination", ["https://other.example/", "//other.example", "/\\other.example", "/\t/x"])
def test_signing_in_never_leads_to_another_site(server, destination):
    assert server.visitor().sign_in("ann", next=destination).headers["location"] in ("/", "/%5Cother.example", "/%09/x")


@pytest.mark.parametrize(
    ("name", "password"), [("ANN", PASSWORD), ("owner", PASSWORD), ("group:hr", PASSWORD), ("bob", "short")]
)
def test_a_taken_or_misleading_name_or_a_short_password_is_refused(workspace, server, name, password):
    with pytest.raises(UsageError):
        workspace.directory.accounts.add(name, password)


def test_accounts_and_tokens_work_on_postgresql(workspace, postgresql):

    configure(workspace, catalog=postgresql.new_database())
    with Workspace(workspace.layout.root) as shared, serving(shared) as server:
        shared.directory.accounts.add("ann", PASSWORD)
        program = server.bearer(shared.directory.tokens.create("script", "ann"))
        assert program.finds("plan") == server.signed_in("ann").finds("plan") == []
        assert server.visitor().sign_in("a\0n").status_code == 401
        shared.directory.accounts.disable("ann")
        assert program.finds("plan") == 401
