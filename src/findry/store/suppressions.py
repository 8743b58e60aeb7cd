"""What must not be shown, or not even kept. A suppression holds names, so it covers what is indexed later too."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from typing import Literal
from unicodedata import normalize
from urllib.parse import unquote

import msgspec
from ahocorasick_rs import AhoCorasick
from msgspec.structs import replace
from sqlalchemy import Connection

from findry.model import INDEX_PAGE, Document
from findry.store.database import advance_generation
from findry.store.entries import read_entries, write_entry

KIND = "suppression"
PURGED = "it was purged by an administrator"
_SCHEME = re.compile(r"^(?:https?|file)://", re.IGNORECASE)
_FOLDER_PAGE = re.compile(f"{INDEX_PAGE}$")


class Suppression(msgspec.Struct, frozen=True):
    target: str
    """An id, URL or path, which covers all below it; or a pattern with `*`."""
    source: str = ""
    """Empty for every source."""
    purge: Literal["", "pending", "done"] = ""
    by: str = ""
    """Empty for the owner."""
    time: int = 0
    aliases: frozenset[tuple[str, str]] = frozenset()
    """Each is a source, and the id there of a file or folder that it was followed to. The empty id is all of it.

    They may name what its author must not know of.
    """
    is_followed: bool = False
    """Whether a sync has noted all the items that it covers: see `store.sightings`."""


def read_suppressions(connection: Connection) -> dict[str, Suppression]:
    return {key: msgspec.json.decode(value, type=Suppression) for key, value in read_entries(connection, KIND).items()}


def add_aliases(connection: Connection, aliases: Sequence[tuple[str, str, str]]) -> None:
    """Add each source and id to the suppression with that key. A purge is due again, for whatever was fetched."""
    # The write lock comes first, so that a suppression which is lifted meanwhile stays so.
    advance_generation(connection)
    for key, each in read_suppressions(connection).items():
        if new := {(source, plain_name(name)) for its, source, name in aliases if its == key} - each.aliases:
            followed = replace(each, aliases=each.aliases | new, purge="pending" if each.purge else "")
            write_entry(connection, KIND, key, followed)


class SuppressionMatcher:
    """Tells what some suppressions cover. With no source, a name is held against all of them."""

    def __init__(self, suppressions: Iterable[Suppression]) -> None:
        suppressions = list(suppressions)
        self._all = [
            (each.source, re.compile("|".join(target_patterns(each.target)), re.DOTALL)) for each in suppressions
        ]
        # A name must hold a target's longest literal part, so few patterns are ever tried on it.
        literals = [_longest_literal(each.target) for each in suppressions]
        self._with_literal = [each for each, literal in zip(self._all, literals, strict=True) if literal]
        self._without_literal = [each for each, literal in zip(self._all, literals, strict=True) if not literal]
        self._literals = AhoCorasick(filter(None, literals))
        self._aliases: dict[str | None, set[str]] = {}
        for source, name in (alias for each in suppressions for alias in each.aliases):
            self._aliases.setdefault(source, set()).add(name)

    def __bool__(self) -> bool:
        return bool(self._all)

    def holds(self, source: str | None, *names: str) -> bool:
        if (aliases := self._aliases.get(source)) and any(_is_below(each, aliases) for each in names if each):
            return True
        return any(
            (source is None or its in ("", source)) and pattern.match(name)
            for name in map(plain_name, filter(None, names))
            for its, pattern in self._candidates(name)
        )

    def _candidates(self, name: str) -> list[tuple[str, re.Pattern[str]]]:
        found = self._literals.find_matches_as_indexes(_caseless(name), overlapping=True)
        return [*self._without_literal, *(self._with_literal[each] for each in {number for number, _, _ in found})]

    def holds_document(self, source: str, document: Document) -> bool:
        return self.holds(source, document.id, document.url, document.group)


def _is_below(name: str, folders: set[str]) -> bool:
    name = plain_name(name)
    while name and name not in folders:
        name = name.rpartition("/")[0]
    return name in folders


def plain_name(name: str) -> str:
    """Normalise a name, so that a URL as shown equals the stored one, and a path equals its file URL."""
    if "://" in name:
        name = unquote(_SCHEME.sub("", name))
    return name if name.isascii() else normalize("NFC", name)


def _caseless(text: str) -> str:
    """Fold case as widely as a pattern that ignores case does, which takes four kinds of i as equal."""
    return text.replace("İ", "i").upper().casefold().encode(errors="replace").decode()


def _plain_target(target: str) -> str:
    # A result's link opens at a passage, and that is the link that people copy.
    return plain_name(target.partition("#")[0] if _SCHEME.match(target) else target)


def _longest_literal(target: str) -> str:
    return _caseless(max(_FOLDER_PAGE.sub("", _plain_target(target)).rstrip("/").split("*"), key=len))


def target_patterns(target: str) -> list[str]:
    plain = _plain_target(target)
    if "*" in plain:
        # Only `*` is special, since names hold brackets and URLs hold question marks.
        glob = re.sub(r"[\[?]", r"[\g<0>]", plain.rstrip("/"))
        starts = [""] if _SCHEME.match(target) or glob.startswith("/") else ["", "*/"]
        return [f"(?i:{translate(start + glob + end)})" for start in starts for end in ("", "/*")]
    if _FOLDER_PAGE.search(plain) and _SCHEME.match(target):
        return [re.escape(_FOLDER_PAGE.sub("", plain)) + rf"(?:/|{INDEX_PAGE})?(?:[?#]|\Z)"]
    return [re.escape(plain.rstrip("/")) + r"(?:[/?#]|\Z)"]
