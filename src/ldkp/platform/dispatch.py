"""Sending a flow to the `gpu` pool, and waiting for it."""

import json
import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State, WorkerStatus
from prefect.deployments import run_deployment
from prefect.exceptions import CancelledRun, ObjectNotFound
from prefect.futures import PrefectFuture
from prefect.states import Cancelled, Cancelling, Crashed
from pydantic_core import to_jsonable_python

from ldkp.errors import LdkpError, final
from ldkp.experiment.steps import Experiment
from ldkp.experiment.systems import System
from ldkp.platform.connection import is_outage
from ldkp.platform.orphans import close_runs_of
from ldkp.platform.watch import HEARTBEAT, REPLACED, RESULT, SENT_BY, Watch, sender_of
from ldkp.stages import digest
from ldkp.stages.outages import outlast
from ldkp.tracking.runs import Run

log = logging.getLogger(__name__)
T = TypeVar("T")

POOL = "gpu"
POLL_SECONDS = 1
REMINDER_SECONDS = 60
# How long a sent run has to end by itself, once it is cancelled.
CANCEL_SECONDS = 12
# The tag of a sent run begins so, and ends in a digest of what it was asked.
_WORK = "work:"
TRIAL = "trial:"
_SILENT = "it fell silent"
_UNFINISHED = {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}
# These start a run at once. Any other kind of pool may have a queue of its own.
_PROMPT_POOLS = ("process", "docker")


class Dispatcher:
    """Runs flows on the pool, until it is stopped."""

    def __init__(self, experiment: Experiment, parent: Run, watch: Watch) -> None:
        self._experiment, self._parent, self._watch = experiment, parent, watch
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
        """Cancel all that was sent and has not ended, unless this machine is just going down."""
        self._stopped.set()
        for task in self._tasks:
            task.wait()

    def run(self, flow: str, system: System, **parameters: Any) -> Any:
        """The flow's result. A run whose worker dies is started again."""
        name, configuration = f"{flow} {system.title}", self._experiment.plan.configuration
        store = self._experiment.workspace.store
        form = configuration.overrides | system.changes | {"store": store.location}
        parameters |= {"profile": configuration.profile, "settings": form}
        parameters = to_jsonable_python(parameters | {"force": configuration.force})
        work = _WORK + digest([flow, parameters, store.force, self._experiment.plan.trial])
        with final():
            for _ in range(self._patience.attempts):
                id = self._adopt(name, work) or self._start(flow, name, parameters, work)
                try:
                    child = self._follow(id)
                except BaseException:
                    self._leave(id)
                    raise
                state = cast(State[Any], child.state)
                if state.is_completed() and RESULT in child.labels:
                    return json.loads(str(child.labels[RESULT]))
                close_runs_of(self._parent.tracker, id)
                if state.is_cancelled() and self._ask(partial(self._is_anothers, id=id)):
                    continue
                if state.is_cancelled():
                    self._watch.cancel(reason := f"{name} was cancelled")
                    raise CancelledRun(reason)
                if state.is_failed():
                    break
                self._give_up(child)
                log.warning(f"{name}: its worker died ({state.message})")
        raise LdkpError(f"{name} failed on the {POOL} pool: {state.message}")

    def _ask(self, call: Callable[[SyncPrefectClient], T]) -> T:
        return self._outlast(lambda: self._watch.prefect.ask(call))

    def _outlast(self, call: Callable[[], T]) -> T:
        seconds = self._patience.outage_seconds
        return outlast(call, "Prefect does not answer", seconds, is_outage, self._pause)

    def _pause(self, seconds: float) -> None:
        if self._stopped.wait(seconds) or self._watch.stopping.is_set():
            raise CancelledRun("the run is stopping")

    def _adopt(self, name: str, work: str) -> UUID | None:
        """A run that is at the same work already. A second one would share its checkpoints."""
        same = FlowRunFilter.model_validate({"tags": {"all_": [work]}, "state": _UNFINISHED})
        runs = self._ask(lambda client: client.read_flow_runs(flow_run_filter=same))
        for run in (run for run in runs if REPLACED not in run.tags):
            log.info(f"{name}: another run sent this, and it is still at work")
            return run.id
        return None

    def _is_anothers(self, client: SyncPrefectClient, id: UUID) -> bool:
        """Whether another run sent it, and did not die."""
        sender = sender_of(client, client.read_flow_run(id))
        state = sender and sender != self._watch.run.id and client.read_flow_run(sender).state
        return bool(state and not state.is_crashed())

    def _start(self, flow: str, name: str, parameters: Any, work: str) -> UUID:
        address = f"ldkp-{flow}/{flow}"
        try:
            deployment = self._ask(lambda client: client.read_deployment_by_name(address))
        except ObjectNotFound:
            raise LdkpError(
                f"the deployment {address} is missing. Run `prefect deploy --all`."
            ) from None
        self._watch.is_wanted()
        self._pause(0)
        # If only the answer is lost, the next try gets the same run.
        once, trial = uuid.uuid4().hex, self._experiment.plan.trial
        started = self._outlast(
            lambda: run_deployment(
                deployment.id,
                parameters=parameters,
                tags=[SENT_BY + (self._parent.id or ""), work, *[TRIAL + trial] * bool(trial)],
                flow_run_name=name,
                idempotency_key=once,
                timeout=0,
            )
        )
        log.info(f"{name}: sent to the {deployment.work_pool_name} pool")
        return cast(FlowRun, started).id

    def _follow(self, id: UUID) -> FlowRun:
        patience, sign, silence, reminded = self._patience, None, 0.0, (0.0, True)
        while True:
            self._pause(POLL_SECONDS)
            child, hold_up = self._ask(lambda client: _look(client, id))
            state, now = cast(State[Any], child.state), time.monotonic()
            if state.is_final():
                return child
            latest = (state.type, child.labels.get(HEARTBEAT), hold_up)
            # Counted in polls that were answered, so that an outage is nobody's silence.
            silence = 0 if latest != sign or hold_up == "queue" else silence + POLL_SECONDS
            sign = latest
            if silence > (patience.wait_seconds if hold_up else patience.silence_seconds):
                if hold_up == "no worker":
                    raise LdkpError(_no_worker(child))
                self._give_up(child)
            manned = hold_up != "no worker"
            reminded = reminded if reminded[0] else (now, True)
            if hold_up and (now - reminded[0] > REMINDER_SECONDS or manned < reminded[1]):
                queued = f"{child.name} is waiting for the {child.work_pool_name} pool."
                log.warning(f"{queued} {state.message or ''}" if manned else _no_worker(child))
                reminded = now, manned

    def _give_up(self, child: FlowRun) -> None:
        """If the run is alive after all, the tag makes it stop."""
        state, tags = cast(State[Any], child.state), list({*child.tags, REPLACED})
        self._ask(lambda client: client.update_flow_run(child.id, tags=tags))
        if not state.is_final():
            end: Any = Cancelled if state.is_cancelling() else Crashed
            self._ask(
                lambda client: client.set_flow_run_state(child.id, end(message=_SILENT), True)
            )

    def _leave(self, id: UUID) -> None:
        """A sent run outlives a sender that is interrupted, but not one that fails."""
        watch = self._watch
        if watch.is_wanted() or watch.cancelled:
            with suppress(Exception):
                if not watch.prefect.ask(partial(self._is_anothers, id=id)):
                    watch.prefect.ask(lambda client: _cancel(client, id))
                    close_runs_of(self._parent.tracker, id)


def _look(client: SyncPrefectClient, id: UUID) -> tuple[FlowRun, str]:
    """A run, and what it waits for if it has not started."""
    run = client.read_flow_run(id)
    state, pool = cast(State[Any], run.state), run.work_pool_name or POOL
    if state.is_pending():
        # A Kubernetes job waits for its node as long as it must.
        queues = run.infrastructure_pid and client.read_work_pool(pool).type not in _PROMPT_POOLS
        return run, "queue" if queues else "start"
    if state.is_scheduled():
        statuses = {worker.status for worker in client.read_workers_for_work_pool(pool)}
        return run, "queue" if WorkerStatus.ONLINE in statuses else "no worker"
    return run, ""


def _no_worker(run: FlowRun) -> str:
    pool = run.work_pool_name
    return (
        f"the {pool} pool has no live worker. Start one: `ldkp worker --pool {pool}`. For Docker "
        "and Kubernetes, see deployments/README.md."
    )


def _cancel(client: SyncPrefectClient, id: UUID) -> None:
    """By way of Cancelling, on which a worker removes what it has started."""
    reason, deadline = "The run that sent this one has ended.", time.monotonic() + CANCEL_SECONDS
    while (state := client.read_flow_run(id).state) and not state.is_final():
        if time.monotonic() > deadline:
            client.set_flow_run_state(id, Cancelled(message=reason), force=True)
        elif state.is_cancelling():
            time.sleep(POLL_SECONDS / 2)
        else:
            client.set_flow_run_state(id, Cancelling(message=reason))
