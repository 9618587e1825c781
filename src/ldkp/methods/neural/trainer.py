"""One optimiser step, in one process or in each of several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import nn

from ldkp.methods.neural.devices import computing
from ldkp.methods.neural.ranks import rank_and_size, share_weights, sum_gradients, summed
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import UNLABELLED, Row, batches

if TYPE_CHECKING:
    from ldkp.settings.neural import NeuralSettings


class Trainer:
    """Takes optimiser steps. A step is the same however it is spread over batches and processes."""

    def __init__(self, classifier: TokenClassifier, settings: NeuralSettings) -> None:
        self.classifier, self.settings = classifier, settings
        self.device = classifier.model.device
        for name, weight in classifier.named_parameters():
            weight.requires_grad_(settings.title_context or "_global." not in name)
        self.weights = [weight for weight in classifier.parameters() if weight.requires_grad]
        matrices = [weight for weight in self.weights if weight.ndim > 1]
        groups = [
            {"params": matrices},
            {"params": [weight for weight in self.weights if weight.ndim == 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        for matrix in matrices:
            # Python notices a signal only while it runs, and a backward pass can take minutes.
            matrix.register_hook(lambda _: None)
        share_weights(classifier)

    def differentiate(self, rows: Sequence[Row]) -> tuple[float, float]:
        """The mean loss of the rows' words, and the norm of its gradient. No weight changes."""
        rank, size = rank_and_size()
        words = max(1, sum(int((row.labels != UNLABELLED).sum()) for row in rows))
        own = sorted(rows, key=lambda row: len(row.ids))[rank::size]
        total = torch.zeros((), device=self.device)
        self.classifier.train()
        for group in batches(own, self.settings.batch_tokens):
            batch = self.classifier.batch(group)
            with computing(self.device.type, self.settings.precision):
                logits = self.classifier(batch.ids, batch.real, batch.is_global)
            loss = nn.functional.cross_entropy(
                logits.float().flatten(0, 1), batch.labels.flatten(), reduction="sum"
            )
            (loss / words).backward()
            total += loss.detach() / words
        sum_gradients(self.weights)
        norm = nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=self.device.type != "mps")
        return summed([total.item()], self.device)[0], norm.item()

    def update(self, learning_rate: float) -> None:
        """Move the weights along the gradient that `differentiate` left."""
        for parameters in self.optimizer.param_groups:
            parameters["lr"] = learning_rate
        # Each thread has its own current GPU, and a new one's is the first.
        with torch.cuda.device_of(self.weights[0]):
            self.optimizer.step()
        self.optimizer.zero_grad()
