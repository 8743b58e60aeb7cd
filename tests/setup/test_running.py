"""What keeps a server going: backups on a schedule, alerts, and the systemd unit."""

import json
import re
import shlex
import subprocess
import sys
import time

import pytest
import typer

from findry import Workspace
from findry.administration import backups
from findry.administration.alerts import Alerts
from findry.administration.incidents import incidents
from findry.administration.restoring import restore
from findry.cli.app import app
from findry.errors import FindryError
from findry.store.layout import Layout
from findry.web import jobs
from findry.web.scheduler import Scheduler
from tests.support.command import Command
from tests.support.forms import submit, words_of
from tests.support.programs import require
from tests.support.server import configure, eventually, index_records
from tests.support.site import Site


@pytest.fixture
def kept(workspace, folder, tmp_path):
    index_records(workspace, folder, all=["everyone"])
    configure(workspace, backups={"folder": str(tmp_path / "kept"), "keep": 2, "hours": 6})
    return tmp_path / "kept"


def back_up_on(day, workspace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(backups.time, "gmtime", lambda: time.strptime(f"2030-01-{day:02}", "%Y-%m-%d"))
        return backups.back_up(workspace)


def test_the_stated_number_are_kept_and_other_files_stay(workspace, kept, tmp_path, monkeypatch):
    made = [back_up_on(1, workspace, monkeypatch)]
    (other := kept / "findry-00000000-20000101-000000.tar").touch()
    made += [back_up_on(day, workspace, monkeypatch) for day in (2, 3)]
    assert set(kept.glob("*.tar")) == {other, *made[1:]}
    [job] = jobs.backups(workspace)
    assert (job.minutes, job.last_done) == (360, pytest.approx(time.time(), abs=300))
    restore(made[-1], Layout(tmp_path / "restored"))
    with Workspace(tmp_path / "restored") as restored:
        assert restored.search("plan").total == 1


def test_a_long_sync_does_not_hold_up_a_backup_that_is_due(workspace, kept):
    with workspace.exclusively(), Scheduler(workspace, (jobs.backups,)).running():
        eventually(lambda: backups.last_backup(workspace).verified)
    assert len(backups.kept_backups(workspace)) == 1


def test_a_damaged_backup_displaces_none_and_raises_one_alert(workspace, kept, owner, monkeypatch):
    good = [back_up_on(day, workspace, monkeypatch) for day in (1, 2)]
    with Site() as hook, monkeypatch.context() as patch:
        hook.serve("/hook", "")
        assert submit(owner, "/admin/settings/alerts", {"set.administration.alerts.webhook": hook.url("/hook")})
        patch.setattr(backups, "write_backup", lambda _, __, file: file.write_bytes(good[0].read_bytes()[:20_000]))
        with pytest.raises(FindryError, match="not a whole backup"):
            back_up_on(3, workspace, monkeypatch)
        assert Alerts(workspace).report() == Alerts(workspace).report() == []
        sent = [json.loads(each.body) for each in hook.asked("/hook")]
    assert "test" in sent[0]["text"]
    assert [each["kind"] for each in sent].count("backup") == 1
    assert sorted(kept.glob("*.tar")) == good
    assert "The last backup failed" in words_of(owner.get("/admin/schedule"))
    back_up_on(4, workspace, monkeypatch)
    assert "backup" not in [each.kind for each in incidents(workspace)]


def test_a_folder_that_cannot_be_written_is_refused_and_syncs_are_scheduled(workspace, kept, owner, tmp_path):
    answer = submit(owner, "/admin/settings/backups", {"set.backups.folder": str(tmp_path / "unmounted/findry")})
    assert "cannot write" in words_of(answer)
    assert workspace.settings.backups["folder"] == str(kept)
    submit(owner, "/admin/schedule", {"minutes.plans": "1440"})
    assert workspace.settings.source("plans").sync_minutes == 1440


@pytest.mark.parametrize("options", [[], ["--user"], ["--host", "127.0.0.1", "--port", "443"]])
def test_systemd_accepts_the_unit_and_it_names_this_install(tmp_path, options):
    root, unit = tmp_path / "our 100% workspace", tmp_path / "findry.service"
    Workspace(root).close()
    Command(root)("service", "-o", unit, *options)
    verified = subprocess.run([require("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    [start] = (line.removeprefix("ExecStart=") for line in unit.read_text().splitlines() if "ExecStart" in line)
    assert shlex.split(start.replace("%%", "%"))[:7] == [sys.executable, "-P", "-m", "findry", "-w", str(root), "serve"]


def test_help_lists_each_command_once_with_the_everyday_ones_first(findry):
    commands = typer.main.get_command(app).commands
    listed = re.findall(r"^  ([a-z][\w-]*)  ", findry("--help").stdout, re.MULTILINE)
    assert listed[:3] == ["serve", "index", "search"]
    assert sorted(listed) == sorted(commands)
