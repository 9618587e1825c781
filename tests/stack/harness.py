"""Real `ldkp` commands, servers and workers, as separate processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter

from ldkp.settings.loading import nest
from ldkp.tracking.login import login

LDKP = [sys.executable, "-m", "ldkp"]
# The login of each `ldkp up` that runs, under its Prefect API.
_LOGINS = {}


def environment(home, **more):
    """As a user's script, it has the login of the servers that it is pointed at."""
    dropped = ("PREFECT_", "LDKP_", "MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
    if api := more.get("PREFECT_API_URL"):
        known = _LOGINS.get(api) or login()
        user, password = known.split(":")
        kept |= {"MLFLOW_TRACKING_USERNAME": user, "MLFLOW_TRACKING_PASSWORD": password}
        kept |= {"PREFECT_API_AUTH_STRING": known}
    return kept | {"LDKP_HOME": str(home), "PREFECT_HOME": str(home / "prefect"), **more}


def ldkp(env, *arguments, code=0, cwd=None):
    done = subprocess.run(
        [*LDKP, *map(str, arguments)], env=env, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def until(found, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.3)
    return result


def run_id(url):
    return url.rpartition("/")[2].partition("?")[0]


def local_runs(home):
    client = MlflowClient(f"sqlite:///{quote(str(home))}/mlflow/mlflow.db")
    return client.search_runs([client.get_experiment_by_name("ldkp").experiment_id])


@dataclass
class Stack:
    home: Path
    process: subprocess.Popen
    prefect_url: str
    mlflow_url: str
    login: str

    def __post_init__(self):
        self.prefect = SyncPrefectClient(f"{self.prefect_url}/api", auth_string=self.login)
        self.mlflow = MlflowClient(self.mlflow_url.replace("//", f"//{self.login}@"))
        _LOGINS[f"{self.prefect_url}/api"] = self.login

    def start(self, name, settings, **parameters):
        deployment = self.prefect.read_deployment_by_name(f"ldkp-{name.split('-')[0]}/{name}")
        parameters["settings"] = nest(settings)
        return self.prefect.create_flow_run_from_deployment(deployment.id, parameters=parameters)

    def ended(self, run):
        until(lambda: self.prefect.read_flow_run(run.id).state.is_final())
        return self.prefect.read_flow_run(run.id).state

    def sent_by(self, run):
        """The flow runs that `run` sent to the gpu pool, oldest first."""
        children = FlowRunFilter(parent_flow_run_id={"any_": [run.id]})
        found = self.prefect.read_flow_runs(flow_run_filter=children)
        return sorted((c for c in found if c.work_pool_name == "gpu"), key=lambda c: c.created)

    def tracked(self, run):
        """The MLflow runs of a flow run."""
        experiment = self.mlflow.get_experiment_by_name("ldkp").experiment_id
        return self.mlflow.search_runs([experiment], f"tags.`prefect.flow_run_id` = '{run.id}'")


@contextmanager
def up(home, *options):
    command = [*LDKP, "up", "--prefect-port", "0", "--mlflow-port", "0", *options]
    home.mkdir(exist_ok=True)
    with subprocess.Popen(
        command, env=environment(home), cwd=home, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            lines = 2 if "--no-password" in options else 3
            printed = [process.stdout.readline().split()[1] for _ in range(lines)]
            yield Stack(home, process, *[*printed, "no:login"][:3])
        finally:
            process.send_signal(signal.SIGINT)
