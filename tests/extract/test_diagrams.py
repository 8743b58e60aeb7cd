"""Visio, draw.io, OneNote, XPS, and documents that have no reader."""

import base64
import sys
import zlib
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from findry.errors import Cause, cause_of
from tests.support.office import relationships, section_of, zipped
from tests.support.outlook import msg_file
from tests.support.reading import read_one

SHAPES = """<Shapes><Shape><Text><cp/>Approve the <cp/>refund</Text>
    <Section N="Property"><Row><Cell N="Value" V="Finance" U="STR"/></Row></Section>
    <Shapes><Shape><Text>Pay</Text></Shape></Shapes></Shape></Shapes>"""


def test_a_visio_drawing_is_one_document_with_its_pages():
    files = {
        "[Content_Types].xml": "",
        "_rels/.rels": relationships(document="visio/document.xml"),
        "visio/document.xml": "<VisioDocument/>",
        "visio/_rels/document.xml.rels": relationships(pages="pages/pages.xml"),
        "visio/pages/pages.xml": '<Pages xmlns:r="r"><Page Name="Returns"><Rel r:id="page"/></Page></Pages>',
        "visio/pages/_rels/pages.xml.rels": relationships(page="page1.xml"),
        "visio/pages/page1.xml": f"<PageContents>{SHAPES}</PageContents>",
    }
    older = f'<?xml version="1.0"?><VisioDocument><Pages><Page Name="Returns">{SHAPES}</Page></Pages></VisioDocument>'
    for document in (read_one("flow.vsdx", zipped(files)), read_one("flow.vdx", older)):
        assert document.text == "Returns\nApprove the refund\nFinance\nPay"
        assert section_of(document, "refund").place == "page 1"


MODEL = """<mxGraphModel><root><mxCell value="&lt;b&gt;Payroll&lt;/b&gt;&amp;nbsp;café" style="html=1;"/>
    <UserObject label="a &lt; b" link="https://port.example/"><mxCell style="rounded=1"/></UserObject>
    </root></mxGraphModel>"""
PACKED = base64.b64encode(zlib.compress(quote(MODEL).encode(), wbits=-15)).decode()


@pytest.mark.parametrize("name", ["a.drawio", "a.drawio.xml"])
@pytest.mark.parametrize("page", [MODEL, PACKED], ids=["plain", "compressed"])
def test_a_drawio_diagram_gives_its_labels(name, page):
    document = read_one(name, f'<mxfile><diagram name="Page-1"/><diagram name="Pay">{page}</diagram></mxfile>')
    assert (document.type, document.text.split()) == ("drawio", ["Pay", "Payroll", "café", "a", "<", "b"])
    assert (section_of(document, "Payroll").place, document.links) == ("page 2", [("https://port.example/", "a < b")])


ONENOTE = bytes.fromhex("e4525c7b8cd8a74daeb15378d02996d3") + bytes(100)


def test_the_pages_of_a_onenote_section_are_headings(monkeypatch):
    # Only OneNote writes these files, so the library's answer stands in for one.
    section = SimpleNamespace(
        markdown=lambda: "# Monday\n\n- Call Bo\n", pages=[SimpleNamespace(authors=["Ada Quill"])]
    )
    monkeypatch.setattr("onenote.read_section", lambda data: section)
    document = read_one("Notes.one", ONENOTE)
    assert (section_of(document, "Call Bo").heading, document.text) == ("Monday", "Monday\nCall Bo")
    assert [each.name for each in document.people] == ["Ada Quill"]


def test_onenote_says_what_is_wrong_or_missing(monkeypatch):
    assert cause_of(read_one("Notes.one", ONENOTE).problem) is Cause.DAMAGED
    monkeypatch.setitem(sys.modules, "onenote", None)
    problem = read_one("Notes.one", ONENOTE).problem
    assert (cause_of(problem), "findry[onenote]" in problem) == (Cause.NOT_INSTALLED, True)


def test_xps_pages_are_read_in_order():
    def page(*runs):
        glyphs = (f'<Glyphs UnicodeString="{text}" OriginX="{x}" FontRenderingEmSize="10"/>' for x, text in runs)
        return f"<FixedPage>{''.join(glyphs)}</FixedPage>"

    files = {"Pages/10.fpage": page((0, "Last")), "Pages/9.fpage": page((0, "Fi"), (10, "rst"), (90, "page"))}
    assert read_one("a.xps", zipped({"[Content_Types].xml": "", **files})).text == "First page\nLast"


def test_an_indesign_package_is_one_document_with_its_stories_in_order():
    def story(*runs):
        ranges = "".join(f"<CharacterStyleRange>{each}</CharacterStyleRange>" for each in runs)
        return f"<Story><ParagraphStyleRange>{ranges}</ParagraphStyleRange></Story>"

    deleted = '<Change ChangeType="DeletedText"><Content>old </Content></Change>'
    files = {
        "mimetype": "application/vnd.adobe.indesign-idml-package",
        "designmap.xml": '<a xmlns:p="p"><p:Story src="Stories/b.xml"/><p:Story src="Stories/a.xml"/></a>',
        "Stories/a.xml": story("<Content>Last</Content>"),
        "Stories/b.xml": story(
            "<Content>Fi</Content>", "<Content>rst</Content><Br/>", deleted, "<Content>Next</Content>"
        ),
    }
    document = read_one("a.idml", zipped(files))
    assert (document.type, document.text) == ("idml", "First\nNext\nLast")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.3mf", zipped({"[Content_Types].xml": "", "_rels/.rels": "<a/>", "3D/3dmodel.model": "<model/>"})),
        ("a.odb", zipped({"mimetype": "application/vnd.oasis.opendocument.base", "content.xml": "<a/>"})),
        ("a.ora", zipped({"mimetype": "image/openraster", "stack.xml": "<a/>"})),
        ("a.sketch", zipped({"document.json": "{}", "meta.json": "{}", "user.json": "{}"})),
        ("a.vsd", msg_file({"VisioDocument": b"x"})),
    ],
    ids=["3mf", "odb", "ora", "sketch", "vsd"],
)
def test_a_document_with_no_reader_stays_one_and_says_so(name, data):
    document = read_one(name, data)
    assert (document.type, cause_of(document.problem)) == (name[2:], Cause.UNKNOWN_FORMAT)
