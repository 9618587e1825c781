"""The stages that fit the screen, and the model itself."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ldkp.methods import logistic
from ldkp.methods.analysis import Ints
from ldkp.methods.models import Model
from ldkp.methods.protocol import Monitor
from ldkp.methods.ranker import absent, examples, fusion, stored
from ldkp.methods.ranker.examples import Examples
from ldkp.methods.ranker.features.phrases import Features
from ldkp.methods.ranker.perceptron import fit_perceptron
from ldkp.stages import Counts, Output

log = logging.getLogger(__name__)

TOO_FEW = "too few of the ranker's training papers contain one of their own keyphrases"
_ENOUGH_VALIDATION = 50
# Papers' rows, and their scores from models that were not fitted on them.
Scored = list[tuple[Examples, Features]]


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


def write_screen(folder: Path, parts: Sequence[Output], seed: int) -> Counts:
    from ldkp.methods.ranker.boosting import Boosting

    found = examples.load(parts, "screening")
    stored.save_arrays(folder / stored.SCREEN, Boosting(seed, 1).screen(found))
    return {"rows_in": len(found.labels)}


def write_model(
    folder: Path,
    groundwork: Groundwork,
    tagger: Model | None,
    windows: int | None,
    proposes: bool,
    seed: int,
    learning_rate: float,
    trees: int,
    threads: int,
    monitor: Monitor,
) -> Counts:
    from ldkp.methods.ranker.boosting import Boosting

    train, validation = _filled(groundwork.train), _filled(groundwork.validation)
    listed = examples.load(train, "shortlists")
    folds = groundwork.row_folds(listed)
    boosting = Boosting(seed, threads)
    trees, scores = boosting.trial(listed, folds, learning_rate, trees, monitor)
    forest = boosting.ranking(listed, learning_rate, trees)
    perceptron, perceptron_scores = fit_perceptron(
        listed.rows, listed.labels, listed.weights, folds, seed
    )
    scored = [(listed, {"trees": scores, "network": perceptron_scores})]
    if validation:
        held = examples.load(validation, "shortlists")
        scored.append((held, fusion.scores(forest, perceptron, held.rows)))
    weights = _fuse(scored, _filled(groundwork.evidence)) if tagger else _calibrate(scored)
    proposals = examples.load([*train, *validation], "absent")
    absent_weights = logistic.fit(absent.PRIOR, proposals.columns(), proposals.labels)
    features = listed.names.tolist()
    stored.Description(features, weights, absent_weights, windows, proposes).save(folder)
    stored.save_arrays(folder / stored.TREES, forest)
    stored.save_arrays(folder / stored.PERCEPTRON, perceptron)
    shutil.copy(groundwork.screen.path(stored.SCREEN), folder)
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(groundwork.knowledge.path(), folder / stored.KNOWLEDGE, ignore=hidden)
    if tagger:
        shutil.copytree(tagger.path, folder / stored.TAGGER, ignore=hidden)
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


def _joined(scored: Scored) -> Features:
    return {name: np.concatenate([scores[name] for _, scores in scored]) for name in scored[0][1]}


def _calibrate(scored: Scored) -> logistic.Weights:
    """Validation papers alone if there are enough: only they meet the final trees and counts."""
    if len(scored[-1][0].sizes) >= _ENOUGH_VALIDATION:
        scored = scored[-1:]
    labels = np.concatenate([found.labels for found, _ in scored])
    return logistic.fit(fusion.ALONE, _joined(scored), labels)


def _fuse(scored: Scored, parts: Sequence[Output]) -> logistic.Weights:
    if not parts:
        log.warning(
            "the tagger was trained on every paper here, so it gets its default weight. To fit "
            "the weight and calibrate the probabilities, give validation papers."
        )
        return fusion.WITH_TAGGER
    evidence = examples.load(parts, "evidence")
    papers = np.concatenate([found.identities for found, _ in scored]).tolist()
    sizes = np.concatenate([found.sizes for found, _ in scored])
    rows_of = dict(zip(papers, np.split(np.arange(sizes.sum()), sizes.cumsum()), strict=False))
    rows = np.concatenate([rows_of[paper] for paper in evidence.identities.tolist()])
    columns = {name: scores[rows] for name, scores in _joined(scored).items()}
    return logistic.fit(fusion.WITH_TAGGER, columns | evidence.columns(), evidence.labels)


def _recall(parts: Sequence[Output]) -> Counts:
    total = max(1, sum(part.counts["keyphrases"] for part in parts))
    return {
        f"recall/{step}": sum(part.counts[step] for part in parts) / total
        for step in ("candidate", "salient", "shortlisted")
    }
