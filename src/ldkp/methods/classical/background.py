"""What the methods know of other documents."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ldkp.methods.analysis.arrays import Analysis, Floats, Ints
from ldkp.methods.analysis.candidates import Spans, span_hashes
from ldkp.methods.analysis.frequencies import Frequencies
from ldkp.methods.analysis.tokens import ALL_CAPITALS, HYPHENATED, NO_LETTER

if TYPE_CHECKING:
    from ldkp.methods.classical.classifier import Classifier
    from ldkp.methods.classical.topics import Topics


@dataclass(frozen=True)
class PhraseCounts:
    """In how many of some documents the phrases at some spans occur."""

    documents: int
    of: Callable[[Analysis, Spans], Ints]

    def idf(self, found: Ints) -> Floats:
        """The inverse document frequency, with the document at hand counted in."""
        return np.log2((self.documents + 1) / (found + 1))


def counted(table: Frequencies) -> PhraseCounts:
    return PhraseCounts(table.documents, lambda text, spans: table.of(span_hashes(text, spans)))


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


@dataclass(frozen=True)
class Background:
    """Each method has only the parts that it uses."""

    counts: PhraseCounts = GUESSED
    topics: Topics | None = None
    classifier: Classifier | None = None
