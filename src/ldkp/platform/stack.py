"""The local stack of `ldkp up`: both servers, the deployments, and a worker for each pool."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from filelock import Timeout

from ldkp.errors import LdkpError
from ldkp.platform import servers
from ldkp.platform.interrupts import interrupts_held
from ldkp.platform.servers import Service
from ldkp.tracking.addresses import Addresses, announce, live_addresses, up_lock
from ldkp.tracking.database import MLFLOW, PREFECT
from ldkp.tracking.login import log_in_to_mlflow


@contextmanager
def local_stack(
    prefect_port: int, mlflow_port: int, pools: Sequence[str], password: bool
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
        if prefect_port and prefect_port == mlflow_port:
            raise LdkpError("Prefect and MLflow need a port each")
        prefect = stack.enter_context(_listen(prefect_port, "prefect"))
        mlflow = stack.enter_context(_listen(mlflow_port, "mlflow"))
        addresses = Addresses(servers.address_of(prefect), servers.address_of(mlflow))
        services = _start_servers(stack, prefect, mlflow, password)
        services += _start_workers(stack, addresses, pools)
        announce(addresses)
        stack.callback(announce, None)
        yield addresses, services


def _listen(port: int, server: str) -> socket.socket:
    try:
        return servers.listen(port)
    except (OSError, OverflowError) as error:
        raise LdkpError(
            f"port {port} is taken, or not allowed ({getattr(error, 'strerror', error)}). Stop the "
            f"program that has it, or choose another with --{server}-port."
        ) from None


def _start_servers(
    stack: ExitStack, prefect_socket: socket.socket, mlflow_socket: socket.socket, password: bool
) -> list[Service]:
    # The stack is this home folder's own, whatever servers the environment names.
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ.update(PREFECT_HOME=str(PREFECT.folder))
    prefect = stack.enter_context(servers.prefect_server(prefect_socket, False, password))
    address = servers.address_of(prefect_socket)
    servers.use_prefect(address, address)
    with interrupts_held():
        from ldkp.platform.connection import Connection
        from ldkp.platform.deploying import deploy, flows
        from ldkp.platform.orphans import close_orphans
        from ldkp.tracking.runs import Tracker

        tracker = Tracker.connect()
    mlflow = stack.enter_context(servers.mlflow_server(mlflow_socket, MLFLOW.url, password))
    with interrupts_held():
        flows()
    prefect.wait()
    with interrupts_held():
        Connection().ask(lambda client: close_orphans(tracker, client, silence=None))
        deploy(Path.cwd())
    mlflow.wait()
    return [prefect, mlflow]


def _start_workers(stack: ExitStack, addresses: Addresses, pools: Sequence[str]) -> list[Service]:
    from ldkp.platform.deploying import is_online

    log_in_to_mlflow()
    env = {"MLFLOW_TRACKING_URI": addresses.mlflow, "PREFECT_WORKER_QUERY_SECONDS": "2"}
    workers = []
    for pool in pools:
        name = f"{pool}-worker-{os.getpid()}"
        arguments = ["ldkp", "worker", "--pool", pool, "--name", name]
        ready = interrupts_held()(partial(is_online, pool, name))
        grace = servers.WORKER_GRACE_SECONDS
        service = servers.service(f"{pool} worker", arguments, env, ready, grace=grace)
        workers.append(stack.enter_context(service))
    for worker in workers:
        stack.callback(worker.end)
        worker.wait()
    return workers
