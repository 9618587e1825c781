"""Reading a large collection in pieces, so that a changed file costs only its own piece."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from xxhash import xxh3_64_intdigest

from ldkp.corpora.corpus import Corpus, Origin, Shard, write_shards
from ldkp.corpora.finding import CorpusFiles, find_input, told_apart
from ldkp.corpora.preparation import read_noting, still_unreadable
from ldkp.corpora.published import HubFile
from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.readers.formats import is_paper
from ldkp.stages import Counts, Output, Source, Stage, Workspace

T = TypeVar("T")

# The usual bytes of a piece's files and of a shard's text. Neither gets more than twice that.
PIECE_BYTES, SHARD_BYTES = 4_000_000, 1_000_000
# A short document costs more than its length, and a PDF less than its size.
_LEAST_BYTES, _PAPER_BYTES = 10_000, 60_000
# A batch keeps its text for good, so it spends a little time on its size.
_COMPRESSION = 5
_IDS = "ids.json"


@dataclass(frozen=True)
class Collection(Corpus):
    """A corpus whose shards stay in the pieces that were read. `output` only sums these up."""

    pieces: Sequence[Output] = ()
    other_files: Sequence[str] = ()

    @cached_property
    def shards(self) -> list[Shard]:
        return [shard for piece in self.pieces for shard in Corpus(self.name, piece).shards]

    @cached_property
    def origin(self) -> Origin:
        whole = Origin(other_formats=list(self.other_files))
        for part in map(Origin.of, self.pieces):
            whole.revisions |= part.revisions
            whole.unreadable += part.unreadable
            whole.other_formats += part.other_formats
            whole.empty += part.empty
        return whole


def gather(
    inputs: Sequence[str], name: str, limit: int | None, encoding: str, workspace: Workspace
) -> Collection:
    """The first `limit` documents of some files and folders. An unreadable file is passed over."""
    found = told_apart([find_input(location).pinned() for location in inputs])
    sources = list(dict.fromkeys(source for files in found for source in files.sources))
    shares = [sources] if limit else list(by_content(sources, _weigh_file, PIECE_BYTES))
    stages = [
        Stage(
            "read-piece",
            _read,
            {"corpora": [CorpusFiles("", tuple(share))], "limit": limit, "encoding": encoding},
            {"workers": 1 if shares[1:] else workspace.workers},
            still_fails=still_unreadable,
        )
        for share in shares
    ]
    # On this machine, whatever runs the other shards: a cluster need not see the files.
    pieces = Workspace(
        workspace.store.location, workspace.workers, workspace.store.force
    ).run_shards(stages)
    others = list(dict.fromkeys(file for files in found for file in files.other_files))
    counts = Counter({"dropped/other_format": len(others)})
    for piece in pieces:
        counts.update(piece.counts)
    collection = Collection(name, Output(inputs[0], "", counts), pieces, others)
    _check_ids(collection, shares, encoding)
    if not len(collection):
        reasons = [reason for _, reason in collection.origin.unreadable[:3]]
        raise LdkpError(". ".join([f"{name} holds no document", *reasons]))
    return collection


def by_content(
    items: Iterable[T], weigh: Callable[[T], tuple[str, int]], usual: int
) -> Iterator[list[T]]:
    """Runs of items that end where an item's own name says, so that the others keep their runs."""
    run: list[T] = []
    total = 0
    for item in items:
        name, weight = weigh(item)
        if run and (total + weight > 2 * usual or weight >= usual):
            yield run
            run, total = [], 0
        run.append(item)
        total += weight
        if xxh3_64_intdigest(name.encode(errors="replace")) % usual < weight:
            yield run
            run, total = [], 0
    if run:
        yield run


def _weigh_file(source: Source | HubFile) -> tuple[str, int]:
    if isinstance(source, HubFile):
        return source.path, PIECE_BYTES
    size = _PAPER_BYTES if is_paper(source) else source.size + _LEAST_BYTES
    return source.id or source.name, size


def _weigh_document(document: Document) -> tuple[str, int]:
    return document.id, sum(len(text) for _, text in document.parts) + _LEAST_BYTES


def _read(
    folder: Path, corpora: list[CorpusFiles], limit: int | None, encoding: str, workers: int
) -> Counts:
    counts: Counter[str] = Counter()
    origin, ids = Origin(), []

    def documents() -> Iterator[Document]:
        read = islice(read_noting(corpora[0], origin, counts, encoding, workers), limit)
        for document in progress(read, "reading"):
            ids.append(document.id)
            yield document

    divide = partial(by_content, weigh=_weigh_document, usual=SHARD_BYTES)
    counts["rows_out"] = write_shards(folder, documents(), divide=divide, level=_COMPRESSION)
    origin.save(folder)
    (folder / _IDS).write_text(json.dumps(ids))
    return counts


def _check_ids(
    collection: Collection, shares: Sequence[Sequence[Source | HubFile]], encoding: str
) -> None:
    """Two pieces that share an id are read as one, since the reader names both of its places."""
    places: dict[str, int] = {}
    for place, piece in enumerate(collection.pieces):
        for id in json.loads(piece.path(_IDS).read_bytes()):
            if (first := places.setdefault(id, place)) != place:
                both = CorpusFiles("", (*shares[first], *shares[place]))
                deque(read_noting(both, Origin(), Counter(), encoding, 1), 0)
                raise LdkpError(f"{collection.name}: two documents have the id {id!r}")
