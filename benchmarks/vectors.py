"""Recall and time of vector search, at a size that would take hours to embed.

    python benchmarks/vectors.py QUERIES.tsv EMBEDDED_WORKSPACE... [--passages 1000000]

The passages are made from the real vectors of the workspaces, in two ways. `blended` ones each mix two real passages
with noise, and so keep the topics' clusters. `unclustered` ones keep only the real mean and covariance, which is
harder: the nearest are then barely nearer than the rest. Queries are real, one a line, after an id and a tab.
Recall@10 is against a full scan of the vectors before they were cut to eight bits.
"""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from findry import Workspace
from findry.access.viewers import OWNER
from findry.search.meaning.encoder import unit
from findry.search.meaning.matrix import Matrix, quantised
from findry.search.meaning.published import matrices_folder
from findry.search.meaning.vectors import open_vectors

PASSAGES_A_DOCUMENT = 4
SHARES = (1, 0.5, 0.05, 0.001)
DEPTH = 60
BLOCK = 10_000


def real_vectors(paths):
    found = []
    for path in paths:
        with Workspace(path, create=False) as workspace:
            found += (unit(Matrix.load(each).codes) for each in matrices_folder(workspace.layout).iterdir())
    return np.concatenate(found)


def made_vectors(real, kind, count):
    random, mean = np.random.default_rng(0), real.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(real.T))
    spread = (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)
    for first in range(0, count, BLOCK):
        size = min(BLOCK, count - first)
        noise = random.standard_normal((size, len(mean)), np.float32) @ spread
        if kind == "unclustered":
            yield unit(mean + noise)
        else:
            main, other = real[random.integers(len(real), size=(2, size))]
            yield unit(main + 0.4 * (other - mean) + 0.4 * noise)


def measure(real, kind, count, queries, folder):
    documents, exact = count // PASSAGES_A_DOCUMENT, []

    def blocks():
        for block in made_vectors(real, kind, count):
            exact.append((block @ queries.T).reshape(-1, PASSAGES_A_DOCUMENT, len(queries)).max(axis=1))
            yield quantised(block)

    offsets = np.arange(documents + 1) * PASSAGES_A_DOCUMENT
    Matrix.write(folder, np.arange(documents), offsets, np.zeros(count, np.int32), real.shape[1], blocks())
    matrix, truth = Matrix.load(folder), np.concatenate(exact).T
    for share in SHARES:
        readable = np.random.default_rng(1).random(documents) < share
        allowed, slots = np.repeat(readable, PASSAGES_A_DOCUMENT), np.flatnonzero(readable)
        recalls, times = [], []
        for query, similarities in zip(queries, truth, strict=True):
            started = time.process_time()
            found, _ = matrix.nearest(query, allowed, DEPTH)
            times.append(1000 * (time.process_time() - started))
            recalls.append(np.isin(slots[np.argpartition(-similarities[slots], 10)[:10]], found[:10]).mean())
        tracemalloc.start()
        matrix.nearest(queries[0], allowed, DEPTH)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        middle, slow = np.percentile(times, [50, 95])
        print(f"| {kind} | {share:.1%} | {np.mean(recalls):.3f} | {middle:.1f} | {slow:.1f} | {peak:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--passages", type=int, default=1_000_000)
    given = parser.parse_args()
    with Workspace(given.workspaces[0], create=False) as workspace:
        vectors = open_vectors(workspace.view(OWNER).visible.snapshot)
    lines = given.queries.read_text().splitlines()
    queries = np.array([vectors.encode(line.partition("\t")[2]) for line in lines])
    real, count = real_vectors(given.workspaces), given.passages // PASSAGES_A_DOCUMENT * PASSAGES_A_DOCUMENT
    print(f"{count:,} passages from {len(real):,} real ones, {len(queries)} queries\n")
    print("| Passages | Readable | Recall@10 | p50 CPU ms | p95 CPU ms | MB a query |\n|---|---|---|---|---|---|")
    for kind in "blended", "unclustered":
        with tempfile.TemporaryDirectory() as scratch:
            measure(real, kind, count, queries, Path(scratch) / "matrix")


if __name__ == "__main__":
    main()
