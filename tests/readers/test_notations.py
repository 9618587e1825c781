"""Scores and ranks inside predicted phrases, and files that `score` could misread."""

import csv
import io
import logging

import pytest

import ldkp
from ldkp.errors import LdkpError
from ldkp.readers.predictions import read_predictions

TEXT = "Moss and lichen grow on walls, and need no vitamin (B12). See web 2.0 for ferns."
PAPERS = [{"id": id, "text": TEXT, "keyphrases": ["moss", "lichen"]} for id in "ab"]


def table(header, *rows):
    content = io.StringIO()
    csv.writer(content).writerows([header.split(","), *rows])
    return content.getvalue()


def cells(*written):
    return table("id,keyphrases", *zip("abc", written, strict=False))


@pytest.fixture
def read(source):
    def read(content):
        predictions = read_predictions(source("theirs", content))
        return [[keyphrase.phrase for keyphrase in each.keyphrases] for each in predictions]

    return read


@pytest.fixture
def score(save):
    references = save("papers.jsonl", PAPERS)
    return lambda content: ldkp.score(references, save("theirs", content))["all/f1_at_m"]


@pytest.mark.parametrize(
    "cell",
    [
        "moss (0.9); lichen (0.8)",
        "moss (0.9), lichen (0.8)",
        "moss (0.9) lichen (0.8)",
        "moss(0,9); lichen(0,8)",
        "moss [0.9] | lichen [8e-3]",
        "moss (score: 0.9)\nlichen (score: 0.8)",
        "moss (90%); lichen (80 %)",
        "moss (12); lichen (8)",
        "moss (-0.1); lichen (-0.2)",
        "moss: 0.9; lichen: 0.8",
        "moss:0.9,lichen:0.8",
        "moss: 0,9; lichen: 0,8",
        "moss=9.0; lichen=4.5",
        "moss - 0.9; lichen - 0.8",
        "moss -> 0.9; lichen -> 0.8",
        "moss|0.9; lichen|0.8",
        "moss\t0.9\nlichen\t0.8",
        "moss, 0.9; lichen, 0.8",
        "moss, 0.9, lichen, 0.8",
        "moss 0.9; lichen 0.8",
        "0.9 moss; 0.8 lichen",
        "0.9: moss; 0.8: lichen",
        "(0.9) moss; (0.8) lichen",
        "(moss, 0.9); (lichen, 0.8)",
        "('moss', 0.9), ('lichen', 0.8)",
        "{'moss': 0.9, 'lichen': 0.8}",
        '{"moss": 0.9, "lichen": 0.8}',
        "{moss: 0.9, lichen: 0.8}",
        "[(4.0, 'moss'), (1.0, 'lichen')]",
        '["moss (0.9)", "lichen (0.8)"]',
        "1. moss\n2. lichen",
        "1. moss 2. lichen",
        "1.moss; 2.lichen",
        "2) lichen; 1) moss",
        "(1) moss, (2) lichen",
        "[1] moss [0.9]; [2] lichen [0.8]",
        "#1 moss; #2 lichen",
        "1: moss; 2: lichen",
        "Keywords:\n1. moss (0.9)\n2. lichen (0.8)",
        "Keyphrases: moss, lichen",
        "Here they are:\n1.\xa0**moss**\n2. <b>lichen</b>",
        "\x1b[32mmoss (0.9); lichen (0.8)\x1b[0m",
    ],
)
def test_a_usual_notation_is_read(read, cell):
    assert read(cells(cell)) == [["moss", "lichen"]]


@pytest.mark.parametrize(
    "phrases",
    [
        ["vitamin (B12)", "web 2.0"],
        ["web 2.0"],
        ["web 1.0", "web 2.0"],
        ["web (2.0)"],
        ["python 3.11", "python 3.10"],
        ["smith (2020)", "jones (2019)"],
        ["ratio 3:1", "odds 2:1"],
        ["covid-19", "il-6"],
        ["[2]catenane", "[1]rotaxane"],
        ["1.5 tesla", "3.0 tesla"],
        ["1,2-diol", "2,4-d"],
        ["p = 0.05", "moss", "lichen"],
        ["pm 0.1", "moss"],
    ],
)
def test_a_real_phrase_stays_whole(read, phrases):
    assert read(cells("; ".join(phrases))) == [phrases]


def test_a_real_phrase_keeps_its_number_beside_its_score(source, read):
    content = cells("web 2.0 (0.9); vitamin (B12) (0.8); iso (9001) (0.5)", "moss (3)")
    assert read(content) == [["web 2.0", "vitamin (B12)", "iso (9001)"], ["moss"]]
    first = next(read_predictions(source("theirs", content)))
    assert [keyphrase.score for keyphrase in first.keyphrases] == [0.9, 0.8, 0.5]


def test_a_row_for_each_phrase_may_have_a_notation(read):
    assert read("id,phrase\na,moss (0.9)\na,lichen (0.8)\n") == [["moss", "lichen"]]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("moss (0.9); lichen (0.8); fern", "'fern' has none"),
        ("1. moss; 2. lichen; fern", "'fern' has none"),
        ("fern; 2. lichen", "'fern' has none"),
        ("{'fern': 0.5, 'lichen': 0.8, 'moss': 0.7}", "order of their scores"),
        ("moss~0.9; lichen~0.8", "notation that ldkp does not read"),
        ("moss 9.0; lichen 4.0", "notation that ldkp does not read"),
        ("ferns#9; walls#4", "notation that ldkp does not read"),
        ("moss (high); lichen (low)", "notation that ldkp does not read"),
        ("moss / lichen", "notation that ldkp does not read"),
        ("<kp>moss</kp><kp>lichen</kp>", "notation that ldkp does not read"),
    ],
)
def test_an_unknown_notation_is_refused(score, cell, cause):
    with pytest.raises(LdkpError, match=f"theirs, line 3: .*{cause}"):
        score(cells("", cell))


def test_one_odd_list_and_no_phrase_at_all_are_warned_of(score, caplog):
    assert score(cells("moss; lichen; walls", "moss~0.9; lichen~0.8")) > 0
    assert "line 3: 'moss~0.9' seems to hold" in caplog.text
    assert score(cells("", "")) == 0
    assert "has a predicted phrase" in caplog.text


def test_wrong_phrases_score_zero(score):
    assert score(cells("vitamin (B12); web 2.0", "moss garden; covid-19")) == 0
    assert score([{"id": "a", "keyphrases": [{"phrase": "moss (high)"}]}]) == 0


@pytest.mark.parametrize(
    "content",
    [
        table("id,keyphrases,model_output", *([id, "moss; lichen", "walls; fern"] for id in "ab")),
        table("id,keyphrases,gpt", ["a", "Lichens; moss", ""], ["b", "moss; lichen", "fern"]),
        table(
            "id,keyword,guess", *([id, word, "fern"] for id in "ab" for word in ("moss", "lichen"))
        ),
        [paper | {"keyword": "fern"} for paper in PAPERS],
        [paper | {"output": [{"phrase": "fern", "score": 1.0}]} for paper in PAPERS],
        [paper | {"output": {"fern": 0.5}} for paper in PAPERS],
    ],
)
def test_references_beside_another_column_of_phrases_are_refused(score, content):
    with pytest.raises(LdkpError, match=r"theirs, line \d: `key\w+` holds the references"):
        score(content)


@pytest.mark.parametrize("order", [1, -1])
def test_the_references_never_stand_in_for_a_missing_key(score, order):
    with pytest.raises(LdkpError, match=r"line 2: .* may be the references"):
        score([PAPERS[0] | {"predictions": ["fern"]}, PAPERS[1]][::order])


def test_a_corpus_scores_against_itself_with_a_warning(score, caplog):
    more = {"year": 2020, "authors": ["A. Moss"], "link": "https://example.org/1", "open": True}
    assert score([paper | more for paper in PAPERS]) == 1
    assert "are the references themselves in 2 of 2" in caplog.text


def test_the_column_is_named(score, caplog):
    caplog.set_level(logging.INFO, "ldkp")
    score(table("id,keyphrases,preds", ["a", "moss; lichen", "fern"]))
    assert "the predictions are read from `preds`\n" in caplog.text
    score(table("id,keyphrases,notes", ["a", "moss; fern", "a first try"]))
    assert "read from `keyphrases`, and not from `notes`" in caplog.text


@pytest.mark.parametrize("name", ["summary", "content"])
def test_a_list_under_the_name_of_a_text_could_be_the_predictions(save, name):
    row = {"id": "a", "text": "Moss and lichen grow.", "keyphrases": ["moss", "lichen"]}
    own = save("own.csv", f"id,keyphrases,{name}\na,moss; lichen,fern; reed\n")
    with pytest.raises(ldkp.LdkpError, match=f"`{name}` could hold"):
        ldkp.score(row, own)
