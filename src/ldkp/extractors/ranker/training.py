"""The stages of training, from counting to the model folder."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ldkp.analysis.arrays import Floats
from ldkp.corpus.clearing import Known, fingerprints, leave_out, overlap
from ldkp.corpus.prepared import Corpus
from ldkp.errors import LdkpError
from ldkp.extractors.models import Model, open_model
from ldkp.extractors.protocol import Monitor, TrainingData
from ldkp.extractors.ranker import absent, examples, fusion, logistic, model, tagging
from ldkp.extractors.ranker.boosting import Boosting
from ldkp.extractors.ranker.counting import gather
from ldkp.extractors.ranker.examples import Examples
from ldkp.extractors.ranker.selection import Portion, Selection, select
from ldkp.settings.root import Settings
from ldkp.stages.outputs import Output
from ldkp.stages.stage import Counts, Stage
from ldkp.stages.workspace import Workspace

log = logging.getLogger(__name__)

_SCREEN_PAPERS = 600
_VALIDATION_PAPERS = 2000
# Abstracts are examples only where full texts are fewer than this.
_ENOUGH_FULL_TEXTS = 100
# A paper's rows, and LightGBM's binned copies of them.
_BYTES_A_PAPER = 150_000


@dataclass(frozen=True)
class _Groundwork:
    knowledge: Output
    screen: Output
    workspace: Workspace

    def _inputs(self, papers: Portion, trained_on: bool) -> dict[str, object]:
        shared = {"knowledge": self.knowledge, "screen": self.screen}
        return {"papers": papers, **shared, "trained_on": trained_on}

    def shortlists(self, portions: Sequence[Portion], trained_on: bool) -> list[Output]:
        return self.workspace.run_shards([
            Stage("ranker-shortlists", 1, examples.write_shortlists, self._inputs(part, trained_on))
            for part in portions
        ])  # fmt: skip

    def evidence(
        self, portions: Sequence[Portion], trained_on: bool, tagger: Model, settings: Settings
    ) -> list[Output]:
        stages = []
        for part in portions:
            # The encoder stays in this process, since one copy of it fills the GPU or every core.
            stage = tagging.tagging_stage(part, tagger, settings.ranker.windows, settings.device)
            inputs = self._inputs(part, trained_on) | {"tags": self.workspace.run(stage)}
            stages.append(Stage("ranker-evidence", 1, tagging.write_evidence, inputs))
        return self.workspace.run_shards(stages)


def plan(data: TrainingData, settings: Settings, workspace: Workspace) -> Stage:
    own = settings.ranker
    tagger = _open_tagger(settings.tagger) if settings.tagger else None
    train = select(data.train, settings.seed, workspace)
    if len(train.order) < 2:
        raise LdkpError(f"the ranker needs two or more papers with keyphrases: {data.train.name}")
    fitted = train.full_texts if train.full_texts >= _ENOUGH_FULL_TEXTS else len(train.order)
    fitted = min(fitted, own.example_papers, max(2, int(settings.memory_gb * 1e9 / _BYTES_A_PAPER)))
    knowledge = gather(train, own, workspace)
    screening = workspace.run_shards([
        Stage("ranker-screening", 1, examples.write_screening, {"papers": part, "knowledge": knowledge})
        for part in train.first(min(fitted, _SCREEN_PAPERS))
    ])  # fmt: skip
    choices, threads = {"seed": settings.seed, "omit": own.omit}, {"threads": workspace.workers}
    screen = workspace.run(
        Stage("ranker-screen", 1, _fit_screen, {"parts": screening, **choices}, threads)
    )
    ground = _Groundwork(knowledge, screen, workspace)
    held = _held_out(data, settings.seed, workspace)
    evidence = []
    if tagger:
        parts = tagging.unseen(held, _VALIDATION_PAPERS, tagger, own.fusion_papers) if held else []
        evidence = ground.evidence(parts, False, tagger, settings)
        if room := own.fusion_papers - sum(map(len, parts)):
            parts = tagging.unseen(train, fitted, tagger, room)
            evidence += ground.evidence(parts, True, tagger, settings)
    inputs = {
        "knowledge": knowledge,
        "screen": screen,
        "train": ground.shortlists(train.first(fitted), True),
        "validation": ground.shortlists(held.first(_VALIDATION_PAPERS) if held else [], False),
        "evidence": evidence,
        "tagger": tagger,
        "selected": dict(train.counts),
        "settings": own.model_dump(include={"learning_rate", "trees", "windows"}),
        **choices,
    }
    return Stage("ranker", 1, _write_model, inputs, threads)


def _open_tagger(location: str) -> Model:
    tagger = open_model(location)
    if tagger.method != "longformer":
        raise LdkpError(f"`tagger` needs a longformer model, and {location} is {tagger.method}")
    return tagger


def _held_out(data: TrainingData, seed: int, workspace: Workspace) -> Selection | None:
    """The validation papers, less any that are trained on: their keyphrases are in the counts."""
    corpus: Corpus | None = data.validation
    if not corpus:
        return None
    trained = overlap(corpus, [Known(fingerprints(data.train, workspace))], workspace)
    if trained:
        log.warning(f"{len(trained)} validation papers are also training papers, and are not used")
    if len(trained) == len(corpus):
        return None
    return select(leave_out(corpus, trained, workspace), seed, workspace)


def _learnable(found: Examples | None) -> Examples:
    if not found or sum(labels.any() for labels in found.by_paper(found.labels)) < 2:
        raise LdkpError("the ranker needs two or more papers that contain one of their keyphrases")
    return found


def _fit_screen(
    folder: Path, parts: Sequence[Output], seed: int, omit: Sequence[str], threads: int
) -> Counts:
    found = _learnable(examples.load(parts, "screening"))
    model.save_forest(folder / model.SCREEN, Boosting(seed, omit, threads).screen(found))
    return {"rows_in": len(found.labels)}


def _write_model(
    folder: Path,
    knowledge: Output,
    screen: Output,
    train: Sequence[Output],
    validation: Sequence[Output],
    evidence: Sequence[Output],
    tagger: Model | None,
    selected: Counts,
    settings: dict[str, float],
    seed: int,
    omit: Sequence[str],
    threads: int,
    monitor: Monitor,
) -> Counts:
    listed = _learnable(examples.load(train, "shortlists"))
    trees, scores = Boosting(seed, omit, threads).ranking(
        listed, settings["learning_rate"], int(settings["trees"]), monitor
    )
    # No paper's score comes from trees that were fitted on it.
    scored = [(listed, scores)]
    if held := examples.load(validation, "shortlists"):
        scored.append((held, trees.score(held.rows)))
    if tagger:
        weights = _fuse(scored, examples.load(evidence, "evidence"))
        shutil.copytree(tagger.path, folder / model.TAGGER)
    else:
        found, scores = scored[-1]
        papers = zip(found.by_paper(scores), found.by_paper(found.labels), strict=True)
        weights = logistic.fit(fusion.ALONE, [({"trees": own}, labels) for own, labels in papers])
    proposals = examples.load([*train, *validation], "absent")
    assert proposals
    proposed = list(zip(proposals.columns(), proposals.by_paper(proposals.labels), strict=True))
    windows = int(settings["windows"]) if tagger else None
    absent_weights = logistic.fit(absent.PRIOR, proposed)
    model.Description(listed.names.tolist(), weights, absent_weights, windows).save(folder)
    model.save_forest(folder / model.TREES, trees)
    shutil.copy(screen.path(model.SCREEN), folder)
    shutil.copytree(knowledge.path(), folder / model.KNOWLEDGE, ignore=shutil.ignore_patterns(".*"))
    return {
        **selected,
        "example_papers": len(listed.sizes),
        "fusion_papers": sum(part.counts["rows_out"] for part in evidence),
        "trees": len(trees.values),
        **_recall(validation if held else train),
    }


def _fuse(scored: list[tuple[Examples, Floats]], evidence: Examples | None) -> logistic.Weights:
    if not evidence:
        log.warning(
            "the tagger was trained on every paper here, so it gets its default weight. To fit "
            "the weight and calibrate the probabilities, give validation papers."
        )
        return fusion.WITH_TAGGER
    scores = {
        paper: own
        for found, values in scored
        for paper, own in zip(found.identities.tolist(), found.by_paper(values), strict=True)
    }
    papers = zip(
        evidence.identities.tolist(),
        evidence.columns(),
        evidence.by_paper(evidence.labels),
        strict=True,
    )
    rows = [({"trees": scores[paper], **columns}, labels) for paper, columns, labels in papers]
    return logistic.fit(fusion.WITH_TAGGER, rows)


def _recall(parts: Sequence[Output]) -> Counts:
    total = sum(part.counts["keyphrases"] for part in parts)
    return {
        f"recall/{step}": sum(part.counts[step] for part in parts) / total
        for step in ("candidate", "salient", "shortlisted")
    }
