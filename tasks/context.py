"""What each flow works within: its settings, its workspace and its MLflow run."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import psutil
from prefect.artifacts import create_link_artifact
from prefect.runtime import deployment, flow_run

from ldkp.settings.form import SettingsForm, from_form, to_form
from ldkp.settings.loading import flatten
from ldkp.settings.root import Settings
from ldkp.stages.outputs import Output
from ldkp.tasks.addresses import without_credentials
from ldkp.tasks.checks import ProfileChoice, choose_profile, resolve_settings
from ldkp.tasks.display import show_logs
from ldkp.tasks.handover import heartbeat, sender
from ldkp.tasks.tracking.orphans import FLOW_RUN, close_orphans, process_tags
from ldkp.tasks.tracking.provenance import code_tags
from ldkp.tasks.tracking.runs import PARENT, Run, Tracker
from ldkp.tasks.workspace import FlowWorkspace

log = logging.getLogger(__name__)

_METHOD_SETTINGS = {"longformer": "neural.", "ranker": "ranker."}
_current: ContextVar["FlowContext | None"] = ContextVar("flow context", default=None)


@dataclass
class FlowContext:
    stage: str
    name: str
    profile: ProfileChoice
    overrides: dict[str, Any]
    settings: Settings
    workspace: FlowWorkspace
    tracker: Tracker
    # Whether neural work goes to the `gpu` pool.
    deployed: bool
    parent: "FlowContext | None"
    resources: ExitStack
    flow_run: str = field(default_factory=lambda: flow_run.id)
    tags: dict[str, str] = field(default_factory=dict)
    # Logged when the flow ends.
    counts: dict[str, float] = field(default_factory=dict)
    # An earlier MLflow run to go on in.
    resumes: str | None = None

    @property
    def root(self) -> "FlowContext":
        return self.parent.root if self.parent else self

    def passed_on(self) -> dict[str, Any]:
        """The `profile` and `settings` parameters of a subflow, wherever it runs."""
        overrides = self.overrides | {"store": self.workspace.store}
        return {"profile": self.profile, "settings": to_form(overrides)}

    def varied(self, changes: dict[str, Any]) -> "FlowContext":
        """The same flow and run under other settings."""
        varied = copy(self)
        varied.overrides, varied.settings = resolve_settings(self.profile, self.overrides | changes)
        return varied

    @cached_property
    def run(self) -> Run:
        """The flow's MLflow run, which begins at first use."""
        tags = self.run_tags(self.stage, self._parent_run()) | self.tags
        tracker = self.tracker
        run = tracker.reopen(self.resumes, tags) if self.resumes else tracker.start(self.name, tags)
        self.resources.enter_context(run.ending())
        run.log(params=self.params(self.tags.get("method")))
        create_link_artifact(run.url, "Open this run in MLflow", "mlflow-run", "The MLflow run")
        return run

    def params(self, method: str | None = None) -> dict[str, Any]:
        """The settings that bear on a method, or else on this flow: all, for the outermost."""
        if method:
            groups = [_METHOD_SETTINGS.get(method, f"classical.{method}.")]
        elif self.parent:
            groups = ["corpus."] if self.stage in ("map", "tag", "split") else []
        else:
            groups = [""]
        return {
            key: value
            for key, value in flatten(self.settings.model_dump(mode="json")).items()
            if "." not in key or key.startswith(("limit.", *groups))
            # Under `auto`, the worker that runs the encoder chooses its settings.
            if not (self.profile == "auto" and key.startswith("neural."))
        }

    def run_tags(self, stage: str, parent: str | None) -> dict[str, str]:
        link = without_credentials(flow_run.ui_url or "")
        return {
            **code_tags(),
            **process_tags(psutil.Process()),
            **({PARENT: parent} if parent else {}),
            "ldkp.stage": stage,
            "profile": self.profile,
            "engine": self.settings.engine,
            FLOW_RUN: flow_run.id,
            "prefect.url": link,
            "mlflow.note.content": f"[Open this run in Prefect]({link})",
        }

    def record(self, output: Output) -> str:
        """Log a stage's counts, whether it ran now or earlier, and give its location."""
        tags = {"ldkp.output": output.location, "ldkp.fingerprint": output.fingerprint}
        tags["ldkp.reused"] = str(output.reused).lower()
        self.run.log({"seconds": output.seconds, **output.counts}, tags=tags)
        log.info(f"{self.name}: {'reused' if output.reused else 'done'}")
        return output.location

    def _parent_run(self) -> str | None:
        return self.root.run.id if self.parent else sender() or None


@contextmanager
def flow_context(
    stage: str,
    name: str,
    profile: ProfileChoice,
    form: SettingsForm,
    *,
    sample: bool = False,
    encoder: bool = False,
    deferred: bool = False,
) -> Iterator[FlowContext]:
    """The body of a flow. Its MLflow run ends as the body does.

    `sample` and `encoder` say whether the input is the bundled sample, and whether an encoder
    runs in this very flow: they settle the profile `auto`. A `deferred` MLflow run begins at
    its first use.
    """
    show_logs()
    parent = _current.get()
    overrides = from_form(form)
    profile = choose_profile(profile, overrides, sample, encoder)
    overrides, settings = resolve_settings(profile, overrides)
    with ExitStack() as resources:
        if parent:
            tracker, workspace, deployed = parent.tracker, parent.workspace, parent.deployed
        else:
            tracker, workspace = Tracker.connect(), FlowWorkspace(settings, resources)
            deployed = deployment.id is not None
            close_orphans(tracker)
        shared = (workspace, tracker, deployed, parent, resources)
        context = FlowContext(stage, name, profile, overrides, settings, *shared)
        resources.callback(_current.reset, _current.set(context))
        if not parent and sender() is not None:
            resources.enter_context(heartbeat())
        try:
            if not deferred:
                context.run  # noqa: B018
            yield context
            context.run.log(context.counts)
        except Exception as error:
            context.run.log(tags={"ldkp.error": str(error)[:2000]})
            raise
