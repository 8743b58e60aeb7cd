"""One OpenSearch node with the benchmark's documents, set up as its manual advises for such a search."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.corpus import FILE_RECORDS
from benchmarks.servers import Endpoint, Request
from tests.support.opensearch import Node

_JAVA_OPTIONS = "-Xms2g\n-Xmx2g\n-XX:+UseG1GC\n"
_LONG_RECORD_BYTES = 10_000


def _index(records: Path) -> dict[str, Any]:
    """Long texts keep their offsets, or else highlighting would analyse each of them again."""
    is_long = min(records.iterdir()).stat().st_size > _LONG_RECORD_BYTES * FILE_RECORDS
    return {
        "settings": {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": "30s"},
        "mappings": {
            "dynamic": False,
            "properties": {
                "title": {"type": "text", "analyzer": "english"},
                "text": {"type": "text", "analyzer": "english", "index_options": "offsets" if is_long else "positions"},
                "date": {"type": "date"},
                "readers": {"type": "keyword", "doc_values": False},
                **{name: {"type": "keyword", "eager_global_ordinals": True} for name in ("type", "authors")},
            },
        },
    }


@contextmanager
def opensearch(folder: Path) -> Iterator[Endpoint]:
    """It runs as `nobody`, who must be able to reach the folder. The index stays there for the next run."""
    node = Node(folder, "peer", java_options=_JAVA_OPTIONS)
    try:
        endpoint = Endpoint(int(node.url.rpartition(":")[2]), {})
        while True:
            node.check()
            try:
                endpoint.ask("/_cluster/health?wait_for_status=green&timeout=120s")
                break
            except (OSError, RuntimeError):
                time.sleep(0.5)
        yield endpoint
    finally:
        node.kill()


def fill(node: Endpoint, name: str, records: Path) -> float | None:
    """The seconds that it took, or None if the index was there."""
    if name in node.ask("/_alias"):
        return None
    started = time.perf_counter()
    node.ask(f"/{name}", _index(records), "PUT")
    for path in sorted(records.iterdir()):
        lines = []
        for record in map(json.loads, path.read_bytes().splitlines()):
            lines += [json.dumps({"index": {"_id": record.pop("_id")}}), json.dumps(record)]
        if node.ask(f"/{name}/_bulk?filter_path=errors", "\n".join([*lines, ""]).encode(), "POST")["errors"]:
            raise RuntimeError(f"OpenSearch refused records of {path}.")
    node.ask(f"/{name}/_refresh", method="POST")
    node.ask(f"/{name}/_flush", method="POST")
    return time.perf_counter() - started


def requests_so_far(node: Endpoint) -> int:
    """Count the requests that the nodes have answered, but for these questions themselves."""
    actions = (each["rest_actions"] for each in node.ask("/_nodes/usage")["nodes"].values())
    return sum(count for each in actions for name, count in each.items() if name != "nodes_usage_action")


def search(name: str, query: str, groups: Sequence[str] | None) -> Request:
    """It has less to do than Findry: no anchor text, no links and no folding of copies."""
    body = {
        "query": {
            "bool": {
                "must": {"multi_match": {"query": query, "fields": ["title^2", "text"], "type": "most_fields"}},
                "filter": {"terms": {"readers": [f"group:{each}" for each in groups]}} if groups else [],
            }
        },
        "_source": ["title", "url", "type", "date", "authors"],
        "track_total_hits": True,
        "highlight": {"fields": {"title": {}, "text": {"fragment_size": 240, "number_of_fragments": 1}}},
        "aggs": {
            "type": {"terms": {"field": "type", "size": 6}},
            "person": {"terms": {"field": "authors", "size": 6}},
            "date": {"date_histogram": {"field": "date", "calendar_interval": "year"}},
        },
    }
    return Request(f"/{name}/_search", body, "POST")
