"""The stage that tells, shard by shard, which references were among each system's candidates."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from ldkp.corpora.corpus import Corpus, Shard
from ldkp.methods.candidacy import Candidacy
from ldkp.scoring.misses import Recount
from ldkp.stages import Counts, Output, Stage, Workspace
from ldkp.text.words import reference_keys

_FILE = "recounts.json"


def recount(corpus: Corpus, candidacies: Sequence[Candidacy], workspace: Workspace) -> list[Output]:
    """All systems share a shard's stage, so that each paper is cut into tokens once."""
    code = [root for candidacy in candidacies for root in candidacy.code]
    shards = corpus.shards if candidacies else []
    return workspace.run_shards(
        [
            Stage(
                "candidates",
                _write,
                {"shard": shard, "candidacies": candidacies},
                label=f"{corpus.name} {number}/{len(shards)}",
                code=code,
            )
            for number, shard in enumerate(shards, 1)
        ]
    )


def _write(folder: Path, shard: Shard, candidacies: Sequence[Candidacy]) -> Counts:
    finders, rows = [candidacy.load() for candidacy in candidacies], []
    for document in shard:
        references = reference_keys(document)
        row: list[tuple[int, int, list[bool | None]] | None] = []
        for find in finders:
            try:
                found = find(document)
            except (OSError, MemoryError):
                raise
            except Exception:
                # The method failed on this paper too, which its prediction says.
                row.append(None)
                continue
            held = list(map(found.holds, references))
            row.append((len(found.certain), len(found.possible), held))
        rows.append(row)
    (folder / _FILE).write_bytes(orjson.dumps(rows))
    return {"rows_out": len(rows)}


def read_recounts(outputs: Sequence[Output]) -> Iterator[list[Recount | None]]:
    """For each paper, an item for each candidacy."""
    for output in outputs:
        for row in orjson.loads(output.path(_FILE).read_bytes()):
            yield [Recount(*each) if each else None for each in row]
