"""Copies and revisions, told by shingles.

Groups are made at query time among what one viewer matched, so a hidden document never joins two visible ones.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from findry.index.arrays import Floats, Ints, Mask, fingerprint, spans
from findry.model import Document
from findry.text.text_batch import AnalyzedText

_BINS = 32
SIGNATURE = [
    ("exact", "i8"),
    ("title_key", "u4"),
    ("name_key", "u4"),
    ("revision", "f4"),
    ("numbers", "u4"),
    ("prose", "u4"),
    ("sketch", "u2", (_BINS,)),
]

_RESEMBLANCE = 0.7
# Readers of two formats differ in notes, headers and the order of columns.
_TWINS_RESEMBLANCE = 0.5
_MOST_FORMATS = 6
_SHORTEST_WORDS = 20
_SKETCHED_BYTES = 160_000
_LETTERS = 0xFFFF
"""The half of `prose` that counts the letters of lower-case words. The other half is a hash of capitalised ones."""
# A name may bring a few lower-case letters with it: "van der", "of", "and".
_NAME_PARTICLES = 8
_BIN_SHIFT, _EMPTY_BIN = 27, 2**32
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
_SHINGLE = np.dtype("V16")
_NOT_DIGITS = bytes(range(48)) + bytes(range(58, 256))
_REVISION_MARK = re.compile(
    r"\b(?:(?:v|ver|version|rev|revision)[ .]?\d[\d.]*[a-z]?|copy of|copy|final|draft|old|new|latest|current"
    r"|backup|bak|updated|revised|print|printable)\b|\(\d\)"
)
_REVISION_NUMBER = re.compile(r"\b(?:v|ver|version|rev|revision)[ .]?(\d{1,4})(?:\.(\d{1,3}))?")
_VERSION = re.compile(
    r"(?<![^\W_])(?<!\.)(?:(?:v|version|rev)[ _-]?|(?=\d+\.\d))(\d{1,2})(?:\.(\d{1,3}))?(?!\d)", re.IGNORECASE
)


def signature(document: Document, path: str, analyzed: AnalyzedText) -> tuple[Any, ...]:
    """Compute the values of `SIGNATURE`, but for the sketch. Zero means that there is nothing to compare."""
    identity = f"{document.title} {document.fields}"
    if document.mail:
        identity = f"{document.id} {document.title}"
    elif document.type == "record":
        identity += f"{document.people} {document.date}"
    text = document.text.strip().encode(errors="replace")
    exact = xxh3_64_intdigest(text, fingerprint(identity)) >> 1 if text or document.mail else 0
    if not _may_be_revised(document, analyzed):
        return exact, _without_revision(document.title), 0, 0, 0, 0, 0
    name = path.rpartition("/")[2]
    called = f"{name} {document.title}".lower().replace("_", " ")
    is_marked = _REVISION_MARK.search(called) is not None
    return (
        exact,
        _without_revision(document.title),
        _without_revision(name.rpartition(".")[0] or name) if name and document.type != "record" else 0,
        _revision(called) or version_in(path),
        xxh32_intdigest(analyzed.stems.text.translate(None, _NOT_DIGITS)),
        _prose(analyzed, with_names=not is_marked),
        0,
    )


def _may_be_revised(document: Document, analyzed: AnalyzedText) -> bool:
    return not document.mail and analyzed.length >= _SHORTEST_WORDS


def _prose(analyzed: AnalyzedText, *, with_names: bool) -> int:
    """What calls itself a draft or a version is a revision, whichever names have changed in it."""
    letters = analyzed.letters & _LETTERS
    if not letters or not with_names:
        return letters
    return letters | (analyzed.names % _LETTERS + 1) << 16


@lru_cache(maxsize=256)
def _without_revision(name: str) -> int:
    plain = _REVISION_MARK.sub("", name.lower().replace("_", " "))
    return xxh32_intdigest("".join(filter(str.isalnum, plain)).encode())


def _revision(name: str) -> float:
    """Read the number in a name such as `policy-v3`. It says more than a date that copying may have changed."""
    match = _REVISION_NUMBER.search(name)
    return _number(*match.groups()) if match else 0


@lru_cache(maxsize=16)
def version_in(path: str) -> float:
    """Read the last version number in a path such as `guide/v2/intro.md` or `template-1.2.xlsx`, or return 0."""
    found = _VERSION.findall(path)
    return _number(*found[-1]) if found else 0


def _number(major: str, minor: str | None) -> float:
    return int(major) + int(minor or 0) / 1000


def sketches_of(documents: Sequence[Document], analyzed: Sequence[AnalyzedText]) -> NDArray[np.uint16]:
    """Compute a one-permutation MinHash of each document. All at once, since most are too short to repay a call.

    A shingle is the 16 bytes, about three words, from the start of each word.
    """
    sketches = np.zeros((len(documents), _BINS), np.uint16)
    if not (chosen := np.flatnonzero(list(map(_may_be_revised, documents, analyzed))).tolist()):
        return sketches
    texts = [analyzed[each].stems.text[: _SKETCHED_BYTES + 1] + bytes(17) for each in chosen]
    padded = b"".join(texts)
    starts = (np.frombuffer(padded, np.uint8) == 32).nonzero()[0]
    # One gather of both halves costs far less than two of unaligned integers.
    shingles = np.ndarray(len(padded) - 16, _SHINGLE, padded, 1, (1,))[starts].view(np.uint64)
    mixed = shingles[::2] * _MIXERS[0]
    mixed ^= mixed >> 29
    mixed ^= shingles[1::2]
    mixed *= _MIXERS[1]
    hashes = (mixed >> 32).view(np.int64)
    counts = np.diff(starts.searchsorted(np.cumsum([0, *map(len, texts)])))
    least = np.full((len(texts), _BINS), _EMPTY_BIN)
    np.minimum.at(least.ravel(), np.repeat(np.arange(len(texts)) * _BINS, counts) + (hashes >> _BIN_SHIFT), hashes)
    # An empty bin borrows from the next one, and the last from the first.
    least = np.minimum.accumulate(least[:, ::-1], axis=1)[:, ::-1]
    sketches[chosen] = np.where(least == _EMPTY_BIN, least[:, :1], least)
    return sketches


def equal_pairs(keys: NDArray[Any], usable: Mask) -> tuple[Ints, Ints]:
    """Return pairs that chain together the usable positions with equal keys."""
    order = np.flatnonzero(usable)
    order = order[np.argsort(keys[order], kind="stable")]
    same = keys[order[1:]] == keys[order[:-1]]
    return order[:-1][same], order[1:][same]


def near_pairs(columns: NDArray[np.void], eligible: Mask) -> tuple[Ints, Ints]:
    """Find pairs that are revisions or formats of one document, not two documents filled in on one form."""
    comparable = eligible & (columns["prose"] > 0)
    titles, names = columns["title_key"], columns["name_key"]
    namesakes = np.unique(np.concatenate([*equal_pairs(titles, comparable), *equal_pairs(names, comparable)]))
    if not len(namesakes):
        return namesakes, namesakes
    columns = columns[namesakes]
    left, right = map(np.concatenate, zip(_revisions(columns), _twins(columns), strict=True))
    return namesakes[left], namesakes[right]


def resemblance(one: NDArray[np.void], other: NDArray[np.void]) -> Floats:
    """Estimate the share of their text that the documents of each pair have in common."""
    return (one["sketch"] == other["sketch"]).mean(axis=1)  # type: ignore[no-any-return]


def _twins(columns: NDArray[np.void]) -> tuple[Ints, Ints]:
    """Pair the files of one folder that differ in their endings and little else, whatever their titles."""
    if (columns["type"] == columns["type"][0]).all():
        return np.empty(0, np.int64), np.empty(0, np.int64)
    keys = columns["twin_key"]
    order = np.flatnonzero(keys)[np.argsort(keys[keys != 0], kind="stable")]
    # Not only neighbours, since a file with other content may lie between two twins.
    starts, ends = np.arange(1, len(order) + 1), keys[order].searchsorted(keys[order], "right")
    later, firsts = spans(starts, np.minimum(ends, starts + _MOST_FORMATS))
    left, right = order[firsts], order[later]
    one, other = columns[left], columns[right]
    keep = (one["type"] != other["type"]) & (resemblance(one, other) >= _TWINS_RESEMBLANCE)
    return left[keep], right[keep]


def _revisions(columns: NDArray[np.void]) -> tuple[Ints, Ints]:
    sketches = np.ascontiguousarray(columns["sketch"])
    bands = sketches.view(np.uint64) + columns["title_key"][:, None]
    # Each pass chains only those that could be revisions, so that a run of invoices cannot come between them.
    keys = np.hstack([bands + columns[column][:, None] * _MIXERS[0] for column in ("name_key", "numbers")])
    untitled = columns["title_key"] == _without_revision("")
    if untitled.any() and not untitled.all():
        # A PDF that was made from a document has its file name, but often not its title.
        keys = np.hstack([keys, sketches.view(np.uint64) + columns["name_key"][:, None] * _MIXERS[1]])
    left, right = (each // keys.shape[1] for each in equal_pairs(keys.ravel(), np.ones(keys.size, bool)))
    if not len(left):
        return left, right
    one, other = columns[left], columns[right]
    same_name = (one["name_key"] == other["name_key"]) & (one["name_key"] != 0)
    change = np.abs((one["prose"] & _LETTERS).astype(int) - (other["prose"] & _LETTERS))
    reworded = (one["numbers"] == other["numbers"]) & (change > 0)
    names, other_names = one["prose"] >> 16, other["prose"] >> 16
    filled_in = (names != other_names) & (names > 0) & (other_names > 0) & (change <= _NAME_PARTICLES)
    # A copy that was put away under the same name is an earlier state of the other.
    filled_in &= one["is_shelved"] == other["is_shelved"]
    similar = resemblance(one, other) >= _RESEMBLANCE
    same_title = one["title_key"] == other["title_key"]
    related = np.where(same_title, same_name | reworded, same_name & (untitled[left] | untitled[right]))
    keep = similar & related & ~filled_in
    return left[keep], right[keep]
