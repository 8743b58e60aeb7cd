"""Tell office formats apart by their content. Most are zip or compound files, so this has to look inside."""

import re
import zipfile
from typing import BinaryIO
from weakref import WeakKeyDictionary

from findry.extract.blob import Sniffer

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_XML = (b"<?xml", b"\xef\xbb\xbf<?xml", b"<office:")
_CONTAINERS = (_ZIP, _COMPOUND, *_XML)
_OPEN_DOCUMENT = re.compile(rb"application/vnd\.(?:oasis\.opendocument|sun\.xml)\.([a-z]+)")
_FLAT = re.compile(rb"<office:document\s[^>]*?office:mimetype=.application/vnd\.oasis\.opendocument\.([a-z]+)")
# InDesign, Krita and others declare their type as OpenDocument does. A signature container holds whole files.
_OTHER_PACKAGE = re.compile(rb"(?:application|image)/(?!vnd\.etsi\.asic|epub|zip)")
_SKETCH_PARTS = {"document.json", "meta.json", "user.json"}
_APPLICATIONS = {
    b"text": "odt",
    b"spreadsheet": "ods",
    b"presentation": "odp",
    b"graphics": "odg",
    b"writer": "odt",
    b"calc": "ods",
    b"impress": "odp",
    b"draw": "odg",
}
_MAIN_PART = re.compile(r"(word/document|xl/workbook|ppt/presentation)\d*\.(xml|bin)")
_FOLDERS = {"word": "docx", "ppt": "pptx", "xl": "xlsx", "visio": "vsdx"}
_IWORK = re.compile(r"([^/]+\.(?:pages|numbers|key)/)?(?:index/document\.iwa|index\.zip|index\.(?:xml|apxl)(?:\.gz)?)")
_IWORK_MARKS = ("buildversionhistory.plist", "documentidentifier", ".iwa", "index.apxl", "index.apxl.gz")
MAIN_STREAMS = {
    "encryptedpackage": "encrypted",
    "worddocument": "doc",
    "powerpoint document": "ppt",
    "workbook": "xls",
    "book": "xls",
}

_known: WeakKeyDictionary[BinaryIO, tuple[bytes, str]] = WeakKeyDictionary()
"""Each format asks in turn, and the file is opened once."""


def holds(name: str) -> Sniffer:
    def sniff(head: bytes, stream: BinaryIO) -> bool:
        if not head.startswith(_CONTAINERS):
            return False
        known = _known.get(stream)
        if known is None or known[0] is not head:
            known = _known[stream] = head, _identify(head, stream)
        return known[1] == name

    return sniff


def _identify(head: bytes, stream: BinaryIO) -> str:
    if head.startswith(_XML):
        return _application(_FLAT.search(head))
    try:
        return _identify_zip(stream) if head.startswith(_ZIP) else _identify_compound(stream)
    except Exception:  # It is damaged, and its name decides which reader says so.
        return ""


def _identify_zip(stream: BinaryIO) -> str:
    with zipfile.ZipFile(stream) as archive:
        names = {name.replace("\\", "/").lower() for name in archive.namelist()}
        if "[content_types].xml" in names:
            for match in filter(None, map(_MAIN_PART.fullmatch, names)):
                return {"w": "docx", "p": "pptx", "x": "xlsb" if match[2] == "bin" else "xlsx"}[match[1][0]]
            for folder in {name.partition("/")[0] for name in names}.intersection(_FOLDERS):
                return _FOLDERS[folder]
            if any(name.endswith(".fpage") for name in names):
                return "xps"
            if "_rels/.rels" in names:  # The parts of another program's document mean nothing one by one.
                return "unread"
        if "meta-inf/container.xml" in names and any(name.endswith(".opf") for name in names):
            return "epub"
        if "mimetype" in names or "content.xml" in names:
            with archive.open("mimetype" if "mimetype" in names else "META-INF/manifest.xml") as declaration:
                declared = declaration.read(4096)
            if open_document := _OPEN_DOCUMENT.search(declared):
                return _application(open_document) or "unread"
            if _OTHER_PACKAGE.match(declared):
                return "idml" if "designmap.xml" in names else "unread"
        if names >= _SKETCH_PARTS:
            return "unread"
    return "iwork" if _is_iwork(names) else ""


def _is_iwork(names: set[str]) -> bool:
    """A document that was saved as a folder is zipped with that folder. A zip of several is an archive."""
    main = next(filter(None, map(_IWORK.fullmatch, names)), None)
    is_alone = main is not None and all(name.startswith((main[1] or "", "__macosx/")) for name in names)
    return is_alone and any(name.endswith(_IWORK_MARKS) for name in names)


def _identify_compound(stream: BinaryIO) -> str:
    import olefile

    with olefile.OleFileIO(stream) as file:
        names = {entry.name.lower() for entry in file.root.kids}
    return next((kind for name, kind in MAIN_STREAMS.items() if name in names), "")


def _application(match: re.Match[bytes] | None) -> str:
    return _APPLICATIONS.get(match[1], "") if match else ""
