import io
import zipfile
from email.message import EmailMessage

import pytest

import findry
from findry.extract.blob import Blob
from findry.extract.dispatch import extract
from findry.sync.decorations import DECORATES, MOST_PAGES
from tests.support.media import ffmpeg, picture, saved, silence
from tests.support.programs import require

CAPTIONS = """WEBVTT

00:05.000 --> 00:08.000
<v Ada Okafor>Welcome to the meeting.

01:30.000 --> 01:33.000
<v Ada Okafor>The pension contribution

01:33.000 --> 01:35.000
<v Ada Okafor>rises in January.
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


def indexed(folder):
    workspace = findry.Workspace(folder.parent / "workspace")
    workspace.index(folder)
    return workspace


def message(subject):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "ada@example.org", "li@example.org", subject
    mail.set_content("See the attachment.")
    return mail


def test_a_scanned_pdf_in_a_zip_in_a_forwarded_message_is_found(folder):
    require("tesseract")
    pages = [picture(text, (1240, 1754)) for text in ("Cover sheet", "The boiler passed its inspection")]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("scan.pdf", saved(pages[0], "pdf", save_all=True, append_images=pages[1:], dpi=(150, 150)))
    original, forward = message("Papers"), message("Fwd: Papers")
    original.add_attachment(archive.getvalue(), "application", "zip", filename="papers.zip")
    forward.add_attachment(original)
    (folder / "forward.eml").write_bytes(forward.as_bytes())

    (hit,) = indexed(folder).search('"boiler passed its inspection"').hits
    assert "forward.eml" in hit.url
    assert "page 2" in hit.place


def test_a_phrase_across_two_cues_opens_the_recording_at_its_second(folder):
    captions = folder.parent / "captions.vtt"
    captions.write_text(CAPTIONS)
    ffmpeg(*silence(100), "-i", captions, folder / "meeting.mkv")

    (hit,) = indexed(folder).search('"pension contribution rises"').hits
    assert hit.url.endswith("meeting.mkv#t=90")
    assert "1:30" in hit.place


def test_a_transcript_is_found_by_its_speaker(folder):
    (folder / "meeting.vtt").write_text(CAPTIONS)
    (folder / "note.txt").write_text("Ada Okafor was absent.")
    (hit,) = indexed(folder).search('speaker:"Ada Okafor"').hits
    assert hit.url.endswith("meeting.vtt#t=5")


def test_a_scan_that_waited_is_read_once_tesseract_is_installed(folder, monkeypatch):
    require("tesseract")
    (folder / "scan.png").write_bytes(saved(picture("The boiler passed its inspection"), "png"))
    with monkeypatch.context() as bare:
        bare.setenv("PATH", str(folder))
        workspace = indexed(folder)
        assert workspace.search("boiler").hits == []
    workspace.index(folder)
    assert len(workspace.search("boiler").hits) == 1


def test_pictures_that_only_decorate_pages_get_no_ocr(folder):
    require("tesseract")
    for name in ("menu", "spacer", "sponsor", "banner", "screenshot", "both", "loose"):
        (folder / f"{name}.png").write_bytes(saved(picture(f"The harbour {name}"), "png"))
    (folder / "guide.html").write_text(
        """<nav><a href="0.html"><img src="/menu.png"></a><img src="both.png"></nav>
        <main><p>Moor here.<img src="spacer.png" role="presentation"><img src="/both.png">
        <a href="https://example.org/"><img src="sponsor.png"></a>
        <a href="0.html"><img src="screenshot.png" alt=""></a>"""
    )
    for number in range(MOST_PAGES + 1):
        (folder / f"{number}.html").write_text(f'<img src="banner.png"><p>Berth {number}')
    workspace = indexed(folder)
    workspace.sync()
    assert {hit.id for hit in workspace.search("harbour").hits} == {"screenshot.png", "both.png", "loose.png"}
    assert [each.reason for each in workspace.why(folder / "banner.png")] == [DECORATES]


def test_the_pages_of_a_scan_that_is_read_on_several_cores_stay_in_order(tmp_path):
    require("tesseract")
    texts = ["Anchor chain " * 4, "Boiler", "Capstan", "Derrick"]
    first, *others = map(picture, texts)
    stream = io.BytesIO(saved(first, "tiff", save_all=True, append_images=others, dpi=(150, 150)))
    [document] = extract(Blob(stream, "scan.tiff", recognitions=tmp_path, cores=lambda: 3))
    assert [line.split()[0] for line in document.text.split("\n")] == ["Anchor", "Boiler", "Capstan", "Derrick"]
