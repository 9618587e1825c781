"""Match two bibliographies in CSV, JSON Lines or Parquet.

Each needs `id` and `title`. `abstract`, `year` and `authors` are used where both sides have them.
Prints CSV: left_id,right_id,score.
"""

import argparse
import csv
import re
import sys
from itertools import chain, islice

from ldkp.cli.options import add_settings_options, settings_from
from ldkp.text.markup import spreadsheet, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="LEFT", help="a file, a folder or a glob")
    parser.add_argument("right", metavar="RIGHT", help="a file, a folder or a glob")
    parser.add_argument("--right-encoding", metavar="ENCODING", help="where the sides differ")
    add_settings_options(parser, "encoding")


class _WithoutPandas:
    """pyarrow and DuckDB import pandas if they can, which this command has no use for."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def run(arguments: argparse.Namespace) -> None:
    sys.meta_path.insert(0, bar := _WithoutPandas())
    try:
        _print_matches(arguments)
    finally:
        sys.meta_path.remove(bar)


def _print_matches(arguments: argparse.Namespace) -> None:
    from ldkp.readers.records import check_records
    from ldkp.stages import find_sources

    settings, right_encoding = settings_from(arguments), arguments.right_encoding
    # A file's first rows are checked before DuckDB and Arrow take their share of the memory.
    for side, encoding in ((arguments.left, None), (arguments.right, right_encoding)):
        check_records(find_sources([side])[0], encoding or settings.encoding, labelled=False)

    from ldkp.build.matching.bibliographies import match_bibliographies

    matches = match_bibliographies(arguments.left, arguments.right, settings, right_encoding)
    # Bad input is found before the first match, and so before anything is printed.
    first = list(islice(matches, 1))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["left_id", "right_id", "score"])
    # In a file or a pipe an id stays whole, so that it can be joined on.
    shown = terminal if sys.stdout.isatty() else str
    for left, right, score in chain(first, matches):
        writer.writerow([_cell(shown(left)), _cell(shown(right)), f"{score:.3f}"])


def _cell(id: str) -> str:
    """An id such as `-3a:x` can run nothing in a spreadsheet, and stays as it is."""
    return id if re.fullmatch(r"[\w:.-]+", id) else spreadsheet(id)
