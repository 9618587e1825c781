"""Something that is done again and again beside the work."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

log = logging.getLogger(__name__)


@contextmanager
def repeating(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Call `action` in a thread after each pause, until the block ends. An error costs one call."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            try:
                action()
            except Exception:
                log.debug("A repeated call failed", exc_info=True)

    threading.Thread(target=copy_context().run, args=[repeat], daemon=True).start()
    try:
        yield
    finally:
        ended.set()
