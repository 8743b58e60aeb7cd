"""THUIR's person description documents: what is written by and around a person, searched as one text.

No description is stored. BM25 needs only its length and its counts of the topic's words and word pairs, and those
come from the readable documents that match.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from findry.experts.credits import Credits, all_credits, credits_in
from findry.experts.topics import Matches, find_matches
from findry.experts.votes import Ballot, Inquiry
from findry.index.addresses import url_address
from findry.index.arrays import Floats, Ints
from findry.index.columns import location_words
from findry.index.engines.protocol import any_of
from findry.index.traces import Part, scanned_text
from findry.model import Document
from findry.search.people.lists import QueryClass, people_settings
from findry.search.ranking.matching import Matching
from findry.text.analyzer import stems_of
from findry.text.syntax import parse
from findry.text.words import ENGLISH, stem

_DEPTH = 400
_K1, _B = 8.0, 0.5
_PAIR_WORTH = 0.5
_CONTEXT_WORDS = 80
_KEY_SHARE, _MOST_KEY_PAGES = 0.1, 20_000
_TITLE_BREAK = re.compile(r"\s+[-–—|·»]+\s+|:\s+|['’]s\b|\b[Hh]ome ?[Pp]age(?: of)?\b|^About\b")
_CLASSES = {
    "recruitment": QueryClass(
        ("job", "vacancy", "career", "recruitment", "recruit", "hiring", "internship", "apprenticeship", "employment")
    )
}


def by_contexts(inquiry: Inquiry, among: Ints | None = None) -> Ballot:
    """Rank people from all that a person wrote, and the sentences around mentions of them."""
    view, roster = inquiry.view, inquiry.roster
    matches = find_matches(view, inquiry.topic, depth=_DEPTH, among=among)
    credits, everything = _described(credits_in(view, roster, matches.rows)), _described(all_credits(view, roster))
    if among is not None:
        everything = everything.only(np.isin(everything.positions, among))
    return _by_bm25(inquiry, matches, credits, everything)


def _described(credits: Credits) -> Credits:
    return credits.only((credits.parts != Part.TO) & (credits.parts != Part.CC))


def by_home_pages(inquiry: Inquiry) -> Ballot:
    """Rank people from the whole text of people's own pages."""
    pages = inquiry.roster.remember(by_home_pages, lambda: _home_pages(inquiry))
    matches = find_matches(inquiry.view, inquiry.topic, depth=_DEPTH, among=pages.positions)
    positions, found = np.nonzero(matches.rows[:, None] == pages.positions)
    theirs = pages.only(found)
    return _by_bm25(inquiry, matches, Credits(positions, theirs.people, theirs.parts, theirs.weights), pages)


def _home_pages(inquiry: Inquiry) -> Credits:
    """Find people's own pages: the one that a staff list gives, and any with their name as its title or file name."""
    view, roster = inquiry.view, inquiry.roster
    urls = {number: person.listed.url for number, person in enumerate(roster.people) if person.listed}
    rows, asked = view.visible.at_addresses(np.array([(url and url_address(url)) or -1 for url in urls.values()], int))
    pages = set(zip(rows.tolist(), np.array(list(urls), int)[asked].tolist(), strict=True))
    named = np.unique(all_credits(view, roster).positions)
    for row, document in view.stored.each(named[view.visible.column("address", named) != 0]):
        place = location_words(document).removesuffix("/index").rstrip("/").rpartition("/")[2]
        for text in [] if document.mail else [*_TITLE_BREAK.split(document.title), place.replace("_", " ")]:
            if len(owners := roster.finder.called(text)) == 1:
                pages.add((row, min(owners)))
    rows, people = np.array([each for each in sorted(pages) if roster.is_shown[each[1]]], np.int64).reshape(-1, 2).T
    return Credits(rows, people, np.full(len(rows), Part.AUTHOR), np.ones(len(rows)))


def by_key_pages(inquiry: Inquiry) -> Ballot:
    """Rank people from the tenth of the documents to which links, citations and replies give most weight."""
    visible = inquiry.view.visible
    in_links = np.bincount(visible.links(visible.rows)[1], minlength=visible.row_limit)
    number = min(int(_KEY_SHARE * len(visible.rows)) + 1, _MOST_KEY_PAGES, np.count_nonzero(in_links))
    return by_contexts(inquiry, np.argsort(-in_links, kind="stable")[:number])


def by_class(inquiry: Inquiry) -> Ballot:
    """Rank people from the documents for the topic's class, such as recruitment. A topic of no class finds nobody."""
    visible, asked = inquiry.view.visible, {stem(word, ENGLISH) for word in inquiry.topic.weights}
    words = visible.words
    clauses = [
        Matching(visible, parse(each.documents)).clause
        if each.documents
        else any_of(words.words(field, each.words) for field in ("title", "url"))
        for each in (_CLASSES | people_settings(inquiry.view.visible).classes).values()
        if not asked.isdisjoint(stem(word, ENGLISH) for word in each.words)
    ]
    return by_contexts(inquiry, visible.matches(any_of(clauses)))


def _by_bm25(inquiry: Inquiry, matches: Matches, credits: Credits, everything: Credits) -> Ballot:
    """Score each person's description by BM25. `everything` is all that the descriptions are made of, by row."""
    size, weights = len(inquiry.roster.people), inquiry.topic.weights
    pairs = [pair for pair in dict.fromkeys(pairwise(inquiry.topic.query.keywords)) if weights.keys() >= set(pair)]
    terms = [*((word,) for word in weights), *pairs]
    worth = np.array(
        [weights[each[0]] if len(each) == 1 else _PAIR_WORTH * sum(map(weights.__getitem__, each)) for each in terms]
    )
    counts = _counts(inquiry, matches, credits, terms)
    frequencies = np.zeros((size, len(terms)))
    np.add.at(frequencies, credits.people, counts * _shares(credits)[:, None])
    words = inquiry.view.visible.column("words", everything.positions)
    words = np.where(everything.parts == Part.MENTION, np.minimum(words, _CONTEXT_WORDS), words)
    lengths = np.bincount(everything.people, (words + 1) * _shares(everything), size)
    usual = lengths.sum() / max(np.count_nonzero(lengths), 1) or 1
    damping = _K1 * (1 - _B + _B * lengths / usual)
    votes = np.minimum(counts, 1) @ worth * matches.fit[credits.positions]
    kept = votes > 0
    return Ballot.of(frequencies / (frequencies + damping[:, None]) @ worth, matches, credits.only(kept), votes[kept])


def _shares(credits: Credits) -> Floats:
    """Return the weight of each credit's text. A mention adds only its context, which counts in full."""
    return np.where(credits.parts == Part.MENTION, 1, credits.weights)


def _counts(inquiry: Inquiry, matches: Matches, credits: Credits, terms: list[tuple[str, ...]]) -> Floats:
    """For each credit, how often each word and pair occurs in the text that it adds to a description."""
    by_row = defaultdict(list)
    for at, row in enumerate(matches.rows[credits.positions].tolist()):
        by_row[row].append(at)
    counts = np.zeros((len(credits.people), len(terms)))
    stems: dict[str, list[tuple[bytes, ...]]] = {}
    for row, document in inquiry.view.stored.each(np.array(list(by_row), np.int64)):
        if document.language not in stems:
            stems[document.language] = [tuple(stems_of(" ".join(each), document.language)) for each in terms]
        for text, places in _texts(inquiry, document, credits, by_row[row]).items():
            tokens = stems_of(text, document.language)
            found = Counter([*zip(tokens), *pairwise(tokens)])
            counts[places] = [found.get(each, 0) for each in stems[document.language]]
    return counts


def _texts(inquiry: Inquiry, document: Document, credits: Credits, places: list[int]) -> dict[str, list[int]]:
    whole = scanned_text(document)
    is_mention = (credits.parts[places] == Part.MENTION).tolist()
    people = credits.people[places].tolist()
    contexts = inquiry.roster.finder.contexts(whole, people) if any(is_mention) else {}
    texts = defaultdict(list)
    for at, person, mentioned in zip(places, people, is_mention, strict=True):
        address = next((each for each in inquiry.roster.people[person].addresses if each in whole), "")
        beside_address = next((line for line in whole.split("\n") if address in line), "") if address else ""
        texts[contexts.get(person, beside_address) if mentioned else whole].append(at)
    return texts
