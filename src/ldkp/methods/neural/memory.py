"""How much a device holds at once, and what happens when its memory runs out."""

import logging
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from ldkp.errors import OutOfMemory

log = logging.getLogger(__name__)

# The words of PyTorch's allocators, of C++, of cuBLAS and of oneDNN.
_SIGNS = re.compile(
    "out of memory|can't allocate memory|not enough memory|bad_alloc|ALLOC_FAILED"
    "|could not create a primitive$"
)


@dataclass
class Budget:
    """The sub-words, with padding, of one batch. It shrinks until a batch fits."""

    tokens: int
    shrunk: bool = False

    def rows(self, length: int) -> int:
        """How many windows of this length make a batch."""
        return max(1, self.tokens // length)

    def halve(self, failed: int) -> None:
        """After a batch of `failed` sub-words did not fit."""
        self.tokens = min(self.tokens, failed // 2)
        if not self.shrunk:
            log.warning(
                f"A batch of {failed:,} sub-words did not fit in memory, so batches are halved "
                "until they do. A lower neural.batch_tokens spares these tries."
            )
        self.shrunk = True


@contextmanager
def memory_advice() -> Iterator[None]:
    """Turn a failed allocation, on any device, into the settings that would avoid it."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not lacks_memory(error):
            raise
        raise OutOfMemory(
            "The tagger ran out of memory. Lower neural.batch_tokens. In training, "
            "neural.gradient_checkpointing=true and a lower neural.window_tokens also help."
        ) from error


def lacks_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(_SIGNS.search(str(error)))


def peak_megabytes(device: torch.device) -> float:
    """The most that PyTorch has held of a GPU's memory or, for the CPU, this process of its own."""
    if device.type == "cpu":
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    # Apple's GPUs keep no peak, and their driver's share seldom shrinks.
    held = (
        torch.mps.driver_allocated_memory
        if device.type == "mps"
        else torch.cuda.max_memory_reserved
    )
    return held() / 1e6
