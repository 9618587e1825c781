"""Prefect's worker for a Kubernetes pool, which also deletes the waiting Jobs of cancelled runs.

`prefect worker start` leaves such a Job in the cluster, where it may yet claim a GPU machine.
"""

import argparse
import asyncio
from contextlib import suppress
from uuid import UUID

# Turns telemetry off, and lets loopback bypass a proxy, before Prefect is imported.
import ldkp.platform  # noqa: F401

# isort: split
from kubernetes_asyncio.client import BatchV1Api, V1Job
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.exceptions import ObjectNotFound
from prefect.logging import get_logger
from prefect.states import Cancelled
from prefect_kubernetes import KubernetesCredentials, KubernetesWorker
from prefect_kubernetes.settings import KubernetesSettings

log = get_logger("worker")

SWEEP_SECONDS = 4


async def waiting_jobs(cluster: BatchV1Api, pool: UUID) -> list[V1Job]:
    """Those whose Pod has not started. One that has, hears of a cancellation by itself."""
    query = {"label_selector": f"prefect.io/work-pool-id={pool}", "_request_timeout": 30}
    namespaces = KubernetesSettings().observer.namespaces
    listings = [await cluster.list_namespaced_job(each, **query) for each in namespaces]
    listings = listings or [await cluster.list_job_for_all_namespaces(**query)]
    return [
        job
        for listing in listings
        for job in listing.items
        if not (job.status.ready or job.status.succeeded or job.status.failed)
        and not job.metadata.deletion_timestamp
    ]


async def delete_if_cancelled(cluster: BatchV1Api, prefect: PrefectClient, job: V1Job) -> None:
    run, state = UUID(job.metadata.labels["prefect.io/flow-run-id"]), None
    # Nor does a deleted run need its Job.
    with suppress(ObjectNotFound):
        state = (await prefect.read_flow_run(run)).state
        if not (state and (state.is_cancelling() or state.is_cancelled())):
            return
    name, namespace = job.metadata.name, job.metadata.namespace
    await cluster.delete_namespaced_job(name, namespace, propagation_policy="Background")
    log.info(f"Deleted the Job {name}, whose run was cancelled")
    if state and state.is_cancelling():
        await prefect.set_flow_run_state(run, Cancelled(message="Its Job was deleted."), force=True)


async def sweep(pool: str) -> None:
    async with get_client() as prefect, KubernetesCredentials().get_client("batch") as cluster:
        for job in await waiting_jobs(cluster, (await prefect.read_work_pool(pool)).id):
            await delete_if_cancelled(cluster, prefect, job)


async def work(pool: str) -> None:
    worker = KubernetesWorker(pool, create_pool_if_not_found=False)
    working = asyncio.create_task(worker.start(printer=print))
    while not (await asyncio.wait([working], timeout=SWEEP_SECONDS))[0]:
        try:
            await sweep(pool)
        except Exception as error:  # either server may be away for a while
            log.warning(f"Could not look for the Jobs of cancelled runs: {error!r}")
    await working


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pool", required=True)
    with suppress(KeyboardInterrupt):
        asyncio.run(work(parser.parse_args().pool))
