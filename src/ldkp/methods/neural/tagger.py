"""A trained tagger: its folder, and the tag probabilities that it gives a document."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import log
from pathlib import Path
from typing import TypeVar

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError, check_format
from ldkp.methods.neural.decoding import Pooling, decode_argmax, decode_ranked
from ldkp.methods.neural.devices import choose_device
from ldkp.methods.neural.encoders import DESCRIPTION, load_model, save_model
from ldkp.methods.neural.inference import Inference
from ldkp.methods.neural.memory import Budget, memory_advice
from ldkp.methods.neural.pipeline import Pipeline, Reading
from ldkp.methods.neural.spans import Tagging
from ldkp.methods.neural.subwords import Subwords, within_scope
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import Windowing
from ldkp.settings.neural import REMEMBERED, NeuralSettings

T = TypeVar("T")

FORMAT = 1
# A CPU is fastest on what its cache holds, and a GPU on as much as fits.
_CPU_BATCH, _GPU_BATCH = 2048, 16384


@dataclass(frozen=True)
class Tagger:
    classifier: TokenClassifier
    subwords: Subwords
    windowing: Windowing
    # One for each length of text that it was fitted on: an abstract, a window, a whole paper.
    poolings: tuple[Pooling, ...] = (Pooling(),)
    precision: str = "auto"
    # None suits the device.
    batch_tokens: int | None = None
    scope: str = "whole"
    decoding: str = "ranked"

    @classmethod
    def load(
        cls, folder: Path, device: str = "auto", unsaved: Mapping[str, str] | None = None
    ) -> "Tagger":
        """`unsaved` is the scope and decoding for a model of ldkp 0.1, which saved neither."""
        try:
            description = json.loads((folder / DESCRIPTION).read_bytes())
            check_format(description.get("format"), FORMAT, str(folder / DESCRIPTION))
            windowing = Windowing(**description["windowing"])
            poolings = tuple(Pooling(**pooling) for pooling in description["poolings"])
            own = NeuralSettings(**{**(unsaved or {}), **description.get("settings", {})})
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise LdkpError(
                f"{folder} is not a tagger from `ldkp train --method longformer`: "
                f"{DESCRIPTION} could not be read ({error})"
            ) from error
        with memory_advice():
            classifier = TokenClassifier(load_model(str(folder))).to(choose_device(device))
        remembered = own.model_dump(include=set(REMEMBERED))
        return cls(classifier.eval(), Subwords(folder), windowing, poolings, **remembered)

    def save(self, folder: Path) -> None:
        save_model(self.classifier.model, self.subwords, folder)
        description = {
            "format": FORMAT,
            "windowing": asdict(self.windowing),
            "poolings": list(map(asdict, self.poolings)),
            "settings": {name: getattr(self, name) for name in REMEMBERED},
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")

    @cached_property
    def inference(self) -> Inference:
        """Kept, so that a batch size which ran out of memory is not tried again."""
        on_gpu = self.classifier.model.device.type != "cpu"
        budget = Budget(self.batch_tokens or (_GPU_BATCH if on_gpu else _CPU_BATCH))
        return Inference(self.classifier, self.precision, self.windowing.size, budget, on_gpu)

    def each(
        self, readings: Iterable[Reading], finish: Callable[[Tagging], T]
    ) -> Iterator[T | Exception]:
        """For each reading in order, what `finish` makes of its tagging, or its own failure."""
        inference = replace(self.inference, cast={})
        return iter(Pipeline(inference, self.subwords, self.windowing, readings, finish))

    def taggings(self, readings: Iterable[Reading]) -> Iterator[Tagging]:
        """Of each document's words, or of those in its first windows. A failure ends them."""
        return map(_or_raise, self.each(readings, lambda tagging: tagging))

    def tag(self, document: Document, windows: int | None = None) -> Tagging:
        [tagging] = self.taggings([(document, windows)])
        return tagging

    def decode(self, tagging: Tagging, top: int) -> Prediction:
        if self.decoding == "argmax":
            return decode_argmax(tagging, top)
        words = max(1, len(tagging.starts))
        nearest = min(self.poolings, key=lambda pooling: abs(log(pooling.words / words)))
        return decode_ranked(tagging, nearest, top)

    def extract(self, document: Document, top: int) -> Prediction:
        return self.decode(self.tag(*within_scope(document, self.scope)), top)

    def extract_each(
        self, documents: Iterable[Document], top: int
    ) -> Iterator[Prediction | Exception]:
        readings = (within_scope(document, self.scope) for document in documents)
        return self.each(readings, lambda tagging: self.decode(tagging, top))


def _or_raise(outcome: Tagging | Exception) -> Tagging:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
