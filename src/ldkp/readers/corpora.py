"""Reading a CORPUS argument into documents."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import fsspec

from ldkp.documents import Document, Section
from ldkp.stages.sources import Source, find_sources


@dataclass(frozen=True)
class CorpusFiles:
    """The files behind a CORPUS argument."""

    name: str
    sources: tuple[Source, ...]


def find_corpus(corpus: str, split: str = "test") -> CorpusFiles:
    """Check a CORPUS argument and list its files. `split` applies where it has several."""
    sources = find_sources([corpus])
    return CorpusFiles(sources[0].name.split(".")[0], tuple(sources))


def read_documents(
    files: CorpusFiles, counts: Counter[str], encoding: str = "utf-8"
) -> Iterator[Document]:
    """The corpus's documents. What is removed or dropped is added to `counts`."""
    for source in files.sources:
        with fsspec.open(source.location, "rt", compression="infer", encoding=encoding) as lines:
            for row in map(json.loads, lines):
                counts["rows_in"] += 1
                yield Document(
                    row["id"],
                    row["title"],
                    row["abstract"],
                    tuple(Section(**section) for section in row["sections"]),
                    tuple(row.get("keyphrases", ())),
                    tuple(map(tuple, row.get("keyphrase_stems", ()))),
                )
