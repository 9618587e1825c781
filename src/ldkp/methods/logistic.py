"""Small logistic models that keep to their prior weights until there is data against them."""

from collections.abc import Mapping

import numpy as np

Weights = dict[str, float]
Columns = Mapping[str, np.ndarray]

BIAS = "bias"


def chance(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def logits(weights: Weights, columns: Columns) -> np.ndarray:
    return weights[BIAS] + _matrix(columns) @ np.array([weights[name] for name in columns])


def fit(prior: Weights, columns: Columns, labels: np.ndarray) -> Weights:
    """`regress`, for named columns and a bias."""
    rows, names = np.column_stack([np.ones(len(labels)), _matrix(columns)]), [BIAS, *columns]
    fitted = regress(rows, labels, np.array([prior[name] for name in names]), ridge=2.0)
    return dict(zip(names, fitted, strict=True))


def regress(rows: np.ndarray, labels: np.ndarray, prior: np.ndarray, ridge: float) -> list[float]:
    """Ridge logistic regression, by Newton steps that are kept short so they cannot overshoot."""
    weights = prior
    for _ in range(200):
        chances = chance(rows @ weights)
        slope = rows.T @ (chances - labels) + ridge * (weights - prior)
        curve = (rows.T * chances * (1 - chances)) @ rows + ridge * np.eye(len(weights))
        step = np.linalg.solve(curve, slope)
        weights = weights - step / max(1, np.abs(rows @ step).max(initial=0))
        if np.abs(step).max() < 1e-9:
            break
    return weights.round(4).tolist()


def _matrix(columns: Columns) -> np.ndarray:
    return np.column_stack(list(columns.values())).astype(float)
