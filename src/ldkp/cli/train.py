"""Train one extractor, and print its folder. A killed run resumes when it is started again."""

import argparse

from ldkp.cli.flows import CORPUS_HELP, add_flow_options, add_repeated, run_flow
from ldkp.methods.table import TRAINABLE


def add_training_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    add_repeated(parser, "--train", "CORPUS", f"{CORPUS_HELP} (repeats)", required=required)
    add_repeated(parser, "--validation", "CORPUS", "default: the training corpus's own split")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", metavar="NAME", required=True, help=", ".join(TRAINABLE))
    add_training_options(parser, required=True)
    add_repeated(parser, "--exclude", "CORPUS", "train on no paper of these test corpora")
    parser.add_argument("--out", metavar="DIR", required=True, help="where the model goes")
    add_flow_options(parser, "engine", "encoding")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_training

    with run_flow(
        "train", plan_training, arguments, "method train validation exclude out"
    ) as result:
        print(result)
