import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import httpx
import psutil
import pytest

from ldkp.errors import LdkpError
from ldkp.platform import interrupts, servers
from ldkp.tracking.login import USER, secret
from tests.stack.harness import LDKP, environment, ldkp, local_runs, until, up

# Runs ldkp with a Ctrl-C during the import of a module that catches it, as pydantic does.
SWALLOWING = """
import os, signal, sys
from ldkp.cli.main import main

class Finder:
    def find_spec(self, name, *_):
        if name == module:
            sys.meta_path.remove(self)
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                pass

module = sys.argv.pop(1)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
sys.exit(main())
"""
ANY_PORTS = ["--prefect-port", "0", "--mlflow-port", "0"]


def status(method, url, **more):
    return httpx.request(method, url, trust_env=False, timeout=60, **more).status_code


def test_a_port_that_is_taken_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        options = ["--prefect-port", 0, "--mlflow-port", port]
        message = ldkp(environment(tmp_path), "up", *options, code=1).stderr
    assert f"port {port} is taken" in message
    assert "--mlflow-port" in message


def test_the_embedded_server_needs_the_secret(prefect_server):
    flows = f"{prefect_server}/flows/count"
    assert status("POST", flows) == status("POST", flows, auth=(USER, "wrong")) == 401
    assert status("POST", flows, auth=(USER, secret())) == 200


def test_a_server_that_the_user_set_gets_no_secret_and_its_refusal_is_named(
    prefect_server, tmp_path
):
    env = environment(tmp_path, PREFECT_API_URL=prefect_server)
    del env["PREFECT_API_AUTH_STRING"]
    assert "PREFECT_API_AUTH_STRING" in ldkp(env, "run", "--method", "yake", code=1).stderr
    assert not (tmp_path / "secret").exists()


def test_no_other_server_can_take_the_port_of_one_that_is_starting(tmp_path, monkeypatch):
    monkeypatch.setenv("LDKP_HOME", str(tmp_path))
    listener = servers.listen()
    port = listener.getsockname()[1]
    with servers.prefect_server(listener, embedded=True) as server:
        for child in until(psutil.Process(server.process.pid).children):
            child.kill()
        server.process.wait()
        with pytest.raises(OSError, match="in use"):
            servers.listen(port)
        with pytest.raises(LdkpError, match="Prefect server stopped"):
            server.wait()


@pytest.mark.parametrize(
    ("command", "module"),
    [
        ("run", "prefect.settings"),
        pytest.param("run", "mlflow", marks=pytest.mark.slow),
        pytest.param("up", "prefect.settings", marks=pytest.mark.slow),
        pytest.param("up", "mlflow", marks=pytest.mark.slow),
        pytest.param("up", "ldkp.flows.sweep", marks=pytest.mark.slow),
    ],
)
def test_ctrl_c_is_not_lost_in_a_library_that_is_loading(command, module, tmp_path):
    options = ANY_PORTS if command == "up" else ["--method", "yake"]
    arguments = [sys.executable, "-c", SWALLOWING, module, command, *options]
    done = subprocess.run(
        arguments, env=environment(tmp_path), capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout) == (130, "")
    assert done.stderr.endswith("ldkp: interrupted\n") and "Traceback" not in done.stderr


def test_ctrl_c_is_not_held_for_long(monkeypatch):
    monkeypatch.setattr(interrupts, "HOLD_SECONDS", 0.1)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), interrupts.interrupts_held():
        signal.raise_signal(signal.SIGINT)
        time.sleep(30)
    assert time.monotonic() - start < 20
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.slow
@pytest.mark.parametrize("made", ["prefect/*.partial", "prefect/prefect.db-wal", "mlflow/*.db"])
def test_a_kill_during_the_first_start_leaves_the_home_folder_usable(made, tmp_path, write_papers):
    home = tmp_path / "home"
    command = ["benchmark", "--corpus", write_papers("papers", range(3)), "--method", "yake"]
    with subprocess.Popen([*LDKP, *command], env=environment(home)) as process:
        while not any(home.glob(made)) and not any(home.glob("store/*")):
            assert process.poll() is None
            time.sleep(0.002)
        for member in [process, *psutil.Process(process.pid).children(recursive=True)]:
            os.kill(member.pid, signal.SIGKILL)
    assert "yake" in ldkp(environment(home), *command).stdout


@pytest.mark.slow
def test_up_lets_in_only_its_owner_in_a_moved_home_folder_of_any_name(tmp_path, write_papers):
    first, home = tmp_path / "a%2Fb é", tmp_path / "p%20q r?s#t'u\"v é$w"
    papers = write_papers("papers", range(5))
    train = ["train", "--train", papers, "--method"]
    ldkp(environment(first), *train, "tfidf", "--out", tmp_path / "tfidf")
    first.rename(home)
    with up(home, "--workers", "cpu") as stack:
        user, password = stack.login.split(":")
        assert (home / "secret").read_text() == password
        experiments = f"{stack.mlflow_url}/api/2.0/mlflow/experiments/search"
        for url in (f"{stack.prefect_url}/api/flows/filter", experiments):
            asks = {"json": {"max_results": 1} if url == experiments else {}}
            assert status("POST", url, **asks) == 401
            assert status("POST", url, **asks, auth=(user, "wrong")) == 401
            assert status("POST", url, **asks, auth=(user, password)) == 200

        # A command finds the secret, also if the variables name these servers.
        named = {"PREFECT_API_URL": f"{stack.prefect_url}/api"}
        named["MLFLOW_TRACKING_URI"] = stack.mlflow_url.replace("127.0.0.1", "localhost")
        ldkp(environment(home) | named, *train, "kea", "--out", tmp_path / "kea")
        for method in ("tfidf", "kea"):
            ldkp(environment(home), "extract", papers, "--model", f"models:/ldkp-{method}/1")
        deployed = stack.start("benchmark", {"workers": 1}, corpus=[papers], methods=["yake"])
        assert stack.ended(deployed).is_completed()
        [scored] = [run for run in stack.tracked(deployed) if run.info.run_name == "yake"]
        artifact = {"run_uuid": scored.info.run_id, "path": "predictions.jsonl"}
        url = f"{stack.mlflow_url}/get-artifact"
        assert status("GET", url, params=artifact, auth=(user, password)) == 200
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path.name for path in files if password.encode() in path.read_bytes()] == ["secret"]
    assert {path.name for path in tmp_path.iterdir()} == {home.name, "papers.jsonl", "tfidf", "kea"}


@pytest.mark.slow
def test_up_can_go_without_a_password(tmp_path):
    with up(tmp_path, "--no-password", "--workers") as stack:
        assert status("POST", f"{stack.prefect_url}/api/flows/count") == 200
        assert status("GET", stack.mlflow_url) == 200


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
