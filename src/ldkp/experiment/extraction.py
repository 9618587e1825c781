"""Keyphrases for a stream of documents, in this process or, if it is long, on every core."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Self

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError
from ldkp.methods.models import Model, open_model
from ldkp.methods.prediction import RANKED, Predictor, cached_extractor, cut, predict, predict_each
from ldkp.methods.protocol import TrainingData
from ldkp.methods.table import find_method
from ldkp.progress import progress
from ldkp.readers.predictions import stored_predictions
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Stage, Workspace
from ldkp.stages.usage import keeping

log = logging.getLogger(__name__)

# The most accurate of the methods that need no training.
DEFAULT_METHOD = "kpminer"
# Shorter input is done before a pool of processes has started.
_POOL_CHARACTERS = 4_000_000
ModelChoice = str | Path | Model | None


@dataclass(frozen=True)
class Extraction:
    predictor: Predictor
    top: int | None
    settings: Settings

    @classmethod
    def of(
        cls, method: str | None, model: ModelChoice, top: int | None, settings: Settings
    ) -> Self:
        if top is not None and not (isinstance(top, Integral) and top >= 1):
            raise LdkpError(f"top must be at least 1, not {top!r}")
        opened = open_model(model) if model else None
        name = find_method(method or (opened.method if opened else DEFAULT_METHOD)).name
        if opened and opened.method != name:
            raise LdkpError(f"{opened.name} is a model of {opened.method}, not of {name}")
        return cls(Predictor(name, opened), top, settings)

    def run(self, documents: Iterable[Document]) -> Iterator[tuple[Document, Prediction]]:
        """Each document with its prediction, in order."""
        model = self.predictor.model
        with keeping(model.output.location) if model else nullcontext():
            yield from self._run(documents)

    def _run(self, documents: Iterable[Document]) -> Iterator[tuple[Document, Prediction]]:
        rest = iter(documents)
        head, is_long = _head(rest)
        if not head:
            return
        documents = chain(head, rest)
        counts = find_method(self.predictor.method).learns == "text" and not self.predictor.model
        counts_input = counts and self.settings.counts != "pke" and len(head) > 1
        # An encoder fills every core by itself.
        pooled = is_long and not self.predictor.neural and self.settings.workers != 1
        if counts_input or pooled:
            pairs = self._through_stages(documents, counts_input, pooled)
        else:
            extractor = cached_extractor(self.predictor, self.settings)
            shown = progress(documents, "documents", None if is_long else len(head))
            pairs = predict_each(extractor, shown, self.top or RANKED)
        for document, prediction in pairs:
            yield document, cut(prediction, self.top)

    def _through_stages(
        self, documents: Iterable[Document], counts_input: bool, pooled: bool
    ) -> Iterator[tuple[Document, Prediction]]:
        # A lone paper does not wait for these imports.
        from ldkp.corpora.corpus import Corpus
        from ldkp.methods.training import fit

        predictor, settings = self.predictor, self.settings
        if not counts_input:
            # What the method lacks is said before a long input is read.
            cached_extractor(predictor, settings)
        with Workspace.temporary(settings.workers if pooled else 1) as workspace:
            spool = Stage("read", _spool, {}, {"documents": documents})
            corpus = Corpus("input", workspace.run(spool))
            if counts_input:
                log.info(
                    f"{predictor.method} has no model, so it counts over the {len(corpus):,} "
                    "documents of the input"
                )
                model = fit(predictor.method, TrainingData(corpus), settings, workspace)
                predictor = replace(predictor, model=model)
            predictors = {predictor.method: predictor}
            [output] = predict(corpus, predictors, settings, workspace, self.top).values()
            # Reading trims an id, and a document's own need not be trimmed.
            for document, prediction in zip(corpus, stored_predictions(output), strict=True):
                yield document, replace(prediction, id=document.id)


def _head(documents: Iterator[Document]) -> tuple[list[Document], bool]:
    """The first documents, and whether there are enough of them for a pool."""
    head: list[Document] = []
    characters = 0
    for document in documents:
        head.append(document)
        # A short document costs more than its length.
        characters += len(document.text) + 2_000
        if characters > _POOL_CHARACTERS and head[1:]:
            return head, True
    return head, False


def _spool(folder: Path, documents: Iterable[Document]) -> Counts:
    from ldkp.corpora.corpus import write_shards

    return {"rows_out": write_shards(folder, progress(documents, "reading"))}
