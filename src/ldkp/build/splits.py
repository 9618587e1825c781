"""Which split each paper goes to, and the stages that sort tagged shards into splits."""

import json
import math
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_intdigest

from ldkp.build.matching.resolution import repeats
from ldkp.build.shards import ROWS
from ldkp.build.tables import PAPERS, open_writer, read_batches
from ldkp.build.tagged import COLUMNS, SUMMARIES, read_tagged
from ldkp.corpora.fingerprints import MOST_TITLES, Fingerprints
from ldkp.corpora.overlap import FINGERPRINTS
from ldkp.errors import LdkpError
from ldkp.stages import Counts, Output

# Each paper is stored once: the medium size is the first two files, and the large the first three.
FILES = ("train-small", "train-medium", "train-large", "validation", "test")
PLACES, _EXCLUDED = "places.npy", "excluded.json"
SMALL, MEDIUM, LARGE, VALIDATION, TEST = range(5)
_DROPPED, _UNNAMED = -2, -1
_NAMED = {None: _UNNAMED, "train": LARGE, "validation": VALIDATION, "test": TEST}
# By default: the share of the papers, and the paper's own size as the upper bound.
_DEFAULTS = {
    "small": (0.25, 20_000),
    "medium": (0.55, 50_000),
    "validation": (0.1, 10_000),
    "test": (0.1, 10_000),
}


def write_excluded(folder: Path, shard: Output, others: list[Output]) -> Counts:
    known = Fingerprints.union(Fingerprints.load(other.path(FINGERPRINTS)) for other in others)
    held = [known.holds(document) for document in read_tagged(shard)]
    (folder / _EXCLUDED).write_text(json.dumps(held))
    return {"rows_in": len(held), "overlapping": sum(held)}


def read_summaries(shards: list[Output]) -> pa.Table:
    return pa.concat_tables(pq.ParquetFile(shard.path(SUMMARIES)).read() for shard in shards)


def write_places(
    folder: Path,
    shards: list[Output],
    excluded: list[Output],
    sizes: dict[str, int | None],
    seed: int,
) -> Counts:
    """For each paper of the shards, in order: its place in `FILES`, or a negative number."""
    papers = read_summaries(shards)
    ids = papers["id"].to_pylist()
    places = np.array([_NAMED[split] for split in papers["split"].to_pylist()], np.int8)
    prints = Fingerprints.union(Fingerprints.load(shard.path(FINGERPRINTS)) for shard in shards)
    # Drawn by id, the splits do not depend on the order of the files.
    draws = np.array([xxh3_64_intdigest(id.encode(), seed) for id in ids], np.uint64)
    counts = Counter(rows_in=len(ids))
    counts["dropped/repeated_paper"] = _drop_copies(places, prints, draws)
    order = np.argsort(draws, kind="stable")
    places[places == _UNNAMED] = LARGE
    counts["dropped/title_in_other_split"] = _drop_shared_titles(places, prints.titles)
    # Papers that share a title are drawn last, since holding one out would cost the others.
    sharing = repeats(prints.titles) & (prints.titles != 0)
    _draw_missing(places, np.lexsort((draws, sharing)), sizes)
    counts["dropped/title_in_other_split"] += _drop_shared_titles(places, prints.titles)
    held = [flag for output in excluded for flag in json.loads(output.path(_EXCLUDED).read_bytes())]
    if held:
        cleared = np.array(held) & (places == LARGE)
        places[cleared], counts["dropped/excluded"] = _DROPPED, int(cleared.sum())
    for place, name in ((LARGE, "training"), (VALIDATION, "validation")):
        if place not in places:
            raise LdkpError(f"no {name} paper is left once overlapping papers are dropped")
    train = order[places[order] == LARGE]
    small = _size("small", sizes, len(train))
    medium = _size("medium", sizes, len(train))
    places[train[:medium]] = MEDIUM
    places[train[: small if sizes["small"] else min(small, medium)]] = SMALL
    np.save(folder / PLACES, places)
    counts["rows_out"] = int((places >= 0).sum())
    return +counts


def write_packed(folder: Path, shard: Output, places: str) -> Counts:
    """Sort a shard's papers into `FILES`. `places` has a digit for each, or a dash to drop it."""
    digits, done = np.array(list(places)), 0
    waiting: dict[str, list[pa.RecordBatch]] = {digit: [] for digit in sorted(set(places) - {"-"})}
    with ExitStack() as stack:
        writers = {}
        for digit in waiting:
            path = folder / f"{FILES[int(digit)]}.parquet"
            writers[digit] = stack.enter_context(open_writer(path, COLUMNS, tokens=True))
        for batch in read_batches(shard.path(ROWS)):
            here, done = digits[done : done + len(batch)], done + len(batch)
            for digit, batches in waiting.items():
                batches.append(batch.filter(here == digit))
                rows = sum(map(len, batches))
                if rows >= PAPERS or (rows and done == len(places)):
                    writers[digit].write_table(pa.Table.from_batches(batches).cast(COLUMNS))
                    batches.clear()
    return {"rows_in": len(places), "rows_out": len(places) - places.count("-")}


def _size(name: str, sizes: dict[str, int | None], papers: int) -> int:
    share, most = _DEFAULTS[name]
    return sizes[name] or min(most, math.ceil(share * papers))


def _drop_copies(places: np.ndarray, prints: Fingerprints, draws: np.ndarray) -> int:
    """Of the copies of one text, keep the most held-out one."""
    keepers = prints.copies(np.lexsort((draws, places))[::-1])
    lesser = np.flatnonzero(keepers != np.arange(len(keepers)))
    titles = {keeper: {prints.titles[keeper]} for keeper in keepers[lesser]}
    for paper in lesser:
        titles[keepers[paper]].add(prints.titles[paper])
    dropped = [paper for paper in lesser if len(titles[keepers[paper]]) <= MOST_TITLES]
    places[dropped] = _DROPPED
    return len(dropped)


def _draw_missing(places: np.ndarray, order: np.ndarray, sizes: dict[str, int | None]) -> None:
    """Fill each split that the records do not name."""
    papers = int((places != _DROPPED).sum())
    if papers < 3:
        raise LdkpError(f"only {papers} papers are distinct, and the three splits need one each")
    if LARGE not in places:
        # Records of held-out splits alone: the larger is divided anew.
        places[places == max((VALIDATION, TEST), key=lambda place: (places == place).sum())] = LARGE
    for place, name in ((TEST, "test"), (VALIDATION, "validation")):
        if place in places:
            continue
        pools = [order[places[order] == other] for other in (LARGE, VALIDATION, TEST)]
        spare = 1 + (VALIDATION not in places and place == TEST)
        pool = pools[0] if len(pools[0]) > spare else max(pools, key=len)
        size = _size(name, sizes, papers)
        if sizes[name] and size > len(pool) - spare:
            raise LdkpError(
                f"corpus.{name}={size} leaves no training paper: there are {papers} in all"
            )
        places[pool[: max(1, min(size, len(pool) // 2) if not sizes[name] else size)]] = place


def _drop_shared_titles(places: np.ndarray, titles: np.ndarray) -> int:
    """Papers with one title may be versions of one paper, so they stay in one split only."""
    distinct, which = np.unique(titles, return_inverse=True)
    highest = np.full(len(distinct), _DROPPED, np.int8)
    np.maximum.at(highest, which, places)
    leaking = (titles != 0) & (places >= 0) & (places < highest[which])
    places[leaking] = _DROPPED
    return int(leaking.sum())
