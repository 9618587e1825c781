"""The papers that the report shows, the table of all papers, and the limits on both."""

import json
import re

import pandas as pd
import pytest

from ldkp.documents import Document, Section
from ldkp.report import paper_table, rendering
from ldkp.report.highlight import Mark, WordedText
from ldkp.scoring.misses import Fate
from tests.scoring.generated import evaluated, guessing, random_papers
from tests.scoring.reading import Page, rows

TREES = ("oak", "elm", "ash", "fir", "yew", "pine", "teak", "lime", "birch")


@pytest.fixture
def report_on(workspace, tmp_path, write_report):
    def write(documents, methods):
        return write_report(evaluated("wood", documents, methods, workspace, tmp_path))

    return write


def labels(output):
    html = output.path("report.html").read_text(encoding="utf-8")
    return re.findall(r"<summary><b>(.*?)</b> (\S+)", html)


def test_the_best_the_worst_and_the_most_disputed_papers(report_on):
    """`rising` finds n references in paper n, and `falling` 6 - n."""
    papers = [Document(str(n), f"T{n}", " ".join(TREES), keyphrases=TREES) for n in range(9)]
    papers.append(Document("9", "Unscored", "It has no references."))
    methods = {
        "falling": lambda paper: TREES[: max(0, 6 - int(paper.id))],
        "rising": lambda paper: TREES[: int(paper.id)],
        "silent": lambda paper: [],
    }
    shown = labels(report_on(papers, methods))
    assert " ".join(title for _, title in shown) == (
        "T8 T7 T6 T0 T1 T2 T0 T1 T2 T6 T7 T8 T0 T1 T2 T8 T7 T6 T0 T1 T2"
    )
    assert [label for label, _ in shown[::3]] == [
        *("Best", "Worst", "Best", "Worst", "Worst", "rising ahead", "falling ahead")
    ]


def test_a_phrase_at_the_end_of_a_book_is_shown_in_its_place(report_on):
    text = "word " * 50_000 + "Under the old oak grows moss."
    book = Document("b", sections=(Section("", text),), keyphrases=("oaks", "moss"))
    output = report_on([book], {"mine": lambda _: ["old oak", "moss"]})
    html = output.path("report.html").read_text(encoding="utf-8")
    assert (
        '<mark class="wrong">old </mark><mark class="missed wrong">oak</mark> grows '
        '<mark class="hit">moss</mark>.</p>'
    ) in html
    assert "oaks matched only in part, by “old oak”" in Page.of(output).text
    assert len(html) < 50_000


def test_a_miss_of_an_unknown_method_says_what_is_known(report_on):
    paper = Document("p", "Oak and elm", keyphrases=("oak",))
    text = Page.of(report_on([paper], {"mine": lambda _: ["elm", "ash"]})).text
    assert "oak not among its first 2" in text
    assert "Whether it was a candidate is not known" in text


def test_a_passage_may_cut_a_mark():
    assert WordedText("a<b c d").marked([Mark(0, 5, "x"), Mark(4, 7, "y")], 1, 6) == (
        '<mark class="x">&lt;b </mark><mark class="x y">c</mark><mark class="y"> </mark>'
    )


def test_the_table_has_every_paper_and_each_reference_once(report_on, monkeypatch):
    monkeypatch.setattr(paper_table, "MOST_BYTES", 20_000)
    papers = list(random_papers(30, 100))
    output = report_on(papers, {"one": guessing(1), "two": guessing(2)})
    files = sorted(output.path().glob("papers*.csv"))
    assert len(files) > 1 and all(file.stat().st_size <= 20_000 for file in files)
    assert all(file.name in Page.of(output).text for file in files)
    table = pd.concat(map(pd.read_csv, files))
    assert len(table) == 60
    references = {paper.id: sorted(paper.keyphrases) for paper in papers}
    for _, row in table.iterrows():
        assert sorted(r for fate in Fate for r in json.loads(row[fate])) == references[row["id"]]
    means = table.groupby("method")["present/f1_at_10"].mean()
    for row in rows(output, "results.csv"):
        assert means[row["method"]] == pytest.approx(float(row["wood present/f1_at_10"]), abs=1e-5)
    for row in rows(output, "misses.csv"):
        own = table[table["method"] == row["method"]]
        assert all(own[fate].map(json.loads).map(len).sum() == int(row[fate]) for fate in Fate)


def test_the_table_keeps_text_as_text(report_on):
    odd = ("=SUM(A1); x", 'a "b",\nc')
    paper = Document("=1+1", "@title\x1b", "=SUM(A1); x", keyphrases=odd)
    [row] = rows(report_on([paper], {"+mine": lambda _: odd}), "papers.csv")
    assert (row["id"], row["title"], row["method"]) == ("'=1+1", "'@title\ufffd", "'+mine")
    assert tuple(json.loads(row["predictions"])) == odd


def test_a_page_that_would_be_too_large_shows_fewer_papers_and_says_so(report_on, monkeypatch):
    monkeypatch.setattr(rendering, "MOST_BYTES", 70_000)
    output = report_on(random_papers(20, 3000), {"one": guessing(1), "two": guessing(2)})
    assert len(labels(output)) == 2 * 2 + 2
    assert "it shows 1 of each kind, not 3" in Page.of(output).text


@pytest.mark.slow
def test_ten_thousand_long_papers_and_fourteen_methods_fit(workspace, tmp_path, write_report):
    methods = {f"method{n}": guessing(n) for n in range(14)}
    corpora = [
        evaluated(f"corpus{n}", random_papers(papers, 6000), methods, workspace, tmp_path)
        for n, papers in enumerate((10_000, 200, 200, 200, 200))
    ]
    output = write_report(*corpora)
    assert output.path("report.html").stat().st_size < 5_000_000
    assert len(labels(output)) >= 5 * (14 * 2 + 2)
    files = list(output.path().glob("papers*.csv"))
    assert all(file.stat().st_size < 50 * 2**20 for file in files)
    assert sum(len(pd.read_csv(file)) for file in files) == 14 * 10_800
