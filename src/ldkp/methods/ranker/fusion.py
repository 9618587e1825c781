"""The last step: the scores, and the tagger's evidence if any, become a probability."""

import numpy as np

from ldkp.methods.analysis import key_hashes
from ldkp.methods.logistic import BIAS
from ldkp.methods.neural.spans import Tagging, span_probabilities
from ldkp.methods.ranker.features.phrases import Features, Phrases
from ldkp.methods.ranker.forest import Forest
from ldkp.methods.ranker.perceptron import Perceptron

# The weights that fitting starts from.
ALONE = {BIAS: 0.0, "trees": 0.6, "network": 0.4}
WITH_TAGGER = {BIAS: 0.2, "trees": 0.45, "network": 0.4, "span": 0.25}
_FLOOR = 0.01


def scores(trees: Forest, perceptron: Perceptron, rows: np.ndarray) -> Features:
    return {"trees": trees.score(rows), "network": perceptron.score(rows)}


def tagger_features(phrases: Phrases, tagging: Tagging) -> Features:
    spans = span_probabilities(tagging, least=_FLOOR / 10)
    by_hash = dict(zip(key_hashes(spans).tolist(), spans.values(), strict=True))
    best = np.array([by_hash.get(key, 0.0) for key in phrases.candidates.hashes.tolist()])
    return {"span": np.log(best + _FLOOR)}
