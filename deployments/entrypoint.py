"""The image's entry point. It runs a command, and passes SIGTERM on to a flow run's own process.

`prefect flow-run execute` would kill the flow at once, or queue it again while it is still saving.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from uuid import UUID

import psutil

from ldkp.environment import tidy_environment


def reschedule(id: UUID, executor: psutil.Popen) -> bool:
    """Queue a run that was cut short, but only once it has ended, so that two are never at work.

    A run that another one sent is left alone: the sender sees it crash, and sends it again.
    """
    # These take seconds to load, which the run spends on its checkpoint.
    from prefect import get_client
    from prefect.states import AwaitingRetry

    executor.wait()
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(id)
        state = run.state
        cut_short = state and (state.is_crashed() or state.is_running() or state.is_pending())
        if run.parent_task_run_id or not cut_short:
            return False
        client.set_flow_run_state(id, AwaitingRetry(message="Its container was stopped."))
    return True


def supervise(command: list[str], run: UUID) -> int:
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    executor = psutil.Popen(command)
    while executor.poll() is None and not signals:
        time.sleep(0.2)
    if signals:
        with suppress(psutil.NoSuchProcess):
            for process in executor.children() or [executor]:
                process.terminate()
        if reschedule(run, executor):
            # A worker would take any other status for a crash of the run that is now queued.
            return 0
    status = executor.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    # Prefect calls its server, perhaps through a proxy, before it imports ldkp.
    tidy_environment()
    if run := os.environ.get("PREFECT__FLOW_RUN_ID"):
        sys.exit(supervise(sys.argv[1:], UUID(run)))
    os.execvp(sys.argv[1], sys.argv[1:])
