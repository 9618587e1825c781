import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import requests

from ldkp.cli.main import main
from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError
from ldkp.methods.protocol import TrainingData
from ldkp.methods.training import fit
from ldkp.settings.root import Settings
from ldkp.stages.workspace import Workspace
from ldkp.tracking.registry import fetch_model, register_model
from ldkp.tracking.store import experiment_id, tracking_client

ROWS = [
    {"text": "Graphs need edge pruning.\nKeywords: zebra; okapi; tapir\nEdge pruning is fast."},
    {
        "title": "Protein folding",
        "abstract": "Protein folding is slow in naïve cells.",
        "sections": [{"heading": "Method", "text": "Sparse graphs model protein folding."}],
    },
]


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        uri = tracking_client().tracking_uri
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        patch.setenv("MLFLOW_EXPERIMENT_NAME", "registry")
        yield tracking_client()


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    path = tmp_path_factory.mktemp("registry") / "papers.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return path


@pytest.fixture(scope="module")
def folders(papers):
    """Two different models."""
    workspace = Workspace(papers.parent / "store", workers=1)
    corpora = (prepare([str(papers)], workspace, limit=limit) for limit in (2, 1))
    return [fit("tfidf", TrainingData(each), Settings(), workspace).path for each in corpora]


@pytest.fixture(scope="module")
def register(client):
    def register(folder, name):
        run = client.create_run(experiment_id(client)).info.run_id
        try:
            return register_model(client, run, folder, name)
        finally:
            client.set_terminated(run)

    return register


@pytest.fixture(scope="module")
def uri(register, folders):
    return register(folders[0], "ldkp-tfidf")


@pytest.fixture
def extracted(papers, capsys):
    def extract(model, *options):
        assert main(["extract", str(papers), "--model", str(model), "--jsonl", *options]) == 0
        return [
            [
                {key: each[key] for key in ("phrase", "score")}
                for each in json.loads(line)["keyphrases"]
            ]
            for line in capsys.readouterr().out.splitlines()
        ]

    return extract


@pytest.fixture
def logged(client, uri, tmp_path):
    from mlflow.artifacts import download_artifacts

    return Path(download_artifacts(uri, dst_path=str(tmp_path / "logged")))


def test_pyfunc_the_address_and_the_folder_give_the_same_phrases(uri, folders, extracted):
    from mlflow.pyfunc import load_model

    expected, model = extracted(folders[0]), load_model(uri)
    assert all(expected)
    assert "zebra" not in json.dumps(expected)
    assert extracted(uri) == expected
    assert model.predict(pd.DataFrame(ROWS))["keyphrases"].tolist() == expected
    first = model.predict(pd.DataFrame(ROWS[:1]), {"top": 2})
    assert first["keyphrases"].tolist() == extracted(uri, "--top", "2")[:1]
    for ids, expected_ids in (("a", "a"), ["a", "a"]), ((7, None), ["7", None]):
        rows = pd.DataFrame([ROWS[0] | {"id": id} for id in ids])
        assert model.predict(rows)["id"].tolist() == expected_ids
    with pytest.raises(Exception, match="a document needs `text`"):
        model.predict(pd.DataFrame([{"paper": "Sparse graphs"}]))


def test_a_model_is_registered_once_even_from_threads(
    client, register, folders, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(3) as threads:
        uris = list(threads.map(register, [folders[0]] * 3, ["Ann's/model"] * 3))
    assert uris == ["models:/Ann-s-model/1"] * 3
    assert register(folders[1], "Ann's/model") == "models:/Ann-s-model/2"
    assert not client.search_runs([experiment_id(client)], "status = 'RUNNING'")
    assert not list(tmp_path.iterdir())


def test_an_alias_is_followed_when_it_moves(client, register, folders):
    for version, folder in enumerate(folders, 1):
        register(folder, "moving")
        client.set_registered_model_alias("moving", "best", str(version))
        card = (fetch_model("models:/moving@best").path / "model.json").read_text()
        assert card == (folder / "model.json").read_text()
    assert fetch_model("models:/moving/latest").path == fetch_model("models:/moving/2").path


@pytest.mark.parametrize(
    "address", ["models:/none/1", "models:/ldkp-tfidf/9", "models:/ldkp-tfidf"]
)
def test_an_unknown_address_is_named(uri, address):
    with pytest.raises(LdkpError, match=address):
        fetch_model(address)


def test_the_model_holds_no_pickle_and_installs_its_own_ldkp(logged, tmp_path):
    from mlflow.models import Model

    assert not [path for path in logged.rglob("*") if path.suffix in (".pkl", ".pyc")]
    assert "text" in Model.load(logged).signature.inputs.input_names()
    requirements = (logged / "requirements.txt").read_text().split()
    [wheel] = [line for line in requirements if "ldkp" in line]
    assert all("==" in line and "+" not in line for line in requirements if line != wheel)
    install = [
        "install",
        "-q",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install, wheel], cwd=logged, check=True)
    for name in ("api.py", "tasks/train_model.py", "report/page/report.html"):
        assert (tmp_path / "site" / "ldkp" / name).is_file()


@pytest.mark.slow
def test_the_server_gives_the_same_phrases(uri, extracted, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["mlflow", "models", "serve", "-m", uri, "-p", str(port), "--env-manager", "local"]
    env = os.environ | {"PATH": path}
    with subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True) as server:
        try:
            response, deadline = None, time.monotonic() + 300
            while response is None and server.poll() is None and time.monotonic() < deadline:
                time.sleep(0.5)
                with suppress(requests.ConnectionError):
                    response = requests.post(
                        f"http://127.0.0.1:{port}/invocations",
                        json={"dataframe_records": ROWS, "params": {"top": 3}},
                        timeout=300,
                    )
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    assert response.ok, response.text
    answers = response.json()["predictions"]
    assert [answer["keyphrases"] for answer in answers] == extracted(uri, "--top", "3")
    assert [answer["error"] for answer in answers] == [None, None]
