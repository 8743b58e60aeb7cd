"""Confluence, against fakes of Cloud and Data Center."""

import random
from unittest.mock import Mock

import pytest

from findry.access.viewers import ANONYMOUS as VISITOR
from findry.access.viewers import OWNER, Viewer
from findry.administration.doctor import examine
from findry.model import Contributor
from findry.sources import confluence, pace
from findry.sources.confluence.addresses import Addresses
from findry.sources.hosted import permission_cache
from findry.sources.kinds import recognise
from findry.sync.publisher import Publisher
from findry.sync.refreshing import RefreshSchedule
from tests.sources.contract import NAME, SECRET, WORDS, found, sync
from tests.support.cloud import as_json
from tests.support.confluence import ANONYMOUS, TOKEN, Confluence, Space, may_read

CLOUD = pytest.mark.parametrize("wiki", ["cloud"], indirect=True)
DATA_CENTER = pytest.mark.parametrize("wiki", ["data-center"], indirect=True)


@pytest.fixture(params=["cloud", "data-center"])
def wiki(request, monkeypatch):
    monkeypatch.setenv(SECRET, TOKEN)
    monkeypatch.setattr(pace, "LONGEST_GAP", 0.005)
    with Confluence(request.param) as running:
        running.options["token"] = f"env:{SECRET}"
        running.ann, running.bob = running.user("ann"), running.user("bob")
        running.staff = running.group("All Staff", running.ann, running.bob)
        running.hr = running.space("HR", running.staff)
        yield running


@pytest.fixture
def index(workspace, wiki):
    return lambda public=False, **more: workspace.index(
        wiki.target, name=NAME, public=public, options=wiki.options | more
    )[0]


def viewer_of(user):
    return Viewer.signed_in(user.name, f"user:{user.mail.lower()}")


def readers(workspace, wiki, word):
    return [user.name for user in wiki.users if found(workspace, word, viewer=viewer_of(user)) == [1]]


def documents(workspace, viewer=OWNER):
    return {document.text.split()[0]: document for _, document in workspace.view(viewer).documents()}


@pytest.mark.parametrize("seed", range(2))
def test_everyone_finds_just_what_confluence_would_show_through_random_changes(workspace, wiki, index, seed):
    draw = random.Random(f"{seed} {wiki.is_cloud}")
    wiki.page_size, wiki.awkward = 3, seed % 2
    users = [
        *wiki.users,
        wiki.user("cy"),
        wiki.user("di"),
        wiki.user("eve", "unlicensed"),
        wiki.user("old", "deactivated"),
    ]
    users += [wiki.user("gil", "guest")] if wiki.is_cloud else []
    groups = [wiki.group(f"Team{' /&'[number]}{number}") for number in range(3)]
    spaces = [wiki.hr, wiki.space("IT"), wiki.space("~cy")]
    for round_, mode in enumerate(["PRE_ROLES", "ROLES_TRANSITION", "ROLES"]):
        wiki.role_mode = mode if wiki.is_cloud else None
        for group in groups:
            group.members = draw.sample(users, 3)
        for space in spaces:
            space.readers, space.exporters = (
                draw.sample([*users, *groups, ANONYMOUS, ANONYMOUS], 3),
                draw.sample(users, 2),
            )
        for number in range(24):
            word, kind = (
                f"w{round_}x{number}",
                draw.choice(["page"] * 4 + ["blogpost", "comment", "attachment"] + ["folder"] * 2 * wiki.is_cloud),
            )
            pages = [each for each in wiki.pieces if each.type in ("page", "blogpost")]
            branches = [each for each in wiki.pieces if each.type in ("page", "folder")]
            if places := {"page": spaces + branches * 2, "folder": spaces + branches, "blogpost": spaces}.get(
                kind, pages
            ):
                wiki.add(draw.choice(places), f"{word}.txt", f"{word} report", kind)
        holders = [each for each in wiki.pieces if each.type in ("page", "blogpost", "folder")]
        for piece in draw.sample(holders, len(holders) // 2):
            piece.restricted_to = draw.sample(users + groups, draw.choice([0, 0, 2, 5]))
        for piece in draw.sample(branches, 3):
            place = draw.choice(spaces + [each for each in branches if piece not in each.line and each in wiki.pieces])
            piece.parent, piece.own_space = (None, place) if isinstance(place, Space) else (place, None)
        wiki.remove(draw.choice(wiki.pieces[-8:]))
        report = index(public=True)
        assert (report.problem, dict(report.failures)) == ("", {})
        indexed, counts = [each for each in wiki.pieces if each.type != "folder"], set()
        for user in users:
            expected = {each.text.split()[0] for each in indexed if may_read(user, each)}
            assert documents(workspace, viewer_of(user)).keys() == expected, user
            assert workspace.search("report", viewer=viewer_of(user), collapse=False).total == len(expected)
            counts.add(len(expected))
        assert len(counts) > 1
        assert documents(workspace, VISITOR) == documents(workspace, Viewer.signed_in("stranger")) == {}


@pytest.mark.parametrize("failing", ["^$", "comment,attachment"])
def test_a_restriction_on_an_ancestor_reaches_all_below_even_if_the_listing_breaks_off(workspace, wiki, index, failing):
    top = wiki.add(wiki.hr, "Top", "top")
    page = wiki.add(wiki.add(top, "Middle", "middle", restricted_to=[wiki.staff]), "Page", "albatross")
    wiki.add(page, "Re: Page", "barracuda", "comment")
    wiki.add(page, "a 100%.txt", "cormorant", "attachment")
    index()
    assert found(workspace, viewer=viewer_of(wiki.bob)) == [1, 1, 1]
    top.restricted_to, wiki.faults = [wiki.ann], {failing: 500}
    sync(workspace, permissions_only=True)
    assert found(workspace, viewer=viewer_of(wiki.bob)) == [0, 0, 0]
    assert found(workspace, viewer=viewer_of(wiki.ann)) == [1, 1, 1]


def test_a_restriction_reaches_pages_that_the_listing_broke_off_before(workspace, wiki, index):
    top = wiki.add(wiki.hr, "Top", "top")
    if wiki.is_cloud:
        top.parent = wiki.add(wiki.hr, "Folder", type="folder")
        top = top.parent
    page = wiki.add(wiki.add(top, "Middle", "middle"), "Page", "albatross")
    wiki.add(page, "Re: Page", "barracuda", "comment")
    wiki.add(wiki.hr, "Elsewhere", "cormorant")
    index()
    top.restricted_to, wiki.page_size, wiki.faults = [wiki.ann], 1, {"/content/search.*(cursor|start)=1": 502}
    for _ in range(2):
        assert sync(workspace, permissions_only=True).failures
        assert found(workspace, viewer=viewer_of(wiki.bob)) == [0, 0, 1]
        assert found(workspace, viewer=viewer_of(wiki.ann)) == [1, 1, 1]
    top.restricted_to, wiki.faults = [], {}
    assert sync(workspace).failures == {}
    assert found(workspace, viewer=viewer_of(wiki.bob)) == [1, 1, 1]


@CLOUD
def test_a_guest_enters_a_space_by_name_and_never_through_a_group(workspace, wiki, index):
    wiki.staff.members.append(guest := wiki.user("gil", "guest"))
    wiki.add(wiki.hr, "Page", "albatross")
    wiki.add(wiki.space("IT", guest, wiki.staff), "Page", "barracuda", restricted_to=[wiki.staff])
    index()
    assert readers(workspace, wiki, "albatross") == ["ann", "bob"]
    assert readers(workspace, wiki, "barracuda") == ["ann", "bob", "gil"]


def test_a_deactivated_account_finds_nothing_though_it_is_still_in_its_groups(workspace, wiki, index):
    wiki.bob.standing, wiki.hr.readers = "deactivated", [ANONYMOUS, wiki.bob]
    wiki.add(wiki.hr, "Page", "albatross")
    index()
    assert readers(workspace, wiki, "albatross") == ["ann"]


@CLOUD
def test_once_a_site_has_gone_over_to_roles_they_alone_count(workspace, wiki, index):
    wiki.role_mode, wiki.hr.readers, wiki.hr.former_readers = "ROLES", [wiki.ann], [wiki.staff]
    wiki.add(wiki.hr, "Page", "albatross")
    assert (index().notes, readers(workspace, wiki, "albatross")) == ([], ["ann"])
    for refused in ("/role-assignments", "/role-assignments|/space-role-mode"):
        wiki.faults = {refused: 403}
        assert "HR (Confluence answered 403" in " ".join(sync(workspace).notes)
        assert readers(workspace, wiki, "albatross") == []


@CLOUD
@pytest.mark.parametrize("status", [401, 403, 501])
def test_a_site_that_does_not_tell_its_role_mode_is_read_all_the_same(workspace, wiki, index, status):
    wiki.add(wiki.hr, "Page", "albatross")
    wiki.faults = {"/space-role-mode": status, "/role-assignments": 501}
    assert (index().failures, readers(workspace, wiki, "albatross")) == ({}, ["ann", "bob"])
    wiki.role_mode, wiki.hr.readers, wiki.hr.former_readers = "ROLES", [wiki.ann], [wiki.staff]
    del wiki.faults["/role-assignments"]
    assert "read:configuration:confluence" in " ".join(sync(workspace).notes)
    assert readers(workspace, wiki, "albatross") == ["ann"]


@DATA_CENTER
def test_accounts_that_the_list_of_users_misses_are_found_through_their_groups(workspace, wiki, index):
    wiki.staff.members.append(wiki.user("old", "deactivated"))
    wiki.unlisted = wiki.users[1:]
    wiki.add(wiki.hr, "Page", "albatross")
    assert (index().notes, readers(workspace, wiki, "albatross")) == ([], ["ann", "bob"])


def test_a_page_that_times_out_at_the_gateway_is_halved(workspace, wiki, index):
    for word in WORDS:
        wiki.add(wiki.hr, word, word)
    wiki.page_size, wiki.faults = 2, {"/content/search.*limit=(200|100)": 504}
    assert (index().failures, found(workspace)) == ({}, [1, 1, 1])


def test_throttling_keeps_the_last_members_for_a_day_and_no_longer(workspace, wiki, index, monkeypatch):
    wiki.add(wiki.hr, "Page", "albatross")
    index()
    wiki.faults = {f"group/({wiki.staff.id}|All Staff)/|/profile/bob": 429}
    assert "stay as they were" in " ".join(sync(workspace).notes)
    assert readers(workspace, wiki, "albatross") == ["ann", "bob"]
    monkeypatch.setattr(permission_cache, "KEPT_SECONDS", 0)
    sync(workspace)
    assert readers(workspace, wiki, "albatross") == []


def test_a_lapsed_token_hides_everything_until_it_is_replaced(workspace, wiki, index, monkeypatch):
    wiki.add(wiki.hr, "Page", "albatross")
    index()
    monkeypatch.setenv(SECRET, "lapsed")
    assert sync(workspace, permissions_only=True).problem
    assert (readers(workspace, wiki, "albatross"), found(workspace, "albatross")) == ([], [1])
    monkeypatch.setenv(SECRET, TOKEN)
    assert (sync(workspace).queued, readers(workspace, wiki, "albatross")) == (0, ["ann", "bob"])


@CLOUD
def test_a_token_that_lapses_during_a_sync_hides_everything_and_costs_no_download(workspace, wiki, index, monkeypatch):
    wiki.add(wiki.hr, "Page", "albatross")
    index()
    wiki.add(wiki.hr, "Leave", "barracuda")
    due, fetch = set(), confluence.Confluence.open

    def fetch_and_lapse(*arguments):
        content = fetch(*arguments)
        monkeypatch.setenv(SECRET, "lapsed")
        due.add(NAME)
        return content

    monkeypatch.setattr(confluence.Confluence, "open", fetch_and_lapse)
    monkeypatch.setattr(RefreshSchedule, "due", lambda _: set(due))
    monkeypatch.setattr(RefreshSchedule, "done", lambda _, name: due.discard(name))
    assert "could not be refreshed" in " ".join(sync(workspace).notes)
    assert (readers(workspace, wiki, "albatross"), found(workspace, "albatross")) == ([], [1])
    monkeypatch.setenv(SECRET, TOKEN)
    assert (sync(workspace).queued, readers(workspace, wiki, "albatross")) == (0, ["ann", "bob"])


@CLOUD
def test_a_lapsed_token_also_hides_what_an_interrupted_sync_had_not_published(workspace, wiki, index, monkeypatch):
    wiki.add(wiki.hr, "Page", "albatross")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Publisher, "publish", Mock(side_effect=KeyboardInterrupt))
        index()
    monkeypatch.setenv(SECRET, "lapsed")
    assert sync(workspace).problem
    assert (readers(workspace, wiki, "albatross"), found(workspace, "albatross")) == ([], [1])


@CLOUD
def test_a_pattern_may_have_any_case_a_space_s_new_key_or_a_folder(workspace, wiki, index):
    wiki.hr.alias = "PEOPLE"
    wiki.add(wiki.add(wiki.hr, "Pay", type="folder"), "Page", "albatross")
    wiki.add(wiki.hr, "Leave", "barracuda")
    wiki.add(wiki.space("IT", wiki.staff), "Page", "cormorant")
    index(exclude=["people/pay", "it"])
    assert found(workspace) == [0, 1, 0]


@DATA_CENTER
def test_a_space_is_hidden_once_the_account_is_no_longer_its_administrator(workspace, wiki, index):
    wiki.add(wiki.hr, "Page", "albatross")
    index()
    wiki.faults = {"/permissions": 500}
    assert "lacks Admin on the space" in " ".join(sync(workspace).notes)
    assert (readers(workspace, wiki, "albatross"), found(workspace, "albatross")) == ([], [1])


@CLOUD
def test_a_page_that_has_left_a_space_does_not_keep_its_readers_while_the_search_index_lags(workspace, wiki, index):
    page = wiki.add(wiki.hr, "Page", "albatross")
    index()
    page.own_space, wiki.indexed_in = wiki.space("BOARD", wiki.ann), {page: wiki.hr}
    sync(workspace)
    assert "bob" not in readers(workspace, wiki, "albatross")


@DATA_CENTER
def test_a_search_index_that_is_being_rebuilt_deletes_nothing(workspace, wiki, index):
    wiki.hr.home = wiki.add(wiki.hr, "Home", "albatross")
    index()
    wiki.index_is_empty = True
    assert "being rebuilt" in " ".join(sync(workspace).failures)
    assert readers(workspace, wiki, "albatross") == ["ann", "bob"]


@CLOUD
def test_restrictions_that_a_search_leaves_out_are_asked_for_and_unknown_ones_admit_nobody(workspace, wiki, index):
    folder = wiki.add(wiki.hr, "Folder", type="folder", restricted_to=[wiki.ann])
    wiki.add(wiki.add(folder, "Page", "albatross"), "Re: Page", "barracuda", "comment")
    wiki.add(wiki.hr, "Own", "cormorant", restricted_to=[wiki.ann])
    wiki.left_out, wiki.awkward = {"restrictions.read.restrictions.user"}, True
    index()
    assert found(workspace, viewer=viewer_of(wiki.bob)) == [0, 0, 0]
    for fault in (404, 500, as_json({"operation": "read", "restrictions": {}})):
        wiki.faults = {f"{folder.id}/restriction": fault}
        assert "restrictions cannot be read" in " ".join(sync(workspace).failures)
        assert found(workspace, viewer=viewer_of(wiki.ann)) == [0, 0, 1]
    wiki.faults = {}
    sync(workspace)
    assert found(workspace, viewer=viewer_of(wiki.ann)) == [1, 1, 1]
    wiki.left_out = {"ancestors"}
    sync(workspace)
    assert found(workspace, viewer=viewer_of(wiki.bob)) == [0, 0, 0]


def test_space_permissions_and_groups_that_cannot_be_read_admit_nobody_and_are_reported(workspace, wiki, index):
    wiki.hr.readers += [wiki.ann, "jsm-customers"]
    wiki.add(wiki.hr, "Page", "albatross")
    assert "jsm-customers" in " ".join(index().notes).lower()
    for faults, told, expected in [
        ({"/permissions": 502}, "permissions of the space HR", ["ann", "bob"]),
        ({f"group/({wiki.staff.id}|All Staff)/": 403}, "All Staff", ["ann"]),
        ({"/content/search": 403}, "answered 403", []),
        ({"/permissions": 403}, "HR (Confluence answered 403", []),
        ({}, "", ["ann", "bob"]),
    ]:
        wiki.faults = faults
        report = sync(workspace)
        assert told in " ".join([*report.notes, *report.failures])
        assert readers(workspace, wiki, "albatross") == expected


def test_links_in_every_spelling_lead_to_the_indexed_page_with_their_text(workspace, wiki, index):
    it = wiki.space("IT", wiki.staff)
    it.home = target = wiki.add(it, "VPN & you", "albatross")
    wiki.add(target, "set up.txt", "barracuda", "attachment")
    page = '<ri:page ri:space-key="IT" ri:content-title="VPN &amp; you" />'
    links = [
        f"<ac:link>{page}<ac:plain-text-link-body><![CDATA[remote <access>]]></ac:plain-text-link-body></ac:link>",
        f'<ac:link ac:anchor="top">{page}</ac:link>',
        f"<ac:link>{page}<ac:link-body><b>tunnel</b></ac:link-body></ac:link>",
        '<ac:link><ri:space ri:space-key="IT"/></ac:link>',
        f'<a href="{wiki.base}/spaces/IT/pages/{target.id}/Old+title#part">pasted</a>',
        f'<a href="{wiki.context}/display/IT/VPN+%26+you">displayed</a>',
        f'<ac:link><ri:attachment ri:filename="set up.txt">{page}</ri:attachment></ac:link>',
    ]
    wiki.add(wiki.hr, "Links", "cormorant " + " ".join(links))
    index()
    indexed = documents(workspace)
    texts = ["remote <access>", "VPN & you", "tunnel", "IT", "pasted", "displayed"]
    expected = [(indexed["albatross"].url, text) for text in texts] + [(indexed["barracuda"].url, "set up.txt")]
    assert [tuple(link) for link in indexed["cormorant"].links] == expected
    target.name, target.version = "Renamed", 2
    sync(workspace)
    assert {hit.title for hit in workspace.search("tunnel").hits} == {"Links", "Renamed"}


def test_a_short_link_holds_the_id_of_its_page():
    addresses = Addresses("https://wiki.example.org")
    assert addresses.of_href("https://wiki.example.org/x/AQAB") == addresses.of_page("65537")
    assert addresses.of_href("https://other.example.org/x/AQAB") == "https://other.example.org/x/AQAB"


def test_a_page_has_its_text_editors_and_labels_but_not_its_macros_settings(workspace, wiki, index):
    mention = f'ri:account-id="712020:{wiki.bob.id}"' if wiki.is_cloud else f'ri:userkey="8a7f{wiki.bob.id}"'
    text = (
        f"<p>albatross&nbsp;by <ac:link><ri:user {mention}/></ac:link> on "
        '<time datetime="2024-01-02" /></p><h2>Steps</h2>'
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">bash</ac:parameter>'
        '<ac:parameter ac:name="title">Example</ac:parameter>'
        "<ac:plain-text-body><![CDATA[a <b> && c]]></ac:plain-text-body></ac:structured-macro>"
        '<ac:structured-macro ac:name="include"><ac:parameter ac:name=""><ac:link>'
        '<ri:page ri:content-title="Layoffs"/></ac:link></ac:parameter></ac:structured-macro>'
        "<ac:task-list><ac:task><ac:task-id>7</ac:task-id><ac:task-status>incomplete</ac:task-status>"
        "<ac:task-body>Sign</ac:task-body></ac:task></ac:task-list>"
    )
    page = wiki.add(wiki.hr, "Leave", text, editors=[wiki.ann, wiki.bob], labels=["global:policy", "my:private"])
    wiki.add(page, "Re: Leave", "<p>barracuda</p>", "comment", editors=[wiki.bob])
    wiki.add(page, "form.txt", "cormorant", "attachment", editors=[wiki.bob])
    index()
    leave, comment, form = map(documents(workspace).get, ("albatross", "barracuda", "cormorant"))
    assert " ".join(leave.text.split()) == "albatross by Bob on 2024-01-02 Steps Example a <b> && c ☐ Sign"
    assert (leave.title, leave.subject, leave.date, form.date) == ("Leave", "policy", 1714979289, 1714979289)
    assert leave.people == [Contributor("Ann", "ann@example.org"), Contributor("Bob", "bob@example.org", "editor")]
    assert comment.people == form.people == [Contributor("Bob", "bob@example.org")]
    assert comment.url.startswith(f"{leave.url}&focusedCommentId=")
    assert [each.headers["Authorization"] for each in wiki.media.requests] == [None] * wiki.is_cloud


def test_throttling_and_awkward_pages_lose_nothing(wiki, index):
    wiki.page_size, wiki.awkward, wiki.throttle_every = 2, True, 9
    for number in range(7):
        wiki.add(wiki.hr, f"Page {number}", f"albatross {number}")
    report = index()
    assert (report.problem, report.failures, report.documents, wiki.throttled > 1) == ("", {}, 7, True)


@CLOUD
def test_a_list_that_never_ends_is_given_up(wiki, index):
    wiki.faults = {"/spaces[?]": as_json({"results": [], "_links": {"next": "/wiki/api/v2/spaces?cursor=again"}})}
    assert "circle" in index().problem


@CLOUD
@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")])
def test_an_account_that_hides_its_address_is_reported_and_linked_by_a_file(
    workspace, wiki, index, tmp_path, delimiter, encoding
):
    wiki.bob.hides_address = True
    wiki.add(wiki.hr, "Page", "albatross")
    assert "Bob" in " ".join(index().notes)
    assert readers(workspace, wiki, "albatross") == ["ann"]
    rows = [["User id", "User name", "email"], [f"712020:{wiki.bob.id}", '"Bob, Sr"', " BOB@example.org"], []]
    (path := tmp_path / "users.csv").write_bytes("\r\n".join(map(delimiter.join, rows)).encode(encoding))
    assert index(accounts_file=str(path)).notes == []
    assert readers(workspace, wiki, "albatross") == ["ann", "bob"]
    path.write_text("name,mail\n")
    assert "`User id` and `email`" in sync(workspace).problem


@DATA_CENTER
def test_a_user_name_counts_only_if_the_owner_says_so_and_a_shared_address_never(workspace, wiki, index):
    wiki.add(wiki.hr, "Page", "albatross")
    wiki.user("Bob")
    index()
    assert found(workspace, "albatross", viewer=Viewer.signed_in("ann")) == [0]
    assert readers(workspace, wiki, "albatross") == ["ann"]
    index(same_logins=True)
    assert found(workspace, "albatross", viewer=Viewer.signed_in("ann")) == [1]


@CLOUD
def test_the_settings_choose_spaces_and_branches(workspace, wiki, index):
    wiki.add(wiki.add(wiki.hr, "Old", "old"), "Page", "albatross")
    wiki.add(wiki.hr, "New", "barracuda")
    wiki.add(wiki.space("IT", wiki.staff), "Page", "cormorant")
    assert "NONE" in " ".join(index(spaces=["hr", "none"], exclude=["HR/Old"]).notes)
    assert found(workspace) == [0, 1, 0]


def test_doctor_names_what_the_account_may_not_read_and_a_users_groups(workspace, wiki, monkeypatch):
    wiki.add(wiki.hr, "Page", "albatross")
    wiki.add(wiki.hr, "Own", "barracuda", restricted_to=[wiki.ann])
    workspace.index(wiki.target, name=NAME, options=wiki.options)

    def complaints():
        [section] = examine(workspace, NAME)
        return {check.subject for check in section.checks if check.state == "failed"}

    assert complaints() == set()
    _, user = examine(workspace, NAME, "bob@example.org")
    assert user.checks[-1].detail == f"reads 1 of 2, as All Staff, {'confluence-users, ' * wiki.is_cloud}licensed users"
    for pattern, subject in {"/permissions": "permissions", "/group": "accounts", "/spaces?[?]": "spaces"}.items():
        wiki.faults = {pattern: 403}
        assert complaints() == {subject}
    monkeypatch.setenv(SECRET, "lapsed")
    assert complaints() == {"sign-in"}


@pytest.mark.parametrize(
    ("typed", "base", "spaces"),
    [
        ("https://acme.atlassian.net/wiki", "https://acme.atlassian.net/wiki", []),
        ("https://acme.atlassian.net/wiki/home", "https://acme.atlassian.net/wiki", []),
        ("confluence+https://acme.atlassian.net", "https://acme.atlassian.net/wiki", []),
        ("https://acme.atlassian.net/wiki/spaces/HR/pages/1/Leave?x=1", "https://acme.atlassian.net/wiki", ["HR"]),
        ("confluence+https://wiki.example.org/", "https://wiki.example.org", []),
        ("confluence+https://example.org/confluence/dashboard.action#all", "https://example.org/confluence", []),
        ("confluence+https://example.org:8443/c/display/~ann/Home", "https://example.org:8443/c", ["~ann"]),
    ],
)
def test_an_address_from_a_browser_stands_for_its_space_or_site(typed, base, spaces):
    kind, settings = recognise(typed)
    assert (kind, settings.base, settings.named_spaces) == ("confluence", base, spaces)
    assert settings.is_cloud == ("atlassian" in base)
    assert recognise(settings.target)[1] == settings
