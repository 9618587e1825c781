import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.stack.harness import environment, ldkp, up

ENTRY_POINT = Path(__file__).parents[1] / "deployments" / "entrypoint.py"
LOOPBACK = "localhost,127.0.0.1,::1"
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
SHOW = "import json, os; print(json.dumps(dict(os.environ)))"
WAYS = {
    "entry point": [ENTRY_POINT, sys.executable, "-c", SHOW],
    "flow": ["-c", f"import ldkp.flows; {SHOW}"],
    "command": ["-c", f"from ldkp.cli.main import main; main(['settings']); {SHOW}"],
}


@pytest.fixture(autouse=True)
def no_proxy_of_the_developers(monkeypatch):
    for name in (*PROXIES, "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)


def seen(way="entry point", **variables):
    command = [sys.executable, *WAYS[way]]
    output = subprocess.check_output(command, env=os.environ | variables, text=True)
    return json.loads(output.splitlines()[-1])


@pytest.mark.parametrize("way", WAYS)
def test_empty_variables_are_unset_but_for_the_list_of_gpus(way):
    empty = ["AWS_REGION", "AWS_SESSION_TOKEN", "HF_ENDPOINT", "MLFLOW_EXPERIMENT_NAME"]
    empty += ["LDKP_STORE", "http_proxy", "NO_PROXY", "no_proxy"]
    env = seen(way, **dict.fromkeys(empty, ""), CUDA_VISIBLE_DEVICES="", HF_TOKEN="kept")
    assert not env.keys() & set(empty)
    assert (env["CUDA_VISIBLE_DEVICES"], env["HF_TOKEN"]) == ("", "kept")


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({}, LOOPBACK),
        ({"NO_PROXY": ".example.org, minio", "no_proxy": ""}, f".example.org,minio,{LOOPBACK}"),
        ({"NO_PROXY": "a,localhost", "no_proxy": "b,a"}, "a,localhost,b,127.0.0.1,::1"),
        ({"no_proxy": "*"}, "*"),
        ({"NO_PROXY": "prefect,*"}, "*"),
    ],
)
def test_loopback_joins_the_users_own_exceptions_in_both_spellings(own, expected):
    env = seen(https_proxy="http://127.0.0.1:9", **own)
    assert (env["NO_PROXY"], env["no_proxy"]) == (expected, expected)


@pytest.fixture
def proxied(monkeypatch):
    """The addresses that were asked of the proxy, which refuses them all."""
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        def parse_request(self):
            super().parse_request()
            asked.append(self.path)
            self.send_error(403)
            return False

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever).start()
        for name in PROXIES:
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


@pytest.mark.parametrize("client", ["httpx", "requests"])
def test_only_other_hosts_are_asked_of_the_proxy(proxied, client):
    # The stand-in is also the loopback server. Only a proxy is sent a whole address.
    program = f"""import os, ldkp.flows, {client}
{client}.get(os.environ["HTTP_PROXY"] + "/near")
{client}.get("http://papers.invalid/far")"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert proxied == ["/near", "http://papers.invalid/far"]


@pytest.mark.slow
def test_a_command_reaches_its_own_server_past_a_proxy(proxied, tmp_path, write_papers):
    options = ["--corpus", write_papers("test", range(3)), "--out", tmp_path / "report"]
    ldkp(environment(tmp_path), "benchmark", "--method", "yake", *options)
    assert proxied == []


@pytest.mark.slow
def test_up_and_its_workers_reach_their_servers_past_a_proxy(proxied, tmp_path, monkeypatch):
    with up(tmp_path, "--workers", "cpu") as started:
        # For this test's own clients: the stack has started without it.
        monkeypatch.setenv("no_proxy", LOOPBACK)
        stack = replace(started)
        run = stack.start("map", {"workers": 1})
        assert stack.ended(run).is_completed()
        assert [tracked.info.status for tracked in stack.tracked(run)] == ["FINISHED"]
    assert proxied == []
