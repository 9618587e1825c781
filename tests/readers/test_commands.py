import csv
import io
import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import ldkp
from ldkp.cli.main import main
from ldkp.corpora.preparation import prepare
from ldkp.documents import Keyphrase, Prediction
from ldkp.experiment import extraction
from ldkp.methods.protocol import TrainingData
from ldkp.methods.training import fit
from ldkp.settings.root import Settings

SOIL = "Soil moisture is low. We model soil moisture in a dry valley, and soil moisture at sea."
GRAPHS = "Graph colouring is hard. We speed up graph colouring, as graph colouring is of use."
PAPERS = [
    {"id": "007", "text": SOIL, "keyphrases": ["soil moisture", "drought"]},
    {"id": "b", "text": GRAPHS, "keyphrases": ["graph colouring"]},
]
ECHO = """
from ldkp import Keyphrase, Prediction

class Echo:
    def extract(self, document, top):
        return Prediction(document.id, (Keyphrase(document.text, 1 / len(document.text)),))
"""


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def score(run, save):
    def score(predictions, *options):
        files = save("papers.jsonl", PAPERS), save("predictions.jsonl", predictions)
        return run("score", "--references", files[0], "--predictions", files[1], *options)

    return score


def best(out):
    return {
        row["id"]: row["keyphrases"][0]["phrase"].lower()
        for row in map(json.loads, out.splitlines())
    }


def test_extract_prints_a_table(run, save):
    status, out, _ = run("extract", save("soil.txt", SOIL), "--top", "2")
    lines = out.splitlines()
    assert (status, lines[0], len(lines)) == (0, "soil", 4)
    assert lines[2].lower().split()[:3] == ["1", "soil", "moisture"]


def test_several_documents_are_counted_over_and_it_is_said(run, save):
    _, out, err = run("extract", save("papers.jsonl", PAPERS), "--jsonl")
    assert best(out) == {"007": "soil moisture", "b": "graph colouring"}
    assert "counts over the 2 documents" in err


@pytest.mark.parametrize("form", ["text", "pdf", "rows", "table"])
def test_standard_input(run, pdf, form):
    content = {
        "text": SOIL.encode(),
        "pdf": pdf([SOIL]),
        "rows": json.dumps({"text": SOIL}).encode(),
        "table": f"id\ttext\nstdin\t{SOIL}\n".encode(),
    }
    assert best(run("extract", "--jsonl", stdin=content[form])[1]) == {"stdin": "soil moisture"}


@pytest.mark.parametrize("zipped", [False, True])
def test_other_files_are_processed_after_a_bad_one(run, save, pdf, zipped):
    save("papers/a.pdf", pdf([]))
    folder = save("papers/b.txt", SOIL).parent
    papers = shutil.make_archive(str(folder), "zip", folder) if zipped else folder
    status, out, err = run("extract", papers, "--jsonl")
    assert (status, best(out)) == (1, {"b": "soil moisture"})
    assert "a.pdf: a scanned PDF" in err


def test_a_model_is_used_as_it_is(run, save, workspace):
    papers = save("papers.jsonl", PAPERS)
    model = fit("tfidf", TrainingData(prepare([str(papers)], workspace)), Settings(), workspace)
    _, out, err = run("extract", papers, "--model", model.path, "--jsonl")
    assert (out, err) == (run("extract", papers, "--method", "tfidf", "--jsonl")[1], "")
    err = run("extract", papers, "--model", model.path, "--method", "yake")[2]
    assert "a model of tfidf, not of yake" in err


def test_a_missing_path_is_reported_before_any_work(run, save, tmp_path):
    status, out, err = run("extract", save("a.txt", SOIL), tmp_path / "gone.txt")
    assert (status, out) == (1, "")
    assert "gone.txt: no such file" in err


def test_an_empty_document_has_no_phrases(run, save):
    status, out, err = run("extract", save("a.txt", ""), "--jsonl")
    assert (status, json.loads(out)["keyphrases"]) == (0, [])
    assert "no text" in err


def test_a_failure_on_one_document_is_recorded(run, save):
    papers = save("a.jsonl", [{"id": "empty", "text": ""}, PAPERS[1]])
    status, out, _ = run("extract", papers, "--jsonl", "--method", f"{save('echo.py', ECHO)}:Echo")
    assert (status, ["error" in json.loads(line) for line in out.splitlines()]) == (
        1,
        [True, False],
    )


def test_hostile_text_stays_text(run, save, tmp_path):
    hostile = '=HYPERLINK("x") <script>alert(1)</script> \x1b[2J'
    papers = save("a.jsonl", [{"id": "@<b>", "title": hostile, "keyphrases": [hostile]}])
    extract = ("extract", papers, "--method", f"{save('echo.py', ECHO)}:Echo")
    assert "\x1b" not in run(*extract)[1]
    table = run(*extract, "--csv")[1]
    shown = "'" + hostile.replace("\x1b", "\ufffd")
    assert list(csv.reader(io.StringIO(table)))[1][:3] == ["'@<b>", "1", shown]
    out = run(
        "score", "--references", papers, "--predictions", "-", "--json", stdin=table.encode()
    )[1]
    assert json.loads(out)["all/f1_at_5"] == 1
    run(*extract, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page and "<b>" not in page


def test_the_page_marks_each_occurrence_and_replaces_only_a_page(run, save, tmp_path):
    paper, page = save("a.txt", SOIL), tmp_path / "out" / "page.html"
    for _ in range(2):
        assert run("extract", paper, "--top", "1", "--html", page)[0] == 0
    text = ElementTree.fromstring(page.read_text().partition("</style>")[2]).find("section/p")
    assert "".join(text.itertext()) == SOIL
    assert [mark.text.lower() for mark in text] == ["soil moisture"] * 3
    assert run("extract", paper, "--html", paper)[0] == 1
    assert paper.read_text() == SOIL


def test_scores(score):
    predictions = [
        {"id": "007", "keyphrases": ["Soil moistures", "sea"]},
        {"id": "x", "keyphrases": []},
    ]
    status, out, err = score(predictions, "--json")
    metrics = json.loads(out)
    assert (status, metrics["documents"]) == (0, 2)
    assert metrics["all/f1_at_5"] == metrics["all/f1_at_m"] == 0.25
    assert metrics["present/recall_at_10"] == 0.5
    assert "unknown ids, which are not scored: 'x'" in err
    assert "missing ids, which score zero: 'b'" in err
    assert (
        json.loads(score(predictions, "--json", "--protocol", "padded")[1])["all/precision_at_5"]
        == 0.1
    )
    assert "25.0" in score(predictions)[1]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["b", "b"], "repeated ids: 'b'"),
        ([7, "b"], "'7' is unknown, and '007' is missing"),
        (["x"], "no id is a document's. Unknown: 'x'. Missing: '007', 'b'"),
    ],
)
def test_ids_that_would_give_a_wrong_score_are_an_error(score, ids, message):
    status, out, err = score([{"id": id, "keyphrases": []} for id in ids])
    assert (status, out) == (1, "")
    assert message in err


def test_the_two_files_may_differ_in_encoding(score):
    wide = json.dumps(PAPERS[1]).encode("utf-16")
    out = score(wide, "--json", "--encoding", "utf-16", "--references-encoding", "utf-8")[1]
    assert json.loads(out)["all/f1_at_5"] == 0.5


@pytest.mark.parametrize(
    ("chosen", "top", "kept", "still_chosen"),
    [(None, None, 10, None), (4, None, 4, 4), (0, None, 0, 0), (4, 12, 12, 4), (4, 2, 2, None)],
)
def test_top_overrides_a_learned_count(chosen, top, kept, still_chosen):
    prediction = Prediction("a", (Keyphrase("x", 1),) * 20, chosen=chosen)
    result = extraction.cut(prediction, top)
    assert (len(result.keyphrases), result.chosen) == (kept, still_chosen)


@pytest.mark.parametrize("method", ["kpminer", "yake"])
def test_a_pool_gives_the_same_predictions(save, monkeypatch, method):
    papers = save("a.jsonl", [{"id": n, "text": f"{SOIL} {GRAPHS}"[n:]} for n in range(60)])
    alone = list(ldkp.extract(papers, method=method))
    monkeypatch.setattr(extraction, "_POOL_CHARACTERS", 0)
    assert list(ldkp.extract(papers, method=method, settings=Settings(workers=2))) == alone


def test_the_api_imports_no_server_or_language_toolkit():
    script = f"""
import sys, ldkp
assert "numpy" not in sys.modules
print(ldkp.extract_text({SOIL!r}, top=1)[0].phrase.lower())
print({{"prefect", "mlflow", "spacy", "nltk", "torch", "pyarrow"}} & set(sys.modules))
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert out.stdout.splitlines() == ["soil moisture", "set()"]


@pytest.mark.slow
def test_extract_through_pke(run, save):
    pytest.importorskip("pke")
    status, out, _ = run(
        "extract", save("a.txt", SOIL), "--engine", "pke", "--method", "yake", "--csv"
    )
    assert status == 0
    assert "soil moisture" in [row["phrase"].lower() for row in csv.DictReader(io.StringIO(out))]
