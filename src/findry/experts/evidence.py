"""Making results of people, and of the documents that are their evidence."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from findry.experts.results import Evidence, Person
from findry.index.arrays import Ints
from findry.index.traces import Part
from findry.model import Document
from findry.search.highlighting import Highlighter
from findry.search.hits import HitMaker
from findry.search.people.identities import Identity
from findry.search.ranking.texts import Place
from findry.search.view import View
from findry.search.visibility.folding import groups
from findry.text.blocks import block_at, blocks_of, header_of, text_of


class Citation(NamedTuple):
    row: int
    part: int | None = None
    """The `Part` that someone had in it."""
    start: int = -1
    """Where in its text the evidence stands. -1 for the passage that best fits the query."""


def contact(view: View, person: Identity) -> dict[str, Any]:
    """Return the fields of a `Person`, as the viewer may be told them."""
    listed = {name: getattr(person.listed, name, "") for name in ("title", "unit", "place", "phone", "url")}
    listed["url"] = view.stored.shown_url(listed["url"])
    return {"id": person.id, "name": person.name, "addresses": person.addresses, **listed}


def card(view: View, person: Identity) -> Person:
    return Person(**contact(view, person))


def first_copies(view: View, rows: Ints, *, collapse: bool = True) -> Ints:
    """Return the positions of the rows that repeat no earlier one.

    With `collapse`, revisions and replies repeat too.
    """
    return np.unique(groups(view.visible, rows, view.visible.columns(rows), collapse=collapse))


def evidence_for(view: View, highlighter: Highlighter, citations: Iterable[list[Citation]]) -> list[list[Evidence]]:
    citations = list(citations)
    maker, nothing = HitMaker(view.visible, view.stored, highlighter), np.empty(0, np.int64)
    wanted = list(dict.fromkeys((row, start) for cited in citations for row, _, start in cited))
    whole = [each for each in wanted if each[1] < 0]
    hits = dict(zip(whole, maker.hits([(row, nothing) for row, _ in whole]), strict=True))
    for row, start in (each for each in wanted if each[1] >= 0):
        document = view.stored.read(np.array([row])).get(row)
        hits[row, start] = maker.hits([(row, nothing)], [_block_place(document, start)])[0] if document else None
    return [
        [
            Evidence(**asdict(hit), role="" if part is None else Part(part).name.lower())
            for row, part, start in cited
            if (hit := hits[row, start])
        ]
        for cited in citations
    ]


def _block_place(document: Document, start: int) -> Place:
    blocks = blocks_of(document)
    index = block_at(blocks, start)
    header, end = header_of(blocks, index), blocks[index].start + len(text_of(document, blocks, index))
    return Place(start, end, start if header is None else blocks[header].start)
