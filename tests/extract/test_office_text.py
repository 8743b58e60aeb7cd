"""Word processors' files, presentations and books."""

import random
import struct

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from findry.model import Contributor
from findry.text.blocks import read_blocks
from tests.support.media import picture
from tests.support.media import saved as saved_picture
from tests.support.office import SAMPLES, blocks, lines, pdf, relationships, sample, saved, section_of, unzipped, zipped
from tests.support.outlook import msg_file
from tests.support.reading import read_all, read_one

TEXTS = ["docx", "doc", "odt", "fodt", "rtf"]
SLIDES = ["pptx", "ppt", "odp", "fodp"]
SHEETS = ["xlsx", "xls", "ods", "fods"]


def word(body, **parts):
    files = {
        "[Content_Types].xml": "",
        "_rels/.rels": relationships(officeDocument="word/document.xml"),
        "word/_rels/document.xml.rels": relationships(**{kind: name for kind, (name, _) in parts.items()}),
        "word/document.xml": f'<document xmlns="urn:any-version"><body>{body}</body></document>',
    }
    return zipped(files | {f"word/{name}": content for name, content in parts.values()})


@pytest.mark.parametrize("extension", TEXTS + SLIDES + SHEETS)
def test_properties_comments_links_and_every_script_are_kept(extension):
    document = read_one(f"a.{extension}", sample(extension))
    assert (document.title, document.subject, document.date) == ("Harbour works", "dredging", 1614852000)
    assert Contributor("Cy Reed", role="reviewer") in document.people
    if extension != "rtf":  # LibreOffice writes only one name there.
        assert document.people[:2] == [Contributor("Ada Quill"), Contributor("Bo Marsh", role="editor")]
    assert document.links == [("https://port.example/tides", "tide tables")]
    assert "A comment on cost" in document.text
    assert "Zażółć jaźń, привет, 港湾工事." in document.text


@pytest.mark.parametrize("extension", TEXTS)
def test_all_that_a_reader_sees_is_found_and_nothing_deleted(extension):
    document = read_one(f"a.{extension}", sample(extension))
    once = ["The breakwater needs new stone this year.", "A footnote on granite", "An endnote on sources"]
    once += ["Words in a box", "Running header words", "Running footer words", "Crane\tBarge"]
    assert [document.text.count(phrase) for phrase in once] == [1] * len(once)
    assert "withdrawn" not in document.text
    assert "HYPERLINK" not in document.text
    section = section_of(document, "Bollards")
    assert (section.heading, section.place) == ("The south quay", "" if extension == "doc" else "page 2")


@pytest.mark.parametrize("extension", SLIDES)
def test_a_hit_names_its_slide(extension):
    document = read_one(f"a.{extension}", sample(extension))
    assert section_of(document, "tide tables").heading == "The north quay"
    places = [section_of(document, each).place for each in ("tide tables", "Bollards", "Speak about the budget")]
    assert places == ["slide 1", "slide 2", "slide 2"]
    assert "Click to" not in document.text


@pytest.mark.parametrize("extension", TEXTS)
def test_headings_rows_and_links_are_blocks(extension):
    document = read_one(f"a.{extension}", sample(extension))
    kinds = {text: kind for kind, _, _, text in blocks(document)}
    assert (kinds["The south quay"], kinds["Crane\tBarge"] in ("header", "row")) == ("heading", True)
    linked = [text[link.start : link.end] for block, text in read_blocks(document) for link in block.links]
    assert linked == ["tide tables"]


STRUCTURE = [
    ("heading", 2, "", "Leave"),
    ("item", 1, "1.", "Ask"),
    ("item", 2, "", "Early"),
    ("item", 1, "2.", "Go"),
    ("header", 0, "", "Name\tTaken\tLeft"),
    ("row", 0, "", "Ada\t\t28"),
    ("quote", 1, "", "Rest well"),
]


def test_a_word_document_keeps_its_structure():
    file = docx.Document()
    file.add_heading("Leave", 2)
    for text, style in [("Ask", "List Number"), ("Early", "List Bullet 2"), ("Go", "List Number")]:
        file.add_paragraph(text, style)
    table = file.add_table(2, 3)
    for index, text in enumerate(["Name", "Taken", "Left", "Ada", "", "28"]):
        table.cell(*divmod(index, 3)).text = text
    file.add_paragraph("Rest well", "Quote")
    assert blocks(read_one("a.docx", saved(file))) == STRUCTURE


def test_an_opendocument_text_keeps_its_structure():
    def row(*cells):
        return f"<table-row>{''.join(f'<table-cell><p>{each}</p></table-cell>' for each in cells)}</table-row>"

    content = f"""<document-content><automatic-styles><list-style name="L">
        <list-level-style-number level="1" num-format="1" num-suffix="."/><list-level-style-bullet level="2"/>
        </list-style></automatic-styles><body><h outline-level="2">Leave</h><list style-name="L">
        <list-item><p>Ask</p><list><list-item><p>Early</p></list-item></list></list-item>
        <list-item><p>Go</p></list-item></list>
        <table>{row("Name", "Taken", "Left")}{row("Ada", "", "28")}</table><p style-name="Quotations">Rest well</p>
        <p><frame><image/><desc>A beach</desc></frame></p></body></document-content>"""
    data = zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert blocks(read_one("a.odt", data)) == [*STRUCTURE, ("paragraph", 0, "", "A beach")]


def test_rich_text_keeps_its_structure():
    source = r"""{\rtf1{\stylesheet{\s2 heading 2;}{\s3 Quote;}}\pard\s2 Leave\par
        {\listtext 1.\tab}\pard\ls1 Ask\par{\listtext o\tab}\pard\ls1\ilvl1 Early\par
        {\listtext 2.\tab}\pard\ls1 Go\par
        \trowd\trhdr\pard\intbl Name\cell Taken\cell Left\cell\row\trowd Ada\cell\cell 28\cell\row
        \pard\s3 Rest well\par}"""
    assert blocks(read_one("a.rtf", source)) == STRUCTURE


def test_a_slide_keeps_its_bullets_tables_and_alternative_text():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[1]).shapes
    shapes.title.text, shapes[1].text = "Leave", "Ask\nEarly"
    shapes[1].text_frame.paragraphs[1].level = 1
    frame = shapes.add_table(2, 2, 0, 0, 9, 9)
    frame.element.xpath(".//p:cNvPr")[0].set("descr", "Days left")
    for index, text in enumerate(["Name", "Left", "", "28"]):
        frame.table.cell(*divmod(index, 2)).text = text
    assert blocks(read_one("a.pptx", saved(deck))) == [
        ("heading", 1, "", "Leave"),
        ("item", 1, "", "Ask"),
        ("item", 2, "", "Early"),
        ("paragraph", 0, "", "Days left"),
        ("header", 0, "", "Name\tLeft"),
        ("row", 0, "", "\t28"),
    ]


def test_a_merged_cell_keeps_the_columns_in_place_and_a_frame_of_one_cell_is_no_table():
    merged = '<tc><tcPr><gridSpan val="2"/></tcPr><p><t>Total</t></p><p><t>due</t></p></tc><tc><p><t>9</t></p></tc>'
    body = f"<tbl><tr>{merged}</tr></tbl><tbl><tr><tc><p><t>One</t></p><p><t>Two</t></p></tc></tr></tbl>"
    found = [(kind, text) for kind, _, _, text in blocks(read_one("a.docx", word(body)))]
    assert found == [("row", "Total due\t\t9"), ("paragraph", "One"), ("paragraph", "Two")]


BOUND = '<sdtPr><dataBinding xpath="/lease/tenant"/><showingPlcHdr/></sdtPr>'
PROMPT = "<r><t>Click or tap here to enter text.</t></r>"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<sdt><sdtPr/><sdtContent><p><r><t>Typed</t></r></p></sdtContent></sdt>", "Typed"),
        ("<sdt><sdtContent><r><t>Bare</t></r></sdtContent></sdt><p><t>Next</t></p>", "Bare\nNext"),
        (f"<p><t>To </t><sdt>{BOUND}<sdtContent>{PROMPT}</sdtContent></sdt><t>, today</t></p>", "To Ada, today"),
        (f"<sdt>{BOUND}<sdtContent><p>{PROMPT}</p><p/></sdtContent></sdt>", "Ada"),
        (f"<sdt>{BOUND}<sdtContent/></sdt>", "Ada"),
        (f"<p><t>To</t><sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent>{PROMPT}</sdtContent></sdt></p>", "To"),
        ('<p><ddList><result val="1"/><listEntry val="No"/><listEntry val="Yes"/></ddList></p>', "Yes"),
        ('<p><docPr title="Map" descr="The way out"/><docPr descr="C:\\logo.png"/></p>', "Map\nThe way out"),
    ],
)
def test_controls_give_their_values_and_pictures_their_alternative_text(body, text):
    data = zipped(unzipped(word(body)) | {"customXml/item1.xml": "<lease><tenant>Ada</tenant></lease>"})
    assert read_one("a.docx", data).text == text


def test_a_page_is_counted_once_where_word_marks_a_forced_break_twice():
    body = (
        '<p><r><t>one</t><br type="page"/></r></p><p><r><lastRenderedPageBreak/><t>two </t></r>'
        "<r><lastRenderedPageBreak/><t>three</t></r></p>"
    )
    document = read_one("a.docx", word(body))
    assert [section_of(document, each).place for each in ("one", "two", "three")] == ["page 1", "page 2", "page 3"]


def test_no_page_is_named_where_it_would_be_a_guess():
    file = docx.Document()
    for text in ("Cover", "Long chapter. " * 1000, "Appendix"):
        file.add_paragraph(text)
        file.add_page_break()
    document = read_one("a.docx", saved(file))
    assert [section_of(document, each).place for each in ("Cover", "Long", "Appendix")] == ["page 1", "", ""]


def test_moved_text_is_found_where_it_went_and_a_field_gives_its_link():
    body = (
        "<p><moveFrom><r><t>Moved</t></r></moveFrom><r><t>First</t></r></p>"
        '<p><moveTo><r><t>Moved </t></r></moveTo><r><fldChar fldCharType="begin"/>'
        '<instrText> HYPERLINK "https://a.example/" </instrText><fldChar fldCharType="separate"/>'
        '<t>rates</t><fldChar fldCharType="end"/></r></p>'
    )
    document = read_one("a.docx", word(body))
    assert (document.text, document.links) == ("First\nMoved rates", [("https://a.example/", "rates")])


def test_smartart_imported_html_and_embedded_workbooks_are_read():
    parts = {
        "diagramData": ("data1.xml", "<dataModel><pt><t><p><r><t>Plan</t></r></p></t></pt></dataModel>"),
        "aFChunk": ("chunk.html", "<html><p>Imported</p>"),
        "package": ("Costs.xlsx", sample("xlsx")),
    }
    document, child = read_all("a.docx", word("", **parts))
    assert document.text == "Imported\nPlan"
    assert (child.part, child.type, child.parent) == ("Costs.xlsx", "xlsx", "")


def test_a_chart_is_found_by_its_title_series_and_categories():
    deck, data = pptx.Presentation(), CategoryChartData()
    data.categories = ["Herring", "Plaice"]
    data.add_series("Landings", (3, 4))
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data).chart.chart_title.text_frame.text = "Catch"
    assert read_one("a.pptx", saved(deck)).text.split() == ["Catch", "Landings", "Herring", "Plaice"]


def test_an_xml_entity_does_not_pull_in_a_local_file(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    files = unzipped(word("<p><r><t>Before&x;</t></r></p>"))
    declaration = f'<!DOCTYPE document [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    files["word/document.xml"] = declaration.encode() + files["word/document.xml"]
    assert read_one("a.docx", zipped(files)).text == "Before"


def test_an_openoffice_1_file_is_read():
    content = '<document-content xmlns="urn:old"><body><h>Minutes</h><p>One<tab-stop/>two</p></body></document-content>'
    document = read_one("a", zipped({"mimetype": "application/vnd.sun.xml.writer", "content.xml": content}))
    assert (document.type, document.text) == ("odt", "Minutes\nOne two")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"\ansicpg1251 \'ec\'e8\'f0", "мир"),
        (r"{\fonttbl{\f1\fcharset128 Mincho;}}\f1 \'8d\'60" + "\n" + r"\'98\'70", "港湾"),
        (r"caf\u233?s \uc2\u-10180\'3f\'3f\u-8274??", "cafés \U0001f3ae"),
        (r"a\{b\}\\ c\emdash d", "a{b}\\ c—d"),
        (r"one{\pict\bin3 }}{ff}{\*\unknown hidden}{\*\cs3 hidden} two", "one two"),
        (r"{\upr{old}{\*\ud{new}}} text", "new text"),
        ("cut off {\\b in the mid", "cut off in the mid"),
    ],
)
def test_rtf_is_decoded_as_word_does(source, text):
    assert read_one("a.rtf", "{\\rtf1 " + source + "}").text == text


def book(**more):
    listing = (
        "<package><metadata><title>Tides</title><creator>Ada Quill</creator><language>en-GB</language></metadata>"
        '<manifest><item id="b" href="a%20b.xhtml"/><item id="a" href="z.xhtml"/></manifest>'
        '<spine><itemref idref="a"/><itemref idref="b"/></spine></package>'
    )
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
        "book/all.opf": listing,
        "book/z.xhtml": "<html><head><title/></head><body><h1>Ebb</h1><p>Out it goes</p></body></html>",
        "book/a b.xhtml": "<html><body><h1>Flood</h1><p>In it comes</p></body></html>",
    }
    return zipped(files | more)


def test_a_book_is_read_in_order_with_its_chapters():
    document = read_one("a.epub", book())
    assert (document.title, document.language, document.people) == ("Tides", "en", [Contributor("Ada Quill")])
    assert document.text == "Ebb\nOut it goes\nFlood\nIn it comes"
    assert section_of(document, "In it comes").heading == "Flood"


PACKAGED = b"\0\0\0\0\2\0Label\0C:\\Users\\ann\\note.txt\0\0\0\3\0\2\0\0\0t\0" + struct.pack("<I", 6) + b"Permit.."


@pytest.mark.parametrize(
    ("streams", "found"),
    [
        ({"\x01Ole10Native": PACKAGED}, [("note.txt", "Permit")]),
        ({"CONTENTS": pdf(lines("Permit"))}, [("object", "Permit")]),
        ({"Equation Native": b"x"}, []),
    ],
)
def test_a_file_that_was_dropped_into_a_document_is_read(streams, found):
    stored = msg_file(streams)
    rich = r"{\rtf1 See{\object{\*\objdata 01050000" + stored.hex("\n", 40) + "}}}"
    for name, content in [("a.docx", word("<p><t>See</t></p>", oleObject=("a.bin", stored))), ("a.rtf", rich)]:
        outer, *inner = read_all(name, content)
        assert (outer.text, [(each.name, each.text) for each in inner]) == ("See", found)


@pytest.mark.parametrize("extension", ["doc", "ppt"])
def test_a_table_that_is_embedded_in_an_older_document_is_read(extension):
    assert "Granite\t42" in read_all(f"a.{extension}", sample(extension, "embedded"))[-1].text


def test_the_properties_of_an_old_document_are_read_in_their_own_encoding():
    assert read_one("a.doc", sample("doc", "embedded")).title == "Quai — été"


def test_a_damaged_property_costs_only_itself():
    whole = sample("doc", "embedded")
    at = whole.index("Quai — été".encode())
    endless_list = struct.pack("<II", 0x1000 | 3, 0xFFFFFFFF)
    assert read_one("a.doc", whole[: at - 8] + endless_list + whole[at:]).text == read_one("a.doc", whole).text


@pytest.mark.parametrize(("text", "waiting"), [("Scan", "ocr"), ("A report with a figure. " * 20, "")])
def test_a_document_that_is_a_pasted_scan_waits_for_ocr(text, waiting):
    scan = saved_picture(picture("The warehouse lease ends in March."), "png")
    assert read_one("a.docx", word(f"<p><t>{text}</t></p>", image=("image1.png", scan))).waits_for == waiting


@pytest.mark.parametrize("fault", ["damaged", "too large"])
def test_a_picture_that_cannot_be_unpacked_costs_only_itself(fault, monkeypatch):
    data = bytearray(word("<p><t>Kept</t></p>", image=("image1.png", random.Random(1).randbytes(5000))))
    if fault == "damaged":
        data[data.index(b"word/image1.png") + 100] ^= 1
    else:
        monkeypatch.setattr("findry.extract.office.xml.TREE_BYTES", 4000)
    document = read_one("a.docx", bytes(data))
    assert (document.text, "pictures are left out" in document.problem) == ("Kept", True)


def encrypted_files():
    manifest = "<manifest><file-entry><encryption-data/></file-entry></manifest>"
    yield "a.odt", zipped(unzipped(sample("odt")) | {"META-INF/manifest.xml": manifest})
    ciphers = '<encryption><CipherReference URI="book/z.xhtml"/></encryption>'
    yield "a.epub", book(**{"META-INF/encryption.xml": ciphers})
    yield "a.docx", (SAMPLES / "locked.docx").read_bytes()
    # The flag in the header of the text stream, and a password record in place of the workbook's second.
    doc, xls = bytearray(sample("doc")), bytearray(sample("xls"))
    doc[doc.index(b"\xec\xa5") + 11] |= 1
    xls[xls.index(b"\x09\x08\x10\x00\x00\x06\x05\x00") + 20] = 0x2F
    yield "a.doc", bytes(doc)
    yield "a.xls", bytes(xls)


@pytest.mark.parametrize(("name", "data"), list(encrypted_files()), ids=["odt", "epub", "docx", "doc", "xls"])
def test_an_encrypted_file_is_found_by_name_and_says_why(name, data):
    document = read_one(name, data)
    assert (document.name, document.type, document.problem) == (name, name[2:], "it is encrypted")


@pytest.mark.parametrize("extension", [*TEXTS, *SLIDES, *SHEETS, "pdf"])
def test_damage_never_loses_the_file(extension):
    whole, chance = sample(extension), random.Random(7)
    for _ in range(10):
        data = bytearray(whole[: chance.choice([len(whole), chance.randrange(600, len(whole))])])
        for _ in range(5):
            data[chance.randrange(8, len(data))] = chance.randrange(256)
        document = read_all(f"a.{extension}", bytes(data))[0]
        assert document.name == f"a.{extension}"
        assert document.text or document.problem


def test_bold_and_italic_words_of_a_word_file_are_kept():
    file = docx.Document()
    file.add_heading().add_run("Rules").bold = True
    paragraph = file.add_paragraph(" Do not run, and do ")
    for piece in ("no", "t"):
        paragraph.add_run(piece).bold = True
    paragraph.add_run(" ever ").bold = False
    paragraph.add_run("swim", "Emphasis")
    cells = file.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].paragraphs[0].add_run("Total").italic = "Sum", True
    found = [
        [(text[: each.start][-3:], text[each.start : each.end], each.kind) for each in block.styles]
        for block, text in read_blocks(read_one("a.docx", saved(file)))
    ]
    assert found == [[], [("do ", "not", "strong"), ("er ", "swim", "em")], [("um\t", "Total", "em")]]
