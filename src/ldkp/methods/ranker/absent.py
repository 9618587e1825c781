"""Keyphrases of similar papers that this paper does not contain, proposed all the same."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ldkp.methods.analysis import Hashes, key_hashes
from ldkp.methods.logistic import BIAS
from ldkp.methods.ranker.features.phrases import Features
from ldkp.methods.ranker.shortlist import Shortlist

PROPOSALS = 15
PRIOR = {
    BIAS: -3.0, "votes": 1.0, "voters": 0.0, "chosen": 0.0, "unwritten": 0.0, "words_found": 0.0,
    "words_early": 0.0, "rarest_word": 0.0, "one_word": 0.0,
}  # fmt: skip


@dataclass(frozen=True)
class Proposals:
    phrases: list[str]
    hashes: Hashes
    features: Features

    @classmethod
    def of(cls, shortlist: Shortlist) -> "Proposals":
        topic, paper = shortlist.topic, shortlist.phrases.paper
        votes: dict[str, float] = {}
        voters: Counter[str] = Counter()
        written: dict[str, str] = {}
        for keyphrases, weight in zip(topic.keyphrases, topic.weights.tolist(), strict=True):
            voters.update(keyphrases.keys())
            written = keyphrases | written
            votes |= {key: votes.get(key, 0) + weight for key in keyphrases}
        stems = paper.stems
        ranked = sorted(votes, key=lambda key: -votes[key])
        unwritten = (key for key in ranked if key and f" {key} " not in stems)
        keys = [key for key, _ in zip(unwritten, range(PROPOSALS), strict=False)]
        hashes = key_hashes(keys)
        chosen, written_out = shortlist.phrases.knowledge.choices.of(hashes).T[3:5]
        words = stems.split()
        uses, early = Counter(words), set(words[:300])
        parts = [key.split() for key in keys]
        features = {
            "votes": np.log([votes[key] for key in keys]),
            "voters": np.log([voters[key] for key in keys]),
            "chosen": np.log1p(chosen),
            "unwritten": np.log1p(chosen - written_out),
            "words_found": np.array([sum(w in uses for w in part) / len(part) for part in parts]),
            "words_early": np.array([sum(w in early for w in part) / len(part) for part in parts]),
            "rarest_word": np.log1p([min(uses[word] for word in part) for part in parts]),
            "one_word": np.array([len(part) == 1 for part in parts]),
        }
        return cls([written[key] for key in keys], hashes, features)
