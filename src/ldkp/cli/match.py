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
from ldkp.markup import spreadsheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="LEFT", help="a file, a folder or a glob")
    parser.add_argument("right", metavar="RIGHT", help="a file, a folder or a glob")
    parser.add_argument("--encoding", help="of both sides, such as latin-1 (default: utf-8)")
    parser.add_argument("--right-encoding", metavar="ENCODING", help="where the two differ")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.corpus.matching.bibliographies import match_bibliographies

    matches = match_bibliographies(
        arguments.left, arguments.right, settings_from(arguments), arguments.right_encoding
    )
    # Bad input is found before the first match, and so before anything is printed.
    first = list(islice(matches, 1))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["left_id", "right_id", "score"])
    for left, right, score in chain(first, matches):
        writer.writerow([_cell(left), _cell(right), f"{score:.3f}"])


def _cell(id: str) -> str:
    """An id such as `-3a:x` can run nothing in a spreadsheet, and stays as it is."""
    return id if re.fullmatch(r"[\w:.-]+", id) else spreadsheet(id)
