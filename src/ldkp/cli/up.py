"""Start Prefect and MLflow on loopback, register the deployments, and run their workers."""

import argparse
import logging
import signal
import time
from contextlib import suppress

from ldkp.files import home
from ldkp.tracking.addresses import MLFLOW_PORT, PREFECT_PORT

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, port in (("prefect", PREFECT_PORT), ("mlflow", MLFLOW_PORT)):
        parser.add_argument(
            f"--{name}-port", metavar="PORT", type=int, default=port, help=f"default: {port}"
        )
    parser.add_argument(
        "--workers",
        metavar="POOL",
        nargs="*",
        choices=("cpu", "gpu"),
        default=["cpu", "gpu"],
        help="the pools that get a worker here (default: cpu gpu)",
    )
    parser.add_argument(
        "--no-password",
        action="store_true",
        help="let every user of this machine in, and so run code as you",
    )


def run(arguments: argparse.Namespace) -> None:
    from ldkp.platform.servers import quiet_prefect
    from ldkp.platform.stack import local_stack
    from ldkp.tracking.login import login

    quiet_prefect()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    log.info(f"Starting the servers. Their state and logs are under {home()}.")
    password = not arguments.no_password
    stack = local_stack(arguments.prefect_port, arguments.mlflow_port, arguments.workers, password)
    with stack as (addresses, services), suppress(KeyboardInterrupt):
        lines = [f"Prefect  {addresses.prefect}", f"MLflow   {addresses.mlflow}"]
        print("\n".join(lines + ([f"Login    {login()}"] if password else [])), flush=True)
        if password:
            log.info("Prefect asks for the whole login, and MLflow for its two halves.")
        log.info(f"To see the runs: {addresses.mlflow}/#/experiments?workflowType=machine_learning")
        log.info("To start a run: Deployments, pipeline, Run. Ctrl-C stops everything.")
        while True:
            for service in services:
                service.check()
            time.sleep(1)
