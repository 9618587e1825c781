"""The last step: the scores, and the tagger's evidence if any, become a probability."""

import numpy as np

from ldkp.analysis.hashes import key_hashes
from ldkp.extractors.ranker.features.phrases import Features, Phrases
from ldkp.extractors.ranker.forest import Forest
from ldkp.extractors.ranker.logistic import BIAS
from ldkp.extractors.ranker.network import Network
from ldkp.neural.spans import Tagging, span_probabilities

ALONE = {BIAS: 0.0, "trees": 0.6, "network": 0.4}
WITH_TAGGER = {
    BIAS: 1.0, "trees": 0.5, "network": 0.3, "span": 0.5, "paper": 0.0, "words": 0.0,
    "typical": 0.0, "unread": 0.0, "one_word": 0.0,
}  # fmt: skip
_FLOOR = 0.01


def scores(trees: Forest, network: Network, rows: np.ndarray) -> Features:
    return {"trees": trees.score(rows), "network": network.score(rows)}


def tagger_features(phrases: Phrases, tagging: Tagging) -> Features:
    spans = span_probabilities(tagging, least=_FLOOR / 10)
    by_hash = dict(zip(key_hashes(spans).tolist(), spans.values(), strict=True))
    best = np.array([by_hash.get(key, 0.0) for key in phrases.candidates.hashes.tolist()])
    # Each token's chance of being in some keyphrase, or zero beyond what the tagger read.
    words = tagging.ends.searchsorted(phrases.paper.text.starts, side="right")
    tagged = np.log(np.append(1 - tagging.probabilities[:, 0], 0) + _FLOOR)[words]
    occurrences = phrases.candidates.occurrences
    inside = occurrences.sum(tagged) / occurrences.lengths
    read = words[phrases.lasts] < len(tagging.ends)
    times = phrases.total(read)
    return {
        "span": np.log(best + _FLOOR),
        "paper": np.full(len(phrases), np.log(best.sum() + _FLOOR)),
        "words": phrases.most(inside),
        "typical": np.where(times, phrases.total(inside * read), np.log(_FLOOR)) / times.clip(1),
        "unread": times == 0,
        "one_word": phrases.candidates.first.lengths == 1,
    }
