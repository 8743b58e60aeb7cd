"""A process that draws pages and thumbnails. What it gives is always a picture of its own making."""

import io
import warnings
import zipfile
import zlib
from array import array
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from findry.originals.processes import serve

if TYPE_CHECKING:
    from PIL.Image import Image
    from pypdfium2 import PdfPage

_PICTURES = {name: name.upper() for name in ("png", "jpeg", "tiff", "gif", "bmp", "webp", "avif")} | {"heic": "HEIF"}
_SLIDES = ("pptx", "odp", "keynote")
TYPES = frozenset(["pdf", *_PICTURES, *_SLIDES])
"""Those that may have a picture."""
# The first slide, as the program that saved the file drew it.
_COVERS = ("docProps/thumbnail.jpeg", "Thumbnails/thumbnail.png", "preview.jpg", "QuickLook/Thumbnail.jpg")
_COVER_BYTES = 8 << 20
_PAGE_BOX, _THUMBNAIL_BOX = (1600, 2400), (240, 320)
_MOST_CHARACTERS = 50_000


class Order(Struct):
    """The file is the process's standard input."""

    type: str
    pages: list[int]
    """From 1. Page 0 is the thumbnail."""


class Picture(Struct):
    jpeg: bytes = b""
    """Empty if there is no such page, or it cannot be drawn."""
    width: int = 0
    height: int = 0
    pages: int = 0
    """How many the file has."""
    text: str = ""
    boxes: bytes = b""
    """The left, top, right and bottom of each character of `text` in pixels, as an `array` of type `h`."""


def render(order: Order) -> list[Picture]:
    with open("/proc/self/fd/0", "rb") as stream, warnings.catch_warnings(action="ignore"):
        draw = _pdf_page if order.type == "pdf" else _cover if order.type in _SLIDES else _picture
        return [draw(stream, order.type, number) for number in order.pages]


def _pdf_page(stream: IO[bytes], _: str, number: int) -> Picture:
    import pypdfium2 as pdfium

    with suppress(pdfium.PdfiumError, ZeroDivisionError), pdfium.PdfDocument(stream) as pdf:
        pdf.init_forms()
        page = pdf[max(number - 1, 0)]
        box = _PAGE_BOX if number else _THUMBNAIL_BOX
        scale = min(most / size for most, size in zip(box, page.get_size(), strict=True))
        picture = _encoded(page.render(scale).to_pil(), len(pdf))
        if number:
            _add_characters(picture, page)
        return picture
    return Picture()


def _add_characters(picture: Picture, page: "PdfPage") -> None:
    import pypdfium2 as pdfium

    text, boxes, characters = page.get_textpage(), array("h"), []
    to_pixels = pdfium.PdfPosConv(page, (0, 0, picture.width, picture.height, 0)).to_bitmap
    for index in range(min(text.count_chars(), _MOST_CHARACTERS)):
        code = pdfium.raw.FPDFText_GetUnicode(text, index)
        characters.append(chr(code) if code < 0xD800 or 0xE000 <= code < 0x110000 else " ")
        left, bottom, right, top = text.get_charbox(index, loose=True)
        xs, ys = map(sorted, zip(to_pixels(left, top), to_pixels(right, bottom), strict=True))
        boxes.extend(min(max(each, 0), max(_PAGE_BOX)) for each in (xs[0], ys[0], xs[1], ys[1]))
    picture.text, picture.boxes = "".join(characters), boxes.tobytes()


def _cover(stream: IO[bytes], _: str, number: int) -> Picture:
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError), zipfile.ZipFile(stream) as package:
        for name in set(package.namelist()).intersection(_COVERS):
            with package.open(name) as member:
                return _picture(
                    io.BytesIO(member.read(_COVER_BYTES)), "png" if name.endswith("png") else "jpeg", number
                )
    return Picture()


def _picture(stream: IO[bytes], type_: str, number: int) -> Picture:
    from PIL import Image, ImageOps

    with suppress(ImportError, OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError):
        if type_ == "heic":
            from pi_heif import register_heif_opener

            register_heif_opener()
        with Image.open(stream, formats=[_PICTURES[type_]]) as image:
            # The frames of a TIFF are the pages of a scan. Those of the others are an animation.
            pages = getattr(image, "n_frames", 1) if type_ == "tiff" else 1
            if number > pages:
                return Picture()
            image.seek(max(number - 1, 0))
            box = _PAGE_BOX if number else _THUMBNAIL_BOX
            image.draft("RGB", box)
            upright = ImageOps.exif_transpose(image).convert("RGBA")
            upright.thumbnail(box)
            return _encoded(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright), pages)
    return Picture()


def _encoded(image: "Image", pages: int) -> Picture:
    encoded = io.BytesIO()
    image.convert("RGB").save(encoded, "JPEG", quality=82, subsampling=0, comment=b"")
    return Picture(encoded.getvalue(), image.width, image.height, pages)


if __name__ == "__main__":
    serve(Order, render, ["PIL.ImageOps", "PIL.JpegImagePlugin", "PIL.PngImagePlugin", "pypdfium2"])
