"""The formats that are read: those built in, and those that packages add as `findry.formats` entry points."""

import os
import re
import site
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from os.path import splitext
from pathlib import PurePath

from xxhash import xxh32_hexdigest

from findry.extract import archives, data, mail, media, office, pages
from findry.extract.blob import Blob, Sniffer
from findry.extract.data.restricted import mentions_readers, starts_like_json
from findry.extract.format import Format

EXTRACTION_VERSION = 2
"""Raise it when every format gives more than before. The next sync then reads every item again."""

_HEAD_BYTES = 4096
_VAGUE_MEDIA_TYPES = ("text/plain", "application/octet-stream")
_HTML_TAG = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:head|body|meta|title|style|table|div|span|p|h[1-6])[\s>]", re.IGNORECASE
)
_XML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s")


@cache
def all_formats() -> tuple[Format, ...]:
    """List the formats in the order in which they are tried. An office file is a zip, so archives come after."""
    added = tuple(point.load() for point in entry_points(group="findry.formats"))
    return added + tuple(each for family in (office, archives, media, mail, data, pages) for each in family.FORMATS)


def choose_format(blob: Blob) -> Format | None:
    """Choose a format by the content where that is unmistakable, then by the media type, then by the extension."""
    head = blob.stream.read(_HEAD_BYTES)
    sniffed = next((each for sniff, each in _sniffers() if sniff(head, blob.stream)), None)
    blob.stream.seek(0)
    chosen = sniffed or _by_name(blob, head)
    # Read as text, records that name their readers would be shown to all.
    if chosen and chosen.by_lines and starts_like_json(head) and mentions_readers(blob.stream):
        return _declared()[".json"]
    return chosen


def format_by_extension(extension: str) -> Format | None:
    return _declared().get(extension.lower())


def _by_name(blob: Blob, head: bytes) -> Format | None:
    claimed = _claimed(blob)
    if claimed and not claimed[0].binary:
        return claimed[0]
    if not pages.looks_like_text(head):
        return claimed[0] if claimed else None
    # Reporting tools save a bare HTML table or XML as .xls and .doc.
    unnamed = ".html" if _HTML_TAG.match(head) else ".xml" if _XML_START.match(head) else ".txt"
    # A copy keeps its real extension before the last, as in tickets.jsonl.1 or prices.csv.bak.
    earlier = filter(None, map(format_by_extension, reversed(PurePath(blob.name).suffixes)))
    return next((each for each in (*claimed, *earlier) if not each.binary), _declared().get(unnamed))


def _claimed(blob: Blob) -> list[Format]:
    """The formats that the media type and the name point to, the more telling one first."""
    media_type = blob.media_type.partition(";")[0].strip().lower()
    extension = splitext(blob.name)[1].lower()
    keys = (extension, media_type) if media_type in _VAGUE_MEDIA_TYPES else (media_type, extension)
    return [each for each in map(_declared().get, keys) if each]


@cache
def _sniffers() -> list[tuple[Sniffer, Format]]:
    return [(each.sniff, each) for each in all_formats() if each.sniff]


@cache
def _declared() -> dict[str, Format]:
    return {key: each for each in reversed(all_formats()) for key in each.extensions + each.media_types}


def unknown_stamp() -> str:
    """Marks content of no known format. It changes when a format is added, so that it is tried again."""
    return f"unknown:{len(all_formats())}"


HAD_READERS = "readers"
"""Stands among an item's stamps once records in it have named their readers."""


class Stamps:
    """Marks an item with what it was read by, and tells later whether reading it again could give more."""

    def __init__(self) -> None:
        self._version, self._installation = f"extraction:{EXTRACTION_VERSION}", f"installed:{_installation()}"
        formats = (each.stamp for each in all_formats())
        self._current = {self._version, self._installation, HAD_READERS, unknown_stamp(), *formats}

    def of(self, formats: str, *, lacks_package: bool, had_readers: bool) -> str:
        """Return the stamps of an item that was just read by these formats."""
        marks = [self._installation] * lacks_package + [HAD_READERS] * had_readers
        return " ".join([self._version, *formats.split(), *marks])

    def are_current(self, stamps: str) -> bool:
        return stamps.partition(" ")[0] == self._version and self._current.issuperset(stamps.split())


def _installation() -> str:
    """Return a digest that changes when a package or a program is installed or removed."""
    on_paths = (each for name in ("PYTHONPATH", "PATH") for each in os.environ.get(name, "").split(os.pathsep))
    changes = []
    for folder in (*site.getsitepackages(), site.getusersitepackages(), *on_paths):
        with suppress(OSError):
            changes.append(os.stat(folder).st_mtime_ns)
    return xxh32_hexdigest(repr(changes).encode())
