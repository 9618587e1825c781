"""BLAS adds in an order that depends on its threads, and a paper's scores must not."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the libraries takes longer than a short paper does.
_libraries = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    with _libraries().limit(limits=1, user_api="blas"):
        yield
