"""The keyphrases of a large collection, with little left in the store and little to redo."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from ldkp.corpora.corpus import Corpus
from ldkp.corpora.gathering import Collection
from ldkp.experiment.plan import Plan
from ldkp.files import replacing
from ldkp.methods.prediction import Predictor, join, predict_shards, write_packed
from ldkp.methods.protocol import TrainingData
from ldkp.methods.table import find_method
from ldkp.methods.training import fit
from ldkp.readers.predictions import PREDICTIONS
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace, absolute, digest, is_url
from ldkp.stages.pruning import discard

# All that fitting a method's counts or topics reads.
_FITTING = {"classical", "counts", "seed"}


def extract_parts(plan: Plan, corpus: Corpus, workspace: Workspace) -> Sequence[Output]:
    """The predictions of the plan's one system, in compressed parts."""
    [system], settings = plan.systems, plan.settings
    method, predictor = find_method(system.method), Predictor(system.method, system.model)
    if system.model or not method.trainable or settings.counts == "pke":
        return predict_shards(corpus, {"": predictor}, settings, workspace, plan.top, True)[""]
    chosen = [
        method,
        predictor.chosen(settings),
        settings.model_dump(mode="json", include=_FITTING),
    ]
    inputs = {"corpus": corpus, "method": method.name, "chosen": chosen, "top": plan.top}
    # Counts are many times the size of their text, and of no use once any of it has changed.
    scratch = f"{workspace.store.location}/scratch/{digest(inputs)}"
    options = {"settings": settings, "scratch": workspace.within(scratch)}
    code = [method.module, *method.code]
    stage = Stage("keyphrases", _count_and_predict, inputs, options, code=code)
    # A failure cannot be tried again alone, since the counts are gone.
    stage = replace(stage, still_fails=lambda *_, **__: False, tidy=partial(_clear, scratch))
    return [workspace.run(stage)]


def _clear(location: str) -> None:
    files, root = url_to_fs(location)
    with suppress(FileNotFoundError):
        files.rm(root, recursive=True)


def _count_and_predict(
    folder: Path,
    corpus: Corpus,
    method: str,
    chosen: Any,
    top: int | None,
    settings: Settings,
    scratch: Workspace,
) -> Counts:
    predictors = {"": Predictor(method, fit(method, TrainingData(corpus), settings, scratch))}
    return write_packed(
        folder, predict_shards(corpus, predictors, settings, scratch, top, True)[""]
    )


def deliver(plan: Plan, corpus: Corpus, parts: Sequence[Output], workspace: Workspace) -> str:
    """Join the parts into one file, at `out` or else in the store, and say where it is."""
    if plan.destination.location:
        with Workspace.temporary(1) as passing:
            folder = plan.destination.receive(join(parts, passing))
    else:
        folder = join(parts, workspace).location
    if isinstance(corpus, Collection) and not is_url(workspace.store.location):
        _supersede(plan, [*corpus.pieces, *parts], Path(workspace.store.location))
    return f"{folder}/{PREDICTIONS}"


def _supersede(plan: Plan, outputs: Sequence[Output], store: Path) -> None:
    """Free what the last batch of these inputs and this system used, and this one did not."""
    [system], [split] = plan.systems, plan.tests
    inputs = sorted(map(absolute, split.corpora))
    model = system.model.output.location if system.model else ""
    record = store / "batches" / digest([inputs, split.limit, system.method, model])
    used = [str(Path(output.location).relative_to(store)) for output in outputs]
    with suppress(FileNotFoundError, ValueError, TypeError):
        earlier = {*json.loads(record.read_bytes())} - {*used}
        discard(store, earlier, plan.configuration.started)
    with replacing(record) as written:
        written.write_text(json.dumps(used))
