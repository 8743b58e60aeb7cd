"""The one public class. The command line and the server are thin fronts on it."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from findry.access.viewers import OWNER, Viewer
from findry.core import Core, FilePath
from findry.search.results import Results

if TYPE_CHECKING:
    from findry.administration.inspection import Status, Verdict
    from findry.answers.results import Answer
    from findry.evaluation.report import Report
    from findry.evaluation.tuning import Tuning
    from findry.experts.results import Experts
    from findry.search.meaning.embedding import EmbeddingReport


class Workspace(Core):
    """A folder that holds findry.toml, the catalog and the index. Any number of threads may search it."""

    def search(self, query: str, *, viewer: Viewer | str = OWNER, **options: Any) -> Results:
        """Search what the viewer may read. The options are those of `View.search`."""
        return self.view(viewer).search(query, **options)

    def ask(self, question: str, *, viewer: Viewer | str = OWNER, **options: Any) -> "Answer":
        """Answer a question from what the viewer may read. The options are those of `findry.answers.asking.stream`."""
        from findry.answers.asking import ask

        return ask(self.view(viewer), question, **options)

    def experts(self, topic: str, *, viewer: Viewer | str = OWNER, **options: Any) -> "Experts":
        """Who knows about a topic, by what the viewer may read. The options are those of `find_experts`."""
        from findry.experts.finding import find_experts

        return find_experts(self.view(viewer), topic, **options)

    def embed(self, **options: Any) -> "EmbeddingReport":
        """Let searches go by meaning too. Call it again after a sync: it embeds only what changed."""
        from findry.search.meaning.embedding import embed

        return embed(self, self.view, **options)

    def evaluate(self, topics: FilePath | None = None, qrels: FilePath | None = None, **options: Any) -> "Report":
        """Measure the ranking. The options, such as `sitemap`, are those of `findry.evaluation.lab.evaluate`."""
        from findry.evaluation.lab import evaluate

        return evaluate(self, topics, qrels, **options)

    def tune(
        self,
        topics: FilePath | None = None,
        qrels: FilePath | None = None,
        *,
        sitemap: FilePath | Sequence[FilePath] = (),
        adopt: bool = True,
    ) -> "Tuning":
        """Fit the ranking to a site map or to judgments. The weights are adopted only if they clearly win."""
        from findry.evaluation.lab import open_testbed
        from findry.evaluation.tuning import tune

        with open_testbed(self, topics, qrels, sitemap) as bed:
            return tune(self, bed, adopt=adopt)

    def undo_tuning(self) -> bool:
        from findry.evaluation.tuning import undo

        return undo(self)

    def status(self, viewer: Viewer | str = OWNER) -> "Status":
        """Describe the sources, as far as the viewer may know them."""
        from findry.administration.inspection import status_of

        return status_of(self, viewer)

    def why(self, target: FilePath, viewer: Viewer | str | None = None) -> "list[Verdict]":
        """Tell the owner what became of a URL, path or id, and whether `viewer` may read it."""
        from findry.administration.inspection import why

        view = self.view(OWNER)
        with self.catalog.connect() as connection:
            return why(view, connection, os.fspath(target), None if viewer is None else self.view(viewer).visible)

    def purge(self) -> int:
        """Erase the stored text of what is suppressed with `purge`, and return the number of documents."""
        from findry.administration.purging import purge

        return purge(self)
