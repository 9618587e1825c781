"""Turning CORPUS arguments into a prepared corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ldkp.corpora.corpus import INDEX, NAME, Corpus, write_shards
from ldkp.corpora.finding import CorpusFiles, find_corpus
from ldkp.corpora.reading import read_documents
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.stages import Counts, Stage, Workspace, open_output, read_manifest


def open_prepared(location: str) -> Corpus | None:
    """The corpus at a location, if a stage prepared it. Flows hand corpora on this way."""
    manifest = read_manifest(location)
    if manifest is None or INDEX not in manifest["files"] or NAME not in manifest["files"]:
        return None
    output = open_output(location)
    return Corpus(output.path(NAME).read_text(encoding="utf-8"), output)


def prepare(
    corpora: Sequence[str],
    workspace: Workspace,
    split: str = "test",
    limit: int | None = None,
    encoding: str = "utf-8",
    name: str | None = None,
) -> Corpus:
    """The first `limit` documents of some CORPUS arguments, as one corpus."""
    if len(corpora) == 1 and (prepared := open_prepared(corpora[0])):
        return prepared
    found = [find_corpus(corpus, split, encoding) for corpus in corpora]
    name = name or "+".join(files.name for files in found)
    inputs = {"corpora": found, "limit": limit, "encoding": encoding, "name": name}
    stage = Stage("read", _write, inputs, {"workers": workspace.workers}, name)
    return Corpus(name, workspace.run(stage))


def _write(
    folder: Path,
    corpora: list[CorpusFiles],
    limit: int | None,
    encoding: str,
    name: str,
    workers: int,
) -> Counts:
    counts: Counter[str] = Counter()
    documents = (
        # An id is unique only within its own corpus.
        replace(document, id=f"{number}:{document.id}") if corpora[1:] else document
        for number, files in enumerate(corpora, 1)
        for document in read_documents(files, counts, encoding, workers)
    )
    shown = progress(islice(documents, limit), f"reading {name}")
    counts["rows_out"] = write_shards(folder, shown, name)
    if not counts["rows_out"]:
        raise LdkpError(f"{name} holds no document")
    return counts
