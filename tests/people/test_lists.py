import sqlite3

import pytest

from findry import Workspace
from findry.access.viewers import OWNER, Viewer
from findry.errors import SettingsError, UsageError
from findry.experts.entities import entity_kinds, find_entities
from findry.experts.profiles import profile
from findry.experts.reports import compare_with_field, coverage, roll_up
from findry.search.people.lists import people_settings, read_list
from tests.support.folders import Folder
from tests.support.ldap import running_slapd
from tests.support.people import Firm, chatter, record
from tests.support.server import configure

BOB = Viewer.signed_in("bob")
STAFF = [
    "Name,E-mail,Department,Office\nAnn Lee,al@example.org,Drilling,Oslo\nBob Ray,br@example.org,Geology,Oslo\n",
    "Staff in May\r\n\r\nSurname;First name;Mail;Division;City\r\nLee;Ann;AL@example.org;Drilling;Oslo\r\n"
    "Ray;Bob;br@example.org;Geology;Oslo\r\n;;;;\r\n",
]
REPORTS = {
    "a.txt": "At BG 12 we had stuck pipe. The stuck pipe took a day.",
    "b.txt": "Old Faithful: stuck pipe again.",
    "c.txt": "BG-120 was drilled without trouble.",
    "log.csv": "Well,Event\nBG7,stuck pipe\nBG-120,lost circulation\n",
}


def listing(firm, text, name="list.csv"):
    (firm.workspace.layout.root / name).write_text(text, "utf-8-sig")
    return {"file": name}


@pytest.mark.parametrize("staff", STAFF)
def test_people_roll_up_to_their_units_and_places(firm, staff):
    firm.has([record("Kick", "al@example.org") for _ in range(5)] + [record("Kick", "Bob Ray"), record("Kick", "x")])
    configure(firm.workspace, people={"staff": listing(firm, staff)})
    found = [
        [(each.name, each.experts, [one.name for one in each.people]) for each in roll_up(firm.view(), "kick", by)]
        for by in ("unit", "place")
    ]
    assert found == [[("Drilling", 1, ["Ann Lee"]), ("Geology", 0, ["Bob Ray"])], [("Oslo", 1, ["Ann Lee", "Bob Ray"])]]


def test_a_source_of_records_is_a_staff_list_entry_by_entry(firm):
    staff = [
        {"id": "al", "name": "Ann Lee", "email": "al@example.org", "unit": "Drilling", "title": "Engineer"},
        {"id": "ss", "name": "Sam Spy", "readers": ["hr"]},
    ]
    firm.workspace.index(Folder(firm.folder.path.with_name("hr")).write_records("staff.jsonl", staff), readers=["bob"])
    firm.has(files={"kick.txt": "A. Lee and Sam Spy stopped the kick."})
    configure(firm.workspace, people={"staff": {"source": "staff"}})
    assert sorted(firm.who("kick")) == ["Ann Lee", "Sam Spy"]
    assert [(each.id, each.title, each.unit) for each in firm.ask("kick", BOB).people] == [
        ("al@example.org", "Engineer", "Drilling")
    ]


def test_the_path_of_a_staff_page_on_the_server_is_not_told_to_a_colleague(firm):
    pages = Folder(firm.folder.path.with_name("staff"))
    pages.write("ann.md", "# Ann Lee\n\nShe drills wells.")
    firm.workspace.index(pages.path, name="staff", readers=["bob"])
    configure(firm.workspace, people={"staff": {"source": "staff"}})
    assert [each.url for each in firm.ask("Ann Lee").people] == [(pages.path / "ann.md").as_uri()]
    assert [each.url for each in firm.ask("Ann Lee", BOB.remote).people] == [""]


def test_the_directory_is_a_staff_list(firm, findry):
    firm.has(files={"kick.txt": "Ann Lee stopped the kick."})
    with running_slapd() as slapd:
        slapd.add_person("al", cn="Ann Lee", mail="al@example.org", ou="Drilling")
        configure(firm.workspace, directory=slapd.settings, people={"staff": {"directory": True}})
        findry("sync")
    assert [(each.id, each.unit) for each in firm.ask("kick").people] == [("al@example.org", "Drilling")]
    assert firm.who("kick", BOB) == []


@pytest.mark.parametrize(
    ("staff", "cause"),
    [({"file": "absent.csv"}, "Cannot read"), ({"file": "list.csv"}, "column called name"), ({}, "exactly one")],
)
def test_a_wrong_list_names_its_fault(firm, staff, cause):
    listing(firm, "Ann Lee,Drilling\n")
    configure(firm.workspace, people={"staff": staff})
    with pytest.raises(SettingsError, match=cause):
        firm.ask("kick")


def test_a_search_gives_distinct_entities_with_evidence_and_links(firm):
    wells = "Well,Aliases,Link\nBG-12,Old Faithful;Twelve,https://charts.example/12\nBG-120,,\nBG-7,,javascript:x\n"
    configure(firm.has(files=REPORTS).workspace, people={"entities": {"wells": listing(firm, wells)}})
    found = find_entities(firm.view(), "stuck pipe")
    assert [(each.name, each.url, sorted(hit.id for hit in each.evidence)) for each in found.entities] == [
        ("BG-12", "https://charts.example/12", ["a.txt", "b.txt"]),
        ("BG-7", "", ["log.csv"]),
    ]
    assert (entity_kinds(firm.view(BOB)), find_entities(firm.view(BOB), "stuck pipe").total) == ([], 0)
    with pytest.raises(UsageError, match="The lists are: none"):
        find_entities(firm.view(BOB), "stuck pipe", kind="wells")


def test_a_list_may_start_its_rows_with_digits_and_words(firm):
    staff = "Phone;Name;Mail;Unit\n+47 22 33 44;Ann Lee;al@example.org;Drilling\n+47 22 33 45;Bo;b@example.org;IT\n"
    wells = "Well,Aliases\n15/9-F-11 A,Old Faithful\n15/9-F-11 B,\n15/9-F-12 A,\n"
    people = {"staff": listing(firm, staff), "entities": {"wells": listing(firm, wells, "wells.csv")}}
    configure(firm.workspace, people=people)
    view = firm.workspace.view(OWNER)
    settings = people_settings(view.visible)
    assert [each.phone for each in read_list(view.visible, settings.staff)] == ["+47 22 33 44", "+47 22 33 45"]
    assert read_list(view.visible, settings.entities["wells"], "wells")[0].name == "15/9-F-11 A"


def test_a_name_that_is_also_a_word_needs_its_capital(firm):
    firm.has(files={"a.txt": "We missed the target for refunds.", "b.txt": "Blue Sky Foods wants refunds."})
    configure(firm.workspace, people={"entities": {"customers": listing(firm, "Customer\nTarget\nBlue Sky Foods\n")}})
    assert [each.name for each in find_entities(firm.view(), "refunds").entities] == ["Blue Sky Foods"]


def test_a_database_table_is_a_list_of_entities(firm, tmp_path):
    with sqlite3.connect(tmp_path / "wells.db") as database:
        database.execute("create table wells (id text primary key, name text, aliases text)")
        database.execute("insert into wells values ('w12', 'BG-12', 'Old Faithful')")
    database.close()
    firm.workspace.index(f"sqlite:///{tmp_path}/wells.db", name="register")
    configure(firm.has(files=REPORTS).workspace, people={"entities": {"wells": {"source": "register"}}})
    (well,) = find_entities(firm.view(), "stuck pipe").entities
    assert (well.name, well.documents, well.record.source) == ("BG-12", 2, "register")
    assert find_entities(firm.view(BOB), "stuck pipe").entities == []


def test_coverage_shows_where_knowledge_rests_on_one_person_or_none(firm):
    halite = [record(f"Halite {n}", "Ann Lee" if n else "Cy Ode") for n in range(6)]
    firm.has([*halite, *(record(f"Brine {n}", "Ann Lee", "Bob Ray") for n in range(3)), *chatter()])
    report = coverage(firm.view(), ["brine", "halite", "opera"])
    assert [(each.topic, each.count, each.risk, each.next and each.next.name) for each in report] == [
        ("opera", 0, "nobody", None),
        ("halite", 1, "one person", "Cy Ode"),
        ("brine", 2, "", None),
    ]


def test_a_profile_has_topics_recent_work_and_colleagues(firm):
    work = [
        record(f"Cement bond at {n}", "Ann Lee", reviewers=["Bob Ray"], date=f"{n}-01-01") for n in range(2015, 2022)
    ]
    found = profile(
        firm.has([*work, record("Lunch", "Ann Lee", "Cy Ode", date="2001-01-01"), *chatter()]).view(), "ann lee"
    )
    assert (found.documents, found.topics[0], found.recent[0].title) == (8, "cement bond", "Cement bond at 2021")
    assert [(each.name, each.shared) for each in found.colleagues] == [("Bob Ray", 7), ("Cy Ode", 1)]


def test_the_organisation_is_compared_with_its_field(firm, tmp_path):
    def papers(topic, counts):
        return [record(f"{topic} {n}", name) for name, count in counts.items() for n in range(count)]

    firm.has(papers("Halite", {"Ann Lee": 3}) + papers("Brine", {"Ann Lee": 4, "Bob Ray": 1}))
    with Workspace(tmp_path / "field") as outside:
        field = Firm(outside, Folder(tmp_path / "papers"))
        field.has(papers("Halite", {"a": 12, "b": 10, "c": 1}) + papers("Brine", {"a": 2}))
        found = [compare_with_field(firm.view(), field.view(), each) for each in ("halite", "brine", "opera")]
    assert [(each.field_experts, each.as_good, each.best_rank, each.best_ratio) for each in found] == [
        (2, 0, 3, 0.25),
        (1, 1, 1, 2.0),
        (0, 0, None, None),
    ]
