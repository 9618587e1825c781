"""Sub-words a second and peak memory, in ldkp's training loop, beside transformers' Longformer."""

import gc
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any

import torch

from ldkp.doctor.architecture import Architecture, StockClassifier
from ldkp.doctor.findings import Finding
from ldkp.errors import LdkpError, OutOfMemory
from ldkp.methods.neural.devices import computing, threads_for
from ldkp.methods.neural.memory import memory_advice
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.trainer import Trainer
from ldkp.methods.neural.windows import Row, batches
from ldkp.settings.neural import NeuralSettings

# The first token, and a title of the usual length.
_GLOBAL_TOKENS = 13
# The most sub-words times layers times squared width on a CPU: a batch of the `cpu` profile.
_CPU_WORK = 2048 * 6 * 384**2
_MOST_TRIES, _SECONDS_OF_TRIES = 5, 2.0


def check_speed(architecture: Architecture, device: str, settings: NeuralSettings) -> Finding:
    windows = min(settings.step_tokens, 2 * settings.batch_tokens) // architecture.length
    tried, is_busy = architecture, device == "cpu" and os.getloadavg()[0] > (os.cpu_count() or 1)
    if device == "cpu":
        affordable = _CPU_WORK // (architecture.length * architecture.width**2)
        windows = min(windows, affordable // architecture.layers)
        tried = architecture.with_layers(max(1, min(affordable, architecture.layers)))
    rows = tried.rows([tried.length] * max(1, windows), _GLOBAL_TOKENS * settings.title_context)
    share = tried.layers / architecture.layers
    with memory_advice():
        model = tried.model(settings.dropout, settings.attention_dropout).to(device)

    def measure(kind: type[TokenClassifier]) -> dict[str, Any]:
        gc.collect()
        with memory_advice(), threads_for(tried.width):
            trainer = Trainer(kind(model, settings.gradient_checkpointing), settings)
            return _measure(trainer, rows, share)

    figures: dict[str, Any] = {"ldkp": measure(TokenClassifier), "stock": None}
    with suppress(OutOfMemory):
        figures["stock"] = measure(StockClassifier)
    figures |= {"windows": len(rows), "window_tokens": tried.length, "layers": tried.layers}
    said = [_comparison(figures["ldkp"], figures["stock"]), architecture.caveat]
    said.append(f"Measured on {len(rows)} × {tried.length:,} sub-words, with random weights.")
    if share < 1:
        said.append(
            f"Only {tried.layers} of the {architecture.layers} layers ran: the speeds are scaled "
            "to all of them, and the memory is not."
        )
    if is_busy:
        said.append("Other work shared the processor, so these speeds are low and uneven.")
    if not figures["ldkp"]["fitted"]:
        remedy = "Lower neural.batch_tokens, or set neural.gradient_checkpointing=true."
        said.append(f"The batch did not fit in memory as it is set. {remedy}")
    return Finding("ok" if figures["ldkp"]["fitted"] else "warning", " ".join(said), figures)


def _measure(trainer: Trainer, rows: list[Row], share: float) -> dict[str, Any]:
    settings, device, classifier = trainer.settings, trainer.device, trainer.classifier
    tokens = sum(len(row.ids) for row in rows)

    def step(rows: list[Row] = rows) -> float:
        """The seconds for each sub-word of a whole step, which has one update."""
        start = time.perf_counter()
        if not math.isfinite(sum(trainer.differentiate(rows))):
            raise LdkpError("A training step gives NaN here. Try neural.precision=fp32.")
        middle = time.perf_counter()
        trainer.update(settings.learning_rate)
        # Reading a value waits for a GPU.
        trainer.weights[-1].sum().item()
        return (middle - start) / tokens + (time.perf_counter() - middle) / settings.step_tokens

    def predict() -> float:
        start = time.perf_counter()
        # Under `inference_mode`, the stock model takes three times as long in bf16 on a CPU.
        with torch.no_grad(), computing(device.type, settings.precision):
            for batch in map(classifier.batch, batches(rows, trainer.budget.tokens)):
                classifier(batch.ids, batch.real, batch.is_global).cpu()
        return (time.perf_counter() - start) / tokens

    # The first step makes the optimiser's state. The second finds the batch that fits.
    step(rows[:1])
    states = (each for state in trainer.optimizer.state.values() for each in state.values())
    held = sum(tensor.nbytes for tensor in (*classifier.parameters(), *states)) / 1e6
    added = added_megabytes(step, device.type)
    training = _least(step)
    classifier.eval()
    unchanged = classifier.recomputes == settings.gradient_checkpointing
    return {
        "training_tokens_per_second": share / training,
        "prediction_tokens_per_second": share / _least(predict),
        "peak_mb": None if added is None else held + added,
        "fitted": unchanged and not trainer.budget.shrunk,
    }


def _least(timed: Callable[[], float]) -> float:
    deadline, times = time.monotonic() + _SECONDS_OF_TRIES, [timed()]
    while len(times) < _MOST_TRIES and time.monotonic() < deadline:
        times.append(timed())
    return min(times)


def added_megabytes(work: Callable[[], object], device: str) -> float | None:
    """The most that PyTorch's allocator holds during `work`, above what it held before."""
    if device == "mps":
        # It keeps no peak.
        return None
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    # Or the profiler would announce its start and its end.
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns()))) / 1e6


def _comparison(ours: dict[str, Any], stock: dict[str, Any] | None) -> str:
    def beside(name: str, unit: str) -> str:
        theirs = f"{stock[name]:,.0f}" if stock else "out of memory"
        return f"{ours[name]:,.0f} {unit} (stock transformers: {theirs})"

    rate = partial(beside, unit="sub-words a second")
    memory = f", in {beside('peak_mb', 'MB')}" if ours["peak_mb"] else ""
    return (
        f"Trains on {rate('training_tokens_per_second')}{memory}. "
        f"Predicts {rate('prediction_tokens_per_second')}."
    )
