"""Attention for bf16 on a CPU, one block of queries at a time.

PyTorch's fused CPU kernel runs no faster in bf16 than in fp32, while its matrix products do use
the bf16 instructions. Like that kernel, this keeps no attention weights for the backward pass.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


class BlockwiseAttention(torch.autograd.Function):
    """Queries are [blocks, queries, heads, width]; keys and values are [rows, heads, width].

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
