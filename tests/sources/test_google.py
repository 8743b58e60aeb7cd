"""Google Drive and Gmail, beyond the contract."""

import random
import time

import openpyxl
import pytest
from openpyxl.comments import Comment

from findry.access.viewers import ANONYMOUS, OWNER, Viewer
from findry.administration.doctor import examine
from findry.errors import UsageError
from findry.originals.fetching import Unavailable, open_original
from findry.sources import http
from findry.sources.content import Content
from findry.sources.google.files import _text_without_comments
from findry.sources.kinds import recognise
from tests.sources.contract import NAME, SECRET, WORDS, found, sync
from tests.support.google import DOMAIN, Google, Grant, error, may_open
from tests.support.office import saved


@pytest.fixture
def google(monkeypatch):
    with Google() as google:
        google.ann, google.bob = google.user("ann"), google.user("bob")
        monkeypatch.setenv(SECRET, google.key_file())
        yield google


@pytest.fixture
def index(workspace, google):
    def index(kind="gdrive", **options):
        options = google.options | {"key": f"env:{SECRET}"} | options
        [report] = workspace.index(f"{kind}:{DOMAIN}", name=NAME, options=options)
        assert (report.problem, dict(report.failures)) == ("", {})
        return report

    return index


def viewer(user):
    return Viewer.signed_in(user.name, f"user:{user.mail}")


def complaints(workspace):
    [section] = examine(workspace, NAME)
    return " ".join(check.detail for check in section.checks if check.state != "ok")


@pytest.mark.parametrize("seed", range(2))
def test_everyone_finds_what_drive_lets_them_find_as_sharing_changes(workspace, google, index, seed):
    chance = random.Random(seed)
    google.page_size, google.awkward = 7, True
    google.user("cy", domain="branch.example"), google.user("dee"), google.user("gone", suspended=True)
    inner = google.group("inner", *chance.sample(google.users, 2))
    anybody = [*google.users, inner, google.group("outer", inner, google.bob), google.group("all", DOMAIN)]

    def grants():
        named = [
            Grant(each, chance.choice(["reader", "writer"])) for each in chance.sample(anybody, chance.randrange(2))
        ]
        wide = Grant(chance.choice([DOMAIN, "anyone"]), by_link=chance.random() < 0.7)
        return named + [wide] * (chance.random() < 0.2)

    drives = [google.add(None, name, None, Grant(inner), Grant(google.ann, "organizer")) for name in ("Sales", "Law")]
    folders = [*drives, google.add(google.ann, "Ann's"), google.add(google.bob, "Bob's")]
    for number in range(6):
        folders.append(google.add(chance.choice(folders), f"folder {number}", None, *grants()))
    files = [google.add(chance.choice(folders), f"{each}.txt", f"albatross {each}", *grants()) for each in range(20)]
    index()
    for _ in range(4):
        for user in google.users:
            hits = workspace.search("albatross", viewer=viewer(user), limit=50, collapse=False).hits
            readable = [it for it in files if may_open(user, it, links=False) and not any(up.trashed for up in it.line)]
            assert {hit.id.rpartition("/")[2] for hit in hits} == {each.id for each in readable}, user.name
        for each in chance.sample(folders[2:] + files, 4):
            each.grants = grants()
        chance.choice(folders[4:]).is_limited ^= True
        chance.choice(folders[6:]).trashed ^= True
        chance.choice(drives).members_only ^= True
        chance.choice(files).parent = chance.choice(folders)
        for each in files:
            each.owner = each.parent.owner
        inner.members = chance.sample(google.users, 2)
        assert sync(workspace).problem == ""
    assert found(workspace, "albatross", viewer=ANONYMOUS) == [0]


def test_a_quiet_drive_costs_one_request_and_a_folder_s_files_share_one_for_their_permissions(workspace, google, index):
    folder = google.add(google.add(None, "Sales", None, Grant(google.ann, "organizer")), "Plans")
    files = [google.add(folder, f"{number}.txt", "albatross") for number in range(5)]
    index(connections=1)
    assert len(google.asked("/permissions")) == 2
    files[0].text = "barracuda"
    google.forget_requests()
    assert (sync(workspace).changed, found(workspace, "barracuda")) == (1, [1])
    assert (len(google.asked(r"/changes\?")), google.asked(r"/files\?")) == (len(google.users) + 1, [])
    google.snapshots.clear()
    google.files.remove(files[1])
    assert (sync(workspace).deleted, len(google.asked("alt=media"))) == (1, 1)


def test_a_permission_ends_when_it_expires_though_no_change_says_so(workspace, google, index, monkeypatch):
    google.add(google.ann, "a.txt", "albatross", Grant(google.bob, expires=(now := time.time()) + 600))
    index()
    assert found(workspace, "albatross", viewer=viewer(google.bob)) == [1]
    monkeypatch.setattr(time, "time", lambda: now + 601)
    sync(workspace)
    assert found(workspace, "albatross", viewer=viewer(google.bob)) == [0]


def test_exports_keep_their_structure_and_comments_are_for_those_who_may_comment(workspace, google, index):
    book, cy = openpyxl.Workbook(), google.user("cy")
    book.create_sheet("Costs").append(["cormorant", 12])
    book["Costs"]["A1"].comment = Comment("elderberry", "Ann")
    shared = Grant(google.bob), Grant(cy, "commenter")
    doc = google.add(google.ann, "Leave 1/2", "Intro\n\n## Sabbaticals\n\nalbatross", *shared, kind="document")
    google.add(google.ann, "Budget", saved(book), *shared, kind="spreadsheet")
    google.add(google.ann, "Pitch", "dragonfly", kind="presentation", is_huge=True)
    google.add(google.ann, "Survey", "", kind="form")
    doc.comments = [(google.ann, "Too long?"), (cy, "Ask the <barracuda>")]
    assert index().excluded == 1
    [hit] = workspace.search("albatross").hits
    assert (hit.title, workspace.view(OWNER).document(NAME, hit.id).sections[-1].heading) == (
        "Leave 1/2",
        "Sabbaticals",
    )
    assert found(workspace, *WORDS, "elderberry", viewer=viewer(google.bob)) == [1, 0, 1, 0]
    assert [hit.title for hit in workspace.search("barracuda", viewer=viewer(cy)).hits] == ["Comments on Leave 1/2"]
    assert found(workspace, "dragonfly") == [1]
    asked = ("albatross type:word", "cormorant type:spreadsheet", "dragonfly type:presentation", "barracuda")
    assert [workspace.search(each).hits[0].type for each in asked] == ["gdoc", "gsheet", "gslides", "comment"]
    doc.comments = []
    sync(workspace)
    assert found(workspace, "barracuda") == [0]


@pytest.mark.parametrize("text", ["albatross [sic]", "albatross [sic]\r\n"])
def test_a_doc_that_is_too_large_for_markdown_keeps_its_comments_from_viewers(workspace, google, index, text):
    comments = [(google.ann, "Why?\r\ncormorant\r\n[a] dragonfly"), (google.ann, "barracuda")]
    google.add(google.ann, "Leave", text, Grant(google.bob), kind="document", is_huge=True, comments=comments)
    index()
    assert found(workspace, *WORDS, "dragonfly", viewer=viewer(google.bob)) == [1, 0, 0, 0]
    assert found(workspace, "barracuda", viewer=viewer(google.ann)) == [1]
    [hit] = workspace.search("albatross").hits
    assert workspace.view(OWNER).document(NAME, hit.id).text.strip() == "albatross [sic]"


@pytest.mark.parametrize("line_break", [b"\n", b"\r\n", b"\r"])
def test_comments_are_cut_from_an_export_whatever_its_line_breaks(line_break):
    export = line_break.join([b"Leave[a]", b"is long.", b"[a]A secret remark"])
    assert _text_without_comments(Content(body=export)) == b"Leave\nis long."


def test_folders_drives_and_people_can_be_left_out(workspace, google, index):
    google.add(google.add(google.ann, "Old"), "a.txt", "albatross")
    google.add(google.ann, "b.txt", "barracuda")
    google.add(google.bob, "c.txt", "cormorant")
    google.add(google.add(None, "Board", None, Grant(google.ann, "organizer")), "c.txt", "cormorant")
    index(exclude=["ann@*/old", "/Board"], group=google.group("pilot", google.group("inner", google.ann)).mail)
    assert found(workspace) == [0, 1, 0]


def test_a_refusal_hides_files_until_it_ends_and_throttling_with_403_is_no_refusal(
    workspace, google, index, monkeypatch
):
    drive = google.add(None, "Sales", None, Grant(google.bob, "organizer"))
    google.add(drive, "a.txt", "albatross")
    google.add(google.bob, "b.txt", "barracuda")
    index()
    monkeypatch.setattr(http, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr("findry.sources.pace.LONGEST_GAP", 0.001)
    for pattern, reason, expected in (
        (f"changes.*driveId={drive.id}", "userRateLimitExceeded", [1, 1]),
        (f"changes.*driveId={drive.id}", "teamDriveMembershipRequired", [0, 1]),
        (f"{drive.id}/permissions", "forbidden", [0, 1]),
        ("directory/v1/users", "forbidden", [0, 0]),
    ):
        google.faults = {pattern: error(403, reason)}
        assert reason in str(sync(workspace))
        assert found(workspace, *WORDS[:2], viewer=viewer(google.bob)) == expected
        google.faults = {}
        sync(workspace)
        assert found(workspace, *WORDS[:2], viewer=viewer(google.bob)) == [1, 1]


def test_doctor_names_each_missing_scope_and_tells_a_link_from_a_leak(workspace, google, index, monkeypatch):
    file = google.add(google.ann, "a.txt", "albatross")
    index()
    assert complaints(workspace) == ""
    for scope in sorted(google.scopes - {"gmail.readonly"}):
        google.scopes.remove(scope)
        assert f"auth/{scope}" in complaints(workspace)
        google.scopes.add(scope)
    file.grants = [Grant("anyone", by_link=True)]
    assert complaints(workspace).startswith("Findry refuses people whom the service admits")
    monkeypatch.setenv(SECRET, google.key_file("revoked"))
    assert "Invalid JWT Signature" in complaints(workspace)


def test_mail_is_read_once_with_its_labels_and_follows_the_history(workspace, google, index):
    ann, google.page_size, google.awkward = google.ann, 2, True
    first = google.deliver(ann, "Leave", "albatross", "INBOX", "Work", "Work/Travel")
    second = google.deliver(ann, "Trains", "barracuda", "INBOX", "UNREAD")
    for label in ("SPAM", "DRAFT", "Private", "CATEGORY_PROMOTIONS"):
        google.deliver(ann, label, "cormorant", label)
    index("gmail", exclude=["private", "CATEGORY_PROMOTIONS"])
    assert found(workspace, *WORDS, "label:work", viewer=viewer(ann)) == [1, 1, 0, 1]
    assert found(workspace, viewer=viewer(google.bob)) == [0, 0, 0]
    assert (len(google.asked("format=raw")), complaints(workspace)) == (2, "")
    google.forget_requests()
    google.relabel(ann, second, "UNREAD")
    assert (sync(workspace).queued, google.asked("/messages")) == (0, [])
    google.relabel(ann, second, "Work")
    google.relabel(ann, first, "TRASH")
    sync(workspace)
    assert found(workspace, *WORDS[:2], "barracuda label:work") == [0, 1, 1]
    ann.labels["Office"] = ann.labels.pop("Work")
    sync(workspace)
    assert found(workspace, "label:work", "label:office") == [0, 1]
    google.relabel(ann, first, "TRASH")
    google.erase(ann, second)
    google.oldest_history = len(ann.history)
    sync(workspace)
    assert found(workspace) == [1, 0, 0]


def test_an_account_without_gmail_fails_neither_the_connection_test_nor_the_sync(workspace, google, index):
    google.admin.has_gmail = False
    google.deliver(google.ann, "Leave", "albatross", "INBOX")
    assert f"turned off: {google.admin.mail}" in " ".join(index("gmail").notes)
    assert found(workspace, "albatross", viewer=viewer(google.ann)) == [1]
    [section] = examine(workspace, NAME)
    assert [each for each in section.checks if each.state == "failed"] == []


def test_a_target_must_name_a_domain():
    assert recognise("gmail:Acme.com")[1].target == "gmail:acme.com"
    with pytest.raises(UsageError, match=r"gdrive:acme\.com"):
        recognise("gdrive:ann@acme.com")


def test_a_file_that_viewers_may_not_download_is_found_but_not_given(workspace, google, index):
    google.add(google.ann, "open.txt", "albatross", Grant(google.bob))
    google.add(google.ann, "kept.txt", "petrel", Grant(google.bob), view_only=True)
    index()
    view = workspace.view(viewer(google.bob))
    [given], [kept] = (view.search(word).hits for word in ("albatross", "petrel"))
    assert open_original(workspace, view, NAME, given.id)
    with pytest.raises(Unavailable, match="does not let viewers download"):
        open_original(workspace, view, NAME, kept.id)
