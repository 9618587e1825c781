"""Seeded random splits for a corpus that was published without them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.errors import LdkpError
from ldkp.stages import Counts, Output, Stage, Workspace, digest

# A held-out split gets a tenth of the papers, up to the size of LDKP10K's.
SHARE, AT_MOST = 0.1, 10_000
Splits = Sequence[str]


def hold_out(
    corpus: Corpus, among: Splits, split: str, limit: int | None, seed: int, workspace: Workspace
) -> Corpus:
    """One split of a corpus that is divided `among` some. `train` gets what the others leave."""
    if len(corpus) < len(among):
        raise LdkpError(f"{corpus.name} has too few papers to split into {', '.join(among)}")
    size = min(AT_MOST, max(1, int(SHARE * len(corpus))))
    held = [each for each in among if each != "train"]
    start = size * [*held, "train"].index(split)
    name = f"{corpus.name.removesuffix('-train')}-{split}"
    place = (start, len(corpus) if split == "train" else start + size)
    inputs = {"corpus": corpus, "place": place, "limit": limit, "seed": seed, "name": name}
    return Corpus(name, workspace.run(Stage("hold-out", _write, inputs | {"read": corpus.output})))


def _write(
    folder: Path,
    corpus: Corpus,
    place: Sequence[int],
    limit: int | None,
    seed: int,
    name: str,
    read: Output,
) -> Counts:
    shuffled = sorted((paper.id for paper in corpus), key=lambda id: digest([seed, id]))
    ids = set(shuffled[place[0] : place[1]])
    papers = islice((paper for paper in corpus if paper.id in ids), limit)
    replace(corpus.origin, size="").save(folder)
    return {**read.counts, "rows_out": write_shards(folder, papers, name)}
