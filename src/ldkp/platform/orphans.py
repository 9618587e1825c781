"""Closing the runs of processes that were killed before they could do so."""

import socket
from contextlib import suppress
from uuid import UUID

import psutil
from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from ldkp.tracking.runs import Tracker

FLOW_RUN, HOST, PROCESS = "prefect.flow_run_id", "ldkp.host", "ldkp.process"
_KILLED = "Its process was killed."
_RUNNING = "attributes.status = 'RUNNING'"


def process_tags(process: psutil.Process) -> dict[str, str]:
    return {HOST: socket.gethostname(), PROCESS: _identity(process)}


def close_orphans(tracker: Tracker) -> None:
    """Mark KILLED each open run whose process is gone, or whose flow run has ended."""
    with get_client(sync_client=True) as prefect:
        for run in tracker.find(_RUNNING, f"tags.`{PROCESS}` LIKE '%'"):
            tags = run.data.tags
            over = tags[HOST] == socket.gethostname() and not _is_alive(tags[PROCESS])
            # The flow run may belong to another server.
            with suppress(ObjectNotFound):
                flow_run = prefect.read_flow_run(UUID(tags[FLOW_RUN]))
                if flow_run.state and flow_run.state.is_final():
                    over = True
                elif over:
                    prefect.set_flow_run_state(flow_run.id, Crashed(message=_KILLED), force=True)
            if over:
                # It may have ended by itself since the search.
                close_runs_of(tracker, UUID(tags[FLOW_RUN]))


def close_runs_of(tracker: Tracker, flow_run: UUID) -> None:
    for run in tracker.find(_RUNNING, f"tags.`{FLOW_RUN}` = '{flow_run}'"):
        tracker.call(tracker.client.set_terminated, run.info.run_id, "KILLED")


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
