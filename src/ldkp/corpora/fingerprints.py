"""Fingerprints that find one paper in two corpora, by its title or by its text.

Text is reduced to its letters and digits, so tokenising and hyphenation change nothing. A passage's
sketch holds the runs of 32 letters with the lowest hashes: a fixed-size random sample, of which a
second copy of the passage contains most.
"""

import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from ldkp.documents import Document
from ldkp.errors import LdkpError, check_format
from ldkp.text.brackets import undo_bracket_codes
from ldkp.text.titles import Numbering, is_short, title_key, title_words

FORMAT = 1
# A text that papers of more titles than this have in common is a template.
MOST_TITLES = 3
_SKETCH = 24
# A passage is looked up by its first few hashes, unless so many share one that it is boilerplate.
_INDEXED, _BOILERPLATE = 8, 32
# An opening stands in for the abstract of a paper that has no such field.
_ABSTRACT, _OPENING, _BODY = range(3)
_NEEDED = np.array([13, 12, 10])
_HEAD_LETTERS, _SEARCHED_LETTERS, _LEAST_BODY = 900, 5000, 1500
# Only hashes below these shares of the range are ever in a sketch, so only they are looked up.
_HEAD_SHARE, _BODY_SHARE = 1 / 6, 1 / 40
_MULTIPLIERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD], np.uint64
)
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """What identifies some papers, in about 220 bytes each. No text can be recovered from it."""

    # For each paper. Zero stands for no usable title.
    titles: np.ndarray
    parts: np.ndarray
    # For each passage.
    sketches: np.ndarray
    kinds: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, documents: Iterable[Document]) -> "Fingerprints":
        remaining = iter(documents)
        marks = ((*_title_marks(paper.title), list(_passages(paper))) for paper in remaining)
        return cls.union(map(cls._of_marks, iter(lambda: list(islice(marks, 4096)), [])))

    @classmethod
    def _of_marks(
        cls, marks: list[tuple[int, int, list[tuple[int, np.ndarray]]]]
    ) -> "Fingerprints":
        passages = [(owner, *passage) for owner, mark in enumerate(marks) for passage in mark[2]]
        return cls(
            np.array([mark[0] for mark in marks], np.uint64),
            np.array([mark[1] for mark in marks], np.uint8),
            np.array([passage[2] for passage in passages], np.uint32).reshape(-1, _SKETCH),
            np.array([passage[1] for passage in passages], np.uint8),
            np.array([passage[0] for passage in passages], np.uint32),
        )

    @classmethod
    def union(cls, many: Iterable["Fingerprints"]) -> "Fingerprints":
        """All their papers, in order."""
        sets = [cls._of_marks([]), *many]
        joined = [np.concatenate([getattr(one, f.name) for one in sets]) for f in fields(cls)]
        firsts = np.cumsum([0, *map(len, sets[:-1])], dtype=np.uint32)
        joined[-1] += np.repeat(firsts, [len(one.owners) for one in sets])
        return cls(*joined)

    def __len__(self) -> int:
        return len(self.titles)

    def save(self, path: str | Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        with Path(path).open("wb") as file:
            np.savez(file, format=FORMAT, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Fingerprints":
        try:
            with np.load(path, allow_pickle=False) as arrays:
                check_format(int(arrays["format"]), FORMAT, str(path))
                return cls(*(arrays[field.name] for field in fields(cls)))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise LdkpError(f"{path} does not hold fingerprints of papers: {error}") from error

    def holds(self, document: Document) -> bool:
        """Whether one of these papers has the document's title, abstract or body."""
        title, part = _title_marks(document.title)
        at = self._sorted_titles.searchsorted(np.uint64(title))
        if title and at < len(self) and self._sorted_titles[at] == title:
            return True
        whole = _letters(document.text)
        abstract = _letters(document.abstract) if len(whole) > _SEARCHED_LETTERS else b""
        start = whole[:_SEARCHED_LETTERS] + abstract[:_SEARCHED_LETTERS]
        hashes = np.union1d(_sample(start, _HEAD_SHARE), _sample(whole, _BODY_SHARE))
        rows = self._rows_with(hashes)
        kinds, parts = self.kinds[rows], self.parts[self.owners[rows]]
        hits = np.isin(self.sketches[rows], hashes).sum(axis=1)
        found = (hits >= _NEEDED[kinds]) & ((kinds == _BODY) | _same_part(parts, part))
        # Openings also hold addresses and licences, so two full texts are judged by their bodies.
        found &= (kinds != _OPENING) | (len(whole) <= _SEARCHED_LETTERS)
        titles = self.titles[self.owners[rows]]
        # Among papers from one template, only a passage that is there in full counts.
        full = found & (hits == _SKETCH)
        tests = found, full, full & (kinds == _BODY)
        return any(0 < len(set(titles[alike])) <= MOST_TITLES for alike in tests)

    def copies(self, best_first: np.ndarray, by_title: bool = False) -> np.ndarray:
        """For each paper, the position of its best copy, which is its own if it has no better.

        Copies share a text, or `by_title` a title, directly or through other copies.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        pairs = self.same_texts().astype(np.intp)
        if by_title:
            _, first, title = np.unique(self.titles, return_index=True, return_inverse=True)
            titled = np.flatnonzero(self.titles)
            pairs = np.concatenate([pairs, np.column_stack([titled, first[title[titled]]])])
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(self), len(self)))
        _, works = connected_components(links, directed=False)
        return best_first[np.unique(works[best_first], return_index=True)[1]][works]

    def same_texts(self) -> np.ndarray:
        """Pairs of positions of those papers here that share their abstract or their body."""
        hashes, rows = self._index >> np.uint64(32), self._index.astype(np.uint32)
        repeated = np.flatnonzero(hashes[1:] == hashes[:-1])
        run = hashes.searchsorted(hashes[repeated])
        rare = hashes.searchsorted(hashes[repeated], "right") - run <= _BOILERPLATE
        # Each passage is compared with the one before it, and with the first, that has its hash.
        earlier = rows[np.concatenate([repeated[rare], run[rare]])]
        pairs = np.unique(np.column_stack([earlier, np.tile(rows[repeated[rare] + 1], 2)]), axis=0)
        same = [pairs[:0]]
        for batch in np.array_split(pairs, len(pairs) // 50_000 + 1):
            both = np.sort(self.sketches[batch].reshape(-1, 2 * _SKETCH))
            kinds, parts = self.kinds[batch], self.parts[self.owners[batch]]
            alike = (both[:, 1:] == both[:, :-1]).sum(axis=1) >= _NEEDED[_ABSTRACT]
            alike &= (kinds != _OPENING).all(axis=1)
            same.append(batch[alike & ((kinds == _BODY).all(axis=1) | _same_part(*parts.T))])
        owners = self.owners[np.concatenate(same)]
        return owners[owners[:, 0] != owners[:, 1]]

    @cached_property
    def _sorted_titles(self) -> np.ndarray:
        return np.sort(self.titles)

    @cached_property
    def _index(self) -> np.ndarray:
        """Sorted numbers with a hash in the upper half and its passage's row in the lower."""
        index = self.sketches[:, :_INDEXED].astype(np.uint64)
        index <<= np.uint64(32)
        index |= np.arange(len(index), dtype=np.uint64)[:, None]
        index = index.ravel()
        index.sort()
        return index

    def _rows_with(self, hashes: np.ndarray) -> np.ndarray:
        lowest = hashes.astype(np.uint64) << np.uint64(32)
        starts = self._index.searchsorted(lowest)
        sizes = self._index.searchsorted(lowest | np.uint64(2**32 - 1), "right") - starts
        sizes[sizes > _BOILERPLATE] = 0
        places = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        return np.unique(self._index[places].astype(np.uint32))


def _same_part(one: np.ndarray, other: np.ndarray | int) -> np.ndarray:
    """The parts of a series often share most of an abstract."""
    return (one == other) | (one == 0) | (other == 0)


def _title_marks(title: str) -> tuple[int, int]:
    words = title_words(title)
    key = words.replace(" ", "").encode()
    telling = not is_short(title) and len(key) >= 16
    part = min(Numbering.of(words).part, 255) if words else 0
    return xxh3_64_intdigest(key) if telling else 0, part


def _passages(document: Document) -> Iterator[tuple[int, np.ndarray]]:
    body = _letters(" ".join(section.text for section in document.sections))
    passages = [(_ABSTRACT, _letters(document.abstract)[:_HEAD_LETTERS], _HEAD_SHARE)]
    if len(body) >= _LEAST_BODY:
        passages.append((_BODY, body, _BODY_SHARE))
    if not document.abstract and len(body) <= 2 * _LEAST_BODY:
        passages.append((_ABSTRACT, body[:_HEAD_LETTERS], _HEAD_SHARE))
    elif not document.abstract:
        passages += [(_OPENING, body[at : at + 700], _HEAD_SHARE) for at in range(0, 1001, 250)]
    for kind, letters, share in passages:
        if len(sample := _sample(letters, share)) >= _SKETCH:
            yield kind, sample[:_SKETCH]


def _letters(text: str) -> bytes:
    text = undo_bracket_codes(text)
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore")
    if 2 * len(plain) < len(text):
        return title_key(text).encode()
    return plain.translate(None, _NOT_ALPHANUMERIC).lower()


def _sample(letters: bytes, share: float) -> np.ndarray:
    """The distinct runs whose hashes are in the lowest `share`, lowest first, in 32 bits each."""
    runs = len(letters) - 31
    if runs <= 0:
        return np.empty(0, np.uint32)
    eights = np.ndarray(runs + 24, "<u8", letters, strides=(1,)).copy()
    eights ^= eights >> np.uint64(29)
    hashes = eights[:runs] * _MULTIPLIERS[0]
    for step in (1, 2, 3):
        hashes += eights[8 * step : 8 * step + runs] * _MULTIPLIERS[step]
    lowest = np.unique(hashes[hashes < np.uint64(share * 2**64)])
    return (lowest >> np.uint64(16)).astype(np.uint32)
