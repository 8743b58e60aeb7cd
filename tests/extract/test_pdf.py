import io

import pypdf
import pypdfium2 as pdfium
import pytest

from findry.extract.blob import Blob
from findry.extract.dispatch import extract
from findry.extract.office.scans import merged
from findry.model import Contributor
from tests.support.office import blocks, lines, pdf, pdf_stream, sample, section_of
from tests.support.programs import require
from tests.support.reading import FOLDER, read_all, read_one


def test_a_hit_opens_at_its_page_under_its_outline_heading():
    document = read_one("a.pdf", sample("pdf"))
    section = section_of(document, "Bollards")
    assert (section.heading, section.fragment, section.place) == ("The south quay", "page=2", "page 2")
    assert section_of(document, "breakwater").place == "page 1"
    assert document.links == [("https://port.example/tides", "tide tables")]


def test_properties_are_kept():
    info = "<</Title(Tide report)/Author(Ada Quill; Bo Marsh)/Keywords(moon)/ModDate(D:20210304110000+01'00')>>"
    document = read_one("a.pdf", pdf(lines("Text"), objects=[info], trailer="/Info 3 0 R"))
    assert (document.title, document.subject, document.date) == ("Tide report", "moon", 1614852000)
    assert document.people == [Contributor("Ada Quill"), Contributor("Bo Marsh")]


@pytest.mark.parametrize("title", ["Microsoft Word - x.doc", "untitled", "Untitled-1", "thesis.dvi", "Slide 1"])
def test_a_title_that_a_program_made_up_is_ignored(title):
    data = pdf(lines("Text"), objects=[f"<</Title({title})/Author(Administrator)>>"], trailer="/Info 3 0 R")
    document = read_one("a.pdf", data)
    assert (document.title, document.people) == ("", [])


@pytest.mark.parametrize("title", ["Quill & Marsh LLP", "Microsoft Office Outlook - Memo Style"])
def test_a_telling_file_name_goes_before_a_letterhead(title):
    data = pdf(lines("Text"), objects=[f"<</Title({title})>>"], trailer="/Info 3 0 R")
    assert read_one("Notice to vacate.pdf", data).title == ""


def test_without_a_title_the_headline_of_the_first_page_serves():
    content = "BT /F 24 Tf 72 750 Td (Tide report) Tj ET " + lines("By the harbour", "Office of tides", "Text")
    assert read_one("a.pdf", pdf(content)).title == "Tide report"


def test_comments_form_values_and_relative_links_are_found():
    annotations = (
        "/Annots[<</Subtype/Text/Rect[0 0 9 9]/T(Cy Reed)/Contents(Check this sum)>>"
        "<</Subtype/Widget/FT/Tx/Rect[0 0 9 9]/T(city)/V(Rotterdam)>>"
        "<</Subtype/Link/Rect[70 716 200 732]/A<</S/URI/URI(rates.pdf)>>>>]"
    )
    document = read_one("a.pdf", pdf(lines("Rates", "Other words"), page=annotations))
    assert document.text.endswith("Check this sum\nRotterdam")
    assert document.people == [Contributor("Cy Reed", role="reviewer")]
    assert document.links == [(FOLDER + "rates.pdf", "Rates")]


def test_an_embedded_file_is_a_child():
    names = "/Names<</EmbeddedFiles<</Names[(a)<</Type/Filespec/F(terms.txt)/EF<</F 3 0 R>>>>]>>>>"
    _, child = read_all("a.pdf", pdf(lines("Cover"), catalog=names, objects=[pdf_stream("Net thirty days")]))
    assert (child.part, child.parent, child.text) == ("terms.txt", "", "Net thirty days")


def test_a_word_broken_at_the_margin_is_whole_and_a_compound_keeps_its_hyphen():
    content = lines("A well-known infra-", "structure is well-", "known to the Anglo-", "Dutch crew")
    text = read_one("a.pdf", pdf(content)).text
    assert text == "A well-known infrastructure is well-known to the Anglo-Dutch crew"


@pytest.mark.parametrize(
    "broken",
    "long-/term cost-/effective third-/party risk-/based state-of-the-/art follow-/up self-/service AB-/7731".split(),  # noqa: SIM905
)
def test_a_compound_keeps_its_hyphen_though_the_document_has_it_only_once(broken):
    assert read_one("a.pdf", pdf(lines(*f"a {broken} plan".split("/")))).text == f"a {broken.replace('/', '')} plan"


@pytest.mark.parametrize("broken", ["liabil-/ity", "long-/er", "part-/nership", "life-/time", "under-/standing"])
def test_a_word_is_not_taken_for_a_compound(broken):
    assert read_one("a.pdf", pdf(lines(*f"a {broken} plan".split("/")))).text == f"a {broken.replace('-/', '')} plan"


def mapped(content, **glyphs):
    """A PDF whose font says that the keywords' letters stand for their values."""
    pairs = " ".join(f"<{ord(code):02x}> <{text.encode('utf-16-be').hex()}>" for code, text in glyphs.items())
    table = f"begincmap 1 begincodespacerange <00> <FF> endcodespacerange {len(glyphs)} beginbfchar {pairs} endbfchar"
    return pdf(content, font="/ToUnicode 3 0 R", objects=[pdf_stream(f"{table} endcmap")])


@pytest.mark.parametrize("unknown", ["\0", "\ue000", "\ufffd"])
def test_a_ligature_that_its_font_does_not_name_is_restored(unknown):
    content = lines("The oXce has a diXerent Xoor, and the Xrst traXc", "of gruXalo and gruffalo")
    text = read_one("a.pdf", mapped(content, X=unknown)).text
    assert text == "The office has a different floor, and the first traffic of gruffalo and gruffalo"


@pytest.mark.parametrize("code", [0o16, 0o36, 0o3])
def test_a_ligature_with_only_a_glyph_name_is_restored(code):
    data = pdf(lines(f"an e\\{code:03o}cient plan"), font=f"/Encoding<</Differences[{code}/f_f_i]>>")
    assert read_one("a.pdf", data).text == "an efficient plan"


def test_named_ligatures_and_line_ends_do_not_split_words():
    content = lines("oXce Yoor", "plan") + lines("AB", "CD", top=600)
    data = mapped(content, X="ﬃ", Y="ﬂ", A="港", B="湾", C="工", D="事")
    assert read_one("a.pdf", data).text == "office floor plan\n港湾工事"


@pytest.mark.parametrize("ligature", ["لا", "ﻻ"])
def test_the_letters_of_an_arabic_ligature_keep_their_order(ligature):
    data = mapped(lines("FEDCBA"), A="ا", B="ل", C="س", D=ligature, E="م", F="ة")
    assert read_one("a.pdf", data).text == "السلامة"


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (r"[(M) -110 (\250) 443 (oller)] TJ", "Möller"),
        (r"[(Mo) 443 (\250) -110 (ller)] TJ", "Möller"),
        (r"(M) Tj 11.3 0 Td (\250) Tj -1.3 0 Td (oller is here) Tj", "Möller is here"),
        (r"[(d) -110 (\264) 443 (ej) -110 (`) 443 (a vu)] TJ", "déjà vu"),
        (r"[(Franc) 416 (\270) -84 (ois)] TJ", "François"),
        (r"(l\264avion and `a` ^e) Tj", "l´avion and `a` ^e"),
    ],
)
def test_an_accent_joins_the_letter_that_it_is_drawn_over(shown, text):
    data = pdf(f"BT /F 12 Tf 72 720 Td {shown} ET", font="/Encoding/WinAnsiEncoding")
    assert read_one("a.pdf", data).text == text


def test_lines_become_headings_paragraphs_lists_and_code():
    wrapped = ["Every vessel that enters the port reports to the", "Harbour Master before it passes the outer buoy."]
    content = lines("Port rules", size=24, top=750) + lines("Arrival", size=16, top=715) + lines(*wrapped, top=690)
    content += lines(*wrapped, top=650) + lines("1. Call ahead", "2. Wait for the pilot", top=610)
    content += lines("radio --channel 12", "radio --listen", top=560, font="C")
    assert blocks(read_one("a.pdf", pdf(content))) == [
        ("heading", 1, "", "Port rules"),
        ("heading", 2, "", "Arrival"),
        *[("paragraph", 0, "", " ".join(wrapped))] * 2,
        ("item", 1, "1.", "Call ahead"),
        ("item", 1, "2.", "Wait for the pilot"),
        ("code", 0, "", "radio --channel 12\nradio --listen"),
    ]


def test_running_headers_leave_the_body_and_a_word_is_whole_across_pages():
    bodies = ["The quay needs new infra-", "structure this year.", "Cranes come later."]
    pages = (
        lines("Port handbook", top=770) + lines(body, top=700) + lines(f"Page {number} of 3", top=30)
        for number, body in enumerate(bodies, 1)
    )
    document = read_one("a.pdf", pdf(*pages))
    assert document.text == "The quay needs new infrastructure\nthis year.\nCranes come later.\nPort handbook"
    assert [section_of(document, each).place for each in ("Cranes", "handbook")] == ["page 3", "header or footer"]


@pytest.mark.parametrize("titles", [("Invoice no 1001", "Invoice no 1002", "Invoice no 1003"), ("Week 1", "Week 2")])
def test_lines_at_the_top_that_differ_in_their_numbers_are_no_running_header(titles):
    pages = (lines(title, top=770) + lines("Mooring fees", top=700) for title in titles)
    assert read_one("a.pdf", pdf(*pages)).text.split("\n")[::2] == list(titles)


def test_letter_spaced_words_are_whole_but_a_row_of_letters_is_not_joined():
    def placed(text, x_positions, y):
        shown = (f"BT /F 12 Tf {x} {y} Td ({sign}) Tj ET" for sign, x in zip(text, x_positions, strict=True))
        return " ".join(shown)

    content = placed("openhand", [72, 81, 90, 99, 116, 125, 134, 143], 700) + " "
    content += placed("abdeg", [72, 102, 132, 162, 192], 600)
    assert " ".join(read_one("a.pdf", pdf(content)).text.split()) == "open hand a b d e g"


@pytest.mark.parametrize(("password", "text", "problem"), [("secret", "", "it is encrypted"), ("", "Open", "")])
def test_only_a_pdf_that_needs_a_password_to_open_is_refused(password, text, problem):
    writer, stream = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(lines("Open")))), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(stream)
    document = read_one("a.pdf", stream.getvalue())
    assert (document.name, document.text, document.problem) == ("a.pdf", text, problem)


def test_a_blank_or_damaged_pdf_says_so():
    assert read_one("a.pdf", pdf("")).problem == "it has no text"
    assert "damaged" in read_one("a.pdf", b"%PDF-1.4\n\0\0").problem


@pytest.fixture
def half_scanned():
    """A typed page, then a picture of one."""
    file = pdfium.PdfDocument(pdf(lines("Typed cover"), lines("Dredging permit granted")))
    image = pdfium.PdfImage.new(file)
    image.set_bitmap(file[1].render(scale=2))
    image.set_matrix(pdfium.PdfMatrix().scale(612, 792))
    file.del_page(1)
    page = file.new_page(612, 792)
    page.insert_obj(image)
    page.gen_content()
    stream = io.BytesIO()
    file.save(stream)
    return stream.getvalue()


def test_a_scanned_page_waits_for_ocr_while_the_others_are_searchable(half_scanned):
    document = read_one("a.pdf", half_scanned)
    assert (document.text, document.waits_for, document.problem) == ("Typed cover", "ocr", "")


def test_ocr_puts_the_text_on_its_page(half_scanned, tmp_path):
    require("tesseract")
    (document,) = extract(Blob(io.BytesIO(half_scanned), "a.pdf", recognitions=tmp_path))
    assert (section_of(document, "Dredging permit").place, document.waits_for) == ("page 2", "")


@pytest.mark.parametrize(
    ("content", "waits"),
    [
        (" ".join(f"{72 + 9 * n} 700 6 9 re f" for n in range(30)), "ocr"),
        (lines(r"\001\003\004\005 " * 20), "ocr"),
        ("q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q " + lines(*["Copy from the library"] * 12), "ocr"),
        ("q 60 0 0 60 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q " + lines("Cover"), ""),
        ("72 700 400 1 re f", ""),
        ("q 400 0 0 20 90 700 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q " + lines("*", "*", "7"), "ocr"),
        (lines("7"), ""),
    ],
    ids=["letters as shapes", "a font without letters", "a stamped scan", "a logo", "a rule", "bullets", "a number"],
)
def test_a_page_waits_for_ocr_if_its_words_are_only_drawn(content, waits):
    assert read_one("a.pdf", pdf(content)).waits_for == waits


def test_ocr_keeps_the_words_of_a_page_that_it_missed_but_not_its_bullets():
    assert merged("●●●\nCopy 12", "Prices are not discussed") == "Prices are not discussed\nCopy 12"


def test_a_pdf_that_nears_the_time_limit_keeps_its_first_pages(monkeypatch):
    monkeypatch.setattr("findry.limits.EXTRACTION_SECONDS", 0)
    document = read_one("a.pdf", pdf(lines("First"), lines("Second")))
    assert (document.text, document.problem) == ("First", "only its first 1 pages were read within the time limit")


def test_a_scan_still_waits_after_tesseract_has_failed(half_scanned, tmp_path, monkeypatch):
    require("tesseract")
    monkeypatch.setenv("FINDRY_OCR_LANGUAGES", "klingon")
    (document,) = extract(Blob(io.BytesIO(half_scanned), "a.pdf", recognitions=tmp_path))
    assert (document.text, document.waits_for) == ("Typed cover", "ocr")
    assert "klingon" in document.problem


def placed(*pieces):
    return " ".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in pieces)


def test_a_table_keeps_its_blank_and_wrapped_cells_under_their_columns():
    content = placed(
        (72, 740, "The leave that is left is listed below for everyone in the team."),
        *[(72, 710, "Name"), (200, 710, "Days taken"), (330, 710, "Days left")],
        *[(72, 692, "Ada"), (330, 692, "28")],
        *[(72, 674, "Bo Marsh of the"), (72, 662, "north quay"), (200, 674, "28")],
        (72, 630, "Ask the office if a figure seems to be wrong."),
    )
    assert read_one("a.pdf", pdf(content)).text.split("\n")[1:-1] == [
        "Name\tDays taken\tDays left",
        "Ada\t\t28",
        "Bo Marsh of the north quay\t28\t",
    ]


def test_a_list_with_hanging_numbers_is_no_table():
    content = placed(*((x, 700 - 14 * at, text) for at in (1, 2, 3) for x, text in ((72, f"{at}."), (110, "Moor it"))))
    assert [each.kind for each in read_one("a.pdf", pdf(content)).blocks] == ["item"] * 3
