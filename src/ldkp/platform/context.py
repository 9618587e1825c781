"""What a flow's tasks work within: its experiment, its MLflow runs and its pool."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import psutil
from prefect.artifacts import create_link_artifact
from prefect.exceptions import CancelledRun
from prefect.runtime import deployment, flow_run

from ldkp.experiment.plan import Plan
from ldkp.experiment.steps import Experiment
from ldkp.platform.dispatch import Dispatcher, heartbeat, sender
from ldkp.platform.orphans import FLOW_RUN, close_orphans, process_tags
from ldkp.platform.shards import TaskWorkspace
from ldkp.stages import Output
from ldkp.stages.sources import without_credentials
from ldkp.tracking.provenance import code_tags
from ldkp.tracking.runs import PARENT, Run, Tracker

log = logging.getLogger(__name__)
Values = Mapping[str, Any]

# The flows that compare methods. Deployed, they send their encoders' work to the `gpu` pool.
_SENDERS = ("pipeline", "benchmark", "sweep")
# The step that a flow of another name consists of.
_STEPS = {"batch": "predict"}
_current: ContextVar["FlowContext"] = ContextVar("flow context")


def current() -> "FlowContext":
    # Not the variable's own `get`: a task that names it could not be pickled for Dask.
    return _current.get()


class FlowContext:
    def __init__(self, stage: str, plan: Plan, resources: ExitStack) -> None:
        sends = stage in _SENDERS and deployment.id is not None
        self.stage, self.plan = stage, plan if sends else plan.on_this_machine()
        self.workspace = TaskWorkspace(self.plan.settings, resources)
        self.experiment = Experiment(self.plan, self.workspace)
        self.tracker = Tracker.connect()
        close_orphans(self.tracker)
        # Logged when the flow ends.
        self.counts: dict[str, float] = {}
        # The scores that have their runs, which a retried task must not log again.
        self.logged: set[tuple[str, str]] = set()
        self._resources = resources
        self._run: Run | None = None
        self.pool = Dispatcher(self.experiment, self.run) if sends else None

    @property
    def run(self) -> Run:
        """The flow's own MLflow run, which begins at first use."""
        return self._run or self._begin(self.plan.configuration.values(None), {}, None)

    @contextmanager
    def step(
        self, stage: str, name: str, params: Values, resumes: str | None = None, **tags: str
    ) -> Iterator[Run]:
        """A step's MLflow run: a child of the flow's, or the flow's own if that is this one step.

        `resumes` is an earlier run to go on in.
        """
        if stage == _STEPS.get(self.stage, self.stage):
            yield self._run or self._begin(params, tags, resumes)
        else:
            with self._open(stage, name, self.run.id, tags, resumes) as run:
                store = {"store": without_credentials(self.workspace.store)}
                run.log(params={**params, **store} if "store" in params else params)
                yield run

    def _begin(self, params: Values, tags: Values, resumes: str | None) -> Run:
        opened = self._open(self.stage, self.plan.name, sender(), tags, resumes)
        run = self._run = self._resources.enter_context(opened)
        run.log(params=params)
        create_link_artifact(run.url, "Open this run in MLflow", "mlflow-run", "The MLflow run")
        return run

    @contextmanager
    def _open(
        self, stage: str, name: str, parent: str | None, tags: Values, resumes: str | None
    ) -> Iterator[Run]:
        """A run that ends as the block ends: FINISHED, FAILED, or KILLED by a signal."""
        link = without_credentials(flow_run.ui_url or "")
        tags = {
            **code_tags(),
            **process_tags(psutil.Process()),
            **({PARENT: parent} if parent else {}),
            "ldkp.stage": stage,
            "profile": self.plan.configuration.profile,
            "engine": self.plan.settings.engine,
            FLOW_RUN: flow_run.id,
            "prefect.url": link,
            "mlflow.note.content": f"[Open this run in Prefect]({link})",
            **tags,
        }
        run = self.tracker.reopen(resumes, tags) if resumes else self.tracker.start(name, tags)
        status = "KILLED"
        try:
            yield run
            status = "FINISHED"
        except Exception as error:
            status = "KILLED" if isinstance(error, CancelledRun) else "FAILED"
            run.log(tags={"ldkp.error": str(error)[:2000]})
            raise
        finally:
            run.end(status)


@contextmanager
def tracked(stage: str, plan: Plan) -> Iterator[None]:
    """The body of a flow. Its MLflow run ends as the body does."""
    with ExitStack() as resources:
        context = FlowContext(stage, plan, resources)
        resources.callback(_current.reset, _current.set(context))
        if sender() is not None:
            resources.enter_context(heartbeat())
        # A training may go on in an earlier run, which only its task can tell.
        if stage != "train":
            context.run  # noqa: B018
        try:
            yield
        finally:
            if context.pool:
                context.pool.stop()
            context.run.log(context.counts)


def record(run: Run, name: str, output: Output) -> Output:
    run.log_output(output)
    log.info(f"{name}: {'reused' if output.reused else 'done'}")
    return output
