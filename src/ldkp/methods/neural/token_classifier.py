"""One way to call any encoder for token classification. A Longformer gets the fused attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.utils.checkpoint import checkpoint

from ldkp.methods.neural.attention import (
    ALIGNMENT,
    BLOCK,
    Layout,
    attend,
    padded_length,
    plan_layout,
)
from ldkp.methods.neural.kernels import computing_dtype, dense
from ldkp.methods.neural.windows import TITLE_TOKENS, UNLABELLED, Row


@dataclass(frozen=True)
class Batch:
    """Tensors of shape [windows, length]."""

    ids: Tensor
    real: Tensor
    is_global: Tensor
    labels: Tensor


class Shape(NamedTuple):
    """What a window is padded to. The order of sums, and so their rounding, depends on it."""

    length: int
    global_tokens: int


class TokenClassifier(nn.Module):
    """Runs a stock transformers model's own weights, so that model is what is loaded and saved."""

    def __init__(self, model: nn.Module, gradient_checkpointing: bool = False) -> None:
        super().__init__()
        self.model = model
        self.is_longformer = model.config.model_type == "longformer"
        self.recomputes = False
        if gradient_checkpointing:
            self.recompute()

    def recompute(self) -> bool:
        """Turn gradient checkpointing on, and say whether that changed anything."""
        can = self.is_longformer or self.model.supports_gradient_checkpointing
        if self.recomputes or not can:
            return False
        if not self.is_longformer:
            self.model.activation_checkpointing_enable()
        self.recomputes = True
        return True

    def shape(self, row: Row, longest: int, coarse: bool) -> Shape:
        """It follows from the window alone. `coarse` shapes are few, and waste more padding."""
        length, global_tokens = len(row.ids), row.global_tokens * self.is_longformer
        if coarse:
            length = max(BLOCK, 1 << (length - 1).bit_length())
            global_tokens = global_tokens and 1 + TITLE_TOKENS
        length = padded_length(length) if self.is_longformer else length + -length % ALIGNMENT
        return Shape(min(length, longest), global_tokens + -global_tokens % ALIGNMENT)

    def batch(self, rows: Sequence[Row], length: int | None = None) -> Batch:
        """Padded to `length`, or else to the longest row."""
        lengths = np.array([len(row.ids) for row in rows])
        positions = np.arange(length or lengths.max())
        real = positions < lengths[:, None]
        is_global = positions < np.array([row.global_tokens for row in rows])[:, None]
        ids = np.full(real.shape, self.model.config.pad_token_id, np.int64)
        labels = np.full(real.shape, UNLABELLED, np.int64)
        ids[real] = np.concatenate([row.ids for row in rows])
        labels[real] = np.concatenate([row.labels for row in rows])
        arrays = (ids, real, is_global, labels)
        return Batch(*(torch.from_numpy(array).to(self.model.device) for array in arrays))

    def forward(
        self, ids: Tensor, real: Tensor, is_global: Tensor, most_global: int | None = None
    ) -> Tensor:
        """Logits of shape [windows, length, tags]. Those of padding mean nothing."""
        if not self.is_longformer:
            return self.model(input_ids=ids, attention_mask=real.long()).logits
        length = ids.shape[1]
        extra = (0, padded_length(length) - length)
        ids = pad(ids, extra, value=self.model.config.pad_token_id)
        real, is_global = pad(real, extra), pad(is_global & real, extra)
        hidden = self.model.longformer.embeddings(input_ids=ids)
        windows, dtype = self.model.config.attention_window, computing_dtype(hidden)
        layouts = {
            window: plan_layout(real, is_global, window, dtype, most_global)
            for window in set(windows)
        }
        for layer, window in zip(self.model.longformer.encoder.layer, windows, strict=True):
            if self.recomputes and self.training:
                hidden = checkpoint(_layer, layer, hidden, layouts[window], use_reentrant=False)
            else:
                hidden = _layer(layer, hidden, layouts[window])
        return self.model.classifier(self.model.dropout(hidden[:, :length]))


def _layer(layer: nn.Module, hidden: Tensor, layout: Layout) -> Tensor:
    # Cast once, where autocast would make and keep a copy for each of six projections.
    attended = attend(layer.attention.self, hidden.to(layout.mask.dtype), layout)
    hidden = _add_and_normalise(layer.attention.output, attended, hidden)
    if layer.attention.self.config.hidden_act != "gelu":
        return layer.ff_chunk(hidden)
    widened = dense(layer.intermediate.dense, hidden, gelu=True)
    return _add_and_normalise(layer.output, widened, hidden)


def _add_and_normalise(output: nn.Module, update: Tensor, hidden: Tensor) -> Tensor:
    # Adding bf16 to fp32 directly takes several times as long on a CPU.
    update = output.dropout(dense(output.dense, update)).to(hidden.dtype)
    return output.LayerNorm(update.add_(hidden))
