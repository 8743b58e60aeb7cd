"""Thumbs up and down on answers. They are kept in a journal, so giving one never waits for a sync."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from findry.administration.query_log import asker_of, normalised
from findry.errors import NoSuchDocument, UsageError
from findry.search.view import View
from findry.store.database import storable
from findry.store.layout import THUMBS
from findry.store.store import Store

LONGEST_QUESTION = 300
_MONTH_BYTES = 16 * 2**20


class Thumb(msgspec.Struct):
    question: str
    source: str
    id: str
    """Of the document that the answer cites."""
    is_right: bool


def give(workspace: Store, view: View, thumb: Thumb) -> None:
    question = normalised(thumb.question)
    if not 0 < len(question) <= LONGEST_QUESTION:
        raise UsageError(f"A thumb is for a question of up to {LONGEST_QUESTION} characters.")
    if view.stored.row_of(thumb.source, thumb.id) is None:
        raise NoSuchDocument
    line = (
        asker_of(workspace, view.viewer.key, question),
        Thumb(question, thumb.source, storable(thumb.id), thumb.is_right),
    )
    workspace.layout.journal(THUMBS).append(f"{datetime.now(UTC):%Y-%m}", msgspec.json.encode(line), _MONTH_BYTES)


def grades(workspace: Store) -> dict[tuple[str, str, str], int]:
    """Return 2 or 0 for each question, source and id, as most thumbs say. Each person's last thumb counts."""
    last: dict[tuple[str, tuple[str, str, str]], bool] = {}
    for _, line in workspace.layout.journal(THUMBS).lines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            asker, thumb = msgspec.json.decode(line, type=tuple[str, Thumb])
            last[asker, (thumb.question, thumb.source, thumb.id)] = thumb.is_right
    votes: Counter[tuple[str, str, str]] = Counter()
    for (_, key), is_right in last.items():
        votes[key] += 1 if is_right else -1
    return {key: 2 if lead > 0 else 0 for key, lead in votes.items() if lead}
