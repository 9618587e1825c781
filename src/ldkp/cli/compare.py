"""Print MLflow runs side by side, with a paired test. With no run, list the latest ones."""

import argparse
import json

from ldkp.errors import LdkpError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="*",
        metavar="RUN",
        help="a run's id, the start of its id, or its name; a parent run stands for its methods",
    )
    parser.add_argument(
        "--score",
        default="all/f1_at_5",
        metavar="NAME",
        help="the score to rank and test by (default: %(default)s)",
    )
    parser.add_argument("--corpus", metavar="NAME", help="only the scores on this corpus")
    parser.add_argument(
        "--method", action="append", default=[], metavar="NAME", help="only this method (repeats)"
    )
    parser.add_argument("--json", action="store_true", help="print a list with an object a corpus")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.report.tables import comparison_table, standings_legend, standings_table
    from ldkp.tracking.comparison import Runs, as_data, compare_runs, listing
    from ldkp.tracking.store import tracking_client

    runs = Runs(tracking_client())
    if not arguments.runs:
        if arguments.json:
            raise LdkpError("--json needs the runs to compare")
        latest = runs.latest()
        print(listing(latest) if latest else "No scored runs yet: try `ldkp run`.\n", end="")
        return
    chosen = compare_runs(runs, arguments.runs, arguments.score, arguments.corpus, arguments.method)
    if arguments.json:
        print(json.dumps(list(map(as_data, chosen))))
        return
    blocks = []
    for standings in chosen:
        blocks.append(standings_table(standings) + standings_legend(standings))
        if len(standings.cards) > 1:
            blocks.append(comparison_table(standings))
    print("\n".join(blocks), end="")
