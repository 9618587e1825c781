"""Tokenised training papers on disk, mapped into memory so that none is held there."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ldkp.methods.neural.windows import Tokens

# Each mapping holds a file descriptor, and a process may have as few as 256.
_OPEN_SHARDS = 64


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
    """The papers of some shards, by number. Only their lengths are in memory."""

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
