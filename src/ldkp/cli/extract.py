"""Print the keyphrases of documents, or of a corpus.

Reads PDF, JATS and TEI XML, Markdown, plain text, CSV, JSON Lines and Parquet.
"""

import argparse
import logging
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ldkp.cli.options import add_settings_options, model_location, settings_from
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
    parser.add_argument("--method", metavar="NAME", help="by default, the best without training")
    parser.add_argument("--model", metavar="DIR", help="a trained model, or models:/NAME@ALIAS")
    parser.add_argument("--engine", choices=("ldkp", "pke"), help="what runs a classical method")
    parser.add_argument(
        "--top",
        metavar="K",
        type=int,
        help="phrases a document (default: the model's choice, or 10)",
    )
    parser.add_argument("--encoding", help="of text files and tables (default: utf-8)")
    form = parser.add_argument_group("output (default: a table)").add_mutually_exclusive_group()
    form.add_argument("--jsonl", action="store_true", help="print predictions as JSON Lines")
    form.add_argument("--csv", action="store_true", help="print CSV: id,rank,phrase,score")
    form.add_argument(
        "--html", metavar="FILE", help="write a page with the phrases highlighted in the text"
    )
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.api import read
    from ldkp.corpora.finding import find_input
    from ldkp.experiment.extraction import Extraction
    from ldkp.readers.standard_input import with_standard_input
    from ldkp.report import keyphrases

    if not arguments.inputs and sys.stdin.isatty():
        raise LdkpError("name a file or a folder, or pipe a document in")
    settings = settings_from(arguments)
    model = arguments.model and model_location(arguments.model)
    extraction = Extraction.of(arguments.method, model, arguments.top, settings)
    faults = _Faults()
    with with_standard_input(arguments.inputs or ["-"]) as inputs:
        for location in inputs:
            find_input(location)
        documents = read(
            inputs,
            encoding=settings.encoding,
            on_unreadable=faults.unreadable,
            workers=settings.workers,
        )
        results = faults.watch(extraction.run(documents))
        if arguments.html:
            keyphrases.write_page(Path(arguments.html), results)
        elif arguments.jsonl:
            keyphrases.write_json_lines(sys.stdout, results)
        elif arguments.csv:
            keyphrases.write_csv(sys.stdout, results)
        else:
            keyphrases.write_table(sys.stdout, results)
    faults.check()


class _Faults:
    """A fault in one file or document does not stop the others, but does fail the command."""

    def __init__(self) -> None:
        self._files = self._failed = self._documents = 0

    def unreadable(self, source: object, error: Exception) -> None:
        log.warning(str(error))
        self._files += 1

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for document, prediction in results:
            self._documents += 1
            self._failed += prediction.error is not None
            yield document, prediction

    def check(self) -> None:
        faults = {
            "files not read": self._files,
            "documents that the method failed on": self._failed,
        }
        if any(faults.values()):
            raise LdkpError(
                "; ".join(f"{what}: {count:,}" for what, count in faults.items() if count)
            )
        if not self._documents:
            raise LdkpError("the input holds no document")
