"""Which MLflow store is in use: the user's, that of `ldkp up`, or SQLite under `$LDKP_HOME`."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ldkp.errors import LdkpError
from ldkp.files import home
from ldkp.stages.sources import without_credentials
from ldkp.tracking.addresses import Addresses, live_addresses

# Opens the experiment on its runs, and not on the pages for LLM traces.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


def local_folder() -> Path:
    folder = home() / "mlflow"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def local_uri() -> str:
    return f"sqlite:///{local_folder() / 'mlflow.db'}"


def tracking_uri() -> str:
    if configured := os.environ.get("MLFLOW_TRACKING_URI"):
        return configured
    addresses = live_addresses()
    return addresses.mlflow if addresses else local_uri()


def tracking_client() -> MlflowClient:
    return _client(tracking_uri())


@cache
def _client(uri: str) -> MlflowClient:
    # Two processes that create one database at once would both migrate it.
    with FileLock(local_folder() / "migration.lock"):
        return MlflowClient(uri, uri)


def experiment_id(client: MlflowClient) -> str:
    """The experiment that runs go to. This is also the check that the store answers."""
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "ldkp")
    # Left to itself, a database store keeps artifacts under the current folder.
    served = client.tracking_uri.startswith(("http", "databricks"))
    artifacts = None if served else (local_folder() / "artifacts").as_uri()
    try:
        with FileLock(local_folder() / "migration.lock"):
            found = client.get_experiment_by_name(name)
            if found is None:
                return client.create_experiment(name, artifacts, _KIND)
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return found.experiment_id
    except MlflowException as error:
        raise LdkpError(
            f"MLflow at {without_credentials(client.tracking_uri)} does not answer, or refuses "
            f"({error.error_code}). Check MLFLOW_TRACKING_URI, or unset it to track locally."
        ) from None


def pages(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """All the results of one of the client's searches."""
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page


def ui_address(client: MlflowClient) -> str:
    """Where a browser finds the store: for a local one, where `ldkp up` will show it."""
    uri = os.environ.get("MLFLOW_UI_URL") or client.tracking_uri
    return without_credentials(uri).rstrip("/") if uri.startswith("http") else Addresses().mlflow
