"""What scoring needs of a document, so that it is stemmed once for any number of methods."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson
import zstandard

from ldkp.documents import Document
from ldkp.text.words import StemmedText, reference_keys

# Roughly what a model with 512 sub-words, and one with 4,096, can read.
EARLY_WORDS, MIDDLE_WORDS = 400, 3000
TITLE, ABSTRACT, EARLY, MIDDLE, LATE, ABSENT = PLACES = (
    "title",
    "abstract",
    f"body to word {EARLY_WORDS:,}",
    f"words {EARLY_WORDS + 1:,} to {MIDDLE_WORDS:,}",
    f"after word {MIDDLE_WORDS:,}",
    "absent",
)


@dataclass(frozen=True)
class Answers:
    """A document's distinct references, and the text in which phrases are present or absent."""

    id: str
    # The accepted keys of each reference.
    references: list[tuple[str, ...]]
    # Where each reference first occurs: one of PLACES.
    places: list[str]
    words: int
    fields_of_study: tuple[str, ...]
    text: StemmedText

    @classmethod
    def of(cls, document: Document) -> "Answers":
        text = StemmedText(document)
        references = reference_keys(document)
        places = [_place(forms, text, document) for forms in references]
        _, words = text.count_before()
        return cls(document.id, references, places, words, document.fields_of_study, text)


def _place(forms: tuple[str, ...], text: StemmedText, document: Document) -> str:
    starts = [text.start(key) for key in forms if key in text]
    if not starts:
        return ABSENT
    part, word = text.count_before(min(starts))
    kind, _ = document.parts[part]
    if kind in (TITLE, ABSTRACT):
        return kind
    return EARLY if word < EARLY_WORDS else MIDDLE if word < MIDDLE_WORDS else LATE


def write_answers(path: Path, answers: Iterable[Answers]) -> int:
    """Write what `read_answers` reads, and return the number of documents."""
    documents = 0
    with zstandard.open(path, "wb", cctx=zstandard.ZstdCompressor(level=1)) as file:
        for document in answers:
            file.write(orjson.dumps(document, default=str, option=orjson.OPT_APPEND_NEWLINE))
            documents += 1
    return documents


def read_answers(path: Path) -> Iterator[Answers]:
    with zstandard.open(path, "rt", encoding="utf-8") as lines:
        for row in map(orjson.loads, lines):
            row["references"] = [tuple(forms) for forms in row["references"]]
            row["fields_of_study"] = tuple(row["fields_of_study"])
            row["text"] = StemmedText(row["text"])
            yield Answers(**row)
