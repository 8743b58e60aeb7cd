import email
import email.policy
import gzip
import io
import json
import os
import signal
import zipfile
from contextlib import closing
from email.message import EmailMessage

import psutil
import pytest

from findry.access.viewers import OWNER, Viewer
from findry.originals import rendering
from findry.originals.fetching import Unavailable, open_original, open_originals
from findry.originals.processes import Subprocess
from findry.sources.push import push
from tests.support import dovecot
from tests.support.office import sample
from tests.support.server import eventually
from tests.support.site import Site, page

ANN = Viewer.signed_in("ann")


def fetched(workspace, document_id, viewer=OWNER, source="share"):
    original = open_original(workspace, workspace.view(viewer), source, document_id)
    if original is None:
        return None
    with original.stream:
        return original.stream.read()


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return packed.getvalue()


def message(name, text, bcc="", **attachments):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "Zoë Lee <zoe@example.org>", "bob@example.org", f"Café {name}"
    mail["Message-ID"], mail["Date"] = f"<{name}@example.org>", "Mon, 04 Mar 2024 10:00:00 +0000"
    if bcc:
        mail["Bcc"], mail["Delivered-To"] = bcc, bcc
    mail.set_content(text)
    for file, content in attachments.items():
        mail.add_attachment(content, "application", "octet-stream", filename=file.replace("_", "."))
    return mail.as_bytes()


def test_a_file_is_withheld_as_soon_as_a_folder_above_it_is_closed(workspace, folder):
    path = folder.write("hr/2026/pay.txt", "salaries")
    workspace.index(folder, name="share")
    assert fetched(workspace, "hr/2026/pay.txt", ANN) == b"salaries"
    path.parents[1].chmod(0o700)
    with pytest.raises(Unavailable, match="permissions"):
        fetched(workspace, "hr/2026/pay.txt", ANN)
    assert fetched(workspace, "hr/2026/pay.txt") == b"salaries"


def test_a_file_is_given_only_to_its_readers_and_only_as_it_was_indexed(workspace, folder):
    folder.write("pay.txt", "salaries", 0o600)
    plan = folder.write("plan.txt.gz", gzip.compress(b"the plan"))
    blob = folder.write("model.bin", b"\0\1\2")
    workspace.index(folder)
    assert fetched(workspace, "plan.txt.gz", ANN) == plan.read_bytes()
    assert fetched(workspace, "pay.txt", ANN) is fetched(workspace, "nothing.txt", ANN) is None
    before = blob.stat()
    blob.write_bytes(b"\0\1\3")
    os.utime(blob, ns=(before.st_atime_ns, before.st_mtime_ns))
    plan.chmod(0o600)
    for name in ("model.bin", "plan.txt.gz"):
        with pytest.raises(Unavailable, match="changed"):
            fetched(workspace, name, ANN)


def test_an_archive_gives_its_members_but_never_itself(workspace, folder):
    folder.write("all.zip", zipped(a_txt="first", b_txt="second", inner_zip=zipped(c_txt="third")))
    workspace.index(folder)
    wanted = [("share", f"all.zip{part}") for part in ("", "/b.txt", "/inner.zip", "/inner.zip/c.txt")]
    found = dict(open_originals(workspace, workspace.view(ANN), wanted))
    assert [isinstance(found[each], Unavailable) for each in wanted] == [True, False, True, False]
    for each, name, content in ((wanted[1], "b.txt", b"second"), (wanted[3], "c.txt", b"third")):
        with found[each].stream as stream:
            assert (found[each].name, stream.read()) == (name, content)
    folder.write("all.zip", zipped(b_txt="secret now"))
    with pytest.raises(Unavailable, match="changed"):
        fetched(workspace, "all.zip/b.txt")


@pytest.mark.parametrize("name", ["all.mbox", "one.eml", "one.eml.gz"])
def test_a_message_comes_without_its_neighbours_or_any_blind_copy(workspace, folder, name):
    inner = message("inner", "forwarded", bcc="deep@example.org")
    own = message(
        "one", "the rota", bcc="blind@example.org", rota_txt=b"Monday", old_eml=inner, z_zip=zipped(m_eml=inner)
    )
    separator = b"From zoe@example.org Mon Mar  4 10:00:00 2024\n"
    mailbox = separator + message("two", "a neighbour") + b"\n" + separator + own
    folder.write(name, {"all.mbox": mailbox, "one.eml": own, "one.eml.gz": gzip.compress(own)}[name])
    workspace.index(folder)
    given = fetched(workspace, workspace.search("rota type:mail").hits[0].id)
    assert not any(secret in given for secret in (b"blind", b"deep", b"neighbour"))
    mail = email.message_from_bytes(given, policy=email.policy.default)
    assert (mail["subject"], mail["from"], mail["message-id"]) == (
        "Café one",
        "Zoë Lee <zoe@example.org>",
        "<one@example.org>",
    )
    assert mail.get_body().get_content().strip() == "the rota"
    assert [(each.get_filename(), each.get_content()) for each in mail.iter_attachments()] == [("rota.txt", "Monday")]
    assert mail.get_all("x-findry-left-out") == ["old.eml", "z.zip"]
    assert fetched(workspace, workspace.search("monday").hits[0].id) == b"Monday"


def test_a_record_comes_without_the_others_in_its_file(workspace, folder):
    records = [{"id": "a", "text": "open", "readers": ["ann"]}, {"id": "b", "text": "secret", "readers": ["bob"]}]
    workspace.index(folder.write_records("all.jsonl", records), name="share")
    assert json.loads(fetched(workspace, "a", ANN)) == {"id": "a", "title": "", "text": "open", "fields": {}}
    assert fetched(workspace, "b", ANN) is None


def test_a_crawl_gives_its_files_but_not_the_crawlers_copy_of_a_page(workspace):
    with Site() as site:
        site.serve("/", page("Welcome", "/rota.txt"))
        site.serve("/rota.txt", "Monday", media_type="text/plain")
        workspace.index(site.url(), name="share")
        assert fetched(workspace, site.url("/rota.txt"), ANN) == b"Monday"
        with pytest.raises(Unavailable, match="own address"):
            fetched(workspace, site.url(), ANN)
        site.serve("/rota.txt", "Tuesday", media_type="text/plain")
        with pytest.raises(Unavailable, match="changed"):
            fetched(workspace, site.url("/rota.txt"), ANN)


def test_a_pushed_file_comes_back_as_it_was_sent(workspace):
    push(workspace, "app", [{"id": "n", "name": "note.txt", "base64": "aGVsbG8=", "readers": ["ann"]}])
    assert fetched(workspace, "n", ANN, "app") == b"hello"


def test_a_message_is_fetched_again_from_its_mail_server(workspace, monkeypatch):
    monkeypatch.setenv("IMAP_PASSWORD", dovecot.PASSWORD)
    with dovecot.running_dovecot() as server:
        user = server.new_user()
        server.deliver(user, message("one", "the rota", bcc="blind@example.org"))
        workspace.index(
            server.url(user), name="share", options={"password": "env:IMAP_PASSWORD", "ca_file": server.ca_file}
        )
        given = fetched(workspace, workspace.search("rota").hits[0].id)
    assert (b"the rota" in given, b"blind" in given) == (True, False)


@pytest.mark.parametrize("ending", [signal.SIGALRM, signal.SIGKILL])
def test_pages_are_still_drawn_after_the_process_that_forks_has_ended(folder, ending):
    def first_page():
        with (
            folder.write("a.pdf", sample("pdf")).open("rb") as file,
            closing(Subprocess(rendering.__name__, file.fileno())) as process,
        ):
            return process.ask(rendering.Order("pdf", [1]), list[rendering.Picture])[0]

    drawn = first_page()
    [server] = [each for each in psutil.Process().children() if rendering.__name__ in each.cmdline()]
    server.send_signal(ending)
    eventually(lambda: not server.is_running())
    assert drawn.jpeg
    assert first_page() == drawn
