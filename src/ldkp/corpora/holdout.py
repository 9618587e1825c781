"""Seeded random splits for a corpus that was published without them."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.errors import LdkpError
from ldkp.stages import Counts, Stage, Workspace, digest

# A held-out split gets a tenth of the papers, up to the size of LDKP10K's.
SHARE, AT_MOST = 0.1, 10_000


def hold_out(
    corpus: Corpus, limits: dict[str, int | None], seed: int, workspace: Workspace
) -> dict[str, Corpus]:
    """The corpus divided among the splits of `limits`. `train` gets what the others leave."""
    if len(corpus) < len(limits):
        raise LdkpError(f"{corpus.name} has too few papers to split into {', '.join(limits)}")
    size = min(AT_MOST, max(1, int(SHARE * len(corpus))))
    held = [split for split in limits if split != "train"]
    places = {split: (size * n, size * (n + 1)) for n, split in enumerate(held)}
    places["train"] = (size * len(held), len(corpus))
    splits = {}
    for split, limit in limits.items():
        name = f"{corpus.name.removesuffix('-train')}-{split}"
        inputs = {"place": places[split], "limit": limit, "seed": seed, "name": name}
        stage = Stage("hold-out", 1, _write, {"corpus": corpus, **inputs}, label=name)
        splits[split] = Corpus(name, workspace.run(stage))
    return splits


def _write(
    folder: Path, corpus: Corpus, place: Sequence[int], limit: int | None, seed: int, name: str
) -> Counts:
    shuffled = sorted((paper.id for paper in corpus), key=lambda id: digest([seed, id]))
    ids = set(shuffled[place[0] : place[1]])
    papers = islice((paper for paper in corpus if paper.id in ids), limit)
    return {**corpus.output.counts, "rows_out": write_shards(folder, papers, name)}
