"""Train and score a method at each point of a grid, and compare the points in one table."""

import argparse

from ldkp.cli.benchmark import add_corpus_options
from ldkp.cli.flows import add_repeated, print_report, run_flow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    parser.add_argument("--method", metavar="NAME", default="longformer", help="what to train")
    add_repeated(parser, "--sizes", "N", "numbers of training papers", type=int)
    add_repeated(parser, "--encoders", "NAME", "encoders for the Longformer")
    add_repeated(parser, "--seeds", "N", "training seeds", type=int)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_sweep

    names = "corpus method sizes encoders seeds train validation out"
    with run_flow("sweep", plan_sweep, arguments, names) as result:
        print_report(result)
