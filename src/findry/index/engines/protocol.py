"""What Findry asks of a text index. It holds tokens and numbers only, and can be rebuilt from the catalog."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from findry.index.arrays import Floats, Ints

T = TypeVar("T")
IndexKind = Literal["documents", "anchors"]
"""Anchor text is kept apart, so that it does not distort the statistics of documents."""

TEXT_FIELDS: dict[IndexKind, tuple[str, ...]] = {
    "documents": ("body", "title", "headings", "labels", "url", "description", "subject", "quoted"),
    "anchors": ("anchor",),
}
"""Scored by BM25, with positions."""
SET_FIELDS = ("forms", "tags")
"""Only presence is kept."""
K1, B = 1.2, 0.75


class IndexEntry(NamedTuple):
    key: int
    subject: int
    """What a match returns: a document's id, or the address that anchor text points to."""
    rule: int
    date: int | None
    fields: Mapping[str, bytes]
    """Tokens in UTF-8, separated by spaces."""
    term_vector: bytes | memoryview = b""
    """Stored, and given back as it is."""


class Term(Struct, frozen=True):
    """Scores as in BM25, with `weight` for the rarity. The engine's own would depend on hidden entries."""

    field: str
    token: str
    weight: float = 1.0


class Phrase(Struct, frozen=True):
    field: str
    tokens: tuple[str, ...]
    weight: float = 1.0


class Prefix(Struct, frozen=True):
    """Matches any token that starts so, with a score of 1."""

    field: str
    start: str


class DateRange(Struct, frozen=True):
    start: int | None
    end: int | None
    """Not included."""


class Rules(Struct, frozen=True):
    """Entries under one of these rules."""

    ids: tuple[int, ...]


class AnyOf(Struct, frozen=True, cache_hash=True):
    """Scores add up. With no clauses, it matches nothing."""

    clauses: tuple["Clause", ...]


class AllOf(Struct, frozen=True, cache_hash=True):
    """Matches what all its clauses match. Only `scored` adds to the score. With no clauses, it matches everything."""

    scored: tuple["Clause", ...] = ()
    required: tuple["Clause", ...] = ()
    excluded: tuple["Clause", ...] = ()


class Constant(Struct, frozen=True):
    clause: "Clause"
    score: float


Clause = Term | Phrase | Prefix | DateRange | Rules | AnyOf | AllOf | Constant
NOTHING = AnyOf(())
EVERYTHING = AllOf()


class RuleIds(tuple[int, ...]):
    """Engines look a viewer's rules up for every read, and there may be a hundred thousand."""

    @cached_property
    def _hash(self) -> int:
        return tuple.__hash__(self)

    def __hash__(self) -> int:
        return self._hash


class Scope(NamedTuple):
    """The entries that a read may see."""

    rules: tuple[int, ...] | None
    """None for all of them."""
    without: tuple[int, ...] = ()
    """Subjects to leave out."""
    among: Sequence[int] | None = None
    """If given, only these subjects."""


class Ranked(NamedTuple):
    subjects: Ints
    scores: Floats


class Reader(Protocol):
    """One commit of one index, which does not change. Any number of threads may use it."""

    is_partial: bool
    """Whether any answer so far has lacked a part of the index, as when a shard is down."""

    @property
    def size(self) -> int: ...

    def may_have(self, field: str, token: str) -> bool:
        """Tell at once whether a token is worth asking for. Hidden entries count, so no answer may depend on it."""

    def batched(self) -> AbstractContextManager[None]:
        """Within this, a remote engine sends together all reads that `start` has begun, and repeats none."""

    def start(self, read: Callable[[], T]) -> Callable[[], T]:
        """Return a function that gives the outcome of `read`. Call it once or never, and before the batch ends.

        A remote engine begins `read` now and lets it wait beside others, so it must hold no lock while it asks. That
        rules out `functools.cached_property` in Python 3.11. The embedded engine leaves it until it is wanted.
        """

    def top(self, clauses: Sequence[Clause], depth: int, scope: Scope) -> list[Ranked]:
        """Return each clause's best matches, best first."""

    def term_vectors(self, clause: Clause, depth: int, scope: Scope) -> list[tuple[int, bytes | memoryview]]:
        """Return the subject and the term vector of each of the best matches, in no order."""

    def newest(self, clause: Clause, depth: int, scope: Scope) -> Ints: ...

    def count(self, clause: Clause, scope: Scope) -> int: ...

    def counts(self, clauses: Sequence[Clause], scope: Scope, within: Clause = EVERYTHING) -> list[int]:
        """Count, for each clause, those of the matches of `within` that it matches too."""

    def scan(self, clause: Clause, scope: Scope) -> Ints:
        """The subject of every match, in no order."""

    def scans(self, clauses: Sequence[Clause], scope: Scope) -> list[Ints]:
        """The same for many clauses. It suits a scope of few entries."""

    def terms(self, field: str, start: str, clause: Clause, scope: Scope, limit: int) -> list[tuple[str, int]]:
        """Tokens of a set field that start so, each with the number of matches that hold it, most frequent first."""


class Writer(Protocol):
    """Changes apply in order, and all at once at `commit`."""

    def add(self, entry: IndexEntry) -> None: ...

    def delete(self, keys: Iterable[int]) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None:
        """Drop whatever is not committed."""


class Engine(Protocol):
    """An index has a name, so that a rebuild can fill a new one while the old one serves."""

    def reader(self, index: str | None, kind: IndexKind) -> Reader:
        """Open an index for reading, or an empty one if none is named."""

    def writer(self, index: str, kind: IndexKind) -> Writer: ...

    def keep_only(self, index: str) -> None: ...


def encoded(token: str) -> bytes:
    return token.encode(errors="replace")


def any_of(clauses: Iterable[Clause]) -> Clause:
    """Flattened, because engines are quickest with a plain list of terms."""
    flat = tuple(each for clause in clauses for each in (clause.clauses if type(clause) is AnyOf else [clause]))
    return flat[0] if len(flat) == 1 else AnyOf(flat)


def all_of(clauses: Iterable[Clause]) -> Clause:
    scored = tuple(clauses)
    return NOTHING if NOTHING in scored else scored[0] if len(scored) == 1 else AllOf(scored)
