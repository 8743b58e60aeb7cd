"""The remembered tokens of whole texts, against those of each word as a query makes them."""

from array import array

from hypothesis import given, settings
from hypothesis import strategies as st

from findry.index.term_vectors import GAP_ID, token_id
from findry.text.analyzer import analyzer, stems_of, tokens
from findry.text.chunk_cache import ChunkCache
from findry.text.text_batch import TextBatch, analyse
from findry.text.vocabulary import token_ids
from findry.text.words import GAP, chunked, is_unspaced, split_words, stem

PIECES = [
    *"休暇の申請ｶﾅ⼀，。 .-_",
    "か\u3099",
    "한국",
    "ภาษา",
    "\u00ad",
    "leave",
    "Policies",
    "maxWalSize",
    "naïve",
    "42",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.sampled_from(["en", "de"]))
def test_a_text_has_the_tokens_that_its_words_have_in_a_query(text, language):
    expected = [word if is_unspaced(word) else stem(word, language) for word in split_words(text)]
    assert [each.decode() for each in stems_of(text, language)] == expected


TEXTS = st.lists(st.sampled_from([*PIECES, "\0", "¶¶¶", "\u0301", "Reisekosten"]), max_size=6).map("".join)


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.lists(TEXTS, max_size=4), min_size=1, max_size=3), st.sampled_from(["en", "de"]))
def test_ids_are_those_of_the_tokens_with_a_gap_around_each_passage(texts, language):
    for analyzed, passages in zip(analyse(analyzer(language), texts)[0], texts, strict=True):
        expected = [GAP_ID]
        for passage in passages:
            found = stems_of(passage, language)
            expected += [*(token_id(each.decode()) for each in found if each != GAP.encode()), GAP_ID]
        assert array("I", analyzed.stems.ids).tolist() == expected


@settings(max_examples=200, derandomize=True)
@given(st.lists(TEXTS, min_size=1, max_size=5), st.sampled_from(["en", "de"]))
def test_a_text_in_a_batch_has_the_tokens_that_it_has_alone(texts, language):
    words = analyzer(language)
    batch = TextBatch.read(words, list(map(chunked, texts)))
    for text, stems, parts, forms in zip(texts, batch.stems(), batch.parts(), batch.distinct().forms(), strict=True):
        alone = words.read(text)
        assert (stems.text + parts.text).split() == tokens(alone)[0].split()
        assert set(forms.text.split()) == {token for each in alone for token in each.forms.split()}
        assert forms.ids == token_ids(forms.text)


def test_the_cache_tells_apart_chunks_that_share_a_slot_or_their_first_bytes():
    written = [b"%d" % number for number in range(30_000)] + [b"a" * length for length in range(1, 40)]
    written += [b"\0", b"a\0"]
    numbers = {each: number for number, each in enumerate(written)}
    cache = ChunkCache()
    for order in (written * 2, written[::-1]):
        found, bounds = cache.look_up([b"  ".join(order[:5]), b"", b" ".join(order[5:])], numbers)
        assert found.tolist() == [numbers[each] for each in order]
        assert bounds.tolist() == [0, 5, 5, len(order)]
