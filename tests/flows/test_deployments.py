import subprocess
import sys
from pathlib import Path

import pytest
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.flows import load_flow_from_entrypoint

from ldkp.methods.table import METHODS
from ldkp.platform.deploying import POOLS, definitions

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("definition", definitions(), ids=lambda entry: entry["name"])
def test_an_entrypoint_loads_and_its_form_is_complete(definition):
    flow = load_flow_from_entrypoint(definition["entrypoint"], use_placeholder_flow=False)
    assert flow.name == f"ldkp-{definition['name'].partition('-')[0]}"
    assert flow.description
    assert not flow.parameters.required
    for field in flow.parameters.properties.values():
        assert field["title"] and field["description"]
    assert "paper" in flow.parameters.properties["profile"]["enum"]


def test_every_flow_is_deployed():
    flows = {
        path.stem for path in (ROOT / "flows").glob("*.py") if "@ldkp_flow" in path.read_text()
    }
    assert flows == {definition["name"].partition("-")[0] for definition in definitions()}


@pytest.mark.parametrize("name", ["build", "split", "evaluate", "batch"])
def test_the_defaults_run_as_they_stand(prefect_server, name):
    result = load_flow_from_entrypoint(f"ldkp.flows.{name}.{name}_flow")()
    assert Path(getattr(result, "report", result)).exists()


def test_prefect_deploy_registers_them_all(prefect_server):
    with get_client(sync_client=True) as client:
        for pool in POOLS:
            client.create_work_pool(WorkPoolCreate(name=pool, type="process"), overwrite=True)
        command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        deployed = {each.name: each for each in client.read_deployments()}
    pools = {definition["name"]: definition["work_pool"]["name"] for definition in definitions()}
    assert {name: each.work_pool_name for name, each in deployed.items()} == pools
    assert all(each.pull_steps for each in deployed.values())
    form = deployed["pipeline"].parameter_openapi_schema["properties"]
    assert form["methods"]["anyOf"][0]["items"]["enum"] == list(METHODS)
