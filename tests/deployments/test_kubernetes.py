"""Prefect's Kubernetes worker and the templates, against a real control plane."""

import json
import secrets
import time
from base64 import b64decode
from contextlib import contextmanager

import pytest
from prefect.client.schemas.filters import LogFilter
from prefect.states import Cancelling

from tests.deployments.cluster import control_plane
from tests.deployments.containers import built, contained, stop
from tests.deployments.manual import activated, checkout, commands
from tests.deployments.processes import output, running
from tests.stack.harness import environment, until, up

pytestmark = pytest.mark.slow

KEYS = {name: secrets.token_hex() for name in ("AWS_SECRET_ACCESS_KEY", "HF_TOKEN")}
WAIT_SECONDS = 4
# It saves no checkpoint until it is stopped.
LONG = {"neural.epochs": 200, "neural.checkpoint_minutes": 60}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def stack(cluster, tmp_path_factory):
    """A process pool `cpu`, and a Kubernetes pool `gpu` that is made as the manual says."""
    folder = checkout(tmp_path_factory.mktemp("checkout"))
    with up(tmp_path_factory.mktemp("servers"), "--workers", "cpu") as stack:
        env = KEYS | environment(
            folder,
            PATH=activated(cluster.programs),
            HOME=str(folder),
            PREFECT_API_URL=f"{stack.prefect_url}/api",
            PREFECT_WORKER_QUERY_SECONDS="1",
            MLFLOW_TRACKING_URI=stack.mlflow_url,
            KUBECONFIG=str(cluster.config("admin")),
        )
        names = [*KEYS, "PREFECT_API_AUTH_STRING", *(n for n in env if "MLFLOW_TRACKING" in n)]
        (folder / "run.env").write_text("".join(f"{name}={env[name]}\n" for name in names))
        make_pools, start_worker = commands("Kubernetes")
        stack.prefect.delete_work_pool("gpu")
        make_pools = make_pools.replace("in cpu gpu;", "in gpu;")
        output(["bash", "-ec", make_pools + commands("Register the")[0]], cwd=folder, env=env)
        env["KUBECONFIG"] = str(cluster.config("prefect-worker"))
        with running(
            ["bash", "-ec", start_worker.strip()],
            folder / "worker.log",
            lambda: stack.prefect.read_workers_for_work_pool("gpu"),
            cwd=folder,
            env=env,
        ):
            yield stack


def send(stack, settings):
    """A deployed parent, and the training that it sends."""
    settings = settings | {"workers": 1, "pool.wait_seconds": WAIT_SECONDS}
    parent = stack.start("benchmark", settings, methods=["longformer"])
    [child] = until(lambda: stack.sent_by(parent))
    return parent, child


def state(stack, run):
    return stack.prefect.read_flow_run(run.id).state.name


def has_logged(stack, run, text):
    lines = stack.prefect.read_logs(LogFilter(flow_run_id={"any_": [run.id]}))
    return any(text in line.message for line in lines)


def waits_for_a_node(stack, run):
    return state(stack, run) == "InfrastructurePending" and has_logged(stack, run, "unschedulable")


@pytest.mark.parametrize("cancelled", ["parent", "child"])
def test_a_job_waits_for_a_node_until_it_is_cancelled(stack, cluster, cancelled):
    parent, child = send(stack, {})
    until(lambda: waits_for_a_node(stack, child), 120)
    time.sleep(2 * WAIT_SECONDS)
    assert waits_for_a_node(stack, child)
    assert [run.id for run in stack.sent_by(parent)] == [child.id]
    assert len(cluster.of(child, "jobs")) == len(cluster.of(child, "pods")) == 1

    stack.prefect.set_flow_run_state({"parent": parent, "child": child}[cancelled].id, Cancelling())
    until(lambda: state(stack, parent) == state(stack, child) == "Cancelled", 30)
    until(lambda: not cluster.of(child, "jobs,pods"), 30)
    assert len(stack.sent_by(parent)) == 1


def test_a_pod_has_its_gpus_and_shared_memory_and_only_the_name_of_its_secret(stack, cluster):
    train = stack.prefect.read_deployment_by_name("ldkp-train/train")
    run = stack.prefect.create_flow_run_from_deployment(train.id, job_variables={"gpus": 2})
    [pod] = until(lambda: cluster.of(run, "pods"), 120)
    manifests = json.dumps(cluster.of(run, "jobs,pods"))
    stack.prefect.set_flow_run_state(run.id, Cancelling())

    [container], [volume] = pod["spec"]["containers"], pod["spec"]["volumes"]
    assert container["resources"]["requests"]["nvidia.com/gpu"] == "2"
    assert container["volumeMounts"] == [{"name": volume["name"], "mountPath": "/dev/shm"}]
    assert volume["emptyDir"] == {"medium": "Memory", "sizeLimit": "8Gi"}
    assert container["envFrom"] == [{"secretRef": {"name": "ldkp"}}]
    assert [key for key in [*KEYS.values(), stack.login.split(":")[1]] if key in manifests] == []
    until(lambda: not cluster.of(run, "jobs,pods"), 30)


@pytest.fixture
def node(cluster):
    """The record of a GPU machine, for the scheduler. The test does its kubelet's work."""
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "spot"},
        "spec": {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]},
        "status": {"capacity": {"cpu": 16, "memory": "64Gi", "pods": 9, "nvidia.com/gpu": 2}},
    }
    cluster.kubectl("create", "-f", "-", input=json.dumps(node))
    cluster.kubectl("taint", "node", "spot", "node.kubernetes.io/not-ready-")
    yield
    cluster.kubectl("delete", "node", "spot")


def report(cluster, pod, phase):
    ready = {"type": "Ready", "status": str(phase == "Running")}
    patch = json.dumps({"status": {"phase": phase, "conditions": [ready]}})
    cluster.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "-p", patch)


@contextmanager
def started(stack, cluster, run, folder):
    """The run's next Pod, and its container, with the variables and arguments of the manifest."""

    def placed():
        pods = [pod for pod in cluster.of(run, "pods") if pod["status"]["phase"] == "Pending"]
        return [pod for pod in pods if "nodeName" in pod["spec"]]

    [pod] = until(placed, 120)
    [container], image, store = pod["spec"]["containers"], built("worker"), stack.home / "store"
    store.mkdir(exist_ok=True)
    name = container["envFrom"][0]["secretRef"]["name"]
    secret = json.loads(cluster.kubectl("get", "secret", name, "-o", "json"))["data"]
    env = {name: b64decode(value).decode() for name, value in secret.items()}
    env |= {each["name"]: each.get("value", "") for each in container["env"]}
    command = contained(image, image.entrypoint + container["args"], env, folder, [(store, store)])
    with running(command, folder / "log") as process:
        report(cluster, pod, "Running")
        yield pod, process


def evict(stack, cluster, run, folder):
    """Start a training's Pod, and take it away in mid-training. Gives its MLflow run."""
    with started(stack, cluster, run, folder) as (pod, container):
        until(lambda: any("train/loss" in each.data.metrics for each in stack.tracked(run)), 300)
        cluster.kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false")
        # A Pod that is terminating may be saving, so nothing may take its place yet.
        time.sleep(3)
        assert state(stack, run) == "Running"
        assert stop(container, pod["spec"]["terminationGracePeriodSeconds"]) == 0
    report(cluster, pod, "Succeeded")
    [begun] = stack.tracked(run)
    assert begun.info.status == "KILLED"
    return begun


def test_an_evicted_training_saves_and_comes_back_by_itself(stack, cluster, node, tmp_path):
    run = stack.start("train", LONG | {"store": str(stack.home / "store"), "workers": 1})
    begun = evict(stack, cluster, run, tmp_path / "first")
    with started(stack, cluster, run, tmp_path / "second") as (_, container):
        until(lambda: has_logged(stack, run, "Resuming from step"), 300)
        assert [each.info.run_id for each in stack.tracked(run)] == [begun.info.run_id]
        stack.prefect.set_flow_run_state(run.id, Cancelling())
        container.wait(60)
    assert state(stack, run) == "Cancelled"


def test_only_its_parent_sends_an_evicted_child_again(stack, cluster, node, tmp_path):
    parent, first = send(stack, LONG | {"seed": 1})
    evict(stack, cluster, first, tmp_path)
    [second] = until(lambda: stack.sent_by(parent)[1:], 60)
    until(lambda: cluster.of(second, "pods"), 60)
    assert state(stack, first) == "Crashed"
    assert len(cluster.of(first, "jobs")) == 1
