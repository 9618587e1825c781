"""Dense layers and attention, where PyTorch's default kernels are slow on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

CastWeights = dict[nn.Module, tuple[Tensor, Tensor]]
_cast_weights: ContextVar[CastWeights] = ContextVar("cast weights")


def dense(layer: nn.Linear, inputs: Tensor, gelu: bool = False) -> Tensor:
    """`layer(inputs)`, on the faster CPU library, and then the exact GELU if asked for."""
    dtype = computing_dtype(inputs)
    if torch.is_grad_enabled() or not (inputs.is_cpu and one_dnn_serves(dtype)):
        return nn.functional.gelu(layer(inputs)) if gelu else layer(inputs)
    cast = _cast_weights.get({})
    if layer not in cast:
        cast[layer] = layer.weight.to(dtype), layer.bias.to(dtype)
    return _one_dnn(inputs.to(dtype), *cast[layer], gelu=gelu)


@contextmanager
def keeping(cast: CastWeights) -> Iterator[None]:
    """Within this, each layer's weights are cast once. They must not change while `cast` lives."""
    token = _cast_weights.set(cast)
    try:
        yield
    finally:
        _cast_weights.reset(token)


@cache
def one_dnn_serves(dtype: torch.dtype) -> bool:
    """Its call is private, so it is used only where it is found to give the public one's result."""
    # PyTorch's default, MKL, runs fp32 at half of oneDNN's speed on AMD's AVX-512 processors.
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    # Eighths, whose products and sums here are exact even in bf16.
    inputs, weight = (torch.arange(16.0) % 7 - 3).view(2, 4, 2) / 8
    bias = torch.arange(4.0) / 8
    plain = nn.functional.linear(inputs, weight, bias).float()
    operands = [tensor.to(dtype) for tensor in (inputs, weight, bias)]
    try:
        return all(
            torch.allclose(_one_dnn(*operands, gelu=gelu).float(), expected, rtol=0.01, atol=1e-4)
            for gelu, expected in ((False, plain), (True, nn.functional.gelu(plain)))
        )
    except (AttributeError, TypeError, RuntimeError):
        return False


def _one_dnn(*operands: Tensor, gelu: bool) -> Tensor:
    # The call that torch.compile makes, without its need for a C++ compiler. It has no gradient.
    return torch.ops.mkldnn._linear_pointwise(*operands, "gelu" if gelu else "none", [], "none")


def computing_dtype(tensor: Tensor) -> torch.dtype:
    """What a matrix product with this tensor would be computed in."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


class BlockwiseAttention(torch.autograd.Function):
    """Attention for bf16 on a CPU, one block of queries at a time.

    PyTorch's fused CPU kernel runs no faster in bf16 than in fp32, while its matrix products do use
    the bf16 instructions. Like that kernel, this keeps no attention weights for the backward pass.

    Queries are [blocks, queries, heads, width]; keys and values are [rows, heads, width].
    `seen` is [blocks, keys], each block's rows, and `mask` is [blocks, 1, queries, keys].
    """

    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        context.save_for_backward(*inputs)
        output = torch.empty_like(inputs[0])
        for block, (_, _, value, scores) in enumerate(_blocks(*inputs)):
            weights = torch.softmax(scores, -1, out=scores)
            output[block] = (weights @ value).transpose(0, 1)
        return output

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, seen, mask = context.saved_tensors
        scale = queries.shape[-1] ** -0.5
        for_queries = torch.empty_like(queries)
        # A key is in several blocks, and its sum would lose precision in bf16.
        for_keys, for_values = torch.zeros(2, *keys.shape)
        blocks = _blocks(queries, keys, values, seen, mask)
        for block, (query, key, value, scores) in enumerate(blocks):
            slope = slopes[block].transpose(0, 1).contiguous()
            leaf = scores.detach().requires_grad_()
            with torch.enable_grad():
                weights = leaf.softmax(-1)
            [for_scores] = torch.autograd.grad(weights, leaf, slope @ value.mT)
            for_queries[block] = (for_scores @ key).transpose(0, 1) * scale
            for_keys.index_add_(0, seen[block], (for_scores.mT @ query).transpose(0, 1).float())
            for_values.index_add_(0, seen[block], (weights.mT @ slope).transpose(0, 1).float())
        return for_queries, for_keys.to(keys.dtype), for_values.to(keys.dtype), None, None


def _blocks(
    queries: Tensor, keys: Tensor, values: Tensor, seen: Tensor, mask: Tensor
) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """Each block's scaled queries, keys, values and attention scores, with the heads first.

    All blocks' scores share one buffer, which stays in the processor's cache.
    """
    scale = queries.shape[-1] ** -0.5
    scores = queries.new_empty(queries.shape[2], *mask.shape[2:])
    for own, rows, bias in zip(queries, seen, mask, strict=True):
        parts = (own * scale, keys.index_select(0, rows), values.index_select(0, rows))
        query, key, value = (part.transpose(0, 1).contiguous() for part in parts)
        yield query, key, value, torch.baddbmm(bias, query, key.mT, out=scores)
