"""The fast paths of the embedded engine, against its plain answers."""

import random

import numpy as np
import pytest

from findry.index.columns import COLUMNS, NO_DATE
from findry.index.engines import bitmaps, filter_cache, post_filter
from findry.index.engines.protocol import (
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
from findry.index.engines.tantivy.engine import TantivyEngine

WORDS = [f"w{number}" for number in range(40)]
RULES = range(1, 600)


class Corpus:
    def __init__(self, folder, chance):
        self.engine, self.chance = TantivyEngine(folder), chance
        self.entries, self.next_id = {}, 1

    def change(self, added, deleted):
        chance, writer = self.chance, self.engine.writer("index", "documents")
        for key in chance.sample(sorted(self.entries), deleted):
            writer.delete([self.entries.pop(key).key])
        for _ in range(added):
            self.next_id += chance.randint(1, 3)
            body = " ".join(word(chance) for _ in range(chance.randint(1, 12)))
            fields = {"body": body, "tags": f"type:{chance.choice('abc')} who:{chance.randrange(200)}"}
            date = chance.choice([None, chance.randrange(-500, 500)])
            self.entries[self.next_id] = IndexEntry(self.next_id, self.next_id, chance.choice(RULES), date, fields)
            writer.add(self.entries[self.next_id])
        writer.commit()
        writer.close()

    def readers(self, memory):
        columns = np.zeros(len(self.entries), COLUMNS)
        columns["rule"] = [each.rule for each in self.entries.values()]
        columns["date"] = [NO_DATE if each.date is None else each.date for each in self.entries.values()]
        reader = self.engine.reader("index", "documents")
        return (
            reader,
            filter_cache.FilterCache(
                reader, np.array(list(self.entries)), columns, np.ones(len(columns), bool), memory
            ),
            dict(self.entries),
        )


def word(chance):
    return WORDS[int(len(WORDS) * chance.random() ** 3)]


def some(chance, values, *sizes):
    return tuple(sorted(chance.sample(values, chance.choice(sizes))))


def random_clause(chance, depth=2):
    def several(least):
        return tuple(random_clause(chance, depth - 1) for _ in range(chance.randint(least, least + 1)))

    makers = [
        *[lambda: Term("body", word(chance), chance.choice([1.0, 0.3]))] * 6,
        lambda: Phrase("body", (word(chance), word(chance)), chance.choice([0, 2])),
        lambda: AllOf(required=(DateRange(chance.choice([None, -100]), chance.choice([None, 200])),)),
        lambda: AllOf(required=(Rules(some(chance, RULES, 0, 300)),)),
        lambda: Constant(Prefix("tags", "who:1"), 1.0),
    ]
    nested = [
        lambda: AnyOf(several(2)),
        lambda: AnyOf((*several(1), Term("tags", "type:a"))),
        lambda: AnyOf(tuple(Constant(each, 2**bit) for bit, each in enumerate(several(1)))),
        *[lambda: AllOf(several(1), several(0), several(0))] * 2,
    ]
    return chance.choice(makers + nested * 4 * depth)()


def check(chance, reader, sieved, entries):
    clause, ids = random_clause(chance), list(entries)
    rules = chance.choice([None, some(chance, RULES, 0, 2, 30, 250, 590)])
    scope = Scope(rules, some(chance, ids, 0, 20), chance.choice([None, None, some(chance, ids, 0, 40, 1100)]))
    [everything] = reader.top([clause], len(ids), Scope(None))
    among = set(ids if scope.among is None else scope.among) - set(scope.without)
    scores = {
        each: score
        for each, score in zip(everything.subjects.tolist(), everything.scores.tolist(), strict=True)
        if each in among and (rules is None or entries[each].rule in rules)
    }
    for asked in (reader, sieved):
        assert asked.count(clause, scope) == len(scores)
        assert sorted(asked.scan(clause, scope).tolist()) == sorted(scores)
        [best] = asked.top([clause], 10, scope)
        assert best.scores == pytest.approx(sorted(scores.values(), reverse=True)[:10], rel=1e-4)
        assert best.scores == pytest.approx([scores[each] for each in best.subjects.tolist()], rel=1e-4)
    dates = sorted((entries[each].date for each in scores), key=lambda date: 1000 if date is None else -date)
    newest = sieved.newest(clause, 10, scope).tolist()
    assert set(newest) <= set(scores)
    assert [entries[each].date for each in newest] == dates[:10]
    for start in ("type:", "who:"):
        assert sieved.terms("tags", start, clause, scope, 5) == reader.terms("tags", start, clause, scope, 5)


@pytest.mark.parametrize("is_cramped", [False, True])
def test_bitmaps_and_deep_lists_give_the_plain_answers_as_documents_come_and_go(tmp_path, monkeypatch, is_cramped):
    monkeypatch.setattr(filter_cache, "RARE", 150)
    if is_cramped:
        monkeypatch.setattr(bitmaps, "MOST_BYTES", 500_000)
        monkeypatch.setattr(post_filter, "MOST_FETCHED", 30)
        monkeypatch.setattr(filter_cache, "MOST_LISTED", 20)
    chance, memory = random.Random(is_cramped), bitmaps.BitmapCache()
    corpus = Corpus(tmp_path, chance)
    for added, deleted in [(1200, 0), (1, 0), (0, 30), (200, 50)]:
        corpus.change(added, deleted)
        readers = corpus.readers(memory)
        for _ in range(50):
            check(chance, *readers)


def test_a_search_that_began_before_a_sync_does_not_see_its_documents(tmp_path):
    chance, memory = random.Random(2), bitmaps.BitmapCache()
    corpus = Corpus(tmp_path, chance)
    corpus.change(1200, 0)
    earlier = corpus.readers(memory)
    corpus.change(300, 0)
    later = corpus.readers(memory)
    for _ in range(40):
        check(chance, *later)
        check(chance, *earlier)
