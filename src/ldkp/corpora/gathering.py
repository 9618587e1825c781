"""Reading a large collection of files in pieces, so that a killed run reads only what is left."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.corpora.finding import CorpusFiles, find_input
from ldkp.corpora.reading import read_documents
from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.stages import Counts, Output, Stage, Workspace

FILES_A_PIECE = 200


def gather(inputs: Sequence[str], name: str, encoding: str, workspace: Workspace) -> Corpus:
    """Every document of some files and folders. An unreadable paper is counted and passed over."""
    found = [find_input(location) for location in inputs]
    sources = list(dict.fromkeys(source for files in found for source in files.sources))
    starts = range(0, len(sources), FILES_A_PIECE)
    pieces = []
    for start in progress(starts, f"reading {name}", len(starts)):
        files = CorpusFiles(name, tuple(sources[start : start + FILES_A_PIECE]))
        reading = {"files": files, "encoding": encoding}
        stage = Stage("read-piece", _read, reading, {"workers": workspace.workers}, name)
        pieces.append(Corpus(name, workspace.run(stage)))
    counts = Counter({"dropped/other_format": sum(files.other_files for files in found)})
    for piece in pieces:
        counts.update(piece.output.counts)
    joining = {"pieces": [piece.output for piece in pieces], "name": name, "counts": counts}
    return Corpus(name, workspace.run(Stage("gather", _join, joining, label=name)))


def _read(folder: Path, files: CorpusFiles, encoding: str, workers: int) -> Counts:
    counts: Counter[str] = Counter()
    counts["rows_out"] = write_shards(folder, read_documents(files, counts, encoding, workers))
    return counts


def _join(folder: Path, pieces: Sequence[Output], name: str, counts: Counts) -> Counts:
    def documents() -> Iterator[Document]:
        ids = set()
        for piece in pieces:
            for document in Corpus(name, piece):
                if document.id in ids:
                    raise LdkpError(f"{name}: two documents have the id {document.id!r}")
                ids.add(document.id)
                yield document

    if not write_shards(folder, documents(), name):
        raise LdkpError(f"{name} holds no document")
    return counts
