"""Multinomial naive Bayes with two classes, as Kea and WINGNUS use it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ldkp.methods.analysis.arrays import Floats, Mask


def tally(features: Floats, is_keyphrase: Mask) -> Floats:
    """All that training needs, and it adds up: for each class, its size and its feature sums."""
    return np.stack([~is_keyphrase, is_keyphrase]) @ np.c_[np.ones(len(features)), features]


@dataclass(frozen=True)
class Classifier:
    """Logarithms of probabilities: first for other phrases, then for keyphrases."""

    priors: Floats
    likelihoods: Floats

    @classmethod
    def fitted(cls, tallies: Floats) -> "Classifier":
        sizes, smoothed = tallies[:, 0], tallies[:, 1:] + 1
        return cls(np.log(sizes / sizes.sum()), np.log(smoothed / smoothed.sum(1, keepdims=True)))

    def probability(self, features: Floats) -> Floats:
        other, keyphrase = (features @ self.likelihoods.T + self.priors).T
        return 1 / (1 + np.exp(other - keyphrase))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({name: array.tolist() for name, array in vars(self).items()}))

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        stored = json.loads(path.read_bytes())
        return cls(np.array(stored["priors"], float), np.array(stored["likelihoods"], float))
