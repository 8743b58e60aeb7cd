"""The manual fails here when it goes stale."""

import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from findry.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
COMMANDS = typer.main.get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def fragments(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, fragment in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not fragment or fragment in fragments(target), f"{path}#{fragment}"


def options(command):
    return {name for each in command.params for name in (*each.opts, *each.secondary_opts)}


@each_page
def test_every_command_that_is_shown_exists_with_its_options(page):
    for line in re.findall(r"^(?: {4}|\$ |)findry (?!=)(.*)", page.read_text(), re.MULTILINE):
        words, command = shlex.split(re.split(r" {2,}| [|>&#]|\\$", line)[0]), COMMANDS
        if words[0] == "-w":
            words = words[2:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {each.partition("=")[0] for each in words if each.startswith("--")} <= options(command), line


def test_every_command_page_and_extra_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS.commands if not re.search(rf"(findry |`){name}\b", manual)] == []
    index = (ROOT / "README.md").read_text() + (ROOT / "docs/sources.md").read_text()
    assert [page.name for page in PAGES if page.name not in index] == ["README.md"]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {each for each in extras if f"`{each}`" not in (ROOT / "docs/installing.md").read_text()} == {
        "dev",
        "benchmarks",
    }


@pytest.mark.parametrize("page", ["docs/papers.md", "ARCHITECTURE.md"])
def test_every_module_that_is_named_exists(page):
    for path in re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / page).read_text()):
        assert (ROOT / "src/findry" / path).exists() or (ROOT / path).exists(), path


def test_the_python_example_runs(folder):
    folder.write("handbook/leave.md", "# Parental leave\n\nTwenty weeks.")
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    done = subprocess.run([sys.executable, "-c", example], cwd=folder, capture_output=True, text=True, check=True)
    assert "Twenty weeks." in done.stdout


def test_every_function_that_is_named_exists():
    names = re.findall(r"`(findry\.[\w.]+)\(", (ROOT / "docs/python.md").read_text())
    assert names
    assert all(callable(pkgutil.resolve_name(name)) for name in names)


def test_the_example_of_records_runs(findry, folder):
    page = (ROOT / "docs/records.md").read_text()
    folder.write("tickets.jsonl", re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines()
    printed = [findry(*shlex.split(line)[1:], cwd=folder).stdout for line in lines]
    assert "VPN drops every hour" in printed[-1]
    assert "Salary bands" not in printed[-1]


def test_the_readme_s_queries_run(workspace, findry, folder):
    folder.write("leave.md", "# Parental leave\n\nParental leave is twenty weeks long, on full salary.")
    workspace.index(folder, readers=["ann"])
    lines = re.findall(r"^    findry ((?:ask|search) .*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert ["twenty weeks" in findry(*shlex.split(line, comments=True)).stdout for line in lines] == [True, True]
