"""Small logistic models that keep to their prior weights until there is data against them."""

from collections.abc import Mapping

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


def fit(prior: Weights, columns: Columns, labels: np.ndarray) -> Weights:
    from scipy.optimize import minimize

    rows = np.column_stack([np.ones(len(labels)), _matrix(columns)])
    names = [BIAS, *columns]
    start = np.array([prior[name] for name in names])

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores, moved = rows @ weights, weights - start
        value = np.logaddexp(0, scores).sum() - scores @ labels + _STRENGTH * moved @ moved / 2
        return value, (chance(scores) - labels) @ rows + _STRENGTH * moved

    fitted = minimize(loss, start, jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(4).tolist(), strict=True))


def _matrix(columns: Columns) -> Floats:
    return np.column_stack(list(columns.values())).astype(float)
