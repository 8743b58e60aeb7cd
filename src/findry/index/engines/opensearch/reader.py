"""Searching one commit of one index."""

from base64 import b64decode
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from findry.errors import UsageError
from findry.index.arrays import Ints
from findry.index.engines.opensearch.batching import Batching
from findry.index.engines.opensearch.client import TRANSIENT, Client, EngineError, attempts, cause_of, is_whole
from findry.index.engines.opensearch.lexicon import Lexicon
from findry.index.engines.opensearch.queries import Json, query_of, within_scope
from findry.index.engines.protocol import EVERYTHING, NOTHING, Clause, Ranked, Scope, encoded

_PAGE = 10_000
_PATIENCE = 0.2
_KEPT = ("status", "error", "timed_out", "_shards.total", "_shards.successful", "aggregations", "hits.total")
_PATH = "/_msearch?filter_path=" + ",".join(
    f"responses.{each}" for each in (*_KEPT, "hits.hits.sort", "hits.hits.fields", "hits.hits.matched_queries")
)
# Ties go by subject, so that every copy of a shard gives the same order.
_BY_SCORE = [{"_score": "desc"}, {"subject_id": "asc"}]
_BY_DATE = [{"date": "desc"}, {"subject_id": "asc"}]
_BY_KEY = [{"subject_id": "asc"}, {"key": "asc"}]


def send_searches(client: Client, searches: Sequence[bytes]) -> list[Json]:
    """Send searches in one request, and again for a moment if a shard is moving."""
    for _ in attempts(_PATIENCE):
        answers: list[Json] = client.ask("POST", _PATH, list(map(msgspec.Raw, searches)))["responses"]
        is_refused = any(each["status"] < 500 and each["status"] not in (200, *TRANSIENT) for each in answers)
        if is_refused or all(map(is_whole, answers)):
            break
    return answers


class OpenSearchReader:
    def __init__(self, batching: Batching, index: str, commit: int, lexicon: Lexicon) -> None:
        self._batching, self._index, self._commit, self._lexicon = batching, index, commit, lexicon
        self.batched, self.start = batching.batched, batching.start
        self._knows_tokens = lexicon.read_up_to(commit)
        self.is_partial = not self._knows_tokens
        self.size = self.count(EVERYTHING, Scope(None))

    def may_have(self, field: str, token: str) -> bool:
        # While a shard is down, the few hundred variants of a word would be too many to ask for, but its stems are not.
        return encoded(token) in self._lexicon or (not self._knows_tokens and field != "forms")

    def top(self, clauses: Sequence[Clause], depth: int, scope: Scope) -> list[Ranked]:
        asked = [self._listing(clause, depth, scope, _BY_SCORE) for clause in clauses if clause != NOTHING]
        answers = iter(self._search(asked, scored=True))
        found = [[] if clause == NOTHING else _hits(next(answers)) for clause in clauses]
        return [Ranked(_column(hits, 1), np.array([hit["sort"][0] for hit in hits], np.float64)) for hits in found]

    def term_vectors(self, clause: Clause, depth: int, scope: Scope) -> list[tuple[int, bytes | memoryview]]:
        request = self._listing(clause, depth, scope, _BY_SCORE) | {"docvalue_fields": ["term_vector"]}
        hits = _hits(self._search([request], scored=True)[0])
        return [(hit["sort"][1], _stored(hit)) for hit in hits]

    def newest(self, clause: Clause, depth: int, scope: Scope) -> Ints:
        return _column(_hits(self._search([self._listing(clause, depth, scope, _BY_DATE)])[0]), 1)

    def count(self, clause: Clause, scope: Scope) -> int:
        return self.counts([clause], scope)[0]

    def counts(self, clauses: Sequence[Clause], scope: Scope, within: Clause = EVERYTHING) -> list[int]:
        asked = [each for each in clauses if each != NOTHING]
        if within == EVERYTHING:
            answers = self._search([self._totals(each, scope) | {"track_total_hits": True} for each in asked])
            counts = (answer["hits"]["total"]["value"] for answer in answers)
        else:
            filters = {"found": {"filters": {"filters": list(map(query_of, asked))}}}
            answers = self._search([self._totals(within, scope) | {"aggs": filters}] if asked else [])
            counts = (each["doc_count"] for answer in answers for each in answer["aggregations"]["found"]["buckets"])
        return [0 if each == NOTHING else next(counts) for each in clauses]

    def scan(self, clause: Clause, scope: Scope) -> Ints:
        return _column([] if clause == NOTHING else self._all(self._listing(clause, _PAGE, scope, _BY_KEY)), 0)

    def scans(self, clauses: Sequence[Clause], scope: Scope) -> list[Ints]:
        request = self._listing(EVERYTHING, _PAGE, scope, _BY_KEY)
        named = ({"bool": {"filter": query_of(each), "_name": str(at)}} for at, each in enumerate(clauses))
        request["query"]["bool"]["should"] = list(named)
        found: list[list[int]] = [[] for _ in clauses]
        for hit in self._all(request) if clauses else ():
            for name in hit.get("matched_queries", ()):
                found[int(name)].append(hit["sort"][0])
        return [np.array(each, np.int64) for each in found]

    def terms(self, field: str, start: str, clause: Clause, scope: Scope, limit: int) -> list[tuple[str, int]]:
        escaped = "".join(each if each.isalnum() else "\\" + each for each in start)
        wanted = {"field": f"{field}.values", "include": escaped + ".*", "size": limit, "shard_size": 10 * limit + 100}
        request = self._totals(clause, scope) | {"aggs": {"found": {"terms": wanted}}}
        buckets = self._search([request])[0]["aggregations"]["found"]["buckets"] if limit else []
        return [(bucket["key"], bucket["doc_count"]) for bucket in buckets]

    def _totals(self, clause: Clause, scope: Scope) -> Json:
        return {"query": within_scope(clause, scope, self._commit), "size": 0, "track_total_hits": False}

    def _listing(self, clause: Clause, depth: int, scope: Scope, order: list[dict[str, str]]) -> Json:
        """All that is wanted of a hit is among its sort values or doc values, so no stored field is read."""
        return self._totals(clause, scope) | {"size": min(depth, self.size), "sort": order, "stored_fields": "_none_"}

    def _all(self, request: Json) -> list[Json]:
        hits = page = _hits(self._search([request])[0])
        while len(page) == _PAGE:
            hits += (page := _hits(self._search([request | {"search_after": hits[-1]["sort"]}])[0]))
        return hits

    def _search(self, requests: list[Json], *, scored: bool = False) -> list[Json]:
        # Scores are to come from the mean lengths of the whole index, not of each shard.
        header = {"index": self._index} | ({"search_type": "dfs_query_then_fetch"} if scored else {})
        answers = self._batching.ask([b"\n".join(map(msgspec.json.encode, (header, each))) for each in requests])
        for answer in answers:
            if "error" in answer:
                raise _failure(cause_of(answer["error"]))
            self.is_partial |= not is_whole(answer)
        return answers


def _failure(cause: str) -> Exception:
    if "too_many" in cause and "clauses" in cause:
        return UsageError("The query has more words than OpenSearch takes (indices.query.bool.max_clause_count).")
    return EngineError(f"OpenSearch could not search: {cause}")


def _hits(answer: Json) -> list[Json]:
    return list(answer.get("hits", {}).get("hits", ()))


def _stored(hit: dict[str, Any]) -> bytes:
    # OpenSearch leaves the padding out.
    return b64decode(hit.get("fields", {}).get("term_vector", [""])[0] + "==")


def _column(hits: list[Json], place: int) -> Ints:
    return np.array([hit["sort"][place] for hit in hits], np.int64)
