import re

import pytest

from tests.support.forms import submit, words_of
from tests.support.server import PASSWORD, configure, index_records


@pytest.fixture
def plans(workspace, folder):
    index_records(workspace, folder, hr=["group:hr"], mail=["ann@example.org"], all=["everyone"])


def invitations(answer):
    return list(dict.fromkeys(re.findall(r"/join\?token=[\w-]+", answer.text)))


def test_an_invitation_works_once_and_gives_the_groups_and_address(server, owner, plans):
    [link] = invitations(submit(owner, "/admin/people", {"people": "ann ann@example.org", "groups": "hr"}))
    ann = server.visitor()
    assert ann.sign_in("ann", "").status_code == 401
    refused = submit(ann, link, {"new": "short"})
    assert "at least 10" in words_of(refused)
    assert submit(ann, refused, {"new": PASSWORD}).is_redirect
    assert ann.finds("plan") == ["all", "hr", "mail"]
    assert server.visitor().post(link, data={"new": "another password"}).status_code == 401
    assert server.signed_in("Ann@Example.org").finds("plan") == ["all", "hr", "mail"]


@pytest.mark.parametrize("action", ["invite", "disable", "remove"])
def test_an_invitation_ends_with_a_newer_one_or_with_its_account(server, owner, action):
    [link] = invitations(submit(owner, "/admin/people", {"people": "ann"}))
    owner.post(f"/admin/person/{action}?name=ann")
    assert server.visitor().post(link, data={"new": PASSWORD}).status_code == 401


def test_a_mistake_in_one_line_invites_nobody(workspace, owner):
    answer = submit(owner, "/admin/people", {"people": "ann@example.org\nBob Ray"})
    assert "“Bob Ray” is not an address" in words_of(answer)
    assert workspace.directory.accounts.all() == []


@pytest.mark.parametrize(
    "pasted",
    [
        "Lee, Ann <ann@example.org>; Ray, Bob M. <bob@example.org>",
        '"Lee, Ann" <ann@example.org>, "Bob Ray" <bob@example.org>',
        "ann@example.org, Bob Ray <bob@example.org>",
    ],
)
def test_recipients_pasted_from_a_mail_program_get_one_account_each(workspace, owner, pasted):
    submit(owner, "/admin/people", {"people": pasted})
    assert [each.name for each in workspace.directory.accounts.all()] == ["ann@example.org", "bob@example.org"]


def test_an_address_that_two_accounts_share_signs_neither_in(workspace, server):
    for name in ("ann", "bob"):
        workspace.directory.accounts.add(name, PASSWORD, addresses=["help@example.org"])
    assert server.visitor().sign_in("help@example.org").status_code == 401


def test_groups_roles_and_tokens_apply_at_once(workspace, server, owner, plans):
    workspace.directory.accounts.add("bob", PASSWORD)
    bob = server.signed_in("bob")
    submit(owner, "/admin/groups", {"name": "hr", "member.bob": "on"})
    assert bob.finds("plan") == ["all", "hr"]
    made = submit(owner, "/admin/tokens", {"name": "intranet", "user": "bob"})
    program = server.bearer(re.search(r"findry_[\w-]+", made.text)[0])
    assert program.finds("plan") == ["all", "hr"]
    submit(owner, "/admin/person?name=bob", {"group.hr": None, "administrator": "on"})
    assert (bob.finds("plan"), bob.get("/admin/sources").status_code) == (["all"], 200)
    owner.post("/admin/tokens/revoke?name=intranet")
    assert program.finds("plan") == 401


def test_an_administrator_manages_people_only_with_the_owners_leave_and_never_becomes_the_owner(workspace, server):
    workspace.directory.accounts.add("ada", PASSWORD, administrator=True)
    workspace.directory.tokens.create("the owners")
    ada = server.signed_in("ada")
    assert ada.get("/admin/people").status_code == 403
    configure(workspace, administration={"may_manage_people": True})
    assert invitations(submit(ada, "/admin/people", {"people": "ann"}))
    assert submit(ada, "/admin/tokens", {"name": "mine", "user": "owner"}).status_code == 400
    assert ada.post("/admin/tokens/revoke?name=the owners").status_code == 404


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(workspace, server, plans):
    workspace.directory.accounts.add("bob", PASSWORD)
    here, there = server.signed_in("bob"), server.signed_in("bob")
    assert "is wrong" in words_of(submit(here, "/password", {"current": "a wrong guess", "new": "my new password"}))
    assert submit(here, "/password", {"current": PASSWORD, "new": "my new password"}).is_redirect
    assert (here.finds("plan"), there.finds("plan")) == (["all"], 401)
    assert server.signed_in("bob", "my new password")


@pytest.fixture
def public(workspace, folder, plans):
    workspace.index(folder.write("open/hours.txt", "Opening hours"), public=True)
    workspace.directory.accounts.add("bob", PASSWORD)


def test_a_visitor_is_offered_sign_in_alike_for_hidden_and_missing_and_comes_back(server, public):
    visitor = server.visitor()
    hidden, missing = (visitor.get(f"/document?source=plans&id={each}") for each in ("all", "nil"))
    assert (hidden.status_code, hidden.text.replace("3Dall", "3Dnil")) == (404, missing.text)
    way_in = re.search(r'href="(/sign-in[^"]+)"', hidden.text)[1]
    back = submit(visitor, way_in, {"name": "bob", "password": PASSWORD}).headers["location"]
    assert (back, visitor.get(back).status_code) == ("/document?source=plans&id=all#match", 200)
    assert "/sign-in" not in visitor.get("/document?source=plans&id=hr").text


def test_preferences_that_are_sent_after_the_session_ended_ask_for_a_sign_in(server, public):
    bob = server.signed_in("bob")
    form = bob.get("/context")
    bob.cookies.clear()
    bob.headers["referer"] = f"{server.url}/context?q=plan"
    answer = submit(bob, form, {"unit": "Sales"})
    assert not bob.cookies
    asked = bob.get(answer.headers["location"])
    assert "nothing was saved" in words_of(asked)
    assert submit(bob, asked, {"name": "bob", "password": PASSWORD}).headers["location"] == "/context?q=plan"
