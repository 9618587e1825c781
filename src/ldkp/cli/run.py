"""Build a corpus, train, predict and compare. With no input, on the bundled synthetic sample."""

import argparse

from ldkp.cli.build import add_build_options
from ldkp.cli.flows import add_repeated, add_scoring_options, print_report, run_flow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, required=False)
    parser.add_argument(
        "--corpus", help="in their place: a built folder, a name such as ldkp3k/small, or a file"
    )
    parser.add_argument(
        "--size", choices=("small", "medium", "large"), help="the training set of a built corpus"
    )
    add_repeated(parser, "--method", "NAME", "only these methods (default: all)")
    add_scoring_options(parser)
    parser.set_defaults(corpus="", size="auto")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_pipeline

    names = "papers keyphrases corpus size out"
    with run_flow("pipeline", plan_pipeline, arguments, names, methods=arguments.method) as result:
        print_report(result)
