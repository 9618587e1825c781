"""Training and loading the ranker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ldkp.errors import LdkpError
from ldkp.methods.ranker.extractor import Ranker

if TYPE_CHECKING:
    from pathlib import Path

    from ldkp.methods.protocol import Extractor, TrainingData
    from ldkp.settings.root import Settings
    from ldkp.stages import Stage, Workspace


def plan_training(
    method: str, data: TrainingData, settings: Settings, workspace: Workspace
) -> Stage:
    from ldkp.methods.ranker.groundwork import plan

    return plan(data, settings, workspace)


def prediction_settings(method: str, settings: Settings) -> Any:
    return {"absent": settings.ranker.absent}


def load(method: str, model: Path | None, settings: Settings) -> Extractor:
    if model is None:
        raise LdkpError(
            "the ranker learns from papers with keyphrases. Run `ldkp train --method ranker "
            "--train CORPUS --out DIR` and pass `--model DIR`."
        )
    return Ranker.load(model, settings.device, settings.ranker.absent)
