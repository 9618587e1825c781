"""Training and loading the classical methods, under either engine."""

import logging
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ldkp.errors import LdkpError
from ldkp.methods.classical.background import Background, read_model
from ldkp.methods.classical.ranking import ClassicalExtractor
from ldkp.methods.protocol import Extractor, TrainingData
from ldkp.methods.table import METHODS
from ldkp.settings.root import Settings
from ldkp.stages import Stage, Workspace

log = logging.getLogger(__name__)


def plan_training(
    method: str, data: TrainingData, settings: Settings, workspace: Workspace
) -> Stage | None:
    if settings.counts == "pke":
        return None
    from ldkp.methods.classical.fitting import plan

    return plan(method, data.train, settings, workspace)


def prediction_settings(method: str, settings: Settings) -> Any:
    own = settings.classical.of(method)
    if not METHODS[method].trainable:
        return {"engine": settings.engine, "method": own}
    # What the user leaves alone is the model's own, or with no model the default.
    by_user = sorted(own.set_by_user())
    return {"engine": settings.engine, "counts": settings.counts, "method": own, "set": by_user}


def load(method: str, model: Path | None, settings: Settings) -> Extractor:
    row, own = METHODS[method], settings.classical.of(method)
    if model and row.trainable:
        background, own = read_model(model, method, own)
    else:
        background = _without_model(method, settings)
    if settings.engine != "pke" or not row.reference:
        rank = row.function()
    elif row.reference == "pke":
        rank = partial(_reference("pke_engine").rank, row)
    else:
        rank = getattr(_reference("textacy_engine"), method)
    if tagged := "parts of speech" in row.needs:
        from ldkp.methods.analysis.spacy_model import model_folder

        # A failed download stops the run here, and is not every paper's failure.
        model_folder()
    return ClassicalExtractor(partial(rank, settings=own, background=background), tagged)


def _without_model(method: str, settings: Settings) -> Background:
    needs = METHODS[method].needs
    if not METHODS[method].trainable:
        return Background()
    if settings.counts == "pke":
        return _reference("pke_engine").bundled(method)
    if "classifier" in needs or "topics" in needs:
        lesson = "papers with keyphrases" if "classifier" in needs else "the topics of other papers"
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
