"""Deployed runs, on two workers that share no folder: only the servers and an S3 bucket."""

import json
import os
import signal
from contextlib import ExitStack, contextmanager

import boto3
import psutil
import pytest
from moto.server import ThreadedMotoServer
from prefect.states import Cancelling

from ldkp.platform.servers import claim_port, service
from tests.stack.harness import environment, until, up

pytestmark = pytest.mark.slow

SECRET = "s3cr3t-0f-the-bucket"
STORE = "s3://ldkp/store"
LONG = {"neural.epochs": 500, "neural.checkpoint_minutes": 0.02}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with up(tmp_path_factory.mktemp("servers"), "--workers") as stack:
        yield stack


@pytest.fixture(scope="module")
def s3():
    port = claim_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id="ldkp",
        aws_secret_access_key=SECRET,
    )
    client.create_bucket(Bucket="ldkp")
    yield client
    server.stop()


@pytest.fixture(scope="module")
def worker(stack, s3, tmp_path_factory):
    """Starts a pool's worker, each time in a home folder of its own."""

    @contextmanager
    def start(pool):
        env = environment(
            tmp_path_factory.mktemp(pool),
            PREFECT_API_URL=f"{stack.prefect_url}/api",
            PREFECT_WORKER_QUERY_SECONDS="1",
            MLFLOW_TRACKING_URI=stack.mlflow_url,
            LDKP_STORE=STORE,
            AWS_ENDPOINT_URL=s3.meta.endpoint_url,
            AWS_ACCESS_KEY_ID="ldkp",
            AWS_SECRET_ACCESS_KEY=SECRET,
            AWS_DEFAULT_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
        )
        command = ["prefect", "worker", "start", "--pool", pool]
        with service(f"{pool} worker", command, env, lambda: True) as started:
            yield started

    return start


@pytest.fixture(scope="module", autouse=True)
def cpu_worker(worker):
    with worker("cpu"):
        yield


def start(stack, settings, methods=("longformer",)):
    return stack.start("benchmark", {"workers": 1} | settings, methods=list(methods))


def checkpoints(s3):
    return s3.list_objects_v2(Bucket="ldkp", Prefix="store/checkpoints/")["KeyCount"]


def training(stack, parent):
    """The parent's first child, once it has drawn some of its curve."""
    [child] = until(lambda: stack.sent_by(parent))
    until(lambda: any("loss" in n for run in stack.tracked(child) for n in run.data.metrics))
    return child


def statuses(stack, *runs):
    return [tracked.info.status for run in runs for tracked in stack.tracked(run)]


def test_a_pool_with_no_worker_is_reported(stack):
    parent = start(stack, {"pool.wait_seconds": 3})
    state = stack.ended(parent)
    assert state.is_failed()
    assert "prefect worker start --pool gpu" in state.message
    assert [stack.ended(child).is_cancelled() for child in stack.sent_by(parent)] == [True]
    assert statuses(stack, parent) == ["FAILED"]


def test_training_resumes_on_another_machine_when_its_own_dies(stack, s3, worker, write_papers):
    for name, numbers in (("train", range(30)), ("test", range(30, 35))):
        s3.upload_file(write_papers(name, numbers), "ldkp", f"in/{name}.jsonl")
    settings = LONG | {"neural.epochs": 40, "pool.silence_seconds": 30, "workers": 1}
    corpora = {"corpus": ["s3://ldkp/in/test.jsonl"], "train": ["s3://ldkp/in/train.jsonl"]}
    with ExitStack() as workers:
        doomed = workers.enter_context(worker("gpu"))
        parent = stack.start(
            "benchmark",
            settings,
            **corpora,
            methods=["yake", "longformer"],
            profile="demo",
            out="s3://ldkp/out",
        )
        first = training(stack, parent)
        until(lambda: checkpoints(s3))
        [begun] = stack.tracked(first)
        for process in psutil.Process(doomed.process.pid).children(recursive=True):
            os.kill(process.pid, signal.SIGKILL)
        workers.enter_context(worker("gpu"))
        state = stack.ended(parent)
    assert state.is_completed(), state.message
    children = stack.sent_by(parent)
    assert [child.state.type.value for child in children] == ["CRASHED", "COMPLETED", "COMPLETED"]
    [resumed] = stack.tracked(children[1])
    assert (resumed.info.run_id, resumed.info.status) == (begun.info.run_id, "FINISHED")
    assert resumed.data.tags["mlflow.parentRunId"] == stack.tracked(parent)[-1].info.run_id
    assert any(name.startswith("system/") for name in resumed.data.metrics)
    logs = [line.message for line in stack.prefect.read_logs(sort="TIMESTAMP_DESC")]
    assert any("resum" in line.lower() and "step" in line for line in logs)
    assert checkpoints(s3) == 0
    table = s3.get_object(Bucket="ldkp", Key="out/results.csv")["Body"].read().decode()
    assert "longformer" in table and "yake" in table
    stored = [path for path in stack.home.rglob("*") if path.is_file() and "ui" not in path.parts]
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []
    assert STORE in json.dumps(children[1].parameters)


@pytest.fixture(scope="module")
def gpu_worker(worker):
    with worker("gpu"):
        yield


def test_a_failed_child_fails_its_parent(stack, gpu_worker):
    parent = start(stack, {"neural.learning_rate": 1e30})
    state = stack.ended(parent)
    assert state.is_failed()
    assert "loss" in state.message
    assert statuses(stack, parent, *stack.sent_by(parent)) == ["FAILED", "FAILED"]


@pytest.mark.parametrize("cancelled", ["parent", "child"])
def test_cancellation_passes_both_ways(stack, gpu_worker, cancelled):
    parent = start(stack, LONG | {"seed": len(cancelled)})
    child = training(stack, parent)
    stack.prefect.set_flow_run_state({"parent": parent, "child": child}[cancelled].id, Cancelling())
    assert [stack.ended(run).type.value for run in (parent, child)] == ["CANCELLED"] * 2
    until(lambda: "RUNNING" not in statuses(stack, parent, child), 60)
    assert statuses(stack, parent, child) == ["KILLED", "KILLED"]
