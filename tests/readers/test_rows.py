import csv
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ldkp.errors import LdkpError
from ldkp.readers import json_rows, limits
from ldkp.readers.keyphrase_cells import separator_of, split_keyphrases
from ldkp.readers.rows import read_rows

ROWS = [{"id": "007", "title": "Café, 图; x"}, {"id": "12", "title": 'A "b"'}]
CSV = 'id,title\n007,"Café, 图; x"\n12,"A ""b"""\n'
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "clean.csv": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": 'id;title\n007;"Café, 图; x"\n12;"A ""b"""\n',
    "tabs.txt": 'id\ttitle\n007\tCafé, 图; x\n12\tA "b"\n',
    "case.csv": CSV.replace("id,title", " ID , Title"),
    "blank.csv": "\n" + CSV.replace("\n", "\n,\n\n"),
    "titled.csv": "Title,\nExported on Monday; all papers\n\n" + CSV,
    "hint.csv": "sep=,\n" + CSV,
    "repeated-header.csv": CSV.replace("12,", "id,title\n12,"),
    "lines.json": LINES,
    "lines.txt": "\ufeff\n" + LINES.replace("\n", "\r\n\r\n"),
    "case.jsonl": LINES.replace('"id"', '"ID"'),
    "numeric.jsonl": LINES.replace('"12"', "12"),
    "float.jsonl": LINES.replace('"12"', "12.0"),
    "array.jsonl": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "objects.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}
BAD = {
    "comma.csv": ("id,title\n1,a\n2,b, c\n", "line 3: 3 cells under 2 columns"),
    "quote.csv": ('id,title\n1,"a\n2,b\n', "line 2: a stray or unclosed quote"),
    "note.csv": ("id,title\n1,a\nSource: us\n", "line 3: one cell"),
    "twice.csv": ("id,title,Title\n1,a,b\n", "two columns are named `title`"),
    "headless.csv": ("1,a\n2,b\n", "a table with a header"),
    "broken.jsonl": ('{"id": 1}\n\n{"id": \n', "line 3: not valid JSON"),
    "scalar.jsonl": ('{"id": 1}\n7\n', "line 2: a row must be a JSON object"),
    "open.json": ('[{"id": 1},\n{"id": 2}', "line 2: .*array is not closed"),
    "deep.jsonl": ('{"id": ' + "[" * 100_000, "nested too deeply"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "decimal.jsonl": ('{"id": 2101.00010}', "put it in quotes"),
    "latin.csv": ("id,title\n1,a\n2,Café\n".encode("latin-1"), "line 3: .*--encoding"),
    "wide.csv": (CSV.encode("utf-16"), "--encoding"),
    "wide-unmarked.csv": ("id,title\n1,a\n".encode("utf-16-le"), "--encoding"),
    "cut.parquet": (b"PAR1\x15\x00\x00", "damaged Parquet"),
}
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
texts = st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), max_size=30)


def values(source, **options):
    rows = read_rows(source, **options)
    return [{name: row.text(name) for name in ("id", "title")} for row in rows]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(source, name):
    assert values(source(name, SAVED[name])) == ROWS


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_the_cause(source, name):
    content, message = BAD[name]
    with pytest.raises(LdkpError, match=f"{name}.*{message}"):
        values(source(name, content))


def test_parquet(source):
    content = io.BytesIO()
    table = pyarrow.table({"ID": [7, None, 12], "title": ["a", None, None]})
    pyarrow.parquet.write_table(table, content)
    expected = [{"id": "7", "title": "a"}, {"id": "12", "title": ""}]
    assert values(source("rows", content.getvalue())) == expected


def test_a_named_encoding(source):
    assert values(source("wide.csv", CSV.encode("utf-16")), encoding="utf-16") == ROWS
    with pytest.raises(LdkpError, match="no such text encoding"):
        values(source("a.csv", CSV), encoding="klingon")


def test_rows_know_their_lines(source):
    table = source("a.csv", 'My papers\n\nid,title\n1,"two\nlines"\n\n2,b\n')
    assert [row.line for row in read_rows(table)] == [4, 7]
    assert [row.line for row in read_rows(source("a.json", SAVED["indented.json"]))] == [2, 6]


def test_bad_rows_can_be_set_aside(source):
    errors = []
    rows = values(source("a.jsonl", "{oops\n" + LINES), on_bad_row=errors.append)
    assert rows == ROWS
    assert ["line 1" in str(error) for error in errors] == [True]


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_a_lone_surrogate_and_nan_do_not_fail_a_file(source, form):
    content = form.replace("{}", '{"id": NaN, "title": "x \\ud835 y"}')
    assert values(source("a.json", content)) == [{"id": "", "title": "x \ufffd y"}]


def test_a_line_of_40_mb_is_read(source):
    [row] = read_rows(source("a.jsonl", '{"title": "' + "x" * (40 << 20) + '"}\n'))
    assert len(row.text("title")) == 40 << 20


def test_the_line_limit_holds_for_each_row_of_an_array(source, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    monkeypatch.setattr(json_rows, "_CHUNK", 16)
    assert values(source("a.json", json.dumps(ROWS * 50))) == ROWS * 50
    long = {"id": "1", "title": "x" * 1000}
    for name, content in (
        ("a.json", json.dumps([long])),
        ("a.jsonl", [long]),
        ("a.csv", CSV * 2 + "x" * 200),
    ):
        with pytest.raises(LdkpError, match="longer than the limit"):
            values(source(name, content))


@with_files
@given(st.lists(texts, min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_table_that_csv_writes_is_read_back(source, titles, separator):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator)
    writer.writerows([("id", "title"), *enumerate(titles)])
    rows = read_rows(source("a.csv", content.getvalue()))
    assert [row.text("title") for row in rows] == [title.strip() for title in titles]


@with_files
@given(st.lists(texts, max_size=6), st.sampled_from([None, 1]), st.integers(1, 20))
def test_an_array_is_read_back_wherever_its_chunks_end(source, monkeypatch, titles, indent, chunk):
    monkeypatch.setattr(json_rows, "_CHUNK", chunk)
    rows = [{"title": title, "open": True, "year": -1.5e3} for title in titles]
    array = source("a.json", "[\n" + json.dumps(rows, indent=indent)[1:])
    assert [row.values for row in read_rows(array)] == rows


@pytest.mark.parametrize(
    ("cell", "phrases"),
    [
        (["a ", None, "", " b  c"], ["a", "b c"]),
        ("a, b;c;", ["a, b", "c"]),
        ("a , b", ["a", "b"]),
        ("a | b", ["a", "b"]),
        ("图论，算法", ["图论", "算法"]),
        ('["a, b", "c"]', ["a, b", "c"]),
        ("['a', \"b's\"]", ["a", "b's"]),
        ("['a' 'b c'\n 'd']", ["a", "b c", "d"]),
        ("[a, b]", ["a", "b"]),
        ("[14C]glucose, insulin [rat]", ["[14C]glucose", "insulin [rat]"]),
        ("soil,2,4-dichlorophenoxyacetic acid", ["soil", "2,4-dichlorophenoxyacetic acid"]),
        ("soil , 2 , 4-d", ["soil", "2,4-d"]),
        ("N,N-dimethylglycine, 10,000 hours", ["N,N-dimethylglycine", "10,000 hours"]),
        ("covid-19 , 3-d printing", ["covid-19", "3-d printing"]),
        ("(k,n) threshold, keys", ["(k,n) threshold", "keys"]),
        (float("nan"), []),
    ],
)
def test_keyphrase_cells(cell, phrases):
    assert split_keyphrases(cell) == phrases


def test_a_file_has_one_separator():
    assert split_keyphrases("Paris, Texas", separator_of(["a;b", "Paris, Texas"])) == [
        "Paris, Texas"
    ]
    assert separator_of(["a , b"] * 20 + ["c ; d , e"]) == ","
