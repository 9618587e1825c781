"""A text as HTML, with the occurrences of phrases marked."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from ldkp.documents import PART_SEPARATOR
from ldkp.methods.analysis.occurrences import is_occurrence
from ldkp.text.words import WORD, phrase_key


class Occurrence(NamedTuple):
    start: int
    end: int
    key: str


class Mark(NamedTuple):
    start: int
    end: int
    # Its CSS class.
    style: str


class WordedText:
    """A text that is stemmed once, however often it is searched. Offsets refer to `text`."""

    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text)
        self._words = list(WORD.finditer(self.text))
        written = [word[0] for word in self._words]
        stems = {word: phrase_key(word) for word in set(written)}
        self._stems = [stems[word] for word in written]

    def find(self, keys: Collection[str], phrases: Iterable[str] = ()) -> Iterator[Occurrence]:
        """Every occurrence of each `phrase_key`, by its start, and then the longer first.

        `phrases` are the wordings of the keys, which tell a term from a stop word with its stem.
        """
        wordings: dict[str, list[str]] = {}
        for phrase in phrases:
            wordings.setdefault(phrase_key(phrase), []).append(phrase)
        by_first: dict[str, list[list[str]]] = {}
        for stems in sorted((key.split() for key in keys if key), key=len, reverse=True):
            by_first.setdefault(stems[0], []).append(stems)
        for first, stem in enumerate(self._stems):
            for stems in by_first.get(stem, ()):
                if self._stems[first : first + len(stems)] == stems:
                    start = self._words[first].start()
                    end = self._words[first + len(stems) - 1].end()
                    key, found = " ".join(stems), self.text[start:end]
                    fits = (is_occurrence(found, phrase) for phrase in wordings.get(key, [found]))
                    if PART_SEPARATOR not in found and any(fits):
                        yield Occurrence(start, end, key)

    def marked(self, marks: Sequence[Mark], start: int, end: int) -> str:
        """Some of the text, escaped. Where marks overlap, a `<mark>` has all their classes."""
        opened: dict[int, list[Mark]] = {}
        edges = {start, end}
        for mark in marks:
            if mark.start < end and start < mark.end:
                opened.setdefault(max(mark.start, start), []).append(mark)
                edges.add(min(mark.end, end))
        pieces, over = [], list[Mark]()
        for left, right in pairwise(sorted(edges.union(opened))):
            over = [mark for mark in over if mark.end > left] + opened.get(left, [])
            piece, styles = escape(self.text[left:right]), sorted({mark.style for mark in over})
            pieces.append(f'<mark class="{" ".join(styles)}">{piece}</mark>' if over else piece)
        return "".join(pieces)


def highlight(text: str, classes: Mapping[str, str], phrases: Iterable[str] = ()) -> str:
    """Escaped `text` with a `<mark>` around each occurrence of a phrase.

    `classes` maps a `phrase_key` to the CSS class of its marks. Where phrases overlap, the one
    that starts first wins, and then the longer. Show the result with `white-space: pre-wrap`.
    """
    worded, marks = WordedText(text), list[Mark]()
    for start, end, key in worded.find(classes, phrases):
        if not marks or marks[-1].end <= start:
            marks.append(Mark(start, end, classes[key]))
    return worded.marked(marks, 0, len(worded.text))
