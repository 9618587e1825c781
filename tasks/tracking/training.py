"""Training one model within an MLflow run."""

import logging
import re

from ldkp.corpus.prepared import Corpus
from ldkp.extractors.checkpoints import CURVES, Checkpoints, read_curves
from ldkp.extractors.models import Model
from ldkp.extractors.protocol import TrainingData
from ldkp.extractors.training import run_training
from ldkp.stages.stage import Stage
from ldkp.stages.store import finished
from ldkp.tasks.context import FlowContext
from ldkp.tasks.tracking.registry import register_model

log = logging.getLogger(__name__)

TRAINING = "ldkp.training"


def size_tag(train: Corpus | None) -> str:
    """The size that the corpus's name gives, or else its number of papers."""
    if train is None:
        return "none"
    named = re.search(r"\b(small|medium|large)\b", train.name)
    return named[1] if named else str(len(train))


def train_and_log(context: FlowContext, stage: Stage, data: TrainingData) -> Model:
    """Run the stage, in the MLflow run of an interrupted attempt if that left a checkpoint."""
    store, method = context.workspace.store, stage.inputs["method"]
    context.tags |= {TRAINING: stage.key, "method": method}
    context.tags |= {"corpus": data.train.name, "size": size_tag(data.train)}
    reused = finished(stage, store) is not None
    if not reused and Checkpoints(store, stage.key).exist():
        attempts = context.tracker.find(f"tags.`{TRAINING}` = '{stage.key}'")
        if attempts and attempts[0].info.status in ("KILLED", "FAILED"):
            context.resumes = attempts[0].info.run_id
    run = context.run
    run.log_corpora({"training": data.train, "validation": data.validation})
    if reused:
        model = run_training(stage, context.workspace)
        run.log_curves(read_curves(model.output.path(CURVES)))
    else:
        with run.system_metrics():
            model = run_training(
                stage, context.workspace, lambda metrics, step: run.log_curves({step: metrics})
            )
    context.record(model.output)
    client = context.tracker.client
    if uri := run.call(lambda id: register_model(client, id, model.path, f"ldkp-{method}")):
        run.log(tags={"ldkp.model": uri})
        log.info(f"{context.name}: registered as {uri}")
    return model
