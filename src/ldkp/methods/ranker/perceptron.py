"""Small perceptrons on the trees' features. They err differently, so the two together do better."""

import warnings
from dataclasses import dataclass

import numpy as np

from ldkp.methods.analysis import Floats, Ints

_UNITS, _FOR_EACH_FOLD, _EPOCHS, _BATCH, _PENALTY = 64, 2, 16, 512, 0.5
# Enough for so few weights.
_MOST_ROWS = 200_000
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Perceptron:
    """One hidden layer. The mean of several such perceptrons is a wider one."""

    # For each feature: where it turns from linear to logarithmic, and its mean and spread then.
    scaling: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def score(self, rows: np.ndarray) -> Floats:
        blocks = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        return np.concatenate(list(map(self._score, blocks)))

    def _score(self, rows: np.ndarray) -> Floats:
        units = np.maximum(_standardised(rows, self.scaling) @ self.hidden + self.hidden_bias, 0)
        return (units @ self.output + self.output_bias).astype(float)

    @classmethod
    def mean(cls, perceptrons: list["Perceptron"]) -> "Perceptron":
        return cls(
            perceptrons[0].scaling,
            np.hstack([one.hidden for one in perceptrons]),
            np.hstack([one.hidden_bias for one in perceptrons]),
            np.hstack([one.output for one in perceptrons]) / len(perceptrons),
            np.mean([one.output_bias for one in perceptrons], axis=0),
        )


def fit_perceptron(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, folds: Ints, seed: int
) -> tuple[Perceptron, Floats]:
    """The mean of perceptrons that each leave out a fold, and each row's score from its fold's."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    random = np.random.default_rng(seed)
    sample = np.sort(random.permutation(np.flatnonzero(weights))[:_MOST_ROWS])
    scaling = _scaling(rows[sample])
    inputs = _standardised(rows[sample], scaling)
    perceptrons, scores = [], np.zeros(len(rows))
    # One thread, so that the weights do not depend on the machine's cores.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        for fold in np.unique(folds):
            others = folds[sample] != fold
            own = []
            for state in random.integers(2**31, size=_FOR_EACH_FOLD).tolist():
                fitted = MLPClassifier(
                    (_UNITS,),
                    alpha=_PENALTY,
                    batch_size=min(_BATCH, max(1, int(others.sum()) // 20)),
                    learning_rate_init=0.002,
                    max_iter=_EPOCHS,
                    random_state=state,
                ).fit(inputs[others], labels[sample][others], weights[sample][others])
                (hidden, output), (bias, output_bias) = fitted.coefs_, fitted.intercepts_
                own.append(
                    Perceptron(scaling, _flushed(hidden), bias, _flushed(output[:, 0]), output_bias)
                )
            perceptrons.append(Perceptron.mean(own))
            scores[folds == fold] = perceptrons[-1].score(rows[folds == fold])
    return Perceptron.mean(perceptrons), scores


def _flushed(weights: np.ndarray) -> np.ndarray:
    """Unused weights decay to subnormal numbers, with which processors are very slow."""
    return np.where(np.abs(weights) < 1e-8, 0, weights)


def _scaling(rows: np.ndarray) -> np.ndarray:
    sizes = np.abs(rows)
    knees = np.maximum(np.median(sizes, axis=0), sizes.mean(axis=0) / 10) + 1e-6
    squashed = np.arcsinh(rows / knees)
    return np.array([knees, squashed.mean(axis=0), squashed.std(axis=0) + 1e-2])


def _standardised(rows: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    knees, means, spreads = scaling
    return ((np.arcsinh(rows / knees) - means) / spreads).clip(-4, 4)
