"""Which tokens an index may hold, known on every node, so that no search spends a request on finding that out.

Each commit stores the hashes of its new tokens as one more record of the index. It has no `born`, so no search sees it.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from threading import Lock

from pyroaring import BitMap
from xxhash import xxh32_intdigest

from findry.index.engines.opensearch.client import Client, is_whole
from findry.index.engines.opensearch.queries import Json

_PAGE = 500


class Lexicon:
    """It only grows. A token that has left the index, or shares its hash, costs no more than a needless clause."""

    def __init__(self, client: Client, index: str) -> None:
        self._client, self._index = client, index
        self._hashes, self._commit, self._reading = BitMap(), 0, Lock()

    def __contains__(self, token: bytes) -> bool:
        return xxh32_intdigest(token) in self._hashes

    def read_up_to(self, commit: int) -> bool:
        """Read the records that are new. Return False if a shard did not answer, and so some may be missing."""
        with self._reading:
            while self._commit < commit:
                query = {"range": {"lexicon": {"gt": self._commit, "lte": commit}}}
                request = {"query": query, "size": _PAGE, "sort": "lexicon"}
                answer = self._client.ask("POST", f"/{self._index}/_search", request, patience=1)
                hits = answer["hits"]["hits"]
                for each in hits:
                    self._hashes |= BitMap.deserialize(b64decode(each["_source"]["hashes"]))
                if not is_whole(answer):
                    return False
                self._commit = hits[-1]["sort"][0] if len(hits) == _PAGE else commit
        return True

    def record(self, tokens: Iterable[bytes], commit: int) -> Json | None:
        """Return what a commit must store for its tokens, if any are new."""
        new = BitMap(map(xxh32_intdigest, tokens)) - self._hashes
        return {"lexicon": commit, "hashes": b64encode(new.serialize()).decode()} if new else None
