"""The families of types that share an icon and a way to be shown."""

_FAMILIES = {
    "pdf": "pdf xps",
    "word": "doc docx odt rtf pages onenote epub gdoc",
    "sheet": "xls xlsx xlsb ods csv tsv numbers gsheet",
    "slides": "ppt pptx odp keynote gslides",
    "picture": "png jpeg tiff gif bmp webp heic avif svg",
    "diagram": "vsdx vdx drawio odg",
    "mail": "mail mbox mbx pst ost eml emlx msg",
    "chat": "chat",
    "web": "html mhtml",
    "code": "code json xml yaml notebook ipynb commit",
    "record": "record jsonl ndjson issue",
    "audio": "audio",
    "video": "video vtt srt",
    "archive": "zip tar 7z rar gz tgz gzip bzip2 xz zstd",
    "calendar": "ics icalendar event",
    "contact": "vcf vcard contact",
}
_OF_TYPE = {each: family for family, types in _FAMILIES.items() for each in types.split()}


def family_of(type_: str) -> str:
    return _OF_TYPE.get(type_, "text")
