import random

from hypothesis import given
from hypothesis import strategies as st

from findry.extract.draft import Draft
from findry.model import Document, Section
from findry.store.packing import pack, unpack
from findry.text.blocks import block_at, blocks_from, blocks_of, header_of, read_blocks
from findry.text.markdown import to_markdown


def handbook():
    draft = Draft("https://wiki.example/hr/leave")
    draft.add_heading("Leave", 2)
    draft.add_link("form#top", "the form")
    draft.add(" Fill in the form first. ")
    draft.add("Ask", "item", 1, "3.")
    draft.add("In writing", "item", 2)
    draft.add_row(["Name", "Taken", "Left"], header=True)
    draft.add_row(["A", "", "28"])
    draft.add_row(["B|C", "28", ""])
    draft.start_table()
    draft.add_row(["", "x"])
    draft.add("\n  if a:\n\n    b()\n", "code", marker="python")
    draft.add("No.\nNever.", "quote", 2)
    return draft.finish()


def kinds(document):
    return [(block.kind, text) for block, text in read_blocks(document)]


def test_a_document_is_written_as_markdown():
    assert to_markdown(handbook()).split("\n\n") == [
        "## Leave",
        "Fill in [the form](https://wiki.example/hr/form#top) first.",
        "3. Ask\n    - In writing",
        "| Name | Taken | Left |\n| --- | --- | --- |\n| A |  | 28 |\n| B\\|C | 28 |  |",
        "|  |  |\n| --- | --- |\n|  | x |",
        "```python\n  if a:",
        "    b()\n```",
        "> > No.\n> > Never.",
    ]


def test_a_stretch_inside_a_table_keeps_its_column_names():
    document = handbook()
    start = document.text.index("28\t\n")
    assert to_markdown(document, start, start + 3) == "| Name | Taken | Left |\n| --- | --- | --- |\n|  | 28 |  |"


def test_a_table_does_not_borrow_the_header_of_the_one_before():
    assert [header_of(handbook().blocks, index) for index in range(3, 9)] == [None, 4, 4, 4, None, None]


def test_text_that_looks_like_markup_stays_text():
    document = Document(text="# 1 ![x](https://a.example) <img src=x>")
    assert to_markdown(document) == "\\# 1 ![x\\](https://a.example) \\<img src=x>"


def test_blocks_are_stored():
    assert unpack(*pack(handbook())) == handbook()


def test_a_document_without_blocks_gets_them_from_its_text_and_sections():
    lines = Document(text="Leave\nAsk first.\nThen go.", sections=[Section(0, "Leave")])
    assert kinds(lines) == [("heading", "Leave"), ("paragraph", "Ask first."), ("paragraph", "Then go.")]
    assert kinds(Document(text="One\nline.\n\n\nTwo.")) == [("paragraph", "One\nline."), ("paragraph", "Two.")]
    assert kinds(Document(text="a\n\n  b", type="code")) == [("code", "a\n\n  b")]
    assert blocks_of(Document()) == []


def test_blocks_hold_every_word_once_wherever_the_text_is_cut():
    chance = random.Random(1)
    for _ in range(200):
        document = handbook()
        document.text = document.text[: chance.randrange(len(document.text))]
        document.blocks = chance.choice([[], document.blocks])
        assert " ".join(text for _, text in read_blocks(document)).split() == document.text.split()


@given(st.lists(st.sampled_from(["Leave", "a b", " ", "\n", "\n\n"]), max_size=12), st.integers(0, 12))
def test_blocks_from_a_position_are_those_of_the_whole_text(pieces, heading):
    document = Document(text="".join(pieces), sections=[Section(heading, "Leave")])
    blocks = blocks_of(document)
    for position in range(len(document.text) + 2):
        assert list(blocks_from(document, position)) == blocks[block_at(blocks, position) :]
