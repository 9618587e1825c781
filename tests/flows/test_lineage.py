"""What MLflow says of a model: its origin, its scores, and whether it is the champion."""

import json
import random
from uuid import UUID

import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter

from ldkp.cli.main import main
from ldkp.experiment import challenge
from ldkp.flows.benchmark import benchmark_flow
from ldkp.flows.build import build_flow
from ldkp.flows.sweep import sweep_flow
from ldkp.flows.train import train_flow
from ldkp.tracking.runs import Tracker

NAME = "ldkp-tfidf"


@pytest.fixture
def client(prefect_server, tmp_path, monkeypatch):
    """With a registry of the test's own."""
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{tmp_path}/registry.db")
    return Tracker.connect().client


@pytest.fixture
def papers(tmp_path):
    """Writes papers in which `filler` words outnumber the keyphrase, unless counts know them."""

    def write(name, numbers, filler="common"):
        def paper(number):
            draw = random.Random(number)
            own = ["".join(draw.choices("bdfgklmnprtv", k=5)) + "a" for _ in range(40)]
            words = [f"{filler}{letter}" for letter in "abcdefg"] * 4 + [own[0]] * 3 + own[1:]
            draw.shuffle(words)
            title = f"On {' and '.join(own[1:5])}"
            return {"id": number, "title": title, "text": ". ".join(words), "keyphrases": own[:1]}

        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(paper(number)) + "\n" for number in numbers))
        return [str(path)]

    return write


def test_the_champion_changes_only_by_a_fair_win_and_never_against_a_user(client, form, papers):
    validation = papers("validation", range(100, 112))

    def train(numbers, filler="common", validation=validation):
        train_flow("tfidf", papers(f"t{numbers[0]}", numbers, filler), validation, settings=form())
        latest = max(client.search_model_versions(f"name = '{NAME}'"), key=lambda v: int(v.version))
        holder = client.get_model_version_by_alias(NAME, "champion").version
        return int(holder), client.get_model_version(NAME, latest.version).tags

    assert train(range(10), "other")[0] == 1
    holder, tags = train(range(10, 20), validation=[])
    assert holder == 1 and "no validation papers" in tags["champion.decision"]
    # It has learnt from all but two of them, and two papers prove nothing.
    holder, tags = train(range(102, 112))
    assert (holder, tags["champion.papers"]) == (1, "2")
    assert float(tags["champion.f1_at_5"]) > float(tags["champion.holder_f1_at_5"])
    holder, tags = train(range(20, 30))
    assert (holder, tags["champion.against"], tags["champion.papers"]) == (4, "1", "12")
    assert float(tags["champion.p"]) < 0.05
    assert train(range(30, 40))[0] == 4
    client.set_registered_model_alias(NAME, "champion", "1")
    holder, tags = train(range(40, 50))
    assert holder == 1 and "a user made" in tags["champion.decision"]
    # Not even by way of a version that the user chose before it had its test.
    client.set_registered_model_alias(NAME, "champion", "2")
    client.delete_model_version_tag(NAME, "2", "champion.decision")
    train(range(10, 20), validation=[])
    assert "a user made" in train(range(50, 60))[1]["champion.decision"]


def test_a_holder_that_fails_is_not_beaten(client, form, papers, monkeypatch, caplog):
    validation = papers("validation", range(100, 108))
    train_flow("tfidf", papers("a", range(10), "other"), validation, settings=form())
    with monkeypatch.context() as patch:
        patch.setattr(challenge, "failures", lambda _: {"100": "out of memory"})
        train_flow("tfidf", papers("b", range(10, 20)), validation, settings=form())
    assert "could not be tested" in caplog.text
    assert int(client.get_model_version_by_alias(NAME, "champion").version) == 1
    train_flow("tfidf", papers("b", range(10, 20)), validation, settings=form())
    assert int(client.get_model_version_by_alias(NAME, "champion").version) == 2


def test_sweeps_and_the_sample_stay_out_of_the_main_names(client, form, family, papers):
    train_flow("tfidf", [build_flow(settings=form())], settings=form())
    train = papers("train", range(6))
    done = sweep_flow(papers("test", range(6, 8)), "kea", [], [], [0, 1], train, settings=form())
    assert [family(done)[1][f"kea seed={n}"].data.params["seed"] for n in (0, 1)] == ["0", "1"]
    models = client.search_registered_models()
    assert {each.name: each.aliases for each in models} == {
        "ldkp-tfidf-sample": {},
        "ldkp-kea-sweep": {},
    }


def test_scores_and_models_lead_to_each_other(client, form, family, papers, capsys):
    train_flow("tfidf", papers("a", range(10)), settings=form({"classical.tfidf.longest": 1}))
    train_flow("tfidf", papers("b", range(10), "other"), settings=form({"workers": 2}))
    models = [f"models:/{NAME}@champion", f"models:/{NAME}/latest"]
    done = benchmark_flow(papers("test", range(50, 60)), [], models, settings=form())
    parent, children = family(done)
    first, second = children[f"{NAME}/1"], children[f"{NAME}/2"]

    differing = {key for key, _ in first.data.params.items() ^ second.data.params.items()}
    assert differing == {"model", "model.fingerprint", "data.training", "classical.tfidf.longest"}
    assert first.data.params["data.test"] == parent.data.params["data.test"]

    version = client.get_model_version(NAME, "1")
    [logged] = client.get_run(version.run_id).outputs.model_outputs
    assert [each.model_id for each in client.get_run(first.info.run_id).inputs.model_inputs] == [
        logged.model_id
    ]
    model = client.get_logged_model(logged.model_id)
    [score] = [each for each in model.metrics if each.key == "all/f1_at_5"]
    assert (score.value, score.dataset_name) == (first.data.metrics["all/f1_at_5"], "test")
    assert json.loads(model.tags["mlflow.modelVersions"]) == [{"name": NAME, "version": 1}]
    assert client.get_run(version.run_id).data.tags["prefect.url"] in version.description

    assert parent.data.tags["best_method"] == f"{NAME}/1"
    assert parent.info.run_name == f"{NAME}/1 {100 * score.value:.1f} · benchmark test"
    assert min(first.data.metrics) == min(parent.data.metrics) == "_F1/at_10"

    own = ArtifactFilter(flow_run_id={"any_": [UUID(parent.data.tags["prefect.flow_run_id"])]})
    with get_client(sync_client=True) as prefect:
        shown = {each.key: each.data for each in prefect.read_artifacts(artifact_filter=own)}
    assert done.mlflow in shown["summary"] and "Best on test" in shown["summary"]

    assert main(["compare", parent.info.run_id, "--json"]) == 0
    [table] = json.loads(capsys.readouterr().out)
    assert [row["run_id"] for row in table["methods"]] == [first.info.run_id, second.info.run_id]
    [test] = table["comparisons"]
    assert (test["better"], test["significant"], table["papers"]) == (f"{NAME}/1", True, 10)
