"""A stream of papers through the encoder, in batches that hold windows of many of them.

Only windows of one shape share a batch, so a paper's numbers do not depend on its neighbours.
"""

import gc
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ldkp.documents import Document
from ldkp.methods.neural.inference import Inference
from ldkp.methods.neural.memory import lacks_memory, memory_advice
from ldkp.methods.neural.spans import Tagging
from ldkp.methods.neural.subwords import Subwords
from ldkp.methods.neural.token_classifier import Shape
from ldkp.methods.neural.windows import TAGS, UNLABELLED, Row, Windowing

T = TypeVar("T")
# A document, and how many of its windows are read. None is all.
Reading = tuple[Document, int | None]

# Papers are read ahead, in search of windows of one shape, up to the size of so many batches.
_BATCHES_AHEAD = 32
# A paper counts as this many sub-words at least, and as one for so many characters.
_LEAST_SIZE = _CHARACTERS = 32


@dataclass(eq=False)
class _Paper(Generic[T]):
    document: Document
    size: int
    # For each sub-word that is read, whether it stands for a word, and its probabilities.
    labelled: np.ndarray
    probabilities: np.ndarray
    unanswered: int
    # Empty until the paper is finished or has failed.
    outcome: tuple[T | Exception, ...] = ()


class _Window(NamedTuple):
    paper: _Paper
    row: Row


class Pipeline(Generic[T]):
    """For each reading in order, what `finish` makes of its tagging, or the error that it met."""

    def __init__(
        self,
        inference: Inference,
        subwords: Subwords,
        windowing: Windowing,
        readings: Iterable[Reading],
        finish: Callable[[Tagging], T],
    ) -> None:
        self._inference, self._subwords, self._windowing = inference, subwords, windowing
        self._readings, self._finish = iter(readings), finish
        self._unreadable: Exception | None = None
        self._papers: deque[_Paper[T]] = deque()
        self._held = 0
        # Each shape's windows, in the order of their papers.
        self._waiting: dict[Shape, deque[_Window]] = defaultdict(deque)
        self._tagged: list[_Paper[T]] = []

    def __iter__(self) -> Iterator[T | Exception]:
        self._read_ahead()
        while self._papers:
            shape, windows = self._next_batch()
            answer = self._inference.start([each.row for each in windows], shape) if shape else None
            # The device now works on that batch.
            yield from self._finished()
            self._read_ahead()
            if shape and answer:
                self._collect(shape, windows, answer)
        if self._unreadable:
            raise self._unreadable

    def _read_ahead(self) -> None:
        """Until a batch is full."""
        limit = _BATCHES_AHEAD * self._inference.budget.tokens
        while not (self._unreadable or self._full_shape()) and self._held <= limit:
            try:
                reading = next(self._readings, None)
            except Exception as error:
                # The papers before it are answered first.
                self._unreadable = error
                return
            if reading is None:
                return
            self._admit(*reading)

    def _admit(self, document: Document, windows: int | None) -> None:
        paper: _Paper[T] = _Paper(document, _LEAST_SIZE, np.empty(0), np.empty(0), 0)
        try:
            tokens = self._subwords.tokens(document)
            rows = self._windowing.rows(tokens, windows)
        except Exception as error:
            paper.outcome = (error,)
        else:
            read = int(rows[-1].places.max()) + 1 if rows else 0
            size = max(read, len(document.text) // _CHARACTERS, _LEAST_SIZE)
            probabilities = np.zeros((read, len(TAGS)), np.float32)
            labelled = tokens.labels[:read] != UNLABELLED
            paper = _Paper(document, size, labelled, probabilities, len(rows))
            for row in rows:
                self._waiting[self._inference.shape(row)].append(_Window(paper, row))
            if not rows:
                self._tagged.append(paper)
        self._papers.append(paper)
        self._held += paper.size

    def _full_shape(self) -> Shape | None:
        rows = self._inference.budget.rows
        full = (shape for shape, own in self._waiting.items() if len(own) >= rows(shape.length))
        return next(full, None)

    def _next_batch(self) -> tuple[Shape | None, list[_Window]]:
        """A full one, or else one that the oldest paper waits for."""
        oldest = next((paper for paper in self._papers if paper.unanswered), None)
        awaited = (shape for shape, own in self._waiting.items() if own and own[0].paper is oldest)
        if not (shape := self._full_shape() or next(awaited, None)):
            return None, []
        waiting, rows = self._waiting[shape], self._inference.budget.rows(shape.length)
        return shape, [waiting.popleft() for _ in range(min(rows, len(waiting)))]

    def _collect(
        self, shape: Shape, windows: list[_Window], answer: Callable[[], np.ndarray]
    ) -> None:
        try:
            probabilities = answer()
        except Exception as error:
            if len(windows) == 1:
                self._blame(windows[0].paper, error)
                return
            # The traceback holds the failed pass's tensors.
            overfull = lacks_memory(error.with_traceback(None))
        else:
            for (paper, row), own in zip(windows, probabilities, strict=True):
                answered = np.flatnonzero(row.places >= 0)
                paper.probabilities[row.places[answered]] = own[answered]
                paper.unanswered -= 1
                if not (paper.unanswered or paper.outcome):
                    self._tagged.append(paper)
            return
        if overfull:
            self._inference.budget.halve(len(windows) * shape.length)
            self._waiting[shape].extendleft(reversed(windows))
            gc.collect()
            return
        # Alone, each window shows whether the fault is its own.
        for window in windows:
            self._collect(shape, [window], self._inference.start([window.row], shape))

    def _blame(self, paper: _Paper[T], error: Exception) -> None:
        if lacks_memory(error):
            with memory_advice():
                raise error
        paper.unanswered -= 1
        paper.outcome = (error,)

    def _finished(self) -> Iterator[T | Exception]:
        for paper in self._tagged:
            try:
                tagging = Tagging.of(paper.document, paper.probabilities[paper.labelled])
                paper.outcome = (self._finish(tagging),)
            except Exception as error:
                paper.outcome = (error,)
        self._tagged.clear()
        while self._papers and self._papers[0].outcome and not self._papers[0].unanswered:
            paper = self._papers.popleft()
            self._held -= paper.size
            yield from paper.outcome
