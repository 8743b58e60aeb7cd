import os
import pty
import stat
import subprocess
import sys

import pytest

from findry import Workspace


@pytest.fixture
def indexed(folder, findry):
    folder.write("hr/parental leave.md", "# Parental leave\n\nTwenty weeks \x1b[31mpaid")
    folder.write("pay.txt", "Salaries and leave", mode=0o600)
    done = findry("index", folder)
    assert (done.stdout, "share: 2 documents (2 added)" in done.stderr) == ("", True)
    return findry


def test_the_json_answers_have_their_promised_keys(indexed, tmp_path):
    found = indexed.json("search", "parental leave")
    assert found["total"] == 2
    assert {"source", "id", "url", "title", "snippet"} <= set(found["hits"][0])
    assert found["hits"][0]["id"] == "hr/parental leave.md"
    status = indexed.json("status")
    assert (status["documents"], status["failed"], status["sources"][0]["name"]) == (2, 0, "share")
    assert stat.S_IMODE((tmp_path / "workspace").stat().st_mode) == 0o700


def test_as_narrows_and_a_mistyped_option_is_no_search_as_the_owner(indexed, folder):
    assert indexed.json("search", "leave", "--as", "nobody")["total"] == 1
    assert "may not read it" in indexed("why", folder / "pay.txt", "--as", "nobody").stdout
    indexed("search", "leave", "--ass", "nobody", status=2)
    indexed("search", "leave", "--as", "no-such-person", status=2)


def test_a_workspace_given_too_late_is_not_taken_for_words(indexed):
    assert "before the command" in indexed("search", "leave", "-w", "elsewhere", status=2).stderr


def test_a_query_may_start_with_a_minus_and_text_cannot_steer_the_terminal(indexed):
    shown = indexed("search", "-salaries leave").stdout
    assert "Twenty weeks" in shown and "Salaries" not in shown and "\x1b" not in shown


def test_a_run_is_in_trec_form_with_white_space_encoded(indexed, tmp_path):
    (tmp_path / "topics.tsv").write_text("7\tparental leave\n8\tabsent\n")
    lines = [line.split() for line in indexed("run", tmp_path / "topics.tsv").stdout.splitlines()]
    assert [line[:4] for line in lines] == [["7", "Q0", "hr/parental%20leave.md", "1"], ["7", "Q0", "pay.txt", "2"]]


def test_the_exit_status_tells_a_failed_source_from_wrong_usage(indexed, folder):
    indexed("search", "absent")
    assert "not an existing file" in indexed("index", folder / "missing", status=2).stderr
    assert "No source is called" in indexed("sync", "missing", status=2).stderr
    folder.path.rename(folder.path.with_name("away"))
    assert "cannot be listed" in indexed("sync", status=1).stderr


def test_searching_makes_no_workspace_and_wrong_settings_name_their_place(findry, tmp_path):
    assert "findry index" in findry("search", "leave", status=2).stderr
    assert not (tmp_path / "workspace").exists()
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/findry.toml").write_text('catalog = "a"\nsauces = 1\n')
    assert "sauces" in findry("status", status=2).stderr


def test_naming_the_folder_around_a_workspace_says_which_folder_to_name(findry, tmp_path):
    Workspace(inner := tmp_path / "workspace/.findry").close()
    assert f"-w {inner}" in findry("search", "plan", status=2).stderr


def test_a_terminal_gets_a_progress_bar(folder, findry):
    folder.write("note.txt", "alpha")
    ours, theirs = pty.openpty()
    subprocess.run([*findry.start, "index", folder], stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    assert "━" in os.read(ours, 100_000).decode(errors="ignore")


def test_a_search_loads_nothing_that_only_a_sync_or_an_evaluation_needs(indexed):
    command = [sys.executable, "-X", "importtime", *indexed.start[1:], "search", "leave"]
    loaded = [
        line.rpartition("|")[2].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    ]
    heavy = ("alembic", "scipy", "findry.sources", "findry.extract", "findry.sync", "fastapi", "rich")
    assert "numpy" in loaded
    assert [name for name in loaded if name.startswith(heavy)] == []
