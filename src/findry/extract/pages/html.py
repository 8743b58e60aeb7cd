"""HTML pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import turbohtml
from turbohtml import Element

from findry import limits
from findry.errors import Unreadable
from findry.extract.blob import Blob
from findry.extract.decoding import read_markup
from findry.extract.draft import Draft
from findry.extract.pages.front_matter import describe_from, split_front_matter
from findry.extract.pages.labels import read_labels
from findry.extract.pages.links import LinkReader
from findry.extract.pages.menus import take_menus
from findry.extract.pages.metadata import describe, read_metadata, refresh_hrefs, robots_rules
from findry.extract.pages.outline import read_outline
from findry.extract.pages.pictures import place_figures, read_pictures
from findry.extract.pages.templates import plain_html
from findry.extract.pages.urls import resolve
from findry.model import Document

_UNSEEN = (
    *("title", "meta", "link", "base", "script", "style", "template", "frame", "iframe", "noframes"),
    *("noembed", "select", "datalist", "desc", "rp", "rt", "annotation"),
)
# What a page that sends the browser on may say, with and without a link for browsers that stay.
_LINKED_STUB_CHARACTERS, _STUB_CHARACTERS = 300, 40
_MOST_LEFT_OPEN = 5_000
_FORMATTING = re.compile(r"(<([bi]|big|code|em|font|nobr|s|small|strike|strong|tt|u)\s[^<>]*+>)", re.IGNORECASE)


def extract(blob: Blob) -> Iterator[Document]:
    markup, cut = read_markup(blob)
    settings, markup = split_front_matter(markup)
    # What a server sends has been through its templates, so any braces in it are meant.
    document = read_page(markup if blob.media_type and not settings else plain_html(markup), blob.url, blob.root)
    describe_from(settings, document)
    document.problem = cut
    yield document


def read_page(markup: str, url: str, root_url: str = "", *, keeps_styles: bool = False) -> Document:
    """The text, structure, metadata and links of a page or a piece of HTML. Links resolve against `url`.

    Bold, italic, inline code and pictures take time to keep, and a page of a site opens there and not in the reader.
    """
    root = parse(markup)
    unseen = _take_unseen(root)
    metadata = read_metadata(unseen["meta"])
    metadata["language"].insert(0, root.attr("lang") or root.attr("xml:lang") or "")
    robots = robots_rules(metadata)
    draft = Draft(url)
    document = draft.document
    document.noindex = "noindex" in robots
    describe(document, metadata)

    page = resolve(url, "")
    base = next(filter(None, (each.attr("href") for each in unseen["base"])), "")
    links = LinkReader(page, (base and resolve(page, base)) or page, root_url)
    document.canonical = links.to(_canonical_href(unseen["link"]))

    body = root.find("body", axis=turbohtml.Axis.CHILDREN) or Element("body")
    menu_links = links.within(menus := take_menus(body))
    content_links = links.within([body])
    document.people += dict.fromkeys(links.mentions)
    refresh = next(filter(None, map(links.to, refresh_hrefs(metadata))), "")
    if "nofollow" not in robots:
        embedded = [(each.attr("src"), each.attr("title") or "") for each in unseen["frame"] + unseen["iframe"]]
        embedded.append((refresh, ""))
        menu_links += dict.fromkeys((target, text) for href, text in embedded if (target := links.to(href)))
        document.links, document.menu_links = content_links, menu_links

    document.pictures = read_pictures(body, menus, links)
    document.labels = read_labels(body)
    read_outline(body, draft, links.anchors, keeps_styles, place_figures(body, links) if keeps_styles else {})
    draft.join()
    if refresh and len(document.text) <= (
        _LINKED_STUB_CHARACTERS if refresh in dict(content_links) else _STUB_CHARACTERS
    ):
        document.moved_to = refresh
    titles = [
        *(" ".join(each.text.split()) for each in unseen["title"] if each.namespace is root.namespace),
        *metadata["title"],
    ]
    document.title = next(filter(None, titles), "")
    return document


def parse(markup: str) -> Element:
    if len(markup) > limits.MEGABYTE and _leaves_too_much_open(markup):
        raise Unreadable(f"it leaves more than {_MOST_LEFT_OPEN:,} different formatting tags open")
    root = turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False).root
    assert root is not None
    return root


def _leaves_too_much_open(markup: str) -> bool:
    """The parser flattens what is nested too deep, but searches all open formatting at each stray end tag."""
    if len(opened := set(_FORMATTING.findall(markup))) <= _MOST_LEFT_OPEN:
        return False
    plain, by_name = markup.lower(), Counter(name.lower() for _, name in opened)
    return sum(max(0, count - plain.count(f"</{name}>")) for name, count in by_name.items()) > _MOST_LEFT_OPEN


def _take_unseen(root: Element) -> dict[str, list[Element]]:
    """Take out of the tree what a browser does not show as text, and return it by tag."""
    unseen = defaultdict(list)
    for element in list(root.iter_elements(_UNSEEN)):
        unseen[element.tag].append(element.extract())
    return unseen


def _canonical_href(links: list[Element]) -> str | None:
    return next((each.attr("href") for each in links if "canonical" in (each.attr("rel") or "").lower()), None)
