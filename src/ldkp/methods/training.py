"""Training any method into a model folder."""

from dataclasses import replace
from pathlib import Path

from ldkp.corpora.fingerprints import Fingerprints
from ldkp.corpora.overlap import FINGERPRINTS, fingerprints
from ldkp.errors import LdkpError
from ldkp.methods.checkpoints import Checkpoints, Listener
from ldkp.methods.models import SEEN, TRAINED, Model, tagger_of, write_card
from ldkp.methods.protocol import TrainingData
from ldkp.methods.table import find_method
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace
from ldkp.stages.store import Store


def fit(method: str, data: TrainingData, settings: Settings, workspace: Workspace) -> Model | None:
    """The method's model, or None if it has nothing to learn."""
    stage = training_stage(method, data, settings, workspace)
    return run_training(stage, workspace) if stage else None


def training_stage(
    method: str, data: TrainingData, settings: Settings, workspace: Workspace
) -> Stage | None:
    found = find_method(method)
    if not found.trainable:
        return None
    if found.needs_training(settings) and not any(
        paper.keyphrases or paper.keyphrase_stems for paper in data.train
    ):
        raise LdkpError(f"{method} learns from keyphrases, and {data.train.name} has none")
    tagger = tagger_of(found, settings)
    if tagger:
        settings = settings.model_copy(update={"tagger": str(tagger.path)})
    fitting = found.family.plan_training(found.name, data, settings, workspace)
    if fitting is None:
        return None
    corpora = {"train": data.train} | ({"validation": data.validation} if data.validation else {})
    inputs = {
        "recipe": workspace.store.key(fitting),
        "method": found.name,
        "neural": found.runs_encoder(settings.tagger),
        "papers": {split: len(corpus) for split, corpus in corpora.items()},
        "seen": [fingerprints(corpus, workspace) for corpus in corpora.values()],
        "tagger": tagger,
    }
    patience = settings.pool.outage_seconds
    return Stage("train", _write_model, inputs, {"fitting": fitting}, found.name, patience=patience)


def store_of(stage: Stage, workspace: Workspace) -> Store:
    """A forced training that was cut short goes on, and the model before it is not reused."""
    store = workspace.store
    return replace(store, force=store.force or Checkpoints(store, store.key(stage)).forced_by())


def run_training(stage: Stage, workspace: Workspace, listener: Listener | None = None) -> Model:
    """Run, resume or reuse a planned training. `listener` hears the curves as they are drawn."""
    store = store_of(stage, workspace)
    monitor = Checkpoints(store, store.key(stage), listener)
    options = {**stage.options, "monitor": monitor}
    try:
        stage = replace(stage, options=options, tidy=monitor.discard)
        output = store.finished(stage) or store.run(stage)
    finally:
        monitor.flush()
    return Model(stage.inputs["method"], output, stage.inputs["neural"])


def _write_model(
    folder: Path,
    recipe: str,
    method: str,
    neural: bool,
    papers: dict[str, int],
    seen: list[Output],
    tagger: Model | None,
    fitting: Stage,
    monitor: Checkpoints,
) -> Counts:
    # Fetched first, so that a store which is away as the training ends does not fail it.
    files = [output.path(FINGERPRINTS) for output in seen]
    files += [tagger.output.path(SEEN)] if tagger else []
    monitor.restore()
    counts = fitting.write(folder, **fitting.inputs, **fitting.options, monitor=monitor)
    monitor.keep_curves(folder)
    Fingerprints.load(files[0]).save(folder / TRAINED)
    Fingerprints.union([Fingerprints.load(file) for file in files]).save(folder / SEEN)
    write_card(folder, method, neural, papers)
    return {**{f"papers/{split}": size for split, size in papers.items()}, **counts}
