"""Sending a flow to the `gpu` pool: the sender's side, and the sent one's.

Signs of life and the result travel as labels, so the two workers share nothing but the server.
"""

import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, TypeVar, cast
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, State, WorkerStatus
from prefect.deployments import run_deployment
from prefect.exceptions import CancelledRun, ObjectNotFound
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.states import Cancelled, Cancelling, Crashed
from pydantic_core import to_jsonable_python

from ldkp.errors import LdkpError, final
from ldkp.experiment.steps import Experiment
from ldkp.experiment.systems import System
from ldkp.platform.forms import to_form
from ldkp.platform.orphans import close_runs_of
from ldkp.tracking.runs import Run

log = logging.getLogger(__name__)

POOL = "gpu"
POLL_SECONDS = 1
REMINDER_SECONDS = 60
_ENDED = "the run that sent this work has ended"
T = TypeVar("T")
# The tag of a sent run begins so, and ends in the sender's MLflow run id.
SENT_BY = "mlflow-parent:"
HEARTBEAT, RESULT = "ldkp.heartbeat", "ldkp.result"
BEAT_SECONDS = 3


class Dispatcher:
    """Runs flows on the pool, until it is stopped."""

    def __init__(self, experiment: Experiment, parent: Run) -> None:
        self._experiment, self._parent = experiment, parent
        self._patience = experiment.plan.settings.pool
        self._stopped = threading.Event()
        self._tasks: list[PrefectFuture[Any]] = []

    def watch(self, task: PrefectFuture[Any]) -> PrefectFuture[Any]:
        """Note a task that calls `run` in a thread of its own."""
        self._tasks.append(task)
        return task

    def wait(self) -> None:
        """Wait for those tasks in their order, so that the first cause of a failure is raised."""
        for task in self._tasks:
            task.result()

    def stop(self) -> None:
        """Cancel every flow run that was sent and has not ended."""
        self._stopped.set()
        for task in self._tasks:
            task.wait()

    def run(self, flow: str, system: System, **parameters: Any) -> Any:
        """The flow's result. A run whose worker dies is started again."""
        name, configuration = f"{flow} {system.title}", self._experiment.plan.configuration
        store = {"store": self._experiment.workspace.store}
        form = to_form(configuration.overrides | system.changes | store)
        parameters |= {"profile": configuration.profile, "settings": form}
        with final(), get_client(sync_client=True) as client:
            for _ in range(self._patience.attempts):
                child = self._start(client, flow, name, parameters)
                try:
                    child = self._watch(client, child.id)
                except BaseException:
                    _cancel(client, child.id)
                    raise
                state = cast(State[Any], child.state)
                if state.is_completed():
                    return json.loads(str(child.labels[RESULT]))
                close_runs_of(self._parent.tracker, child.id)
                if state.is_cancelled():
                    raise CancelledRun(f"{name} was cancelled")
                if not state.is_crashed():
                    break
                log.warning(f"{name}: its worker died ({state.message})")
        raise LdkpError(f"{name} failed on the {POOL} pool: {state.message}")

    def _start(self, client: SyncPrefectClient, flow: str, name: str, parameters: Any) -> FlowRun:
        if self._stopped.is_set():
            raise CancelledRun(_ENDED)
        address = f"ldkp-{flow}/{flow}"
        try:
            deployment = client.read_deployment_by_name(address)
        except ObjectNotFound:
            raise LdkpError(
                f"the deployment {address} is missing. Run `prefect deploy --all`."
            ) from None
        log.info(f"{name}: sent to the {deployment.work_pool_name} pool")
        started = run_deployment(
            deployment.id,
            parameters=to_jsonable_python(parameters),
            tags=[SENT_BY + (self._parent.id or "")],
            flow_run_name=name,
            timeout=0,
        )
        return cast(FlowRun, started)

    def _watch(self, client: SyncPrefectClient, id: UUID) -> FlowRun:
        patience, sign, warned = self._patience, None, False
        seen = reminded = time.monotonic()
        while not self._stopped.wait(POLL_SECONDS):
            child, now = client.read_flow_run(id), time.monotonic()
            state = cast(State[Any], child.state)
            if state.is_final():
                return child
            latest = (state.type, child.labels.get(HEARTBEAT))
            manned = not state.is_scheduled() or _has_worker(client, child)
            # A run may queue for as long as the pool has a worker.
            if latest != sign or (state.is_scheduled() and manned):
                sign, seen = latest, now
            # A pending run may be pulling its image.
            starting = state.is_scheduled() or state.is_pending()
            if now - seen > (patience.wait_seconds if starting else patience.silence_seconds):
                if not manned:
                    raise LdkpError(_no_worker(child))
                end = Cancelled if state.is_cancelling() else Crashed
                client.set_flow_run_state(id, end(message="it fell silent"), force=True)
            if starting and now - reminded > (REMINDER_SECONDS if manned or warned else 0):
                queued = f"{child.name} is waiting for the {child.work_pool_name} pool."
                log.warning(queued if manned else _no_worker(child))
                reminded, warned = now, warned or not manned
        raise CancelledRun(_ENDED)


def _no_worker(run: FlowRun) -> str:
    pool = run.work_pool_name
    return f"the {pool} pool has no live worker. Start one: `prefect worker start --pool {pool}`."


def _has_worker(client: SyncPrefectClient, run: FlowRun) -> bool:
    workers = client.read_workers_for_work_pool(run.work_pool_name or POOL)
    return any(worker.status == WorkerStatus.ONLINE for worker in workers)


def _cancel(client: SyncPrefectClient, id: UUID) -> None:
    state = client.read_flow_run(id).state
    if state and not state.is_final():
        # Only a worker turns Cancelling into Cancelled, and a queued run has none.
        client.set_flow_run_state(id, Cancelled() if state.is_scheduled() else Cancelling())


def sender() -> str | None:
    tags = [tag for tag in flow_run.tags if tag.startswith(SENT_BY)]
    return tags[0].removeprefix(SENT_BY) if tags else None


@contextmanager
def heartbeat() -> Iterator[None]:
    ended, id = threading.Event(), UUID(flow_run.id)

    def beat() -> None:
        with get_client(sync_client=True) as client:
            for number in count():
                with suppress(httpx.HTTPError):
                    client.update_flow_run_labels(id, {HEARTBEAT: number})
                if ended.wait(BEAT_SECONDS):
                    return

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        # A late beat would write back the labels as they were before the result.
        thread.join()


def hand_back(result: T) -> T:
    """Return a flow's JSON result, to its sender too if it has one. Call it after the heartbeat."""
    if sender() is not None:
        labels: dict[str, Any] = {RESULT: json.dumps(result)}
        with get_client(sync_client=True) as client:
            client.update_flow_run_labels(UUID(flow_run.id), labels)
    return result
