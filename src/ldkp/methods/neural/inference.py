"""The tag probabilities of one batch, computed while the caller does other work."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ldkp.methods.neural.devices import computing, threads_for
from ldkp.methods.neural.kernels import CastWeights, keeping
from ldkp.methods.neural.memory import Budget
from ldkp.methods.neural.token_classifier import Shape, TokenClassifier
from ldkp.methods.neural.windows import Row


@dataclass(frozen=True)
class Inference:
    classifier: TokenClassifier
    precision: str
    # The size of a whole window.
    longest: int
    budget: Budget
    on_gpu: bool
    # Of one stream of papers, during which no step of training changes the weights.
    cast: CastWeights = field(default_factory=dict)

    def shape(self, row: Row) -> Shape:
        # Padding costs a GPU less than a batch that is half empty does.
        return self.classifier.shape(row, self.longest, coarse=self.on_gpu)

    def start(self, rows: Sequence[Row], shape: Shape) -> Callable[[], np.ndarray]:
        """What it returns waits for the [rows, length, tags] probabilities, or for the error."""
        with threads_for(self.classifier.model.config.hidden_size):
            threads = torch.get_num_threads()
        running = _encoder_thread(os.getpid()).submit(self._forward, rows, shape, threads)
        if self.on_gpu:
            # That thread only queues kernels, and would wait for Python's lock before each one.
            wait([running])
        return lambda: running.result().cpu().numpy()

    def _forward(self, rows: Sequence[Row], shape: Shape, threads: int) -> Tensor:
        # Setting the number empties oneDNN's cache of kernels.
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        batch = self.classifier.batch(rows, shape.length)
        precision = computing(batch.ids.device.type, self.precision)
        with torch.cuda.device_of(batch.ids), torch.inference_mode(), precision, keeping(self.cast):
            logits = self.classifier(batch.ids, batch.real, batch.is_global, shape.global_tokens)
            return logits.float().softmax(-1)


@cache
def _encoder_thread(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork inherits no thread."""
    return ThreadPoolExecutor(1, "encoder")
