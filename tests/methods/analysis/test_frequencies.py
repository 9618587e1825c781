import json
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from ldkp.errors import LdkpError
from ldkp.methods.analysis.frequencies import Frequencies, count, merge, summed


def shards(folder, number, phrases):
    """Saved tables of ten documents each, and the true counts."""
    random = np.random.default_rng(0)
    universe = random.integers(0, 2**64, phrases * 20, np.uint64)
    universe[:2] = 0, 2**64 - 1
    truth = Counter()
    for shard in range(number):
        picks = random.zipf(1.1, (10, phrases)) % len(universe)
        documents = [np.unique(universe[pick]) for pick in picks]
        truth.update(np.concatenate(documents).tolist())
        count(documents).save(folder / str(shard))
    return [folder / str(shard) for shard in range(number)], truth


@pytest.mark.parametrize("memory_gb", [1, 1e-5])
@pytest.mark.parametrize("most", [10**6, 300])
def test_merging_is_exact_in_any_memory(tmp_path, memory_gb, most):
    folders, truth = shards(tmp_path, 5, 100)
    table, dropped = merge(folders, most, memory_gb)
    kept = {phrase: n for phrase, n in sorted(truth.items()) if n >= table.least}
    assert list(zip(table.hashes.tolist(), table.counts.tolist(), strict=True)) == [*kept.items()]
    assert (table.documents, dropped) == (50, len(truth) - len(kept))
    assert len(kept) <= most
    assert table.least == 1 or sum(n >= table.least - 1 for n in truth.values()) > most


def test_merging_keeps_to_its_memory(tmp_path):
    folders, _ = shards(tmp_path, 20, 2000)

    def peak(memory_gb):
        tracemalloc.start()
        merge(folders, 1000, memory_gb)
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    assert peak(0.001) < 1.2e6 < peak(1) / 3


def test_rows_of_counts_and_unknown_phrases():
    rows = np.array([[1, 0], [1, 1], [1, 1]], np.uint32)
    table = summed(3, np.array([7, 5, 7], np.uint64), rows)
    assert table.of(np.array([9, 7, 1], np.uint64)).tolist() == [[0, 0], [2, 1], [0, 0]]
    assert count([np.zeros(0, np.uint64)]).of(np.array([1], np.uint64)).tolist() == [0]


def test_a_later_format_is_refused(tmp_path):
    count([np.ones(1, np.uint64)]).save(tmp_path)
    (tmp_path / "frequencies.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(LdkpError, match="format version 99"):
        Frequencies.load(tmp_path)
