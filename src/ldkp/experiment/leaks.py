"""Keeping test papers apart from all that the methods learn from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from ldkp.corpora.corpus import Corpus
from ldkp.corpora.overlap import Known, fingerprints, leave_out, overlap
from ldkp.methods.models import SEEN, Model
from ldkp.stages import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Papers:
    """An experiment's corpora, with no paper on both sides."""

    tests: Sequence[Corpus]
    train: Corpus | None = None
    validation: Corpus | None = None
    # What was read, and what was in two places: `read/ROLE/...` and `overlap/ROLE`.
    counts: dict[str, float] = field(default_factory=dict)


def keep_apart(
    tests: Sequence[Corpus],
    training: Sequence[Corpus],
    models: Sequence[Model],
    remove: bool,
    workspace: Workspace,
) -> Papers:
    """Training loses the test papers, and the tests lose the papers that a model has seen."""
    counts: dict[str, float] = {}

    def cleared(corpus: Corpus, known: Sequence[Known], role: str, fault: str) -> Corpus:
        ids = overlap(corpus, known, workspace)
        if ids:
            fate = "They are left out" if remove else "They are kept, so scores are too high"
            log.warning(
                f"Papers of {corpus.name} that {fault}: {len(ids):,}, such as {ids[0]}. {fate}."
            )
        corpus = leave_out(corpus, ids if remove else [], workspace)
        counts[f"overlap/{role}"] = len(ids)
        counts.update({f"read/{role}/{name}": n for name, n in corpus.output.counts.items()})
        return corpus

    seen = [Known(model.output, SEEN) for model in models]
    unseen = [cleared(corpus, seen, corpus.name, "were seen by a model") for corpus in tests]
    tested = [Known(fingerprints(corpus, workspace)) for corpus in tests if training]
    apart = {
        role: cleared(corpus, tested, role, "are also test papers")
        for role, corpus in zip(("train", "validation"), training, strict=False)
    }
    return Papers(unseen, apart.get("train"), apart.get("validation"), counts)
