"""Clauses and scopes in OpenSearch's query language."""

from base64 import b64encode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pyroaring import BitMap

from findry.index.engines.protocol import AllOf, AnyOf, Clause, Constant, DateRange, Phrase, Prefix, Rules, Scope, Term

Json = dict[str, Any]

MOST_TERMS = 65_536
"""In one `terms` query. Each index is made with this limit, whatever the cluster's default is."""


def one_of(field: str, values: Sequence[int]) -> Json:
    """However many the values are."""
    parts = [values[first : first + MOST_TERMS] for first in range(0, len(values), MOST_TERMS)]
    return _either([{"terms": {field: part}} for part in parts])


@lru_cache(maxsize=256)
def _under(rules: tuple[int, ...]) -> Json:
    """A viewer may pass a hundred thousand rules. As a bitmap, they take OpenSearch no time to parse."""
    return {"terms": {"rule": [b64encode(BitMap(rules).serialize()).decode()], "value_type": "bitmap"}}


def _either(queries: list[Json]) -> Json:
    return {"match_none": {}} if not queries else queries[0] if len(queries) == 1 else {"bool": {"should": queries}}


def within_scope(clause: Clause, scope: Scope, commit: int) -> Json:
    required: list[Json] = [{"range": {"born": {"lte": commit}}}]
    excluded: list[Json] = [{"range": {"died": {"lte": commit}}}]
    if scope.rules is not None:
        required.append(_under(scope.rules))
    if scope.among is not None:
        required.append(one_of("subject_id", scope.among))
    if scope.without:
        excluded.append(one_of("subject_id", scope.without))
    return {"bool": {"must": query_of(clause), "filter": required, "must_not": excluded}}


def query_of(clause: Clause) -> Json:
    match clause:
        case Term(field, token, weight):
            return {"term": {field: {"value": token, "boost": weight}}}
        case AnyOf(clauses):
            return _either([query_of(each) for each in clauses])
        case Phrase(field, tokens, weight):
            # The similarity scores a phrase once for each of its tokens.
            return {"match_phrase": {field: {"query": " ".join(tokens), "boost": weight / len(tokens)}}}
        case AllOf(scored, required, excluded):
            filters = [query_of(each) for each in required] or [{"match_all": {}}]
            return {
                "bool": {"must": [*map(query_of, scored)], "filter": filters, "must_not": [*map(query_of, excluded)]}
            }
        case Constant(inner, score):
            return {"constant_score": {"filter": query_of(inner), "boost": score}}
        case Prefix(field, start):
            return {"prefix": {field: start}}
        case DateRange(start, end):
            return {"range": {"date": {"gte": -(2**62) if start is None else start, "lt": end}}}
        case Rules(ids):
            return _under(ids)
