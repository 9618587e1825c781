"""Keeping a benchmark's test papers apart from all that its methods learn from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from ldkp.corpus.clearing import Known, fingerprints, leave_out, overlap
from ldkp.corpus.prepared import Corpus
from ldkp.errors import LdkpError
from ldkp.extractors.models import SEEN, Model, open_model
from ldkp.extractors.protocol import TrainingData
from ldkp.tasks.context import FlowContext
from ldkp.tasks.inputs import offering, read_corpus

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Papers:
    """A flow's corpora, read and cleared."""

    tests: list[Corpus]
    train: Corpus | None
    validation: Corpus | None

    @property
    def training(self) -> TrainingData:
        if self.train is None:
            raise LdkpError("no training corpus was given")
        return TrainingData(self.train, self.validation)

    @property
    def training_parameters(self) -> dict[str, list[str]]:
        """What hands the training papers on to a subflow."""
        splits = {"train": self.train, "validation": self.validation}
        return {name: [split.output.location] if split else [] for name, split in splits.items()}


def read_papers(
    context: FlowContext,
    tests: Sequence[str],
    train: Sequence[str],
    validation: Sequence[str],
    models: Sequence[Model] = (),
    methods: Sequence[str] = (),
) -> Papers:
    """Training loses the test papers, and the tests lose the papers that a given model has seen."""
    settings, workspace = context.settings, context.workspace
    whole = [read_corpus([corpus], "test", settings, workspace) for corpus in tests]
    known = [Known(fingerprints(corpus, workspace)) for corpus in whole if train]

    def training(corpora: Sequence[str], split: str) -> Corpus | None:
        if not corpora:
            return None
        corpus = read_corpus(corpora, split, settings, workspace)
        return _apart(context, corpus, known, split, "are also test papers")

    if settings.tagger and "ranker" in methods:
        models = [*models, open_model(settings.tagger)]
    seen = [Known(model.output, SEEN) for model in models]
    return Papers(
        [_apart(context, corpus, seen, corpus.name, "were seen by a model") for corpus in whole],
        training(train, "train"),
        training(validation or offering(train, "validation"), "validation"),
    )


def _apart(
    context: FlowContext, corpus: Corpus, known: Sequence[Known], role: str, fault: str
) -> Corpus:
    ids = overlap(corpus, known, context.workspace)
    removing = context.settings.overlap == "remove"
    context.counts[f"overlap/{role}"] = len(ids)
    if ids:
        action = "They are left out" if removing else "They are kept, so scores are too high"
        log.warning(f"{len(ids):,} papers of {corpus.name} {fault}, such as {ids[0]}. {action}.")
    corpus = leave_out(corpus, ids if removing else [], context.workspace)
    context.counts.update({f"read/{role}/{name}": n for name, n in corpus.output.counts.items()})
    return corpus
