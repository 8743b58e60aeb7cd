"""Adding and deleting entries, unseen until they are committed."""

import time
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from findry.index.engines.opensearch.client import TRANSIENT, Client, EngineError, attempts, cause_of
from findry.index.engines.opensearch.lexicon import Lexicon
from findry.index.engines.opensearch.queries import MOST_TERMS, Json, one_of
from findry.index.engines.protocol import SET_FIELDS, TEXT_FIELDS, IndexEntry, IndexKind

PATIENCE = 180
"""Seconds for which a write is tried again: time enough for a copy to take the place of a lost shard."""
_LONG_WAIT = 3600
_BULK_CHARACTERS = 4_000_000
_BULK_ACTIONS = 2000
# Lucene takes its statistics from the entries that have a field, and the embedded engine from all. This evens it out.
_FILLER = "\x01"


class Commits(Struct, frozen=True):
    """A commit's number is its time in milliseconds, or one more than the last if the clock says less."""

    first: int = 0
    last: int = 0


class Index:
    """Changes to one index as a whole."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self.name = client, name

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        return self._client.ask(method, f"/{self.name}{path}", body, patience=PATIENCE, wait=_LONG_WAIT)

    def commits(self, patience: float = PATIENCE) -> Commits:
        found = self._client.ask("GET", f"/{self.name}/_mapping", patience=patience)[self.name]
        return Commits(**found["mappings"]["_meta"])

    def refresh(self) -> None:
        for _ in attempts(PATIENCE):
            if not self.ask("POST", "/_refresh")["_shards"]["failed"]:
                return
        raise EngineError(f"Some shards of {self.name} keep failing. Look at the health of OpenSearch.")

    def change_all(self, query: Json, script: Json | None = None) -> None:
        """Deletes what matches, or runs a script on it after which it no longer does. Ends when none is left."""
        path, body = ("update", {"script": script}) if script else ("delete", {})
        for _ in attempts(PATIENCE):
            left = self.ask("POST", "/_count", {"query": query})
            if not left["count"] and left["_shards"]["successful"] == left["_shards"]["total"]:
                return
            self.ask("POST", f"/_{path}_by_query?conflicts=proceed", {"query": query, **body})
            self.refresh()
        if self.ask("POST", "/_count", {"query": query})["count"]:
            raise EngineError(f"OpenSearch keeps failing to {path} entries of {self.name}. Look at its health.")


class OpenSearchWriter:
    def __init__(self, index: Index, kind: IndexKind, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._index, self._blank = index, dict.fromkeys(TEXT_FIELDS[kind], _FILLER)
        self._commits = index.commits()
        self._undo_uncommitted()
        self._begin()

    def _undo_uncommitted(self) -> None:
        self._index.refresh()
        for field in ("born", "lexicon"):
            self._index.change_all({"range": {field: {"gt": self._commits.last}}})
        revive = {"source": "ctx._source.remove('died')"}
        self._index.change_all({"range": {"died": {"gt": self._commits.last}}}, revive)

    def _begin(self) -> None:
        self._commit = max(self._commits.last + 1, time.time_ns() // 1_000_000)
        self._doomed: list[int] = []
        self._tokens: set[bytes] = set()
        self._has_sent = False
        # Only the last action on a key is kept, so that trying one again cannot put it after a later one.
        self._actions: dict[int | str, list[Json]] = {}
        self._characters = 0

    def add(self, entry: IndexEntry) -> None:
        given = {field: text.decode() for field, text in entry.fields.items() if text}
        self._tokens.update(*map(bytes.split, entry.fields.values()))
        texts = given | {field: [*filter(None, given[field].split(" "))] for field in SET_FIELDS if field in given}
        numbers = {"key": entry.key, "subject_id": entry.subject, "rule": entry.rule, "date": entry.date}
        self._characters += sum(map(len, entry.fields.values())) + len(entry.term_vector)
        stored = {"born": self._commit, "term_vector": b64encode(entry.term_vector).decode()}
        self._act("index", entry.key, self._blank | texts | numbers | stored)

    def delete(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._doomed.append(key)
            # What this very commit added was never seen, and goes outright.
            if self._has_sent:
                self._act("delete", key)
            else:
                self._actions.pop(key, None)

    def _act(self, action: str, key: int | str, *source: Json) -> None:
        self._actions[key] = [{action: {"_id": f"{key}-{self._commit}"}}, *source]
        if self._characters >= _BULK_CHARACTERS or len(self._actions) >= _BULK_ACTIONS:
            self._send()

    def _send(self) -> None:
        waiting = list(self._actions.values())
        self._actions, self._characters, self._has_sent = {}, 0, True
        for _ in attempts(PATIENCE):
            lines = [line for action in waiting for line in action]
            answer = self._index.ask("POST", "/_bulk?filter_path=items.*.status,items.*.error", lines) if lines else {}
            outcomes = zip(waiting, (each for item in answer.get("items", ()) for each in item.values()), strict=True)
            failed = [(action, outcome) for action, outcome in outcomes if "error" in outcome]
            if not failed:
                return
            waiting, worst = [action for action, _ in failed], min((each for _, each in failed), key=_may_pass)
            if not _may_pass(worst):
                break
        raise EngineError(f"OpenSearch rejected {len(waiting):,} entries: {cause_of(worst['error'])}")

    def commit(self) -> None:
        self._lexicon.read_up_to(self._commits.last)
        if record := self._lexicon.record(self._tokens, self._commit):
            self._act("index", "lexicon", record)
        self._send()
        self._index.refresh()
        kill = {"source": "ctx._source.died = params.commit", "params": {"commit": self._commit}}
        for first in range(0, len(self._doomed), MOST_TERMS):
            chosen = [
                one_of("key", self._doomed[first : first + MOST_TERMS]),
                {"range": {"born": {"lt": self._commit}}},
            ]
            self._index.change_all({"bool": {"filter": chosen, "must_not": {"exists": {"field": "died"}}}}, kill)
        if self._index.commits() != self._commits:
            raise EngineError(f"Another process has changed {self._index.name} meanwhile. Sync again.")
        self._commits = Commits(self._commits.first or time.time_ns() // 1_000_000, self._commit)
        self._index.ask("PUT", "/_mapping", {"_meta": self._commits})
        self._begin()

    def close(self) -> None:
        """Close the writer. No reader sees what is not committed, and the next writer clears it away."""


def _may_pass(outcome: Json) -> bool:
    return bool(outcome["status"] in TRANSIENT or outcome["status"] >= 500)
