"""What administrators enter to steer searches: synonyms, and best bets."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct

from findry.errors import NoSuchDocument, UsageError
from findry.identity import audit
from findry.index.arrays import fingerprint
from findry.store.entries import BEST_BETS, read_entries, write_entry
from findry.store.store import Store
from findry.text.words import ENGLISH, split_words, stem

if TYPE_CHECKING:
    from findry.search.view import View
    from findry.search.visibility.snapshot import Snapshot

T = TypeVar("T")
SYNONYMS = "synonyms"
MOST_ENTRIES, _MOST_TERMS, _LONGEST_TERM, _LONGEST_NOTE = 2000, 20, 200, 500


class Synonyms(Struct, frozen=True):
    key: str
    terms: list[str]
    """Words or phrases, each of which finds the others."""


class BestBet(Struct, frozen=True):
    key: str
    query: str
    source: str
    id: str
    note: str = ""


def stems_of(text: str) -> tuple[str, ...]:
    """Two wordings with the same stems are the same term."""
    return tuple(stem(word, ENGLISH) for word in split_words(text))


def runs_of(words: Sequence[str]) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Every run of neighbouring words, with its stems. The longest come first."""
    stems = tuple(stem(word, ENGLISH) for word in words)
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            yield tuple(words[start : start + length]), stems[start : start + length]


def list_synonyms(workspace: Store) -> list[Synonyms]:
    return sorted(_read(workspace, SYNONYMS, Synonyms), key=lambda each: each.terms)


def add_synonyms(workspace: Store, terms: Iterable[str] | str) -> Synonyms:
    """In one string, commas part the terms."""
    given = terms.split(",") if isinstance(terms, str) else terms
    distinct = {stems_of(each): _term(each) for each in given if each.strip()}
    if not 2 <= len(distinct) <= _MOST_TERMS:
        raise UsageError(f"Give 2 to {_MOST_TERMS} different words or phrases, such as: holiday, annual leave.")
    added = Synonyms(_key(sorted(distinct)), list(distinct.values()))
    with audit.recording(workspace, "add synonyms", ", ".join(added.terms)):
        _add(workspace, SYNONYMS, added.key, added)
    return added


@audit.audited("delete synonyms", "key")
def delete_synonyms(workspace: Store, key: str) -> bool:
    return _delete(workspace, SYNONYMS, key)


def list_best_bets(workspace: Store, view: "View") -> list[BestBet]:
    """Those whose document the viewer may read. The owner also gets those whose document is gone."""
    bets = sorted(_read(workspace, BEST_BETS, BestBet), key=lambda each: (each.query, each.id))
    return [each for each in bets if view.viewer.is_owner or view.stored.row_of(each.source, each.id) is not None]


@audit.audited("add best bet", "query", "source", "document_id")
def add_best_bet(workspace: Store, view: "View", query: str, source: str, document_id: str, note: str = "") -> BestBet:
    """Pin a document that the viewer may read above the results of every query that holds these words."""
    if view.stored.row_of(source, document_id) is None:
        raise NoSuchDocument
    if len(note) > _LONGEST_NOTE:
        raise UsageError(f"A note may have {_LONGEST_NOTE} characters.")
    added = BestBet(_key([stems_of(query), source, document_id]), _term(query), source, document_id, note.strip())
    _add(workspace, BEST_BETS, added.key, added)
    return added


@audit.audited("delete best bet", "key")
def delete_best_bet(workspace: Store, key: str) -> bool:
    return _delete(workspace, BEST_BETS, key)


def bets_on(snapshot: "Snapshot", words: Sequence[str]) -> list[BestBet]:
    """Those whose words stand in the query, whoever may read their documents. The most particular come first."""
    if not (entries := snapshot.entries(BEST_BETS, BestBet)) or len(words) > _MOST_TERMS:
        return []

    def by_stems() -> dict[tuple[str, ...], list[BestBet]]:
        table: dict[tuple[str, ...], list[BestBet]] = {}
        for _, each in sorted(entries.items()):
            table.setdefault(stems_of(each.query), []).append(each)
        return table

    table = snapshot.remember(BestBet, by_stems)
    return [each for _, stems in runs_of(words) for each in table.get(stems, ())]


def _term(text: str) -> str:
    if not split_words(text) or len(text) > _LONGEST_TERM:
        raise UsageError(f"A term needs a word, and may have {_LONGEST_TERM} characters.")
    return " ".join(text.split())


def _key(value: object) -> str:
    return f"{fingerprint(repr(value)):x}"


def _read(workspace: Store, kind: str, type_: type[T]) -> list[T]:
    with workspace.catalog.connect() as connection:
        return [msgspec.json.decode(each, type=type_) for each in read_entries(connection, kind).values()]


def _add(workspace: Store, kind: str, key: str, value: object) -> None:
    with workspace.catalog.begin() as connection:
        if len(read_entries(connection, kind).keys() - {key}) >= MOST_ENTRIES:
            raise UsageError(f"There may be {MOST_ENTRIES:,} of these. Delete one first.")
        write_entry(connection, kind, key, value)


def _delete(workspace: Store, kind: str, key: str) -> bool:
    with workspace.catalog.begin() as connection:
        if known := key in read_entries(connection, kind):
            write_entry(connection, kind, key, None)
        return known
