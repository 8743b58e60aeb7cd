"""A search waits for OpenSearch only a few times, and finds what it would on one machine."""

import random
from datetime import date, timedelta

import pytest

from findry import Workspace
from findry.access.viewers import Viewer
from findry.search import facets
from findry.sources.push.receiving import push
from tests.support.opensearch import IN_CLUSTER_GROUP, node_at, servers

pytestmark = IN_CLUSTER_GROUP
ANN = Viewer.signed_in("ann")
WORDS = "budget pension travel laptop parking invoice training holiday colour timesheet time sheet".split()  # noqa: SIM905
QUERIES = [
    "budget",
    "travel laptop",
    "color of the parking invoice",
    "How do I claim for training on a time sheet?",
    "vacation pension",
    '"budget travel"',
]


def records():
    chance = random.Random(1)
    for number in range(300):
        yield {
            "id": str(number),
            "url": f"https://site{number % 2}.example/{number}",
            "title": " ".join(chance.sample(WORDS, 2)),
            "text": " ".join(chance.choices(WORDS, k=chance.randint(3, 30))),
            "type": chance.choice(["page", "ticket"]),
            "authors": [chance.choice(["Bo Park", "Paula Trent", "Ida Lund"])],
            "date": str(date(2019, 1, 1) + timedelta(7 * number)),
            "links": [{"url": f"https://site0.example/{chance.randrange(400)}", "text": chance.choice(WORDS)}],
            "readers": [chance.choice(["ann", "ann", "bo"])],
        }


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    root = tmp_path_factory.mktemp("requests")
    with Workspace(root / "embedded") as embedded, node_at(root / "node", servers().settings(shards=2)) as node:
        for each in (embedded, node):
            push(each, "notes", list(records()))
            # The first search of a viewer also learns what languages and types their documents have.
            each.view(ANN).search("note", facets=True)
            each.view(ANN).search("sheet", facets=True)
        yield embedded, node
        node.engine.drop_all()


def requests_so_far():
    actions = (each["rest_actions"] for each in servers().ask("GET", "/_nodes/usage")["nodes"].values())
    return sum(count for each in actions for name, count in each.items() if name != "nodes_usage_action")


@pytest.mark.parametrize("exact_up_to", [1000, 40])
@pytest.mark.parametrize("query", QUERIES)
def test_a_search_with_facets_makes_at_most_three_requests(both, monkeypatch, query, exact_up_to):
    monkeypatch.setattr(facets, "EXACT_TOTALS", exact_up_to)
    embedded, node = (each.view(ANN) for each in both)
    before = requests_so_far()
    found = node.search(query, facets=True, lacks=True)
    assert 0 < requests_so_far() - before <= 3
    expected = embedded.search(query, facets=True, lacks=True)
    assert found.hits
    assert {each.name for each in found.facets} == {"type", "person", "date"}
    assert (found.total, found.also, found.facets) == (expected.total, expected.also, expected.facets)
    assert found.hits[0].id == expected.hits[0].id
