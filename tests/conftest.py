import gc
import os
import shutil
import tempfile
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import HealthCheck, settings

from findry import Workspace
from findry.identity import passwords
from tests.support.command import Command
from tests.support.folders import SCRATCH, Folder
from tests.support.fork_server import forked_workers
from tests.support.postgresql import running_postgresql
from tests.support.programs import require

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# No server or sync fetches a model unless its test asks for that.
os.environ["FINDRY_AUTO_EMBED"] = "0"
os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", SCRATCH)
# Checking an RSA key takes longer than the sync that uses it. This comes before libraries import the function.
serialization.load_pem_private_key = cache(serialization.load_pem_private_key)
pytest.register_assert_rewrite("tests.sources.contract")
_numbers = count()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from going through all that the tests import, again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(10_000)
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs all of a file, so its servers start once. Named groups are long, so they go first."""
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """The further one has work while another waits for a server."""
    return len(os.sched_getaffinity(0)) + 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs every server, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("FINDRY_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.skipped and os.environ.get("FINDRY_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def quick_starts():
    """A hash records its own cost, so commands check these passwords as quickly. Their own hashes cost in full."""
    with forked_workers(), patch.object(passwords, "_COST", (2**4, 8, 1)):
        yield


@pytest.fixture
def tmp_path(tmp_path_factory, request):
    """Removed unless the test fails. Unlike pytest's own, its name is never given out again."""
    path, failures = tmp_path_factory.mktemp(f"test{next(_numbers)}", numbered=False), request.session.testsfailed
    yield path
    if request.session.testsfailed == failures:
        shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture
def findry(tmp_path):
    """The command line, on the same folder as `workspace`."""
    return Command(tmp_path / "workspace")


@pytest.fixture
def folder():
    """Every user can enter it, unlike pytest's own temporary folders."""
    path = Path(tempfile.mkdtemp(prefix="findry-test-", dir="/tmp"))
    path.chmod(0o755)
    yield Folder(path / "share")
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=require("chromium"))
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    from tests.support.browser import watched_page

    with watched_page(browser) as opened:
        yield opened
