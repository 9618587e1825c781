"""Small logistic models that keep to their prior weights until there is data against them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ldkp.analysis.arrays import Floats

Weights = dict[str, float]
Columns = Mapping[str, np.ndarray]

BIAS = "bias"
_STRENGTH = 2.0


def chance(logits: np.ndarray) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def logits(weights: Weights, columns: Columns) -> Floats:
    return weights[BIAS] + _matrix(columns) @ np.array([weights[name] for name in columns])


def fit(prior: Weights, papers: Sequence[tuple[Columns, np.ndarray]]) -> Weights:
    """The likeliest weights, given each paper's columns and labels."""
    from scipy.optimize import minimize

    if not papers:
        return prior
    rows = np.concatenate([_matrix(columns) for columns, _ in papers])
    rows = np.column_stack([np.ones(len(rows)), rows])
    labels = np.concatenate([labels for _, labels in papers])
    names = [BIAS, *papers[0][0]]
    start = np.array([prior[name] for name in names])

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores, moved = rows @ weights, weights - start
        value = np.logaddexp(0, scores).sum() - scores @ labels + _STRENGTH * moved @ moved / 2
        return value, (chance(scores) - labels) @ rows + _STRENGTH * moved

    fitted = minimize(loss, start, jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(4).tolist(), strict=True))


def _matrix(columns: Columns) -> Floats:
    return np.column_stack(list(columns.values())).astype(float)
