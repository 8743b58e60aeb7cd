"""Anchor text, gathered by target.

There is one entry for each target and linking rule, so that the text counts only for those who may read where
it was written. Entries are kept up by adding and subtracting, so a changed page costs only its own links.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from findry.index.addresses import host_of, url_address
from findry.index.engines.protocol import IndexEntry
from findry.index.spool import Spool
from findry.index.term_vectors import pack_vector
from findry.model import Link
from findry.store.anchors import anchor_texts
from findry.store.database import batches, keyed_id, storable
from findry.store.types import Connection
from findry.text.analyzer import analyzer
from findry.text.text_batch import TextBatch
from findry.text.words import between_gaps, chunked

_MOST_TEXTS = 300
# In the units of a tally, where a link in a menu counts 1.
_CONTENT_LINK = 4
_MOST_LINKS = 100_000
_LANGUAGE, _ID = attrgetter("origin.language"), attrgetter("id")
_tallies = msgspec.msgpack.Decoder(dict[str, int])


class Origin(NamedTuple):
    rule_id: int
    language: str
    host: str | None


class Anchor(msgspec.Struct, array_like=True, gc=False):
    id: int
    origin: Origin
    url: str
    address: int
    outside: bool
    tallies: dict[str, int] = {}
    is_stored: bool = False

    def add(self, tallies: dict[str, int]) -> None:
        for text, tally in tallies.items():
            self.tallies[text] = self.tallies.get(text, 0) + tally

    def text(self) -> str:
        texts = self.tallies.items()
        if len(texts) > _MOST_TEXTS:
            texts = dict(sorted(texts, key=lambda each: (-each[1], each[0]))[:_MOST_TEXTS]).items()
        # A template repeats one link on every page; its thousandth copy says little more than its first.
        return between_gaps([text for text, tally in texts for _ in range((tally // _CONTENT_LINK).bit_length() or 1)])

    def row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "address": self.address,
            "rule_id": self.origin.rule_id,
            "url": storable(self.url),
            "outside": self.outside,
            "texts": msgspec.msgpack.encode(self.tallies),
        }


OUTSIDE = "outside"
"""Tags a link that leaves its source. Only such a target may be shown without having been fetched."""


def entries_of(anchors: Iterable[Anchor]) -> Iterator[IndexEntry]:
    """Yield the anchors' entries in the engine, in any order."""
    for language, group in groupby(sorted(anchors, key=_LANGUAGE), _LANGUAGE):
        chosen = list(group)
        batch = TextBatch.read(analyzer(language), [chunked(each.text()) for each in chosen])
        for anchor, stems, parts in zip(chosen, batch.stems(), batch.parts(), strict=True):
            fields = {"anchor": stems.text + parts.text, "tags": OUTSIDE.encode() if anchor.outside else b""}
            vector = pack_vector({"anchor": stems.ids + parts.ids})
            yield IndexEntry(anchor.id, anchor.address, anchor.origin.rule_id, None, fields, vector)


def tallies_of(texts: bytes) -> dict[str, int]:
    return _tallies.decode(texts)


class AnchorChanges:
    """Counts links until they are applied, once. Many are set aside in `folder`, in sorted runs."""

    def __init__(self, folder: Path | None = None) -> None:
        self._counts: defaultdict[tuple[Origin, int], Counter[Link]] = defaultdict(Counter)
        self._size, self._folder = 0, folder
        self._runs: list[Spool[Anchor]] = []

    def close(self) -> None:
        while self._runs:
            self._runs.pop().close()

    def count(self, origin: Origin, links: list[Link], menu_links: list[Link], sign: int) -> None:
        for weight, found in ((sign * _CONTENT_LINK, links), (sign, menu_links)):
            if found:
                counts = self._counts[origin, weight]
                before = len(counts)
                counts.update(found)
                self._size += (new := len(counts) - before)
                # New words are analysed now, beside the workers, and not while all of them wait for the publishing.
                analyzer(origin.language).read(" ".join([text for _, text in islice(reversed(counts), new)]))
        if self._size >= _MOST_LINKS:
            self._runs.append(Spool(Anchor, self._folder))
            self._runs[-1].extend(self._take_by_target())

    def applied(self, connection: Connection | None, *, all_touched: bool) -> Iterator[Anchor]:
        """Changed anchors, on top of those in the catalog if one is given. One with no tallies is gone."""
        anchors = _added_up([*self._runs, self._take_by_target()]) if self._runs else self._take_by_target()
        changed = (each for each in anchors if all_touched or any(each.tallies.values()))
        for batch in batches(changed):
            stored = anchor_texts(connection, [each.id for each in batch]) if connection else {}
            for anchor in batch:
                if anchor.id in stored:
                    anchor.is_stored = True
                    anchor.add(tallies_of(stored[anchor.id]))
                anchor.tallies = {text: tally for text, tally in anchor.tallies.items() if tally > 0}
                yield anchor
        self.close()

    def _take_by_target(self) -> Iterator[Anchor]:
        """Empty the counts into anchors, and let go of each as it is taken."""
        by_id: dict[int, Anchor] = {}
        self._size = 0
        for origin, weight in list(self._counts):
            by_url: dict[str, dict[str, int]] = {}
            for (url, text), count in self._counts.pop((origin, weight)).items():
                if text:
                    if (tallies := by_url.get(url)) is None:
                        anchor = _anchor(origin, url)
                        tallies = by_url[url] = by_id.setdefault(anchor.id, anchor).tallies
                    tallies[text] = tallies.get(text, 0) + weight * count
        # In this order, the catalog reads and writes each of its pages once.
        return map(by_id.pop, sorted(by_id))


def _added_up(runs: Iterable[Iterable[Anchor]]) -> Iterator[Anchor]:
    for _, (anchor, *others) in groupby(heapq.merge(*runs, key=_ID), _ID):
        for each in others:
            anchor.add(each.tallies)
        yield anchor


def _anchor(origin: Origin, url: str) -> Anchor:
    address = url_address(url)
    outside = origin.host is not None and host_of(url) not in ("", origin.host)
    key = f"{address} {origin.language} {outside} {url.partition('#')[2]}"
    return Anchor(keyed_id(origin.rule_id, key), origin, url, address, outside)
