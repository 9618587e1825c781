"""TopicRank and MultipartiteRank: candidates clustered into topics, and linked by closeness."""

import logging

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from ldkp.methods.analysis import Analysis, Candidates, Floats, Ints, among_best, best_first, runs
from ldkp.methods.classical.background import Background
from ldkp.methods.classical.graphs import pagerank
from ldkp.methods.classical.ranking import Ranking, keyphrases, ranked
from ldkp.methods.classical.selection import LONGEST_PLAIN, by_stems, nouns_and_adjectives, plain
from ldkp.settings.classical import MultipartiteRankSettings, TopicGraphSettings, TopicRankSettings

log = logging.getLogger(__name__)

# Occurrences are linked a block at a time, and one by one to as many before as a long paper has.
_BLOCK, _EXACT = 128, 4096


def topicrank(analysis: Analysis, settings: TopicRankSettings, background: Background) -> Ranking:
    """PageRank over the complete graph of topics. One candidate stands for each topic."""
    candidates = topicrank_candidates(analysis, settings)
    if not len(candidates):
        return Ranking()
    topics = _topics(candidates, settings)
    weights = _closeness(candidates, topics)
    np.fill_diagonal(weights, 0)
    order = best_first(candidates.counts * (settings.representative == "frequent"))
    chosen = np.zeros(len(candidates), bool)
    chosen[order[np.unique(topics[order], return_index=True)[1]]] = True
    scores = pagerank(weights)[topics[chosen]]
    return Ranking(len(candidates), keyphrases(candidates.where(chosen), scores))


def multipartiterank(
    analysis: Analysis, settings: MultipartiteRankSettings, background: Background
) -> Ranking:
    """PageRank over candidates, which are linked only across topics."""
    candidates = multipartiterank_candidates(analysis, settings)
    if not len(candidates):
        return Ranking()
    topics = _topics(candidates, settings)
    weights = _closeness(candidates, np.arange(len(candidates)))
    weights[topics[:, None] == topics] = 0
    # The edges into a topic's first candidate gain what those into its other candidates weigh.
    firsts = np.unique(topics, return_index=True)[1]
    others = _membership(topics, len(firsts)) @ weights - weights[firsts]
    promotion = settings.alpha * np.exp(1 / (1 + candidates.first.starts[firsts]))
    weights[:, firsts] += others.T * promotion
    return ranked(candidates, pagerank(weights))


def topicrank_candidates(analysis: Analysis, settings: TopicGraphSettings) -> Candidates:
    spans = runs(analysis, nouns_and_adjectives(analysis))
    candidates = plain(by_stems(analysis, spans[spans.lengths <= LONGEST_PLAIN]))
    if len(candidates) <= settings.most_candidates:
        return candidates
    log.warning(
        f"Ranking the {settings.most_candidates:,} most frequent of {len(candidates):,} candidates "
        "(the setting most_candidates)"
    )
    return candidates.where(among_best(candidates.counts, settings.most_candidates))


multipartiterank_candidates = topicrank_candidates


def _topics(candidates: Candidates, settings: TopicGraphSettings) -> Ints:
    """Each candidate's topic, by agglomerative clustering on shared stems."""
    if len(candidates) == 1:
        return np.zeros(1, np.intp)
    stems, first = candidates.analysis.stems, candidates.first
    # Many distances are equal, so the clusters depend on the order: it is alphabetical.
    names = first.texts(stems)
    order = np.array(sorted(range(len(names)), key=names.__getitem__))
    spans = first[order]
    tokens = spans.tokens()
    has_stem = csr_array((np.ones(len(tokens)), (spans.owners(), stems.ids[tokens]))).sign()
    shared = (has_stem @ has_stem.T).tocoo()
    sizes = shared.diagonal()
    union = sizes[shared.row] + sizes[shared.col] - shared.data
    distances = np.ones(shared.shape)
    distances[shared.row, shared.col] = (union - shared.data) / union
    tree = linkage(squareform(distances, checks=False), settings.linkage)
    topics = np.empty(len(order), np.intp)
    topics[order] = fcluster(tree, settings.distance, "distance") - 1
    return topics


def _closeness(candidates: Candidates, nodes: Ints) -> Floats:
    """For two nodes, the sum over their candidates' occurrences of one over the gap in tokens.

    In a text much longer than a paper, a gap of tens of thousands of tokens is measured from the
    middle of a block of occurrences.
    """
    owners, size = nodes[candidates.ids], nodes.max() + 1
    starts = candidates.occurrences.starts.astype(float)
    lasts = candidates.occurrences.lasts.astype(float)
    weights = np.zeros((size, size))
    for begin in range(0, len(owners), _BLOCK):
        end, near = begin + _BLOCK, max(begin - _EXACT, 0)
        gaps = starts[begin:end] - lasts[near:end, None]
        # Each pair is taken once, from its later occurrence.
        within = gaps[begin - near :]
        within[within <= 0] = np.inf
        sums = _membership(owners[near:end], size) @ np.reciprocal(gaps, out=gaps)
        if near:
            far = 1 / (starts[begin:end].mean() - lasts[:near])
            sums += np.bincount(owners[:near], far, size)[:, None]
        later, rows = np.unique(owners[begin:end], return_inverse=True)
        weights[later] += _membership(rows, len(later)) @ sums.T
    return weights + weights.T


def _membership(groups: Ints, size: int) -> csr_array:
    """The matrix that adds up rows by their group."""
    members = np.arange(len(groups) + 1)
    return csr_array((np.ones(len(groups)), groups, members), (len(groups), size)).T
