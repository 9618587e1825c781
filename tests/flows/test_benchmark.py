import json
from pathlib import Path

import pytest

from ldkp.errors import LdkpError
from ldkp.flows.batch import batch_flow
from ldkp.flows.benchmark import benchmark_flow
from ldkp.flows.predict import predict_flow
from ldkp.flows.sweep import sweep_flow
from ldkp.flows.train import train_flow
from ldkp.methods.models import open_model
from ldkp.tracking.registry import fetch_model


def test_training_loses_the_test_papers_unless_told_to_keep_them(form, family, write_papers):
    inputs = {
        "corpus": [write_papers("test", range(5))],
        "train": [write_papers("a", range(3, 12))],
    }
    for choice, kept in (("remove", 7), ("keep", 9)):
        done = benchmark_flow(**inputs, methods=["tfidf"], settings=form({"overlap": choice}))
        counts = family(done)[0].data.metrics
        assert (counts["overlap/train"], counts["read/train/rows_out"]) == (2, kept)


def test_papers_that_a_model_has_seen_are_left_out_for_every_method(
    form, family, write_papers, tmp_path
):
    out = str(tmp_path / "counts")
    train_flow("tfidf", [write_papers("a", range(3, 12))], out=out, settings=form())
    done = benchmark_flow([write_papers("test", range(5))], ["tfidf"], [out], settings=form())
    parent, children = family(done)
    assert parent.data.metrics["overlap/test"] == 2
    assert [children[name].data.metrics["documents"] for name in ("tfidf", "tfidf counts")] == [
        3,
        3,
    ]


def test_training_on_the_test_set_is_refused(form, write_papers):
    papers = [write_papers("test", range(3))]
    with pytest.raises(LdkpError, match="both trained on and tested on"):
        benchmark_flow(papers, ["tfidf"], train=papers, settings=form())


def test_several_corpora_give_a_run_each_and_one_table(form, family, write_papers):
    corpora = [write_papers("one", range(3)), write_papers("two", range(3, 7))]
    done = benchmark_flow(corpora, ["yake"], settings=form({"engine": "pke"}))
    children = family(done)[1]
    assert [children[f"yake on {n}"].data.metrics["documents"] for n in ("one", "two")] == [3, 4]
    assert children["yake on one"].data.tags["engine"] == "pke"
    header = Path(done.report).with_name("results.csv").read_text().splitlines()[0]
    assert "one" in header and "two" in header


def test_a_sweep_scores_each_point_and_reads_the_test_papers_once(
    form, family, write_papers, tmp_path
):
    corpus, train = [write_papers("test", range(4))], [write_papers("a", range(4, 12))]
    done = sweep_flow(corpus, "tfidf", sizes=[3, 6], seeds=[0, 1], train=train, settings=form())
    children = family(done)[1]
    for size in ("3", "6"):
        for seed in ("0", "1"):
            point = children[f"tfidf n={size} seed={seed}"].data
            assert (point.tags["size"], point.params["seed"]) == (size, seed)
    assert len(list((tmp_path / "store/read").glob("*/shards.json"))) == 3
    assert len(list((tmp_path / "store/train").glob("*/model.json"))) == 2


def test_a_batch_passes_over_an_unreadable_file(form, tmp_path):
    folder = tmp_path / "papers"
    folder.mkdir()
    (folder / "0.pdf").write_text("not a PDF")

    def run(names):
        for name in names:
            (folder / f"{name}.txt").write_text(f"Graph {name} search helps. Graph search is fast.")
        written = batch_flow([str(folder)], "yake", top=2, out=str(tmp_path / "o"), settings=form())
        return list(map(json.loads, Path(written).read_text().splitlines()))

    assert [(row["id"], len(row["keyphrases"])) for row in run("abc")] == [(n, 2) for n in "abc"]
    assert [row["id"] for row in run("d")] == list("abcd")


def test_predict_alone_leaves_out_papers_that_its_model_has_seen(form, write_papers):
    model = train_flow("tfidf", [write_papers("a", range(3, 12))], settings=form())
    [row] = predict_flow(write_papers("test", range(5)), models=[model], settings=form())
    assert len(Path(row["predictions"], "predictions.jsonl").read_text().splitlines()) == 3


def test_the_latest_model_is_found_in_the_local_store(form, write_papers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained = train_flow("kea", [write_papers("a", range(40, 46))], settings=form())
    fetched = fetch_model("models:/ldkp-kea/latest").path
    assert open_model(fetched).fingerprint == open_model(trained).fingerprint
    assert not (tmp_path / "mlflow.db").exists()
