from datetime import UTC, datetime

import pytest

from findry.extract.dates import parse_date
from findry.extract.describing import describe
from findry.extract.draft import Draft
from findry.extract.titles import choose_title
from tests.support.reading import read_one

MIGRATED = parse_date("2026-05-05")


def described(path, content="Text"):
    document = read_one(path.rpartition("/")[2], content)
    describe(document, path, MIGRATED)
    return document


def day(seconds):
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


@pytest.mark.parametrize(
    ("name", "stated", "headings", "title"),
    [
        ("pump-audit.pdf", "My Report", ["Pump Audit"], "Pump Audit"),
        ("pump-audit.pdf", "My Report", [], ""),
        ("a.pdf", "(anonymous)", ["Boiler Service Report"], "Boiler Service Report"),
        ("a.pdf", "10811.exe", ["Boiler Service"], "Boiler Service"),
        ("a.pdf", "Christmas party menu", ["Boiler Service"], "Boiler Service"),
        ("a.pdf", "Valves and their checks", ["Spring Round"], "Valves and their checks"),
        ("leave.pdf", "Leave policy", ["Who may ask"], "Leave policy"),
        ("a.pdf", "", ["Harbour Works Ltd", "Notice of closure"], "Notice of closure"),
        ("closure.pdf", "", ["Harbour Works Ltd"], ""),
        ("closure.pdf", "", ["Harbour Works", "Notice of closure"], "Harbour Works: Notice of closure"),
        ("closure.pdf", "", ["Quay closure", "Reasons for the closure"], "Quay closure"),
        ("checklists for mooring tankers.pdf", "", ["Checklists"], ""),
        ("checklists for mooring tankers.pdf", "Checklists", ["Checklists"], ""),
        ("buying-harbour-cranes.pdf", "HEAVY", ["A GUIDE TO", "HEAVY", "LIFTING"], ""),
        ("scan7.pdf", "HEAVY", ["A GUIDE TO", "HEAVY", "LIFTING"], "HEAVY"),
        ("a.pdf", "The <em>new</em> R&amp;D plan", [], "The new R&D plan"),
    ],
)
def test_a_title_is_chosen_on_evidence(name, stated, headings, title):
    draft = Draft()
    for heading in headings:
        draft.add_heading(heading)
    draft.add("Twelve valves passed their checks. " * 20)
    document = draft.finish()
    document.name, document.type, document.title = name, "pdf", stated
    assert choose_title(document) == title


@pytest.mark.parametrize(("first", "title"), [("Title", ""), ("Quay Works", "Quay Works")])
def test_only_its_first_slide_names_a_deck(first, title):
    draft = Draft()
    for number, heading in enumerate([first, "Fire exits"], 1):
        draft.move_to(f"slide {number}")
        draft.add_heading(heading)
    document = draft.finish()
    document.name, document.type = "monthly-meeting.pptx", "pptx"
    assert choose_title(document) == title


def test_a_number_is_no_author():
    draft = Draft()
    draft.describe(authors="0000042; Ann Lee", editor="4711-02")
    assert [each.name for each in draft.finish().people] == ["Ann Lee"]


@pytest.mark.parametrize(
    ("path", "source", "title"),
    [
        ("pay.md", "## Background\n\nText\n\n## Plan", ""),
        ("pay.md", "## Who decides\n\nText\n\n## When", ""),
        ("pay.md", "## Pay reviews\n\nText\n\n## When", "Pay reviews"),
        ("pay.md", "## Salaries\n\nText\n\n### When", "Salaries"),
        ("pay.md", "---\ntitle: setup.exe\n---\n# Other", "setup.exe"),
        ("teams/payroll/README.md", "# Overview", "payroll"),
        ("pay.html", "<title>Untitled Document</title><h1>Salaries</h1>", "Salaries"),
    ],
)
def test_the_first_section_does_not_name_a_page(path, source, title):
    assert described(path, source).title == title


@pytest.mark.parametrize(
    ("path", "source", "first", "last"),
    [
        ("notes/2020-06-04.md", "", "2020-06-04", "2020-06-04"),
        ("minutes_20200604.md", "", "2020-06-04", "2020-06-04"),
        ("Protokoll 4.6.2020.md", "", "2020-06-04", "2020-06-04"),
        ("2020/06/04/outage.md", "", "2020-06-04", "2020-06-04"),
        ("2020/06-04.md", "", "2020-06-04", "2020-06-04"),
        ("2020/board.md", "# Board\n\nDate: Thursday, June 4th, 2020", "2020-06-04", "2020-06-04"),
        ("2020-06 update.md", "", "2020-06-01", "2020-06-30"),
        ("2020/june.md", "", "2020-06-01", "2020-06-30"),
        ("news.md", "# News for December 2020", "2020-12-01", "2020-12-31"),
        ("2021/Q3 review.md", "", "2021-07-01", "2021-09-30"),
        ("plan-FY21-Q3.md", "", "2021-07-01", "2021-09-30"),
        ("FY2020-21.md", "", "2021-01-01", "2021-12-31"),
        ("2023/annual-report-2020.md", "Date: 2021-03-01", "2020-01-01", "2020-12-31"),
        ("strategy 2019-2021.md", "", "2019-01-01", "2021-12-31"),
        ("minutes.md", "## 2020-06-04\n## 2020-05-07\n## 2020-04-02", "2020-04-02", "2020-06-04"),
        ("notes 01-02-2024.md", "", "2024-01-01", "2024-12-31"),
    ],
)
def test_a_period_is_as_exact_as_its_evidence(path, source, first, last):
    period = described(path, source).period
    assert (day(period.start), day(period.end - 1), period.fiscal) == (first, last, "FY" in path)


@pytest.mark.parametrize("name", ["INV-2021", "rfc2045", "ISO 2022", "IMG_2019", "v1.2020.3", "12020", "notify20"])
def test_other_numbers_are_no_dates(name):
    document = described(f"{name}.md", "It was founded on 4 June 1998.")
    assert (document.period, document.date) == (None, MIGRATED)


@pytest.mark.parametrize(
    ("path", "source", "date", "changed"),
    [
        ("2020-06-04.md", "", "2020-06-04", MIGRATED),
        ("report-2020.md", "", "2020-12-31", MIGRATED),
        ("report-2025.md", "", "2026-05-05", None),
        ("party-2026-12-18.md", "", "2026-05-05", None),
        ("report-2020.md", "Last updated: 3 May 2022", "2022-05-03", MIGRATED),
        ("report-2020.md", "---\ndate: 2021-02-01\n---\n", "2021-02-01", None),
    ],
)
def test_the_time_of_a_migration_gives_way_to_better_evidence(path, source, date, changed):
    document = described(path, source)
    assert (day(document.date), document.changed) == (date, changed)


@pytest.mark.parametrize(
    ("path", "content", "genre"),
    [
        ("vendors/acme/terms.md", "Generated by our lawyers", "prose"),
        ("notes.txt", "Text", "prose"),
        ("src/pay.py", "x = 1", "code"),
        ("bin/deploy", "#!/bin/sh", "code"),
        ("_includes/foot.html", "<p>Text", "code"),
        ("package-lock.json", '{"a": 1}', "lock"),
        ("web/pnpm-lock.yaml", "a: 1", "lock"),
        ("tsconfig.json", '{"a": 1}', "configuration"),
        ("ci/build.yml", "a: 1", "configuration"),
        ("sig/OWNERS", "ann", "configuration"),
        ("api/types.go", "// Code generated by stringer. DO NOT EDIT.", "generated"),
        ("site.min.js", "a=1", "generated"),
        ("node_modules/left/README.md", "Text", "vendored"),
        ("third_party/zlib/zip.c", "int a;", "vendored"),
        ("fonts/cache.lst", "%Fonts\n" + "FamilyName:Harbour Sans\nWeight:300\n" * 5, "generated"),
        ("visitors.lst", "Name: Ann Lee\nhttps://example.org/ann\n" * 8, "prose"),
        ("logo.svg", "<svg><text>Harbour</text></svg>", "picture"),
        ("rates.json", '{"a": 1}', "data"),
    ],
)
def test_prose_is_told_from_machine_files(path, content, genre):
    assert described(path, content).genre == genre
