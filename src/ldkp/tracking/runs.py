"""One MLflow run, addressed by its id. Work goes on while the tracking server is away."""

import json
import logging
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from ldkp.corpora.corpus import Corpus
from ldkp.stages import Output
from ldkp.stages.outages import Outbox
from ldkp.stages.repeating import repeating
from ldkp.tracking.faults import patience
from ldkp.tracking.migration import migrate_once
from ldkp.tracking.store import experiment_id, page, tracking_client

log = logging.getLogger(__name__)

PARENT = "mlflow.parentRunId"
# A write costs as much as a step of a small model, so quick steps are logged together.
CURVE_SECONDS = 2
SYSTEM_SECONDS = 5


@dataclass
class Tracker:
    """The connection that a flow and its tasks share. What it writes goes through its outbox."""

    client: MlflowClient
    experiment: str
    outbox: Outbox = field(default_factory=lambda: Outbox("MLflow", patience))

    @classmethod
    def connect(cls) -> "Tracker":
        client = tracking_client()
        experiment = experiment_id(client)
        migrate_once(client, experiment)
        return cls(client, experiment)

    def find(self, *conditions: str) -> list[Any]:
        """The runs that meet MLflow search conditions, newest first. None during an outage."""
        try:
            return self.search(*conditions)
        except MlflowException as error:
            if not patience(error):
                raise
            return []

    def lacks(self, run_id: str) -> bool:
        """Whether the store says that it has no such run."""
        try:
            self.client.get_run(run_id)
        except MlflowException as error:
            return error.error_code == "RESOURCE_DOES_NOT_EXIST"
        return False

    def search(self, *conditions: str) -> list[Any]:
        return self.client.search_runs([self.experiment], " and ".join(conditions))

    def start(self, name: str, tags: Mapping[str, str], parent: "Run | None" = None) -> "Run":
        run = Run(self, None)

        def create() -> None:
            own = {**tags, PARENT: parent.id} if parent and parent.id else dict(tags)
            run.id = self.client.create_run(self.experiment, run.began, own, name).info.run_id

        self.outbox.send(f"the run {name}", create)
        return run

    def reopen(self, earlier: Any, tags: Mapping[str, str], parent: "Run | None" = None) -> "Run":
        """Go on in a run that a search found."""
        run = Run(self, earlier.info.run_id, earlier.info.start_time, reopened=True)
        run.log(tags={**tags, PARENT: parent.id} if parent and parent.id else tags)
        run.reopen()
        return run


@dataclass(eq=False)
class Run:
    tracker: Tracker = field(repr=False)
    # None until the server has created it.
    id: str | None
    began: int = field(default_factory=lambda: _now())
    reopened: bool = False
    _unsent: list[Metric] = field(default_factory=list, init=False, repr=False)
    _sent_at: float = field(default=-math.inf, init=False, repr=False)

    @property
    def url(self) -> str:
        return page(self.tracker.client, f"experiments/{self.tracker.experiment}/runs/{self.id}")

    def call(self, what: str, action: Callable[..., object], *arguments: Any) -> None:
        """Call `action(run id, ...)`, now or after an outage."""
        self.tracker.outbox.send(what, lambda: self.id and action(self.id, *arguments))

    def log(
        self,
        metrics: Mapping[str, float] = {},
        params: Mapping[str, Any] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        self.call(
            "a run's figures",
            self.tracker.client.log_batch,
            points({0: metrics}),
            # MLflow refuses a changed parameter, and a resumed run keeps those it began with.
            [] if self.reopened else [Param(key, str(value)) for key, value in params.items()],
            [RunTag(key, value) for key, value in tags.items()],
        )

    def log_curves(self, curves: Mapping[int, Mapping[str, float]]) -> None:
        self._unsent += points(curves)
        if time.monotonic() - self._sent_at >= CURVE_SECONDS:
            self._post_curves()

    def fill_curves(self, curves: Mapping[int, Mapping[str, float]]) -> None:
        """Add the points that an earlier attempt drew and never delivered."""
        client, drawn = self.tracker.client, points(curves)

        def fill(id: str) -> None:
            histories = (client.get_metric_history(id, key) for key in {p.key for p in drawn})
            have = {(point.key, point.step) for history in histories for point in history}
            client.log_batch(id, [point for point in drawn if (point.key, point.step) not in have])

        self._post_curves()
        self.call("the curves", fill)

    def _post_curves(self) -> None:
        unsent, self._unsent, self._sent_at = self._unsent, [], time.monotonic()
        self._post(unsent)

    def _post(self, batch: list[Metric]) -> None:
        """In the background, so that a GPU never waits for the server."""
        if batch:
            log_batch = self.tracker.client.log_batch
            self.tracker.outbox.post("the curves", lambda: self.id and log_batch(self.id, batch))

    def log_corpora(self, corpora: Mapping[str, Corpus | None]) -> None:
        """Record the data as the run's inputs, each under its role."""
        inputs = [
            DatasetInput(_dataset(corpus), [InputTag("mlflow.data.context", role)])
            for role, corpus in corpora.items()
            if corpus
        ]
        self.call("a run's corpora", self.tracker.client.log_inputs, inputs)

    def log_files(self, path: Path, folder: str | None = None) -> None:
        """Log a file, or the content of a folder. It must stay until the flow ends."""
        client = self.tracker.client
        upload = client.log_artifacts if path.is_dir() else client.log_artifact
        self.call("a run's files", upload, str(path), folder)

    def log_text(self, name: str, text: str) -> None:
        self.call(name, self.tracker.client.log_text, text, name)

    def log_output(self, output: Output) -> None:
        """Log a stage's counts and its place, whether it ran now or earlier."""
        tags = {"ldkp.output": output.location, "ldkp.fingerprint": output.fingerprint}
        tags["ldkp.reused"] = str(output.reused).lower()
        self.log({"seconds": output.seconds, **output.counts}, tags=tags)

    def reopen(self) -> None:
        self.call("a run's state", self.tracker.client.update_run, "RUNNING")

    def end(self, status: str) -> None:
        self._post_curves()
        self.call("a run's state", self.tracker.client.set_terminated, status, _now())

    @contextmanager
    def system_metrics(self) -> Iterator[None]:
        """The use of cores, memory and GPUs. MLflow's own loop would end at the first outage."""
        try:
            from mlflow.system_metrics.system_metrics_monitor import SystemMetricsMonitor

            uri = self.tracker.client.tracking_uri
            gauges = SystemMetricsMonitor(self.id, SYSTEM_SECONDS, tracking_uri=uri)
            seconds = gauges.sampling_interval
        except Exception as error:  # it is no public part of MLflow
            log.warning(f"This MLflow gives no system metrics ({error!r}).")
            seconds = None

        def sample() -> None:
            gauges.collect_metrics()
            readings = {f"system/{name}": n for name, n in gauges.aggregate_metrics().items()}
            for gauge in gauges.monitors:
                gauge.clear_metrics()
            # By the clock, so that a resumed run's steps follow those that it has.
            step = int((_now() - self.began) / 1000 / seconds)
            self._post(points({step: readings}))

        with repeating(seconds, sample) if seconds else nullcontext():
            yield


def _now() -> int:
    return int(time.time() * 1000)


def points(curves: Mapping[int, Mapping[str, float]], **links: str | None) -> list[Metric]:
    now = _now()
    return [
        Metric(re.sub(r"[^\w ./-]", "_", name), float(value), now, step, **links)
        for step, metrics in curves.items()
        for name, value in metrics.items()
    ]


def _dataset(corpus: Corpus) -> Dataset:
    source = json.dumps({"uri": corpus.output.location})
    profile = json.dumps({"num_rows": len(corpus)})
    return Dataset(corpus.name, corpus.fingerprint, "local", source, profile=profile)
