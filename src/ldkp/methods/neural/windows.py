"""Cutting a paper's sub-words into the windows that an encoder reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

TAGS = "OBI"
# The label of sub-words that stand for no word, and of the title where it is only context.
UNLABELLED = -100
# A longer title is still read in full, but only this much of it is repeated as context.
TITLE_TOKENS = 64


@dataclass(frozen=True)
class Tokens:
    """A paper as sub-words. One sub-word of each word has a label."""

    ids: np.ndarray
    labels: np.ndarray
    # How many of the first sub-words are the title.
    title: int


@dataclass(frozen=True)
class Row:
    """One window, as the encoder takes it."""

    ids: np.ndarray
    labels: np.ndarray
    # How many of the first sub-words have global attention.
    global_tokens: int
    # For each sub-word its place in the paper, or -1 if this window does not answer for it.
    places: np.ndarray


@dataclass(frozen=True)
class Windowing:
    """A window is `first, title, separator, a stretch of the paper, separator`.

    Neighbours overlap, and each answers for the half of the overlap nearer its own middle. So
    every sub-word is tagged once, and a phrase on an edge is read off the joined tags.
    """

    size: int
    overlap: float
    title_context: bool
    first_id: int
    separator_id: int

    def count(self, lengths: np.ndarray, titles: np.ndarray) -> np.ndarray:
        """The number of windows of each paper."""
        context, room, stride = self._measures(titles)
        return (lengths > 0) * (1 + np.maximum(0, -((context + room - lengths) // stride)))

    def lengths(self, lengths: np.ndarray, titles: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The length of one window of each paper."""
        context, room, stride = self._measures(titles)
        return self.size - np.maximum(0, context + numbers * stride + room - lengths)

    def rows(self, tokens: Tokens, limit: int | None = None) -> list[Row]:
        count = int(self.count(np.array(len(tokens.ids)), np.array(tokens.title)))
        count = min(count, limit or count)
        return [self.row(tokens, number, last=number == count - 1) for number in range(count)]

    def row(self, tokens: Tokens, number: int, last: bool = True) -> Row:
        context, room, stride = map(int, self._measures(np.array(tokens.title)))
        start = context + number * stride
        stretch = np.arange(start, min(start + room, len(tokens.ids)))
        head = [-1, *range(context), -1] if self.title_context else [-1]
        places = np.concatenate([head, stretch, [-1]])
        ids = np.where(places < 0, self.separator_id, tokens.ids[places].astype(np.int64))
        ids[0] = self.first_id
        if number:
            places[: len(head)] = -1
        labels = np.where(places < 0, UNLABELLED, tokens.labels[places])
        middle = len(head) + (room - stride) // 2
        if number:
            places[:middle] = -1
        if not last:
            places[middle + stride :] = -1
        return Row(ids, labels, 1 + context if self.title_context else 0, places)

    def _measures(self, titles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The title's share of a window, the room left, and the step to the next window."""
        context = np.minimum(titles, min(TITLE_TOKENS, self.size // 4)) * self.title_context
        room = self.size - 2 - self.title_context - context
        return context, room, room - int(self.size * self.overlap)


def batches(rows: Sequence[Row], budget: int) -> Iterator[list[Row]]:
    """Rows of like length together, within `budget` sub-words with padding, or else alone."""
    waiting = sorted(rows, key=lambda row: -len(row.ids))
    start = 0
    while start < len(waiting):
        size = max(1, budget // len(waiting[start].ids))
        yield waiting[start : start + size]
        start += size
