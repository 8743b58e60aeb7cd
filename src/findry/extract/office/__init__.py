"""PDF, Microsoft Office, OpenDocument, iWork, RTF, EPUB and diagrams."""

import re

from findry.extract.blob import Sniffer
from findry.extract.format import Format
from findry.extract.office.sniffing import holds

_OOXML = "vnd.openxmlformats-officedocument."
_ODF = "vnd.oasis.opendocument."
_RTF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
# Viewers accept blank lines before the header, which a careless web application adds.
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
_ONENOTE_START = bytes.fromhex("e4525c7b8cd8a74daeb15378d02996d3")


def _root(names: bytes) -> Sniffer:
    """Return a sniffer for XML whose outermost element has one of these names."""
    match = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<(?:%b)[\s>]" % names).match
    return lambda head, _: bool(match(head))


def _format(name: str, extractor: str, extensions: str, media_types: str, sniff: Sniffer | None = None) -> Format:
    return Format(
        name,
        f"{__name__}.{extractor}",
        tuple(f".{each}" for each in extensions.split()),
        tuple(f"application/{each}" for each in media_types.split()),
        sniff or holds(name),
        binary=True,
    )


FORMATS: tuple[Format, ...] = (
    _format("pdf", "pdf:extract", "pdf", "pdf x-pdf", lambda head, _: bool(_PDF_START.match(head))),
    _format("docx", "docx:extract", "docx docm dotx dotm", f"{_OOXML}wordprocessingml.document"),
    _format("xlsx", "xlsx:extract", "xlsx xlsm xltx xltm xlam", f"{_OOXML}spreadsheetml.sheet"),
    _format("pptx", "pptx:extract", "pptx pptm ppsx ppsm potx potm", f"{_OOXML}presentationml.presentation"),
    _format("xlsb", "xlsb:extract", "xlsb", "vnd.ms-excel.sheet.binary.macroenabled.12"),
    _format("doc", "legacy:extract_doc", "doc", "msword"),
    _format("xls", "xls:extract", "xls xlt", "vnd.ms-excel"),
    _format("ppt", "legacy:extract_ppt", "ppt pps", "vnd.ms-powerpoint"),
    _format("encrypted", "legacy:extract_encrypted", "", ""),
    _format("odt", "opendocument:extract_text", "odt fodt ott odm sxw stw", f"{_ODF}text"),
    _format("ods", "ods:extract", "ods fods ots sxc stc", f"{_ODF}spreadsheet"),
    _format("odp", "opendocument:extract_slides", "odp fodp otp sxi sti", f"{_ODF}presentation"),
    _format("odg", "opendocument:extract_drawing", "odg fodg otg sxd", f"{_ODF}graphics"),
    _format("rtf", "rtf:extract", "rtf", "rtf", lambda head, _: bool(_RTF_START.match(head))),
    _format("epub", "epub:extract", "epub", "epub+zip"),
    _format("iwork", "iwork:extract", "pages numbers", "vnd.apple.pages vnd.apple.numbers vnd.apple.keynote"),
    _format("vsdx", "visio:extract", "vsdx vsdm vstx vstm vssx vssm", "vnd.ms-visio.drawing"),
    _format("vdx", "visio:extract_xml", "vdx", "", _root(b"VisioDocument")),
    _format("drawio", "drawio:extract", "drawio", "vnd.jgraph.mxfile", _root(b"mxfile|mxGraphModel")),
    _format("onenote", "onenote:extract", "", "onenote", lambda head, _: head.startswith(_ONENOTE_START)),
    _format("xps", "xps:extract", "xps oxps", "vnd.ms-xpsdocument oxps"),
    _format("idml", "idml:extract", "idml", "vnd.adobe.indesign-idml-package"),
    _format("unread", "legacy:extract_unread", "vsd vst vss pub mpp", "vnd.visio vnd.ms-project x-mspublisher"),
)
