import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from findry.errors import UsageError
from findry.evaluation.judged import Judged, read_judged, write_judged
from findry.extract.tables import csv_lines
from findry.extract.trec import decoded_id, read_grades, read_qrels, read_run, read_typed_topics, run_lines

TOPICS = {"1": "parental leave", "2": 'café, "opening hours"; today', "3": "C# 2.0"}
QRELS = {"1": {"leave.html": 2, "old, copy.html": 0}, "2": {"café menu.pdf": 1}}


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "sheet.txt").write_bytes(content.encode(encoding))
        return tmp_path / "sheet.txt"

    return save


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("has_header", [True, False])
def test_topics_and_judgments_are_read_as_a_spreadsheet_saves_them(saved, encoding, delimiter, quoting, has_header):
    def save(header, rows):
        above = [["Search test", "", ""], header] if has_header else [["Search test"], []]
        return saved(sheet([*above, *rows, ["", "", ""]], delimiter=delimiter, quoting=quoting), encoding)

    assert read_typed_topics(save(["Topic ID", "Query"], TOPICS.items())) == (TOPICS, {})
    judgments = [(topic, name, f"{grade}.0") for topic, grades in QRELS.items() for name, grade in grades.items()]
    assert read_qrels(save(["Topic", "Document", "Grade"], judgments)) == QRELS


def test_the_quotes_of_a_phrase_are_kept(saved):
    topics, types = read_typed_topics(saved('1\t"parental leave"\tknown item\n2\t"sick" pay\n3\tcanteen\n'))
    assert topics == {"1": '"parental leave"', "2": '"sick" pay', "3": "canteen"}
    assert types == {"1": "known item"}


def test_topics_in_trec_markup_give_their_titles(saved):
    markup = "<top>\n<num> Number: 401\n<title> foreign\nminorities\n<desc> Description:\nWhat?\n</top>\n"
    assert read_typed_topics(saved(markup))[0] == {"401": "foreign minorities"}


def test_a_collection_is_read_back_in_trec_and_in_beir_form(tmp_path):
    write_judged(tmp_path, Judged(TOPICS, QRELS, {}, []))
    trec = read_judged(tmp_path, None)
    (tmp_path / "topics.tsv").unlink()
    (tmp_path / "qrels.txt").unlink()
    assert trec == read_judged(tmp_path, None)
    assert (trec.topics, trec.qrels) == ({"1": TOPICS["1"], "2": TOPICS["2"]}, QRELS)
    assert trec.notes == ["Topics left out for lack of judgments: 1."]


def test_fractional_grades_are_kept_or_cut_and_never_silently(saved):
    path = saved("1 0 ann 4.0\n1 0 bob 3.5\n")
    assert read_grades(path) == {"1": {"ann": 4, "bob": 3.5}}
    assert read_qrels(path) == {"1": {"ann": 4, "bob": 3}}
    assert "Fractions" in read_judged(None, path).notes[0]


@pytest.mark.parametrize(
    ("read", "content", "line"),
    [
        (read_typed_topics, "1\tleave\n\n2\n3\tpay\n", 3),
        (read_typed_topics, "1\tleave\n1\tpay\n", 2),
        (read_typed_topics, "1,leave\n2,pay, sick\n", 2),
        (read_typed_topics, "id,query\n1,leave\n2,pay, sick\n", 3),
        (read_typed_topics, "parental leave\nsick pay\n", 1),
        (read_typed_topics, '1,leave\n2,"pay\n3,soup\n', 2),
        (read_typed_topics, '{"_id": "1", "text": "a"}\n{"_id": "2"}\n', 2),
        (read_qrels, "1 0 a 1\n1 0 b high\n", 2),
        (read_qrels, "1 0 a 1\n1 0 17\n", 2),
        (read_qrels, "1 0 17\n1 0 a 1\n1 0 b 1\n", 1),
        (read_qrels, "1 0 a 1\n1 0 my file 1\n", 2),
        (read_qrels, "1 0 a 1\n1 0 a 0\n", 2),
        (read_qrels, "1 0 a nan\n", 1),
        (read_qrels, "1 0 1 4000000000\n", 1),
        (read_run, "1 Q0 a 1 2 x\n1 Q0 b 2 1\n", 2),
        (read_run, "1 Q0 a 1 2 x\n1 Q0 a 2 1 x\n", 2),
    ],
)
def test_a_malformed_line_is_refused_with_its_file_and_number(saved, read, content, line):
    with pytest.raises(UsageError, match=rf"sheet\.txt, line {line}: "):
        read(saved(content))


def test_a_workbook_is_refused_with_what_to_do(saved):
    with pytest.raises(UsageError, match="Save the sheet as CSV"):
        read_qrels(saved("PK\x03\x04 and so on"))


def test_a_damaged_gzip_file_is_refused_by_name(saved):
    with pytest.raises(UsageError, match=r"Cannot read .*sheet\.txt"):
        read_qrels(saved("\x1f\x8b\x08" + "\0" * 7 + "\xff" * 20, "latin-1"))


@given(st.lists(st.text("ab ,;|\"'%20\t\n\u00a0é#", min_size=1), min_size=1, unique_by=decoded_id))
def test_a_run_is_read_back_in_order_whatever_its_ids_hold(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "any.run"
    path.write_text("".join(run_lines("7", ids, "mc4:title,anchor,content,url_words,pagerank")))
    assert read_run(path) == {"7": [decoded_id(each) for each in ids]}


def test_a_formula_is_text_in_a_sheet_and_itself_again_when_read(saved):
    queries = {"1": '=HYPERLINK("http://example.org")', "2": "-draft budget", "3": "@ann", "4": "'-' operator"}
    written = "".join(csv_lines([("id", "query"), *queries.items()]))
    assert not any(cell.startswith(tuple("=-@+")) for row in csv.reader(io.StringIO(written)) for cell in row)
    assert read_typed_topics(saved(written))[0] == queries
