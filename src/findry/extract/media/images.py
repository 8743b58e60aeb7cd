"""Pictures and scans: their tags at once, and their text when OCR may run."""

import html
import io
import re
import warnings
from collections.abc import Iterator

from PIL import Image, ImageOps, ImageSequence, ImageStat, UnidentifiedImageError
from PIL.ExifTags import IFD, Base

from findry.errors import Cause, Problem, Unreadable, missing_extra
from findry.extract.blob import Blob
from findry.extract.dates import parse_date
from findry.extract.media.ocr import Origin, recognise_pages
from findry.extract.recognition import may_run
from findry.model import Contributor, Document, Section

MOST_PIXELS = 80_000_000
MOST_PAGES = 2_000

# Those that Pillow has at hand come first. For any other, it imports every reader that it has.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF")
_PNG_TAG_OR_END = re.compile(rb"eXIf|tEXt|zTXt|iTXt|IEND")
_TOO_LARGE = f"it has more than {MOST_PIXELS:,} pixels"
_LOGO_PIXELS = 60_000
_FIGURE_PIXELS = 250_000
_SCREEN_PIXELS = 2_500_000
_XMP_CHARACTERS = 65_536
_XMP_ITEM = re.compile(r"<rdf:li\b[^<>]*>([^<]+)")
_CAMERA_CAPTION = re.compile(r".*DIGITAL CAMERA|SONY DSC|default", re.IGNORECASE)


def read(blob: Blob, formats: tuple[str, ...] = _FORMATS) -> Iterator[Document]:
    with warnings.catch_warnings(action="ignore"), _open(blob, formats) as image:
        document = _described(image, _exif(image, blob))
        if _may_hold_text(image, embedded=blob.depth > 0):
            document.waits_for = "ocr"
        if document.waits_for and may_run("ocr", blob):
            _add_text(document, blob, image)
    yield document


def read_heic(blob: Blob) -> Iterator[Document]:
    try:
        from pi_heif import register_heif_opener
    except ImportError:
        raise Unreadable(missing_extra("heic", "reading HEIC")) from None
    register_heif_opener(thumbnails=False, decode_threads=1)  # There is a worker for each core already.
    return read(blob, ("HEIF",))


def _open(blob: Blob, formats: tuple[str, ...]) -> Image.Image:
    try:
        image = Image.open(blob.stream, formats=formats)
    except Image.DecompressionBombError:
        raise Unreadable(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise Unreadable("it is damaged, or not an image") from None
    if image.width * image.height > MOST_PIXELS:
        raise Unreadable(_TOO_LARGE)
    return image


def _exif(image: Image.Image, blob: Blob) -> Image.Exif:
    """Read the tags. Pillow decodes a whole PNG in case some follow its pixels, so first look whether any do."""
    if image.format == "PNG":
        blob.stream.seek(0)
        if _PNG_TAG_OR_END.findall(blob.stream.read().rpartition(b"IDAT")[2]) == [b"IEND"]:
            return Image.Image.getexif(image)
    return image.getexif()


def _described(image: Image.Image, exif: Image.Exif) -> Document:
    def windows(tag: Base) -> str:
        return bytes(exif.get(tag, b"")).decode("utf-16-le", "replace")

    def first(*values: object) -> str:
        texts = (each.decode(errors="replace") if isinstance(each, bytes) else each for each in values)
        return next(filter(None, (each.strip("\0 \n") for each in texts if isinstance(each, str))), "")

    def plain(tag: Base) -> bytes:
        # Pillow reads these as Latin-1, but nearly every program writes UTF-8.
        return str(exif.get(tag, "")).encode("latin-1", "replace")

    def xmp(name: str) -> list[str]:
        lists = re.findall(rf"<dc:{name}\b(.*?)</dc:{name}>", packet, re.DOTALL)[:1]
        return [html.unescape(item) for each in lists for item in _XMP_ITEM.findall(each)]

    info = image.info
    packet = first(info.get("xmp"))[:_XMP_CHARACTERS]
    caption = first(info.get("Description"), *xmp("description"), plain(Base.ImageDescription), windows(Base.XPComment))
    authors = first(info.get("Author"), ";".join(xmp("creator")), windows(Base.XPAuthor), plain(Base.Artist))
    taken = exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal)
    date = first(info.get("Creation Time"), taken, exif.get(Base.DateTime))
    return Document(
        title=first(info.get("Title"), *xmp("title"), windows(Base.XPTitle)),
        description="" if _CAMERA_CAPTION.fullmatch(caption) else caption,
        subject=first(
            info.get("Keywords"), ", ".join(xmp("subject")), windows(Base.XPKeywords), windows(Base.XPSubject)
        ),
        people=[Contributor(name.strip()) for name in authors.split(";") if name.strip()],
        date=parse_date(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", date)),
    )


def _may_hold_text(image: Image.Image, embedded: bool) -> bool:
    """Tell whether a picture is worth OCR. Icons and logos are many, and each would cost a run of Tesseract."""
    pixels = image.width * image.height
    if min(image.size) < 16 or max(image.size) < 130:
        return False
    if image.format == "TIFF" or pixels > _SCREEN_PIXELS / 4:
        return True  # Looking would delay the documents that need no OCR.
    # A small picture inside a message or document is a logo unless it has a line longer than a firm's name.
    return _strokes_in_a_line(_grey(image)) >= (30 if embedded and pixels < _LOGO_PIXELS else 7)


def _strokes_in_a_line(grey: Image.Image) -> int:
    """The most upright strokes that five neighbouring rows of pixels each cross. A letter has one or two."""
    import numpy as np

    levels = np.asarray(ImageOps.autocontrast(grey), np.int16)
    most = 0
    for rows in (levels, levels.T) if levels.size >= _LOGO_PIXELS else (levels,):
        darkens = rows[:, :-2] - rows[:, 2:] > 48
        strokes = (darkens[:, 1:] & ~darkens[:, :-1]).sum(axis=1)
        most = max(most, int(np.lib.stride_tricks.sliding_window_view(strokes, 5).min(axis=1).max()))
    return most


def _add_text(document: Document, blob: Blob, image: Image.Image) -> None:
    try:
        pages = recognise_pages(blob, lambda: map(_for_ocr, _pages(image)), _origin(image))
    except (Unreadable, OSError) as error:
        # Pillow raises OSError at damage, which another try would not mend.
        document.problem = f"OCR failed: {error}"
        document.waits_for = "" if isinstance(error, OSError) else "ocr"
        return
    document.waits_for, document.problem = "", pages.problem
    if len(pages) == MOST_PAGES < getattr(image, "n_frames", 1):
        document.problem = Problem(Cause.CUT, f"only its first {MOST_PAGES:,} pages are indexed")
    for number, text in enumerate(pages, 1):
        if text:
            document.text += "\n" if document.text else ""
            if len(pages) > 1:
                document.sections.append(Section(len(document.text), "", f"page={number}", f"page {number}"))
            document.text += text


def _origin(image: Image.Image) -> Origin:
    if image.format != "TIFF" and image.width * image.height < _FIGURE_PIXELS:
        return "figure"
    return "screen" if image.format in ("PNG", "GIF", "BMP", "WEBP") else "paper"


def _pages(image: Image.Image) -> Iterator[Image.Image]:
    """Yield a TIFF's pages, or else the picture itself. The frames of an animation are not pages."""
    frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
    for _, page in zip(range(MOST_PAGES), frames, strict=False):
        if page.width * page.height > MOST_PIXELS:
            raise OSError(_TOO_LARGE)
        yield page


def _for_ocr(page: Image.Image) -> bytes:
    across, down = map(float, page.info.get("dpi", (0, 0)))
    grey = _grey(ImageOps.exif_transpose(page))
    width, height = grey.size
    if 50 < down < across / 1.5 < 300:  # A fax has half as many rows to the inch as columns.
        height = round(height * across / down)
    if width * height < _SCREEN_PIXELS and not across >= 150:  # Letters on a screen are too small to read.
        width, height = 2 * width, 2 * height
    scale = min(1, 30_000 / max(width, height))  # Tesseract's coordinates have 16 bits.
    output = io.BytesIO()
    grey.resize((max(1, int(width * scale)), max(1, int(height * scale)))).save(output, "PPM")
    return output.getvalue()


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        return image.convert("I").point(lambda level: level / 256).convert("L")
    if not image.has_transparency_data:
        return image.convert("L")
    ink, opacity = image.convert("RGBA").convert("LA").split()
    # White letters on a clear ground were made for a dark page.
    is_light = opacity.getbbox() and ImageStat.Stat(ink, opacity).mean[0] > 240
    return Image.composite(ink, Image.new("L", image.size, 0 if is_light else 255), opacity)
