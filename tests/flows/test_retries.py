"""A fault that can pass is tried again, by one task, and leaves no trace in the results."""

import sys

import pytest

from ldkp.flows.benchmark import benchmark_flow
from ldkp.methods import prediction
from ldkp.tasks import predict_corpus, predict_shard, score_predictions
from ldkp.tracking.runs import PARENT
from tests.stack.harness import run_id


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for task in (predict_corpus, predict_shard, score_predictions):
        monkeypatch.setattr(task, "retry_delay_seconds", 0)


def failing(monkeypatch, module, name, calls):
    """Makes those calls of a function fail, and gives the list of all."""
    real, made = getattr(module, name), []

    def call(*arguments):
        made.append(arguments)
        if len(made) in calls:
            raise ConnectionResetError("reset by peer")
        return real(*arguments)

    monkeypatch.setattr(module, name, call)
    return made


def test_each_method_has_one_finished_run(form, write_papers, tracker, monkeypatch):
    failing(monkeypatch, prediction, "predict_one", [2])
    failing(monkeypatch, sys.modules["ldkp.tasks.score_predictions"], "log_scores", [2])
    done = benchmark_flow([write_papers("t", range(4))], ["yake", "textrank"], settings=form())
    runs = tracker.find(f"tags.`{PARENT}` = '{run_id(done.mlflow)}'")
    scored = [run for run in runs if run.info.status == "FINISHED" and "method" in run.data.tags]
    assert sorted(run.info.run_name for run in scored) == ["textrank", "yake"]
    assert [run.data.metrics["failed"] for run in scored] == [0, 0]


def test_a_lasting_fault_is_tried_three_times(form, write_papers, monkeypatch):
    tries = failing(monkeypatch, prediction, "predict_one", range(99))
    with pytest.raises(ConnectionResetError):
        benchmark_flow([write_papers("t", range(4))], ["yake"], settings=form())
    assert len(tries) == 3
