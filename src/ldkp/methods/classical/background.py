"""What the methods know of other documents, and the files of a model folder that hold it."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from ldkp.errors import LdkpError, check_format
from ldkp.methods.analysis import Analysis, Candidates, Floats, Ints, Mask, Spans, span_hashes
from ldkp.methods.analysis.frequencies import Frequencies
from ldkp.methods.analysis.tokens import ALL_CAPITALS, HYPHENATED, NO_LETTER
from ldkp.methods.table import METHODS
from ldkp.settings.base import Group

if TYPE_CHECKING:
    # It imports scikit-learn.
    from ldkp.methods.classical.topics import Topics

FORMAT = 1
HEADER, FREQUENCIES = "classical.json", "frequencies"
TOPICS, CLASSIFIER = "topics.npz", "classifier.json"


@dataclass(frozen=True)
class PhraseCounts:
    """In how many of some documents the phrases at some spans occur."""

    documents: int
    of: Callable[[Analysis, Spans], Ints]

    def idf(self, found: Ints) -> Floats:
        """The inverse document frequency, with the document at hand counted in."""
        return np.log2((self.documents + 1) / (found + 1))

    def tfidf(self, candidates: Candidates) -> Floats:
        return candidates.counts * self.idf(self.of(candidates.analysis, candidates.first))


_IMAGINED_DOCUMENTS = 1000
# The shares of papers with an ordinary word, and with an acronym or a compound. Chosen on
# papers outside the test sets.
_ORDINARY, _TECHNICAL = 0.3, 0.01


def _guess(analysis: Analysis, spans: Spans) -> Ints:
    technical = analysis.has(ALL_CAPITALS | HYPHENATED) & ~analysis.has(NO_LETTER)
    shares = np.where(analysis.has(NO_LETTER), 1, np.where(technical, _TECHNICAL, _ORDINARY))
    # A phrase's words are taken to occur independently.
    return np.rint(_IMAGINED_DOCUMENTS * np.exp(spans.sum(np.log(shares)))).astype(np.intp)


# For a lone document: rarity, judged by spelling.
GUESSED = PhraseCounts(_IMAGINED_DOCUMENTS, _guess)


def tally(features: Floats, is_keyphrase: Mask) -> Floats:
    """All that training needs, and it adds up: for each class, its size and its feature sums."""
    return np.stack([~is_keyphrase, is_keyphrase]) @ np.c_[np.ones(len(features)), features]


@dataclass(frozen=True)
class Classifier:
    """Multinomial naive Bayes with two classes, as Kea and WINGNUS use it."""

    # Logarithms of probabilities: first for other phrases, then for keyphrases.
    priors: Floats
    likelihoods: Floats

    @classmethod
    def fitted(cls, tallies: Floats) -> Classifier:
        sizes, smoothed = tallies[:, 0], tallies[:, 1:] + 1
        return cls(np.log(sizes / sizes.sum()), np.log(smoothed / smoothed.sum(1, keepdims=True)))

    def probability(self, features: Floats) -> Floats:
        other, keyphrase = (features @ self.likelihoods.T + self.priors).T
        return 1 / (1 + np.exp(other - keyphrase))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({name: array.tolist() for name, array in vars(self).items()}))

    @classmethod
    def load(cls, path: Path) -> Classifier:
        stored = json.loads(path.read_bytes())
        return cls(np.array(stored["priors"], float), np.array(stored["likelihoods"], float))


@dataclass(frozen=True)
class Background:
    """Each method has only the parts that it uses."""

    counts: PhraseCounts = GUESSED
    topics: Topics | None = None
    classifier: Classifier | None = None


def counted_length(method: str, settings: Group) -> int:
    """The longest phrases to count. At the defaults, all methods share one table."""
    longest = getattr(settings, "longest", 1)
    return max(longest, 3) if "counts" in METHODS[method].needs else 0


def write_header(folder: Path, longest: int, settings: dict[str, Any]) -> None:
    header = {"format": FORMAT, "longest": longest, "settings": settings}
    (folder / HEADER).write_text(json.dumps(header))


def read_counts(folder: Path) -> PhraseCounts:
    table = Frequencies.load(folder)
    # In the counts of one document, every phrase is equally common.
    if table.documents < 2:
        return GUESSED
    return PhraseCounts(table.documents, lambda text, spans: table.of(span_hashes(text, spans)))


def read_model(folder: Path, method: str, settings: Group) -> tuple[Background, Group]:
    """What was fitted, and the method's settings in training with the user's changes."""
    needs = METHODS[method].needs
    try:
        header = json.loads((folder / HEADER).read_bytes())
        check_format(header["format"], FORMAT, str(folder))
        # A model of ldkp 0.1 saved none.
        settings = settings.model_validate(header.get("settings", {}) | settings.set_by_user())
        if header["longest"] < counted_length(method, settings):
            raise LdkpError(
                f"{folder} counted phrases of up to {header['longest']} words. Train it again "
                f"with this value of classical.{method}.longest."
            )
        if "topics" in needs:
            from ldkp.methods.classical.topics import Topics

            return Background(topics=Topics.load(folder / TOPICS)), settings
        classifier = Classifier.load(folder / CLASSIFIER) if "classifier" in needs else None
        return Background(read_counts(folder / FREQUENCIES), classifier=classifier), settings
    except (FileNotFoundError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise LdkpError(f"{folder} is not a whole {method} model ({error})") from None
