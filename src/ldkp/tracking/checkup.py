"""Whether MLflow takes what a run writes. All that is written here is removed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ldkp.doctor.findings import Finding, gist, promptly
from ldkp.doctor.storage import CONTENT, probe_name, try_folder
from ldkp.errors import LdkpError
from ldkp.files import home
from ldkp.stages.remote_errors import explain_remote
from ldkp.tracking.database import MLFLOW
from ldkp.tracking.store import experiment_id, tracking_client, tracking_uri


def check_mlflow() -> Finding:
    try_folder(home() / MLFLOW.library, "LDKP_HOME")
    uri = tracking_uri()
    if uri == MLFLOW.url and not MLFLOW.path.exists():
        return Finding("ok", f"No server is set. The first run can make {MLFLOW.path}.")
    promptly(_write, f"MLflow at {uri}", "Check MLFLOW_TRACKING_URI.")
    return Finding("ok", f"{uri} took a tag, an artifact and a registered model.")


def _write() -> None:
    # Not a run, which MLflow would only mark as deleted.
    client, name = tracking_client(), probe_name()
    experiment = client.get_experiment(experiment_id(client))
    with _writing("a tag", "Check the rights of MLFLOW_TRACKING_USERNAME."):
        client.set_experiment_tag(experiment.experiment_id, name, "")
        client.delete_experiment_tag(experiment.experiment_id, name)
    place = experiment.artifact_location
    remedy = f"Check that {place} can be written, and any proxy in front of the server."
    with _writing("an artifact", remedy, place), TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(CONTENT)
        artifacts = get_artifact_repository(place, client.tracking_uri)
        artifacts.log_artifact(str(Path(folder, name)))
        artifacts.delete_artifacts(name)
    with _writing("a registered model", "Check MLFLOW_REGISTRY_URI, and the login's rights."):
        client.create_registered_model(name)
        client.delete_registered_model(name)


@contextmanager
def _writing(what: str, remedy: str, place: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = explain_remote(error, place) if place.startswith("s3:") else None
        problem = reason or f"{gist(error)}. {remedy}"
        raise LdkpError(f"MLflow cannot write and remove {what}. {problem}") from error
