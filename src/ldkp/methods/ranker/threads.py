"""BLAS adds in an order that depends on its threads, and a paper's scores must not."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Finding the libraries takes longer than a short paper does.
_libraries = cache(ThreadpoolController)
_limits: list[Any] = []
_lock = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the process's, so the first thread in sets it and the last one out lifts it."""
    with _lock:
        _limits.append(_libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
