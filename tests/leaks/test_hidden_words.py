"""Nothing that a viewer is shown depends on the words of hidden documents."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from findry import Viewer, Workspace
from findry.search.ranking.rankers import DEFAULT

WORDS = ["osprey", "falcon", "kestrel", "harrier", "merlin", "buzzard", "condor", "heron", "egret", "plover"]
ANN = Viewer.signed_in("ann")


def records(chance, count, readers, words):
    def text(most):
        return " ".join(chance.choices(words, k=chance.randint(1, most)))

    return [
        {"id": f"{readers}{n}", "title": text(2), "text": f"{text(70)}.\n\n{text(70)}.", "readers": [f"user:{readers}"]}
        for n in range(count)
    ]


def shown(workspace, queries):
    view = workspace.view(ANN)
    return [
        (
            [msgspec.to_builtins(view.search(query, ranker=each, lacks=True)) for each in (DEFAULT, "bm25")],
            view.did_you_mean(query),
            msgspec.to_builtins(view.suggest(query[:2])),
        )
        for query in queries
    ]


@pytest.mark.parametrize("seed", range(4))
def test_order_snippets_spelling_and_suggestions_are_the_same_without_hidden_documents(folder, tmp_path, seed):
    chance = random.Random(seed)
    readable = records(chance, 25, "ann", WORDS)
    # They make a few words common, and hold misspellings that would otherwise be corrected.
    hidden = records(chance, 150, "bob", [*chance.sample(WORDS, 3), "ospray", "falcom", "merlins", "heron egret"])
    queries = [*(" ".join(chance.sample(WORDS, chance.randint(1, 3))) for _ in range(12)), "ospray", "falcom heron"]
    answers = []
    for number, held in enumerate([readable, hidden + readable]):
        with Workspace(tmp_path / str(number)) as workspace:
            workspace.index(folder.write_records("birds.jsonl", held))
            answers.append(shown(workspace, queries))
    assert answers[0][0][0][0]["hits"]
    assert answers[0] == answers[1]


def test_hidden_languages_and_links_show_in_no_count_label_or_filter(folder, tmp_path):
    folder.write("open.html", '<title>Gift policy</title><p>Die casting rules, and <a href="hats.html">hats</a>.')
    folder.write("hats.html", "<title>Hats</title><p>The war on hats: a gift for children.")
    german = "Die Kinder hatten das Gift nicht gefunden, und der Hut war auch nicht mehr in dem Haus."
    queries, answers = ["gift", "die", "war hats", "hat", "Kinder", "kindern", "gifthut", "lang:de"], []
    for number in range(2):
        with Workspace(tmp_path / str(number)) as workspace:
            workspace.index(folder)
            view = workspace.view("nobody")
            found = [(view.search(each, facets=True, lacks=True), view.did_you_mean(each)) for each in queries]
            answers.append([(replace(it, hits=sorted(it.hits, key=lambda hit: hit.id)), meant) for it, meant in found])
        for each in range(5):
            folder.write(f"{each}.html", f'<p lang="de">{german} <a href="hats.html">Kinder {each}</a>', mode=0o600)
    assert answers[0][0][0].total == 2
    assert answers[0] == answers[1]
