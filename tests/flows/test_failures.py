import subprocess
import sys
import time
from uuid import UUID, uuid4

import psutil
import pytest
from prefect import get_client
from prefect.runtime import flow_run
from prefect.states import Cancelling, Crashed

from ldkp.errors import LdkpError
from ldkp.experiment.steps import Experiment
from ldkp.flows.benchmark import benchmark_flow
from ldkp.flows.evaluate import evaluate_flow
from ldkp.flows.predict import predict_flow
from ldkp.platform import watch
from ldkp.platform.orphans import FLOW_RUN, PROCESS, close_orphans, process_tags
from ldkp.tracking.runs import Tracker
from tests.loopback import free_port
from tests.stack.harness import until


def tidy(tracker, silence=None):
    with get_client(sync_client=True) as client:
        close_orphans(tracker, client, silence)


def test_a_failed_stage_leaves_failed_runs(form, tracker, write_papers, tmp_path):
    (tmp_path / "mine.py").write_text("class Broken:\n    def extract(self, *_): 1 / 0")
    corpus = [write_papers("failing", range(12))]
    with pytest.raises(LdkpError, match="ZeroDivisionError"):
        benchmark_flow(corpus, [f"{tmp_path}/mine.py:Broken"], settings=form())
    failed = tracker.find("tags.`ldkp.error` LIKE '%ZeroDivisionError%'")
    assert [run.info.status for run in failed] == ["FAILED", "FAILED"]
    assert tracker.find("attributes.status = 'RUNNING'", f"tags.`{PROCESS}` LIKE '%'") == []
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(UUID(failed[0].data.tags[FLOW_RUN])).state.is_failed()


def test_only_the_runs_of_a_dead_process_are_marked_killed(tracker):
    process = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    tags = process_tags(psutil.Process(process.pid)) | {FLOW_RUN: str(uuid4())}
    run = tracker.start("orphan", tags)
    tidy(tracker)
    assert tracker.client.get_run(run.id).info.status == "RUNNING"
    process.kill()
    process.communicate()
    tidy(tracker)
    assert tracker.client.get_run(run.id).info.status == "KILLED"


def test_a_run_that_was_taken_for_dead_says_otherwise_and_cancel_stops_a_command(
    form, write_papers, tmp_path, monkeypatch
):
    def meddle(*_):
        id = UUID(flow_run.id)
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(id, Crashed(), force=True)
            until(lambda: client.read_flow_run(id).state.is_running(), 60)
            client.set_flow_run_state(id, Cancelling())
        time.sleep(60)

    monkeypatch.setattr(watch, "BEAT_SECONDS", 0.2)
    monkeypatch.setattr(Experiment, "predict", meddle)
    state = benchmark_flow([write_papers("t", [1])], ["yake"], settings=form(), return_state=True)
    assert state.is_cancelled()
    runs = Tracker.connect().find(f"tags.`{FLOW_RUN}` = '{state.state_details.flow_run_id}'")
    assert [run.info.status for run in runs] == ["KILLED"] * 2


def test_a_tracking_server_that_is_down_is_named_without_its_password(
    form, write_papers, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(LdkpError, match=r"MLflow at http://127\.0\.0\.1:\d+ does not answer"):
        benchmark_flow([write_papers("test", range(2))], ["yake"], settings=form())


FLAKY = """
import pathlib
from ldkp.documents import Keyphrase, Prediction

class Flaky:
    def extract(self, document, top):
        tried = pathlib.Path(__file__).with_name("tried")
        if not tried.exists():
            tried.touch()
            raise {error}
        return Prediction(document.id, (Keyphrase(document.title, 1.0),))
"""


def test_a_shard_is_tried_again_after_a_fault_that_can_pass(
    form, family, task_runs, write_papers, tmp_path
):
    (tmp_path / "flaky.py").write_text(FLAKY.format(error="ConnectionResetError()"))
    corpus, flaky = [write_papers("flaky", range(3))], [f"{tmp_path}/flaky.py:Flaky"]
    parent, children = family(benchmark_flow(corpus, flaky, settings=form()))
    assert children["Flaky"].data.metrics["failed"] == 0
    tries = {task.name: task.run_count for task in task_runs(parent, "report on flaky")}
    assert (tries.pop("predict flaky 1/1"), set(tries.values())) == (2, {1})


def test_a_fault_that_cannot_pass_is_not_tried_again(form, write_papers, tmp_path):
    (tmp_path / "flaky.py").write_text(FLAKY.format(error="FileNotFoundError('weights')"))
    corpus, flaky = [write_papers("flaky", range(3))], [f"{tmp_path}/flaky.py:Flaky"]
    with pytest.raises(FileNotFoundError, match="weights"):
        benchmark_flow(corpus, flaky, settings=form())


def test_a_wrong_model_fails_the_run_and_does_not_crash_it(form):
    state = predict_flow(models=["nowhere"], settings=form(), return_state=True)
    assert state.is_failed()
    assert "nowhere: no such file" in state.message


def test_rows_that_cannot_be_told_apart_are_refused(form, write_papers):
    rows = predict_flow(write_papers("test", range(2)), ["yake"], settings=form())
    with pytest.raises(LdkpError, match="one label"):
        evaluate_flow(rows * 2, settings=form())
    done = evaluate_flow([*rows, rows[0] | {"label": "again"}], settings=form())
    assert "again" in done.table and "yake" in done.table
