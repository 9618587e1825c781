"""Running extractors over a corpus, shard by shard."""

from __future__ import annotations

import io
import json
import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError
from ldkp.methods.models import Model, load_extractor
from ldkp.methods.protocol import Extractor, StreamExtractor
from ldkp.methods.table import Method, find_method
from ldkp.readers.predictions import PREDICTIONS, stored_predictions, write_predictions
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace, digest
from ldkp.stages.store import forcing

if TYPE_CHECKING:
    from ldkp.corpora.corpus import Corpus, Shard

log = logging.getLogger(__name__)

# Enough for F1@15, and for F1@O on papers with the longest lists of references.
RANKED = 50
DEFAULT_TOP = 10
# When this many papers in a row fail, the fault is the method's or the machine's.
HOPELESS = 10
LOADED_AT_MOST = 16
_PACKED, _FAILURES = f"{PREDICTIONS}.zst", "failures.json"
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


@dataclass(frozen=True)
class _Request:
    """All that decides a shard's predictions, but the shard."""

    predictor: Predictor
    method: Method
    chosen: Any
    top: int | None
    offsets: bool

    def extractor(self, settings: Settings) -> Extractor:
        return cached_extractor(self.predictor, settings, self.chosen)

    def as_stored(self, prediction: Prediction) -> Prediction:
        return cut(prediction, self.top) if self.offsets else _without_offsets(prediction)


def predict_one(extractor: Extractor, document: Document, top: int) -> Prediction:
    """The document's prediction. A failure is recorded in it, unless it is the machine's."""
    try:
        return replace(extractor.extract(_blind(document), top), id=document.id)
    except Exception as error:
        return _failed(document, error)


def predict_each(
    extractor: Extractor, documents: Iterable[Document], top: int
) -> Iterator[tuple[Document, Prediction]]:
    """Each document in order, with what `predict_one` gives for it."""
    if not isinstance(extractor, StreamExtractor):
        yield from ((each, predict_one(extractor, each, top)) for each in documents)
        return
    ahead, behind = tee(documents)
    outcomes = extractor.extract_each(map(_blind, ahead), top)
    for outcome, document in zip(outcomes, behind, strict=True):
        if isinstance(outcome, Exception):
            yield document, _failed(document, outcome)
        else:
            yield document, replace(outcome, id=document.id)


def _failed(document: Document, error: Exception) -> Prediction:
    if isinstance(error, OSError | MemoryError):
        raise error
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
    top: int | None = RANKED,
    offsets: bool = True,
) -> dict[str, Output]:
    """For each label, an output that holds `predictions.jsonl` in the corpus's order."""
    shards = predict_shards(corpus, predictors, settings, workspace, top, offsets)
    return {label: join(parts, workspace) for label, parts in shards.items()}


def predict_shards(
    corpus: Corpus,
    predictors: Mapping[str, Predictor],
    settings: Settings,
    workspace: Workspace,
    top: int | None,
    offsets: bool,
) -> dict[str, Sequence[Output]]:
    stages = {
        label: prediction_stages(corpus, predictor, settings, top, offsets)
        for label, predictor in predictors.items()
    }
    pooled = [label for label, predictor in predictors.items() if not predictor.neural]
    # A shard's methods run in one process, which then analyses each paper once.
    groups = list(zip(*(stages[label] for label in pooled), strict=True))
    by_method = zip(*workspace.run_groups(groups), strict=True)
    shards: dict[str, Sequence[Output]] = dict(zip(pooled, by_method, strict=False))
    # An encoder stays in this process: one copy of it fills the GPU, or every core.
    return {
        label: shards.get(label) or workspace.run_in_turn(stages[label], label) for label in stages
    }


def prediction_stages(
    corpus: Corpus, predictor: Predictor, settings: Settings, top: int | None, offsets: bool
) -> list[Stage]:
    """A stage for each shard."""
    method, shards = find_method(predictor.method), corpus.shards
    request = _Request(predictor, method, predictor.chosen(settings), top, offsets)
    stage = Stage("predict", _write, {}, {"settings": settings}, "", method.code, _still_fails)
    return [
        replace(
            stage,
            inputs={"shard": shard, "request": request},
            label=f"{corpus.name} {n}/{len(shards)}",
        )
        for n, shard in enumerate(shards, 1)
    ]


def _write(folder: Path, shard: Shard, request: _Request, settings: Settings) -> Counts:
    extractor, (ahead, documents) = request.extractor(settings), tee(shard)
    pairs = predict_each(extractor, ahead, request.top or RANKED)
    predictions, seconds = [], 0.0
    for document in documents:
        # Methods that share an analysis are each charged for it, as if they had run alone.
        with suppress(Exception):
            seconds += extractor.prepare(_blind(document)) if hasattr(extractor, "prepare") else 0
        start = time.perf_counter()
        predictions.append(next(pairs)[1])
        seconds += time.perf_counter() - start
        if sum(bool(latest.error) for latest in predictions[-HOPELESS:]) == HOPELESS:
            method, reason = request.predictor.method, predictions[-1].error
            raise LdkpError(f"{method} failed on {HOPELESS} papers in a row: {reason}")
    lines = io.StringIO()
    write_predictions(lines, map(request.as_stored, predictions))
    (folder / _PACKED).write_bytes(_compress(lines.getvalue().encode()))
    errors = {each.id: each.error for each in predictions if each.error}
    _write_failures(folder, errors)
    return {"rows_out": len(predictions), "failed": len(errors), "seconds": seconds}


def _still_fails(output: Output, shard: Shard, request: _Request, settings: Settings) -> bool:
    errors = failures(output)
    again = (document for document in shard if document.id in errors)
    pairs = predict_each(request.extractor(settings), again, request.top or RANKED)
    return all(prediction.error == errors[prediction.id] for _, prediction in pairs)


def failures(output: Output) -> dict[str, str]:
    """The error of each paper on which the method failed, by its id."""
    if not output.counts["failed"]:
        return {}
    if output.path(_FAILURES).exists():
        return json.loads(output.path(_FAILURES).read_bytes())
    return {each.id: each.error for each in stored_predictions(output) if each.error}


def _write_failures(folder: Path, errors: Mapping[str, str]) -> None:
    if errors:
        (folder / _FAILURES).write_text(json.dumps(errors))


def _compress(lines: bytes) -> bytes:
    import zstandard

    return zstandard.ZstdCompressor(level=9, write_checksum=True).compress(lines)


def cut(prediction: Prediction, top: int | None) -> Prediction:
    """The first `top` phrases, or else as many as the method chose, or else ten."""
    if top is None and prediction.chosen is not None:
        return replace(prediction, keyphrases=prediction.keyphrases[: prediction.chosen])
    keyphrases = prediction.keyphrases[: top or DEFAULT_TOP]
    # The method's own choice is of no use once some of it is cut off.
    chosen = prediction.chosen if (prediction.chosen or 0) <= len(keyphrases) else None
    return replace(prediction, keyphrases=keyphrases, chosen=chosen)


def _without_offsets(prediction: Prediction) -> Prediction:
    keyphrases = tuple(replace(keyphrase, offsets=()) for keyphrase in prediction.keyphrases)
    return replace(prediction, keyphrases=keyphrases)


def cached_extractor(predictor: Predictor, settings: Settings, chosen: Any = None) -> Extractor:
    """The predictor's extractor, loaded once in each process, and once more by a forced run."""
    key = digest([predictor, chosen or predictor.chosen(settings), settings.device, forcing.get()])
    if key not in _loaded:
        if len(_loaded) >= LOADED_AT_MOST or predictor.neural:
            _loaded.clear()
        _loaded[key] = load_extractor(predictor.method, predictor.model, settings)
    return _loaded[key]


def join(parts: Sequence[Output], workspace: Workspace) -> Output:
    return workspace.run(Stage("predictions", _write_plain, {"parts": parts}))


def _write_plain(folder: Path, parts: Sequence[Output]) -> Counts:
    import zstandard

    with (folder / PREDICTIONS).open("wb") as joined:
        for part in parts:
            with part.path(_PACKED).open("rb") as packed:
                zstandard.ZstdDecompressor().copy_stream(packed, joined)
    return total(parts)


def write_packed(folder: Path, parts: Sequence[Output]) -> Counts:
    """Several shards' predictions as those of one."""
    with (folder / _PACKED).open("wb") as joined:
        joined.writelines(part.path(_PACKED).read_bytes() for part in parts)
    _write_failures(folder, {id: error for part in parts for id, error in failures(part).items()})
    return total(parts)


def total(parts: Sequence[Output]) -> Counts:
    names = ("rows_out", "failed", "seconds")
    return {name: sum(part.counts[name] for part in parts) for name in names}
