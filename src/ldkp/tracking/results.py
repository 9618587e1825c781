"""What a corpus, a training, a prediction and its scores leave in their runs."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from pydantic_core import to_jsonable_python

from ldkp.corpora.corpus import Corpus
from ldkp.corpora.preparation import open_prepared
from ldkp.experiment.plan import Pass
from ldkp.experiment.steps import Scored
from ldkp.methods.checkpoints import CURVES, Checkpoints, read_curves
from ldkp.methods.models import Model
from ldkp.methods.prediction import Predictor
from ldkp.methods.table import find_method
from ldkp.methods.training import run_training
from ldkp.readers.predictions import PREDICTIONS
from ldkp.settings.loading import flatten
from ldkp.settings.root import Settings
from ldkp.stages import Output, Stage, Workspace, read_manifest
from ldkp.stages.store import Store
from ldkp.tracking.faults import patience
from ldkp.tracking.registry import register_model
from ldkp.tracking.runs import Run, Tracker

log = logging.getLogger(__name__)

TRAINING, _FORCE = "ldkp.training", "ldkp.force"


def log_card(run: Run, corpus: Output) -> None:
    for name in (read_manifest(corpus.location) or {})["files"]:
        if name.endswith((".md", ".png", "statistics.json", "review.csv")):
            run.log_files(corpus.path(name), "card")


def log_predictions(run: Run, work: Pass, outputs: Sequence[Output]) -> None:
    counts = {
        f"{system.label}/{name}": value
        for system, output in zip(work.systems, outputs, strict=True)
        for name, value in output.counts.items()
    }
    reused = str(all(output.reused for output in outputs)).lower()
    run.log(counts, tags={"ldkp.reused": reused, "corpus": work.corpus.name})


def log_scores(run: Run, scored: Scored, settings: Settings) -> None:
    """Every method logs the same names, so that they line up."""
    row = scored.predicted
    train = open_prepared(row.train) if row.train else None
    labels = {
        "method": row.method,
        "corpus": scored.corpus.name,
        "size": size_tag(train),
        "engine": settings.engine if find_method(row.method).reference else "ldkp",
        "protocol": settings.protocol,
    }
    chosen: Any = to_jsonable_python(Predictor(row.method).chosen(settings), fallback=str)
    params = (row.params or flatten({"prediction": chosen})) | labels
    tags = labels | {"ldkp.output": row.predictions, "ldkp.reused": str(row.reused).lower()}
    # MLflow's plots start with the metric that was logged first.
    metrics = sorted(scored.result.metrics.items(), key=lambda item: item[0] != "all/f1_at_5")
    run.log(dict(metrics), params, tags | _revisions(scored.corpus, train))
    run.log_corpora({"test": scored.corpus, "training": train})
    run.log_files(scored.result.output.path(), "scores")
    run.log_files(scored.predictions.path(PREDICTIONS))


def size_tag(train: Corpus | None) -> str:
    """The name of its size if it is all of such a set, or else its number of papers."""
    return "none" if train is None else train.origin.size or str(len(train))


def _revisions(*corpora: Corpus | None) -> dict[str, str]:
    found = (corpus.origin.revisions for corpus in corpora if corpus)
    return {f"revision/{name}": commit for each in found for name, commit in each.items()}


def training_tags(stage: Stage, train: Corpus, store: Store) -> dict[str, str]:
    tags = {TRAINING: stage.key, "method": stage.inputs["method"]}
    tags |= {_FORCE: store.force} if store.force else {}
    return tags | {"corpus": train.name, "size": size_tag(train)} | _revisions(train)


def interrupted_run(tracker: Tracker, stage: Stage, store: Store) -> Any:
    """The run of an earlier attempt at this training, if that left a checkpoint."""
    if store.finished(stage) or not Checkpoints(store, stage.key).exist():
        return None
    forced = f" AND tags.`{_FORCE}` = '{store.force}'" if store.force else ""
    attempts = tracker.find(f"tags.`{TRAINING}` = '{stage.key}'{forced}")
    ended_early = attempts and attempts[0].info.status in ("KILLED", "FAILED")
    return attempts[0] if ended_early else None


def train_with_curves(run: Run, stage: Stage, workspace: Workspace) -> Model:
    """Log the curves as they are drawn or, if the model is reused, those that it kept."""
    finished = workspace.store.finished(stage)
    with nullcontext() if finished else run.system_metrics():
        model = run_training(stage, workspace, lambda point, step: run.log_curves({step: point}))
    if curves := read_curves(model.output.path(CURVES)):
        run.fill_curves(curves)
    return model


def register(run: Run, model: Model, is_wanted: Callable[[], bool]) -> None:
    """`is_wanted` is asked after the upload, during which the run may have been cancelled."""
    client, name, folder = run.tracker.client, f"ldkp-{model.method}", model.path

    def upload(id: str) -> None:
        try:
            uri = register_model(client, id, folder, name, is_wanted)
        except Exception as error:
            if not patience(error):
                log.warning(
                    f"train {model.method}: the model is saved, but not registered. "
                    "The same run again registers it without training."
                )
            raise
        if uri:
            client.set_tag(id, "ldkp.model", uri)
            log.info(f"train {model.method}: registered as {uri}")

    run.call("the model", upload)
