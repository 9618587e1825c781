"""Models in MLflow's registry: registering a model folder, and fetching one back."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.exceptions import MlflowException

from ldkp.errors import LdkpError
from ldkp.files import cache_folder, replacing
from ldkp.methods.models import Model, open_model
from ldkp.stages import digest
from ldkp.stages.sources import without_credentials
from ldkp.tracking.database import MLFLOW
from ldkp.tracking.migration import FORMAT, FORMAT_TAG
from ldkp.tracking.provenance import pinned_requirements, wheel_name, write_wheel
from ldkp.tracking.store import pages, tracking_client

_FINGERPRINT = "ldkp.fingerprint"
_FOLDER = "ldkp_model"


def register_model(
    client: MlflowClient,
    run_id: str,
    folder: Path,
    name: str,
    is_wanted: Callable[[], bool] = lambda: True,
) -> str | None:
    """Log a model folder to a run and register it, once. Returns `models:/NAME/VERSION`."""
    model = open_model(folder)
    # Other characters would end the name within a models:/ address, or within a search.
    name = re.sub(r"[^\w.+-]+", "-", name)
    same = f"name = '{name}' AND tags.`{_FINGERPRINT}` = '{model.fingerprint}'"
    # Between threads too: MLflow passes a model from code through a global variable.
    with FileLock(MLFLOW.folder / "registry.lock"):
        versions = client.search_model_versions(same, max_results=1)
        if not versions:
            if not is_wanted():
                return None
            logged = _log(client, run_id, model, name)
            if not is_wanted():
                return None
            _create_name(client, name)
            tags = {_FINGERPRINT: model.fingerprint, "method": model.method}
            source, model_id = logged.artifact_location, logged.model_id
            versions = [client.create_model_version(name, source, run_id, tags, model_id=model_id)]
    return f"models:/{name}/{versions[0].version}"


def registered_fingerprints() -> set[str]:
    versions = pages(tracking_client().search_model_versions, "name LIKE '%'")
    return {each.tags[_FINGERPRINT] for each in versions if _FINGERPRINT in each.tags}


def download_model(uri: str) -> Path:
    """The model folder at a `models:/` address, fetched once. None of the model's code is run."""
    store = tracking_client().tracking_uri

    def fetch(path: str, folder: str) -> Path:
        return Path(download_artifacts(f"{uri.rstrip('/')}/{path}", dst_path=folder))

    with _as_default(store), TemporaryDirectory(dir=cache_folder("models")) as scratch:
        try:
            description = yaml.safe_load(fetch("MLmodel", scratch).read_bytes())
            artifacts = description["flavors"].get("python_function", {}).get("artifacts", {})
            if _FOLDER not in artifacts:
                raise LdkpError(f"{uri} is not a model that ldkp registered")
            # By content, since an alias or `latest` moves on.
            target = cache_folder("models") / digest(description["metadata"][_FINGERPRINT])
            with FileLock(target.with_suffix(".lock")):
                if not target.exists():
                    with replacing(target) as partial:
                        fetch(artifacts[_FOLDER]["path"], scratch).rename(partial)
        except MlflowException as error:
            reason = error.message.replace(store, without_credentials(store))
            raise LdkpError(f"{uri}: {reason}") from None
    return target


@contextmanager
def _as_default(store: str) -> Iterator[None]:
    """MLflow looks up `latest` in its default store, whichever one it is given."""
    configured = os.environ.get("MLFLOW_TRACKING_URI")
    os.environ["MLFLOW_TRACKING_URI"] = store
    try:
        yield
    finally:
        if configured:
            os.environ["MLFLOW_TRACKING_URI"] = configured
        else:
            del os.environ["MLFLOW_TRACKING_URI"]


def _log(client: MlflowClient, run_id: str, model: Model, name: str) -> LoggedModel:
    experiment = client.get_run(run_id).info.experiment_id
    logged = client.create_logged_model(
        experiment, name.replace(".", "-"), run_id, {FORMAT_TAG: FORMAT}
    )
    status = "FAILED"
    try:
        with TemporaryDirectory(dir=cache_folder("models")) as scratch:
            _save(Path(scratch, "model"), model, run_id, logged.model_id)
            client.log_model_artifacts(logged.model_id, str(Path(scratch, "model")))
        status = "READY"
    finally:
        client.finalize_logged_model(logged.model_id, status)
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    return logged


def _save(path: Path, model: Model, run_id: str, model_id: str) -> None:
    from mlflow import models, pyfunc

    from ldkp.tracking import served

    # The name `ldkp` in a requirement would install whatever an index has under it.
    wheel = f"wheels/{wheel_name()}"
    pyfunc.save_model(
        path,
        python_model=served.__file__,
        # MLflow would unquote a plain path too.
        artifacts={_FOLDER: model.path.absolute().as_uri()},
        mlflow_model=models.Model(run_id=run_id, model_id=model_id),
        signature=served.SIGNATURE,
        input_example=served.EXAMPLE,
        pip_requirements=[wheel, *pinned_requirements()],
        metadata={_FINGERPRINT: model.fingerprint, "method": model.method},
    )
    (path / wheel).parent.mkdir()
    write_wheel(path / wheel)


def _create_name(client: MlflowClient, name: str) -> None:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
