"""Showing a document's best passage in a few lines."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from findry.index.derived import term_vector_of
from findry.model import Document, Section
from findry.search.highlighting import Highlighter, Span
from findry.search.ranking.terms import Terms
from findry.search.ranking.texts import Place, Texts
from findry.text.blocks import block_at, blocks_from, blocks_of, text_of
from findry.text.syntax import is_stop_word
from findry.text.words import ENGLISH, LATIN_STEMMERS, split_words, stem

_LENGTH = 240
_LEAD, _TAIL = 70, 30
_OPENING_BLOCKS, _OPENING_LENGTH = 4, 60
_MOST_BLOCKS = 100
_BOILERPLATE_LENGTH, _BOILERPLATE_HOLDERS = 40, 3
_RULES = re.compile(r"[-_=.*][-_=.*]{4,}")  # Python skips quickly to a first character that stands alone.
_BETWEEN = " · "
_QUOTE_MARKS = re.compile(r"^[> ]+", re.MULTILINE)
_SENTENCE_END = re.compile(rf"[.!?]\s+|。|{_BETWEEN}")
_ENDS_A_SENTENCE = tuple(".!?:;,。！？")


class Snippet(NamedTuple):
    text: str
    marks: list[Span]
    section: Section | None
    start: int = -1
    """Where its passage starts in the document's text, or -1 if no passage has the query's words."""


def find_snippet(document: Document, highlighter: Highlighter) -> Snippet:
    """Find and show the best passage of a document whose term vector is not at hand."""
    languages = tuple({ENGLISH, document.language} & LATIN_STEMMERS.keys())
    terms = Terms(highlighter.query, highlighter.weights, languages)
    return snippet_at(document, Texts([term_vector_of(document)], terms).best_places([0])[0], highlighter)


def opening_place(document: Document, highlighter: Highlighter) -> Place | None:
    """Return the first paragraph of a document that the query names, as "pension" names "Pension scheme".

    All of such a document is about the query, and its opening says more than the passage that repeats the words most.
    """
    if document.mail or document.segment or not document.blocks:
        return None
    # A question has words that the title lacks, and wants its own passage.
    typed, (stems, keywords) = highlighter.query.words, _title_words(document.title)
    if not typed or 2 * len(highlighter.weights) < keywords or not stems.issuperset(map(_english_stem, typed)):
        return None
    for index, block in enumerate(document.blocks[:_OPENING_BLOCKS]):
        if block.kind in ("paragraph", "item") and len(text_of(document, document.blocks, index)) >= _OPENING_LENGTH:
            # A place so short is shown from its start, with what follows it.
            return Place(block.start, block.start + _OPENING_LENGTH, block.start)
    return None


@lru_cache(maxsize=4096)
def _english_stem(word: str) -> str:
    return stem(word.lower(), ENGLISH)


def _title_words(title: str) -> tuple[set[str], int]:
    """Return the stems of a title, and how many of its words are no stop words."""
    words = split_words(title.lower())
    return set(map(_english_stem, words)), len(words) - sum(map(is_stop_word, words))


def snippet_at(
    document: Document, place: Place | None, highlighter: Highlighter, others: Sequence[str] = ()
) -> Snippet:
    """Show the passage at this place. With none, show whatever else has the words, or else how the text begins.

    `others` are the texts of the results beside it. A paragraph that several of them have too is left out.
    """
    if not place:
        shown = _without_passage(document, highlighter, others)
        return Snippet(shown, highlighter.marks(shown, document.language), None)
    index = bisect_right(document.sections, place.start, key=attrgetter("start"))
    shown = _shown(document, place, highlighter, others)
    marks = highlighter.marks(shown, document.language)
    # Where only boilerplate has the words, it is why the document was found.
    if others and not marks and not highlighter.marks(document.title, document.language):
        return snippet_at(document, place, highlighter)
    return Snippet(shown, marks, document.sections[index - 1] if index else None, place.start)


def _without_passage(document: Document, highlighter: Highlighter, others: Sequence[str]) -> str:
    values = _BETWEEN.join(f"{name}: {', '.join(each)}" for name, each in document.fields.items())
    quoted = _QUOTE_MARKS.sub("", document.mail.quoted) if document.mail else ""
    if highlighter.marks(values[:_LENGTH], document.language):
        return _window(values, document, highlighter)
    if highlighter.marks(quoted, document.language):
        return "Quoted: " + _window(" ".join(quoted.split()), document, highlighter)
    opening = document.description or _shown(document, Place(0, _LENGTH, 0), highlighter, others) or values
    return _window(" ".join(opening.split()), document, highlighter)


def _shown(document: Document, place: Place, highlighter: Highlighter, others: Sequence[str]) -> str:
    text, following = document.text, blocks_from(document, place.start)
    if not (block := next(following, None)):
        return ""
    if block.kind == "row":
        blocks = blocks_of(document)
        first, above = block_at(blocks, place.start), block_at(blocks, place.above)
        if blocks[above].kind == "header":
            cells, names = (text_of(document, blocks, each).split("\t") for each in (first, above))
            return _window(_row(cells, names, document, highlighter), document, highlighter)
    # A heading alone says little, so the text under it follows.
    end = place.end + _LENGTH * (block.kind in ("heading", "header") or place.end - place.start < _LEAD)
    end = place.end if block.kind == "row" else end
    shown = ""
    for _ in range(_MOST_BLOCKS):
        if not block or block.start >= end:
            break
        start, is_row, block = block.start, block.kind == "row", next(following, None)
        stop = block.start if block else len(text)
        if stop - start >= _BOILERPLATE_LENGTH and _is_boilerplate(text[start : min(stop, start + _LENGTH)], others):
            # What follows takes its place.
            end += (stop - start) * (len(shown) < _LEAD)
            continue
        line = text[max(start, place.start) : min(stop, end + _LENGTH)]
        line = _BETWEEN.join(filter(None, map(_tidy, line.split("\t")))) if is_row else _tidy(line)
        if shown and line:
            shown += (" " if shown.endswith(_ENDS_A_SENTENCE) else _BETWEEN) + line
        # The title is shown above it anyway.
        elif line and not (block and f"{document.title} ".startswith(f"{line} ")):
            shown = line
    return _window(shown, document, highlighter, place.end - place.start)


def _is_boilerplate(paragraph: str, others: Sequence[str]) -> bool:
    paragraph, spare = paragraph.strip(), len(others) - _BOILERPLATE_HOLDERS
    if spare < 0 or len(paragraph) < _BOILERPLATE_LENGTH:
        return False
    for each in others:
        spare -= paragraph not in each
        if spare < 0:
            return False
    return True


def _tidy(text: str) -> str:
    return " ".join(_RULES.sub(" ", text).split())


def _row(cells: list[str], names: list[str], document: Document, highlighter: Highlighter) -> str:
    """Give each cell its column's name. A wide row keeps its first cell and those with the query's words."""
    names = [*map(_tidy, names), *[""] * len(cells)]
    named = [
        f"{name}: {_tidy(cell)}" if name else _tidy(cell) for name, cell in zip(names, cells, strict=False) if cell
    ]
    if sum(map(len, named)) > _LENGTH:
        named[1:] = sorted(named[1:], key=lambda each: not highlighter.marks(each, document.language))
    return _BETWEEN.join(named)


def densest(marks: list[tuple[int, str, float]]) -> tuple[int, int]:
    """Return where the first and the last word start in the earliest short stretch with most of the query."""
    best, most, distinct = (0, 0), -1.0, len({each[1:] for each in marks})
    for index, (first, _, _) in enumerate(marks):
        words: dict[str, tuple[int, float]] = {}
        for at, word, weight in marks[index : bisect_left(marks, (first + _LENGTH - _LEAD,))]:
            words.setdefault(word, (at, weight))
        if (worth := round(sum(weight for _, weight in words.values()), 6)) > most:
            best, most = (first, max(at for at, _ in words.values())), worth
        if len(words) == distinct:
            break
    return best


def _window(text: str, document: Document, highlighter: Highlighter, within: int | None = None) -> str:
    """Cut out the stretch with most of the query's words, from the start of a sentence if that is near."""
    start, is_abrupt = 0, False
    if len(text) > _LENGTH and (found := highlighter.weighted_marks(text[:within], document.language)):
        first, last = densest(found)
        earliest = min(first - _LEAD, last + _TAIL - _LENGTH)
        breaks = [match.end() for match in _SENTENCE_END.finditer(text, max(earliest - 1, 0), first)]
        if breaks:
            start = breaks[-1]
        elif earliest > 0:
            start, is_abrupt = max(min(first - _LEAD, len(text) - _LENGTH), 0), True
            start = max(start, text.find(" ", start, first) + 1)
    shown = text[start : start + _LENGTH]
    if start + _LENGTH < len(text):
        shown = (shown[: shown.rfind(" ")] if " " in shown[_LENGTH // 2 :] else shown).rstrip(_BETWEEN) + " …"
    return "… " * is_abrupt + shown
