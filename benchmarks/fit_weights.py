"""Fit the weights that ship with Findry, and report quality with each collection left out in turn.

Give it sets of everyday queries, judged sites (see `sites` and `mixed`) and judged records. Workspaces that
`findry embed` has been run on, in the folder of --keep, also give the weights for meaning. Only --write changes the
shipped files.
"""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.judged import Judged
from findry.access.viewers import OWNER
from findry.evaluation.fitting import Example, examples, fit, quality
from findry.search.ranking import fusion, key_pages
from findry.search.ranking.evidence import EVIDENCE
from findry.search.view import View

NAMES = list(EVIDENCE)
WORDS = """
    fields repetition keyness passage opening description quoted exact_words coverage all_words feedback
    label_name page_name anchor_name whole_label whole_anchor partial_heading phrase proximity
    whole_identifier same_case in_degree length signpost
    shelved unfetched machine_file commit chatter picture period dated superseded recency
    """.split()  # noqa: SIM905
MEANING = ["meaning", "mean_meaning", "outline_meaning"]
RERANKER = 8
"""The cross-encoder's weight for questions. It is model-chosen, as it runs only among short documents."""
# Least sizes, model-chosen. The judged collections have too little mail, copies and codes to teach some of these, and
# others are taught by one collection alone.
FLOORS = {
    "passage": 2, "proximity": 1, "coverage": 1, "all_words": 0.8, "quoted": 1, "whole_identifier": 2, "signpost": 5.5,
    "shelved": 4.5, "machine_file": 4.5, "commit": 2, "unfetched": 1, "period": 1.5, "recency": 0.6,
    "chatter": 5, "picture": 4, "meaning": 4, "page_name": 3, "label_name": 2, "opening": 1.5,
}  # fmt: skip
CLASS_FLOORS = {fusion.LOOKUP: FLOORS | {"coverage": 1.8, "all_words": 2, "label_name": 0}, fusion.QUESTION: FLOORS}
PULL_TO_ZERO, PULL_TOGETHER = 0.005, 0.008
EVERYDAY_SHARE, SITE_SHARE, RECORDS_SHARE = 3, 1.5, 1
"""What a collection weighs in the fit, however many topics it has."""

Collections = dict[str, list[Example]]


def fit_classes(training: Collections, names: list[str]) -> dict[str, np.ndarray]:
    """Fit one set of weights to all topics, and then let each class of query move away from it a little."""

    def bounds(floors: Mapping[str, float]) -> list[tuple[float, float]]:
        sizes = {name: (floors.get(name, 0), np.inf) if name in names else (0, 0) for name in NAMES}
        return [(-high, -low) if EVIDENCE[name].lower_is_better else (low, high) for name, (low, high) in sizes.items()]

    topics = [each for found in training.values() for each in found]
    shared = fit(topics, np.zeros(len(NAMES)), bounds(FLOORS), PULL_TO_ZERO)
    return {
        name: fit([each for each in topics if each.weight_set.startswith(name)], shared, bounds(floors), PULL_TOGETHER)
        for name, floors in CLASS_FLOORS.items()
    }


def fit_all(words: Collections, embedded: Collections) -> dict[str, np.ndarray]:
    """Collections that are not embedded still teach the weights of words, such as those that only sites have."""
    with_meaning = fit_classes(words | embedded, WORDS + MEANING)
    with_meaning[fusion.QUESTION][NAMES.index("reranker")] = RERANKER
    return fit_classes(words, WORDS) | {name + fusion.WITH_MEANING: each for name, each in with_meaning.items()}


def measure(judged: Judged, found: list[Example], weights: dict[str, np.ndarray]) -> str:
    means = np.mean([quality(each, weights[each.weight_set]) for each in found], axis=0)
    return f"{means[0 if judged.wants_one else 1]:.3f}"


def gather(judged: Judged, view: View, by_meaning: bool) -> list[Example]:
    found = examples(view, judged.topics, judged.qrels, NAMES, by_meaning=by_meaning)
    share = EVERYDAY_SHARE if judged.kinds else SITE_SHARE if judged.is_site else RECORDS_SHARE
    return [each._replace(weight=share / len(found), wants_all=not judged.wants_one) for each in found]


def labelled_pages(judged: Judged, view: View) -> dict[str, np.ndarray]:
    rows, collection = view.visible.rows, view.visible.collection
    answers = {name for names in judged.qrels.values() for name in names}
    keys = view.stored.keys(rows)
    labels = {"is_key": np.array([keys[row] in answers for row in rows.tolist()], float)}
    return (
        key_pages.features(collection.columns, collection.importance)
        | labels
        | {"weight": np.full(len(rows), 1 / len(rows))}
    )


def write(weights: dict[str, np.ndarray], pages: list[dict[str, np.ndarray]]) -> None:
    named = {
        name: {each: round(value, 2) for each, value in zip(NAMES, values.tolist(), strict=True) if abs(value) >= 0.1}
        for name, values in sorted(weights.items())
    }
    fusion.SHIPPED.write_text(json.dumps(named, indent=1) + "\n")
    columns = {name: np.concatenate([each[name] for each in pages]) for name in pages[0]}
    is_key, weight = columns.pop("is_key"), columns.pop("weight")
    key_pages.SHIPPED.write_bytes(
        msgspec.json.format(msgspec.json.encode(key_pages.grow(columns, is_key, weight))) + b"\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which the workspaces stay between runs")
    parser.add_argument("--leave-out", action="store_true", help="also fit without each collection, which is slow")
    parser.add_argument(
        "--together",
        nargs="+",
        action="append",
        default=[],
        help="collections that share documents, to leave out as one",
    )
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    collections = [Judged(folder, arguments.keep) for folder in arguments.collections]
    words: Collections = {}
    embedded: Collections = {}
    pages = []
    for judged in collections:
        with judged.workspace() as workspace:
            view = workspace.view(OWNER)
            words[judged.name] = gather(judged, view, by_meaning=False)
            if workspace.has_vectors():
                embedded[judged.name] = gather(judged, view, by_meaning=True)
            pages += [labelled_pages(judged, view)] if judged.is_site else []
    weights = fit_all(words, embedded)
    if arguments.write:
        write(weights, pages)
    print("| Collection | Words | Words, left out | With meaning | With meaning, left out |\n|---|---|---|---|---|")
    for judged in collections:
        family = next((each for each in arguments.together if judged.name in each), [judged.name])
        others = [{name: each for name, each in side.items() if name not in family} for side in (words, embedded)]
        blind = fit_all(*others) if arguments.leave_out else None
        cells = [
            measure(judged, side[judged.name], each) if each and judged.name in side else ""
            for side in (words, embedded)
            for each in (weights, blind)
        ]
        print(f"| {judged.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
