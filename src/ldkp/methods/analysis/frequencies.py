"""Document frequencies of phrases, kept by hash and counted in bounded memory."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ldkp.errors import check_format
from ldkp.methods.analysis.arrays import Ints
from ldkp.methods.hashes import Hashes

FORMAT = 1
# How many times its own size a table takes while it is sorted and added up.
_COPIES = 5


@dataclass(frozen=True)
class Frequencies:
    """In how many of some documents each phrase occurs."""

    documents: int
    # Ascending.
    hashes: Hashes
    # One count for each hash, or a row of counts whose first says how common the phrase is.
    counts: NDArray[np.uint32]
    # Rarer phrases were left out.
    least: int = 1

    def __len__(self) -> int:
        return len(self.hashes)

    def of(self, hashes: Hashes) -> Ints:
        """The counts of these phrases, which are zero for an unknown one."""
        if not len(self):
            return np.zeros((len(hashes), *self.counts.shape[1:]), np.intp)
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self) - 1)
        return (self.counts[places].T * (self.hashes[places] == hashes)).T.astype(np.intp)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        np.save(folder / "hashes.npy", self.hashes)
        np.save(folder / "counts.npy", self.counts)
        header = {"format": FORMAT, "documents": self.documents, "least": self.least}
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
        return cls(header["documents"], hashes, counts, header["least"])


def count(documents: Iterable[Hashes]) -> Frequencies:
    """The table of one shard's documents, each given as its phrases' distinct hashes."""
    phrases = list(documents)
    hashes, counts = np.unique(np.concatenate(phrases), return_counts=True)
    return Frequencies(len(phrases), hashes, counts.astype(np.uint32))


def summed(documents: int, hashes: Hashes, counts: NDArray[np.uint32]) -> Frequencies:
    """The table in which the counts of equal hashes are added up."""
    order = np.argsort(hashes)
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(len(hashes) > 0, hashes[1:] != hashes[:-1]))
    totals = np.add.reduceat(counts[order], starts, dtype=np.uint32)
    return Frequencies(documents, hashes[starts], totals)


def merge(
    folders: Sequence[Path], most: int, memory_gb: float, least: int = 1
) -> tuple[Frequencies, int]:
    """The sum of saved tables, and the number of phrases that it leaves out.

    `least` rises until at most `most` phrases remain, and their counts are exact. Beside the
    result, this holds about `memory_gb`.
    """
    sizes = [
        (table.documents, table.hashes.nbytes + table.counts.nbytes)
        for table in map(Frequencies.load, folders)
    ]
    documents, size = map(sum, zip(*sizes, strict=True))
    kept: list[Frequencies] = []
    distinct = 0
    for piece in _ranges(folders, int(size * _COPIES / (memory_gb * 1e9)) + 1):
        distinct += len(piece)
        kept.append(_common(piece, least))
        while sum(map(len, kept)) > most:
            least += 1
            kept = [_common(earlier, least) for earlier in kept]
    return Frequencies(documents, *joined(kept), least), distinct - sum(map(len, kept))


def _common(table: Frequencies, least: int) -> Frequencies:
    common = (table.counts if table.counts.ndim == 1 else table.counts[:, 0]) >= least
    return Frequencies(table.documents, table.hashes[common], table.counts[common], least)


def joined(tables: Sequence[Frequencies]) -> tuple[Hashes, NDArray[np.uint32]]:
    hashes = np.concatenate([table.hashes for table in tables])
    return hashes, np.concatenate([table.counts for table in tables])


def _ranges(folders: Sequence[Path], ranges: int) -> Iterator[Frequencies]:
    """Hashes are spread evenly, so equal ranges of them hold equal shares of the entries."""
    for low, high in pairwise((part << 64) // ranges for part in range(ranges + 1)):
        yield summed(0, *joined([_between(folder, low, high) for folder in folders]))


def _between(folder: Path, low: int, high: int) -> Frequencies:
    table = Frequencies.load(folder)
    start = np.searchsorted(table.hashes, np.uint64(low))
    end = np.searchsorted(table.hashes, np.uint64(high - 1), "right")
    # Copies, so that one table is open at a time however many shards there are.
    return Frequencies(0, table.hashes[start:end].copy(), table.counts[start:end].copy())
