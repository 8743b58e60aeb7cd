"""A rebuild gives the same answers on any number of cores, and however little it may keep in memory."""

import random

import pytest

from findry.index import anchors, spool
from findry.sources.push import push
from findry.sync import deriving, publisher, run
from findry.sync.jobs import StoredBatch
from findry.sync.spawning import Worker
from tests.sync.test_amending import answers, random_record

NAMES = [f"{kind}{number}" for kind in "mp" for number in range(12)]


@pytest.fixture
def expected(workspace, monkeypatch):
    chance = random.Random(0)
    push(workspace, "notes", [random_record(chance, each) for each in NAMES])
    monkeypatch.setattr(deriving, "_BATCH_BYTES", 500)
    return answers(workspace, NAMES)


def test_workers_do_all_the_deriving(workspace, expected, monkeypatch):
    monkeypatch.setattr(run, "_WORTH_WORKERS", 0)
    monkeypatch.delattr(StoredBatch, "derived")
    assert workspace.rebuild().documents == len(NAMES)
    assert answers(workspace, NAMES) == expected


def test_the_death_of_workers_loses_nothing(workspace, expected, monkeypatch):
    def dead():
        (worker := Worker()).kill()
        return worker

    monkeypatch.setattr(run, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(deriving, "take_worker", dead)
    workspace.rebuild()
    assert answers(workspace, NAMES) == expected


def test_rows_and_links_that_wait_on_disk_are_all_published(workspace, expected, monkeypatch):
    monkeypatch.setattr(publisher, "_MOST_PENDING", 5)
    monkeypatch.setattr(anchors, "_MOST_LINKS", 2)
    monkeypatch.setattr(spool, "_BATCH", 2)
    workspace.rebuild()
    assert answers(workspace, NAMES) == expected
    assert len(list(workspace.layout.analyses.iterdir())) == 1


def test_links_that_were_set_aside_add_up_and_cancel(monkeypatch):
    def tallies():
        chance, changes = random.Random(1), anchors.AnchorChanges()
        for _ in range(300):
            link = (f"https://example.org/{chance.randrange(9)}", chance.choice("abc"))
            changes.count(anchors.Origin(chance.randrange(3), "en", None), [link], [], chance.choice([1, 1, -1]))
        return list(changes.applied(None, all_touched=False))

    whole = tallies()
    monkeypatch.setattr(anchors, "_MOST_LINKS", 7)
    monkeypatch.setattr(spool, "_BATCH", 3)
    assert tallies() == whole != []
