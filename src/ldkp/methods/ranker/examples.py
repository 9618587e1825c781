"""The stages that turn papers into labelled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from ldkp.documents import Document
from ldkp.methods.models import Model
from ldkp.methods.neural.spans import Tagging
from ldkp.methods.ranker.absent import Proposals
from ldkp.methods.ranker.features.phrases import Features, Phrases
from ldkp.methods.ranker.features.screening import salient_phrases, screening_features
from ldkp.methods.ranker.forest import Forest
from ldkp.methods.ranker.fusion import tagger_features
from ldkp.methods.ranker.knowledge import Knowledge
from ldkp.methods.ranker.paper import Paper
from ldkp.methods.ranker.portions import Portion
from ldkp.methods.ranker.shortlist import Shortlist, as_rows
from ldkp.methods.ranker.stored import SCREEN, load_arrays
from ldkp.methods.ranker.threads import one_thread
from ldkp.progress import progress
from ldkp.stages import Counts, Output

# The screen sees every keyphrase, and about this many of a paper's other candidates.
_NEGATIVES = 200
# Below this rank on a shortlist, one in a few of the wrong phrases stands for the rest.
_CONTENDERS, _ONE_IN = 20, 3
_JOINED = ("rows", "labels", "weights", "sizes", "identities")
_PROBABILITIES = "probabilities.npz"


def identity(document: Document) -> int:
    return xxh3_64_intdigest(document.text.encode(errors="replace"))


@dataclass(frozen=True)
class Examples:
    """Labelled rows, one paper's after another's."""

    names: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    # A sample of the rows is enough to fit on: these weights are zero for the others.
    weights: np.ndarray
    # For each paper: how many rows it has, and its `identity`.
    sizes: np.ndarray
    identities: np.ndarray

    @classmethod
    def of(
        cls, paper: Paper, features: Features, labels: np.ndarray, weights: np.ndarray | float = 1
    ) -> "Examples":
        return cls(
            np.array(list(features)),
            as_rows(features),
            labels,
            np.full(len(labels), weights, np.float32),
            np.array([len(labels)]),
            np.array([identity(paper.document)], np.uint64),
        )

    def columns(self) -> Features:
        return dict(zip(self.names.tolist(), self.rows.T, strict=True))


def save(folder: Path, papers: Sequence[Examples]) -> None:
    if papers:
        folder.mkdir()
        np.save(folder / "names", papers[0].names)
        for name in _JOINED:
            np.save(folder / name, np.concatenate([getattr(paper, name) for paper in papers]))


def load(parts: Sequence[Output], name: str) -> Examples:
    """What some stages saved under a name."""
    folders = [part.path(name) for part in parts if part.counts["rows_out"]]
    joined = {field: _join([folder / f"{field}.npy" for folder in folders]) for field in _JOINED}
    return Examples(np.load(folders[0] / "names.npy"), **joined)


def _join(files: list[Path]) -> np.ndarray:
    """Concatenate, with one file at a time in memory beside the result."""
    sizes = [len(np.load(file, mmap_mode="r")) for file in files]
    like = np.load(files[0], mmap_mode="r")
    joined = np.empty((sum(sizes), *like.shape[1:]), like.dtype)
    for part, file in zip(np.split(joined, np.cumsum(sizes)), files, strict=False):
        part[:] = np.load(file)
    return joined


def read(papers: Portion, knowledge: Output) -> Iterator[Phrases]:
    """The salient phrases of each paper that has any."""
    known = Knowledge.load(knowledge.path())
    for paper in map(Paper.of, papers):
        if len(paper.candidates) and len(phrases := salient_phrases(paper, known)):
            yield phrases


def _sampled(paper: Paper, certain: np.ndarray, one_in: int) -> np.ndarray:
    """Weights for the certain rows and for one in some of the others."""
    drawn = np.random.default_rng(identity(paper.document)).random(len(certain)) * one_in < 1
    return np.where(certain, 1, drawn * one_in)


@one_thread()
def write_screening(folder: Path, papers: Portion, knowledge: Output) -> Counts:
    found = []
    for phrases in read(papers, knowledge):
        labels = phrases.paper.labels(phrases.candidates.hashes)
        weights = _sampled(phrases.paper, labels, 1 + len(phrases) // _NEGATIVES)
        kept = weights > 0
        features = {name: values[kept] for name, values in screening_features(phrases).items()}
        found.append(Examples.of(phrases.paper, features, labels[kept], weights[kept]))
    save(folder / "screening", found)
    with_keyphrase = sum(bool(paper.labels.any()) for paper in found)
    return {"rows_in": len(papers), "rows_out": len(found), "with_keyphrase": with_keyphrase}


@one_thread()
def write_shortlists(folder: Path, papers: Portion, knowledge: Output, screen: Output) -> Counts:
    forest = load_arrays(screen.path(SCREEN), Forest)
    listed, absent = [], []
    counts = dict.fromkeys(("keyphrases", "candidate", "salient", "shortlisted"), 0)
    for salient in read(papers, knowledge):
        paper, shortlist = salient.paper, Shortlist.of(salient, forest)
        labels = paper.labels(shortlist.phrases.candidates.hashes)
        weights = _sampled(
            paper, labels | (shortlist.features["rivals/rank"] < _CONTENDERS), _ONE_IN
        )
        listed.append(Examples.of(paper, shortlist.features, labels, weights))
        proposals = Proposals.of(shortlist)
        absent.append(Examples.of(paper, proposals.features, paper.labels(proposals.hashes)))
        counts["keyphrases"] += len(paper.references)
        counts["candidate"] += int(paper.labels(paper.candidates.hashes).sum())
        counts["salient"] += int(paper.labels(salient.candidates.hashes).sum())
        counts["shortlisted"] += int(labels.sum())
    save(folder / "shortlists", listed)
    save(folder / "absent", absent)
    return {"rows_in": len(papers), "rows_out": len(listed), **counts}


def write_tags(folder: Path, papers: Portion, tagger: Model, windows: int, device: str) -> Counts:
    from ldkp.methods.neural.tagger import Tagger

    taggings = Tagger.load(tagger.path, device).taggings((each, windows) for each in papers)
    tagged = {
        str(identity(tagging.document)): tagging.probabilities
        for tagging in progress(taggings, "tagging", len(papers))
    }
    np.savez(folder / _PROBABILITIES, allow_pickle=False, **tagged)
    return {"rows_in": len(papers)}


@one_thread()
def write_evidence(
    folder: Path, papers: Portion, knowledge: Output, screen: Output, tags: Output
) -> Counts:
    """The tagger's evidence on papers that it was not trained on, for fitting the fusion."""
    forest = load_arrays(screen.path(SCREEN), Forest)
    found = []
    with np.load(tags.path(_PROBABILITIES)) as tagged:
        for salient in read(papers, knowledge):
            paper, phrases = salient.paper, Shortlist.of(salient, forest).phrases
            tagging = Tagging.of(paper.document, tagged[str(identity(paper.document))])
            labels = paper.labels(phrases.candidates.hashes)
            found.append(Examples.of(paper, tagger_features(phrases, tagging), labels))
    save(folder / "evidence", found)
    return {"rows_in": len(papers), "rows_out": len(found)}
