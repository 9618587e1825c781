"""Commands that are killed, that run out of disk, that lose MLflow, or that run at once."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

from ldkp.build.sample import write_sample
from ldkp.platform.servers import listen, mlflow_server
from ldkp.stages.outputs import MANIFEST, open_output
from tests.loopback import free_port
from tests.stack.harness import LDKP, environment, ldkp, local_runs, until

pytestmark = pytest.mark.slow


@pytest.fixture
def env(tmp_path, prefect_server):
    return environment(tmp_path / "home", PREFECT_API_URL=prefect_server)


def manifests(store):
    return {p: p.stat().st_mtime_ns for p in store.glob(f"*/*/{MANIFEST}") if not p.parent.suffix}


def started(env, command):
    return subprocess.Popen([*LDKP, *map(str, command)], env=env, stderr=subprocess.DEVNULL)


def commands(tmp_path, write_papers):
    write_sample(tmp_path / "raw")
    raw = ["--papers", tmp_path / "raw/s2orc", "--keyphrases", tmp_path / "raw/kp20k"]
    papers = write_papers("papers", range(150))
    tiny = ["--profile", "demo", "--set", "neural.checkpoint_minutes=0.01", "--set"]
    tiny += ["neural.epochs=2"]
    return {
        "build": (["build", *raw], "data/test-00000.parquet"),
        "train": (
            ["train", "--method", "longformer", "--train", papers, *tiny],
            "model.safetensors",
        ),
        "run": (["run", "--corpus", papers, "--method", "yake", "kea", "ranker"], "results.csv"),
        "batch": (
            ["batch", write_papers("many", range(900)), "--method=yake"],
            "predictions.jsonl",
        ),
    }


@pytest.mark.parametrize("name", ["build", "train", "run", "batch"])
def test_a_flow_killed_at_random_points_loses_nothing(name, env, tmp_path, write_papers):
    command, result = commands(tmp_path, write_papers)[name]
    calm, store = tmp_path / "calm", tmp_path / "home/store"
    ldkp(env, *command, "--out", tmp_path / "expected", "--set", f"store={calm}")
    command += ["--out", tmp_path / "out"]
    draw, finished = random.Random(name), {}
    for stages in sorted(draw.sample(range(1, len(manifests(calm))), 2)):
        with started(env, command) as process:
            until(lambda n=stages: len(manifests(store)) >= n or process.poll() is not None)
            time.sleep(draw.random() / 5)
            process.kill()
        finished = manifests(store) | finished
        for manifest in finished:
            open_output(str(manifest.parent))
    ldkp(env, *command)
    assert finished.items() <= manifests(store).items()
    assert (tmp_path / "out" / result).read_bytes() == (tmp_path / "expected" / result).read_bytes()
    # Training goes on in the run that was killed.
    ended = {"FINISHED"} if name == "train" else {"FINISHED", "KILLED"}
    assert ended <= {run.info.status for run in local_runs(tmp_path / "home")} <= ended | {"KILLED"}


def test_killed_training_goes_on_in_its_mlflow_run_and_leaves_no_server(tmp_path, write_papers):
    command, _ = commands(tmp_path, write_papers)["train"]
    command += ["--out", tmp_path / "model"]
    env = environment(tmp_path / "home")
    with started(env, command) as process:
        until(lambda: list(tmp_path.glob("home/store/checkpoints/*/state/*")))
        time.sleep(1.5)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert family
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 30)
    [killed] = local_runs(tmp_path / "home")
    ldkp(env, *command)
    [resumed] = local_runs(tmp_path / "home")
    assert (resumed.info.run_id, resumed.info.status) == (killed.info.run_id, "FINISHED")


def test_two_commands_at_once_share_a_new_home_folder(tmp_path, write_papers):
    command = ["benchmark", "--corpus", write_papers("papers", range(60)), "--method", "tfidf"]
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(ldkp, environment(tmp_path / "home"), *command) for _ in range(2)]
    assert runs[0].result().stdout == runs[1].result().stdout
    assert {run.info.status for run in local_runs(tmp_path / "home")} == {"FINISHED"}


def test_a_full_disk_is_one_line_and_the_next_run_goes_on(env, tmp_path, write_papers):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        command = ["batch", write_papers("papers", range(150)), "--out", tmp_path / "out"]
        command += ["--set", f"store={disk}"]
        assert "No space left" in ldkp(env, *command, code=1).stderr
        finished = manifests(disk)
        assert finished
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        rows = Path(ldkp(env, *command).stdout.strip()).read_text().splitlines()
        assert [json.loads(row)["id"] for row in rows] == [f"p{n}" for n in range(150)]
        assert finished.items() <= manifests(disk).items()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


# Its signals are no files that it names, which would count as its data.
WAITING = """
import pathlib, time
from ldkp.documents import Keyphrase, Prediction

class Waiting:
    def extract(self, document, top):
        pathlib.Path(__file__ + "-here").touch()
        while not pathlib.Path(__file__ + "-go").exists():
            time.sleep(0.1)
        return Prediction(document.id, (Keyphrase(document.title, 1.0),))
"""


def test_work_outlasts_the_tracking_server_and_the_next_run_logs_it(env, tmp_path, write_papers):
    (tmp_path / "waiting.py").write_text(WAITING)
    port, database = free_port(), f"sqlite:///{tmp_path}/team.db"
    env["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"
    command = ["benchmark", "--corpus", write_papers("papers", range(5))]
    command += ["--method", f"{tmp_path}/waiting.py:Waiting"]
    with ThreadPoolExecutor(1) as thread:
        with mlflow_server(listen(port), database) as server:
            server.wait()
            cut_off = thread.submit(ldkp, env, *command)
            until(lambda: (tmp_path / "waiting.py-here").exists() or cut_off.done())
        (tmp_path / "waiting.py-go").touch()
    assert "MLflow is not back" in cut_off.result().stderr
    with mlflow_server(listen(port), database) as server:
        server.wait()
        assert ldkp(env, *command).stdout == cut_off.result().stdout
    runs = MlflowClient(database).search_runs(["1"])
    [scored] = [run for run in runs if run.info.run_name == "Waiting"]
    assert (scored.data.metrics["documents"], scored.data.tags["ldkp.reused"]) == (5, "true")
    assert {run.info.status for run in runs} == {"FINISHED", "KILLED"}
