"""Kea (Witten et al., 1999) and WINGNUS (Nguyen and Luong, 2010): a classifier of candidates."""

import numpy as np

from ldkp.methods.analysis import Analysis, Candidates, Floats
from ldkp.methods.classical.background import Background, PhraseCounts
from ldkp.methods.classical.ranking import Ranking, ranked
from ldkp.methods.classical.selection import by_stems, noun_phrases, plain_ngrams
from ldkp.settings.classical import NgramSettings


def kea_candidates(analysis: Analysis, settings: NgramSettings) -> Candidates:
    return plain_ngrams(analysis, settings.longest)


def wingnus_candidates(analysis: Analysis, settings: NgramSettings) -> Candidates:
    return by_stems(analysis, noun_phrases(analysis, f"[na]{{,{settings.longest - 1}}}n"))


def kea_features(
    analysis: Analysis, settings: NgramSettings, counts: PhraseCounts
) -> tuple[Candidates, Floats]:
    """TF-IDF and first position, of plain n-grams."""
    candidates = kea_candidates(analysis, settings)
    return candidates, _scaled(counts.tfidf(candidates), candidates.first.starts)


def wingnus_features(
    analysis: Analysis, settings: NgramSettings, counts: PhraseCounts
) -> tuple[Candidates, Floats]:
    """TF-IDF, first position and length, of short phrases that end in a noun."""
    candidates = wingnus_candidates(analysis, settings)
    first = candidates.first
    return candidates, _scaled(counts.tfidf(candidates), first.starts, first.lengths)


def kea(analysis: Analysis, settings: NgramSettings, background: Background) -> Ranking:
    return _classified(*kea_features(analysis, settings, background.counts), background)


def wingnus(analysis: Analysis, settings: NgramSettings, background: Background) -> Ranking:
    return _classified(*wingnus_features(analysis, settings, background.counts), background)


def _scaled(*columns: np.ndarray) -> Floats:
    """A row for each candidate, with each feature running from 0 to 1 within the document."""
    features = np.column_stack(columns)
    features -= features.min(axis=0, initial=np.inf)
    spread = features.max(axis=0, initial=0)
    return features / np.where(spread > 0, spread, 1)


def _classified(candidates: Candidates, features: Floats, background: Background) -> Ranking:
    assert background.classifier
    return ranked(candidates, background.classifier.probability(features))
