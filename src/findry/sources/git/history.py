"""Commits, and the people whom they credit."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from findry.extract.decoding import decode
from findry.model import Contributor, Role
from findry.sources.exclusion import excluded_by
from findry.sources.git.clone import Clone

MOST_PATHS = 200
"""File names kept for a commit."""

_ROLES: dict[str, Role] = {
    "co-authored-by": "author",
    "co-developed-by": "author",
    "reviewed-by": "reviewer",
    "acked-by": "reviewer",
    "approved-by": "reviewer",
}
_CREDIT = re.compile(r"^([A-Za-z-]+-by): *([^<\n]*)(?:<([^>\n]*)>)?.*\n?", re.IGNORECASE | re.MULTILINE)
# No path is empty, so an empty entry marks the start of a commit.
_FORMAT = "--format=%x00%H %P%n%at%n%aN%n%aE%n%B"
_PLAIN = "--no-show-signature", "--no-notes", "--no-renames", "--no-color", "--encoding=UTF-8", "--root"


@dataclass
class Commit:
    name: str
    date: int | None
    author: Contributor
    message: str
    merged: str = ""
    """For a merge, the last commit of the branch that it brings in."""
    paths: list[bytes] = field(default_factory=list)

    @property
    def is_bare_merge(self) -> bool:
        """Whether it is a merge with only the message that Git wrote."""
        return not self.paths and self.message.startswith("Merge ") and "\n" not in self.message.strip()

    def record(self, exclude: Sequence[str]) -> dict[str, Any]:
        files = [*islice((path for path in map(shown, self.paths) if not excluded_by(exclude, path)), MOST_PATHS)]
        people = [self.author]
        for trailer, name, address in _CREDIT.findall(self.message):
            if role := _ROLES.get(trailer.lower()):
                people.append(Contributor(name.strip().strip('"'), address.strip(), role))
        subject, _, body = _CREDIT.sub("", self.message).strip().partition("\n")
        return {
            "type": "commit",
            "title": subject,
            "text": body.strip(),
            "date": self.date,
            "part_of": self.merged or None,
            "people": [
                {"name": each.name, "address": each.address, "role": each.role}
                for each in dict.fromkeys(people)
                if each.name or each.address
            ],
            "fields": {"commit": [self.name, self.name[:7]], "file": files},
        }


def commits(clone: Clone, *span: str) -> Generator[Commit]:
    """Yield the commits in a range, newest first. A merge changes no paths of its own."""
    commit = None
    with closing(clone.entries("log", "-z", "--name-only", *_PLAIN, _FORMAT, *span, "--")) as entries:
        for entry in entries:
            if entry and commit:
                commit.paths.append(entry if commit.paths else entry.removeprefix(b"\n"))
                continue
            if commit:
                yield commit
            names, date, author, address, message = decode(next(entries)).split("\n", 4)
            name, *parents = names.split()
            moment = int(date) if date.isdecimal() else None
            commit = Commit(name, moment, Contributor(author, address), message, "".join(parents[1:2]))
    if commit:
        yield commit


class LastChanges:
    """Who last changed each file, and when. History is read only as far back as a question needs."""

    def __init__(self, clone: Clone, tip: str) -> None:
        self._commits = commits(clone, tip)
        self._known: dict[str, tuple[int | None, Contributor]] = {}

    def of(self, path: str) -> tuple[int | None, Contributor] | None:
        while path not in self._known and (commit := next(self._commits, None)):
            change = commit.date, commit.author
            for each in commit.paths:
                self._known.setdefault(shown(each), change)
        return self._known.get(path)

    def close(self) -> None:
        self._commits.close()


def shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
