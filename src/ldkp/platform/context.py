"""What a flow's tasks work within: its experiment, its MLflow runs and its pool."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import httpx
import psutil
from prefect.exceptions import CancelledRun
from prefect.runtime import flow_run

from ldkp.errors import LdkpError
from ldkp.experiment.omissions import tell
from ldkp.experiment.plan import Plan
from ldkp.experiment.steps import Experiment
from ldkp.platform.dispatch import TRIAL, Dispatcher
from ldkp.platform.display import show_markdown
from ldkp.platform.orphans import FLOW_RUN, close_orphans, close_runs_of, process_tags
from ldkp.platform.shards import TaskWorkspace
from ldkp.platform.summary import Kind, left_out
from ldkp.platform.watch import Watch, current_watch
from ldkp.stages import Output
from ldkp.stages.outages import outlast
from ldkp.stages.repeating import repeating
from ldkp.stages.sources import without_credentials
from ldkp.tracking.faults import patience
from ldkp.tracking.provenance import code_tags
from ldkp.tracking.runs import Run, Tracker
from ldkp.tracking.store import tracking_uri

log = logging.getLogger(__name__)
Values = Mapping[str, Any]

# The flows that compare methods. Deployed, they send their encoders' work to the `gpu` pool.
_SENDERS = ("pipeline", "benchmark", "sweep")
_BUILT: dict[str, Kind] = {"map": "matches", "tag": "tagged papers", "split": "corpus"}
_current: ContextVar["FlowContext"] = ContextVar("flow context")


def current() -> "FlowContext":
    # Not the variable's own `get`: a task that names it could not be pickled for Dask.
    return _current.get()


def is_sent() -> bool:
    """Whether another flow sent this one to a pool."""
    return bool((watch := current_watch()) and watch.sent_by is not None)


class FlowContext:
    def __init__(self, stage: str, plan: Plan, watch: Watch, resources: ExitStack) -> None:
        sends = stage in _SENDERS and watch.run.deployment_id is not None
        self.stage, self.plan, self.watch = stage, plan if sends else plan.on_this_machine(), watch
        watch.patience = plan.settings.pool
        # Only its sender knows that a sent training is a trial.
        for tag in watch.run.tags:
            if tag.startswith(TRIAL):
                self.plan = replace(self.plan, trial=tag.removeprefix(TRIAL))
        # Work that is sent to a pool, perhaps more than once, is a part of the sender's run.
        force = str(watch.sender or watch.run.id) if plan.configuration.force else ""
        self.workspace = TaskWorkspace(self.plan.settings, force, watch.outage_seconds, resources)
        resources.enter_context(self.workspace.lease(plan.configuration.started))
        self.experiment = Experiment(self.plan, self.workspace)
        self.tracker = self._connect(resources)
        # Logged when the flow ends.
        self.counts: dict[str, float] = {}
        # The scores that have their runs, which a retried task must not log again.
        self.logged: set[tuple[str, str]] = set()
        # The settings that built each corpus, by its name, where they are known.
        self.builds: dict[str, Values] = {}
        # What the user named for each split, as tags.
        self.sources: dict[str, str] = {}
        self.url = without_credentials(flow_run.ui_url or "")
        self._resources = resources
        self._run: Run | None = None
        self.pool = Dispatcher(self.experiment, self.run, watch) if sends else None

    def _connect(self, resources: ExitStack) -> Tracker:
        watch, is_rerun = self.watch, self.watch.run.run_count > 1
        # A run that someone has just started tells them at once.
        seconds = watch.outage_seconds if is_sent() or is_rerun else 0
        server = f"MLflow at {without_credentials(tracking_uri())}"
        tracker = outlast(
            Tracker.connect, f"{server} does not answer", seconds, lambda e: patience(e) > 0
        )
        if watch.sent_by and tracker.lacks(watch.sent_by):
            raise LdkpError(
                f"this worker logs to {server}, which is not its sender's. Give both workers the "
                "same MLFLOW_TRACKING_URI."
            )
        resources.callback(lambda: tracker.outbox.close(watch.outage_seconds))
        close_own = partial(close_runs_of, tracker, watch.run.id)
        watch.last_acts.append(close_own)
        if is_rerun:
            close_own()
        silence = watch.patience.silence_seconds

        def tidy() -> None:
            with suppress(httpx.HTTPError):
                if not watch.stopping.is_set():
                    watch.prefect.ask(lambda client: close_orphans(tracker, client, silence))

        tidy()
        if is_sent():
            # It may outlive its sender, whose end no one else would then record.
            resources.enter_context(repeating(silence / 4, tidy))
            resources.callback(tidy)
        return tracker

    @property
    def run(self) -> Run:
        """The flow's own MLflow run, which begins at first use."""
        return self._run or self._begin(self.plan.configuration.values(None), {}, None)

    @contextmanager
    def step(
        self, stage: str, name: str, params: Values, resumes: Any = None, **tags: str
    ) -> Iterator[Run]:
        """A step's MLflow run: a child of the flow's, or the flow's own if that is this one step.

        `resumes` is an earlier run to go on in.
        """
        if stage == self.stage:
            yield self._run or self._begin(params, tags, resumes)
        else:
            with self._open(stage, name, self.run, tags, resumes) as run:
                store = {"store": without_credentials(self.workspace.store.location)}
                run.log(params={**params, **store} if "store" in params else params)
                yield run

    def _begin(self, params: Values, tags: Values, resumes: Any) -> Run:
        sender = Run(self.tracker, self.watch.sent_by)
        opened = self._open(self.stage, self.plan.name, sender, tags, resumes)
        run = self._run = self._resources.enter_context(opened)
        run.log(params=params)
        link = "[Open this run in MLflow]({})".format
        run.call("a link", lambda _: show_markdown("mlflow-run", "The MLflow run", link(run.url)))
        return run

    @contextmanager
    def _open(
        self, stage: str, name: str, parent: Run, tags: Values, resumes: Any
    ) -> Iterator[Run]:
        """A run that ends as the block ends: FINISHED, FAILED, or KILLED by a signal."""
        tags = {
            **code_tags(),
            **process_tags(psutil.Process()),
            "ldkp.stage": stage,
            "profile": self.plan.configuration.profile,
            "engine": self.plan.settings.engine,
            FLOW_RUN: flow_run.id,
            "prefect.url": self.url,
            "mlflow.note.content": f"[Open this run in Prefect]({self.url})",
            **tags,
        }
        tracker = self.tracker
        run = (
            tracker.reopen(resumes, tags, parent) if resumes else tracker.start(name, tags, parent)
        )
        status = "KILLED"
        self.watch.open_runs.append(run)
        try:
            yield run
            status = "FINISHED"
        except Exception as error:
            # A library may have wrapped the interruption in an error of its own.
            stopped = isinstance(error, CancelledRun) or self.watch.stopping.is_set()
            status = "KILLED" if stopped else "FAILED"
            run.log(tags={"ldkp.error": str(error)[:2000]})
            raise
        finally:
            self.watch.open_runs.remove(run)
            # The run that replaced this one goes on in the same MLflow run.
            if not self.watch.replaced:
                run.end(status)


@contextmanager
def tracked(stage: str, plan: Plan) -> Iterator[None]:
    """The body of a flow. Its MLflow run ends as the body does."""
    watch = current_watch()
    assert watch
    with ExitStack() as resources:
        context = FlowContext(stage, plan, watch, resources)
        resources.callback(_current.reset, _current.set(context))
        # A training may go on in an earlier run, which only its task can tell.
        if stage != "train":
            context.run  # noqa: B018
        try:
            yield
        finally:
            if context.pool:
                context.pool.stop()
            context.run.log(context.counts, tags=context.sources)
            _report_omissions(context)
            if watch.run.deployment_id and watch.summary.line():
                log.info(watch.summary.line())
            link = context.run.url if context.run.id else None
            page = watch.summary.as_markdown(link, context.experiment.omissions)
            show_markdown("summary", "Start here: the result, the outputs and the next step", page)


def _report_omissions(context: FlowContext) -> None:
    omissions = context.experiment.omissions
    tell(omissions)
    context.run.log(
        {
            "left_out/unreadable": omissions.count("input"),
            "left_out/failed": omissions.count("method"),
        }
    )
    if not omissions:
        return
    omissions.announce()
    context.run.log(tags={"ldkp.left_out": omissions.summary()[:5000]})
    listing = json.dumps([asdict(each) for each in omissions.values()], indent=1)
    context.run.log_text("left-out.json", listing)
    show_markdown("left-out", "What this run left out", left_out(omissions))


def record(run: Run, name: str, output: Output) -> Output:
    run.log_output(output)
    if name in _BUILT:
        # Each of these steps carries on the counts of the one before.
        current().experiment.omissions.note_dropped("rows of the build's input", output.counts)
        current().watch.summary.note(_BUILT[name], output.location)
    log.info(f"{name}: {'reused' if output.reused else 'done'}")
    return output
