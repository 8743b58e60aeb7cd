"""What is known of a document before any query, as one fixed-size record."""

import re
from collections.abc import Sequence
from typing import get_args
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from findry.index import duplicates
from findry.index.addresses import host_of, id_address, root_of, url_address
from findry.index.arrays import fingerprint
from findry.model import Document, Genre
from findry.text.periods import DAY, MONTHS
from findry.text.text_batch import AnalyzedText

NO_DATE = np.iinfo(np.int64).min
PAGE_TYPES = ("html", "markdown", "issue", "comment", "gdoc")
GENRES: tuple[Genre, ...] = get_args(Genre)
COLUMNS = np.dtype(
    [
        ("rule", "i8"),
        ("item", "i8"),
        ("part", "i8"),
        ("parent", "i8"),
        ("address", "i8"),
        ("id_address", "i8"),
        ("published_as", "i8", (3,)),
        ("group", "i8"),
        ("canonical", "i8"),
        ("site", "i8"),
        ("date", "i8"),
        ("period", "i4", (2,)),
        ("series", "i8"),
        ("genre", "u1"),
        ("type", "S8"),
        ("language", "S3"),
        ("words", "i4"),
        ("title_words", "i4"),
        ("url_length", "i4"),
        ("url_depth", "i4"),
        ("is_entry_page", "?"),
        ("is_dynamic", "?"),
        ("is_shelved", "?"),
        ("twin_key", "u4"),
        ("out_links", "i4"),
        *duplicates.SIGNATURE,
    ]
)
Columns = NDArray[np.void]

_PAGE_ENDING = re.compile(r"(?:(?:^|/)(?:_?index|default|home|readme))?\.(?:s?html?|php|aspx?|mdx?)$", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d_]+")
_DATE_WORDS = frozenset([*MONTHS, "q", "h", "fy", "v", "st", "nd", "rd", "th", "final", "draft"])
_STATIC_PICTURE = re.compile(r"(?:^|/)(?:static|public)/(.+\.(?i:png|jpe?g|gif|svg|webp|avif))$")
_SHELVED = re.compile(
    r"(?:^|/)_?(?:old|archived?|archives|backups?|bak|obsolete|deprecated|outdated|retired|superseded|trash|te?mp"
    r"|drafts?|downloads|copies)/|(?:^|/)copy of "
    r"|[ _(-](?:copy|old|bak|backup|draft|obsolete|deprecated|superseded)\)?(?: \(\d+\))?\.\w+$| \(\d+\)\.\w+$",
    re.IGNORECASE,
)


def location(document: Document) -> str:
    """Return a document's path in its source, or its URL without the scheme.

    The folders above a source say nothing of it.
    """
    if document.embedded:
        return document.name
    if document.mail:
        return ""
    url = unquote(document.url, errors="backslashreplace")
    if host_of(url):
        return url.partition("://")[2]
    if document.segment:
        return document.group
    return document.id if not document.part or url.endswith("/" + document.id) else url.partition("://")[2]


def columns_of(
    documents: Sequence[Document], source_ids: Sequence[int], item_ids: Sequence[int], analyzed: Sequence[AnalyzedText]
) -> list[bytes]:
    """Pack each document's row of `COLUMNS`. The rule is filled in when it is published."""
    rows = np.array(list(map(_record, documents, source_ids, item_ids, analyzed)), COLUMNS)
    rows["sketch"] = duplicates.sketches_of(documents, analyzed)
    return rows.view(f"V{COLUMNS.itemsize}").tolist()  # type: ignore[no-any-return]


def _record(document: Document, source_id: int, item_id: int, analyzed: AnalyzedText) -> tuple[object, ...]:
    place, host = location(document), host_of(document.url)
    path, _, arguments = place.partition("/")[2].partition("?") if host and not document.embedded else (place, "", "")
    bare = _PAGE_ENDING.sub("", path)
    return (
        0,
        item_id,
        fingerprint(f"{item_id} {document.part}"),
        0 if document.parent is None else fingerprint(f"{item_id} {document.parent}"),
        0 if document.embedded else url_address(document.url),
        id_address(source_id, document.id),
        _published_as(document),
        id_address(source_id, document.group) if document.group else 0,
        url_address(document.canonical) if document.canonical else 0,
        fingerprint(host) if host else source_id,
        NO_DATE if document.date is None else document.date,
        (document.period.start // DAY, document.period.end // DAY) if document.period else (0, 0),
        _series(document, source_id, place, path),
        GENRES.index(document.genre),
        document.type.encode()[:8],
        document.language.encode()[:3],
        analyzed.length,
        len(document.title.split()),
        len(bare) + len(arguments),
        bare.strip("/").count("/"),
        bool(place) and (path.endswith("/") or not bare or bare.count("/") < path.count("/")),
        bool(arguments),
        _SHELVED.search(path) is not None,
        0 if arguments or document.segment else _twin_key(place, item_id if document.embedded else -source_id),
        len(document.links) + len(document.cites),
        *duplicates.signature(document, path, analyzed),
    )


def _published_as(document: Document) -> tuple[int, ...]:
    """Return the addresses under which a site generator may publish a file, since its pages use those.

    Of a page, it drops the ending, a name such as `index`, and often the first folder, or all of them. Of a picture, it
    drops the folder of static files, and those above it.
    """
    if document.type in PAGE_TYPES:
        path = _PAGE_ENDING.sub("", document.id)
        paths = [path, path.partition("/")[2], path.rpartition("/")[2]] if path != document.id else []
    else:
        paths = _STATIC_PICTURE.findall(document.id)
    if document.part or not any(paths) or not (root := root_of(document.url, document.id)):
        return 0, 0, 0
    return (*(url_address(root + quote(each)) for each in dict.fromkeys(paths) if each), 0, 0)[:3]


def _twin_key(place: str, holder: int) -> int:
    """Return a key that the formats of one file share: its path without the ending."""
    stem, _, ending = place.rpartition(".")
    return fingerprint(f"{holder} {stem}") % 2**32 if stem and "/" not in ending else 0


def _series(document: Document, source_id: int, place: str, path: str) -> int:
    """Return a key that the issues of a report, or the versions of a file, share: their path without its numbers."""
    if not place or not (document.period or duplicates.version_in(path)):
        return 0
    words = (word for word in _LETTERS.findall(place.rpartition(".")[0].lower()) if word not in _DATE_WORDS)
    return fingerprint(f"{source_id} {'' if document.period else '#'}{''.join(words)}")


def location_words(document: Document) -> str:
    """Return the location as it is indexed.

    A file is found by its whole name, but the ending of a web page's is noise.
    """
    place = location(document)
    return place.removesuffix(".html") if host_of(document.url) else place
