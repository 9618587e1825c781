"""Counts by phrase hash, summed exactly over any number of shards in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ldkp.analysis.hashes import Hashes

ROWS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Some counts for each key. The first count decides whether a row is worth keeping."""

    # Distinct, and sorted.
    keys: Hashes
    counts: np.ndarray
    # Rows with a first count below this were dropped.
    floor: int = 1
    # One paper's share, which `lookup` leaves out.
    withheld: "Tally | None" = None

    @classmethod
    def of(cls, keys: Hashes, counts: np.ndarray) -> "Tally":
        """The sums of the rows that have the same key."""
        order = np.argsort(keys)
        ordered = keys[order]
        starts = np.flatnonzero(np.append(len(keys) > 0, ordered[1:] != ordered[:-1]))
        return cls(ordered[starts], np.add.reduceat(counts[order], starts, dtype=np.uint32))

    @classmethod
    def total(cls, tallies: Sequence["Tally"]) -> "Tally":
        keys = np.concatenate([tally.keys for tally in tallies])
        return cls.of(keys, np.concatenate([tally.counts for tally in tallies]))

    def without(self, share: "Tally") -> "Tally":
        return replace(self, withheld=share)

    def lookup(self, keys: Hashes) -> np.ndarray:
        """The counts of each key, one kind of count to a row, and zeros for unknown keys."""
        if not len(self.keys):
            return np.zeros((self.counts.shape[1], len(keys)))
        rows = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        counts = self.counts[rows].T * (self.keys[rows] == keys).astype(float)
        if self.withheld:
            counts -= self.withheld.lookup(keys)
            # Or the mere presence of a row would tell that the withheld paper counted towards it.
            counts[:, counts[0] < self.floor] = 0
        return counts

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name in ("keys", "counts", "floor"):
            np.save(folder / name, getattr(self, name))

    @classmethod
    def load(cls, folder: Path) -> "Tally":
        keys, counts = (
            np.asarray(np.load(folder / name, mmap_mode="r")) for name in ("keys.npy", "counts.npy")
        )
        return cls(keys, counts, int(np.load(folder / "floor.npy")))


def merge(folders: Sequence[Path], floor: int, capacity: int) -> Tally:
    """The sum of saved tallies. The floor rises until about `capacity` rows are left at most."""
    pieces = 1 + sum(len(Tally.load(folder).keys) for folder in folders) // ROWS_AT_ONCE
    kept = []
    for piece in range(pieces):
        lowest, highest = (piece << 64) // pieces, ((piece + 1) << 64) // pieces - 1
        total = Tally.total([_between(Tally.load(folder), lowest, highest) for folder in folders])
        room = max(1, capacity // pieces)
        # Hashes are spread evenly, so the first piece speaks for all.
        if piece == 0 and len(total.keys) > room:
            floor = max(floor, 1 + int(np.sort(total.counts[:, 0])[-room - 1]))
        common = total.counts[:, 0] >= floor
        kept.append(Tally(total.keys[common], total.counts[common]))
    return replace(Tally.total(kept), floor=floor)


def _between(tally: Tally, lowest: int, highest: int) -> Tally:
    start = tally.keys.searchsorted(np.uint64(lowest))
    end = tally.keys.searchsorted(np.uint64(highest), side="right")
    # Copies, so that the file is closed again.
    return Tally(tally.keys[start:end].copy(), tally.counts[start:end].copy())
