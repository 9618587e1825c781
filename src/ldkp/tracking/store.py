"""Which MLflow store is in use: the user's, that of `ldkp up`, or SQLite under `$LDKP_HOME`."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ldkp.errors import LdkpError
from ldkp.stages.sources import without_credentials
from ldkp.tracking.addresses import Addresses, is_served_by, live_addresses
from ldkp.tracking.database import MLFLOW
from ldkp.tracking.login import log_in_to_mlflow
from ldkp.tracking.relocation import artifact_root, follow_home

# Opens the experiment on its runs, and not on the pages for LLM traces.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


def tracking_uri() -> str:
    configured, live = os.environ.get("MLFLOW_TRACKING_URI"), live_addresses()
    if live and is_served_by(configured or live.mlflow, live.mlflow):
        log_in_to_mlflow()
        return configured or live.mlflow
    if configured and not _is_own_database(configured):
        return configured
    return MLFLOW.url


def _is_own_database(uri: str) -> bool:
    path = uri.removeprefix("sqlite:///")
    return path != uri and MLFLOW.path in (Path(path).resolve(), Path(unquote(path)).resolve())


def tracking_client() -> MlflowClient:
    return _client(tracking_uri(), os.environ.get("MLFLOW_REGISTRY_URI"))


@cache
def _client(uri: str, registry: str | None) -> MlflowClient:
    if any(each.startswith("databricks") for each in (uri, registry or "")):
        raise LdkpError(
            "ldkp does not support Databricks. Point MLFLOW_TRACKING_URI and MLFLOW_REGISTRY_URI "
            "at an MLflow server, or unset them to track locally."
        )
    # Also for the user's own database: two processes that create it would both migrate it.
    with MLFLOW.lock():
        if uri == MLFLOW.url:
            return _open_own_database(registry)
        return MlflowClient(uri, registry)


def _open_own_database(registry: str | None) -> MlflowClient:
    from alembic.util import CommandError
    from mlflow.db import commands
    from sqlalchemy.exc import SQLAlchemyError

    try:
        if MLFLOW.prepare():
            commands(["upgrade", MLFLOW.url], standalone_mode=False)
            MLFLOW.mark_migrated()
        follow_home()
        return MlflowClient(MLFLOW.url, registry)
    except (CommandError, MlflowException, SQLAlchemyError) as error:
        raise MLFLOW.unusable(str(error).partition("\n")[0]) from None


def experiment_id(client: MlflowClient) -> str:
    """The experiment that runs go to. This is also the check that the store answers."""
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "ldkp")
    # Left to itself, a database store keeps artifacts under the current folder.
    served = client.tracking_uri.startswith("http")
    artifacts = None if served else artifact_root()
    try:
        with MLFLOW.lock():
            found = client.get_experiment_by_name(name)
            if found is None:
                return client.create_experiment(name, artifacts, _KIND)
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return found.experiment_id
    except MlflowException as error:
        if client.tracking_uri == MLFLOW.url:
            raise MLFLOW.unusable(str(error).partition("\n")[0]) from None
        raise LdkpError(
            f"MLflow at {without_credentials(client.tracking_uri)} does not answer, or refuses "
            f"({error.error_code}). Check MLFLOW_TRACKING_URI and its login, or unset it to track "
            "locally."
        ) from error


def pages(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """All the results of one of the client's searches."""
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page


def page(client: MlflowClient, path: str) -> str:
    """Where a browser finds a page of the store: for a local one, where `ldkp up` will show it."""
    uri = os.environ.get("MLFLOW_UI_URL") or client.tracking_uri
    server = without_credentials(uri).rstrip("/") if uri.startswith("http") else Addresses().mlflow
    # Without this, MLflow opens its view for LLM traces.
    return f"{server}/#/{path}{'&' if '?' in path else '?'}workflowType=machine_learning"
