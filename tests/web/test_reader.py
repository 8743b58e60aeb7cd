import io
import os
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect
from turbohtml import parse

from findry import Workspace, limits
from findry.access.viewers import ANONYMOUS
from findry.model import Block
from findry.originals.processes import Subprocess
from findry.web.reader.sheet import Sheet
from tests.support.browser import DESK, PHONE, check_accessible, follow
from tests.support.folders import Folder
from tests.support.mail import drifting_conversation, mbox
from tests.support.media import picture, saved
from tests.support.office import sample
from tests.support.server import PASSWORD, serving

FILLER = "".join(f"Paragraph {number} says little.\n\n" for number in range(60))
ROWS = "".join(f"| Well {number} | | {number} |\n" for number in range(80))
GUIDE = f"""# Harbour guide

See the [tide rules](tides.md#spring-tides), the [missing page](gone.md) and [the port](https://port.example/).

## Mooring

1. Throw the hawser
   - to the quay

> Never run.

Type `<moor>` **before the [slack *water*](#depths)**.

```python
import berth
berth.book("north")
```

{FILLER}
## Depths

| Name | Taken | Left |
|---|---|---|
{ROWS}
Coil the hawser afterwards.
"""
NOTICE = "This notice about parking is confidential, and parking rules may change without any warning."


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("reader")
    folder = Folder(root / "server-folder")
    folder.write("guide.md", GUIDE)
    folder.write("tides.md", f"# Tides\n\n{FILLER}## Spring tides\n\nThey are high.")
    folder.write("report.pdf", sample("pdf"))
    folder.write("team.mbox", mbox(*drifting_conversation()))
    for town in ("Oslo", "Leeds", "Bonn", "Lyon", "Turin"):
        own = " ".join(f"{town}{number}" for number in range(12))
        folder.write(f"{town}.md", f"{NOTICE}\n\n{town} has parking by the gate. {own}")
    with Workspace(root / "workspace") as workspace:
        workspace.index(folder, name="files", public=True, options={"permissions": False})
        with serving(workspace) as server:
            yield server


def address(key, path="/document", **parameters):
    return f"{path}?{urlencode({'source': 'files', 'id': key, **parameters})}"


def read(site, url):
    response = site.visitor().get(url)
    assert response.status_code == 200, response.text
    return parse(response.text)


def texts(found, selector):
    return [each.text.strip() for each in found.select(selector)]


def test_each_block_keeps_its_form(site):
    found = read(site, address("guide.md"))
    assert texts(found, ".outline a") == ["Mooring", "Depths"]
    assert texts(found, ".prose ol > li > ul > li") == ["to the quay"]
    assert texts(found, "blockquote") == ["Never run."]
    assert texts(found, ".code [data-line='1'] .keyword") == ["import"]
    assert texts(found, "thead th") + texts(found, "tbody td")[:3] == ["Name", "Taken", "Left", "Well 0", "", "0"]


def test_styles_are_shown_inside_links_and_around_marks(site):
    found = read(site, address("guide.md", q="slack"))
    assert texts(found, ".prose p > code") + texts(found, ".prose p > strong") == ["<moor>", "before the"]
    assert texts(found, ".prose a > strong > mark") + texts(found, ".prose a > em") == ["slack", "water"]


def test_links_lead_to_the_indexed_copy_or_the_web(site):
    links = {each.text: each.attr("href") for each in read(site, address("guide.md")).select(".prose a")}
    assert links.keys() == {"tide rules", "the port", "slack water"}
    assert texts(read(site, links["tide rules"]), "#match") == ["Spring tides"]


def test_a_picture_is_shown_only_from_a_copy_that_the_viewer_may_read(workspace, folder, server):
    def figures(visitor):
        found = parse(visitor.get(address("hr/steps.md")).text)
        assert not any("//" in each.attr("src") for each in found.select("img"))
        return [each.html for each in found.select(".prose figure")], texts(found, ".prose p, .prose figure")

    steps = "![Form](/img/form.png)\n\n1. Press ![Pay](pay.png) twice\n2. Wait\n\n![](https://maps.example/a.png)"
    folder.write("hr/steps.md", f"# Steps\n\n{steps}\n\nDone.")
    folder.write("img/form.png", png := saved(picture("Form"), "PNG"))
    workspace.index(folder, name="files", public=True)
    missing, order = figures(visitor := server.visitor())
    assert order == ["", "Press twice", "Picture: Pay", "Wait", "Picture: a.png (on maps.example)", "Done."]
    assert 'href="https://maps.example/a.png"' in missing[2]
    assert visitor.get(parse(missing[0]).select_one("img").attr("src")).headers["content-type"] == "image/jpeg"
    folder.write("hr/pay.png", png, mode=0o600)
    workspace.sync()
    assert figures(visitor)[0] == missing
    assert "<img" in figures(server.owner())[0][1]


@pytest.mark.parametrize(("place", "is_shown"), [("website/static", True), ("public", True), ("nonstatic", False)])
def test_a_picture_is_found_where_a_site_generator_takes_it_from(workspace, folder, server, place, is_shown):
    folder.write("docs/steps.md", "# Steps\n\n![Form](/img/form.png)")
    folder.write(f"{place}/img/form.png", saved(picture("Form"), "PNG"))
    workspace.index(folder, name="files")
    assert len(parse(server.owner().get(address("docs/steps.md")).text).select(".prose figure img")) == is_shown


def test_signing_in_from_a_link_leads_on_to_the_match(workspace, folder, server, page):
    folder.write("guide.md", GUIDE)
    workspace.index(folder, name="files")
    workspace.directory.accounts.add("ann", PASSWORD)
    page.goto(server.url + address("guide.md", q="coil") + "#match")
    page.get_by_label("Name or e-mail address").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    follow(page.get_by_role("button", name="Sign in"))
    assert page.url.endswith("q=coil#match")
    expect(page.locator("#match")).to_be_in_viewport()


def test_a_result_opens_at_its_row(site):
    link = read(site, "/?q=well+57").select_one(".result h2 a").attr("href")
    assert texts(read(site, link), "#match td") == ["Well 57", "", "57"]


@pytest.mark.parametrize(("query", "words"), [("hawser", "Coil the hawser"), ("Lisbon", "Lisbon")])
def test_a_span_is_tinted_even_after_a_quote(site, query, words):
    key = site.workspace.search(query, collapse=False).hits[0].id
    start = site.visitor().get(address(key, "/api/document")).json()["text"].index(words)
    assert texts(read(site, address(key, span=f"{start}-{start + len(words)}")), "#match .cited") == [words]


def test_an_attachment_links_to_its_message(site):
    attachment = read(site, address(site.workspace.search("Tromso").hits[0].id))
    assert read(site, attachment.select_one(".facts a").attr("href")).select(".attachments a")


def test_a_thread_opens_from_an_attachment(site):
    assert read(site, address(site.workspace.search("Tromso").hits[0].id, "/thread")).select(".download")


def test_only_the_owner_is_told_paths_on_the_server(site):
    pages = ["/?q=hawser", "/api/search?q=hawser", address("guide.md"), address("guide.md", "/api/document")]
    visitor, owner = site.visitor(), site.owner()
    assert not any("server-folder" in visitor.get(each).text for each in pages)
    assert all("server-folder" in owner.get(each).text for each in pages[1:])
    view = site.workspace.view(ANONYMOUS.remote)
    shown = view.stored.shown(view.document("files", "guide.md"))
    assert [link.url for link in shown.blocks[1].links][:2] == ["tides.md#spring-tides", "gone.md"]


def test_a_paragraph_that_many_results_share_is_not_their_snippet(site):
    hits = site.workspace.search("parking").hits
    assert [hit.snippet.split()[:3] for hit in hits] == [[hit.id[:-3], "has", "parking"] for hit in hits] != []
    assert "confidential" in site.workspace.search("confidential").hits[0].snippet


def test_an_original_is_extracted_once_until_it_is_touched(workspace, folder, server, monkeypatch):
    path, asked, ask = folder.write("a.pdf", sample("pdf")), [], Subprocess.ask
    workspace.index(folder, name="files")
    monkeypatch.setattr(Subprocess, "ask", lambda *arguments: asked.append(1) or ask(*arguments))
    owner, url = server.owner(), address("a.pdf", "/original")
    parts = [owner.get(url, headers={"range": f"bytes={start}-{start + 9}"}).content for start in (0, 10, 20)]
    assert (b"".join(parts), asked) == (path.read_bytes()[:30], [1])
    assert max(Image.open(io.BytesIO(owner.get(address("a.pdf", "/picture")).content)).size) <= 320
    os.utime(path)
    assert [owner.get(each).status_code for each in (url, address("a.pdf", "/picture"))] == [409, 409]


def test_the_segments_of_a_long_file_lead_to_one_another(workspace, folder, server):
    line = "Nothing of note happened at the pump on this day.\n"
    folder.write("log.txt", line * (limits.SEGMENT_CHARACTERS // len(line) + 5) + "The end.")
    workspace.index(folder, name="files", public=True, options={"permissions": False})
    last = read(server, read(server, address("log.txt", part="last")).select_one("a[rel=next]").attr("href"))
    assert last.select_one(".prose").text.endswith("The end.")
    assert texts(read(server, last.select_one("a[rel=prev]").attr("href")), ".pager span")[0].startswith(
        "Segment 1 of 2"
    )


KINDS = st.sampled_from(["paragraph", "heading", "item", "quote", "code", "row", "header"])


@given(
    st.lists(st.tuples(KINDS, st.integers(0, 3), st.text('ab<>&"', min_size=1))), st.integers(0, 9), st.integers(0, 9)
)
def test_writing_blocks_never_changes_their_text(parts, start, end):
    shown = [(Block(0, kind, level), text) for kind, level, text in parts]
    html = Sheet(lambda text: [(0, 1)], {}, cited=(min(start, end), end)).write(shown)
    assert parse(f"<main>{html}</main>").select_one("main").text.replace("\n", "") == "".join(text for _, text in shown)


@pytest.mark.parametrize("screen", [PHONE, DESK], ids=["phone", "desk"])
def test_the_bar_and_a_tables_header_stay_in_view_between_matches(site, page, screen):
    page.set_viewport_size(screen)
    page.goto(site.url + address("guide.md", q="hawser"))
    for number in (1, 2):
        page.get_by_role("button", name="Next match").click()
        expect(page.locator(".matches output")).to_have_text(f"{number} of 2")
    for selector in ("mark.current", ".open-title", "[type=search]", ".download", "thead"):
        expect(page.locator(selector)).to_be_in_viewport()
    check_accessible(page)


def test_a_pdf_shows_its_pages_with_the_matches_marked(site, page):
    page.goto(site.url + "/?q=bollards")
    expect(page.locator(".thumbnail img")).not_to_have_js_property("naturalWidth", 0)
    follow(page.locator(".result h2 a"))
    expect(page.locator("#page-2 .hit.current")).to_be_in_viewport()
    expect(page.locator("#page-2 img")).not_to_have_js_property("naturalWidth", 0)
    follow(page.get_by_role("link", name="Read as text"))
    expect(page.locator("#match mark")).to_have_text("Bollards")
