"""What lets someone read a document or stops them, in plain words."""

import os
from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from findry.access import posix
from findry.access.rules import EVERYONE, OPEN, SIGNED_IN, AccessList, Rule, deciding_entry
from findry.access.viewers import describe_principal
from findry.settings import SourceEntry

_NAMED = 5
_ROOT = posix.user_principal(0)


def deciding_reason(rule: Rule, principals: Set[str], entry: SourceEntry, url: str) -> str:
    """Name the entry of a document's rule that decides for these principals, and the folder that it comes from."""
    if (refusal := rule.refusal(principals)) is None:
        deciding = (deciding_entry(entries, principals) for entries in rule.lists)
        names = [each[1] for each in deciding if each and each[1] not in (EVERYONE, SIGNED_IN)]
        return f"it is open to {_listed(names or [SIGNED_IN if rule.lists else EVERYONE])}"
    if entry.staged:
        return "its source is staged, so only the owner finds it until it is made live"
    if (readers := entry.rule_over(OPEN).refusal(principals)) is not None:
        logins = [each.removeprefix("user:") for allow, each in readers if allow and each.startswith("user:")]
        hints = (f"; to admit the group {each}, write group:{each}" for each in logins if f"group:{each}" in principals)
        return _closed("its source", readers, principals) + next(hints, "")
    if entry.kind == "folder" and (folder := _closed_folder(url, principals)):
        return _closed(f"the folder {folder[0]}", folder[1], principals)
    return _closed("it", refusal, principals)


def _closed(subject: str, entries: AccessList, principals: Set[str]) -> str:
    if (entry := deciding_entry(entries, principals)) and entry[1] != EVERYONE:
        return f"{subject} is closed to {_listed([entry[1]])}"
    allowed = [principal for allow, principal in entries if allow]
    if not allowed:
        return f"{subject} has no readers, so only the owner may read it"
    # Root passes every folder, so naming it says nothing.
    return f"{subject} is open only to {_listed([each for each in allowed if each != _ROOT] or allowed)}"


def _closed_folder(url: str, principals: Set[str]) -> tuple[Path, AccessList] | None:
    """Return the first folder on the way to a file that refuses. Stored rules do not say where they came from."""
    with suppress(OSError):
        for folder in reversed(Path(os.fsdecode(unquote_to_bytes(url.removeprefix("file://")))).parents):
            rule = posix.rule_for(bytes(folder), os.stat(folder), posix.TRAVERSE, OPEN)
            if (refusal := rule.refusal(principals)) is not None:
                return folder, refusal
    return None


def _listed(principals: Iterable[str]) -> str:
    names = list(dict.fromkeys(map(_in_words, principals)))
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _in_words(principal: str) -> str:
    kind, _, name = principal.removeprefix("posix:").partition(":")
    if (described := describe_principal(principal)) != principal:
        return f"the {described.partition(' (')[0]}" if name else described
    words = {"user": "the user", "group": "the group", "uid": "user", "gid": "group"}
    return f"{words[kind]} {name}" if kind in words else principal
