"""What ldkp 0.1.0 stored still opens, whole. `record.py` wrote the archive with that release."""

import ast
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import ldkp
from ldkp.cli.main import main
from ldkp.stages.outputs import MANIFEST, open_output
from ldkp.tracking import served
from tests.released.record import MODELS, RECORDED_IN
from tests.stack import harness

EXACT = {"neural.precision": "fp32"}
REGISTERED = {
    "counts": "tfidf/1",
    "topics": "topicalpagerank/1",
    "classifier": "kea/1",
    "longformer": "longformer/1",
    "ranker": "ranker/1",
    "fused": "ranker/2",
}


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("version-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """A copy that a test may migrate. MLflow's own calls need the address."""
    monkeypatch.setenv("LDKP_HOME", str(unpack(tmp_path) / "home"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/home/mlflow/mlflow.db")
    return tmp_path


def recorded(old, kind):
    return [
        json.loads(line) for line in (old / f"predictions/{kind}.jsonl").read_text().splitlines()
    ]


def phrases(rows):
    return [[each["phrase"] for each in row["keyphrases"]] for row in rows]


def as_frame(old):
    papers = list(ldkp.read(old / "corpus"))[:2]
    rows = [{"title": p.title, "abstract": p.abstract} for p in papers]
    return pd.DataFrame(rows)


def test_the_corpus_opens_here_and_in_datasets(old, tmp_path):
    from datasets import load_dataset

    stated = json.loads((old / "corpus/statistics.json").read_text())["splits"]
    loaded = load_dataset(str(old / "corpus"), "large", cache_dir=str(tmp_path))
    for split, name in (("train", "train_large"), ("validation",) * 2, ("test",) * 2):
        papers = list(ldkp.read(f"{old}/corpus/{split}"))
        assert len(papers) == stated[name]["documents"]
        assert sorted(paper.id for paper in papers) == sorted(loaded[split]["id"])
        assert all(paper.keyphrases and paper.sections for paper in papers)


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_gives_the_predictions_that_it_gave(old, kind):
    found = list(ldkp.extract(old / "corpus", model=old / "models" / kind, top=5, settings=EXACT))
    rows = recorded(old, kind)
    assert [[each.phrase for each in one.keyphrases] for one in found] == phrases(rows)
    before = [each["score"] for row in rows for each in row["keyphrases"]]
    # The ranker's own tagger computes in bf16 where the processor can.
    close = pytest.approx(before, rel=0.05 if kind == "fused" else 1e-3)
    assert [each.score for one in found for each in one.keyphrases] == close
    stored = ldkp.score(old / "corpus", old / f"predictions/{kind}.jsonl")
    assert stored == ldkp.score(old / "corpus", found)


def test_a_model_still_knows_the_papers_that_it_saw(old, tmp_path):
    with pytest.raises(ldkp.LdkpError, match="both trained on and tested on"):
        ldkp.benchmark(f"{old}/corpus/train", models=old / "models/counts")


def test_every_output_of_the_store_opens(old):
    outputs = [open_output(str(path.parent)) for path in old.glob(f"home/store/*/*/{MANIFEST}")]
    assert len(outputs) == 96


def test_its_runs_are_compared_as_they_were(registry, capsys):
    assert main(["compare", "benchmark corpus"]) == 0
    assert capsys.readouterr().out == (registry / "compare.txt").read_text()


def test_the_home_folder_takes_a_new_run_and_its_models_are_migrated(tmp_path):
    old = unpack(tmp_path)
    env, before = harness.environment(old / "home"), len(harness.local_runs(old / "home"))
    models = [f"models:/ldkp-{REGISTERED[kind]}" for kind in ("counts", "classifier")]
    command = ["benchmark", "--corpus", "corpus", "--method", "yake", "--model", *models]
    done = harness.ldkp(env, *command, cwd=old)
    rows = [line.replace("*", "").split()[:-1] for line in done.stdout.splitlines()[2:5]]
    then = [line.split()[:-1] for line in (old / "benchmark.txt").read_text().splitlines()]
    assert len(rows) == 3 and all(row in then for row in rows)
    assert len(harness.local_runs(old / "home")) == before + 6
    assert done.stderr.count("Migrated") == len(MODELS)
    assert "Nothing needed" in harness.ldkp(env, "migrate").stdout
    for run in harness.local_runs(old / "home"):
        assert run.info.artifact_uri.startswith(old.as_uri())
        assert str(RECORDED_IN) not in run.data.tags.get("ldkp.output", "")


def test_registered_models_serve_once_they_are_migrated(registry, capsys):
    from mlflow.pyfunc import load_model

    # Any command that opens the store tells MLflow where the home folder now is.
    assert main(["compare"]) == 0
    with pytest.raises(Exception, match=r"No module named 'ldkp\."):
        load_model("models:/ldkp-tfidf/1")
    assert main(["migrate"]) == 0
    assert capsys.readouterr().out.count("Migrated") == len(MODELS)
    frame = as_frame(registry)
    for kind, address in REGISTERED.items():
        answers = load_model(f"models:/ldkp-{address}").predict(frame, {"top": 5})
        found = ldkp.extract(frame.to_dict("records"), model=registry / "models" / kind, top=5)
        expected = [[each.phrase for each in one.keyphrases] for one in found]
        assert phrases(answers.to_dict("records")) == expected and all(expected)


def test_a_downloaded_model_serves_under_this_release_and_under_its_own(old, tmp_path):
    logged = next(
        path.parent
        for path in old.glob("home/mlflow/artifacts/models/*/artifacts/MLmodel")
        if "method: kea" in path.read_text()
    )
    model = shutil.copytree(logged, tmp_path / "model")
    zipfile.ZipFile(next(model.glob("wheels/*.whl"))).extractall(tmp_path / "own")
    code = f"""
import sys
sys.path[:0] = sys.argv[1:]
import ldkp, mlflow.pyfunc, pandas
frame = pandas.DataFrame({as_frame(old).to_dict("records")})
answers = mlflow.pyfunc.load_model({str(model)!r}).predict(frame)
print(hasattr(ldkp, "train"), answers[["keyphrases", "error"]].to_json())
"""

    def serve(*path):
        return subprocess.check_output([sys.executable, "-c", code, *path], text=True).split(" ", 1)

    for _ in range(2):
        assert main(["migrate", str(model)]) == 0
    (is_new, new), (was_new, then) = serve(), serve(tmp_path / "own")
    assert (is_new, was_new, new) == ("True", "False", then)
    assert (model / "served_1.py").read_bytes() == (logged / "served.py").read_bytes()


def test_newly_logged_code_uses_only_public_names():
    nodes = list(ast.walk(ast.parse(Path(served.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert [module for module in modules if module.startswith("ldkp")] == ["ldkp"]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    used = {node.attr for node in attributes if getattr(node.value, "id", "") == "ldkp"}
    assert "extract" in used and used <= set(ldkp.__all__)


def test_a_damaged_or_unlisted_model_keeps_no_other_from_being_migrated(registry, capsys):
    from mlflow.pyfunc import load_model

    from ldkp.tracking.store import tracking_client

    client = tracking_client()
    shutil.rmtree(client.get_model_version("ldkp-ranker", "2").source.removeprefix("file://"))
    client.delete_logged_model(Path(client.get_model_version("ldkp-tfidf", "1").source).parent.name)
    assert main(["migrate"]) == 1
    said = capsys.readouterr()
    assert said.out.count("Migrated") == len(MODELS) - 1 and "models:/ldkp-ranker/2" in said.err
    assert len(load_model("models:/ldkp-tfidf/1").predict(as_frame(registry))) == 2
    assert main(["migrate", str(registry / "models/counts")]) == 0
