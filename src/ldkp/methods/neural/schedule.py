"""Tokenised training papers on disk, and the order in which training reads their windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ldkp.methods.neural.windows import Row, Tokens, Windowing

# Each mapping holds a file descriptor, and a process may have as few as 256.
_OPEN_SHARDS = 64
# Windows that are not drawn are listed for only so many papers at a time.
_PAPERS_AT_ONCE = 128


def write_tokens(folder: Path, papers: Iterable[Tokens], vocabulary_size: int) -> None:
    """Write one shard, at three bytes a sub-word for most vocabularies."""
    record = np.dtype([("id", np.min_scalar_type(vocabulary_size)), ("label", np.int8)])
    parts, index = [np.empty(0, record)], []
    for paper in papers:
        parts.append(np.rec.fromarrays([paper.ids, paper.labels], dtype=record))
        index.append((len(paper.ids), paper.title))
    np.save(folder / "tokens.npy", np.concatenate(parts, dtype=record))
    np.save(folder / "papers.npy", np.array(index, np.int64).reshape(-1, 2))


class TokenCache:
    """The papers of some shards, by number. They are mapped: only their lengths are in memory."""

    def __init__(self, folders: Sequence[Path]) -> None:
        indexes = [np.load(folder / "papers.npy") for folder in folders]
        self.lengths, self.titles = np.concatenate(indexes).T
        self._ends = np.concatenate([index[:, 0].cumsum() for index in indexes])
        self._shards = np.repeat(np.arange(len(folders)), [len(index) for index in indexes])
        self._open = lru_cache(_OPEN_SHARDS)(
            lambda shard: np.load(folders[shard] / "tokens.npy", mmap_mode="r")
        )

    def __getitem__(self, paper: int) -> Tokens:
        end = self._ends[paper]
        records = self._open(self._shards[paper])[end - self.lengths[paper] : end]
        return Tokens(records["id"], records["label"], int(self.titles[paper]))


@dataclass(frozen=True)
class Schedule:
    """Which windows each step trains on: a function of the seed, so resuming is exact."""

    cache: TokenCache
    windowing: Windowing
    epochs: int
    step_tokens: int
    tokens_per_paper: int | None
    seed: int
    first_only: bool = False

    def __len__(self) -> int:
        return sum(len(self._epoch(epoch)) for epoch in range(self.epochs))

    def steps(self, start: int, stop: int) -> Iterator[list[Row]]:
        steps = chain.from_iterable(map(self._epoch, range(self.epochs)))
        for step in islice(steps, start, stop):
            yield [self.windowing.row(self.cache[paper], number) for paper, number in step.tolist()]

    def _epoch(self, epoch: int) -> list[np.ndarray]:
        """For each step, pairs of a paper and the number of one of its windows."""
        random = np.random.default_rng([self.seed, epoch])
        counts = self.windowing.count(self.cache.lengths, self.cache.titles)
        counts = np.minimum(counts, 1) if self.first_only else counts
        windows = np.concatenate(
            [
                self._draw(counts[first : first + _PAPERS_AT_ONCE], random) + np.array([first, 0])
                for first in range(0, len(counts), _PAPERS_AT_ONCE)
            ]
        )
        windows = windows[random.permutation(len(windows))]
        papers, numbers = windows.T
        sizes = self.windowing.lengths(
            self.cache.lengths[papers], self.cache.titles[papers], numbers
        )
        steps = (sizes.cumsum() - 1) // self.step_tokens
        return np.split(windows, np.flatnonzero(np.diff(steps)) + 1) if len(windows) else []

    def _draw(self, counts: np.ndarray, random: "np.random.Generator") -> np.ndarray:
        """Of papers with so many windows: each one's first, and others within the budget."""
        papers = np.repeat(np.arange(len(counts)), counts)
        numbers = np.arange(len(papers)) - (counts.cumsum() - counts)[papers]
        windows = np.stack([papers, numbers], axis=1)
        if not self.tokens_per_paper:
            return windows
        # Keyphrases thin out after the opening, so the n-th later window has weight 1/n.
        weights = (numbers > 0) / np.maximum(numbers, 1)
        shares = weights / np.maximum(np.bincount(papers, weights), 1)[papers]
        later = self.tokens_per_paper / self.windowing.size - 1
        drawn = random.random(len(papers)) < later * shares
        return windows[(numbers == 0) | drawn | (later >= counts[papers] - 1)]
