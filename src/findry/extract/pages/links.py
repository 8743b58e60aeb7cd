"""The links of a page, with their anchor text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from turbohtml import Element

from findry.extract.pages.urls import destination, folder_of, resolve, resolve_near
from findry.model import Contributor, Link

_ANCHOR_CHARACTERS = 200
_PERMALINK_GLYPHS = frozenset(["¶", "#", "§", "🔗", "⚓", "\u200b", "\uf0c1", "\ue157"])
_SKIP_LINK = re.compile(r"(?:skip|jump) to (?:the )?(?:main )?(?:content|navigation|search)", re.IGNORECASE)
_REMEMBERED_LINKS = 5000
_MAILTO_CHARACTERS = 1000
_ADDRESS = re.compile(r"[\w.+'-]++@[\w-]++(?:\.[\w-]++)++")

Anchor = tuple[Element, str, int]
"""A link's element, where a click on it leads, and the length of its text."""
_Reading = tuple[Link | None, str, int]


class LinkReader:
    def __init__(self, page: str, base: str, root: str = "") -> None:
        """All are URLs that `resolve` gave, or empty. `base` is that of a `<base href>`, and `root` as in `Blob`."""
        self._page, self._root = page, root
        self._base = base
        self._folder = folder_of(base)
        self._known = _links_seen_in(self._folder, root)
        self.mentions: list[Contributor] = []
        """Those to whom the `mailto:` links in the last call of `within` write."""
        self.anchors: list[Anchor] = []
        """The elements with text that lead somewhere, in the last call of `within`."""

    def within(self, elements: Iterable[Element]) -> list[Link]:
        """The distinct links to other pages. Permalink glyphs and skip links are taken out of the tree on the way."""
        known, self.mentions = self._known.get, []
        found = [
            (anchor, known(written := (href, anchor.to_text())) or self._read(anchor, written))
            for element in elements
            for anchor in list(element.iter_elements(("a", "area")))
            if (href := anchor.attr("href"))
        ]
        self.anchors = [(anchor, url, length) for anchor, (_, url, length) in found if url and length]
        page = self._page
        return [link for link in dict.fromkeys([each[0] for _, each in found]) if link and link[0] != page]

    def to(self, href: str | None) -> str:
        """Resolve an href. The result is empty if it leads nowhere, or to the page itself."""
        target = _resolve(self._base if _keeps_the_page(href) else self._folder, href) if href else ""
        return "" if target == self._page else target

    def to_picture(self, src: str | None) -> str:
        """Resolve a picture's address. In the source of a site, one that starts with a slash starts at the root."""
        return self.to(self._root + src[1:] if self._root and src and src[0] == "/" != src[1:2] else src)

    def leaves_the_site(self, href: str | None) -> bool:
        return (target := self.to(href)).startswith("http") and target.split("/")[2:3] != self._page.split("/")[2:3]

    def _read(self, anchor: Element, written: Link) -> _Reading:
        href, text = written
        text = " ".join(text.split())
        length = len(text) - text.count("\u00ad")
        if (start := href[0]) == "#" and not href.startswith("#t="):
            if text not in _PERMALINK_GLYPHS and not _SKIP_LINK.fullmatch(text):
                return None, href, length
            anchor.clear()
            return None, "", 0
        keeps_the_page = _keeps_the_page(href)
        address, mark, fragment = href.partition("#")
        if self._root and start == "/" and not address.startswith("//"):
            address = self._root + address[1:]
        if keeps_the_page or fragment.startswith("t="):
            target = resolve(self._base, href)
            url = destination(self._base, href)
        else:
            target = _resolve_near(self._folder, address)
            url = target + mark + fragment
        if not target:
            self.mentions += _addressees(href, text)
            return None, destination(self._base, href), length
        if keeps_the_page or not 0 < len(text) <= _ANCHOR_CHARACTERS:
            return (target, (text or _stand_in(anchor))[:_ANCHOR_CHARACTERS]), url, length
        if len(self._known) >= _REMEMBERED_LINKS:
            self._known.clear()
        reading = self._known[written] = (target, text), url, length
        return reading


_resolve = lru_cache(maxsize=_REMEMBERED_LINKS)(resolve)
_resolve_near = lru_cache(maxsize=_REMEMBERED_LINKS)(resolve_near)


def _keeps_the_page(href: str) -> bool:
    """Any other href leads to the same place from every page of the folder."""
    return href[0] <= " " or href[0] in "#?"


@lru_cache(maxsize=8)
def _links_seen_in(folder: str, root: str) -> dict[Link, _Reading]:
    """By href and text as written. Neighbouring pages repeat most of their links."""
    return {}


def _addressees(href: str, text: str) -> list[Contributor]:
    scheme, _, rest = href.strip().lower().partition(":")
    if scheme != "mailto":
        return []
    addresses = _ADDRESS.findall(unquote(rest.partition("?")[0][:_MAILTO_CHARACTERS]))
    is_name = len(addresses) == 1 and "@" not in text and len(text) <= _ANCHOR_CHARACTERS
    return [Contributor(text if is_name else "", each, "mention") for each in addresses]


def _stand_in(anchor: Element) -> str:
    """What a screen reader says of a link that has no text."""
    pictures = " ".join(picture.attr("alt") or "" for picture in anchor.iter_elements("img")).strip()
    text = pictures or anchor.attr("alt") or anchor.attr("aria-label") or anchor.attr("title") or ""
    return " ".join(text.split())
