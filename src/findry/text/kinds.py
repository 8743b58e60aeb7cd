"""Words that may name the format or language of the wanted document, as in `budget spreadsheet`."""

from typing import NamedTuple

from findry.text.syntax import Filter, Query
from findry.text.words import form

_MOST_KEYWORDS = 6
_TYPES = {
    word: name
    for name, words in {
        "spreadsheet": "spreadsheet spreadsheets workbook excel xls xlsx",
        "presentation": "slides deck slideshow presentation powerpoint ppt pptx",
        "word": "docx",
        "pdf": "pdf pdfs",
        "picture": "picture photo screenshot",
        "video": "video",
    }.items()
    for word in words.split()
}
_LANGUAGES = {
    name: code
    for code, *names in (
        each.split(":")
        for each in """
        ar:arabic cs:czech da:danish de:german:deutsch el:greek en:english es:spanish:espanol fi:finnish
        fr:french:francais he:hebrew hi:hindi hu:hungarian id:indonesian it:italian:italiano ja:japanese ko:korean
        nl:dutch:nederlands no:norwegian pl:polish pt:portuguese:portugues ro:romanian ru:russian sv:swedish:svenska
        th:thai tr:turkish uk:ukrainian vi:vietnamese zh:chinese
        """.split()  # noqa: SIM905
    )
    for name in names
}
_COUNTRIES = {"ja": ("jp",), "ko": ("kr",), "zh": ("cn",)}
# In a path these mostly mean something else, and `en` often stands above the translations too.
_MISLEADING_CODES = frozenset(["en", "he", "hi", "id", "it", "no", "pl", "th", "uk"])


class Kind(NamedTuple):
    """What a document can be instead of having a word."""

    condition: Filter
    codes: tuple[str, ...] = ()
    """Words in a path that say the same."""


def kinds_in(query: Query) -> dict[str, Kind]:
    """Return the kind that each keyword may name. A lone word, or one in a long text, names none."""
    if not query.is_loose or not 1 < len(query.keywords) <= _MOST_KEYWORDS:
        return {}
    kinds = {}
    for word in query.keywords:
        if name := _TYPES.get(form(word)):
            kinds[word] = Kind(Filter("type", name))
        elif code := _LANGUAGES.get(form(word)):
            codes = () if code in _MISLEADING_CODES else (code, *_COUNTRIES.get(code, ()))
            kinds[word] = Kind(Filter("lang", code), codes)
    return kinds
