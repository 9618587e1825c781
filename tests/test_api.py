"""Experiments as library code."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import ldkp
from ldkp.methods import table
from ldkp.methods.classical.ranking import ranked
from ldkp.methods.classical.selection import plain_ngrams


@pytest.fixture
def own(tmp_path):
    return {"store": tmp_path / "store", "workers": 1}


def trained_on(model):
    return json.loads((model.path / "model.json").read_text())["papers"]["train"]


@pytest.mark.parametrize(("choice", "kept"), [("remove", 7), ("keep", 9)])
def test_a_benchmark_trains_without_its_test_papers(own, write_papers, choice, kept):
    test, train = write_papers("test", range(5)), write_papers("train", range(3, 12))
    done = ldkp.benchmark(test, methods="kea", train=train, settings=own | {"overlap": choice})
    assert (done.counts["overlap/train"], done.counts["read/train/rows_out"]) == (2, kept)
    assert done.scores["test"]["kea"]["documents"] == 5


def test_papers_that_a_model_has_seen_are_left_out_for_every_method(own, write_papers, tmp_path):
    model = ldkp.train("tfidf", write_papers("a", range(3, 12)), out=tmp_path / "m", settings=own)
    test, out = write_papers("test", range(5)), tmp_path / "results"
    done = ldkp.benchmark(test, methods=["yake"], models=[model], out=out, settings=own)
    assert {name: row["documents"] for name, row in done.scores["test"].items()} == {
        "yake": 3,
        "tfidf": 3,
    }
    assert (model.path, Path(done.report)) == (tmp_path / "m", out / "report.html")


def test_an_excluded_corpus_is_excluded_whole_whatever_the_limit(own, write_papers):
    train, test = write_papers("train", range(12)), write_papers("test", range(6))
    assert (
        trained_on(ldkp.train("tfidf", train, exclude=test, settings=own | {"limit.test": 2})) == 6
    )


def test_the_sample_can_stand_beside_other_corpora(own, write_papers):
    alone = trained_on(ldkp.train("tfidf", "sample", settings=own))
    mixed = ldkp.train("tfidf", ["sample", write_papers("mine", range(3))], settings=own)
    assert trained_on(mixed) == alone + 3


def test_corpora_of_one_name_keep_their_own_scores(own, write_papers, tmp_path):
    (tmp_path / "other").mkdir()
    corpora = [write_papers("test", range(2)), write_papers("other/test", range(3))]
    scores = ldkp.benchmark(corpora, methods="yake", settings=own).scores
    assert [each["yake"]["documents"] for each in scores.values()] == [2, 3]


def test_two_extractors_with_one_class_name_keep_a_row_each(own, write_papers, tmp_path):
    code = "import ldkp\nclass Mine:\n  extract = lambda _, paper, top: ldkp.Prediction(paper.id)"
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(code + "\nOwn = Mine")
    methods = [f"{tmp_path}/{name}" for name in ("a.py:Mine", "b.py:Mine", "b.py:Own")]
    done = ldkp.benchmark(write_papers("test", range(2)), methods=methods, settings=own)
    assert list(done.scores["test"]) == [*methods[:2], "Own"]


def test_scores_are_the_same_from_files_and_from_objects(own, write_papers):
    papers = write_papers("test", range(4))
    expected = ldkp.benchmark(papers, methods="yake", settings=own).scores["test"]["yake"]
    found = ldkp.score(ldkp.read(papers), ldkp.extract(papers, method="yake", top=50))
    [stored] = own["store"].glob("predictions/*/predictions.jsonl")
    assert found == ldkp.score(papers, stored)
    assert found.items() <= expected.items() and found["all/f1_at_5"] > 0
    one = [ldkp.Prediction("p0", (ldkp.Keyphrase(next(ldkp.read(papers)).keyphrases[0], 1),))]
    assert ldkp.score(papers, one)["all/precision_at_5"] == 1 / 4
    assert ldkp.score(papers, one, protocol="padded")["all/precision_at_5"] == 1 / 20


def test_rows_are_read_as_a_file_of_them_is(tmp_path):
    rows = [{"ID": "a", "Text": "Graphs\u00a0help.\nKeywords: zebra; okapi; tapir\nThey do."}]
    (tmp_path / "rows.jsonl").write_text(json.dumps(rows[0]))
    [document] = ldkp.read(rows)
    assert [document] == list(ldkp.read(rows[0])) == list(ldkp.read(tmp_path / "rows.jsonl"))
    assert "zebra" not in document.text


def test_match_gives_ids_and_scores(tmp_path):
    (tmp_path / "a.csv").write_text("id,title\n1,Sorting large files by hand\n2,Moss on old walls")
    (tmp_path / "b.csv").write_text("id,title\nx,SORTING LARGE FILES BY HAND")
    assert ldkp.match(tmp_path / "a.csv", tmp_path / "b.csv") == [("1", "x", 1.0)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda papers: ldkp.benchmark([]), "needs a test corpus"),
        (lambda papers: ldkp.benchmark(papers, methods="kea"), "needs training papers"),
        (lambda papers: ldkp.benchmark(papers, methods="kea", train=papers), "both trained on"),
        (lambda papers: ldkp.benchmark(papers, profile="fast"), "unknown profile"),
        (lambda papers: ldkp.benchmark(papers, settings={"sed": 1}), "Did you mean seed"),
        (lambda papers: ldkp.train("yake", papers), "needs no training"),
        (lambda papers: ldkp.train("tfidf", []), "no training corpus"),
        (lambda papers: ldkp.score(papers, [], protocol="loose"), "protocol"),
        (lambda papers: ldkp.open_model("models:/ldkp-kea/1"), "registry"),
    ],
)
def test_a_mistake_is_an_ldkp_error(call, message, write_papers):
    with pytest.raises(ldkp.LdkpError, match=message):
        call(write_papers("papers", range(3)))


def test_none_of_it_needs_prefect_or_mlflow(write_papers, tmp_path):
    train, test = write_papers("train", range(6)), write_papers("test", range(6, 9))
    code = f"""
import sys
sys.modules.update(prefect=None, mlflow=None)
import ldkp
model = ldkp.train("kea", {train!r})
print(ldkp.benchmark({test!r}, models=model).table)
print(ldkp.score({test!r}, ldkp.extract({test!r}, model=model)), ldkp.match({test!r}, {test!r}))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "test: 3 papers" in done.stdout and "('p6', 'p6', 1.0)" in done.stdout


def rarest(analysis, settings, background):
    candidates, counts = plain_ngrams(analysis, 2), background.counts
    return ranked(candidates, counts.idf(counts.of(analysis, candidates.first)))


def test_a_new_method_is_a_function_and_one_row(own, write_papers, monkeypatch):
    monkeypatch.setitem(sys.modules, "ldkp.methods.classical.rarity", sys.modules[__name__])
    row = table.classical("rarest", "Rarest", "rarity", "counts")
    monkeypatch.setitem(table.METHODS, "rarest", row)
    model = ldkp.train("rarest", write_papers("train", range(4)), settings=own)
    test = write_papers("test", range(4, 7))
    done = ldkp.benchmark(test, methods=["rarest", "yake"], models=model, settings=own)
    assert [row["failed"] for row in done.scores["test"].values()] == [0, 0, 0]
    assert "Rarest" in Path(done.report).read_text()


def test_a_model_whose_folder_was_given_to_another_is_refused(tmp_path):
    first = ldkp.train("tfidf", "sample", out=tmp_path / "m", settings={"limit.train": 5})
    second = ldkp.train("tfidf", "sample", out=tmp_path / "m", settings={"limit.train": 6})
    assert ldkp.extract_text("Soil moisture limits crop yield.", model=second)
    with pytest.raises(ldkp.LdkpError, match="now holds another model"):
        ldkp.benchmark("sample", models=[first, second])
    with pytest.raises(ldkp.LdkpError, match="now holds another model"):
        ldkp.extract_text("Soil moisture limits crop yield.", model=first)


ROW = {"id": "a", "text": "Soil moisture limits crop yield.", "keyphrases": ["soil moisture"]}


@pytest.mark.parametrize(
    "call",
    [
        lambda: ldkp.train("kea", [ROW]),
        lambda: ldkp.train("kea", "sample", settings=["workers=1"]),
        lambda: ldkp.benchmark(list(ldkp.read(ROW))),
        lambda: ldkp.match([ROW], [ROW]),
        lambda: ldkp.score([ROW], [ROW]),
        lambda: ldkp.score(list(ldkp.extract(ROW)), list(ldkp.extract(ROW))),
        lambda: ldkp.extract_text(None),
        lambda: ldkp.extract(ROW, top="3"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call):
    with pytest.raises(ldkp.LdkpError, match=r"not a \w+$|dictionary|at least 1"):
        call()


def test_rows_can_be_the_references():
    [prediction] = ldkp.extract(ROW, method="yake")
    assert ldkp.score(ROW, prediction)["all/recall_at_10"] == 1
