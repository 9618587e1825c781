"""A paper's candidate phrases, and the zones of the paper in which they occur."""

import re
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import count

import numpy as np

from ldkp.documents import Document
from ldkp.methods.analysis import Candidates, group, ngrams, span_hashes, tokens
from ldkp.methods.analysis.arrays import Analysis, Ints, Mask, Vocabulary, analyse
from ldkp.methods.hashes import Hashes, key_hashes, stem_hash
from ldkp.text.sections import standard_section
from ldkp.text.words import phrase_key, reference_keys

LONGEST, _INNER_STOPS = 5, 2
# About a title and an abstract.
EARLY = 300
FREQUENT = 4
_TITLE_TOKENS, _ABSTRACT_TOKENS, _HEADING_TOKENS = 30, 220, 12
_BLANK_LINE = re.compile(r"\n\s*\n")
# Stop words that terms begin or end with, as in "least squares" and "side channel".
_ALSO_CONTENT = frozenset((
    "back", "bottom", "call", "empty", "first", "front", "full", "least", "move", "name", "next",
    "part", "side", "third", "three", "top", "two", "well", "whole",
))  # fmt: skip


class Text(Analysis):
    """An analysis in which `Newton's method` and `I/O` also hash as they are scored."""

    def among(self, words: frozenset[str]) -> Mask:
        """The tokens that are one of these lower-case words."""
        wanted = np.zeros(len(self._numbers), bool)
        wanted[[self._numbers[word] for word in words if word in self._numbers]] = True
        return wanted[self.words.ids]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.words.strings, count()))

    @cached_property
    def stems(self) -> Vocabulary:
        return self.words.merged(list(map(_scoring_stem, self.words.strings)))

    @cached_property
    def slashes(self) -> Mask:
        """Slashes with a word close on either side."""
        slashes = self.among(frozenset("/"))
        word = ~self.has(tokens.PUNCTUATION)
        close = self.ends[:-1] == self.starts[1:]
        return slashes & np.append(False, close & word[:-1]) & np.append(close & word[1:], False)

    @cached_property
    def hashes(self) -> tuple[Hashes, Hashes]:
        values, shifts = super().hashes
        values[self.slashes], shifts[self.slashes] = 0, 1
        return values, shifts

    @cached_property
    def word_hashes(self) -> Hashes:
        """The hash of each of `words.strings`, unstemmed."""
        return np.fromiter((pair[0] for pair in map(stem_hash, self.words.strings)), np.uint64)

    @cached_property
    def content(self) -> Mask:
        """The tokens that a phrase may begin or end with."""
        by_slash = np.roll(self.slashes, 1) | np.roll(self.slashes, -1)
        lettered = by_slash & self.has(tokens.CAPITALISED)
        stop = self.has(tokens.STOP) & ~self.among(_ALSO_CONTENT) & ~lettered
        return ~stop & ~self.has(tokens.NO_LETTER)

    @cached_property
    def opens_run(self) -> Mask:
        """The tokens with no content word just before them."""
        return ~np.roll(self.content, 1) | self.opens_sentence

    @cached_property
    def closes_run(self) -> Mask:
        """The tokens with no content word just after them."""
        return np.roll(~self.content | self.opens_sentence, -1)


@lru_cache(maxsize=1 << 17)
def _scoring_stem(word: str) -> str:
    stem = tokens.token_stem(word)
    return stem if stem.isalnum() or stem != word else phrase_key(word).replace(" ", "-") or word


@dataclass(frozen=True)
class Paper:
    document: Document
    text: Text
    candidates: Candidates

    @classmethod
    def of(cls, document: Document) -> "Paper":
        analysis = analyse(document)
        text = Text(*(getattr(analysis, field.name) for field in fields(analysis)))
        spans = ngrams(text, ~text.has(tokens.PUNCTUATION) | text.slashes, LONGEST)
        spans = spans[text.content[spans.starts] & text.content[spans.lasts]]
        gaps = np.cumsum(~text.content)
        spans = spans[np.flatnonzero(gaps[spans.lasts] - gaps[spans.starts] <= _INNER_STOPS)]
        return cls(document, text, group(text, spans, span_hashes(text, spans)))

    @cached_property
    def kinds(self) -> Mask:
        """For each candidate, whether it is salient at all, early, and frequent."""
        early = self.candidates.first.starts < EARLY
        counts = self.candidates.counts
        return np.column_stack([early | (counts > 1), early, counts >= FREQUENT])

    @cached_property
    def conspicuous(self) -> Mask:
        """The candidates that are early, repeated or in a heading."""
        in_heading = self.zones["headings"][self.candidates.occurrences.starts]
        headed = np.bincount(self.candidates.ids, in_heading, len(self.candidates)) > 0
        return self.kinds[:, 0] | headed

    @cached_property
    def references(self) -> list[str]:
        return list(dict.fromkeys(key for keys in reference_keys(self.document) for key in keys))

    @cached_property
    def stems(self) -> str:
        """The scoring stems with a space on either side of each. It holds every present key."""
        stems = self.text.stems
        kept = Vocabulary(stems.strings, stems.ids[~self.text.has(tokens.PUNCTUATION)])
        return f" {' '.join(kept.of_tokens())} ".replace("-", " ")

    def labels(self, hashes: Hashes) -> Mask:
        return np.isin(hashes, key_hashes(self.references))

    @cached_property
    def zones(self) -> dict[str, Mask]:
        """The tokens of each zone. A title or an abstract that is not marked is guessed."""
        text, places = self.text, np.arange(len(self.text))
        kinds = np.array([kind for kind, _ in self.document.parts])[text.part_ids]
        title = kinds == "title"
        if not title.any():
            title = (text.sentence_ids == 0) & (places < _TITLE_TOKENS)
        abstract = kinds == "abstract"
        if not abstract.any():
            abstract = ~title & (places < _ABSTRACT_TOKENS)
        breaks = [match.end() for match in _BLANK_LINE.finditer(text.text)]
        bounds = np.unique([0, *np.searchsorted(text.starts, breaks), len(text)])
        sizes = np.diff(bounds)
        heading = np.repeat(sizes <= _HEADING_TOKENS, sizes) & ~title
        names = self._section_names(bounds)
        return {
            "title": title,
            "abstract": abstract,
            "headings": heading,
            "introduction": np.repeat(names == "introduction", sizes),
            "conclusion": np.repeat(names == "conclusion", sizes),
        }

    def _section_names(self, bounds: Ints) -> np.ndarray:
        """The standard name of the latest heading, for each paragraph."""
        names, name = [], ""
        for start, size in zip(bounds.tolist(), np.diff(bounds).tolist(), strict=False):
            if size <= _HEADING_TOKENS:
                name = standard_section(self.text.surface(start, size))
            names.append(name)
        return np.array(names, object)
