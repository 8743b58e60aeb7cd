"""The same judged collections, embedded and then moved to a cluster on loopback: quality, time and space.

python -m benchmarks.cluster [--shards N] [--embed] COLLECTION...
"""

import argparse
import time
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.judged import Judged
from findry import Workspace
from findry.access.viewers import OWNER
from findry.administration.moving import move
from findry.evaluation.measures import by_topic, measure_named
from tests.support.opensearch import servers

MEASURES = [measure_named(name) for name in ("nDCG@10", "Success@1")]


def measured(workspace: Workspace, judged: Judged) -> str:
    run, seconds = {}, []
    for topic, query in judged.topics.items():
        started = time.perf_counter()
        run[topic] = [hit.id for hit in workspace.search(query).hits]
        seconds.append(time.perf_counter() - started)
    quality = ", ".join(f"{name} {each.mean():.4f}" for name, each in by_topic(judged.qrels, run, MEASURES).items())
    return f"{quality}, p50 {1000 * np.median(seconds):.0f} ms, p95 {1000 * np.percentile(seconds, 95):.0f} ms"


def space(workspace: Workspace) -> str:
    snapshot = workspace.view(OWNER).visible.snapshot
    with workspace.catalog.connect() as connection:
        tables = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE relname {} '%vectors%'"
        sizes = {"catalog": tables.format("NOT LIKE"), "vectors": tables.format("LIKE")}
        sizes = {name: connection.scalar(sa.text(query)) for name, query in sizes.items()}
    sizes["index"] = servers().ask("GET", "/findry-*/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    sizes["analysis"] = sum(each.stat().st_size for folder in snapshot.analysis_folders for each in folder.iterdir())
    count = snapshot.collection.size
    return f"{count:,} documents; bytes each: " + ", ".join(
        f"{name} {size / count:,.0f}" for name, size in sizes.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--embed", action="store_true")
    options = parser.parse_args()
    for judged in map(Judged, options.collections):
        with judged.workspace() as embedded:
            if options.embed:
                embedded.embed()
            print(judged.name, "embedded:", measured(embedded, judged), flush=True)
            started = time.monotonic()
            move(embedded, servers().postgresql.new_database(), servers().urls, {"shards": options.shards})
            print(judged.name, f"moved in {time.monotonic() - started:.1f} s")
            with Workspace(embedded.layout.root) as moved:
                print(judged.name, "cluster: ", measured(moved, judged))
                print(judged.name, space(moved), flush=True)
                moved.engine.drop_all()


if __name__ == "__main__":
    main()
