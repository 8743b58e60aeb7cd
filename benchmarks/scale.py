"""Sync, memory and search over HTTP at growing sizes, beside one OpenSearch node."""

import argparse
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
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

_CLIENTS, _CHANGED, _PUSHES = 16, 100, 9


def report(size: int, what: str, figures: str) -> None:
    print(f"| {size:,} | {what} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


def timed(size: int, what: str, endpoint: Endpoint, requests: Sequence[Request]) -> None:
    """The server's mean CPU time holds even when other work shares the machine."""
    [pid] = {
        each.pid for each in psutil.net_connections() if each.status == "LISTEN" and each.laddr.port == endpoint.port
    }
    before = sum(psutil.Process(pid).cpu_times()[:2])
    p50, p95 = np.quantile(endpoint.milliseconds(requests), [0.5, 0.95])
    used = 1000 * (sum(psutil.Process(pid).cpu_times()[:2]) - before) / len(requests)
    report(size, what, f"p50 {p50:.1f} ms, p95 {p95:.1f} ms, CPU {used:.1f} ms")


def searches(queries: Sequence[str], facets: bool = True) -> list[Request]:
    return [Request("/api/search?" + urlencode({"q": each, "facets": facets})) for each in queries]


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
        asked = corpus.queries(warming + 5 * queries)
        self._warming, self._sets = asked[:warming], [asked[warming + start :: 5] for start in range(5)]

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
        size, (usual, crowded, narrow, plain, owned) = self._size, self._sets
        headers = [signed_in(self._workspace, groups) for groups in (MEMBER_OF, NARROW)]
        with findry_server(self._workspace) as (port, server), own_megabytes(server.pid) as memory:
            member, outsider = (Endpoint(port, each) for each in headers)
            report(size, "Findry, first search", f"{member.milliseconds(searches(self._warming[:1]))[0]:,.0f} ms")
            member.per_second(searches(self._warming), _CLIENTS)
            timed(size, "Findry, 200 groups", member, searches(usual))
            report(
                size, f"Findry, {_CLIENTS} clients", f"{member.per_second(searches(crowded), _CLIENTS):.0f} a second"
            )
            outsider.milliseconds(searches(self._warming[:10]))
            timed(size, "Findry, viewer of 0.1%", outsider, searches(narrow))
            timed(size, "Findry, 200 groups, no facets", member, searches(plain, facets=False))
            owner = Endpoint(port, self._token("search"))
            owner.milliseconds(searches(self._warming[:10]))
            timed(size, "Findry, the owner", owner, searches(owned))
            report(size, "Findry, memory of serving", f"{max(memory):,.0f} MB")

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
        size, name, (usual, crowded, narrow, *_) = self._size, f"records{self._size}", self._sets
        if seconds := opensearch_peer.fill(node, name, self._records):
            report(size, "OpenSearch, indexing", f"{1e6 * seconds / size:.0f} µs a document")

        def asking(queries: Sequence[str], groups: Sequence[str] = MEMBER_OF) -> list[Request]:
            return [opensearch_peer.search(name, each, groups) for each in queries]

        # Java compiles its code only after some thousand calls.
        node.per_second(asking(self._warming * 4), 2)
        timed(size, "OpenSearch, 200 groups", node, asking(usual))
        report(size, f"OpenSearch, {_CLIENTS} clients", f"{node.per_second(asking(crowded), _CLIENTS):.0f} a second")
        node.milliseconds(asking(self._warming[:10], NARROW))
        timed(size, "OpenSearch, viewer of 0.1%", node, asking(narrow, NARROW))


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
    parser.add_argument("--steps", nargs="*", choices=steps, default=steps)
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
            given = [running.enter_context(peer)] if step == "compare" else []
            for trial in trials:
                getattr(trial, step)(*given)


if __name__ == "__main__":
    main()
