"""Predict, score and compare methods on one or more test corpora."""

import argparse

from ldkp.cli.flows import CORPUS_HELP, add_repeated, add_scoring_options, print_report, run_flow
from ldkp.cli.train import add_training_options


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    add_repeated(parser, "--corpus", "CORPUS", f"{CORPUS_HELP} (repeats)", required=True)
    add_training_options(parser)
    add_scoring_options(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_repeated(
        parser,
        "--method",
        "NAME",
        "a method, or your own as file.py:Class (default: all that can run but longformer)",
    )
    add_repeated(parser, "--model", "DIR", "a trained model: a folder, a URL or models:/NAME/1")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_benchmark

    systems = {"methods": arguments.method, "models": arguments.model}
    names = "corpus train validation out"
    with run_flow("benchmark", plan_benchmark, arguments, names, **systems) as result:
        print_report(result)
