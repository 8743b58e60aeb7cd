"""The pages of a PDF whose words can only be read from their picture."""

import re
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from findry.errors import Unreadable
from findry.extract.blob import Blob
from findry.extract.recognition import may_run
from findry.model import Document

_STAMP_CHARACTERS, _CAPTION_CHARACTERS = 500, 100
"""A scan may carry real text, such as a court's or a library's stamp. A slide has as little, and lies on its side."""
_OUTLINED_OBJECTS = 20
"""Some printer drivers draw letters as shapes. An empty page has a rule or a background at most."""
_GLYPH_NUMBER = re.compile("[\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
"""What comes of a font that does not say which letters it draws."""
_DPI, _LONGER_SIDE = 300, 6000


def needs_ocr(page: pdfium.PdfPage, text: str) -> bool:
    if (garbled := _is_garbled(text)) or len(text) >= _STAMP_CHARACTERS:
        return garbled
    images = page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])
    # Where the letters are drawn, bullets and the page's number may still be text.
    if not any(map(str.isalpha, text)):
        return any(images) or any(islice(page.get_objects(), _OUTLINED_OBJECTS, None))
    width, height = page.get_size()
    # Beside text, a picture must cover most of the page, so that a logo does not count.
    return (height > width or len(text) < _CAPTION_CHARACTERS) and any(
        (right - left) * (top - bottom) > width * height / 2
        for left, bottom, right, top in map(pdfium.PdfObject.get_bounds, images)
    )


def recognise(blob: Blob, pdf: pdfium.PdfDocument, scans: list[int], document: Document) -> dict[int, str]:
    """The text of these pages. If it cannot be had yet, the document waits for it."""
    if not may_run("ocr", blob):
        document.waits_for = "ocr"
        return {}
    from findry.extract.media.ocr import recognise_pages

    try:
        texts = recognise_pages(blob, lambda: (_render(pdf, index) for index in scans), chosen=str(scans))
    except Unreadable as error:  # The pages that have text of their own are still worth keeping.
        document.problem, document.waits_for = error.problem, "ocr"
        return {}
    document.problem = document.problem or texts.problem
    return dict(zip(scans, texts, strict=True))


def merged(own: str, recognised: str) -> str:
    """OCR sees the page's own text too, but may misread it."""
    seen = set(recognised.split())
    lines = [] if _is_garbled(own) else [line for line in own.splitlines() if any(map(str.isalnum, line))]
    return "\n".join([recognised, *(line for line in lines if not seen >= set(line.split()))])


def _is_garbled(text: str) -> bool:
    sample = text[:1000]
    return len(_GLYPH_NUMBER.findall(sample)) > 10 + len(sample) / 10


def _render(pdf: pdfium.PdfDocument, index: int) -> bytes:
    """The page as a PGM image."""
    with closing(pdf[index]) as page:
        bitmap = page.render(scale=min(_DPI / 72, _LONGER_SIDE / max(page.get_size())), grayscale=True)
        pixels = bytes(bitmap.buffer)
        rows = (pixels[start : start + bitmap.width] for start in range(0, len(pixels), bitmap.stride))
        return b"P5\n%d %d\n255\n" % (bitmap.width, bitmap.height) + b"".join(rows)
