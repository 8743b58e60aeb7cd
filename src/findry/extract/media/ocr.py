"""Page images to text, with Tesseract."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import groupby
from typing import Literal, NamedTuple

from findry.errors import Unreadable
from findry.extract.blob import Blob
from findry.extract.media.tesseract import installed_languages, read_table
from findry.extract.recognition import missing_for, remembered

PAGE_SECONDS = 120
LANGUAGES_AT_ONCE = 6
"""Each language slows every page, and distributions offer a package with well over a hundred."""

# Tesseract's confidence runs from 0 to 100. Print gets about 90; foliage and upside-down text under 50.
_SURE = 80
_PLAUSIBLE = 55
_HEADER_BYTES = 32

Origin = Literal["paper", "screen", "figure"]

# One threshold for the page suits light letters on dark; a local one suits shadows and grain.
_GLOBAL = ("-c", "thresholding_method=0")
_LOCAL = ("-c", "thresholding_method=2")
# Tesseract may guess the orientation from a few letters, since the best of the readings is kept.
_TURNED = (*_LOCAL, "--psm", "1", "-c", "min_characters_to_try=10", "-c", "min_orientation_margin=0")
_ATTEMPTS = {"paper": (_LOCAL, _TURNED, _GLOBAL), "screen": (_GLOBAL, _TURNED), "figure": (_GLOBAL,)}
"""Only a page that reads badly pays for more than the first."""


class Pages(list[str]):
    """The text of each page."""

    problem = ""
    """Names the pages that are empty because they could not be read."""


class _Word(NamedTuple):
    paragraph: tuple[str, ...]
    line: str
    confidence: float
    text: str


def recognise_pages(
    blob: Blob, render: Callable[[], Iterator[bytes]], origin: Origin = "paper", chosen: str = ""
) -> Pages:
    """Return each page's text. Needs `may_run("ocr", blob)`.

    `render` yields PGM, PPM or PNG, and is not called for known content. `chosen` names its pages, if not all.
    """
    if missing := missing_for("ocr"):
        raise Unreadable(missing)
    languages = _languages()

    def recognise() -> list[str | None]:
        pages: list[Future[str | None]] = []
        running: set[Future[str | None]] = set()
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            for image in render():
                while len(running) >= blob.cores():
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    for each in done:
                        each.result()  # A failure ends the document.
                pages.append(threads.submit(_read_page, image, languages, origin))
                running.add(pages[-1])
        return [each.result() for each in pages]

    texts = remembered(blob, f"ocr {languages}{chosen}", list[str | None], recognise)
    pages = Pages(text or "" for text in texts)
    if late := [str(number) for number, text in enumerate(texts, 1) if text is None]:
        pages.problem = f"OCR gave up on page {', '.join(late)} after {PAGE_SECONDS} seconds"
    return pages


def _languages() -> str:
    installed = [each for each in installed_languages() if each not in ("osd", "equ")]
    if chosen := os.environ.get("FINDRY_OCR_LANGUAGES", "").replace("+", " ").replace(",", " ").split():
        if absent := [each for each in chosen if each not in installed]:
            raise Unreadable(f"FINDRY_OCR_LANGUAGES names {', '.join(absent)}, which Tesseract does not have")
        return "+".join(chosen)
    if len(installed) > LANGUAGES_AT_ONCE:
        return "Latin" if "Latin" in installed else "eng"
    # The first is tried first, and whoever added a language to the English default has scans in it.
    return "+".join(sorted(installed, key=lambda each: each == "eng"))


def _read_page(image: bytes, languages: str, origin: Origin) -> str | None:
    if image.count(image[-1:]) > len(image) - _HEADER_BYTES:  # It is blank.
        return ""
    best: list[_Word] = []
    for options in _ATTEMPTS[origin]:
        try:
            best = max(_words(image, languages, *options), best, key=_sure_letters)
        except TimeoutError:
            return _text(best) or None
        if _sure_letters(best) > sum(len(word.text) for word in best) / 2:
            break
    return _text(best)


def _words(image: bytes, languages: str, *options: str) -> list[_Word]:
    table = read_table(image, ("-l", languages, *options), PAGE_SECONDS)
    rows = (row.split("\t") for row in table.split("\n") if row.startswith("5\t"))  # Level 5 is a word.
    return [_Word(tuple(row[2:4]), row[4], float(row[10]), row[11].strip()) for row in rows if row[11].strip()]


def _sure_letters(words: list[_Word]) -> int:
    return sum(len(word.text) for word in words if word.confidence >= _SURE)


def _text(words: list[_Word]) -> str:
    """A paragraph to a line, without what Tesseract imagines in photographs and ornaments."""
    paragraphs = []
    for _, paragraph in groupby(words, key=lambda word: word.paragraph):
        lines = [list(line) for _, line in groupby(paragraph, key=lambda word: word.line)]
        text = ""
        for line in filter(None, map(_writing, lines)):
            more = " ".join(word.text for word in line)
            hyphenated = text.endswith("-") and text[-2:-1].islower() and more[0].islower()
            text = text[:-1] + more if hyphenated else f"{text} {more}"
        if text:
            paragraphs.append(text.strip())
    return "\n".join(paragraphs)


def _writing(line: list[_Word]) -> list[_Word]:
    """Return a line's real words. It is judged whole first, so that a doubted name stays among sure neighbours."""
    letters = [word.confidence for word in line for letter in word.text if letter.isalnum()]
    if len(letters) >= 3 and sum(letters) / len(letters) >= (_SURE if len(letters) < 8 else _PLAUSIBLE):
        return line
    return [word for word in line if word.confidence >= _SURE and sum(map(str.isalnum, word.text)) >= 4]
