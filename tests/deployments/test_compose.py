import json
import re
from pathlib import Path

import pytest
import yaml

from ldkp.platform.servers import WORKER_GRACE_SECONDS
from tests.deployments.compose import config
from tests.deployments.manual import checkout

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


@pytest.fixture
def services(tmp_path):
    """As Compose reads them, given the secrets and some more variables."""

    def read(**more):
        done = config(checkout(tmp_path) / "deployments", {n: n.lower() for n in REQUIRED} | more)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["services"]

    return read


@pytest.mark.slow
def test_compose_gives_the_gpu_worker_a_gpu_shared_memory_and_time_to_stop(services):
    read = services()
    worker = read["gpu-worker"]
    [device] = worker["deploy"]["resources"]["reservations"]["devices"]
    assert device == {"driver": "nvidia", "count": 1, "capabilities": ["gpu"]}
    assert int(worker["shm_size"]) == 8 << 30
    assert worker["stop_grace_period"] == "1m0s" and WORKER_GRACE_SECONDS < 60
    assert worker["environment"]["PREFECT_API_AUTH_STRING"] == "admin:prefect_password"
    assert read["mlflow"]["ports"][0]["host_ip"] == "127.0.0.1"


@pytest.mark.slow
def test_workers_get_the_hubs_token_and_a_proxy_that_the_services_bypass(services):
    own = {"HF_TOKEN": "made-up", "https_proxy": "http://proxy.example.org"}
    read = services(**own, NO_PROXY=".example.org")
    worker = read["cpu-worker"]["environment"]
    assert own.items() <= worker.items()
    assert worker["HF_ENDPOINT"] is None
    for name in ("cpu-worker", "gpu-worker", "prefect", "mlflow", "buckets", "storage"):
        direct = read[name]["environment"]
        assert {"127.0.0.1", "prefect", "mlflow", "storage"} <= set(direct["no_proxy"].split(","))
        assert direct["NO_PROXY"] == direct["no_proxy"] + ".example.org"


@pytest.mark.slow
@pytest.mark.parametrize("missing", REQUIRED)
def test_compose_refuses_an_empty_credential(tmp_path, missing):
    secrets = {name: "" if name == missing else "x" for name in REQUIRED}
    done = config(checkout(tmp_path) / "deployments", secrets)
    assert done.returncode != 0
    assert missing in done.stderr
