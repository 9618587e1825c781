"""The local stack of `ldkp up`: both servers, the deployments, and a worker for each pool."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from filelock import Timeout

from ldkp.errors import LdkpError
from ldkp.platform import servers
from ldkp.platform.servers import LOOPBACK, Service
from ldkp.tracking.addresses import Addresses, announce, live_addresses, up_lock


@contextmanager
def local_stack(
    prefect_port: int, mlflow_port: int, pools: Sequence[str]
) -> Iterator[tuple[Addresses, list[Service]]]:
    """Start everything, with a worker for each of `pools`. A port of 0 means any free one."""
    with ExitStack() as stack:
        try:
            stack.enter_context(up_lock())
        except Timeout:
            where = live_addresses()
            raise LdkpError(
                "`ldkp up` is already running for this home folder"
                + (f": Prefect is at {where.prefect}, MLflow at {where.mlflow}" if where else "")
            ) from None
        announce(None)
        ports = _claim(prefect_port, "prefect"), _claim(mlflow_port, "mlflow")
        if ports[0] == ports[1]:
            raise LdkpError("Prefect and MLflow need a port each")
        addresses = Addresses(*(f"http://{LOOPBACK}:{port}" for port in ports))
        services = _start_servers(stack, addresses, *ports)
        services += _start_workers(stack, addresses, pools)
        announce(addresses)
        stack.callback(announce, None)
        yield addresses, services


def _claim(port: int, server: str) -> int:
    try:
        return servers.claim_port(port)
    except (OSError, OverflowError) as error:
        raise LdkpError(
            f"port {port} is taken, or not allowed ({getattr(error, 'strerror', error)}). Stop the "
            f"program that has it, or choose another with --{server}-port."
        ) from None


def _start_servers(
    stack: ExitStack, addresses: Addresses, prefect_port: int, mlflow_port: int
) -> list[Service]:
    # The stack is this home folder's own, whatever servers the environment names.
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ.update(PREFECT_HOME=str(servers.prefect_home()))
    prefect = stack.enter_context(servers.prefect_server(prefect_port, embedded=False))
    servers.use_prefect(addresses.prefect, addresses.prefect)
    from ldkp.platform.deploying import deploy
    from ldkp.platform.orphans import close_orphans
    from ldkp.tracking.runs import Tracker
    from ldkp.tracking.store import local_uri

    tracker = Tracker.connect()
    mlflow = stack.enter_context(servers.mlflow_server(mlflow_port, local_uri()))
    prefect.wait()
    close_orphans(tracker)
    deploy(Path.cwd())
    mlflow.wait()
    return [prefect, mlflow]


def _start_workers(stack: ExitStack, addresses: Addresses, pools: Sequence[str]) -> list[Service]:
    from ldkp.platform.deploying import POOLS, is_online

    env = {"MLFLOW_TRACKING_URI": addresses.mlflow, "PREFECT_WORKER_QUERY_SECONDS": "2"}
    workers = []
    for pool in pools:
        name = f"{pool}-worker-{os.getpid()}"
        arguments = ["prefect", "worker", "start", "--pool", pool, "--name", name]
        arguments += ["--limit", str(POOLS[pool])] if POOLS[pool] else []
        ready = partial(is_online, pool, name)
        workers.append(
            stack.enter_context(servers.service(f"{pool} worker", arguments, env, ready))
        )
    for worker in workers:
        stack.callback(worker.end)
        worker.wait()
    return workers
