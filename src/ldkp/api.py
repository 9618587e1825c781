"""The Python API: keyphrases of files, documents or a string, with no server."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.errors import LdkpError
from ldkp.extractors.extraction import Extraction
from ldkp.readers.collection import OnUnreadable
from ldkp.readers.corpora import find_input, placed_documents
from ldkp.settings.loading import profile_settings
from ldkp.settings.root import Settings

log = logging.getLogger(__name__)

# A file, a folder, a glob, an fsspec URL, a corpus's name, or a document itself.
Input = str | Path | Document


def extract(
    inputs: Input | Iterable[Input],
    *,
    method: str | None = None,
    model: str | Path | None = None,
    top: int | None = None,
    settings: Settings | None = None,
) -> Iterator[Prediction]:
    """A prediction for each document of the inputs, in their order. A string is a path.

    Without `top`, each has as many phrases as the method chooses, or else ten. Where the method
    fails on a document, its prediction has `error` set.
    """
    settings = settings or profile_settings("cpu")
    extraction = Extraction.of(method, model, top, settings)
    documents = read(inputs, encoding=settings.encoding, workers=settings.workers)
    return (prediction for _, prediction in extraction.run(documents))


def extract_text(
    text: str,
    *,
    method: str | None = None,
    model: str | Path | None = None,
    top: int | None = None,
    settings: Settings | None = None,
) -> tuple[Keyphrase, ...]:
    """The keyphrases of a string, best first. It is taken as it is, so offsets refer to it."""
    document = Document("text", sections=(Section("", text),))
    [prediction] = extract(document, method=method, model=model, top=top, settings=settings)
    if prediction.error:
        raise LdkpError(prediction.error)
    return prediction.keyphrases


def read(
    inputs: Input | Iterable[Input],
    *,
    encoding: str = "utf-8",
    on_unreadable: OnUnreadable | None = None,
    workers: int | None = None,
) -> Iterator[Document]:
    """The documents of the inputs, in their order, without their printed keyword lines.

    A file that cannot be read raises `LdkpError`, unless `on_unreadable` takes the error.
    """
    counts: Counter[str] = Counter()
    places: dict[str, str] = {}
    for given in [inputs] if isinstance(inputs, Input) else inputs:
        if isinstance(given, Document):
            yield given
            continue
        files = find_input(os.fspath(given))
        for place, document in placed_documents(files, counts, encoding, on_unreadable, workers):
            if document.id in places:
                log.warning(
                    f"{place}: the id {document.id!r} is also that of {places[document.id]}"
                )
            if not document.parts:
                log.warning(f"{place}: no text")
            places[document.id] = place
            yield document
    if removed := counts["keyword_lines_removed"]:
        log.info(f"printed keyword lines left out: {removed:,}")
    if others := counts["dropped/other_format"]:
        log.info(f"files of other formats passed over: {others:,}")
