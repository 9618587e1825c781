"""64-bit hashes of phrases, the same in every document and process.

A phrase's hash is a polynomial over its scoring stems, so those of all n-grams come from a few
array operations, and `real-time` has the hash of `real time`.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Hashes = NDArray[np.uint64]

BASE = 0x9E3779B97F4A7C15
_MODULUS = 1 << 64


@lru_cache(maxsize=1 << 17)
def stem_hash(stem: str) -> tuple[int, int]:
    """A token stem's hash, and the factor by which it shifts the hash of what comes before it."""
    value, shift = 0, 1
    for piece in stem.split("-"):
        value = (value * BASE + xxh3_64_intdigest(piece.encode())) % _MODULUS
        shift = shift * BASE % _MODULUS
    return value, shift


def key_hash(key: str) -> int:
    """The hash of stems that are joined by spaces, such as a `phrase_key`."""
    total = 0
    for value, shift in map(stem_hash, key.split(" ")):
        total = (total * shift + value) % _MODULUS
    return total


def key_hashes(keys: Iterable[str]) -> Hashes:
    return np.fromiter(map(key_hash, keys), np.uint64)
