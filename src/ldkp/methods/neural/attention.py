"""Longformer's sliding-window and global attention, on PyTorch's fused kernels.

Queries go to `scaled_dot_product_attention` in blocks, each with the global keys and the run of
local keys that its queries can see. A mask trims that run to each query's own window.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ldkp.methods.neural.kernels import BlockwiseAttention, dense

# CUDA's kernels want the rows of a mask aligned, and otherwise copy it in every layer.
ALIGNMENT = 8
BLOCK = 128


@dataclass(frozen=True)
class Layout:
    """Who attends to whom in one batch. Layers with the same window share it."""

    # [batch * blocks, keys]: the rows, in the flattened batch, of each block's keys.
    keys: Tensor
    # [batch * blocks, 1, queries, keys], added to the scores.
    mask: Tensor
    # [batch, slots]: the positions of global tokens first, then of others as filler.
    slots: Tensor
    # [batch, slots]: which slots hold a global token.
    filled: Tensor
    # [batch, length]: which tokens are not padding.
    real: Tensor


def padded_length(length: int) -> int:
    return length + -length % (BLOCK if length > BLOCK else ALIGNMENT)


def plan_layout(
    real: Tensor, is_global: Tensor, window: int, dtype: torch.dtype, most: int | None = None
) -> Layout:
    """For boolean masks of shape [batch, length], at a length that `padded_length` gives.

    It has room for `most` global tokens in each row, or else for as many as any has.
    """
    batch, length = real.shape
    device, reach = real.device, window // 2
    block = BLOCK if length > BLOCK + window else length
    run = min(length, block + window)
    queries = torch.arange(length, device=device).view(-1, block)
    local = (queries[:, :1] - reach).clamp(0, length - run) + torch.arange(run, device=device)

    most = int(is_global.sum(1).max()) if most is None else most
    slots = (~is_global).byte().argsort(dim=1, stable=True)[:, : most + -most % ALIGNMENT]
    filled = is_global.gather(1, slots)

    near = (queries[:, :, None] - local[:, None, :]).abs() <= reach
    sees_local = near & (real & ~is_global)[:, local][:, :, None, :]
    sees_global = filled[:, None, None, :].expand(-1, *queries.shape, -1)
    # Padding sees everything, since a row with nothing to see is NaN in some kernels.
    sees = torch.cat([sees_global, sees_local], -1) | ~real.view(batch, -1, block, 1)
    mask = torch.zeros(sees.shape, dtype=dtype, device=device).masked_fill_(~sees, -torch.inf)

    keys = torch.cat([slots[:, None].expand(-1, len(local), -1), local.expand(batch, -1, -1)], -1)
    keys = keys + length * torch.arange(batch, device=device)[:, None, None]
    return Layout(keys.flatten(0, 1), mask.flatten(0, 1)[:, None], slots, filled, real)


def attend(module: nn.Module, hidden: Tensor, layout: Layout) -> Tensor:
    """What transformers' `LongformerSelfAttention` module gives for the tokens that are real."""
    dropout = module.dropout if module.training else 0.0
    heads = (module.num_heads, module.head_dim)
    queries = dense(module.query, hidden).view(len(layout.keys), -1, *heads)
    keys, values = (dense(part, hidden).view(-1, *heads) for part in (module.key, module.value))
    if hidden.is_cpu and queries.dtype == torch.bfloat16 and not dropout:
        output = BlockwiseAttention.apply(queries, keys, values, layout.keys, layout.mask)
    else:
        keys, values = (
            part.index_select(0, layout.keys.flatten()).unflatten(0, layout.keys.shape)
            for part in (keys, values)
        )
        output = _fused(queries, keys, values, layout.mask, dropout)
    output = output.reshape(hidden.shape)
    if not layout.slots.numel():
        return output

    slots = layout.slots[..., None].expand(-1, -1, module.embed_dim)
    queries = module.query_global(hidden.gather(1, slots)).unflatten(-1, heads)
    keys, values = (
        dense(part, hidden).unflatten(-1, heads)
        for part in (module.key_global, module.value_global)
    )
    overall = _fused(queries, keys, values, layout.real[:, None, None], dropout).flatten(2)
    return output.scatter(
        1, slots, overall.where(layout.filled[..., None], output.gather(1, slots))
    )


def _fused(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """For tensors of shape [groups, tokens, heads, width]."""
    queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
    return scaled_dot_product_attention(queries, keys, values, mask, dropout).transpose(1, 2)
