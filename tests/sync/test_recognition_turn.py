"""OCR waits until everything else is searchable, whichever process or job wants to sync."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from findry.errors import Busy
from findry.store import store
from findry.store.layout import RECOGNISING, WAITING
from findry.sync.recognition_turn import RecognitionTurn
from findry.web.jobs import sync_job
from findry.web.scheduler import Scheduler
from tests.support.media import picture, saved
from tests.support.programs import require
from tests.support.server import eventually


@pytest.fixture
def gate(workspace, tmp_path, monkeypatch):
    """Two sources with a picture each. Tesseract reads nothing until this file exists."""
    require("tesseract")
    gate, program = tmp_path / "gate", tmp_path / "bin/tesseract"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/sh\ntouch "{gate}-reached"\nuntil [ -e "{gate}" ]; do sleep 0.1; done\n'
        f'exec {shutil.which("tesseract")} "$@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(store, "_ASKING_SECONDS", 120)
    for name, text in ("pictures", "The boiler passed"), ("other", "The crane failed"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "scan.png").write_bytes(saved(picture(text), "png"))
        workspace.configure({name: {"kind": "folder", "target": str(tmp_path / name)}})
    (tmp_path / "other/plan.txt").write_text("The albatross plan.")
    yield gate
    gate.touch()


def test_another_sync_goes_ahead_of_ocr_and_leaves_its_own_scans_to_it(workspace, gate):
    with ThreadPoolExecutor(1) as thread, ExitStack() as ending:
        ending.callback(gate.touch)
        first = thread.submit(workspace.sync, "pictures")
        eventually(gate.with_name("gate-reached").exists)
        status = workspace.status()
        assert status.advice == ["1 file waits for OCR. A sync is reading them."]
        assert [(each.name, bool(each.synced)) for each in status.sources] == [("pictures", True), ("other", False)]
        [second] = workspace.sync("other")
        assert "will read these too" in second.notes[-1]
        assert [workspace.search(each).total for each in ("albatross", "boiler")] == [1, 0]
    assert first.result()[0].notes == ["Scans and recordings read: 1."]
    assert [workspace.search(each).total for each in ("boiler", "crane")] == [1, 1]
    assert not workspace.status().advice and not workspace.layout.is_held(RECOGNISING)


def test_the_server_starts_the_next_sync_beside_ocr(workspace, gate):
    scheduler = Scheduler(workspace, ())
    for name in ("pictures", "other"):
        scheduler.run_soon(sync_job(name))
    with scheduler.running():
        eventually(lambda: workspace.search("albatross").total)
        assert scheduler.is_running(sync_job("pictures")) and not workspace.search("boiler").total
        gate.touch()
        eventually(lambda: not scheduler.activity)
    assert [workspace.search(each).total for each in ("boiler", "crane")] == [1, 1]


def test_a_long_recording_is_given_up_only_once(workspace):
    turn = RecognitionTurn(workspace)
    with workspace.layout.lock(WAITING, ""):
        assert turn.gives_way(has_progressed=False)
    with turn.after_others(), workspace.layout.lock(WAITING, ""):
        assert not turn.gives_way(has_progressed=False)
        assert turn.gives_way(has_progressed=True)


def test_any_other_sync_is_not_waited_for(workspace):
    with workspace.exclusively(), pytest.raises(Busy):
        workspace.sync()
