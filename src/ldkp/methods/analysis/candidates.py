"""Spans of tokens, and the candidate phrases that they are occurrences of."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ldkp.documents import Keyphrase
from ldkp.methods.analysis.arrays import Analysis, Floats, Ints, Mask, Vocabulary
from ldkp.methods.hashes import BASE, Hashes


@dataclass(frozen=True)
class Spans:
    """Runs of tokens. Index with a mask or with positions to take some."""

    starts: Ints
    lengths: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Mask | Ints) -> "Spans":
        return Spans(self.starts[chosen], self.lengths[chosen])

    @property
    def lasts(self) -> Ints:
        return self.starts + self.lengths - 1

    def tokens(self) -> Ints:
        """The positions of all the spans' tokens, one span after another."""
        before = np.cumsum(self.lengths) - self.lengths
        return np.repeat(self.starts - before, self.lengths) + np.arange(self.lengths.sum())

    def owners(self) -> Ints:
        """The span that each of `tokens` belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def sum(self, values: Floats | Ints | Mask) -> Floats:
        """Each span's total of a value that every token has."""
        return np.bincount(self.owners(), values[self.tokens()], len(self)).astype(float)

    def texts(self, vocabulary: Vocabulary) -> list[str]:
        """Each span's entries in a vocabulary, joined by spaces."""
        strings = [vocabulary.strings[entry] for entry in vocabulary.ids[self.tokens()].tolist()]
        bounds = pairwise([0, *np.cumsum(self.lengths).tolist()])
        return [" ".join(strings[start:end]) for start, end in bounds]


def runs(analysis: Analysis, allowed: Mask) -> Spans:
    """The longest runs of allowed tokens within a sentence."""
    joined = allowed[:-1] & allowed[1:] & ~analysis.opens_sentence[1:]
    starts = np.flatnonzero(allowed & ~np.append(False, joined))
    lasts = np.flatnonzero(allowed & ~np.append(joined, False))
    return Spans(starts, lasts - starts + 1)


def ngrams(analysis: Analysis, allowed: Mask, longest: int) -> Spans:
    """All runs of up to `longest` allowed tokens within a sentence, by start and then length."""
    whole = runs(analysis, allowed)
    starts = whole.tokens()
    room = np.minimum(np.repeat(whole.lasts, whole.lengths) - starts + 1, longest)
    return Spans(np.repeat(starts, room), Spans(np.ones_like(room), room).tokens())


def span_hashes(analysis: Analysis, spans: Spans) -> Hashes:
    """For a span of wordlike tokens, the `key_hash` of its `phrase_key`."""
    return polynomial(*analysis.hashes, spans)


def span_identities(vocabulary: Vocabulary, spans: Spans) -> Hashes:
    """Numbers that are equal for spans with the same entries, token by token, in a vocabulary."""
    values = (vocabulary.ids + 1).astype(np.uint64)
    return polynomial(values, np.full_like(values, BASE), spans)


def polynomial(values: Hashes, shifts: Hashes, spans: Spans) -> Hashes:
    hashes = values[spans.starts]
    longer, done = np.flatnonzero(spans.lengths > 1), 1
    while len(longer):
        tokens = spans.starts[longer] + done
        hashes[longer] = hashes[longer] * shifts[tokens] + values[tokens]
        done += 1
        longer = longer[spans.lengths[longer] > done]
    return hashes


@dataclass(frozen=True)
class Candidates:
    """Distinct phrases, numbered in order of first occurrence."""

    analysis: Analysis
    occurrences: Spans
    # The candidate that each occurrence belongs to.
    ids: Ints
    # Each candidate's first occurrence.
    first: Spans

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.ids, minlength=len(self))

    @cached_property
    def hashes(self) -> Hashes:
        return span_hashes(self.analysis, self.first)

    def where(self, kept: Mask) -> "Candidates":
        """Some of the candidates, numbered anew."""
        occurs = kept[self.ids]
        ids = (np.cumsum(kept) - 1)[self.ids[occurs]]
        return Candidates(self.analysis, self.occurrences[occurs], ids, self.first[kept])

    def phrase(self, candidate: int) -> str:
        """The candidate as the document first writes it."""
        return self.analysis.surface(self.first.starts[candidate], self.first.lengths[candidate])

    def keyphrase(self, candidate: int, score: float) -> Keyphrase:
        spans = self.occurrences[np.flatnonzero(self.ids == candidate)]
        return self.analysis.keyphrase(spans.starts, spans.lasts, score)


def group(analysis: Analysis, spans: Spans, identities: Hashes | Ints) -> Candidates:
    """Spans with equal identities, such as `span_hashes`, as one candidate each."""
    # An unstable sort and a minimum are several times faster than `np.unique`'s stable sort.
    order = np.argsort(identities)
    ordered = identities[order]
    opens = np.ones(len(spans), bool)
    opens[1:] = ordered[1:] != ordered[:-1]
    firsts = np.minimum.reduceat(order, np.flatnonzero(opens))
    is_first = np.zeros(len(spans), bool)
    is_first[firsts] = True
    ids = np.empty(len(spans), np.intp)
    ids[order] = (np.cumsum(is_first) - 1)[firsts][np.cumsum(opens) - 1]
    return Candidates(analysis, spans, ids, spans[is_first])


def best_first(scores: Floats | Ints) -> Ints:
    """Of equal scores, the earlier comes first."""
    return np.argsort(-scores, kind="stable")


def among_best(scores: Floats | Ints, places: int) -> Mask:
    chosen = np.zeros(len(scores), bool)
    chosen[best_first(scores)[:places]] = True
    return chosen
