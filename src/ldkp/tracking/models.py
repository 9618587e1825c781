"""What a training leaves in its run: its tags, its curves and its model."""

import logging
import re

from ldkp.corpora.corpus import Corpus
from ldkp.methods.checkpoints import CURVES, Checkpoints, read_curves
from ldkp.methods.models import Model
from ldkp.methods.training import run_training
from ldkp.stages import Stage, Workspace
from ldkp.stages.store import finished
from ldkp.tracking.registry import register_model
from ldkp.tracking.runs import Run, Tracker

log = logging.getLogger(__name__)

TRAINING = "ldkp.training"


def size_tag(train: Corpus | None) -> str:
    """The size that the corpus's name gives, or else its number of papers."""
    if train is None:
        return "none"
    named = re.search(r"\b(small|medium|large)\b", train.name)
    return named[1] if named else str(len(train))


def training_tags(stage: Stage, train: Corpus) -> dict[str, str]:
    tags = {TRAINING: stage.key, "method": stage.inputs["method"]}
    return tags | {"corpus": train.name, "size": size_tag(train)}


def interrupted_run(tracker: Tracker, stage: Stage, store: str) -> str | None:
    """The run of an earlier attempt at this training, if that left a checkpoint."""
    if finished(stage, store) or not Checkpoints(store, stage.key).exist():
        return None
    attempts = tracker.find(f"tags.`{TRAINING}` = '{stage.key}'")
    ended_early = attempts and attempts[0].info.status in ("KILLED", "FAILED")
    return attempts[0].info.run_id if ended_early else None


def train_with_curves(run: Run, stage: Stage, workspace: Workspace) -> Model:
    """Log the curves as they are drawn or, if the model is reused, those that it kept."""
    if finished(stage, workspace.store):
        model = run_training(stage, workspace)
        run.log_curves(read_curves(model.output.path(CURVES)))
        return model
    with run.system_metrics():
        return run_training(stage, workspace, lambda metrics, step: run.log_curves({step: metrics}))


def register(run: Run, model: Model) -> None:
    client, name = run.tracker.client, f"ldkp-{model.method}"
    if uri := run.call(lambda id: register_model(client, id, model.path, name)):
        run.log(tags={"ldkp.model": uri})
        log.info(f"train {model.method}: registered as {uri}")
