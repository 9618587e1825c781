"""Registering the pools and deployments of `prefect.yaml` on the local server."""

import pkgutil
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import WorkerStatus
from prefect.workers.process import ProcessWorker

# How many flow runs each pool takes at once. One training fills a GPU.
POOLS = {"cpu": None, "gpu": 1}


def _project() -> dict[str, Any]:
    return yaml.safe_load((files("ldkp") / "prefect.yaml").read_bytes())


def definitions() -> list[dict[str, Any]]:
    return _project()["deployments"]


def flows() -> list[Any]:
    """The flow of each definition."""
    return [pkgutil.resolve_name(definition["entrypoint"]) for definition in definitions()]


def deploy(folder: Path) -> None:
    """Runs start in `folder`, so a relative path in a form means what it does in the terminal."""
    template = ProcessWorker.get_default_base_job_template()
    template["variables"]["properties"]["working_dir"]["default"] = str(folder)
    with get_client(sync_client=True) as client:
        for name in POOLS:
            pool = WorkPoolCreate(name=name, type="process", base_job_template=template)
            client.create_work_pool(pool, overwrite=True)
        for definition, flow in zip(definitions(), flows(), strict=True):
            client.create_deployment(
                client.create_flow(flow),
                definition["name"],
                description=flow.description,
                entrypoint=definition["entrypoint"],
                work_pool_name=definition["work_pool"]["name"],
                parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
                enforce_parameter_schema=True,
                pull_steps=_project()["pull"],
            )


def is_online(pool: str, worker: str) -> bool:
    with get_client(sync_client=True) as client:
        workers = client.read_workers_for_work_pool(pool)
    return any(each.name == worker and each.status == WorkerStatus.ONLINE for each in workers)
