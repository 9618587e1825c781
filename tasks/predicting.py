"""Fitting what the chosen methods need, and predicting with them all."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ldkp.corpus.prepared import Corpus
from ldkp.extractors.extraction import cut
from ldkp.extractors.methods import find_method
from ldkp.extractors.models import Model
from ldkp.extractors.prediction import PREDICTIONS, RANKED, Contestant, predict
from ldkp.extractors.protocol import TrainingData
from ldkp.extractors.training import fit
from ldkp.readers.predictions import read_predictions, write_predictions
from ldkp.stages.outputs import Output, open_output
from ldkp.stages.sources import find_sources
from ldkp.stages.stage import Counts, Stage
from ldkp.stages.workspace import Workspace
from ldkp.tasks.contest import Predicted, method_labels, model_labels
from ldkp.tasks.context import FlowContext

log = logging.getLogger(__name__)


def predict_all(
    context: FlowContext,
    corpus: Corpus,
    methods: Sequence[str],
    models: Sequence[Model],
    train: Corpus | None,
    top: int = RANKED,
    offsets: bool = False,
) -> list[Predicted]:
    """The predictions of each method, and then of each model. Scoring has no use for offsets."""
    contestants = {
        label: Contestant(method, _fit(context, method, train or corpus))
        for label, method in zip(method_labels(methods), methods, strict=True)
    }
    counted = [label for label, contestant in contestants.items() if contestant.model]
    if counted and not train:
        log.info(f"With no training corpus, {', '.join(counted)} counted {corpus.name} itself.")
    labels = model_labels(models, list(contestants))
    contestants |= {
        label: Contestant(model.method, model) for label, model in zip(labels, models, strict=True)
    }
    context.run.log_corpora({"test": corpus, "training": train})
    outputs = predict(corpus, contestants, context.settings, context.workspace, top, offsets)
    for label, output in outputs.items():
        context.counts |= {f"{label}/{name}": value for name, value in output.counts.items()}
        if failed := output.counts["failed"]:
            log.warning(f"{label} failed on {failed:,} of {len(corpus):,} papers.")
    reused = all(output.reused for output in outputs.values())
    context.run.log(tags={"ldkp.reused": str(reused).lower(), "corpus": corpus.name})
    log.info(f"{context.name}: {'reused' if reused else 'done'}")
    return [
        Predicted(
            label=label,
            method=contestants[label].method,
            corpus=corpus.output.location,
            predictions=output.location,
            reused=output.reused,
        )
        for label, output in outputs.items()
    ]


def shorten(predicted: Predicted, top: int | None, workspace: Workspace) -> Output:
    """The predictions with as many phrases as `ldkp extract` would print."""
    inputs = {"ranked": open_output(predicted.predictions), "top": top}
    return workspace.run(Stage("shorten", 1, _write_shortened, inputs))


def _write_shortened(folder: Path, ranked: Output, top: int | None) -> Counts:
    [source] = find_sources([str(ranked.path(PREDICTIONS))])
    with (folder / PREDICTIONS).open("w", encoding="utf-8") as stream:
        write_predictions(stream, (cut(each, top) for each in read_predictions(source)))
    return ranked.counts


def _fit(context: FlowContext, method: str, train: Corpus) -> Model | None:
    if find_method(method).learns == "nothing":
        return None
    return fit(method, TrainingData(train), context.settings, context.workspace)
