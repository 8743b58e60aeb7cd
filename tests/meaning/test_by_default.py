"""What happens when nobody asks for anything: with the default models, on the command line and in a server."""

import os
from threading import Event, Thread

import pytest

from findry import Workspace
from findry.access.viewers import OWNER
from findry.administration.suppressing import suppress
from findry.errors import UsageError
from findry.search.meaning.backlog import Backlog, is_due, rough_time
from findry.search.meaning.embedding import forget, prune
from findry.search.meaning.models import ENGLISH_MODEL, MULTILINGUAL_MODEL
from findry.search.meaning.published import models_folder
from findry.web import jobs
from findry.web.scheduler import Scheduler
from tests.meaning.support import BABY, TEXTS, add_tickets, configure, nearest, stored_vectors, vectors_of
from tests.support.folders import Folder, ids
from tests.support.server import eventually, serve_command

HANDBOOK = TEXTS | {
    "pay.md": "# Pay\n\nSalaries are paid on the last working day of the month. Your pay statement is in the portal.",
    "vpn.md": "# Working from home\n\nConnect to the office network through the tunnel before you open any share.",
    "polish.txt": "Zażółć gęślą jaźń. Szczegóły znajdziesz w załączniku.",
    "thai.txt": "โปรดติดต่อแผนกต้อนรับที่ชั้นหนึ่ง",
    "pumps.md": "# Pumps\n\n" + "The pump must be greased and its seals checked by a fitter every spring. " * 12,
}
GERMAN = "Eltern bekommen nach der Geburt eines Kindes sechzehn Wochen frei, und die Firma zahlt weiter das Gehalt."


@pytest.fixture(scope="module")
def handbook(tmp_path_factory):
    root = tmp_path_factory.mktemp("handbook")
    folder = Folder(root / "share")
    for name, text in HANDBOOK.items():
        folder.write(name, text)
    with Workspace(root / "workspace") as workspace:
        workspace.index(folder)
        assert workspace.embed().model == ENGLISH_MODEL
        yield workspace


def due(workspace):
    return is_due(workspace.view(OWNER).visible)


@pytest.mark.parametrize("query", ["payslip", "when is payday", "wages", "WHEN IS PAYDAY"])
def test_everyday_words_find_the_page_that_uses_others(handbook, query):
    assert ids(handbook.search(query))[:1] == ["pay.md"]


@pytest.mark.parametrize("query", ["asdfgh", "xqzt wvbn", "flurble wozzle", "szczrz grzb", "volcanic eruptions"])
def test_nonsense_and_other_subjects_find_nothing(handbook, query):
    assert handbook.search(query).total == 0


def test_the_cross_encoder_reads_for_questions_only(handbook):
    reranker = vectors_of(handbook).reranker
    right, wrong = reranker.scores("when are salaries paid?", [HANDBOOK["pay.md"], HANDBOOK["vpn.md"]])
    assert right > 0 > wrong
    asked = handbook.search("when are salaries paid at the office?", explain=True).hits[0]
    assert asked.id == "pay.md" and asked.explanation["reranker"] > 0
    assert "reranker" not in handbook.search("salaries office", explain=True).hits[0].explanation


def test_index_downloads_nothing_and_says_what_embed_would_add(findry, folder, tmp_path, unasked):
    folder.write("leave.txt", TEXTS["leave.txt"])
    told = findry("index", os.fspath(folder), env=os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")}).stderr
    assert "`findry embed` adds search by meaning in under a minute" in told and not (tmp_path / "hub").exists()


def test_a_server_fetches_the_model_says_so_and_embeds(indexed, findry, unasked):
    with serve_command(findry, indexed) as server:
        eventually(lambda: "3 passages embedded" in server.log.read_text())
        assert server.log.read_text().count(f"Fetching {ENGLISH_MODEL}") == 1
    assert ids(indexed.search(BABY)) == ["leave.txt"] and not due(indexed)
    assert "covers every document" in findry("status").stdout


def test_a_long_sync_does_not_hold_up_embedding(indexed, model, unasked):
    configure(indexed, f'model = "{model}"')
    with indexed.exclusively(), Scheduler(indexed, jobs.BESIDE_WRITERS).running():
        eventually(lambda: not due(indexed))
        assert ids(indexed.search(BABY)) == ["leave.txt"]


def test_text_that_a_sync_is_moving_keeps_its_vectors(embedded, folder):
    for name in "leave.txt", "lunch.txt":
        (folder / name).unlink()
    embedded.sync()
    with embedded.exclusively():
        embedded.embed()
    folder.write("hr/leave.txt", TEXTS["leave.txt"])
    embedded.sync()
    assert (embedded.embed().passages, stored_vectors(embedded)) == (0, 2)


def test_with_no_network_search_goes_by_words_and_the_server_waits(indexed, findry, tmp_path):
    assert due(indexed)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert "Cannot reach the Hugging Face hub" in findry("embed", status=1, env=offline).stderr
    assert not due(indexed) and "Cannot reach" in indexed.status().meaning.summary
    assert ids(indexed.search("canteen")) == ["lunch.txt"]


def test_a_setting_or_forgetting_turns_it_off(embedded, folder, model):
    add_tickets(embedded, folder, 1)
    assert due(embedded)
    forget(embedded)
    assert not due(embedded) and not embedded.status().meaning.enabled
    embedded.embed(model=str(model))
    assert embedded.search(BABY).total == 1 and embedded.status().meaning.enabled
    configure(embedded, "enabled = false")
    assert embedded.search(BABY).total == 0 and not due(embedded)
    with pytest.raises(UsageError, match="is off"):
        embedded.embed()


def test_outlines_come_first_and_code_last_and_status_tells_what_is_left(embedded, folder):
    pages = "".join(f"# Part {number}\n\nPump {number} is greased in spring.\n\n" for number in range(8))
    folder.write("manual.md", f"{pages}# Families\n\nNew mothers may stay at home until the winter.")
    folder.write("tool.py", "def grease(pump):\n    return pump.seals\n")
    embedded.sync()
    stop = Event()
    embedded.embed(stop=stop, progress=lambda report: report.passages and stop.set())
    status = embedded.status().meaning
    assert set(nearest(embedded, "pumps")) == {"manual.md", *TEXTS} and stored_vectors(embedded) == 4
    assert (status.embedded, status.documents) == (3, 5) and "3 of 5" in status.summary and status.seconds_left
    assert embedded.status("nobody").meaning is None
    assert embedded.embed().passages == 10 and embedded.status().meaning.embedded == 5
    assert "New mothers" in next(hit for hit in embedded.search(BABY).hits if hit.id == "manual.md").snippet


def test_a_purge_need_not_wait_for_a_long_run(embedded, folder):
    (folder / "leave.txt").unlink()
    add_tickets(embedded, folder, 300)
    pruning = Thread(target=prune, args=(embedded, embedded.view))

    def meanwhile(report):
        if report.done and not pruning.ident:
            pruning.start()
            eventually(lambda: embedded.layout.records("embedding").read("give-way"))

    report = embedded.embed(progress=meanwhile)
    pruning.join()
    assert report.done < 300 and stored_vectors(embedded) == 2 + report.done and due(embedded)


def test_a_purge_needs_no_model(embedded):
    for file in models_folder(embedded.layout).glob("*/*"):
        file.write_bytes(b"damaged")
    before = stored_vectors(embedded)
    suppress(embedded, OWNER, "leave.txt", purge=True)
    assert embedded.purge() == 1 and stored_vectors(embedded) == before - 1


def test_a_model_that_release_one_installed_goes_on_serving(embedded, folder):
    [installed] = models_folder(embedded.layout).iterdir()
    (installed / "background.npy").unlink()
    recipe = '{"pooling":"mean","most_tokens":512,"query_prompt":"","passage_prompt":"","unrelated":0.01}'
    (installed / "recipe.json").write_text(recipe)
    add_tickets(embedded, folder, 1)
    assert embedded.embed().passages == 1 and ids(embedded.search(BABY)) == ["leave.txt"]


def test_a_collection_in_other_languages_gets_the_multilingual_model(indexed, folder):
    assert not Backlog(indexed.view(OWNER).visible, 0).needs_multilingual()
    (folder / "leave.txt").unlink()
    folder.write("urlaub.txt", GERMAN)
    indexed.sync()
    configure(indexed, 'reranker = ""')
    assert indexed.embed().model == MULTILINGUAL_MODEL
    assert ids(indexed.search("maternity leave")) == ["urlaub.txt"] and indexed.search("xqzt wvbn").total == 0


def test_times_are_rounded_for_people():
    told = [rough_time(each) for each in (3, 70, 3000, 40_000)]
    assert told == ["under a minute", "about 1 minute", "about 50 minutes", "about 11 hours"]
