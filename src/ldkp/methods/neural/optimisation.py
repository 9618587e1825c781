"""The training loop, in one process or in each of several. It needs only torch and transformers."""

from __future__ import annotations

import logging
import math
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch

from ldkp.errors import LdkpError
from ldkp.methods.neural.devices import threads_for
from ldkp.methods.neural.memory import memory_advice, peak_megabytes
from ldkp.methods.neural.ranks import RankLost, rank_and_size
from ldkp.methods.neural.schedule import Schedule
from ldkp.methods.neural.shelter import Shelter
from ldkp.methods.neural.state import State
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.trainer import Trainer
from ldkp.methods.neural.windows import Row
from ldkp.progress import progress

if TYPE_CHECKING:
    from ldkp.methods.protocol import Monitor
    from ldkp.settings.neural import NeuralSettings

log = logging.getLogger(__name__)

# The validation score that chooses the checkpoint.
CRITERION = "validation/f1"
_CURVE_POINTS = 200


def train(
    classifier: TokenClassifier,
    schedule: Schedule,
    settings: NeuralSettings,
    monitor: Monitor,
    validate: Callable[[], dict[str, float]] | None = None,
) -> dict[str, float]:
    """Train from the monitor's checkpoint, if any, and leave `classifier` with its best weights.

    A signal to stop saves the last whole step first.
    """
    training = _Training(Trainer(classifier, settings), schedule, monitor, validate)
    training.run()
    state, total = training.state, training.total
    classifier.eval()
    if not state.best_weights:
        return {"steps": total}
    classifier.model.load_state_dict(state.best_weights)
    return {"steps": total, "best_step": state.best_step, "best_validation_f1": state.best_score}


class _Training:
    """The state changes and is saved only in the shelter, so what is saved is always whole."""

    def __init__(
        self,
        trainer: Trainer,
        schedule: Schedule,
        monitor: Monitor,
        validate: Callable[[], dict[str, float]] | None,
    ) -> None:
        self.trainer, self.schedule, self.monitor = trainer, schedule, monitor
        self.validate, self.settings = validate, trainer.settings
        self.total = min(len(schedule), self.settings.max_steps or sys.maxsize)
        if not self.total:
            raise LdkpError("The training papers hold no text to learn from.")
        count = self.settings.validations if validate else 0
        self.validations = {math.ceil(self.total * (n + 1) / count) for n in range(count)}
        self.rank, _ = rank_and_size()
        self.state = State(trainer.classifier.model, trainer.optimizer)
        self.saved, self.saved_at = self.state.position, time.monotonic()
        self.points: list[tuple[float, float, int, float]] = []
        self.shelter = Shelter()

    def run(self) -> None:
        with self.shelter:
            # Interrupted while it reads a tensor, PyTorch raises a ValueError in place of the stop.
            self.shelter.run(self._restore)
            start, total = self.state.step, self.total
            what = "Remaining training steps" if start else "Training steps"
            steps = progress(self.schedule.steps(start, total), what, total - start)
            try:
                self._conclude_step()
                for rows in steps:
                    self._step(rows)
                    self._conclude_step()
            except BaseException as error:
                if isinstance(error, RankLost) or not isinstance(error, Exception):
                    self._save_before_stopping()
                raise

    def _restore(self) -> None:
        self.state.restore(self.monitor.checkpoints)
        self.saved = self.state.position
        if self.state.step:
            log.info(f"Resuming from step {self.state.step:,} of {self.total:,}")

    def _step(self, rows: Sequence[Row]) -> None:
        state, start = self.state, time.monotonic()
        rate = learning_rate(state.step, self.total, self.settings)
        seeds = np.random.SeedSequence([self.schedule.seed, state.step, self.rank])
        torch.manual_seed(seeds.generate_state(1)[0])
        with memory_advice(), threads_for(self.trainer.classifier.model.config.hidden_size):
            loss, norm = self.trainer.differentiate(rows)
            if not math.isfinite(loss + norm):
                raise LdkpError(
                    f"Training diverged at step {state.step + 1:,}: the loss is {loss} and its "
                    f"gradient's norm is {norm}. Lower neural.learning_rate, or set "
                    "neural.precision=fp32."
                )
            self.shelter.run(partial(self._update, rate))
        tokens = sum(len(row.ids) for row in rows)
        self.points.append((loss, norm, tokens, time.monotonic() - start))
        if state.step % math.ceil(self.total / _CURVE_POINTS) == 0 or state.step == self.total:
            memory = peak_megabytes(self.trainer.device)
            now = {"train/learning_rate": rate, "train/peak_memory_mb": memory}
            self._log(_curves(self.points) | now)
            self.points.clear()

    def _update(self, rate: float) -> None:
        self.trainer.update(rate)
        self.state.step += 1
        self.state.awaits_validation = self.state.step in self.validations

    def _conclude_step(self) -> None:
        """Validate and save, where either is due."""
        state = self.state
        if self.validate and state.awaits_validation:
            self.trainer.classifier.eval()
            scores = self.validate()
            score = scores[CRITERION]
            log.info(f"Step {state.step:,} of {self.total:,}: validation F1 {score:.1%}")
            self._log(scores)
            self.shelter.run(partial(state.validated, score))
        due = time.monotonic() - self.saved_at >= 60 * self.settings.checkpoint_minutes
        if self.rank == 0 and (due or state.step == self.total):
            self.shelter.run(self._save)

    def _log(self, metrics: dict[str, float]) -> None:
        if self.rank == 0:
            self.monitor.log(metrics, self.state.step)

    def _save(self) -> None:
        if self.saved != self.state.position:
            self.state.save(self.monitor.checkpoints)
            self.monitor.saved()
            self.saved, self.saved_at = self.state.position, time.monotonic()

    def _save_before_stopping(self) -> None:
        def save() -> None:
            if self.state.step:
                self._save()
                log.info(f"Saved a checkpoint at step {self.state.step:,}")

        try:
            if self.rank == 0:
                self.shelter.run(save)
        except Exception as error:
            # The run must still end as stopped, and not as failed and due for another try.
            log.warning(f"No checkpoint could be saved at step {self.state.step:,}: {error}")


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
