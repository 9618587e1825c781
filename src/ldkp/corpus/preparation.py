"""Turning CORPUS arguments into a prepared corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ldkp.corpus.prepared import INDEX, NAME, Corpus, write_shards
from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.readers.corpora import CorpusFiles, find_corpus, read_documents
from ldkp.stages.outputs import open_output, read_manifest
from ldkp.stages.stage import Counts, Stage
from ldkp.stages.workspace import Workspace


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
    return Corpus(name, workspace.run(Stage("read", 3, _write, inputs, label=name)))


def _write(
    folder: Path, corpora: list[CorpusFiles], limit: int | None, encoding: str, name: str
) -> Counts:
    counts: Counter[str] = Counter()
    documents = islice(_documents(corpora, counts, encoding), limit)
    counts["rows_out"] = write_shards(folder, progress(documents, f"reading {name}"), name)
    if not counts["rows_out"]:
        raise LdkpError(f"{name} holds no document")
    return counts


def _documents(
    corpora: list[CorpusFiles], counts: Counter[str], encoding: str
) -> Iterator[Document]:
    for number, files in enumerate(corpora, 1):
        for document in read_documents(files, counts, encoding):
            # An id is unique only within its own corpus.
            yield replace(document, id=f"{number}:{document.id}") if corpora[1:] else document
