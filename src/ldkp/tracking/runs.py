"""One MLflow run, addressed by its id. Work goes on if the tracking server goes away."""

import json
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from ldkp.corpora.corpus import Corpus
from ldkp.stages import Output
from ldkp.tracking.migration import migrate_once
from ldkp.tracking.store import experiment_id, tracking_client, ui_address

log = logging.getLogger(__name__)
T = TypeVar("T")

PARENT = "mlflow.parentRunId"
# How long a lost server is left alone before it is tried again.
RETRY_SECONDS = 60


@dataclass
class Tracker:
    """The connection that a flow and its tasks share."""

    client: MlflowClient
    experiment: str
    lost_at: float | None = None
    lost_anything: bool = False

    @classmethod
    def connect(cls) -> "Tracker":
        client = tracking_client()
        experiment = experiment_id(client)
        migrate_once(client, experiment)
        return cls(client, experiment)

    def call(self, action: Callable[..., T], *arguments: Any, **named: Any) -> T | None:
        """Make a call, or skip it while the server is lost. Results are on disk by then."""
        if self.lost_at is not None and time.monotonic() - self.lost_at < RETRY_SECONDS:
            return None
        try:
            result = action(*arguments, **named)
        except MlflowException as error:
            if error.get_http_status_code() < 500:
                raise
            # Failing to connect is an OSError. Any other fault costs only this one call.
            lost = isinstance(error.__context__, OSError)
            fault = "does not answer" if lost else f"failed in {action.__name__}"
            log.warning(f"MLflow {fault}. Work goes on, and the next run will log it.")
            self.lost_at, self.lost_anything = time.monotonic() if lost else None, True
            return None
        self.lost_at = None
        return result

    def find(self, *conditions: str) -> list[Any]:
        """The runs that meet MLflow search conditions, newest first."""
        return self.call(self.client.search_runs, [self.experiment], " and ".join(conditions)) or []

    def start(self, name: str, tags: Mapping[str, str]) -> "Run":
        run = self.call(self.client.create_run, self.experiment, tags=dict(tags), run_name=name)
        return Run(self, run.info.run_id if run else None)

    def reopen(self, id: str, tags: Mapping[str, str]) -> "Run":
        run = Run(self, id, reopened=True)
        run.log(tags=tags)
        self.call(self.client.update_run, id, status="RUNNING")
        return run


@dataclass
class Run:
    tracker: Tracker = field(repr=False)
    # None if the server was lost when the run began.
    id: str | None
    reopened: bool = False

    @property
    def url(self) -> str:
        experiment = f"{ui_address(self.tracker.client)}/#/experiments/{self.tracker.experiment}"
        return f"{experiment}/runs/{self.id or ''}"

    def call(self, action: Callable[..., T], *arguments: Any, **named: Any) -> T | None:
        """Call `action(run id, ...)`."""
        return self.tracker.call(action, self.id, *arguments, **named) if self.id else None

    def log(
        self,
        metrics: Mapping[str, float] = {},
        params: Mapping[str, Any] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        self.call(
            self.tracker.client.log_batch,
            _points({0: metrics}),
            # MLflow refuses a changed parameter, and a resumed run keeps those it began with.
            [] if self.reopened else [Param(key, str(value)) for key, value in params.items()],
            [RunTag(key, value) for key, value in tags.items()],
        )

    def log_curves(self, curves: Mapping[int, Mapping[str, float]]) -> None:
        if curves:
            self.call(self.tracker.client.log_batch, _points(curves))

    def log_corpora(self, corpora: Mapping[str, Corpus | None]) -> None:
        """Record the data as the run's inputs, each under its role."""
        inputs = [
            DatasetInput(_dataset(corpus), [InputTag("mlflow.data.context", role)])
            for role, corpus in corpora.items()
            if corpus
        ]
        self.call(self.tracker.client.log_inputs, inputs)

    def log_files(self, path: Path, folder: str | None = None) -> None:
        """Log a file, or the content of a folder."""
        client = self.tracker.client
        self.call(client.log_artifacts if path.is_dir() else client.log_artifact, str(path), folder)

    def log_output(self, output: Output) -> None:
        """Log a stage's counts and its place, whether it ran now or earlier."""
        tags = {"ldkp.output": output.location, "ldkp.fingerprint": output.fingerprint}
        tags["ldkp.reused"] = str(output.reused).lower()
        self.log({"seconds": output.seconds, **output.counts}, tags=tags)

    def end(self, status: str) -> None:
        if self.id:
            # Always worth a try: the run would otherwise stay open.
            self.tracker.lost_at = None
        self.call(self.tracker.client.set_terminated, status)

    @contextmanager
    def system_metrics(self) -> Iterator[None]:
        from mlflow.system_metrics.system_metrics_monitor import SystemMetricsMonitor

        uri = self.tracker.client.tracking_uri
        monitor = self.call(SystemMetricsMonitor, 5, resume_logging=self.reopened, tracking_uri=uri)
        if monitor:
            monitor.start()
        try:
            yield
        finally:
            if monitor:
                self.tracker.call(monitor.finish)


def _points(curves: Mapping[int, Mapping[str, float]]) -> list[Metric]:
    now = int(time.time() * 1000)
    return [
        Metric(re.sub(r"[^\w ./-]", "_", name), float(value), now, step)
        for step, metrics in curves.items()
        for name, value in metrics.items()
    ]


def _dataset(corpus: Corpus) -> Dataset:
    source = json.dumps({"uri": corpus.output.location})
    profile = json.dumps({"num_rows": len(corpus)})
    return Dataset(corpus.name, corpus.fingerprint, "local", source, profile=profile)
