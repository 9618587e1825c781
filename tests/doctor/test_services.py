import socket
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from huggingface_hub import constants
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.settings import PREFECT_API_URL, temporary_settings

from ldkp.doctor import findings
from ldkp.doctor.encoder import check_encoder
from ldkp.doctor.examination import Checkup
from ldkp.doctor.findings import Finding, outcome
from ldkp.doctor.sheets import as_markdown, as_text
from ldkp.doctor.storage import check_store
from ldkp.flows.doctor import doctor_flow
from ldkp.methods.neural.encoders import new_model, save_model
from ldkp.methods.neural.subwords import Subwords, build_vocabulary
from ldkp.platform.checkup import _check_prefect
from ldkp.settings.loading import profile_settings
from ldkp.tracking.checkup import check_mlflow
from ldkp.tracking.store import experiment_id, tracking_client
from tests.loopback import answering, dead_address, use_s3
from tests.stack.harness import until
from tests.stack.team import Bucket, Team


def found(check, *arguments):
    finding = outcome(partial(check, *arguments), "")
    return f"{finding.status}: {finding.message}"


def test_a_store_in_s3(monkeypatch):
    bucket = Bucket()
    try:
        use_s3(monkeypatch, f"127.0.0.1:{bucket.server.port}")
        assert found(check_store, "s3://ldkp/store").startswith("ok")
        assert "ldkp-doctor" not in str(bucket.keys(""))
        assert found(check_store, "s3://none/store").startswith("failed: s3://none/store: no such")
        bucket.read_only = True
        assert "failed: s3://ldkp/store: S3 refuses" in found(check_store, "s3://ldkp/store")
    finally:
        bucket.server.shutdown()


def test_a_silent_server_is_not_waited_for(monkeypatch, home):
    monkeypatch.setattr(findings, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@{address}")
        assert found(check_mlflow) == (
            f"failed: MLflow at http://{address} gives no answer within 0.2 s. "
            "Check MLFLOW_TRACKING_URI."
        )


def test_mlflow_is_written_and_left_as_it_was(monkeypatch, home):
    client = tracking_client()
    before = client.get_experiment(experiment_id(client))
    artifacts = Path(before.artifact_location.removeprefix("file://"))

    def state():
        models = [each.name for each in client.search_registered_models()]
        return client.get_experiment(before.experiment_id).tags, models, set(artifacts.glob("*"))

    earlier = state()
    assert "took a tag, an artifact and a registered model" in found(check_mlflow)
    assert state() == earlier
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "hunter2")
    with answering(403, b"hunter2 may not") as address:
        monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"http://{address}")
        said = found(check_mlflow)
    assert said.startswith("failed: MLflow cannot write and remove a registered model")
    assert "hunter2" not in said
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "unwritable")
    client.create_experiment("unwritable", f"{__file__}/artifacts")
    assert found(check_mlflow).startswith("failed: MLflow cannot write and remove an artifact")


def test_prefect_is_written_and_left_as_it_was(prefect_server):
    assert found(_check_prefect) == f"ok: Prefect at {prefect_server} took a variable."
    with get_client(sync_client=True) as client:
        assert client.read_variables() == []
    with dead_address() as address, temporary_settings({PREFECT_API_URL: f"http://{address}/api"}):
        assert "does not answer. Check PREFECT_API_URL" in found(_check_prefect)


def test_a_damaged_database_of_prefect(home):
    (home / "prefect").mkdir(parents=True)
    (home / "prefect/prefect.db").write_text("not a database")
    assert "cannot be opened" in found(_check_prefect)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Gives the finding on an encoder, with the hub at an address and an empty cache."""

    def check(address, name="owner/model"):
        template = f"http://{address}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "ENDPOINT", f"http://{address}")
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        return found(check_encoder, name)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return check


def test_an_encoder_on_the_hub(hub, monkeypatch, tmp_path):
    for status, words in ((404, "nor a model with PyTorch weights"), (401, "HF_TOKEN")):
        with answering(status) as address:
            assert hub(address).startswith("failed") and words in hub(address)
    with answering(200) as address:
        assert hub(address).startswith("ok") and not (tmp_path / "cache").exists()
        (tmp_path / "cache").touch()
        assert "set HF_HOME" in hub(address)
    with dead_address() as address:
        assert "does not answer" in hub(address)
        assert "neither a folder" in hub(address, "/no/such/folder")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        assert "HF_HUB_OFFLINE" in hub(address)


def test_an_encoder_in_a_folder(tmp_path):
    build_vocabulary(["peat moss"], tmp_path)
    subwords = Subwords(tmp_path)
    save_model(new_model(profile_settings("demo").neural, subwords), subwords, tmp_path)
    assert found(check_encoder, str(tmp_path)).startswith("ok")
    (tmp_path / "model.safetensors").write_text("cut short")
    assert found(check_encoder, str(tmp_path)).startswith("failed")


def test_what_a_server_says_stays_text():
    checkup = Checkup("cpu", {"store": Finding("failed", "\x1b[2J <img src=x> | [a](b)")})
    assert "\x1b" not in as_text(checkup)
    assert r"\<img src=x\> \| \[a\](b)" in as_markdown(checkup)


def artifact(client, run):
    own = ArtifactFilter(flow_run_id={"any_": [run]}, key={"any_": ["doctor"]})
    return until(lambda: client.read_artifacts(artifact_filter=own), 30)[0].data


def test_the_flow_reports_with_mlflow_and_the_store_down(prefect_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with dead_address() as address:
        use_s3(monkeypatch, address)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{address}")
        state = doctor_flow("demo", {"store": "s3://bucket/store"}, return_state=True)
    assert state.is_failed()
    assert "Check AWS_ENDPOINT_URL" in state.message and "MLFLOW_TRACKING_URI" in state.message
    with get_client(sync_client=True) as client:
        shown = artifact(client, state.state_details.flow_run_id)
    assert "Failed: store, mlflow." in shown and "| attention | ok |" in shown


@pytest.mark.slow
def test_each_pool_checks_its_own_worker(tmp_path_factory):
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    with closing(Team(tmp_path_factory, no_gpu)) as team, team.worker("cpu"), team.worker("gpu"):
        for pool, profile, ending, words in (
            ("gpu", "demo", "COMPLETED", "| device | **warning** |"),
            ("gpu", "gpu", "FAILED", "| device | **failed** |"),
            ("cpu", "gpu", "COMPLETED", "sends its trainings to the gpu pool"),
        ):
            run = team.start(f"doctor-{pool}", {"neural.encoder": "tiny"}, profile=profile)
            state, shown = team.ended(run), artifact(team.prefect, run.id)
            assert state.type.value == ending and words in shown, shown
            assert all(f"| {name} | ok |" in shown for name in ("store", "mlflow", "prefect"))
        assert "ldkp-doctor" not in str(team.bucket.keys(""))
