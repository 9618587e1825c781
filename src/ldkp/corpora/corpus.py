"""A corpus as stages use it: cleaned documents in shards, whatever form they came in."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import orjson
import zstandard

from ldkp.documents import Document, Section
from ldkp.stages import Output, digest

INDEX = "shards.json"
NAME = "name.txt"
_ORIGIN = "origin.json"
Division = Callable[[Iterable[Document]], Iterable[Iterable[Document]]]


@dataclass
class Origin:
    """Where a corpus's documents came from, and what was passed over on the way."""

    # `small`, `medium` or `large`, if it is the whole of such a set.
    size: str = ""
    # The commit of each data set on the hub.
    revisions: dict[str, str] = field(default_factory=dict)
    # Each file that could not be read, with the reason.
    unreadable: list[list[str]] = field(default_factory=list)
    other_formats: list[str] = field(default_factory=list)
    # The ids of the documents that have no text.
    empty: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, output: Output) -> Self:
        path = output.path(_ORIGIN)
        return cls(**json.loads(path.read_bytes())) if path.exists() else cls()

    def save(self, folder: Path) -> None:
        (folder / _ORIGIN).write_text(json.dumps(asdict(self)))


@dataclass(frozen=True)
class Shard:
    """Some consecutive documents of a corpus: the work of one task."""

    output: Output
    file: str
    size: int
    fingerprint: str

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Document]:
        with zstandard.open(self.output.path(self.file), "rt", encoding="utf-8") as lines:
            yield from map(_document, lines)


@dataclass(frozen=True)
class Corpus:
    """Documents that stream from disk, any number of times."""

    name: str
    output: Output

    @cached_property
    def shards(self) -> list[Shard]:
        index = json.loads(self.output.path(INDEX).read_bytes())
        return [Shard(self.output, **entry) for entry in index]

    @cached_property
    def origin(self) -> Origin:
        return Origin.of(self.output)

    @property
    def fingerprint(self) -> str:
        return digest(self.shards)

    def __len__(self) -> int:
        return sum(map(len, self.shards))

    def __iter__(self) -> Iterator[Document]:
        for shard in self.shards:
            yield from shard


def by_position(documents: Iterable[Document]) -> Iterator[Iterable[Document]]:
    """Small corpora still fill every core, and large ones need few tasks."""
    rest = iter(documents)
    for number, first in enumerate(rest):
        yield chain([first], islice(rest, min(2000, 25 << (number // 12)) - 1))


def write_shards(
    folder: Path,
    documents: Iterable[Document],
    name: str = "",
    divide: Division = by_position,
    level: int = 1,
) -> int:
    """Write documents as a `Corpus` reads them, and return how many there were."""
    index: list[dict[str, Any]] = []
    for number, share in enumerate(divide(documents)):
        lines = list(map(_row, share))
        file = f"{number:05}.jsonl.zst"
        content = zstandard.ZstdCompressor(level, write_checksum=True).compress(b"".join(lines))
        (folder / file).write_bytes(content)
        fingerprint = hashlib.sha256(content).hexdigest()
        index.append({"file": file, "size": len(lines), "fingerprint": fingerprint})
    (folder / NAME).write_text(name, encoding="utf-8")
    (folder / INDEX).write_text(json.dumps(index))
    return sum(entry["size"] for entry in index)


def _row(document: Document) -> bytes:
    row = {part.name: getattr(document, part.name) for part in fields(document)}
    return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)


def _document(line: str) -> Document:
    row = orjson.loads(line)
    return Document(
        row["id"],
        row["title"],
        row["abstract"],
        tuple(Section(**section) for section in row["sections"]),
        tuple(row["keyphrases"]),
        tuple(map(tuple, row["keyphrase_stems"])),
        tuple(row["fields_of_study"]),
        row["title_tags"],
        row["abstract_tags"],
    )
