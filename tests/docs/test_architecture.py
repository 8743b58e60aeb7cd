"""The rules of ARCHITECTURE.md that an import contract cannot state."""

import ast
import subprocess
import sys
from pathlib import Path

import findry

SOURCE = Path(findry.__file__).parent


def uses(attributes, *, outside):
    """List the places that read one of these attributes, in all packages but some."""
    return [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in SOURCE.rglob("*.py")
        if not path.relative_to(SOURCE).as_posix().startswith(outside)
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in attributes
    ]


def test_only_search_reaches_behind_a_viewers_scope():
    unfiltered = {"snapshot", "collection", "anchor_scope"}
    assert uses(unfiltered, outside=("index/", "sync/", "sources/"))
    assert uses(unfiltered, outside=("search/", "index/", "sync/", "sources/")) == []


def test_only_the_store_runs_sql():
    running = {"execute", "exec_driver_sql", "executescript", "scalar", "scalars"}
    assert uses(running, outside=("sources/sql/",))
    assert uses(running, outside=("store/", "sources/sql/")) == []


def test_the_tour_names_every_package():
    tour = (Path(__file__).parents[2] / "ARCHITECTURE.md").read_text()
    names = [f"{each.parent.name}/" for each in SOURCE.glob("*/__init__.py")]
    names += [each.name for each in SOURCE.glob("[a-z]*.py")]
    assert [name for name in names if f"`{name}`" not in tour] == []


def test_help_loads_no_engine_and_a_search_no_sync():
    def loaded(module):
        code = f"import sys, {module}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
        )

    assert not loaded("findry.cli.app") & {"numpy", "sqlalchemy"}
    assert not loaded("findry.workspace") & {"findry.sync", "findry.extract", "scipy", "urllib3"}
