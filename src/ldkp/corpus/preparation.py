"""Turning CORPUS arguments into a prepared corpus."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from ldkp.corpus.prepared import Corpus, write_shards
from ldkp.readers.corpora import CorpusFiles, find_corpus, read_documents
from ldkp.stages.stage import Counts, Stage
from ldkp.stages.workspace import Workspace


def prepare(
    corpora: Sequence[str], workspace: Workspace, split: str = "test", limit: int | None = None
) -> Corpus:
    """The first `limit` documents of some CORPUS arguments, as one corpus."""
    found = [find_corpus(corpus, split) for corpus in corpora]
    name = "+".join(files.name for files in found)
    stage = Stage("read", 1, _write, {"corpora": found, "limit": limit}, label=name)
    return Corpus(name, workspace.run(stage))


def _write(folder: Path, corpora: list[CorpusFiles], limit: int | None) -> Counts:
    counts: Counter[str] = Counter()
    documents = chain.from_iterable(read_documents(files, counts) for files in corpora)
    counts["rows_out"] = write_shards(folder, islice(documents, limit))
    return counts
