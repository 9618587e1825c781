"""Prefect's worker for a process pool, made safe for runs that last hours.

Prefect's own kills its runs at once on SIGTERM, and also when it gives up on a server that is down.
"""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.logging import get_logger
from prefect.workers.process import ProcessWorker

from ldkp.errors import LdkpError
from ldkp.platform.connection import Connection, is_outage
from ldkp.platform.deploying import POOLS
from ldkp.platform.servers import WORKER_GRACE_SECONDS

log = get_logger("worker")


class PatientWorker(ProcessWorker):
    stopping = polling = cut_off = False

    @classmethod
    def __dispatch_key__(cls) -> str:
        # It serves process pools, but must not take the place of Prefect's own class.
        return "patient-process"

    async def get_and_submit_flow_runs(self) -> list[FlowRun]:
        self.polling = True
        try:
            with self._outlasting():
                return [] if self.stopping else await super().get_and_submit_flow_runs()
            return []
        finally:
            self.polling = False

    async def sync_with_backend(self) -> None:
        with self._outlasting():
            await super().sync_with_backend()

    @contextmanager
    def _outlasting(self) -> Iterator[None]:
        try:
            yield
            self.cut_off = False
        except Exception as error:
            if not (self.is_setup and is_outage(error)):
                raise
            if not self.cut_off:
                log.warning("Prefect does not answer. The worker and its runs go on.")
            self.cut_off = True

    async def stop_runs(self) -> None:
        """Take no more runs, signal each one once, and wait until their ends are reported."""
        self.stopping = True
        told: set[psutil.Process] = set()
        while self.is_setup and (self.limiter.borrowed_tokens or self.polling > self.cut_off):
            for run in set(psutil.Process().children()) - told:
                told.add(run)
                with suppress(psutil.NoSuchProcess):
                    run.terminate()
            await asyncio.sleep(0.2)


def work(pool: str, limit: int | None, name: str | None) -> None:
    """Until SIGTERM or Ctrl-C. One of ldkp's two pools is made if the server lacks it."""
    try:
        kind = Connection().ask(lambda client: client.read_work_pool(pool)).type
    except ObjectNotFound:
        if pool not in POOLS:
            raise LdkpError(f"there is no pool {pool!r}. ldkp's are cpu and gpu.") from None
        kind = PatientWorker.type
    if kind != PatientWorker.type:
        raise LdkpError(f"{pool} is a {kind} pool. deployments/README.md has its worker.")
    name = name or f"{pool}-worker-{socket.gethostname()}-{os.getpid()}"
    asyncio.run(_work(PatientWorker(pool, name=name, limit=limit or sys.maxsize)))


async def _work(worker: PatientWorker) -> None:
    working, ended = asyncio.create_task(worker.start(printer=log.info)), asyncio.Event()
    working.add_done_callback(lambda _: ended.set())
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, ended.set)
    await ended.wait()
    log.info("Stopping. A training saves its checkpoint first.")
    with suppress(TimeoutError):
        await asyncio.wait_for(worker.stop_runs(), WORKER_GRACE_SECONDS)
    working.cancel()
    with suppress(asyncio.CancelledError):
        await working
