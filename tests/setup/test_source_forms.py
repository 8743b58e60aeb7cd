"""The owner's forms for sources. The contract in tests/sources sends each kind's form to its real server."""

import os
import stat
from typing import Annotated, Literal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta

from findry.administration.fields import fields_of, filled_in, values_from
from findry.administration.secret_files import delete_unused_secrets
from findry.sources.kinds import kind_names, source_type
from findry.sources.secrets import Secret, reveal
from tests.support.forms import submit, words_of
from tests.support.server import PASSWORD, configure
from tests.support.site import Site, page


class Everything(msgspec.Struct):
    api_url: Annotated[str, Meta(description="Where it is.", examples=["https://example.org"])] = "x"
    token: Annotated[Secret, Meta(title="Bot token", description="Its token, as env:NAME or file:PATH.")] = ""
    pages: int = 5
    delay: float = 0.5
    threads: bool = True
    guests: bool | None = None
    edition: Literal["", "cloud"] = ""
    channels: list[str] = []
    readers_by: dict[str, list[str]] = {}


_WORDS = st.text("abc:/@*", min_size=1, max_size=5)
_LISTS = st.lists(_WORDS, max_size=3, unique=True)


@given(
    st.builds(
        Everything,
        api_url=_WORDS,
        pages=st.integers(0, 10**9),
        delay=st.floats(0, 1e6),
        threads=...,
        guests=...,
        edition=...,
        channels=_LISTS,
        readers_by=st.dictionaries(_WORDS, _LISTS, max_size=2),
    )
)
def test_any_settings_come_back_from_their_form_unchanged(settings):
    fields = fields_of(Everything)
    posted = filled_in(fields, msgspec.to_builtins(settings))
    assert msgspec.convert(values_from(fields, posted), Everything) == settings


def test_a_field_takes_its_words_from_the_struct():
    url, token, *_ = fields_of(Everything)
    assert (url.label, url.description, url.example) == ("API URL", "Where it is.", "https://example.org")
    assert (token.label, token.description, token.shape) == ("Bot token", "Its token.", "secret")


def test_every_kind_has_a_form_with_each_of_its_settings(owner):
    for kind in kind_names():
        assert f"kind={kind}" in owner.get("/admin/sources").text
        form = owner.get("/admin/connect", params={"kind": kind}).text
        for name in set(source_type(kind).settings_type.__struct_fields__) - {"target"}:
            assert f'name="set.{name}"' in form, (kind, name)


@pytest.mark.parametrize(
    ("pasted", "title"),
    [
        ("\\\\files\\hr", "Windows share"),
        ("https://acme.atlassian.net/wiki/spaces/HR", "Confluence"),
        ("intranet.example.org", "Web site"),
        ("/no/such/folder", "Folder"),
    ],
)
def test_a_pasted_address_opens_the_form_of_its_kind(owner, pasted, title):
    assert f"Add a source: {title}" in words_of(owner.get("/admin/connect", params={"target": pasted}))


def test_the_form_shows_what_a_pasted_target_implies(owner):
    assert 'value="ann"' in owner.get("/admin/connect", params={"target": "smb://ann@files/hr"}).text


def test_a_mistake_is_named_by_its_label_and_nothing_typed_is_lost(workspace, owner):
    typed = {"target": "http://127.0.0.1:1/", "set.max_pages": "0", "set.password": "hunter2-hunter2"}
    answer = submit(owner, "/admin/connect?kind=web", typed)
    assert "“Max pages”: It must be >= 1" in words_of(answer)
    assert "hunter2" not in answer.text
    assert not workspace.settings.sources
    corrected = {"set.max_pages": "9", "set.login": "basic", "set.user": "ann", "do": "force"}
    assert submit(owner, answer, corrected).status_code == 303
    [table] = workspace.settings.sources.values()
    assert (table["max_pages"], reveal(table["password"])) == (9, "hunter2-hunter2")
    assert stat.S_IMODE(os.stat(table["password"].removeprefix("file:")).st_mode) == 0o600


@pytest.mark.parametrize("text", ["a\0b", "é" * 300, "nan", "[::1", '"\n[x]'])
def test_odd_text_in_any_setting_is_refused_or_kept_and_never_breaks_the_settings(workspace, owner, text):
    for key, field in (("backups", "backups.folder"), ("backups", "backups.keep"), ("address", "server.certificate")):
        assert submit(owner, f"/admin/settings/{key}", {f"set.{field}": text}).status_code in (200, 400)
    assert submit(owner, "/admin/connect?kind=folder", {"target": text}).status_code == 400
    assert submit(owner, "/admin/limits", {"set.administration.roots": f"/{text}"}).status_code in (303, 400)
    assert owner.get("/admin/limits").status_code == 200


def test_a_source_whose_test_fails_is_not_added_unless_the_owner_insists(workspace, owner):
    with Site() as site:
        site.fail("/", status=404)
        answer = submit(owner, "/admin/connect?kind=web", {"target": site.url()})
        assert "Failed" in words_of(answer)
        assert not workspace.settings.sources
        assert submit(owner, answer, {"do": "force"}).status_code == 303
    assert len(workspace.settings.sources) == 1


def test_readers_are_chosen_from_known_people_and_change_while_the_repository_is_down(workspace, server, owner):
    workspace.directory.accounts.add("ann", PASSWORD, groups=["hr"])
    ann = server.signed_in("ann")
    with Site() as site:
        site.serve("/", page("Parental leave"))
        submit(owner, "/admin/connect?kind=web", {"target": site.url(), "name": "wiki", "set.max_depth": "3"})
        workspace.sync()
    assert ann.finds("leave") == []
    before = workspace.settings.kind_options("wiki")
    assert submit(owner, "/admin/connect?name=wiki", {"audience": "chosen", "reader.group:hr": "on"}).is_redirect
    assert len(ann.finds("leave")) == 1
    assert workspace.settings.kind_options("wiki") == before
    submit(owner, "/admin/connect?name=wiki", {"audience": "owner"})
    assert ann.finds("leave") == []


def test_a_typed_name_that_only_a_group_has_means_that_group(workspace, folder, server, owner):
    workspace.directory.accounts.add("ann", PASSWORD, groups=["legal", "bob"])
    workspace.directory.accounts.add("bob", PASSWORD)
    folder.write("a.txt", "plan")
    workspace.index(folder.path, name="share", readers=["legal"])

    def readers_after(**typed):
        reply = submit(owner, "/admin/connect?name=share", {"audience": "chosen", **typed})
        return workspace.settings.source("share").readers if reply.is_redirect else words_of(reply)

    assert readers_after() == ["legal"]
    assert "Write user:bob or group:bob" in readers_after(readers="bob")
    assert readers_after(readers="Legal, cy") == ["legal", "group:legal", "cy"]
    assert server.signed_in("ann").finds("plan") == ["a.txt"]


def test_the_command_line_keeps_a_bare_name_as_a_login_and_says_so(workspace, folder, findry):
    workspace.directory.accounts.add("ann", PASSWORD, groups=["legal"])
    file = folder.write("a.txt", "plan")
    assert "write group:legal" in findry("index", str(folder.path), "--readers", "legal,cy").stderr
    [verdict] = workspace.why(str(file), "ann")
    assert not verdict.readable
    assert "the user legal" in verdict.access and verdict.access.endswith("write group:legal")


def test_a_form_that_is_sent_twice_adds_one_source(workspace, folder, server, owner):
    folder.write("a.txt", "plan")
    configure(workspace, administration={"roots": [str(folder.path)]})
    workspace.directory.accounts.add("ann", PASSWORD, administrator=True)
    ann = server.signed_in("ann")
    for client, path, typed in (
        (owner, "/admin/connect?kind=folder", {}),
        (ann, "/my/new-source?kind=folder", {}),
        (ann, "/admin/new-source?kind=folder", {"name": "again"}),
    ):
        first, second = (submit(client, path, {"target": str(folder.path), **typed}) for _ in range(2))
        assert first.headers["location"] == second.headers["location"]
    assert len(workspace.settings.sources) == 3


def test_a_secret_stays_through_a_change_and_goes_once_nothing_names_it(workspace, owner):
    typed = {"target": "imaps://ann@127.0.0.1:1", "name": "mail", "set.password": "first secret", "do": "save"}
    submit(owner, submit(owner, "/admin/connect?kind=imap", typed), {"do": "force"})
    submit(owner, "/admin/connect?name=mail", {"set.weight": "2"})
    assert reveal(workspace.settings.sources["mail"]["password"]) == "first secret"
    submit(owner, submit(owner, "/admin/connect?name=mail", {"set.password": "second secret"}), {"do": "force"})
    for path in workspace.layout.secrets.iterdir():
        os.utime(path, (0, 0))
    delete_unused_secrets(workspace)
    assert [each.read_text() for each in workspace.layout.secrets.glob("password*")] == ["second secret"]


def test_the_owner_sets_what_administrators_may_add_and_lends_credentials(workspace, folder, server, owner):
    folder.write("a.txt", "plan")
    workspace.directory.accounts.add("ada", PASSWORD, administrator=True)
    ada = server.signed_in("ada")
    assert ada.get("/api/admin/source-forms").json() == []
    submit(owner, "/admin/limits", {"set.administration.roots": str(folder.path)})
    lent = {"name": "mail", "set.lent.targets": "imaps://help@127.0.0.1:1", "set.password": "lent secret"}
    assert submit(owner, "/admin/credentials?kind=imap", lent).is_redirect
    assert [each["title"] for each in ada.get("/api/admin/source-forms").json()] == ["Folder", "Mailbox (mail)"]
    assert submit(owner, "/admin/credentials?name=mail", {"set.lent.readers": "group:help"}).is_redirect
    typed = {"target": "imaps://help@127.0.0.1:1", "name": "help", "readers": "group:help"}
    assert submit(ada, "/admin/new-source?kind=imap&credential=mail", typed).is_redirect
    assert reveal(workspace.settings.sources["help"]["password"]) == "lent secret"
    submit(owner, "/admin/credentials?name=mail", {"do": "off"})
    assert len(ada.get("/api/admin/source-forms").json()) == 1


def test_an_empty_count_is_explained(workspace, folder, server):
    folder.write("closed/a.txt", "plan")
    (folder / "closed").chmod(0o700)
    workspace.index(folder / "closed")
    configure(workspace, administration={"roots": [str(folder.path)]})
    workspace.directory.accounts.add("ada", PASSWORD, administrator=True)
    ada = server.signed_in("ada")
    assert "Live None open to you" in words_of(ada.get("/admin/sources"))
    submit(ada, "/my/new-source?kind=folder", {"target": str(folder / "closed")})
    workspace.sync()
    assert "The folder's permissions do not let you read it" in words_of(ada.get("/my/sources"))
