"""InDesign's exchange format: the paragraphs of each story."""

from collections.abc import Iterator

from findry.extract.blob import Blob
from findry.extract.draft import Draft
from findry.extract.office.package import Package
from findry.model import Document


def extract(blob: Blob) -> Iterator[Document]:
    package, draft = Package(blob), Draft(blob.url)
    for listed in package.parse("designmap.xml").iter("{*}Story"):
        story = package.parse(package.locate("", listed.get("src", "")))
        for change in story.findall(".//Change[@ChangeType='DeletedText']"):
            change.clear()
        pieces = story.iter("Content", "Br", "Cell", "ParagraphStyleRange")
        text = "".join((each.text or "") if each.tag == "Content" else "\n" for each in pieces)
        for paragraph in text.splitlines():
            draft.add(" ".join(paragraph.split()))
        if draft.full:
            break
    yield draft.finish()
