"""OpenSearch 1.1, by which browsers, feed readers and other search servers use this one."""

import re
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from findry.search.view import Sort
from findry.web.routes.searching import PAGE_SIZE, Limit, Offset
from findry.web.visit import CurrentVisit, Visit

router = APIRouter()
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")


@router.get("/opensearch.xml", include_in_schema=False)
def description(visit: CurrentVisit) -> Response:
    visit.require_search()
    return _xml(visit, "opensearch.xml", "application/opensearchdescription+xml")


@router.get("/api/search.atom", response_class=Response, responses={200: {"content": {"application/atom+xml": {}}}})
def feed(
    visit: CurrentVisit, q: str, limit: Limit = PAGE_SIZE, offset: Offset = 0, sort: Sort = "relevance"
) -> Response:
    """The results of /api/search as an Atom feed."""
    results = visit.view("search", q).search(q, limit=limit, offset=offset, sort=sort)
    values = {"query": q, "results": results, "limit": limit, "offset": offset, "here": visit.here}
    return _xml(visit, "results.atom", "application/atom+xml", now=datetime.now(UTC).replace(microsecond=0), **values)


@router.get("/api/suggest.opensearch")
def completions(visit: CurrentVisit, q: str) -> Response:
    """Completions for a browser's address bar: the query, and a list of queries."""
    return visit.json([q, visit.view_in_passing().suggest(q).words])


def _xml(visit: Visit, template: str, media_type: str, **values: object) -> Response:
    origin = visit.home.removesuffix(visit.site.settings.prefix)
    text = visit.site.templates.render(template, {"origin": origin, **values})
    return Response(_NOT_IN_XML.sub(b" ", text), media_type=media_type)
