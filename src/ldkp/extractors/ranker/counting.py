"""The stages that gather `Knowledge` from a corpus of any size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson

from ldkp.extractors.ranker.knowledge import (
    TALLIES,
    Knowledge,
    identity,
    rough_profile,
    shares,
    weighted,
)
from ldkp.extractors.ranker.neighbours import Neighbours, Profile
from ldkp.extractors.ranker.phrases import Paper
from ldkp.extractors.ranker.selection import Portion, Selection
from ldkp.extractors.ranker.tallies import Tally, merge
from ldkp.settings.ranker import RankerSettings
from ldkp.stages.outputs import Output
from ldkp.stages.stage import Counts, Stage
from ldkp.stages.workspace import Workspace

# What one paper alone uses says little of others, and is most of the rows. One choice says much.
_FLOORS = {"usage": 2, "choices": 1, "grammar": 2}
_PROFILES, _KEYPHRASES = "profiles.npz", "keyphrases.json"


def gather(papers: Selection, settings: RankerSettings, workspace: Workspace) -> Output:
    indexed = np.zeros(len(papers.corpus), bool)
    indexed[papers.order[: settings.neighbour_papers]] = True
    remaining = iter(indexed[np.sort(papers.order)].tolist())
    stages = [
        Stage("ranker-count", 1, _count, {"papers": portion, "indexed": chosen})
        for portion in papers.first()
        for chosen in [[place for place in range(len(portion)) if next(remaining)]]
    ]
    inputs = {"parts": workspace.run_shards(stages), "capacity": settings.table_rows}
    return workspace.run(Stage("ranker-knowledge", 1, _merge, inputs))


def _count(folder: Path, papers: Portion, indexed: list[int]) -> Counts:
    tallies: dict[str, list[Tally]] = {name: [] for name in TALLIES}
    profiles, identities, keyphrases = [], [], []
    wanted = set(indexed)
    for place, document in enumerate(papers):
        paper = Paper.of(document)
        for name, share in shares(paper).items():
            tallies[name].append(share)
        if place in wanted:
            profiles.append(rough_profile(paper))
            identities.append(identity(document))
            keyphrases.append(document.keyphrases)
    for name, parts in tallies.items():
        Tally.total(parts).save(folder / name)
    np.savez(
        folder / _PROFILES,
        terms=np.concatenate([np.zeros(0, np.uint64), *(one.terms for one in profiles)]),
        weights=np.concatenate([np.zeros(0), *(one.weights for one in profiles)]),
        ends=np.cumsum([len(one.terms) for one in profiles], dtype=int),
        identities=np.array(identities, np.uint64),
    )
    (folder / _KEYPHRASES).write_bytes(orjson.dumps(keyphrases))
    return {"rows_in": len(papers)}


def _merge(folder: Path, parts: Sequence[Output], capacity: int) -> Counts:
    tallies = {
        name: merge([part.path(name) for part in parts], _FLOORS[name], capacity)
        for name in TALLIES
    }
    papers = int(sum(part.counts["rows_in"] for part in parts))
    profiles, identities, keyphrases = [], [], []
    for part in parts:
        with np.load(part.path(_PROFILES)) as saved:
            terms, weights = (np.split(saved[name], saved["ends"]) for name in ("terms", "weights"))
            identities.append(saved["identities"])
        rough = map(Profile, terms[:-1], weights[:-1])
        profiles += [weighted(profile, tallies["usage"], papers) for profile in rough]
        keyphrases += orjson.loads(part.path(_KEYPHRASES).read_bytes())
    neighbours = Neighbours.of(profiles, np.concatenate(identities), keyphrases)
    Knowledge(papers, **tallies, neighbours=neighbours).save(folder)
    return {
        "rows_in": papers,
        **{f"{name}/rows": len(tally.keys) for name, tally in tallies.items()},
        **{f"{name}/least_papers": tally.floor for name, tally in tallies.items()},
    }
