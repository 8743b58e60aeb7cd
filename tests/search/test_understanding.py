"""Queries as people type them: misspelt, in other forms, in capitals, or pasted."""

import gzip
import json
import random
from importlib.resources import files

import pytest

from findry import Viewer, Workspace
from findry.text import lexicon
from findry.text.syntax import Not, leaves, parse
from tests.support.folders import Folder, ids

ANN = Viewer.signed_in("ann")
GERMAN = "Wir bitten alle Kolleginnen darum, dass sie diesen Hinweis noch heute lesen und auch weitergeben. "
DUTCH = "Wij vragen alle collega's om dit bericht vandaag nog te lezen en het ook door te geven. "
SWEDISH = "Vi ber alla kollegor att läsa det här meddelandet redan i dag och att skicka det vidare. "
TEXTS = {
    "review": "The performance review is held in spring, with calibration after it.",
    "claims": "Claim each expense from the portal. Hotel reimbursement takes a week.",
    "fathers": "Paid paternity leave lasts ten weeks.",
    "manager": "Ask your line manager, who grows okra.",
    "invoice": "IN-2041 and INV-2042 were paid.",
    "sheet": "Hand in your time sheet by noon.",
    "desk": "The helpdesk opens early.",
    "pager": "Whoever is oncall carries the pager.",
    "rota": "The on-call rota changes weekly.",
    "node": "We run Node.js here.",
    "nodejs": "Install nodejs first.",
    "pension": "Your 401(k) is matched.",
    "savings": "A 403b is offered too.",
    "colour": "The colour catalogue is being reorganised.",
    "travel": GERMAN + "Die Dienstwagenverordnung gilt ab Mai.",
    "holiday": GERMAN + "Der Antrag auf Urlaub geht an die Leitung.",
    "dutch": DUTCH + "De ziektekostenverzekering wordt betaald.",
    "swedish": SWEDISH + "Din semesteransökan är godkänd.",
    "town": "The plant in Tübingen belongs to Mr Schroeder, who keeps a pot.",
    "persian": "این نامه درباره کتابخانه شرکت است و شماره آن ۷۳۹۱۵ است.",
    "arabic": "تم تحديث سياسة الإجازات السنوية للموظفين في الشركة",
    "thai": "พนักงานสามารถลาพักร้อนได้สิบวัน",
    "us": "Ring (415) 555-0182 today.",
    "uk": "Ring +44 161 496 0733 today.",
    "mobile": "Ring 07700900456 today.",
    "bank": "Pay into NL02 TEST 0123 4567 89 please.",
    "order": "Order PO-0007315 is for customer 0000918.",
    "total": "The total is 7431.80 euros.",
    "grouped": "The roof cost 58,200 pounds.",
    "comma": GERMAN + "Es kostet 314,62 Euro.",
    "rooms": GERMAN + "Zimmer 314, 62 Stühle.",
    "apart": GERMAN + "Zimmer 314 hat 62 Tische.",
    "meeting": "Hold 1:1s monthly.",
    "mentor": "Mentors talk one-on-one.",
    "versions": "Versions 1.1 and 1.1.1 are out.",
    "warning": "DO NOT ENTER TUNNEL",
    "error": 'ERROR: relation "orders" does not exist',
    "glossary": "A Production Readiness Review (PRR) precedes each launch.",
    "checklist": "The PRR checklist is short.",
    "long": "Book a production readiness review.",
}


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    root = tmp_path_factory.mktemp("understanding")
    records = [{"id": key, "text": text, "readers": ["everyone"]} for key, text in TEXTS.items()]
    records.append({"id": "secret", "text": "perfomance takeover hotle timesheet 4155550182", "readers": ["bob"]})
    with Workspace(root / "workspace") as workspace:
        workspace.index(Folder(root / "files").write_records("notes.jsonl", records))
        yield workspace.view(ANN)


@pytest.mark.parametrize(
    ("typed", "meant", "first"),
    [
        ("perfomance reveiw", "performance review", "review"),
        ("Hotle reimbursment type:record", "Hotel reimbursement type:record", "claims"),
        ("when is the calibraton held?", "when is the calibration held?", "review"),
        ("timesheet", "time sheet", "sheet"),
        ("DO NOT ENTR TUNNEL", "DO NOT ENTER TUNNEL", "warning"),
        ("PERFOMANCE", "PERFORMANCE", "review"),
    ],
)
def test_a_word_that_matches_nothing_is_corrected(view, typed, meant, first):
    results = view.search(typed)
    assert (results.corrected, ids(results)[0]) == (meant, first)
    assert not view.search(typed, correct=False).corrected


@pytest.mark.parametrize(
    "query",
    [
        "expense form",
        "INV-2041",
        "maternity leave",
        "paid maternity leave",
        "hostel",
        "PRRS",
        "PRA checklist",
        "takeovr",
        "payslip",
    ],
)
def test_a_right_query_is_neither_corrected_nor_doubted(view, query):
    assert (view.search(query).corrected, view.did_you_mean(query)) == ("", None)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [('"perfomance review"', '"performance review"'), ("line manger", "line manager"), ("Okta", "Okra")],
)
def test_a_doubtful_correction_is_only_offered(view, typed, offered):
    assert (view.search(typed).corrected, view.did_you_mean(typed)) == ("", offered)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("timesheets", {"sheet"}),
        ("help desk", {"desk"}),
        ("oncall", {"pager", "rota"}),
        ("on-call", {"pager", "rota"}),
        ("on call", {"pager", "rota"}),
        ("Node.js", {"node", "nodejs"}),
        ("nodejs", {"node", "nodejs"}),
        ('"nodejs"', {"nodejs"}),
        ("401k", {"pension"}),
        ("403(b)", {"savings"}),
        ("mgr", {"manager"}),
        ("color", {"colour"}),
        ("catalog", {"colour"}),
        ("Dienstwagen", {"travel"}),
        ("Verordnungen", {"travel"}),
        ("Wagen", {"travel"}),
        ("Urlaubsantrag", {"holiday"}),
        ("verzekering", {"dutch"}),
        ("ansökan", {"swedish"}),
        ("Tuebingen", {"town"}),
        ("Schröder", {"town"}),
        ("poet", set()),
        ("كتابخانه", {"persian"}),
        ("73915", {"persian"}),
        ("٧٣٩١٥", {"persian"}),
        ("اجازة", {"arabic"}),
        ("الموظف", {"arabic"}),
        ("ลาพักร้อน", {"thai"}),
        ("วัน", {"thai"}),
        ("4155550182", {"us"}),
        ("+14155550182", {"us"}),
        ("+441614960733", {"uk"}),
        ("01614960733", {"uk"}),
        ("07700 900456", {"mobile"}),
        ("+447700900456", {"mobile"}),
        ("4155550183", set()),
        ("NL02TEST0123456789", {"bank"}),
        ("PO-7315", {"order"}),
        ("PO7315", {"order"}),
        ("918", {"order"}),
        ("7,431.80", {"total"}),
        ("7.431,8", {"total"}),
        ("58200", {"grouped"}),
        ("58.200", {"grouped"}),
        ("1:1", {"meeting", "mentor"}),
        ("prr", {"glossary", "checklist", "long"}),
    ],
)
def test_another_form_of_a_word_or_number_is_found(view, query, expected):
    assert set(ids(view.search(query, correct=False))) == expected


def test_an_amount_is_not_its_digits_apart(view):
    assert ids(view.search("314,62")) == ["comma", "rooms"]


def test_an_acronym_and_its_long_form_count_inside_a_longer_query(view):
    assert view.search("prr checklist").also == ["Production Readiness Review"]
    assert view.search("who does the production readiness review here").also == ["PRR"]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("DO NOT ENTER TUNNEL", "warning"),
        ("sign saying Do NOT enter", "warning"),
        ("TUNNEL NOT ENTERED", "warning"),
        ("WHEN IS THE CALIBRATION AND WHO ATTENDS", "review"),
        ('ERROR: relation "customers" does not exist', "error"),
        ('why does the relation "customers" not exist', "error"),
    ],
)
def test_a_pasted_title_or_message_is_text(view, query, first):
    assert ids(view.search(query))[0] == first


@pytest.mark.parametrize(
    ("query", "excludes"),
    [
        ("leave NOT draft", True),
        ("VPN NOT SSO", True),
        ("(LEAVE OR PAY) NOT DRAFT", True),
        ("how do I claim for a hotel -draft", True),
        ("error 404 NOT FOUND", False),
        ("git commit -m", False),
        ("unknown option -fPIC", False),
        ("cc1: error: unrecognized -Wshadow here", False),
    ],
)
def test_only_what_is_meant_as_an_exclusion_excludes(query, excludes):
    assert any(isinstance(leaf, Not) for each in parse(query).conditions for leaf in leaves(each)) == excludes


def test_a_forensic_query_in_capitals_keeps_its_operators():
    assert isinstance(parse("FRAUD NOT AUDIT", literal=True).conditions[-1], Not)


def test_a_typo_that_one_document_shares_also_finds_the_right_word(workspace, folder):
    records = [{"id": f"r{number}", "text": f"accommodation {number}"} for number in range(20)]
    workspace.index(folder.write_records("a.jsonl", [*records, {"id": "typo", "text": "some accomodation"}]))
    results = workspace.search("accomodation")
    assert (results.total, results.corrected, results.also) == (21, "", ["accommodation"])


def test_the_command_line_says_what_it_searched_for(workspace, folder, findry):
    workspace.index(folder.write_records("a.jsonl", [{"id": "a", "text": "performance review"}]))
    assert findry.json("search", "perfomance")["corrected"] == "performance"
    assert findry.json("search", "perfomance", "--no-correct")["total"] == 0


@pytest.mark.parametrize("language", lexicon.LANGUAGES)
def test_a_word_list_is_read_as_its_json_is(language):
    listed = json.loads(gzip.decompress((files("spellchecker") / f"resources/{language}.json.gz").read_bytes()))
    words = [word for word in listed if word.isalpha() and word == word.lower()]
    for word in [words[0], words[-1], *random.Random(0).sample(words, 200), "zzqx", "\U0010ffff"]:
        assert lexicon.frequency(word, [language]) == listed.get(word, 0)


def test_an_everyday_word_finds_the_handbook_s_own_word_for_it(folder, workspace):
    folder.write("a.md", "# Annual leave\n\nYou get 25 days.")
    folder.write("b.md", "# Leaving\n\nHand in your badge.")
    workspace.index(folder)
    results = workspace.search("vacation")
    assert (ids(results), results.also) == (["a.md"], ["annual leave"])
    assert workspace.search('"vacation"').total == 0


def test_one_broken_file_does_not_make_a_variant_of_a_common_word(folder, workspace):
    folder.write_records("notes.jsonl", [{"id": str(n), "text": f"harbour dues, note {n}"} for n in range(60)])
    folder.write("broken.txt", "har bour checklist")
    folder.write("apart.txt", "a check list")
    workspace.index(folder)
    assert workspace.search("harbour checklist").also == ["check list"]
