"""The training papers that are most like a paper, and the keyphrases that they were given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from ldkp.methods.analysis import Floats, Hashes, Ints, Spans, best_first

NEAREST = 40


@dataclass(frozen=True)
class Profile:
    """What a paper is about: its most telling terms, with weights of unit length."""

    terms: Hashes
    weights: Floats


@dataclass(frozen=True)
class Neighbours:
    """An inverted index of profiles."""

    # One entry for each term of each paper, sorted by term.
    terms: Hashes
    papers: np.ndarray
    weights: np.ndarray
    # One entry for each paper.
    keyphrases: list[list[str]]

    @classmethod
    def of(cls, profiles: Sequence[Profile], keyphrases: list[list[str]]) -> "Neighbours":
        terms = np.concatenate([np.zeros(0, np.uint64), *(one.terms for one in profiles)])
        weights = np.concatenate([np.zeros(0), *(one.weights for one in profiles)])
        sizes = [len(profile.terms) for profile in profiles]
        papers = np.repeat(np.arange(len(profiles), dtype=np.int32), sizes)
        order = np.argsort(terms, kind="stable")
        return cls(terms[order], papers[order], weights[order].astype(np.float32), keyphrases)

    def nearest(self, profile: Profile) -> tuple[Ints, Floats]:
        """The nearest papers, and their cosines."""
        postings = self._postings(profile.terms)
        entries = postings.tokens()
        products = self.weights[entries] * profile.weights[postings.owners()]
        cosines = np.bincount(self.papers[entries], products).astype(float)
        related = np.flatnonzero(cosines)
        papers = related[best_first(cosines[related])[:NEAREST]]
        return papers, cosines[papers]

    def usage(self, terms: Hashes, papers: Ints, weights: Floats) -> np.ndarray:
        """For each term, the total weight of those of the papers whose profiles hold it."""
        by_paper = np.zeros(len(self.keyphrases))
        by_paper[papers] = weights
        postings = self._postings(terms)
        return np.bincount(postings.owners(), by_paper[self.papers[postings.tokens()]], len(terms))

    def _postings(self, terms: Hashes) -> Spans:
        starts = self.terms.searchsorted(terms)
        return Spans(starts, self.terms.searchsorted(terms, side="right") - starts)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name in _ARRAYS:
            np.save(folder / name, getattr(self, name))
        (folder / _KEYPHRASES).write_bytes(orjson.dumps(self.keyphrases))

    @classmethod
    def load(cls, folder: Path) -> "Neighbours":
        arrays = {name: np.load(folder / f"{name}.npy") for name in _ARRAYS}
        return cls(**arrays, keyphrases=orjson.loads((folder / _KEYPHRASES).read_bytes()))


_ARRAYS = ("terms", "papers", "weights")
_KEYPHRASES = "keyphrases.json"
