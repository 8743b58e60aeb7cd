"""A query may name the format or the language that it wants, and otherwise gets pages before pictures and caches."""

import io

import pytest
from PIL import Image

from findry import Workspace
from findry.access.viewers import OWNER
from tests.support.folders import Folder, ids
from tests.support.prose import prose

GERMAN = "Wir bitten alle Lieferanten darum, dass sie diesen Hinweis noch heute lesen und auch weitergeben. " * 3


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("kinds") / "share")
    folder.write("maturity-model.md", f"# Maturity model\n\nThe maturity model has five levels. {prose(1)}")
    folder.write("files/maturity-model.csv", "level,meaning\n1,The first maturity level of the model\n2,Managed\n")
    folder.write(
        "help/formulas.md", f"# Spreadsheet formulas\n\nFormulas in a spreadsheet start with a sign. {prose(2)}"
    )
    folder.write("files/chemistry.csv", "name,formulas\nwater,H2O\n")
    folder.write("leaflets/supplier-leaflet.md", f"A leaflet for every supplier. {prose(3)}")
    folder.write("leaflets/supplier-leaflet-3.md", GERMAN)
    folder.write("leaflets/supplier-leaflet-jp.indd", b"\0\1\2")
    folder.write("leaflets/supplier-leaflet/fonts.lst", "WritingScript:Japanese\nFontName:German Gothic\n" * 9)
    folder.write("news.md", f"# News\n\n{prose(4)} A German and a Japanese supplier liked our leaflet. {prose(5)}")
    folder.write("benefits.md", f"# Benefits\n\n{prose(6)}\n\n## Sick leave\n\nTen days of sick leave are paid.")
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    folder.write("images/booking-sick-leave.png", picture.getvalue())
    with Workspace(folder.path.with_name("workspace")) as workspace:
        workspace.index(folder)
        yield workspace


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("maturity model", "maturity-model.md"),
        ("maturity model spreadsheet", "files/maturity-model.csv"),
        ("spreadsheet formulas", "help/formulas.md"),
        ("supplier leaflet german", "leaflets/supplier-leaflet-3.md"),
        ("japanese supplier leaflet", "leaflets/supplier-leaflet-jp.indd"),
        ("sick", "benefits.md"),
        ("sick leave screenshot", "images/booking-sick-leave.png"),
        ("booking sick leave", "images/booking-sick-leave.png"),
    ],
)
def test_the_wanted_kind_comes_first(share, query, first):
    assert ids(share.search(query))[0] == first


def test_the_wanted_format_is_a_candidate_among_many_that_have_the_word(folder, workspace):
    notes = [{"id": str(n), "title": f"Berths {n}", "text": "Berths are in a spreadsheet."} for n in range(400)]
    folder.write_records("notes.jsonl", notes)
    folder.write("ships.csv", f"ship,remark\nAurora,two berths {prose(7)}\n")
    workspace.index(folder)
    view = workspace.view(OWNER)
    assert b"csv" in view.candidates(view.understood("berths spreadsheet")).columns["type"]


def test_a_document_does_not_lack_the_word_for_its_format(share):
    lacks = {hit.id: hit.lacks for hit in share.search("maturity model spreadsheet", lacks=True).hits}
    assert (lacks["files/maturity-model.csv"], lacks["maturity-model.md"]) == ([], ["spreadsheet"])
