import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

FOLDER = Path(__file__).parents[2] / "deployments"
TEXT = (FOLDER / "compose.yaml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]
REQUIRED = sorted(set(re.findall(r"\$\{(\w+):\?", TEXT)))


def test_every_credential_is_required_and_none_is_committed():
    credentials = [
        value
        for service in SERVICES.values()
        for name, value in service["environment"].items()
        if re.search("PASSWORD|SECRET|AUTH_STRING", name)
    ]
    assert len(credentials) > len(SERVICES)
    assert all(re.fullmatch(r"(admin:)?\$\{\w+:\?.*\}", value) for value in credentials)
    assert all(name in (FOLDER / "README.md").read_text() for name in REQUIRED)


def test_ports_open_on_loopback_and_the_database_has_none():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert len(ports) == 3
    assert all(port.startswith("${BIND_ADDRESS:-127.0.0.1}:") for port in ports)
    assert "ports" not in SERVICES["postgres"]


@pytest.fixture(scope="module")
def config():
    """`docker compose config`, which needs the client and no engine."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if not shutil.which(command[0]):
            continue
        if subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            options = ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
            clean = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
            return lambda env, command=command: subprocess.run(
                [*command, *options], cwd=FOLDER, env=clean | env, capture_output=True, text=True
            )
    return pytest.skip("needs the Docker Compose client")


def test_compose_gives_the_gpu_worker_a_gpu_and_shared_memory(config):
    done = config({name: name.lower() for name in REQUIRED})
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    worker = services["gpu-worker"]
    [device] = worker["deploy"]["resources"]["reservations"]["devices"]
    assert device == {"driver": "nvidia", "count": 1, "capabilities": ["gpu"]}
    assert int(worker["shm_size"]) == 8 << 30
    assert worker["environment"]["PREFECT_API_AUTH_STRING"] == "admin:prefect_password"
    assert services["mlflow"]["ports"][0]["host_ip"] == "127.0.0.1"


@pytest.mark.parametrize("missing", REQUIRED)
def test_compose_refuses_an_empty_credential(config, missing):
    done = config({name: "" if name == missing else "x" for name in REQUIRED})
    assert done.returncode != 0
    assert missing in done.stderr
