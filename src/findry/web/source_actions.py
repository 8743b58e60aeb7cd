"""What the pages and the API do with sources: an administrator with the shared ones, or a person with their own."""

from fastapi import HTTPException

from findry.administration import adding, overview
from findry.administration.forms import SourceForm, forms_for
from findry.administration.settings import administration_settings
from findry.identity import audit
from findry.web.jobs import sync_job
from findry.web.roles import own_view
from findry.web.visit import Visit


class SourceActions:
    def __init__(self, visit: Visit, *, private: bool) -> None:
        self.visit, self.is_private, self._workspace = visit, private, visit.workspace
        self._private_to = visit.caller.viewer if private else None
        # Like `findry status`, a source's state is not logged: its page asks for it every few seconds.
        self._view = self._workspace.view(visit.caller.viewer)
        self._names = overview.sources_of(self._view.visible.settings, self._private_to)

    def forms(self) -> list[SourceForm]:
        allowed = administration_settings(self._workspace.settings)
        return forms_for(allowed, self._private_to) if allowed.private_sources or not self.is_private else []

    def form(self, kind: str, credential: str) -> SourceForm:
        return adding.form_named(self._workspace, kind, credential, self._private_to)

    def states(self) -> list[overview.SourceState]:
        return [self.state(name) for name in self._names]

    def state(self, name: str) -> overview.SourceState:
        state = overview.source_state(self._workspace, self._view, self._known(name))
        scheduler = self.visit.site.scheduler
        if name in self._workspace.settings.removals():
            state.activity = "removing"
        elif scheduler.is_running(sync_job(name)):
            state.activity = "syncing"
        elif scheduler.is_asked_for(sync_job(name)):
            state.activity = "queued"
        return state

    def failures(self, name: str, offset: int, limit: int) -> list[overview.Failed]:
        return overview.failures(self._workspace, self._view, self._known(name), offset, limit)

    def exposure(self, name: str, offset: int) -> overview.Exposure:
        return overview.exposure(self._workspace, own_view(self.visit), self._known(name), offset)

    def add(self, new: adding.NewSource) -> str:
        name, table = adding.plan_source(self._workspace, self._view.viewer, new, private=self.is_private)
        name = adding.add_source(self._workspace, name, table)
        self.visit.site.scheduler.run_soon(sync_job(name))
        return name

    def sync(self, name: str) -> None:
        self.visit.site.scheduler.run_soon(sync_job(self._known(name)))

    def make_live(self, name: str) -> None:
        adding.make_live(self._workspace, self._changeable(name))

    def remove(self, name: str) -> None:
        """Hide it at once. The scheduler finishes the removal when no other sync is running."""
        with audit.recording(self._workspace, "ask to remove source", self._changeable(name)):
            self._workspace.start_removal(name)

    def _known(self, name: str) -> str:
        if name not in self._names:
            raise HTTPException(404, "There is no such source.")
        return name

    def _changeable(self, name: str) -> str:
        if not overview.may_change(self._view, self._known(name)):
            raise HTTPException(403, "The workspace's owner added this source, and only they can change it.")
        return name
