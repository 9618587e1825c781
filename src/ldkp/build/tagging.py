"""B, I and O tags for white-space tokens, and which keyphrases are present.

Stemming every word would take most of the time. So the first letters of all words are compared at
once with those of a keyphrase's stems, and only the few places that agree are stemmed.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from ldkp.documents import PART_SEPARATOR, Document
from ldkp.text.words import WORD, phrase_key, reference_keys

PARAGRAPH_END = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"[.!?][^\s\w]*\s|[。！？]")
_INITIAL = re.compile(r"^[^\W\d_]\.(?=\s)")
IN_TOKEN = bytes(code > 127 or not chr(code).isspace() for code in range(256))
_IN_WORD = bytes(code > 127 or chr(code).isalnum() for code in range(256))


@dataclass(frozen=True)
class BioTags:
    # For each of `Document.parts`, one letter for each white-space token.
    tags: tuple[str, ...]
    # Those of `Document.keyphrases` that occur.
    present: frozenset[str]
    # Those that occur in the title or the abstract.
    present_in_front: frozenset[str]


def tag_document(document: Document, literal: bool = False) -> list[str]:
    """The tags of each of `document.parts`. If `literal`, a corpus's published tags are kept."""
    tags = list(tag(document, literal).tags)
    if literal:
        given = [(document.title, document.title_tags), (document.abstract, document.abstract_tags)]
        for section in document.sections:
            given += [(section.heading, ""), (section.text, section.tags)]
        published = [letters for text, letters in given if text]
        tags = [
            old if len(old) == len(new) else new for old, new in zip(published, tags, strict=True)
        ]
    return tags


def tag(document: Document, literal: bool = False) -> BioTags:
    """Tag every occurrence of the document's keyphrases, the longest first.

    Case, attached punctuation and inflection are ignored, and a phrase is present exactly when the
    scorer finds it. A present phrase has no tag where it crosses a sentence end or fills only part
    of a token ("time" in "real-time"). If `literal`, only the very same tokens count.
    """
    texts = [text for _, text in document.parts]
    text: _Tokens | _Words = _Tokens(texts) if literal else _Words(texts)
    keys = {phrase: phrase if literal else phrase_key(phrase) for phrase in document.keyphrases}
    spellings = {key: phrase for phrase, key in keys.items()}
    if document.keyphrase_stems:
        spellings = {key: key for forms in reference_keys(document) for key in forms} | spellings
    letters = bytearray(b"O" * text.part_tokens[-1])
    first_parts: dict[str, int] = {}
    for key in sorted(spellings, key=lambda key: (-len(key.split()), -len(key), key)):
        for part, start, end in text.occurrences(key, spellings[key]) if key.strip() else ():
            first_parts.setdefault(key, part)
            if end > start and letters.count(b"O", start, end) == end - start:
                letters[start:end] = b"B".ljust(end - start, b"I")
    front = bool(document.title) + bool(document.abstract)
    return BioTags(
        tuple(letters[start:end].decode() for start, end in pairwise(text.part_tokens)),
        frozenset(phrase for phrase, key in keys.items() if key in first_parts),
        frozenset(phrase for phrase, key in keys.items() if first_parts.get(key, front) < front),
    )


class _Tokens:
    """Texts in which to find the very same tokens."""

    def __init__(self, texts: Sequence[str]) -> None:
        parts = [text.split() for text in texts]
        self.part_tokens = [0, *accumulate(map(len, parts))]
        self._texts = [f" {' '.join(tokens)} " for tokens in parts]

    def occurrences(self, key: str, phrase: str) -> Iterator[tuple[int, int, int]]:
        """The part, the first token and the token after the last, of each occurrence."""
        tokens = phrase.split()
        wanted = f" {' '.join(tokens)} "
        for part, text in enumerate(self._texts):
            start, last = self.part_tokens[part], 0
            at = text.find(wanted)
            while at >= 0:
                start, last = start + text.count(" ", last, at), at
                yield part, start, start + len(tokens)
                at = text.find(wanted, at + 1)


class _Words:
    """Texts in which to find scoring words."""

    def __init__(self, texts: Sequence[str]) -> None:
        lowered = [unicodedata.normalize("NFC", text).lower() for text in texts]
        # The padding gives every word a neighbour on each side, and eight bytes to read.
        self._text = " " + PART_SEPARATOR.join(lowered) + " " * 8
        codes = _one_byte_each(self._text)
        in_token = np.frombuffer(codes.translate(IN_TOKEN), bool)
        in_word = np.frombuffer(codes.translate(_IN_WORD), bool)
        self._token_starts = np.flatnonzero(in_token[1:] > in_token[:-1]) + 1
        edges = np.flatnonzero(in_word[1:] != in_word[:-1]) + 1
        self._starts = np.concatenate([[0], edges[::2], [len(codes)]])
        self._ends = np.concatenate([[0], edges[1::2]])
        self._openings = np.ndarray(len(codes) - 7, "<u8", codes, strides=(1,))[edges[::2]]
        lengths = (len(text) + len(PART_SEPARATOR) for text in lowered)
        self._part_starts = list(accumulate(lengths, initial=1))
        self.part_tokens: list[int] = self._token_starts.searchsorted(self._part_starts).tolist()

    def occurrences(self, key: str, phrase: str) -> Iterator[tuple[int, int, int]]:
        """As `_Tokens.occurrences`. The span is empty where the tokens must not be tagged."""
        stems = key.split()
        first = self._places(stems) + 1
        if not len(first):
            return
        after = first + len(stems)
        starts, ends = self._starts[first], self._ends[after - 1]
        edges = [self._ends[first - 1] - 1, starts, ends - 1, self._starts[after]]
        before, opening, closing, following = self._token_starts.searchsorted(edges, "right")
        whole = (before < opening) & ((closing < following) | (after == len(self._ends)))
        spans = np.array([starts, ends, opening - 1, np.where(whole, closing, 0)]).T.tolist()
        verdicts: dict[str, tuple[bool, bool]] = {}
        for start, end, first_token, end_token in spans:
            surface = self._text[start:end]
            if surface not in verdicts:
                verdicts[surface] = phrase_key(surface) == key, _is_unbroken(surface, phrase)
            same, unbroken = verdicts[surface]
            part = bisect_right(self._part_starts, start)
            if same and end < self._part_starts[part]:
                yield part - 1, first_token, end_token * unbroken

    def _places(self, stems: list[str]) -> np.ndarray:
        """Where words in a row begin as words with these stems do."""
        places = None
        for step, stem in enumerate(stems):
            # Porter's rules rewrite at most a stem's last letter: happi, hope, possibl.
            opening = _one_byte_each(stem[:-1] if stem[-1] in "eil" and stem[1:] else stem)[:8]
            mask, wanted = 256 ** len(opening) - 1, int.from_bytes(opening, "little")
            if places is None:
                openings = self._openings[: max(0, len(self._openings) - len(stems) + 1)]
                places = np.flatnonzero((openings & np.uint64(mask)) == wanted)
            else:
                places = places[(self._openings[places + step] & np.uint64(mask)) == wanted]
        assert places is not None
        return places


def _is_unbroken(surface: str, phrase: str) -> bool:
    """Whether no sentence ends inside. The full stops of "E. coli" and "St. Louis" end none."""
    if PARAGRAPH_END.search(surface):
        return False
    ends = len(_SENTENCE_END.findall(_INITIAL.sub("", surface)))
    return not ends or ends <= len(re.findall(r"[.!?](?!\Z)", _INITIAL.sub("", phrase)))


def _one_byte_each(text: str) -> bytes:
    """ASCII as it is. Other characters become a space, a sign or, in words, a byte above 127."""
    if text.isascii():
        return text.encode()
    points = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    codes = points.astype(np.uint8)
    wide = np.flatnonzero(points > 127)
    distinct, which = np.unique(points[wide], return_inverse=True)
    kinds = [
        point & 127 | 128 if WORD.match(chr(point)) else ord(" " if chr(point).isspace() else "*")
        for point in distinct.tolist()
    ]
    codes[wide] = np.array(kinds, np.uint8)[which]
    return codes.tobytes()
