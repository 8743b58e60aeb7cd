"""A company's documents in any number, recombined from the real text of a smaller corpus."""

import gzip
import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from findry.text.syntax import is_stop_word

FILE_RECORDS = 1000
GROUPS = [f"g{number}" for number in range(2000)]
MEMBER_OF = GROUPS[:-1:10]
"""The 200 groups of the usual viewer, who may read about a sixth."""
NARROW = GROUPS[-1:]
"""The group of a viewer who may read one document in a thousand."""
_PEOPLE, _SHARED_RULES, _PROJECTS = 20_000, 4000, 5000
_TYPES = ["page"] * 4 + ["ticket"] * 3 + ["report", "memo", "minutes"]
_QUERY_LENGTHS = [1] * 5 + [2] * 8 + [3] * 4 + [4, 5, 6]
_DRAWS_FOR_EACH = 100
_SENTENCE = re.compile(r"[A-Z][a-z]*(?: [A-Za-z]+){6,14}(?=\.)")
_FIRST_DAY = date(2016, 1, 1)

Record = dict[str, Any]


class Corpus:
    """The same source always gives the same records, and a smaller collection is the start of a larger one."""

    def __init__(self, source: Path) -> None:
        with (gzip.open if source.suffix == ".gz" else open)(source, "rb") as lines:
            records = [msgspec.json.decode(line) for line in lines if line.strip()]
        self._real = [(each["title"], each["text"]) for each in records if each.get("title") and each.get("text")]

    def write(self, folder: Path, size: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(size // FILE_RECORDS):
            self.write_file(folder, number, list(self.records(number)))

    @staticmethod
    def write_file(folder: Path, number: int, records: list[Record]) -> None:
        (folder / f"{number:05}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))

    def records(self, file: int) -> Iterator[Record]:
        """One in twenty is a copy of the one before it, and half of those are edited."""
        random, title, text = Random(file), "", ""
        for number in range(file * FILE_RECORDS, (file + 1) * FILE_RECORDS):
            if not text or random.random() > 0.05:
                title = self._title(number)
                text = f"{self._own(number)[1]}\n\n{random.choice(self._real)[1]}\n\nReference {number}."
            elif random.random() < 0.5:
                text += " Reviewed again."
            targets = {int(number * random.random() ** 3) for _ in range(random.randrange(5))}
            yield {
                "_id": str(number),
                "url": _url(number),
                "title": title,
                "text": text,
                "type": random.choice(_TYPES),
                "authors": [f"person{int(_PEOPLE * random.random() ** 3)}@example.org"],
                "date": str(_FIRST_DAY + timedelta(random.randrange(3650))),
                "links": [{"url": _url(each), "text": self._anchor(each, random)} for each in sorted(targets)],
                "readers": _readers(number, random),
            }

    def queries(self, count: int) -> list[str]:
        """Distinct runs of one to six words from titles, so that common words are asked for most."""
        random = Random(0)

        def draw() -> str:
            title = random.choice(self._real)[0].lower()
            words = [each for each in re.findall(r"\w+", title) if not is_stop_word(each)]
            length = random.choice(_QUERY_LENGTHS)
            if len(words) < length:
                return ""
            start = random.randrange(len(words) - length + 1)
            return " ".join(words[start : start + length])

        queries = _distinct(count, draw)
        random.shuffle(queries)
        return queries

    def questions(self, count: int) -> list[str]:
        """Distinct sentences of 7 to 15 plain words from the texts, asked as questions."""
        random = Random(1)

        def draw() -> str:
            sentences = _SENTENCE.findall(" ".join(random.choice(self._real)[1].split()))
            return f"{random.choice(sentences).lower()}?" if sentences else ""

        return _distinct(count, draw)

    def _own(self, number: int) -> tuple[str, str]:
        return self._real[number * 7919 % len(self._real)]

    def _title(self, number: int) -> str:
        return f"{self._own(number)[0]} (P{number % _PROJECTS})"

    def _anchor(self, number: int, random: Random) -> str:
        return " ".join(self._own(number)[0].split()[-random.randint(2, 4) :])


def _distinct(count: int, draw: Callable[[], str]) -> list[str]:
    found: dict[str, None] = {}
    for query in filter(None, (draw() for _ in range(_DRAWS_FOR_EACH * count))):
        found[query] = None
        if len(found) == count:
            return list(found)
    raise SystemExit(f"The corpus gives {len(found):,} distinct queries, and {count:,} are needed. Ask for fewer.")


def _url(number: int) -> str:
    return f"https://site{number % 40}.example.org/{number // FILE_RECORDS}/{number}"


def _readers(number: int, random: Random) -> list[str]:
    """Most documents share a team's rule. Every fifth has a rule of its own, as a file that was shared by hand."""
    team = random.randrange(_SHARED_RULES)
    groups = [GROUPS[team % 1999], *([GROUPS[team * 37 % 1999]] if team % 3 else [])]
    if number % 1000 == 1:
        groups = NARROW
    own = [f"person{number // 5 % _PEOPLE}@example.org"] if number % 5 == 0 else []
    return [f"group:{each}" for each in groups] + own
