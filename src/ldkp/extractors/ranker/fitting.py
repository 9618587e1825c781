"""The stages that fit the screen, and the model itself."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ldkp.analysis.arrays import Floats, Ints
from ldkp.extractors.models import Model
from ldkp.extractors.protocol import Monitor
from ldkp.extractors.ranker import absent, examples, fusion, logistic, model
from ldkp.extractors.ranker.examples import Examples
from ldkp.stages.outputs import Output
from ldkp.stages.stage import Counts

log = logging.getLogger(__name__)

TOO_FEW = "too few of the ranker's training papers contain one of their own keyphrases"
# Papers' rows, and their scores from trees that were not fitted on them.
Scored = list[tuple[Examples, Floats]]


@dataclass(frozen=True)
class Groundwork:
    knowledge: Output
    screen: Output
    # Shortlists, and the fold of each.
    train: Sequence[Output]
    folds: Sequence[int]
    validation: Sequence[Output]
    # The tagger's evidence on some of these papers.
    evidence: Sequence[Output]
    counts: Counts

    def row_folds(self, listed: Examples) -> Ints:
        papers = [int(part.counts["rows_out"]) for part in self.train]
        return np.repeat(np.repeat(self.folds, papers), listed.sizes)


def write_screen(folder: Path, parts: Sequence[Output], seed: int, omit: Sequence[str]) -> Counts:
    from ldkp.extractors.ranker.boosting import Boosting

    found = examples.load(parts, "screening")
    model.save_forest(folder / model.SCREEN, Boosting(seed, omit, 1).screen(found))
    return {"rows_in": len(found.labels)}


def write_model(
    folder: Path,
    groundwork: Groundwork,
    tagger: Model | None,
    windows: int | None,
    seed: int,
    learning_rate: float,
    trees: int,
    omit: Sequence[str],
    threads: int,
    monitor: Monitor,
) -> Counts:
    from ldkp.extractors.ranker.boosting import Boosting

    train, validation = _filled(groundwork.train), _filled(groundwork.validation)
    listed = examples.load(train, "shortlists")
    folds = groundwork.row_folds(listed)
    boosting = Boosting(seed, omit, threads)
    trees, scores = boosting.trial(listed, folds, learning_rate, trees, monitor)
    forest = boosting.ranking(listed, learning_rate, trees)
    scored = [(listed, scores)]
    if validation:
        held = examples.load(validation, "shortlists")
        scored.append((held, forest.score(held.rows)))
    weights = _fuse(scored, _filled(groundwork.evidence)) if tagger else _calibrate(scored)
    proposals = examples.load([*train, *validation], "absent")
    absent_weights = logistic.fit(absent.PRIOR, proposals.columns(), proposals.labels)
    model.Description(listed.names.tolist(), weights, absent_weights, windows).save(folder)
    model.save_forest(folder / model.TREES, forest)
    shutil.copy(groundwork.screen.path(model.SCREEN), folder)
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(groundwork.knowledge.path(), folder / model.KNOWLEDGE, ignore=hidden)
    if tagger:
        shutil.copytree(tagger.path, folder / model.TAGGER, ignore=hidden)
    return {
        **groundwork.counts,
        **groundwork.knowledge.counts,
        "example_papers": len(listed.sizes),
        "fusion_papers": sum(part.counts["rows_out"] for part in groundwork.evidence),
        "trees": len(forest.values),
        **_recall(validation or train),
    }


def _filled(parts: Sequence[Output]) -> list[Output]:
    return [part for part in parts if part.counts["rows_out"]]


def _calibrate(scored: Scored) -> logistic.Weights:
    scores = np.concatenate([values for _, values in scored])
    labels = np.concatenate([found.labels for found, _ in scored])
    return logistic.fit(fusion.ALONE, {"trees": scores}, labels)


def _fuse(scored: Scored, parts: Sequence[Output]) -> logistic.Weights:
    if not parts:
        log.warning(
            "the tagger was trained on every paper here, so it gets its default weight. To fit "
            "the weight and calibrate the probabilities, give validation papers."
        )
        return fusion.WITH_TAGGER
    evidence = examples.load(parts, "evidence")
    by_paper = {
        paper: own
        for found, values in scored
        for paper, own in zip(found.identities.tolist(), found.by_paper(values), strict=True)
    }
    scores = np.concatenate([by_paper[paper] for paper in evidence.identities.tolist()])
    return logistic.fit(
        fusion.WITH_TAGGER, {"trees": scores, **evidence.columns()}, evidence.labels
    )


def _recall(parts: Sequence[Output]) -> Counts:
    total = max(1, sum(part.counts["keyphrases"] for part in parts))
    return {
        f"recall/{step}": sum(part.counts[step] for part in parts) / total
        for step in ("candidate", "salient", "shortlisted")
    }
