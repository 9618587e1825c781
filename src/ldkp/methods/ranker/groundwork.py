"""The plan of training: counts, a screen, shortlists, and the stage that fits the model."""

import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ldkp.corpora.fingerprints import Fingerprints
from ldkp.corpora.overlap import Known, fingerprints, leave_out, overlap
from ldkp.errors import LdkpError
from ldkp.methods.analysis import Ints
from ldkp.methods.models import TRAINED, Model, tagger_of
from ldkp.methods.protocol import TrainingData
from ldkp.methods.ranker import examples, fitting
from ldkp.methods.ranker.counting import gather
from ldkp.methods.ranker.portions import Portion, Selection, portions, select
from ldkp.methods.table import METHODS
from ldkp.settings.root import Settings
from ldkp.stages import Output, Stage, Workspace

log = logging.getLogger(__name__)

# Papers with their fold. Validation papers have none.
Parts = Sequence[tuple[int | None, Portion]]
# For each fold, the knowledge and the screen that come from the other folds.
FromOthers = Mapping[int | None, Mapping[str, Output]]

_SCREEN_PAPERS, _VALIDATION_PAPERS = 750, 2000
# Abstracts add to the counts, but are examples only where full texts are fewer than this.
_ENOUGH_FULL_TEXTS = 100
# A paper's rows, and LightGBM's copies of them.
_BYTES_A_PAPER = 150_000


def plan(data: TrainingData, settings: Settings, workspace: Workspace) -> Stage:
    own = settings.ranker
    tagger = tagger_of(METHODS["ranker"], settings)
    train = select(data.train, settings.seed, workspace)
    if len(train.order) < 2:
        raise LdkpError(fitting.TOO_FEW)
    usable = train.full_texts if train.full_texts >= _ENOUGH_FULL_TEXTS else len(train.order)
    wanted = min(usable, own.example_papers)
    fitted = _within_memory(wanted, settings.memory_gb)
    left_out = {"dropped/example_papers": usable - wanted, "dropped/memory_gb": wanted - fitted}
    knowledge = gather(train, settings, workspace)
    screening = train.by_fold(np.arange(min(fitted, _SCREEN_PAPERS)))
    screens = _screens(screening, knowledge, settings, workspace)
    known = {fold: {"knowledge": knowledge[fold], "screen": screens[fold]} for fold in knowledge}
    held = _held_out(data, settings.seed, workspace)
    fused = _fusion_papers(train, fitted, held, tagger, own.fusion_papers) if tagger else []
    parts = train.by_fold(np.arange(fitted))
    validation = [(None, papers) for papers in held.first(_VALIDATION_PAPERS)] if held else []
    groundwork = fitting.Groundwork(
        knowledge[None],
        screens[None],
        _shortlists(parts, known, workspace),
        [fold for fold, _ in parts],
        _shortlists(validation, known, workspace),
        _evidence(fused, known, tagger, settings, workspace) if tagger else [],
        {**train.counts, **left_out},
    )
    inputs = {
        "groundwork": groundwork,
        "tagger": tagger,
        "windows": own.windows if tagger else None,
        "proposes": own.absent,
        "seed": settings.seed,
        **own.model_dump(include={"learning_rate", "trees"}),
    }
    return Stage("ranker", fitting.write_model, inputs, {"threads": workspace.workers})


def _within_memory(papers: int, memory_gb: float) -> int:
    """How many of the papers fit. Every run plans, so one that reuses the model warns too."""
    room = max(2, int(memory_gb * 1e9 / _BYTES_A_PAPER))
    if papers > room:
        needed = math.ceil(papers * _BYTES_A_PAPER / 1e8) / 10
        log.warning(
            f"memory_gb={memory_gb:g} holds {room:,} of the ranker's {papers:,} training papers. "
            f"The other {papers - room:,} only add to its counts. To fit the trees on all, "
            f"set memory_gb={needed:g}."
        )
    return min(papers, room)


def _screens(
    parts: Parts, knowledge: Mapping[int | None, Output], settings: Settings, workspace: Workspace
) -> dict[int | None, Output]:
    write = examples.write_screening
    inputs = [{"papers": papers, "knowledge": knowledge[fold]} for fold, papers in parts]
    rows = workspace.run_shards([Stage("ranker-screening", write, one) for one in inputs])
    if sum(part.counts["with_keyphrase"] > 0 for part in rows) < 2:
        raise LdkpError(fitting.TOO_FEW)
    stages = []
    for left_out in knowledge:
        others = [part for (fold, _), part in zip(parts, rows, strict=True) if fold != left_out]
        chosen = {"parts": others, "seed": settings.seed}
        stages.append(Stage("ranker-screen", fitting.write_screen, chosen))
    return dict(zip(knowledge, workspace.run_shards(stages), strict=True))


def _shortlists(parts: Parts, known: FromOthers, workspace: Workspace) -> list[Output]:
    write = examples.write_shortlists
    inputs = [{"papers": papers, **known[fold]} for fold, papers in parts]
    return workspace.run_shards([Stage("ranker-shortlists", write, one) for one in inputs])


def _evidence(
    parts: Parts, known: FromOthers, tagger: Model, settings: Settings, workspace: Workspace
) -> list[Output]:
    stages = []
    reading = {"tagger": tagger, "windows": settings.ranker.windows, "device": settings.device}
    for fold, papers in parts:
        # The encoder stays in this process, since one copy of it fills the GPU or every core.
        tags = workspace.run(
            Stage("ranker-tag", examples.write_tags, {"papers": papers, **reading})
        )
        inputs = {"papers": papers, **known[fold], "tags": tags}
        stages.append(Stage("ranker-evidence", examples.write_evidence, inputs))
    return workspace.run_shards(stages)


def _held_out(data: TrainingData, seed: int, workspace: Workspace) -> Selection | None:
    """The validation papers, less any that are trained on: their keyphrases are in the counts."""
    if not data.validation:
        return None
    trained = overlap(data.validation, [Known(fingerprints(data.train, workspace))], workspace)
    if trained:
        log.warning(f"{len(trained)} validation papers are also training papers, and are not used")
    if len(trained) == len(data.validation):
        return None
    return select(leave_out(data.validation, trained, workspace), seed, workspace)


def _fusion_papers(
    train: Selection, fitted: int, held: Selection | None, tagger: Model, most: int
) -> Parts:
    """Papers that the tagger was not trained on, those of the validation set first."""
    parts: list[tuple[int | None, Portion]] = []
    if held:
        places = _unseen(held, _VALIDATION_PAPERS, tagger)[:most]
        parts += [(None, papers) for papers in portions(held.corpus, held.order[places])]
        most -= len(places)
    return [*parts, *(train.by_fold(_unseen(train, fitted, tagger)[:most]) if most else [])]


def _unseen(papers: Selection, among: int, tagger: Model) -> Ints:
    """The places of those of a selection's first papers that the tagger was not trained on."""
    trained = Fingerprints.load(tagger.output.path(TRAINED))
    new = [not trained.holds(document) for portion in papers.first(among) for document in portion]
    return np.sort(np.argsort(papers.order[:among])[np.array(new, bool)])
