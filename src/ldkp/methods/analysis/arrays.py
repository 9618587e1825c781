"""A document as arrays with one entry for each token."""

import re
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from ldkp.documents import PART_SEPARATOR, Document, Keyphrase
from ldkp.methods.analysis.tokens import FULL_STOP, PUNCTUATION, TOKEN, describe, token_stem
from ldkp.methods.hashes import Hashes, stem_hash

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# About 50 papers, so that the methods which run over a shard in turn share its analyses.
_CACHED_CHARACTERS = 2_500_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct strings in order of first use, and each token's index among them."""

    strings: Sequence[str]
    ids: Ints

    def of_tokens(self) -> list[str]:
        return np.array(self.strings, object)[self.ids].tolist()

    def merged(self, strings: Sequence[str]) -> "Vocabulary":
        """The vocabulary in which each of these strings stands for the one at its index."""
        merged = _vocabulary(strings)
        return Vocabulary(merged.strings, merged.ids[self.ids])


@dataclass(frozen=True, eq=False)
class Analysis:
    """What a method does not ask for is not computed. Nothing here may be written to."""

    text: str
    # Each token's characters in `text`.
    starts: Ints
    ends: Ints
    # Tokens with their case, and in lower case.
    forms: Vocabulary
    words: Vocabulary
    # The bits that `ldkp.methods.analysis.tokens` names.
    flags: Ints
    # Each token's index in `Document.parts`.
    part_ids: Ints
    # What the analysis took.
    seconds: float

    def __len__(self) -> int:
        return len(self.starts)

    def has(self, flags: int) -> Mask:
        """The tokens with any of these flags."""
        return (self.flags & flags) != 0

    @cached_property
    def stems(self) -> Vocabulary:
        return self.words.merged(list(map(token_stem, self.words.strings)))

    @cached_property
    def sizes(self) -> Ints:
        """The number of characters in each token."""
        return np.fromiter(map(len, self.words.strings), np.intp)[self.words.ids]

    @cached_property
    def opens_sentence(self) -> Mask:
        """The first token of each paragraph, and the first word after each full stop."""
        opens = np.zeros(len(self) + 1, bool)
        words = np.append(np.flatnonzero(~self.has(PUNCTUATION)), len(self))
        opens[words[np.searchsorted(words, np.flatnonzero(self.has(FULL_STOP)))]] = True
        breaks = [0, *(match.end() for match in _BLANK_LINE.finditer(self.text))]
        opens[np.searchsorted(self.starts, breaks)] = True
        return opens[:-1]

    @cached_property
    def sentence_ids(self) -> Ints:
        return np.cumsum(self.opens_sentence) - 1

    @cached_property
    def hashes(self) -> tuple[Hashes, Hashes]:
        """The two results of `stem_hash` for each token."""
        pairs = np.fromiter(chain.from_iterable(map(stem_hash, self.stems.strings)), np.uint64)
        return pairs[0::2][self.stems.ids], pairs[1::2][self.stems.ids]

    def surface(self, start: int, length: int) -> str:
        """Some tokens as the document writes them, on one line."""
        return " ".join(self.text[self.starts[start] : self.ends[start + length - 1]].split())

    def keyphrase(self, firsts: Ints, lasts: Ints, score: float) -> Keyphrase:
        """The phrase whose occurrences run from each first token to each last, as first written."""
        offsets = tuple(zip(self.starts[firsts].tolist(), self.ends[lasts].tolist(), strict=True))
        return Keyphrase(self.surface(firsts[0], lasts[0] - firsts[0] + 1), float(score), offsets)


def _vocabulary(strings: Sequence[str]) -> Vocabulary:
    index = dict(zip(dict.fromkeys(strings), count()))
    ids = np.fromiter(map(index.__getitem__, strings), np.intp, len(strings))
    return Vocabulary(list(index), ids)


def analyse_afresh(document: Document) -> Analysis:
    """The analysis, for a document that is seen once and need not be remembered."""
    began = time.perf_counter()
    # Gaps and tokens alternate, so their lengths add up to the offsets.
    pieces = TOKEN.split(document.text)
    offsets = np.fromiter(map(len, pieces), np.intp, len(pieces)).cumsum()
    starts, ends = offsets[0:-1:2], offsets[1::2]
    written = _vocabulary(pieces[1::2])
    forms, words, flags = list(zip(*map(describe, written.strings), strict=True)) or ((), (), ())
    part_ends = np.cumsum([len(text) + len(PART_SEPARATOR) for _, text in document.parts])
    part_sizes = np.diff(np.searchsorted(starts, part_ends), prepend=0)
    return Analysis(
        document.text,
        starts,
        ends,
        Vocabulary(forms, written.ids),
        written.merged(words),
        np.array(flags, np.intp)[written.ids],
        np.repeat(np.arange(len(part_sizes)), part_sizes),
        time.perf_counter() - began,
    )


_recent: OrderedDict[tuple[tuple[str, str], ...], Analysis] = OrderedDict()
_recent_lock = Lock()


def analyse(document: Document) -> Analysis:
    """The document's analysis. Recent ones are remembered by content, in bounded memory."""
    with _recent_lock:
        analysis = _recent.pop(document.parts, None)
        if analysis is None:
            analysis = analyse_afresh(document)
            # Even an empty analysis takes room.
            size = sum(len(kept.text) + 1000 for kept in _recent.values()) + len(analysis.text)
            while _recent and size > _CACHED_CHARACTERS:
                size -= len(_recent.popitem(last=False)[1].text) + 1000
        _recent[document.parts] = analysis
    return analysis
