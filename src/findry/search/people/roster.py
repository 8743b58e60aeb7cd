"""The people whom one viewer may know of. Nothing hidden has a say in who they are or what they are called."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np

from findry.errors import UsageError
from findry.index.arrays import Floats, Ints, Ragged
from findry.index.census import Census
from findry.index.columns import NO_DATE
from findry.index.lru import LruCache
from findry.index.traces import Part, Signature
from findry.model import Contributor
from findry.search.people.given_names import GIVEN_NAMES
from findry.search.people.identities import Alias, Identity, handle_of, identify
from findry.search.people.lists import Listed, list_state, people_settings, read_list
from findry.search.people.names import Name, parse_name
from findry.search.visibility.folding import threads
from findry.search.visibility.visible import Visible
from findry.store.entries import GROUPS, HIDDEN, OPTED_OUT
from findry.text.words import is_unspaced

if TYPE_CHECKING:
    from findry.search.people.mentions import NameFinder

T = TypeVar("T")
_REMEMBERED_ROSTERS, _REMEMBERED_ALIASES = 32, 200_000
_LONG_LIST, _FEW_KNOWN = 20, 0.1
_YEAR = 365.25 * 86400


class _Identified:
    """Who is who among some aliases, whichever documents they come from."""

    def __init__(self, aliases: Sequence[Alias], groups: Mapping[str, str]) -> None:
        self.people: list[Identity] = identify(aliases, groups)
        numbers = {id(alias): number for number, person in enumerate(self.people) for alias in person.aliases}
        self.numbers = np.array([numbers.get(id(alias), -1) for alias in aliases], np.int64)
        """Each alias's person, or -1."""

    @cached_property
    def finder(self) -> "NameFinder":
        from findry.search.people.mentions import NameFinder

        return NameFinder(self.people)

    @cached_property
    def by_handle(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number, person in enumerate(self.people):
            # A name in a script without spaces is one word, so it has no written forms.
            unspaced = (each.shown for each in person.names if is_unspaced(each.shown))
            addresses = (each.address for each in person.aliases if each.address)
            foreign = (handle_of(each.shown) for each in person.names if person.is_stranger)
            for handle in {handle_of(person.id), *person.handles, *addresses, *unspaced, *foreign}:
                found.setdefault(handle, []).append(number)
        return found


class Roster:
    """The people whom a viewer may know of, numbered by their place in `people`.

    Viewers who may read the same share one roster.
    """

    def __init__(self, visible: Visible, staff: Sequence[Listed]) -> None:
        snapshot = visible.snapshot
        self.census = census = snapshot.collection.census
        credits = census.credits if visible.is_everything else census.credits.take(visible.rows)
        signatures, parts = credits.values["signature"], credits.values["part"]
        aliases = _aliases(census, signatures, parts)
        listed = [alias for entry in staff for alias in _listed_aliases(entry)]
        stated = _stated_names(credits, aliases)
        for names in stated.values():
            if sum(name.words[0] in GIVEN_NAMES for _, name in names) > max(len(names) / 2, 2):
                for alias, _ in names:
                    alias.is_among_people = True
        self.is_foreign = np.zeros(len(snapshot.collection.ids), bool)
        """By row: it lists the people of other organisations."""
        self.is_foreign[visible.rows[_foreign_lists(stated, [*aliases.values(), *listed])]] = True
        if self.is_foreign.any():
            at_home = set(signatures[~self.is_foreign[visible.rows[credits.owners]]].tolist())
            for at, alias in aliases.items():
                alias.is_stranger = at not in at_home and not alias.writes
        self._identified = _identified(visible, [*aliases.values(), *listed])
        self.people = self._identified.people
        self.person_of = np.full(len(census.keys), -1)
        """By signature; -1 for what is no person, or is not readable."""
        self.person_of[list(aliases)] = self._identified.numbers[: len(aliases)]
        hidden = set(snapshot.entries(HIDDEN, bool)).union(*snapshot.entries(OPTED_OUT, list[str]).values())
        self.is_shown = np.array([not hidden or not each.is_among(hidden) for each in self.people], bool)
        people = self.person_of[signatures]
        own = (people >= 0) & (parts <= Part.QUESTION)
        self.work_rows: Ints = visible.rows[credits.owners[own]]
        self.work_people: Ints = people[own]
        """With `work_rows`, everything that anyone wrote, edited or reviewed."""
        self.work_parts: Ints = parts[own]
        self.output: Ints = np.bincount(self.work_people, minlength=len(self.people))
        self._collection, self._rules = snapshot.collection, snapshot.rules
        dates = snapshot.column("date")[visible.rows]
        dated = dates[dates != NO_DATE] if (dates != NO_DATE).any() else np.zeros(1)
        # Age is counted from the collection's own present, which a few wrong dates must not move.
        self._usual_date, self._present = np.quantile(dated, [0.5, 0.995], method="higher")
        self.idle_years: Floats = np.full(len(self.people), np.inf)
        np.minimum.at(self.idle_years, self.work_people, self.ages(self.work_rows))
        in_thread = threads(visible, self.work_rows)
        self.work_places: Ints = np.where(in_thread >= 0, in_thread, self.work_rows)
        """The thread of each piece of work, or its own row."""
        keys = self.work_places * len(self.people) + self.work_people
        self.is_follow_up = np.zeros(len(self._collection.ids), bool)
        """By row: a reply by whoever asked the question of its thread, and so is still asking."""
        replies = np.flatnonzero(self.work_parts == Part.ANSWER)
        self.is_follow_up[self.work_rows[replies]] = np.isin(keys[replies], keys[self.work_parts == Part.QUESTION])
        self._remembered: dict[object, Any] = {}

    def ages(self, rows: Ints) -> Floats:
        """Return each row's age in years. A document with no date is as old as most are."""
        dates = self._collection.columns["date"][rows]
        return np.maximum(self._present - np.where(dates == NO_DATE, self._usual_date, dates), 0) / _YEAR  # type: ignore[no-any-return]

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Cache a value that depends only on what these viewers may read."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]  # type: ignore[no-any-return]

    @property
    def finder(self) -> "NameFinder":
        return self._identified.finder

    def called(self, text: str, *, hidden_too: bool = False) -> list[int]:
        """Find those whose id, address or name this is, the most active first."""
        found = set(self._identified.by_handle.get(handle_of(text), ()))
        if exact := [each for each in found if self.people[each].id == text != self.people[each].name]:
            found = set(exact)
        elif name := parse_name(text):
            found |= self.finder.called(" ".join(name.words)) or self.finder.called(" ".join(name.words[::-1]))
        return sorted(
            (each for each in found if hidden_too or self.is_shown[each]), key=lambda each: (-self.output[each], each)
        )

    @cached_property
    def _by_name_word(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number in np.argsort(-self.output, kind="stable").tolist():
            names = self.people[number].names if self.is_shown[number] else ()
            for word in {word for each in names for word in (each.words[0], each.words[-1]) if len(word) > 1}:
                found.setdefault(word, []).append(number)
        return found

    @cached_property
    def by_title(self) -> dict[str, list[int]]:
        """Those who hold each job title of the staff list."""
        found: dict[str, list[int]] = {}
        for number, person in enumerate(self.people):
            if person.listed and person.listed.title and self.is_shown[number]:
                found.setdefault(person.listed.title, []).append(number)
        return found

    @cached_property
    def domains(self) -> list[str]:
        """The mail domains of everyone's addresses."""
        return sorted({alias.address.partition("@")[2] for each in self.people for alias in each.aliases} - {""})

    def bearing(self, word: str) -> list[int]:
        """Find those whose given name or surname this is, the most active first."""
        return self._by_name_word.get(handle_of(word), [])

    @cached_property
    def _by_signature(self) -> dict[Signature, int]:
        known = np.flatnonzero(self.person_of >= 0).tolist()
        return {self.census.signatures[at]: int(self.person_of[at]) for at in known}

    def signed(self, name: str, address: str) -> int | None:
        """Return the person whom some readable document gives this very name and address, unless they are hidden."""
        person = self._by_signature.get((name, address, False))
        return person if person is not None and self.is_shown[person] else None

    def is_at_home(self, person: int, row: int) -> bool:
        """Tell whether a person is on the staff, or has written in the source that holds this row."""
        if self.people[person].listed:
            return True
        rows = np.append(self.work_rows[self.work_people == person], row)
        sources = self._rules.sources_of(self._collection.columns["rule"][rows])
        return bool((sources[:-1] == sources[-1]).any()) or not self.output[person]

    def one(self, text: str, *, hidden_too: bool = False) -> int:
        found = self.called(text, hidden_too=hidden_too)
        found = [each for each in found if self.people[each].id == text] or found
        if not found:
            raise UsageError(f"Nobody is known as {text}.")
        if len(found) > 1:
            raise UsageError(
                f"{text} could be {' or '.join(self.people[each].id for each in found[:10])}. Give the id."
            )
        return found[0]


def roster_of(visible: Visible) -> Roster:
    staff = people_settings(visible).staff
    key = visible.scope.rules, list_state(visible, staff)
    rosters = visible.snapshot.remember(Roster, lambda: LruCache[Roster](_REMEMBERED_ROSTERS))
    return rosters.recall(key, lambda: Roster(visible, read_list(visible, staff)))


def _identified(visible: Visible, aliases: Sequence[Alias]) -> _Identified:
    """Identify people, unless that was done for these very aliases. Most changes leave them as they were."""
    groups = visible.entries(GROUPS, str)
    key = blake2b(msgspec.msgpack.encode((aliases, groups))).digest()
    known = visible.snapshot.inherit(_Identified, lambda: LruCache[_Identified](_REMEMBERED_ALIASES, _size))
    return known.recall(key, lambda: _Identified(aliases, groups))


def _size(identified: _Identified) -> int:
    return 100 + len(identified.numbers)


def contributors_in(visible: Visible) -> list[Contributor]:
    """List every way in which the readable documents give someone who wrote or received them."""
    census = visible.collection.census
    credits = census.credits.take(visible.rows).values
    named = np.unique(credits["signature"][credits["part"] < Part.MENTION]).tolist()
    return [Contributor(*each) for each in sorted({census.signatures[at][:2] for at in named})]


def _aliases(census: Census, signatures: Ints, parts: Ints) -> dict[int, Alias]:
    def counts(chosen: Ints) -> Ints:
        return np.bincount(chosen, minlength=len(census.keys))

    used = np.flatnonzero(documents := counts(signatures))
    kinds = parts <= Part.QUESTION, parts == Part.MENTION, parts == Part.OWNER
    flags = ((counts(signatures[each])[used] > 0).tolist() for each in kinds)
    aliases = {}
    for at, count, *roles in zip(used.tolist(), _rounded(documents[used]).tolist(), *flags, strict=True):
        name, address, is_key = census.signatures[at]
        aliases[at] = Alias(name, address, (name or address) * is_key, count, *roles)
    return aliases


def _rounded(counts: Ints) -> Ints:
    """Keep each count's three highest bits. They only rank aliases, and one more document then seldom changes any."""
    dropped = np.maximum(np.frexp(counts)[1] - 3, 0)
    return counts >> dropped << dropped  # type: ignore[no-any-return]


def _stated_names(credits: Ragged, aliases: dict[int, Alias]) -> dict[int, list[tuple[Alias, Name]]]:
    """Return the names that each document gives a role, by its position in `credits`."""
    stated, found = np.flatnonzero(credits.values["part"] == Part.OWNER), defaultdict(list)
    owners = credits.offsets.searchsorted(stated, "right") - 1
    for owner, at in zip(owners.tolist(), credits.values["signature"][stated].tolist(), strict=True):
        if name := parse_name(aliases[at].written):
            found[owner].append((aliases[at], name))
    return found


def _foreign_lists(stated: dict[int, list[tuple[Alias, Name]]], aliases: list[Alias]) -> list[int]:
    """Find the documents that name many people in roles, of whom hardly any write here or are on the staff."""
    long = {owner: names for owner, names in stated.items() if len(names) >= _LONG_LIST}
    ours = (each for each in (aliases if long else ()) if each.writes or each.listed)
    known = {name.key for each in ours if (name := parse_name(each.written))}
    return [
        owner
        for owner, names in long.items()
        if known and sum(name.key in known for _, name in names) < _FEW_KNOWN * len(names)
    ]


def _listed_aliases(entry: Listed) -> list[Alias]:
    aliases = [Alias(entry.name, address, listed=entry) for address in entry.addresses or [""]]
    return aliases + [Alias(*(("", each) if "@" in each else (each, "")), listed=entry) for each in entry.aliases]
