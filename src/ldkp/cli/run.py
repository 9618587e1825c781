"""Build a corpus, train, predict and compare. With no input, on the bundled synthetic sample."""

import argparse

from ldkp.cli.build import add_build_options
from ldkp.cli.flows import (
    Launch,
    add_flow_options,
    add_repeated,
    add_scoring_options,
    print_comparison,
)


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
    add_flow_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.stages.export import check_destination
    from ldkp.tasks.checks import REPORT_FILE
    from ldkp.tasks.inputs import check_pipeline_inputs, is_sample
    from ldkp.tasks.lineup import check_methods, default_methods

    inputs = {name: getattr(arguments, name) for name in ("papers", "keyphrases", "corpus")}
    named = [*arguments.papers, *arguments.keyphrases, *filter(None, [arguments.corpus])]
    launch = Launch.of(arguments, sample=is_sample(*named))
    check_pipeline_inputs(**inputs, settings=launch.settings, size=arguments.size)
    check_destination(arguments.out, REPORT_FILE)
    methods = arguments.method or default_methods(launch.settings, launch.profile)
    methods = check_methods(methods, launch.settings)
    launch.check_hardware(methods)
    print_comparison(
        launch.run("pipeline", **inputs, size=arguments.size, methods=methods, out=arguments.out)
    )
