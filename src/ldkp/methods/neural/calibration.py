"""Learning, from validation papers, how to pool occurrences and how many phrases to return."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np

from ldkp.methods.logistic import regress
from ldkp.methods.neural.decoding import SHORTLIST, Pooling, pool, shortlist
from ldkp.methods.neural.spans import Tagging, all_phrases
from ldkp.scoring.measures import hits
from ldkp.text.words import phrase_key, reference_keys

# Holds the weights near their first guess when there are only a few papers.
_RIDGE = 3.0


@dataclass(frozen=True)
class Example:
    """One paper's shortlisted phrases, and which of them are its keyphrases."""

    pooled: np.ndarray
    right: np.ndarray
    references: int
    words: int

    @classmethod
    def of(cls, tagging: Tagging) -> "Example":
        phrases, references = all_phrases(tagging), reference_keys(tagging.document)
        listed = shortlist(phrases, SHORTLIST)
        best = phrases.heads[listed]
        texts = map(tagging.phrase, phrases.firsts[best], phrases.lengths[best])
        right = np.array(hits(references, list(map(phrase_key, texts))), bool)
        return cls(pool(phrases)[listed], right, len(references), len(tagging.starts))


def fit_pooling(examples: Sequence[Example]) -> Pooling:
    """The likeliest weights, and then the cut with the best mean F1."""
    words = max(1, median_low(example.words for example in examples))
    pooled = np.concatenate([example.pooled for example in examples])
    right = np.concatenate([example.right for example in examples])
    weights = regress(pooled, right, np.array(Pooling().weights), _RIDGE)
    pooling = Pooling(tuple(weights), words=words)
    scores = np.zeros((len(examples), SHORTLIST))
    # Column k holds each paper's F1 if its first k phrases are returned.
    f1 = np.zeros((len(examples), SHORTLIST + 1))
    for row, example in enumerate(examples):
        own = pooling.scores(example.pooled)
        order = np.argsort(-own, kind="stable")
        scores[row, : len(own)] = own[order]
        sizes = np.arange(1, len(own) + 1) + example.references
        f1[row, 1 : len(own) + 1] = 2 * example.right[order].cumsum() / sizes
    available = (scores > 0).sum(1)

    def mean_f1(rule: tuple[float, int]) -> float:
        counts = np.maximum((scores >= rule[0]).sum(1), rule[1])
        return f1[np.arange(len(f1)), np.minimum(counts, available)].mean()

    rules = [(percent / 100, least) for percent in range(100, 0, -2) for least in range(1, 21)]
    threshold, least = max(rules, key=mean_f1)
    return replace(pooling, threshold=threshold, least=least)
