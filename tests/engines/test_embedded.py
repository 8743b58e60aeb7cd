"""The embedded engine against a full scan, as its segments are written, thinned and merged."""

import random
import tracemalloc
from contextlib import closing

import pytest

from findry.errors import FindryError
from findry.index.engines.embedded import segment
from findry.index.engines.embedded.engine import EmbeddedEngine
from findry.index.engines.protocol import (
    EVERYTHING,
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

WORDS = [f"w{number}" for number in range(40)]
RULES = range(1, 600)


class Corpus:
    def __init__(self, folder, chance):
        self.engine, self.chance, self.folder = EmbeddedEngine(folder), chance, folder / "index/documents"
        self.entries, self.next_id = {}, 1

    def change(self, added, deleted):
        """Return a reader of the new commit, and the entries that it should have."""
        chance = self.chance
        with closing(self.engine.writer("index", "documents")) as writer:
            for is_added in chance.sample([True] * added + [False] * deleted, added + deleted):
                if is_added:
                    writer.add(self.new_entry())
                elif self.entries:
                    writer.delete([self.entries.pop(chance.choice(list(self.entries))).key])
            writer.commit()
        self.engine.keep_only("index")
        return self.engine.reader("index", "documents"), list(self.entries.values())

    def new_entry(self):
        chance = self.chance
        self.next_id += chance.randint(1, 3)
        body = " ".join(word(chance) for _ in range(chance.randint(0, 12)))
        fields = {"body": body.encode(), "tags": f"type:{chance.choice('abc')} who:{chance.randrange(200)}".encode()}
        date, subject = chance.choice([None, chance.randrange(-500, 500)]), self.next_id * 7919 % 100_003
        entry = IndexEntry(self.next_id, subject, chance.choice(RULES), date, fields, chance.randbytes(len(body)))
        self.entries[entry.key] = entry
        return entry


def word(chance):
    return WORDS[int(len(WORDS) * chance.random() ** 3)]


def some(chance, values, *sizes):
    return tuple(sorted(chance.sample(values, chance.choice(sizes))))


def random_clause(chance, depth=2):
    def several(least):
        return tuple(random_clause(chance, depth - 1) for _ in range(chance.randint(least, least + 1)))

    makers = [
        *[lambda: Term("body", word(chance), chance.choice([1.0, 0.3]))] * 6,
        lambda: Phrase("body", (word(chance), word(chance)), 2.0),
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


def check(chance, reader, entries):
    clause, subjects = random_clause(chance), [each.subject for each in entries]
    rules = chance.choice([None, some(chance, RULES, 0, 2, 30, 250, 590)])
    scope = Scope(rules, some(chance, subjects, 0, 20), chance.choice([None, None, some(chance, subjects, 0, 40, 90)]))
    found = {each.subject: each for each in scan(entries, clause, scope)}
    assert reader.count(clause, scope) == len(found)
    assert sorted(reader.scan(clause, scope).tolist()) == sorted(found)
    stored = {subject: bytes(each) for subject, each in reader.term_vectors(clause, len(entries), scope)}
    assert stored == {subject: each.term_vector for subject, each in found.items()}

    # Only what the viewer may read has a say in the mean length.
    means = mean_lengths(scan(entries, EVERYTHING, scope._replace(among=None)))
    scores = {subject: score(each, clause, means) for subject, each in found.items()}
    [best] = reader.top([clause], 10, scope)
    assert best.scores == pytest.approx(sorted(scores.values(), reverse=True)[:10], rel=1e-4)
    assert best.scores == pytest.approx([scores[each] for each in best.subjects.tolist()], rel=1e-4)

    by_age = sorted(found, key=lambda each: (1000 if found[each].date is None else -found[each].date, each))
    assert reader.newest(clause, 10, scope).tolist() == by_age[:10]
    for start in ("type:", "who:1"):
        held = [token for each in found.values() for token in tokens(each, "tags") if token.startswith(start)]
        commonest = sorted({(token, held.count(token)) for token in held}, key=lambda each: (-each[1], each[0]))
        assert reader.terms("tags", start, clause, scope, 5) == commonest[:5]


@pytest.mark.parametrize("is_cramped", [False, True])
def test_answers_are_those_of_a_full_scan_as_documents_come_and_go(tmp_path, monkeypatch, is_cramped):
    if is_cramped:
        monkeypatch.setattr(segment, "MOST_ENTRIES", 128)
        monkeypatch.setattr(segment, "MOST_TOKENS", 1000)
        monkeypatch.setattr("findry.index.engines.embedded.entries.CACHED_BYTES", 50_000)
    chance = random.Random(is_cramped)
    corpus = Corpus(tmp_path, chance)
    for added, deleted in [(500, 20), *[(1, 0)] * 4, (0, 30), *[(20, 5)] * 5, (100, 350)]:
        reader, entries = corpus.change(added, deleted)
        assert reader.size == len(entries)
        for _ in range(20):
            check(chance, reader, entries)


def test_a_builder_holds_neither_tokens_nor_term_vectors_in_memory(tmp_path):
    with closing(segment.SegmentBuilder(tmp_path, "documents")) as builder:
        tracemalloc.start()
        for key in range(4000):
            builder.add(IndexEntry(key, key, 1, None, {"body": b"some words " * 250}, bytes(8000)))
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert held < 8_000_000 < 40_000_000 < sum(builder.write().sizes)


def test_distinct_tokens_fill_a_segment_too(tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "MOST_TERMS", 50_000)
    with closing(EmbeddedEngine(tmp_path).writer("index", "documents")) as writer:
        for key in range(100):
            body = b" ".join(b"%d" % (1000 * key + each) for each in range(1000))
            writer.add(IndexEntry(key, key, 1, None, {"body": body}, b""))
        writer.commit()
    assert len(segment.read_manifest(tmp_path / "index/documents")) == 2


def test_a_search_that_began_before_a_sync_does_not_see_it_though_its_files_are_gone(tmp_path):
    chance = random.Random(2)
    corpus = Corpus(tmp_path, chance)
    earlier, files = corpus.change(300, 0), set(corpus.folder.iterdir())
    later = corpus.change(100, 200)
    assert files.intersection(corpus.folder.iterdir()) == {corpus.folder / segment.MANIFEST}
    for _ in range(30):
        check(chance, *later)
        check(chance, *earlier)


def test_a_small_change_writes_little_and_many_leave_few_files(tmp_path):
    corpus = Corpus(tmp_path, random.Random(3))
    corpus.change(2000, 0)
    [large] = (path for path in corpus.folder.iterdir() if path.name != segment.MANIFEST)
    for _ in range(100):
        corpus.change(1, 1)
    others = [path.stat().st_size for path in corpus.folder.iterdir() if path != large]
    assert len(others) <= 13
    assert sum(others) < large.stat().st_size / 4


def test_an_index_that_has_lost_every_entry_keeps_none_of_their_words(tmp_path):
    corpus = Corpus(tmp_path, random.Random(4))
    corpus.change(50, 0)
    reader, _ = corpus.change(0, 50)
    assert (reader.size, reader.may_have("body", "w0"), reader.count(EVERYTHING, Scope((1,)))) == (0, False, 0)
    assert [path.name for path in corpus.folder.iterdir()] == [segment.MANIFEST]


def test_a_query_of_very_many_common_words_takes_little_memory(tmp_path):
    reader, entries = Corpus(tmp_path, random.Random(5)).change(3000, 0)
    many = AnyOf(tuple(Term("body", "w0", 1 + number // 2) for number in range(1000)))
    [alone] = reader.top([Term("body", "w0", sum(each.weight for each in many.clauses))], 10, Scope(None))
    tracemalloc.start()
    [found] = reader.top([many], 10, Scope(None))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.scores == pytest.approx(alone.scores, rel=1e-3)
    assert peak < 300 * len(entries)


def test_a_merge_does_not_hide_damage(tmp_path):
    corpus = Corpus(tmp_path, random.Random(6))
    corpus.change(100, 0)
    [path] = (each for each in corpus.folder.iterdir() if each.name != segment.MANIFEST)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damage")
    with pytest.raises(FindryError, match="is damaged"):
        corpus.change(0, 50)
