"""Whether ldkp's attention gives what transformers' does on this device, forward and backward."""

from dataclasses import replace

import torch
from torch import Tensor

from ldkp.doctor.architecture import Architecture, StockClassifier
from ldkp.doctor.findings import Finding
from ldkp.methods.neural.attention import BLOCK
from ldkp.methods.neural.devices import computing, uses_bf16
from ldkp.methods.neural.token_classifier import Batch, TokenClassifier

ATTENTION_REMEDY = (
    "Do not train here. Install the torch and transformers of constraints.txt, and a driver that "
    "suits them."
)
# Of the norm of the difference over that of transformers' result in fp32.
TOLERANCES = {"fp32": 1e-3, "bf16": 1e-1}
_GLOBAL_TOKENS = 5
_WIDEST_WINDOW = 1024


def check_attention(architecture: Architecture, device: str, precision: str) -> Finding:
    model, batch = _trial(architecture, device)
    expected = _results(StockClassifier(model), batch, "fp32")
    # Only fp32 is exact enough to show a window that is wrong by one.
    precisions = ["fp32", *["bf16"] * uses_bf16(device, precision)]
    figures = {
        each: _differences(_results(TokenClassifier(model), batch, each), expected)
        for each in precisions
    }
    said = "; ".join(
        f"{each}: {found['forward']:.0e} forward and {found['backward']:.0e} backward, "
        f"of {TOLERANCES[each]:.0e} allowed"
        for each, found in figures.items()
    )
    wrong = [
        each
        for each, found in figures.items()
        if not all(difference <= TOLERANCES[each] for difference in found.values())
    ]
    if not wrong:
        return Finding("ok", f"Agrees with transformers'. Relative differences in {said}.", figures)
    remedy = "Set neural.precision=fp32." if wrong == ["bf16"] else ATTENTION_REMEDY
    problem = f"Disagrees with transformers'. Relative differences in {said}."
    return Finding("failed", f"{problem} {remedy}", figures)


def _trial(architecture: Architecture, device: str) -> tuple[torch.nn.Module, Batch]:
    """Two heads of the real width, which chooses the kernel, over several blocks, with padding."""
    width = 2 * architecture.width // architecture.heads
    window = min(architecture.attention_window, _WIDEST_WINDOW)
    length = window + 3 * BLOCK
    small = Architecture(width, 2, 2, width, 500, length, window)
    torch.manual_seed(0)
    # With the usual small weights attention is nearly even, and adds next to nothing.
    model = small.model(initializer_range=width**-0.5).to(device)
    long, short = small.rows([length, length * 3 // 5], _GLOBAL_TOKENS)
    return model, TokenClassifier(model).batch([long, replace(short, global_tokens=1)])


def _results(classifier: TokenClassifier, batch: Batch, precision: str) -> dict[str, list[Tensor]]:
    def logits() -> Tensor:
        with computing(batch.ids.device.type, precision):
            return classifier(batch.ids, batch.real, batch.is_global)[batch.real].float()

    # Prediction has kernels of its own.
    classifier.eval()
    with torch.no_grad():
        predicted = logits()
    classifier.train()
    trained = logits()
    loss = torch.nn.functional.cross_entropy(trained, batch.labels[batch.real])
    # The keys' biases have no effect, so their gradient is only noise.
    matrices = [weight for weight in classifier.parameters() if weight.ndim > 1]
    gradients = torch.autograd.grad(loss, matrices, materialize_grads=True)
    return {"forward": [predicted, trained.detach()], "backward": list(gradients)}


def _differences(
    found: dict[str, list[Tensor]], expected: dict[str, list[Tensor]]
) -> dict[str, float]:
    """The largest of each pass, or NaN if any is."""
    return {
        name: torch.stack(
            [(a - b).norm() / b.norm() for a, b in zip(found[name], tensors, strict=True)]
        )
        .max()
        .item()
        for name, tensors in expected.items()
    }
