"""ldkp's Longformer against transformers' own: the same weights, input and precision.

    python -m benchmarks.attention

It needs only torch and transformers, downloads nothing, and uses a CUDA GPU if there is one.
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import accumulate, product

import numpy as np
import torch
import transformers

from benchmarks.measure import best_seconds, save
from ldkp.neural.attention import attend, plan_layout
from ldkp.neural.devices import computing
from ldkp.neural.network import Network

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
        "ldkp": partial(Network(model), ids, real, is_global),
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


def peak_megabytes(work: Callable[[], None], device: str) -> float:
    """The most that PyTorch's allocator holds during `work`, above what it held before."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns()))) / 1e6


def compare(
    model: torch.nn.Module, is_global: torch.Tensor, precision: str, training: bool, repeats: int
) -> dict[str, float]:
    step = partial(run, model, precision=precision, training=training)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    # This comes first, and so also warms the kernels up.
    memory = {
        name: peak_megabytes(partial(step, forward), model.device.type)
        for name, forward in attention_layers(model, is_global, dtype).items()
    }
    forwards = whole_models(model, is_global).values()
    # Taking turns, so that a busy moment cannot fall on one side only.
    turns = [[best_seconds(partial(step, each), 1) for each in forwards] for _ in range(repeats)]
    stock, ours = np.min(turns, axis=0).tolist()
    return {
        "stock_seconds": stock,
        "ldkp_seconds": ours,
        "speed_up": stock / ours,
        "stock_attention_mb": memory["stock"],
        "ldkp_attention_mb": memory["ldkp"],
        "memory_share": memory["ldkp"] / memory["stock"],
    }


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    on_gpu = device == "cuda"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=4096, help=f"a multiple of {WINDOW}")
    parser.add_argument("--batch", type=int, default=4 if on_gpu else 1)
    parser.add_argument("--base-layers", type=int, default=12 if on_gpu else 4)
    parser.add_argument("--global-tokens", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=10 if on_gpu else 2)
    options = parser.parse_args()

    torch.manual_seed(0)
    positions = torch.arange(options.tokens, device=device).repeat(options.batch, 1)
    figures = {
        "hardware": torch.cuda.get_device_name()
        if on_gpu
        else f"{torch.get_num_threads()} threads",
        "versions": f"torch {torch.__version__}, transformers {transformers.__version__}",
        "options": vars(options),
    }
    for shape in SHAPES:
        model = build(shape, options.base_layers, options.tokens).to(device)
        for precision, training in product(("fp32", "bf16"), (False, True)):
            name = f"{shape} {precision} {'training' if training else 'inference'}"
            is_global = positions < options.global_tokens
            figures[name] = compare(model, is_global, precision, training, options.repeats)
    save("attention", {f"{device}, {options.global_tokens} global tokens": figures})


if __name__ == "__main__":
    main()
