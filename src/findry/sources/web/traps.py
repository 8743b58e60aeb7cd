"""Ending the parts of a site that never end.

A flat cap cannot tell a calendar from a large wiki. What tells them apart is that a trap's pages stop saying
anything new. So URLs are grouped by shape, and a shape is followed no deeper once it has yielded a long run
of pages with no new line of text. Pages at the depth already reached are still fetched, however many: a list
that a real page or a site map gives is finite. A page with something new ends the run.
"""

import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from urllib.parse import parse_qsl

from xxhash import xxh3_64_intdigest

from findry.sources.http import Response, origin_of
from findry.sources.web.pages import is_html, text_of
from findry.sources.web.urls import TOKEN, path_of

URL_CHARACTERS = 2_000
_SEGMENT_REPEATS = 3
_PARAMETER_REPEATS = 8
_YEARS_AHEAD = 10
_UNEXAMINED_PAGES = 8
"""Of each shape. Most shapes never have more, so most pages cost nothing here."""
_REMEMBERED = 200_000

_DIGITS = re.compile(r"-?\d+")
_NUMBER = re.compile(r"-?\b\d+\b")
_WORD = re.compile(r"[^\W\d]+")
_CALENDAR = re.compile(r"[ck]alend|agenda|(?<![a-z])(?:cal|year|month|week|day|date)(?![a-z])", re.I)
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d[-/](?:0?[1-9]|1[0-2])(?!\d)")
_YEAR = re.compile(r"year=(\d{4})(?!\d)|[=/](2\d{3})[-/](?:0?[1-9]|1[0-2])(?!\d)", re.I)


class Novelty(IntEnum):
    """What a page added to those of its shape. The validator keeps it, for when the page is unchanged."""

    UNEXAMINED = 0
    NEW_TEXT = 1
    NEW_NUMBERS = 2
    NEW_DATES = 3
    NOTHING = 4


# The run that ends a shape, in pages and in levels of links. Pages that differ only in numbers may be real.
RUNS = {Novelty.NEW_NUMBERS: (5_000, 1_000), Novelty.NEW_DATES: (400, 60), Novelty.NOTHING: (100, 25)}


def endless_url(url: str) -> str | None:
    """Why this URL can only have come from a trap."""
    if len(url) > URL_CHARACTERS:
        return f"its URL is longer than {URL_CHARACTERS:,} characters"
    page, _, query = url.partition("?")
    if _most_repeats(page) > _SEGMENT_REPEATS:
        return "its path repeats itself, as when relative links pile up"
    if query:
        names = Counter(pair.partition("=")[0] for pair in query.split("&"))
        # A link that carries the page's own URL, such as ?back=, gains a layer of escapes at each step.
        if max(names.values()) > _PARAMETER_REPEATS or "%252525" in query or query.count("?") > 2:
            return "its query repeats itself"
    year = _YEAR.search(url)
    if year and _CALENDAR.search(path_of(url) + query) and int(year[1] or year[2]) > date.today().year + _YEARS_AHEAD:
        return f"it is a calendar page more than {_YEARS_AHEAD} years ahead"
    return None


def _most_repeats(page: str) -> int:
    segments = page.split("/")[3:-1]
    if len(set(segments)) == len(segments):
        return 1
    # Numbers repeat in honest paths, such as /1/1/1/1/ for an outline's first item.
    return max(count // 2 if name.isdigit() else count for name, count in Counter(segments).items())


@dataclass(slots=True)
class _Shape:
    pages: int = 0
    wasted_pages: float = 0.0
    wasted_levels: float = 0.0
    """Both are fractions of the run that ends the shape."""
    wasted_depths: set[int] = field(default_factory=set)
    last_depth: int | None = None


class Traps:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shapes: dict[str, _Shape] = {}
        self._lines: set[int] = set()
        self._body_levels: dict[int, int] = {}
        self._token_pages: dict[int, str] = {}
        self.ended: Counter[str] = Counter()
        """How many URLs of each shape were left out."""

    def refusal(self, url: str, depth: int) -> str | None:
        name = _shape_of(url)
        with self._lock:
            shape = self._shapes.get(name)
            if shape is None or shape.last_depth is None or depth <= shape.last_depth:
                return None
            self.ended[name] += 1
        return f"pages like {name} went on and on with nothing new, like an endless calendar"

    def is_echo(self, url: str, response: Response) -> bool:
        """Whether a server that ignores the rest of a path gave an earlier page again, further down."""
        if not is_html(response):
            return False
        page = url.partition("?")[0]
        level, digest = page.count("/"), xxh3_64_intdigest(response.body)
        with self._lock:
            _bound(self._body_levels)
            first = self._body_levels[digest] = min(level, self._body_levels.get(digest, level))
        return level > first and _most_repeats(page) > 1

    def original(self, url: str, response: Response) -> str:
        """The first URL that had this text and differed only by a random token, such as a session id."""
        origin = origin_of(url)
        page, mark, query = url[len(origin) :].partition("?")
        folder, _, name = page.rpartition("/")  # A token as the last name is a document's id.
        masked = f"{origin}{TOKEN.sub('*', folder)}/{name}{mark}{TOKEN.sub('*', query)}"
        if masked == url or not is_html(response) or not (text := text_of(response)).strip():
            return url
        with self._lock:
            _bound(self._token_pages)
            return self._token_pages.setdefault(hash((masked, text)), url)

    def examine(self, url: str, depth: int, response: Response) -> Novelty:
        name = _shape_of(url)
        if name == url or not is_html(response):
            return Novelty.UNEXAMINED
        with self._lock:
            shape = self._shape(name)
            shape.pages += 1
            if shape.pages <= _UNEXAMINED_PAGES:
                return Novelty.UNEXAMINED
        text = text_of(response)
        # A page that only repeats its query, as filters and searches do, says nothing new by that.
        if asked := {word for _, value in parse_qsl(url.partition("?")[2]) for word in _WORD.findall(value)}:
            text = re.sub(rf"\b(?:{'|'.join(asked)})\b[, +&|]*", "", text)
        exact = {hash((name, line)) for line in text.split("\n")}
        masked = {hash((line, name)) for line in _NUMBER.sub("0", text).split("\n")}
        with self._lock:
            _bound(self._lines)
            if not masked <= self._lines:
                found = Novelty.NEW_TEXT
            elif _DATE.search(url) or _CALENDAR.search(name[len(origin_of(name)) :]):
                found = Novelty.NEW_DATES
            else:
                found = Novelty.NOTHING if exact <= self._lines else Novelty.NEW_NUMBERS
            self._lines |= exact | masked
        self.count(url, depth, found)
        return found

    def count(self, url: str, depth: int, found: Novelty) -> None:
        if found == Novelty.UNEXAMINED:
            return
        with self._lock:
            shape = self._shape(_shape_of(url))
            if found == Novelty.NEW_TEXT:
                shape.wasted_pages = shape.wasted_levels = 0.0
                shape.wasted_depths, shape.last_depth = set(), None
                return
            pages, levels = RUNS[found]
            shape.wasted_pages += 1 / pages
            if depth not in shape.wasted_depths:
                shape.wasted_depths.add(depth)
                shape.wasted_levels += 1 / levels
            if shape.last_depth is None and max(shape.wasted_pages, shape.wasted_levels) >= 1:
                shape.last_depth = depth

    def _shape(self, name: str) -> _Shape:
        _bound(self._shapes)
        return self._shapes.setdefault(name, _Shape())


def _shape_of(url: str) -> str:
    """Return a URL without its numbers, tokens and values, as in `https://host/news/*/*?page=*`."""
    origin = origin_of(url)
    path, _, query = url[len(origin) :].partition("?")
    if _DIGITS.search(path):
        path = _DIGITS.sub("*", TOKEN.sub("*", path))
    if not query:
        return origin + path
    names = {f"{pair.partition('=')[0]}=*" if "=" in pair else "*" for pair in query.split("&")}
    # Filters combine freely, and each combination must not count as a shape of its own.
    return f"{origin}{path}?{'&'.join(sorted(names)) if len(names) <= 2 else '*&*&*'}"


def _bound(memory: set[int] | dict[int, int] | dict[int, str] | dict[str, _Shape]) -> None:
    """Empty a memory that has grown too large. Forgetting only makes a trap last one run longer."""
    if len(memory) > _REMEMBERED:
        memory.clear()
