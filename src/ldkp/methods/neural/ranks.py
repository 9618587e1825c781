"""What the processes of one training exchange. A lone process exchanges nothing."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

from ldkp.errors import LdkpError

T = TypeVar("T")
_POLL_SECONDS = 0.0005


class RankLost(LdkpError):
    """Another of the training's processes has ended."""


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
    _exchange(distributed.all_reduce, [tensor])
    return tensor.tolist()


def gathered(own: list[T], device: torch.device) -> list[T]:
    """Every process's list, joined."""
    everyone = [own] * rank_and_size()[1]
    if len(everyone) > 1:
        # Wait for the slowest here, since a signal cannot interrupt the gathering itself.
        summed([0], device)
        distributed.all_gather_object(everyone, own)
    return [item for share in everyone for item in share]


def share_weights(model: nn.Module) -> None:
    """Give every process the first one's weights."""
    if distributed.is_initialized():
        _exchange(partial(distributed.broadcast, src=0), model.state_dict().values())


def sum_gradients(weights: Sequence[Tensor]) -> None:
    """Only once a process's share of a step is whole, so that it can start that share again.

    DistributedDataParallel sums during the backward pass, and cannot take back half of one.
    """
    if not distributed.is_initialized():
        return
    gradients = []
    for weight in weights:
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        gradients.append(weight.grad)
    _exchange(distributed.all_reduce, gradients)


def _exchange(collective: Callable[..., distributed.Work], tensors: Iterable[Tensor]) -> None:
    for work in [collective(tensor, async_op=True) for tensor in tensors]:
        # `wait` alone is deaf to signals.
        while not work.is_completed():
            time.sleep(_POLL_SECONDS)
        try:
            work.wait()
        except RuntimeError as error:
            raise RankLost(
                "A training process was lost. The same command resumes from the last checkpoint."
            ) from error
