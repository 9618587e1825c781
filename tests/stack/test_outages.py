"""A training on the gpu pool, while each thing around it fails in turn.

The clocks are shortened by settings. With `REAL_CLOCKS=1` they keep their defaults, the servers
are away for three minutes and the store refuses for one.
"""

import json
import os
import re
import signal
import time
from contextlib import ExitStack, closing
from itertools import count

import pytest
from prefect.client.schemas.filters import FlowRunFilter
from prefect.states import AwaitingRetry, Cancelling

from tests.conftest import synthetic_papers
from tests.stack.harness import until
from tests.stack.team import SECRET, Team, processes_of, send

pytestmark = pytest.mark.slow

REAL = bool(os.environ.get("REAL_CLOCKS"))
# Either outage is longer than the clients' own retries, and than the silence that means death.
OUTAGE, REFUSAL = (180, 60) if REAL else (20, 15)
ENV = {} if REAL else {"PREFECT_CLIENT_MAX_RETRIES": "1"}
SETTINGS = {"neural.epochs": 25, "neural.checkpoint_minutes": 0.02, "workers": 1}
SETTINGS |= {} if REAL else {"pool.silence_seconds": 15}
_stores = count()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with closing(Team(tmp_path_factory, ENV)) as team:
        for name, numbers in (("train", range(30)), ("test", range(30, 35))):
            papers = synthetic_papers(numbers).encode()
            team.bucket.client.put_object(Bucket="ldkp", Key=f"in/{name}.jsonl", Body=papers)
        yield team


class Trial:
    """A benchmark in a store of its own, and the workers that run it."""

    def __init__(self, team, workers):
        self.team, self._workers, self.store = team, workers, f"store-{next(_stores)}"
        self.versions = team.versions()
        self.cpu, self.gpu = self.hire("cpu"), self.hire("gpu")

    def hire(self, pool):
        return self._workers.enter_context(self.team.worker(pool))

    def start(self, flow="benchmark", **settings):
        settings = SETTINGS | {"store": f"s3://ldkp/{self.store}"} | settings
        given = {"train": ["s3://ldkp/in/train.jsonl"], "profile": "demo"}
        if flow == "benchmark":
            given |= {"corpus": ["s3://ldkp/in/test.jsonl"], "methods": ["longformer"]}
        return self.team.start(flow, settings, out=f"s3://ldkp/{self.store}-out", **given)

    def under_way(self):
        parent = self.start()
        child = self.team.training(parent)
        until(self.checkpoints)
        return parent, child

    def checkpoints(self):
        return self.team.bucket.keys(f"{self.store}/checkpoints/")

    def result(self, run):
        """The weights, and the steps of the curve that MLflow has for them."""
        team = self.team
        state = team.ended(run)
        assert state.is_completed(), state.message
        [key] = [k for k in team.bucket.keys(f"{self.store}/train/") if k.endswith("safetensors")]
        [(name, number)] = team.versions() - self.versions
        trained = team.mlflow.get_run(team.mlflow.get_model_version(name, number).run_id)
        assert trained.info.status == "FINISHED"
        assert trained.data.tags["ldkp.model"] == f"models:/{name}/{number}"
        assert not team.mlflow.search_runs(["1"], "attributes.status = 'RUNNING'")
        assert not self.checkpoints()
        curve = team.mlflow.get_metric_history(trained.info.run_id, "train/loss")
        return hash(team.bucket.read(key)), sorted({point.step for point in curve})

    def sent(self, parent):
        return [self.team.state(child) for child in self.team.sent_by(parent)]


@pytest.fixture
def trial(team, undisturbed):
    with ExitStack() as workers:
        yield Trial(team, workers)


@pytest.fixture(scope="module")
def undisturbed(team):
    with ExitStack() as workers:
        trial = Trial(team, workers)
        return trial.result(trial.start())


def test_prefect_is_down(team, trial, undisturbed):
    parent, child = trial.under_way()
    with team.without("prefect"):
        time.sleep(OUTAGE)
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["COMPLETED"] * 2
    assert "registered as" in team.logs(child)

    def tasks():
        both = FlowRunFilter(id={"any_": [parent.id, child.id]})
        return {task.state_name for task in team.prefect.read_task_runs(flow_run_filter=both)}

    until(lambda: tasks() == {"Completed"}, 60)


def test_mlflow_is_down(team, trial, undisturbed):
    parent, child = trial.under_way()
    with team.without("mlflow"):
        time.sleep(OUTAGE)
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["COMPLETED"] * 2
    assert set(team.statuses(parent, *team.sent_by(parent))) == {"FINISHED"}
    assert "MLflow is back" in team.logs(child)


def test_the_store_refuses_writes(team, trial, undisturbed):
    parent, _ = trial.under_way()
    team.bucket.read_only, began = True, time.monotonic()
    try:
        # Checkpoints are refused first, and then the finished model.
        until(lambda: any(f"{trial.store}/train/" in path for path in team.bucket.refused))
        until(lambda: time.monotonic() - began > REFUSAL)
    finally:
        team.bucket.read_only = False
    assert any("checkpoints" in path for path in team.bucket.refused)
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["COMPLETED"] * 2


def test_the_worker_is_killed(team, trial, undisturbed):
    parent, _ = trial.under_way()
    trial.gpu.kill()
    trial.hire("gpu")
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["COMPLETED"] * 2


def test_the_machine_dies(team, trial, undisturbed):
    parent, first = trial.under_way()
    [begun] = team.tracked(first)
    send(signal.SIGKILL, [trial.gpu, *processes_of(first)])
    trial.hire("gpu")
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["CRASHED", "COMPLETED", "COMPLETED"]
    second = team.sent_by(parent)[1]
    [resumed] = team.tracked(second)
    assert resumed.info.run_id == begun.info.run_id
    assert resumed.data.tags["mlflow.parentRunId"] == team.tracked(parent)[-1].info.run_id
    assert "system/cpu_utilization_percentage" in resumed.data.metrics
    assert "Resuming from step" in team.logs(second)
    assert b"longformer" in team.bucket.read(f"{trial.store}-out/results.csv")
    stored = [path for path in team.home.rglob("*") if path.is_file() and "ui" not in path.parts]
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []
    assert trial.store in json.dumps(second.parameters)


def test_a_run_that_was_taken_for_dead_stops_when_it_wakes(team, trial, undisturbed):
    parent, first = trial.under_way()
    send(signal.SIGSTOP, processes_of(first))
    until(lambda: len(team.sent_by(parent)) == 2)
    send(signal.SIGCONT, processes_of(first))
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["CRASHED", "COMPLETED", "COMPLETED"]
    assert not processes_of(first)


def test_the_parents_machine_dies(team, trial, undisturbed):
    parent, child = trial.under_way()
    send(signal.SIGKILL, [trial.cpu, *processes_of(parent)])
    died = time.monotonic()
    assert team.ended(child).is_completed()
    # Its death is known only after some silence, to this run or to the next.
    until(lambda: time.monotonic() - died > SETTINGS.get("pool.silence_seconds", 120))
    trial.hire("cpu")
    assert trial.result(again := trial.start()) == undisturbed
    assert (team.state(parent), team.statuses(parent)) == ("CRASHED", ["KILLED"])
    assert [sent.name.split()[0] for sent in team.sent_by(again)] == ["predict"]


def test_the_parent_is_stopped_and_its_next_run_takes_over(team, trial, undisturbed):
    parent, child = trial.under_way()
    send(signal.SIGSTOP, processes_of(child))
    send(signal.SIGTERM, processes_of(parent))
    assert team.ended(parent).is_crashed()
    again = trial.start()
    until(lambda: "still at work" in team.logs(again))
    send(signal.SIGCONT, processes_of(child))
    assert trial.result(again) == undisturbed
    assert (trial.sent(parent), trial.sent(again)) == (["COMPLETED"], ["COMPLETED"])
    assert team.statuses(parent) == ["KILLED"]


def test_two_parents_share_a_child_and_one_may_cancel(team, trial, undisturbed):
    parent, child = trial.under_way()
    send(signal.SIGSTOP, processes_of(child))
    other = trial.start()
    until(lambda: "still at work" in team.logs(other))
    team.prefect.set_flow_run_state(parent.id, Cancelling())
    until(lambda: team.state(child) != "RUNNING")
    send(signal.SIGCONT, processes_of(child))
    assert trial.result(other) == undisturbed
    assert (team.state(parent), trial.sent(parent)) == ("CANCELLED", ["CANCELLED"])
    assert trial.sent(other) == ["COMPLETED"] * 2


@pytest.mark.parametrize("told", ["all", "the worker"])
def test_a_spot_machine_saves_a_checkpoint_and_another_goes_on(team, trial, undisturbed, told):
    parent = trial.start(**{"neural.checkpoint_minutes": 60})
    first = team.training(parent)
    assert not trial.checkpoints()
    send(signal.SIGTERM, [trial.gpu, *(processes_of(first) if told == "all" else [])])
    until(lambda: not processes_of(first), 30)
    assert trial.checkpoints()
    assert team.statuses(first) == ["KILLED"]
    trial.hire("gpu")
    assert trial.result(parent) == undisturbed
    assert trial.sent(parent) == ["CRASHED", "COMPLETED", "COMPLETED"]
    [saved] = re.findall(r"checkpoint at step ([\d,]+)", team.logs(first))
    assert f"Resuming from step {saved} " in team.logs(team.sent_by(parent)[1])


def test_a_training_that_was_started_alone_resumes_on_retry(team, trial, undisturbed):
    run = trial.start("train")
    until(trial.checkpoints)
    send(signal.SIGKILL, processes_of(run))
    assert team.ended(run).is_crashed()
    # The worker would report the crash a second time, some seconds later.
    trial.gpu.kill()
    trial.hire("gpu")
    team.prefect.set_flow_run_state(run.id, AwaitingRetry())
    assert trial.result(run) == undisturbed
    assert team.statuses(run) == ["FINISHED"]
