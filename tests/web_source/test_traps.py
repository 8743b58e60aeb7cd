"""Traps are large, so the source is driven here without extraction, as sync drives it."""

import random
import re
from collections import deque
from html import unescape
from itertools import count
from urllib.parse import quote, urlencode, urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from findry.sources.content import Content
from findry.sources.protocol import ROOT, Item, Moved, Unchanged
from findry.sources.web import Site, traps
from findry.sources.web.urls import clean
from tests.support.site import page


class Crawl:
    def __init__(self, site):
        self.site, self.cursor, self.items, self.validators = site, None, {}, {}

    def sync(self, most_requests):
        """The paths of the pages that are held afterwards."""
        self.site.requests.clear()
        with Site(Site.settings_for(self.site.url())) as source:
            *listed, complete = source.list(ROOT, self.cursor)
            self.cursor = complete.cursor
            self.items.update((item.key, item) for item in listed)
            queue = deque(sorted(self.items.values(), key=lambda item: item.depth))
            while queue:
                # The start page is asked again before a changed short page is believed, and at most once for each.
                checks = sum(request.target == "/" for request in self.site.requests)
                assert max(checks, len(self.site.requests) - checks) < most_requests
                item = queue.popleft()
                for url, depth in self._open(source, item):
                    if isinstance(new := source.follow(url, depth), Item) and new.key not in self.items:
                        self.items[new.key] = new
                        queue.append(new)
        return {key.removeprefix(self.site.origin) for key in self.validators}

    def _open(self, source, item):
        opened = source.open(item, self.validators.get(item.key))
        if isinstance(opened, Unchanged):
            return []
        if not isinstance(opened, Content):
            self.validators.pop(item.key, None)
            return [(opened.url, item.depth)] if isinstance(opened, Moved) else []
        self.validators[item.key] = opened.validator
        links = re.findall('href="([^"]*)"', opened.body.decode())
        return [(urljoin(item.url, unescape(link)), item.depth + 1) for link in links]


def assert_ends_and_stays(site, real, most_requests):
    crawl = Crawl(site)
    sizes = []
    for _ in range(3):
        held = crawl.sync(most_requests)
        assert set(real) <= held
        sizes.append(len(held))
    assert sizes[2] <= sizes[1] <= sizes[0] + 2
    return held


def test_an_endless_calendar_ends_and_its_events_are_there(site):
    def month(request):
        year, number = map(int, request.query["m"].split("-"))
        serial = year * 12 + number - 1
        near = [f"/cal?m={each // 12}-{each % 12 + 1}" for each in (serial - 1, serial + 1, serial - 12)]
        days = [f"/cal/{year}/{number}/{day}" for day in range(1, 4)]
        if (year, number) == (2021, 3):
            return page("Spring party", "/party", *near, *days)
        return page("No events", *near, *days, title=f"{'JFMAMJJASOND'[number - 1]} {year}")

    site.serve("/", page("Welcome", "/cal?m=2020-1"))
    site.serve("/cal", month)
    site.serve("/party", page("Bring cake"))
    site.fallback = lambda request: page(f"Nothing on {request.path}") if "/cal/" in request.path else None
    assert_ends_and_stays(site, ["/party"], 1300)


def test_an_endless_count_ends(site):
    site.serve("/", page("Welcome", "/n?i=0"))
    site.serve("/n", lambda request: page(f"Number {request.query['i']}", f"/n?i={int(request.query['i']) + 1}"))
    assert_ends_and_stays(site, ["/n?i=900"], 1100)


def test_empty_pages_past_the_last_end_soon(site):
    def listing(request):
        number = int(request.query["page"])
        return page(f"story{number}" if number < 200 else "No results", f"/news?page={number + 1}")

    site.serve("/", page("Welcome", "/news?page=0"))
    site.serve("/news", listing)
    assert_ends_and_stays(site, ["/news?page=199"], 250)


def test_filters_that_combine_without_end_are_left(site):
    def shop(request):
        choices = [{**request.query, name: value} for name in "abcdefg" for value in ("red", "blue", "green")]
        links = [f"/shop?{urlencode(sorted(choice.items()))}" for choice in choices]
        return page(f"Showing {', '.join(request.query.values())} hats", "/hat", *links)

    site.serve("/", page("Welcome", "/shop"))
    site.serve("/shop", shop)
    site.serve("/hat", page("A hat"))
    assert "/hat" in Crawl(site).sync(1300)


@pytest.mark.parametrize(
    "form", ["{}?PHPSESSID={}", "{};jsessionid={}", "{}?sid={}", "{}?visit={}", "/{1}{0}", "{}?utm_source={}"]
)
def test_session_ids_do_not_multiply_pages(site, form):
    tokens, names = random.Random(1), ["alpha", "beta", "gamma", "delta"]

    def serve(request):
        name = request.path.partition(";")[0].rpartition("/")[2]
        links = [form.format(f"/{each}", f"a1{tokens.getrandbits(120):030x}") for each in names]
        return page(f"About {name}", *links) if name in ["", *names] else None

    site.fallback = serve
    held = assert_ends_and_stays(site, [], 100)
    assert sorted(re.search("|".join(names), path)[0] for path in held - {"/"}) == sorted(names)


@pytest.mark.parametrize(
    "link",
    [
        lambda request: request.target.replace("&", "&amp;"),
        lambda request: request.target + "&a=1",
        lambda request: "/p?back=" + quote(request.target, safe=""),
        lambda request: "/p?back=" + request.target,
    ],
)
def test_a_query_that_piles_up_ends(site, link):
    site.serve("/", page("Welcome", "/p?a=1&b=2"))
    site.serve("/p", lambda request: page(f"You asked for {request.target}", link(request)))
    assert_ends_and_stays(site, ["/p?a=1&b=2"], 15)


@pytest.mark.parametrize("varies", [False, True])
def test_a_path_that_piles_up_ends(site, varies):
    serial = count()
    site.serve("/", page("Welcome", "/app/"))
    piled = lambda request: page(f"visit{next(serial) * varies}", "a/", "b/", "../a/b/")  # noqa: E731
    site.fallback = lambda request: piled(request) if request.path.startswith("/app/") else None
    assert_ends_and_stays(site, ["/app/"], 100 if varies else 30)


def test_a_large_wiki_with_few_words_stays_whole(site, monkeypatch):
    monkeypatch.setitem(traps.RUNS, traps.Novelty.NEW_NUMBERS, (100, 20))

    def article(request):
        number = int(request.query["id"])
        text = " ".join(random.Random(number).choices(["leave", "pay", "desk", "form", "team"], k=20))
        return page(text, *(f"/wiki?id={each}" for each in (2 * number, 2 * number + 1) if each <= 1000))

    site.serve("/", page("Welcome", "/wiki?id=1"))
    site.serve("/wiki", article)
    assert len(Crawl(site).sync(1100)) == 1001


def test_a_list_is_fetched_whole_even_if_most_of_it_is_empty(site):
    site.serve("/", page("Welcome", *(f"/wiki?id={number}" for number in range(300))))
    site.serve("/wiki", lambda request: page("Kiwi" if request.query["id"] == "299" else "Withdrawn"))
    assert len(Crawl(site).sync(400)) == 301


def test_a_calendar_ends_in_a_real_sync_and_is_named_in_the_summary(site, workspace, found):
    site.serve("/", page("Welcome", "/calendar?day=0"))
    site.serve("/calendar", lambda request: page("No events", f"/calendar?day={int(request.query['day']) + 1}"))
    (report,) = workspace.index(site.url())
    assert any("/calendar?day=*" in note for note in report.notes)
    # Pages that were fetched at the same time may be counted in either order.
    assert max(workspace.sync()[0].documents for _ in range(10)) <= report.documents + 8 < 90


@given(st.lists(st.sampled_from(["a", "/", "?", "&", "=", "amp;", "%7e", "%2f", "%3b", "utm_x=1", ";jsessionid=1"])))
def test_a_cleaned_url_is_clean(parts):
    once = clean("http://host/" + "".join(parts))
    assert clean(once) == once
