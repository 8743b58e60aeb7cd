"""A cluster's table of vectors, on PostgreSQL alone."""

import os
from threading import Event

import numpy as np
import pytest

from findry import Workspace
from findry.access.viewers import OWNER
from findry.search.meaning import pgvector
from findry.search.meaning.encoder import Encoder
from findry.search.meaning.published import models_folder, published_in
from findry.store.vectors import OUTLINE
from tests.meaning.support import BABY, TEXTS, vectors_of
from tests.support.opensearch import TOOLS
from tests.support.postgresql import running_postgresql


@pytest.fixture
def catalog(monkeypatch):
    if not (programs := TOOLS / "pgvector/bin").is_dir():
        pytest.skip("PostgreSQL with pgvector is not installed")
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    with running_postgresql() as server:
        yield server.new_database()


def test_it_agrees_with_the_files_before_and_after_an_outline_gets_its_passages(catalog, tmp_path, folder, model):
    (tmp_path / "findry.toml").write_text(f'catalog = "{catalog}"\n')
    folder.write("leave.txt", TEXTS["leave.txt"])
    folder.write("manual.md", "".join(f"# Part {number}\n\nPump {number} is greased.\n\n" for number in range(5)))
    with Workspace(tmp_path) as workspace:
        workspace.index(folder)
        stop = Event()
        for options, count in ({"stop": stop, "progress": lambda report: report.passages and stop.set()}, 2), ({}, 7):
            workspace.embed(model=str(model), **options)
            visible, files = workspace.view(OWNER).visible, vectors_of(workspace)
            number, rows = published_in(workspace.catalog).model, visible.rows[::-1]
            encoder = Encoder(models_folder(workspace.layout) / str(number))
            changes = [pgvector.export(workspace.catalog, number, visible.ids(visible.rows), 384) for _ in range(2)]
            found = pgvector.SharedVectors(number, encoder, visible.snapshot).similarities(files.encode(BABY), rows)
            assert changes == [True, False] and len(found.starts) == count and OUTLINE in found.starts
            assert np.array(found) == pytest.approx(np.array(files.similarities(files.encode(BABY), rows)), abs=0.002)
