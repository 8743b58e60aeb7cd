"""Habits of a site that only asking reveals."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from findry.sources.http import Response
from findry.sources.web.pages import is_html, links_in, text_of
from findry.sources.web.urls import TOKEN, clean, path_of

MISSING_NAME = "findry-expects-no-such-page"

Fetch = Callable[[str], Response | None]
"""The page at a URL, or None if it is out of bounds, fails, redirects or is not there."""


class MissingPage:
    """What a site shows, with status 200, for a page that it does not have."""

    def __init__(self, folder: str, start: Response, fetch: Fetch) -> None:
        self._size, self._text = 0, ""
        sample = fetch(folder + MISSING_NAME)
        # A site that shows its start page, or one empty shell, for everything tells nothing by it.
        if sample and is_html(sample) and (text := without_own_name(sample)) != without_own_name(start):
            self._size, self._text = len(sample.body), text

    def matches(self, response: Response) -> bool:
        alike = self._text and is_html(response) and abs(len(response.body) - self._size) < 1000
        return bool(alike) and without_own_name(response) == self._text


def without_own_name(response: Response) -> str:
    """Return a page's text without its own URL and without random tokens."""
    text, path = text_of(response), path_of(response.url)
    for name in (response.url, path, unquote(path), path.rpartition("/")[2]):
        text = text.replace(name, "") if len(name) > 1 else text
    return " ".join(TOKEN.sub("", text).split())


def session_parameters(start: Response, fetch: Fetch) -> Iterator[str]:
    """Yield the parameters that carry a fresh token on each visit, and make no difference to the linked page."""
    first = _tokens_in_links(start)
    if not first or not (again := fetch(start.url)):
        return
    second = _tokens_in_links(again)
    for name in sorted(first.keys() & second.keys())[:5]:
        link = first[name]
        if _value(link, name) != _value(second[name], name):
            with_it, without = fetch(link), fetch(clean(link, {name}))
            if with_it and without and TOKEN.sub("", text_of(with_it)) == TOKEN.sub("", text_of(without)):
                yield name


def _tokens_in_links(page: Response) -> dict[str, str]:
    """A link within the site for each parameter whose value looks random, or is named like a session."""
    found: dict[str, str] = {}
    for link in map(clean, links_in(page)):
        if link.split("/")[2] == page.url.split("/")[2]:
            for name, value in re.findall(r"[?&]([^=&]+)=([^&]+)", link):
                if TOKEN.fullmatch(value) or re.search(r"^sid$|sess", name, re.I):
                    found.setdefault(name, link)
    return found


def _value(link: str, name: str) -> list[str]:
    return re.findall(rf"[?&]{re.escape(name)}=([^&]+)", link)
