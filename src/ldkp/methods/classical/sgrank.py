"""SGRank: statistical weights for a shortlist of phrases, then PageRank over their distances."""

from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance.Levenshtein import normalized_similarity

from ldkp.documents import Keyphrase
from ldkp.methods.analysis import Analysis, Candidates, Floats, Ints, Mask, ngrams
from ldkp.methods.analysis.candidates import among_best, best_first
from ldkp.methods.analysis.tokens import PUNCTUATION, STOP
from ldkp.methods.classical.background import Background
from ldkp.methods.classical.graphs import nearby, pagerank
from ldkp.methods.classical.ranking import Ranking
from ldkp.methods.classical.selection import by_stems, nouns_and_adjectives, stems_apart
from ldkp.settings.classical import SGRankSettings
from ldkp.text.words import words

_TOO_SIMILAR = 0.8


def sgrank(analysis: Analysis, settings: SGRankSettings, background: Background) -> Ranking:
    candidates = sgrank_candidates(analysis, settings)
    shortlist = candidates.where(among_best(candidates.counts, settings.shortlist))
    # The longer the text, the more often a phrase must occur.
    terms = shortlist.where(shortlist.counts >= np.clip(len(analysis) // 1000, 1, 4))
    weights = _term_weights(terms, shortlist)
    terms, weights = terms.where(weights > 0), weights[weights > 0]
    edges = _closeness(terms, min(settings.window, len(analysis))) * weights[:, None] * weights
    return Ranking(len(candidates), _distinct(terms, pagerank(edges)))


def term_words(analysis: Analysis) -> Mask:
    return nouns_and_adjectives(analysis) & ~analysis.has(PUNCTUATION)


def sgrank_candidates(analysis: Analysis, settings: SGRankSettings) -> Candidates:
    """Runs of nouns and adjectives with no stop word at an end, the shorter ones first."""
    spans = ngrams(analysis, term_words(analysis), settings.longest)
    stop = analysis.has(STOP)
    spans = spans[~stop[spans.starts] & ~stop[spans.lasts]]
    return by_stems(analysis, spans[np.argsort(spans.lengths, kind="stable")])


def _term_weights(terms: Candidates, shortlist: Candidates) -> Floats:
    """Frequency outside longer terms, times a factor for an early start and one for length."""
    stems = stems_apart(terms.analysis)
    others = list(zip(shortlist.first.texts(stems), shortlist.counts.tolist(), strict=True))
    texts = terms.first.texts(stems)
    containing = [sum(tf for other, tf in others if text in other) for text in texts]
    subsumed = np.array(containing) - terms.counts
    early = np.log((len(terms.analysis) + 1) / (terms.first.starts + 1))
    return (terms.counts - subsumed) * early * np.sqrt(terms.first.lengths)


def _closeness(terms: Candidates, window: int) -> Floats:
    """The mean of log(window / distance) for two terms, over every position of a sliding window.

    A pair of occurrences is taken once, times the number of windows that hold both. Its edge
    leads to the longer term, or else to the later one.
    """
    order = np.argsort(terms.occurrences.starts, kind="stable")
    starts, ids, size = terms.occurrences.starts[order], terms.ids[order], len(terms)
    last_window = np.minimum(starts, len(terms.analysis) - window)
    first_window = np.maximum(starts - window + 1, 0)
    by_distance = np.log(window / np.maximum(np.arange(window), 1))
    together, closeness = np.zeros(size * size), np.zeros(size * size)
    for left, right in nearby(starts, window):
        windows = (last_window[left] - first_window[right] + 1).astype(float)
        one, other = ids[left], ids[right]
        edges: Ints = np.where(order[left] < order[right], one * size + other, other * size + one)
        np.add.at(together, edges, windows)
        np.add.at(closeness, edges, windows * by_distance[starts[right] - starts[left]])
    return ((together > 0) * (1 + closeness) / np.maximum(together, 1)).reshape(size, size)


def _distinct(terms: Candidates, scores: Floats) -> Iterator[Keyphrase]:
    """Best first, without terms that are part of a better one or nearly its words."""
    texts = terms.first.texts(stems_apart(terms.analysis))
    kept: dict[str, str] = {}
    for term in best_first(scores):
        text, bag = texts[term], " ".join(sorted(words(texts[term])))
        if not any(
            text in better or normalized_similarity(bag, its_bag) >= _TOO_SIMILAR
            for better, its_bag in kept.items()
        ):
            kept[text] = bag
            yield terms.keyphrase(term, scores[term])
