import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFilter, PngImagePlugin
from PIL.ExifTags import Base

from findry.errors import Unreadable
from findry.extract.blob import Blob
from findry.extract.media import ocr
from findry.extract.media.tesseract import installed_languages, read_table
from findry.extract.recognition import missing_for
from tests.support.media import picture, read, saved, section_at
from tests.support.office import sample
from tests.support.programs import require

LETTER = "The warehouse lease ends in March.\nPlease return the signed renewal\nto the property office by Friday."
PHRASE = "signed renewal to the property office"


@pytest.fixture
def memo(tmp_path, monkeypatch):
    require("tesseract")
    monkeypatch.setenv("FINDRY_OCR_LANGUAGES", "eng")
    return tmp_path


def words(document):
    return " ".join(document.text.split())


@pytest.mark.parametrize("format", ["png", "jpeg", "tiff", "gif", "bmp", "webp"])
def test_a_picture_of_text_waits_and_is_then_read_whatever_its_name(format, memo):
    data = saved(picture(LETTER), format)
    first = read(data, "scan.dat")
    assert (first.type, first.waits_for, first.text) == (format, "ocr", "")
    second = read(data, "scan.dat", memo)
    assert PHRASE in words(second)
    assert (second.waits_for, second.problem) == ("", "")


def deep_grey():
    return Image.fromarray(np.asarray(picture(LETTER, mode="L"), np.uint16) * 200 + 5000)


@pytest.mark.parametrize(
    "make",
    [
        lambda: picture(LETTER).rotate(90, expand=True),
        lambda: picture(LETTER).rotate(180),
        lambda: picture(LETTER).rotate(270, expand=True),
        lambda: picture(LETTER, (400, 120), points=12),
        lambda: picture(LETTER, ink="white", paper="navy"),
        lambda: picture(LETTER, mode="RGBA", paper=(0, 0, 0, 0)),
        lambda: picture(LETTER, mode="RGBA", ink="white", paper=(255, 255, 255, 0)),
        deep_grey,
    ],
    ids=["left", "upside down", "right", "screen", "dark", "clear", "white on clear", "16 bits"],
)
def test_text_is_read_however_it_lies(make, memo):
    assert PHRASE in words(read(saved(make(), "png"), "scan.png", memo))


@pytest.mark.parametrize("format", ["jpeg", "png"])
def test_a_page_photographed_in_shadow_is_read(format, memo):
    lit = np.asarray(picture(LETTER, (1500, 400), mode="L")) * np.linspace(0.25, 1, 1500)
    assert PHRASE in words(read(saved(Image.fromarray(lit.astype(np.uint8)), format), "photo", memo))


def test_a_hit_in_a_tiff_names_its_page(memo):
    more = [picture(""), picture("Boiler inspection certificate")]
    document = read(saved(picture(LETTER), "tiff", save_all=True, append_images=more), "fax.tif", memo)
    assert section_at(document, "warehouse").place == "page 1"
    assert section_at(document, "Boiler").fragment == "page=3"


def test_ocr_runs_once_for_each_content(memo):
    page, renders = saved(picture("Quarterly figures"), "png"), []

    def render():
        renders.append(1)
        yield page

    for content in (b"one", b"one", b"two"):
        blob = Blob(io.BytesIO(content), recognitions=memo)
        assert ocr.recognise_pages(blob, render) == ["Quarterly figures"]
    assert len(renders) == 2


def test_icons_ornaments_and_logos_in_mail_never_wait():
    logo = saved(picture("Acme Widgets", (280, 80)), "png")
    assert read(logo, "logo.png", depth=1).waits_for == ""
    assert read(saved(picture("OK", (64, 64)), "png"), "icon.png").waits_for == ""
    assert read(saved(Image.radial_gradient("L"), "png"), "glow.png").waits_for == ""
    pasted = saved(picture("Error 809: the network connection could not be established", (500, 60), 14), "png")
    assert read(pasted, "image001.png", depth=1).waits_for == "ocr"


def test_the_grain_of_a_photograph_is_not_words(memo):
    grain = Image.fromarray(np.random.default_rng(1).integers(0, 256, (100, 160), np.uint8))
    photograph = grain.resize((1000, 700)).filter(ImageFilter.SHARPEN)
    document = read(saved(photograph, "jpeg", dpi=(300, 300)), "gravel.jpg", memo)
    assert (document.text, document.waits_for, document.problem) == ("", "", "it has no text")


def test_exif_tags_are_kept():
    exif = Image.Exif()
    exif[Base.XPTitle] = "Dach der Halle\0".encode("utf-16-le")
    exif[Base.ImageDescription] = "Sturmschäden".encode()
    exif[Base.Artist] = "Zoë Martin; Li Wei".encode()
    exif[Base.DateTime] = "2021:03:04 00:00:00"
    document = read(saved(picture(""), "jpeg", exif=exif), "roof.jpg")
    assert (document.title, document.description) == ("Dach der Halle", "Sturmschäden")
    assert [each.name for each in document.people] == ["Zoë Martin", "Li Wei"]
    assert document.date == 1614816000


def test_png_tags_are_kept():
    tags = PngImagePlugin.PngInfo()
    tags.add_text("Title", "План этажа")
    assert read(saved(picture(""), "png", pnginfo=tags), "plan.png").title == "План этажа"


def test_png_tags_that_follow_the_pixels_are_kept():
    plain, tag = saved(picture(""), "png"), b"tEXtTitle\0Ground floor"
    chunk = struct.pack(">I", len(tag) - 4) + tag + struct.pack(">I", zlib.crc32(tag))
    assert read(plain[:-12] + chunk + plain[-12:], "plan.png").title == "Ground floor"


@pytest.mark.parametrize("side", [9_000, 12_000, 60_000])
def test_a_pixel_bomb_is_refused_with_the_limit(side):
    small = saved(Image.new("1", (8, 8)), "png")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    bomb = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    document = read(bomb, "bomb.png")
    assert (document.problem, document.waits_for) == ("it has more than 80,000,000 pixels", "")


def test_a_cut_image_says_so_and_stops_waiting(memo):
    document = read(saved(picture(LETTER, (1200, 900)), "jpeg")[:9000], "cut.jpg", memo)
    assert "truncated" in document.problem
    assert document.waits_for == ""


def test_without_tesseract_a_scan_keeps_waiting_and_the_remedy_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert read(saved(picture(LETTER), "png"), "scan.png", tmp_path).waits_for == "ocr"
    assert "apt install tesseract-ocr" in missing_for("ocr")


def test_a_tesseract_that_cannot_list_its_languages_says_why(tmp_path, monkeypatch):
    (tmp_path / "tesseract").write_text("#!/bin/sh\necho 'cannot open tessdata' >&2\nexit 1\n")
    (tmp_path / "tesseract").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    installed_languages.cache_clear()
    with pytest.raises(Unreadable, match="cannot open tessdata"):
        installed_languages()


def test_a_language_that_is_not_installed_is_named(memo, monkeypatch):
    monkeypatch.setenv("FINDRY_OCR_LANGUAGES", "eng+klingon")
    document = read(saved(picture(LETTER), "png"), "scan.png", memo)
    assert "klingon" in document.problem
    assert document.waits_for == "ocr"


def test_a_page_past_the_time_limit_is_recorded(memo, monkeypatch):
    read(saved(picture("Warm up"), "png"), "first.png", memo)
    monkeypatch.setattr(ocr, "PAGE_SECONDS", 0)
    assert "gave up on page 1" in read(saved(picture(LETTER), "png"), "scan.png", memo).problem


def test_a_page_that_tesseract_cannot_read_spoils_neither_the_next_nor_the_one_before(memo):
    def words(image):
        return read_table(image, ("-l", "eng"), 600)

    assert "Harbour" in words(saved(picture("Harbour dues are paid monthly"), "png"))
    with pytest.raises(Unreadable, match="Tesseract failed"):
        words(b"not a picture")
    assert "Harbour" in words(saved(picture("Harbour dues are paid monthly"), "png"))
    assert "Harbour" not in words(saved(picture("Cranes"), "png"))


@pytest.mark.parametrize("format", ["jpeg", "webp"])
def test_the_tags_that_a_photo_editor_writes_are_read(format):
    tags = {"title": ["Quay &amp; café"], "subject": ["harbour", "crane"], "creator": ["Ada Quill"]}
    lists = {name: "".join(f'<rdf:li xml:lang="x-default">{each}</rdf:li>' for each in tags[name]) for name in tags}
    packet = "".join(f"<dc:{name}><rdf:Bag>{items}</rdf:Bag></dc:{name}>" for name, items in lists.items())
    photo = read(saved(Image.new("RGB", (9, 9)), format, xmp=packet.encode()), f"a.{format}")
    assert (photo.title, photo.subject, photo.people[0].name) == ("Quay & café", "harbour, crane", "Ada Quill")


def test_a_phone_s_picture_is_read_by_ocr(tmp_path):
    require("tesseract")
    document = read(sample("heic", "notice"), "IMG_0001", tmp_path)
    assert (document.type, document.text) == ("heic", "The scaffolding comes down in May.")


def test_heic_names_its_extra_if_that_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    assert "findry[heic]" in read(sample("heic", "notice"), "a.heic").problem


def test_avif_is_not_taken_for_heic():
    document = read(saved(picture("The scaffolding comes down in May."), "avif"), "a")
    assert (document.type, document.waits_for) == ("avif", "ocr")
