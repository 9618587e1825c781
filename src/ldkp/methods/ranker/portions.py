"""Which training papers each step reads, in portions that are one task each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from ldkp.corpora.corpus import Corpus, Shard
from ldkp.corpora.fingerprints import Fingerprints
from ldkp.corpora.overlap import FINGERPRINTS, fingerprints
from ldkp.documents import Document
from ldkp.methods.analysis import Ints, best_first
from ldkp.stages import Counts, Stage, Workspace, digest

# More characters than any abstract has.
FULL_TEXT = 5000
FOLDS = 5
_PAPERS_A_TASK = 300
_SIZES = "sizes.npy"


@dataclass(frozen=True)
class Portion:
    """Some of the papers of some shards."""

    # Each shard, and a byte for each of its papers that is 1 where the paper is wanted.
    parts: tuple[tuple[Shard, bytes], ...]

    @property
    def fingerprint(self) -> str:
        return digest([(shard, wanted.hex()) for shard, wanted in self.parts])

    def __len__(self) -> int:
        return sum(wanted.count(1) for _, wanted in self.parts)

    def __iter__(self) -> Iterator[Document]:
        for shard, wanted in self.parts:
            yield from compress(shard, wanted)


def portions(corpus: Corpus, positions: Ints) -> list[Portion]:
    """The papers at these positions, in the corpus's order."""
    wanted = np.zeros(len(corpus), bool)
    wanted[positions] = True
    ends = np.cumsum([len(shard) for shard in corpus.shards])
    found: list[Portion] = []
    for shard, part in zip(corpus.shards, np.split(wanted, ends), strict=False):
        if part.any():
            earlier = found.pop().parts if found and len(found[-1]) < _PAPERS_A_TASK else ()
            found.append(Portion((*earlier, (shard, part.tobytes()))))
    return found


@dataclass(frozen=True)
class Selection:
    """The papers that can be learned from: each has text and keyphrases, and is there once."""

    corpus: Corpus
    # Positions in the corpus: full texts in random order, and then abstracts.
    order: Ints
    full_texts: int
    counts: Counts

    def first(self, papers: int) -> list[Portion]:
        return portions(self.corpus, self.order[:papers])

    @property
    def folds(self) -> range:
        return range(min(FOLDS, len(self.order)))

    def by_fold(self, places: Ints) -> list[tuple[int, Portion]]:
        """The papers at these places of `order`, in portions that each lie within one fold."""
        return [
            (fold, portion)
            for fold in self.folds
            for portion in portions(self.corpus, self.order[places[places % FOLDS == fold]])
        ]


def select(corpus: Corpus, seed: int, workspace: Workspace) -> Selection:
    everything = portions(corpus, np.arange(len(corpus)))
    stages = [Stage("ranker-sizes", _measure, {"papers": papers}) for papers in everything]
    sizes = np.concatenate([np.load(part.path(_SIZES)) for part in workspace.run_shards(stages)])
    known = Fingerprints.load(fingerprints(corpus, workspace).path(FINGERPRINTS))
    # Only the longest copy of a paper stays: another would hand it its own keyphrases.
    longest = known.copies(best_first(sizes), by_title=True)
    usable = np.flatnonzero((sizes > 0) & (longest == np.arange(len(sizes))))
    order = np.random.default_rng(seed).permutation(usable)
    short = sizes[order] < FULL_TEXT
    unusable = int((sizes == 0).sum())
    counts = {
        "rows_in": len(corpus),
        "rows_out": len(order),
        "dropped/no_text_or_keyphrases": unusable,
        "dropped/copy": len(corpus) - unusable - len(order),
    }
    return Selection(corpus, order[np.argsort(short, kind="stable")], int((~short).sum()), counts)


def _measure(folder: Path, papers: Portion) -> Counts:
    sizes = [len(paper.text) * bool(paper.keyphrases or paper.keyphrase_stems) for paper in papers]
    np.save(folder / _SIZES, sizes)
    return {"rows_in": len(sizes)}
