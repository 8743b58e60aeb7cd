"""Mixed load on `findry serve`, on loopback, while it syncs a folder that keeps changing.

It fails on any answer but 200 and 404 (documents come and go), or if the memory of the server and its processes in the
last quarter is a twentieth above that in the second. Mapped files are left out, since the system can take them back.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.changing_share import WORDS, ChangingShare
from benchmarks.processes import resident_bytes
from findry import Workspace

_ASKED_WITH_A_QUERY = ["/", "/api/search", "/api/search", "/api/suggest", "/api/spelling", "/fragments/facets"]
_ASKED_WITH_A_QUERY += ["/api/cards", "/api/search.atom", "/api/experts", "/experts", "/api/briefing"]
_ASKED_WITH_AN_ID = ["/document", "/api/document", "/api/thread", "/api/similar"]
_VISITORS, _RUSH = 8, 200
_MOST_GROWTH = 1.05


@contextmanager
def server(workspace: Path, log: Path) -> Iterator[tuple[psutil.Process, str]]:
    """With the owner's link."""
    with log.open("w") as messages:
        command = [sys.executable, "-m", "findry", "-w", str(workspace), "serve", "--port", "0"]
        process = subprocess.Popen(command, stderr=messages)
    try:
        while "Serving on" not in log.read_text():
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.1)
        yield psutil.Process(process.pid), re.findall(r"http\S+token=\S+", log.read_text())[0]
    finally:
        process.terminate()
        process.wait()


def visit(client: httpx.Client, seed: int, gap: float, end: float) -> Counter[tuple[str, int]]:
    chance, answers, ids = random.Random(seed), Counter[tuple[str, int]](), ["none"]
    while time.monotonic() < end:
        first, second = chance.sample(WORDS, 2)
        # New queries keep coming, so that a cache without a bound would show.
        rest = [second, f"file{chance.randrange(9999)}", f"-{second}", "type:mail", f'"item {second}"', second[:-1]]
        path = chance.choice(_ASKED_WITH_A_QUERY + _ASKED_WITH_AN_ID)
        asked = {"id": chance.choice(ids)} if path in _ASKED_WITH_AN_ID else {"q": f"{first} {chance.choice(rest)}"}
        response = client.get(path, params=asked | {"source": "share"} if "id" in asked else asked)
        answers[path, response.status_code] += 1
        if path == "/api/search" and response.is_success:
            ids = [hit["id"] for hit in response.json()["hits"]] or ids
        # All visitors ask at the same moment, so that all of the server's processes get work.
        time.sleep(gap - time.monotonic() % gap)
    return answers


def soak(folder: Path, minutes: float, rate: float, files: int) -> bool:
    share = ChangingShare(folder / "share", files, random.Random(1))
    with Workspace(folder / "workspace") as workspace:
        workspace.index(share.path, public=True, options={"sync_minutes": 0.1})
    log, samples = folder / "serve.log", []
    with server(folder / "workspace", log) as (process, link), ThreadPoolExecutor(_VISITORS) as threads:
        url = link.partition("/sign-in")[0]
        owner, stranger = (httpx.Client(base_url=url, trust_env=False, timeout=60) for _ in range(2))
        owner.get(link)
        # A rush starts the processes that search, which would otherwise add to the memory at some later moment.
        list(threads.map(lambda n: stranger.get("/api/search", params={"q": f"item file{n}"}), range(_RUSH)))
        end = time.monotonic() + 60 * minutes
        visits = [threads.submit(visit, (owner, stranger)[n % 2], n, _VISITORS / rate, end) for n in range(_VISITORS)]
        while time.monotonic() < end:
            share.change(5)
            own, whole = process.memory_info(), resident_bytes(process.pid, mapped=False)
            samples.append([whole / 1e6, (own.rss - own.shared) / 1e6, len(process.children(recursive=True))])
            time.sleep(1)
        answers = sum((each.result() for each in visits), Counter[tuple[str, int]]())
    statuses = Counter[int]()
    for (_, status), count in answers.items():
        statuses[status] += count
    errors = {key: count for key, count in answers.items() if key[1] not in (200, 404)}
    quarters, messages = [np.median(each, axis=0) for each in np.array_split(samples, 4)], log.read_text()
    print(f"{answers.total():,} requests during {messages.count(' documents (')} syncs; by status: {dict(statuses)}")
    print("| Quarter, medians | Memory of all processes | The server alone | Further processes |\n|---|---|---|---|")
    for number, (whole, alone, children) in enumerate(quarters, 1):
        print(f"| {number} | {whole:.0f} MB | {alone:.0f} MB | {children:.0f} |")
    if has_failed := bool(errors) or "Traceback" in messages:
        print(f"Wrong answers: {errors}\n{messages}")
    return not has_failed and bool(quarters[3][0] <= _MOST_GROWTH * quarters[1][0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=8, help="requests a second")
    parser.add_argument("--files", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="findry-soak-") as scratch:
        Path(scratch).chmod(0o755)
        sys.exit(not soak(Path(scratch), arguments.minutes, arguments.rate, arguments.files))
