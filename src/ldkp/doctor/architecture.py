"""A Longformer of the encoder's size with random weights, and transformers' way to run it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import transformers
from torch import Tensor, nn

from ldkp.methods.neural.encoders import CONVERTIBLE, LABELS
from ldkp.methods.neural.subwords import TINY
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import TAGS, Row
from ldkp.settings.neural import NeuralSettings

_BASE = "allenai/longformer-base-4096"
# The profiles' encoders, whose configurations would otherwise take a download.
_KNOWN = {
    TINY: ("bert", 64, 2, 4, 128, 4000, 512),
    "sentence-transformers/all-MiniLM-L6-v2": ("bert", 384, 6, 12, 1536, 30522, 512),
    _BASE: ("longformer", 768, 12, 12, 3072, 50265, 4096),
}
_SIZES = ("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
_BASE_ATTENTION_WINDOW = 512


@dataclass(frozen=True)
class Architecture:
    width: int
    layers: int
    heads: int
    inner_width: int
    vocabulary: int
    # The sub-words of one window.
    length: int
    attention_window: int
    # How it departs from the model that would be trained.
    caveat: str = ""

    @classmethod
    def of(cls, settings: NeuralSettings) -> Self:
        name, attention_window, caveat = settings.encoder, _BASE_ATTENTION_WINDOW, ""
        known: Any = _KNOWN.get(name)
        if not known and (config := _local_config(name)):
            sizes = (getattr(config, size) for size in (*_SIZES, "vocab_size"))
            # RoBERTa and Longformer have two positions more than their windows.
            known = (config.model_type, *sizes, config.max_position_embeddings // 8 * 8)
            attention_window = int(np.max(getattr(config, "attention_window", attention_window)))
        if not known:
            known, caveat = _KNOWN[_BASE], f"{name} is taken to be the size of {_BASE}."
        kind, width, layers, heads, inner_width, vocabulary, length = known
        if settings.lengthen and kind in CONVERTIBLE:
            length, attention_window = settings.window_tokens, settings.attention_window
        elif kind != "longformer":
            caveat = f"{name} is measured as a Longformer of its size, but would train as it is."
        length = min(length, settings.window_tokens)
        return cls(width, layers, heads, inner_width, vocabulary, length, attention_window, caveat)

    def with_layers(self, layers: int) -> Self:
        """The vocabulary shrinks alike, so that every cost keeps its share of the whole."""
        return replace(self, layers=layers, vocabulary=self.vocabulary * layers // self.layers)

    def model(self, dropout: float = 0, attention_dropout: float = 0, **more: Any) -> nn.Module:
        config = transformers.LongformerConfig(
            hidden_size=self.width,
            num_hidden_layers=self.layers,
            num_attention_heads=self.heads,
            intermediate_size=self.inner_width,
            vocab_size=self.vocabulary,
            max_position_embeddings=self.length + 2,
            attention_window=self.attention_window,
            hidden_dropout_prob=dropout,
            attention_probs_dropout_prob=attention_dropout,
            **LABELS,
            **more,
        )
        return transformers.LongformerForTokenClassification(config)

    def rows(self, lengths: list[int], global_tokens: int) -> list[Row]:
        draw = np.random.default_rng(0).integers
        # The lowest ids are those of padding and separators.
        return [
            Row(draw(3, self.vocabulary, n), draw(0, len(TAGS), n), global_tokens, np.arange(n))
            for n in lengths
        ]


def _local_config(name: str) -> Any:
    try:
        config = transformers.AutoConfig.from_pretrained(
            name, local_files_only=True, trust_remote_code=False
        )
    except (OSError, ValueError):
        return None
    return config if all(hasattr(config, size) for size in _SIZES) else None


class StockClassifier(TokenClassifier):
    """The same weights, run by transformers' own code."""

    def forward(self, ids: Tensor, real: Tensor, is_global: Tensor, *_: Any) -> Tensor:
        if self.recomputes and not self.model.is_gradient_checkpointing:
            self.model.activation_checkpointing_enable()
        verbosity = transformers.logging.get_verbosity()
        # It announces its own padding.
        transformers.logging.set_verbosity_error()
        try:
            return self.model(ids, real.long(), (is_global & real).long()).logits
        finally:
            transformers.logging.set_verbosity(verbosity)
