"""The whole pipeline on the sample, against a real Prefect server and a real MLflow store."""

import shutil
from pathlib import Path

import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter

from ldkp.flows.pipeline import pipeline_flow
from ldkp.methods.table import METHODS

FEW = ["yake", "kea", "longformer"]


@pytest.fixture(scope="module")
def first(prefect_server):
    return pipeline_flow()


def redone(children):
    return {name for name, run in children.items() if run.data.tags["ldkp.reused"] == "false"}


def test_each_stage_and_method_has_a_finished_child_run(first, family):
    parent, children = family(first)
    trained = [f"train {name}" for name, method in METHODS.items() if method.learns == "keyphrases"]
    assert {"map", "tag", "split", "evaluate", *trained, *METHODS} <= set(children)
    assert {run.info.status for run in [parent, *children.values()]} == {"FINISHED"}
    assert parent.data.tags["profile"] == "demo"
    assert parent.data.params["neural.encoder"] == "tiny"
    assert children["map"].data.tags["ldkp.source_digest"]


def test_methods_line_up_under_the_same_names(first, family):
    _, children = family(first)
    for name in METHODS:
        run = children[name]
        assert {"all/f1_at_5", "present/recall_at_10", "padded/all/f1_at_o"} <= set(
            run.data.metrics
        )
        labels = [run.data.tags[tag] for tag in ("method", "corpus", "size", "engine")]
        assert labels == [name, "sample-test", "large", "ldkp"]
        assert run.data.metrics["failed"] == 0
        assert {used.dataset.name for used in run.inputs.dataset_inputs} >= {"sample-test"}
        assert name in first.table
    assert children["longformer"].data.metrics["present/f1_at_5"] > 0.1


def test_curves_models_predictions_and_tables_are_logged(first, family, tracker):
    parent, children = family(first)
    client, training = tracker.client, children["train longformer"]

    def files(run, folder=None):
        return {file.path for file in client.list_artifacts(run.info.run_id, folder)}

    loss = next(name for name in training.data.metrics if "loss" in name)
    assert len(client.get_metric_history(training.info.run_id, loss)) > 1
    assert training.data.tags["ldkp.model"].startswith("models:/ldkp-longformer-sample/")
    assert {"results.md", "results.csv", "results.tex", "report.html"} <= files(parent)
    assert {"predictions.jsonl", "scores"} <= files(children["yake"])
    assert "card/README.md" in files(children["split"], "card")


def test_prefect_and_mlflow_link_to_each_other(first, family):
    parent, children = family(first)
    id = parent.data.tags["prefect.flow_run_id"]
    with get_client(sync_client=True) as client:
        found = client.read_artifacts(flow_run_filter=FlowRunFilter(id={"any_": [id]}))
    artifacts = {artifact.key: artifact.data for artifact in found}
    assert all(run.data.tags["prefect.url"].endswith(id) for run in [parent, *children.values()])
    assert parent.info.run_id in artifacts["mlflow-run"]
    assert {"results", "corpus-funnel"} <= set(artifacts)


def test_the_graph_reads_like_the_papers_steps(first, family, task_runs):
    tasks = task_runs(family(first)[0], "report on sample-test")
    names = {task.id: task.name for task in tasks}
    steps = {task.name: task for task in tasks if "__parents__" not in task.task_inputs}
    reads = [f"read {role} papers of sample" for role in ("test", "train", "validation")]
    trainings = [
        f"train {name} on sample-large-train" for name in ("kea", "wingnus", "longformer", "ranker")
    ]
    apart, scoring = "keep 12 test papers out of training", "score 14 systems"
    baselines, longformer = (f"predict {n} on sample-test" for n in ("baselines", "longformer"))
    after = {
        "join titles of sample": [],
        "tag 84 papers": ["join titles of sample"],
        "split 84 papers": ["tag 84 papers"],
        **{read: ["split 84 papers"] for read in reads},
        apart: reads,
        **{training: [apart] for training in trainings},
        baselines: [trainings[0], trainings[1], trainings[3]],
        longformer: [trainings[2]],
        scoring: [baselines, longformer],
        "report on sample-test": [scoring],
    }
    assert list(steps) == list(after)
    for name, earlier in after.items():
        inputs = {names[each.id] for found in steps[name].task_inputs.values() for each in found}
        assert inputs >= set(earlier), name
        assert steps[name].empirical_policy.retries
    shards = [task for task in tasks if task.task_key.startswith("predict_shard")]
    assert {names[task.task_inputs["__parents__"][0].id] for task in shards} == {
        baselines,
        longformer,
    }


def test_a_second_run_redoes_nothing_and_logs_the_same_scores(first, family, tracker):
    second = pipeline_flow()
    before, after = family(first)[1], family(second)[1]
    assert redone(after) == set()
    assert second.table == first.table
    assert after["yake"].data.metrics == before["yake"].data.metrics
    logged = after["train longformer"].data
    assert logged.tags["ldkp.model"] == before["train longformer"].data.tags["ldkp.model"]
    assert any("loss" in name for name in logged.metrics)


def test_a_changed_setting_redoes_only_what_depends_on_it(first, family):
    changed = pipeline_flow(methods=FEW, settings={"classical.yake.window": 3})
    assert redone(family(changed)[1]) == {"predict baselines", "yake", "evaluate"}


def test_a_deleted_output_is_redone_alone(first, family):
    shutil.rmtree(family(first)[1]["split"].data.tags["ldkp.output"])
    assert redone(family(pipeline_flow(methods=FEW))[1]) - {"evaluate"} == {"split"}


def test_one_file_of_papers_is_split_at_random(form, family, write_papers, tmp_path):
    corpus, out = write_papers("mine", range(20)), str(tmp_path / "out")
    done = pipeline_flow(corpus=corpus, methods=["tfidf"], out=out, settings=form())
    counts = family(done)[0].data.metrics
    sizes = [counts[f"read/{role}/rows_out"] for role in ("train", "validation", "mine-test")]
    assert sizes == [16, 2, 2]
    assert Path(done.report) == Path(out, "report.html")
    assert Path(out, "results.csv").exists()
