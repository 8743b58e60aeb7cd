import pytest
from hypothesis import given
from hypothesis import strategies as st

from findry.index.mail_addresses import written_addresses
from findry.search.people.identities import Alias, identify
from findry.search.people.lists import Listed
from findry.search.people.names import parse_name
from findry.text.analyzer import analyzer
from findry.text.text_batch import analyse


def writer(name, address="", documents=3, **more):
    return Alias(name, address, documents=documents, writes=True, **more)


def cited(address, documents=1):
    return Alias("", address, documents=documents, is_mentioned=True)


def addresses_in(text):
    (analyzed,), _ = analyse(analyzer("en"), [[text]])
    return [address for _, address, _ in written_addresses(text, analyzed)]


@pytest.mark.parametrize(
    "written",
    [
        "ann.lee@example.org.",
        "<Ann.Lee@Example.org>",
        "ann.lee&#64;example.org",
        "ann.lee&#x40;example&#46;org",
        "ann.lee at example.org",
        "ann.lee [at] example [dot] org",
        "ann.lee(at)example.org",
        "ann dot lee at example dot org",
        "ann.lee AT example DOT org",
    ],
)
def test_an_address_is_found_however_it_is_disguised(written):
    assert addresses_in(f"Write to {written} today") == ["ann.lee@example.org"]


@pytest.mark.parametrize(
    "text", ["It is available at example.org now", "Use model@coef.names here", "Look at the dot on the map"]
)
def test_a_sentence_or_program_is_not_an_address(text):
    assert addresses_in(text) == []


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Lee, Ann", "Ann Lee"),
        ("Lee, Ann M., Ph.D.", "Ann M. Lee"),
        ("Ann Lee, PhD", "Ann Lee"),
        ("Ann Lee, Finance", "Ann Lee"),
        ("Ann Lee, Jr.", "Ann Lee"),
        ("Prof. Dr. Ann Lee (Finance)", "Ann Lee"),
        ("ann lee via Drilling", "Ann Lee"),
        ("MOREAU Inès", "Inès Moreau"),
        ("van der Berg, Joost", "Joost van der Berg"),
        ("ann.lee", "Ann Lee"),
    ],
)
def test_a_name_is_read_however_it_is_written(written, shown):
    assert parse_name(written).shown == shown


@pytest.mark.parametrize(
    "aliases",
    [
        [writer("Ann Lee", "ann@one.org"), writer("Lee, Ann", "al@two.org"), writer("Ann M. Lee")],
        [writer("Inès Moreau", "im@one.org"), writer("Ines Moreau", "moreau@two.org")],
        [writer("Will Ode", "wo@one.org"), writer("Bill Ode", "wo@one.org")],
        [writer("Matt Ode", "mode@one.org"), writer("Matthew Ode", "mode@two.org")],
        [writer("Ann Lee", "al@one.org"), writer("A. Lee")],
        [writer("Ann Lee", "al@one.org"), writer("Ann Lee IT Support", "ann.lee@two.org")],
        [writer("Ann Lee", "al@one.org"), writer("Ann Lee (JIRA)", "jira@one.org")],
        [cited("ngozi.okafor@one.org", 5), cited("ngozi.okafro@one.org"), cited("ngozi.okafor@onne.org")],
        [writer("", "ngozi.okafor@one.org"), cited("ngozi.okafir@one.org", 9), cited("ngzi.okafor@one.org")],
        [writer("", "nils@one.org"), writer("@i|s m@iled @t o@e@org")],
    ],
)
def test_one_person_is_not_split(aliases):
    (person,) = identify(aliases, {})
    assert len(person.aliases) == len(aliases)


@pytest.mark.parametrize(
    "aliases",
    [
        [cited("tim.thomas@one.org", 9), cited("tom.thomas@one.org")],
        [cited("maria.rossi@one.org", 9), cited("mario.rossi@one.org")],
        [cited("daniel.rossi@one.org", 9), cited("daniela.rossi@one.org")],
        [writer("", "ann.jansen@one.org", 9), writer("", "ann.janson@one.org", 1)],
        [writer("Ann Lee", "ann.lee@one.org"), writer("Ann Lee", "ann.lee2@one.org")],
        [writer("Ann B. Lee", "abl@one.org"), writer("Ann C. Lee", "acl@one.org")],
        [writer("Ann", "ann@one.org"), writer("Ann", "ann@two.org")],
        [writer("Tim Thomas"), writer("Tom Thomas"), writer("T. Thomas")],
        [writer("Ann Lee", key="Ann Lee"), writer("ann-lee", key="ann-lee")],
        [Alias("Ann Lee", f"{n}@one.org", listed=Listed(n, "Ann Lee")) for n in ("al", "alee")] + [writer("Ann Lee")],
        [writer("Ann Jenkins", "jenkins@one.org"), writer("Bob Root", "bob.root@one.org")],
    ],
)
def test_different_people_are_not_merged(aliases):
    assert len({each.id for each in identify(aliases, {})}) == len(aliases)


@pytest.mark.parametrize(
    "aliases",
    [
        [writer("Jenkins", "jenkins@one.org"), writer("dependabot[bot]"), writer("Microsoft Office User")],
        [writer("Acme Travel", "no-reply@acme.com"), writer("IT Helpdesk", "it@one.org"), cited("info@one.org")],
        [Alias("", "geology@one.org", documents=50), cited("rig-dev@one.org"), cited("rigs@lists.one.org")],
        [cited("34a04430.cf9@one.org"), cited("20240304090000.1234@mail.one.org")],
        [writer(name, "rigs@one.org") for name in ("Ann Lee", "Bob Ray", "Cy Ode")],
    ],
)
def test_lists_robots_and_role_addresses_are_not_people(aliases):
    assert identify(aliases, {}) == []


names = st.sampled_from(["Ann Lee", "Lee, Ann", "A. Lee", "Ann B. Lee", "Ann C. Lee", "Bob Ray", ""]) | st.text()
mailboxes = st.sampled_from(["", "ann@one.org", "ann.lee@one.org", "ann.lee2@one.org", "bob@two.org"])


@given(st.lists(st.tuples(names, mailboxes, st.booleans()), max_size=8, unique_by=lambda each: each[:2]), st.randoms())
def test_who_is_who_does_not_depend_on_the_order_of_indexing(signatures, random):
    def people():
        aliases = [Alias(name, address, documents=1, writes=writes) for name, address, writes in signatures]
        return sorted((each.id, each.name, sorted(each.handles)) for each in identify(aliases, {}))

    before = people()
    random.shuffle(signatures)
    assert people() == before
    assert len({each[0] for each in before}) == len(before)
