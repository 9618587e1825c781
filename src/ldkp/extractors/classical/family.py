"""The classical methods' entry in the table of methods."""

from __future__ import annotations

import logging
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ldkp.errors import LdkpError
from ldkp.extractors.classical.background import Background
from ldkp.extractors.classical.ranking import ClassicalExtractor
from ldkp.extractors.classical.stored import read_background
from ldkp.extractors.classical.table import NEEDS

if TYPE_CHECKING:
    from pathlib import Path

    from ldkp.extractors.protocol import Extractor, TrainingData
    from ldkp.settings.root import Settings
    from ldkp.stages.stage import Stage
    from ldkp.stages.workspace import Workspace

log = logging.getLogger(__name__)


def plan_training(
    method: str, data: TrainingData, settings: Settings, workspace: Workspace
) -> Stage | None:
    if not NEEDS[method].background or settings.counts == "pke":
        return None
    from ldkp.extractors.classical.fitting import plan

    return plan(method, data.train, settings, workspace)


def prediction_settings(method: str, settings: Settings) -> Any:
    counts = settings.counts if NEEDS[method].background else None
    own = getattr(settings.classical, method)
    return {"engine": settings.engine, "counts": counts, "method": own}


def load(method: str, model: Path | None, settings: Settings) -> Extractor:
    needs, background = NEEDS[method], _background(method, model, settings)
    if settings.engine == "pke":
        engine = _reference("textacy_engine" if method == "sgrank" else "pke_engine")
        rank = getattr(engine, method)
    else:
        rank = needs.function(method)
    if needs.tagger:
        from ldkp.analysis.spacy_model import model_folder

        # A failed download stops the run here, and is not every paper's failure.
        model_folder()
    own = getattr(settings.classical, method)
    return ClassicalExtractor(partial(rank, settings=own, background=background), needs.tagger)


def _background(method: str, model: Path | None, settings: Settings) -> Background:
    needs = NEEDS[method]
    if not needs.background:
        return Background()
    if model:
        return read_background(model, method, settings.classical)
    if settings.counts == "pke":
        return _reference("pke_engine").bundled(method)
    if needs.classifier or needs.topics:
        lesson = "papers with keyphrases" if needs.classifier else "the topics of other papers"
        raise LdkpError(
            f"{method} learns from {lesson}. Run `ldkp train --method {method} --train CORPUS "
            "--out DIR` and pass `--model DIR`, or use pke's model with `--set counts=pke`."
        )
    log.info(f"{method}: with no other documents to count in, a word's rarity is guessed")
    return Background()


def _reference(module: str) -> ModuleType:
    try:
        return import_module(f"{__package__}.{module}")
    except ModuleNotFoundError as error:
        raise LdkpError(
            f"`--engine pke` and `counts=pke` need {error.name}, from the extra ldkp[pke]"
        ) from None
