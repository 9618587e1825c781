"""The stages that gather `Knowledge` from a corpus of any size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson

from ldkp.methods.analysis.frequencies import Frequencies, joined, merge, summed
from ldkp.methods.ranker.knowledge import TABLES, Knowledge, rough_profile, shares, weighted
from ldkp.methods.ranker.neighbours import Neighbours, Profile
from ldkp.methods.ranker.paper import Paper
from ldkp.methods.ranker.portions import FOLDS, Portion, Selection
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace

# What one paper alone uses says little of others, and is most of the rows. One choice says much.
_LEAST = {"usage": 2, "choices": 1, "grammar": 2}
_PROFILES, _KEYPHRASES = "profiles.npz", "keyphrases.json"


def gather(papers: Selection, settings: Settings, workspace: Workspace) -> dict[int | None, Output]:
    """For each fold, what the other folds tell. Under None, what all the papers tell.

    Leaving out one paper at a time is not enough. The trees then learn each common phrase's total,
    and read a paper's own choice from whether its count is one short.
    """
    places = np.arange(len(papers.order))
    split = min(len(places), max(FOLDS, settings.ranker.neighbour_papers))
    planned = [
        (fold, Stage("ranker-count", _count, {"papers": portion, "indexed": indexed}))
        for indexed, some in ((True, places[:split]), (False, places[split:]))
        for fold, portion in papers.by_fold(some)
    ]
    counted = workspace.run_shards([stage for _, stage in planned])
    options = {"memory_gb": settings.memory_gb / 2 / min(workspace.workers, FOLDS + 1)}
    stages = {}
    for left_out in (*papers.folds, None):
        parts = [part for (fold, _), part in zip(planned, counted, strict=True) if fold != left_out]
        inputs = {"parts": parts, "most": settings.ranker.table_rows}
        stages[left_out] = Stage("ranker-knowledge", _merge, inputs, options)
    return dict(zip(stages, workspace.run_shards(list(stages.values())), strict=True))


def _count(folder: Path, papers: Portion, indexed: bool) -> Counts:
    tables: dict[str, list[Frequencies]] = {name: [] for name in TABLES}
    profiles, keyphrases = [], []
    for paper in map(Paper.of, papers):
        for name, share in shares(paper).items():
            tables[name].append(share)
        if indexed:
            profiles.append(rough_profile(paper))
            keyphrases.append(paper.document.keyphrases)
    for name, parts in tables.items():
        summed(len(parts), *joined(parts)).save(folder / name)
    if indexed:
        np.savez(
            folder / _PROFILES,
            terms=np.concatenate([profile.terms for profile in profiles]),
            weights=np.concatenate([profile.weights for profile in profiles]),
            ends=np.cumsum([len(profile.terms) for profile in profiles]),
        )
        (folder / _KEYPHRASES).write_bytes(orjson.dumps(keyphrases))
    return {"rows_in": len(papers), "indexed": len(profiles)}


def _merge(folder: Path, parts: Sequence[Output], most: int, memory_gb: float) -> Counts:
    tables = {}
    counts: dict[str, float] = {}
    for name in TABLES:
        folders = [part.path(name) for part in parts]
        tables[name], dropped = merge(folders, most, memory_gb, _LEAST[name])
        counts |= {f"{name}/rows": len(tables[name]), f"{name}/dropped/rare": dropped}
    profiles, keyphrases = [], []
    for part in parts:
        if part.counts["indexed"]:
            with np.load(part.path(_PROFILES)) as saved:
                columns = (
                    np.split(saved[name], saved["ends"][:-1]) for name in ("terms", "weights")
                )
                profiles += [weighted(rough, tables["usage"]) for rough in map(Profile, *columns)]
            keyphrases += orjson.loads(part.path(_KEYPHRASES).read_bytes())
    Knowledge(**tables, neighbours=Neighbours.of(profiles, keyphrases)).save(folder)
    return counts
