"""Print the keyphrases of documents, or of a corpus.

Reads PDF, JATS and TEI XML, Markdown, plain text, CSV, JSON Lines and Parquet.
"""

import argparse
import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ldkp.cli.options import (
    add_extraction_options,
    add_settings_options,
    fetched,
    settings_from,
)
from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError

log = logging.getLogger(__name__)

Result = tuple[Document, Prediction]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="*",
        help="a file, a folder, a glob, a corpus's name, or - for standard input (the default)",
    )
    add_extraction_options(parser)
    form = parser.add_argument_group("output (default: a table)").add_mutually_exclusive_group()
    form.add_argument("--jsonl", action="store_true", help="print predictions as JSON Lines")
    form.add_argument("--csv", action="store_true", help="print CSV: id,rank,phrase,score")
    form.add_argument(
        "--html", metavar="FILE", help="write a page with the phrases highlighted in the text"
    )
    add_settings_options(parser, "engine", "encoding")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.api import read
    from ldkp.corpora.finding import find_input
    from ldkp.experiment.extraction import Extraction
    from ldkp.readers.predictions import write_predictions
    from ldkp.readers.standard_input import with_standard_input
    from ldkp.report import keyphrases

    if not arguments.inputs and sys.stdin.isatty():
        raise LdkpError("name a file or a folder, or pipe a document in")
    settings = settings_from(arguments)
    model = fetched(arguments.model)
    extraction = Extraction.of(arguments.method, model, arguments.top, settings)
    # A fault in one file or document does not stop the others, but does fail the command.
    faults: Counter[str] = Counter()
    # The fault of a lone file needs no count after it, and so waits to be the command's error.
    held: list[str] = []

    def unreadable(source: object, error: Exception) -> None:
        (held.append if files == 1 else log.warning)(str(error))
        faults["files not read"] += 1

    def watched(results: Iterable[Result]) -> Iterator[Result]:
        for document, prediction in results:
            faults["documents that the method failed on"] += prediction.error is not None
            yield document, prediction

    with with_standard_input(arguments.inputs or ["-"]) as inputs:
        files = sum(len(find_input(location).sources) for location in inputs)
        documents = read(
            inputs,
            encoding=settings.encoding,
            on_unreadable=unreadable,
            workers=settings.workers,
            limit=settings.limit.test,
        )
        results = watched(extraction.run(documents))
        if arguments.html:
            keyphrases.write_page(Path(arguments.html), results)
        elif arguments.jsonl:
            write_predictions(sys.stdout, (prediction for _, prediction in results))
        else:
            (keyphrases.write_csv if arguments.csv else keyphrases.write_table)(sys.stdout, results)
    if len(held) == faults.total() == 1:
        raise LdkpError(held[0])
    for message in held:
        log.warning(message)
    if faults.total() or not faults:
        named = "; ".join(f"{what}: {count:,}" for what, count in faults.items() if count)
        raise LdkpError(named or "the input holds no document")
