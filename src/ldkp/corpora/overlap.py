"""Clearing a corpus of papers that another corpus holds, or that a model has seen."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ldkp.corpora.corpus import Corpus, Shard, write_shards
from ldkp.corpora.fingerprints import Fingerprints
from ldkp.errors import LdkpError
from ldkp.stages import Counts, Output, Stage, Workspace

FINGERPRINTS = "fingerprints.npz"
_IDS = "ids.json"
_PAPERS_A_TASK = 500


@dataclass(frozen=True)
class Known:
    """A file of fingerprints within an output."""

    output: Output
    file: str = FINGERPRINTS


def fingerprints(corpus: Corpus, workspace: Workspace) -> Output:
    """An output that holds the fingerprints of the corpus's papers."""
    parts = workspace.run_shards(
        [
            Stage("fingerprint", _fingerprint, {"shards": shards}, label=corpus.name)
            for shards in _batches(corpus)
        ]
    )
    if len(parts) == 1:
        return parts[0]
    return workspace.run(Stage("fingerprints", _unite, {"parts": parts}, label=corpus.name))


def overlap(corpus: Corpus, known: Sequence[Known], workspace: Workspace) -> list[str]:
    """The ids of the corpus's papers that are among the known ones."""
    stages = [
        Stage("overlap", _find, {"shards": shards, "known": list(known)}, label=corpus.name)
        for shards in (_batches(corpus) if known else ())
    ]
    parts = workspace.run_shards(stages)
    return [id for part in parts for id in json.loads(part.path(_IDS).read_bytes())]


def leave_out(corpus: Corpus, ids: Sequence[str], workspace: Workspace) -> Corpus:
    if not ids:
        return corpus
    if len(ids) == len(corpus):
        raise LdkpError(
            f"every paper of {corpus.name} is both trained on and tested on. Use separate papers, "
            "or `--set overlap=keep`."
        )
    inputs = {"corpus": corpus, "ids": list(ids), "name": corpus.name, "read": corpus.output}
    return Corpus(corpus.name, workspace.run(Stage("clear", _clear, inputs, label=corpus.name)))


def _batches(corpus: Corpus) -> list[list[Shard]]:
    batches: list[list[Shard]] = []
    for shard in corpus.shards:
        if not batches or sum(map(len, batches[-1])) >= _PAPERS_A_TASK:
            batches.append([])
        batches[-1].append(shard)
    return batches


def _fingerprint(folder: Path, shards: list[Shard]) -> Counts:
    Fingerprints.of(paper for shard in shards for paper in shard).save(folder / FINGERPRINTS)
    return {"rows_in": sum(map(len, shards))}


def _unite(folder: Path, parts: list[Output]) -> Counts:
    loaded = [Fingerprints.load(part.path(FINGERPRINTS)) for part in parts]
    Fingerprints.union(loaded).save(folder / FINGERPRINTS)
    return {"rows_in": sum(part.counts["rows_in"] for part in parts)}


@lru_cache(maxsize=1)
def _load(paths: tuple[Path, ...], fingerprints: tuple[str, ...]) -> Fingerprints:
    return Fingerprints.union([Fingerprints.load(path) for path in paths])


def _find(folder: Path, shards: list[Shard], known: list[Known]) -> Counts:
    papers = _load(
        tuple(entry.output.path(entry.file) for entry in known),
        tuple(entry.output.fingerprint for entry in known),
    )
    ids = [paper.id for shard in shards for paper in shard if papers.holds(paper)]
    (folder / _IDS).write_text(json.dumps(ids))
    return {"rows_in": sum(map(len, shards)), "overlapping": len(ids)}


def _clear(folder: Path, corpus: Corpus, ids: list[str], name: str, read: Output) -> Counts:
    unwanted = set(ids)
    kept = write_shards(folder, (paper for paper in corpus if paper.id not in unwanted), name)
    corpus.origin.save(folder)
    return {**read.counts, "rows_out": kept, "dropped/overlap": len(corpus) - kept}
