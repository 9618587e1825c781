import json
import shutil

import pytest

from ldkp.documents import Document, Keyphrase, Prediction
from ldkp.errors import LdkpError
from ldkp.report.tables import score_table
from ldkp.scoring.evaluation import evaluate
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.scores import score_corpus
from ldkp.settings.root import Settings
from ldkp.stages.outputs import Output
from tests.scoring.reading import Page, rows

ODD = "=<b>a_b|c</b> 100%"
METHODS = {"tfidf": ["sparse graph", "<img src=x>"], "yake": ["sparse graphs", "edge i pruning i"]}


@pytest.fixture
def reported(scored, write_report):
    return write_report(scored(METHODS | {ODD: []}), scored({"yake": ["zebra"]}, "R&D", papers=3))


def test_every_method_has_the_same_names_under_both_protocols(scored):
    _, (tfidf, yake) = scored(METHODS)
    assert tfidf.metrics.keys() == yake.metrics.keys()
    assert yake.metrics["all/f1_at_5"] == pytest.approx(2 * 2 / (2 + 3))
    assert yake.metrics["padded/all/f1_at_5"] == pytest.approx(2 * 2 / (5 + 3))
    assert yake.metrics["seconds_per_document"] == pytest.approx(0.1 / 20)
    card = Scorecard.read(yake.output.path())
    assert card.intervals.keys() == {name for name in yake.metrics if "_at_" in name}
    _, (padded,) = scored({"yake": METHODS["yake"]}, protocol="padded")
    assert padded.metrics["all/f1_at_5"] == yake.metrics["padded/all/f1_at_5"]
    assert padded.metrics["ldkp/all/f1_at_5"] == yake.metrics["all/f1_at_5"]


def test_only_a_new_method_is_scored_and_a_redone_report_is_the_same(
    scored, write_report, tmp_path
):
    scored(METHODS)
    corpus, results = scored(METHODS | {"kea": ["word"]})
    assert [result.output.reused for result in results] == [True, True, False]
    first = write_report((corpus, results))
    assert write_report((corpus, results)).reused
    for stage in ("findings", "report"):
        shutil.rmtree(tmp_path / "store" / stage)
    assert write_report((corpus, results)).fingerprint == first.fingerprint


def test_predictions_out_of_order_are_refused(scored, workspace, tmp_path):
    corpus, _ = scored({})
    (tmp_path / "predictions.jsonl").write_text('{"id": "p1", "keyphrases": []}\n')
    with pytest.raises(LdkpError, match="'p0'"):
        evaluate(
            corpus, {"yake": Output(str(tmp_path), "1", {"seconds": 1})}, Settings(), workspace
        )


def test_scores_of_a_later_format_are_refused(scored):
    _, (result, _) = scored(METHODS)
    path = result.output.path("documents.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(LdkpError, match="format version 2"):
        Scorecard.read(result.output.path())


def test_the_three_formats_hold_one_table(reported):
    markdown, latex = (reported.path(f"results.{kind}").read_text() for kind in ("md", "tex"))
    assert "| TF-IDF | 40.0 [40.0, 40.0] | 40.0 [40.0, 40.0] | - | - |" in markdown
    assert "| YAKE | **80.0** [80.0, 80.0] | **80.0** [80.0, 80.0] | 50.0 [50.0, 50.0]" in markdown
    assert r"YAKE & \textbf{80.0} {\tiny [80.0, 80.0]} &" in latex
    yake, tfidf, _ = rows(reported, "results.csv")
    assert (yake["toy all/f1_at_5"], yake["R&D all/f1_at_10 low"]) == ("0.8", "0.5")
    assert tfidf["R&D all/f1_at_5"] == ""
    screen = reported.path("results.txt").read_text()
    assert screen.index("yake") < screen.index("tfidf")
    assert f"{ODD} failed on 20 papers of toy" in screen
    assert "only 20 papers in toy" in screen


def test_every_table_has_the_best_method_first(scored, write_report):
    output = write_report(scored(METHODS))
    for name in ("results.md", "results.tex", "results.csv", "scores.csv", "misses.csv"):
        text = output.path(name).read_text().lower().replace("-", "")
        assert text.index("yake") < text.index("tfidf"), name


def test_the_summary_names_each_corpus_and_its_leaders(reported):
    toy, other = json.loads(reported.path("summary.json").read_bytes())["corpora"]
    assert (toy["title"], toy["papers"], other["title"], other["papers"]) == ("toy", 20, "R&D", 3)
    leads = [(each["method"], each["leads"]) for each in toy["methods"]]
    assert leads == [("yake", True), ("tfidf", False), (ODD, False)]
    assert toy["methods"][0]["scores"] == pytest.approx(
        {"all/f1_at_5": 0.8, "all/f1_at_10": 0.8, "present/f1_at_5": 1, "present/f1_at_10": 1}
    )
    assert other["methods"][0]["leads"]


def test_names_and_phrases_stay_text(reported):
    assert r"=\<b\>a\_b\|c\</b\> 100%" in reported.path("results.md").read_text()
    latex = reported.path("results.tex").read_text()
    assert latex.isascii()
    assert r"{R\&D}" in latex
    assert r"a\_b\textbar{}c" in latex
    assert rows(reported, "results.csv")[2]["method"] == "'" + ODD
    page = Page.of(reported)
    assert not {tag for tag, _ in page.tags} & {"script", "img", "i", "link"}
    assert not any("href" in attributes for _, attributes in page.tags)
    assert all(text in page.text for text in (ODD, "<img src=x>", "<script>0</script>"))


def test_the_page_marks_hits_and_misses(reported):
    marked = {(tag, attributes.get("class")) for tag, attributes in Page.of(reported).tags}
    assert marked >= {
        ("li", "hit"),
        ("li", "wrong"),
        ("span", "key absent"),
        ("span", "key missed"),
    }
    assert marked >= {("mark", "hit"), ("mark", "missed"), ("td", "holds"), ("g", "mark leads")}


def test_comparisons_are_corrected_within_each_column(reported):
    pairs = [row for row in rows(reported, "comparisons.csv") if row["score"] == "all/f1_at_5"]
    assert len(pairs) == 3
    assert (pairs[0]["higher"], pairs[0]["lower"], pairs[0]["difference"]) == (
        "yake",
        "tfidf",
        "0.4",
    )
    assert float(pairs[0]["corrected_p"]) == pytest.approx(3 * float(pairs[0]["p"]))


def test_breakdowns(reported):
    parts = {
        row["part"]: (int(row["documents"]), float(row["value"]))
        for row in rows(reported, "breakdowns.csv")
        if row["method"] == "tfidf"
    }
    assert parts == {
        "under 3,000": (15, 0.4),
        "3,000 to 5,999": (5, 0.4),
        "'=Biology": (10, 0.4),
        "unknown": (10, 0.4),
        "title": (20, 1.0),
        "body to word 400": (20, 0.0),
        "absent": (20, 0.0),
    }


def test_corpora_of_one_name_keep_their_own_columns(scored, write_report):
    output = write_report(scored(METHODS, papers=1), scored(METHODS, papers=2))
    assert len({row["corpus"] for row in rows(output, "scores.csv")}) == 2


def test_the_table_of_one_method():
    paper = Document("p", "Graphs", keyphrases=("graph", "zebra"))
    table = score_table(
        score_corpus([(paper, Prediction("p", (Keyphrase("graph", 1),)))]), "padded"
    )
    assert " ".join(table.splitlines()[1].split()) == "all @5 1 20.0 ±0.0 50.0 ±0.0 28.6 ±0.0"
    assert "@M" not in table
