"""TF-IDF and KP-Miner: phrases that are frequent here and rare elsewhere."""

import numpy as np

from ldkp.methods.analysis import Analysis, Candidates
from ldkp.methods.classical.background import Background
from ldkp.methods.classical.ranking import Ranking, ranked
from ldkp.methods.classical.selection import LONGEST_PLAIN, plain_ngrams
from ldkp.settings.classical import KPMinerSettings, NgramSettings

_ENOUGH_CANDIDATES = 10


def tfidf_candidates(analysis: Analysis, settings: NgramSettings) -> Candidates:
    return plain_ngrams(analysis, settings.longest)


def tfidf(analysis: Analysis, settings: NgramSettings, background: Background) -> Ranking:
    candidates = tfidf_candidates(analysis, settings)
    return ranked(candidates, background.counts.tfidf(candidates))


def kpminer_candidates(analysis: Analysis, settings: KPMinerSettings) -> Candidates:
    early = early_phrases(analysis, settings)
    return early.where(early.counts >= least_frequency(early, settings))


def kpminer(analysis: Analysis, settings: KPMinerSettings, background: Background) -> Ranking:
    """Early, repeated phrases by TF-IDF, with compounds boosted to make up for their rarity."""
    candidates = kpminer_candidates(analysis, settings)
    tf, compound = candidates.counts, candidates.first.lengths > 1
    boost = min(tf.sum() / (max(tf[compound].sum(), 1) * settings.alpha), settings.sigma)
    # A compound is taken to occur in no other document.
    found = np.where(compound, 0, background.counts.of(analysis, candidates.first))
    return ranked(candidates, tf * np.where(compound, boost, 1) * background.counts.idf(found))


def early_phrases(analysis: Analysis, settings: KPMinerSettings) -> Candidates:
    candidates = plain_ngrams(analysis, LONGEST_PLAIN)
    return candidates.where(candidates.first.starts <= settings.cutoff)


def least_frequency(early: Candidates, settings: KPMinerSettings) -> int:
    """The least allowable seen frequency. It is lower for a short text, which repeats little."""
    if len(early) < _ENOUGH_CANDIDATES:
        return 1
    return min(settings.least_frequency, int(np.sort(early.counts)[-_ENOUGH_CANDIDATES]))
