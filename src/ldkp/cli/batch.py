"""Extract the keyphrases of a large collection into DIR/predictions.jsonl. A killed run resumes."""

import argparse

from ldkp.cli.flows import add_flow_options, run_flow
from ldkp.cli.options import add_extraction_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="files, folders, globs or URLs")
    add_extraction_options(parser)
    parser.add_argument("--out", metavar="DIR", required=True, help="where the predictions go")
    add_flow_options(parser, "engine", "encoding")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_batch

    with run_flow("batch", plan_batch, arguments, "inputs method model top out") as result:
        print(result)
