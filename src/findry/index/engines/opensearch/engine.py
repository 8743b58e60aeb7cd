"""One workspace's indexes on OpenSearch: making, opening and dropping them."""

import time
from functools import lru_cache, partial

from findry.index.engines.embedded.reader import EmbeddedReader
from findry.index.engines.opensearch.batching import Batching
from findry.index.engines.opensearch.client import Client, EngineError
from findry.index.engines.opensearch.lexicon import Lexicon
from findry.index.engines.opensearch.queries import MOST_TERMS, Json
from findry.index.engines.opensearch.reader import OpenSearchReader, send_searches
from findry.index.engines.opensearch.writer import Commits, Index, OpenSearchWriter
from findry.index.engines.protocol import K1, SET_FIELDS, TEXT_FIELDS, B, IndexKind, Reader

GRACE_SECONDS = 600
"""How long a search that has begun can count on what has been deleted or rebuilt since."""
# Lucene refuses a term of 32,767 bytes, and a character has up to four.
_LONGEST_TOKEN = 8000
_ANALYSIS = {
    "tokenizer": {"spaces": {"type": "char_group", "tokenize_on_chars": [" "], "max_token_length": _LONGEST_TOKEN}},
    "analyzer": {"default": {"type": "custom", "tokenizer": "spaces"}},
}
# BM25 with the clause's weight for the rarity. The built-in one would use the rarity among all entries.
_SCORE = (
    f"query.boost * {K1 + 1} * doc.freq"
    f" / (doc.freq + {K1} * ({1 - B} + {B} * doc.length * field.docCount / field.sumTotalTermFreq))"
)


def _mappings(kind: IndexKind) -> Json:
    values = {"type": "keyword", "index": False, "ignore_above": _LONGEST_TOKEN}
    fields: Json = {name: {"type": "long"} for name in ("key", "subject_id", "date", "born", "died", "lexicon")}
    fields |= {name: {"type": "text"} for name in TEXT_FIELDS[kind]}
    fields |= {name: {"type": "text", "index_options": "docs", "fields": {"values": values}} for name in SET_FIELDS}
    fields |= {"rule": {"type": "integer"}, "hashes": {"type": "binary"}}
    fields["term_vector"] = {"type": "binary", "doc_values": True}
    return {"dynamic": "strict", "_meta": Commits(), "properties": fields}


class OpenSearchEngine:
    def __init__(self, client: Client, workspace_id: str, shards: int, replicas: int) -> None:
        self._client, self._prefix = client, f"findry-{workspace_id}-"
        self._settings = {
            "number_of_shards": shards,
            "auto_expand_replicas": f"0-{replicas}",
            "refresh_interval": -1,
            "max_result_window": 2**31 - 1,
            "max_terms_count": MOST_TERMS,
            "analysis": _ANALYSIS,
            "similarity": {"default": {"type": "scripted", "script": {"source": _SCORE}}},
        }
        self._batching = Batching(partial(send_searches, client))
        self._lexicon = lru_cache(2 * len(TEXT_FIELDS))(partial(Lexicon, client))

    def _index(self, index: str, kind: IndexKind) -> Index:
        return Index(self._client, f"{self._prefix}{index}-{kind}")

    def reader(self, index: str | None, kind: IndexKind) -> Reader:
        if index is None:
            return EmbeddedReader([], [])
        named = self._index(index, kind)
        try:
            commits = named.commits(patience=1)
        except EngineError as error:
            if error.status == 404:
                raise ValueError(f"OpenSearch has no index {named.name}") from None
            raise
        return OpenSearchReader(self._batching, named.name, commits.last, self._lexicon(named.name))

    def writer(self, index: str, kind: IndexKind) -> OpenSearchWriter:
        named = self._index(index, kind)
        if named.name not in self.index_names():
            try:
                named.ask("PUT", "", {"settings": self._settings, "mappings": _mappings(kind)})
            except EngineError as error:
                # The first try made it, but its answer was lost.
                if "resource_already_exists" not in str(error):
                    raise
        return OpenSearchWriter(named, kind, self._lexicon(named.name))

    def keep_only(self, index: str, *, at_once: bool = False) -> None:
        """Other nodes may still be searching what is no longer wanted, so it goes at a later call, or `at_once`."""
        kept = [self._index(index, kind) for kind in TEXT_FIELDS]
        names, long_ago = self.index_names(), 2**62 if at_once else time.time_ns() // 1_000_000 - 1000 * GRACE_SECONDS
        if not all(each.name in names for each in kept):
            return
        commits = [each.commits() for each in kept]
        for each, own in zip(kept, commits, strict=True):
            each.change_all({"range": {"died": {"lte": min(own.last, long_ago)}}})
        if all(own.first <= long_ago for own in commits):
            self._drop(names - {each.name for each in kept})

    def drop_all(self) -> None:
        self._drop(self.index_names())

    def index_names(self) -> set[str]:
        return set(self._client.ask("GET", f"/{self._prefix}*/_alias", patience=5))

    def _drop(self, names: set[str]) -> None:
        for name in names:
            Index(self._client, name).ask("DELETE", "?ignore_unavailable=true")
