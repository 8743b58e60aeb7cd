"""With real models, which are fetched once from the hub."""

import json
import os
import shutil
import subprocess
import sys
from threading import Event

import numpy as np
import pytest

from findry import Workspace
from findry.access.viewers import OWNER, Viewer
from findry.errors import Busy, FindryError, UsageError
from findry.search.meaning import publishing
from findry.search.meaning.backlog import is_due
from findry.search.meaning.embedding import forget, prune
from findry.search.meaning.matrix import Matrix
from findry.search.meaning.models import ENGLISH_MODEL
from findry.search.meaning.published import matrices_folder, models_folder, published_in
from tests.meaning.support import BABY, TEXTS, add_tickets, configure, nearest, row_of, stored_vectors, vectors_of
from tests.support.folders import ids
from tests.support.mail import compose


def use_cls_pooling(model):
    (model / "1_Pooling").mkdir()
    (model / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))


def test_after_embed_a_search_finds_what_shares_no_word_with_it(indexed, findry, folder, model, unasked):
    assert not indexed.has_vectors() and ids(indexed.search(BABY)) == []
    assert "3 passages embedded" in findry("embed", "--model", str(model)).stderr
    assert indexed.has_vectors() and ids(indexed.search(BABY))[0] == "leave.txt"
    folder.write("vpn.txt", "Connect to the office network from home through the tunnel.")
    assert "1 passage embedded" in findry("sync").stderr
    assert nearest(indexed, "remote access")[0] == "vpn.txt"


def test_only_new_text_is_embedded(embedded, folder):
    assert embedded.embed().done == 0
    folder.write("copies/leave.txt", TEXTS["leave.txt"])
    folder.write("lunch.txt", "The canteen is closed.")
    (folder / "parking.txt").chmod(0o600)
    embedded.sync()
    embedded.rebuild()
    assert embedded.embed().passages == 1
    assert vectors_of(embedded).share == 1
    assert set(nearest(embedded, BABY)[:2]) == {"leave.txt", "copies/leave.txt"}


def test_a_small_change_to_many_vectors_writes_only_its_own_and_a_purge_leaves_none_behind(
    embedded, folder, monkeypatch
):
    monkeypatch.setattr(publishing, "_LARGE", 1)
    monkeypatch.setattr(publishing, "_MOST_OUTDATED", 1)

    def sizes():
        return sorted(len(Matrix.load(each).ids) for each in matrices_folder(embedded.layout).iterdir())

    def answers():
        vectors, rows = vectors_of(embedded), embedded.view(OWNER).visible.rows[::-1]
        found = vectors.similarities(vectors.encode(BABY), rows)
        return nearest(embedded, BABY), vectors.share, found.owners.tolist(), found.similarities.round(4).tolist()

    (folder / "lunch.txt").unlink()
    embedded.sync()
    embedded.embed()
    assert (sizes(), answers()[:2]) == ([0, 3], (["leave.txt", "parking.txt"], 1))
    folder.write("vpn.txt", "Connect to the office network from home through the tunnel.")
    folder.write("twins.txt", "Mothers of newborn twins may stay at home for longer.")
    embedded.sync()
    embedded.embed()
    published, beside_a_base = published_in(embedded.catalog), answers()
    assert sizes() == [2, 3]
    assert set(beside_a_base[0][:2]) == {"leave.txt", "twins.txt"}
    embedded.embed()
    assert published_in(embedded.catalog) == published

    prune(embedded, embedded.view)
    assert sizes() == [4]
    assert answers() == beside_a_base


def test_vectors_stay_with_their_documents_across_a_sync(embedded, folder):
    before = nearest(embedded, BABY)
    (folder / "lunch.txt").unlink()
    folder.write("a.txt", "Nobody has embedded this.")
    embedded.sync()
    vectors = vectors_of(embedded)
    assert nearest(embedded, BABY) == [key for key in before if key != "lunch.txt"]
    rows = np.array([row_of(embedded, "a.txt"), row_of(embedded, "leave.txt")])
    similarities, is_embedded = vectors.similarity(vectors.encode(BABY), rows)
    assert is_embedded.tolist() == [False, True] and similarities[0] == 0 and similarities[1] > 0.3
    assert vectors.share == pytest.approx(2 / 3)


def test_the_vectors_of_deleted_text_are_deleted(embedded, folder):
    (folder / "leave.txt").unlink()
    embedded.sync()
    embedded.embed()
    assert stored_vectors(embedded) == 2 and len(list(matrices_folder(embedded.layout).iterdir())) == 1
    embedded.remove("share")
    embedded.embed()
    assert stored_vectors(embedded) == 0 and nearest(embedded, BABY) == []


def test_hidden_documents_neither_show_nor_crowd_out_readable_ones(embedded, folder):
    secrets = [{"id": f"S{each}", "text": f"{BABY} {each}", "readers": ["group:hr"]} for each in range(20)]
    folder.write_records("cases.jsonl", secrets)
    embedded.sync()
    embedded.embed()
    assert nearest(embedded, BABY, Viewer.signed_in("hana", "group:hr"), 1)[0].startswith("S")
    assert nearest(embedded, BABY, Viewer.signed_in("ann"), 1) == ["leave.txt"]
    (folder / "leave.txt").chmod(0o600)
    embedded.sync(permissions_only=True)
    assert set(nearest(embedded, BABY, Viewer.signed_in("ann"))) == {"parking.txt", "lunch.txt"}


def test_the_best_passage_of_a_long_document_is_found(embedded, folder):
    filler = "The pump must be greased and its seals checked. " * 60
    folder.write("manual.txt", f"{filler}\n{TEXTS['leave.txt'] * 20}\n{filler}")
    embedded.sync()
    embedded.embed()
    vectors = vectors_of(embedded)
    start = vectors.best_passage(vectors.encode(BABY), row_of(embedded, "manual.txt"))
    assert abs(start - len(filler)) < 600


def test_a_reply_is_not_about_what_it_quotes(embedded, folder):
    quote = f"Thanks, noted.\n\nOn Monday, Bob wrote:\n> {TEXTS['leave.txt']}\n"
    folder.write("reply.eml", bytes(compose(quote, subject="Re: A note")))
    embedded.sync()
    embedded.embed()
    vectors, visible = vectors_of(embedded), embedded.view(OWNER).visible
    rows, similarities = vectors.nearest(vectors.encode(TEXTS["leave.txt"]), visible, 10)
    assert len(rows) == 4 and similarities[1] < 0.3


def test_a_stopped_run_shows_its_work_and_the_next_goes_on(embedded, folder):
    add_tickets(embedded, folder, 200)
    stop = Event()
    first = embedded.embed(stop=stop, progress=lambda report: report.done and stop.set())
    assert 0 < first.passages < 200 and 0.5 < vectors_of(embedded).share < 1
    assert embedded.embed().passages == 200 - first.passages


def test_syncs_and_searches_go_on_beside_it_and_a_second_run_is_refused(embedded, folder):
    add_tickets(embedded, folder, 150)

    def meanwhile(report):
        if report.done and (folder / "lunch.txt").exists():
            (folder / "lunch.txt").unlink()
            folder.write("late.txt", "Snow will close the mountain road.")
            embedded.sync()
            assert nearest(embedded, BABY)[0] == "leave.txt"
            with pytest.raises(Busy):
                embedded.embed()

    embedded.embed(progress=meanwhile)
    assert nearest(embedded, "winter weather")[0] == "late.txt" and stored_vectors(embedded) == 153


def test_the_old_model_serves_until_the_new_one_has_embedded_everything(embedded, folder, model):
    add_tickets(embedded, folder, 150)
    embedded.embed()
    old, stop = vectors_of(embedded).encode(BABY), Event()
    use_cls_pooling(model)
    embedded.embed(model=str(model), stop=stop, progress=lambda report: report.done and stop.set())
    assert np.array_equal(vectors_of(embedded).encode(BABY), old) and vectors_of(embedded).share == 1
    embedded.embed()
    vectors = vectors_of(embedded)
    assert vectors.encode(BABY) @ old < 0.9
    own, _ = vectors.similarity(vectors.encode("Fault 7"), np.array([row_of(embedded, "T7")]))
    assert own[0] > 0.95
    assert stored_vectors(embedded) == 153 and len(list(models_folder(embedded.layout).iterdir())) == 1


def test_a_model_whose_cosines_are_all_high_does_not_make_everything_a_match(indexed, model):
    use_cls_pooling(model)
    indexed.embed(model=str(model))
    vectors = vectors_of(indexed)
    assert vectors.encode("volcanic eruptions") @ vectors.encode(TEXTS["lunch.txt"]) > 0.4
    assert ids(indexed.search("volcanic eruptions")) == [] and ids(indexed.search(BABY)) == ["leave.txt"]


def test_a_models_own_prompts_are_used(embedded, model):
    expected = vectors_of(embedded).encode(f"query: {BABY}")
    (model / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "query: "}}))
    embedded.embed(model=str(model))
    assert np.array_equal(vectors_of(embedded).encode(BABY), expected)


@pytest.mark.parametrize("place", [matrices_folder, models_folder])
@pytest.mark.parametrize("harm", [os.unlink, lambda file: os.truncate(file, 100)])
def test_damaged_files_leave_search_by_words_and_embed_repairs_them(embedded, place, harm):
    harm(max(place(embedded.layout).glob("*/*"), key=os.path.getsize))
    assert vectors_of(embedded) is None and ids(embedded.search("canteen")) == ["lunch.txt"]
    assert is_due(embedded.view(OWNER).visible) and embedded.embed().passages == 0
    assert nearest(embedded, BABY)[0] == "leave.txt" and not is_due(embedded.view(OWNER).visible)


def search_without(workspace, query, *modules):
    code = f"import sys; sys.modules.update(dict.fromkeys({modules!r})); from findry.cli import main; main()"
    command = [sys.executable, "-c", code, "-w", workspace.layout.root, "search", query]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_search_needs_neither_the_hub_nor_the_models_folder(embedded, model):
    shutil.rmtree(model)
    assert "leave.txt" in search_without(embedded, BABY, "huggingface_hub")


def test_any_query_can_be_encoded(embedded):
    for query in "", "\ud800\0", "港" * 10_000:
        assert np.linalg.norm(vectors_of(embedded).encode(query)) == pytest.approx(1, abs=1e-4)


def test_a_wrong_model_is_explained_and_changes_nothing(embedded, tmp_path, model):
    with pytest.raises(UsageError, match=r"no model with a tokenizer\.json"):
        embedded.embed(model=str(tmp_path / "nowhere"))
    with pytest.raises(UsageError, match="neither a folder nor"):
        embedded.embed(model="not a/model/name")
    (model / "model.onnx").unlink()
    with pytest.raises(UsageError, match="no ONNX weights"):
        embedded.embed(model=str(model))
    (model / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(FindryError, match="does not work as an embedding model"):
        embedded.embed(model=str(model))
    assert embedded.embed().done == 0 and nearest(embedded, BABY)[0] == "leave.txt"


def test_the_settings_choose_the_model(indexed, model):
    configure(indexed, 'model = "../model"')
    assert indexed.embed().model == str(model)
    with pytest.raises(UsageError, match="Change it there"):
        indexed.embed(model=ENGLISH_MODEL)


def test_forgetting_leaves_nothing_behind(embedded):
    forget(embedded)
    assert not embedded.has_vectors() and vectors_of(embedded) is None and stored_vectors(embedded) == 0
    assert not models_folder(embedded.layout).exists()


def test_vectors_can_be_kept_in_postgresql(tmp_path, folder, model, postgresql):
    (tmp_path / "findry.toml").write_text(f'catalog = "{postgresql.new_database()}"\n')
    for name, text in TEXTS.items():
        folder.write(name, text)
    with Workspace(tmp_path) as workspace:
        workspace.index(folder)
        workspace.embed(model=str(model))
        (folder / "lunch.txt").unlink()
        workspace.sync()
        workspace.embed()
        assert nearest(workspace, BABY) == ["leave.txt", "parking.txt"] and stored_vectors(workspace) == 2


def test_a_hit_by_meaning_alone_opens_at_its_nearest_passage(indexed, folder, model):
    filler = "Forklifts are inspected each spring by the warehouse crew. " * 30
    folder.write("handbook.md", f"# Warehouse\n\n{filler}\n\n# Families\n\n{TEXTS['leave.txt'] * 25}")
    indexed.sync()
    indexed.embed(model=str(model))
    [hit] = [each for each in indexed.search("time away for new mothers").hits if each.id == "handbook.md"]
    assert hit.url.endswith("#families")
    assert "sixteen weeks" in hit.snippet


def test_phrases_filters_and_exclusions_stay_exact_beside_meaning(embedded):
    assert ids(embedded.search(f"{BABY} type:text")) == ["leave.txt"]
    for limit in ("type:pdf", "-sixteen", '"twenty weeks"'):
        assert embedded.search(f"{BABY} {limit}").total == 0
