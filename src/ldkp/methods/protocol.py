"""What an extractor is, and what a family of methods provides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from ldkp.documents import Document, Prediction

if TYPE_CHECKING:
    from ldkp.corpora.corpus import Corpus
    from ldkp.settings.root import Settings
    from ldkp.stages import Stage, Workspace


class Extractor(Protocol):
    def extract(self, document: Document, top: int) -> Prediction:
        """Up to `top` keyphrases, best first. Never reads the document's own references."""


@runtime_checkable
class StreamExtractor(Protocol):
    """An extractor that is faster on many documents at once. ldkp then calls this instead."""

    def extract_each(
        self, documents: Iterable[Document], top: int
    ) -> Iterator[Prediction | Exception]:
        """For each document in order, what `extract` would return or raise. It may read ahead."""


class Monitor(Protocol):
    """Training's link to the run around it."""

    @property
    def checkpoints(self) -> Path:
        """A local folder that outlives a killed process. Training resumes from what it holds.

        Its files are only ever replaced by renaming, so a link to one stays whole.
        """

    def saved(self) -> None:
        """Called when `checkpoints` holds a new whole checkpoint, from any thread."""

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        """Record one point of the training curves."""


@dataclass(frozen=True)
class TrainingData:
    train: Corpus
    validation: Corpus | None = None


class Family(Protocol):
    """A module that serves some rows of the method table."""

    def plan_training(
        self, method: str, data: TrainingData, settings: Settings, workspace: Workspace
    ) -> Stage | None:
        """Of a method that learns: the stage that writes its model, or None if none is fitted.

        Shared or sharded groundwork runs first, in `workspace`. The stage's `write` is also
        given a `monitor`. The model card and the fingerprints of the papers in `data` are added
        to the folder afterwards.
        """

    def prediction_settings(self, method: str, settings: Settings) -> Any:
        """The settings, and only those, that change what a given model predicts."""

    def load(self, method: str, model: Path | None, settings: Settings) -> Extractor:
        """An extractor. With no model it does without one, or says what it needs."""
