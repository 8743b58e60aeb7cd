import json
import random
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import parse_qs, urlsplit

import pytest

from findry import Workspace
from findry.access.viewers import ANONYMOUS, OWNER, Viewer, key_principal
from findry.errors import UsageError
from findry.federation.choices import choices, choose
from findry.federation.endpoints import readable_endpoints
from findry.federation.searching import FederatedHit, merged, search_everywhere
from findry.identity.claims import Identity
from findry.text.syntax import parse
from tests.support.server import PASSWORD, configure, index_records, serving

ATOM = """<?xml version="1.0" encoding="iso-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom" xml:base="/news/">
<entry><title type="html">Caf\xe9 &lt;b&gt;plan&lt;/b&gt;</title><link rel="edit" href="x"/><link href="one"/>
<updated>2026-03-04T10:00:00Z</updated><summary>1 &lt; 2 &lt;img src=x&gt;</summary></entry></feed>"""


def rss(*items):
    body = "".join(f"<item><title>{title}</title><link>{link}</link></item>" for title, link in items)
    return f"<rss><channel>{body}</channel></rss>"


class Outside(ThreadingHTTPServer):
    """Answers each path of `replies`, and keeps any other request waiting until the test ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.replies, self.asked, self.ended = f"http://127.0.0.1:{self.server_port}", {}, [], Event()

    def endpoint(self, path, reply=None, **settings):
        if reply is not None:
            self.replies[path] = reply
        return {"opensearch": f"{self.url}{path}?q={{searchTerms}}", "proxy": "none", "deadline": 30} | settings


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = urlsplit(self.path)
        self.server.asked.append((asked.path, parse_qs(asked.query)))
        if (reply := self.server.replies.get(asked.path)) is None:
            self.server.ended.wait()
            return
        is_redirect = reply.startswith("/")
        self.send_response(302 if is_redirect else 200)
        self.send_header("Location", reply if is_redirect else "")
        self.end_headers()
        self.wfile.write(reply.encode("latin-1"))

    def log_message(self, *_):
        pass


@pytest.fixture
def outside():
    with Outside() as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()


def everywhere(workspace, query="plan", viewer=OWNER, **options):
    return search_everywhere(workspace.view(viewer), query, **options)


def description(template):
    return (
        '<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/"><Url type="text/html" template="/page"/>'
        f'<Url type="application/atom+xml" indexOffset="0" template="{template}"/></OpenSearchDescription>'
    )


@pytest.mark.parametrize("kind", ["findry", "opensearch"])
def test_another_findry_shows_what_its_token_may_read_to_the_endpoints_readers_only(workspace, folder, tmp_path, kind):
    with Workspace(tmp_path / "other") as other, serving(other) as remote:
        index_records(other, folder, open=["bob"], secret=["cyd"])
        other.directory.accounts.add("bob", PASSWORD)
        (tmp_path / "token").write_text(other.directory.tokens.create("federation", "bob"))
        url = remote.url if kind == "findry" else f"{remote.url}/opensearch.xml"
        endpoint = {kind: url, "token": f"file:{tmp_path / 'token'}", "proxy": "none", "deadline": 30}
        configure(workspace, federation={"branch": endpoint | {"readers": ["ann"]}, "unshared": endpoint})
        found = everywhere(workspace, viewer=Viewer.signed_in("ann"))
        assert [(hit.source, hit.title) for hit in found.hits] == [("branch", "open")]
        assert remote.signed_in("bob").get(found.hits[0].url).status_code == 200
        for stranger in (Viewer.signed_in("dov"), ANONYMOUS):
            assert everywhere(workspace, viewer=stranger).sources == []
            with pytest.raises(UsageError, match=r"There are: none\."):
                everywhere(workspace, viewer=stranger, sources=["branch"])


def test_a_description_leads_to_its_feed_which_is_read_as_text(workspace, outside):
    template = outside.url + "/atom?q={searchTerms}&amp;at={startIndex?}&amp;box={geo:box?}"
    outside.replies |= {"/osd": description(template), "/atom": ATOM}
    configure(workspace, federation={"news": outside.endpoint("", opensearch=outside.url + "/osd")})
    (hit,) = everywhere(workspace, '"r&d plan" café').hits
    assert (hit.title, hit.snippet, hit.url) == ("Café plan", "1 < 2 <img src=x>", outside.url + "/news/one")
    assert hit.date.day == 4
    assert outside.asked[-1] == ("/atom", {"q": ['"r&d plan" café'], "at": ["0"]})


def test_markup_stays_text_and_only_web_links_are_shown(workspace, outside, server):
    links = [
        "javascript:alert(1)",
        " JaVa\tscript:alert(1)",
        "data:text/html,x",
        "file:///x",
        "https://a@b.example/",
        "",
    ]
    reply = rss(*(("plan", link) for link in links), ("&lt;script&gt;plan", 'https://news.example/"onclick="x'))
    configure(workspace, federation={"news": outside.endpoint("/rss", reply)})
    owner = server.owner()
    assert [hit["url"] for hit in owner.get("/api/federated?q=plan").json()["hits"]] == [
        "https://news.example/%22onclick=%22x"
    ]
    owner.post("/everywhere", data={"source:news": "1"})
    for path in ("/everywhere?q=plan", "/everywhere/part?q=plan"):
        assert "&lt;script&gt;" in (page := owner.get(path).text)
        assert "<script>" not in page


def test_a_silent_endpoint_holds_up_neither_the_others_nor_the_results_page(workspace, folder, outside, server):
    index_records(workspace, folder, own=None)
    quick = outside.endpoint("/quick", rss(("plan", "https://news.example/")))
    configure(workspace, federation={"slow": outside.endpoint("/slow", deadline=0.2), "quick": quick})
    assert "/everywhere/part?q=plan" in server.owner().get("/?q=plan").text
    assert outside.asked == []
    found = everywhere(workspace)
    assert {hit.source for hit in found.hits} == {"plans", "quick"}
    assert [each.problem for each in found.sources] == ["did not answer in time", ""]


def test_a_query_follows_neither_a_redirect_nor_a_template_to_another_server(workspace, outside):
    elsewhere = outside.url.replace("127.0.0.1", "localhost")
    outside.replies |= {"/osd": description(elsewhere + "/else?q={searchTerms}"), "/else": rss()}
    described = outside.endpoint("", opensearch=outside.url + "/osd")
    configure(workspace, federation={"described": described, "moved": outside.endpoint("/moved", "/else")})
    assert [each.problem for each in everywhere(workspace).sources] == ["could not be searched"] * 2
    assert sorted(path for path, _ in outside.asked) == ["/moved", "/osd"]


def test_a_broken_answer_is_a_problem_of_its_endpoint_alone(workspace, outside, tmp_path):
    (tmp_path / "secret").write_text("classified")
    entity = f'<!DOCTYPE r [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>' + rss(("plan &e;", "https://a.example/"))
    replies = {"empty": "", "page": "<html/>", "cut": ATOM[:150], "huge": rss(("x" * 5_000_000, "https://a.example/"))}
    endpoints = {name: outside.endpoint(f"/{name}", reply) for name, reply in (replies | {"entity": entity}).items()}
    endpoints["tokenless"] = outside.endpoint("/entity", token="env:FINDRY_NO_SUCH_TOKEN")
    endpoints["json"] = outside.endpoint("/api/search", json.dumps({"hits": [1]}), opensearch="", findry=outside.url)
    configure(workspace, federation=endpoints)
    found = everywhere(workspace)
    assert [each.name for each in found.sources if not each.problem] == ["entity"]
    assert [hit.title for hit in found.hits] == ["plan"]


@pytest.mark.parametrize(
    ("query", "sources", "asked"),
    [
        ("plan", None, ["all"]),
        ("new Patents", None, ["all", "law"]),
        ("plan type:pdf", None, []),
        ("plan source:hr", None, []),
        ("", ["all"], []),
        ("plan", ["law", "manual"], ["law", "manual"]),
        ("plan", [], []),
    ],
)
def test_a_query_goes_only_where_it_suits_or_is_sent(workspace, outside, query, sources, asked):
    options = {"all": {}, "law": {"topics": ["patent", "case law"]}, "manual": {"automatic": False}}
    configure(
        workspace, federation={name: outside.endpoint(f"/{name}", rss(), **each) for name, each in options.items()}
    )
    everywhere(workspace, query, sources=sources)
    assert sorted(path[1:] for path, _ in outside.asked) == asked


@pytest.mark.parametrize(
    "table",
    [{}, {"findry": "file:///x"}, {"findry": "https://a:hunter2@b.example"}, {"findry": "b", "token": "hunter2"}],
)
def test_a_wrong_endpoint_is_closed_alone_and_named_to_the_owner_without_its_secret(workspace, outside, table):
    news = outside.endpoint("/rss", rss(("plan", "https://news.example/")), public=True)
    configure(workspace, federation={"branch": table | {"public": True}, "news": news})
    found = everywhere(workspace)
    assert [hit.source for hit in found.hits] == ["news"]
    assert "federation.branch" in found.sources[-1].problem
    assert "hunter2" not in found.sources[-1].problem
    assert [each.name for each in everywhere(workspace, viewer=ANONYMOUS).sources] == ["news"]


def test_pages_send_a_query_outside_only_by_the_persons_lasting_choice(workspace, outside, server):
    endpoints = {name: outside.endpoint(f"/{name}", rss(), readers=["everyone"]) for name in ("law", "news")}
    configure(workspace, federation=endpoints)
    for name in ("ann", "bob"):
        workspace.directory.accounts.add(name, PASSWORD)
    ann, her_phone, bob = (server.signed_in(name) for name in ("ann", "ann", "bob"))

    def asked_by(visitor, paths=("/everywhere", "/everywhere/part")):
        outside.asked.clear()
        for path in paths:
            visitor.get(path, params={"q": "plan"}).raise_for_status()
        return [path[1:] for path, _ in outside.asked]

    assert asked_by(ann) == []
    chosen = ann.post("/everywhere?q=plan", data={"source:law": "1", "local": "1"})
    assert chosen.headers["location"] == "/everywhere?q=plan"
    assert (asked_by(her_phone), asked_by(bob)) == (["law", "law"], [])
    assert asked_by(ann, ["/api/federated"]) == ["law"]
    configure(workspace, federation=endpoints | {"later": outside.endpoint("/later", rss(), readers=["everyone"])})
    assert asked_by(ann, ["/api/federated"]) == ["law"]
    configure(workspace, federation=endpoints | {"law": endpoints["news"]})
    assert asked_by(ann) == []
    configure(workspace, federation=endpoints)
    her_phone.post("/everywhere", data={"local": "1"})
    assert asked_by(ann, ["/everywhere", "/everywhere/part", "/api/federated"]) == []


@pytest.mark.parametrize("role", [OWNER, ANONYMOUS])
def test_a_person_whose_login_is_the_name_of_a_role_shares_nothing_with_it(workspace, outside, role):
    configure(
        workspace, federation={"law": outside.endpoint("/law", rss(), public=True)}, sign_in={"allow": ["everyone"]}
    )
    person = workspace.directory.admit(Identity("proxy", role.name)).viewer
    choose(workspace.view(person), ["law"])
    endpoints = readable_endpoints(workspace.view(person))
    assert [choices(workspace.view(each), endpoints) for each in (person, role)] == [{"law": True}, {}]
    assert not person.owns(role.key) and not role.owns(person.key) and key_principal(person.key) in person.principals


def test_no_tab_carries_the_words_of_a_forensic_search(workspace, folder, outside, server):
    index_records(workspace, folder, own=None)
    configure(workspace, federation={"news": outside.endpoint("/rss", rss())})
    owner = server.owner()
    tabs = [
        owner.get(f"{path}?q=bribe").text.split('class="kinds"')[1].split("</nav>")[0] for path in ("/", "/forensics")
    ]
    assert ["bribe" in each for each in tabs] == [True, False]


def test_merging_keeps_each_lists_order_and_puts_a_list_that_is_off_the_topic_last():
    chance = random.Random(3)

    def hits(source, titles):
        return [
            FederatedHit(source=source, id=str(at), url="", title=each, snippet="") for at, each in enumerate(titles)
        ]

    for _ in range(50):
        lists = [
            (chance.uniform(0.5, 2), hits(name, chance.choices(["pipe", "stuck pipe", "x"], k=5))) for name in "abc"
        ]
        order = merged(lists, parse("stuck pipe"))
        assert [[hit for hit in order if hit.source == name] for name in "abc"] == [each for _, each in lists]
    order = merged([(1, hits("off", ["golf"] * 3)), (1, hits("on", ["stuck pipes"] * 3))], parse("stuck pipe"))
    assert [hit.source for hit in order] == ["on"] * 3 + ["off"] * 3


def test_the_command_shows_a_page_that_two_endpoints_have_once(workspace, outside, findry):
    endpoint = outside.endpoint("/rss", rss(("The plan", "https://news.example/plan")))
    configure(workspace, federation={"one": endpoint, "two": endpoint})
    assert findry("everywhere", "plan").stdout.count("The plan") == 1


@pytest.mark.parametrize("kind", ["findry", "opensearch"])
def test_operators_mean_the_same_at_another_findry_whose_results_are_marked(workspace, folder, tmp_path, server, kind):
    texts = ["amber basalt", "amber cobalt", "basalt dune", "cobalt dune", "dune"]
    records = [{"id": each, "title": each, "text": each} for each in texts]
    with Workspace(tmp_path / "other") as other, serving(other) as remote:
        other.index(folder.write_records("r.jsonl", records), public=True)
        url = remote.url if kind == "findry" else f"{remote.url}/opensearch.xml"
        configure(workspace, federation={"branch": {kind: url, "title": "Oslo", "proxy": "none", "deadline": 30}})
        for query in (
            *['"amber basalt" OR "cobalt dune"', "dune (basalt OR cobalt)", "amber AND cobalt", "basal*"],
            "amber basalt OR cobalt dune",
        ):
            expected = sorted(hit.title for hit in other.search(query).hits)
            assert 0 < len(expected) < len(texts)
            assert sorted(hit.title for hit in everywhere(workspace, query).hits) == expected, query
        owner = server.owner()
        owner.post("/everywhere", data={"source:branch": "1"})
        for path in ("/everywhere", "/everywhere/part"):
            assert owner.get(path, params={"q": "amber"}).text.count("Outside: Oslo") == 2


def test_a_feed_without_operators_gets_only_the_words(workspace, outside):
    configure(workspace, federation={"news": outside.endpoint("/rss", rss(), operators=False)})
    everywhere(workspace, '(plan* OR "road map")')
    assert outside.asked == [("/rss", {"q": ['plan "road map"']})]
