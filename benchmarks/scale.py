"""Sync, memory and search over HTTP at growing sizes, beside one OpenSearch node."""

import argparse
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode
from uuid import uuid4

import numpy as np
import psutil

from benchmarks import opensearch_peer
from benchmarks.corpus import FILE_RECORDS, MEMBER_OF, NARROW, Corpus
from benchmarks.processes import measure, resident_bytes
from benchmarks.servers import Endpoint, Request, findry_command, findry_server, signed_in
from findry import Workspace
from findry.administration.moving import move
from tests.support.opensearch import TOOLS
from tests.support.postgresql import running_postgresql

_CLIENTS, _CHANGED, _PUSHES, _COLD = 16, 100, 9, 40
_VIEWERS = {"a sixth": MEMBER_OF, "0.1%": NARROW, "all": None}


def report(size: int, what: str, figures: str) -> None:
    print(f"| {size:,} | {what} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


def latency(endpoint: Endpoint, requests: Sequence[Request]) -> str:
    p50, p95 = np.quantile(endpoint.milliseconds(requests), [0.5, 0.95])
    return f"p50 {p50:.1f} ms, p95 {p95:.1f} ms"


def searches(queries: Sequence[str]) -> list[Request]:
    return [Request("/api/search?" + urlencode({"q": each, "facets": True})) for each in queries]


@contextmanager
def own_megabytes(pid: int) -> Iterator[list[float]]:
    """Samples of the memory of a process and its children, without the files that they have mapped."""
    samples, ended = [], threading.Event()

    def watch() -> None:
        while not ended.wait(0.2):
            samples.append(resident_bytes(pid, mapped=False) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


class Trial:
    """One size. Each measurement asks queries that its server has not seen, after others have warmed it up."""

    def __init__(self, corpus: Corpus, size: int, folder: Path, queries: int, warming: int) -> None:
        self._corpus, self._size = corpus, size
        self._records, self._workspace = folder / "records", folder / "workspace"
        self._findry = findry_command(self._workspace)
        asked, words, self._cold = corpus.queries(4 * warming + 6 * queries), set[str](), []
        for query in asked:
            if words.isdisjoint(query.split()) and len(self._cold) < _COLD:
                words.update(query.split())
                self._cold.append(query)
        timed = [each for each in asked[-7 * queries :] if each not in self._cold]
        self._warming = [each for each in asked[: -7 * queries] if words.isdisjoint(each.split())][:warming]
        self._sets = [timed[start::6][:queries] for start in range(6)]
        self._questions = corpus.questions(3 * queries)

    def build(self) -> None:
        if self._workspace.exists():
            return
        self._corpus.write(self._records, self._size)
        run = measure(
            [*self._findry, "index", self._records, "--name", "records", "--readers", "everyone"], mapped=False
        )
        each, used = (1e6 * seconds / self._size for seconds in (run.seconds, run.cpu_seconds))
        report(self._size, "First sync", f"{each:.0f} µs a document ({used:.0f} of CPU), {run.megabytes:,.0f} MB")

    def change(self, files: int = 1, every: int = FILE_RECORDS // _CHANGED) -> None:
        for number in range(files):
            records, mark = list(self._corpus.records(number)), uuid4().hex
            for record in records[::every]:
                record["text"] += f" Amended {mark}."
            self._corpus.write_file(self._records, number, records)

    def sync(self) -> None:
        self._sync("Sync with no change")
        self.change()
        self._sync(f"Sync of {_CHANGED} changed documents")

    def _sync(self, what: str) -> None:
        run = measure([*self._findry, "sync", "records"], mapped=False)
        report(self._size, what, f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB")

    def serve(self) -> None:
        size = self._size
        headers = [
            signed_in(self._workspace, groups) if groups else self._token("search") for groups in _VIEWERS.values()
        ]
        with findry_server(self._workspace) as (port, server), own_megabytes(server.pid) as memory:
            endpoints = {name: Endpoint(port, each) for name, each in zip(_VIEWERS, headers, strict=True)}
            first = endpoints["a sixth"].milliseconds(searches(self._warming[:1]))[0]
            report(size, "Findry, first search", f"{first:,.0f} ms")
            self._search("Findry", lambda viewer, queries: (endpoints[viewer], searches(queries)))
            report(size, "Findry, memory of serving", f"{max(memory):,.0f} MB")

    def _search(self, name: str, asking: Callable[[str, Sequence[str]], tuple[Endpoint, list[Request]]]) -> None:
        # Java compiles its code only after some thousand calls.
        for viewer in [*_VIEWERS] * 2:
            endpoint, requests = asking(viewer, self._warming)
            endpoint.per_second(requests, _CLIENTS)
        report(self._size, f"{name}, a sixth, cold words", latency(*asking("a sixth", self._cold)))
        for at, viewer in enumerate(_VIEWERS):
            report(self._size, f"{name}, {viewer}, keywords", latency(*asking(viewer, self._sets[at])))
            report(self._size, f"{name}, {viewer}, questions", latency(*asking(viewer, self._questions[at::3])))
            endpoint, requests = asking(viewer, self._sets[3 + at])
            rate = endpoint.per_second(requests, _CLIENTS)
            report(self._size, f"{name}, {viewer}, {_CLIENTS} clients", f"{rate:.0f} a second")

    def _token(self, scope: str) -> dict[str, str]:
        create = [*self._findry, "token", "create", f"token{uuid4().hex[:8]}", "--scope", scope]
        token = subprocess.run(create, check=True, capture_output=True, text=True).stdout.strip()
        return {"authorization": f"Bearer {token}"}

    def update(self) -> None:
        subprocess.run(
            [*self._findry, "index", "push:pushed", "--readers", "everyone"], check=True, capture_output=True
        )
        headers = signed_in(self._workspace, MEMBER_OF)
        with findry_server(self._workspace) as (port, server), own_megabytes(server.pid) as memory:
            member, pusher = Endpoint(port, headers), Endpoint(port, self._token("push"))
            member.per_second(searches(self._warming), 2)
            for what, same_id in ("A new document", ""), ("A changed document", uuid4().hex):
                # The first of these is not timed: it makes the document that the others change.
                waits, written = np.array([_push(pusher, member, server.pid, same_id) for _ in range(_PUSHES + 1)])[
                    1:
                ].T
                times = f"p50 {np.median(waits):.2f} s, longest {waits.max():.2f} s"
                report(self._size, f"{what}, until it is found", f"{times}, at most {written.max():.2f} MB written")
            self.change(files=10, every=2)
            times, requests = [], searches(self._sets[-1])
            with subprocess.Popen([*self._findry, "sync", "records"], stdout=subprocess.DEVNULL) as sync:
                while sync.poll() is None:
                    times.extend(member.milliseconds([requests[len(times) % len(requests)]]))
            p50, p95, longest = np.quantile(times, [0.5, 0.95, 1])
            figures = f"p50 {p50:.1f} ms, p95 {p95:.1f} ms, longest of {len(times)} {longest:,.0f} ms"
            report(self._size, "Findry, during a sync of 5,000 changes", figures)
            report(self._size, "Findry, memory of serving with pushes", f"{max(memory):,.0f} MB")

    def compare(self, node: Endpoint) -> None:
        size, name = self._size, f"records{self._size}"
        if seconds := opensearch_peer.fill(node, name, self._records):
            report(size, "OpenSearch, indexing", f"{1e6 * seconds / size:.0f} µs a document")

        def asking(viewer: str, queries: Sequence[str]) -> tuple[Endpoint, list[Request]]:
            return node, [opensearch_peer.search(name, each, _VIEWERS[viewer]) for each in queries]

        self._search("OpenSearch", asking)

    def cluster(self, node: Endpoint) -> None:
        """Move a copy of the workspace onto the peer's node, and search that."""
        copy, size = self._workspace.with_name("cluster"), self._size
        shutil.rmtree(copy, ignore_errors=True)
        with running_postgresql(str(TOOLS / "pgvector/bin")) as catalog:
            with Workspace(shutil.copytree(self._workspace, copy)) as embedded:
                move(embedded, catalog.new_database(), [f"http://127.0.0.1:{node.port}"], {"shards": 1, "replicas": 0})
            headers = signed_in(copy, MEMBER_OF)
            with findry_server(copy) as (port, _):
                member = Endpoint(port, headers)
                member.per_second(searches(self._warming * 2), 2)
                for kind, queries in ("keywords", self._sets[0]), ("questions", self._questions[::3]):
                    times, counts = [], [opensearch_peer.requests_so_far(node)]
                    for request in searches(queries):
                        times.extend(member.milliseconds([request]))
                        counts.append(opensearch_peer.requests_so_far(node))
                    made = np.diff(counts)
                    figures = "p50 {:.1f} ms, p95 {:.1f} ms".format(*np.quantile(times, [0.5, 0.95]))
                    figures += f", at most 3 requests for {np.mean(made <= 3):.0%}, and {made.max()} for the worst"
                    report(size, f"Findry's cluster, a sixth, {kind}", figures)
        node.ask("/findry-*", method="DELETE")


def _push(pusher: Endpoint, member: Endpoint, pid: int, same_id: str) -> tuple[float, float]:
    """The seconds until a search finds a pushed document, and the megabytes that the server writes meanwhile."""

    def written() -> int:
        server = psutil.Process(pid)
        return sum(each.io_counters().write_bytes for each in [server, *server.children(recursive=True)])

    word, before, started = f"w{uuid4().hex}", written(), time.perf_counter()
    document = {"id": same_id or word, "title": word, "text": "A new document.", "authors": ["person0@example.org"]}
    document["readers"] = [f"group:{MEMBER_OF[0]}", document["id"]]
    pusher.ask("/api/sources/pushed/documents", {"documents": [document]}, "POST")
    while not member.ask(f"/api/search?q={word}")["hits"]:
        time.sleep(0.02)
    return time.perf_counter() - started, (written() - before) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines, with a title and a text in each record")
    parser.add_argument("folder", type=Path, help="where the documents and indexes stay for the next run")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--queries", type=int, default=200, help="for each measurement")
    parser.add_argument("--warming", type=int, default=500, help="other queries, asked first")
    steps = ["serve", "compare", "sync", "update"]
    parser.add_argument("--steps", nargs="*", choices=[*steps, "cluster"], default=steps)
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    print("| Documents | Measurement | Result | Load |\n|---|---|---|---|")
    trials = [
        Trial(corpus, size, arguments.folder / str(size), arguments.queries, arguments.warming)
        for size in arguments.sizes
    ]
    for trial in trials:
        trial.build()
    for step in arguments.steps:
        with ExitStack() as running:
            peer = opensearch_peer.opensearch(arguments.folder.resolve() / "opensearch")
            given = [running.enter_context(peer)] if step in ("compare", "cluster") else []
            for trial in trials:
                getattr(trial, step)(*given)


if __name__ == "__main__":
    main()
