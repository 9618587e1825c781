"""Closing the runs of processes that were killed before they could do so."""

import os
import socket
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import psutil
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from ldkp.platform.watch import BEAT_SECONDS, HEARTBEAT, is_cancelled
from ldkp.stages import digest
from ldkp.tracking.runs import Tracker

FLOW_RUN, HOST = "prefect.flow_run_id", "ldkp.host"
# MLflow's pages do not show tags that begin so.
PROCESS, _SPACE = "mlflow.ldkp.process", "mlflow.ldkp.process_space"
_RUNNING = "attributes.status = 'RUNNING'"


def process_tags(process: psutil.Process) -> dict[str, str]:
    return {HOST: socket.gethostname(), _SPACE: _process_space(), PROCESS: _identity(process)}


def close_orphans(tracker: Tracker, prefect: SyncPrefectClient, silence: float | None) -> None:
    """Mark KILLED each open run whose flow run has ended, or is dead.

    Dead is a process that is gone or, given a number of seconds, one that is silent so long.
    """
    runs = tracker.find(_RUNNING, f"tags.`{HOST}` LIKE '%'")
    silent: list[FlowRun] = []
    for id, tags in {run.data.tags[FLOW_RUN]: run.data.tags for run in runs}.items():
        is_gone = tags.get(_SPACE) == _process_space() and not _is_alive(tags[PROCESS])
        try:
            run = prefect.read_flow_run(UUID(id))
        except ObjectNotFound:
            # It may belong to another server.
            if is_gone:
                close_runs_of(tracker, UUID(id))
            continue
        if is_gone or (run.state and run.state.is_final()):
            _bury(tracker, prefect, run, "Its process was killed.")
        elif silence and _silent_for(prefect, run) > silence:
            silent.append(run)
    # After an outage every run looks silent, until its next beat.
    time.sleep(3 * BEAT_SECONDS * bool(silent))
    for run in silent:
        if prefect.read_flow_run(run.id).updated == run.updated:
            _bury(tracker, prefect, run, "It fell silent.")


def close_runs_of(tracker: Tracker, flow_run: UUID) -> None:
    def close() -> None:
        for run in tracker.search(_RUNNING, f"tags.`{FLOW_RUN}` = '{flow_run}'"):
            tracker.client.set_terminated(run.info.run_id, "KILLED")

    tracker.outbox.send("a run's state", close)


def _bury(tracker: Tracker, prefect: SyncPrefectClient, run: FlowRun, cause: str) -> None:
    # One that is scheduled or pending is about to be run again.
    if run.state and (run.state.is_running() or run.state.is_cancelling()):
        end: Any = Cancelled if is_cancelled(run) else Crashed
        prefect.set_flow_run_state(run.id, end(message=cause))
    close_runs_of(tracker, run.id)


def _silent_for(prefect: SyncPrefectClient, run: FlowRun) -> float:
    if HEARTBEAT not in run.labels or not run.updated:
        return 0
    # By the server's clock, which set `updated`.
    now = parsedate_to_datetime(prefect.hello().headers["date"])
    return (now - run.updated).total_seconds()


def _process_space() -> str:
    """Where a process id means the same. Containers on a host's network share its name."""
    place: list[Any] = [socket.gethostname(), os.getuid()]
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return digest([*place, boot, Path("/proc/self/ns/pid").stat().st_ino])
    return digest([*place, psutil.boot_time()])


def _identity(process: psutil.Process) -> str:
    # Process ids are reused. The start is counted from boot, which a reset clock cannot move.
    return f"{process.pid} {process.create_time() - psutil.boot_time():.0f}"


def _is_alive(identity: str) -> bool:
    try:
        process = psutil.Process(int(identity.split()[0]))
        started = int(_identity(process).split()[1])
        return process.status() != "zombie" and abs(started - int(identity.split()[1])) <= 2
    except psutil.NoSuchProcess:
        return False
