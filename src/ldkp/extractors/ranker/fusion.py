"""The last step: the trees' score, and the tagger's evidence if any, become a probability."""

import numpy as np

from ldkp.analysis.hashes import key_hashes
from ldkp.extractors.ranker.features.phrases import Features, Phrases
from ldkp.extractors.ranker.logistic import BIAS
from ldkp.neural.spans import Tagging, span_probabilities

ALONE = {BIAS: 0.0, "trees": 1.0}
WITH_TAGGER = {BIAS: 1.0, "trees": 0.8, "span": 0.5}
_FLOOR = 0.01


def tagger_features(phrases: Phrases, tagging: Tagging) -> Features:
    spans = span_probabilities(tagging, least=_FLOOR / 10)
    by_hash = dict(zip(key_hashes(spans).tolist(), spans.values(), strict=True))
    best = np.array([by_hash.get(key, 0.0) for key in phrases.candidates.hashes.tolist()])
    return {"span": np.log(best + _FLOOR)}
