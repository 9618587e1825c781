"""Scoring with boosted trees, without importing LightGBM, which takes longer than a paper does.

The method is QuickScorer's (Lucchese et al., 2015). A tree's leaves are bits, left to right. A
split that sends a row right clears the leaves on its left, and the row ends in the first leaf that
is left over. So one table row for each feature answers all the trees at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MOST_LEAVES = 16
_ALL_LEAVES = np.uint16(2**MOST_LEAVES - 1)
# Rows scored together, so that their bits stay in the processor's cache.
_BITS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Forest:
    """A sum of trees. A row goes left where its feature is at most the threshold."""

    # One entry for each split.
    tree: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left_leaves: np.ndarray
    # Trees by leaves.
    values: np.ndarray

    @classmethod
    def of(cls, dump: dict[str, Any]) -> "Forest":
        """A LightGBM model, as `Booster.dump_model` gives it."""
        roots = [tree["tree_structure"] for tree in dump["tree_info"]]
        values = np.zeros((len(roots), MOST_LEAVES), np.float32)
        splits = []
        for tree, root in enumerate(roots):
            leaves: list[float] = []
            splits += [(tree, *split) for split in _splits(root, leaves)]
            values[tree, : len(leaves)] = leaves
        trees, features, thresholds, left = np.array(splits).reshape(-1, 4).T
        return cls(
            trees.astype(np.int32),
            features.astype(np.int32),
            thresholds,
            left.astype(np.uint16),
            values,
        )

    def score(self, rows: np.ndarray) -> np.ndarray:
        step = max(1, _BITS_AT_ONCE // len(self.values))
        blocks = [self._score(rows[start : start + step]) for start in range(0, len(rows), step)]
        return np.concatenate([np.zeros(0), *blocks])

    def _score(self, rows: np.ndarray) -> np.ndarray:
        columns = rows.T.astype(np.float64, order="C")
        leaves = np.full((len(rows), len(self.values)), _ALL_LEAVES)
        for feature, thresholds, kept in self._tables:
            leaves &= kept.take(thresholds.searchsorted(columns[feature]), axis=0)
        first = np.bitwise_count(~leaves & (leaves - 1))
        places = first + np.arange(0, self.values.size, MOST_LEAVES)
        return self.values.take(places).sum(axis=1, dtype=np.float64)

    @cached_property
    def _tables(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """For each feature: its thresholds, and the leaves kept by a value above n of them."""
        tables = []
        for feature in np.unique(self.feature).tolist():
            splits = self.feature == feature
            thresholds, bins = np.unique(self.threshold[splits], return_inverse=True)
            kept = np.full((len(thresholds) + 1, len(self.values)), _ALL_LEAVES)
            np.bitwise_and.at(kept, (bins + 1, self.tree[splits]), ~self.left_leaves[splits])
            tables.append((feature, thresholds, np.bitwise_and.accumulate(kept)))
        return tables


def _splits(node: dict[str, Any], leaves: list[float]) -> Iterator[tuple[int, float, int]]:
    """Each split's feature, threshold and left leaves. Leaf values are added to `leaves`."""
    if "leaf_value" in node:
        leaves.append(node["leaf_value"])
        return
    first = len(leaves)
    yield from _splits(node["left_child"], leaves)
    yield node["split_feature"], node["threshold"], (1 << len(leaves)) - (1 << first)
    yield from _splits(node["right_child"], leaves)
