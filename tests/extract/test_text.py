from datetime import UTC, datetime

import pytest

from findry import limits
from findry.extract.dates import parse_date
from findry.extract.decoding import decode
from findry.extract.pages.addresses import add_written_links
from findry.model import Document
from tests.support.reading import read_one


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("Le résumé est prêt", each) for each in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        ("Never write <meta charset=latin1> in Łódź", "utf-8"),
        ("Отпуск по уходу за ребёнком", "cp1251"),
        ("育児休暇の規定について", "shift_jis"),
    ],
)
def test_text_is_read_in_any_encoding(text, encoding):
    assert read_one("a.txt", text.encode(encoding)).text == text


@pytest.mark.parametrize("charset", ["iso-2022-jp", "utf-16-be", "euc-jp"])
def test_a_declared_charset_is_used(charset):
    assert decode("休暇".encode(charset), charset) == "休暇"


@pytest.mark.parametrize("charset", ["unknown-8bit", "hex", "\0"])
def test_an_unknown_charset_does_no_harm(charset):
    assert decode("Größe".encode(), charset) == "Größe"


def test_text_that_is_cut_inside_a_character_is_not_garbled():
    assert decode("Größe, Maß".encode()[:-1]) == "Größe, Ma\ufffd"


def test_line_ends_and_colour_codes_do_not_show():
    assert read_one("a.log", "\x1b[31mFailed\x1b[0m\r\nagain\rtoday\0").text == "Failed\nagain\ntoday"


def test_a_file_of_no_known_kind_is_read_only_if_it_is_text():
    assert read_one("NOTES", "Call the bank").text == "Call the bank"
    assert read_one("a.bin", bytes(range(256))).text == ""


def test_a_huge_page_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 1000)
    document = read_one("a.html", "word " * 250)
    assert len(document.text) == limits.TEXT_CHARACTERS
    assert "only its first" in document.problem


@pytest.mark.parametrize(
    ("written", "target"),
    [
        ("https://example.org/a?b=1.", "https://example.org/a?b=1"),
        ("(https://example.org/Leave_(law)).", "https://example.org/Leave_(law)"),
        ("<www.example.org>,", "http://www.example.org/"),
        ("intra/cfp/cost.xls.", "file:///share/intra/cfp/cost.xls"),
        ("../plans/Łódź.pdf", "file:///plans/%C5%81%C3%B3d%C5%BA.pdf"),
        ("/srv/cost.xls", "file:///srv/cost.xls"),
        (r"\\nas\hr\cost.xls;", "file://nas/hr/cost.xls"),
        (r'"\\nas\hr\Pay #2.xls"', "file://nas/hr/Pay%20%232.xls"),
        (r"C:\Plans\cost.xls", "file:///C:/Plans/cost.xls"),
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n\n  "])
def test_an_address_in_text_is_a_link_described_by_the_words_before(written, target, gap):
    add_written_links(note := Document(text=f"The conference costs:{gap}{written} Thanks"), "file:///share/note.txt")
    assert note.links == [(target, "The conference costs")]


def test_other_slashes_are_not_links():
    add_written_links(note := Document(text="and/or 1/2.5 km/h. On 3/4/2024, TCP/IP.Then v1/2.0 http://"), "file:///a")
    assert note.links == []


def test_source_code_names_its_language_and_definitions():
    document = read_one("a.py", "class Payroll:\n    async def run_month(self): ...\n")
    assert (document.type, document.fields) == ("code", {"language": ["python"]})
    assert document.labels == ["Payroll", "run_month"]


def test_a_minified_script_is_found_only_by_its_name():
    document = read_one("bundle.js", "var a=1;" * 500)
    assert (document.name, document.text) == ("bundle.js", "")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("2006", (2006, 1, 1)),
        ("1960-04", (1960, 4, 1)),
        ("20240304", (2024, 3, 4)),
        ("2024/3/4 9:05 PM", (2024, 3, 4, 21, 5)),
        ("2024-03-04T10:00:00.250+01:00", (2024, 3, 4, 9)),
        ("2024-03-04 10:00:00 -0500", (2024, 3, 4, 15)),
        ("2024-03-04 10:00:00 UTC", (2024, 3, 4, 10)),
        ("Mon, 4 Mar 2024 10:00:00 EST", (2024, 3, 4, 15)),
        ("March 4th, 2024", (2024, 3, 4)),
        ("Sept. 2024", (2024, 9, 1)),
        ("04.03.2024", (2024, 3, 4)),
        ("25/12/2024", (2024, 12, 25)),
        ("12/25/2024", (2024, 12, 25)),
    ],
)
def test_dates_are_read_as_people_write_them(text, parts):
    assert parse_date(text) == datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("text", ["", "soon", "01/02/2024", "2024-13-01", "0000-00-00", "9" * 30, "a b c d e"])
def test_an_unclear_date_is_not_guessed(text):
    assert parse_date(text) is None


def test_one_stray_byte_spoils_only_itself():
    line = "Zoë paid à Müller — 5 €\n"
    assert read_one("a.log", line.encode() * 50 + b"\xff\n" + line.encode()).text.count(line.strip()) == 51


@pytest.mark.parametrize("name", ["a.html", "a.eml"])
def test_utf_8_that_is_labelled_latin_1_is_read(name):
    label = {"a.html": "<meta charset=iso-8859-1>", "a.eml": "Content-Type: text/plain; charset=iso-8859-1\n\n"}
    assert read_one(name, f"{label[name]}Größe à Tromsø").text == "Größe à Tromsø"
