"""Time every feature through each interface that has it, on a small and a large input.

Give it mail, so that threads, experts and originals all have work to do. Queries are seeded runs of words from
the input's own titles, and each is asked once. Times are medians in milliseconds.
"""

import argparse
import asyncio
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from mcp import Client, StdioServerParameters

from benchmarks.servers import Endpoint, Request, findry_command, findry_server, signed_in
from findry import Workspace
from findry.answers.asking import ask
from findry.briefing import brief
from findry.experts.finding import find_experts
from findry.search.view import View

_CASES = 30
_COMMAND_CASES = 3


class Case(NamedTuple):
    query: str
    source: str
    id: str


class Feature(NamedTuple):
    name: str
    python: Callable[[View, Case], Any] | None = None
    http: Callable[[Case], tuple[str, dict[str, str]]] | None = None
    command: Callable[[Case], list[str]] | None = None
    tool: Callable[[Case], tuple[str, dict[str, str]]] | None = None


def asking(path: str, **more: str) -> Callable[[Case], tuple[str, dict[str, str]]]:
    return lambda case: (path, {"q": case.query, **more})


def naming(path: str) -> Callable[[Case], tuple[str, dict[str, str]]]:
    return lambda case: (path, {"source": case.source, "id": case.id})


def question(case: Case) -> str:
    return f"what is known about {case.query} and why did it change?"


def typo(case: Case) -> str:
    return case.query[:3] + case.query[4:]


FEATURES = [
    Feature(
        "search",
        lambda view, case: view.search(case.query),
        asking("/api/search"),
        lambda case: ["search", case.query],
        lambda case: ("search", {"query": case.query}),
    ),
    Feature(
        "search, a long question",
        lambda view, case: view.search(question(case)),
        lambda case: ("/api/search", {"q": question(case)}),
    ),
    Feature(
        "an answer",
        lambda view, case: ask(view, question(case)),
        lambda case: ("/api/answer", {"q": question(case)}),
        lambda case: ["ask", question(case)],
        lambda case: ("ask", {"question": question(case)}),
    ),
    Feature(
        "search, by date",
        None,
        asking("/api/search", sort="date"),
        lambda case: ["search", case.query, "--sort", "date"],
    ),
    Feature("search, with facets", None, asking("/api/search", facets="true")),
    Feature("results page", None, asking("/")),
    Feature("cards", None, asking("/api/cards")),
    Feature("suggestions", None, lambda case: ("/api/suggest", {"q": case.query[:4]})),
    Feature("spelling", None, lambda case: ("/api/spelling", {"q": typo(case)})),
    Feature("more like this", None, naming("/api/similar")),
    Feature(
        "a document",
        lambda view, case: view.document(case.source, case.id),
        naming("/api/document"),
        None,
        naming("read"),
    ),
    Feature("its page in the reader", None, naming("/document")),
    Feature("its original", None, naming("/api/original")),
    Feature(
        "experts",
        lambda view, case: find_experts(view, case.query),
        asking("/api/experts"),
        lambda case: ["experts", case.query],
        lambda case: ("experts", {"topic": case.query}),
    ),
    Feature(
        "briefing",
        lambda view, case: brief(view, case.query),
        asking("/api/briefing"),
        lambda case: ["brief", case.query],
    ),
    Feature("forensic search", None, asking("/api/forensics"), lambda case: ["forensics", case.query]),
    Feature("status", None, None, lambda _: ["status"]),
    Feature("why", None, None, lambda case: ["why", case.id]),
    Feature("sync, nothing changed", None, None, lambda _: ["sync"]),
]


def cases(view: View, seed: int) -> list[Case]:
    chance, found = random.Random(seed), []
    rows = np.array(chance.choices(view.visible.rows.tolist(), k=4 * _CASES))
    for row, document in view.stored.each(rows):
        if len(words := [each for each in document.title.split() if each.isalpha() and len(each) > 4]) > 1:
            found.append(Case(" ".join(words[:2]), view.stored.source_of(row), document.id))
    return found[:_CASES]


def median(run: Callable[[Case], Any], chosen: Sequence[Case]) -> str:
    times = []
    for case in chosen:
        started = time.perf_counter()
        run(case)
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times) * 1000:.1f}"


async def tool_median(workspace: Path, token: str, calls: list[tuple[str, dict[str, str]]]) -> str:
    command, *arguments = findry_command(workspace)
    times = []
    async with Client(
        StdioServerParameters(command=command, args=[*arguments, "mcp"], env={"FINDRY_TOKEN": token})
    ) as client:
        for call in calls:
            started = time.perf_counter()
            answer = await client.call_tool(*call)
            times.append(time.perf_counter() - started)
            assert not answer.is_error, answer
    return f"{statistics.median(times) * 1000:.1f}"


def measure(workspace: Workspace) -> dict[str, list[str]]:
    root, rows = workspace.layout.root, {}
    headers, view = signed_in(root), workspace.view("nobody")
    with findry_server(root) as (port, _):
        for seed, feature in enumerate(FEATURES):
            chosen, cells = cases(view, seed), [""] * 4
            if command := feature.command:
                cells[0] = median(
                    lambda case, c=command: subprocess.run(
                        [*findry_command(root), *c(case)], check=True, capture_output=True
                    ),
                    chosen[:_COMMAND_CASES],
                )
            if python := feature.python:
                cells[1] = median(lambda case, call=python: call(workspace.view(view.viewer), case), chosen)
            if http := feature.http:
                requests = [Request(f"{path}?{urlencode(arguments)}") for path, arguments in map(http, chosen)]
                cells[2] = f"{np.median(Endpoint(port, headers).milliseconds(requests)):.1f}"
            if feature.tool:
                token = headers["authorization"].split()[1]
                cells[3] = asyncio.run(tool_median(root, token, list(map(feature.tool, chosen))))
            rows[feature.name] = cells
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    parser.add_argument("large", type=Path)
    arguments, tables = parser.parse_args(), []
    for target in (arguments.small, arguments.large):
        with tempfile.TemporaryDirectory() as scratch, Workspace(scratch) as workspace:
            [report] = workspace.index(target, readers=["everyone"])
            print(f"{target.name}: {report.documents:,} documents, indexed in {report.seconds:.1f} s")
            tables.append(measure(workspace))
    print("\n| Feature (small / large) | Command line | Python | HTTP | MCP |\n|---|---|---|---|---|")
    for name in tables[0]:
        pairs = zip(*(table[name] for table in tables), strict=True)
        print(f"| {name} | " + " | ".join(small and f"{small} / {large}" for small, large in pairs) + " |")


if __name__ == "__main__":
    main()
