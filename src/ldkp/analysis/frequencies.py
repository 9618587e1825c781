"""Document frequencies of phrases, kept by hash and counted in bounded memory."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ldkp.analysis.arrays import Ints
from ldkp.analysis.hashes import Hashes
from ldkp.errors import check_format

FORMAT = 1
# What one entry takes while tables are sorted and added up.
_WORKING_BYTES = 64


@dataclass(frozen=True)
class Frequencies:
    """In how many of some documents each phrase occurs."""

    documents: int
    # Ascending.
    hashes: Hashes
    counts: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.hashes)

    def of(self, hashes: Hashes) -> Ints:
        """The number of documents with each of these phrases."""
        if not len(self):
            return np.zeros(len(hashes), np.intp)
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self) - 1)
        return (self.counts[places] * (self.hashes[places] == hashes)).astype(np.intp)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        np.save(folder / "hashes.npy", self.hashes)
        np.save(folder / "counts.npy", self.counts)
        header = {"format": FORMAT, "documents": self.documents}
        (folder / "frequencies.json").write_text(json.dumps(header))

    @classmethod
    def load(cls, folder: Path) -> "Frequencies":
        """The table, mapped from disk: it opens at once, and processes share it."""
        header = json.loads((folder / "frequencies.json").read_bytes())
        check_format(header["format"], FORMAT, str(folder))
        hashes, counts = (
            np.asarray(np.load(folder / name, mmap_mode="r"))
            for name in ("hashes.npy", "counts.npy")
        )
        return cls(header["documents"], hashes, counts)


def count(documents: Iterable[Hashes]) -> Frequencies:
    """The table of one shard's documents, each given as its phrases' distinct hashes."""
    phrases = list(documents)
    hashes, counts = np.unique(np.concatenate(phrases), return_counts=True)
    return Frequencies(len(phrases), hashes, counts.astype(np.uint32))


def merge(folders: Sequence[Path], most: int, memory_gb: float) -> tuple[Frequencies, int]:
    """The sum of saved tables, and the number of phrases that it leaves out.

    The rarest phrases go, a whole count at a time, until at most `most` remain. The counts of
    those that remain are exact. Beside the result, this holds about `memory_gb`.
    """
    sizes = [(table.documents, len(table)) for table in map(Frequencies.load, folders)]
    documents, entries = map(sum, zip(*sizes, strict=True))
    hashes, counts = np.zeros(0, np.uint64), np.zeros(0, np.uint32)
    least, distinct = 1, 0
    for more, totals in _ranges(folders, int(entries * _WORKING_BYTES / (memory_gb * 1e9)) + 1):
        distinct += len(more)
        hashes = np.concatenate([hashes, more[totals >= least]])
        counts = np.concatenate([counts, totals[totals >= least]])
        while len(hashes) > most:
            least = int(counts.min()) + 1
            hashes, counts = hashes[counts >= least], counts[counts >= least]
    return Frequencies(documents, hashes, counts), distinct - len(hashes)


def _ranges(folders: Sequence[Path], ranges: int) -> Iterator[tuple[Hashes, NDArray[np.uint32]]]:
    """Hashes are spread evenly, so equal ranges of them hold equal shares of the entries."""
    for low, high in pairwise((part << 64) // ranges for part in range(ranges + 1)):
        hash_pieces, count_pieces = [], []
        # One table is open at a time, however many shards there are.
        for table in map(Frequencies.load, folders):
            start = np.searchsorted(table.hashes, np.uint64(low))
            end = np.searchsorted(table.hashes, np.uint64(high - 1), "right")
            hash_pieces.append(table.hashes[start:end].copy())
            count_pieces.append(table.counts[start:end].copy())
        hashes, ids = np.unique(np.concatenate(hash_pieces), return_inverse=True)
        yield hashes, np.bincount(ids, np.concatenate(count_pieces)).astype(np.uint32)
