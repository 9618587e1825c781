"""Runs in containers on the host's network, which share its name and not its process ids."""

import shutil
import subprocess
from uuid import UUID

import pytest
from prefect import get_client

from tests.stack.harness import LDKP, environment, local_runs, until
from tests.stack.test_strain import WAITING

pytestmark = pytest.mark.slow

CONTAINER = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]


def test_runs_in_two_containers_leave_each_other_alive(prefect_server, tmp_path, write_papers):
    if not shutil.which("unshare") or subprocess.run([*CONTAINER, "true"]).returncode:
        pytest.skip("needs PID namespaces, by unshare")
    (tmp_path / "waiting.py").write_text(WAITING)
    home = tmp_path / "home"
    env = environment(home, PREFECT_API_URL=prefect_server)
    command = [*CONTAINER, *LDKP, "benchmark", "--corpus", write_papers("papers", range(3))]
    waiting = [*command, "--method", f"{tmp_path}/waiting.py:Waiting"]
    with subprocess.Popen(waiting, env=env) as first, get_client(sync_client=True) as prefect:
        try:
            until(lambda: (tmp_path / "waiting.py-here").exists() or first.poll() is not None)
            begun = {run.info.run_id: run for run in local_runs(home)}
            subprocess.run([*command, "--method", "yake"], env=env, check=True)
            later = local_runs(home)
            assert len({run.data.tags["ldkp.host"] for run in later}) == 1
            assert {run.info.status for run in later if run.info.run_id in begun} == {"RUNNING"}
            [id] = {run.data.tags["prefect.flow_run_id"] for run in begun.values()}
            history = [state.type.value for state in prefect.read_flow_run_states(UUID(id))]
            assert sorted(history) == ["PENDING", "RUNNING"]
        finally:
            (tmp_path / "waiting.py-go").touch()
    assert first.returncode == 0
