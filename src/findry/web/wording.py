"""Plain words for what the search knows by a code: types of document, and filters."""

import re
from calendar import month_abbr

_TYPES = {
    "html": "Web page", "mhtml": "Saved web page", "markdown": "Markdown page", "text": "Plain text",
    "rst": "reStructuredText", "asciidoc": "AsciiDoc", "latex": "LaTeX", "code": "Source code", "commit": "Git commit",
    "docx": "Word", "doc": "Word 97", "xlsx": "Excel", "xls": "Excel 97", "xlsb": "Excel binary",
    "pptx": "PowerPoint", "ppt": "PowerPoint 97", "vsdx": "Visio", "onenote": "OneNote", "drawio": "Diagram",
    "odt": "Writer document", "ods": "Calc sheet", "odp": "Impress slides", "odg": "Drawing", "epub": "E-book",
    "gdoc": "Google Docs", "gsheet": "Google Sheets", "gslides": "Google Slides",
    "mail": "E-mail", "event": "Calendar event", "ics": "Calendar", "vcf": "Contact", "jsonl": "JSON lines",
    "chat": "Conversation", "csv": "CSV table", "tsv": "TSV table", "vtt": "Subtitles", "srt": "SRT subtitles",
    **{each: f"{each.upper()} picture" for each in ("png", "jpeg", "gif", "tiff", "bmp", "webp", "heic", "svg")},
    **{each: each.upper() for each in ("pdf", "rtf", "xps", "idml", "xml", "json", "yaml", "zip", "tar")},
}  # fmt: skip
_FILTERS = {"author": "Person", "lang": "Language", "has": "With", "cc": "Copied to"}
_FILTER = re.compile(r'(-?)([\w.-]+):"?(.*?)"?', re.DOTALL)
_PERIOD = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2])(?:-(\d\d))?)?")


def type_name(type_: str) -> str:
    return _TYPES.get(type_.lower(), type_.capitalize())


def filter_name(name: str) -> str:
    return _FILTERS.get(name, name.replace("_", " ").capitalize())


def filter_words(typed: str) -> str:
    """Say what a filter, or a range of two dates, leaves."""
    if dates := re.fullmatch(r"after:(\S+)\s+before:(\S+)", typed):
        start, end = dates.groups()
        return _day(start) if _next(start) == end else f"From {_day(start)}, before {_day(end)}"
    if not (found := _FILTER.fullmatch(typed)):
        return typed
    minus, name, value = found[1], found[2].lower(), found[3]
    if name in ("after", "before"):
        return f"{'From' if (name == 'after') != bool(minus) else 'Before'} {_day(value)}"
    return f"{filter_name(name)}: {'not ' * bool(minus)}{type_name(value) if name == 'type' else value}"


def _day(period: str) -> str:
    if not (found := _PERIOD.fullmatch(period)):
        return period
    year, month, day = found.groups()
    return " ".join(filter(None, [day and day.lstrip("0"), month and month_abbr[int(month)], year]))


def _next(period: str) -> str:
    """Return the year or month that follows."""
    if not (found := _PERIOD.fullmatch(period)) or found[3]:
        return ""
    year, month = int(found[1]), int(found[2] or 0)
    return f"{year + month // 12:04}-{month % 12 + 1:02}" if month else f"{year + 1:04}"
