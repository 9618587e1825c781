"""Bootstrap intervals, and paired tests corrected for their number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ldkp.scoring.scores import Columns

LEVEL = 0.05
RESAMPLES = 2000
# With 14 methods a pair needs p < 0.00055, which takes this many to measure.
PERMUTATIONS = 50_000
# Numbers drawn at a time: few enough to stay in the processor's cache.
_BATCH = 1 << 17

Interval = tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    """Two methods on the same documents. `better` is the one with the higher mean."""

    better: str
    worse: str
    difference: float
    interval: Interval
    p: float
    corrected_p: float

    @property
    def significant(self) -> bool:
        return self.corrected_p < LEVEL


def intervals(columns: Columns, seed: int = 0) -> dict[str, Interval]:
    """A 95% percentile interval for each column's mean, by resampling its documents."""
    values = {name: np.array(column, dtype=float) for name, column in columns.items()}
    alike: dict[bytes, list[str]] = {}
    for name, column in values.items():
        alike.setdefault(np.isnan(column).tobytes(), []).append(name)
    found: dict[str, Interval] = {}
    for names in alike.values():
        resampled = _resampled_means(_matrix([values[name] for name in names]), seed)
        found.update(zip(names, _middle(resampled), strict=True))
    return {name: found[name] for name in columns}


def compare(methods: Columns, seed: int = 0) -> list[Comparison]:
    """Test every pair of columns, which hold one score of the same documents.

    The test is a two-sided paired permutation test of the mean difference. Holm's method
    corrects for the number of pairs. The best column's pairs come first.
    """
    if len(methods) < 2:
        return []
    names = list(methods)
    scores = _matrix([np.array(column, dtype=float) for column in methods.values()])
    mean = scores.mean(axis=0)
    better, worse = np.array(list(combinations(np.argsort(-mean, kind="stable"), 2))).T
    differences = mean[better] - mean[worse]
    # Enough permutations that a corrected p-value can still fall to 0.01.
    permutations = max(PERMUTATIONS, 100 * len(differences))
    extreme = sum(
        # Scores are ratios of small numbers, so ties are common and rounding must not break them.
        (np.abs(means[:, better] - means[:, worse]) >= differences - 1e-12).sum(axis=0)
        for means in _flipped_means(scores, permutations, seed)
    )
    p = (np.asarray(extreme) + 1) / (permutations + 1)
    resampled = _resampled_means(scores, seed)
    spans = _middle(resampled[:, better] - resampled[:, worse])
    return [
        Comparison(names[first], names[second], float(difference), span, float(raw), corrected)
        for first, second, difference, span, raw, corrected in zip(
            better, worse, differences, spans, p, holm(p.tolist()), strict=True
        )
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected so that the chance of any false finding stays at the level."""
    corrected = [0.0] * len(p_values)
    highest = 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - step) * p_values[index]))
        corrected[index] = highest
    return corrected


def leaders(methods: Iterable[str], comparisons: Sequence[Comparison]) -> set[str]:
    """The best method, and those that the test cannot tell from it. A lone method leads nobody."""
    if not comparisons:
        return set()
    best = comparisons[0].better
    beaten = {pair.worse for pair in comparisons if pair.better == best and pair.significant}
    return set(methods) - beaten


def _matrix(columns: list[np.ndarray]) -> np.ndarray:
    """Documents by columns, without the documents that are left out."""
    matrix = np.stack(columns, axis=1)
    return matrix[~np.isnan(matrix).any(axis=1)]


def _batches(draws: int, width: int) -> Iterator[int]:
    step = max(1, _BATCH // width)
    return (min(step, draws - done) for done in range(0, draws, step))


def _resampled_means(scores: np.ndarray, seed: int) -> np.ndarray:
    random, size = np.random.default_rng(seed), len(scores)
    sums = []
    for draws in _batches(RESAMPLES, size):
        # Counting each document's picks turns all the columns' sums into one matrix product.
        picks = random.integers(size, size=(draws, size)) + size * np.arange(draws)[:, None]
        weights = np.bincount(picks.ravel(), minlength=draws * size).reshape(draws, size)
        sums.append(weights.astype(float) @ scores)
    return np.concatenate(sums) / size


def _flipped_means(scores: np.ndarray, permutations: int, seed: int) -> Iterator[np.ndarray]:
    """Swapping two methods' scores on a document flips the sign of its difference."""
    random, size = np.random.default_rng(seed), len(scores)
    for draws in _batches(permutations, max(size, scores.shape[1] ** 2)):
        bits = random.integers(256, size=(draws, (size + 7) // 8), dtype=np.uint8)
        kept = np.unpackbits(bits, axis=1, count=size).astype(float)
        yield (2 * (kept @ scores) - scores.sum(axis=0)) / size


def _middle(resampled: np.ndarray) -> list[Interval]:
    # As `np.quantile`, whose first call spends longer on imports than a small scoring takes.
    places = np.array([LEVEL / 2, 1 - LEVEL / 2]) * (len(resampled) - 1)
    ranks = np.arange(len(resampled))
    bounds = (np.interp(places, ranks, column) for column in np.sort(resampled, axis=0).T)
    # Rounded, because the last digits of a matrix product depend on the processor.
    return [(low, high) for low, high in ((each.round(9) + 0.0).tolist() for each in bounds)]
