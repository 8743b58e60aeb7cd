"""Everyday words for what handbooks call by other names, such as `vacation` for `annual leave`."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from findry.search.visibility.visible import Visible
from findry.text.syntax import Alternative, Query
from findry.text.words import form, split_words

_FILE = Path(__file__).with_name("thesaurus.txt")
_LONGEST_TERM, _MOST_WORDINGS = 5, 4
_RARE, _SHARE = 5, 0.5


def other_wordings(visible: Visible, query: Query) -> Iterator[Alternative]:
    """Yield the wordings that readable documents prefer, for each term that they hardly use."""

    def counts(*wordings: Sequence[str]) -> list[int]:
        return visible.counts([visible.words.unscored_phrase("body", each) for each in wordings])

    def preferred(term: tuple[tuple[str, ...], list[str]]) -> list[Alternative]:
        typed, others = term
        theirs = visible.snapshot.documents.start(lambda: counts(*map(split_words, others)))
        if (own := counts(typed)[0]) > _RARE:
            return []
        commonest = sorted(zip(theirs(), others, strict=True), reverse=True)
        return [Alternative(typed, other, _SHARE) for count, other in commonest[:_MOST_WORDINGS] if count > own]

    for found in visible.each(preferred, _terms_in(query.words)):
        yield from found


def _terms_in(words: Sequence[str]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Yield the longest term at each place, so that `sick leave` is not taken for any leave."""
    start = 0
    while start < len(words):
        runs = (tuple(words[start:end]) for end in range(min(start + _LONGEST_TERM, len(words)), start, -1))
        if typed := next((run for run in runs if _key(run) in _table()), ()):
            yield typed, _table()[_key(typed)]
        start += len(typed) or 1


def _key(words: Sequence[str]) -> str:
    """Stems would be too coarse, as `leaving` is no `leave`."""
    return " ".join(map(form, words)).removesuffix("s")


@cache
def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for line in _FILE.read_text().splitlines():
        left, _, right = (each.split(",") for each in line.partition("#")[0].partition("->"))
        for term in filter(None, map(str.strip, left)):
            others = table.setdefault(_key(split_words(term)), [])
            others += [each for each in map(str.strip, right if right[0] else left) if each not in (term, *others)]
    return table
