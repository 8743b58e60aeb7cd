"""`findry audit`: the shape of an intranet, after Fagin's study of IBM's, and the pages that need fixing."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

import numpy as np
from msgspec import Struct
from scipy import sparse
from scipy.sparse import csgraph

from findry.access.viewers import OWNER
from findry.core import Core
from findry.evaluation.pages import Pages
from findry.index.addresses import url_address
from findry.index.arrays import Ints
from findry.model import Document
from findry.search.visibility.folding import groups
from findry.store.failures import dead_ends
from findry.store.schema import Fate

Part = Literal["core", "in", "out", "tendrils", "disconnected"]
_TITLED_TYPES = ("html", "pdf", "docx", "doc", "pptx", "ppt", "odt", "odp")
_REMEMBERED_URLS = 100_000
# Wider than `INDEX_PAGE`, since these pages are already known to be copies.
_FOLDER_PAGE = re.compile(r"/index\.\w+$")


class Page(Struct, frozen=True, order=True):
    source: str
    id: str
    url: str
    title: str


class BrokenLink(Struct):
    url: str
    reason: str
    pages: list[Page]
    """Those that link to it."""


class Copies(Struct):
    exact: bool
    pages: list[Page]


class Audit(Struct):
    documents: int
    pages: int
    """Web pages, and other documents that link or are linked to: the nodes of the graph."""
    links: int
    in_degrees: dict[int, int]
    """How many pages have each number of links to them."""
    out_degrees: dict[int, int]
    parts: dict[Part, int]
    orphans: list[Page]
    broken_links: list[BrokenLink]
    missing_titles: list[Page]
    repeated_titles: list[list[Page]]
    duplicates: list[Copies]

    def html(self) -> str:
        """Render the audit as one page that needs no other file."""
        from findry.evaluation.audit_sections import sections_of
        from findry.evaluation.rendering import as_html

        return as_html("Audit of pages and links", sections_of(self))

    def __str__(self) -> str:
        from findry.evaluation.audit_sections import sections_of
        from findry.evaluation.rendering import as_text

        return as_text(sections_of(self))


def audit(workspace: Core, source: str | None = None) -> Audit:
    """Audit the pages and links of one source or all, for the owner. Mail is left out, since nobody can fix it."""
    if source is not None and source not in workspace.settings.sources:
        raise workspace.unknown_source(source)
    pages = Pages(workspace.view(OWNER))
    visible, columns = pages.view.visible, pages.view.visible.columns()
    rows = visible.rows[~visible.is_mail(visible.rows)]
    if source is not None:
        rows = rows[np.isin(columns["rule"][rows], visible.rules_of_source(source))]
    linking, linked = pages.graph
    inside = np.isin(linking, rows) & np.isin(linked, rows)
    web_pages = rows[(columns["type"][rows] == b"html") & (columns["address"][rows] != 0)]
    nodes = np.unique(np.concatenate([web_pages, linking[inside], linked[inside]]))
    ends = nodes.searchsorted(linking[inside]), nodes.searchsorted(linked[inside])
    is_home = columns["is_entry_page"][web_pages] & (columns["url_length"][web_pages] == 0)
    described, broken = _read(pages, rows, _Links(workspace, pages))
    labels = rows[groups(visible, rows, columns[rows])] if len(rows) else rows
    label_of = dict(zip(rows.tolist(), labels.tolist(), strict=True))
    titled = [row for row in described if columns["type"][row].decode(errors="replace") in _TITLED_TYPES]
    return Audit(
        documents=len(rows),
        pages=len(nodes),
        links=int(inside.sum()),
        in_degrees=_distribution(ends[1], len(nodes)),
        out_degrees=_distribution(ends[0], len(nodes)),
        parts=bow_tie(len(nodes), *ends),
        orphans=sorted(described[row] for row in np.setdiff1d(web_pages[~is_home], linked) if row in described),
        broken_links=broken,
        missing_titles=sorted(described[row] for row in titled if not described[row].title),
        repeated_titles=_repeated_titles({row: described[row] for row in titled}, label_of),
        duplicates=_duplicates(pages, described, label_of),
    )


def _distribution(ends: Ints, size: int) -> dict[int, int]:
    return dict(sorted(Counter(np.bincount(ends, minlength=size).tolist()).items()))


def bow_tie(size: int, linking: Ints, linked: Ints) -> dict[Part, int]:
    """Count the pages in each part of Broder's bow tie.

    The core is the largest set in which every page reaches every other.
    """
    if not len(linking):
        return {"core": 0, "in": 0, "out": 0, "tendrils": 0, "disconnected": size}
    graph = sparse.csr_array((np.ones(len(linking), bool), (linking, linked)), (size, size))
    _, labels = csgraph.connected_components(graph, connection="strong")
    sizes = np.bincount(labels)[labels]
    # Where no links form a loop, the best-connected page stands for the core.
    start = int(np.lexsort([np.bincount(np.append(linking, linked), minlength=size), sizes])[-1])
    core = int(sizes[start])
    onward, backward, joined = (
        len(csgraph.breadth_first_order(each, start, directed, return_predecessors=False))
        for each, directed in ((graph, True), (graph.T, True), (graph, False))
    )
    return {
        "core": core,
        "in": backward - core,
        "out": onward - core,
        "tendrils": joined - onward - backward + core,
        "disconnected": size - joined,
    }


class _Links:
    """Tells broken links from what the last sync recorded. It fetches nothing, so other sites are not checked."""

    def __init__(self, workspace: Core, pages: Pages) -> None:
        self._pages = pages
        self._failed: dict[int, str] = {}
        self._moved: dict[int, str] = {}
        with workspace.catalog.connect() as connection:
            for row in dead_ends(connection):
                (self._moved if row.fate == Fate.MOVED else self._failed)[row.address] = row.reason
        tables = workspace.settings.sources.values()
        targets = (table.get("target", "") for table in tables if table.get("kind") == "folder")
        # In a share that is not mounted, every file would seem to be missing.
        self._folders = tuple(each.rstrip("/") + "/" for each in targets if os.path.isdir(each) and os.listdir(each))
        self.fault = lru_cache(_REMEMBERED_URLS)(self._fault)

    def _fault(self, url: str) -> str:
        if self._pages.rows_at(url):
            return ""
        if url.startswith("file://"):
            path = _path(url)
            return "there is no such file" if path.startswith(self._folders) and not os.path.exists(path) else ""
        address, seen = url_address(url), set()
        while address in self._moved and address not in seen:
            seen.add(address)
            address = url_address(self._moved[address])
        return self._failed.get(address, "")


def _path(url: str) -> str:
    return unquote(url[7:].partition("#")[0].partition("?")[0], errors="surrogateescape")


def _is_example(url: str, document: Document) -> bool:
    """Tell whether a link is only a path that the text mentions.

    A path in running text, such as `src/main.py`, counts as a link. Without its folder, it never led here.
    """
    if not url.startswith("file://") or document.type == "html":
        return False
    folder, name = os.path.split(_path(url))
    return not os.path.isdir(folder) and f"{os.path.basename(folder)}/{name}" in document.text.replace("\\", "/")


def _read(pages: Pages, rows: Ints, links: _Links) -> tuple[dict[int, Page], list[BrokenLink]]:
    described: dict[int, Page] = {}
    broken: dict[str, BrokenLink] = {}
    for row, document in pages.view.stored.each(rows, links=True):
        described[row] = Page(pages.view.stored.source_of(row), document.id, document.url, document.title)
        for url in {url for url, _ in (*document.links, *document.menu_links)}:
            if (reason := links.fault(url)) and not _is_example(url, document):
                broken.setdefault(url, BrokenLink(url, reason, [])).pages.append(described[row])
    for link in broken.values():
        link.pages.sort()
    return described, sorted(broken.values(), key=lambda link: (-len(link.pages), link.url))


def _grouped(keyed: Iterator[tuple[object, int]]) -> list[list[int]]:
    members = defaultdict(list)
    for key, row in keyed:
        members[key].append(row)
    return [rows for rows in members.values() if len(rows) > 1]


def _repeated_titles(described: dict[int, Page], label_of: dict[int, int]) -> list[list[Page]]:
    """Group the pages that share a title. Copies of one document share it by right, and are listed as duplicates."""
    alike = _grouped((page.title.casefold(), row) for row, page in described.items() if page.title)
    found = [sorted(described[row] for row in rows) for rows in alike if len({label_of[row] for row in rows}) > 1]
    return sorted(found, key=lambda each: (-len(each), each[0]))


def _duplicates(pages: Pages, described: dict[int, Page], label_of: dict[int, int]) -> list[Copies]:
    columns = pages.view.visible.columns()
    # The parts of a database record fold together too, but are no copies.
    found = [
        Copies(len(set(columns["exact"][rows].tolist())) == 1, sorted(described[row] for row in rows))
        for rows in _grouped((label_of[row], row) for row in described if not columns["group"][row])
        # A web server gives a folder's page under two names.
        if len({(described[row].source, _FOLDER_PAGE.sub("/", described[row].id)) for row in rows}) > 1
    ]
    return sorted(found, key=lambda each: (-len(each.pages), each.pages[0]))
