import io
import re
import subprocess
import zipfile
from email.message import EmailMessage
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from findry import Workspace
from findry.access.viewers import OWNER
from findry.administration.suppressing import lift, suppress, suppressions_of
from findry.sources.push import push
from findry.store.packing import unpack
from findry.store.schema import documents
from findry.store.suppressions import Suppression, SuppressionMatcher, plain_name, target_patterns
from tests.support.folders import ids
from tests.support.site import page


def found(workspace, query):
    return sorted(ids(workspace.search(query, collapse=False)))


def files_holding(workspace, content):
    # Another process copies them, since closing one of SQLite's files here would drop its locks.
    with TemporaryDirectory() as copy:
        subprocess.run(["cp", "-r", workspace.layout.data, copy], check=True)
        return [path.name for path in Path(copy).rglob("*") if path.is_file() and content in path.read_bytes()]


def stored_texts(workspace):
    with workspace.catalog.connect() as connection:
        return " ".join(unpack(body).text for body in connection.scalars(sa.select(documents.c.body)))


@pytest.mark.parametrize(
    ("target", "left"),
    [
        ("hr/pay [old].txt", ["hr/leave.txt", "hr2/x.txt"]),
        ("hr", ["hr2/x.txt"]),
        ("{root}/hr/", ["hr2/x.txt"]),
        ("file://{root}/hr/pay%20%5Bold%5D.txt", ["hr/leave.txt", "hr2/x.txt"]),
        ("PAY [*.txt", ["hr/leave.txt", "hr2/x.txt"]),
        ("*/hr2/*", ["hr/leave.txt", "hr/pay [old].txt"]),
    ],
)
def test_a_suppression_takes_an_id_a_folder_a_path_a_url_or_a_pattern(workspace, folder, target, left):
    for name in ("hr/pay [old].txt", "hr/leave.txt", "hr2/x.txt"):
        folder.write(name, f"plan {name}")
    workspace.index(folder)
    assert suppress(workspace, OWNER, target.format(root=folder.path)).documents == 3 - len(left)
    assert found(workspace, "plan") == left
    assert workspace.search("plan").total == workspace.status().documents == len(left)


def test_a_suppression_covers_later_documents_outlives_rebuild_and_remove_and_can_be_lifted(workspace, folder, findry):
    folder.write("open.txt", "plan open")
    folder.write("drafts/one.txt", "plan one")
    workspace.index(folder, name="share")
    assert "1 more document hidden" in findry("suppress", "share/drafts", cwd=folder.path.parent).stderr
    assert found(workspace, "plan") == ["open.txt"]
    folder.write("drafts/two.txt", "plan two")
    workspace.sync()
    assert found(workspace, "plan") == ["open.txt"]
    assert workspace.view(OWNER).document("share", "drafts/two.txt") is None
    assert [each.fate for each in workspace.why(folder / "drafts/two.txt")] == ["suppressed"]
    workspace.rebuild()
    workspace.remove("share")
    workspace.index(folder, name="again")
    assert found(workspace, "plan") == ["open.txt"]
    findry("suppress", "--lift", "share/drafts", cwd=folder.path.parent)
    assert len(found(workspace, "plan")) == 3


def test_a_suppressed_page_is_not_found_by_links_and_its_own_link_text_finds_nothing(workspace, site):
    home = '<a href="/memo">gazebo</a> <a href="/staff">colleagues</a> <a href="/menu">canteen</a>'
    site.serve("/", page(f"Welcome {home} <a href='https://outside.example/leak/1'>pergola</a>"))
    site.serve("/memo", page('Memo <a href="/staff">redundancies</a> <a href="/menu">canteen</a>'))
    site.serve("/staff", page("Ann and Bob"))
    site.serve("/menu", page("Soup"))
    workspace.index(site.url("/"))
    assert site.url("/staff") in found(workspace, "redundancies")
    assert len(found(workspace, "pergola")) == 2
    suppress(workspace, OWNER, site.url("/memo#part"))
    suppress(workspace, OWNER, "https://outside.example/leak/")
    assert found(workspace, "gazebo") == found(workspace, "pergola") == [site.url("/")]
    assert found(workspace, "redundancies") == []
    assert site.url("/menu") in found(workspace, "canteen")


def test_a_suppressed_record_is_no_evidence_of_expertise_and_feeds_no_suggestion(workspace, folder, client):
    records = [
        {"id": "1", "url": "https://crm.example/deals/1", "title": "Zeppelin merger", "authors": ["Ann Lee"]},
        {"id": "2", "url": "https://crm.example/news/2", "title": "Canteen hours", "authors": ["Bob Ray"]},
    ]
    workspace.index(folder.write_records("crm.jsonl", records), readers="everyone")

    def traces():
        asked = [("/api/suggest", "zepp"), ("/", "zepelin"), ("/api/experts", "merger")]
        return ["zeppelin" in client("ann").get(path, params={"q": query}).text.lower() for path, query in asked]

    assert all(traces())
    done = client("ada").post("/api/admin/suppressions", json={"target": "https://crm.example/deals"})
    assert done.json() == {"documents": 1, "copies": []}
    assert not any(traces())


def mailbox(folder):
    messages = []
    for name, word in (("one", "xylophonic"), ("two", "harmless")):
        message = EmailMessage()
        message["Message-ID"], message["From"], message["Subject"] = f"<{name}@example.org>", "a@example.org", name
        message.set_content(f"plan {word}")
        message.add_attachment(f"attached {word}", filename="note.txt")
        messages.append(f"From a@example.org Mon Jan  1 00:00:00 2024\n{message.as_string()}\n")
    return folder.write("all.mbox", "".join(messages))


def test_a_purged_message_goes_with_its_attachment_stays_out_and_returns_when_lifted(workspace, folder, findry):
    path = mailbox(folder)
    workspace.index(path)
    with workspace.catalog.connect() as connection:
        bodies = [body for body in connection.scalars(sa.select(documents.c.body)) if "xylo" in unpack(body).text]

    def traces():
        in_index = workspace.view(OWNER).visible.snapshot.documents.may_have("body", "xylophon")
        return [bool(in_index), *(bool(files_holding(workspace, body)) for body in bodies)]

    assert traces() == [True] * 3
    findry("suppress", "--purge", "one@example.org")
    assert "purged" in findry("suppress").stdout
    assert traces() == [False] * 3
    path.write_text(path.read_text().replace("harmless", "changed"))
    workspace.sync()
    assert "xylophonic" not in stored_texts(workspace)
    assert len(found(workspace, "changed")) == 2
    lift(workspace, OWNER, *suppressions_of(workspace, OWNER))
    workspace.sync()
    assert len(found(workspace, "xylophonic")) == 2


def test_a_purge_erases_members_pushed_originals_and_remembered_scans(workspace, folder):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("inner.txt", "xylophonic")
    folder.write("secret.zip", packed.getvalue())
    folder.write("open.txt", "plan")
    workspace.index(folder, name="share")
    push(workspace, "crm", [{"id": "secret-deal", "text": "xylophonic"}, {"id": "other", "text": "plan"}])
    [source_id] = [key for key, name in workspace.view(OWNER).visible.snapshot.source_names.items() if name == "share"]
    (memos := workspace.layout.of_source(source_id) / "recognised").mkdir(parents=True)
    (memos / "scan.json").write_text('"xylophonic"')
    suppress(workspace, OWNER, "secret*", purge=True)
    assert workspace.purge() >= 2
    workspace.sync()
    assert not files_holding(workspace, b"xylophon")
    assert "xylophonic" not in stored_texts(workspace)
    assert found(workspace, "plan") == ["open.txt", "other"]


def test_a_purge_during_a_sync_hides_at_once_and_is_finished_later(workspace, folder, findry):
    folder.write("secret.txt", "xylophonic")
    workspace.index(folder)
    with workspace.exclusively():
        assert "hidden, but not yet erased" in findry("suppress", "--purge", "secret.txt", status=1).stderr
        assert found(workspace, "xylophonic") == []
    assert workspace.purge() == 1


def test_only_its_author_and_the_owner_see_or_lift_a_suppression(client, server):
    client("ada").post("/api/admin/suppressions", json={"target": "layoffs.txt"})
    [entry] = client("ada").get("/api/admin/suppressions").json()
    assert "layoffs" not in client("alan").get("/admin/suppressions").text
    assert client("alan").delete(f"/api/admin/suppressions/{entry['key']}").status_code == 404
    assert server.owner().delete(f"/api/admin/suppressions/{entry['key']}").status_code == 204


def test_a_purge_works_on_postgresql(tmp_path, folder, postgresql):
    (tmp_path / "findry.toml").write_text(f'catalog = "{postgresql.new_database()}"\n')
    folder.write("secret.txt", "plan xylophonic")
    folder.write("open.txt", "plan")
    with Workspace(tmp_path) as workspace:
        workspace.index(folder)
        suppress(workspace, OWNER, "secret.txt", purge=True)
        assert workspace.purge() == 1
        workspace.sync()
        assert stored_texts(workspace) == "plan"


def test_a_purge_takes_the_copies_that_findry_made_unasked(workspace, folder):
    folder.write("secret.txt", "xylophonic")
    workspace.index(folder)
    [source_id] = workspace.view(OWNER).visible.snapshot.source_names
    clone = workspace.layout.of_source(source_id) / "cache" / "clone" / "pack"
    for path in (clone, *(workspace.layout.data / each for each in ("before-migration-2.tar", "experiment-1/catalog"))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("xylophonic")
    suppress(workspace, OWNER, "secret.txt", purge=True)
    workspace.purge()
    assert not files_holding(workspace, b"xylophon")


def test_a_suppression_names_the_readable_copies_that_it_leaves(workspace, folder, findry, client):
    text = "The salaries of everyone in the office, by grade and by year of service."
    readers = {"pay": ["ada"], "pay-copy": ["ada"], "anns-copy": ["ann"]}
    records = [{"id": key, "title": "Pay", "text": text, "readers": each} for key, each in readers.items()]
    workspace.index(folder.write_records("rows.jsonl", records), name="rows")
    answer = client("ada").post("/admin/suppressions", data={"target": "pay"}).text
    assert ("pay-copy" in answer, "anns-copy" in answer) == (True, False)
    assert "still found in rows: anns-copy" in findry("suppress", "pay-copy").stderr


@pytest.mark.parametrize(
    "target",
    ["<one@example.org>", '"one@example.org"', "https://find.example/thread?source=box&id=one%40example.org#match"],
)
def test_a_message_is_suppressed_and_shown_again_by_what_people_copy(workspace, folder, findry, target):
    workspace.index(mailbox(folder), name="box")
    findry("suppress", target)
    assert found(workspace, "xylophonic") == []
    findry("suppress", "--lift", target)
    assert len(found(workspace, "xylophonic")) == 2


def test_a_file_on_a_share_is_suppressed_by_the_path_that_the_page_shows(workspace):
    push(workspace, "share", [{"id": "1", "url": "file://files.example/hr/Pay%20%231.pdf", "text": "plan"}])
    assert suppress(workspace, OWNER, r"\\files.example\hr\Pay #1.pdf").documents == 1


pieces = st.lists(
    st.sampled_from(["a", "A", "İ", "ı", "i", "ß", "ς", "Σ", "/", "*", "https://", "/index.html", "#"]), max_size=4
)


@given(st.lists(pieces.map("".join), max_size=3), pieces.map("".join))
def test_sifting_by_literals_loses_no_match(targets, name):
    tried_in_turn = (
        re.match(each, plain_name(name), re.DOTALL) for target in targets for each in target_patterns(target)
    )
    assert SuppressionMatcher(map(Suppression, targets)).holds(None, name) == (bool(name) and any(tried_in_turn))


def test_the_page_says_so_when_nothing_matches(client):
    answer = client("ada").post("/admin/suppressions", data={"target": "mistyped.txt"}).text
    assert ("Nothing that you can find matches" in answer, "Suppressed." in answer) == (True, False)


def test_a_home_page_does_not_hide_its_site_unannounced(workspace, site, client, findry):
    site.serve("/", page('plan <a href="/leave">a</a> <a href="/pay">b</a>'))
    for name in ("leave", "pay"):
        site.serve(f"/{name}", page(f"plan of {name}"))
    workspace.index(home := site.url("/"))
    assert "2 other documents below it" in client("ada").post("/admin/suppressions", data={"target": home}).text
    assert len(found(workspace, "plan")) == 3
    client("ada").post("/admin/suppressions", data={"target": home, "reach": "page"})
    assert found(workspace, "plan") == [site.url("/leave"), site.url("/pay")]
    lift(workspace, OWNER, *suppressions_of(workspace, OWNER))
    assert "this page and 2 other documents below it" in findry("suppress", home).stderr


def test_the_review_counts_every_folder_with_its_subfolders_and_mail(workspace, folder, client):
    for number in range(14):
        folder.write(f"team{number}/notes/a.txt", f"plan {number}")
    mailbox(folder).rename(folder / "team0/all.mbox")
    workspace.index(folder, name="share")
    folders = client("ada").get("/api/admin/sources/share/exposure").json()["folders"]
    assert len(folders) == 29
    assert [folders[each] for each in ("team0/", "team0/all.mbox", "team0/notes/", "team13/")] == [5, 4, 1, 1]
    assert "team13/notes/ " in client("ada").get("/admin/exposure?name=share").text
