"""Co-occurrence and PageRank, for every graph method."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from ldkp.methods.analysis import Floats, Ints

DAMPING = 0.85


def nearby(positions: Ints, window: int) -> Iterator[tuple[Ints, Ints]]:
    """The index pairs of ascending positions that are less than `window` apart.

    They come in batches no longer than `positions`, so a wide window takes no more memory.
    """
    earlier = np.arange(len(positions))
    reach = np.searchsorted(positions, positions + window) - earlier
    for step in count(1):
        earlier = earlier[reach[earlier] > step]
        if not len(earlier):
            return
        yield earlier, earlier + step


def pagerank(weights: Any, tolerance: float = 1e-6, preference: Floats | None = None) -> Floats:
    """PageRank, where `weights[i, j]`, dense or sparse, is the edge from `i` to `j`.

    The walk restarts by `preference`, and ends once scores change by under `tolerance` on average.
    """
    size = weights.shape[0]
    scores = np.ones(size) / size
    restart = scores if preference is None else preference / preference.sum()
    outgoing, incoming = weights @ np.ones(size), weights.T
    dead_ends = outgoing == 0
    outgoing[dead_ends] = 1
    # Each round shrinks the change by the damping factor at least.
    change = np.inf
    while size and change >= size * tolerance:
        walked = incoming @ (scores / outgoing) + scores[dead_ends].sum() * restart
        scores, previous = DAMPING * walked + (1 - DAMPING) * restart, scores
        change = np.abs(scores - previous).sum()
    return scores
