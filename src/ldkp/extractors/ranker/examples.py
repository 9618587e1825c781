"""The stages that turn papers into labelled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ldkp.extractors.ranker.absent import Proposals
from ldkp.extractors.ranker.features.phrases import Features, Phrases
from ldkp.extractors.ranker.features.screening import salient_phrases, screening_features
from ldkp.extractors.ranker.knowledge import Knowledge, identity
from ldkp.extractors.ranker.model import SCREEN, load_forest
from ldkp.extractors.ranker.phrases import Paper
from ldkp.extractors.ranker.selection import Portion
from ldkp.extractors.ranker.shortlist import Shortlist, as_rows
from ldkp.stages.outputs import Output
from ldkp.stages.stage import Counts

# The screen sees every keyphrase, and about this many of a paper's other candidates.
_NEGATIVES = 200


@dataclass(frozen=True)
class Examples:
    """Labelled rows, one paper's after another's."""

    names: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    # For each paper: how many rows it has, and its `identity`.
    sizes: np.ndarray
    identities: np.ndarray

    @classmethod
    def of(cls, paper: Paper, features: Features, labels: np.ndarray) -> "Examples":
        return cls(
            np.array(list(features)),
            as_rows(features),
            labels,
            np.ones(len(labels), np.float32),
            np.array([len(labels)]),
            np.array([identity(paper.document)], np.uint64),
        )

    def by_paper(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.cumsum(self.sizes))[:-1]

    def columns(self) -> list[Features]:
        names = self.names.tolist()
        return [dict(zip(names, rows.T, strict=True)) for rows in self.by_paper(self.rows)]


def save(folder: Path, papers: Sequence[Examples]) -> None:
    if papers:
        folder.mkdir()
        np.save(folder / "names", papers[0].names)
        for name in _JOINED:
            np.save(folder / name, np.concatenate([getattr(paper, name) for paper in papers]))


def load(parts: Sequence[Output], name: str) -> Examples | None:
    """What some stages saved under a name, or None if none of them had a paper with rows."""
    folders = [folder for part in parts if (folder := part.path(name)).exists()]
    if not folders:
        return None
    joined = {field: _join([folder / f"{field}.npy" for folder in folders]) for field in _JOINED}
    return Examples(np.load(folders[0] / "names.npy"), **joined)


_JOINED = ("rows", "labels", "weights", "sizes", "identities")


def _join(files: list[Path]) -> np.ndarray:
    """Concatenate, with one file at a time in memory beside the result."""
    sizes = [len(np.load(file, mmap_mode="r")) for file in files]
    like = np.load(files[0], mmap_mode="r")
    joined = np.empty((sum(sizes), *like.shape[1:]), like.dtype)
    for part, file in zip(np.split(joined, np.cumsum(sizes)), files, strict=False):
        part[:] = np.load(file)
    return joined


@lru_cache(maxsize=1)
def open_knowledge(folder: Path, fingerprint: str) -> Knowledge:
    return Knowledge.load(folder)


def read(papers: Portion, knowledge: Output, trained_on: bool) -> Iterator[Phrases]:
    """The salient phrases of each paper that has any. A training paper's own share is left out."""
    known = open_knowledge(knowledge.path(), knowledge.fingerprint)
    for paper in map(Paper.of, papers):
        if len(paper.candidates):
            phrases = salient_phrases(paper, known.without(paper) if trained_on else known)
            if len(phrases):
                yield phrases


def write_screening(folder: Path, papers: Portion, knowledge: Output) -> Counts:
    found = []
    for phrases in read(papers, knowledge, trained_on=True):
        labels = phrases.paper.labels(phrases.candidates.hashes)
        every = -(-len(phrases) // _NEGATIVES)
        kept = labels | (np.arange(len(labels)) % every == identity(phrases.paper.document) % every)
        features = {name: values[kept] for name, values in screening_features(phrases).items()}
        examples = Examples.of(phrases.paper, features, labels[kept])
        found.append(replace(examples, weights=np.where(labels[kept], 1, every).astype(np.float32)))
    save(folder / "screening", found)
    return {"rows_in": len(papers), "rows_out": len(found)}


def write_shortlists(
    folder: Path, papers: Portion, knowledge: Output, screen: Output, trained_on: bool
) -> Counts:
    forest = load_forest(screen.path(SCREEN))
    listed, absent = [], []
    counts = dict.fromkeys(("keyphrases", "candidate", "salient", "shortlisted"), 0)
    for salient in read(papers, knowledge, trained_on):
        paper, shortlist = salient.paper, Shortlist.of(salient, forest)
        labels = paper.labels(shortlist.phrases.candidates.hashes)
        listed.append(Examples.of(paper, shortlist.features, labels))
        proposals = Proposals.of(shortlist)
        absent.append(Examples.of(paper, proposals.features, paper.labels(proposals.hashes)))
        counts["keyphrases"] += len(paper.references)
        counts["candidate"] += int(paper.labels(paper.candidates.hashes).sum())
        counts["salient"] += int(paper.labels(salient.candidates.hashes).sum())
        counts["shortlisted"] += int(labels.sum())
    save(folder / "shortlists", listed)
    save(folder / "absent", absent)
    return {"rows_in": len(papers), "rows_out": len(listed), **counts}
