"""A trained tagger: its folder, and the tag probabilities that it gives a document."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import log
from pathlib import Path

import numpy as np
import torch

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError, check_format
from ldkp.methods.neural.decoding import Pooling, decode_argmax, decode_ranked
from ldkp.methods.neural.devices import choose_device, computing, threads_for
from ldkp.methods.neural.encoders import load_model, save_model
from ldkp.methods.neural.memory import memory_advice
from ldkp.methods.neural.spans import Tagging
from ldkp.methods.neural.subwords import Subwords, within_scope
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import TAGS, UNLABELLED, Windowing, batches
from ldkp.settings.neural import REMEMBERED, NeuralSettings

DESCRIPTION = "tagger.json"
FORMAT = 1


@dataclass(frozen=True)
class Tagger:
    classifier: TokenClassifier
    subwords: Subwords
    windowing: Windowing
    # One for each length of text that it was fitted on: an abstract, a window, a whole paper.
    poolings: tuple[Pooling, ...] = (Pooling(),)
    precision: str = "auto"
    batch_tokens: int = 2048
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

    def tag(self, document: Document, windows: int | None = None) -> Tagging:
        """Of all the document's words, or of those in its first `windows` windows."""
        tokens = self.subwords.tokens(document)
        rows = self.windowing.rows(tokens, windows)
        probabilities = np.zeros((len(tokens.ids), len(TAGS)), np.float32)
        model = self.classifier.model
        precision = computing(model.device.type, self.precision)
        with (
            memory_advice(),
            threads_for(model.config.hidden_size),
            torch.inference_mode(),
            precision,
        ):
            for group in batches(rows, self.batch_tokens):
                batch = self.classifier.batch(group)
                logits = self.classifier(batch.ids, batch.real, batch.is_global)
                for row, own in zip(group, logits.float().softmax(-1).cpu().numpy(), strict=True):
                    answered = np.flatnonzero(row.places >= 0)
                    probabilities[row.places[answered]] = own[answered]
        read = rows[-1].places.max() + 1 if rows else 0
        return Tagging.of(document, probabilities[:read][tokens.labels[:read] != UNLABELLED])

    def decode(self, tagging: Tagging, top: int) -> Prediction:
        if self.decoding == "argmax":
            return decode_argmax(tagging, top)
        words = max(1, len(tagging.starts))
        nearest = min(self.poolings, key=lambda pooling: abs(log(pooling.words / words)))
        return decode_ranked(tagging, nearest, top)

    def extract(self, document: Document, top: int) -> Prediction:
        return self.decode(self.tag(*within_scope(document, self.scope)), top)
