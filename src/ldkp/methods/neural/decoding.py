"""From a document's tag probabilities to its ranked keyphrases."""

from dataclasses import dataclass

import numpy as np

from ldkp.documents import Keyphrase, Prediction
from ldkp.methods.analysis.occurrences import is_occurrence
from ldkp.methods.neural.spans import Occurrences, Tagging, all_phrases
from ldkp.methods.neural.windows import TAGS
from ldkp.text.words import phrase_key

SHORTLIST = 100
_OPENING_WORDS = 200
_FLOOR = 1e-4


@dataclass(frozen=True)
class Pooling:
    """How a phrase's occurrences become one score, and how many phrases to stand by."""

    # A logistic model over the columns of `pool`. These weights are the guess that fitting refines.
    weights: tuple[float, ...] = (0.0, 0.7, 0.3, 0.0, 0.0, 0.0)
    # The phrases that score at least `threshold` are chosen, and never fewer than `least`.
    threshold: float = 1.0
    least: int = 5
    # The typical number of words read of the papers that this was fitted on.
    words: int = 1

    def scores(self, pooled: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-pooled @ self.weights))

    def count(self, scores: np.ndarray) -> int:
        return min(len(scores), max(self.least, int((scores >= self.threshold).sum())))


def pool(phrases: Occurrences) -> np.ndarray:
    """For each phrase: 1, four logarithms about its occurrences, and whether it is one word."""
    heads, each = phrases.heads, phrases.probabilities
    early = np.maximum.reduceat(each * (phrases.firsts < _OPENING_WORDS), heads)
    pooled = (each[heads], np.add.reduceat(each, heads), early + 0.01, phrases.counts)
    logarithms = np.log(np.array(pooled) + _FLOOR)
    return np.stack([np.ones(len(heads)), *logarithms, phrases.lengths[heads] == 1], axis=1)


def shortlist(phrases: Occurrences, size: int) -> np.ndarray:
    """The phrases whose likeliest occurrence is likeliest. Only those are worth pooling."""
    return np.argsort(-phrases.probabilities[phrases.heads], kind="stable")[:size]


def decode_ranked(tagging: Tagging, pooling: Pooling, top: int) -> Prediction:
    phrases = all_phrases(tagging)
    listed = shortlist(phrases, max(top, SHORTLIST))
    scores = pooling.scores(pool(phrases)[listed])
    keyphrases = []
    for rank in np.argsort(-scores, kind="stable")[:top]:
        head, count = phrases.heads[listed[rank]], phrases.counts[listed[rank]]
        spans = [(phrases.firsts[n], phrases.lengths[n]) for n in range(head, head + count)]
        keyphrases.append(_keyphrase(tagging, spans, float(scores[rank])))
    chosen = min(top, pooling.count(scores))
    return Prediction(tagging.document.id, tuple(keyphrases), len(phrases.heads), chosen)


def decode_argmax(tagging: Tagging, top: int) -> Prediction:
    """The paper's decoding: each word's likeliest tag, and every B with the I's that follow it.

    The phrases are ordered by the mean probability of their tags, in their best occurrence.
    """
    tags, sureness = tagging.probabilities.argmax(1), tagging.probabilities.max(1)
    stops = np.flatnonzero(np.append((tags != TAGS.index("I")) | tagging.opens_part(), True))
    firsts = np.flatnonzero(tags == TAGS.index("B"))
    lengths = stops[np.searchsorted(stops, firsts, side="right")] - firsts
    scores = np.array([sureness[at : at + n].mean() for at, n in zip(firsts, lengths, strict=True)])
    found: dict[str, tuple[float, list[tuple[int, int]]]] = {}
    for n in np.argsort(-scores, kind="stable"):
        if key := phrase_key(tagging.phrase(firsts[n], lengths[n])):
            found.setdefault(key, (float(scores[n]), []))[1].append((firsts[n], lengths[n]))
    keyphrases = [_keyphrase(tagging, spans, score) for score, spans in found.values()][:top]
    return Prediction(tagging.document.id, tuple(keyphrases), len(found), len(keyphrases))


def _keyphrase(tagging: Tagging, spans: list[tuple[int, int]], score: float) -> Keyphrase:
    """Worded as in the first of `spans`."""
    phrase, text = tagging.phrase(*spans[0]), tagging.document.text
    places = sorted(tagging.offsets(*span) for span in spans)
    # Most occurrences are spelt alike, so each spelling is judged once.
    spellings = {text[start:end] for start, end in places}
    occurring = {spelling for spelling in spellings if is_occurrence(spelling, phrase)}
    return Keyphrase(phrase, score, tuple(at for at in places if text[slice(*at)] in occurring))
