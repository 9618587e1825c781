"""Train and score a method at each point of a grid, and compare the points in one table."""

import argparse

from ldkp.cli.benchmark import add_corpus_options, check
from ldkp.cli.flows import add_flow_options, add_repeated, print_comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    parser.add_argument("--method", metavar="NAME", default="longformer", help="what to train")
    add_repeated(parser, "--sizes", "N", "numbers of training papers", type=int)
    add_repeated(parser, "--encoders", "NAME", "encoders for the Longformer")
    add_repeated(parser, "--seeds", "N", "training seeds", type=int)
    add_flow_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.tasks.checks import resolve_settings

    launch, [method], inputs = check(arguments, [arguments.method], [])
    for key, values in (("limit.train", arguments.sizes), ("seed", arguments.seeds)):
        for value in values:
            resolve_settings(launch.profile, launch.overrides | {key: value})
    grid = {name: getattr(arguments, name) for name in ("sizes", "encoders", "seeds")}
    print_comparison(launch.run("sweep", method=method, **grid, **inputs))
