"""TextRank, SingleRank, PositionRank and TopicalPageRank: PageRank over co-occurring words."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from ldkp.methods.analysis import (
    Analysis,
    Candidates,
    Floats,
    Ints,
    Mask,
    Spans,
    among_best,
    group,
    runs,
)
from ldkp.methods.classical.background import Background
from ldkp.methods.classical.graphs import nearby, pagerank
from ldkp.methods.classical.ranking import Ranking, ranked
from ldkp.methods.classical.selection import (
    ADJECTIVES_THEN_NOUNS,
    by_stems,
    noun_phrases,
    nouns_and_adjectives,
    stems_apart,
)
from ldkp.settings.classical import TextRankSettings, WordGraphSettings

# TextRank's threshold of convergence.
_TOLERANCE = 1e-4
# pke settles ties in favour of the later candidate by this much a token. Over a book that would
# outweigh the scores, so it stops growing at the length of a long paper.
_NUDGE, _NUDGED_TOKENS = 1e-8, 30_000


@dataclass(frozen=True)
class WordGraph:
    """The stems of nouns and adjectives, linked by how often they occur close together."""

    analysis: Analysis
    # Each node's stem, and the node of each of the `tokens` that are in the graph.
    stems: Ints
    tokens: Ints
    nodes: Ints
    weights: csr_array

    def rank(self, weighted: bool = True, preference: Floats | None = None) -> Floats:
        weights = self.weights if weighted else self.weights.sign()
        return pagerank(weights, _TOLERANCE, preference)

    def of_tokens(self, values: Floats | Mask) -> Floats:
        """For each token of the document, the value of the node with its stem."""
        stems = stems_apart(self.analysis)
        by_stem = np.zeros(len(stems.strings))
        by_stem[self.stems] = values
        return by_stem[stems.ids]


def word_graph(analysis: Analysis, window: int) -> WordGraph:
    tokens, stems = np.flatnonzero(nouns_and_adjectives(analysis)), stems_apart(analysis).ids
    words = group(analysis, Spans(tokens, np.ones_like(tokens)), stems[tokens])
    pairs = np.hstack([np.zeros((2, 0), np.intp), *map(np.stack, nearby(tokens, window))])
    left, right = words.ids[pairs]
    links = coo_array((left != right, (left, right)), (len(words), len(words)), float).tocsr()
    return WordGraph(analysis, stems[words.first.starts], tokens, words.ids, links + links.T)


def textrank_candidates(analysis: Analysis, settings: TextRankSettings) -> Candidates:
    """Adjacent keywords form the phrases."""
    if not settings.top_share:
        return singlerank_candidates(analysis, settings)
    graph = word_graph(analysis, settings.window)
    return _of_best_words(graph, graph.rank(weighted=False), settings)


def singlerank_candidates(analysis: Analysis, settings: WordGraphSettings) -> Candidates:
    return _short(analysis, runs(analysis, nouns_and_adjectives(analysis)), settings)


def positionrank_candidates(analysis: Analysis, settings: WordGraphSettings) -> Candidates:
    return _short(analysis, noun_phrases(analysis, ADJECTIVES_THEN_NOUNS), settings)


topicalpagerank_candidates = positionrank_candidates


def textrank(analysis: Analysis, settings: TextRankSettings, background: Background) -> Ranking:
    """An unweighted graph."""
    graph = word_graph(analysis, settings.window)
    scores = graph.rank(weighted=False)
    if settings.top_share:
        return _phrases(graph, scores, _of_best_words(graph, scores, settings), settings, _NUDGE)
    return _phrases(graph, scores, textrank_candidates(analysis, settings), settings, _NUDGE)


def singlerank(analysis: Analysis, settings: WordGraphSettings, background: Background) -> Ranking:
    """Edges weigh as much as their words co-occur (Wan and Xiao, 2008)."""
    graph = word_graph(analysis, settings.window)
    return _phrases(
        graph, graph.rank(), singlerank_candidates(analysis, settings), settings, _NUDGE
    )


def positionrank(
    analysis: Analysis, settings: WordGraphSettings, background: Background
) -> Ranking:
    """The walk prefers a word by the sum of its inverse positions."""
    graph = word_graph(analysis, settings.window)
    early = np.bincount(graph.nodes, 1 / (graph.tokens + 1)).astype(float)
    scores = graph.rank(preference=early)
    return _phrases(graph, scores, positionrank_candidates(analysis, settings), settings)


def topicalpagerank(
    analysis: Analysis, settings: WordGraphSettings, background: Background
) -> Ranking:
    """One walk, which prefers words whose topics are the document's (Sterckx et al., 2015)."""
    assert background.topics
    graph = word_graph(analysis, settings.window)
    scores = graph.rank(preference=background.topics.importance(analysis, graph.stems))
    return _phrases(graph, scores, topicalpagerank_candidates(analysis, settings), settings)


def _of_best_words(graph: WordGraph, scores: Floats, settings: TextRankSettings) -> Candidates:
    assert settings.top_share
    keywords = graph.of_tokens(among_best(scores, int(len(scores) * settings.top_share))) > 0
    return _short(graph.analysis, runs(graph.analysis, keywords), settings)


def _short(analysis: Analysis, spans: Spans, settings: WordGraphSettings) -> Candidates:
    return by_stems(analysis, spans[spans.lengths <= settings.longest])


def _phrases(
    graph: WordGraph,
    words: Floats,
    candidates: Candidates,
    settings: WordGraphSettings,
    nudge: float = 0,
) -> Ranking:
    scores = candidates.first.sum(graph.of_tokens(words))
    if settings.normalised:
        scores /= candidates.first.lengths
    return ranked(candidates, scores + nudge * np.minimum(candidates.first.starts, _NUDGED_TOKENS))
