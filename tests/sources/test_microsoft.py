"""Microsoft 365, against fakes of Entra, Graph and SharePoint."""

import random
import shutil
import sys

import pytest

from findry.access.viewers import ANONYMOUS, Viewer
from findry.administration.doctor import examine
from findry.errors import Cause, UsageError
from findry.model import Contributor
from findry.sources import pace
from findry.sources.hosted import permission_cache
from findry.sources.kinds import recognise
from findry.sources.microsoft import allowance, collection
from tests.sources.contract import NAME, SECRET, WORDS, found, sync
from tests.support.cloud import as_json
from tests.support.microsoft import CLIENT_SECRET, Microsoft, error, key_pair
from tests.support.site import Reply, redirect
from tests.support.tenant import EVERYONE, LEVELS, STAFF, Folder, Group, Message, OwnersOf, SiteGroup, User


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    with Microsoft(tmp_path) as running:
        monkeypatch.setenv(SECRET, running.certificate)
        monkeypatch.setattr(pace, "LONGEST_GAP", 0.005)
        running.options["certificate"] = f"env:{SECRET}"
        running.ann, running.bob = running.user("ann", mailbox=True), running.user("bob", mailbox=True)
        running.hr = running.web("/sites/hr", {STAFF: "read"})
        running.files, running.is_busy = running.hr.documents, True
        yield running


@pytest.fixture
def index(workspace, cloud):
    return lambda public=False, **more: workspace.index(
        cloud.target, name=NAME, public=public, options=cloud.options | more
    )[0]


def by_address(user):
    return Viewer.signed_in(user.name, f"user:{user.mail.lower()}")


def by_entra(user):
    return Viewer.signed_in("oidc:someone", f"entra:{user.id}")


def readers(workspace, cloud, word):
    return [user.name for user in cloud.users if found(workspace, word, viewer=by_address(user)) == [1]]


def seen(workspace, viewer):
    return {document.text.split()[0] for _, document in workspace.view(viewer).documents()}


@pytest.mark.parametrize("seed", range(2))
def test_everyone_finds_just_what_sharepoint_would_open_through_random_changes(workspace, cloud, index, seed):
    draw = random.Random(seed)
    cloud.page_size, cloud.awkward, cloud.is_busy = 7, seed % 2, False
    users = [
        *cloud.users,
        cloud.user("cy"),
        cloud.user("di", has_type=False),
        cloud.user("gil", guest=True, has_type=seed),
        cloud.user("old", enabled=False),
    ]
    groups = [cloud.group(f"g{number}", owners=draw.sample(users, number % 2)) for number in range(4)]
    outsiders = [*users, *groups, OwnersOf(groups[1]), STAFF, EVERYONE, "c:0t.c|adfs|finance"]
    cloud.web("/sites/hr/pay", parent=cloud.hr)
    cloud.web("/personal/cy", administrators=[users[2]])
    site_groups = {web: [SiteGroup("Members"), SiteGroup("SharingLinks.1.OrganizationView.2")] for web in cloud.webs}
    libraries = [(web, web.documents) for web in cloud.webs] + [(cloud.hr, cloud.hr.pages)]

    def grants(web):
        return {
            who: draw.choice(list(LEVELS))
            for who in draw.sample(outsiders + site_groups[web.top] * 3, draw.randrange(4))
        }

    for round_ in range(3):
        for group in groups:
            group.members = draw.sample(users + groups, 2)
        for group in (each for web in cloud.webs for each in site_groups[web]):
            group.members = draw.sample(outsiders, 2)
        for web, library in libraries:
            web.grants, library.grants = grants(web), draw.choice([None, grants(web)])
            web.restricted_to, web.admits_guests = draw.choice([None, None, groups[:2]]), draw.random() < 0.7
            library.drafts_for = draw.choice(["readers", "editors", "approvers"])
            library.own_items_only = draw.random() < 0.1
            folders = [None, *(node for node in library.nodes if node.text is None)]
            folders.append(library.add(f"Folder {round_}", parent=draw.choice(folders)))
            for number in range(4):
                word = f"w{library.id[:8]}x{round_}x{number}"
                library.add(f"{word}.txt", f"{word} report", parent=draw.choice(folders), is_draft=draw.random() < 0.2)
            for node in draw.sample(library.nodes, len(library.nodes) // 2):
                node.grants = draw.choice([None, grants(web), grants(web)])
                node.parent = draw.choice([each for each in folders if not each or node not in each.line])
            if round_:
                library.remove(draw.choice(library.nodes))
        report = index(public=True)
        assert (report.problem, dict(report.failures)) == ("", {})
        for user in users:
            expected = {node.text.split()[0] for node in cloud.readable(user)}
            for viewer in (by_address(user), by_entra(user)):
                assert seen(workspace, viewer) == expected, user
                assert workspace.search("report", viewer=viewer, collapse=False).total == len(expected)
        assert seen(workspace, ANONYMOUS) == seen(workspace, Viewer.signed_in("stranger")) == set()
        assert any(cloud.readable(user) for user in users)


def test_guests_are_not_staff_and_a_sharing_link_admits_only_those_who_have_it(workspace, cloud, index):
    guest = cloud.user("gil", guest=True)
    link = SiteGroup("SharingLinks.1.OrganizationView.2")
    anyone = SiteGroup("SharingLinks.1.AnonymousView.3", ["i:0#.f|membership|urn%3aspo%3aanon#1f"])
    cloud.files.add("staff.txt", "albatross")
    cloud.files.add("all.txt", "barracuda", grants={EVERYONE: "read"})
    cloud.files.add(
        "linked.txt", "cormorant", grants={cloud.ann: "edit", link: "read", anyone: "read", STAFF: "limited"}
    )
    assert index().notes == []
    assert readers(workspace, cloud, "albatross") == ["ann", "bob"]
    assert readers(workspace, cloud, "barracuda") == ["ann", "bob"]
    assert readers(workspace, cloud, "cormorant") == ["ann"]
    link.members.append(guest)
    assert sync(workspace).queued == 0
    assert readers(workspace, cloud, "cormorant") == ["ann", "gil"]
    index(guests_in_everyone=True)
    assert [readers(workspace, cloud, each) for each in ("albatross", "barracuda")] == [
        ["ann", "bob"],
        ["ann", "bob", "gil"],
    ]
    cloud.hr.admits_guests = False
    sync(workspace, permissions_only=True)
    assert found(workspace, viewer=by_address(guest)) == [0, 0, 0]


def test_where_people_read_only_their_own_items_a_site_s_members_do_not_read_all(workspace, cloud, index):
    cloud.files.grants, cloud.files.own_items_only = {cloud.ann: "full", cloud.bob: "edit"}, True
    cloud.files.add("appraisal.txt", "albatross")
    index()
    assert readers(workspace, cloud, "albatross") == ["ann"]


def test_a_login_or_address_that_passes_to_someone_else_brings_no_rights(workspace, cloud, index):
    cloud.files.add("old.txt", "albatross", grants={User("ann"): "read"})
    cloud.files.add("own.txt", "barracuda", grants={cloud.bob: "read"})
    cloud.user("Bob")
    index()
    assert found(workspace, "albatross", viewer=by_address(cloud.ann)) == [0]
    assert found(workspace, "barracuda", viewer=by_address(cloud.bob)) == [0]
    assert found(workspace, "barracuda", viewer=by_entra(cloud.bob)) == [1]


def test_what_cannot_be_interpreted_or_listed_admits_nobody_and_is_reported(workspace, cloud, index):
    team, gone = cloud.group("team", cloud.bob), Group("deleted", [cloud.bob])
    node = cloud.files.add(
        "a.txt", "albatross", grants={team: "read", gone: "read", "c:0t.c|adfs|pay": "read", cloud.ann: "read"}
    )
    notes = " ".join(index().notes)
    assert "adfs|pay" in notes and gone.id in notes
    assert readers(workspace, cloud, "albatross") == ["ann", "bob"]
    cloud.faults = {team.id: 403}
    assert team.id in " ".join(sync(workspace).notes)
    assert readers(workspace, cloud, "albatross") == ["ann"]
    for fault in (401, as_json({"value": [{"PrincipalId": 1}]})):
        cloud.faults = {rf"items\({node.number}\)": fault}
        assert "permissions cannot be read" in " ".join(sync(workspace).failures)
        assert readers(workspace, cloud, "albatross") == []
        cloud.faults = {}
        sync(workspace)
        assert readers(workspace, cloud, "albatross") == ["ann", "bob"]


@pytest.mark.parametrize("refused", ["/roleassignments", "/drives[?]", "/siteusers", "/root/delta|/items[?]"])
def test_a_site_that_shuts_the_app_out_is_hidden_until_it_lets_it_in_again(workspace, cloud, index, refused):
    cloud.files.add("a.txt", "albatross")
    index()
    cloud.faults = {refused: 403 if "drives" in refused else 401}
    assert sync(workspace).failures
    assert (readers(workspace, cloud, "albatross"), found(workspace, "albatross")) == ([], [1])
    cloud.faults = {}
    sync(workspace)
    assert readers(workspace, cloud, "albatross") == ["ann", "bob"]


def test_a_quiet_site_that_closes_is_hidden_at_the_next_refresh(workspace, cloud, index):
    cloud.is_busy = False
    cloud.files.add("a.txt", "albatross")
    index()
    cloud.hr.is_closed = True
    assert sync(workspace, permissions_only=True).failures
    assert readers(workspace, cloud, "albatross") == []


@pytest.mark.parametrize("refusal", ["certificate", "/users[?]", "/sites/127.0.0.1:"])
def test_a_tenant_that_shuts_the_app_out_is_hidden_and_comes_back_without_a_download(workspace, cloud, index, refusal):
    cloud.files.add("a.txt", "albatross")
    index(sites=[cloud.sharepoint.url("/sites/hr")])
    cloud.faults = {refusal: 403}
    cloud.certificate = key_pair("loopback" if refusal == "certificate" else "app")
    assert sync(workspace, permissions_only=True).problem
    assert (readers(workspace, cloud, "albatross"), found(workspace, "albatross")) == ([], [1])
    cloud.faults, cloud.certificate = {}, key_pair("app")
    assert (sync(workspace).queued, readers(workspace, cloud, "albatross")) == (0, ["ann", "bob"])


def test_a_refusal_hides_even_if_the_cache_is_lost_and_a_throttled_sign_in_does_not(workspace, cloud, index):
    cloud.files.add("a.txt", "albatross")
    index()
    shutil.rmtree(next(workspace.layout.root.rglob("drive-*")).parent)
    for faults, expected in [({"/token": 429}, ["ann", "bob"]), ({"/users[?]": 403}, [])]:
        cloud.faults = faults
        assert sync(workspace).problem
        assert readers(workspace, cloud, "albatross") == expected


@pytest.mark.parametrize("throttled", ["/transitiveMembers", "/sitegroups", "/_api/site", r"items\(\d+\)/role"])
def test_throttling_keeps_the_last_readers_for_a_day_and_no_longer(workspace, cloud, index, monkeypatch, throttled):
    cloud.files.add("a.txt", "albatross", grants={SiteGroup("Members", [cloud.group("team", cloud.ann)]): "read"})
    index()
    cloud.faults = {throttled: 429}
    assert "stay as they were" in " ".join(sync(workspace).notes)
    assert readers(workspace, cloud, "albatross") == ["ann"]
    monkeypatch.setattr(permission_cache, "KEPT_SECONDS", 0)
    sync(workspace)
    assert readers(workspace, cloud, "albatross") == []


def test_a_file_that_stops_inheriting_is_hidden_while_its_own_permissions_are_throttled(workspace, cloud, index):
    node = cloud.files.add("a.txt", "albatross")
    index()
    node.grants, cloud.faults = {cloud.ann: "read"}, {r"items\(\d+\)/role": 429}
    sync(workspace, permissions_only=True)
    assert readers(workspace, cloud, "albatross") == []


def test_restricted_access_control_admits_only_its_groups(workspace, cloud, index):
    cloud.files.add("a.txt", "albatross")
    index()
    for groups, expected in [([cloud.group("board", cloud.ann)], ["ann"]), ([], []), (None, ["ann", "bob"])]:
        cloud.hr.restricted_to = groups
        assert ("admit nobody" in " ".join(sync(workspace).notes)) == (groups == [])
        assert readers(workspace, cloud, "albatross") == expected


def test_what_sharepoint_keeps_out_of_its_own_search_goes_and_comes_back(workspace, cloud, index):
    cloud.is_busy = False
    cloud.files.add("a.txt", "albatross")
    cloud.hr.pages.add("b.aspx", "barracuda")
    cloud.web("/contentstorage/CSP_1", {STAFF: "read"}).documents.add("c.txt", "cormorant")
    index()
    for thing, name, value, expected in [
        (cloud.hr, "discoverable", False, [0, 0, 0]),
        (cloud.hr, "no_crawl", True, [0, 0, 0]),
        (cloud.hr.pages, "no_crawl", True, [1, 0, 0]),
        (cloud.files, "hidden", True, [0, 1, 0]),
        (cloud.files, "template", 1310, [0, 1, 0]),
    ]:
        before = getattr(thing, name)
        setattr(thing, name, value)
        report = sync(workspace)
        assert (report.problem, report.failures, report.excluded, found(workspace)) == ("", {}, 1, expected), name
        path = "/sites/hr" if thing is cloud.hr else f"/sites/hr/{thing.name}".replace(" ", "%20")
        assert [bool(verdict.reason) for verdict in workspace.why(cloud.sharepoint.url(path))] == [True]
        setattr(thing, name, before)
    sync(workspace)
    assert found(workspace) == [1, 1, 0]


def test_a_page_with_a_corrupt_canvas_is_found_by_its_title_and_description(workspace, cloud, index):
    cloud.hr.pages.add("Leave.aspx", "albatross", is_corrupt=True)
    report = index()
    assert (report.failures, "Leave.aspx" in " ".join(report.notes)) == ({}, True)
    assert found(workspace, "leave", "sabbaticals", viewer=by_address(cloud.ann)) == [1, 1]


def test_a_refresh_costs_one_request_for_each_quiet_site_and_misses_no_change(workspace, cloud, index, monkeypatch):
    cloud.is_busy, team = False, cloud.group("team", cloud.ann, cloud.bob)
    drives = [cloud.web(f"/personal/{name}", {team: "read"}).documents for name in "abc"]
    nodes = [drive.add("a.txt", word) for drive, word in zip(drives, WORDS, strict=True)]
    index()

    def refresh():
        cloud.forget_requests()
        sync(workspace, permissions_only=True)
        return [each for each in cloud.asked("") if allowance.cost(each.target) and "getAllSites" not in each.path]

    quiet = refresh()
    assert len(quiet) == len(cloud.webs)
    assert {each.headers["User-Agent"].partition("/")[0] for each in quiet} == {"ISV|Findry|Findry"}
    nodes[0].grants = {cloud.ann: "read"}
    team.members.remove(cloud.ann)
    refresh()
    assert [found(workspace, viewer=by_address(each)) for each in (cloud.ann, cloud.bob)] == [[0, 0, 0], [0, 1, 1]]
    assert len(refresh()) == len(cloud.webs)
    monkeypatch.setattr(collection, "TRUSTED_SECONDS", 0)
    whole = sum(
        allowance.cost(each.target) for each in refresh() if "personal/c" in each.path or drives[2].id in each.path
    )
    # A day of refreshes and hourly syncs for 1,000 OneDrives, with four whole readings, fits the smallest tenant.
    daily = 1000 * ((144 + 24) * allowance.cost(quiet[0].target) + 4 * whole)
    assert whole > 10 and daily < 0.4 * allowance.daily_units(1000)


def test_requests_to_sharepoint_keep_to_the_allowance(cloud, index):
    cloud.files.add("a.txt", "albatross")
    index(daily_units=(daily := 140_000))
    asked = sorted((each.time, allowance.cost(each.target)) for each in cloud.asked(""))
    _, minute = allowance.limits(daily)
    assert (
        minute.burst
        < sum(units for _, units in asked)
        <= minute.burst + minute.per_second * (asked[-1][0] - asked[0][0])
    )


def test_a_restriction_on_a_folder_applies_even_while_the_delta_query_fails(workspace, cloud, index):
    top = cloud.files.add("Top")
    cloud.files.add("a.txt", "albatross", parent=cloud.files.add("Below", parent=top))
    index()
    top.grants, cloud.faults = {cloud.ann: "read"}, {"/root/delta": 500}
    assert sync(workspace, permissions_only=True).failures
    assert readers(workspace, cloud, "albatross") == ["ann"]


def test_only_changes_are_fetched_and_an_expired_link_or_lost_cache_brings_a_full_listing(workspace, cloud, index):
    nodes = [cloud.files.add(f"{word}.txt", word) for word in ("albatross", "barracuda", "cormorant")]
    index()
    cloud.forget_requests()
    sync(workspace)
    assert ["token" in each.query for each in cloud.asked("/root/delta")] == [True]
    cloud.snapshots.clear()
    cloud.files.remove(nodes[0])
    assert (sync(workspace).failures, found(workspace)) == ({}, [0, 1, 1])
    shutil.rmtree(next(workspace.layout.root.rglob("drive-*")).parent)
    cloud.files.remove(nodes[1])
    assert (sync(workspace).failures, found(workspace)) == ({}, [0, 0, 1])
    assert not cloud.asked("/content")


def test_a_renamed_folder_moves_its_files_and_odd_names_make_links_that_open(workspace, cloud, index):
    folder = cloud.files.add("Old")
    cloud.files.add("50% #1 résumé.txt", "albatross", parent=folder, author=cloud.ann)
    index()
    folder.name = "New"
    sync(workspace)
    [(_, document)] = workspace.view(by_address(cloud.bob)).documents()
    assert document.url == cloud.sharepoint.url("/sites/hr/Shared%20Documents/New/50%25%20%231%20r%C3%A9sum%C3%A9.txt")
    assert (document.people, document.date) == ([Contributor("Ann", cloud.ann.mail)], 1714979289)


def test_a_page_has_its_title_web_parts_and_links(workspace, cloud, index):
    cloud.files.add("form.txt", "barracuda")
    cloud.hr.pages.add("Leave.aspx", 'albatross <a href="/sites/hr/Shared Documents/form.txt">sabbatical</a>')
    index()
    assert [hit.title for hit in workspace.search('"quick links"').hits] == ["Leave"]
    assert any(
        hit.url.endswith("form.txt") and "barracuda" in hit.snippet for hit in workspace.search("sabbatical").hits
    )


@pytest.mark.parametrize("library", ["pages", "documents"])
def test_a_draft_is_for_editors_even_if_it_is_made_during_a_sync(workspace, cloud, index, library):
    cloud.hr.grants[cloud.ann], cloud.files.drafts_for = "edit", "editors"
    node = getattr(cloud.hr, library).add("leave.txt", "albatross")

    def edit_on_opening(request):
        if node.id in request.path or node.unique_id in request.path:
            node.text, node.is_draft = "cormorant", True

    cloud.graph.guard = edit_on_opening
    assert (bool(index().failures), found(workspace)) == (True, [0, 0, 0])
    sync(workspace)
    assert readers(workspace, cloud, "cormorant") == ["ann"]


def test_throttling_expired_tokens_and_awkward_pages_lose_nothing(workspace, cloud, index):
    cloud.page_size, cloud.awkward, cloud.throttle_every = 2, True, 17
    for number in range(6):
        cloud.files.add(f"{number}.txt", f"albatross {number}")
    cloud.ann.folders["Inbox"].messages += [Message(f"Note {number}", "barracuda") for number in range(5)]
    expired = []

    def expire(request):
        if request.path.endswith("/content") and not expired:
            expired.append(cloud.tokens.clear())

    cloud.graph.guard = expire
    report = index(mail_group=cloud.group("mail", cloud.ann).id)
    assert (report.problem, report.failures, report.documents) == ("", {}, 11)
    assert cloud.throttled > 2
    assert cloud.issued == 3, "one for each service, and one renewal for all threads"


def test_a_token_goes_only_to_the_service_that_it_is_for(workspace, cloud, index):
    cloud.files.add("a.txt", "albatross")
    index()
    assert [each.headers["Authorization"] for each in cloud.asked("download.aspx")] == [None]
    assert not any("PRIVATE" in each.body.decode() for each in cloud.login.requests)
    cloud.faults = {"/drives[?]": as_json({"value": [], "@odata.nextLink": cloud.sharepoint.url("/elsewhere")})}
    assert "another server" in " ".join(sync(workspace).failures)
    assert not cloud.asked("elsewhere")


@pytest.mark.parametrize(
    ("pattern", "reply", "cause"),
    [
        ("/root/delta", as_json({"value": []}), "without a delta link"),
        ("/root/delta", as_json({}), "not as documented"),
        ("/root/delta", Reply("<html>Maintenance"), "did not answer in JSON"),
        ("/content", redirect("content"), "more than 5 times"),
    ],
)
def test_a_broken_reply_is_named_and_deletes_nothing(workspace, cloud, index, pattern, reply, cause):
    node = cloud.files.add("a.txt", "albatross")
    index()
    node.revision += 1
    cloud.faults = {pattern: reply}
    assert cause in " ".join(sync(workspace).failures)
    assert readers(workspace, cloud, "albatross") == ["ann", "bob"]


def test_the_settings_choose_sites_onedrives_and_paths(workspace, cloud, index):
    cloud.web("/sites/hr/pay", parent=cloud.hr).documents.add("a.txt", "albatross")
    cloud.web("/personal/ann").documents.add("b.txt", "barracuda")
    cloud.web("/sites/it").documents.add("c.txt", "cormorant")
    for options, expected in [
        ({}, [1, 1, 1]),
        ({"onedrive": False}, [1, 0, 1]),
        ({"exclude": ["sites/hr", "c.*"], "onedrive": True}, [0, 1, 0]),
        ({"exclude": ["Sites/HR/Pay", "/PERSONAL/ann/"]}, [0, 0, 1]),
        ({"exclude": ["https://contoso.sharepoint.com/sites/IT/Shared%20Documents"]}, [1, 1, 0]),
        (
            {"exclude": [], "sites": [cloud.sharepoint.url("/sites/gone"), cloud.sharepoint.url("/sites/hr/")]},
            [1, 0, 0],
        ),
    ]:
        assert (index(**options).problem, found(workspace)) == ("", expected)


def test_mail_is_for_its_owner_and_a_shared_mailbox_for_those_who_are_named(workspace, cloud, index):
    shared = cloud.user("support", enabled=False, mailbox=True)
    cloud.group("mail", cloud.ann, cloud.group("inner", shared), cloud.user("cy"))
    cloud.ann.folders["Inbox/Old"] = Folder("Inbox/Old", [Message("One", "albatross")])
    shared.folders["Inbox"].messages.append(Message("Two", "barracuda"))
    for outside in (cloud.bob.folders["Inbox"], cloud.ann.folders["Junk Email"], cloud.ann.folders["Deleted Items"]):
        outside.messages.append(Message("Three", "cormorant"))
    notes = " ".join(index(mail_group="mail@contoso.example").notes)
    assert "support@contoso.example" in notes and "cy@contoso.example" in notes
    assert (found(workspace), readers(workspace, cloud, "albatross")) == ([1, 1, 0], ["ann"])
    assert readers(workspace, cloud, "barracuda") == []
    cloud.faults = {"/messages/delta": 500}
    index(mailbox_readers={"Support@contoso.example": [cloud.bob.mail]})
    cloud.faults = {}
    sync(workspace)
    assert readers(workspace, cloud, "barracuda") == ["bob"]
    # Those readers are named in the settings, and not through the tenant's groups.
    cloud.faults = {"/users[?]": 403}
    assert (sync(workspace).cause, readers(workspace, cloud, "barracuda")) == (Cause.DENIED, [])


@pytest.mark.parametrize("expiry", [None, error(400, "SyncStateNotFound")])
def test_reading_or_filing_mail_fetches_nothing_and_what_goes_while_a_link_is_expired_goes(
    workspace, cloud, index, expiry
):
    cloud.awkward = True
    inbox, archive = cloud.ann.folders["Inbox"], cloud.ann.folders.setdefault("Archive", Folder("Archive"))
    inbox.messages += [Message(word, word) for word in ("albatross", "barracuda", "cormorant")]
    index(mail_group=cloud.group("mail", cloud.ann).id)
    inbox.messages[0].is_read = True
    archive.messages.append(inbox.messages.pop())
    assert (sync(workspace).queued, found(workspace)) == (0, [1, 1, 1])
    inbox.messages.pop()
    cloud.snapshots.clear()
    cloud.faults = {"messages/delta(?!.*state=).*[&?]token=": expiry} if expiry else {}
    assert (sync(workspace).failures, found(workspace)) == ({}, [1, 0, 1])
    del cloud.ann.folders["Archive"]
    sync(workspace)
    assert found(workspace) == [1, 0, 0]


@pytest.mark.parametrize(
    ("options", "secret", "cause"),
    [
        ({"certificate": ""}, "", "--set certificate="),
        ({"certificate": "", "client_secret": f"env:{SECRET}"}, CLIENT_SECRET, "only to an app with a certificate"),
        ({}, "other", "refused the app's credentials: AADSTS"),
        ({"tenant": "fabrikam.example"}, "", "knows no tenant fabrikam.example"),
        ({"sharepoint": False, "onedrive": False}, "", "nothing to read"),
        ({"mail_group": "none@contoso.example"}, "", "No group has the address"),
    ],
)
def test_a_wrong_set_up_is_told_what_to_change(index, monkeypatch, options, secret, cause):
    if secret:
        monkeypatch.setenv(SECRET, key_pair("loopback") if secret == "other" else secret)
    assert cause in index(**options).problem


def test_a_missing_extra_is_named(index, monkeypatch):
    monkeypatch.setitem(sys.modules, "msal", None)
    assert "findry[microsoft]" in index().problem


def test_doctor_names_each_missing_right_and_each_needless_one(workspace, cloud, index):
    cloud.files.add("a.txt", "albatross")
    index(mail_group=cloud.group("mail", cloud.ann).id)

    def complaints():
        [section] = examine(workspace, NAME)
        return " ".join(check.detail for check in section.checks if check.state != "ok")

    assert complaints() == ""
    for roles in (cloud.graph_roles, cloud.sharepoint_roles):
        for right in sorted(roles):
            roles.remove(right)
            assert right in complaints()
            roles.add(right)
    cloud.graph_roles.add("Mail.Send")
    assert complaints() == "This source does not need Mail.Send."


def test_doctor_names_a_user_s_groups_as_sharepoint_does(workspace, cloud, index):
    members = SiteGroup("HR Members", [cloud.group("Payroll", cloud.ann)])
    cloud.files.add("a.txt", "albatross", grants={members: "edit", SiteGroup("SharingLinks.1.X", [cloud.ann]): "read"})
    index()
    _, user = examine(workspace, NAME, cloud.ann.mail)
    assert user.checks[-1].detail == (
        "reads 1 of 1, as Everyone, Everyone except external users, HR Members in /sites/hr, Payroll, "
        "sharing links in /sites/hr"
    )
    members.name = "People"
    assert sync(workspace).queued == 0


@pytest.mark.parametrize(
    ("typed", "target", "tenant"),
    [
        ("m365:Contoso.onmicrosoft.com", "m365:contoso.onmicrosoft.com", "contoso"),
        ("https://contoso.sharepoint.com/", "https://contoso.sharepoint.com", "contoso"),
        (
            "https://a-b.sharepoint.com/sites/hr/Shared%20Documents/x.aspx?id=1",
            "https://a-b.sharepoint.com/sites/hr",
            "a-b",
        ),
        (
            "https://contoso.sharepoint.com/:f:/r/teams/hr/Docs?csf=1",
            "https://contoso.sharepoint.com/teams/hr",
            "contoso",
        ),
        (
            "https://contoso-my.sharepoint.com/personal/ann/",
            "https://contoso-my.sharepoint.com/personal/ann",
            "contoso",
        ),
    ],
)
def test_an_address_from_a_browser_stands_for_its_site(typed, target, tenant):
    kind, settings = recognise(typed)
    assert (kind, settings.target, settings.tenant_name) == ("microsoft365", target, f"{tenant}.onmicrosoft.com")


@pytest.mark.parametrize("typed", ["m365:", "https://contoso.sharepoint.com/:w:/s/hr/EaBc"])
def test_a_target_that_names_no_site_or_tenant_is_refused(typed):
    with pytest.raises(UsageError, match="as in"):
        recognise(typed)
