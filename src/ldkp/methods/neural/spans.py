"""From word-by-word tag probabilities to the probabilities of phrases."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ldkp.documents import PART_SEPARATOR, Document
from ldkp.methods.hashes import stem_hash
from ldkp.text.words import phrase_key

LONGEST_PHRASE = 8
_TOKEN = re.compile(r"\S+")
# From the first letter or digit to the last, with the signs of C++ and C#.
_CORE = re.compile(r"[^\W_](?:.*[^\W_])?[\u0300-\u036f]*[+#]*", re.DOTALL)


@dataclass(frozen=True)
class Tagging:
    """The white-space words of a document that were read, from its start."""

    document: Document
    # Offsets in `document.text`.
    starts: np.ndarray
    ends: np.ndarray
    # [words, 3]: O, B and I.
    probabilities: np.ndarray

    @classmethod
    def of(cls, document: Document, probabilities: np.ndarray) -> "Tagging":
        offsets = [word.span() for word in _TOKEN.finditer(document.text)][: len(probabilities)]
        starts, ends = np.array(offsets, int).reshape(-1, 2).T
        return cls(document, starts, ends, probabilities)

    def offsets(self, first: int, length: int) -> tuple[int, int]:
        """Where some words are, without the punctuation around them."""
        text, start, end = self.document.text, self.starts[first], self.ends[first + length - 1]
        core = _CORE.search(text, start, end)
        if not core:
            return int(start), int(start)
        unclosed = core[0].count("(") > core[0].count(")") and text.startswith(")", core.end())
        return core.start(), core.end() + unclosed

    def phrase(self, first: int, length: int) -> str:
        return " ".join(self.document.text[slice(*self.offsets(first, length))].split())

    def opens_part(self) -> np.ndarray:
        """Which words no phrase can run into."""
        sizes = [len(text) + len(PART_SEPARATOR) for _, text in self.document.parts]
        parts = np.searchsorted(np.cumsum(sizes), self.starts, side="right")
        return np.diff(parts, prepend=-1) > 0


@dataclass(frozen=True)
class Occurrences:
    """Spans, sorted so that those of one phrase are together, the likeliest first."""

    firsts: np.ndarray
    lengths: np.ndarray
    probabilities: np.ndarray
    # Where each phrase's spans begin, and how many they are.
    heads: np.ndarray
    counts: np.ndarray


def all_phrases(tagging: Tagging) -> Occurrences:
    """Every run of words within a part, with the probability that just that run is a keyphrase.

    The tags of neighbours are far from independent: if a pair of words is a keyphrase with
    probability 0.3, then B and I are both 0.3, and their product would lose to the first word
    alone. So a phrase goes on with probability P(I here) / P(B or I on the word before).
    """
    _, begins, inside = tagging.probabilities.astype(np.float64).T
    opens = tagging.opens_part()
    goes_on = np.minimum(inside[1:] / (begins + inside + 1e-12)[:-1], 0.99) * ~opens[1:]
    stops = 1 - np.append(goes_on, 0)
    words = tagging.document.text.split()[: len(tagging.starts)]
    hashes, scales = np.array(list(map(_word_hash, words)), np.uint64).reshape(-1, 2).T
    parts, wordy = opens.cumsum(), scales != 1
    spans = []
    keys, reached = hashes, begins
    for length in range(1, LONGEST_PHRASE + 1):
        last = length - 1
        fits = (parts[: len(keys)] == parts[last:]) & wordy[: len(keys)] & wordy[last:]
        firsts = np.flatnonzero(fits)
        probabilities = (reached * stops[last:])[firsts]
        spans.append((firsts, np.full(len(firsts), length), probabilities, keys[firsts]))
        keys, reached = keys[:-1] * scales[length:] + hashes[length:], reached[:-1] * goes_on[last:]
    firsts, lengths, probabilities, keys = map(np.concatenate, zip(*spans, strict=True))
    order = np.lexsort((-probabilities, keys))
    _, heads, counts = np.unique(keys[order], return_index=True, return_counts=True)
    return Occurrences(firsts[order], lengths[order], probabilities[order], heads, counts)


def span_probabilities(tagging: Tagging, least: float = 1e-4) -> dict[str, float]:
    """For each phrase key, the probability of its likeliest occurrence, if at least `least`."""
    phrases = all_phrases(tagging)
    best = phrases.heads[phrases.probabilities[phrases.heads] >= least]
    texts = map(tagging.phrase, phrases.firsts[best].tolist(), phrases.lengths[best].tolist())
    return dict(zip(map(phrase_key, texts), phrases.probabilities[best].tolist(), strict=True))


@lru_cache(maxsize=1 << 18)
def _word_hash(word: str) -> tuple[int, int]:
    """Punctuation adds nothing to the hash of a run of words, as it adds nothing to its key."""
    key = phrase_key(word)
    return stem_hash(key.replace(" ", "-")) if key else (0, 1)
