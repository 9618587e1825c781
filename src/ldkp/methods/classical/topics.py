"""The LDA topics of TopicalPageRank, fitted online so that a corpus streams by."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation

from ldkp.corpora.corpus import Corpus
from ldkp.errors import LdkpError
from ldkp.methods.analysis import Analysis, Floats, Ints, analyse_afresh
from ldkp.methods.analysis.tokens import STOP_WORDS, token_stem
from ldkp.methods.classical.selection import stems_apart
from ldkp.progress import progress
from ldkp.settings.classical import TopicSettings

_PIECE = re.compile(r"\w\w+")
_LONGEST_STEM = 40
_BATCH = 64


@dataclass(frozen=True)
class Topics:
    stems: list[str]
    # How often each topic, a row, is expected to use each stem.
    usage: Floats

    @cached_property
    def index(self) -> dict[str, int]:
        return {stem: column for column, stem in enumerate(self.stems)}

    @cached_property
    def lda(self) -> LatentDirichletAllocation:
        lda = LatentDirichletAllocation(len(self.usage))
        lda.components_, lda.doc_topic_prior_ = self.usage, 1 / len(self.usage)
        totals = self.usage.sum(axis=1, keepdims=True)
        lda.exp_dirichlet_component_ = np.exp(digamma(self.usage) - digamma(totals))
        return lda

    @cached_property
    def _directions(self) -> Floats:
        """For each stem, its probabilities under the topics as a unit vector."""
        probabilities = self.usage / self.usage.sum(axis=1, keepdims=True)
        return (probabilities / np.linalg.norm(probabilities, axis=0)).T.copy()

    def importance(self, analysis: Analysis, stems: Ints) -> Floats:
        """The cosine between each stem's topics and the document's. A new stem gets the least."""
        (mixture,) = self.lda.transform(_matrix([_bag(analysis)], self.index))
        strings = stems_apart(analysis).strings
        columns = np.array([self.index.get(strings[stem], -1) for stem in stems.tolist()], np.intp)
        cosines = self._directions[columns] @ mixture / np.linalg.norm(mixture)
        return np.where(columns >= 0, cosines, cosines[columns >= 0].min(initial=1))

    def save(self, path: Path) -> None:
        np.savez(path, stems=np.array(self.stems), usage=self.usage.astype(np.float32))

    @classmethod
    def load(cls, path: Path) -> "Topics":
        with np.load(path) as stored:
            return cls(stored["stems"].tolist(), stored["usage"].astype(float))


def fit_topics(corpus: Corpus, settings: TopicSettings, seed: int) -> Topics:
    """Memory is that of the sample and the topics, whatever the size of the corpus."""
    stride = -(-len(corpus) // settings.sample)
    sample = [_bag(analyse_afresh(paper)) for paper in islice(corpus, 0, None, stride)]
    papers = Counter(stem for bag in sample for stem in bag)
    stop_stems = set(map(token_stem, STOP_WORDS))
    usable = (
        stem
        for stem, _ in papers.most_common()
        if stem.isalpha() and len(stem) <= _LONGEST_STEM and stem not in stop_stems
    )
    index = {stem: column for column, stem in enumerate(islice(usable, settings.vocabulary))}
    if not index:
        raise LdkpError(f"topicalpagerank: {corpus.name} has no words to find topics in")
    lda = LatentDirichletAllocation(
        settings.count, batch_size=_BATCH, total_samples=len(corpus), random_state=seed
    )
    held = _matrix(sample, index)
    for _ in progress(range(settings.passes), "Passes over the topics' sample", settings.passes):
        lda.partial_fit(held)
    if stride > 1:
        read = enumerate(progress(corpus, "Papers read for topics", len(corpus)))
        rest = (_bag(analyse_afresh(paper)) for number, paper in read if number % stride)
        while batch := list(islice(rest, _BATCH)):
            lda.partial_fit(_matrix(batch, index))
    return Topics(list(index), lda.components_)


def _bag(analysis: Analysis) -> dict[str, int]:
    """How often each stem occurs. A compound counts as its parts."""
    bag: dict[str, int] = {}
    stems = stems_apart(analysis)
    counts = np.bincount(stems.ids, minlength=len(stems.strings)).tolist()
    for stem, count in zip(stems.strings, counts, strict=True):
        for piece in _pieces(stem):
            bag[piece] = bag.get(piece, 0) + count
    return bag


def _pieces(stem: str) -> Iterable[str]:
    pieces = (stem,) if stem.isalpha() else _PIECE.findall(stem)
    return [piece for piece in pieces if len(piece) > 1 and piece not in STOP_WORDS]


def _matrix(bags: Sequence[Mapping[str, int]], index: Mapping[str, int]) -> csr_array:
    known = [{index[stem]: count for stem, count in bag.items() if stem in index} for bag in bags]
    counts = np.array([count for bag in known for count in bag.values()], float)
    columns = np.array([column for bag in known for column in bag], np.int32)
    rows = np.cumsum([0, *map(len, known)], dtype=np.int32)
    return csr_array((counts, columns, rows), (len(bags), len(index)))
