"""Models in MLflow's registry: registering a model folder, and fetching one back."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ldkp.errors import LdkpError
from ldkp.files import cache_folder, replacing
from ldkp.methods.models import Model, open_model
from ldkp.stages import digest
from ldkp.stages.sources import without_credentials
from ldkp.tracking.database import MLFLOW
from ldkp.tracking.migration import FORMAT, FORMAT_TAG
from ldkp.tracking.provenance import pinned_requirements, wheel_name, write_wheel
from ldkp.tracking.store import page, pages, tracking_client

FINGERPRINT = "ldkp.fingerprint"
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
    same = f"name = '{name}' AND tags.`{FINGERPRINT}` = '{model.fingerprint}'"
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
            tags = {FINGERPRINT: model.fingerprint, "method": model.method}
            source, id = logged.artifact_location, logged.model_id
            about = _links(client, run_id, logged)
            version = client.create_model_version(
                name, source, run_id, tags, description=about, model_id=id
            )
            # The model's page reads this, and only a server would set it.
            listed = json.dumps([{"name": name, "version": int(version.version)}])
            client.set_logged_model_tags(id, {"mlflow.modelVersions": listed})
            versions = [version]
    return address_of(versions[0])


def _links(client: MlflowClient, run_id: str, logged: LoggedModel) -> str:
    prefect = client.get_run(run_id).data.tags.get("prefect.url")
    links = {
        "Its scores": page(client, f"experiments/{logged.experiment_id}/models/{logged.model_id}"),
        "Its training and data": page(client, f"experiments/{logged.experiment_id}/runs/{run_id}"),
        "Its Prefect run": prefect,
    }
    return " | ".join(f"[{title}]({url})" for title, url in links.items() if url)


def registered_fingerprints() -> set[str]:
    versions = pages(tracking_client().search_model_versions, "name LIKE '%'")
    return {each.tags[FINGERPRINT] for each in versions if FINGERPRINT in each.tags}


def fetch_models(locations: Sequence[str]) -> list[Model]:
    for location in locations:
        if re.fullmatch(r"ldkp-[\w-]+(/\d+|@\w+)", location) and not Path(location).exists():
            raise LdkpError(f"{location}: no such folder. Did you mean models:/{location}?")
    return [fetch_model(at) if at.startswith("models:/") else open_model(at) for at in locations]


def fetch_model(uri: str) -> Model:
    """The model at a `models:/` address, fetched once. None of its code is run."""
    client = tracking_client()
    store = client.tracking_uri

    def fetch(path: str, folder: str) -> Path:
        return Path(download_artifacts(f"{address}/{path}", dst_path=folder))

    with _as_default(store), TemporaryDirectory(dir=cache_folder("models")) as scratch:
        try:
            address = _pinned(client, uri.rstrip("/"))
            description = yaml.safe_load(fetch("MLmodel", scratch).read_bytes())
            artifacts = description["flavors"].get("python_function", {}).get("artifacts", {})
            if _FOLDER not in artifacts:
                raise LdkpError(f"{uri} is not a model that ldkp registered")
            target = cache_folder("models") / digest(description["metadata"][FINGERPRINT])
            with FileLock(target.with_suffix(".lock")):
                if not target.exists():
                    with replacing(target) as partial:
                        fetch(artifacts[_FOLDER]["path"], scratch).rename(partial)
        except MlflowException as error:
            reason = error.message.replace(store, without_credentials(store))
            raise LdkpError(f"{uri}: {reason}") from None
    return replace(open_model(target), address=address)


def _pinned(client: MlflowClient, uri: str) -> str:
    """By its version, since an alias or `latest` moves on."""
    name, _, alias = uri.removeprefix("models:/").partition("@")
    if alias:
        return address_of(client.get_model_version_by_alias(name, alias))
    if name.lower().endswith("/latest"):
        latest = client.get_registered_model(name.rpartition("/")[0]).latest_versions or ()
        return max(map(address_of, latest), key=lambda at: int(at.rpartition("/")[2]), default=uri)
    return uri


def address_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def logged_id(version: ModelVersion) -> str | None:
    """Its logged model. MLflow's own registry takes that id, and does not keep it."""
    return next(iter(re.findall(r"\bm-[0-9a-f]{32}\b", version.source or "")), None)


def version_of(
    client: MlflowClient, fingerprint: str, address: str = "", trial: str = ""
) -> ModelVersion | None:
    """A model's version: that at `address`, or of this kind of trial, or else the main one."""
    versions = client.search_model_versions(f"tags.`{FINGERPRINT}` = '{fingerprint}'")
    return min(
        versions,
        key=lambda at: (address_of(at) != address, not at.name.endswith(trial), len(at.name)),
        default=None,
    )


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
    run = client.get_run(run_id)
    logged = client.create_logged_model(
        run.info.experiment_id,
        name.replace(".", "-"),
        run_id,
        {FORMAT_TAG: FORMAT},
        run.data.params,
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
        metadata={FINGERPRINT: model.fingerprint, "method": model.method},
    )
    (path / wheel).parent.mkdir()
    write_wheel(path / wheel)


def _create_name(client: MlflowClient, name: str) -> None:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
