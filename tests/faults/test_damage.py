"""Damaged and outdated files, and text that must not outlive its source."""

import errno
import io
import shutil
import time

import pytest

from findry import Workspace
from findry.errors import FindryError
from findry.extract.blob import Blob
from findry.extract.recognition import remembered
from findry.index.engines.embedded.engine import EmbeddedEngine
from findry.index.engines.embedded.writer import EmbeddedWriter
from findry.sources.content import Content
from findry.store import integrity
from findry.store.database import bulk_connection, keyed_id
from findry.sync.jobs import Job, Output
from findry.sync.pool import Pool
from findry.sync.preparing import Reader
from findry.sync.publisher import Publisher
from tests.support.folders import ids
from tests.support.server import eventually, serve_command


@pytest.fixture
def indexed(folder, workspace):
    folder.write("index.html", '<title>Home</title><a href="leave.html">time off</a>')
    folder.write("leave.html", "<title>Leave</title>Parental leave")
    workspace.index(folder)
    return workspace


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


HARMS = {"deleted": lambda path: path.unlink(), "emptied": lambda path: path.write_bytes(b""), "flipped": flip_a_byte}
FILES = [
    "analysis/*/columns.npy",
    "analysis/*/census.credits.offsets.npy",
    "index/*/documents/[0-9a-f]*",
    "index/*/anchors/[0-9a-f]*",
    "index/*/documents/manifest",
]


def test_a_sync_repairs_any_damaged_file_from_the_catalog(indexed):
    before = indexed.search("time off", explain=True)
    indexed.close()
    for pattern in FILES:
        for harm in HARMS.values():
            harm(next(indexed.layout.data.glob(pattern)))
            with Workspace(indexed.layout.root) as damaged:
                assert "is damaged" in damaged.sync()[0].notes[0]
                assert damaged.search("time off", explain=True) == before
                assert not damaged.sync()[0].notes


def test_commands_name_the_damage_and_its_cure(indexed, findry):
    next(indexed.layout.data.glob(FILES[1])).unlink()
    for command in (["search", "leave"], ["experts", "leave"], ["status"]):
        assert "findry sync" in findry(*command, status=1).stderr


def test_the_server_repairs_an_index_that_it_cannot_open(indexed, findry):
    shutil.rmtree(indexed.layout.indexes)
    with serve_command(findry, indexed) as server:
        owner = server.owner()
        eventually(lambda: owner.finds("parental") == ["leave.html"])


def test_a_shortage_of_file_descriptors_is_not_taken_for_damage(indexed, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(EmbeddedEngine, "reader", fail)
    for action in (indexed.sync, lambda: indexed.search("leave")):
        with pytest.raises(OSError, match="Too many open files"):
            action()


def test_syncs_that_find_no_room_leave_nothing_behind_and_lose_nothing(indexed, folder, monkeypatch):
    def files():
        return {path for each in (indexed.layout.indexes, indexed.layout.analyses) for path in each.rglob("*")}

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = files()
    folder.write("pay.html", "<title>Pay</title>Salaries")
    with monkeypatch.context() as full:
        full.setattr("findry.index.engines.embedded.writer.write_manifest", fail)
        for attempt in (indexed.sync, indexed.rebuild, indexed.sync):
            with pytest.raises(OSError, match="No space"):
                attempt()
            assert files() == before
    indexed.sync()
    assert ids(indexed.search("salaries")) == ["pay.html"]


def test_a_publisher_whose_engine_failed_marks_nothing_as_published(indexed, folder, monkeypatch):
    def fail(*_):
        raise FindryError("The engine is away.")

    folder.write("pay.html", "<title>Pay</title>Salaries")
    with monkeypatch.context() as away, pytest.raises(FindryError, match="away"):
        away.setattr(EmbeddedWriter, "commit", fail)
        indexed.sync()
    with bulk_connection(indexed.catalog) as connection, Publisher(connection, indexed.engine, indexed.layout) as it:
        with monkeypatch.context() as away, pytest.raises(FindryError, match="away"):
            away.setattr(EmbeddedWriter, "add", fail)
            it.recover()
        with pytest.raises(FindryError, match="away"):
            it.publish(compact=True)
    indexed.sync()
    assert ids(indexed.search("salaries")) == ["pay.html"]


def test_a_file_that_found_no_room_to_unpack_is_tried_again(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("findry.extract.dispatch.choose_format", fail)
    [ending] = Reader().read(Job(1, 1, 1, "a.zip", "", Content(body=b"PK"), b"", False, ""))
    assert (ending.will_pass, ending.whole, "No space" in ending.problem) == (True, False, True)


def test_an_index_of_another_format_is_never_misread(indexed, monkeypatch):
    with monkeypatch.context() as later, Workspace(indexed.layout.root) as upgraded:
        later.setattr(integrity, "FORMAT", integrity.FORMAT + 1)
        with indexed.exclusively(), pytest.raises(FindryError, match="earlier release"):
            upgraded.search("leave")
        assert upgraded.search("parental").total == 1
    with pytest.raises(FindryError, match="newer release"):
        indexed.sync()


def test_a_damaged_or_missing_catalog_asks_for_a_backup(indexed, findry):
    indexed.close()
    indexed.layout.catalog.write_bytes(b"not a database" * 1000)
    assert "findry restore" in findry("sync", status=1).stderr
    indexed.layout.catalog.unlink()
    with pytest.raises(FindryError, match="is missing"):
        Workspace(indexed.layout.root)


def test_a_view_outlives_the_files_that_a_sync_replaces(indexed):
    view = indexed.view("nobody")
    indexed.rebuild()
    assert view.facets("leave") == indexed.view("nobody").facets("leave")


@pytest.mark.parametrize(("code", "old_copies"), [(errno.EACCES, 0), (errno.EIO, 1)])
def test_a_changed_file_that_is_refused_loses_its_old_text(indexed, folder, monkeypatch, code, old_copies):
    def fail(_):
        raise OSError(code, "no")

    # Root may open anything, so the worker's step runs here, on an opening that fails.
    class InProcess(Pool):
        def __init__(self, deliver, idle):
            super().__init__(deliver, idle)
            self.submit = lambda job: deliver([Output(job.item_id, ending=next(Reader().read(job)))])

    folder.write("leave.html", "<p>Sabbatical")
    with monkeypatch.context() as patched:
        patched.setattr(Content, "open", fail)
        patched.setattr("findry.sync.pool.Pool", InProcess)
        assert indexed.sync()[0].failures.total() == 1
    assert indexed.search("parental").total == old_copies
    assert "leave.html" in ids(indexed.search("leave"))
    indexed.sync()
    assert ids(indexed.search("sabbatical")) == ["leave.html"]


def test_recognised_text_goes_with_the_last_file_that_needs_it(folder, workspace):
    copies = [folder.write(f"{name}/scan.txt", "picture") for name in "ab"]
    folder.write("other.txt", "other")
    workspace.index(folder)
    [source_id] = workspace.view("nobody").visible.sources
    memos = workspace.layout.of_source(source_id) / "recognised"
    for copy in copies:
        remembered(
            Blob(
                io.BytesIO(b"picture"), item_id=keyed_id(source_id, f"{copy.parent.name}/scan.txt"), recognitions=memos
            ),
            "ocr",
            str,
            lambda: "salary",
        )
    for copy, left in zip(copies, (1, 0), strict=True):
        shutil.rmtree(copy.parent)
        workspace.sync()
        assert len(list(memos.glob("*/*.json"))) == left


@pytest.mark.parametrize("harm", ["deleted", "emptied"])
def test_a_lost_catalog_never_passes_for_a_new_one(workspace, findry, tmp_path, harm):
    workspace.directory.accounts.add("ann", "a long password")
    findry("backup", file := tmp_path / "backup.tar")
    good = file.read_bytes()
    workspace.close()
    HARMS[harm](workspace.layout.catalog)
    assert "missing or empty" in findry("backup", file, "--replace", status=1).stderr
    shutil.rmtree(workspace.layout.data)
    assert "is empty" in findry("backup", file, "--replace", status=2).stderr
    assert file.read_bytes() == good


def test_an_empty_database_beside_an_index_is_refused(indexed, postgresql):
    indexed.settings_file.path.write_text(f'catalog = "{postgresql.new_database()}"\n')
    with pytest.raises(FindryError, match="missing or empty"):
        Workspace(indexed.layout.root)


@pytest.mark.parametrize("quick_bytes", [0, 1 << 20], ids=["large", "small"])
def test_a_zeroed_file_of_the_analysis_is_noticed_by_the_next_search(indexed, monkeypatch, quick_bytes):
    monkeypatch.setattr(integrity, "QUICK_BYTES", quick_bytes)
    indexed.close()
    path = next(indexed.layout.data.glob(FILES[0]))
    time.sleep(0.02)
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    with pytest.raises(FindryError, match="is damaged"):
        indexed.search("leave")
