"""One optimiser step, in one process or in each of several."""

from __future__ import annotations

import gc
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from ldkp.methods.neural.devices import computing
from ldkp.methods.neural.memory import Budget, lacks_memory
from ldkp.methods.neural.ranks import rank_and_size, share_weights, sum_gradients, summed
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import UNLABELLED, Row, batches

if TYPE_CHECKING:
    from ldkp.settings.neural import NeuralSettings

log = logging.getLogger(__name__)


class Trainer:
    """Takes optimiser steps. A step is the same however it is spread over batches and processes."""

    def __init__(self, classifier: TokenClassifier, settings: NeuralSettings) -> None:
        self.classifier, self.settings = classifier, settings
        self.device, self.budget = classifier.model.device, Budget(settings.batch_tokens)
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
        self.classifier.train()
        while (total := self._accumulate(own, words)) is None:
            # The failed batch has added to some gradients and not to others, so all start again.
            self.optimizer.zero_grad()
            gc.collect()
        sum_gradients(self.weights)
        norm = nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=self.device.type != "mps")
        return summed([total], self.device)[0], norm.item()

    def _accumulate(self, rows: Sequence[Row], words: int) -> float | None:
        """The rows' share of the loss, or None if memory ran out and another try will need less."""
        total = torch.zeros((), device=self.device)
        for group in batches(rows, self.budget.tokens):
            try:
                total += self._backpropagate(group, words)
            except Exception as error:
                if lacks_memory(error) and self._economise(group):
                    return None
                raise
        return total.item()

    def _backpropagate(self, rows: Sequence[Row], words: int) -> Tensor:
        batch = self.classifier.batch(rows)
        with computing(self.device.type, self.settings.precision):
            logits = self.classifier(batch.ids, batch.real, batch.is_global)
        loss = nn.functional.cross_entropy(
            logits.float().flatten(0, 1), batch.labels.flatten(), reduction="sum"
        )
        (loss / words).backward()
        return loss.detach() / words

    def _economise(self, failed: Sequence[Row]) -> bool:
        if len(failed) > 1:
            self.budget.halve(len(failed) * len(failed[0].ids))
            return True
        if recomputes := self.classifier.recompute():
            log.warning("One window did not fit in memory, so gradient checkpointing is now on.")
        return recomputes

    def update(self, learning_rate: float) -> None:
        """Move the weights along the gradient that `differentiate` left."""
        for parameters in self.optimizer.param_groups:
            parameters["lr"] = learning_rate
        # Each thread has its own current GPU, and a new one's is the first.
        with torch.cuda.device_of(self.weights[0]):
            self.optimizer.step()
        self.optimizer.zero_grad()
