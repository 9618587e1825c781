"""Flows whose MLflow is behind a proxy that refuses things, or is in two places."""

import os
import threading
from pathlib import Path
from uuid import UUID

import pytest
from mlflow import MlflowClient
from mlflow.store.artifact.http_artifact_repo import HttpArtifactRepository
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.runtime import flow_run
from prefect.states import Cancelling
from werkzeug.serving import make_server

from ldkp.errors import LdkpError
from ldkp.flows.batch import batch_flow
from ldkp.flows.train import train_flow
from ldkp.stages import outages
from ldkp.tracking.registry import fetch_model
from ldkp.tracking.runs import Tracker


@pytest.fixture
def uploads(monkeypatch):
    """Sends models to a server that answers with the listed statuses, and then with 200."""
    statuses = []

    def answer(request, respond):
        request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        respond(f"{statuses.pop(0) if statuses else 200} So", [])
        return [b"{}"]

    server = make_server("127.0.0.1", 0, answer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    store = HttpArtifactRepository(f"http://127.0.0.1:{server.port}/api/2.0/mlflow-artifacts")
    monkeypatch.setattr(MlflowClient, "log_model_artifacts", lambda *a: store.log_artifacts(a[2]))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(outages, "PAUSE_SECONDS", 0.01)
    yield statuses
    server.shutdown()


def versions(client):
    return len(client.search_model_versions("name = 'ldkp-tfidf'"))


def test_a_refused_model_is_delivered_and_the_next_run_registers_it(
    form, tracker, uploads, write_papers, tmp_path, caplog
):
    papers, before = [write_papers("refused", range(900, 903))], versions(tracker.client)
    for status in (413, 403):
        uploads.append(status)
        out = train_flow("tfidf", papers, out=str(tmp_path / str(status)), settings=form())
        assert Path(out, "model.json").exists()
        assert f"MLflow refused the model (HTTP {status})" in caplog.text
    assert "saved, but not registered" in caplog.text
    assert versions(tracker.client) == before
    # A gateway's hiccup is no refusal.
    uploads.append(503)
    train_flow("tfidf", papers, settings=form())
    assert versions(tracker.client) == before + 1


def test_models_go_to_the_registry_that_the_user_names(
    form, tracker, write_papers, tmp_path, monkeypatch
):
    before = versions(tracker.client)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry := f"sqlite:///{tmp_path}/registry.db")
    out = train_flow("tfidf", [write_papers("named", range(903, 906))], settings=form())
    assert [versions(each) for each in (MlflowClient(registry), tracker.client)] == [1, before]
    fetched = fetch_model("models:/ldkp-tfidf/1").path
    assert (fetched / "model.json").read_bytes() == Path(out, "model.json").read_bytes()


def test_databricks_is_refused_before_any_call(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    with pytest.raises(LdkpError, match="does not support Databricks"):
        Tracker.connect()


def test_a_model_is_not_registered_if_cancel_comes_during_its_upload(
    form, tracker, write_papers, monkeypatch
):
    def cancel(*_):
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(UUID(flow_run.id), Cancelling())

    monkeypatch.setattr(MlflowClient, "log_model_artifacts", cancel)
    papers, before = [write_papers("late", range(906, 909))], versions(tracker.client)
    assert train_flow("tfidf", papers, settings=form(), return_state=True).is_cancelled()
    assert versions(tracker.client) == before


def test_a_log_that_prefect_refuses_and_a_name_that_is_no_text_cost_no_work(
    form, tmp_path, monkeypatch
):
    def refuse(*_):
        raise ValueError("refused")

    (folder := tmp_path / "in").mkdir()
    (folder / "moss.txt").write_text("Moss grows on stones.")
    (folder / os.fsdecode(b"caf\xe9.png")).write_bytes(b"")
    monkeypatch.setattr(SyncPrefectClient, "create_logs", refuse)
    assert "moss" in Path(batch_flow([str(folder)], "yake", settings=form())).read_text()
