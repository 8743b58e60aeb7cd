"""What load balancers and monitors read: the health check, and metrics."""

from operator import methodcaller

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from findry.access.viewers import OWNER
from findry.web.visit import CurrentVisit

router = APIRouter()
_PROBE = "healthz"


@router.get("/healthz", include_in_schema=False)
def health(visit: CurrentVisit) -> Response:
    """Take the steps of a real search, so as to fail whenever searches do. Nothing that it finds is shown."""
    workspace = visit.workspace
    workspace.directory.tokens.find(_PROBE)
    workspace.directory.person(_PROBE)
    visit.site.searchers.run(workspace.view(OWNER), methodcaller("search", _PROBE, limit=1))
    return Response("ok\n", media_type="text/plain")


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(visit: CurrentVisit) -> Response:
    """Metrics for Prometheus. It needs the scope metrics or admin."""
    visit.require("metrics", "admin")
    text = visit.site.metrics.text(visit.workspace, visit.workspace.view(visit.caller.viewer))
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
