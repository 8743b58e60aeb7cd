import random
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from findry import Workspace
from findry.access.viewers import OWNER, Viewer
from findry.cards import cards_for
from findry.errors import UsageError
from findry.search import curation, facets, newest
from findry.search.context import Context
from findry.search.understanding.acronyms import definitions
from findry.text.syntax import filters_in
from tests.support.folders import Folder, ids

ANN = Viewer.signed_in("ann")
WORDS = ["budget", "pension", "travel", "laptop", "parking", "invoice", "training", "holiday"]


def record(key, text, readers=("everyone",), **more):
    return {"id": key, "text": text, "readers": list(readers), **more}


def index(workspace, folder, *records, name="notes"):
    workspace.index(folder.write_records(f"{name}.jsonl", records), name=name)
    return workspace.view(ANN)


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Ann's view of a workspace with documents that are hidden from her, and of one without them."""
    chance, root = random.Random(1), tmp_path_factory.mktemp("twins")
    shown = [
        record(
            f"r{number}",
            " ".join(chance.choices(WORDS, k=4)) + f" case{number}",
            title=f"{chance.choice(WORDS)} note {number}",
            authors=[chance.choice(["Paula Trent", "Bo Park", "Ivy Holm"])],
            date=f"{chance.randint(2005, 2024)}-{chance.randint(1, 12):02}-{number % 28 + 1:02}",
            status=chance.choice(["Open", "On hold", "Closed"]),
        )
        for number in range(60)
    ]
    secret = {"title": "Budgie takeover", "authors": ["Pam Secret"], "status": "Merger", "date": "1999-01-01"}
    hidden = [record(f"h{n}", f"budget budgie pensive travail {n}", ["bob"], **secret) for n in range(80)]
    folder = Folder(root / "files")
    with Workspace(root / "with") as one, Workspace(root / "without") as other:
        views = []
        for workspace, records in ((one, shown + hidden), (other, shown)):
            index(workspace, folder, *records[::2])
            views.append(index(workspace, folder, *records[1::2], name="more"))
        yield views


@pytest.mark.parametrize("text", ["bu", "budgi", "budgit", "pensiv", "budget tra", "pa", "travai", "budget", "takeovr"])
def test_hidden_documents_change_no_suggestion_correction_or_facet(twins, text):
    one, other = ((view.suggest(text), view.did_you_mean(text), view.facets(text)) for view in twins)
    assert one == other


def test_words_titles_and_people_are_suggested(twins):
    found = twins[0].suggest("Pa")
    assert found.words[0] == "parking"
    assert [each.title.split()[0] for each in found.titles] == ["parking"] * 3
    assert {each.name for each in found.people} == {"Paula Trent", "Bo Park"}
    assert twins[0].suggest("status:open bud").words == ["status:open budget"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Budgte", "Budget"),
        ("udget", "budget"),
        ("trainnig OR LAPTP type:recrd -pensoin", "training OR LAPTOP type:recrd -pensoin"),
        ('"travle budget"', '"travel budget"'),
        ("travelbudget", "travel budget"),
        ("traineeng", "training"),
        ("budget", None),
        ("budgets", None),
        ("case1234", None),
        ("zzzzqq", None),
    ],
)
def test_a_typo_is_put_right_and_the_rest_is_left_alone(twins, typed, meant):
    assert twins[0].did_you_mean(typed) == meant


@pytest.mark.parametrize("exact_up_to", [1000, 5])
@pytest.mark.parametrize("query", ["budget", "travel OR laptop", '"budget', "(travel OR laptop", "note after:2020"])
def test_a_facet_counts_what_its_link_finds(twins, monkeypatch, query, exact_up_to):
    monkeypatch.setattr(facets, "EXACT_TOTALS", exact_up_to)
    view = twins[0]
    found = {facet.name: facet.values for facet in view.search(query, facets=True).facets}
    assert found.keys() >= {"source", "person", "date"}
    assert exact_up_to < 1000 or {each.label for each in found["status"]} == {"Open", "On hold", "Closed"}
    assert sum(each.count for each in found["date"]) == view.search(query).total
    for value in (each for values in found.values() for each in values):
        assert view.search(value.query, limit=0).total == value.count
    assert not view.search(query).facets


def test_a_filter_can_be_taken_off_again():
    assert filters_in('pay after:2020 before:2021 author:"Bo Park"') == [
        ("after:2020 before:2021", 'pay author:"Bo Park"'),
        ('author:"Bo Park"', "pay after:2020 before:2021"),
    ]


@pytest.mark.parametrize("exact_up_to", [1000, 2])
def test_by_date_the_newest_with_all_the_words_come_first(twins, monkeypatch, exact_up_to):
    monkeypatch.setattr(newest, "EXACT_TOTALS", exact_up_to)
    view = twins[0]
    expected = sorted(view.search("budget AND travel", limit=100).hits, key=lambda hit: hit.date, reverse=True)
    pages = [view.search("budget travel", sort="date", limit=3, offset=at) for at in range(0, 60, 3)]
    assert [each for page in pages for each in ids(page)] == [hit.id for hit in expected]
    assert pages[0].total == len(expected) > 3


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*'"()*-: İß日\0', "OR", "NOT", "budgte", "budget", "type:", "after:2020", "PTO"])))
def test_no_text_is_an_error(twins, pieces):
    view, text = twins[0], "".join(pieces)
    results = view.search(text, sort="date", facets=True, lacks=True)
    assert all(value.count <= results.total for facet in results.facets for value in facet.values)
    assert view.did_you_mean(text) != text
    assert len(view.suggest(text).words) <= 5


def test_the_command_line_sorts_by_date_with_the_undated_last(workspace, folder, findry):
    dates = {"old": "1960-01-01", "none": None, "new": "2024-01-01"}
    index(workspace, folder, *(record(key, f"pay {key}", date=date) for key, date in dates.items()))
    assert [hit["id"] for hit in findry.json("search", "pay", "--sort", "date")["hits"]] == ["new", "old", "none"]


def test_synonyms_match_and_rank_but_not_in_quotes(workspace, folder):
    index(
        workspace,
        folder,
        record("policy", "How to take annual leave, and how much annual leave there is.", title="Annual leave"),
        record("menu", "Soup and bread are served daily, except on a bank holiday, in the canteen.", title="Canteen"),
        record("report", "The annual report. Please leave comments.", title="Report"),
    )
    added = curation.add_synonyms(workspace, "holiday, annual leave, vacation")
    view = workspace.view(ANN)
    results = view.search("holidays", lacks=True)
    assert (ids(results), results.also) == (["policy", "menu"], ["annual leave", "vacation"])
    assert results.hits[0].title_marks
    assert ids(view.search("annual leave"))[0] == "policy"
    assert "menu" in ids(view.search("annual leave", sort="date"))
    assert ids(view.search('"holiday"')) == ["menu"]
    assert view.did_you_mean("vacation") is None
    assert curation.list_synonyms(workspace) == [added]
    assert curation.delete_synonyms(workspace, added.key)
    assert ids(workspace.search("holiday")) == ["menu"]
    with pytest.raises(UsageError, match="different"):
        curation.add_synonyms(workspace, "leave, Leaves")


def test_an_acronym_finds_its_long_form_if_the_viewer_may_read_its_definition(workspace, folder):
    view = index(
        workspace,
        folder,
        record("glossary", "Ask about Paid Time Off (PTO) here."),
        record("long", "Unused paid time off lapses in March."),
        record("short", "Book PTO and RIF in the portal."),
        record("secret", "The reduction in force (RIF) starts soon.", ["bob"]),
        record("physics", "A reduction in force slows it."),
    )
    for query in ("PTO", "pto", "paid time off"):
        assert sorted(ids(view.search(query))) == ["glossary", "long", "short"]
    assert "physics" in ids(workspace.search("RIF"))
    assert (ids(view.search("RIF")), view.search("RIF").also) == (["short"], [])
    assert list(definitions("The DOD (Department of Defense), a red herring (DOD)", "DOD")) == ["Department of Defense"]


def test_a_best_bet_is_shown_only_to_its_readers_and_within_the_filters(workspace, folder):
    index(workspace, folder, record("open", "Claims"), record("secret", "Bonuses", ["bob"]))
    for key in ("open", "secret"):
        curation.add_best_bet(workspace, workspace.view(OWNER), "expense form", "notes", key, f"See {key}")
    view = workspace.view(ANN)
    assert [(each.id, each.note) for each in view.search("new Expenses form").best_bets] == [("open", "See open")]
    assert len(workspace.search("expense form").best_bets) == 2
    assert not view.search("expense").best_bets
    assert not view.search("expense form type:pdf").best_bets
    assert [each.id for each in curation.list_best_bets(workspace, view)] == ["open"]
    with pytest.raises(UsageError, match="no such document"):
        curation.add_best_bet(workspace, view, "pay", "notes", "secret")


def test_context_chooses_among_equals_and_hides_nothing(workspace, folder):
    index(
        workspace,
        folder,
        record("oslo", "Parking near the Oslo harbour"),
        record("leeds", "Parking for the Leeds sales"),
    )
    view = index(workspace, folder, record("bikes", "Parking of the shared bicycles"), name="wiki")
    for context, first in [
        (Context(place="Oslo"), "oslo"),
        (Context(unit="Sales"), "leeds"),
        (Context(sources=("wiki",)), "bikes"),
        (Context(task="I came by bicycle"), "bikes"),
        (Context(recent=("harbour tour",)), "oslo"),
    ]:
        found = ids(view.search("parking", context=context))
        assert (found[0], len(found)) == (first, 3)
    assert view.search("parking", context=Context()) == view.search("parking")
    assert workspace.search("parking", context=Context(place="Oslo"), explain=True).hits[0].explanation["context"] > 0


def test_more_like_this_and_the_words_that_a_result_lacks(workspace, folder):
    view = index(
        workspace,
        folder,
        record("pump", "The coolant pump seal leaks at high pressure"),
        record("seal", "Replace the pump seal when coolant drips"),
        record("tyres", "Check tyre pressure monthly"),
        record("lunch", "Soup on Fridays"),
        record("secret", "The coolant pump seal leaks, so we are sued", ["bob"]),
    )
    assert ids(view.similar("notes", "pump")) == ["seal", "tyres"]
    assert view.similar("notes", "secret") is None
    lacks = {hit.id: hit.lacks for hit in view.search("the pumps pressure", lacks=True).hits}
    assert lacks == {"pump": [], "seal": ["pressure"], "tyres": ["pumps"]}


def test_cards_show_a_person_experts_and_news(workspace, folder):
    today = datetime.fromtimestamp(time.time() - 3600, UTC).isoformat()
    old = [record(f"old{n}", f"turbine blades, part {n}", authors=["Paula Trent"], date="2020-01-01") for n in range(4)]
    view = index(
        workspace, folder, *old, record("new", "turbine", date=today), record("x", "turbine", ["bob"], date=today)
    )
    cards = cards_for(view, "turbine")
    assert ([each.name for each in cards.experts], [each.id for each in cards.news]) == (["Paula Trent"], ["new"])
    assert [each.name for each in cards_for(view, "paula trent").people] == ["Paula Trent"]


def test_pages_known_only_from_links_need_every_word_and_are_few(workspace, folder):
    links = [f'<a href="https://tools.example/{number}">expense tool {number}</a>' for number in range(8)]
    folder.write("tools.html", " and ".join([*links, '<a href="https://trips.example/">travel portal</a>']))
    folder.write("policy.txt", "The travel policy covers each expense.")
    workspace.index(folder)

    def outside(query):
        results = workspace.search(query, limit=20)
        assert results.total == len(results.hits)
        return [hit.url for hit in results.hits if not hit.fetched]

    assert (outside("travel policy"), outside("where is the travel portal")) == ([], ["https://trips.example/"])
    assert (len(outside("expense")), outside("expense tool 6")) == (3, ["https://tools.example/6"])
