"""Dense layers and attention, where PyTorch's default kernels are slow on a CPU."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

# PyTorch's default, MKL, runs fp32 at half of oneDNN's speed on AMD's AVX-512 processors.
_ONE_DNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
)


def dense(layer: nn.Linear, inputs: Tensor, gelu: bool = False) -> Tensor:
    """`layer(inputs)`, on the faster CPU library, and then the exact GELU if asked for."""
    if not (_ONE_DNN and inputs.is_cpu) or torch.is_grad_enabled():
        return nn.functional.gelu(layer(inputs)) if gelu else layer(inputs)
    dtype = computing_dtype(inputs)
    operands = (tensor.to(dtype) for tensor in (inputs, layer.weight, layer.bias))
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
        for block, (_, _, value, weights) in enumerate(_blocks(*inputs)):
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
        for block, (query, key, value, weights) in enumerate(blocks):
            slope = slopes[block].transpose(0, 1).contiguous()
            scores = torch.ops.aten._softmax_backward_data(
                slope @ value.mT, weights, -1, weights.dtype
            )
            for_queries[block] = (scores @ key).transpose(0, 1) * scale
            for_keys.index_add_(0, seen[block], (scores.mT @ query).transpose(0, 1).float())
            for_values.index_add_(0, seen[block], (weights.mT @ slope).transpose(0, 1).float())
        return for_queries, for_keys.to(keys.dtype), for_values.to(keys.dtype), None, None


def _blocks(
    queries: Tensor, keys: Tensor, values: Tensor, seen: Tensor, mask: Tensor
) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """Each block's scaled queries, keys, values and attention weights, with the heads first.

    All blocks' weights share one buffer, which stays in the processor's cache.
    """
    scale = queries.shape[-1] ** -0.5
    weights = queries.new_empty(queries.shape[2], *mask.shape[2:])
    for own, rows, bias in zip(queries, seen, mask, strict=True):
        parts = (own * scale, keys.index_select(0, rows), values.index_select(0, rows))
        query, key, value = (part.transpose(0, 1).contiguous() for part in parts)
        torch.baddbmm(bias, query, key.mT, out=weights)
        yield query, key, value, torch.softmax(weights, -1, out=weights)
