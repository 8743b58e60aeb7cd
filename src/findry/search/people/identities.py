"""Which names and addresses are one person.

Links are tried from the surest to the least sure. None may join what an administrator, a staff list or a
record's ids keep apart.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from email.utils import parseaddr
from itertools import combinations

from findry.search.people.given_names import GIVEN_NAMES
from findry.search.people.lists import Listed
from findry.search.people.names import (
    Name,
    account_in,
    is_impersonal_name,
    is_reachable,
    is_role_address,
    login_in,
    name_in_address,
    parse_name,
)
from findry.search.people.typos import intended_addresses, unmasked
from findry.text.words import fold

_SHARED_BY = 3
"""So many different family names on one address show that it is a list's or a program's."""


@dataclass(slots=True)
class Alias:
    """One way in which someone is written, with what the readable documents say of it."""

    written: str
    address: str
    key: str = ""
    """The id that a record gave."""
    documents: int = 0
    writes: bool = False
    is_mentioned: bool = False
    has_role: bool = False
    is_among_people: bool = False
    """A document names it in a role, and most others that it names so have a well-known given name."""
    is_stranger: bool = False
    """Only lists of another organisation's people have it, so its name alone joins it to nobody here."""
    listed: Listed | None = None
    name: Name | None = None
    is_borrowed: bool = False
    """It came with a shared address, so it is a person only if that name is known otherwise."""

    @property
    def handle(self) -> str:
        """What an administrator's corrections are stored under."""
        return handle_of(self.key or self.address or (self.name.shown if self.name else self.written))


@dataclass(slots=True)
class Identity:
    id: str
    name: str
    aliases: list[Alias]
    """The most used first."""
    listed: Listed | None

    @property
    def addresses(self) -> list[str]:
        """The addresses that reach them, without those that are only someone else's typing mistake."""
        reachable = [each for each in self.aliases if each.address and is_reachable(each.address)]
        sure = [each.address for each in reachable if each.writes or each.listed]
        return list(dict.fromkeys(sure or [each.address for each in reachable[:1]]))

    @property
    def is_stranger(self) -> bool:
        return all(each.is_stranger for each in self.aliases)

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(each.name for each in self.aliases if each.name))

    @property
    def handles(self) -> list[str]:
        login = [handle_of(self.listed.id)] if self.listed else []
        return list(dict.fromkeys([*(each.handle for each in self.aliases), *login]))

    def is_among(self, handles: Set[str]) -> bool:
        """Tell whether one of these names them. An address does so even where a record gave them an id of its own."""
        return not handles.isdisjoint([*self.handles, *(handle_of(each.address) for each in self.aliases if each.key)])


def handle_of(text: str) -> str:
    return " ".join(fold(text).split())


@dataclass
class _Clusters:
    aliases: Sequence[Alias]
    marks: list[dict[str, object]]
    """What tells a cluster from others: two with different values under one key never join."""
    parents: list[int] = field(init=False)

    def __post_init__(self) -> None:
        self.parents = list(range(len(self.aliases)))

    def root(self, at: int) -> int:
        while self.parents[at] != at:
            self.parents[at] = self.parents[self.parents[at]]
            at = self.parents[at]
        return at

    def differ(self, one: int, other: int) -> bool:
        marks = self.marks[self.root(other)]
        return any(marks.get(key, value) != value for key, value in self.marks[self.root(one)].items())

    def join(self, one: int, other: int, *, forced: bool = False) -> None:
        one, other = self.root(one), self.root(other)
        if one != other and (forced or not self.differ(one, other)):
            self.parents[other] = one
            self.marks[one] = self.marks[other] | self.marks[one]

    def grouped(self, key: Callable[[Alias], Hashable]) -> dict[Hashable, list[int]]:
        groups = defaultdict(list)
        for at, alias in enumerate(self.aliases):
            if value := key(alias):
                groups[value].append(at)
        return groups

    def join_equal(self, key: Callable[[Alias], Hashable], *, forced: bool = False) -> None:
        for first, *others in self.grouped(key).values():
            for other in others:
                self.join(first, other, forced=forced)

    def roots(self, members: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(map(self.root, members)))


def identify(aliases: Sequence[Alias], groups: Mapping[str, str]) -> list[Identity]:
    """Join aliases into people.

    `groups` holds an administrator's verdicts: handles in one group are one person, and in two are two.
    """
    aliases = sorted(_personal(aliases), key=lambda each: (-each.documents, each.address, each.written))
    clusters = _Clusters(aliases, [_marks(each, groups) for each in aliases])
    clusters.join_equal(lambda each: groups.get(each.handle), forced=True)
    clusters.join_equal(lambda each: each.key)
    clusters.join_equal(lambda each: each.listed and each.listed.id)
    clusters.join_equal(lambda each: each.address)
    clusters.join_equal(lambda each: not each.address and (each.handle, each.is_stranger))
    _join_logins(clusters)
    _join_namesakes(clusters)
    _join_short_names(clusters)
    _join_typos(clusters)
    members = defaultdict(list)
    for at, alias in enumerate(aliases):
        members[clusters.root(at)].append(alias)
    given = GIVEN_NAMES | {
        each.name.words[0] for each in aliases if each.name and each.name.is_full and (each.writes or each.listed)
    }
    proven = (each for each in members.values() if any(_is_proof(alias, given) for alias in each))
    return _with_distinct_ids(list(map(_identity, proven)))


def separable(person: Identity, parts: set[str]) -> list[Alias]:
    """Return the aliases that leave a person together with these handles or names.

    If an administrator merged them in, that is all that came with them. Otherwise it is they, and the bare names
    that only they bear.
    """

    def is_named(alias: Alias) -> bool:
        return alias.handle in parts or bool(alias.name and handle_of(alias.name.shown) in parts)

    unmerged = identify([replace(each) for each in person.aliases], {})
    merged_in = [each for each in unmerged if any(map(is_named, each.aliases))]
    if len(merged_in) < len(unmerged):
        return [alias for each in merged_in for alias in each.aliases]
    leaving = [each for each in person.aliases if each.handle in parts] or list(filter(is_named, person.aliases))
    names = {each.name.key for each in leaving if each.name}
    names -= {each.name.key for each in person.aliases if each.name and each.address and each not in leaving}
    bare = (each for each in person.aliases if not each.address and each.name and each.name.key in names)
    return leaving + list(bare) if len(names) < len({each.key for each in person.names}) else leaving


def _personal(aliases: Sequence[Alias]) -> Iterable[Alias]:
    families = defaultdict(set)
    known = [each.address for each in aliases if each.address]
    for alias in aliases:
        if not alias.address and "@" in alias.written:
            name, address = parseaddr(alias.written)
            if address.count("@") == 1 and " " not in address and "." in address.partition("@")[2]:
                alias.written, alias.address = name, address
            elif not alias.key:
                alias.written, alias.address = "", unmasked(alias.written, known)
        if alias.address and not (alias.writes or alias.listed) and alias.is_mentioned and not _goes_with(alias):
            alias.written = ""
        alias.address, alias.name = alias.address.lower(), parse_name(alias.written)
        if alias.address and alias.writes and alias.name and alias.name.is_full:
            families[alias.address].add(alias.name.key)
    for alias in aliases:
        if not alias.listed:
            if not (alias.written or alias.address):
                continue
            if is_impersonal_name(alias.written):
                # `Ann Lee IT Support` is still the owner of ann.lee@.
                if alias.key or not name_in_address(alias.address) or is_role_address(alias.address, None):
                    continue
                alias.name = None
            writer = alias.name if alias.writes or alias.has_role else None
            if alias.address and (is_role_address(alias.address, writer) or _is_shared(families[alias.address])):
                if not alias.name:
                    continue
                alias.address, alias.is_borrowed = "", True
        if not (alias.name and alias.name.is_full) and (spelled := name_in_address(alias.address)):
            alias.name = spelled
        yield alias


def _goes_with(alias: Alias) -> bool:
    """Whether the words beside an address are its owner's name, rather than `Write To Us`."""
    name, mailbox = parse_name(alias.written), alias.address.lower().partition("@")[0]
    if name is None or not name.is_full:
        return False
    return any(word[:4] in mailbox for word in name.words if len(word) > 1) or mailbox[:1] == name.words[0][:1]


def _is_shared(keys: set[tuple[str, ...]]) -> bool:
    if len(keys) < _SHARED_BY:
        return False
    commonest = Counter(word for key in keys for word in key).most_common(1)[0][1]
    return len(keys) - commonest >= _SHARED_BY - 1


def _is_proof(alias: Alias, given_names: frozenset[str]) -> bool:
    """Tell whether an alias shows that a person exists.

    An address with no name that nobody writes from is most often a list or a shared mailbox, and capitalised words
    in a role may be a team or a job title.
    """
    if alias.is_borrowed or alias.writes or alias.listed:
        return not alias.is_borrowed
    if alias.name is None:
        return alias.has_role and bool(login_in(alias.address)) and alias.address.count("-") < 2
    is_guessed = not alias.address if alias.has_role else not alias.written and "." not in alias.address.split("@")[0]
    return not is_guessed or alias.is_among_people or alias.name.words[0] in given_names


def _marks(alias: Alias, groups: Mapping[str, str]) -> dict[str, object]:
    marks = {"group": groups.get(alias.handle), "key": alias.key, "listed": alias.listed and alias.listed.id}
    return {key: value for key, value in marks.items() if value}


def _join_logins(clusters: _Clusters) -> None:
    """Join a login to the account that has it: a forge's stand-in address, an entry of the staff list, or a mailbox."""
    logins = clusters.grouped(lambda each: login_in(each.address))
    if not logins:
        return
    clusters.join_equal(lambda each: login_in(each.address))
    clusters.join_equal(lambda each: account_in(each.address))
    staff = clusters.grouped(lambda each: each.listed and each.listed.id.lower())
    mailboxes = clusters.grouped(lambda each: each.writes and each.address.partition("@")[0])
    for login, members in logins.items():
        names = {name.key for at in members if (name := clusters.aliases[at].name) and name.is_full}
        holders = staff.get(login) or mailboxes.get(login, [])
        theirs = {name.key for at in holders if (name := clusters.aliases[at].name) and name.is_full}
        # The mailbox ann@ may be any Ann's.
        is_telling = login in staff or str(login) not in GIVEN_NAMES
        if len(theirs) == 1 and (names & theirs or (is_telling and not names)):
            clusters.join(holders[0], members[0])


def _join_namesakes(clusters: _Clusters) -> None:
    """Join aliases with the same full name.

    One full name is one person, unless there are signs of two. Then what could be either is left alone.
    """
    by_name = clusters.grouped(lambda each: each.name and each.name.is_full and (each.name.key, each.is_stranger))
    for members in by_name.values():
        if len(roots := clusters.roots(members)) == 1:
            continue
        signs: dict[int, dict[str, object]] = {root: dict(clusters.marks[root]) for root in roots}
        for at in reversed(members):
            signs[clusters.root(at)] |= _signs(clusters.aliases[at])
        values = defaultdict(set)
        for each in signs.values():
            for key, value in each.items():
                values[key].add(value)
        telling = [key for key, found in values.items() if len(found) > 1]
        firsts: dict[tuple[object, ...], int] = {}
        for root in roots:
            clusters.join(firsts.setdefault(tuple(map(signs[root].get, telling)), root), root)


def _signs(alias: Alias) -> dict[str, object]:
    assert alias.name is not None
    signs: dict[str, object] = {"middle": alias.name.middle[0][0]} if alias.name.middle else {}
    local, _, domain = alias.address.partition("@")
    if domain and alias.writes:
        # The second Ann Lee of a firm is given ann.lee2.
        stem = local.rstrip("0123456789")
        signs[f"{stem}@{domain}"] = local
    return signs


def _join_short_names(clusters: _Clusters) -> None:
    """Join matt and Matthew Lee with one mailbox name, and an M. Lee whom only one person fits."""
    aliases = clusters.aliases
    for members in clusters.grouped(_initial_and_family).values():
        if len(clusters.roots(members)) == 1:
            continue
        given = {at: name.words[0] for at in members if (name := aliases[at].name)}
        mailboxes = defaultdict(list)
        for at in members:
            mailboxes[aliases[at].address.partition("@")[0]].append(at)
        nameless = mailboxes.pop("", [])
        for one, other in (pair for each in mailboxes.values() for pair in combinations(each, 2)):
            if given[one].startswith(given[other]) or given[other].startswith(given[one]):
                clusters.join(one, other)
        for short in (at for at in nameless if len(given[at]) == 1):
            alike = (at for at in members if aliases[at].address and aliases[at].name == aliases[short].name)
            if len(fitting := clusters.roots(at for at in members if len(given[at]) > 1) or clusters.roots(alike)) == 1:
                clusters.join(fitting[0], short)


def _initial_and_family(alias: Alias) -> Hashable:
    return (
        alias.name and len(alias.name.words) > 1 and (alias.name.words[0][0], alias.name.words[-1], alias.is_stranger)
    )


def _join_typos(clusters: _Clusters) -> None:
    """Join mistyped addresses to the right ones. Only an address that nobody writes from can be a mistake."""
    by_address = {str(address): members for address, members in clusters.grouped(lambda each: each.address).items()}
    by_address = {address: members for address, members in by_address.items() if not login_in(address)}
    weights, doubtful = {}, []
    for address, members in by_address.items():
        aliases = [clusters.aliases[at] for at in members]
        is_sure = any(each.writes or each.listed for each in aliases)
        weights[address] = float("inf") if is_sure else sum(each.documents for each in aliases)
        if not is_sure:
            doubtful.append(address)
    for slip, intended in intended_addresses(doubtful, weights):
        clusters.join(by_address[intended][0], by_address[slip][0])
        for at in by_address[slip]:
            clusters.aliases[at].name = None


def _identity(aliases: list[Alias]) -> Identity:
    listed = next((each.listed for each in aliases if each.listed), None)
    spellings: Counter[Name] = Counter()
    for alias in aliases:
        if alias.name:
            spellings[alias.name] += alias.documents * (4 if " " in alias.written else 1)
    best = max(spellings, key=lambda name: (name.is_full, spellings[name]), default=None)
    if listed and "," in listed.name:
        best = parse_name(listed.name)
    name = listed.name if listed and "," not in listed.name else best.shown if best else ""
    identity = Identity("", name, aliases, listed)
    # A staff list's address goes before the most used one.
    addresses = [each.address for each in aliases if each.listed and each.address] + identity.addresses
    addresses += [each.address for each in aliases if each.address]
    keys = [each.key for each in aliases if each.key]
    identity.id = next(iter(keys + addresses), identity.name or aliases[0].written)
    identity.name = identity.name or login_in(identity.id) or identity.id
    return identity


def _with_distinct_ids(people: list[Identity]) -> list[Identity]:
    taken: Counter[str] = Counter()
    for person in sorted(people, key=lambda each: not any(alias.key for alias in each.aliases)):
        taken[person.id] += 1
        if taken[person.id] > 1:
            person.id += f" ({taken[person.id]})"
    return people
