"""The last step: the scores, and the tagger's evidence if any, become a probability."""

import numpy as np

from ldkp.analysis.hashes import key_hashes
from ldkp.extractors.ranker.features.phrases import Features, Phrases
from ldkp.extractors.ranker.forest import Forest
from ldkp.extractors.ranker.logistic import BIAS
from ldkp.extractors.ranker.network import Network
from ldkp.neural.spans import Tagging, span_probabilities

# The weights that fitting starts from.
ALONE = {BIAS: 0.0, "trees": 0.6, "network": 0.4}
WITH_TAGGER = {BIAS: 0.2, "trees": 0.45, "network": 0.4, "span": 0.25}
_FLOOR = 0.01


def scores(trees: Forest, network: Network, rows: np.ndarray) -> Features:
    return {"trees": trees.score(rows), "network": network.score(rows)}


def tagger_features(phrases: Phrases, tagging: Tagging) -> Features:
    spans = span_probabilities(tagging, least=_FLOOR / 10)
    by_hash = dict(zip(key_hashes(spans).tolist(), spans.values(), strict=True))
    best = np.array([by_hash.get(key, 0.0) for key in phrases.candidates.hashes.tolist()])
    return {"span": np.log(best + _FLOOR)}
