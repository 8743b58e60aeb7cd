"""Standard input and output, for an assistant on the workspace's own machine."""

from collections.abc import Callable

from findry.access.viewers import Viewer
from findry.errors import UsageError
from findry.identity import audit
from findry.mcp.tools import create_server
from findry.search.view import View
from findry.workspace import Workspace


def serve(workspace: Workspace, secret: str, home: Callable[[], str]) -> None:
    """Answer an assistant until its input ends. `home` gives the URL of the portal, or nothing if there is none."""

    def admit() -> tuple[str, Viewer]:
        """Check the token. Each call does so, so that a revoked token or a lost group applies at once."""
        token = workspace.directory.tokens.find(secret)
        if token is None or "search" not in token.scopes:
            raise UsageError("The token is unknown, revoked or expired, or lacks the scope search.")
        return token.name, workspace.directory.admit(token.identity).viewer

    def view(action: str, detail: str) -> View:
        name, viewer = admit()
        if viewer.is_owner:
            audit.record_read(workspace, action, detail, f"owner (token {name})")
        return workspace.view(viewer.remote)

    admit()
    create_server(lambda _: view, lambda _: home()).run("stdio")
