"""What happens when a device's memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager

from ldkp.errors import OutOfMemory


@contextmanager
def memory_advice() -> Iterator[None]:
    """Turn a failed allocation, on any device, into the settings that would avoid it."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        signs = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise OutOfMemory(
            "The tagger ran out of memory. Lower neural.batch_tokens. In training, "
            "neural.gradient_checkpointing=true and a lower neural.window_tokens also help."
        ) from error
