"""The flow commands as a user types them: one process each, from files to a score."""

import json
from pathlib import Path

import pytest

import ldkp
from ldkp.build.sample import write_sample
from tests.stack import harness


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    write_sample(folder / "raw")
    return folder


@pytest.fixture(scope="module")
def run(folder, ldkp_home, prefect_server):
    env = harness.environment(ldkp_home, PREFECT_API_URL=prefect_server)
    env["LDKP_STORE"] = str(folder / "store")
    return lambda command, code=0: harness.ldkp(env, *command.split(), code=code, cwd=folder)


@pytest.fixture(scope="module")
def corpus(run, folder):
    built = run("build --papers raw/s2orc --keyphrases raw/kp20k --out corpus").stdout
    assert built == f"{folder}/corpus\n"
    return folder / "corpus"


def scores(table):
    """Without the last column, which is a time."""
    return [line.rsplit(maxsplit=1)[:1] for line in table.strip().splitlines()]


def test_a_model_is_trained_benchmarked_and_used(run, corpus, folder):
    assert run("train --method kea --train corpus --out kea").stdout == f"{folder}/kea\n"
    table = run("benchmark --corpus corpus --model kea --method yake --out results").stdout
    assert table == (folder / "results/results.txt").read_text()
    own = {"store": folder / "other store"}
    model = ldkp.train("kea", corpus, settings=own)
    assert model.fingerprint == ldkp.open_model(folder / "kea").fingerprint
    library = ldkp.benchmark(corpus, methods="yake", models=model, settings=own)
    assert scores(library.table) == scores(table)

    written = run("batch corpus --model kea --top 5 --out phrases").stdout.strip()
    scored = json.loads(run(f"score --references corpus --predictions {written} --json").stdout)
    assert scored["all/f1_at_5"] == library.scores["corpus-test"]["kea"]["all/f1_at_5"] > 0


def test_a_pipeline_and_a_sweep_print_their_tables(run, corpus):
    table = run("run --corpus corpus --size small --method tfidf --set limit.test=5").stdout
    assert table.startswith("corpus-test: 5 papers") and "tfidf" in table
    table = run("sweep --corpus corpus --method tfidf --sizes 5 20").stdout
    assert "tfidf n=5 " in table and "tfidf n=20" in table


def test_a_flow_that_fails_ends_in_one_line(run, corpus):
    done = run("benchmark --corpus corpus --train corpus/test --method tfidf", code=1)
    assert "both trained on and tested on" in done.stderr.splitlines()[-1]


def test_a_batch_keeps_its_work_and_fails_on_unreadable_input_each_time(run, folder):
    (folder / "mixed").mkdir()
    (folder / "mixed/good.txt").write_text("Soil moisture limits crop yield.")
    (folder / "mixed/torn.pdf").write_bytes(b"%PDF-1.4")
    (folder / "mixed/slides.pptx").touch()
    written = []
    for option in ("", "", "--force"):
        done = run(f"batch mixed --method yake --out mixed-out {option}", code=1)
        assert json.loads(Path(done.stdout.strip()).read_text())["id"] == "good"
        assert "torn.pdf" in done.stderr and "slides.pptx" in done.stderr
        assert "could not be read: 1" in done.stderr.splitlines()[-1]
        written.append(max(file.stat().st_mtime for file in folder.glob("store/predict/*/*.zst")))
    assert written[0] == written[1] < written[2]
