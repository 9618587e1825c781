"""Prefect's own workers render each template's job, with no engine or cluster."""

import asyncio
import json
import re
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from docker.models.containers import _create_container_args
from prefect.client.schemas import FlowRun
from prefect.server.schemas.actions import WorkPoolCreate
from prefect.settings import temporary_settings
from prefect.workers.process import ProcessJobConfiguration
from prefect_docker.worker import DockerWorker, DockerWorkerJobConfiguration
from prefect_kubernetes.worker import KubernetesWorkerJobConfiguration

from tests.deployments.manual import section

RUN = FlowRun(flow_id=uuid.uuid4(), name="train-longformer")
POOLS = Path(__file__).parents[2] / "deployments" / "pools"
CONFIGURATIONS = {
    "process": ProcessJobConfiguration,
    "docker": DockerWorkerJobConfiguration,
    "kubernetes": KubernetesWorkerJobConfiguration,
}


def template(name):
    return json.loads((POOLS / f"{name}.json").read_text())


def render(name, **variables):
    kind = CONFIGURATIONS[name.partition("-")[0]]
    # The client would only be asked for blocks and Prefect variables, and there are none.
    job = asyncio.run(kind.from_template_and_values(template(name), variables, client=object()))
    job.prepare_for_flow_run(RUN)
    return job


def container(name, **variables):
    """What docker-py would send to the engine."""
    engine = SimpleNamespace(version=lambda: {"Version": "28.0.0"})
    settings = DockerWorker._build_container_settings(None, engine, render(name, **variables))
    return _create_container_args({**settings, "version": "1.45"})


def pod(name, **variables):
    return render(name, **variables).job_manifest["spec"]["template"]["spec"]


@pytest.mark.parametrize("name", sorted(path.stem for path in POOLS.iterdir()))
def test_the_server_accepts_the_template_and_every_variable_is_used(name):
    pool = WorkPoolCreate(name="gpu", type=name.partition("-")[0], base_job_template=template(name))
    job = json.dumps(pool.base_job_template["job_configuration"])
    unused = [
        key for key in template(name)["variables"]["properties"] if f"{{{{ {key} }}}}" not in job
    ]
    # Prefect merges `env` itself.
    assert unused in ([], ["env"])


def test_a_process_sees_the_chosen_gpus():
    assert render("process-gpu").env["CUDA_VISIBLE_DEVICES"] == "0"
    env = render("process-gpu", gpus="2,3", env={"HF_HUB_OFFLINE": "1"}).env
    assert (env["CUDA_VISIBLE_DEVICES"], env["HF_HUB_OFFLINE"]) == ("2,3", "1")
    assert "CUDA_VISIBLE_DEVICES" not in render("process-gpu", gpus=None).env


def test_a_container_gets_gpus_and_shared_memory():
    host = container("docker-gpu", gpus=2)["host_config"]
    [request] = host["DeviceRequests"]
    assert (request["Driver"], request["Count"], request["Capabilities"]) == (
        "nvidia",
        2,
        [["gpu"]],
    )
    assert host["ShmSize"] == 8 << 30
    assert host["Binds"] == ["ldkp-home:/home/ldkp"]
    assert "DeviceRequests" not in container("docker-cpu")["host_config"]


@pytest.mark.parametrize("name", ["docker-cpu", "docker-gpu"])
def test_a_container_gets_credentials_from_the_workers_environment(name, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-for-this-test")
    monkeypatch.setenv("LDKP_STORE", "s3://ldkp/store")
    monkeypatch.delenv("MLFLOW_TRACKING_PASSWORD", raising=False)
    env = container(name, env={"HF_HUB_OFFLINE": "1"})["environment"]
    assert env["AWS_SECRET_ACCESS_KEY"] == "made-up-for-this-test"
    assert (env["LDKP_STORE"], env["HF_HUB_OFFLINE"]) == ("s3://ldkp/store", "1")
    assert not env.get("MLFLOW_TRACKING_PASSWORD")


@pytest.mark.parametrize("name", ["docker-cpu", "docker-gpu"])
def test_a_container_gets_each_variable_that_the_manual_lists(name, monkeypatch):
    listed = re.findall(r"`((?:AWS|HF|LDKP|MLFLOW)_\w+|\w+_PROXY)`", section("What a run needs"))
    listed += [each.lower() for each in listed if each.endswith("_PROXY")]
    assert {"AWS_SESSION_TOKEN", "AWS_REGION", "HF_TOKEN", "https_proxy"} < set(listed)
    for each in listed:
        monkeypatch.setenv(each, f"made-up-{each}")
    env = container(name)["environment"]
    assert [each for each in listed if env.get(each) != f"made-up-{each}"] == []


@pytest.mark.parametrize("kind", ["docker", "kubernetes"])
def test_the_two_pools_differ_only_in_their_hardware(kind):
    def without_gpus(name):
        job = render(name, cpus="1", memory="1Gi", shared_memory="1g").model_dump()
        if kind == "docker":
            job["container_create_kwargs"].pop("device_requests", None)
        else:
            spec = job["job_manifest"]["spec"]["template"]["spec"]
            spec.pop("tolerations", None)
            spec["containers"][0]["resources"]["limits"].pop("nvidia.com/gpu", None)
        return job

    assert without_gpus(f"{kind}-cpu") == without_gpus(f"{kind}-gpu")


def test_a_pod_gets_gpus_and_shared_memory():
    spec = pod("kubernetes-gpu", gpus=2)
    [job] = spec["containers"]
    assert job["resources"]["limits"] == {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": 2}
    assert spec["tolerations"][0]["key"] == "nvidia.com/gpu"
    [mount], [volume] = job["volumeMounts"], spec["volumes"]
    assert (mount["mountPath"], mount["name"]) == ("/dev/shm", volume["name"])
    assert volume["emptyDir"] == {"medium": "Memory", "sizeLimit": "8Gi"}
    assert "nvidia" not in json.dumps(pod("kubernetes-cpu"))


@pytest.mark.parametrize("name", ["kubernetes-cpu", "kubernetes-gpu"])
def test_a_pod_runs_the_flow_with_credentials_from_a_secret(name, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-for-this-test")
    logins = {"api.auth_string": "admin:made-up-for-this-test", "api.key": "made-up-for-this-test"}
    with temporary_settings(logins):
        manifest = render(name, namespace="research").job_manifest
    [job] = manifest["spec"]["template"]["spec"]["containers"]
    assert manifest["metadata"]["namespace"] == "research"
    assert manifest["metadata"]["generateName"].startswith("train-longformer")
    assert job["args"] == ["prefect", "flow-run", "execute"]
    assert "PREFECT__FLOW_RUN_ID" in {variable["name"] for variable in job["env"]}
    assert job["envFrom"] == [{"secretRef": {"name": "ldkp"}}]
    assert "made-up-for-this-test" not in json.dumps(manifest)
    assert "{{" not in json.dumps(manifest)
