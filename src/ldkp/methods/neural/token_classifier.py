"""One way to call any encoder for token classification. A Longformer gets the fused attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.utils.checkpoint import checkpoint

from ldkp.methods.neural.attention import Layout, attend, padded_length, plan_layout
from ldkp.methods.neural.kernels import computing_dtype, dense
from ldkp.methods.neural.windows import UNLABELLED, Row


@dataclass(frozen=True)
class Batch:
    """Tensors of shape [windows, length]."""

    ids: Tensor
    real: Tensor
    is_global: Tensor
    labels: Tensor


class TokenClassifier(nn.Module):
    """Runs a stock transformers model's own weights, so that model is what is loaded and saved."""

    def __init__(self, model: nn.Module, gradient_checkpointing: bool = False) -> None:
        super().__init__()
        self.model = model
        self.is_longformer = model.config.model_type == "longformer"
        self.recomputes = gradient_checkpointing
        if gradient_checkpointing and not self.is_longformer:
            model.activation_checkpointing_enable()

    def batch(self, rows: Sequence[Row]) -> Batch:
        lengths = np.array([len(row.ids) for row in rows])
        positions = np.arange(lengths.max())
        real = positions < lengths[:, None]
        is_global = positions < np.array([row.global_tokens for row in rows])[:, None]
        ids = np.full(real.shape, self.model.config.pad_token_id, np.int64)
        labels = np.full(real.shape, UNLABELLED, np.int64)
        ids[real] = np.concatenate([row.ids for row in rows])
        labels[real] = np.concatenate([row.labels for row in rows])
        arrays = (ids, real, is_global, labels)
        return Batch(*(torch.from_numpy(array).to(self.model.device) for array in arrays))

    def forward(self, ids: Tensor, real: Tensor, is_global: Tensor) -> Tensor:
        """Logits of shape [windows, length, tags]. Those of padding mean nothing."""
        if not self.is_longformer:
            return self.model(input_ids=ids, attention_mask=real.long()).logits
        length = ids.shape[1]
        extra = (0, padded_length(length) - length)
        ids = pad(ids, extra, value=self.model.config.pad_token_id)
        real, is_global = pad(real, extra), pad(is_global & real, extra)
        hidden = self.model.longformer.embeddings(input_ids=ids)
        windows, dtype = self.model.config.attention_window, computing_dtype(hidden)
        layouts = {window: plan_layout(real, is_global, window, dtype) for window in set(windows)}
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
