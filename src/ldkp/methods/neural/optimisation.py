"""The training loop, in one process or in each of several. It needs only torch and transformers."""

from __future__ import annotations

import logging
import math
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import distributed, nn

from ldkp.errors import LdkpError
from ldkp.methods.neural.devices import computing, threads_for
from ldkp.methods.neural.memory import memory_advice
from ldkp.methods.neural.schedule import Schedule
from ldkp.methods.neural.state import State
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import UNLABELLED, Row, batches
from ldkp.progress import progress

if TYPE_CHECKING:
    from ldkp.methods.protocol import Monitor
    from ldkp.settings.neural import NeuralSettings

log = logging.getLogger(__name__)

# The validation score that chooses the checkpoint.
CRITERION = "validation/f1"
_CURVE_POINTS = 200


def rank_and_size() -> tuple[int, int]:
    """This process's number, and how many train together."""
    if not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()


def summed(values: Sequence[float], device: torch.device) -> list[float]:
    """Totals over the processes."""
    if not distributed.is_initialized():
        return list(values)
    tensor = torch.tensor(values, dtype=torch.float32, device=device)
    distributed.all_reduce(tensor)
    return tensor.tolist()


class Trainer:
    """Takes optimiser steps. A step is the same however it is spread over batches and processes."""

    def __init__(self, classifier: TokenClassifier, settings: NeuralSettings) -> None:
        self.classifier, self.settings = classifier, settings
        self.device = classifier.model.device
        for name, weight in classifier.named_parameters():
            weight.requires_grad_(settings.title_context or "_global." not in name)
        self.weights = [weight for weight in classifier.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in self.weights if weight.ndim > 1]},
            {"params": [weight for weight in self.weights if weight.ndim == 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        together = distributed.is_initialized()
        self.replica = nn.parallel.DistributedDataParallel(classifier) if together else classifier

    def step(self, rows: Sequence[Row], learning_rate: float) -> tuple[float, float]:
        """The mean loss of the rows' words, and the norm of its gradient."""
        rank, size = rank_and_size()
        words = max(1, sum(int((row.labels != UNLABELLED).sum()) for row in rows))
        own = sorted(rows, key=lambda row: len(row.ids))[rank::size]
        # A process with no rows must still take part in averaging the gradients.
        groups = list(batches(own or rows[:1], self.settings.batch_tokens))
        total = torch.zeros((), device=self.device)
        self.classifier.train()
        for group in groups:
            waits = self.replica is not self.classifier and group is not groups[-1]
            with self.replica.no_sync() if waits else nullcontext():
                batch = self.classifier.batch(group)
                with computing(self.device.type, self.settings.precision):
                    logits = self.replica(batch.ids, batch.real, batch.is_global)
                loss = nn.functional.cross_entropy(
                    logits.float().flatten(0, 1), batch.labels.flatten(), reduction="sum"
                )
                loss = loss * bool(own) / words
                (loss * size).backward()
            total += loss.detach()
        norm = nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=self.device.type != "mps")
        for parameters in self.optimizer.param_groups:
            parameters["lr"] = learning_rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        return summed([total.item()], self.device)[0], norm.item()


def train(
    classifier: TokenClassifier,
    schedule: Schedule,
    settings: NeuralSettings,
    monitor: Monitor,
    validate: Callable[[], dict[str, float]] | None = None,
) -> dict[str, float]:
    """Train from the monitor's checkpoint, if any, and leave `classifier` with its best weights."""
    total = min(len(schedule), settings.max_steps or sys.maxsize)
    if not total:
        raise LdkpError("The training papers hold no text to learn from.")
    rank, _ = rank_and_size()
    trainer = Trainer(classifier, settings)
    state = State(classifier.model, trainer.optimizer)
    state.restore(monitor.checkpoints)
    if state.step:
        log.info(f"Resuming from step {state.step:,} of {total:,}")
    validations = {
        math.ceil(total * (n + 1) / settings.validations) for n in range(settings.validations)
    }
    saved, points = time.monotonic(), []
    for rows in progress(schedule.steps(state.step, total), "Training steps", total - state.step):
        start, rate = time.monotonic(), learning_rate(state.step, total, settings)
        torch.manual_seed(
            np.random.SeedSequence([schedule.seed, state.step, rank]).generate_state(1)[0]
        )
        with memory_advice(), threads_for(classifier.model.config.hidden_size):
            loss, norm = trainer.step(rows, rate)
        state.step += 1
        if not math.isfinite(loss + norm):
            raise LdkpError(
                f"Training diverged at step {state.step:,}: the loss is {loss} and its gradient's "
                f"norm is {norm}. Lower neural.learning_rate, or set neural.precision=fp32."
            )
        points.append((loss, norm, sum(len(row.ids) for row in rows), time.monotonic() - start))
        metrics = {}
        if state.step % math.ceil(total / _CURVE_POINTS) == 0 or state.step == total:
            metrics, points = _curves(points) | {"train/learning_rate": rate}, []
        if validate and state.step in validations:
            classifier.eval()
            metrics |= validate()
            state.keep_if_best(metrics[CRITERION])
            log.info(f"Step {state.step:,} of {total:,}: validation F1 {metrics[CRITERION]:.1%}")
        if metrics and rank == 0:
            monitor.log(metrics, state.step)
        due = time.monotonic() - saved >= 60 * settings.checkpoint_minutes
        if rank == 0 and (due or state.step == total):
            state.save(monitor.checkpoints)
            monitor.saved()
            saved = time.monotonic()
    classifier.eval()
    if not state.best_weights:
        return {"steps": total}
    classifier.model.load_state_dict(state.best_weights)
    return {"steps": total, "best_step": state.best_step, "best_validation_f1": state.best_score}


def learning_rate(step: int, total: int, settings: NeuralSettings) -> float:
    rising = math.ceil(total * settings.warmup)
    share = (step + 1) / rising if step < rising else (total - step) / (total - rising)
    return settings.learning_rate * share


def _curves(points: Sequence[tuple[float, float, int, float]]) -> dict[str, float]:
    loss, norm, tokens, seconds = np.mean(points, axis=0).tolist()
    return {
        "train/loss": loss,
        "train/gradient_norm": norm,
        "train/tokens_per_second": tokens / seconds,
    }
