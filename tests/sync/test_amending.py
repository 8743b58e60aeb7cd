"""A slight change to a large collection is a patch, and gives the answers of a full analysis."""

import random

import msgspec
import numpy as np
import pytest
import sqlalchemy as sa

from findry import Workspace
from findry.access.viewers import OWNER, Viewer
from findry.index import amending, patches
from findry.index.arrays import NO_INTS
from findry.index.collection import Collection, Rows, analyse
from findry.index.columns import COLUMNS
from findry.index.patches import PatchedArrays, write_base
from findry.search.meaning.backlog import Backlog
from findry.search.people.roster import roster_of
from findry.sources.push import push
from findry.sync import publisher
from tests.leaks.statistics import held_fixed
from tests.support.folders import ids

WORDS = ["pump", "valve", "brine", "budget", "garage", "leave", "audit", "crane"]
PEOPLE = ["Ann Lee", "Bob Ray", "Cy Marsh", "Dee Okafor", "Ann Lee <ann.lee@example.org>", "eli@example.org"]


@pytest.fixture
def always_patched(monkeypatch):
    monkeypatch.setattr(publisher, "is_slight", lambda *_: True)


def random_rows(chance, ids):
    def packed(number):
        columns = np.zeros(1, COLUMNS)
        columns["id_address"], columns["address"] = 1000 + number, chance.randrange(40)
        columns["published_as"][0, 0], columns["language"] = chance.randrange(50), b"en"
        targets = [chance.choice([each, each, ~each]) for each in chance.sample(range(1, 70), 4)]
        named = [((f"Person {chance.randrange(60)}", "", False), 0) for _ in range(chance.randrange(3))]
        traces = msgspec.msgpack.encode((named, b"Run %d" % number))
        return number, 1, columns.tobytes(), np.array(targets, np.int64).tobytes(), b"", traces

    return Rows.unpack(list(map(packed, ids)))


def facts(collection):
    """All that the arrays say of the published documents, with ids in place of rows."""
    ids, rows, census = collection.ids, np.flatnonzero(collection.is_live), collection.census
    found, asked = collection.addresses.find(np.arange(2000))
    links = collection.links.take(rows)
    return [
        (ids[rows].tolist(), collection.columns[rows].tobytes()),
        [(key, ids[row]) for row, key in zip(found, asked, strict=True) if collection.is_live[row]],
        [(ids[links[at]].tolist(), collection.targets[row].tolist()) for at, row in enumerate(rows)],
        [([census.signatures[at] for at in census.credits[row]["signature"]], bytes(census.runs[row])) for row in rows],
        len(census.signatures) == len(set(census.signatures)),
    ]


def written_base(folder, rows, *redirects):
    folder.mkdir()
    write_base(folder, collection := analyse(rows, *redirects))
    return collection


@pytest.mark.parametrize("seed", range(12))
def test_patched_arrays_say_what_a_full_analysis_says(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(patches, "_FULL_BYTES", chance.choice([0, 3000, 10**6]))
    redirects = np.arange(38, 48), np.array([chance.randrange(1, 48) for _ in range(10)])
    full = written_base(tmp_path / "0", random_rows(chance, range(70)), *redirects)
    folders, states = [tmp_path / "0"], []
    for step in range(1, 9):
        added = random_rows(chance, range(70 * step, 70 * step + chance.randrange(4)))
        retired = np.array(sorted(chance.sample(full.ids.tolist(), chance.randrange(4))), np.int64)
        redirects[1][chance.randrange(10)] = chance.randrange(1, 60)
        (folder := tmp_path / str(step)).mkdir()
        (scratch := tmp_path / f"full{step}").mkdir()
        arrays = PatchedArrays(folders)
        amending.amend(arrays, arrays.read(Collection).rows_of(retired), added, *redirects)
        folders = [*(tmp_path / each for each in arrays.write_patch(folder)), folder]
        full = analyse(full.changed(full.rows_of(retired), added, scratch), *redirects)
        states.append((PatchedArrays(folders).read(Collection), facts(full)))
    # Only now, since no later change may show in an earlier state.
    assert [facts(patched) for patched, _ in states] == [expected for _, expected in states]
    last = states[-1][0]
    compacted = analyse(last.changed(np.sort(last.retired), Rows.unpack([]), tmp_path), *redirects)
    assert (facts(compacted), compacted.census.signatures) == (facts(full), full.census.signatures)


def test_small_changes_write_little_and_add_up_to_a_full_analysis(tmp_path):
    chance = random.Random(0)
    written_base(tmp_path / "0", random_rows(chance, range(12_800)), NO_INTS, NO_INTS)
    folders, written = [tmp_path / "0"], []
    for start in range(12_800, 14_000, 20):
        arrays, added = PatchedArrays(folders), random_rows(chance, range(start, start + 20))
        if not amending.is_slight(arrays, NO_INTS, added):
            break
        (folder := tmp_path / str(start)).mkdir()
        amending.amend(arrays, NO_INTS, added, NO_INTS, NO_INTS)
        folders = [*(tmp_path / each for each in arrays.write_patch(folder)), folder]
        written.append(sum(each.stat().st_size for each in folder.iterdir()))
    assert len(written) == 10 and max(written) < arrays.base_bytes / 40
    base, nothing = PatchedArrays(folders[:1]), Rows.unpack([])
    assert [amending.is_slight(base, np.arange(gone), nothing) for gone in (200, 201)] == [True, False]


def random_record(chance, name):
    text = " ".join(chance.choices(WORDS, k=chance.randrange(2, 9)))
    record = {"id": name, "title": chance.choice(WORDS), "text": f"{text}, says {chance.choice(PEOPLE[:4])}"}
    record |= {"authors": [chance.choice(PEOPLE)], "date": f"2020-01-{chance.randrange(1, 29):02}"}
    if name.startswith("m"):
        record["mail"] = {"message_id": name, "references": [f"m{chance.randrange(12)}"][: chance.randrange(3)]}
    else:
        record["url"] = f"https://example.org/{chance.randrange(16)}"
        record["links"] = [{"url": f"https://example.org/{chance.randrange(16)}", "text": chance.choice(WORDS)}]
    return record | {"readers": chance.choice([["everyone"], ["everyone"], ["ann"], ["bob"]])}


def answers(workspace, names):
    found = []
    for viewer in (OWNER, Viewer.signed_in("ann"), Viewer.signed_in("nobody")):
        view = workspace.view(viewer)
        visible = view.visible
        with held_fixed():
            for query in [*WORDS[:4], "pump -valve", "-crane", "type:record", "author:lee"]:
                found += [view.search(query, explain=viewer.is_owner, limit=50), view.facets(query)]
            found += [workspace.experts(each, viewer=viewer) for each in WORDS[:3]]
        found += [(view.document("notes", each), view.thread("notes", each)) for each in names]
        found += [visible.source_names, visible.mean_length, visible.ids(visible.rows).tolist()]
        found += [[visible.ids(ends).tolist() for ends in visible.links(visible.rows)]]
        found += [Backlog(visible, 0).words_left().tolist()]
    return found


@pytest.mark.parametrize("seed", range(3))
def test_any_small_changes_give_the_answers_of_a_fresh_build(seed, workspace, always_patched):
    chance, names = random.Random(seed), [f"{kind}{number}" for kind in "mp" for number in range(12)]
    push(workspace, "notes", [random_record(chance, each) for each in chance.sample(names, 16)])
    for _ in range(6):
        first, second, *others = chance.sample(names, 5)
        push(workspace, "notes", [random_record(chance, each) for each in others], [first, second])
        # What a snapshot takes over from the one before it must stay right too.
        workspace.view("ann").facets("pump")
        workspace.view(OWNER).search("pump -valve")
    assert len(workspace.view(OWNER).visible.collection.retired) > 5
    patched = answers(workspace, names)
    workspace.rebuild()
    assert not len(workspace.view(OWNER).visible.collection.retired)
    assert patched == answers(workspace, names)


def test_an_edited_page_keeps_its_importance(workspace, monkeypatch):
    def pagerank():
        view = workspace.view(OWNER)
        return view.visible.collection.importance["pagerank"][view.stored.row_of("notes", "home")]

    push(workspace, "notes", [{"id": "home", "text": "welcome"}, {"id": "news", "text": "see", "links": ["home"]}])
    before = pagerank()
    monkeypatch.setattr(publisher, "is_slight", lambda *_: True)
    push(workspace, "notes", [{"id": "home", "text": "welcome back"}])
    assert pagerank() == before > 1


def test_people_are_identified_again_only_when_what_is_readable_of_them_changes(workspace, always_patched):
    def people_after(name, author, readers):
        push(workspace, "notes", [{"id": name, "text": "brine", "authors": [author], "readers": readers}])
        return roster_of(workspace.view(Viewer.signed_in("ann")).visible).people

    first = people_after("a", "Bob Ray", ["ann"])
    assert people_after("secret", "Cy Marsh", ["bob"]) is first
    assert people_after("a", "Bob Ray", ["ann", "bob"]) is first
    assert [each.name for each in people_after("a", "Dee Okafor", ["ann"])] == ["Dee Okafor"]


def test_a_push_reads_no_more_rows_of_the_catalog_when_its_source_is_large(workspace, always_patched):
    def rows_read(*numbers):
        rows.clear()
        push(workspace, "notes", [{"id": str(each), "text": "brine", "readers": [f"u{each}"]} for each in numbers])
        return len(rows)

    rows = []

    @sa.event.listens_for(workspace.catalog, "checkout")
    def count_rows(connection, *_):
        connection.row_factory = lambda _, row: rows.append(row) or row

    rows_read(0)
    few = rows_read(1)
    rows_read(*range(2, 300))
    assert 0 < rows_read(300) < few + 20
    # A rule that is looked up by itself is still stored only once.
    push(workspace, "notes", [{"id": "other", "text": "brine", "readers": ["u7"]}])
    assert len(workspace.view(OWNER).visible.rule_ids) == 302


@pytest.mark.parametrize("step", ["seal", "mark_published", "Layout.keep_only"])
def test_a_patch_that_is_interrupted_is_written_again(workspace, always_patched, monkeypatch, step):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    push(workspace, "notes", [{"id": name, "text": f"brine {name * 9}"} for name in "ab"])
    earlier = workspace.view(OWNER)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(f"findry.sync.publisher.{step}", interrupt)
        push(workspace, "notes", [{"id": "b", "text": "brine pump"}, {"id": "c", "text": "brine valve"}])
    assert not workspace.sync()[0].notes
    push(workspace, "notes", [{"id": "d", "text": "brine crane"}])
    assert (sorted(ids(workspace.search("brine"))), ids(workspace.search("pump"))) == (list("abcd"), ["b"])
    assert len(earlier.visible.rows) == earlier.search("brine").total == 2
    assert len(list(workspace.layout.analyses.iterdir())) == 2


def test_a_removed_source_leaves_no_name_in_a_patch(workspace, always_patched):
    push(workspace, "notes", [{"id": "a", "text": "brine", "authors": ["Bob Ray"]}])
    push(workspace, "other", [{"id": "b", "text": "brine", "authors": ["Ann Lee"]}])
    workspace.remove("other")
    stored = b"".join(each.read_bytes() for each in workspace.layout.analyses.glob("*/*"))
    assert b"Bob Ray" in stored and b"Ann Lee" not in stored


@pytest.mark.parametrize("harmed", [0, 1, 2], ids=["base", "earlier patch", "last patch"])
def test_a_sync_repairs_damage_to_any_folder_of_the_analysis(workspace, always_patched, monkeypatch, harmed):
    monkeypatch.setattr(patches, "_FULL_BYTES", 0)
    for name in "ab":
        push(workspace, "notes", [{"id": name, "text": f"brine {name * 9}"}])
    (workspace.view(OWNER).visible.snapshot.analysis_folders[harmed] / "patch.msgpack").write_bytes(b"")
    with Workspace(workspace.layout.root) as damaged:
        assert "is damaged" in damaged.sync()[0].notes[0]
        assert sorted(ids(damaged.search("brine"))) == ["a", "b"]
