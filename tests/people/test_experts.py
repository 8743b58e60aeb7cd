from itertools import product

import numpy as np
import pytest

from findry.errors import UsageError
from findry.experts.finding import people_called, run_experts
from findry.experts.rankers import RANKERS, expectation_maximisation
from tests.support.people import chatter, letter, record
from tests.support.server import configure


def test_a_question_finds_people_with_the_documents_that_show_it(firm):
    reports = [record(f"Stuck pipe at well {n}", "u-17", text="The stuck pipe was freed.") for n in range(4)]
    firm.has([*reports, record("Pipe racks", "u-18"), *chatter()])
    found = firm.ask("Who knows about stuck pipe?")
    assert [(each.id, each.is_expert) for each in found.people] == [("u-17", True)]
    assert (found.count, found.people[0].documents) == (1, 4)
    assert {hit.id for hit in found.people[0].evidence} < {each["id"] for each in reports}
    assert {(hit.role, hit.snippet) for hit in found.people[0].evidence} == {("author", "The stuck pipe was freed.")}


def test_an_author_given_as_a_plain_string_is_that_id_unchanged(firm):
    ids = ["Lee, A.J.", "ann-lee", "Ann Lee", "00417", "Bob@Example.org", "李明"]
    firm.has([record("Mud weight", each) for each in ids], [letter("Ann Lee", "Mud weight")])
    assert set(ids) <= set(run_experts(firm.view(), "mud weight"))


def test_an_answer_says_more_than_a_question_or_a_cc(firm):
    asked = letter(
        "Quin Ask", "Casing wear", "How do I measure casing wear?", cc=["Carl Copy"], to=["rigs@example.org"]
    )
    answer = letter("Ann Lee", "Re: Casing wear", "Run a caliper log.", cc=["Carl Copy"], answering=asked)
    thanks = [letter("Quin Ask", "Re: Casing wear", f"Casing wear was {n} mm.", answering=answer) for n in (1, 2)]
    found = firm.has(letters=[asked, answer, *thanks]).ask("casing wear")
    assert [(each.name, each.evidence[0].role) for each in found.people] == [
        ("Ann Lee", "answer"),
        ("Quin Ask", "question"),
        ("Carl Copy", "cc"),
    ]


def test_a_topic_that_was_only_asked_about_has_no_expert(firm):
    found = firm.has(letters=[letter("Quin Ask", "Casing wear", "Does anyone know?")]).ask("casing wear")
    assert (found.count, [each.name for each in found.people]) == (0, ["Quin Ask"])


def test_an_attachment_counts_for_its_sender_and_a_signature_names_them(firm):
    sent = letter("Gabe Ode <gabe@two.org>", "Notes", "Attached.\n\n-- \nGabriel Ode, geologist\n")
    sent.add_attachment("Shale swells in fresh water.", filename="notes.txt")
    firm.has(letters=[sent, *(letter("Gabriel Ode <go@one.org>", f"Lunch {n}") for n in range(3))])
    assert firm.who("shale") == ["Gabriel Ode"]


def test_lasting_recent_work_beats_an_old_burst(firm):
    burst = [record(f"Cement bond {n}", "gone", date="2012-03-01") for n in range(8)]
    steady = [record(f"Cement bond {year}", "here", date=f"{year}-03-01") for year in range(2021, 2025)]
    assert firm.has(burst + steady).who("cement bond") == ["Here", "Gone"]


def test_every_form_of_a_name_is_a_mention_even_before_the_person_is_known(firm):
    forms = ["Ann Lee", "Ann.Lee", "Ann Marie Lee", "A. Lee", "A. M. Lee", "A.M. Lee", "Lee, Ann", "Dr Ann Lee's team"]
    others = ["Joann Lee", "Ann Leeds", "B. Lee"]
    firm.has(files={f"{n}.txt": f"Kick{n} was handled by {each} on Monday." for n, each in enumerate(forms + others)})
    assert firm.who("kick0") == []
    firm.has([record("Lunch", "Ann Marie Lee")])
    assert [each for n, each in enumerate(forms + others) if firm.who(f'"kick{n}"') == ["Ann Marie Lee"]] == forms


def test_initials_go_to_whoever_else_appears_and_otherwise_to_nobody(firm):
    files = {"a.txt": "T. Thomas studied brine.", "b.txt": "T. Thomas studied chalk. Ask tom.thomas@example.org."}
    firm.has([record("Lunch", "Tim Thomas"), record("Dinner", "Tom Thomas")], files=files)
    assert (firm.who("brine"), firm.who("chalk")) == ([], ["Tom Thomas"])


def test_a_mention_counts_where_it_stands_and_with_its_pronouns(firm):
    gap = "The weather held all week. " * 8
    text = f"Bob Ray runs the canteen. {gap * 4}Zoe Lee joined. {gap}She stayed. {gap}Her field is halite. {gap}"
    firm.has([record("Lunch", "Zoe Lee", "Bob Ray")], files={"news.txt": text})
    for ranker in ("default", "pdd"):
        assert [firm.who(each, ranker=ranker)[0] for each in ("halite", "canteen")] == ["Zoe Lee", "Bob Ray"]


def test_a_name_finds_the_person(firm):
    firm.has(letters=[letter("Inès Moreau <im@example.org>", "Logs"), letter("Bob Ray", "About Ines Moreau")])
    for query in ("ines moreau", "Moreau, Inès", "I. Moreau", "IM@example.org", "Who is Inès Moreau?"):
        found = firm.ask(query)
        assert found.by_name and [(each.id, each.evidence[0].title) for each in found.people] == [
            ("im@example.org", "Logs")
        ]
    assert people_called(firm.view(), "logs") == []


def test_a_whole_document_finds_its_reviewer(firm):
    topics = {"geo": "seismic reflection horizons and fault throw", "mud": "barite sag in oil based drilling fluid"}
    firm.has([record(f"Study {n}", each, text=text) for each, text in topics.items() for n in range(3)] + chatter())
    draft = "We - and NOT others - discuss how barite sag arises when oil based drilling fluid stands still. " * 200
    found = firm.ask(draft)
    assert (found.count, found.people[0].id) == (1, "mud")
    assert firm.ask("The sonnets of the period dwell on love, loss, bread and the passing seasons. " * 9).count == 0


def test_the_count_follows_how_specific_the_topic_is(firm):
    general = [record(f"Drilling report {n}", f"driller-{n % 8}") for n in range(36)]
    specific = [record(f"Drilling through halite {n}", "driller-0") for n in range(3)]
    firm.has(general + specific + chatter(200))
    counts = [firm.ask(each).count for each in ("drilling", "drilling halite", "drilling lunar regolith", "opera")]
    assert counts == [8, 1, 0, 0]


def test_the_papers_thresholds_count_as_it_describes(firm):
    firm.has([record(f"Brine {n}", f"p{n}") for n in range(5)])
    # With `votes`, the scores are 1, 1/2, 1/3, 1/4 and 1/5.
    rules = {"number:2": 2, "number:9": 5, "average:0.6": 3, "top:80": 1, "top:100": 2, "score:0.25": 4}
    assert {rule: firm.ask("brine", ranker="votes", count=rule).count for rule in rules} == rules
    with pytest.raises(UsageError, match="cannot be counted"):
        firm.ask("brine", count="score:high")


def test_filters_narrow_the_evidence(firm):
    firm.has([record("Brine", "old", date="2010-01-01"), record("Brine", "new", date="2024-01-01")])
    assert firm.who("brine before:2020") == firm.who("before:2020") == ["Old"]


def test_no_topic_is_an_error(firm):
    for _ in range(2):
        for topic, ranker in product(["", "the", '"', "AND", "-brine", "😀", "bri*", "who knows", "x " * 40], RANKERS):
            assert all(each.evidence for each in firm.ask(topic, ranker=ranker).people)
        firm.has([record("Brine", "Ann Lee")])


def test_each_description_model_reads_its_own_pages(firm):
    def page(title, text, link=""):
        return f'<title>{title}</title><p>{text}</p><p><a href="{link}">more</a></p>'

    pages = {
        "staff/ann.html": page("Ann Lee | Staff", "My field is seismic imaging."),
        "key.html": page("Overview", "Seismic imaging is led by Bob Ray."),
        "careers/open.html": page("Open posts", "For a job in seismic imaging, ask Cy Ode."),
        "minutes.html": page("Minutes", "Di Fox spoke of imaging. It was seismic news.", "key.html"),
    }
    firm.has([record("Lunch", "Ann Lee", "Bob Ray", "Cy Ode", "Di Fox")], files=pages)
    found = {each: firm.who("seismic imaging job", ranker=each) for each in ("home-pages", "key-pages", "class")}
    assert found == {"home-pages": ["Ann Lee"], "key-pages": ["Bob Ray"], "class": ["Cy Ode"]}
    assert firm.who("seismic imaging", ranker="class") == []
    assert firm.who("seismic imaging", ranker="pdd")[-1] == "Di Fox"
    assert set(firm.who("seismic imaging", ranker="merge")) == {"Ann Lee", "Bob Ray", "Cy Ode", "Di Fox"}
    configure(firm.workspace, people={"classes": {"news": {"words": ["seismic"], "documents": "title:minutes"}}})
    assert firm.who("seismic imaging", ranker="class") == ["Di Fox"]


def test_em_recovers_the_weights_of_a_mixture():
    random = np.random.default_rng(1)
    models, weights = random.dirichlet(np.full(40, 0.2), 3), np.array([0.6, 0.3, 0.1])
    drawn = random.choice(40, 20_000, p=weights @ models)
    assert expectation_maximisation(models[:, drawn].T) == pytest.approx(weights, abs=0.02)


def test_people_follow_changes_as_a_rebuild_would_find_them(firm):
    firm.has(files={"a.txt": "Brine: ask ann.lee@example.org", "b.txt": "Brine and Ann Lee", "c.txt": "Brine"})
    firm.has(files={"c.txt": "Brine: ask bob.ray@example.org", "d.txt": "Bob Ray likes brine"})
    (firm.folder / "a.txt").unlink()
    synced = firm.has().ask("brine")
    assert [(each.name, each.documents) for each in synced.people] == [("Bob Ray", 2)]
    stored = b"".join(each.read_bytes() for each in firm.workspace.layout.analyses.glob("*/*"))
    assert b"bob.ray" in stored and b"ann.lee" not in stored
    firm.workspace.rebuild()
    assert [(each.name, each.documents) for each in firm.ask("brine").people] == [("Bob Ray", 2)]


def test_an_account_called_like_a_subject_does_not_hide_its_experts(firm):
    firm.has([record("Lunch", "kafka"), record("Dinner", "李明"), *(record(f"Kafka lag {n}", "ann") for n in range(4))])
    assert (firm.who("kafka")[0], firm.ask("李明").by_name) == ("Ann", True)


def test_a_records_fields_name_people(firm):
    assert firm.has([record("Pump fault", assignee="ann.lee@example.org")]).who("pump") == ["Ann Lee"]


def test_a_mailto_link_names_a_person_but_not_by_its_button(firm):
    links = '<a href="mailto:al@example.org">Ann Lee</a> or <a href="mailto:bob.ray@example.org">Get In Touch</a>'
    assert sorted(firm.has(files={"rig.html": f"<p>On brine, ask {links}.</p>"}).who("brine")) == ["Ann Lee", "Bob Ray"]
