"""The tokens behind filters and facets, as a document is given them and as a query asks for them."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from urllib.parse import quote, unquote

from findry.model import Contributor, Document
from findry.text.words import fold, form, split_words

FIELD_MARK = "."
_ROLES = {"author": ("author",), "sender": ("author", "from"), "to": ("to",), "cc": ("cc",)}
_LONGEST_VALUE = 120
_REMEMBERED = 8192
_ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]*\w")
_FAMILIES = {
    "word": ("doc", "docx", "odt", "rtf", "pages", "gdoc"),
    "spreadsheet": ("xls", "xlsx", "xlsb", "ods", "numbers", "gsheet", "csv", "tsv"),
    "presentation": ("ppt", "pptx", "odp", "keynote", "gslides"),
    "picture": ("png", "jpeg", "gif", "bmp", "webp", "heic", "avif", "tiff", "svg"),
    "visio": ("vsdx", "vdx", "vsd"),
    "key": ("keynote",),
    "one": ("onenote",),
    "excel": ("xls", "xlsx", "xlsb"),
    "powerpoint": ("ppt", "pptx"),
    "email": ("mail",),
    "eml": ("mail",),
    "htm": ("html",),
    "md": ("markdown",),
    "txt": ("text",),
    "jsonl": ("record",),
}


@lru_cache(maxsize=_REMEMBERED)
def tag(name: str, value: str) -> str:
    value = " ".join(value.split())[:_LONGEST_VALUE].replace("%", "%25").replace(" ", "%20")
    return f"{name if name.isalnum() else quote(name, safe='')}:{value}"


def tag_value(token: str) -> str:
    return unquote(token.partition(":")[2])


def field_tag(name: str, value: str) -> str:
    """A source's own fields have a space of their own, so that one called `type` cannot pose as the type."""
    return FIELD_MARK + tag("_".join(fold(name).split()), fold(value))


def document_tags(document: Document) -> Iterator[str]:
    yield tag("type", document.type)
    yield tag("lang", document.language)
    if document.url.startswith("http"):
        host, *folders = _site(document.url).split("/")[:8]
        names = host.partition(":")[0].split(".")
        yield from {tag("site", host), *(tag("site", ".".join(names[start:])) for start in range(len(names)))}
        yield from (tag("site", "/".join([host, *folders[: end + 1]])) for end in range(len(folders)))
    for person in document.people:
        yield from _person_tags(person, _ROLES.get(person.role, ()))
    # These are tags and no words, so they count for no score, suggestion or spelling.
    for name, people in (("bcc", document.mail.bcc), ("routing", document.mail.routing)) if document.mail else ():
        yield from (each for person in people for each in _person_tags(person, (name,)))
    if "attachment" in document.fields:
        yield tag("has", "attachment")
    for name, values in document.fields.items():
        yield from (field_tag(name, value) for value in values if len(value) <= _LONGEST_VALUE)


@lru_cache(maxsize=_REMEMBERED)
def _person_tags(person: Contributor, names: tuple[str, ...]) -> list[str]:
    words = [*map(form, split_words(f"{person.name} {person.address}")), fold(person.address)]
    # A file's properties often give an address as the author's name.
    words += _ADDRESS.findall(fold(person.name)) if "@" in person.name else ()
    return [tag(name, word) for name in names for word in words if word]


def filter_tags(name: str, value: str, own_addresses: Collection[str] | None = ()) -> list[list[str]]:
    """Return alternatives, each a list of tags that must all be present.

    `bcc:` matches only mail from `own_addresses`, and `routing:` none. With None for them, both match any mail.
    """
    plain = fold(value)
    match name:
        case "type":
            plain = plain.lstrip(".")
            return [[tag(name, each)] for each in (plain, *_FAMILIES.get(plain, ()))]
        case "site":
            return [[tag(name, _site(plain))]]
        case "has" | "lang":
            return [[tag(name, plain.removesuffix("s") if name == "has" else plain)]]
        case "author" | "from" | "to" | "cc":
            return [_asked_person(name, value)]
        case "bcc" | "routing" if own_addresses is None:
            return [[field_tag(name, value)], _asked_person(name, value)]
        case "bcc" if own_addresses:
            sent = ([*_asked_person(name, value), tag("from", each)] for each in own_addresses)
            return [[field_tag(name, value)], *sent]
    return [[field_tag(name, value)]]


def _asked_person(name: str, value: str) -> list[str]:
    # People paste `Name <address>` as pages print it.
    plain = fold(value).rpartition("<")[2].rstrip("> ") if "@" in value else ""
    return [tag(name, word) for word in ([plain] if "@" in plain.strip("@") else map(form, split_words(value)))]


def _site(url: str) -> str:
    return unquote(url.split("://", 1)[-1].partition("?")[0]).lower().strip("/")
