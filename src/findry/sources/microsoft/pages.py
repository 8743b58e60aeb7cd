"""The pages and news posts of a SharePoint site, put together as HTML."""

from collections.abc import Iterator
from html import escape

from msgspec import Struct

from findry.sources.content import Content
from findry.sources.hosted.rest import Declined
from findry.sources.microsoft.files import Described, Publication
from findry.sources.microsoft.graph import Entity, Graph
from findry.sources.remarks import Remarks


class _Part(Struct, rename="camel"):
    pass


class _Pair(_Part):
    value: str | None = None


class _Processed(_Part):
    searchable_plain_texts: list[_Pair] | None = None
    html_strings: list[_Pair] | None = None
    links: list[_Pair] | None = None


class _Data(_Part):
    server_processed_content: _Processed | None = None


class _WebPart(_Part):
    inner_html: str | None = None
    data: _Data | None = None


class _Column(_Part):
    webparts: list[_WebPart] | None = None


class _Section(_Part):
    columns: list[_Column] | None = None


class _Canvas(_Part):
    horizontal_sections: list[_Section] | None = None
    vertical_section: _Column | None = None


class _Page(Described, kw_only=True):
    title: str | None = None
    description: str | None = None
    publishing_state: Publication | None = None
    canvas_layout: _Canvas | None = None


class _Listed(Entity, kw_only=True):
    e_tag: str | None = None


def page_versions(graph: Graph, site: str) -> dict[str, str | None]:
    """Return each page's version by its id, which is also its unique id in SharePoint."""
    listed = graph.each(f"{site}/pages/microsoft.graph.sitePage", _Listed, {"$select": "id,eTag"})
    return {page.id.lower(): page.e_tag for page in listed}


def open_page(graph: Graph, key: str, version: str | None, remarks: Remarks) -> Content:
    path = f"{key}/microsoft.graph.sitePage"
    try:
        page = graph.get(graph.url(path, {"$expand": "canvasLayout"}), _Page)
    except Declined as error:
        if error.status != 400:
            raise
        page = graph.get(graph.url(path), _Page)
        remarks.add("Pages whose layout Graph cannot read, found by title and description alone", page.name or key)
    (page.publishing_state or Publication()).confirm(version)
    head = f'<!doctype html><meta name="description" content="{escape(page.description or "")}"><body>'
    blocks = _blocks(page.canvas_layout) if page.canvas_layout else [escape(page.description or page.title or "")]
    return Content(
        body=(head + "".join(f"<div>{each}</div>" for each in blocks)).encode(),
        name=f"{(page.name or 'page').removesuffix('.aspx')}.html",
        media_type="text/html; charset=utf-8",
        title=page.title or "",
        date=page.date,
        people=page.people,
    )


def _blocks(canvas: _Canvas) -> Iterator[str]:
    columns = [column for section in canvas.horizontal_sections or () for column in section.columns or ()]
    for column in (*columns, canvas.vertical_section or _Column()):
        for part in column.webparts or ():
            yield part.inner_html or ""
            if processed := part.data and part.data.server_processed_content:
                yield from (escape(each.value or "") for each in processed.searchable_plain_texts or ())
                yield from (each.value or "" for each in processed.html_strings or ())
                yield from (f'<a href="{escape(each.value or "")}"></a>' for each in processed.links or ())
