"""Choosing candidates. Phrases with the same stems are one candidate."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from ldkp.methods.analysis import Analysis, Candidates, Mask, Spans, group, ngrams, span_identities
from ldkp.methods.analysis.arrays import Vocabulary
from ldkp.methods.analysis.parts_of_speech import OTHER, parts_of_speech
from ldkp.methods.analysis.tokens import STOP, WORDLIKE

LONGEST_PLAIN = 5
# Patterns over one letter a token: `n` for a noun, `a` for an adjective.
ADJECTIVES_THEN_NOUNS = "(?<!a)a*+n+"
_LETTERS = np.frombuffer(b" na", np.uint8)

_stems_apart: WeakKeyDictionary[Analysis, Vocabulary] = WeakKeyDictionary()


def stems_apart(analysis: Analysis) -> Vocabulary:
    """The stems, with a mark on those of stop words: `any` is no occurrence of `ANI`."""
    if analysis not in _stems_apart:
        stems, stop = analysis.stems, analysis.has(STOP)
        marked = np.bincount(stems.ids[stop], minlength=len(stems.strings)) > 0
        # To the topics' tokenisers an underscore is part of the word.
        strings = [f"{stems.strings[stem]}_" for stem in np.flatnonzero(marked).tolist()]
        entries = len(stems.strings) + np.cumsum(marked) - 1
        ids = np.where(stop, entries[stems.ids], stems.ids)
        _stems_apart[analysis] = Vocabulary([*stems.strings, *strings], ids)
    return _stems_apart[analysis]


def by_stems(analysis: Analysis, spans: Spans) -> Candidates:
    """Stop words may be part of a candidate, as in `least squares`, but not the whole of one."""
    spans = spans[spans.sum(analysis.has(STOP)) < spans.lengths]
    return group(analysis, spans, span_identities(stems_apart(analysis), spans))


def content_words(analysis: Analysis) -> Mask:
    """Tokens that are not stop words, symbols or single characters."""
    return analysis.has(WORDLIKE) & ~analysis.has(STOP) & (analysis.sizes > 1)


def plain(candidates: Candidates) -> Candidates:
    """The candidates that are first written as a few content words, of three characters or more."""
    analysis, first = candidates.analysis, candidates.first
    return candidates.where(
        (first.sum(content_words(analysis)) == first.lengths)
        & (first.lengths <= LONGEST_PLAIN)
        & ((first.lengths > 1) | (analysis.sizes[first.starts] > 2))
    )


def plain_ngrams(analysis: Analysis, longest: int) -> Candidates:
    spans = ngrams(analysis, content_words(analysis), longest)
    return plain(group(analysis, spans, span_identities(analysis.stems, spans)))


def nouns_and_adjectives(analysis: Analysis) -> Mask:
    return parts_of_speech(analysis) != OTHER


def noun_phrases(analysis: Analysis, pattern: str) -> Spans:
    """The matches of a pattern of parts of speech, within sentences and from left to right."""
    # A blank before each sentence keeps matches inside it.
    places = np.arange(len(analysis)) + analysis.sentence_ids
    letters = np.full(2 * len(analysis), ord(" "), np.uint8)
    letters[places] = _LETTERS[parts_of_speech(analysis)]
    matches = [match.span() for match in re.finditer(pattern, letters.tobytes().decode())]
    starts, ends = np.array(matches, np.intp).reshape(-1, 2).T
    return Spans(np.searchsorted(places, starts), ends - starts)
