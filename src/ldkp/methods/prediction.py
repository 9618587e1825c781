"""Running extractors over a corpus, shard by shard."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError
from ldkp.methods.models import Model, load_extractor
from ldkp.methods.protocol import Extractor
from ldkp.methods.table import find_method
from ldkp.readers.predictions import PREDICTIONS, write_predictions
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace, digest

if TYPE_CHECKING:
    from ldkp.corpora.corpus import Corpus, Shard

log = logging.getLogger(__name__)

# Enough for F1@15, and for F1@O on papers with the longest lists of references.
RANKED = 50
# When this many papers in a row fail, the fault is the method's or the machine's.
HOPELESS = 10
LOADED_AT_MOST = 16
_loaded: dict[str, Extractor] = {}


@dataclass(frozen=True)
class Predictor:
    """A method, with its model if it has one."""

    method: str
    model: Model | None = None

    @property
    def neural(self) -> bool:
        return bool(self.model and self.model.neural)

    def chosen(self, settings: Settings) -> Any:
        """The settings that its predictions depend on."""
        method = find_method(self.method)
        return method.family.prediction_settings(method.name, settings)


def predict_one(extractor: Extractor, document: Document, top: int) -> Prediction:
    """The document's prediction. A failure is recorded in it, unless it is the machine's."""
    try:
        return replace(extractor.extract(_blind(document), top), id=document.id)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, LdkpError) else repr(error)
        log.warning(f"{document.id}: {reason}")
        return Prediction(document.id, error=reason)


def _blind(document: Document) -> Document:
    """The document without its answers, which no extractor may read, whoever wrote it."""
    sections = tuple(replace(section, tags="") for section in document.sections)
    return Document(document.id, document.title, document.abstract, sections)


def predict(
    corpus: Corpus,
    predictors: Mapping[str, Predictor],
    settings: Settings,
    workspace: Workspace,
    top: int = RANKED,
    offsets: bool = True,
) -> dict[str, Output]:
    """For each label, an output that holds `predictions.jsonl` in the corpus's order."""
    stages = {
        label: prediction_stages(corpus, predictor, settings, top, offsets)
        for label, predictor in predictors.items()
    }
    pooled = [label for label, predictor in predictors.items() if not predictor.neural]
    # A shard's methods run in one process, which then analyses each paper once.
    groups = list(zip(*(stages[label] for label in pooled), strict=True))
    by_method = zip(*workspace.run_groups(groups), strict=True)
    shards: dict[str, Sequence[Output]] = dict(zip(pooled, by_method, strict=False))
    outputs = {}
    for label in predictors:
        # An encoder stays in this process: one copy of it fills the GPU, or every core.
        parts = shards.get(label) or workspace.run_in_turn(stages[label], label)
        outputs[label] = workspace.run(Stage("predictions", _join, {"parts": parts}))
    return outputs


def prediction_stages(
    corpus: Corpus, predictor: Predictor, settings: Settings, top: int, offsets: bool
) -> list[Stage]:
    """A stage for each shard."""
    inputs = {"contestant": predictor, "chosen": predictor.chosen(settings)}
    inputs |= {"top": top, "offsets": offsets}
    options, shards = {"settings": settings}, corpus.shards
    labelled = {f"{corpus.name} {n}/{len(shards)}": shard for n, shard in enumerate(shards, 1)}
    return [
        Stage("predict", _write, inputs | {"shard": shard}, options, label)
        for label, shard in labelled.items()
    ]


def _write(
    folder: Path,
    shard: Shard,
    contestant: Predictor,
    chosen: Any,
    top: int,
    offsets: bool,
    settings: Settings,
) -> Counts:
    extractor = cached_extractor(contestant, settings)
    predictions, seconds = [], 0.0
    for document in shard:
        # Methods that share an analysis are each charged for it, as if they had run alone.
        with suppress(Exception):
            seconds += extractor.prepare(_blind(document)) if hasattr(extractor, "prepare") else 0
        start = time.perf_counter()
        predictions.append(predict_one(extractor, document, top))
        seconds += time.perf_counter() - start
        if sum(bool(latest.error) for latest in predictions[-HOPELESS:]) == HOPELESS:
            reason = predictions[-1].error
            raise LdkpError(f"{contestant.method} failed on {HOPELESS} papers in a row: {reason}")
    with (folder / PREDICTIONS).open("w", encoding="utf-8") as stream:
        write_predictions(stream, predictions if offsets else map(_without_offsets, predictions))
    failed = sum(bool(prediction.error) for prediction in predictions)
    return {"rows_out": len(predictions), "failed": failed, "seconds": seconds}


def _without_offsets(prediction: Prediction) -> Prediction:
    keyphrases = tuple(replace(keyphrase, offsets=()) for keyphrase in prediction.keyphrases)
    return replace(prediction, keyphrases=keyphrases)


def cached_extractor(predictor: Predictor, settings: Settings) -> Extractor:
    """The predictor's extractor, loaded once in each process."""
    chosen = predictor.chosen(settings)
    key = digest([predictor, chosen, settings.device])
    if key not in _loaded:
        if len(_loaded) >= LOADED_AT_MOST or predictor.neural:
            _loaded.clear()
        _loaded[key] = load_extractor(predictor.method, predictor.model, settings)
    return _loaded[key]


def _join(folder: Path, parts: Sequence[Output]) -> Counts:
    with (folder / PREDICTIONS).open("wb") as joined:
        for part in parts:
            with part.path(PREDICTIONS).open("rb") as lines:
                shutil.copyfileobj(lines, joined)
    names = ("rows_out", "failed", "seconds")
    return {name: sum(part.counts[name] for part in parts) for name in names}
