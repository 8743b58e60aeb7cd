"""A OneNote section, from the Markdown that onenote-converter makes of its pages."""

from collections.abc import Iterator

from findry.errors import Cause, Problem, Unreadable, missing_extra
from findry.extract.blob import Blob
from findry.extract.draft import Draft
from findry.extract.pages.markdown import read_markdown
from findry.model import Document


def extract(blob: Blob) -> Iterator[Document]:
    try:
        import onenote
    except ImportError:
        raise Unreadable(missing_extra("onenote", "reading OneNote")) from None
    try:
        section = onenote.read_section(blob.stream.read())
    except ValueError as error:
        raise Unreadable(Problem(Cause.DAMAGED, f"it is damaged or has a password ({error})")) from error
    draft, pages = Draft(blob.url), read_markdown(section.markdown(), "")
    draft.include(pages)
    for url, anchor in pages.links:
        draft.add_link(url, anchor)
    for name in (name for page in section.pages for name in page.authors):
        draft.add_person(name, "author")
    yield draft.finish()
