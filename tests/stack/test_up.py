import socket
import urllib.request

import psutil
import pytest

from tests.stack.harness import environment, ldkp, local_runs, until, up


def test_a_port_that_is_taken_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        options = ["--prefect-port", 0, "--mlflow-port", port]
        message = ldkp(environment(tmp_path), "up", *options, code=1).stderr
    assert f"port {port} is taken" in message
    assert "--mlflow-port" in message


@pytest.mark.slow
def test_up_shows_earlier_runs_serves_new_ones_and_leaves_nothing(tmp_path, write_papers):
    home = tmp_path / "home"
    benchmark = ["benchmark", "--corpus", write_papers("early", range(60)), "--method", "yake"]
    ldkp(environment(home), *benchmark)
    with up(home) as stack:
        assert "benchmark early" in {run.name for run in stack.prefect.read_flow_runs()}
        tasks = stack.prefect.read_task_runs()
        assert {task.state.name for task in tasks} == {"Completed"}
        assert {"predict early 3/3", "report on early"} <= {task.name for task in tasks}
        earlier = local_runs(home)
        assert stack.mlflow.get_run(earlier[0].info.run_id).info.status == "FINISHED"

        assert stack.mlflow_url in ldkp(environment(home), *benchmark).stderr
        assert stack.prefect_url in ldkp(environment(home), "up", code=1).stderr
        assert len(local_runs(home)) == 2 * len(earlier)

        foreign = urllib.request.Request(f"{stack.prefect_url}/api/health")
        foreign.add_header("Origin", "https://example.org")
        with urllib.request.urlopen(foreign) as answer:
            assert "access-control-allow-origin" not in answer.headers
        family = psutil.Process(stack.process.pid).children(recursive=True)
        sockets = [each for process in family for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert stack.process.returncode == 0
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 5)
