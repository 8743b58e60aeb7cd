"""What a document's place says about it, whatever its format: its genre, its period and date, and a missing title."""

import re
from urllib.parse import unquote, urlsplit

from findry.extract.genres import genre_of
from findry.extract.periods import date_document
from findry.model import Document

_FOLDER_PAGE = re.compile(r"(?:^|/)([^/]+)/(?:_?index|readme)\.\w+$", re.IGNORECASE)


def describe(document: Document, key: str, changed: int | None) -> None:
    """Complete a document, given its item's key and the time of the last change that its source knows."""
    path = _path(key, document.name) if document.is_of_item else document.name
    is_file = not document.mail and document.type not in ("record", "commit") and bool(path or not document.part)
    if is_file or document.type == "commit":
        document.genre = genre_of(document, path)
    # A version number in a program's path is no date.
    if is_file and document.genre in ("prose", "data", "picture"):
        date_document(document, path, changed)
    elif document.date is None:
        document.date = changed
    if is_file and not document.title and (page := _FOLDER_PAGE.search(path)):
        document.title = page[1]


def _path(key: str, name: str) -> str:
    """Return the path in the source. Some sources key their items by ids, which say nothing."""
    if "://" in key:
        return unquote(urlsplit(key).path)
    return key if name and key.endswith(name) else name
