"""PowerPoint 2007 and later."""

from collections.abc import Iterator

from findry.extract.blob import Blob
from findry.extract.numerals import numeral
from findry.extract.office import xml
from findry.extract.office.ooxml import OfficeFile, Relations, alternative_text, without_fallbacks
from findry.extract.office.structure import Counters
from findry.model import Document

_FORMS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_PATTERNS = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def extract(blob: Blob) -> Iterator[Document]:
    file = OfficeFile(blob)
    draft, relations = file.draft, file.relations(file.main)
    commenters = {
        author.get("id", ""): author.get("name", "")
        for path in relations.of_kind("commentAuthors", "authors")
        for author in file.parse(path)
    }
    layouts: dict[str, None] = {}
    for number, listed in enumerate(xml.parse(file.open(file.main)).iterfind("{*}sldIdLst/{*}sldId"), 1):
        path = relations.target(listed)
        related = file.relations(path)
        draft.move_to(f"slide {number}")
        title = _add_slide(file, path, related)
        if number == 1:
            draft.offer_title(title)
        _add_comments(file, related, commenters)
        layouts.update(dict.fromkeys(related.of_kind("slideLayout")))
        if draft.full:
            break
    draft.move_to("slide master")
    standing = (text for path in [*layouts, *relations.of_kind("slideMaster")] for text in _standing(file, path))
    draft.add("\n".join(dict.fromkeys(standing)))
    yield from file.documents()


def _add_slide(file: OfficeFile, path: str, related: Relations) -> str:
    """Returns its title."""
    slide, title = without_fallbacks(file.parse(path)), ""
    for shape in slide.iter("{*}sp"):
        if _placeholder(shape) in ("title", "ctrTitle"):
            title = " ".join(file.paragraphs(shape, related))
            shape.clear()
            break
    file.draft.add_heading(title)
    for each in slide.iter("{*}sp", "{*}tbl", "{*}cNvPr"):
        if (name := xml.local(each.tag)) == "sp":
            _add_shape(file, each, related)
        elif name == "tbl":
            _add_table(file, each, related)
        elif each.get("descr") or each.get("title"):
            file.draft.add(alternative_text(each))
    file.draft.add("\n".join(file.figures(related)))
    for notes in related.of_kind("notesSlide"):
        tree = file.parse(notes)
        links = file.relations(notes) if xml.first(tree, "hlinkClick") is not None else Relations()
        for text in file.paragraphs(tree, links):
            file.draft.add(text)
    return title


def _add_shape(file: OfficeFile, shape: xml.Element, related: Relations) -> None:
    counters, has_bullets = Counters(), _placeholder(shape) in ("body", "obj")
    for paragraph in shape.iter("{*}p"):
        if not (text := file.text(paragraph, related)):
            continue
        level = 1 + xml.integer(xml.attribute(xml.first(paragraph, "pPr"), "lvl"))
        bullet = next(paragraph.iter("{*}buNone", "{*}buChar", "{*}buBlip", "{*}buAutoNum"), None)
        if not (has_bullets if bullet is None else xml.local(bullet.tag) != "buNone"):
            counters.numbers.clear()
            file.draft.add(text)
        elif bullet is not None and (scheme := bullet.get("type", "")):
            number = counters.advance(level, xml.integer(bullet.get("startAt", ""), 1))
            pattern = next((each for end, each in _PATTERNS.items() if scheme.endswith(end)), "{}.")
            file.draft.add(text, "item", level, pattern.format(numeral(number, _FORMS.get(scheme[:7], "1"))))
        else:
            file.draft.add(text, "item", level)


def _add_table(file: OfficeFile, table: xml.Element, related: Relations) -> None:
    has_header = xml.attribute(xml.first(table, "tblPr"), "firstRow") in ("1", "true")
    file.draft.start_table()
    for number, row in enumerate(table.iter("{*}tr")):
        cells = [" ".join(file.paragraphs(cell, related)) for cell in row.iter("{*}tc")]
        file.draft.add_row(cells, header=has_header and not number)


def _add_comments(file: OfficeFile, related: Relations, commenters: dict[str, str]) -> None:
    for path in related.of_kind("comments"):
        comments = file.parse(path)
        file.draft.add("\n".join([*xml.texts(comments, "text"), *file.paragraphs(comments, Relations())]))
        for comment in comments.iter("{*}cm", "{*}reply"):
            file.draft.add_person(commenters.get(comment.get("authorId", ""), ""), "reviewer")


def _standing(file: OfficeFile, path: str) -> Iterator[str]:
    """What a layout or master shows on its slides. Its other placeholders only say "Click to edit"."""
    for shape in file.parse(path).iter("{*}sp"):
        if _placeholder(shape) in ("", "ftr", "hdr"):
            yield from file.paragraphs(shape, Relations())


def _placeholder(shape: xml.Element) -> str:
    mark = xml.first(shape, "ph")
    return "" if mark is None else mark.get("type", "body")
