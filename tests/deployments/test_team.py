"""The manual's steps, against the commands of compose.yaml in stand-ins for their containers."""

import json
import re
from pathlib import Path

import pytest

from tests.deployments.compose import project
from tests.deployments.containers import stop
from tests.deployments.manual import activated, checkout, commands
from tests.deployments.processes import output
from tests.deployments.programs import programs
from tests.stack.harness import environment, until

pytestmark = pytest.mark.slow

PREFECT, MLFLOW, STORAGE = (f"http://127.0.0.1:{port}" for port in (4200, 5000, 8333))
LOGINS = {
    PREFECT: '-u "$PREFECT_API_AUTH_STRING"',
    MLFLOW: '-u "admin:$MLFLOW_PASSWORD"',
    STORAGE: '-u "ldkp:$STORAGE_PASSWORD" --aws-sigv4 aws:amz:us-east-1:s3',
}


class Team:
    def __init__(self, stack, folder, env):
        self.stack, self.folder, self._env = stack, folder, env

    def shell(self, script):
        [pointed] = commands("Point your shell")
        command = [*self.stack.network, "bash", "-ec", pointed + script]
        return output(command, cwd=self.folder, env=self._env, timeout=600)

    def ask(self, server, path, body=None):
        data = f"--json '{json.dumps(body)}'" if body is not None else ""
        return self.shell(f"curl -sSL --fail-with-body {LOGINS[server]} {data} '{server}{path}'")

    def workers(self, pool):
        pools = json.loads(self.ask(PREFECT, "/api/work_pools/filter", {}))
        if pool not in [each["name"] for each in pools]:
            return []
        found = json.loads(self.ask(PREFECT, f"/api/work_pools/{pool}/workers/filter", {}))
        return [worker["status"] for worker in found]

    def start(self, name, **parameters):
        deployment = json.loads(self.ask(PREFECT, f"/api/deployments/name/ldkp-{name}/{name}"))
        path = f"/api/deployments/{deployment['id']}/create_flow_run"
        return json.loads(self.ask(PREFECT, path, {"parameters": parameters}))["id"]

    def state(self, run):
        return json.loads(self.ask(PREFECT, f"/api/flow_runs/{run}"))["state_type"]

    def tracked(self, run):
        search = {"experiment_ids": ["1"], "filter": f'tags.`prefect.flow_run_id` = "{run}"'}
        return json.loads(self.ask(MLFLOW, "/api/2.0/mlflow/runs/search", search)).get("runs", [])


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = checkout(tmp_path_factory.mktemp("checkout"))
    path = activated(programs("curl", "openssl"))
    env = environment(folder, PATH=path, AWS_EC2_METADATA_DISABLED="true")
    output(["bash", "-ec", *commands("Make the secrets")], cwd=folder, env=env)
    with project(folder / "deployments", tmp_path_factory.mktemp("compose")) as stack:
        for name in stack.config["services"]:
            stack.up(name)
        team = Team(stack, folder, env)
        until(lambda: team.workers("cpu") == team.workers("gpu") == ["ONLINE"], 120)
        team.shell(*commands("Register the deployments"))
        yield team


@pytest.mark.parametrize("server", [PREFECT, MLFLOW])
def test_each_ui_has_its_page_and_its_script(team, server):
    page = team.shell(f"curl -sSL --fail -H 'Accept: text/html' {LOGINS[server]} {server}")
    script = re.search(r'<script[^>]* src="/?([^"]+)"', page)[1]
    assert "function" in team.ask(server, f"/{script}")


@pytest.mark.parametrize(
    ("address", "refusal"),
    [
        (f"{PREFECT}/api/hello", "401"),
        (f"{MLFLOW}/api/2.0/mlflow/experiments/get?experiment_id=0", "401"),
        (f"{STORAGE}/ldkp", "403"),
    ],
)
def test_each_server_needs_its_login(team, address, refusal):
    assert team.shell(f"curl -s -o /dev/null -w '%{{http_code}}' '{address}'") == refusal


def test_the_manual_ends_in_a_model(team, write_papers):
    papers = Path(write_papers("train", range(30))).rename(team.folder / "train.jsonl")
    (team.folder / "paper.txt").write_text(
        json.loads(papers.read_text().split("\n")[0])["abstract"]
    )
    for step in ("Check the GPU pool", "Copy your papers", ". Train"):
        team.shell(commands(step)[0].replace("profile=gpu", "profile=demo"))
    assert team.shell(*commands("Use the model")).strip()
    model = team.ask(MLFLOW, "/api/2.0/mlflow/registered-models/get?name=ldkp-longformer")
    assert len(json.loads(model)["registered_model"]["latest_versions"]) == 1
    assert ".safetensors</Key>" in team.ask(STORAGE, "/mlflow")


def test_the_cpu_worker_runs_a_deployment(team):
    run = team.start("map", settings={"workers": 1})
    until(lambda: team.state(run) not in ("SCHEDULED", "PENDING", "RUNNING"))
    assert team.state(run) == "COMPLETED", team.stack.log("cpu-worker").read_text()


def test_stopping_the_gpu_worker_lets_its_training_save_a_checkpoint(team):
    run = team.start("train", profile="demo", settings={"neural": {"epochs": 200}})
    until(lambda: "train/loss" in json.dumps(team.tracked(run)))
    assert "checkpoints/" not in team.ask(STORAGE, "/ldkp?prefix=store/check")
    assert stop(team.stack.containers["gpu-worker"], 60) == 0
    assert "checkpoints/" in team.ask(STORAGE, "/ldkp?prefix=store/check")
    assert [each["info"]["status"] for each in team.tracked(run)] == ["KILLED"]
    assert team.state(run) == "CRASHED"
