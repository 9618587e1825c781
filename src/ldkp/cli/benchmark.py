"""Predict, score and compare methods on one or more test corpora."""

import argparse
from typing import Any

from ldkp.cli.flows import (
    CORPUS_HELP,
    Launch,
    add_flow_options,
    add_repeated,
    add_scoring_options,
    print_comparison,
)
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
    add_flow_options(parser)


def check(
    arguments: argparse.Namespace, methods: list[str], models: list[str]
) -> tuple[Launch, list[str], dict[str, Any]]:
    """The launch, the methods' own names, and the parameters that name corpora and folders."""
    from ldkp.stages.export import check_destination
    from ldkp.tasks.checks import REPORT_FILE
    from ldkp.tasks.inputs import check_splits, is_sample
    from ldkp.tasks.lineup import benchmark_methods

    launch = Launch.of(arguments, sample=is_sample(*arguments.corpus, *arguments.train))
    check_splits(arguments.corpus, arguments.train, arguments.validation, launch.settings)
    check_destination(arguments.out, REPORT_FILE)
    methods, _ = benchmark_methods(
        methods, models, arguments.corpus, arguments.train, launch.settings, launch.profile
    )
    launch.check_hardware(methods, models)
    names = ("corpus", "train", "validation", "out")
    return launch, methods, {name: getattr(arguments, name) for name in names}


def run(arguments: argparse.Namespace) -> None:
    from ldkp.cli.options import model_location

    models = list(map(model_location, arguments.model))
    launch, methods, inputs = check(arguments, arguments.method, models)
    print_comparison(launch.run("benchmark", methods=methods, models=models, **inputs))
