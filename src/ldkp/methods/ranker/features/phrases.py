"""Some of a paper's candidates, with what several groups of features need of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ldkp.methods.analysis import Candidates, Floats, Hashes, Ints, Mask, Spans, span_hashes
from ldkp.methods.ranker.knowledge import Knowledge
from ldkp.methods.ranker.paper import Paper

Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class Phrases:
    paper: Paper
    knowledge: Knowledge
    candidates: Candidates

    def __len__(self) -> int:
        return len(self.candidates)

    def where(self, kept: Mask) -> "Phrases":
        return Phrases(self.paper, self.knowledge, self.candidates.where(kept))

    @cached_property
    def starts(self) -> Ints:
        return self.candidates.occurrences.starts

    @cached_property
    def lasts(self) -> Ints:
        return self.candidates.occurrences.lasts

    @cached_property
    def whole(self) -> Mask:
        """The occurrences that are a whole run of content words."""
        return self.paper.text.opens_run[self.starts] & self.paper.text.closes_run[self.lasts]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each phrase's total of a value that each occurrence has."""
        return np.bincount(self.candidates.ids, values, len(self))

    def mean(self, values: np.ndarray) -> Floats:
        return self.total(values) / self.candidates.counts

    def least(self, values: np.ndarray) -> Floats:
        least = np.full(len(self), np.inf)
        np.minimum.at(least, self.candidates.ids, values.astype(float))
        return least

    def most(self, values: np.ndarray) -> Floats:
        return -self.least(-values.astype(float))

    @cached_property
    def word_places(self) -> Ints:
        """The tokens of each phrase's first occurrence, one phrase after another."""
        return self.candidates.first.tokens()

    def over_words(self, name: str, values: np.ndarray) -> Features:
        """Summaries of a value that each of `word_places` has."""
        lengths = self.candidates.first.lengths
        ends = np.cumsum(lengths)
        starts = ends - lengths
        return {
            f"{name}_least": np.minimum.reduceat(values, starts),
            f"{name}_most": np.maximum.reduceat(values, starts),
            f"{name}_mean": np.add.reduceat(values, starts) / lengths,
            f"{name}_first": values[starts],
            f"{name}_last": values[ends - 1],
        }

    def shortened(self) -> dict[str, Hashes]:
        """The hashes of each phrase less its last word, and less its first, or 0 for one word."""
        first = self.candidates.first
        longer = first.lengths > 1
        lengths = first.lengths - longer
        spans = {
            "start": Spans(first.starts, lengths),
            "end": Spans(first.starts + longer, lengths),
        }
        return {name: span_hashes(self.paper.text, part) * longer for name, part in spans.items()}


def grouped(group: str, features: Features) -> Features:
    return {f"{group}/{name}": values for name, values in features.items()}


def rate(hits: np.ndarray, trials: np.ndarray, prior: float, strength: float = 2) -> Floats:
    """A proportion that stays near the prior while there are few trials."""
    return (hits + prior * strength) / (trials + strength)
