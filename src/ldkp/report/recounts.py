"""The stage that tells, shard by shard, which references were among each system's candidates."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from ldkp.corpora.corpus import Corpus, Shard
from ldkp.errors import LdkpError
from ldkp.methods.candidacy import Candidacy
from ldkp.scoring.misses import Recount
from ldkp.stages import Counts, Output, Stage, Workspace
from ldkp.text.words import reference_keys

log = logging.getLogger(__name__)

_FILE = "recounts.json"


def recount(corpus: Corpus, candidacies: Sequence[Candidacy], workspace: Workspace) -> list[Output]:
    """All systems share a shard's stage, so that each paper is cut into tokens once."""
    code = [root for candidacy in candidacies for root in candidacy.code]
    shards = corpus.shards if candidacies else []
    return workspace.run_shards(
        [
            Stage(
                "recount",
                _write,
                {"shard": shard, "candidacies": candidacies},
                label=f"{corpus.name} {number}/{len(shards)}",
                code=code,
                still_fails=_still_fails,
            )
            for number, shard in enumerate(shards, 1)
        ]
    )


def _write(folder: Path, shard: Shard, candidacies: Sequence[Candidacy]) -> Counts:
    rows = list(_rows(shard, candidacies))
    (folder / _FILE).write_bytes(orjson.dumps(rows))
    return {"rows_out": len(rows), "failed": sum(None in row for row in rows)}


def _still_fails(output: Output, shard: Shard, candidacies: Sequence[Candidacy]) -> bool:
    return orjson.dumps(list(_rows(shard, candidacies))) == output.path(_FILE).read_bytes()


def _rows(shard: Shard, candidacies: Sequence[Candidacy]) -> Iterator[list[Any]]:
    """Where candidates cannot be found, the report calls a miss's cause unknown, and goes on."""
    finders = dict(enumerate(candidacy.load() for candidacy in candidacies))
    for document in shard:
        references, row = reference_keys(document), list[Any]([None] * len(candidacies))
        for column, find in list(finders.items()):
            try:
                found = find(document)
            except (OSError, MemoryError):
                raise
            except Exception as error:
                method = candidacies[column].method
                log.warning(f"{document.id}: the candidates of {method} are not known: {error}")
                # Such as a model that cannot be fetched, which every paper would try again.
                if isinstance(error, LdkpError):
                    del finders[column]
            else:
                held = list(map(found.holds, references))
                row[column] = (len(found.certain), len(found.possible), held)
        yield row


def read_recounts(outputs: Sequence[Output]) -> Iterator[list[Recount | None]]:
    """For each paper, an item for each candidacy."""
    for output in outputs:
        for row in orjson.loads(output.path(_FILE).read_bytes()):
            yield [Recount(*each) if each else None for each in row]
