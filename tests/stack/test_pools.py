"""Deployed runs that fail or are cancelled, on two workers that share no folder."""

import signal
import time
from contextlib import closing
from itertools import count

import pytest
from prefect.states import Cancelling

from tests.stack.harness import until
from tests.stack.team import Team, processes_of, send

pytestmark = pytest.mark.slow

LONG = {"neural.epochs": 500, "neural.checkpoint_minutes": 0.02}
_seeds = count()
# A baseline that is still at work when the run is cancelled. One of them lets no signal end it.
BASELINES = """
import pathlib, time

class Slow:
    def extract(self, document, top):
        pathlib.Path(__file__ + "-here").touch()
        time.sleep(600)

class Deaf(Slow):
    def extract(self, document, top):
        while True:
            try:
                super().extract(document, top)
            except BaseException:
                pass
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with closing(Team(tmp_path_factory, {})) as team:
        yield team


@pytest.fixture
def cpu(team):
    with team.worker("cpu") as worker:
        yield worker


@pytest.fixture
def gpu(team, cpu):
    with team.worker("gpu") as worker:
        yield worker


def start(team, settings, methods=("longformer",), flow="pipeline"):
    settings = {"workers": 1, "seed": next(_seeds)} | settings
    return team.start(flow, settings, methods=list(methods))


def cancel(team, run, parent):
    """Within 30 seconds all is Cancelled and gone, and nothing more has been registered."""
    versions, began = team.versions(), time.monotonic()
    team.prefect.set_flow_run_state(run.id, Cancelling())

    def is_over():
        runs = [parent, *team.sent_by(parent)]
        states = {team.state(each) for each in runs}
        open_runs = "RUNNING" in team.statuses(*runs)
        return states == {"CANCELLED"} and not processes_of(*runs) and not open_runs

    until(is_over, 30)
    print(f"Cancelled in {time.monotonic() - began:.1f} s")
    assert team.versions() == versions


def test_a_pool_with_no_worker_is_reported(team, cpu):
    parent = start(team, {"pool.wait_seconds": 3}, flow="benchmark")
    state = team.ended(parent)
    assert state.is_failed()
    assert "ldkp worker --pool gpu" in state.message
    assert [team.ended(child).is_cancelled() for child in team.sent_by(parent)] == [True]
    assert team.statuses(parent) == ["FAILED"]


def test_a_child_refuses_to_log_where_its_parent_does_not(team, cpu):
    with team.worker("gpu", MLFLOW_TRACKING_URI=""):
        state = team.ended(start(team, {}, flow="benchmark"))
    assert state.is_failed() and "same MLFLOW_TRACKING_URI" in state.message


def test_a_failed_child_fails_its_parent(team, gpu):
    parent = start(team, {"neural.learning_rate": 1e30}, flow="benchmark")
    state = team.ended(parent)
    assert state.is_failed()
    assert "loss" in state.message
    assert team.statuses(parent, *team.sent_by(parent)) == ["FAILED", "FAILED"]


@pytest.mark.parametrize("moment", ["starting", "building", "queued", "child starting"])
def test_cancel_before_the_training(team, cpu, moment, request):
    if moment == "child starting":
        request.getfixturevalue("gpu")
    parent = start(team, LONG)
    until(
        {
            "starting": lambda: processes_of(parent),
            "building": lambda: "Profile demo" in team.logs(parent),
            "queued": lambda: team.sent_by(parent),
            "child starting": lambda: processes_of(*team.sent_by(parent)),
        }[moment]
    )
    cancel(team, parent, parent)


@pytest.mark.parametrize(
    ("cancelled", "baseline", "workers", "dead"),
    [
        ("parent", "Slow", 1, False),
        ("parent", "Slow", 2, False),
        ("parent", "Deaf", 1, False),
        ("child", "Slow", 1, False),
        ("parent", "Slow", 1, True),
    ],
)
def test_cancel_during_a_baseline(team, cpu, gpu, tmp_path, cancelled, baseline, workers, dead):
    (tmp_path / "mine.py").write_text(BASELINES)
    methods = ["longformer", f"{tmp_path}/mine.py:{baseline}"]
    parent = start(team, LONG | {"workers": workers}, methods)
    child = team.training(parent)
    until((tmp_path / "mine.py-here").exists)
    send(signal.SIGKILL, [cpu, gpu] * dead)
    cancel(team, {"parent": parent, "child": child}[cancelled], parent)
    assert team.statuses(child) == ["KILLED"]
    assert len(team.sent_by(parent)) == 1
