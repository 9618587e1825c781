"""YAKE: five features of each word, from the document alone."""

from collections.abc import Iterable, Iterator

import numpy as np
from rapidfuzz.distance.Levenshtein import normalized_similarity

from ldkp.documents import Keyphrase
from ldkp.methods.analysis import Analysis, Candidates, Floats, Ints, Spans, group, span_identities
from ldkp.methods.analysis.tokens import ALL_CAPITALS, CAPITALISED, STOP
from ldkp.methods.classical.background import Background
from ldkp.methods.classical.graphs import nearby
from ldkp.methods.classical.ranking import Ranking, keyphrases
from ldkp.methods.classical.selection import plain_ngrams
from ldkp.settings.classical import YakeSettings

# Shorter words count as stop words.
_SHORTEST = 3


def yake_candidates(analysis: Analysis, settings: YakeSettings) -> Candidates:
    candidates = plain_ngrams(analysis, settings.longest)
    first, sizes = candidates.first, analysis.sizes
    return candidates.where((sizes[first.starts] >= _SHORTEST) & (sizes[first.lasts] >= _SHORTEST))


def yake(analysis: Analysis, settings: YakeSettings, background: Background) -> Ranking:
    """The score is the reciprocal of the paper's, in which lower is better."""
    candidates = yake_candidates(analysis, settings)
    if not len(candidates):
        return Ranking()
    # YAKE does not stem: each spelling of a candidate is scored by itself.
    spans = candidates.occurrences
    phrases = group(analysis, spans, span_identities(analysis.words, spans))

    context = _context(analysis, settings.window)
    tokens, owners = phrases.first.tokens(), phrases.first.owners()
    weights = _word_weights(analysis, context)[analysis.words.ids[tokens]]
    factors, terms = weights, weights.copy()
    stop = (analysis.has(STOP) | (analysis.sizes < _SHORTEST))[tokens]
    loose = 1 - _binding(analysis, context, phrases.first[owners[stop]], tokens[stop])
    factors[stop], terms[stop] = 1 + loose, -loose
    product = np.exp(np.bincount(owners, np.log(factors)))
    # Several stop words could turn the sum negative, and the worst phrases into the best.
    scores = phrases.counts * np.maximum(1 + np.bincount(owners, terms), 1e-11) / product
    return Ranking(len(candidates), _dissimilar(keyphrases(phrases, scores), settings.similarity))


def _context(analysis: Analysis, window: int) -> tuple[Ints, Ints]:
    """The distinct pairs of words that are near in a sentence, and how often each is.

    A pair is the left word times the size of the vocabulary, plus the right word.
    """
    words, size = analysis.words.ids, len(analysis.words.strings)
    apart = np.arange(len(analysis)) + analysis.sentence_ids * window
    pairs = [words[left] * size + words[right] for left, right in nearby(apart, window + 1)]
    return np.unique(np.concatenate([words[:0], *pairs]), return_counts=True)


def _word_weights(analysis: Analysis, context: tuple[Ints, Ints]) -> Floats:
    words, sentences = analysis.words.ids, analysis.sentence_ids
    size, total = len(analysis.words.strings), sentences[-1] + 1
    tf = np.bincount(words)

    acronym = analysis.has(ALL_CAPITALS)
    name = analysis.has(CAPITALISED) & ~acronym & ~analysis.opens_sentence
    casing = np.maximum(np.bincount(words, acronym), np.bincount(words, name)) / (1 + np.log(tf))

    # Each word's distinct sentences, in order.
    appearances = np.sort(words * total + sentences)
    word, sentence = np.divmod(appearances[np.diff(appearances, prepend=-1) > 0], total)
    in_sentences = np.bincount(word)
    before = np.cumsum(in_sentences) - in_sentences
    median = (sentence[before + (in_sentences - 1) // 2] + sentence[before + in_sentences // 2]) / 2
    position = np.log(np.log(3 + median))
    spread = in_sentences / total

    ordinary = tf[np.bincount(words, analysis.has(STOP)) == 0]
    frequency = tf / (ordinary.mean() + ordinary.std())

    pairs, counts = context
    variety = sum(
        np.bincount(side, minlength=size) / np.maximum(np.bincount(side, counts, size), 1)
        for side in np.divmod(pairs, size)
    )
    relatedness = 1 + variety * (tf / tf.max())
    return relatedness * position / (casing + frequency / relatedness + spread / relatedness)


def _binding(analysis: Analysis, context: tuple[Ints, Ints], spans: Spans, stops: Ints) -> Floats:
    """How likely each stop word is after the word before it, and before the word after it."""
    words, size = analysis.words.ids, len(analysis.words.strings)
    pairs, counts = context
    tf = np.bincount(words)
    inside = (stops > spans.starts) & (stops < spans.lasts)
    left, stop, right = (words[stops[inside] + step] for step in (-1, 0, 1))
    binding = np.zeros(len(stops))
    binding[inside] = counts[np.searchsorted(pairs, left * size + stop)] / tf[left]
    binding[inside] *= counts[np.searchsorted(pairs, stop * size + right)] / tf[right]
    return np.minimum(binding, 1)


def _dissimilar(ranked: Iterable[Keyphrase], similarity: float) -> Iterator[Keyphrase]:
    kept: list[str] = []
    for keyphrase in ranked:
        phrase = keyphrase.phrase.lower()
        if all(normalized_similarity(phrase, better) <= similarity for better in kept):
            kept.append(phrase)
            yield keyphrase
