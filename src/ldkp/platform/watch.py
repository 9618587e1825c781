"""A flow run's watch on itself: its signs of life, and its end when it is told to stop.

It does not rely on the worker, which may be dead while the run lives.
"""

import json
import logging
import os
import select
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import count
from typing import Any
from uuid import UUID

import psutil
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import CancelledRun, ObjectNotFound, TerminationSignal
from prefect.states import Cancelled, Running

from ldkp.methods.checkpoints import superseded
from ldkp.platform.connection import Connection, patience
from ldkp.platform.summary import Summary
from ldkp.settings.root import PoolSettings
from ldkp.stages import pool
from ldkp.stages.outages import Outbox
from ldkp.stages.repeating import repeating
from ldkp.tracking.runs import Run

log = logging.getLogger(__name__)

# The tag of a sent run begins so, and ends in the sender's MLflow run id.
SENT_BY = "mlflow-parent:"
# The tag of a sent run whose work was sent again.
REPLACED = "replaced"
# These travel as labels, so two workers need share nothing but the server.
HEARTBEAT, RESULT = "ldkp.heartbeat", "ldkp.result"
BEAT_SECONDS = 3
# After this, a cancelled run that is stuck in some library's code is ended by force.
GRACE_SECONDS = 15
_current: ContextVar["Watch | None"] = ContextVar("watch", default=None)


def current_watch() -> "Watch | None":
    """None on a Dask worker."""
    return _current.get()


def is_cancelled(run: FlowRun) -> bool:
    return bool(run.state and (run.state.is_cancelling() or run.state.is_cancelled()))


def sender_of(client: SyncPrefectClient, run: FlowRun) -> UUID | None:
    """The flow run that sent another one, unless it has been deleted."""
    with suppress(ObjectNotFound):
        return run.parent_task_run_id and client.read_task_run(run.parent_task_run_id).flow_run_id
    return None


class Watch:
    def __init__(self, run: FlowRun) -> None:
        self.run, self.prefect = run, Connection()
        self.outbox = Outbox("Prefect", patience)
        self.patience, self.summary = PoolSettings(), Summary()
        # Set when the run must end early, for whatever reason.
        self.stopping = threading.Event()
        self.replaced = False
        # Why it was cancelled, if it was.
        self.cancelled: str | None = None
        # What is left to do before a process that is stuck is ended.
        self.last_acts: list[Callable[[], object]] = []
        self.open_runs: list[Run] = []
        self._labels: dict[str, Any] = {}
        self._beats, self._beating = count(), threading.Lock()
        self._interrupts = False

    @property
    def sent_by(self) -> str | None:
        """The MLflow run of the flow that sent this one. Empty if it has none."""
        tags = (tag.removeprefix(SENT_BY) for tag in self.run.tags if tag.startswith(SENT_BY))
        return next(tags, None)

    @cached_property
    def sender(self) -> UUID | None:
        if self.sent_by is None:
            return None
        return self.prefect.ask(lambda client: sender_of(client, self.run))

    @property
    def outage_seconds(self) -> float:
        """A command does not keep its user waiting, and a stopped run has no time to."""
        waits = self.run.deployment_id and not self.stopping.is_set()
        return self.patience.outage_seconds if waits else 0

    def is_wanted(self) -> bool:
        """Asks now. During an outage nobody can have cancelled the run."""
        with suppress(Exception):
            self.prefect.ask(self._look)
        return not self.stopping.is_set()

    def hand_back(self, result: Any) -> None:
        """Give a flow's JSON result to its sender, if it has one."""
        if self.sent_by is not None:
            self._labels[RESULT] = json.dumps(result)
            self.outbox.send("the result", lambda: self.prefect.ask(self._beat))

    def cancel(self, reason: str) -> None:
        if self.cancelled is None:
            self.cancelled = reason
            if self.run.deployment_id:
                deadline = threading.Timer(GRACE_SECONDS, self._end_by_force)
                deadline.daemon = True
                deadline.start()
        self._stop()

    def check_in(self) -> None:
        self.prefect.ask(self._look)
        self.prefect.ask(self._beat)

    def _beat(self, client: SyncPrefectClient) -> None:
        # The server rewrites all labels at once, so a beat beside the result could undo it.
        with self._beating:
            labels = self._labels | {HEARTBEAT: next(self._beats)}
            client.update_flow_run_labels(self.run.id, labels)

    def _look(self, client: SyncPrefectClient) -> None:
        own = client.read_flow_run(self.run.id)
        if is_cancelled(own):
            self.cancel("The run was cancelled.")
        elif REPLACED in own.tags:
            self.replaced = True
            superseded.set()
            self._stop()
        elif own.state and own.state.is_crashed() and self._is_at_work():
            alive: Any = Running(message="It was taken for dead, and is at work.")
            client.set_flow_run_state(own.id, alive, force=True)
            for run in list(self.open_runs):
                run.reopen()
        with suppress(ObjectNotFound):
            if self.sender and is_cancelled(client.read_flow_run(self.sender)):
                self.cancel("The run that sent this one was cancelled.")

    def _is_at_work(self) -> bool:
        return self._interrupts and not self.stopping.is_set()

    def _stop(self) -> None:
        interrupts = self._is_at_work()
        self.stopping.set()
        if interrupts:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Only the first SIGTERM interrupts. A second would cut the last checkpoint short."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        prefects: Any = signal.getsignal(signal.SIGTERM)

        def interrupt(number: int, frame: Any) -> None:
            if self._interrupts:
                self._interrupts = False
                self.stopping.set()
                prefects(number, frame)

        signal.signal(signal.SIGTERM, interrupt)
        self._interrupts = True
        try:
            yield
        finally:
            self._interrupts = False
            # A worker's own process has nothing left to do but report its end.
            if not (self.run.deployment_id and self.stopping.is_set()):
                signal.signal(signal.SIGTERM, prefects)

    def _end_by_force(self) -> None:
        def report() -> None:
            ended: Any = Cancelled(message=self.cancelled)
            self.prefect.ask(lambda client: client.set_flow_run_state(self.run.id, ended, True))

        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        acts = [threading.Thread(target=act, daemon=True) for act in (report, *self.last_acts)]
        for act in acts:
            act.start()
        for act in acts:
            act.join(BEAT_SECONDS / len(acts))
        os._exit(1)


@cache
def _outlive_worker() -> None:
    """A run prints to its worker, and Prefect's console ends the process at a broken pipe."""

    def discard_once_unread(stream: int) -> None:
        pipe = select.poll()
        pipe.register(stream, select.POLLERR)
        pipe.poll()
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    for stream in (1, 2):
        threading.Thread(target=discard_once_unread, args=[stream], daemon=True).start()


@contextmanager
def watched() -> Iterator[Watch]:
    """The body of a flow. However it is cancelled, it ends in `CancelledRun`."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    watch = Watch(context.flow_run)
    if watch.run.deployment_id:
        _outlive_worker()
    with ExitStack() as stack:
        stack.callback(_current.reset, _current.set(watch))
        stack.enter_context(repeating(BEAT_SECONDS, watch.check_in))
        stack.enter_context(watch.interruptible())
        try:
            try:
                yield watch
            finally:
                if watch.stopping.is_set():
                    pool.stop()
                watch.outbox.close(watch.outage_seconds)
        except BaseException as error:
            # A worker says "cancel" by the same signal as a machine that is going down.
            if not watch.stopping.is_set() or watch.is_wanted():
                raise
            if watch.cancelled:
                raise CancelledRun(watch.cancelled) from None
            # A library may have wrapped the interruption in an error of its own.
            raise TerminationSignal(signal.SIGTERM) from error
