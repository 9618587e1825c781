"""ldkp's Longformer against transformers' own: the same weights, input and precision.

    python -m benchmarks.attention

It needs only torch and transformers, downloads nothing, and uses a CUDA GPU if there is one.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate, product

import numpy as np
import torch
import transformers

from benchmarks.measure import best_seconds, save
from ldkp.methods.neural.attention import attend, plan_layout
from ldkp.methods.neural.devices import computing
from ldkp.methods.neural.token_classifier import TokenClassifier

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WINDOW = 512
SHAPES = {"minilm": (384, 6), "base": (768, 12)}
Forward = Callable[[], torch.Tensor]


def build(shape: str, layers: int, tokens: int) -> torch.nn.Module:
    width, depth = SHAPES[shape]
    config = transformers.LongformerConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers if shape == "base" else depth,
        attention_window=WINDOW,
        max_position_embeddings=tokens + 2,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        num_labels=3,
    )
    return transformers.LongformerForTokenClassification(config)


def whole_models(model: torch.nn.Module, is_global: torch.Tensor) -> dict[str, Forward]:
    ids = torch.randint(3, 30000, is_global.shape, device=is_global.device)
    real = torch.ones_like(is_global)
    return {
        "stock": lambda: model(ids, real.long(), is_global.long()).logits,
        "ldkp": partial(TokenClassifier(model), ids, real, is_global),
    }


def attention_layers(
    model: torch.nn.Module, is_global: torch.Tensor, dtype: torch.dtype
) -> dict[str, Forward]:
    """One layer's attention, with its projections, and in ldkp's case the making of its mask."""
    module, real = model.longformer.encoder.layer[0].attention.self, torch.ones_like(is_global)
    hidden = torch.randn(*is_global.shape, module.embed_dim, device=model.device).requires_grad_()
    marks = is_global * torch.finfo(torch.float32).max
    return {
        "stock": lambda: module(hidden, marks, ~real, is_global, bool(is_global.any()))[0],
        "ldkp": lambda: attend(
            module, hidden.to(dtype), plan_layout(real, is_global, WINDOW, dtype)
        ),
    }


def run(model: torch.nn.Module, forward: Forward, precision: str, training: bool) -> None:
    """A forward pass, and in training the backward pass. The optimiser is the same for both."""
    model.train(training)
    with torch.set_grad_enabled(training), computing(model.device.type, precision):
        output = forward()
    if training:
        output.float().square().mean().backward()
        model.zero_grad()
    if model.device.type == "cuda":
        torch.cuda.synchronize()


def peak_megabytes(work: Callable[[], None]) -> float:
    """The most that PyTorch's allocator holds during `work`, above what it held before."""
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns()))) / 1e6


def compare(case: tuple[str, str, str], options: argparse.Namespace) -> dict[str, float]:
    shape, precision, mode = case
    torch.manual_seed(0)
    model = build(shape, options.base_layers, options.tokens).to(DEVICE)
    positions = torch.arange(options.tokens, device=DEVICE).repeat(options.batch, 1)
    is_global = positions < options.global_tokens
    step = partial(run, model, precision=precision, training=mode == "training")
    forwards = whole_models(model, is_global).values()
    # Taking turns, so that a busy moment cannot fall on one side only.
    turns = [
        [best_seconds(partial(step, forward), 1) for forward in forwards]
        for _ in range(options.repeats)
    ]
    stock, ours = np.min(turns, axis=0).tolist()
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    memory = {
        name: peak_megabytes(partial(step, forward))
        for name, forward in attention_layers(model, is_global, dtype).items()
    }
    return {
        "stock_seconds": stock,
        "ldkp_seconds": ours,
        "speed_up": stock / ours,
        "stock_attention_mb": memory["stock"],
        "ldkp_attention_mb": memory["ldkp"],
        "memory_share": memory["ldkp"] / memory["stock"],
    }


def main() -> None:
    on_gpu = DEVICE == "cuda"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=4096, help=f"a multiple of {WINDOW}")
    parser.add_argument("--batch", type=int, default=4 if on_gpu else 1)
    parser.add_argument("--base-layers", type=int, default=12 if on_gpu else 4)
    parser.add_argument("--global-tokens", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=10 if on_gpu else 2)
    parser.add_argument("--only", default="", help="the cases with this in their name")
    parser.add_argument(
        "--keep-memory",
        action="store_true",
        help="glibc keeps freed memory, which spares the stock model its page faults",
    )
    options = parser.parse_args()
    if options.keep_memory:
        os.environ |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}

    threads = f"{torch.get_num_threads()} threads"
    figures = {
        "hardware": torch.cuda.get_device_name() if on_gpu else threads,
        "versions": f"torch {torch.__version__}, transformers {transformers.__version__}",
        "options": vars(options),
    }
    # A new process for each case, since what one leaves on the heap changes the next one's time.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in product(SHAPES, ("fp32", "bf16"), ("inference", "training")):
            if options.only in " ".join(case):
                figures[" ".join(case)] = pool.submit(compare, case, options).result()
    title = f"{DEVICE}, {options.global_tokens} global tokens"
    save("attention", {title + ", memory kept" * options.keep_memory: figures})


if __name__ == "__main__":
    main()
