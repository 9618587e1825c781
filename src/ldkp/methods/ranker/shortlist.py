"""From a paper to the rows that the trees score."""

from dataclasses import dataclass

import numpy as np

from ldkp.methods.analysis import Floats, Mask, among_best
from ldkp.methods.ranker.features.phrases import Features, Phrases
from ldkp.methods.ranker.features.precedent import Topic, topic_features, word_features
from ldkp.methods.ranker.features.rivals import rival_features
from ldkp.methods.ranker.features.screening import screening_features
from ldkp.methods.ranker.features.wording import position_features, wording_features
from ldkp.methods.ranker.forest import Forest

SHORTLIST = 80


def as_rows(features: Features) -> np.ndarray:
    return np.array(list(features.values()), np.float32).T


@dataclass(frozen=True)
class Shortlist:
    """The phrases that pass the screen, described in full."""

    phrases: Phrases
    features: Features
    topic: Topic
    # For every salient phrase.
    screen_scores: Floats
    kept: Mask

    @classmethod
    def of(cls, salient: Phrases, screen: Forest) -> "Shortlist":
        screened = screening_features(salient)
        scores = screen.score(as_rows(screened))
        kept = among_best(scores, SHORTLIST)
        phrases = salient.where(kept)
        screened = {name: values[kept] for name, values in screened.items()}
        topic = Topic.of(phrases.paper, phrases.knowledge)
        features = (
            screened
            | position_features(phrases)
            | wording_features(phrases)
            | word_features(phrases)
            | topic_features(phrases, topic)
            | rival_features(phrases, screened, scores[kept])
        )
        return cls(phrases, features, topic, scores, kept)
