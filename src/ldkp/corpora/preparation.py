"""Turning CORPUS arguments into a prepared corpus."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ldkp.corpora.corpus import INDEX, NAME, Corpus, Origin, write_shards
from ldkp.corpora.finding import CorpusFiles, find_corpus, told_apart
from ldkp.corpora.published import HubFile
from ldkp.corpora.reading import OnUnreadable, read_documents, skip_paper
from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.stages import Counts, Output, Source, Stage, Workspace, open_output, read_manifest
from ldkp.stages.sources import in_archive, kind_of


def open_prepared(location: str) -> Corpus | None:
    """The corpus at a location, if a stage prepared it. Flows hand corpora on this way."""
    if in_archive(location) or kind_of(location) != "directory":
        return None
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
    found = [find_corpus(corpus, split, encoding).pinned() for corpus in corpora]
    name = name or "+".join(files.name for files in found)
    inputs = {"corpora": found, "limit": limit, "encoding": encoding, "name": name}
    options = {"workers": workspace.workers}
    stage = Stage("read", _write, inputs, options, name, still_fails=still_unreadable)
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
    origin = Origin()
    documents = (
        # An id is unique only within its own corpus.
        replace(document, id=f"{number}:{document.id}") if corpora[1:] else document
        for number, files in enumerate(corpora, 1)
        for document in read_noting(files, origin, counts, encoding, workers, skip_paper)
    )
    shown = progress(islice(documents, limit), f"reading {name}")
    counts["rows_out"] = write_shards(folder, shown, name)
    if not counts["rows_out"]:
        raise LdkpError(f"{name} holds no document")
    origin.save(folder)
    # Looking for one more paper must not count as reading it.
    read = dict(counts)
    if corpora[0].size and not corpora[1:] and next(documents, None) is None:
        replace(origin, size=corpora[0].size).save(folder)
    return read


def read_noting(
    files: CorpusFiles,
    origin: Origin,
    counts: Counter[str],
    encoding: str,
    workers: int,
    on_unreadable: OnUnreadable = lambda source, error: None,
) -> Iterator[Document]:
    """The files' documents. What is passed over goes into `origin`."""

    def note(source: Source, error: Exception) -> None:
        on_unreadable(source, error)
        origin.unreadable.append([source.location, str(error)])

    hub = (each for each in files.sources if isinstance(each, HubFile))
    origin.revisions |= {each.repository: each.revision for each in hub}
    others = origin.other_formats.append
    for document in read_documents(files, counts, encoding, workers, note, on_other=others):
        origin.empty += [] if document.parts else [document.id]
        yield document


def still_unreadable(
    output: Output, corpora: list[CorpusFiles], encoding: str, workers: int, **_: object
) -> bool:
    """Whether each file that a reading passed over fails as it did. The others are not read."""
    before, now = Origin.of(output).unreadable, Origin()
    failed = {location for location, _ in before}
    for files in told_apart(corpora):
        again = (each for each in files.sources if getattr(each, "location", "") in failed)
        deque(read_noting(CorpusFiles("", tuple(again)), now, Counter(), encoding, workers), 0)
    return {*map(tuple, before)} <= {*map(tuple, now.unreadable)}
