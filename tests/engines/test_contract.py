"""What every engine promises, checked against a slow scan."""

import random
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from findry.index.engines.embedded.engine import EmbeddedEngine
from findry.index.engines.opensearch.queries import MOST_TERMS
from findry.index.engines.protocol import (
    EVERYTHING,
    NOTHING,
    AllOf,
    AnyOf,
    Constant,
    DateRange,
    IndexEntry,
    Phrase,
    Prefix,
    Rules,
    Scope,
    Term,
)
from tests.engines.scanning import mean_lengths, scan, score, tokens
from tests.support.opensearch import IN_CLUSTER_GROUP, node_at, servers

pytestmark = IN_CLUSTER_GROUP
ALL = Scope(None)
TITLED = Term("title", "leave")
WORDS = ["leave", "pay", "Pay", "form", "¶", "größe", "東京", "a.b*c", "x\\y", "q\u3000r", "z" * 300]


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    with node_at(tmp_path_factory.mktemp("node"), servers().settings(shards=2)) as workspace:
        yield workspace.engine
        workspace.engine.drop_all()


@pytest.fixture(scope="module", params=["embedded", "opensearch"])
def engine(request, tmp_path_factory):
    if request.param == "embedded":
        return EmbeddedEngine(tmp_path_factory.mktemp("index"))
    return request.getfixturevalue("engines")


def made_up(count):
    rng = random.Random(1)

    def text(most):
        return " ".join(rng.choices(WORDS, range(len(WORDS), 0, -1), k=rng.randint(1, most)))

    def fields():
        texts = {"body": text(30), "title": text(3), "forms": " ".join(dict.fromkeys(text(4).split(" ")))}
        return {field: each.encode() for field, each in texts.items()}

    dates = [None, *range(-50, 50)]
    # Anchors' subjects use all 63 bits, which a float would round.
    return [
        IndexEntry(key, 2**62 + key, rng.randint(1, 5), rng.choice(dates), fields(), rng.randbytes(key))
        for key in range(count)
    ]


ENTRIES = made_up(200)


def write(engine, index, added=(), deleted=()):
    with closing(engine.writer(index, "documents")) as writer:
        writer.delete(deleted)
        for each in added:
            writer.add(each)
        writer.commit()
    return engine.reader(index, "documents")


@pytest.fixture(scope="module")
def reader(engine):
    return write(engine, "filled", ENTRIES)


def scanned(clause, scope):
    return scan(ENTRIES, clause, scope)


def several(strategy, least=0, most=3):
    return st.lists(strategy, min_size=least, max_size=most).map(tuple)


words, texts = st.sampled_from([*WORDS, "absent"]), st.sampled_from(["body", "title"])
starts = st.sampled_from(["p", "pa", "a.", "a.b*", ".", "x\\", "東", "gr"])
dates, subjects = st.none() | st.integers(-60, 60), st.sampled_from([each.subject for each in ENTRIES])
clauses = st.recursive(
    st.builds(Term, texts | st.just("forms"), words)
    | st.builds(Phrase, texts, several(words, 2), st.just(1.0))
    | st.builds(Prefix, st.just("forms"), starts)
    | st.builds(DateRange, dates, dates)
    | st.builds(Rules, several(st.integers(1, 6))),
    lambda inner: (
        st.builds(AnyOf, several(inner))
        | st.builds(AllOf, several(inner, most=2), several(inner, most=1), several(inner, most=1))
        | st.builds(Constant, inner, st.just(2.0))
    ),
    max_leaves=6,
)
scopes = st.builds(
    Scope, st.none() | several(st.integers(1, 6)), several(subjects), st.none() | several(subjects, 0, 60)
)


@settings(max_examples=120)
@given(clauses, scopes)
def test_matches_are_those_of_a_full_scan(reader, clause, scope):
    expected = sorted(each.subject for each in scanned(clause, scope))
    [top] = reader.top([clause], 1000, scope)
    assert sorted(reader.scan(clause, scope).tolist()) == sorted(top.subjects.tolist()) == expected
    assert reader.count(clause, scope) == len(expected)
    assert reader.counts([clause, NOTHING], scope) == [len(expected), 0]
    in_titles = sorted(each.subject for each in scanned(AllOf((clause, TITLED)), scope))
    assert reader.counts([TITLED, NOTHING, EVERYTHING], scope, clause) == [len(in_titles), 0, len(expected)]
    several_scans = reader.scans([clause, NOTHING, AllOf((clause, TITLED))], scope)
    assert [sorted(each.tolist()) for each in several_scans] == [expected, [], in_titles]
    stored = [(each.subject, each.term_vector) for each in scanned(clause, scope)]
    assert sorted((subject, bytes(each)) for subject, each in reader.term_vectors(clause, 1000, scope)) == stored
    assert (np.diff(top.scores) <= 0).all()


@settings(max_examples=30)
@given(clauses, scopes, starts)
def test_the_newest_and_the_terms_are_those_of_a_full_scan(reader, clause, scope, start):
    expected = {each.subject: each for each in scanned(clause, scope)}
    dated = sorted((each.date for each in expected.values() if each.date is not None), reverse=True)
    newest = [expected[each].date for each in reader.newest(clause, 5, scope).tolist()]
    assert newest == (dated + [None] * (len(expected) - len(dated)))[:5]
    held = [token for each in expected.values() for token in tokens(each, "forms") if token.startswith(start)]
    assert dict(reader.terms("forms", start, clause, scope, 20)) == {token: held.count(token) for token in held}


def test_a_token_is_worth_asking_for_if_an_entry_has_it(reader):
    assert reader.size == len(ENTRIES)
    for field in ("body", "title", "forms"):
        assert all(reader.may_have(field, token) for each in ENTRIES for token in tokens(each, field))
        assert not reader.may_have(field, "unheard")


@pytest.mark.parametrize("words", [Term("body", "form", 3.0), Phrase("body", ("leave", "pay"), 3.0)])
def test_scores_are_bm25_with_the_given_weight_and_constants_add_to_them(reader, words):
    clause = AllOf((words, Constant(EVERYTHING, 10.0)), required=(Rules((1, 2, 3, 4, 5)),))
    nothing, top = reader.top([NOTHING, clause], 1000, ALL)
    assert not len(nothing.subjects)
    means = mean_lengths(ENTRIES)
    expected = {each.subject: score(each, clause, means) for each in scanned(clause, ALL)}
    assert dict(zip(top.subjects.tolist(), top.scores, strict=True)) == pytest.approx(expected, rel=1e-4)
    assert min(expected.values()) > 10


def test_reads_that_are_started_together_give_their_own_outcomes(reader):
    def count_twice(word):
        later = reader.start(lambda: reader.count(Term("title", word), ALL))
        return reader.count(Term("body", word), ALL), later()

    def fail():
        raise KeyError(reader.count(TITLED, ALL))

    with reader.batched():
        started = [reader.start(partial(count_twice, word)) for word in WORDS]
        failing, _unwanted = reader.start(fail), reader.start(lambda: reader.scan(EVERYTHING, ALL))
        with pytest.raises(KeyError):
            failing()
        counts = [outcome() for outcome in reversed(started)]
    assert counts == [tuple(len(scanned(Term(field, it), ALL)) for field in ("body", "title")) for it in WORDS[::-1]]


def test_a_viewer_with_more_rules_than_one_query_takes_keeps_them_all(reader):
    many = (1, *range(10, 10 + 2 * MOST_TERMS), 3)
    assert reader.count(EVERYTHING, Scope(many)) == len(scanned(EVERYTHING, Scope((1, 3)))) > 0
    hidden = (*range(MOST_TERMS), *(each.subject for each in ENTRIES[1:]))
    assert reader.scan(EVERYTHING, Scope(None, hidden)).tolist() == [ENTRIES[0].subject]


def entry(key, text):
    return IndexEntry(key, key, 1, None, {"body": text.encode()})


def holding(reader, word):
    return sorted(reader.scan(Term("body", word), ALL).tolist())


def test_a_reader_does_not_change(engine):
    before = write(engine, "changing", [entry(1, "old"), entry(2, "old")])
    after = write(engine, "changing", [entry(1, "new"), entry(3, "new")], deleted=[1, 2])
    assert (holding(before, "old"), holding(before, "new"), before.size) == ([1, 2], [], 2)
    assert (holding(after, "old"), holding(after, "new"), after.size) == ([], [1, 3], 2)
    assert after.may_have("body", "new")


def test_changes_apply_in_order_and_only_when_committed(engine):
    many = [entry(key, "many") for key in range(10, 12_010)]
    write(engine, "ordered", [entry(1, "kept")])
    with closing(engine.writer("ordered", "documents")) as writer:
        writer.delete([1])
        for each in many[:2500]:
            writer.add(each._replace(key=-each.key, fields={"body": b"dropped"}))
    with closing(engine.writer("ordered", "documents")) as writer:
        for each in many:
            writer.add(each)
        writer.delete([10, 12_009])
        writer.add(many[-1])
        assert engine.reader("ordered", "documents").size == 1
        writer.commit()
    reader = engine.reader("ordered", "documents")
    assert (holding(reader, "kept"), holding(reader, "dropped")) == ([1], [])
    assert holding(reader, "many") == list(range(11, 12_010))
